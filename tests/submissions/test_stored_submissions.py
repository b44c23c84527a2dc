"""Every stored submission passes its audit, and cheap ones are reproduced by this version."""

import os
import shutil
from pathlib import Path

import pytest

import bench
from bench.metrics.registry import METRICS
from bench.submissions.audit import audit_submission, find_inconsistencies
from bench.submissions.consistency import find_contradictions
from bench.submissions.reader import read_submission
from bench.submissions.sweeps import audit_sweeps
from bench.submissions.tolerances import find_rerun_mismatches

SUBMISSIONS = Path(__file__).parents[2] / "submissions"
needs_recordings = pytest.mark.skipif(
    "BENCH_DATA" not in os.environ, reason="BENCH_DATA is not set"
)


@pytest.mark.parametrize(
    ("model", "task"),
    [
        ("parrot", "attractor/a6-rossler/1-to-2"),
        ("ols", "extrapolation/kepler"),
        ("bandpower", "eeg-sim/imagery-new-run"),
        ("persistence", "eeg-sim/forecast-open-to-closed"),
        pytest.param("bandpower", "emotiv/eyes-control-to-epilepsy", marks=needs_recordings),
        pytest.param("bandpower", "muse/p300-new-day", marks=needs_recordings),
    ],
)
def test_rerun_matches_the_stored_result(run, model, task):
    results = read_submission(SUBMISSIONS / model).results.values()
    (stored,) = (result for result in results if result.task == task)
    assert find_rerun_mismatches([(stored, run(model, task, suite="core-v1")[0])]) == []


@pytest.mark.parametrize("directory", sorted(SUBMISSIONS.glob("*/")), ids=lambda path: path.name)
def test_stored_submission_loads_and_passes_its_audit(directory):
    submission = read_submission(directory)
    assert [*audit_submission(submission), *find_contradictions(submission)] == []
    assert audit_sweeps(submission) == []
    for result in submission.results.values():
        metrics = [m for m in METRICS.values() if result.get_value(m.name) is not None]
        assert [metric.name for metric in metrics if result.kind not in metric.kinds] == []


def test_a_released_submission_keeps_its_results_when_version_2_is_added(
    run, tmp_path, skip_staged_run
):
    released = Path(__file__).parent / "released/submissions/persistence"
    directory = shutil.copytree(released, tmp_path / "submissions/persistence")
    stored = read_submission(directory).results
    run("persistence", "rossler-a/regime")
    bench.submit(tmp_path / "runs", directory.parent)
    merged = read_submission(directory)
    assert len(merged.results) == len(stored) + 1
    assert {name: merged.results[name] for name in stored} == stored
    assert list(find_inconsistencies(merged)) == []
