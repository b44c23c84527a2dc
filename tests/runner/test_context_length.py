"""`context`: the same futures in task groups, and results that are separate from the standard."""

import json
import re

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import bench
from bench.evaluators.forecasting.evaluator import build_folds
from bench.results.runs import read_runs
from bench.spec.registry import select_tasks

GROUP_TASK = "rossler-a/regime"
UNGROUPED_TASK = "a2-rabinovich-fabrikant/1-to-4"


def build_first_fold(task, context=None):
    selection = select_tasks("quick" if task == GROUP_TASK else "core", task=task, context=context)
    return build_folds(selection.tasks[0], selection.suite, seed=0)[0]


def write_recorded_group(directory):
    for name, frequency in (("target", 0.2), ("source", 0.3)):
        np.savetxt(directory / f"{name}.csv", np.sin(frequency * np.arange(3000)))
    group = {"kind": "forecast", "domain": "dynamics", "context": 100, "horizon": 16}
    group |= {"target": {"files": "target.csv"}, "sources": {"regime": {"files": "source.csv"}}}
    (directory / "group.yaml").write_text(yaml.safe_dump(group))
    return directory / "group.yaml"


@given(st.integers(65, 511) | st.sampled_from([513, 700]))
def test_group_keeps_its_futures_and_target_samples(context):
    standard, resized = build_first_fold(GROUP_TASK), build_first_fold(GROUP_TASK, context)
    for split in ("out_of_distribution", "reference"):
        expected, actual = (getattr(fold, split).load() for fold in (standard, resized))
        assert (actual.context, actual.horizon) == (context, expected.horizon)
        assert np.isfinite(actual.observed).all()
        np.testing.assert_array_equal(actual.clean[:, context:], expected.clean[:, 512:])
        np.testing.assert_array_equal(
            actual.observed[:, context - 64 :], expected.observed[:, 448:]
        )
    train = resized.train[0].load()
    assert (train.context, train.observed.shape[1]) == (context, max(context, 512) + 256)


def test_shorter_context_outside_a_group_is_the_end_of_the_standard_one():
    standard, resized = (build_first_fold(UNGROUPED_TASK, context) for context in (None, 100))
    for split in ("out_of_distribution", "unswitched"):
        expected, actual = (getattr(fold, split).load() for fold in (standard, resized))
        np.testing.assert_array_equal(actual.observed, expected.observed[:, 412:])


@pytest.mark.parametrize("context", [100, 600])
def test_model_receives_the_context_length(run, adapter, context):
    path = adapter(f"assert context.shape[1] == self.target_length == {context}")
    (result,) = run(path, UNGROUPED_TASK, context=context)
    assert result.status == "ok", result.error


@pytest.mark.parametrize(
    "task", [GROUP_TASK, pytest.param("sim-forecast/other-run", marks=pytest.mark.slow)]
)
def test_model_that_reads_only_the_last_sample_has_the_same_skill(run, task):
    results = [run("persistence", task, suite="quick", context=n)[0] for n in (None, 128, 640)]
    assert [result.suite for result in results] == [
        "quick",
        "quick+context=128",
        "quick+context=640",
    ]
    assert len({(r.test_fingerprint, r.skill, r.skill_reference) for r in results}) == 1
    assert results[0].skill is not None


def test_results_are_stored_reported_and_submitted_separately(run_command, tmp_path):
    arguments = "run", "--model", "parrot", "--suite", "quick", "--task", GROUP_TASK
    output = run_command(*arguments, "--context", 128)
    assert "quick+context=128, which has no leaderboard" in output.err
    assert "--context" in run_command("submit", "runs", exit_code=2).err
    (standard,) = json.loads(run_command(*arguments, "--json").out)
    (resized,) = json.loads(run_command(*arguments, "--context", 128, "--json").out)
    assert (standard["cached"], resized["cached"]) == (False, True)
    assert standard["skill"] != resized["skill"]
    assert (standard["ranked"], resized["ranked"]) == (True, False)
    leaderboards = read_runs([tmp_path / "runs"]).leaderboards
    assert {key.suite: results[0].skill for key, results in leaderboards.items()} == {
        "quick": standard["skill"],
        "quick+context=128": resized["skill"],
    }
    assert not list((tmp_path / "runs").rglob("@superseded"))
    (outcome,) = bench.submit(tmp_path / "runs", tmp_path / "submissions")
    assert outcome.results == 1
    assert "--context" in outcome.left_out[0]


def test_report_states_the_context_length_and_the_coverage_of_the_suite(run, tmp_path):
    run("persistence", GROUP_TASK, suite="quick", context=128)
    path = bench.report(tmp_path / "runs", tmp_path / "report.html", tmp_path / "tables")
    page = path.read_text()
    assert list((tmp_path / "tables").glob("*-forecast-context-128-skill.csv"))
    task_count = len(select_tasks("quick", domain="dynamics", context=128).tasks)
    assert re.search(rf"quick\+context=128, [^<]*: only 1 of its {task_count} tasks", page)


def test_own_tasks_are_stored_separately(run, tmp_path):
    path = write_recorded_group(tmp_path)
    standard, resized = (run("parrot", path, context=context)[0] for context in (None, 80))
    assert (standard.suite, resized.suite) == (None, "own-tasks+context=80")
    assert standard.test_fingerprint == resized.test_fingerprint
    assert not resized.has_built_in_task
    assert len(read_runs([tmp_path / "runs"]).leaderboards) == 2
    assert not list((tmp_path / "runs").rglob("@superseded"))
    with pytest.raises(bench.InputError, match="a score covers one suite"):
        bench.load_results(tmp_path / "runs").score()
    assert run("parrot", [path, GROUP_TASK], suite="quick", context=80).score()
    frame = bench.load_predictions(tmp_path / "runs", suite="own-tasks+context=80")
    assert {context.shape for context in frame.context} == {(80, 1)}
    with pytest.raises(bench.InputError, match="context=200 .* at most 100"):
        run("parrot", path, context=200)


def test_standard_length_is_the_standard_suite():
    selection = select_tasks("quick", context=512)
    assert selection.suite == select_tasks("quick").suite
    assert {task.kind for task in selection.tasks} == {"forecast"}


@pytest.mark.parametrize(
    ("task", "context", "message"),
    [
        (GROUP_TASK, 64, "context=64 is invalid for rossler-a/regime: it must be greater than 64"),
        (GROUP_TASK, 0, "from 1 to 16384; got 0"),
        (GROUP_TASK, 10**6, "from 1 to 16384; got 1000000"),
        (GROUP_TASK, 128.5, "integer .* got 128.5"),
        ("initial-condition/stable-1", 128, "at most 4"),
        ("extrapolation/sine", 128, "applies to forecast tasks; the selected tasks are regress"),
    ],
)
def test_impossible_length_is_rejected(task, context, message):
    with pytest.raises(bench.InputError, match=message):
        select_tasks(task=task, context=context)
