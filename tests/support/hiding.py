"""Whether what an explanation ranks first matters more than what it does not.

A channel is ranked by how far the estimate moves without it. Checking that by the same number
would prove nothing, so it is judged by the simulator's truth, and by hiding its signal in another
way. Attention is read inside the network, and is judged by hiding a span of the record.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from domain.trace import Trace
from inference.evidence.measure import measure
from inference.hybrid.explain.reruns import Reruns, answer_of, level_of
from inference.hybrid.features import FRAME_S
from inference.hybrid.serving import HybridModel
from inference.signals import one_blas_thread
from inference.simulation.population import Case
from inference.verdict.direction import Prediction, judge

SPAN_FRAMES = 5
FADE_S = 1.0
LEFT_IN_SPAN = 0.02  # of the signal; exact zeros would be taken for a dead sensor
LEFT_IN_CHANNEL = 0.5  # much less, and the data checks would leave the channel out


@dataclass(frozen=True)
class Pairs:
    """For each case, in classes: with the top-ranked thing hidden, and with a random one."""

    top: Sequence[float]
    random: Sequence[float]

    @property
    def wins(self) -> float:
        return float(np.mean(np.greater(self.top, self.random)))

    @property
    def ratio(self) -> float:
        return float(np.mean(self.top) / np.mean(self.random))

    def __str__(self) -> str:
        means = f"{np.mean(self.top):.2f} against {np.mean(self.random):.2f} classes"
        return f"{means}; more in {self.wins:.0%} of {len(self.top)} cases"


def _predicted(model: HybridModel, case: Case, traces: Sequence[Trace]) -> Prediction | None:
    evidence = measure(case.structure, traces)
    judged = (judge(case.structure, axis, evidence.rate_hz, model) for axis in evidence.axes)
    return next((each.prediction for each in judged), None)


def _level(model: HybridModel, case: Case, traces: Sequence[Trace]) -> float:
    prediction = _predicted(model, case, traces)
    return answer_of(prediction, case.structure, 0).level if prediction else np.nan


def _scaled(trace: Trace, gain: float | np.ndarray) -> Trace:
    """About its level at rest."""
    rest = np.nanmean(trace.values[: max(len(trace.values) // 50, 1)])
    return replace(trace, values=rest + gain * (trace.values - rest))


def _paired(rows: Iterable[Sequence[float]]) -> Pairs:
    top, random = zip(*(row for row in rows if np.isfinite(row).all()), strict=True)
    return Pairs(top, random)


@one_blas_thread()
def channels(model: HybridModel, cases: Iterable[Case], rng: Generator) -> dict[str, Pairs]:
    """Of cases with three channels or more. The random one is any but the top-ranked."""
    weakened, missed = [], []
    for case in cases:
        if len(case.traces) < 3 or not (prediction := _predicted(model, case, case.traces)):
            continue
        whole, evidence = (
            answer_of(prediction, case.structure, 0),
            measure(case.structure, case.traces),
        )
        reruns = Reruns(case.structure, case.traces, model, evidence, {0: whole}, lambda: None)
        top, *others = reruns.influence()[0]
        if not others:
            continue
        chosen = top, others[rng.integers(len(others))]
        true = max(
            level_of(np.log(max(value, 1e-9)), limits)
            for name, value in case.truth.items()
            if (limits := case.structure.limits_of(name, 0))
        )
        missed.append([abs(row.without.level - true) if row.without else np.nan for row in chosen])
        halved = (
            [_scaled(t, LEFT_IN_CHANNEL) if t.name in row.channels else t for t in case.traces]
            for row in chosen
        )
        weakened.append([abs(_level(model, case, traces) - whole.level) for traces in halved])
    return {"moved when halved": _paired(weakened), "error when left out": _paired(missed)}


@one_blas_thread()
def spans(model: HybridModel, cases: Iterable[Case], rng: Generator) -> dict[str, Pairs]:
    """The random span lies anywhere in the record, or else within its strong shaking."""
    anywhere, shaking = [], []
    for case in cases:
        if not (prediction := _predicted(model, case, case.traces)):
            continue
        whole = answer_of(prediction, case.structure, 0).level
        attended = np.convolve(prediction.attention.weights, np.ones(SPAN_FRAMES), "valid")
        first = case.traces[0]
        felt = np.nancumsum((first.values - np.nanmean(first.values)) ** 2)
        strong_s = np.searchsorted(felt / felt[-1], [0.05, 0.95]) / first.rate_hz
        starts_s = (
            attended.argmax() * FRAME_S,
            rng.integers(len(attended)) * FRAME_S,
            rng.uniform(*strong_s) - SPAN_FRAMES * FRAME_S / 2,
        )
        top, *others = (
            abs(_level(model, case, [_quiet_from(t, s) for t in case.traces]) - whole)
            for s in starts_s
        )
        anywhere.append((top, others[0]))
        shaking.append((top, others[1]))
    return {"any span": _paired(anywhere), "a span of strong shaking": _paired(shaking)}


def _quiet_from(trace: Trace, start_s: float) -> Trace:
    half_s = SPAN_FRAMES * FRAME_S / 2
    outside_s = np.abs(np.arange(len(trace.values)) / trace.rate_hz - start_s - half_s) - half_s
    heard = np.sin(np.pi / 2 * np.clip(outside_s / FADE_S, 0, 1)) ** 2
    return _scaled(trace, LEFT_IN_SPAN + (1 - LEFT_IN_SPAN) * heard)
