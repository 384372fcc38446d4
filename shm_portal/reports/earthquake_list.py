"""An agency's earthquakes as CSV or GeoJSON."""

from operator import attrgetter

from django.http import StreamingHttpResponse

from shm_portal.agencies.models import Agency
from shm_portal.earthquakes.models import Earthquake
from shm_portal.reports import lists
from shm_portal.triage import queries

_SAID = ("id", "start", "is_dated", "name", "magnitude", "latitude", "longitude", "depth_km")
COLUMNS: lists.Columns[Earthquake] = {name: attrgetter(name) for name in _SAID} | {
    "drill": attrgetter("is_drill"),
    "structures_recorded": attrgetter("recorded_count"),
    "strongest_m_s2": attrgetter("strongest_m_s2"),
}


def download(agency: Agency, form: str) -> StreamingHttpResponse:
    rows = queries.earthquakes(agency).order_by("-start", "id")
    return lists.download("earthquakes", form, COLUMNS, rows.iterator(lists.BATCH_ROWS))
