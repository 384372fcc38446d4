"""Loads the simulated portfolio, by the same path as any upload."""

from django.core.files.base import ContentFile

from ingest.source import Hints
from shm_portal.agencies.models import Agency
from shm_portal.pipeline import demo_portfolio
from shm_portal.triage import actions


def load(agency: Agency) -> None:
    """Adds only what is missing, so edits survive a restart and a broken-off load resumes."""
    for site in demo_portfolio():
        structure = agency.structures.filter(slug=site.structure.slug).first()
        structure = structure or actions.save_structure(agency, site.structure)
        if site.files and structure.describe().simulated and not structure.records.exists():
            files = [ContentFile(content, name) for name, content in site.files]
            actions.upload(structure, files, Hints(), None)
