"""Which diagnoses a submission keeps when a run adds others."""

import shutil

import pytest

import bench
from bench.results.store import ResultStore
from bench.results.study_schema import Diagnosis, Diagnostic
from bench.submissions.reader import read_submission


def build_diagnosis(numbers, finding="stored", status="ok", **fields):
    diagnostics = [
        Diagnostic(number=number, title="Title", status=status, findings=[finding])
        for number in numbers
    ]
    return Diagnosis(
        model="persistence",
        domain="dynamics",
        kind="forecast",
        suite="core",
        suite_version=2,
        seed=0,
        diagnostics=diagnostics,
        criteria=[],
        **fields,
    )


@pytest.fixture
def submit_diagnoses(run, tmp_path, skip_staged_run):
    """Submit a run directory with only these diagnoses, and return those of the submission."""
    run("persistence", "rossler-a/regime")
    run_directory, submissions_directory = tmp_path / "runs", tmp_path / "submissions"

    def submit(*diagnoses):
        shutil.rmtree(run_directory / "studies", ignore_errors=True)
        for index, diagnosis in enumerate(diagnoses):
            ResultStore(run_directory).save_study(diagnosis, f"diagnosis-{index}")
        bench.submit(run_directory, submissions_directory)
        return read_submission(submissions_directory / "persistence").studies

    return submit


@pytest.mark.parametrize(
    "partial",
    [
        build_diagnosis([2], "added"),
        build_diagnosis([1, 2], "added", status="failed"),
        build_diagnosis([1, 2], "added", skip_trained_arms=True),
    ],
    ids=["fewer diagnostics", "failed diagnostics", "fewer arms"],
)
def test_partial_diagnosis_does_not_replace_a_complete_one(submit_diagnoses, partial):
    complete = build_diagnosis([1, 2])
    assert submit_diagnoses(partial) == [partial]
    assert submit_diagnoses(complete) == [complete]
    assert submit_diagnoses(partial) == [complete]
    assert submit_diagnoses(partial, complete) == [complete]


def test_rerun_replaces_a_diagnosis_and_keeps_one_with_other_diagnostics(submit_diagnoses):
    first, second, rerun = build_diagnosis([1]), build_diagnosis([2]), build_diagnosis([1], "added")
    submit_diagnoses(first)
    assert submit_diagnoses(second) == [first, second]
    assert submit_diagnoses(rerun) == [second, rerun]
