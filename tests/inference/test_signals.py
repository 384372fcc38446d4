import numpy as np
import pytest
from scipy import signal

from inference.signals import Motion, envelope, peak, runs

RATE_HZ = 100
TIMES_S = np.arange(6000) / RATE_HZ


def wavelet(hz):
    """A displacement and its exact acceleration."""
    t, omega, spread = TIMES_S - 30, 2 * np.pi * hz, 1 / 16
    bell = np.exp(-spread * t**2)
    curvature = (4 * spread**2 * t**2 - 2 * spread - omega**2) * np.sin(omega * t)
    return bell * np.sin(omega * t), bell * (curvature - 4 * spread * t * omega * np.cos(omega * t))


@pytest.mark.parametrize("hz", [0.5, 2, 15])
def test_integration_recovers_a_displacement_despite_an_offset(hz):
    displacement, acceleration = wavelet(hz)
    assert peak(Motion(acceleration + 9.81, RATE_HZ).displacement(0.1) - displacement) < 1e-3


def test_the_high_pass_is_a_fourth_order_butterworth_run_both_ways():
    _, acceleration = wavelet(0.3)
    sections = signal.butter(4, 0.3, "highpass", fs=RATE_HZ, output="sos")
    expected = signal.sosfiltfilt(sections, acceleration)
    assert peak(Motion(acceleration, RATE_HZ).acceleration(0.3) - expected) < 1e-3 * peak(expected)


def test_spectral_acceleration_at_resonance_is_one_over_twice_the_damping():
    steady = np.sin(2 * np.pi * 2 * TIMES_S)
    assert Motion(steady, RATE_HZ).spectral_acceleration(0.5, 0.05) == pytest.approx(10, rel=0.01)


def test_a_record_that_ends_while_ringing_keeps_its_amplitude():
    ringing = np.minimum(TIMES_S / 10, 1) ** 2 * np.sin(2 * np.pi * 2 * TIMES_S + 0.3)
    assert peak(Motion(ringing, RATE_HZ).displacement(0.1)) * (4 * np.pi) ** 2 < 1.15


def test_runs_and_envelope_mind_gaps():
    values = np.r_[np.tile([1.0, -1.0], 5), np.full(10, np.nan), np.tile([3.0, -3.0], 5)]
    assert runs(np.isnan(values)) == [(10, 20)]
    np.testing.assert_array_equal(envelope(values, 10), [1, np.nan, 3])
    assert peak(values) == 3
