"""Subspace identification beside pyOMA2's, and the whole of `identify` at several sizes.

pyOMA2 is no dependency. Unless it is installed, it is fetched into a folder of its own, without
the packages that it asks for: those that it uses here come with the portal.
"""

import os
import subprocess
import sys
from functools import partial
from importlib import import_module, invalidate_caches
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from benchmarks.timing import Row, best_s, side_by_side_s
from domain.modes import Mode, mac
from domain.trace import Samples, Trace
from inference.modal.clustering import Cluster, clusters
from inference.modal.identification import identify
from inference.modal.subspace import Subspace
from inference.signals import one_blas_thread
from inference.simulation.ambient_modes import ambient_response

PEER, PEER_FOLDER = "pyOMA_2==1.4.3", Path(sys.prefix) / "benchmark-peers"
FREQUENCIES_HZ = (1.88, 2.42, 2.69, 5.9, 7.3)
RATE_HZ, BLOCK_ROWS, ORDER = 20.0, 30, 50
SAME_POLE = 0.002  # of its frequency, and in its damping ratio


def rows() -> list[Row]:
    sizes = ((8, 30), (8, 300), (100, 30))
    return [
        _beside_peer(),
        *(
            Row(
                f"identify, {channels} x {minutes} min",
                best_s(partial(identify, _record(channels, 60 * minutes, 100.0)), 2),
                note="channels at 100 Hz; samples to modes, in every band",
            )
            for channels, minutes in sizes
        ),
    ]


def _record(channels: int, duration_s: float, rate_hz: float) -> list[Trace]:
    rng = np.random.default_rng(0)
    modes = [
        Mode(frequency_hz=hz, damping_ratio=0.015, shape=tuple(rng.uniform(-1, 1, channels)))
        for hz in FREQUENCIES_HZ
    ]
    return ambient_response(rng, modes, duration_s, rate_hz)


def _beside_peer() -> Row:
    """Each goes from samples to stable poles, at every order up to the same one."""
    os.environ |= {"PYOMA_LOG_LEVEL": "ERROR", "TQDM_DISABLE": "1"}
    sys.path.append(str(PEER_FOLDER))
    if not find_spec("pyoma2"):
        install = ["install", "--no-deps", "--target", str(PEER_FOLDER), PEER]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True, stdout=sys.stderr)
        invalidate_caches()
    samples = np.array([trace.values for trace in _record(6, 5400, RATE_HZ)])
    samples /= samples.std()
    peer = import_module("pyoma2.algorithms.ssi").SSI(
        name="peer", method="cov", br=BLOCK_ROWS, ordmax=ORDER, step=1
    )
    peer._set_data(samples.T, RATE_HZ)

    theirs, stable = peer.run(), _ours(samples)
    for hz in FREQUENCIES_HZ:
        mine = min(stable, key=lambda mode: abs(mode.frequency_hz - hz))
        same = np.abs(theirs.Fn_poles / mine.frequency_hz - 1) < SAME_POLE
        same &= np.abs(theirs.Xi_poles - mine.damping_ratio) < SAME_POLE
        if (mac(theirs.Phi_poles[same], mine.shape) > 0.99).sum() < ORDER / 2:
            raise AssertionError(f"the two differ on the mode at {hz} Hz")
    with one_blas_thread():
        times_s = side_by_side_s(partial(_ours, samples), peer.run, 3)
    note = f"6 channels, 90 min at 20 Hz, {BLOCK_ROWS} block rows, order {ORDER}; the same poles"
    return Row("ssi", *times_s, note)


def _ours(samples: Samples) -> list[Cluster]:
    poles = Subspace(samples.astype(np.float32), BLOCK_ROWS).poles(range(2, ORDER + 1))
    return clusters(*poles.modal(RATE_HZ), poles.orders, poles.shapes, ORDER / 2)
