"""Whether what an explanation ranks first matters more than what it does not.

A channel is ranked by how far the estimate moves without it, and a span by how far when it is
halved. Checking either by the same number would prove nothing, so each is judged by the simulator's
truth, and by hiding its signal in another way. Attention is judged by hiding a span too.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from domain.explanation import Answer
from domain.period import expected_period_s
from domain.trace import Trace
from inference.evidence.measure import measure
from inference.hybrid.explain.answers import answer_of, level_of
from inference.hybrid.explain.reruns import Reruns
from inference.hybrid.explain.weakening import weakened
from inference.hybrid.features import FRAME_S
from inference.hybrid.serving import HybridModel
from inference.signals import one_blas_thread
from inference.simulation.population import Case
from inference.verdict.direction import Prediction, judge

SPAN_FRAMES = 5
CLIMATE = ("temperature", "humidity")
LEFT_IN_SPAN = 0.02  # of the signal; exact zeros would be taken for a dead sensor
LEFT_IN_CHANNEL = 0.5  # much less, and the data checks would leave the channel out


@dataclass(frozen=True)
class Pairs:
    """For each case: with the top-ranked thing hidden, and with a random one."""

    top: Sequence[float]
    random: Sequence[float]

    @property
    def wins(self) -> float:
        return float(np.mean(np.greater(self.top, self.random)))

    @property
    def ratio(self) -> float:
        return float(np.mean(self.top) / np.mean(self.random))

    def __str__(self) -> str:
        means = f"{np.mean(self.top):.2f} against {np.mean(self.random):.2f}"
        return f"{means}; more in {self.wins:.0%} of {len(self.top)} cases"


def _predicted(model: HybridModel, case: Case, traces: Sequence[Trace]) -> Prediction | None:
    evidence = measure(case.structure, traces)
    judged = (judge(case.structure, axis, evidence.rate_hz, model) for axis in evidence.axes)
    return next((each.prediction for each in judged), None)


def _level(model: HybridModel, case: Case, traces: Sequence[Trace]) -> float:
    prediction = _predicted(model, case, traces)
    return answer_of(prediction, case.structure, 0).level if prediction else np.nan


def _halved(trace: Trace) -> Trace:
    return weakened(trace, -np.inf, np.inf, 1, LEFT_IN_CHANNEL)


def _moved(model: HybridModel, case: Case, whole: Answer, from_s: float, to_s: float) -> float:
    """With that span all but silent."""
    fade_s = max(1.0, expected_period_s(case.structure, 0))
    traces = [
        t if t.quantity in CLIMATE else weakened(t, from_s, to_s, fade_s, LEFT_IN_SPAN)
        for t in case.traces
    ]
    return abs(_level(model, case, traces) - whole.level)


def _strong_s(case: Case) -> tuple[float, float]:
    first = case.traces[0]
    felt = np.nancumsum((first.values - np.nanmean(first.values)) ** 2)
    return tuple(np.searchsorted(felt / felt[-1], [0.05, 0.95]) / first.rate_hz)


def _answered(model: HybridModel, cases: Iterable[Case]) -> Iterator[tuple[Case, Answer, Reruns]]:
    for case in cases:
        evidence = measure(case.structure, case.traces)
        judged = (judge(case.structure, axis, evidence.rate_hz, model) for axis in evidence.axes)
        if prediction := next((each.prediction for each in judged), None):
            whole = answer_of(prediction, case.structure, 0)
            reruns = Reruns(case.structure, case.traces, model, evidence, {0: whole}, lambda: None)
            yield case, whole, reruns


def _paired(rows: Iterable[Sequence[float]]) -> Pairs:
    top, random = zip(*(row for row in rows if np.isfinite(row).all()), strict=True)
    return Pairs(top, random)


@one_blas_thread()
def channels(model: HybridModel, cases: Iterable[Case], rng: Generator) -> dict[str, Pairs]:
    """Of cases with three channels or more. The random one is any but the top-ranked."""
    moved, missed = [], []
    for case, whole, reruns in _answered(model, (c for c in cases if len(c.traces) >= 3)):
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
            [_halved(t) if t.name in row.channels else t for t in case.traces] for row in chosen
        )
        moved.append([abs(_level(model, case, traces) - whole.level) for traces in halved])
    return {"moved when halved": _paired(moved), "error when left out": _paired(missed)}


@one_blas_thread()
def spans(model: HybridModel, cases: Iterable[Case], rng: Generator) -> dict[str, Pairs]:
    """The random span is any other, or else as long as the top one and in the strong shaking."""
    other, shaking, at_peak = [], [], []
    for case, whole, reruns in _answered(model, cases):
        ranked = sorted(reruns.influence_by_time()[0], key=lambda s: -abs(s.level_change or 0))
        top, *others = ((span.start_s, span.end_s) for span in ranked)
        chosen = top, others[rng.integers(len(others))]
        strong_s = rng.uniform(*_strong_s(case)) + np.array([-0.5, 0.5]) * np.ptp(top)
        most, any_other, strong = (_moved(model, case, whole, *s) for s in (*chosen, strong_s))
        other.append((most, any_other))
        shaking.append((most, strong))
        peak_s = case.true_drift.argmax() / case.rate_hz
        at_peak.append([float(from_s <= peak_s < to_s) for from_s, to_s in chosen])
    return {
        "any other span": _paired(other),
        "a span of strong shaking": _paired(shaking),
        "holds the true peak": _paired(at_peak),
    }


@one_blas_thread()
def attention(model: HybridModel, cases: Iterable[Case], rng: Generator) -> dict[str, Pairs]:
    """The random span lies anywhere in the record, or else within its strong shaking."""
    anywhere, shaking, length_s = [], [], SPAN_FRAMES * FRAME_S
    for case in cases:
        if not (prediction := _predicted(model, case, case.traces)):
            continue
        whole = answer_of(prediction, case.structure, 0)
        attended = np.convolve(prediction.attention.weights, np.ones(SPAN_FRAMES), "valid")
        starts_s = (
            attended.argmax() * FRAME_S,
            rng.integers(len(attended)) * FRAME_S,
            rng.uniform(*_strong_s(case)) - length_s / 2,
        )
        top, *others = (_moved(model, case, whole, s, s + length_s) for s in starts_s)
        anywhere.append((top, others[0]))
        shaking.append((top, others[1]))
    return {"any span": _paired(anywhere), "a span of strong shaking": _paired(shaking)}
