from collections import Counter

import numpy as np
import pytest
from scipy.signal import find_peaks

from inference.simulation import hall, sensors
from inference.simulation.hall_frames import draw_hall, frequencies_hz, published_frame
from inference.simulation.hall_sensors import RATE_HZ, YIELD_STRAIN
from inference.simulation.solver import modes, rest_stiffness, shake
from inference.simulation.weather import Weather, draw_weather, equilibrium_moisture_percent

HEIGHTS_M = np.array([3.5, 3.5, 3.5])


@pytest.fixture(scope="module")
def cases():
    return list(hall.cases(np.random.default_rng(4), 24, hall.Recipe()))


def ringing(frame, blow_m_s2, mode):
    """One mode's free vibration after a blow."""
    ground = np.zeros(round(12 * RATE_HZ))
    ground[10] = blow_m_s2
    sway_m = np.cumsum(shake(frame, ground, RATE_HZ, 0.0005).drift * HEIGHTS_M[:, None], axis=0)
    shapes = modes(frame.masses_kg, rest_stiffness(frame, frame.earlier_damage))[1]
    return (frame.masses_kg * shapes[:, mode]) @ sway_m


@pytest.mark.parametrize(
    ("mode", "hz", "damping"), [(0, 1.82, 0.021), (1, 3.76, 0.028), (2, 5.43, 0.034)]
)
def test_the_solver_rings_with_the_published_modes(mode, hz, damping):
    swing = ringing(published_frame(), 1e-4, mode)
    crests = find_peaks(swing)[0][1:12]
    assert 10 * RATE_HZ / (crests[-1] - crests[0]) == pytest.approx(hz, rel=0.005)
    decrement = np.log(swing[crests[0]] / swing[crests[-1]]) / 10
    assert decrement / (2 * np.pi) == pytest.approx(damping, rel=0.03)


def test_the_frequency_label_of_worn_joints_is_what_they_ring_at():
    worn = published_frame()._replace(earlier_damage=np.array([1.5, 0.5, 0.1]))
    crests = find_peaks(ringing(worn, 1e-4, 0))[0][1:12]
    labelled_hz = frequencies_hz(published_frame(), worn.earlier_damage)[0]
    assert 10 * RATE_HZ / (crests[-1] - crests[0]) == pytest.approx(labelled_hz, rel=0.005)
    assert labelled_hz < 0.9 * 1.82


@pytest.mark.parametrize(
    ("temperature_c", "humidity_percent", "tabled"),
    [(21.1, 30, 6.2), (21.1, 65, 12.0), (21.1, 90, 20.5), (37.8, 50, 8.7)],
)
def test_moisture_agrees_with_the_wood_handbook(temperature_c, humidity_percent, tabled):
    found = equilibrium_moisture_percent(temperature_c, humidity_percent)
    assert found == pytest.approx(tabled, abs=0.1)


def test_damp_and_warm_timber_is_softer_and_dry_timber_no_stiffer():
    def stiffness(**weather):
        return draw_hall(np.random.default_rng(1), HEIGHTS_M, 1.82, Weather(**weather)).stiffness

    assert stiffness(moisture_percent=17) == pytest.approx(stiffness() * (1 - 5 * 0.021))
    assert stiffness(moisture_percent=7) == pytest.approx(stiffness())
    assert (stiffness(temperature_c=35) < stiffness()).all()


def test_drawn_halls_have_the_frequency_asked_for():
    rng = np.random.default_rng(2)
    for _ in range(40):
        heights_m, hz = rng.uniform(2.5, 6, rng.integers(1, 5)), rng.uniform(0.7, 4)
        frame = draw_hall(rng, heights_m, hz, Weather(), scatter=0.25, damaged_share=0)
        assert frequencies_hz(frame)[0] == pytest.approx(hz, rel=0.01)
        assert 0.5 < draw_weather(rng).modulus_share < 1.2


def test_each_quantity_comes_at_its_published_rate(cases):
    assert Counter((trace.quantity, trace.rate_hz) for trace in cases[0].traces) == {
        ("acceleration", 200): 4,
        ("strain", 100): 6,
        ("displacement", 50): 4,
        ("temperature", 0.1): 1,
        ("humidity", 0.1): 1,
    }


def test_labels_are_the_true_state_which_the_sensors_only_come_near(cases):
    assert Counter(case.damage_class for case in cases)["none"] == 12
    for case in cases:
        changes = {t.name: t.values - t.values[:50].mean() for t in case.traces}
        strain = max(abs(v).max() for name, v in changes.items() if name.startswith("joint"))
        assert 0 < abs(strain / YIELD_STRAIN / case.truth["strain"] - 1) < 0.2
        left_m = max(abs(v[-250:].mean()) for name, v in changes.items() if name.startswith("sway"))
        assert left_m == pytest.approx(case.truth["residual"], rel=0.1, abs=1.5e-4)
        assert len(case.onsets_s) == ["none", "minor", "moderate", "severe"].index(
            case.damage_class
        )


def test_noise_has_the_stated_power_and_a_third_of_the_sensors_go(cases):
    rng, clean = np.random.default_rng(0), cases[0]
    for before, after in zip(
        clean.traces[:14], hall.with_noise(rng, clean, 10).traces, strict=False
    ):
        noise = after.values - before.values
        assert before.values.var() / noise.var() == pytest.approx(10, rel=0.1)
    thinned = hall.without_sensors(rng, clean, 1 / 3)
    assert [t.name for t in thinned.traces] == [c.name for c in thinned.structure.channels]
    assert len(thinned.traces) == 11


def test_a_slower_logger_keeps_the_peaks_and_the_residual(cases):
    case = max(cases, key=lambda case: case.truth["residual"])
    for fast, slow in zip(case.traces, sensors.slowed(case.traces, 25), strict=True):
        assert slow.rate_hz == min(fast.rate_hz, 25)
        if fast.quantity == "displacement":
            assert slow.peak == pytest.approx(fast.peak, rel=0.05)
            assert slow.values[-125:].mean() == pytest.approx(fast.values[-250:].mean(), abs=1e-4)
