"""The GPU's code on every device at hand. On the CPU its steps run without being recorded."""

import logging
import subprocess
import sys
from functools import partial

import pytest
import torch

from inference.card import SHIPPED
from inference.hybrid import graphed_scan, passes
from inference.hybrid.gpu import GpuPass, built_in_case
from inference.hybrid.graphed_scan import GraphedScan
from inference.hybrid.liquid import LiquidPath
from inference.hybrid.network import HybridNetwork
from inference.hybrid.passes import CpuPass, in_parts
from inference.hybrid.presets import PUBLISHED
from inference.hybrid.serving import Shelf
from inference.hybrid.study.scoring import load_network
from tests.support.devices import CPU, META, Recordable, each_device, holds_only

torch.set_num_threads(1)

assert_alike = partial(torch.testing.assert_close, rtol=0, atol=2e-5)


@pytest.fixture(autouse=True)
def short_stretches(monkeypatch):
    """Quick to warm up, and a window then ends in a part-filled one."""
    monkeypatch.setattr(graphed_scan, "STRETCH_FRAMES", 4)


@pytest.fixture(scope="module")
def cpu():
    return CpuPass(load_network(SHIPPED, "hybrid"))


@pytest.fixture
def case(cpu):
    return built_in_case(cpu.network.preset, 7, 30)


@each_device
@pytest.mark.parametrize("name", ["hybrid", "hall"])
def test_the_shipped_models_pass_a_check_in_which_they_reset(name, device):
    cpu = CpuPass(load_network(SHIPPED, name))
    assert cpu(built_in_case(cpu.network.preset)).resets.sum() > 4
    assert GpuPass.checked(cpu, device, name)


@each_device
def test_a_batch_answers_as_each_record_alone_whatever_went_before(cpu, case, device):
    gpu, questions = GpuPass(cpu.network, device, windows=5), in_parts(case, 3)
    gpu(case._replace(liquid=case.liquid * torch.nan))
    for question, answer in zip(questions, gpu.each(questions), strict=True):
        assert_alike(answer, cpu(question))


@each_device
def test_the_published_form_carries_state_and_drift_between_stretches(device):
    torch.manual_seed(0)
    network, case = HybridNetwork(PUBLISHED), built_in_case(PUBLISHED, 3, 10)
    network.liquid.trigger.weight.data[0, -PUBLISHED.drift_components :] = 1e-3
    expected = CpuPass(network)(case)
    assert expected.resets[:, 4 * 8 - 1].any() and not expected.resets[:, 4 * 8 - 1].all()
    assert_alike(GpuPass(network, device, windows=4)(case), expected)


@each_device
def test_a_record_that_is_not_finite_is_alone_left_to_the_cpu(cpu, case, device):
    case.liquid[3, 5, 0] = torch.inf
    questions = in_parts(case, 3)
    first, spoiled, last = GpuPass(cpu.network, device).each(questions)
    assert spoiled is None
    assert_alike((first, last), (cpu(questions[0]), cpu(questions[2])))


@each_device
def test_a_reset_that_hangs_on_rounding_is_left_to_the_cpu(case, device):
    network = load_network(SHIPPED, "hybrid")
    questions = in_parts(case, 4)
    network.liquid.threshold.data.fill_(1)
    highest = CpuPass(network)(case).gates.amax(dim=1)
    network.liquid.threshold.data.fill_(highest.max() + 2e-5)
    answers = GpuPass(network, device).each(questions)
    assert [each is None for each in answers] == [highest.argmax() < 4, highest.argmax() >= 4]


def with_room_for(windows, monkeypatch):
    forward = LiquidPath.forward

    def cramped(path, inputs, start):
        holds_only(windows, len(inputs))
        return forward(path, inputs, start)

    monkeypatch.setattr(LiquidPath, "forward", cramped)


def test_short_of_memory_it_halves_and_with_none_it_gives_up(cpu, case, monkeypatch, caplog):
    gpu = GpuPass(cpu.network, CPU)
    gpu(case)
    with_room_for(5, monkeypatch)
    assert_alike(gpu.each([case]), [cpu(case)])
    assert (gpu.portion.rows, gpu.has_failed) == (4, False) and "4 at a time" in caplog.text
    with_room_for(0, monkeypatch)
    assert gpu.each([case, case]) == [None, None] and gpu.has_failed


@pytest.mark.parametrize("error", [3e-4, torch.nan])
def test_a_device_that_answers_otherwise_is_not_used(cpu, monkeypatch, caplog, error):
    forward = LiquidPath.forward

    def astray(*arguments):
        run = forward(*arguments)
        return run._replace(gates=run.gates + error)

    monkeypatch.setattr(LiquidPath, "forward", astray)
    assert GpuPass.checked(cpu, CPU, "hybrid") is None
    assert "stays on the CPU, because the answers of cpu differ" in caplog.text


def test_a_device_that_fails_is_not_used(cpu, caplog):
    assert GpuPass.checked(cpu, torch.device("cuda", 99), "hybrid") is None
    assert caplog.record_tuples[-1][1:] == (
        logging.ERROR,
        "The model hybrid stays on the CPU, because cuda:99 failed",
    )


def test_the_scan_stays_on_its_device_and_never_waits_for_it(cpu, monkeypatch):
    monkeypatch.setattr(graphed_scan, "STRETCH_FRAMES", 1)
    path = LiquidPath(cpu.network.preset).to(META)
    with Recordable() as recording:
        found = GraphedScan(path, 3)(torch.empty(2, 2, path.preset.liquid_inputs, device=META))
    assert recording.operations and [each.shape[:2] for each in found] == [(2, 2)] * 3


def test_loading_the_weights_leaves_cuda_alone(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: pytest.fail("CUDA was asked for"))
    assert not any(model.batches for model in Shelf.load(SHIPPED).models)


def test_threads_change_no_answer(cpu, case, monkeypatch):
    whole = cpu(case)
    monkeypatch.setattr(passes, "THREADED_FROM_STEPS", 1)
    monkeypatch.setattr(passes, "PART_STEPS", 60)
    on_one, on_three = (CpuPass(cpu.network, threads)(case) for threads in (1, 3))
    assert all(map(torch.equal, on_one, on_three))
    assert_alike(on_three, whole)


WITHOUT_DJANGO = """
import os, sys
sys.modules.update(dict.fromkeys(["django", "celery", "shm_portal"]))  # importing them now fails
from benchmarks import gpu, hybrid
from inference.hybrid import graphed_scan, serving
graphed_scan.STRETCH_FRAMES = 2
network = gpu.HybridNetwork(gpu.COMPACT)
print(*(row.name for row in gpu.compared(network, 3, gpu.torch.device("cpu"), [2])))
os.environ["CUDA_VISIBLE_DEVICES"] = ""
gpu.rows()
"""


@pytest.mark.thorough
def test_the_benchmark_needs_no_django_and_says_when_there_is_no_gpu(pytestconfig):
    command = [sys.executable, "-c", WITHOUT_DJANGO]
    run = subprocess.run(command, capture_output=True, text=True, cwd=pytestconfig.rootpath)
    assert (run.stdout, run.returncode) == ("compact_2_cpu compact_2\n", 1), run.stderr
    assert run.stderr.startswith("There is no GPU")
