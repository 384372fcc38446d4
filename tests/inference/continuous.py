"""Long records of a structure at rest, into which things are put."""

import numpy as np
from scipy import signal

from domain.trace import Trace
from shm_portal import pipeline
from tests.inference.sites import RATE_HZ, bridge, record, standing_on


def at_rest(duration_s, seed=0, ground_m_s2=3e-4):
    """By name. The top rings at the structure's own frequency."""
    rng = np.random.default_rng(seed)
    base = rng.normal(0, ground_m_s2, round(duration_s * RATE_HZ))
    top = standing_on(base, damping_ratio=0.01)[1]
    return {"base": base, "top": top + rng.normal(0, 1e-4, len(base))}


def add(values, at_s, **parts):
    for name, part in parts.items():
        span = values[name][round(at_s * RATE_HZ) :][: len(part)]
        span += part[: len(span)]
    return values


def earthquake(drift, seed=3):
    return {name: trace.values for name, trace in record(drift, seed).items()}


def knock(peak_m_s2=4.0):
    time_s = np.arange(100) / RATE_HZ
    return peak_m_s2 * np.exp(-time_s / 0.05) * np.sin(2 * np.pi * 27 * time_s)


def pulse(duration_s=2.0, height_m_s2=2.5):
    return np.full(round(duration_s * RATE_HZ), height_m_s2)


def lorry(peak_m_s2, seed=0):
    band = signal.butter(2, (6, 15), "bandpass", fs=RATE_HZ, output="sos")
    rumble = signal.sosfilt(band, np.random.default_rng(seed).normal(size=800)) * np.hanning(800)
    return peak_m_s2 * rumble / np.abs(rumble).max()


def gusts(duration_s, rms_m_s2=0.02):
    push = np.random.default_rng(1).normal(size=round(duration_s * RATE_HZ))
    sway = standing_on(push, damping_ratio=0.02)[1]
    return rms_m_s2 * sway / sway.std() * np.hanning(len(sway)) ** 0.3


def traces_of(values, **fields):
    return [Trace(name, samples, RATE_HZ, **fields) for name, samples in values.items()]


def examine(values, structure=None, **fields):
    return pipeline.examine(structure or bridge(), traces_of(values, **fields), lambda: None)


def kinds(findings):
    return [finding.window.kind for finding in findings]


def verdicts(findings):
    return [f.assessment.damage_class for f in findings if f.window.kind == "earthquake"]
