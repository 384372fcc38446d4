from django.core.management import call_command

from tests.support.shaking import QUIET, record_csv


def test_the_schema_is_valid_openapi_with_nothing_guessed(tmp_path):
    call_command("spectacular", validate=True, fail_on_warn=True, file=tmp_path / "schema.yaml")
    assert "peak_drift" in (tmp_path / "schema.yaml").read_text()


def test_an_unknown_class_has_no_probabilities_or_weight(api, send, run_jobs):
    without_roof = record_csv(QUIET).replace(b"roof", b"other")
    record = send(without_roof)
    run_jobs()
    assessment = api.get(f"/api/v1/records/{record.pk}/").json()["assessment"]
    assert assessment["model"] and assessment["probabilities"] is None
    for body in (assessment, api.get("/api/v1/priorities/").json()["results"][0]):
        shown = body["damage_class"], body["priority_weight"], body["priority"]["damage"]
        assert shown == ("unknown", None, None)
