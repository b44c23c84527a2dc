"""Every number of a submitted result is compared with its rerun, and scores as the run did."""

import json
import re
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import bench
from bench.metrics.registry import METRICS
from bench.results.collection import FOLD_GROUPS, SCORED_METRICS, Results
from bench.results.schema import Result
from bench.submissions.audit import find_inconsistencies
from bench.submissions.consistency import find_contradictions
from bench.submissions.reader import compute_text_checksum, read_submission
from bench.submissions.serialization import serialize_result
from bench.submissions.tolerances import find_rerun_mismatches

ADAPTER = """
import numpy as np, bench

class Model(bench.Forecaster):
    card = bench.ModelCard(name="model")

    def forecast(self, context, horizon, sensors):
        if context.shape[2] == 6:
            raise ValueError("too many channels")
        point = np.repeat(context[:, -1:], horizon, axis=1)
        return bench.Forecast(point, point[..., None] + np.linspace(-1, 1, 9))
"""
TASKS = ["noise/white-0.1", "attractor/a6-rossler/1-to-2", "attractor/a11-coupled-rossler/1-to-2"]


@pytest.fixture(scope="module")
def run_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("metrics")
    (directory / "model.py").write_text(ADAPTER)
    return directory


@pytest.fixture(scope="module")
def results(run_directory):
    forecasts = bench.run(run_directory / "model.py", task=TASKS, out=run_directory / "runs")
    others = bench.run("ols", task="extrapolation/sine", out=run_directory / "other")
    return {result.task: result for result in (*forecasts, *others)}


@pytest.fixture
def submission_directory(run_directory, results, tmp_path, skip_staged_run):
    return bench.submit(run_directory / "runs", tmp_path)[0].folder


def iter_leaves(container):
    for key, value in container.items() if isinstance(container, dict) else enumerate(container):
        if isinstance(value, dict | list) and key != "provenance":
            yield from iter_leaves(value)
        elif isinstance(value, float | bool) and key != "cached":
            yield container, key


def compare_fields(fields, rerun):
    return find_rerun_mismatches([(Result.model_validate(fields), rerun)])


@pytest.mark.parametrize("task", [*TASKS[:2], "extrapolation/sine"])
def test_edit_of_any_number_or_flag_is_detected(results, task):
    fields = json.loads(serialize_result(results[task]))
    assert compare_fields(fields, results[task]) == []
    for container, key in list(iter_leaves(fields)):
        value = container[key]
        container[key] = not value if isinstance(value, bool) else value + 0.1 * max(1, abs(value))
        assert compare_fields(fields, results[task]), key
        container[key] = value


@pytest.mark.parametrize("name", ["by_lead", "vpt", "crps_ood", "loss_step", "vpt_smape"])
def test_omitted_fold_metric_is_detected(results, name):
    fields = json.loads(serialize_result(results[TASKS[0]]))
    for fold in fields["folds"]:
        del fold[name]
    assert re.search(rf"{name}\S* is missing", compare_fields(fields, results[TASKS[0]])[0])


def test_field_that_is_no_metric_is_compared_up_to_its_rounding(results):
    rerun = results[TASKS[0]].model_copy(update={"training_trials": 4514 + 1 / 22})
    fields = json.loads(serialize_result(rerun))
    assert compare_fields(fields, rerun) == []
    assert compare_fields(fields | {"training_trials": 4514.05}, rerun)


def test_loss_moved_between_folds_of_a_network_is_detected(results):
    rerun = results[TASKS[0]].model_copy(update={"fitted": True, "random_fit": True})
    fields = json.loads(serialize_result(rerun))
    fields["folds"][0]["loss_ood"] -= 0.005
    fields["folds"][1]["loss_ood"] += 0.005
    (problem,) = compare_fields(fields, rerun)
    assert f"in {rerun.folds[0].system}, its loss_ood is" in problem


def test_submission_has_the_same_scores_as_its_run(results, submission_directory):
    submitted = Results(
        r for r in read_submission(submission_directory).results.values() if r.status == "ok"
    )
    original = Results(results[result.task] for result in submitted)
    assert submitted.score(figure="crps_ood")
    for metric, group in product(SCORED_METRICS, FOLD_GROUPS):
        actual, expected = (r.score(figure=metric, group=group) for r in (submitted, original))
        assert (actual is None) == (expected is None)
        if expected:
            values = [[score.mean, *(score.interval or ())] for score in (actual, expected)]
            np.testing.assert_allclose(*values, atol=1e-5)


def test_verify_detects_an_edited_vpt_and_an_edited_baseline_of_a_failed_task(
    results, submission_directory
):
    assert results[TASKS[2]].status == "failed"
    assert bench.verify(submission_directory, everything=True).passed
    manifest = json.loads((submission_directory / "submission.json").read_text())
    for task in TASKS[1:]:
        path = submission_directory / (name := f"results/core/seed-0/{task}.json")
        fields = json.loads(path.read_text())
        if fields["status"] == "ok":
            fields["vpt"] = fields["folds"][0]["vpt"] = fields["vpt"] + 1
        else:
            fields["folds"][0]["loss_baseline"] = 1.0
        path.write_text(json.dumps(fields))
        manifest["files"][name] = compute_text_checksum(path.read_bytes())
    (submission_directory / "submission.json").write_text(json.dumps(manifest))
    problems = "\n".join(bench.verify(submission_directory, everything=True).problems)
    assert f"{TASKS[1]}: its vpt is" in problems
    assert f"{TASKS[2]}: it was scored on other data" in problems


def test_contradictions_are_detected_without_a_rerun(results, submission_directory):
    submission, result = read_submission(submission_directory), results[TASKS[0]]
    for changes, message in [
        ({"loss_ood_ci": (0.0, 0.1)}, "the interval of its loss_ood"),
        ({"skill_gain": 0.5}, "its skill_gain should be None"),
        ({"switch": True}, "its switch should be False"),
        ({"folds": [f.model_copy(update={"vpt": 300}) for f in result.folds]}, "its vpt reaches"),
        ({"folds": [f.model_copy(update={"by_lead": {1: 0}}) for f in result.folds]}, "of by_lead"),
    ]:
        edited = replace(submission, results={"edited": result.model_copy(update=changes)})
        assert message in "\n".join(find_contradictions(edited))


@pytest.mark.parametrize(
    ("task", "changes", "message"),
    [
        (TASKS[0], {"vpt": 299}, "its vpt is not the mean over its folds"),
        (TASKS[0], {"crps_ood": 0}, "its crps_ood is not the mean over its folds"),
        (TASKS[0], {"auroc_ood": 1}, "its auroc_ood is not the mean over its folds"),
        (TASKS[2], {"skill": 1}, "its status is failed, but it has scores"),
        (TASKS[2], {"skill_ci": (0, 1)}, "its status is failed, but it has scores"),
    ],
)
def test_audit_detects_task_metrics_that_contradict_the_folds(
    submission_directory, task, changes, message
):
    submission = read_submission(submission_directory)
    name = f"results/core/seed-0/{task}.json"
    edited = submission.results | {name: submission.results[name].replace(**changes)}
    assert list(find_inconsistencies(replace(submission, results=edited))) == [f"{task}: {message}"]


def test_optional_metric_may_be_omitted_but_is_verified_if_present(results, monkeypatch):
    rerun = results[TASKS[0]]
    fields = json.loads(serialize_result(rerun))
    del fields["crps_id"], fields["crps_id_ci"]
    assert "crps_id is missing" in compare_fields(fields, rerun)[0]
    monkeypatch.setitem(METRICS, "crps_id", replace(METRICS["crps_id"], is_optional=True))
    assert compare_fields(fields, rerun) == []
    assert "its crps_id is 0," in compare_fields(fields | {"crps_id": 0}, rerun)[0]
