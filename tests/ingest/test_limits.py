import io
import subprocess
import sys
import tracemalloc
import zipfile

import pytest

from domain.errors import InputError
from ingest import limits


def table(name="a", rows=10):
    return (f"t (s),{name} (g)\n" + "".join(f"{n / 100},{n % 3}\n" for n in range(rows))).encode()


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


A, B = table("a"), table("b")


@pytest.mark.parametrize(
    ("limit", "value", "files"),
    [
        ("MAX_RECORD_BYTES", len(B) - 1, {"b": B}),
        ("MAX_RECORD_BYTES", len(A) + 1, {"a": A, "b": B}),
        ("MAX_FILES", 1, {"a": A, "b": B}),
        ("MAX_FILES", 1, {"b": zipped({"x": A, "y": B})}),
        ("MAX_UNZIPPED_BYTES", len(A) + 1, {"a": zipped({"x": A}), "b": zipped({"y": B})}),
        ("MAX_CHANNELS", 1, {"a": A, "b": B}),
        ("MAX_CHANNEL_SAMPLES", 5, {"b": B}),
        ("MAX_SAMPLES", 19, {"a": A, "b": B}),
    ],
)
def test_each_limit_refuses_and_names_the_file(read, monkeypatch, limit, value, files):
    assert read(files)
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=r"^b: .*(limit|past)"):
        read(files)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: b"t (s),a (g)\n0,1\n0.01,1\n0.02,1\n90000000,1\n90000000.01,1\n", "line 5"),
        (lambda: zipped({"a.csv": bytes(limits.MAX_WHOLE_BYTES + 1)}), "unzips to more"),
        (lambda: zipped({f"{n:060}": b"" for n in range(25_000)}), "1,000 files"),
    ],
    ids=["time jump", "zip of zeros", "zip of many"],
)
def test_a_small_file_cannot_claim_much_memory(read, make, words):
    content = make()
    read(A)  # so that imports are not counted
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=words):
            read(content)
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_a_file_past_the_limit_is_refused_under_a_memory_cap(tmp_path):
    import resource

    with (path := tmp_path / "huge.csv").open("wb") as file:
        file.write(A)
        file.truncate(limits.MAX_RECORD_BYTES + 1)
    done = subprocess.run(
        [sys.executable, "-m", "shm_portal", "inspect", path],
        capture_output=True,
        text=True,
        env={"OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30)),
    )
    assert done.returncode == 2
    assert done.stderr.startswith("huge.csv: is larger than the limit of 2 GB")


@pytest.mark.parametrize("rate_hz", [0, -1, float("nan"), float("inf")])
def test_an_impossible_rate_is_refused(read, rate_hz):
    with pytest.raises(InputError, match="not plausible"):
        read("a (g)\n1\n2\n", rate_hz=rate_hz)
