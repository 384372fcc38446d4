from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from domain.ticks import moment_of, tick_at
from inference.simulation.aftershocks import Aftershocks, onsets
from inference.simulation.demo import LIVE_SLUG
from inference.simulation.tower import STRUCTURE
from ingest.blocks import ns_at
from shm_portal.demo import loading, streaming
from shm_portal.records.models import Record
from shm_portal.streams import blocks, packing
from shm_portal.streams.models import Block
from shm_portal.triage import actions, queries, ranking
from tests.support.shaking import building


def test_the_demo_is_assessed_by_the_model_and_loads_once(agency, run_jobs):
    loading.load(agency)
    run_jobs()
    ranked = list(ranking.ranked(agency))
    assert len(ranked) >= 12
    assert all(structure.describe().simulated for structure in ranked)
    assert ranked[0].state.damage_class == "severe"
    assert ranked[-1].state.damage_class == "none"
    assert agency.structures.get(slug=LIVE_SLUG).state.damage_class == "none"
    assert agency.structures.get(slug=STRUCTURE.slug).state.damage_class == "none"
    assert queries.assessments(agency).exclude(weights_sha256="").exists()

    hall = next(structure for structure in ranked if structure.describe().kind == "timber-hall")
    assert len({channel.quantity for channel in hall.describe().channels}) == 5
    assert hall.state.damage_class in ("minor", "moderate")

    (earthquake,) = queries.earthquakes(agency)
    assert (earthquake.magnitude, earthquake.recorded_count) == (6.7, 14)
    rows = ranking.rows(list(ranking.ranked(agency, earthquake)), earthquake)
    silent = [row for row in rows if not row.assessment]
    assert [row.structure.slug for row in silent] == ["eastside-clinic", "orchard-community-centre"]
    assert [row.damage_class for row in silent] == ["unknown"] * 2
    assert silent[0].exposure.estimate_m_s2 == pytest.approx(0.3 * 9.81, rel=0.3)

    renamed = ranked[0].describe().model_copy(update={"name": "Renamed"})
    actions.save_structure(agency, renamed, ranked[0])
    records = list(Record.objects.values_list("pk", "status"))
    loading.load(agency)
    assert list(Record.objects.values_list("pk", "status")) == records
    assert agency.earthquakes.count() == 1
    assert ranking.ranked(agency)[0].name == "Renamed"


@pytest.fixture
def live(agency, monkeypatch, tmp_path):
    monkeypatch.setenv("SHM_DATA_DIR", str(tmp_path))
    return actions.save_structure(agency, building(LIVE_SLUG, simulated=True))


def test_the_live_structure_shakes_soon_and_a_restart_breaks_nothing_off(agency, live):
    start = tick_at(timezone.now() - timedelta(hours=1))
    first = streaming.StandIn(agency, start)
    for second in (30, 60, 72):
        assert first.send_until(start + 100 * second)
    streaming.StandIn(agency, start + 100 * 1000).send_until(start + 100 * 1001)

    base, _ = blocks.read(live, moment_of(start), moment_of(start + 100 * 900))
    unbroken = Aftershocks(live.describe()).traces(start, start + len(base.values), [start + 6000])
    assert len(base.values) == 100 * (72 + 180)
    assert base.values == pytest.approx(unbroken[0].values, abs=1e-6)
    assert np.ptp(base.values[6000:9000]) > 0.2
    assert np.abs(base.values[6000:15000] - base.values.mean()).max() < 0.04 * 9.81


def test_a_month_brings_few_aftershocks_and_keeps_little(agency, live):
    month = list(onsets(0, 100 * 86_400 * 30))
    assert month[0] == 6000 and 10 < len(month) < 25

    long_ago = timezone.now() - timedelta(hours=5)
    source = streaming.StandIn(agency, tick_at(long_ago))
    source.send_until(tick_at(long_ago) + 1000)
    Block.objects.update(received_ns=ns_at(long_ago))
    blocks.mark_scanned({live.pk: (blocks.head_of(live).serial, timezone.now())})
    assert packing.pack(live.pk) and blocks.read(live, long_ago, long_ago + timedelta(seconds=5))
    source.send_until(tick_at(timezone.now()))
    assert not blocks.read(live, long_ago, long_ago + timedelta(seconds=5))

    actions.save_structure(agency, building(LIVE_SLUG), live)
    assert not source.send_until(tick_at(timezone.now()) + 50)
