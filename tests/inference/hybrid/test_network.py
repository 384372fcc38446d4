import math

import numpy as np
import pytest
import torch
from scipy.integrate import solve_ivp
from scipy.special import expit, softmax

from inference.hybrid.liquid import LiquidPath
from inference.hybrid.network import HybridNetwork, Inputs
from inference.hybrid.presets import COMPACT, PUBLISHED

torch.set_num_threads(1)  # on tensors this small, threads only wait for each other

WINDOWS, FRAMES = 3, 12


@pytest.fixture(params=[PUBLISHED, COMPACT], ids=lambda preset: preset.name)
def preset(request):
    return request.param


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def network(preset):
    """In float64, so that an equation can be told from one nearly like it."""
    network = HybridNetwork(preset).double().eval().requires_grad_(False)
    network.liquid.initial_state.uniform_(-0.5, 0.5)
    network.liquid.log_gain.uniform_(-0.5, 0.5)
    return network


@pytest.fixture
def inputs(preset):
    samples = FRAMES * math.prod(stride for _, stride in preset.convolutions)
    return Inputs(
        torch.randn(WINDOWS, FRAMES * preset.liquid_steps_per_frame, preset.liquid_inputs).double(),
        torch.randn(WINDOWS, samples, preset.signals).double(),
        torch.randn(WINDOWS, preset.context_inputs).double(),
        torch.ones(WINDOWS, FRAMES, dtype=torch.bool),
    )


def make_drift_fire(path):
    """The gate then passes its threshold every few steps."""
    components = path.preset.drift_components
    path.trigger.weight[0, -components:] = 0.8 / (components * path.preset.liquid_inputs)


def linear(layer, *parts):
    return np.concatenate(parts, axis=-1) @ layer.weight.numpy().T + layer.bias.numpy()


def slope(path, state, now):
    drive = linear(path.outer, np.sin(linear(path.inner, state, now)))
    if not path.preset.leaky:
        return expit(drive)
    time_constant_s = path.preset.step_s * (1 + np.exp(path.log_time_constant.numpy()))
    return (np.tanh(drive) - state) / time_constant_s


def three_eighths_step(path, state, now):
    step_s = path.preset.step_s
    k1 = slope(path, state, now)
    k2 = slope(path, state + step_s * k1 / 3, now)
    k3 = slope(path, state + step_s * (k2 - k1 / 3), now)
    k4 = slope(path, state + step_s * (k1 - k2 + k3), now)
    return state + step_s * (k1 + 3 * k2 + 3 * k3 + k4) / 8


def states_before_each_step(path, run):
    initial = path.initial_state.expand(len(run.states), 1, -1)
    return torch.cat([initial, run.states[:, :-1]], dim=1).numpy()


def test_the_published_preset_has_the_published_sizes():
    network = HybridNetwork(PUBLISHED)
    path, lstm = network.liquid, network.lstm
    assert path.inner.weight.shape == (128, 64 + 16)
    assert path.outer.weight.shape == (64, 128)
    assert path.trigger.weight.shape == (1, 16 + 64 + 16)
    assert (path.preset.step_s, path.threshold.item()) == (0.005, 0.5)
    assert path.decay_logit.mean().sigmoid().item() == pytest.approx(0.95, abs=1e-3)
    assert (lstm.num_layers, lstm.hidden_size, lstm.dropout) == (2, 128, 0.3)
    assert network.fusion.weight.shape == (128, 256)
    assert network.head[-1].weight.shape == (4, 64)


def test_shapes(preset, network, inputs):
    readout, run = network(inputs)
    steps = inputs.liquid.shape[1]
    assert readout.outputs.shape == (WINDOWS, preset.outputs)
    assert readout.attention.shape == (WINDOWS, FRAMES)
    assert readout.fusion.shape == (WINDOWS, FRAMES, preset.lstm_width)
    assert run.states.shape == (WINDOWS, steps, preset.liquid_state)
    assert run.gates.shape == run.resets.shape == (WINDOWS, steps)
    assert run.errors.shape == inputs.liquid.shape
    assert run.drifts.shape == (WINDOWS, steps, preset.drift_components)


@pytest.mark.parametrize("firing", [False, True])
def test_the_outputs_alone_give_every_parameter_a_gradient(network, inputs, firing):
    if firing:
        make_drift_fire(network.liquid)
    readout, run = network.requires_grad_().train()(inputs)
    assert run.resets.any() == firing
    readout.outputs.square().sum().backward()
    for name, parameter in network.named_parameters():
        assert parameter.grad is not None, name
        assert parameter.grad.isfinite().all(), name
        assert parameter.grad.any(), name


def test_a_cost_on_resets_raises_the_threshold_and_lowers_the_gate(network, inputs):
    path = network.liquid
    make_drift_fire(path)
    path.requires_grad_()(inputs.liquid).resets.sum().backward()
    assert path.threshold.grad < 0 < path.trigger.bias.grad


def test_each_step_follows_the_three_eighths_rule(network, inputs):
    path = network.liquid
    run = path(inputs.liquid)
    stepped = three_eighths_step(path, states_before_each_step(path, run), inputs.liquid.numpy())
    np.testing.assert_allclose(run.states, stepped, rtol=0, atol=1e-13)


def test_the_written_out_step_has_the_values_and_gradients_of_torchdiffeq(network, inputs):
    path = network.liquid
    make_drift_fire(path)
    parameters = list(path.requires_grad_().parameters())
    ours, reference = path(inputs.liquid), path.by_odeint(inputs.liquid)
    assert ours.resets.any()
    torch.testing.assert_close(ours, reference, rtol=1e-10, atol=1e-12)
    gradients = [
        torch.autograd.grad(sum(part.square().sum() for part in run), parameters)
        for run in (ours, reference)
    ]
    torch.testing.assert_close(*gradients, rtol=1e-8, atol=1e-10)


def test_the_state_follows_its_differential_equation(preset, network, inputs):
    path = network.liquid
    exact = [path.initial_state.numpy()]
    for now in inputs.liquid[0].numpy():
        solution = solve_ivp(
            lambda _, state, now: slope(path, state, now),
            (0, preset.step_s),
            exact[-1],
            args=(now,),
            rtol=1e-10,
            atol=1e-12,
        )
        exact.append(solution.y[:, -1])
    # The fastest leak is nearly as quick as a step, so the leaky form is the coarser.
    tolerance = 3e-3 if preset.leaky else 1e-10
    np.testing.assert_allclose(path(inputs.liquid).states[0], exact[1:], rtol=0, atol=tolerance)


def test_without_a_leak_the_state_only_rises():
    path = LiquidPath(PUBLISHED).requires_grad_(False)
    run = path(torch.randn(WINDOWS, 200, PUBLISHED.liquid_inputs))
    assert (run.states.diff(dim=1) > 0).all()


@pytest.mark.parametrize("log_time_constant", [-20.0, 0.0, 3.0])
def test_with_a_leak_the_state_stays_bounded_and_swings(log_time_constant):
    path = LiquidPath(COMPACT).requires_grad_(False)
    path.log_time_constant.fill_(log_time_constant)
    path.outer.weight *= 20
    path.threshold.fill_(1)  # so that no reset does the bounding
    states = path(10 * torch.randn(WINDOWS, 200, COMPACT.liquid_inputs)).states
    assert states.abs().max() <= 1 + 1e-6
    assert (states.diff(dim=1) < 0).float().mean() == pytest.approx(0.5, abs=0.1)


def test_error_drift_gate_and_reset_follow_their_equations(preset, network, inputs):
    path = network.liquid
    make_drift_fire(path)
    path.threshold.fill_(0.6)
    run = path(inputs.liquid)
    assert 0.05 < run.resets.mean() < 0.5

    initial = path.initial_state.numpy()
    decay, gain = expit(path.decay_logit.numpy()), np.exp(path.log_gain.numpy())
    for window in range(WINDOWS):
        state, drift = initial, np.zeros(preset.drift_components)
        for step, now in enumerate(inputs.liquid[window].numpy()):
            error = now - linear(path.decoder, state)
            state = three_eighths_step(path, state, now)
            drift = decay * drift + gain * (error @ error)
            gate = expit(linear(path.trigger, error, state, drift)).item()
            np.testing.assert_allclose(run.errors[window, step], error, rtol=0, atol=1e-12)
            np.testing.assert_allclose(run.drifts[window, step], drift)
            np.testing.assert_allclose(run.gates[window, step], gate)
            assert run.resets[window, step] == (gate > 0.6)
            if gate > 0.6:
                state, drift = initial, np.zeros_like(drift)
            np.testing.assert_allclose(run.states[window, step], state, rtol=0, atol=1e-12)


def test_the_head_reads_the_attended_convex_mix_of_both_paths(preset, network, inputs):
    lstm_outputs, head_inputs = [], []
    network.lstm.register_forward_hook(lambda _, __, output: lstm_outputs.append(output[0]))
    network.head.register_forward_pre_hook(lambda _, arguments: head_inputs.append(arguments[0]))
    readout, run = network(inputs)

    by_frame = run.states.numpy().reshape(WINDOWS, FRAMES, -1, preset.liquid_state)
    liquid, remembered = linear(network.project, by_frame[:, :, -1]), lstm_outputs[0].numpy()
    share = expit(linear(network.fusion, liquid, remembered))
    fused = share * liquid + (1 - share) * remembered
    scores = np.tanh(linear(network.score[0], fused)) @ network.score[2].weight.numpy()[0]
    attention = softmax(scores, axis=1)
    pooled = np.einsum("wf,wfu->wu", attention, fused)
    np.testing.assert_allclose(readout.fusion, share)
    np.testing.assert_allclose(readout.attention, attention)
    np.testing.assert_allclose(head_inputs[0][:, : preset.lstm_width], pooled, atol=1e-12)


def test_attention_sums_to_one_over_the_recorded_frames(network, inputs):
    inputs.recorded[0, 5:] = False
    inputs.recorded[1, 1:] = False
    attention = network(inputs)[0].attention
    np.testing.assert_allclose(attention.sum(dim=1), 1)
    np.testing.assert_array_equal(attention > 0, inputs.recorded)


def test_what_padded_frames_hold_does_not_reach_the_outputs(network, inputs):
    inputs.recorded[0, 5:] = False
    before = network(inputs)[0].outputs
    inputs.liquid[:, 5 * inputs.liquid.shape[1] // FRAMES :] += 1
    # The convolutions read less than one frame ahead.
    inputs.signals[:, 6 * inputs.signals.shape[1] // FRAMES :] += 1
    changed = (network(inputs)[0].outputs != before).any(dim=1)
    assert changed.tolist() == [False, True, True]
