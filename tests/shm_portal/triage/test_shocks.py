"""Several shocks, doubtful records and an engineer's regrouping must leave no false `none`."""

from datetime import timedelta

import pytest
from django.utils import timezone

from domain.earthquake import Details
from domain.errors import InputError
from domain.inspection import Finding
from shm_portal.earthquakes.models import Earthquake
from shm_portal.jobs.runner import run_next
from shm_portal.triage import actions, exposures, grouping, inspecting, placing, queries, states
from shm_portal.triage.models import Exposure, StructureState
from tests.support.shaking import MODERATE, QUIET, SEVERE, building, record_csv

TONIGHT = timezone.now().replace(microsecond=0) - timedelta(minutes=20)
LAST_MONTH = TONIGHT - timedelta(days=40)
EPICENTRE = {"magnitude": 6.5, "latitude": 0, "longitude": 10}


def after(**span):
    return TONIGHT + timedelta(**span)


@pytest.fixture(autouse=True)
def twenty_minutes_on(time_machine):
    """However long ago the tests were collected: an undated record is placed by its arrival."""
    time_machine.move_to(TONIGHT + timedelta(minutes=20))


@pytest.fixture
def site(agency):
    def site(slug, north_km=0.0):
        return actions.save_structure(
            agency, building(slug, latitude=north_km / 111.2, longitude=10)
        )

    return site


@pytest.fixture
def shake(assessed):
    seeds = iter(range(100))

    def shake(structure, drift, start, **more):
        content = record_csv(drift, seed=next(seeds), start=start, **more)
        return assessed(content, to=structure).windows.get(superseded=False)

    return shake


@pytest.fixture
def green(site, shake):
    """Stands 1 km from the epicentre, and was sound last month."""
    structure = site("green", 1)
    shake(structure, QUIET, LAST_MONTH)
    return structure


def state(structure):
    return StructureState.objects.get(structure=structure)


def find_sound(structure, user, seen_at):
    finding = Finding(seen_at=seen_at, areas="exterior", damage_class="none", placard="inspected")
    inspecting.sign(inspecting.start(structure, user), finding, user)


@pytest.mark.parametrize("offsets_s", [[120], [-100, 120]])
def test_an_aftershock_does_not_stand_for_the_main_shock(site, shake, offsets_s):
    shake(site("struck"), SEVERE, TONIGHT)
    rebooted = site("rebooted", 1)
    for offset_s in offsets_s:
        shake(rebooted, QUIET, after(seconds=offset_s))
    assert state(rebooted).reason.startswith("Its record may miss the main shaking")


@pytest.mark.parametrize("offset_s", [-100, 150])
def test_the_only_record_may_miss_a_typed_earthquake(green, shake, owner, run_jobs, offset_s):
    shake(green, QUIET, after(seconds=offset_s))
    grouping.add(owner.agency, Details(start=TONIGHT, **EPICENTRE), owner)
    run_jobs()
    assert state(green).damage_class == "unknown"


def test_a_foreshock_and_a_main_shock_between_two_estimates(green, site, shake, send, run_jobs):
    struck = site("struck")
    shake(struck, SEVERE * 0.95, after(seconds=-100))
    for structure, drift, start in ((green, QUIET, after(seconds=-100)), (struck, SEVERE, TONIGHT)):
        send(record_csv(drift, seed=1, start=start), to=structure)
        run_next("verdict")
    run_jobs()
    assert state(green).damage_class == "unknown"


def test_a_station_that_fails_at_the_onset_neither_sinks_nor_clears_others(
    green, site, shake, assessed
):
    shake(site("struck", 20), SEVERE, TONIGHT)
    failing = site("failing", 1)
    lines = record_csv(QUIET, start=TONIGHT).splitlines()
    frozen = [line.split(b",")[0] + b",0,0" for line in lines[1400:]]
    assessed(b"\n".join(lines[:1400] + frozen), to=failing)
    assert state(green).damage_class == state(failing).damage_class == "unknown"
    assert state(failing).score == pytest.approx(state(green).score)


def test_a_strong_undated_record_speaks_for_its_neighbours(green, site, shake):
    shake(site("far", 200), QUIET, TONIGHT)
    shake(site("struck"), SEVERE, None)
    assert state(green).damage_class == "unknown"


def test_merging_a_later_shock_does_not_put_it_before_an_inspection(
    green, site, shake, owner, run_jobs
):
    struck = site("struck")
    main = shake(struck, QUIET, TONIGHT)
    for structure in (struck, green):
        find_sound(structure, owner, after(minutes=5))
    aftershock = shake(struck, SEVERE, after(minutes=10))
    grouping.merge(aftershock.earthquake, main.earthquake, owner)
    run_jobs()
    assert (state(struck).damage_class, state(green).damage_class) == ("severe", "unknown")


def test_a_later_peak_reaches_a_structure_that_has_missed_another_shock(
    green, site, shake, owner, run_jobs
):
    struck = site("struck")
    main = shake(struck, SEVERE, TONIGHT)
    find_sound(green, owner, after(minutes=5))
    shake(struck, MODERATE, after(minutes=6))
    weaker = state(green).score
    exposures.mark_stale([main.earthquake_id])
    Exposure.objects.filter(structure=struck, earthquake=main.earthquake).update(
        strongest_at=after(minutes=15)
    )
    run_jobs()
    found = state(green)
    states.refresh_by_id([green.pk])
    assert found.score == pytest.approx(state(green).score) and found.score > weaker


@pytest.mark.parametrize("direction", [1, -1])
def test_a_merged_foreshock_is_still_no_main_shock(site, shake, owner, run_jobs, direction):
    cut_off = site("cut-off", 1)
    shocks = [shake(cut_off, QUIET, after(minutes=-5)), shake(site("struck"), SEVERE, TONIGHT)]
    grouping.merge(*(shock.earthquake for shock in shocks[::direction]), owner)
    run_jobs()
    assert state(cut_off).damage_class == "unknown"


def test_a_merge_greens_no_one_while_the_scheduler_is_away(green, site, shake, owner):
    main = shake(site("struck"), SEVERE, TONIGHT)
    typed = grouping.add(owner.agency, Details(start=after(minutes=-5)), owner)
    grouping.merge(main.earthquake, typed, owner)
    assert state(green).damage_class == "unknown"


def test_regrouping_cannot_take_the_date_from_an_earthquake(site, shake, owner):
    undated = shake(site("clockless"), QUIET, None)
    dated = shake(site("struck"), SEVERE, TONIGHT)
    with pytest.raises(InputError, match="no date"):
        grouping.merge(dated.earthquake, undated.earthquake, owner)
    with pytest.raises(InputError, match="no date"):
        grouping.move([dated], undated.earthquake, owner)


def test_a_typed_earthquake_takes_the_undated_records_that_came_before_it(
    site, shake, owner, run_jobs
):
    clockless = site("clockless", 30)
    window = shake(clockless, MODERATE, None)
    typed = grouping.add(owner.agency, Details(start=TONIGHT, **EPICENTRE), owner)
    run_jobs()
    window.refresh_from_db()
    assert (window.earthquake, window.is_placed_by_hand) == (typed, False)
    assert not state(clockless).unrecorded
    assert list(queries.earthquakes(owner.agency)) == [typed]


def test_correcting_a_typed_time_finds_its_records(site, shake, owner, run_jobs):
    typed = grouping.add(owner.agency, Details(start=after(hours=-8), **EPICENTRE), owner)
    sound = site("sound", 30)
    shake(sound, QUIET, TONIGHT)
    assert state(sound).damage_class == "unknown"
    grouping.describe(typed, Details(start=TONIGHT, **EPICENTRE), owner)
    run_jobs()
    assert state(sound).damage_class == "none"
    assert list(queries.earthquakes(owner.agency)) == [typed]


def test_one_window_may_hold_two_earthquakes(site, shake, owner, run_jobs):
    whole, short = site("whole", 30), site("short", 30)
    grouping.add(owner.agency, Details(start=TONIGHT), owner)
    shake(whole, MODERATE, TONIGHT, duration_s=100)
    shake(short, MODERATE, TONIGHT)
    grouping.add(owner.agency, Details(start=after(seconds=60), **EPICENTRE), owner)
    run_jobs()
    assert (state(whole).unrecorded, state(short).unrecorded) == (False, True)


def test_estimates_written_as_an_earthquake_gets_its_date_still_count(green, site, shake, run_jobs):
    shake(site("struck"), SEVERE, None)
    # As a description that commits just behind the scheduler's batch leaves it.
    Earthquake.objects.update(is_dated=True)
    placing.estimate_again(green.agency_id)
    run_jobs()
    assert state(green).damage_class == "unknown"
