"""The arrays of an HDF5 file, which a MAT v7.3 file is too. Runs apart: see apart.py."""

import math
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from domain.errors import InputError
from ingest import limits
from ingest.formats.laboratory import facts, labels
from ingest.formats.laboratory.arrays.apart import allow_for
from ingest.formats.laboratory.arrays.scratch import Scratch
from ingest.formats.laboratory.arrays.stored import SMALL, Contents, Place, Stored
from ingest.source import SourceFile

_SLAB_BYTES = 4 << 20
_MATLAB_ARRAYS = {"double", "single", "char", "cell", "struct"}
_MATLAB_ARRAYS |= {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}


def list_arrays(file: SourceFile, scratch_path: Path) -> Contents:
    with (
        h5py.File(file.data, "r", locking=False) as root,
        closing(Scratch(file, scratch_path)) as scratch,
    ):
        walk = _Walk(file, scratch)
        walk.visit((), root)
        # Only now, so that a file past a limit is refused before anything is unpacked.
        for place, dataset in walk.packed.items():
            walk.contents.arrays[place] = _unpacked(dataset, scratch)
    return walk.contents


class _Walk:
    def __init__(self, file: SourceFile, scratch: Scratch) -> None:
        self.contents = Contents(file.name)
        self.packed: dict[Place, h5py.Dataset] = {}
        self._file, self._scratch = file, scratch
        self._seen: set[Any] = set()

    def visit(self, place: Place, item: Any) -> None:
        allow_for()
        self._scratch.count(len(place))
        if item.id in self._seen:
            return
        attributes = _attributes(item)
        matlab_class = str(attributes.get("MATLAB_class", [""])[0])
        if matlab_class and matlab_class not in _MATLAB_ARRAYS:
            if matlab_class not in ("logical", "canonical empty"):
                self.contents.unread.append(f"{'/'.join(place)} is a MATLAB {matlab_class}")
        elif "MATLAB_empty" not in attributes and "MATLAB_sparse" not in attributes:
            self.contents.attributes[place] = attributes
            if isinstance(item, h5py.Group):
                self._seen.add(item.id)
                self._group(place, item, attributes)
            elif isinstance(item, h5py.Dataset):
                self._dataset(place, item, matlab_class)

    def _group(self, place: Place, group: Any, attributes: dict[str, NDArray[Any]]) -> None:
        is_asdf = not place and "ASDF" in attributes.get("file_format", ())
        for name in group:
            if name in ("#refs#", "#subsystem#") or (is_asdf and name != "Waveforms"):
                continue
            inner = (*place, labels.tidy(labels.text(name) if isinstance(name, bytes) else name))
            kind = group.id.links.get_info(name if isinstance(name, bytes) else name.encode()).type
            if kind == h5py.h5l.TYPE_HARD:
                self.visit(inner, group[name])
            elif kind != h5py.h5l.TYPE_SOFT:  # a second name for what is found anyway
                raise self._elsewhere(inner)

    def _dataset(self, place: Place, dataset: Any, matlab_class: str) -> None:
        if dataset.is_virtual or dataset.external:
            raise self._elsewhere(place)
        if not dataset.size:
            return
        dtype, name = dataset.dtype, "/".join(place)
        if matlab_class == "char" or dtype.kind == "O":
            self._scratch.promise(dataset.size * 64)
            self._loose(place, dataset, matlab_class)
            return
        if dtype.names == ("real", "imag"):
            self.contents.unread.append(f"{name} is complex")
            return
        self._seen.add(dataset.id)
        offset = dataset.id.get_offset()
        is_plain = not dtype.hasobject and dataset.id.get_type() == h5py.h5t.py_create(dtype)
        if offset is not None and is_plain and dataset.id.get_storage_size() == dataset.nbytes:
            self.contents.arrays[place] = Stored(self._file, offset, dataset.shape, dtype)
            return
        self._check_packed(place, dataset)
        self.contents.arrays[place] = Stored(self._file, 0, (0,), dtype)  # keeps its turn
        self.packed[place] = dataset

    def _check_packed(self, place: Place, dataset: Any) -> None:
        source, settings = self._file.name, dataset.id.get_create_plist()
        for number in range(settings.get_nfilters()):
            code, _, _, name = settings.get_filter(number)
            if not h5py.h5z.filter_avail(code):
                method = labels.tidy(labels.text(name)) or code
                raise InputError(
                    source,
                    f"has {'/'.join(place)} compressed with {method}, which is not read; "
                    "save it with gzip or with no compression",
                )
        limits.check_size(source, 1, max(dataset.shape, default=1))
        self._scratch.promise(dataset.nbytes)
        if dataset.chunks:
            chunk_bytes = math.prod(dataset.chunks) * dataset.dtype.itemsize
            limits.check_whole(source, chunk_bytes)
            sides = zip(dataset.shape, dataset.chunks, strict=True)
            is_whole = dataset.id.get_num_chunks() >= math.prod(-(-n // step) for n, step in sides)
        else:
            is_whole = dataset.id.get_storage_size() > 0
        if not is_whole:  # room was made for samples that never came, and they read as zeros
            self.contents.truncated.add(place)

    def _loose(self, place: Place, dataset: Any, matlab_class: str) -> None:
        """Text, and MATLAB's cells and struct arrays, which refer to their items."""
        if matlab_class == "char":
            self.contents.arrays[place] = self._scratch.keep(_matlab_text(dataset))
        elif h5py.check_string_dtype(dataset.dtype):
            allow_for(dataset.size * 64)
            self.contents.arrays[place] = self._scratch.keep(facts.flat(dataset[()]))
        elif h5py.check_ref_dtype(dataset.dtype) is h5py.Reference:
            self._scratch.count(len(place), dataset.size)
            self._seen.add(dataset.id)
            places = [
                (*place, str(n)) if matlab_class else (*place[:-1], str(n), place[-1])
                for n in range(1, dataset.size + 1)
            ]
            for inner, reference in zip(places, np.ravel(dataset[()]), strict=True):
                self.visit(inner, dataset.file[reference])
            if matlab_class:
                self._scratch.gather(self.contents, place, places)

    def _elsewhere(self, place: Place) -> InputError:
        return InputError(
            self._file.name,
            f"keeps {'/'.join(place)} in another file; save the samples themselves in this one",
        )


def _attributes(item: Any) -> dict[str, NDArray[Any]]:
    found = {}
    for name in item.attrs:
        attribute = item.attrs.get_id(name)
        with suppress(TypeError):  # a type that NumPy does not have
            if attribute.shape is not None and math.prod(attribute.shape) <= SMALL:
                found[labels.tidy(name)] = facts.flat(item.attrs[name])
    return {name: value for name, value in found.items() if len(value)}


def _matlab_text(dataset: Any) -> NDArray[Any]:
    rows = np.atleast_2d(dataset[()].T).astype("<u2")
    return np.array([row.tobytes().decode("utf-16-le", "replace").rstrip() for row in rows])


def _unpacked(dataset: Any, scratch: Scratch) -> Stored:
    """In slabs of whole chunks, so that each is inflated once. A matrix's columns lie apart."""
    shape, dtype = dataset.shape, dataset.dtype
    if dtype.hasobject:  # a table with a column of free text
        dtype = np.dtype([(n, dtype[n]) for n in dtype.names or () if not dtype[n].hasobject])
        dataset_view = dataset.fields(list(dtype.names or ()))
    else:
        dataset_view = dataset
    if dataset.size <= SMALL:
        return scratch.keep(np.asarray(dataset_view[()]).astype(dtype))
    axes = sorted(range(len(shape)), key=lambda axis: shape[axis], reverse=True)
    if len(shape) > 2 and shape[axes[2]] > 1:
        return scratch.reserve(shape, dtype)  # no signal, so it is never read
    along, across = axes[0], axes[1] if len(axes) > 1 else None
    chunks, length = dataset.chunks or (1,) * len(shape), shape[along]
    count, wide = (1, 1) if across is None else (shape[across], chunks[across])
    step = chunks[along] * max(_SLAB_BYTES // (chunks[along] * wide * dtype.itemsize), 1)
    stored = scratch.reserve((count, length), dtype)
    for first in range(0, count, wide):
        for at in range(0, length, step):
            allow_for(step * wide * dtype.itemsize)
            slab = [slice(None)] * len(shape)
            slab[along] = slice(at, at + step)
            if across is not None:
                slab[across] = slice(first, first + wide)
            block = np.moveaxis(dataset_view[tuple(slab)].astype(dtype, copy=False), along, -1)
            for number, row in enumerate(block.reshape(-1, block.shape[-1]), first):
                scratch.write(stored.offset + (number * length + at) * dtype.itemsize, row)
    return stored
