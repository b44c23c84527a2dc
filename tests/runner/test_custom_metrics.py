"""A user's own metric, from its registration to the results, the tables and the report."""

import csv
import json
import sys
import textwrap
import threading
from functools import partial
from types import ModuleType

import numpy as np
import pytest
import yaml

import bench
from bench.metrics import custom
from bench.metrics.classification import compute_balanced_error
from bench.metrics.forecast_errors import compute_crps, compute_errors, compute_loss
from bench.results.runs import read_runs
from bench.utils.definitions import hash_definition

TASK = "rossler-a/regime"
METRIC_FILE = """
    import numpy as np
    import bench

    SCALE = {scale}

    @bench.register_metric("forecast")
    def mean_error(truth, prediction):
        print("not JSON")
        return SCALE * np.mean(abs(prediction - truth))
"""


@pytest.fixture(autouse=True)
def _use_empty_registry(monkeypatch):
    monkeypatch.setattr(custom, "_registries", [{}])


@pytest.fixture
def run_quick(run):
    return partial(run, task=TASK, suite="quick")


def write_metric_file(directory, source=METRIC_FILE, scale=1):
    path = directory / "metrics.py"
    path.write_text(textwrap.dedent(source).format(scale=scale))
    return path


def compute_window_loss(truth, prediction, sigma):
    return compute_loss(compute_errors(prediction, truth, sigma))


def assert_equals_built_in(result, name, built_in_name):
    values = result.custom_metrics[name]
    assert values.value == pytest.approx(result.get_value(built_in_name))
    assert result.get_interval(built_in_name) is not None
    assert values.interval == pytest.approx(result.get_interval(built_in_name))


def test_forecast_metric_is_aggregated_like_the_built_in_loss(run_quick):
    bench.register_metric("forecast", name="my_loss")(compute_window_loss)
    noise_tasks = [f"{group}/noise" for group in ("rossler-a", "chua-a", "lorenz-84-a")]
    results = run_quick("persistence", task=["regime", *noise_tasks], metrics="my_loss")
    for result in results:
        assert_equals_built_in(result, "my_loss", "loss_ood")
    for level in (None, "regime"):
        actual, expected = (results.score(figure=n, level=level) for n in ("my_loss", "loss_ood"))
        assert (actual.mean, *actual.interval) == pytest.approx((expected.mean, *expected.interval))
    frame = results.to_frame()
    np.testing.assert_allclose(frame["custom_metrics.my_loss.value"], frame["loss_ood"])


def test_interval_is_widened_for_overlapping_windows(run, task_file, tmp_path):
    for name, frequency in (("cold", 0.2), ("warm", 0.3)):
        np.savetxt(tmp_path / f"{name}.csv", np.sin(frequency * np.arange(2000)))
    path = task_file("regime", {"files": "cold.csv"}, {"files": "warm.csv"}, context=50, horizon=8)
    metric = bench.register_metric("forecast")(compute_window_loss)
    (result,) = run("persistence", path, metrics=metric)
    assert_equals_built_in(result, "compute_window_loss", "loss_ood")


def test_quantile_metric_applies_only_to_probabilistic_models(run_quick, adapter):
    @bench.register_metric("forecast")
    def my_crps(truth, prediction, quantiles, sigma, context):
        assert context.shape == (512, 3)
        return compute_loss(compute_crps(quantiles, truth, sigma))

    path = adapter("return Forecast.from_samples(held[:, None] + np.arange(5)[:, None, None])")
    results = run_quick([path, "persistence"], metrics=[my_crps])
    assert_equals_built_in(results[0], "my_crps", "crps_ood")
    assert results[1].custom_metrics == {}
    assert results.score("persistence", "my_crps") is None


@pytest.mark.slow
@pytest.mark.parametrize("scoring", ["auto", "pooled"])
def test_decoding_metric_equals_the_built_in_loss(run, tmp_path, scoring):
    @bench.register_metric("decode")
    def my_loss(truth, prediction, sample_weight):
        return compute_balanced_error(prediction, truth, sample_weight)

    @bench.register_metric("decode")
    def trial_count(truth, prediction):
        return len(truth)

    task = {"kind": "decode", "domain": "eeg-sim", "level": "initial-condition", "regret": False}
    task |= {"train": {"dataset": "eeg-sim", "subjects": [1, 2, 3, 4, 5], "runs": [1]}}
    task["train"] |= {"state": "open", "channels": ["C3", "C4"]}
    task |= {"test": {"runs": [2]}, "labels": ["left_hand", "right_hand"], "scoring": scoring}
    task |= {"epochs": {"paradigm": "cued", "length": 2}}
    (tmp_path / "task.yaml").write_text(yaml.safe_dump(task))
    (result,) = run("bandpower", tmp_path / "task.yaml", metrics=[my_loss, trial_count])
    assert_equals_built_in(result, "my_loss", "loss_ood")
    average = sum if scoring == "pooled" else np.mean
    expected_count = average([fold.windows for fold in result.folds])
    assert result.custom_metrics["trial_count"].value == pytest.approx(expected_count)


def test_metric_cannot_alter_other_values(run_quick, tmp_path):
    @bench.register_metric("forecast")
    def overwriting(truth, prediction, sigma):
        prediction[:], sigma[:] = truth, 1e9
        return 0

    bench.register_metric("forecast", name="my_loss")(compute_window_loss)
    (result,) = run_quick("persistence", metrics=["overwriting", "my_loss"])
    (plain,) = run_quick("persistence", out=tmp_path / "plain")
    assert (result.skill, result.folds) == (plain.skill, plain.folds)
    assert_equals_built_in(result, "my_loss", "loss_ood")


@pytest.mark.slow
def test_command_shows_new_and_changed_metrics(run_command, tmp_path):
    arguments = "run", "--suite", "quick", "--task", TASK, "--model", "persistence"
    run_command(*arguments, "--model", "mean")
    values = []
    for scale in (1, 2):
        path = write_metric_file(tmp_path, scale=scale)
        (result,) = json.loads(run_command(*arguments, "--metric", path, "--json").out)
        assert result["cached"]
        values.append(result["custom_metrics"]["mean_error"])
    assert values[1]["value"] == pytest.approx(2 * values[0]["value"])
    assert values[1]["fingerprint"] != values[0]["fingerprint"]
    value, (low, high) = values[1]["value"], values[1]["interval"]
    output = run_command(*arguments, "--metric", path).out
    assert f"{value:.2f} [{low:.2f}, {high:.2f}]" in output.partition("metric mean_error")[2]
    assert custom.get_custom_metrics() == {}

    run_command(*arguments)  # keeps the stored metric
    assert not list((tmp_path / "runs").rglob("@superseded"))
    run_command("submit", "runs")
    submitted = [path.read_text() for path in (tmp_path / "submissions").rglob("regime.json")]
    assert submitted
    assert not any("mean_error" in text for text in submitted)

    # The other model gets the first definition, which must not share a table with the second.
    run_command(*arguments[:-1], "mean", "--metric", write_metric_file(tmp_path))
    (results,) = read_runs([tmp_path / "runs"]).leaderboards.values()
    with pytest.raises(bench.InputError, match=r"mean_error \("):
        results.score("mean", "mean_error")
    run_command("report", "--export", "tables")
    assert (tmp_path / "report.html").read_text().count("<caption>Custom metric mean_error (") == 2
    (table,) = (tmp_path / "tables").glob(f"*{values[1]['fingerprint'][:7]}*.csv")
    (row,) = csv.DictReader(table.read_text().splitlines())
    assert row["mean"] == ""
    assert [float(row[f"persistence{end}"]) for end in ("", " low", " high")] == [value, low, high]


def test_comparison_scores_both_arms(run_quick):
    metric = bench.register_metric("forecast", name="my_loss")(compute_window_loss)
    results = run_quick("persistence", features="standard", compare=True, metrics=metric)
    assert [result.features for result in results] == [None, "standard"]
    assert results[1].skill_gain is not None
    for result in results:
        assert_equals_built_in(result, "my_loss", "loss_ood")


def test_diverged_forecast_has_no_value(run_command, adapter, tmp_path):
    arguments = "--model", adapter("held[:, -1] = np.inf"), "--metric", write_metric_file(tmp_path)
    assert "not finite" in run_command("run", "--suite", "quick", "--task", TASK, *arguments).out


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "SCALE * ",
            "1 // 0 * ",
            "ZeroDivisionError: integer division or modulo by zero (metrics.py",
        ),
        ("np.mean(", "(", "one real number; got the shape (256, 3)"),
        ("return", "_ =", "one real number; got None"),
        ("def mean_error", "def skill", "the metric name 'skill' is built in"),
        ("truth, prediction)", "truth, prediction, labels)", "required argument: 'labels'"),
        ('"forecast"', '"decode"', "is for decode tasks; the selected tasks are forecast"),
        ('("forecast")', "", "requires a kind"),
        ("@bench", "# ", "registers no metric"),
        ("import bench", "import bench(", "SyntaxError"),
    ],
)
def test_invalid_metric_file_is_reported(run_command, tmp_path, old, new, message):
    path = write_metric_file(tmp_path, METRIC_FILE.replace(old, new))
    arguments = "--model", "persistence", "--suite", "quick", "--task", TASK, "--metric", path
    assert message in run_command("run", *arguments, exit_code=2).err


@pytest.mark.parametrize("name", ["loss_ood", "skill_ci", "Skill", "loss-ood", "loss__ood", ""])
def test_name_cannot_shadow_a_built_in_metric(name):
    with pytest.raises(bench.InputError, match="name"):
        bench.register_metric("forecast", name=name)(compute_window_loss)


def test_unknown_or_conflicting_metrics_are_rejected(run_quick, tmp_path):
    bench.register_metric("forecast", name="mean_error")(compute_window_loss)
    for metrics, message in [
        ("mean_eror", "Did you mean 'mean_error'"),
        (np.mean, "registered with bench.register_metric; got 'mean'"),
        (tmp_path / "missing.py", "there is no metric file"),
        (["mean_error", write_metric_file(tmp_path)], "two different metrics"),
    ]:
        with pytest.raises(bench.InputError, match=message):
            run_quick("persistence", metrics=metrics)


def test_fingerprint_covers_helpers_and_constants_but_not_the_location():
    fingerprint_source = partial(hash_metric_source, np=np)
    source = "W = np.ones(2)\ndef helper(x, p=2): return x**p * W\ndef metric(x): return helper(x)"
    edits = [("ones", "zeros"), ("p=2", "p=3"), ("* W", "+ W"), ("helper(x)", "helper(-x)")]
    fingerprints = {fingerprint_source(source.replace(*edit)) for edit in edits}
    assert len(fingerprints | {fingerprint_source(source)}) == len(edits) + 1
    assert fingerprint_source(f"# A comment\nother = 1\n{source}") == fingerprint_source(source)


def hash_metric_source(source, **variables):
    exec(source, namespace := {"__name__": "notebook"} | variables)
    return hash_definition(namespace["metric"])


@pytest.mark.parametrize(
    "source",
    [
        "import functools\n@functools.cache\ndef get(): return 1\ndef metric(x): return get()",
        "class A:\n  @property\n  def a(self): return 1\ndef metric(x): return A().a",
        "class A:\n  def score(self, x): return 1\nmetric = A().score",
        "import functools\nmetric = functools.partial(lambda x, p: x**p, p=1)",
    ],
)
def test_fingerprint_covers_wrapped_functions(source):
    assert hash_metric_source(source) == hash_metric_source(source)
    assert hash_metric_source(source) != hash_metric_source(source.replace("1", "2"))


def test_fingerprint_ignores_the_path_and_unpicklable_globals():
    source = "def metric(x):\n  with lock: return ufunc(x)"
    variables = {"lock": threading.Lock(), "ufunc": np.frompyfunc(abs, 1, 1)}
    fingerprints = {
        hash_metric_source(source, **variables, __file__=path, __name__=path[0])
        for path in ("a.py", "b.py")
    }
    assert len(fingerprints) == 1


def test_fingerprint_covers_a_module_file_but_not_later_imports(tmp_path, monkeypatch):
    module, path = ModuleType("helpers"), tmp_path / "helpers.py"
    module.__file__, module.__package__ = str(path), "helpers"
    monkeypatch.setitem(sys.modules, "helpers", module)
    hash_metric = partial(hash_metric_source, "def metric(x): return h.lazy.A * x", h=module)
    path.write_text("A = 1")
    fingerprint = hash_metric()
    monkeypatch.setitem(sys.modules, "helpers.lazy", ModuleType("helpers.lazy"))
    assert hash_metric() == fingerprint
    path.write_text("A = 2")
    assert hash_metric() != fingerprint


def test_fingerprint_ignores_the_order_of_a_set():
    first, second = map(set, ([0, 8], [8, 0]))
    assert list(first) != list(second)  # they collide in the hash table
    source = "def metric(x): return x in values"
    assert hash_metric_source(source, values=first) == hash_metric_source(source, values=second)
