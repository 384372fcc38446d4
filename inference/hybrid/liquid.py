"""The liquid path, its drift accumulator and its reset trigger: the definition, which trains."""

from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torchdiffeq import odeint

from inference.hybrid.presets import Preset

GATE_SOFTNESS = 0.1  # of the surrogate that carries the trigger's gradient


class LiquidRun(NamedTuple):
    """Each is (windows, steps, ...)."""

    states: Tensor  # after any reset
    gates: Tensor
    resets: Tensor  # 0 or 1
    errors: Tensor
    drifts: Tensor  # before any reset


class LiquidPath(nn.Module):
    def __init__(self, preset: Preset) -> None:
        super().__init__()
        self.preset = preset
        state, components = preset.liquid_state, preset.drift_components
        self.inner = nn.Linear(state + preset.liquid_inputs, preset.liquid_inner)
        self.outer = nn.Linear(preset.liquid_inner, state)
        self.decoder = nn.Linear(state, preset.liquid_inputs)
        self.trigger = nn.Linear(preset.liquid_inputs + state + components, 1)
        self.initial_state = nn.Parameter(torch.zeros(state))
        self.threshold = nn.Parameter(torch.tensor(0.5))
        # Spread around the published 0.95, so that the components remember different spans.
        self.decay_logit = nn.Parameter(torch.linspace(-2, 2, components) + 2.944)
        self.log_gain = nn.Parameter(torch.zeros(components))
        if preset.leaky:
            self.log_time_constant = nn.Parameter(torch.linspace(-1, 3, state))
        with torch.no_grad():
            self.trigger.weight *= 0.01
            self.trigger.bias.fill_(-3.0)

    @property
    def decay(self) -> Tensor:
        return torch.sigmoid(self.decay_logit)

    @property
    def gain(self) -> Tensor:
        return self.log_gain.exp()

    @property
    def leak_per_s(self) -> Tensor | None:
        """Never faster than one step, which keeps the integration stable."""
        if not self.preset.leaky:
            return None
        return 1 / (self.preset.step_s * (1 + self.log_time_constant.exp()))

    def slope(self, inputs: Tensor, leak_per_s: Tensor | None, _: Tensor, state: Tensor) -> Tensor:
        drive = self.outer(torch.sin(self.inner(torch.cat([state, inputs], dim=-1))))
        if leak_per_s is None:
            return torch.sigmoid(drive)
        return (torch.tanh(drive) - state) * leak_per_s

    def forward(self, inputs: Tensor) -> LiquidRun:
        """`inputs` is (windows, steps, channels); each is held for its step."""
        state = self.initial_state.expand(len(inputs), -1)
        drift = inputs.new_zeros(len(inputs), self.preset.drift_components)
        span_s = inputs.new_tensor([0.0, self.preset.step_s])
        decay, gain, leak_per_s = self.decay, self.gain, self.leak_per_s
        steps = []
        for now in inputs.unbind(dim=1):
            # The state has not yet read this input, so the error measures surprise.
            error = now - self.decoder(state)
            state = odeint(partial(self.slope, now, leak_per_s), state, span_s, method="rk4")[1]
            drift = decay * drift + gain * error.square().sum(dim=-1, keepdim=True)
            gate = torch.sigmoid(self.trigger(torch.cat([error, state, drift], dim=-1)))
            # Straight through: the value is the hard decision, the gradient a soft one's.
            soft = torch.sigmoid((gate - self.threshold) / GATE_SOFTNESS)
            reset = (gate > self.threshold).to(gate.dtype) + (soft - soft.detach())
            state = torch.lerp(state, self.initial_state, reset)
            steps.append((state, gate[:, 0], reset[:, 0], error, drift))
            drift = drift * (1 - reset)
        return LiquidRun(*(torch.stack(part, dim=1) for part in zip(*steps, strict=True)))
