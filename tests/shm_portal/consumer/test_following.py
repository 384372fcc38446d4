from datetime import timedelta
from itertools import pairwise
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from domain.ticks import tick_at
from domain.trace import Trace
from inference.live.monitor import Models
from ingest.blocks import ns_at, runs_of
from shm_portal.alerts.models import Alert
from shm_portal.consumer import committing, rounds, tidying
from shm_portal.live import reading
from shm_portal.live.models import Backlog, Cursor, Event, Output
from shm_portal.streams import blocks
from shm_portal.triage import actions, states
from shm_portal.triage.models import StructureState
from tests.support.following import Logger, PeakModel
from tests.support.shaking import MODERATE, QUIET, building


def another(owner, slug, **changes):
    return actions.save_structure(owner.agency, building(slug, **changes))


def test_outputs_are_the_same_however_data_comes_and_rounds_die(owner, consume, monkeypatch):
    whole, pieces = (Logger(another(owner, slug), MODERATE) for slug in ("whole", "pieces"))
    pieces.start = whole.start
    whole.push(0, 50)
    edges_s = [0, 0.37, 7, 7.01, 31.5, 44.44, 50]
    for from_s, to_s in pairwise(edges_s):
        pieces.push(from_s, to_s)
        with monkeypatch.context() as dying, pytest.raises(KeyboardInterrupt):
            dying.setattr(Output.objects, "bulk_create", _die)
            consume()
        consume()
    first, second = (reading.indexes(each.structure, 0) for each in (whole, pieces))
    assert len(first.ticks) == 100 and first.merged.max() > 0
    assert first.packed() == second.packed()
    assert sum(len(row.values) for row in Output.objects.all()) == 2 * len(first.packed())
    assert [each.structure.live_events.count() for each in (whole, pieces)] == [1, 1]


def _die(*arguments):
    raise KeyboardInterrupt


def test_of_two_consumers_only_the_first_commits(structure, consume):
    logger = Logger(structure)
    logger.push(0, 1)
    consume()
    logger.push(1, 2)
    both = [rounds.Consumer(lambda: Models(consume.model))._turns(blocks.heads()) for _ in "ab"]
    for turns in both:
        committing.commit(turns)
    assert Output.objects.count() == 2


def test_it_waits_briefly_for_a_channel_and_for_a_block_out_of_order(structure, consume, later):
    logger = Logger(structure)

    def stepped_s(*span, names=None):
        logger.push(*span, names=names)
        consume()
        return round(logger.stepped_s)

    assert stepped_s(0, 1) == 1
    assert stepped_s(2, 3) == 1
    assert stepped_s(1, 2) == 3
    assert stepped_s(3, 4, names=["base"]) == 3
    assert stepped_s(3, 4, names=["roof"]) == 4
    assert not Backlog.objects.exists()
    assert stepped_s(4, 5, names=["base"]) == 4
    later(seconds=4.5)
    consume()
    later(seconds=-4.5)
    assert round(logger.stepped_s) == 5
    assert stepped_s(5, 6, names=["base"]) == 6


def test_a_block_dated_ahead_does_not_drag_the_cursor(structure, consume, later):
    logger = Logger(structure, ago_s=2)
    logger.push(0, 1)
    logger.push(100, 101)
    later(seconds=8)
    consume()
    logger.push(1, 2)
    consume()
    assert round(logger.stepped_s) == 2 and not Backlog.objects.exists()


def test_a_round_takes_as_many_queries_for_many_as_for_few(owner, consume):
    consumer, counts, loggers = rounds.Consumer(lambda: Models(consume.model)), [], []
    for total in (2, 8):
        loggers += [Logger(another(owner, f"hall-{n}")) for n in range(len(loggers), total)]
        for logger in loggers:
            logger.push(0, total)
        consumer.round(), consumer.round()
        for logger in loggers:
            logger.push(total, total + 1)
        with CaptureQueriesContext(connection) as queries:
            consumer.round()
        counts.append(len(queries))
        assert {round(logger.stepped_s) for logger in loggers} == {total + 1}
    assert counts[0] == counts[1] <= 14


def test_a_backlog_holds_up_no_other_and_a_long_one_gives_way_to_the_present(owner, consume):
    far = Logger(another(owner, "far"), ago_s=900, length_s=900)
    near, prompt = Logger(another(owner, "near")), Logger(another(owner, "prompt"))
    far.push(), near.push(), prompt.push(0, 2)
    rounds.Consumer(lambda: Models(consume.model)).round()
    assert round(prompt.stepped_s) == 2
    assert 10 < near.stepped_s < 50
    assert 840 < far.stepped_s < 890
    [backlog] = Backlog.objects.all()
    assert backlog.tick <= tick_at(far.start) and backlog.stop_tick >= tick_at(far.start) + 84000


def test_a_fault_is_one_structures_and_its_earthquake_still_gets_a_verdict(owner, consume, settle):
    class Picky(PeakModel):
        def step(self, plan, state, block):
            assert plan.structure.slug != "faulty"
            return super().step(plan, state, block)

    faulty, sound = Logger(another(owner, "faulty"), MODERATE), Logger(another(owner, "sound"))
    consume.model, consume.may_fail = Picky(), True
    faulty.push(), sound.push()
    settle()
    assert round(sound.stepped_s) == 120 and not reading.status(sound.structure).fault
    assert reading.status(faulty.structure).fault
    assert faulty.state.damage_class == "moderate"


@pytest.mark.parametrize("change", ["channels", "weights"])
def test_a_restart_in_an_event_still_gives_one_whole_record(structure, consume, settle, change):
    logger = Logger(structure, MODERATE)
    logger.push(0, 45)
    consume()
    before = Cursor.objects.get().fingerprint
    if change == "weights":
        consume.model = PeakModel(999)
    else:
        channels = [c.model_dump() for c in building().channels]
        spare = {"name": "spare", "height_m": 0, "vertical": True}
        actions.save_structure(structure.agency, building(channels=[spare, *channels]), structure)
    logger.push(45)
    settle()
    assert Cursor.objects.get().fingerprint != before
    assert (Event.objects.get().ending, structure.records.count()) == ("cut", 1)
    assert logger.state.damage_class == "moderate"
    stored = sum(len(row.values) for row in Output.objects.all())
    assert stored == len(reading.indexes(structure, 0).packed())


def test_slow_gauges_alone_are_a_sign_of_life(owner, consume):
    gauge = {"name": "crack", "height_m": 3, "quantity": "displacement"}
    structure = another(owner, "hall", channels=[gauge], reporting_interval_s=600)
    start = timezone.now() - timedelta(minutes=3)
    blocks.store(structure, runs_of([Trace("crack", np.ones(3), 1 / 60, "displacement", start)]))
    consume()
    states.follow_streams()
    last_data_at = StructureState.objects.get(pk=structure.pk).last_data_at
    assert last_data_at == start + timedelta(minutes=2)


@pytest.mark.parametrize("rate_hz", [40, 250])
def test_another_rate_is_followed_as_closely(structure, consume, rate_hz):
    start = timezone.now() - timedelta(minutes=1)
    for second in range(4):
        values = np.random.default_rng(second).normal(0, 1e-4, (2, rate_hz))
        at = start + timedelta(seconds=second)
        traces = [
            Trace(n, v, rate_hz, start=at) for n, v in zip(("base", "roof"), values, strict=True)
        ]
        blocks.store(structure, runs_of(traces))
        consume()
    cursor = Cursor.objects.get()
    assert 380 < cursor.tick - tick_at(start) < 400 and not Backlog.objects.exists()
    assert set(np.diff(reading.indexes(structure, 0).ticks)) == {50}


def test_no_model_is_loaded_until_there_is_a_station(structure):
    assert rounds.Consumer(_die).round() is False


def test_models_that_cannot_be_loaded_are_shown(structure, api, owner, client):
    Logger(structure, ago_s=2).push(0, 2)
    rounds.Consumer(lambda: Models.load(Path("nowhere"))).round()
    client.force_login(owner)
    words = "models could not be loaded"
    assert words in api.get(reverse("api:live", args=[structure.slug])).json()["condition_words"]
    assert words in client.get(reverse("live", args=[structure.slug])).text


def test_only_an_events_outputs_are_kept(structure, consume, settle, later):
    logger = Logger(structure, QUIET * 5, ago_s=400, length_s=300)
    logger.push()
    settle()
    tidying.drop_quiet_outputs()
    assert len(reading.indexes(structure, 0).ticks) == 600
    later(minutes=13)
    tidying.drop_quiet_outputs()
    ticks, event = reading.indexes(structure, 0).ticks, Event.objects.get()
    assert len(ticks) < 400
    assert set(range(tick_at(event.onset) // 50 * 50, tick_at(event.end), 50)) <= set(ticks)


def test_a_stream_is_a_sign_of_life_until_it_stops_or_its_channels_die(owner, consume, later):
    live, dead = (Logger(another(owner, s, reporting_interval_s=60), ago_s=10) for s in ("a", "b"))
    dead.values = {name: np.full_like(values, 0.01) for name, values in dead.values.items()}
    live.push(0, 5), dead.push(0, 5)
    consume()
    states.follow_streams()
    assert live.state.last_data_at and not dead.state.last_data_at

    written_at = live.state.updated_at
    live.push(5, 10)
    consume()
    states.follow_streams()
    assert live.state.updated_at == written_at
    later(seconds=57)
    states.mark_overdue()
    assert not live.state.overdue
    later(seconds=5)
    states.mark_overdue()
    assert live.state.overdue

    with mock.patch("time.time_ns", lambda: ns_at(timezone.now())):
        live.push(65, 70)
    later(seconds=10)
    consume()
    states.follow_streams()
    assert not live.state.overdue


def test_nothing_stays_green_while_the_consumer_is_down(structure, consume, settle, later):
    logger = Logger(structure, QUIET * 5)
    logger.push(0, 110)
    settle()
    assert logger.state.damage_class == "none"
    logger.push(110)
    later(seconds=61)
    states.follow_streams()
    assert logger.state.damage_class == "unknown" and "not searching" in logger.state.reason
    assert Alert.objects.get(ended_at=None).kind == "silent"
    consume()
    states.follow_streams()
    assert logger.state.damage_class == "none" and not Alert.objects.filter(ended_at=None)
