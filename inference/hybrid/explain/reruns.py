"""The answer from the record cut short, with a span of it halved, or with channels left out.

Much of the answer comes from numbers that describe the whole record, which nothing inside the
network can put down to a moment or a channel. So each run starts again from the traces.
"""

from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from domain.explanation import Answer, AnswerSoFar, Influence, SpanInfluence
from domain.matching import candidates, matched
from domain.structure import Structure
from domain.timing import begins_s, cut, origin
from domain.trace import Trace
from inference.evidence.measure import Evidence, measure
from inference.hybrid.explain.answers import answer_of
from inference.hybrid.explain.inputs import channels_read
from inference.hybrid.explain.plan import Plan
from inference.hybrid.explain.weakening import halved
from inference.hybrid.serving import HybridModel
from inference.verdict.direction import judge


class Reruns:
    """`answers` are the whole record's, by azimuth. Each run serves every direction."""

    def __init__(
        self,
        structure: Structure,
        traces: Sequence[Trace],
        model: HybridModel,
        evidence: Evidence,
        answers: Mapping[float, Answer],
        between_runs: Callable[[], None],
    ) -> None:
        self._structure, self._model, self._between_runs = structure, model, between_runs
        self._evidence, self._answers = evidence, answers
        self._described, self._traces = structure.at(origin(traces)), traces
        self._pairs = matched(self._described, traces)
        axes = [axis for axis in evidence.axes if axis.azimuth_deg in answers]
        self._plan = Plan(evidence, axes, self._pairs)
        recorded = [channel for channel, _ in self._pairs]
        self._read = {a.azimuth_deg: channels_read(model.family, a, recorded) for a in axes}

        # The assessment's time starts with the earliest accelerometer that it used.
        self._begins_s = dict(zip(map(id, traces), begins_s(traces), strict=True))
        used = {sensor.channel.name for axis in evidence.axes for sensor in axis.sensors}
        self._late_s = min(self._begins_s[id(t)] for c, t in self._pairs if c.name in used)

    def over_time(self, wanted: Collection[float]) -> dict[float, list[AnswerSoFar]]:
        found: dict[float, list[AnswerSoFar]] = {azimuth_deg: [] for azimuth_deg in wanted}
        for time_s in self._plan.moments_s() if wanted else ():
            answers, faults = self._judged(cut(self._traces, 0, self._late_s + time_s), wanted)
            doubts = tuple(fault for fault in faults if fault not in self._evidence.data_faults)
            for azimuth_deg, moments in found.items():
                moments.append(
                    AnswerSoFar(time_s=time_s, answer=answers.get(azimuth_deg), doubts=doubts)
                )
        for azimuth_deg, moments in found.items():
            whole = self._answers[azimuth_deg]
            moments.append(AnswerSoFar(time_s=self._evidence.duration_s, answer=whole, doubts=()))
        return found

    def influence_by_time(self) -> dict[float, list[SpanInfluence]]:
        read = {name for names in self._read.values() for name in names}
        is_gauge = {
            id(trace): channel.is_gauge
            for channel, trace in self._pairs
            if channel.name in read and (channel.is_horizontal_accelerometer or channel.is_gauge)
        }
        found: dict[float, list[SpanInfluence]] = {azimuth_deg: [] for azimuth_deg in self._read}
        for start_s, end_s in self._plan.spans_s():
            traces = [
                self._halved(t, start_s, end_s, is_gauge[id(t)]) if id(t) in is_gauge else t
                for t in self._traces
            ]
            answers, _ = self._judged(traces, found)
            for azimuth_deg, rows in found.items():
                change = self._change(answers, azimuth_deg)
                rows.append(SpanInfluence(start_s=start_s, end_s=end_s, level_change=change))
        return found

    def _halved(self, trace: Trace, start_s: float, end_s: float, is_gauge: bool) -> Trace:
        """No fade lies at either end of the record, where a gauge's residual is read."""
        offset_s = self._late_s - self._begins_s[id(trace)]
        from_s = offset_s + start_s if start_s else -np.inf
        to_s = offset_s + end_s if end_s < self._evidence.duration_s else np.inf
        return halved(trace, from_s, to_s, self._plan.shortest_span_s / 2, is_gauge)

    def influence(self) -> dict[float, list[Influence]]:
        found: dict[float, list[Influence]] = {azimuth_deg: [] for azimuth_deg in self._read}
        for own in self._plan.left_out(self._read):
            unwanted = {name for names in own.values() for name in names}
            hidden = {id(trace) for channel, trace in self._pairs if channel.name in unwanted}
            answers, _ = self._judged([t for t in self._traces if id(t) not in hidden], own)
            for azimuth_deg, names in own.items():
                without, change = answers.get(azimuth_deg), self._change(answers, azimuth_deg)
                found[azimuth_deg].append(
                    Influence(channels=names, without=without, level_change=change)
                )
        return {
            azimuth_deg: sorted(rows, key=lambda row: -_size_of(row))
            for azimuth_deg, rows in found.items()
        }

    def _change(self, answers: Mapping[float, Answer], azimuth_deg: float) -> float | None:
        answer = answers.get(azimuth_deg)
        return answer.level - self._answers[azimuth_deg].level if answer else None

    def _judged(
        self, traces: Sequence[Trace], wanted: Collection[float]
    ) -> tuple[dict[float, Answer], list[str]]:
        """With the faults found in those traces."""
        self._between_runs()
        if not candidates(self._described.channels, traces):
            return {}, []
        structure, evidence = self._structure, measure(self._structure, traces)
        answers = {
            axis.azimuth_deg: answer_of(prediction, structure, axis.azimuth_deg)
            for axis in evidence.axes
            if axis.azimuth_deg in wanted
            and (prediction := judge(structure, axis, evidence.rate_hz, self._model).prediction)
        }
        return answers, evidence.data_faults


def _size_of(influence: Influence) -> float:
    return np.inf if influence.level_change is None else abs(influence.level_change)
