"""What the compact network is trained to do."""

import torch
from torch import Tensor
from torch.nn import functional

from inference.hybrid.network import HybridNetwork, Inputs, mixture
from inference.training import Batch

CLASS_WEIGHT = 1.0
PREDICTION_WEIGHT = 0.5
DRIFT_WEIGHT = 0.002
ONSET_WEIGHT = 2.0
ONSET_EMPHASIS = 4.0  # an onset is one frame in hundreds, and its exact frame is uncertain
RESET_COST = 0.005  # for each reset; free ones would fire always or never


def answer_loss(outputs: Tensor, batch: Batch) -> Tensor:
    """How unlikely the answer makes the true measures, and the true class."""
    log_weights, centres, widths = mixture(outputs)
    standard = (batch["log_ratio"][..., None] - centres) / widths
    log_density = -standard - 2 * functional.softplus(-standard) - widths.log()
    unlikely = -torch.logsumexp(log_weights + log_density, dim=-1).mean(dim=1)
    measure_loss = (unlikely * batch["has_truth"]).mean()

    limits = batch["log_limits"]
    below = torch.sigmoid((limits[..., None] - centres[:, :, None]) / widths[:, :, None])
    below = (below * log_weights.exp()[:, :, None]).sum(dim=-1).clamp(min=1e-12)
    below = below.log().sum(dim=1).exp()  # the gradient of prod would wait for the host
    edges = functional.pad(functional.pad(below, (1, 0)), (0, 1), value=1.0)
    class_loss = functional.nll_loss((edges.diff().clamp(min=0) + 1e-6).log(), batch["grade"])
    return measure_loss + CLASS_WEIGHT * class_loss


def hybrid_loss(network: HybridNetwork, batch: Batch) -> Tensor:
    signals, recorded = batch["signals"].float(), batch["recorded"]
    if network.training:  # which way an axis points means nothing
        signs = 2.0 * torch.randint(2, (len(signals), 1, 1), device=signals.device) - 1
        signals[..., : network.preset.signed_signals] *= signs
    readout, run = network(Inputs(batch["liquid"].float(), signals, batch["context"], recorded))

    onsets = batch["onsets"][recorded].float()
    onset_loss = functional.binary_cross_entropy(
        run.gates[recorded].clamp(1e-6, 1 - 1e-6), onsets, weight=1 + (ONSET_EMPHASIS - 1) * onsets
    )
    return (
        answer_loss(readout.outputs, batch)
        + PREDICTION_WEIGHT * run.errors[recorded].square().mean()
        + DRIFT_WEIGHT * run.drifts[recorded].square().mean().log1p()
        + ONSET_WEIGHT * onset_loss
        + RESET_COST * (run.resets * recorded).sum(dim=1).mean()
    )
