import numpy as np
import pytest

from benchmarks import laboratory_files as make
from domain.errors import InputError

X = np.random.default_rng(0).normal(size=200).round(4)
T = np.arange(200) / 100
INCHES = {"type": 164, "units_code": 7, "length": 39.37007874015748, "force": 0.2248089}
INCHES |= {"temp": 1.8, "temp_offset": 459.67}


def response(values=X, times_s=T, **fields):
    return make.uff_function(values, times_s, **{"ordinate_spec_data_type": 12, **fields})


def test_spectra_are_passed_over_or_refused_by_name(survey):
    spectra = [response(func_type=9, abscissa_spec_data_type=18), response(X * 1j, func_type=4)]
    assert list(survey(make.uff([*spectra, response(id1="roof")]))) == ["roof"]
    with pytest.raises(InputError, match="holds spectra, frequency response functions, and no"):
        survey(make.uff(spectra))


def test_the_label_gives_the_unit_then_the_unit_system_and_else_it_is_asked(survey):
    labelled = response(id1="labelled", ordinate_axis_units_lab="g")
    traces = survey(make.uff([response(id1="before"), INCHES, response(id1="after"), labelled]))
    assert "unit" in traces["before"].lacks
    np.testing.assert_allclose(traces["after"].values, X * 0.0254)
    np.testing.assert_allclose(traces["labelled"].values, X * 9.80665)


def test_channels_that_share_a_description_go_by_node_and_direction(survey):
    points = [(12, 1), (12, -2), (13, 3)]
    traces = survey(make.uff([response(id1="Time", rsp_node=n, rsp_dir=d) for n, d in points]))
    assert {name: t.header.direction for name, t in traces.items()} == {
        "12+X": "+X",
        "12-Y": "-Y",
        "13+Z": "+Z",
    }


def test_functions_with_nothing_to_tell_them_apart_are_still_separate(survey):
    traces = survey(make.uff([response(sign * X, rsp_node=0) for sign in (1, -1)]))
    assert np.array_equal([trace.values for trace in traces.values()], [X, -X])


@pytest.mark.parametrize("storage", [{}, {"ord_data_type": 2}, {"binary": 1}])
def test_an_uneven_abscissa_keeps_its_gap(survey, storage):
    kept = np.r_[0:50, 71:200]
    (trace,) = survey(
        make.uff([response(X[kept], T[kept], abscissa_spacing=0, **storage)])
    ).values()
    assert (trace.rate_hz, len(trace.values), trace.recorded) == (100, 200, len(kept))
    assert np.array_equal(trace.values[kept], X[kept])


def test_the_abscissa_may_start_late_and_be_in_milliseconds(survey):
    late = response(X, T * 1000 + 500, abscissa_axis_units_lab="ms")
    (trace,) = survey(make.uff([late])).values()
    assert (trace.rate_hz, trace.elapsed_start_s) == (100, 0.5)


def test_binary_samples_that_spell_a_delimiter_are_samples(survey):
    values = np.r_[X[:99], np.frombuffer(b"\n    -1\n", "<f8"), X[100:]]
    (trace,) = survey(make.uff([response(values, binary=1)])).values()
    assert np.array_equal(trace.values, values)


def test_a_unit_in_the_windows_code_page_is_asked_for(survey):
    content = make.uff([response(ordinate_axis_units_lab="µm/s²")]).decode().encode("cp1252")
    (trace,) = survey(content, unit="m/s2").values()
    assert "unit" in trace.lacks
    (trace,) = survey(content.replace(b"\n", b"\r\n"), unit="um/s2").values()
    np.testing.assert_allclose(trace.values, X * 1e-6)


def test_a_file_cut_in_its_first_lines_is_not_taken_for_a_table(survey):
    with pytest.raises(InputError, match="damaged UFF"):
        survey(make.uff([response()])[:40])


def test_a_lost_line_is_noticed(survey):
    lines = make.uff([response()]).splitlines(keepends=True)
    with pytest.raises(InputError, match="damaged UFF"):
        survey(b"".join(lines[:20] + lines[21:]))
