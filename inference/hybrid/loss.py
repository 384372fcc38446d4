"""What the network is trained to do. Nothing here waits for the device."""

from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from inference.hybrid.liquid import THRESHOLD_RANGE, LiquidPath, LiquidRun
from inference.hybrid.network import HybridNetwork, class_shares, inputs_of, mixture
from inference.training import Batch, Objective, Terms

# The first three are the published terms. Only ratios matter, so the answer's weight stays at 1
# while the other two adapt. The last two pull on the liquid path about as hard as the answer.
WEIGHTS = {"prediction": 1.0, "drift": 0.5, "answer": 1.0, "onset": 0.02, "resets": 0.04}
BALANCED = ("prediction", "drift")
CONTEXT_KEYS = ("context", "log_ratio", "log_limits", "grade", "has_truth")

CLASS_WEIGHT = 1.0
NEAR_FRAMES = 5  # either side of an onset, whose exact frame the sensors cannot show
ONSET_EMPHASIS = 3.0
LATER_ONSET_SHARE = 0.5  # of the first one's weight
# Each against a first onset that no reset marks, which costs 1.
RESET_COST = 0.05  # free ones would fire always or never
STRAY_RESET_COST = 0.25  # more, away from any onset


def answer_loss(outputs: Tensor, batch: Batch) -> Tensor:
    """How unlikely the answer makes the true measures, and the true class."""
    log_weights, centres, widths = mixture(outputs)
    standard = (batch["log_ratio"][..., None] - centres) / widths
    log_density = -standard - 2 * functional.softplus(-standard) - widths.log()
    unlikely = -torch.logsumexp(log_weights + log_density, dim=-1).mean(dim=1)
    measure_loss = (unlikely * batch["has_truth"]).mean()

    shares = class_shares(outputs, batch["log_limits"])
    class_loss = functional.nll_loss((shares + 1e-6).log(), batch["grade"])
    return measure_loss + CLASS_WEIGHT * class_loss


def on_context(network: HybridNetwork) -> Objective:
    def terms(batch: Batch) -> Terms:
        return {"answer": answer_loss(network.from_context(batch["context"]), batch)}

    return Objective(terms, {"answer": WEIGHTS["answer"]})


def whole(network: HybridNetwork, drift_term: bool = True) -> Objective:
    """Of the terms that the network's preset has a use for."""
    preset, names = network.preset, ["answer"]
    if preset.paths != "lstm":
        names += ["prediction", "drift"] if drift_term else ["prediction"]
    if preset.resets:
        names += ["onset", "resets"]

    def constrain() -> None:
        if preset.resets:
            network.liquid.threshold.clamp_(*THRESHOLD_RANGE)

    balanced = tuple(name for name in BALANCED if name in names)
    return Objective(partial(_terms, network), {n: WEIGHTS[n] for n in names}, balanced, constrain)


def _terms(network: HybridNetwork, batch: Batch) -> Terms:
    inputs = inputs_of(batch)
    if network.training:  # which way an axis points means nothing
        signals = inputs.signals
        signs = 2.0 * torch.randint(2, (len(signals), 1, 1), device=signals.device) - 1
        signed = (
            torch.arange(signals.shape[-1], device=signs.device) < network.preset.signed_signals
        )
        inputs = inputs._replace(signals=signals * torch.where(signed, signs, 1.0))
    if network.preset.paths == "lstm":
        return {"answer": answer_loss(network.read_out(None, inputs).outputs, batch)}

    readout, run = network(inputs)
    path, recorded = network.liquid, batch["recorded"].float()

    def mean_square(values: Tensor) -> Tensor:
        return (values.square().mean(dim=-1) * recorded).sum() / recorded.sum()

    # As running means of the squared error. Raw drifts are cheapest with no gain and no memory.
    drifts = run.drifts * ((1 - path.decay) / path.gain)
    terms = {
        "answer": answer_loss(readout.outputs, batch),
        "prediction": mean_square(run.errors),
        "drift": mean_square(drifts).log1p(),
    }
    return terms | trigger_terms(path, run, batch) if network.preset.resets else terms


def trigger_terms(path: LiquidPath, run: LiquidRun, batch: Batch) -> Terms:
    """The gate should open once near each onset of a worse class, and nowhere else."""
    known = (batch["recorded"] & batch["has_truth"][:, None]).float()
    onsets = batch["onsets"] * known

    def nearby_peak(values: Tensor) -> Tensor:
        return functional.max_pool1d(values[:, None], 2 * NEAR_FRAMES + 1, 1, NEAR_FRAMES)[:, 0]

    far = known * (1 - nearby_peak(onsets))
    first = onsets * (onsets.cumsum(dim=1) == 1)
    peaks = nearby_peak(run.gates * known)
    shut = -(first + LATER_ONSET_SHARE * (onsets - first)) * (peaks + 1e-6).log()
    opened = -far * (1 - run.gates + 1e-6).log()
    missed = first * (1 - path.fire(peaks, path.threshold))
    fired = run.resets * (RESET_COST * known + STRAY_RESET_COST * far)
    return {
        "onset": (ONSET_EMPHASIS * shut + opened).sum(dim=1).mean(),
        "resets": (missed + fired).sum(dim=1).mean(),
    }
