"""`verify` under a time budget, with a clock that advances by one second per task that is run."""

import json
import random
import shutil
from collections import Counter

import pytest

import bench
from bench.errors import InputError
from bench.reporting.site_labels import get_verification_status
from bench.submissions import sample_check
from bench.submissions.reader import compute_text_checksum, read_submission

TASKS = ["a6-rossler/1-to-2", "a6-rossler/2-to-1", "a1-lorenz-84/1-to-2"]


@pytest.fixture(scope="module")
def stored_run(tmp_path_factory):
    """A submission of `persistence`, and its results by task."""
    root = tmp_path_factory.mktemp("budget")
    results = bench.run("persistence", task=TASKS, out=root / "runs")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bench.submissions.writer.check_staged_copy", lambda *arguments: [])
        (outcome,) = bench.submit(root / "runs", root / "submissions")
    return outcome.folder, {result.task: result for result in results}


@pytest.fixture
def directory(stored_run, tmp_path):
    return shutil.copytree(stored_run[0], tmp_path / stored_run[0].name)


@pytest.fixture
def rerun_results(stored_run, monkeypatch):
    """Replace `run` with a lookup in the returned table, whose keys are (task, is fresh seed)."""
    table = {(task, fresh): r for task, r in stored_run[1].items() for fresh in (False, True)}
    started_tasks = []

    def look_up_results(task, seed, **settings):
        started_tasks.extend(task)
        return [table[name, seed != 0] for name in task]

    monkeypatch.setattr(sample_check, "run", look_up_results)
    monkeypatch.setattr("bench.submissions.budget.monotonic", lambda: len(started_tasks))
    return table


def update_reruns(table, is_fresh_seed, compute_fields):
    for key, result in table.items():
        if key[1] == is_fresh_seed:
            table[key] = result.model_copy(update=compute_fields(result))


@pytest.mark.parametrize(
    ("budget", "counts", "unchecked", "label"),
    [
        (2, (2, 0), ["memorization test of 2 of 2", "rerun of 1 of 3"], "partly verified"),
        (4, (3, 1), ["memorization test of 2 of 3"], "partly verified"),
        (6, (3, 3), [], "fully verified"),
    ],
)
def test_unfinished_checks_are_reported(directory, rerun_results, budget, counts, unchecked, label):
    verification = bench.verify(directory, budget=budget)
    assert verification.passed
    assert (len(verification.rerun), len(verification.fresh_seeds)) == counts
    assert verification.unchecked == [f"the {check} tasks" for check in unchecked]
    assert get_verification_status(read_submission(directory)).label == label


def test_budget_that_ends_before_any_rerun_does_not_pass(directory, invoke_command):
    invocation = invoke_command("verify", directory, "--budget=1e-9")
    assert invocation.exit_code == 1
    assert "FAILED the budget of 1e-09 s ended before any rerun" in invocation.stdout
    assert "Not checked within the budget: the rerun of 3 of 3 tasks." in invocation.stdout
    assert "Not checked within the budget: every score of " in invocation.stdout
    assert not (directory / "verification.json").exists()


def test_only_a_failure_replaces_a_record_that_covers_more(directory, rerun_results):
    complete = bench.verify(directory)
    assert bench.verify(directory, budget=1).passed
    assert bench.verify(directory, sample=1).passed
    assert read_submission(directory).verification == complete
    update_reruns(rerun_results, False, lambda result: {"loss_ood": result.loss_ood + 0.1})
    assert bench.verify(directory, sample=1) == read_submission(directory).verification != complete


def test_submitted_timings_do_not_affect_the_sample(directory, rerun_results):
    manifest = json.loads((directory / "submission.json").read_text())
    name = next(name for name in manifest["files"] if name.endswith(f"{TASKS[0]}.json"))
    fields = json.loads((directory / name).read_text())
    fields["provenance"]["seconds"] = 1e9
    (directory / name).write_text(json.dumps(fields))
    manifest["files"][name] = compute_text_checksum((directory / name).read_bytes())
    (directory / "submission.json").write_text(json.dumps(manifest))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sample_check, "_system_rng", random.Random(0))
        counts = Counter(
            task for _ in range(24) for task in bench.verify(directory, budget=1).rerun
        )
    assert counts.total() == 24
    assert len(counts) == 3
    assert min(counts.values()) >= 4


def test_skill_drop_without_its_follow_up_does_not_pass(directory, rerun_results):
    update_reruns(rerun_results, True, lambda result: {"skill": result.skill - 1})
    verification = bench.verify(directory, budget=7)
    assert not verification.passed
    assert all("Increase the budget" in problem for problem in verification.problems)
    assert not (directory / "verification.json").exists()
    assert "memorised" in bench.verify(directory, budget=100).problems[0]


def test_inconclusive_difference_without_its_follow_up_does_not_pass(directory, rerun_results):
    update_reruns(rerun_results, False, lambda result: {"loss_ood": result.loss_ood + 0.01})
    update_reruns(
        rerun_results,
        False,
        lambda result: {"provenance": result.provenance.model_copy(update={"device": "cuda"})},
    )
    (problem,) = bench.verify(directory, budget=1).problems
    assert "a loss differs from its rerun's, and the budget ended" in problem


@pytest.mark.parametrize("budget", [0, -1, float("nan"), float("inf")])
def test_invalid_budget_is_refused(directory, budget):
    with pytest.raises(InputError, match=f"budget must be a positive.*got {budget}"):
        bench.verify(directory, budget=budget)
