import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from numba import njit
from scipy.special import expit

from inference import simd
from inference.hybrid.liquid import LiquidPath
from inference.hybrid.presets import COMPACT, PUBLISHED
from inference.hybrid.scan import GROUP_WINDOWS, LiquidScan

torch.set_num_threads(1)  # on tensors this small, threads only wait for each other

# Every layer spills into a part-filled second vector, and 60 steps end in a part-filled frame.
UNEVEN = COMPACT.model_copy(
    update={
        "name": "uneven",
        "liquid_inputs": 67,
        "liquid_state": 65,
        "liquid_inner": 131,
        "drift_components": 3,
        "liquid_steps_per_frame": 7,
    }
)
each_preset = pytest.mark.parametrize("preset", [PUBLISHED, COMPACT, UNEVEN], ids=lambda p: p.name)


def liquid_path(preset, firing=True):
    """No parameter keeps its default. A firing path resets soon after a burst of input."""
    torch.manual_seed(0)
    path = LiquidPath(preset).requires_grad_(False)
    for parameter in path.parameters():
        parameter += 0.05 * torch.randn_like(parameter)
    components = preset.drift_components
    path.trigger.weight *= 0.1
    path.trigger.weight[0, -components:] = firing * 0.1 / (components * preset.liquid_inputs)
    return path


def bursts(preset, windows, steps):
    random = np.random.default_rng(1)
    loudness = np.where(random.random((windows, steps, 1)) < 0.03, 6, 0.5)
    noise = random.standard_normal((windows, steps, preset.liquid_inputs))
    return (loudness * noise).astype(np.float32)


def assert_matches_definition(path, inputs):
    run, defined = LiquidScan(path)(inputs), path(torch.from_numpy(inputs))
    every = path.preset.liquid_steps_per_frame
    np.testing.assert_array_equal(run.resets, defined.resets.numpy() == 1, strict=True)
    states = defined.states[:, every - 1 :: every].numpy()
    np.testing.assert_allclose(run.states, states, rtol=0, atol=1e-4, strict=True)
    np.testing.assert_allclose(run.gates, defined.gates.numpy(), rtol=0, atol=1e-4, strict=True)
    return run


@each_preset
def test_matches_the_definition_through_resets(preset):
    run = assert_matches_definition(liquid_path(preset), bursts(preset, GROUP_WINDOWS + 5, 60))
    assert 0.01 < run.resets.mean() < 0.5


@each_preset
def test_a_traced_run_is_the_same_run_and_keeps_what_the_trigger_read(preset):
    path, inputs = liquid_path(preset), bursts(preset, GROUP_WINDOWS + 2, 20)
    scan, defined = LiquidScan(path), path(torch.from_numpy(inputs))
    run, read = scan.traced(inputs)
    np.testing.assert_equal(run, scan(inputs))
    np.testing.assert_allclose(read.errors, defined.errors, atol=1e-4)
    np.testing.assert_allclose(read.drifts, defined.drifts, rtol=1e-4)
    terms = (part @ weights for part, weights in zip(read, scan.trigger_weights, strict=True))
    np.testing.assert_allclose(expit(sum(terms) + scan.trigger_bias), defined.gates, atol=1e-4)
    assert run.resets.any()


def test_matches_over_a_whole_published_window():
    path, inputs = liquid_path(PUBLISHED), bursts(PUBLISHED, 2, 6000)
    path.decoder.weight *= 0.01  # or the rising state alone would make the error fire
    inputs[1] *= 0.2  # too quiet to reset, so that rounding has all 30 s to build up
    run = assert_matches_definition(path, inputs)
    assert run.resets[0].sum() > 50
    assert not run.resets[1].any()
    assert run.states[1].max() > 10


@each_preset
def test_matches_where_the_activations_saturate(preset):
    path = liquid_path(preset, firing=False)
    path.outer.bias.copy_(torch.linspace(-200, 200, preset.liquid_state))
    assert_matches_definition(path, 3 * bursts(preset, 2, 20))


@each_preset
def test_a_window_gives_the_same_bits_in_any_batch(preset):
    scan, inputs = LiquidScan(liquid_path(preset)), bursts(preset, GROUP_WINDOWS + 7, 60)
    together = scan(inputs)
    for window in range(len(inputs)):
        for part, alone in zip(together, scan(inputs[window : window + 1]), strict=True):
            np.testing.assert_array_equal(part[window], alone[0])


@each_preset
@pytest.mark.parametrize("spoiled", [np.nan, np.inf])
def test_a_sample_that_is_not_finite_spoils_its_own_window_alone(preset, spoiled):
    path, inputs = liquid_path(preset, firing=False), bursts(preset, GROUP_WINDOWS + 1, 14)
    inputs[0, 3, 2] = spoiled
    run = assert_matches_definition(path, inputs)
    assert np.isnan(run.states[0, -1]).all()
    assert np.isfinite(run.states[1:]).all()


def test_threads_can_share_a_scan():
    scan, inputs = LiquidScan(liquid_path(PUBLISHED)), bursts(PUBLISHED, 4, 2000)
    with ThreadPoolExecutor(4) as pool:
        states = [run.states[0] for run in pool.map(scan, inputs[:, None])]
    np.testing.assert_array_equal(states, scan(inputs).states)


def test_keeps_its_weights_when_the_path_trains_on():
    path, inputs = liquid_path(COMPACT), bursts(COMPACT, 1, 60)
    scan = LiquidScan(path)
    before = scan(inputs)
    for parameter in path.parameters():
        parameter += 1
    np.testing.assert_equal(scan(inputs), before)


def test_takes_any_float_type_and_memory_layout():
    scan, inputs = LiquidScan(liquid_path(COMPACT)), bursts(COMPACT, 3, 60)
    np.testing.assert_equal(scan(np.asfortranarray(inputs, np.float64)), scan(inputs))


@pytest.mark.parametrize(("windows", "steps"), [(0, 8), (2, 0), (2, 3)])
def test_gives_no_states_for_less_than_a_frame(windows, steps):
    run = LiquidScan(liquid_path(PUBLISHED))(bursts(PUBLISHED, windows, steps))
    assert run.states.shape == (windows, steps // 4, 64)
    assert run.gates.shape == run.resets.shape == (windows, steps)


@pytest.mark.parametrize("shape", [(8, 16), (1, 8, 15), (1, 8, 17)])
def test_refuses_the_wrong_shape(shape):
    with pytest.raises(ValueError, match=r"\(windows, steps, 16\)"):
        LiquidScan(liquid_path(PUBLISHED))(np.zeros(shape, np.float32))


@pytest.mark.parametrize(
    ("name", "exact", "tolerance"),
    [("sin", np.sin, 3e-7), ("sigmoid", expit, 2e-7), ("tanh", np.tanh, 3e-7)],
)
def test_activations_are_accurate_and_bounded(name, exact, tolerance):
    activation = getattr(simd, name)

    @njit
    def apply_in_place(values):
        for at in range(0, len(values), simd.LANES):
            simd.store(values, (at,), activation(simd.load(values, (at,))))

    magnitudes = np.geomspace(1e-6, 1e38, 500_000)
    values = simd.padded(np.concatenate([-magnitudes, magnitudes]))
    usual, expected = abs(values) <= 1e4, exact(values.astype(np.float64))
    apply_in_place(values)
    np.testing.assert_allclose(values[usual], expected[usual], rtol=0, atol=tolerance)
    assert abs(values).max() <= 1 + tolerance


@pytest.mark.thorough
def test_holds_on_a_cpu_without_wide_vectors(tmp_path):
    plain_cpu = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    chosen = "uneven and (through_resets or any_batch or not_finite)"
    alone = ["--noconftest", "-p", "no:cacheprovider"]
    tests = subprocess.run(
        [sys.executable, "-m", "pytest", __file__, "-k", chosen, *alone],
        env=os.environ | plain_cpu | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert tests.returncode == 0, tests.stdout
