from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from domain.sequence import Reading, frequency_lost, sequences

FAINT, MIDDLING, STRONG = 0.0002, 0.002, 0.02


def lost(*shocks):
    return frequency_lost([shock and Reading(90, *shock) for shock in shocks])


def test_a_long_lull_ends_a_sequence():
    first = datetime(2020, 1, 1, tzinfo=UTC)
    found = sequences([91, 0, 60, 30, 92], lambda days: first + timedelta(days))
    assert found == [[0, 30, 60], [91, 92]]


@pytest.mark.parametrize(
    ("shocks", "share", "is_seen_again"),
    [
        pytest.param([(STRONG, 2, 1.5)], 0.25, False, id="one shock"),
        pytest.param([(STRONG, 2, 1.5), (STRONG, 1.5, 1.2)], 0.4, True, id="stays down"),
        pytest.param([(STRONG, 2, 1.5), (STRONG, 2, 1.9)], 0.05, True, id="recovers between"),
        pytest.param([(STRONG, 2, 1.9)] * 9, 0.05, True, id="softening does not add up"),
        pytest.param([(STRONG, 2, 1.5), (FAINT, 2, 2)], 0.25, False, id="faint reads high"),
        pytest.param([(FAINT, 2.4, 2.4), (STRONG, 2, 2)], 0, False, id="strong reads low"),
        pytest.param([(MIDDLING, 2, 1.8), (STRONG, 1.6, 1.2)], 0.325, False, id="unlike add up"),
        pytest.param([(FAINT, 2, 1.8), (STRONG, 2, 1.9)], 0.05, False, id="recovered by then"),
        pytest.param([(FAINT, 2, 2), (STRONG, 1.8, 1.3), (FAINT, 2, 2)], 0, True, id="heals"),
        pytest.param(
            [(FAINT, 2, 2), (STRONG, None, None), (FAINT, 1.4, 1.4)], 0.3, True, id="bridged"
        ),
        pytest.param(
            [(STRONG, 2, 1.8), (MIDDLING, 2, 1.8), (FAINT, 2, 1.8), (FAINT, 2, 1.8)],
            0.1,
            True,
            id="nor through a fading sequence",
        ),
        pytest.param([(STRONG, 2, 1.9), (FAINT, 2, 1)], 0.5, False, id="a weak shock's own loss"),
        pytest.param([(STRONG, 2, 2.2)], 0, False, id="a gain is no loss"),
    ],
)
def test_known_losses(shocks, share, is_seen_again):
    loss = lost(*shocks)
    assert loss.share == pytest.approx(share)
    assert (loss.is_seen_again, loss.is_partial) == (is_seen_again, False)


def test_a_shock_that_hid_its_frequency_is_not_taken_as_harmless():
    assert lost((STRONG, None, 1.2)) is None
    assert lost((STRONG, None, 1.2), (FAINT, 1.5, 1.5)).is_partial
    assert lost((STRONG, None, 1.2), (STRONG, 1.2, 1.2)).is_partial
    assert lost((FAINT, 2, 2), (STRONG, 1.8, None)).is_partial
    assert lost((FAINT, 2, 2), None).is_partial


def test_the_worst_axis_decides():
    loss = frequency_lost([Reading(0, STRONG, 3, 2.9), Reading(90, STRONG, 2, 1.5)])
    assert (loss.azimuth_deg, loss.share, loss.is_notable) == (90, 0.25, True)


def test_sway_alone_never_shows_as_a_loss_and_a_lasting_one_is_found():
    rng = np.random.default_rng(0)
    for _ in range(200):
        drifts = rng.choice([FAINT, MIDDLING, STRONG], 8)
        sound_hz = 2 - 0.1 * np.log10(drifts / FAINT)
        assert lost(*zip(drifts, sound_hz, sound_hz, strict=True)).share == pytest.approx(0)
        kept = np.where(np.arange(9) > rng.integers(8), 0.7, 1)
        damaged = zip(drifts, sound_hz * kept[:-1], sound_hz * kept[1:], strict=True)
        assert lost(*damaged).share == pytest.approx(0.3)
