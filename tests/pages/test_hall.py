"""A timber hall's limits and gauges, on its pages and on paper."""

import io

import pytest
from pypdf import PdfReader

from ingest.table_writer import write_csv
from shm_portal.assessments import history
from shm_portal.triage import actions
from tests.inference.verdict.test_gauges import Estimates, hall, shaken
from tests.pages.test_structure_forms import untouched


@pytest.fixture
def timber(agency):
    return actions.save_structure(agency, hall())


def test_the_verdict_shows_each_measure_and_the_limits_of_the_model(
    timber, send, run_jobs, monkeypatch, engineer, read, api
):
    model = Estimates(outside=["its joints are <b>odd</b>"])
    monkeypatch.setattr("shm_portal.pipeline.shipped_weights", lambda: model)
    record = send(write_csv(list(shaken(strain=0.45, residual_m=0.004).values())), to=timber)
    run_jobs()
    url = f"/assessments/{history.worst_current(record).pk}/"

    page = read(url)
    assert "Residual displacement decides the class" in page
    assert "Measured 0.45 at joint, floor 0.4" in page
    pages = PdfReader(io.BytesIO(engineer.get(f"{url}report.pdf").content)).pages
    paper = " ".join(" ".join(each.extract_text().split()) for each in pages)
    for text in (page, paper):
        assert "Outside the model's training" in text and "Its joints are <b>odd</b>" in text
        assert "0.50 mm" in text and "Gauges" in text
    titles = engineer.get(f"{url}timeline.json").text
    for title in ("Strain north-south", "Displacement north-south (mm)"):
        assert title in titles and title in paper
    result = api.get(f"/api/v1/records/{record.pk}/").json()["assessment"]
    assert (result["deciding_measure"], len(result["outside_training"])) == ("residual", 1)


def test_a_halls_limits_are_offered_until_an_engineer_confirms_them(timber, engineer, read):
    url = f"/structures/{timber.slug}/"
    assert read(url).count("From one published hall") == 3
    assert "published for one hall" in read(f"{url}readiness/")
    assert "a timber hall takes 0.5, 2 and 6 mm" in read(f"{url}edit/")

    typed = {"strain_limits": (0.3, 0.6, 0.9), "frequency_limits": (2, 5, 12)}
    typed["residual_limits_m"] = (0.5, 2, 8)
    fields = {
        f"{name}__{grade}": limit
        for name, limits in typed.items()
        for grade, limit in zip(("minor", "moderate", "severe"), limits, strict=True)
    }
    engineer.post(f"{url}edit/", untouched(engineer, f"{url}edit/") | fields)
    timber.refresh_from_db()
    assert timber.describe().limits_of("residual", 0) == (0.0005, 0.002, 0.008)
    assert timber.describe().limits_of("frequency", 0) == (0.02, 0.05, 0.12)
    assert "published" not in read(url) + read(f"{url}readiness/")
