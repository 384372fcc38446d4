"""The index on public records, none of which it was trained on."""

import numpy as np
import pytest

from domain.ticks import RATE_HZ
from inference.causal.grid import whole
from tests.inference.stream.test_serving import run
from tests.inference.test_real_records import IMPERIAL, load


def indexes_of(*where):
    structure, traces = load(*where)
    return run(structure, whole(structure, traces))


@pytest.mark.parametrize("description", ["structure.toml", "structure-base-and-roof.toml"])
def test_imperial_county_is_low_for_5_s_and_high_by_15_s(real_data, description):
    indexes = indexes_of(real_data / IMPERIAL, "record.csv", description)
    times_s = (indexes.ticks - indexes.ticks[0]) / RATE_HZ
    worst = np.nan_to_num(indexes.merged).max(axis=0)
    assert worst[times_s <= 5].max() < 0.1
    assert worst[times_s >= 15].min() > 0.7
    assert indexes.trusted[:, 1:-1].all()


@pytest.mark.parametrize("event", range(1, 22))
def test_the_hotel_stays_low(real_data, event):
    indexes = indexes_of(real_data / "san-bernardino-6-storey-hotel", f"event-{event:02}.csv")
    assert indexes.merged[:, 1:].max() < 0.2
    assert indexes.trusted[:, 1:-1].all()
