"""What the network did at each step of one direction, from the very run that a verdict makes."""

import math
from collections.abc import Sequence

import numpy as np

from domain.assessment import Attention, Reset
from domain.explanation import Steps, Surprise, Trigger
from domain.structure import Structure
from domain.trace import Samples
from inference.evidence.axis import AxisEvidence
from inference.hybrid.explain.inputs import INPUTS
from inference.hybrid.explain.sources import SoFar
from inference.hybrid.features import FRAME_S
from inference.hybrid.scan import TriggerInputs
from inference.hybrid.serving import HybridModel, speaking_windows

MOST_STEPS = 400
MOST_RESETS = 100
MOST_SURPRISES = 3
MOST_NAMED = 12  # channels behind one input
LEAST_SURPRISE = 0.05  # as a share of the squared error


class Inside:
    def __init__(
        self, structure: Structure, axis: AxisEvidence, rate_hz: float, model: HybridModel
    ) -> None:
        self._structure, self._axis, self._rate_hz, self._model = structure, axis, rate_hz, model
        windows = model.family.windows_of(structure, axis, rate_hz)
        answers = model.answer(windows)
        run, read = model.scan.traced(windows.liquid)
        spoken = speaking_windows(windows, answers.median_drifts)
        self._read = TriggerInputs(*(part[spoken].astype(float) for part in read))
        self._states, self._gates = run.states[spoken], run.gates[spoken]
        self._fusion = answers.fusion[spoken]

    def triggers(self, resets: Sequence[Reset]) -> tuple[Trigger, ...]:
        return tuple(map(self._trigger, resets[:MOST_RESETS]))

    def _trigger(self, reset: Reset) -> Trigger:
        frame, scan = int(reset.time_s / FRAME_S), self._model.scan
        error, state, drift = (
            part[frame] @ weights
            for part, weights in zip(self._read, scan.trigger_weights, strict=True)
        )
        return Trigger(
            time_s=reset.time_s,
            gate=reset.gate,
            error_term=error,
            state_term=state,
            drift_term=drift,
            bias=scan.trigger_bias,
            surprises=tuple(self._surprises(frame)),
        )

    def _surprises(self, frame: int) -> list[Surprise]:
        errors = self._read.errors[frame]
        shares = errors**2 / (errors @ errors or 1)
        until = round((frame + 1) * FRAME_S * self._rate_hz)
        now = SoFar(self._structure, self._axis, self._rate_hz, slice(until))
        family, surprises = self._model.family, []
        for index in np.argsort(-shares)[:MOST_SURPRISES]:
            name = family.liquid_inputs[index]
            words, channels_of = INPUTS[family.name][name]
            if shares[index] >= LEAST_SURPRISE:
                surprises.append(
                    Surprise(
                        input=name,
                        words=words,
                        channels=tuple(dict.fromkeys(channels_of(now)))[:MOST_NAMED],
                        error=errors[index],
                        share=shares[index],
                    )
                )
        return surprises

    def steps(self, attention: Attention) -> Steps:
        width = math.ceil(len(self._gates) / MOST_STEPS)
        firsts = np.arange(0, len(self._gates), width)
        counts = np.diff(firsts, append=len(self._gates))

        def peaks(values: Samples) -> tuple[float, ...]:
            return _rounded(np.maximum.reduceat(values, firsts), 5)

        fusion = np.add.reduceat(self._fusion, firsts).T / counts
        return Steps(
            step_s=round(width * FRAME_S, 6),
            state_norm=peaks(np.linalg.norm(self._states, axis=1)),
            error_norm=peaks(np.linalg.norm(self._read.errors, axis=1)),
            drift_norm=peaks(np.linalg.norm(self._read.drifts, axis=1)),
            gate=peaks(self._gates),
            attention=_rounded(np.add.reduceat(attention.weights, firsts), 8),
            fusion=tuple(_rounded(unit, 2) for unit in fusion),
        )


def _rounded(values: Samples, decimals: int) -> tuple[float, ...]:
    return tuple(values.astype(float).round(decimals).tolist())
