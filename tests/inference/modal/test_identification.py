from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from domain.errors import InputError
from domain.modes import Mode, mac
from domain.trace import Trace
from inference.modal.identification import identify
from inference.simulation.ambient_modes import ambient_response

RATE_HZ = 25.0
MODES = [
    Mode(frequency_hz=1.5, damping_ratio=0.02, shape=(1, 0.6, 0.1, -0.2)),
    Mode(frequency_hz=1.53, damping_ratio=0.015, shape=(0.1, -0.2, 1, 0.7)),
    Mode(frequency_hz=6.0, damping_ratio=0.003, shape=(-0.5, 1, 0.4, -0.6)),
]


def record(duration_s=900, rate_hz=RATE_HZ):
    return ambient_response(np.random.default_rng(1), MODES, duration_s, rate_hz)


def oscillator(frequency_hz, damping_ratio, load):
    pole = np.exp(2 * np.pi * frequency_hz * (1j - damping_ratio) / RATE_HZ)
    motion = signal.lfilter([1], [1, -pole], load).imag
    return motion / motion.std()


def sensed(shapes, motions, rng):
    rows = np.transpose(shapes) @ motions
    rows += 0.02 * rng.standard_normal(rows.shape)
    return [Trace(str(number), row, RATE_HZ) for number, row in enumerate(rows)]


def assert_known(found):
    assert [m.frequency_hz for m in found.modes] == pytest.approx([1.5, 1.53, 6], rel=0.008)
    for mode, true in zip(found.modes, MODES, strict=True):
        assert mode.damping_ratio == pytest.approx(true.damping_ratio, rel=0.4)
        assert mac(mode.shape, true.shape) > 0.9


def test_a_close_pair_and_a_light_mode_are_found_within_their_scatter():
    found = identify(record())
    assert_known(found)
    assert not found.harmonics_hz
    for mode, true in zip(found.modes, MODES, strict=True):
        assert abs(mode.frequency_hz - true.frequency_hz) < 4 * mode.frequency_scatter_hz < 0.03
    assert any(found.diagram.pole_is_stable)
    assert len(found.model_dump_json()) < 12_000


@pytest.mark.parametrize("channels", [1, 3, 30])
def test_noise_and_drift_have_no_mode(channels):
    rows = np.random.default_rng(channels).standard_normal((2, channels, 6000))
    traces = [Trace(str(n), row, 50) for n, row in enumerate(rows[0] + rows[1].cumsum(axis=1))]
    found = identify(traces)
    assert found.modes == found.harmonics_hz == ()


@pytest.mark.parametrize("wander", [0, 0.003])
def test_a_tone_beside_a_light_mode_is_listed_and_the_mode_kept(wander):
    traces = record()
    times_s = np.arange(len(traces[0].values)) / RATE_HZ
    turns = 6.2 * np.cumsum(1 + wander * np.sin(times_s / 40)) / RATE_HZ
    tone = 5e-4 * np.sin(2 * np.pi * turns)
    pairs = zip(traces, MODES[2].shape, strict=True)
    found = identify([replace(t, values=t.values + size * tone) for t, size in pairs])
    assert_known(found)
    assert found.harmonics_hz == pytest.approx([6.2], rel=0.004)


def test_a_tone_hidden_in_a_peak_of_its_own_shape_does_not_pull_the_mode():
    rng = np.random.default_rng(0)
    tone = 0.8 * np.sin(2 * np.pi * 1.96 * np.arange(15000) / RATE_HZ)
    motion = oscillator(2, 0.02, rng.standard_normal(15000)) + tone
    found = identify(sensed([[1, 0.5]], [motion], rng))
    assert [mode.frequency_hz for mode in found.modes] == pytest.approx([2], rel=0.005)
    assert found.harmonics_hz == pytest.approx([1.96], rel=0.002)


@pytest.mark.parametrize("seed", range(4))
def test_a_symmetric_tower_gives_one_mode_along_each_axis(seed):
    rng, shapes = np.random.default_rng(seed), [[0.5, 0, 1, 0], [0, 0.5, 0, 1]]
    motions = [oscillator(1.5, 0.02, load) for load in rng.standard_normal((2, 7500))]
    modes = identify(sensed(shapes, motions, rng)).modes
    assert [mode.frequency_hz for mode in modes] == pytest.approx([1.5, 1.5], rel=0.015)
    assert mac(shapes, [mode.shape for mode in modes]).max(axis=1).min() > 0.95


def test_a_flat_peak_is_one_mode_and_two_peaks_on_one_channel_are_two():
    rng = np.random.default_rng(0)
    flat = signal.butter(2, [3.92, 4.08], "bandpass", fs=RATE_HZ, output="sos")
    loads = rng.standard_normal((3, 30000))
    pair = [oscillator(hz, 0.005, load) for hz, load in zip((2, 2.06), loads[1:], strict=True)]
    found = identify(sensed([[1]] * 3, [10 * signal.sosfilt(flat, loads[0]), *pair], rng))
    assert [mode.frequency_hz for mode in found.modes] == pytest.approx([2, 2.06, 4], rel=0.006)


def test_modes_that_ring_down_after_rare_blows_keep_their_damping():
    rng = np.random.default_rng(0)
    load = rng.standard_normal(15000)
    load[500::800] *= 3000
    motions = [oscillator(hz, 0.01, load) for hz in (2, 5.5)]
    modes = identify(sensed([[1, 0.5, 0.2], [1, -1, 0.5]], motions, rng)).modes
    assert [mode.damping_ratio for mode in modes] == pytest.approx([0.01, 0.01], rel=0.15)


def test_faults_change_nothing():
    a, b, c, d = record()
    a.values[3000:5000] = np.nan
    b.values[::1501] += 1
    c.values[:] += np.linspace(0, 3, len(c.values)) ** 2
    d.values[9000:] += 0.5
    more = [
        replace(a, name="dead", values=np.zeros_like(a.values)),
        replace(a, name="clipped", values=a.values.clip(-1e-4, 1e-4)),
        replace(a, name="air", quantity="temperature"),
    ]
    found = identify([a, b, c, d, *more])
    assert_known(found)
    assert set(found.left_out) == {"dead", "clipped", "air"}
    assert len(identify([a, b, c, replace(c, name="copy")]).modes) == 3


def test_a_velocity_sensor_and_a_late_one_stay_in_step():
    a, b, c, d = record(rate_hz=100)
    turning = 2j * np.pi * np.fft.rfftfreq(len(b.values), 0.01).clip(0.1)
    b = replace(b, values=np.fft.irfft(np.fft.rfft(b.values) / turning), quantity="velocity")
    c = replace(c, values=c.values[1235::2], rate_hz=50, elapsed_start_s=12.35)
    found = identify([a, b, c, d])
    for mode, true in zip(found.modes, MODES, strict=True):
        assert mac(mode.shape, true.shape) > 0.97
    assert found.modes[2].collinearity > 0.95


def test_a_slow_channel_has_no_part_in_a_mode_above_its_reach():
    *fast, d = record()
    slow = np.fft.irfft(np.fft.rfft(d.values)[: len(d.values) // 10 + 1]) / 5
    found = identify([*fast, replace(d, values=slow, rate_hz=5)])
    assert_known(found)
    assert [mode.shape[3] is None for mode in found.modes] == [False, False, True]


def test_a_band_limits_the_search_and_alters_no_mode():
    assert identify(record(), 5.99, 6.01).modes == identify(record()).modes[2:]
    assert identify(record(), 4, 4.00001).modes == ()


def test_a_burst_is_left_out_of_a_long_record_and_refused_alone():
    def shaken(duration_s):
        swell = 1 + 300 * np.exp(-(((np.arange(duration_s * RATE_HZ) / RATE_HZ - 40) / 10) ** 2))
        return [replace(t, values=t.values * swell) for t in record(duration_s)]

    assert 20 < identify(shaken(900)).burst_s < 100
    with pytest.raises(InputError, match="such as an earthquake"):
        identify(shaken(120))


@pytest.mark.parametrize(
    ("values", "cause"),
    [(np.sin(np.arange(300.0)), "too short"), (np.ones(9000), "no channel that vibrates")],
)
def test_a_record_that_cannot_show_modes_is_refused(values, cause):
    with pytest.raises(InputError, match=cause):
        identify([Trace("roof", values, 100)])
