"""Which resonances are modes, and which are the tones of machines.

The limits were chosen on the simulated population of `python -m benchmarks modes_truth`.
"""

from collections.abc import Sequence

import numpy as np

from domain.modes import Mode, mac
from inference.modal.clustering import SAME_SHAPE
from inference.modal.peaks import real_shape
from inference.modal.resonances import TONE_DAMPING, Resonance

LEAST_CONTRIBUTION = 0.5
# Least MPC, stability, rise and certainty. The less a mode looks like one, the more it must stand
# out: loggers whose clocks differ make a true mode's shape complex.
GRADES = ((0.8, 0.75, 2.0, 2.5), (0.5, 0.0, 4.0, 5.0), (0.0, 0.9, 12.0, 8.0))
STEADY_KURTOSIS = 1.35
OVER_IDEAL = 1.6  # the variance of simulated estimates, over that of an ideal estimator
OVERTONE_DAMPING, SAME_TONE = 0.004, 0.003
TWIN_SHAPE, TWIN_APART = 0.95, 0.015  # one mode, whose frequency moved during the record


def judge(resonances: Sequence[Resonance]) -> tuple[list[list[Resonance]], list[float]]:
    """The parts of each mode, clearest first, and the tones' frequencies. From the lowest up."""
    steady_hz = [each.cluster.frequency_hz for each in resonances if _is_tone(each)]
    modes: list[list[Resonance]] = []
    tones_hz: list[float] = []
    for each in sorted(resonances, key=lambda each: -each.stability * each.evidence.rise):
        hz = each.cluster.frequency_hz
        if _is_tone(each) or _is_overtone(each, steady_hz):
            if all(abs(hz / other - 1) > SAME_TONE for other in tones_hz):
                tones_hz.append(hz)
        elif _stands_out(each):
            parts = next((parts for parts in modes if _is_split(parts[0], each)), None)
            if parts is None:
                modes.append([each])
            elif parts[0].band == each.band:
                parts.append(each)
    return sorted(modes, key=lambda parts: parts[0].cluster.frequency_hz), sorted(tones_hz)


def _is_tone(resonance: Resonance) -> bool:
    evidence, damping_ratio = resonance.evidence, resonance.cluster.damping_ratio
    # Over few cycles, a lightly damped mode is nearly steady too.
    if evidence.kurtosis < min(1.04 + resonance.cycles / 3000, STEADY_KURTOSIS):
        return True
    # A cable's mode is as sharp as a tone, but swells and fades.
    is_random = evidence.kurtosis > 1.6 and evidence.rise > 10 and resonance.collinearity > 0.8
    return damping_ratio < TONE_DAMPING * (0.3 if is_random else 1)


def _is_overtone(resonance: Resonance, tones_hz: Sequence[float]) -> bool:
    """It wanders further than its fundamental does, and so seems more damped."""
    multiples = resonance.cluster.frequency_hz / np.array(tones_hz)[:, None] / np.arange(2, 5)
    is_sharp = resonance.cluster.damping_ratio < OVERTONE_DAMPING
    return is_sharp and bool((np.abs(multiples - 1) < SAME_TONE / 2).any())


def _stands_out(resonance: Resonance) -> bool:
    evidence = resonance.evidence
    marks = resonance.collinearity, resonance.stability, evidence.rise, evidence.certainty
    return evidence.contribution > LEAST_CONTRIBUTION and bool(
        (np.array(marks) >= GRADES).all(axis=1).any()
    )


def _is_split(first: Resonance, second: Resonance) -> bool:
    """Their half-power widths overlap, and their shapes are alike."""
    apart = abs(second.cluster.frequency_hz / first.cluster.frequency_hz - 1)
    # Within a band the channels are levelled, so that each counts whatever its unit.
    shapes = (e.cluster.shape if first.band == second.band else e.shape for e in (first, second))
    likeness = mac(*shapes)
    if likeness > TWIN_SHAPE and apart < TWIN_APART:
        return True
    widths = first.cluster.damping_ratio + second.cluster.damping_ratio
    return bool(likeness > SAME_SHAPE and apart < widths)


def merged(parts: Sequence[Resonance]) -> Mode:
    """Its scatter is that between its poles, with what a record so long leaves unknown.

    The latter follows Au's uncertainty laws (2014), and grows as the peak sinks into its flanks.
    """
    clearest = parts[0]
    weights = [part.stability * part.evidence.rise for part in parts]
    parts_hz = np.array([part.cluster.frequency_hz for part in parts])
    hz = np.average(parts_hz, weights=weights)
    ratio = np.average([part.cluster.damping_ratio for part in parts], weights=weights)
    ratio += np.average(np.abs(parts_hz / hz - 1), weights=weights)  # the whole is the wider
    unknown = OVER_IDEAL * (1 + 8 / clearest.evidence.rise) / (2 * np.pi * ratio * clearest.cycles)
    all_hz = np.concatenate([part.cluster.frequencies_hz for part in parts])
    all_ratios = np.concatenate([part.cluster.damping_ratios for part in parts])
    shape = real_shape(clearest.shape)
    return Mode(
        frequency_hz=rounded(hz, 6),
        damping_ratio=rounded(ratio, 3),
        shape=tuple(None if np.isnan(value) else rounded(value, 3) for value in shape),
        frequency_scatter_hz=rounded(np.sqrt(all_hz.var() + unknown * (ratio * hz) ** 2), 2),
        damping_scatter=rounded(np.sqrt(all_ratios.var() + unknown * ratio**2), 2),
        collinearity=rounded(clearest.collinearity, 2),
    )


def rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")
