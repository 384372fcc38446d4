"""Laboratory files for benchmarks and tests, from each library's own writer where it has one."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import h5py
import nptdms
import numpy as np
import polars as pl
import pyuff
import scipy.io

Tree = Mapping[str, Any]


def npy(array: Any) -> bytes:
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def npz(arrays: Tree) -> bytes:
    np.savez(stream := io.BytesIO(), **arrays)
    return stream.getvalue()


def mat(variables: Tree, compressed: bool = False) -> bytes:
    scipy.io.savemat(stream := io.BytesIO(), variables, do_compression=compressed)
    return stream.getvalue()


def hdf5(tree: Tree, attributes: Mapping[str, Tree] | None = None, **storage: Any) -> bytes:
    """Dicts become groups. The attributes are by path, "/" being the file's."""
    with h5py.File(stream := io.BytesIO(), "w") as root:
        _fill_hdf5(root, tree, storage)
        for path, named in (attributes or {}).items():
            root[path].attrs.update(named)
    return stream.getvalue()


def _fill_hdf5(group: Any, tree: Tree, storage: Tree) -> None:
    for name, value in tree.items():
        if isinstance(value, dict):
            _fill_hdf5(group.create_group(name), value, storage)
        else:
            group.create_dataset(name, data=value, **(storage if np.size(value) > 64 else {}))


def mat73(variables: Tree, **storage: Any) -> bytes:
    """Dicts become structs, lists of words cell arrays, and lists of dicts struct arrays."""
    with h5py.File(stream := io.BytesIO(), "w", userblock_size=512) as root:
        for name, value in variables.items():
            _matlab_item(root, name, value, storage)
    return b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\x02IM" + stream.getvalue()[128:]


def _matlab_item(group: Any, name: str, value: Any, storage: Tree) -> Any:
    def references(items: Sequence[Any]) -> Any:
        pool = group.file.require_group("#refs#")
        found = [[_matlab_item(pool, str(len(pool)), item, storage).ref] for item in items]
        return np.array(found, h5py.ref_dtype)

    if isinstance(value, dict):
        item, kind = group.create_group(name), "struct"
        for field, inner in value.items():
            _matlab_item(item, field, inner, storage)
    elif isinstance(value, list) and isinstance(value[0], dict):
        item, kind = group.create_group(name), "struct"
        for field in value[0]:
            item[field] = references([element[field] for element in value])
    elif isinstance(value, list):
        item, kind = group.create_dataset(name, data=references(value)), "cell"
    elif isinstance(value, str):
        codes = np.frombuffer(value.encode("utf-16-le"), "<u2")
        item, kind = group.create_dataset(name, data=codes[:, None]), "char"
    else:
        array = np.atleast_2d(value).T
        item = group.create_dataset(name, data=array, **(storage if array.size > 64 else {}))
        kind = {"float64": "double", "float32": "single"}.get(array.dtype.name, array.dtype.name)
    item.attrs["MATLAB_class"] = np.bytes_(kind)
    return item


def tdms(*segments: Mapping[tuple[str, str], tuple[Any, Tree]]) -> bytes:
    """Each segment gives (group, channel) its values and properties."""
    with nptdms.TdmsWriter(stream := io.BytesIO()) as writer:
        for segment in segments:
            writer.write_segment([nptdms.ChannelObject(*p, *own) for p, own in segment.items()])
    return stream.getvalue()


def uff_function(values: Any, times_s: Any, **fields: Any) -> dict[str, Any]:
    usual = {"type": 58, "func_type": 1, "rsp_node": 1, "rsp_dir": 1, "ref_node": 0, "ref_dir": 0}
    usual |= {"abscissa_spacing": 1, "abscissa_spec_data_type": 17, "orddenom_spec_data_type": 0}
    return {**usual, "data": np.asarray(values), "x": np.asarray(times_s), **fields}


def uff(datasets: Sequence[dict[str, Any]]) -> bytes:
    with TemporaryDirectory() as folder:
        path = Path(folder, "made.uff")
        for dataset in datasets:
            pyuff.UFF(str(path)).write_sets(dataset, force_double="ord_data_type" not in dataset)
        return path.read_bytes()


def lvm(*segments: str, x_columns: str = "No", separator: str = "\t", decimal: str = ".") -> bytes:
    """As LabVIEW writes it on Western Windows."""
    named = {"\t": "Tab", ",": "Comma"}.get(separator, separator)
    text = (
        f"LabVIEW Measurement\t\nWriter_Version\t2\nReader_Version\t2\nSeparator\t{named}\n"
        f"Decimal_Separator\t.\nMulti_Headings\t{'Yes' if len(segments) > 1 else 'No'}\n"
        f"X_Columns\t{x_columns}\nTime_Pref\tRelative\nDate\t2024/03/01\nTime\t11:59:58.5\n"
        f"***End_of_Header***\t\n{''.join(segments)}"
    )
    text = text.replace(".", decimal).replace("\t", separator).replace("\n", "\r\n")
    return text.encode("cp1252")


def lvm_segment(
    channels: Tree, step_s: float, x_columns: str = "No", x: Any = None, **tags: Any
) -> str:
    """A tag is given one value for all channels, a list of them, or None to leave it out."""
    length = max(map(len, channels.values()))
    x = np.arange(length) * step_s if x is None else x
    usual = {"Samples": [len(values) for values in channels.values()], "Date": "2024/03/01"}
    usual |= {"Time": "12:00:00.25", "Y_Unit_Label": "g", "X_Dimension": "Time"}
    usual |= {"X0": f"{x[0]:.16E}", "Delta_X": f"{step_s:.6f}"}
    gap = "\t\t" if x_columns == "Multi" else "\t"
    lines = ["\t", f"Channels\t{len(channels)}\t"]
    for tag, value in (usual | tags).items():
        cells = value if isinstance(value, list) else [value] * len(channels)
        lines += [] if value is None else [f"{tag}\t{gap.join(map(str, cells))}\t"]
    names = ("\tX_Value\t" if x_columns == "Multi" else "\t").join(channels)
    lines += ["***End_of_Header***\t", f"X_Value\t{names}\tComment\n"]
    columns = []
    for place, values in enumerate(channels.values()):
        if place == 0 or x_columns == "Multi":
            columns.append(pl.Series([] if x_columns == "No" else x, dtype=pl.Float64))
        columns.append(pl.Series(values, dtype=pl.Float64))
    filled = {str(n): c.extend_constant(None, length - len(c)) for n, c in enumerate(columns)}
    rows = pl.DataFrame(filled).write_csv(include_header=False, separator="\t", float_precision=6)
    return "\n".join(lines) + rows
