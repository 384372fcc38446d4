"""Trained weights, ready to judge a record. The liquid path runs as the compiled scan."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch

from domain.assessment import Attention, ModelIdentity, Reset
from domain.structure import Structure
from inference import weights
from inference.card import Card
from inference.evidence.axis import AxisEvidence
from inference.hybrid.distribution import DriftDistribution
from inference.hybrid.features import FRAME_S, SAMPLES_PER_FRAME, WINDOW_FRAMES, Windows, windows_of
from inference.hybrid.network import HybridNetwork, Inputs, distributions
from inference.hybrid.presets import Preset
from inference.hybrid.scan import LiquidScan
from inference.training import best_device
from inference.verdict.direction import Prediction


class Answers(NamedTuple):
    """Each has one entry for each window."""

    distributions: list[DriftDistribution]
    attention: np.ndarray
    gates: np.ndarray
    resets: np.ndarray


class HybridModel:
    def __init__(self, network: HybridNetwork, card: Card) -> None:
        self.card = card
        self.identity = ModelIdentity(
            name=card.name, preset=network.preset.name, sha256=card.sha256
        )
        self._scan = LiquidScan(network.liquid)
        self._device = best_device()
        self._network = network.eval().to(self._device)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Warm on return, so that the first record waits for no compiler."""
        torch.set_num_threads(1)  # a few windows are too little to share, and cores may be busy
        card, tensors = weights.load(folder, "hybrid")
        preset = Preset.model_validate(card.architecture)
        network = HybridNetwork(preset)
        network.load_state_dict(tensors)
        model = cls(network, card)
        model.answer(_blank_window(preset))
        return model

    def knows(self, structure: Structure) -> bool:
        return self.card.knows(structure)

    @torch.inference_mode()
    def answer(self, windows: Windows) -> Answers:
        run = self._scan(windows.liquid)
        states, *inputs = (
            torch.from_numpy(array).to(self._device)
            for array in (
                run.states,
                windows.liquid,
                windows.signals,
                windows.context,
                windows.recorded,
            )
        )
        # TensorFloat-32 would make a verdict depend on the machine that gave it.
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            readout = self._network.read_out(states, Inputs(*inputs))
        if not readout.outputs.isfinite().all():
            raise FloatingPointError("the model gave no finite answer")
        drifts = distributions(readout.outputs, np.log(windows.anchor_drift))
        return Answers(drifts, readout.attention.cpu().numpy(), run.gates, run.resets)

    def predict(self, structure: Structure, axis: AxisEvidence, rate_hz: float) -> Prediction:
        windows = windows_of(structure, axis, rate_hz)
        answers = self.answer(windows)
        medians = np.array([drift.estimate().median for drift in answers.distributions])
        deciding = int(medians.argmax())

        # Where windows overlap, the one with the larger estimate speaks.
        frames = int(windows.first_frames[-1] + windows.recorded[-1].sum())
        attention, gates, fired = np.zeros((3, max(frames, WINDOW_FRAMES)))
        for index in np.argsort(medians, kind="stable"):
            span = slice(windows.first_frames[index], windows.first_frames[index] + WINDOW_FRAMES)
            attention[span] = answers.attention[index] * medians[index]
            gates[span], fired[span] = answers.gates[index], answers.resets[index]
        return Prediction(
            distribution=answers.distributions[deciding].spread(
                self.card.calibration.get("spread", 1)
            ),
            resets=[
                Reset(
                    time_s=round((frame + 0.5) * FRAME_S, 2),
                    azimuth_deg=axis.azimuth_deg,
                    gate=gates[frame],
                )
                for frame in np.flatnonzero(fired[:frames])
            ],
            attention=Attention(
                azimuth_deg=axis.azimuth_deg,
                start_s=0.0,
                step_s=FRAME_S,
                weights=tuple((attention[:frames] / attention.sum()).round(8).tolist()),
            ),
        )


def _blank_window(preset: Preset) -> Windows:
    return Windows(
        first_frames=np.zeros(1, dtype=np.int64),
        signals=np.zeros((1, WINDOW_FRAMES * SAMPLES_PER_FRAME, preset.signals), dtype=np.float32),
        liquid=np.zeros((1, WINDOW_FRAMES, preset.liquid_inputs), dtype=np.float32),
        context=np.zeros((1, preset.context_inputs), dtype=np.float32),
        recorded=np.ones((1, WINDOW_FRAMES), dtype=bool),
        anchor_drift=np.ones(1),
    )
