"""The liquid path run unbroken through an hour of aftershocks, having learned on 30 s windows."""

import numpy as np
import torch
from numpy.random import Generator

from inference.batches import Split
from inference.evidence.measure import measure
from inference.hybrid.families import Family
from inference.hybrid.features import FRAME_S, WINDOW_FRAMES, Floats
from inference.hybrid.liquid import LiquidPath
from inference.simulation.hall import hour_of_aftershocks

HOURS = 3
HOUR_FRAMES = round(3600 / FRAME_S)
COMPARED_FRAMES = round(600 / FRAME_S)


def hour_inputs(family: Family, seed: int, hours: int = HOURS) -> Floats:
    """The liquid path's inputs, as (hours, frames, channels). Each hour is a hall of its own."""
    streams = np.random.default_rng([seed, Split.HOUR_TEST]).spawn(hours)
    return np.stack([_hour(family, rng) for rng in streams])


def _hour(family: Family, rng: Generator) -> Floats:
    case = hour_of_aftershocks(rng)
    evidence = measure(case.structure, case.traces)
    windows = family.windows_of(case.structure, evidence.axes[0], evidence.rate_hz)
    frames = windows.first_frames[:, None] + np.arange(WINDOW_FRAMES)
    joined = np.empty((frames.max() + 1, windows.liquid.shape[-1]), np.float32)
    joined[frames] = windows.liquid
    return joined[:HOUR_FRAMES]


@torch.inference_mode()
def hour_scores(path: LiquidPath, inputs: Floats) -> dict[str, float | None]:
    """An error is the root mean square of the input less the decoder's prediction of it."""
    run = path(torch.from_numpy(inputs))
    first, last, whole = (
        float(errors.square().mean().sqrt())
        for errors in (
            run.errors[:, :COMPARED_FRAMES],
            run.errors[:, -COMPARED_FRAMES:],
            run.errors,
        )
    )
    scores = {
        "hour_largest_state": float(run.states.abs().max()),
        "hour_error": whole,
        "hour_error_ratio": last / first,
        "hour_resets": float(run.resets.sum(dim=1).mean()),
    }
    return {name: round(value, 4) for name, value in scores.items()}
