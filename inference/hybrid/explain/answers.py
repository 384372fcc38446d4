"""The model's answer as one number, by which any two runs can be compared."""

from collections.abc import Sequence

import numpy as np

from domain.damage import GRADES
from domain.explanation import Answer
from domain.structure import Structure
from inference.verdict.direction import Prediction


def answer_of(prediction: Prediction, structure: Structure, azimuth_deg: float) -> Answer:
    logs = {name: each.quantiles([0.5])[0] for name, each in prediction.distributions.items()}
    levels = {
        name: level_of(log, limits)
        for name, log in logs.items()
        if (limits := structure.limits_of(name, azimuth_deg))
    }
    governing = max(levels, key=levels.__getitem__)
    return Answer(
        probabilities=dict(zip(GRADES, prediction.probabilities.tolist(), strict=True)),
        medians={name: np.exp(log) for name, log in logs.items()},
        governing=governing,
        level=levels[governing],
    )


def level_of(log_value: float, limits: Sequence[float]) -> float:
    """1, 2 and 3 at the limits. Beyond them it goes on at the mean width of a class."""
    logs = np.log(limits)
    beyond = log_value - np.clip(log_value, logs[0], logs[-1])
    return float(np.interp(log_value, logs, [1, 2, 3]) + 2 * beyond / (logs[-1] - logs[0]))
