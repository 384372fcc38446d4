"""Families of motion, and two structures, that training never sees."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from domain.structure import Structure
from domain.ticks import RATE_HZ
from inference.signals import peak
from inference.simulation.frames import draw_frame
from inference.simulation.motions import GroundMotion, MotionSource, log_uniform
from inference.simulation.oscillators import kanai_tajimi
from inference.simulation.population import Shaking
from inference.simulation.solver import shake
from inference.stream.recordings import Recording

FRAME = Structure(
    name="Eight-storey steel frame",
    slug="steel-frame",
    kind="building",
    system="S1",
    code_level="moderate",
    storeys=8,
    height_m=29.0,
    storey_heights_m=(4.5, *[3.5] * 7),
    simulated=True,
)
BRIDGE = Structure(
    name="Three-span bridge",
    slug="three-span-bridge",
    kind="bridge",
    system="conventional",
    height_m=9.0,
    spans_m=(30, 40, 30),
    simulated=True,
)


def basin_motion(rng: Generator) -> GroundMotion:
    """Long and nearly of one period, beating, as on a deep lake bed."""
    times_s = np.arange(0, rng.uniform(35, 60), 1 / RATE_HZ)
    hz = log_uniform(rng, 0.35, 1.5) * rng.lognormal(0, 0.1, 12)
    hz[9:] *= 3  # the layer's second mode
    sizes = rng.rayleigh(1, 12) * np.repeat([1, 0.3], [9, 3])
    waves = sizes @ np.sin(2 * np.pi * (hz[:, None] * times_s + rng.random((12, 1))))
    return _shape(waves * np.sin(np.pi * times_s / times_s[-1]) ** 4)


def wavelet_motion(rng: Generator) -> GroundMotion:
    """A train of sharp Ricker wavelets that grow slower, as from a rupture's patches."""
    lasting_s = rng.uniform(6, 20)
    times_s = np.arange(0, lasting_s + 16, 1 / RATE_HZ)
    moments = np.sort(rng.beta(1.5, 3, (rng.integers(8, 40), 1)), axis=0)
    hz = log_uniform(rng, 2, 7) * 0.2**moments * rng.lognormal(0, 0.3, moments.shape)
    square = (np.pi * hz * (times_s - 4 - lasting_s * moments)) ** 2
    return _shape(rng.standard_normal(len(moments)) @ ((1 - 2 * square) * np.exp(-square)))


def _shape(values: np.ndarray) -> GroundMotion:
    return GroundMotion(values / peak(values), RATE_HZ)


FAMILIES: dict[str, MotionSource] = {
    "kanai-tajimi": kanai_tajimi,
    "basin": basin_motion,
    "wavelets": wavelet_motion,
}


def bents(rng: Generator, first: Shaking) -> Iterator[Shaking]:
    """A bridge's two, of one design. Its spans rest on bearings, so each sways by itself."""
    yield first
    true = draw_frame(rng, first.structure, 0, first.true.period_s * rng.lognormal(0, 0.1))
    response = shake(true.frame, first.response.acceleration_m_s2[0], first.rate_hz)
    yield first._replace(true=true, response=response) if response else first


def side_by_side(record: Callable[[Shaking], Recording], parts: list[Shaking]) -> Recording:
    """One recording of them all, each on its own line. The worst decides."""
    recordings = [record(part) for part in parts]
    first = recordings[0]
    if len(parts) == 1:
        return first
    channels = tuple(
        channel.model_copy(update={"name": f"bent_{n}_{channel.name}", "line": f"bent {n}"})
        for n, recording in enumerate(recordings)
        for channel in recording.structure.channels
    )
    return replace(
        first,
        structure=first.structure.model_copy(update={"channels": channels}),
        block=replace(first.block, values=np.vstack([r.block.values for r in recordings])),
        true_drift=np.max([r.true_drift for r in recordings], axis=0),
    )
