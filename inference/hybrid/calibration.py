"""A trained network is a little too sure of itself. One factor on its spread corrects that."""

import numpy as np
import torch

from inference.hybrid.distribution import INTERVAL
from inference.hybrid.network import HybridNetwork, Inputs, distributions
from inference.training import Batch


@torch.no_grad()
def spread(network: HybridNetwork, held_out: Batch) -> float:
    """The factor with which the interval holds the true drift in 90 % of held-out cases."""
    network.eval().cpu()
    parts = (held_out[name].split(1024) for name in Inputs._fields)
    outputs = [
        network(Inputs(liquid.float(), signals.float(), context, recorded))[0].outputs
        for liquid, signals, context, recorded in zip(*parts, strict=True)
    ]
    answers = distributions(torch.cat(outputs))
    low, median, high = np.array([answer[0].quantiles(INTERVAL) for answer in answers]).T
    errors = held_out["log_ratio"][:, 0].numpy() - median
    needed = np.maximum(errors / (high - median), errors / (low - median))
    return round(float(np.quantile(needed, INTERVAL[-1] - INTERVAL[0])), 3)
