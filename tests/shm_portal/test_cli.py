import json
import subprocess
import sys

import pytest

from shm_portal.cli import evaluating, main


@pytest.fixture
def run(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["shm-portal", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def damaged(run, tmp_path):
    """The files of the most damaged of six simulated structures."""
    _, out, _ = run("simulate", tmp_path, "--seed", 2, "--json")
    (case,) = [case for case in json.loads(out)["cases"] if case["true_class"] == "severe"]
    return tmp_path / case["structure"], tmp_path / case["record"]


def test_a_simulated_record_is_assessed(run, damaged):
    code, out, _ = run("assess", *damaged, "--json")
    result = json.loads(out)
    assert code == 0
    assert result["damage_class"] in ("moderate", "severe")
    assert result["priority_weight"] > 0.05 and result["model"]["name"] == "hybrid"
    assert result["reason"] in run("assess", *damaged)[1]


def test_the_class_head_is_chosen_on_request(run, damaged):
    index = json.loads(run("assess", *damaged, "--class-head", "apm", "--json")[1])["damage_index"]
    assert index["class_head"] == "apm" and index["head_band"] != "insignificant"


def test_the_class_heads_are_compared_on_a_table(run, tmp_path):
    rows = [f"{n % 3},{'ab'[n % 2]},{n % 2 + n / 100}" for n in range(18)]
    (tmp_path / "tests.csv").write_text("\n".join(["lab,mode,ratio", *rows]))
    options = "--label", "mode", "--group", "lab", "--json"
    report = json.loads(run("compare-heads", tmp_path / "tests.csv", *options)[1])
    assert (report["folds"], report["metrics"]["accuracy"]) == (3, 1)
    assert report["baselines"]["commonest_class"]["accuracy"] == 0.5


def test_an_assessment_is_explained_on_request(run, damaged):
    result = json.loads(run("assess", *damaged, "--explain", "--json")[1])
    (direction,) = result["explanation"]["directions"]
    assert [r["time_s"] for r in direction["resets"]] == [r["time_s"] for r in result["resets"]]
    code, out, _ = run("assess", *damaged, "--explain")
    assert code == 0 and f"{direction['influence'][0]['level_change']:+.2f} classes" in out


def test_inspect_reports_si_values_and_takes_what_the_file_lacks(run, tmp_path):
    path = tmp_path / "bare.csv"
    path.write_text("roof\n" + "\n".join(["0.5", "-1"] * 50) + "\n")
    code, out, err = run("inspect", path, "--json")
    assert (code, out) == (2, "")
    assert err.startswith("bare.csv: ") and "--unit and --rate" in err and err.count("\n") == 1

    (channel,) = json.loads(run("inspect", path, "--unit", "g", "--rate", 50, "--json")[1])[
        "channels"
    ]
    assert (channel["name"], channel["unit"], channel["rate_hz"]) == ("roof", "m/s2", 50)
    assert (channel["samples"], channel["start"], channel["flags"]) == (100, None, ["dead"])
    assert channel["peak"] == pytest.approx(9.80665)


def test_bad_input_exits_2_with_one_line_that_names_the_file(run, damaged, tmp_path):
    structure, record = damaged
    (tmp_path / "other.csv").write_text("time (s),x (g)\n0,1\n0.01,2\n0.02,1\n")
    for arguments, named in [
        (("inspect", tmp_path / "absent.csv"), "absent.csv"),
        (("assess", record, record), record.name),
        (("assess", structure, tmp_path / "other.csv"), "other.csv"),
        (("assess", structure, record, "--weights", tmp_path), tmp_path.name),
    ]:
        code, out, err = run(*arguments)
        assert (code, out, err.count("\n")) == (2, "", 1)
        assert named in err


@pytest.mark.thorough
def test_trained_weights_are_scored_beside_the_baselines(run, damaged, tmp_path, monkeypatch):
    monkeypatch.setattr("inference.hybrid.train.PROBE_CASES", 1)
    monkeypatch.setattr("inference.hybrid.evaluate.BOOSTING_ROUNDS", 5)
    monkeypatch.setitem(evaluating.BASELINE_CASES, "hybrid", 12)
    _, out, _ = run("train", "hybrid", "--out", tmp_path, "--cases", 60, "--epochs", 1, "--json")
    sizes = ("--cases", 6)
    code, scores, _ = run("evaluate", "hybrid", damaged[1], "--weights", tmp_path, *sizes, "--json")
    report = json.loads(scores)
    assert (code, report["weights_sha256"]) == (0, json.loads(out)["sha256"])
    assert set(report["baselines"]) == {"measured_drift", "boosted_trees"}
    for part in (report, report["recorded"]):
        assert sum(layout["cases"] for layout in part["layouts"].values()) == 6
        right = sum(row[grade] for grade, row in part["confusion"].items())
        assert part["metrics"]["accuracy"] == pytest.approx(right / 6, abs=1e-4)


def test_the_stream_model_is_trained_and_scored_as_text(run, tmp_path, monkeypatch):
    monkeypatch.setattr("inference.stream.train.CASES", 6)
    card = json.loads(run("train", "stream", "--out", tmp_path, "--epochs", 2, "--json")[1])
    assert [stage["epochs_run"] for stage in card["training"]["stages"]] == [2, 2, 2]
    weights = card["training"]["merge_weights"]
    assert weights == sorted(weights) and sum(weights) == pytest.approx(1, abs=1e-3)
    code, out, _ = run("evaluate", "stream", "--weights", tmp_path, "--cases", 6)
    assert code == 0 and "plain_lstm" in out and "three-span bridge (1)" in out
    assert max(map(len, out.splitlines())) <= 100


def test_the_shipped_stream_model_beats_the_running_peak_on_what_it_never_saw(run):
    report = json.loads(run("evaluate", "stream", "--seed", 1, "--cases", 12, "--json")[1])
    metrics = report["metrics"]
    assert metrics["rmse"] < min(0.08, report["baselines"]["running_peak"]["rmse"])
    assert 0 < metrics["jacobian_norm"] < metrics["gain_bound"]
    assert {"eight-storey steel frame", "three-span bridge"} <= set(report["structures"])
    assert {"base and roof", "roof only", "base only"} <= set(report["layouts"])


@pytest.mark.thorough
def test_the_forecast_model_is_trained_and_scored_as_text(run, tmp_path, monkeypatch):
    few = {"train.CASES": 12, "heads.CASES": 16, "attribution.SUMMARISED_CASES": 4}
    for name, value in (few | {"trees.DEPTHS": (2,), "trees.TREES": 2, "trees.FOLDS": 2}).items():
        monkeypatch.setattr(f"inference.forecast.{name}", value)
    monkeypatch.setitem(evaluating.BASELINE_CASES, "forecast", 6)
    code, out, _ = run("train", "forecast", "--out", tmp_path, "--epochs", 1)
    assert code == 0 and f"evaluate forecast --weights {tmp_path}" in out
    code, out, _ = run("evaluate", "forecast", "--weights", tmp_path, "--cases", 6)
    assert code == 0 and {"skill", "di_r2", "softmax", "random_forest"} <= set(out.split())


def test_the_shipped_forecast_model_beats_its_baselines(run, monkeypatch):
    monkeypatch.setattr("inference.forecast.heads.compare", lambda *_: {})
    monkeypatch.setitem(evaluating.BASELINE_CASES, "forecast", 36)
    report = json.loads(run("evaluate", "forecast", "--seed", 3, "--cases", 16, "--json")[1])
    assert min(report["metrics"][f"r2_{signal}"] for signal in "uva") > 0.998
    assert report["baselines"]["persistence"]["skill"] < 0
    assert report["baselines"]["linear_autoregression"]["skill"] == 0
    assert min(report["metrics"]["skill"], report["multi_storey"]["metrics"]["skill"]) > 0.2


def test_a_simulated_hall_has_a_file_for_each_rate_which_read_as_one_record(run, tmp_path):
    _, out, _ = run("simulate", tmp_path, "--kind", "timber-hall", "--count", 1, "--json")
    (case,) = json.loads(out)["cases"]
    files = [tmp_path / name for name in case["records"]]
    channels = json.loads(run("inspect", *files, "--json")[1])["channels"]
    assert len(channels) == 16 and len(files) == 4
    assert {round(channel["rate_hz"], 3) for channel in channels} == {200, 100, 50, 0.1}
    measured = json.loads(run("assess", tmp_path / case["structure"], *files, "--json")[1])[
        "measured"
    ]
    assert measured["peak_drift"] == pytest.approx(case["true_peak_drift"], rel=0.3)


def test_a_simulated_tower_has_a_slow_table_and_shows_its_true_modes(run, tmp_path):
    _, out, _ = run("simulate", tmp_path, "--kind", "masonry-tower", "--count", 1, "--json")
    (case,) = json.loads(out)["cases"]
    slow, ambient = (tmp_path / name for name in case["records"])
    found = json.loads(run("modes", ambient, "--json")[1])["modes"]
    assert [m["frequency_hz"] for m in found] == pytest.approx(case["true_frequencies_hz"], 0.01)
    channels = json.loads(run("inspect", slow, "--json")[1])["channels"]
    assert {c["name"]: c["quantity"] for c in channels}["crack_south"] == "displacement"


def test_help_loads_nothing_heavy():
    script = "import sys, shm_portal.cli; print({'torch', 'django', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
