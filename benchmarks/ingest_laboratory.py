"""Laboratory formats through `ingest.read`, beside the bare library.

Each peer reads the same file from disk to one contiguous float64 array for each channel, with no
checks, units or times. Ours also converts from g.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import h5py
import nptdms
import numpy as np
import polars as pl
import pyuff
import scipy.io

import ingest
from benchmarks import laboratory_files as make
from benchmarks.timing import Row, side_by_side_s
from ingest.source import Hints, SourceFile

_HINTS = Hints(unit="g", rate_hz=200, timezone="UTC")
_CHANNELS = 32
_LENGTH = 360_000  # half an hour at 200 Hz
_TEXT_LENGTH = 40_000
_REPEATS = 5

_Case = tuple[str, Callable[[], bytes], Callable[[Path], object], str]


def rows(only: str = "") -> list[Row]:
    found = []
    with TemporaryDirectory() as folder:
        path = Path(folder, "record")
        for name, content, peer, note in _cases():
            if only in name:
                path.write_bytes(content())
                ours = partial(ingest.read, [SourceFile(name, path)], _HINTS)
                times_s = side_by_side_s(ours, partial(peer, path), _REPEATS)
                found.append(Row(name, *times_s, note))
    return found


def _cases() -> Iterator[_Case]:
    noise = np.random.default_rng(0).normal(0, 0.1, (_CHANNELS, _LENGTH)).astype(np.float32)
    matrix = np.ascontiguousarray(noise.T)
    large, text = (f"{_CHANNELS} x {length:,}; peer:" for length in (_LENGTH, _TEXT_LENGTH))
    vectors = {f"ch{n}": row for n, row in enumerate(noise)}
    short = {name: row[:_TEXT_LENGTH] for name, row in vectors.items()}
    doubles = {"acc": matrix.astype(np.float64)}

    yield "npy", partial(make.npy, matrix), _numpy, f"{large} numpy.load"
    yield "hdf5_matrix", partial(make.hdf5, {"acc": matrix}), _h5py, f"{large} h5py"
    yield "hdf5_vectors", partial(make.hdf5, vectors), _h5py, f"{large} h5py"
    for name, storage in (("chunked", {"chunks": (2000, 32)}), ("gzip", {"compression": "gzip"})):
        yield f"hdf5_{name}", partial(make.hdf5, {"acc": matrix}, **storage), _h5py, f"{large} h5py"
    yield "mat_v6", partial(make.mat, doubles), _scipy, f"{large} scipy.io.loadmat"
    yield "mat_v7", partial(make.mat, doubles, True), _scipy, f"{large} scipy.io.loadmat"
    yield "mat_v7.3", partial(make.mat73, doubles, compression="gzip"), _h5py, f"{large} h5py"
    yield "tdms", partial(_tdms_file, noise, 1), _nptdms, f"{large} TdmsFile.read"
    yield "tdms_segments", partial(_tdms_file, noise, 900), _nptdms, f"{large} TdmsFile.read"
    yield "uff", partial(_uff_file, short, 0), _pyuff, f"{text} pyuff read_sets"
    yield "uff_binary", partial(_uff_file, short, 1), _pyuff, f"{text} pyuff read_sets"
    yield "lvm", lambda: make.lvm(make.lvm_segment(vectors, 0.005)), _polars, f"{large} polars"


def _tdms_file(noise: Any, segments: int) -> bytes:
    first = {"wf_increment": 0.005, "unit_string": "g"}
    return make.tdms(
        *(
            {("rig", f"ch{n}"): (row, {} if place else first) for n, row in enumerate(block)}
            for place, block in enumerate(np.split(noise, segments, axis=1))
        )
    )


def _uff_file(channels: dict[str, Any], binary: int) -> bytes:
    times_s = np.arange(_TEXT_LENGTH) / 200
    return make.uff(
        [make.uff_function(row, times_s, id1=name, binary=binary) for name, row in channels.items()]
    )


def _channels(*arrays: Any) -> list[Any]:
    across = (np.atleast_2d(array.T if len(array) > _CHANNELS else array) for array in arrays)
    return [np.ascontiguousarray(row, np.float64) for rows in across for row in rows]


def _numpy(path: Path) -> object:
    return _channels(np.load(path))


def _h5py(path: Path) -> object:
    with h5py.File(path) as root:
        return [_channels(dataset[()]) for dataset in root.values()]


def _scipy(path: Path) -> object:
    return _channels(scipy.io.loadmat(str(path), appendmat=False)["acc"])


def _nptdms(path: Path) -> object:
    return [_channels(channel[:]) for channel in nptdms.TdmsFile.read(path)["rig"].channels()]


def _pyuff(path: Path) -> object:
    return [dataset["data"] for dataset in pyuff.UFF(str(path)).read_sets()]


def _polars(path: Path) -> object:
    schema = {str(n): pl.Float64 for n in range(_CHANNELS + 1)}
    frame = pl.read_csv(path, separator="\t", skip_lines=22, has_header=False, schema=schema)
    return [column.to_numpy() for column in frame[:, 1:]]
