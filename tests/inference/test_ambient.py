from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from domain.resting import Resting
from domain.trace import Trace
from inference.ambient import resting
from inference.signals import Motion, oscillator_response, peak
from tests.inference.sites import building, channel

RATE_HZ = 50.0
COUNT = 30_000  # ten minutes
TIMES_S = np.arange(COUNT) / RATE_HZ


def office(*channels, **more):
    """The formula puts it at 1.9 Hz."""
    channels = channels or (channel("base", 0), channel("top", 15))
    return building(*channels, height_m=15, storeys=5, **more)


def hiss(seed, rms=1e-4):
    return np.random.default_rng(seed).normal(0, rms, COUNT)


def ringing(ground, frequency_hz, damping_ratio=0.02):
    lines_hz = np.fft.rfftfreq(COUNT, 1 / RATE_HZ)
    response = oscillator_response(lines_hz, frequency_hz, damping_ratio)
    return np.fft.irfft(np.fft.rfft(ground) * response * -((2 * np.pi * frequency_hz) ** 2))


def at_rest(structure=None, **values):
    traces = [Trace(name, row, RATE_HZ) for name, row in values.items()]
    return resting(structure or office(), traces)


def first_hz(**values):
    return at_rest(**values).modes[0].frequency_hz


def two_modes_and_a_machine(seed, drift):
    rng = np.random.default_rng(seed)
    true_hz, damping_ratio = rng.uniform(0.9, 4.5), rng.uniform(0.007, 0.05)
    ground = hiss(100 + seed)
    top = ringing(ground, true_hz, damping_ratio) + 2 * ringing(ground, 3 * true_hz) + hiss(seed)
    top += drift * np.cumsum(hiss(200 + seed))
    top += 0.3 + 1e-3 * np.sin(2 * np.pi * 0.7 * true_hz * TIMES_S)
    top[9000:9400] = np.nan
    return first_hz(base=ground, top=top), pytest.approx(true_hz, rel=0.04)


@pytest.mark.parametrize("seed", range(12))
def test_finds_the_first_mode_beside_a_machine_and_a_stronger_second_mode(seed):
    found_hz, true_hz = two_modes_and_a_machine(seed, drift=0.05)

    assert found_hz == true_hz


def test_drift_that_buries_the_first_mode_gives_none_and_not_the_second():
    results = [two_modes_and_a_machine(seed, drift=1) for seed in range(60)]

    assert all(found_hz in (None, true_hz) for found_hz, true_hz in results)
    assert any(found_hz for found_hz, _ in results)


@pytest.mark.parametrize("seconds", [60, 600])
def test_noise_and_drift_give_no_frequency(seconds):
    count = round(seconds * RATE_HZ)
    tops = (hiss(seed) + seed % 2 * np.cumsum(hiss(50 + seed)) for seed in range(20))

    assert {first_hz(top=top[:count]) for top in tops} == {None}


@pytest.mark.parametrize("size", [1e-4, 1e-2, 1])
@pytest.mark.parametrize("wander", [0, 0.02])
@pytest.mark.parametrize("running", [1.0, 0.6])
def test_a_machine_gives_no_frequency(size, wander, running):
    speed_hz = 2.43 * (1 + wander * np.sin(TIMES_S / 20))
    tone = size * np.sin(2 * np.pi * np.cumsum(speed_hz) / RATE_HZ) * (600 * running > TIMES_S)

    assert first_hz(top=hiss(1) + tone) is None


def test_a_peak_that_the_ground_brings_is_passed_over():
    ground = hiss(1) + ringing(hiss(2), 1.0, 0.05)

    assert first_hz(base=ground, top=ringing(ground, 2.5)) == pytest.approx(2.5, rel=0.02)


def test_a_second_mode_is_not_offered_when_the_first_is_faint():
    top = 0.08 * ringing(hiss(1), 1.5) + ringing(hiss(2), 4.5) + hiss(3)

    assert first_hz(top=top) is None


def test_each_axis_has_its_own_frequency_and_a_base_alone_has_none():
    structure = office(channel("n", 15), channel("e", 15, 90), channel("ground", 0, 45))
    found = at_rest(structure, n=ringing(hiss(1), 1.6), e=ringing(hiss(2), 2.9), ground=hiss(3))

    assert {mode.azimuth_deg: mode.frequency_hz for mode in found.modes} == pytest.approx(
        {0: 1.6, 90: 2.9}, rel=0.02
    )


def test_tells_each_channels_state():
    names = ["sound", "dead", "missing", "slow", "volts", "upright", "coarse"]
    traces = [
        Trace("SOUND", hiss(1), RATE_HZ),
        Trace("dead", np.full(COUNT, 0.02), RATE_HZ),
        Trace("slow", hiss(2), 10.0),
        Trace("volts", hiss(3), RATE_HZ, quantity="voltage"),
        Trace("upright", hiss(4) + 9.8, RATE_HZ),
        Trace("coarse", np.round(hiss(5), 4), RATE_HZ),
    ]
    found = resting(office(*(channel(name, 15) for name in names)), traces).channels

    faults = [None, "dead", "missing", "low_rate", "wrong_quantity", "upright", None]
    assert [each.fault for each in found] == faults
    assert (found[0].rate_hz, found[0].noise_rms) == (RATE_HZ, pytest.approx(1e-4, rel=0.02))


def test_noise_as_displacement_is_what_a_minute_of_it_integrates_to():
    noise = hiss(1, rms=0.02)
    minutes = Motion(noise, RATE_HZ).displacement(0.2).reshape(10, -1)

    assert at_rest(top=noise).channels[1].noise_m == pytest.approx(
        np.median([peak(minute) for minute in minutes]), rel=0.2
    )


def test_uses_the_settings_of_the_records_day():
    changes = [{"since": "2024-01-01", "sensitivity": "2 V/(m/s2)"}]
    structure = office(channel("top", 15, aliases=["v1"], sensitivity="1 V/g", changes=changes))
    trace = Trace("V1", hiss(1), RATE_HZ, quantity="voltage")
    before, after = (
        resting(structure, [replace(trace, start=datetime(year, 6, 1, tzinfo=UTC))]).channels[0]
        for year in (2023, 2024)
    )

    assert (before.noise_rms, after.noise_rms) == pytest.approx((9.8e-4, 0.5e-4), rel=0.02)


@pytest.mark.parametrize("rate_hz", [1 / 600, 20.0, 1e5])
@pytest.mark.parametrize(
    "values",
    [
        np.empty(0),
        np.ones(1),
        np.array([0.0, 1e-3]),
        np.full(COUNT, np.nan),
        np.full(COUNT, np.inf),
        hiss(1, rms=1e300),
        hiss(1, rms=1e-300),
        np.where(np.arange(COUNT) % 7, hiss(1), np.nan),
        np.r_[np.zeros(COUNT), 1.0],
    ],
)
def test_odd_traces_give_plain_json_and_no_frequency(values, rate_hz):
    traces = [Trace("top", values, rate_hz), Trace("top", values, 100), Trace("base", hiss(2), 50)]
    found = resting(office(), traces)

    assert Resting.model_validate_json(found.model_dump_json()) == found
    assert found.modes[0].frequency_hz is None


def test_no_traces_leave_every_channel_missing():
    assert {each.fault for each in resting(office(), []).channels} == {"missing"}


@pytest.mark.parametrize("minutes", [(0, 30), (30, 60), (80, 85)])
def test_palisaden(real_data, minutes):
    columns = np.load(real_data / "palisaden-ambient" / "ambient.npy").astype(float).T
    first, last = (6000 * minute for minute in minutes)
    channels = [channel(str(index), 24, 90 * (index % 2)) for index in range(6)]
    structure = building(*channels, system="W2", storeys=8, height_m=27)
    traces = [Trace(str(index), row[first:last], 100.0) for index, row in enumerate(columns)]

    found = sorted(mode.frequency_hz for mode in resting(structure, traces).modes)
    assert found == pytest.approx([1.882, 2.422], rel=0.01)
