"""A trained network is a little too sure of itself. One factor on its widths corrects that."""

import torch
from scipy.optimize import brentq

from inference.hybrid.network import HybridNetwork, Inputs, mixture
from inference.training import Batch

COVERAGE = 0.9


@torch.no_grad()
def width_scale(network: HybridNetwork, held_out: Batch) -> float:
    """The factor with which the interval holds the true drift in 90 % of held-out cases."""
    network.eval().cpu()
    parts = (held_out[name].split(1024) for name in Inputs._fields)
    outputs = [
        network(Inputs(liquid.float(), signals.float(), context, recorded))[0].outputs
        for liquid, signals, context, recorded in zip(*parts, strict=True)
    ]
    log_weights, centres, widths = mixture(torch.cat(outputs))
    standard = (held_out["log_ratio"][:, None] - centres) / widths

    def shortfall(scale: float) -> float:
        below = (torch.sigmoid(standard / scale) * log_weights.exp()).sum(dim=1)
        return COVERAGE - float(((below - 0.5).abs() < COVERAGE / 2).float().mean())

    return round(float(brentq(shortfall, 1e-3, 1e3, xtol=1e-4)), 3)
