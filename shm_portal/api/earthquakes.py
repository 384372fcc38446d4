"""Earthquakes: describing them, their ShakeMaps, their records and their sequences."""

from uuid import UUID

from django.core.files.uploadedfile import UploadedFile
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.exceptions import ValidationError
from rest_framework.parsers import MultiPartParser
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response

from domain.earthquake import Details
from shm_portal.api.base import (
    BINARY,
    PAGE_PARAMETERS,
    REFUSALS,
    AgencyView,
    Moment,
    Since,
    answer,
    page_of,
    parameters_of,
)
from shm_portal.api.earthquake_bodies import (
    EarthquakeChoice,
    EarthquakeMerge,
    EarthquakeSequence,
    PlacedWindow,
    StoredEarthquake,
    StructureSequence,
    StructureShock,
    WindowMove,
)
from shm_portal.api.errors import validated
from shm_portal.earthquakes.models import Earthquake
from shm_portal.triage import browsing, describing, grouping, queries, sequences

CHOICES_NAMED = 5
ONE = {200: StoredEarthquake, **REFUSALS}
FILE = {"type": "object", "properties": {"file": BINARY}, "required": ["file"]}
TIME = {"type": "string", "format": "date-time", "description": "Picks one of a feed's."}
CATALOGUE = FILE | {"properties": {"file": BINARY, "time": TIME}}


class EarthquakeFilter(Since):
    is_drill: bool | None = None
    start_from: Moment | None = None
    start_before: Moment | None = None
    min_magnitude: float | None = Field(default=None, description="Leaves out those with none.")


class WindowFilter(Since):
    structure: str | None = Field(default=None, max_length=80, description="Its slug.")


class EarthquakeView(AgencyView):
    def find(self, earthquake_id: UUID) -> Earthquake:
        """A merged one reads as the one that it joined. A change to it is refused."""
        found = get_object_or_404(self.user.agency.earthquakes, pk=earthquake_id)
        return (found.merged_into or found) if self.request.method in SAFE_METHODS else found

    def show(self, earthquake: Earthquake, status: int = 200) -> Response:
        earthquake.refresh_from_db()
        return answer(StoredEarthquake.all_of([earthquake])[0], status)


class Earthquakes(EarthquakeView):
    @extend_schema(
        "list_earthquakes",
        [*parameters_of(EarthquakeFilter), *PAGE_PARAMETERS],
        responses={200: page_of(StoredEarthquake), **REFUSALS},
    )
    def get(self, request: Request) -> Response:
        """The latest first. With `updated_since`, also those that have left the list."""
        wanted, agency = self.query(EarthquakeFilter), self.user.agency
        rows = agency.earthquakes.all() if wanted.updated_since else queries.earthquakes(agency)
        conditions = {
            "is_drill": wanted.is_drill,
            "start__gte": wanted.start_from,
            "start__lt": wanted.start_before,
            "magnitude__gte": wanted.min_magnitude,
        }
        rows = rows.filter(**{name: v for name, v in conditions.items() if v is not None})
        order = ("-start", "id")
        return self.page(wanted.changed(rows), order=order, bodies_of=StoredEarthquake.all_of)

    @extend_schema("add_earthquake", request=Details, responses={201: StoredEarthquake, **REFUSALS})
    def post(self, request: Request) -> Response:
        """Adds one, or describes the one that is already known at that time."""
        details = validated(Details, request.data)
        return self.show(describing.add(self.user.agency, details, self.user), 201)


class OneEarthquake(EarthquakeView):
    @extend_schema("get_earthquake", responses=ONE)
    def get(self, request: Request, earthquake_id: UUID) -> Response:
        """`priorities/?earthquake=ID` gives its structures in inspection order."""
        return self.show(self.find(earthquake_id))

    @extend_schema(
        "change_earthquake", request={"application/json": {"type": "object"}}, responses=ONE
    )
    def patch(self, request: Request, earthquake_id: UUID) -> Response:
        """Replaces the fields that are given; null clears one. An undated one needs `start`."""
        earthquake, body = self.find(earthquake_id), request.data
        if isinstance(body, dict):
            known = dict(earthquake.details())
            if not earthquake.is_dated:
                del known["start"]
            derived = StoredEarthquake.model_fields.keys() - Details.model_fields.keys()
            body = known | {name: body[name] for name in body.keys() - derived}
        return self.show(grouping.describe(earthquake, validated(Details, body), self.user))

    @extend_schema("dismiss_earthquake", responses={204: None, **REFUSALS})
    def delete(self, request: Request, earthquake_id: UUID) -> Response:
        """Dismisses one that was entered by mistake. It must have no records."""
        grouping.dismiss(self.find(earthquake_id), self.user)
        return Response(status=204)


class FromFile(EarthquakeView):
    parser_classes = [MultiPartParser]
    costs = {"POST": 10}

    def chosen(self, known: Earthquake | None = None) -> Details:
        time = validated(EarthquakeChoice, self.request.POST.dict()).time
        every = found = describing.candidates(self.user.agency, _file(self.request))
        if time:
            found = describing.at(every, time)
        elif known:
            found = [details for details in every if describing.fits(details, known)]
        if len(found) == 1:
            return found[0]
        named = "; ".join(map(_named, (found or every)[:CHOICES_NAMED]))
        fault = f"{len(found):,} of the file's earthquakes could be meant"
        fault = fault if found else "none of the file's earthquakes is at that time"
        raise ValidationError({"time": f"{fault}; give the time of one, such as {named}"})


class ImportEarthquake(FromFile):
    @extend_schema(
        "import_earthquake",
        request={"multipart/form-data": CATALOGUE},
        responses={201: StoredEarthquake, **REFUSALS},
    )
    def post(self, request: Request) -> Response:
        """Adds one from QuakeML or USGS GeoJSON. The same origin again revises it."""
        return self.show(describing.add(self.user.agency, self.chosen(), self.user), 201)


class ReviseEarthquake(FromFile):
    @extend_schema("revise_earthquake", request={"multipart/form-data": CATALOGUE}, responses=ONE)
    def post(self, request: Request, earthquake_id: UUID) -> Response:
        """Describes it from QuakeML or USGS GeoJSON, by default from the event at its own time."""
        earthquake = self.find(earthquake_id)
        return self.show(describing.revise(earthquake, self.chosen(earthquake), self.user))


class EarthquakeShakeMap(EarthquakeView):
    parser_classes = [MultiPartParser]
    costs = {"PUT": 50}

    @extend_schema("set_shakemap", request={"multipart/form-data": FILE}, responses=ONE)
    def put(self, request: Request, earthquake_id: UUID) -> Response:
        """A grid.xml, zipped or not. Estimates of the shaking follow within seconds."""
        earthquake = self.find(earthquake_id)
        describing.give_shakemap(earthquake, _file(request), self.user)
        return self.show(earthquake)

    @extend_schema("remove_shakemap", responses={204: None, **REFUSALS})
    def delete(self, request: Request, earthquake_id: UUID) -> Response:
        """Estimates then come from records nearby, and from the epicentre."""
        grouping.remove_shakemap(self.find(earthquake_id), self.user)
        return Response(status=204)


class Windows(EarthquakeView):
    @extend_schema(
        "list_earthquake_windows",
        [*parameters_of(WindowFilter), *PAGE_PARAMETERS],
        responses={200: page_of(PlacedWindow), **REFUSALS},
    )
    def get(self, request: Request, earthquake_id: UUID) -> Response:
        """The spans of records that count in it."""
        rows = browsing.windows(self.find(earthquake_id))
        wanted = self.query(WindowFilter)
        if wanted.structure:
            rows = rows.filter(record__structure__slug=wanted.structure)
        return self.page(wanted.changed(rows, "record__updated_at"), PlacedWindow.of, ["id"])


class Move(EarthquakeView):
    @extend_schema("move_windows", request=WindowMove, responses=ONE)
    def post(self, request: Request, earthquake_id: UUID) -> Response:
        """Moves some of its windows, and gives the earthquake that they are now in."""
        earthquake, asked = self.find(earthquake_id), validated(WindowMove, request.data)
        target = self.find(asked.to) if asked.to else None
        windows = browsing.chosen_windows(earthquake, asked.windows)
        return self.show(grouping.move(windows, target, self.user))


class Merge(EarthquakeView):
    @extend_schema("merge_earthquake", request=EarthquakeMerge, responses=ONE)
    def post(self, request: Request, earthquake_id: UUID) -> Response:
        """Moves all its windows to the other, which its id then stands for."""
        earthquake, asked = self.find(earthquake_id), validated(EarthquakeMerge, request.data)
        return self.show(grouping.merge(earthquake, self.find(asked.into), self.user))


class SequenceOfEarthquake(EarthquakeView):
    @extend_schema("get_earthquake_sequence", responses={200: EarthquakeSequence, **REFUSALS})
    def get(self, request: Request, earthquake_id: UUID) -> Response:
        """It with its foreshocks and aftershocks."""
        shocks = sequences.around(self.find(earthquake_id))
        bodies = StoredEarthquake.all_of(shocks)
        main_shock = sequences.strongest(shocks).pk
        return answer(EarthquakeSequence(main_shock=main_shock, earthquakes=bodies))


class SequenceOfStructure(AgencyView):
    @extend_schema("get_structure_sequence", responses={200: StructureSequence, **REFUSALS})
    def get(self, request: Request, slug: str) -> Response:
        """Its latest sequence of earthquakes, with the worst class and the frequency lost."""
        shaken = sequences.of_structure(self.structure(slug))
        shocks = [StructureShock.of(shock) for shock in shaken.shocks]
        return answer(
            StructureSequence(
                shocks=shocks, worst_class=shaken.worst_class, frequency_lost=shaken.loss
            )
        )


def _file(request: Request) -> UploadedFile:
    if len(files := request.FILES.getlist("file")) != 1:
        raise ValidationError({"file": "send one file under this name"})
    return files[0]


def _named(details: Details) -> str:
    size = "" if details.magnitude is None else f"M{details.magnitude:.1f} "
    return f"{details.start:%Y-%m-%dT%H:%M:%SZ} ({size}{details.name or 'unnamed'})"
