"""The stream model's step, for one second of one structure, beside a plain torch LSTM."""

from functools import partial

import numpy as np
import torch
from torch import nn

from benchmarks.timing import Row, best_s, side_by_side_s
from domain.ticks import RATE_HZ
from inference.causal.grid import HOP_TICKS, Block
from inference.causal.plan import plan_of
from inference.simulation.population import Recipe, shakings
from inference.stream.network import StreamNetwork
from inference.stream.presets import COMPACT, PUBLISHED, Preset
from inference.stream.recordings import recorded, spread_levels
from inference.stream.scan import Scan
from inference.stream.serving import StreamModel
from inference.stream.unseen import FRAME

REPEATS = 300
HOPS = RATE_HZ // HOP_TICKS


def rows() -> list[Row]:
    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    recording = recorded(rng, next(shakings(rng, 1, Recipe(), FRAME)), spread_levels(8, 8))
    model, plan = StreamModel.load(), plan_of(recording.structure)
    whole, middle = recording.block, int(recording.ticks_at(0.5)[0])
    state, _ = model.step(plan, model.start(plan), whole.between(whole.first_tick, middle))
    second = whole.between(middle, middle + RATE_HZ)
    backlog = Block(middle, np.tile(second.values, 600))
    return [
        _network("step", COMPACT, "the shipped network; the peer has the same layers and inputs"),
        _network("step, published", PUBLISHED, "8 channels at 100 Hz, 32 wide"),
        Row(
            "step with features",
            best_s(partial(model.step, plan, state, second), REPEATS),
            note="8 channels on one axis: samples to merged index",
        ),
        Row("10 min of backlog", best_s(partial(model.step, plan, state, backlog), 3)),
    ]


def _network(name: str, preset: Preset, note: str) -> Row:
    """The peer has no attention and one output, and carries its state as ours does."""
    tensors = {key: value.numpy() for key, value in StreamNetwork(preset).state_dict().items()}
    scan = Scan(preset, tensors)
    inputs = torch.randn(1, HOPS * preset.frames_per_hop, preset.inputs)
    widths = (preset.inputs, *preset.encoder)
    layers = map(nn.Linear, widths, preset.encoder)
    encoder = nn.Sequential(*(part for layer in layers for part in (layer, nn.SiLU())))
    lstm, head = nn.LSTM(widths[-1], preset.width, batch_first=True), nn.Linear(preset.width, 1)
    carried = torch.zeros(2, 1, 1, preset.width).unbind()

    def peer() -> torch.Tensor:
        return torch.sigmoid(head(lstm(encoder(inputs), carried)[0]))

    ours = partial(scan.step, scan.start(1), 0, inputs.numpy(), np.full((1, HOPS), 0.3))
    with torch.inference_mode():
        return Row(name, *side_by_side_s(ours, peer, REPEATS), note)
