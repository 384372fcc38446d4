"""Which resonances are modes, and which are the tones of machines.

The limits were chosen on the simulated population of `python -m benchmarks modes_truth`.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from domain.modes import Mode, mac
from inference.modal.clustering import SAME_SHAPE, TONE_DAMPING
from inference.modal.pairs import untangled
from inference.modal.peaks import WANDER, real_shape
from inference.modal.resonances import Resonance

LEAST_CONTRIBUTION = 0.5
STEEP_RISE = 80.0  # more than one pole gives, so two may share the peak
# Least MPC, stability, rise and certainty. The less a mode looks like one, the more it must stand
# out: loggers whose clocks differ make a true mode's shape complex.
GRADES = ((0.8, 0.75, 2.0, 2.5), (0.5, 0.0, 4.0, 5.0), (0.0, 0.9, 12.0, 8.0))
STEADY_KURTOSIS = 1.35
OVERTONE_DAMPING, SAME_TONE = 0.004, 0.003
TWIN_SHAPE, TWIN_APART = 0.95, 0.015  # one mode, whose frequency moved during the record
SHOULDER = 1.5  # times the sum of two damping ratios


def judge(
    resonances: Sequence[Resonance], taken_out_hz: Sequence[float]
) -> tuple[list[list[Resonance]], list[float]]:
    """The parts of each mode, clearest first, and the tones' frequencies from the lowest up."""
    heard = [each for each in resonances if each.evidence.has_line or not _is_tone(each)]
    steady = list(filter(_is_tone, heard))
    tones_hz = [*taken_out_hz, *(each.cluster.frequency_hz for each in steady)]
    steady_hz = tones_hz.copy()
    modes: list[list[Resonance]] = []
    for each in sorted(untangled(heard), key=lambda each: -each.stability * each.evidence.rise):
        if _is_tone(each) or _is_sweep(each, steady):
            continue
        if _is_overtone(each, steady_hz):
            tones_hz.append(each.cluster.frequency_hz)
        elif _stands_out(each):
            parts = next((m for m in modes if any(_is_split(part, each) for part in m)), None)
            if parts is None:
                modes.append([each])
            elif parts[0].band == each.band:
                parts.append(each)
    tones_hz = [hz for last, hz in pairwise([0, *sorted(tones_hz)]) if last < hz * (1 - SAME_TONE)]
    return modes, tones_hz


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


def _is_sweep(resonance: Resonance, tones: Sequence[Resonance]) -> bool:
    """A machine whose speed hunts gives a tone at each end of its sweep, and a blur between."""
    alike = (tone for tone in tones if mac(tone.shape, resonance.shape) > TWIN_SHAPE)
    apart = [tone.cluster.frequency_hz / resonance.cluster.frequency_hz - 1 for tone in alike]
    return len({np.sign(each) for each in apart if abs(each) < 2 * WANDER}) > 1


def _stands_out(resonance: Resonance) -> bool:
    evidence = resonance.evidence
    marks = resonance.collinearity, resonance.stability, evidence.rise, evidence.certainty
    least = LEAST_CONTRIBUTION / (2 if evidence.rise > STEEP_RISE else 1)
    return evidence.contribution > least and bool((np.array(marks) >= GRADES).all(axis=1).any())


def _is_split(first: Resonance, second: Resonance) -> bool:
    """Their shapes are alike, and their widths overlap or the spectrum has no dip between."""
    apart = abs(second.cluster.frequency_hz / first.cluster.frequency_hz - 1)
    # Within a band the channels are levelled, so that each counts whatever its unit.
    shapes = (e.cluster.shape if first.band == second.band else e.shape for e in (first, second))
    likeness = mac(*shapes)
    if likeness > TWIN_SHAPE and apart < TWIN_APART:
        return True
    widths = first.cluster.damping_ratio + second.cluster.damping_ratio
    no_dip = [
        one.evidence.extent_hz[0] < other.cluster.frequency_hz < one.evidence.extent_hz[1]
        for one, other in ((first, second), (second, first))
    ]
    # A weak mode on a strong one's shoulder meets no dip on its way there, but the strong one does.
    is_one_peak = all(no_dip) or (any(no_dip) and apart < SHOULDER * widths)
    return bool(likeness > SAME_SHAPE and (apart < widths or is_one_peak))


def merged(parts: Sequence[Resonance]) -> Mode:
    """Its scatter is that between its poles, with what a record so long leaves unknown."""
    clearest = parts[0]
    weights = [part.stability * part.evidence.rise for part in parts]
    parts_hz = np.array([part.cluster.frequency_hz for part in parts])
    hz = np.average(parts_hz, weights=weights)
    ratio = np.average([part.cluster.damping_ratio for part in parts], weights=weights)
    ratio += np.average(np.abs(parts_hz / hz - 1), weights=weights)  # the whole is the wider
    all_hz = np.concatenate([part.cluster.frequencies_hz for part in parts])
    all_ratios = np.concatenate([part.cluster.damping_ratios for part in parts])
    shape = real_shape(clearest.shape)
    return Mode(
        frequency_hz=rounded(hz, 6),
        damping_ratio=rounded(ratio, 3),
        shape=tuple(None if np.isnan(value) else rounded(value, 3) for value in shape),
        frequency_scatter_hz=rounded(np.hypot(all_hz.std(), clearest.scatter * hz), 2),
        damping_scatter=rounded(np.hypot(all_ratios.std(), clearest.scatter), 2),
        collinearity=rounded(clearest.collinearity, 2),
    )


def rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")
