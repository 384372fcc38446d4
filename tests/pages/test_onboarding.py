from dataclasses import replace

import numpy as np
import pytest

from shm_portal.triage import actions
from tests.support.resting import as_csv, at_rest
from tests.support.shaking import QUIET, building, record_csv

HOME, PERIOD = "/structures/town-hall/", "/structures/town-hall/period/"
READINESS = "/api/v1/structures/town-hall/readiness/"


def current_step(client, url=HOME):
    steps = client.get(url).context["steps"]
    return next((step.name for step in steps if step.is_current), None)


def ambient_csv(frequency_hz=2.4):
    return as_csv(at_rest(building(), {90: frequency_hz}, duration_s=300))


def test_a_new_structure_asks_for_channels_and_is_not_ready(engineer, agency, read):
    actions.save_structure(agency, building("bare").model_copy(update={"channels": ()}))

    assert current_step(engineer, "/structures/bare/") == "channels"
    assert "Not ready" in read("/structures/bare/readiness/")


def test_an_ambient_frequency_is_saved_only_on_confirmation(
    engineer, read, api, structure, assessed, run_jobs
):
    assert current_step(engineer) == "period"
    record = assessed(ambient_csv())
    assert f'href="{PERIOD}"' in engineer.get(f"/records/{record.pk}/", follow=True).text
    (found_hz,) = api.get(READINESS).json()["offered_frequencies_hz"]
    assert found_hz == pytest.approx(2.4, rel=0.02)
    assert f"first frequency of {found_hz:g} Hz" in read(HOME)

    assert "no longer the one on offer" in engineer.post(PERIOD, {"offer": "9.9"}).text
    structure.refresh_from_db()
    assert structure.describe().frequencies_hz == ()

    assert engineer.post(PERIOD, {"offer": str(found_hz)}).url == f"{HOME}readiness/"
    run_jobs()
    structure.refresh_from_db()
    assert structure.describe().frequencies_hz == (found_hz,)
    assert current_step(engineer) == "readiness"
    assert api.get(READINESS).json()["offered_frequencies_hz"] == []

    assessed(record_csv(QUIET))
    assert current_step(engineer) is None


def test_the_latest_ambient_record_that_counts_is_used(read, api, owner, assessed):
    assessed(ambient_csv())
    base, roof = at_rest(building(), {90: 2.4}, duration_s=300)
    dead = assessed(as_csv([base, replace(roof, values=np.zeros(len(roof.values)))]))

    assert api.get(READINESS).json()["standing"] == "blocked"
    assert "channel roof shows no motion" in read(f"{HOME}readiness/")
    actions.withdraw(dead, owner)
    assert api.get(READINESS).json()["standing"] == "limited"


@pytest.mark.parametrize("typed", [{"period_s": "0.4"}, {"frequency_hz": "2.5"}])
def test_a_known_period_or_frequency_is_saved_as_the_first(engineer, agency, structure, typed):
    actions.save_structure(agency, building(frequencies_hz=[2.0, 2.2, 7.0]), structure)
    engineer.post(PERIOD, typed)

    structure.refresh_from_db()
    assert structure.describe().frequencies_hz == (2.5, 7.0)


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ({}, "either the period or the frequency"),
        ({"period_s": "0.4", "frequency_hz": "2.5"}, "either the period or the frequency"),
        ({"frequency_hz": "0.4"}, "likely to have about 0.39 s"),
        ({"period_s": "0"}, "likely to have"),
        ({"period_s": "1e-320"}, "likely to have"),
    ],
)
def test_a_doubtful_period_is_refused(engineer, structure, typed, words):
    assert words in engineer.post(PERIOD, typed).text
    structure.refresh_from_db()
    assert structure.describe() == building()
