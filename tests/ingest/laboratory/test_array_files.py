"""What is particular to NumPy, MAT and HDF5 files."""

import io
import struct
import zlib

import h5py
import numpy as np
import pytest
import scipy.io

from benchmarks import laboratory_files as make
from domain.errors import InputError
from ingest import limits
from ingest.formats.laboratory.arrays import apart

ROWS = np.random.default_rng(0).normal(size=(1200, 3))
X = ROWS[:, 0]


def built(fill):
    with h5py.File(stream := io.BytesIO(), "w") as root:
        fill(root)
    return stream.getvalue()


def test_npy_files_sent_together_explain_one_another(survey):
    traces = survey({"roof.npy": make.npy(X), "base.npy": make.npy(-X), "dt.npy": make.npy(0.01)})
    assert {n: (t.rate_hz, t.source) for n, t in traces.items()} == {
        "roof": (100, "roof.npy"),
        "base": (100, "base.npy"),
    }


def test_a_pickle_is_never_loaded(survey, tmp_path):
    class Touches:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    with pytest.raises(InputError, match="pickled Python objects, which are never loaded"):
        survey(make.npy(np.array([Touches()] * 20)))
    assert list(survey(make.npz({"roof": X, "meta": np.array(Touches())}))) == ["roof"]
    assert not (tmp_path / "ran").exists()


def test_the_whole_rows_of_a_cut_npy_are_kept_and_flagged(survey):
    trace = survey(make.npy(ROWS)[:-100])["column 3"]
    assert np.array_equal(trace.values, ROWS[:-5, 2])
    assert trace.flags == ("truncated",)
    with pytest.raises(InputError, match="cut short"):
        survey(make.npy(np.asfortranarray(ROWS))[:-100])


def test_arrays_saved_one_after_another_are_not_taken_for_the_first(survey):
    with pytest.raises(InputError, match="more than one array"):
        survey(make.npy(ROWS) * 2)


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
def test_npy_fields_may_be_named_in_any_script(survey):
    table = np.rec.fromarrays(ROWS.T, names=["屋上", "地下", "µ"])
    assert list(survey(make.npy(table))) == ["屋上", "地下", "µ"]


def test_doubles_that_matlab_packed_as_integers_are_no_counts(survey):
    content = bytearray(make.mat({"roof": (X * 99).astype("i2")}))
    content[144] = 6  # the array's class: double
    assert "unit" in survey(bytes(content))["roof"].lacks


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("kind", ["f8", "f4", "i2"])
def test_a_large_matrix_is_read_where_it_lies_or_inflated_in_steps(survey, kind, compressed):
    rows = (np.tile(ROWS, (50, 1))[:-1] * 99).astype(kind)
    content = make.mat({"acc": rows, "fs": 200}, compressed)
    assert np.array_equal([trace.values for trace in survey(content).values()], rows.T)


def test_a_flipped_bit_in_a_large_compressed_matrix_is_noticed(survey):
    content = bytearray(make.mat({"acc": ROWS}, compressed=True))
    content[20_000] ^= 1
    with pytest.raises(InputError, match="damaged MATLAB"):
        survey(bytes(content))


def test_the_vectors_of_a_cell_array_are_numbered_under_its_name(survey):
    assert list(survey(make.mat({"acc": np.array([X, X[:500]], object)}))) == ["acc 1", "acc 2"]


def test_a_char_matrix_names_the_columns(survey):
    names = np.array(["base ", "mid  ", "roof1"])
    assert list(survey(make.mat({"acc": ROWS, "labels": names}))) == ["base", "mid", "roof1"]


def test_a_matlab_object_is_named_as_the_cause(survey):
    table = scipy.io.matlab.MatlabObject(np.array([(X,)], [("data", "O")]), "table")
    with pytest.raises(InputError, match="MATLAB object, such as a table"):
        survey(make.mat({"readings": table}))
    with pytest.raises(InputError, match="readings is a MATLAB timetable"):
        survey(make.hdf5({"readings": X}, {"readings": {"MATLAB_class": "timetable"}}))


@pytest.mark.parametrize(
    ("padding", "cause"), [(0, "more than the limit of 200 MB"), (2 << 20, "save it with -v7.3")]
)
def test_a_mat_variable_is_not_inflated_past_the_limit(survey, padding, cause):
    packed = zlib.compress(struct.pack("<II", 14, 300 << 20) + bytes(100)) + bytes(padding)
    content = make.mat({}) + struct.pack("<II", 15, len(packed)) + packed
    with pytest.raises(InputError, match=cause):
        survey(content)


@pytest.mark.parametrize(
    ("shape", "cause"), [((10**7, 30), "more than the limit of 200 MB"), ((10**10,), "20,000,000")]
)
def test_hdf5_is_not_inflated_past_the_limit(survey, shape, cause):
    with pytest.raises(InputError, match=cause):
        survey(built(lambda root: root.create_dataset("acc", shape, "f8", compression="gzip")))


def test_too_many_channels_are_refused(survey, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CHANNELS", 2)
    with pytest.raises(InputError, match="limit of 2 channels"):
        survey(make.npy(ROWS))


@pytest.mark.parametrize("kind", ["link", "virtual", "raw"])
def test_nothing_is_read_from_another_file(survey, tmp_path, kind):
    other = tmp_path / "other.h5"
    other.write_bytes(make.hdf5({"acc": X}))

    def fill(root):
        if kind == "link":
            root["roof"] = h5py.ExternalLink(other, "acc")
        elif kind == "raw":
            root.create_dataset("roof", (100,), "f8", external=[(other, 0, 800)])
        else:
            layout = h5py.VirtualLayout(X.shape, "f8")
            layout[:] = h5py.VirtualSource(other, "acc", X.shape)
            root.create_virtual_dataset("roof", layout)

    with pytest.raises(InputError, match="keeps roof in another file"):
        survey(built(fill))


def test_links_within_a_file_add_no_channels_and_no_loops(survey):
    def fill(root):
        root["rig/acc"] = X
        root["rig/up"], root["soft"], root["twice"] = root, h5py.SoftLink("/rig"), root["rig/acc"]

    assert list(survey(built(fill))) == ["acc"]


def test_room_that_a_logger_never_filled_is_flagged(survey):
    def fill(root):
        root.create_dataset("roof", (5000,), "f8", chunks=(600,))[:1200] = X

    assert survey(built(fill))["roof"].flags == ("truncated",)


def test_an_unknown_compression_is_named(survey):
    def fill(root):
        root.create_dataset("roof", (50,), "f8", compression=32001, allow_unknown_filter=True)

    with pytest.raises(InputError, match="roof compressed with 32001"):
        survey(built(fill))


@pytest.mark.parametrize("chunks", [(1200, 1), (7, 2), (500, 3)])
@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_chunks_of_any_shape_give_the_same_samples(survey, chunks, turn):
    chunks = turn(np.empty(chunks)).shape
    content = make.hdf5({"acc": turn(ROWS)}, chunks=chunks, compression="lzf", shuffle=True)
    assert np.array_equal([trace.values for trace in survey(content).values()], ROWS.T)


def test_a_table_with_free_text_keeps_its_numbers(survey):
    table = np.array([(x, "fine") for x in X], [("roof", "f8"), ("note", h5py.string_dtype())])
    assert np.array_equal(survey(make.hdf5({"log": table}))["roof"].values, X)


def test_asdf_pieces_of_one_channel_join_across_their_gap(survey):
    names = [f"XX.HALL..HNE__{at}__{at}__raw_recording" for at in (0, 1)]
    tree = {"Waveforms": {"XX.HALL": dict.fromkeys(names, X)}, "AuxiliaryData": {"psd": X}}
    attributes = {
        f"Waveforms/XX.HALL/{name}": {"sampling_rate": 100.0, "starttime": at_s * 10**9}
        for name, at_s in zip(names, (1_700_000_000, 1_700_000_020), strict=True)
    }
    (trace,) = survey(make.hdf5(tree, {"/": {"file_format": "ASDF"}, **attributes})).values()
    assert (trace.name, trace.quantity, trace.duration_s) == ("XX.HALL..HNE", "counts", 32)
    assert trace.recorded == 2400


def test_a_file_that_crashes_the_library_is_called_damaged_and_the_next_is_read(survey):
    content = bytearray(make.mat({"roof": X[:100]}))
    content[176:180] = struct.pack("<I", 0xFFFF)  # scipy looks this type up with no check
    with pytest.raises(InputError, match=r"record\.bin: is a damaged MATLAB file"):
        survey(bytes(content))
    assert list(survey(make.mat({"roof": X}))) == ["roof"]


def test_a_file_that_hangs_the_library_is_called_damaged(survey, monkeypatch):
    content = bytearray(make.hdf5({"roof": X}, {"roof": {"unit": "g"}}))
    heap = content.index(b"GCOL")
    content[heap + 16 : heap + 32] = bytes(16)  # HDF5 never gets past an empty object there
    apart.stop()
    monkeypatch.setattr(apart, "PATIENCE_S", 0.3)
    with pytest.raises(InputError, match=r"record\.bin: is a damaged HDF5 file"):
        survey(bytes(content))
