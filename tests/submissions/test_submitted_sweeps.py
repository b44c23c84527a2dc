"""A leaderboard's sweep, from its run to its verification, and incremental verification."""

import json
import shutil
from pathlib import Path

import pytest

import bench
from bench.errors import InputError
from bench.results import leaderboard_sweep
from bench.results.collection import LeaderboardKey
from bench.results.leaderboard_sweep import SweepProtocol, get_scaling_summary
from bench.studies.scaling.refit import refit_sweep
from bench.submissions import sample_check
from bench.submissions.audit import audit_submission
from bench.submissions.parts import get_verified_parts
from bench.submissions.reader import compute_text_checksum, read_submission
from bench.submissions.serialization import serialize_study
from bench.submissions.sweeps import audit_sweeps

KEY = LeaderboardKey("dynamics", "forecast", "core", 2, 0)
CONTEXT_LENGTHS = (64, 128, 256, 512)
TASK = "chua-a/initial-condition"
STUDY_FILE = "studies/scaling-1.json"
RELEASED_SUBMISSION = Path(__file__).parent / "released/submissions/persistence"


@pytest.fixture(scope="module", autouse=True)
def small_protocol():
    """Reduce the protocol on dynamics to five systems and four points."""
    tasks = leaderboard_sweep.list_sweep_tasks("dynamics", "forecast")[:5]
    protocol = SweepProtocol("initial-condition", {"data": (), "context": CONTEXT_LENGTHS})
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(leaderboard_sweep.SWEEP_PROTOCOLS, ("dynamics", "forecast"), protocol)
        for module in ("results.leaderboard_sweep", "studies.scaling.leaderboard"):
            patch.setattr(f"bench.{module}.list_sweep_tasks", lambda *key: tasks)
        patch.setattr(sample_check.SampleCheck, "detect_memorization", lambda check: [])
        yield


@pytest.fixture(scope="module")
def root(small_protocol, tmp_path_factory):
    """A verified submission, to which a sweep was then added from another run directory."""
    root = tmp_path_factory.mktemp("sweeps")
    bench.run("parrot", suite="quick", task=TASK, out=root / "runs")
    bench.submit(root / "runs", root / "submissions")
    assert bench.verify(root / "submissions/parrot").passed
    bench.sweep_leaderboard("parrot", out=root / "sweep-runs")
    bench.submit(root / "sweep-runs", root / "submissions")
    return root


@pytest.fixture
def directory(root, tmp_path):
    return shutil.copytree(root / "submissions/parrot", tmp_path / "submissions/parrot")


@pytest.fixture
def sweep(root):
    (study,) = read_submission(root / "submissions/parrot").studies
    return study


def replace_file(directory, name, content):
    """Write a file and its checksum."""
    (directory / name).write_bytes(content)
    manifest = json.loads((directory / "submission.json").read_text())
    manifest["files"][name] = compute_text_checksum(content)
    (directory / "submission.json").write_text(json.dumps(manifest))


def test_summary_has_the_exponent_of_the_out_of_distribution_loss(sweep):
    summary = get_scaling_summary([sweep], KEY)
    assert (summary.axis, summary.verdict) == ("context", sweep.panels[0].series[1].fit.verdict)
    assert 0 < summary.interval[0] < summary.exponent < summary.interval[1]
    assert "from 64 to 512 samples of context" in summary.description


def test_summary_ignores_every_other_sweep_and_leaderboard(sweep):
    updates = [
        *({"suite": "quick"}, {"suite_version": 1}, {"seed": 1}, {"leaderboard": False}),
        {"runs": [run for run in sweep.runs if run.task != TASK]},
        {"runs": [run for run in sweep.runs if run.values["context"] > 64]},
        {"runs": [*sweep.runs, sweep.runs[0]]},
    ]
    assert get_scaling_summary([sweep.model_copy(update=u) for u in updates], KEY) is None
    assert get_scaling_summary([sweep], KEY, "size") is None
    for key in (KEY._replace(suite_version=1), KEY._replace(suite="zero-shot")):
        assert get_scaling_summary([sweep], key) is None


def test_incremental_verification_reruns_only_the_addition(directory, monkeypatch):
    assert read_submission(directory).verification is None
    task_names = []

    def record_tasks(task, **settings):
        task_names.extend(getattr(item, "name", item) for item in task)
        return bench.run(task=task, **settings)

    monkeypatch.setattr(sample_check, "run", record_tasks)
    verification = bench.verify(directory, incremental=True)
    assert verification.passed
    assert (verification.rerun, verification.carried_over) == ([TASK], 1)
    assert "the context sweep" in verification.sweeps[0]
    assert len(task_names) == 2
    assert len({name.rpartition("/context-")[2] for name in task_names}) == 1
    assert bench.verify(directory, incremental=True).sweeps == verification.sweeps
    assert len(task_names) == 2
    assert bench.verify(directory).carried_over == 0
    assert TASK in task_names


def test_an_edited_result_is_not_carried_over(directory):
    (name,) = read_submission(directory).results
    fields = json.loads((directory / name).read_text())
    fields["provenance"]["seconds"] += 1
    replace_file(directory, name, json.dumps(fields).encode())
    assert [*get_verified_parts(read_submission(directory)).values()] == [[TASK]]
    fields["vpt"] += 1
    replace_file(directory, name, json.dumps(fields).encode())
    assert get_verified_parts(read_submission(directory)) == {}


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("panels.0.series.1.fit.exponent", 0.9, "fit.exponent is 0.9, but the refit gives"),
        ("panels.0.series.1.fit.exponent_ci.0", 0.001, "fit.exponent_ci.0"),
        ("panels.0.series.1.fit.verdict", "plateau-sufficient", "fit.verdict"),
        ("panels.0.series.1.points.3.value", 0.01, "points.3.value"),
        ("findings.0", "power-law", "findings.0"),
        ("runs.0.result.loss_ood", 0.01, "not the mean over its folds"),
        ("runs.0.result.provenance.task", "0", "the task has changed"),
        ("runs.0.values.context", 32, "once at each point"),
        ("runs", [], "once at each point"),
        ("model", "nvar", "of another model or version"),
        ("adapter", "parrot@0", "of another model or version"),
    ],
)
def test_an_edited_sweep_fails_without_a_rerun(directory, path, value, message):
    fields = container = json.loads((directory / STUDY_FILE).read_text())
    *keys, last_key = (int(key) if key.isdecimal() else key for key in path.split("."))
    for key in keys:
        container = container[key]
    container[last_key] = value
    replace_file(directory, STUDY_FILE, json.dumps(fields).encode())
    (problem,) = bench.verify(directory).problems
    assert message in problem


def test_consistently_edited_points_fail_their_rerun(directory, sweep):
    runs = []
    for run, other in zip(sweep.runs, sweep.runs[10:] + sweep.runs[:10], strict=True):
        identity = {"task": run.result.task, "provenance": run.result.provenance}
        runs.append(run.model_copy(update={"result": other.result.model_copy(update=identity)}))
    edited = refit_sweep(sweep.model_copy(update={"runs": runs}))
    replace_file(directory, STUDY_FILE, serialize_study(edited))
    assert audit_sweeps(read_submission(directory)) == []
    problems = bench.verify(directory, incremental=True).problems
    assert problems[0].startswith("the context sweep")


def test_a_loss_below_its_rerun_fails(directory, monkeypatch):
    def increase_losses(**arguments):
        results = bench.run(**arguments)
        return [r.model_copy(update={"loss_ood": r.loss_ood + 0.05}) for r in results]

    monkeypatch.setattr(sample_check, "run", increase_losses)
    assert "its loss_ood is" in bench.verify(directory, incremental=True).problems[0]
    assert not read_submission(directory).verification.passed


def test_a_sweep_without_runs_is_refitted_from_its_points(directory, sweep):
    study = refit_sweep(sweep.model_copy(update={"leaderboard": False}))
    fields = study.model_dump(mode="json", exclude={"runs", "leaderboard", "threshold"})
    replace_file(directory, STUDY_FILE, json.dumps(fields).encode())
    assert audit_sweeps(read_submission(directory)) == []
    fields["panels"][0]["series"][1]["points"][3]["value"] /= 2
    replace_file(directory, STUDY_FILE, json.dumps(fields).encode())
    assert "but the refit gives" in audit_sweeps(read_submission(directory))[0]


@pytest.mark.parametrize(("axis", "values"), [("target", [16, 32]), ("context", [64, 128])])
def test_another_sweep_is_added_and_verified(directory, tmp_path, axis, values):
    bench.sweep("parrot", axis, values=values, task=TASK, out=tmp_path / "runs")
    bench.submit(tmp_path / "runs", directory.parent)
    verification = bench.verify(directory, incremental=True)
    assert (verification.problems, len(verification.sweeps)) == ([], 2)


def test_resubmitting_a_study_changes_no_file(root, directory, tmp_path):
    bench.sweep("parrot", "target", values=[16, 32], task=TASK, out=tmp_path / "runs")
    bench.submit(tmp_path / "runs", directory.parent)
    expected = read_submission(directory).checksums
    bench.submit(root / "sweep-runs", directory.parent)
    assert read_submission(directory).checksums == expected


def test_studies_alone_are_not_a_submission(root, tmp_path):
    with pytest.raises(InputError, match="parrot has only studies"):
        bench.submit(root / "sweep-runs", tmp_path)


def test_a_new_model_version_keeps_the_other_leaderboards_and_their_verification(
    run, tmp_path, monkeypatch
):
    directory = shutil.copytree(RELEASED_SUBMISSION, tmp_path / "submissions/persistence")
    released = read_submission(directory)
    for version, task in ((2, TASK), (3, "chua-a/regime")):
        monkeypatch.setattr("bench.adapters.persistence.VERSION", version)
        run("persistence", task, suite="quick", out=tmp_path / f"runs-{version}")
    bench.submit(tmp_path / "runs-2", directory.parent)
    merged = read_submission(directory)
    assert {name: merged.results[name] for name in released.results} == released.results
    assert "persistence@2" in [result.provenance.adapter for result in merged.results.values()]
    assert audit_submission(merged) == []
    assert [*get_verified_parts(merged).values()] == [released.verification.rerun]
    with pytest.raises(InputError, match="another version of the model, and has 1 result"):
        bench.submit(tmp_path / "runs-3", directory.parent)


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        ("parrot", {"axis": "data"}, "must be context or size; got data"),
        ("parrot", {"values": [1]}, "values are fixed"),
        ("parrot", {"features": "fourier"}, "does not accept features"),
        ("parrot", {"domain": "eeg"}, "has no role"),
        ("sindy", {"axis": "size"}, r"at least 4 different sizes; got \[2, 3\]"),
    ],
)
def test_invalid_arguments_are_rejected(tmp_path, model, arguments, message):
    with pytest.raises(InputError, match=message):
        bench.sweep_leaderboard(model, out=tmp_path, **arguments)
