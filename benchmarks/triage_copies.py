"""Grows a small portal into a large one, by copying its rows inside PostgreSQL."""

from datetime import timedelta
from uuid import UUID

from django.db import connection, transaction
from django.db.models import Model

from benchmarks.triage_storm import site
from shm_portal.assessments.models import Assessment
from shm_portal.earthquakes.models import Earthquake
from shm_portal.records.models import Record, RecordFile, Window
from shm_portal.structures import store
from shm_portal.structures.models import Structure
from shm_portal.triage import spreading, states
from shm_portal.triage.models import Exposure

SILENT_EVERY = 20  # one structure in so many sends nothing of the latest earthquake


def fill(structures: int, earthquakes: int) -> UUID:
    """Returns the latest earthquake. The earlier ones, a day apart, harmed nothing."""
    latest = Earthquake.objects.get()
    originals = list(Assessment.objects.select_related("window").order_by("shaking_m_s2"))
    added = [(Structure(agency=latest.agency), site(n)) for n in range(len(originals), structures)]
    with transaction.atomic():
        store.write_all(added, None)
        states.refresh_all(added)
    ids = [structure.pk for structure, _ in added]
    sending = [pk for pk in ids if pk % SILENT_EVERY]
    for index, original in enumerate(originals):
        _copy_record(original, latest, sending[index :: len(originals)], days_ago=0)
    _analyse()
    states.refresh_by_id(sending)
    spreading.spread_stale()

    harmless = next(row for row in originals if row.damage_class == "none")
    everyone = list(Structure.objects.values_list("pk", flat=True))
    for days_ago in range(1, earthquakes + 1):
        earlier = Earthquake.objects.create(
            agency=latest.agency,
            start=latest.start - timedelta(days=days_ago),
            is_dated=True,
            recorded_count=len(everyone),
        )
        _copy_record(harmless, earlier, everyone, days_ago)
    _analyse()
    return latest.pk


@transaction.atomic
def _copy_record(
    original: Assessment, earthquake: Earthquake, structure_ids: list[int], days_ago: int
) -> None:
    def new_id(kind: str) -> str:
        return f"md5('{kind} {days_ago} ' || site)::uuid"

    window = original.window
    quake, window_id = f"'{earthquake.pk}'", f"({days_ago} + 1) * 1000000 + site"
    copies: list[tuple[type[Model], str, dict[str, str]]] = [
        (Record, f"id = '{window.record_id}'", {
            "id": new_id("record"), "structure_id": "site", "digest": f"'{days_ago}'"
        }),
        (RecordFile, f"record_id = '{window.record_id}'", {"record_id": new_id("record")}),
        (Window, f"id = {window.pk}", {
            "id": window_id, "record_id": new_id("record"), "event": new_id("event"),
            "earthquake_id": quake,
        }),
        (Assessment, f"id = '{original.pk}'", {"id": new_id("verdict"), "window_id": window_id}),
        (Exposure, f"assessment_id = '{original.pk}'", {
            "earthquake_id": quake, "structure_id": "site", "assessment_id": new_id("verdict")
        }),
    ]  # fmt: skip
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL session_replication_role = replica")  # skips the key checks
        for model, which, changed in copies:
            values = {
                f'"{field.column}"': changed.get(str(field.column), f'"{field.column}"')
                + f" - interval '{days_ago} days'" * (field.get_internal_type() == "DateTimeField")
                for field in model._meta.concrete_fields
                if field.column in changed or not field.primary_key
            }
            table = model._meta.db_table
            cursor.execute(
                f"INSERT INTO {table} ({', '.join(values)}) SELECT {', '.join(values.values())} "
                f"FROM {table}, unnest(%s) AS site WHERE {which} ON CONFLICT DO NOTHING",
                [structure_ids],
            )


def _analyse() -> None:
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")
        cursor.execute("CHECKPOINT")  # or the lists are timed while these copies go to disk
