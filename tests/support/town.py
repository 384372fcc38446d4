"""A few structures after one earthquake, which some of them recorded."""

from datetime import timedelta

from django.utils import timezone

from shm_portal.triage import actions
from tests.support.shaking import MODERATE, QUIET, SEVERE, building, record_csv

PLACES = {
    "school": (35.70, -117.50),
    "depot": (35.75, -117.55),
    "annexe": (35.70, -117.51),  # next to the school
    "farm": (35.91, -117.90),  # next to the library
    "library": (35.90, -117.90),
}
ORDER = ["school", "depot", "annexe", "town-hall", "farm", "library"]


class Town:
    def __init__(self, agency, send, run_jobs):
        self.agency, self.send, self.run_jobs = agency, send, run_jobs
        self.start = timezone.now().replace(microsecond=0) - timedelta(hours=2)
        self.structures = {
            slug: actions.save_structure(agency, building(slug, latitude=lat, longitude=lon))
            for slug, (lat, lon) in PLACES.items()
        }
        self.earthquake = self.shake(self.start, school=SEVERE, depot=MODERATE, library=QUIET)

    def shake(self, start, **drifts):
        """Returns the earthquake that the records were put in."""
        for slug, drift in drifts.items():
            record = self.send(record_csv(drift, start=start), to=self.structures[slug])
        self.run_jobs()
        return record.windows.get(kind="earthquake").earthquake

    def state(self, slug):
        return self.agency.structures.get(slug=slug).state


def shaken_town(agency, send, run_jobs, measurements_only):
    """For `pytest.fixture`. `town-hall` is there too, with no position."""
    return Town(agency, send, run_jobs)
