"""The training loop for every torch method."""

from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from inference.batches import Progress

Batch = Mapping[str, Tensor]
Loss = Callable[[Batch], Tensor]


@dataclass(frozen=True)
class Schedule:
    stage: str
    epochs: int
    peak_learning_rate: float
    weight_decay: float
    batch_size: int = 384
    largest_gradient_norm: float = 1.0


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def _batches(data: Batch, order: Tensor, size: int, device: torch.device) -> Iterator[Batch]:
    for rows in order.split(size):
        yield {key: values[rows].to(device) for key, values in data.items()}


def _length(data: Batch) -> int:
    return len(next(iter(data.values())))


def fit(
    network: nn.Module,
    loss: Loss,
    data: tuple[Batch, Batch],
    schedule: Schedule,
    progress: Progress,
    checkpoint: Callable[[list[float]], None] | None = None,
) -> None:
    """Trains on the first of `data`, and leaves the network at its best epoch on the second.

    At each new best, `checkpoint` is called with the validation losses so far.
    """
    training, validation = data
    device = best_device()
    network.to(device)
    learned = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(
        [
            {"params": [p for p in learned if p.ndim > 1], "weight_decay": schedule.weight_decay},
            {"params": [p for p in learned if p.ndim <= 1], "weight_decay": 0.0},
        ]
    )
    steps = schedule.epochs * -(-_length(training) // schedule.batch_size)
    rates = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, schedule.peak_learning_rate, total_steps=steps, pct_start=0.15
    )
    losses: list[float] = []
    best = deepcopy(network.state_dict())
    for _ in range(schedule.epochs):
        network.train()
        order = torch.randperm(_length(training))
        for batch in _batches(training, order, schedule.batch_size, device):
            optimiser.zero_grad()
            loss(batch).backward()
            nn.utils.clip_grad_norm_(
                learned, schedule.largest_gradient_norm, error_if_nonfinite=True
            )
            optimiser.step()
            rates.step()
            progress(schedule.stage, rates.last_epoch, steps)

        network.eval()
        with torch.no_grad():
            held_out = _batches(validation, torch.arange(_length(validation)), 1024, device)
            total = sum(float(loss(batch)) * _length(batch) for batch in held_out)
        losses.append(total / _length(validation))
        if losses[-1] == min(losses):
            best = deepcopy(network.state_dict())
            if checkpoint:
                checkpoint(losses)
    network.load_state_dict(best)
