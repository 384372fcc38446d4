"""A table as people save it gives the same traces as a clean one."""

import numpy as np
import pytest

from domain.errors import InputError, NeedsInput
from ingest.source import Saved

G = 9.80665
BASE, ROOF = np.random.default_rng(0).normal(0, (0.1, 300), (60, 2)).round(4).T
HEADER = "time (s),base (g),roof (cm/s2)\n"
ROWS = "".join(f"{n / 100:.2f},{BASE[n]:.4f},{ROOF[n]:.4f}\n" for n in range(60))
CLEAN = HEADER + ROWS


def each_line(change, text=CLEAN):
    return "".join(change(line) + "\n" for line in text.splitlines())


def quoted(line, mark="."):
    return ",".join(f'"{cell.replace(".", mark)}"' for cell in line.split(","))


def after_row(row, extra):
    lines = CLEAN.splitlines(keepends=True)
    return "".join([*lines[: row + 2], extra, *lines[row + 2 :]])


SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", " | "),
    "spaces": CLEAN.replace(",", " "),
    "aligned": each_line(lambda line: "".join(f"{cell:>16}" for cell in line.split(","))),
    "padded": CLEAN.replace(",", " , "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and spaces": CLEAN.replace(",", " ").replace(".", ","),
    "quoted": each_line(quoted),
    "quoted decimal commas": each_line(lambda line: quoted(line, ",")),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "upper case": CLEAN.upper(),
    "square brackets": CLEAN.replace(" (", "[").replace(")", "]"),
    "wide brackets": CLEAN.replace("(", "（").replace(")", "）"),
    "units in words": "time_s,base in g,roof_cm/s2\n" + ROWS,
    "units row": "time,base,roof\ns,g,cm/s2\n" + ROWS,
    "bracketed units row": "time,base,roof\n\n[s],[g],[cm/s2]\n" + ROWS,
    "unit before the name": "time (s),(g) base,[cm/s2] roof\n" + ROWS,
    "wrapped headings": '"time\n(s)","base\n(g)","roof\n(cm/s2)"\n' + ROWS,
    "remarks under the units": "time,base,roof\ns,g,cm/s2\nSmp,Smp,Smp\n" + ROWS,
    "header aligned with tabs": HEADER.replace(",", "\t\t") + ROWS.replace(",", "\t"),
    "titles": "Hall 3, east wing\n2024\nStation,89324,\n1,2,3\n" + CLEAN,
    "padded titles": "Event of 1 March,,\n12,,\n,,\n" + CLEAN,
    "comments": "# logger 7, v1.2, ok\n" + HEADER + "# a, b, c\n" + ROWS,
    "commented header": "# notes\n# " + CLEAN,
    "rule": HEADER + "-----,-----,-----\n" + ROWS,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": "\n" + after_row(9, "\n,,\n  \n") + ",,\n\n",
    "double spaced": CLEAN.replace("\n", "\r\r\n\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators on rows": HEADER + ROWS.replace("\n", ",\n"),
    "leading separators": each_line(lambda line: "," + line),
    "repeated header": after_row(30, HEADER),
    "comment between rows": after_row(30, "# battery low\n"),
    "footer": CLEAN + "\nMax,0.3,700\nEnd of data",
    "remarks": HEADER.replace("\n", ",note\n") + ROWS.replace("\n", ',"fine, so far"\n'),
    "wrapped remark": HEADER.replace("\n", ",note\n")
    + ROWS.replace("\n", ",ok\n").replace("ok", '"two\nlines"', 1),
    "row numbers": "," + HEADER + "".join(f"{n},{r}\n" for n, r in enumerate(ROWS.split())),
    "typeset minus": CLEAN.replace("-", "−"),
    "newest first": HEADER + "\n".join(reversed(ROWS.split())) + "\n",
}
TWICE = {
    "row written twice": after_row(20, ROWS.split()[20] + "\n"),
    "block written twice": after_row(20, "\n".join(ROWS.split()[5:21]) + "\n"),
    "every row twice": HEADER + each_line(lambda line: f"{line}\n{line}", ROWS),
}


def saved(**units):
    return {name: Saved(unit) for name, unit in units.items()}


@pytest.mark.parametrize("text", (SAVED | TWICE).values(), ids=SAVED | TWICE)
def test_same_as_clean(read, text):
    base, roof = read(text, unit="mm", rate_hz=7)
    assert (base.name.lower(), roof.name.lower()) == ("base", "roof")
    assert (base.rate_hz, base.start, base.elapsed_start_s) == (100, None, 0)
    assert base.flags == (("duplicate",) if text in TWICE.values() else ())
    np.testing.assert_allclose(base.values, BASE * G)
    np.testing.assert_allclose(roof.values, ROOF / 100)


@pytest.mark.parametrize("mark", ["", "NaN", "NAN", "n/a", "#N/A", "-", "inf", "-9999", "9.9e37"])
@pytest.mark.parametrize("row", [0, 31, 59])
def test_a_missing_cell_is_a_gap_in_its_place(read, mark, row):
    base, roof = read(CLEAN.replace(f",{BASE[row]:.4f},", f",{mark},"))
    np.testing.assert_allclose(base.values, np.where(np.arange(60) == row, np.nan, BASE * G))
    assert not np.isnan(roof.values).any()


def test_a_signal_may_pass_through_a_logger_code(read):
    (trace,) = read("a (mg)\n-900\n-980\n-999\n-990\n5\n-999\n-999\n3\n", rate_hz=100)
    assert np.flatnonzero(np.isnan(trace.values)).tolist() == [5, 6]


@pytest.mark.parametrize(
    ("extra", "words"),
    [
        ("0.305,abc,1\n", "line 33 has 'abc'"),
        ("0.305,1\n", "line 33 has 2 cells"),
        ("0.305,1,2,3\n", "line 33 has 4 cells"),
        (",1,2\n", "line 33 has values but no time"),
        ("logger restarted\n", "line 33"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(read, extra, words):
    with pytest.raises(InputError, match=words):
        read(after_row(30, extra))


def test_a_lost_cell_between_spaces_does_not_shift_the_others(read):
    with pytest.raises(InputError, match="line 33 has 2 cells"):
        read(CLEAN.replace(f",{BASE[31]:.4f},", ",").replace(",", "  "))


@pytest.mark.parametrize("spec", [".4f", ".5e", ".6g"])
def test_a_last_row_cut_anywhere_is_not_taken_as_whole(read, spec):
    values = np.append(BASE[:59], 1.23456e-5 if spec != ".4f" else 0.1234)
    text = "t (s),a (m/s2)\n" + "".join(f"{n / 100},{x:{spec}}\n" for n, x in enumerate(values))
    for length in range(text.rindex("\n", 0, -1) + 2, len(text) - 1):
        (trace,) = read(text[:length])
        assert (len(trace.values), trace.flags) == (59, ("truncated",)), text[length - 12 : length]
    assert len(read(text[:-1])[0].values) == 60


def test_thousands_separators(read):
    (trace,) = read("t (s);a (mm)\n0,0;1.234,5\n0,1;12,5\n0,2;2.000\n")
    np.testing.assert_allclose(trace.values, [1.2345, 0.0125, 2])


@pytest.mark.parametrize("text", ["t (s)\ta (mm)\n0\t1,234\n1\t2,345\n", "0,5\n1,25\n-3,75\n"])
def test_a_comma_that_could_be_either_is_refused(read, text):
    with pytest.raises(InputError, match="decimal comma"):
        read(text, unit="g", rate_hz=100)


def test_one_column_with_decimal_commas(read):
    (trace,) = read("a (m/s2)\n0,5\n1,25\n-3,75\n", rate_hz=100)
    assert trace.values.tolist() == [0.5, 1.25, -3.75]


def test_an_empty_line_with_no_time_column_is_not_closed_up(read):
    with pytest.raises(InputError, match="line 4 is empty"):
        read("a (g)\n0.1\n0.2\n\n0.3\n0.4\n", rate_hz=100)


def test_a_headerless_table_is_named_by_its_file(read):
    text = "".join(f"{n * 0.02:g} {x}\n" for n, x in enumerate(BASE))
    with pytest.raises(NeedsInput) as asked:
        read({"roof.txt": text})
    assert asked.value.lacks == ("unit",)
    (trace,) = read({"roof.txt": text}, channels=saved(roof="g"))
    assert (trace.name, trace.aliases, trace.rate_hz) == ("roof.txt", ("roof",), 50)
    np.testing.assert_allclose(trace.values, BASE * G)


def test_one_channel_files_with_one_heading_go_by_file_name(read):
    files = {name: f"t (s),acc (g)\n0,{n}\n0.01,{n}\n" for n, name in enumerate(["a.csv", "b.csv"])}
    assert [(t.name, t.peak) for t in read(files)] == [("a.csv", 0), ("b.csv", G)]


def test_channels_may_be_numbered(read):
    traces = read("time,1,2\n" + ROWS, unit="g")
    assert [(trace.name, len(trace.values)) for trace in traces] == [("1", 60), ("2", 60)]


def test_letters_are_names_not_units(read):
    traces = read("Site,north,south\nt,a,c\n" + ROWS, unit="g")
    assert [(trace.name, trace.source_unit) for trace in traces] == [("a", "g"), ("c", "g")]


def test_whose_unit_counts(read):
    text = "t (s),own (m/s2),saved,given\n0,1,1,1\n0.5,1,1,1\n"
    traces = read(
        text,
        unit="gal",
        channels=saved(own="g", saved="g", given=None),
    )
    assert {trace.name: trace.peak for trace in traces} == {"own": 1, "saved": G, "given": 0.01}


def test_what_a_title_states_beats_a_hint(read):
    (trace,) = read("# Units: gal\nSample rate: 200 Hz\nroof\n1\n2\n", unit="g", rate_hz=50)
    assert (trace.rate_hz, trace.values.tolist()) == (200, [0.01, 0.02])


def test_a_header_that_does_not_fit_is_not_overruled_by_a_hint(read):
    with pytest.raises(InputError, match="line 1 looks like a header"):
        read("time (s),roof (cm/s2)\n" + ROWS, unit="g")


@pytest.mark.parametrize("unit", ["ohm", "m/s3", "1e-3 g", "1/1000 g", "g x 0.001"])
def test_a_unit_that_cannot_be_converted_is_not_overruled_by_a_hint(read, unit):
    text = f"t (s),roof ({unit})\n0,1\n1,2\n"
    (trace,) = read(text, unit="g")
    assert (trace.quantity, trace.unit, trace.peak) == ("other", unit, 2)
    with pytest.raises(InputError, match=f"roof is in '{unit}'"):
        read(text, unit="g", channels=saved(roof="g"))


def test_everything_that_lacks_is_asked_for_at_once(read):
    files = {
        "a.csv": "time,roof\n01/02/2024 10:00:00.0,1\n01/02/2024 10:00:00.5,2\n",
        "b.csv": "base (g)\n1\n2\n",
    }
    with pytest.raises(
        NeedsInput, match=r"b\.csv: needs the unit for roof; and the sample rate"
    ) as asked:
        read(files)
    assert set(asked.value.lacks) == {"unit", "date_order", "timezone", "rate"}


@pytest.mark.parametrize(
    "title",
    [
        "Units: g x 0.001",
        "Units: g x 2",
        "Units: g (×1000)",
        "Acceleration in cm/s2 * 100",
        "Scale factor: 1/1000",
        "Scale factor: 1000",
        "Scale factor,1.5",
        "Scale factor: 1e-3",
        "Multiply all values by 0.01",
    ],
)
@pytest.mark.parametrize("header", [HEADER, "time (s),base,roof\n"])
def test_a_scale_in_a_title_is_not_dropped(read, title, header):
    with pytest.raises(InputError, match="its title says"):
        read(f"{title}\n{header}{ROWS}", unit="g")


@pytest.mark.parametrize(
    "title",
    ["Units: g/10", "Units: 1e-3 g", "Multiplier: 2 V/g"],
)
def test_a_raw_unit_in_a_title_yields_only_to_a_columns_own(read, title):
    with pytest.raises(InputError, match="its title says"):
        read(f"{title}\ntime (s),base,roof\n{ROWS}", unit="g", channels=saved(roof="g"))
    base, _ = read(f"{title}\n{CLEAN}")
    np.testing.assert_allclose(base.values, BASE * G)


@pytest.mark.parametrize(
    "title",
    [
        *("Scale factor: 1", "Scale factor: 1.000", "Unit: 12", "Unit: C"),
        *("Acceleration in V direction", "Acceleration in N-S direction", "Acceleration in N"),
    ],
)
def test_a_title_that_scales_nothing_is_passed_over(read, title):
    base, _ = read(f"{title}\ntime (s),base,roof\n{ROWS}", unit="g")
    np.testing.assert_allclose(base.values, BASE * G)


@pytest.mark.parametrize("heading", ["acc (g) x 1000", "acc [mg]/10", "acc (g*100)"])
def test_a_scale_in_a_heading_is_not_dropped(read, heading):
    with pytest.raises(InputError, match="cannot be converted"):
        read({"roof.csv": f"t (s),{heading}\n0,1\n1,2\n"}, unit="g", channels=saved(roof="g"))


def test_a_short_unit_counts_where_the_structure_names_the_rest(read):
    text = "time_s,roof_g,base MG,wall_g,col,col_g\n0,1,1,1,1,1\n0.5,1,1,1,1,1\n"
    traces = read(
        text, unit="gal", channels=saved(**dict.fromkeys(["roof", "base", "wall", "wall_g", "col"]))
    )
    peaks = {trace.name: trace.peak for trace in traces}
    assert peaks == pytest.approx(
        {"roof": G, "base": G / 1000, "wall_g": 0.01, "col": 0.01, "col_g": 0.01}
    )


@pytest.mark.parametrize(
    ("title", "quantity", "peak"),
    [
        ("# units = counts", "counts", 2),
        ("Units: mV (24 bit)", "voltage", 0.002),
        ("Units: cm per s2", "acceleration", 0.02),
        ("Acceleration in V", "voltage", 2),
    ],
)
def test_a_unit_in_a_title_is_not_overruled_by_a_hint(read, title, quantity, peak):
    (trace,) = read(f"{title}\nt (s),roof\n0,1\n0.5,2\n", unit="g")
    assert (trace.quantity, trace.peak) == (quantity, peak)


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("t,roof (N),force (N)", {"roof (N)": "acceleration", "force": "force"}),
        ("t,acc (V),acc (E)", {"acc (V)": "acceleration", "acc (E)": "acceleration"}),
        ("t,acc (N),acc (V)", {"acc (N)": "acceleration", "acc (V)": "acceleration"}),
        ("t,acc (V) (g),acc (N) [g]", {"acc (V)": "acceleration", "acc (N)": "acceleration"}),
        ("t,acc (V),b\ns,g,g", {"acc (V)": "acceleration", "b": "acceleration"}),
        ("Units: g\nt,a (V),b", {"a (V)": "acceleration", "b": "acceleration"}),
        ("t,roof (E),battery (V)", {"roof (E)": "acceleration", "battery": "voltage"}),
        ("t,roof (V),base (V)", {"roof": "voltage", "base": "voltage"}),
        ("t,deck (L),deck (C)", {"deck (L)": "acceleration", "deck (C)": "acceleration"}),
        ("t,jack,air\ns,N,degC", {"jack": "force", "air": "temperature"}),
        ("t,roof (g),roof (mm)", {"roof (g)": "acceleration", "roof (mm)": "displacement"}),
        ("t,acc (g),acc (g)", {"acc #1": "acceleration", "acc #2": "acceleration"}),
    ],
)
def test_a_letter_in_brackets_is_a_unit_or_a_direction(read, header, expected):
    traces = read(f"{header}\n{ROWS}", unit="g")
    assert {trace.name: trace.quantity for trace in traces} == expected


def test_a_list_of_stations_beside_a_record_is_passed_over(read):
    files = {"stations.csv": "name,height (m)\nbase,0\nthird,9.5\nroof,21\n", "record.csv": CLEAN}
    assert [trace.name for trace in read(files)] == ["base", "roof"]
