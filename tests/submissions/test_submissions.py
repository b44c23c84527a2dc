"""`submit`, `verify` and `review`, on valid and on edited submissions."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import bench
from bench.evaluators.forecasting.evaluator import build_folds
from bench.reporting.submission_leaderboard import SubmissionLeaderboard
from bench.spec.registry import load_task
from bench.spec.suites import load_suite
from bench.submissions.pull_request import Refused
from bench.submissions.reader import compute_text_checksum, read_submission

ROOT = Path(__file__).parents[2]
TASKS = ["a6-rossler/1-to-2", "a6-rossler/2-to-1"]
RESULT = "results/core/seed-0/attractor/a6-rossler/1-to-2.json"


@pytest.fixture(scope="module")
def valid_outcome(tmp_path_factory):
    """A submission of a starter adapter that has a helper module and a small file of weights."""
    root = tmp_path_factory.mktemp("valid")
    path = bench.new_adapter("forecaster", root / "code" / "hold_on.py")
    (root / "code" / "helper.py").write_text(
        "from pathlib import Path\nGAIN = float(Path(__file__).with_name('gain.txt').read_text())"
    )
    (root / "code" / "gain.txt").write_text("0.9")
    (root / "code" / "unused.py").write_text("")
    text = path.read_text().replace(
        "import numpy as np", "import numpy as np\nfrom helper import GAIN"
    )
    path.write_text(text.replace("return np.repeat", "return GAIN * np.repeat"))
    bench.run(path, task=TASKS, out=root / "runs")
    (outcome,) = bench.submit(root / "runs", root / "submissions")
    return outcome


@pytest.fixture
def submission_directory(valid_outcome, tmp_path):
    return shutil.copytree(
        valid_outcome.folder, tmp_path / "submissions" / valid_outcome.folder.name
    )


def edit_file(directory, name, change, update_manifest=True):
    """Apply `change` to a file and, with `update_manifest`, update its checksum."""
    path = directory / name
    if name.endswith(".json"):
        change(data := json.loads(path.read_text()))
        path.write_text(json.dumps(data))
    else:
        path.write_text(change(path.read_text()))
    if update_manifest:
        checksums = {name: compute_text_checksum(path.read_bytes())}
        edit_file(
            directory,
            "submission.json",
            lambda manifest: manifest["files"].update(checksums),
            update_manifest=False,
        )


def raise_baseline(result):
    (fold,) = result["folds"]
    fold["loss_baseline"] += 0.003
    result["skill"] = fold["skill"] = 1 - fold["loss_ood"] / fold["loss_baseline"]


def lower_loss(result, amount=0.1):
    """Lower the loss and update the metrics that follow, so that only a rerun detects it."""
    for record in (result, *result["folds"]):
        record["loss_ood"] -= amount
        record["gap"] -= amount
        record["skill"] = 1 - record["loss_ood"] / result["folds"][0]["loss_baseline"]


def test_submission_contains_the_model_files_and_lists_the_rank_requirements(valid_outcome):
    names = {path.name for path in valid_outcome.folder.iterdir()}
    assert names == {
        "hold_on.py",
        "helper.py",
        "gain.txt",
        "example-forecasts.json",
        "requirements.txt",
        "results",
        "submission.json",
    }
    assert f"numpy=={np.__version__}\n" in (valid_outcome.folder / "requirements.txt").read_text()
    ((card, tasks),) = valid_outcome.missing_for_a_rank.values()
    assert "its card lacks revision, licence" in card
    assert "it lacks 139 of the 141 tasks" in tasks
    keys = "model task domain kind level shift status cached loss_id loss_ood gap regret skill vpt"
    assert json.loads((valid_outcome.folder / RESULT).read_text()).keys() >= set(keys.split())
    for path in valid_outcome.folder.rglob("*.*"):
        assert str(valid_outcome.folder.parents[1]) not in path.read_text()


def test_verification_accepts_crlf_and_is_invalidated_by_an_edit(submission_directory):
    (submission_directory / "hold_on.py").write_bytes(
        (submission_directory / "hold_on.py").read_bytes().replace(b"\n", b"\r\n")
    )
    verification = bench.verify(submission_directory, sample=1)
    assert (
        verification.passed,
        verification.extent,
        len(verification.rerun),
        verification.fresh_seeds,
    ) == (
        True,
        "sample",
        1,
        verification.rerun,
    )
    assert read_submission(submission_directory).verification == verification
    edit_file(submission_directory, RESULT, lower_loss)
    assert read_submission(submission_directory).verification is None


@pytest.mark.parametrize(
    ("name", "change", "update_manifest", "message"),
    [
        (RESULT, lambda r: r.update(skill=0.99), False, f"1-to-2: {RESULT} was changed"),
        (RESULT, lambda r: r.update(skill=0.99), True, "1-to-2: its skill is not the mean"),
        (
            RESULT,
            lambda r: r["folds"][0].update(loss_ood=0.1),
            True,
            "does not follow from its loss",
        ),
        (RESULT, lambda r: r.update(level="system"), True, "its level should be attractor"),
        (RESULT, lambda r: r["provenance"].update(task="0"), True, "the task has changed"),
        (RESULT, raise_baseline, True, "1-to-2: it was scored on other data"),
        (RESULT, lambda r: r.pop("folds"), True, "its folds are missing"),
        (RESULT, lambda r: r.update(skill="high"), True, "1-to-2.json: skill"),
        (RESULT, lower_loss, True, "1-to-2: its loss_ood is"),
        ("hold_on.py", lambda text: text + "#", False, "the adapter hold_on.py was changed"),
        ("gain.txt", lambda _: "0.5", True, "but the rerun gives"),
        ("hold_on.py", lambda text: text + "\n1 / 0", True, "cannot be run"),
        ("requirements.txt", lambda _: "--index-url x", True, "not of the form name==version"),
        (
            "submission.json",
            lambda m: m.update(adapter="../x.py"),
            False,
            "submission.json: adapter",
        ),
        ("submission.json", lambda m: m["card"].update(licence="MIT"), False, "of another model"),
    ],
)
def test_edit_fails_verification_and_is_named(
    submission_directory, name, change, update_manifest, message
):
    edit_file(submission_directory, name, change, update_manifest)
    verification = bench.verify(submission_directory, everything=True)
    assert not verification.passed
    assert message in "\n".join(verification.problems)


def test_verify_command_exits_with_1_and_names_the_task(submission_directory, invoke_command):
    edit_file(
        submission_directory,
        RESULT,
        lambda result: result.update(loss_ood=0.01),
        update_manifest=False,
    )
    invocation = invoke_command("verify", submission_directory)
    assert invocation.exit_code == 1
    assert "FAILED attractor/a6-rossler/1-to-2" in invocation.stdout


@pytest.mark.usefixtures("skip_staged_run")
def test_memorization_of_the_public_windows_is_detected(adapter, run, tmp_path):
    windows = (
        build_folds(load_task(TASKS[0]), load_suite("core"), seed=0)[0]
        .out_of_distribution.load()
        .observed
    )
    path = adapter("""
        memorized = np.load(HERE / "seen.npy")
        if context.shape == memorized[:, :512].shape and np.allclose(context, memorized[:, :512]):
            return memorized[:, 512:]
    """)
    np.save(path.with_name("seen.npy"), windows)
    assert run(path, TASKS[0])[0].skill > 0.99
    (outcome,) = bench.submit(tmp_path / "runs", tmp_path / "submissions")
    (problem,) = bench.verify(outcome.folder).problems
    assert problem.startswith("attractor/a6-rossler/1-to-2: its skill is 1.00 on the public data")


def test_built_in_model_with_a_user_map_submits_only_the_map(run, tmp_path):
    (tmp_path / "cube.py").write_text(
        "import bench\nclass C(bench.Map):\n def transform(s, x): return x**3"
    )
    run("ols", "extrapolation/sine", suite="quick", features=[tmp_path / "cube.py", "poly:3"])
    (outcome,) = bench.submit(tmp_path / "runs", tmp_path / "submissions")
    assert [path.name for path in outcome.folder.glob("*.py")] == ["cube.py"]
    assert "ranks come from core, full and zero-shot" in str(outcome.missing_for_a_rank)
    assert bench.verify(outcome.folder).extent == "all"


@pytest.mark.usefixtures("skip_staged_run")
def test_submit_mixes_no_versions_and_loses_no_results(adapter, run, tmp_path):
    runs, to = tmp_path / "runs", tmp_path / "submissions"
    run(adapter(), TASKS)
    bench.submit(runs, to)
    adapter("held += 1")
    with pytest.raises(bench.InputError, match="have changed since its run"):
        bench.submit(runs, to)
    run(adapter("held += 1"), TASKS[0])
    with pytest.raises(bench.InputError, match="1 result that this run lacks"):
        bench.submit(runs, to)
    run("mean", TASKS[0])
    assert [bool(outcome.refusal) for outcome in bench.submit(runs, to)] == [False, True]
    assert len(read_submission(to / "mine").results) == 2
    (outcome,) = bench.submit(runs, tmp_path / "other", model="mine")
    assert (outcome.results, outcome.left_out) == (
        1,
        ["1 result of an earlier version of the model"],
    )


def test_external_or_oversized_files_are_refused(adapter, run, tmp_path):
    (tmp_path / "far.txt").write_text("1")
    run(adapter("(HERE.parent / 'far.txt').read_text()"), TASKS[0])
    with pytest.raises(bench.InputError, match="far.txt .it is outside the adapter's directory"):
        bench.submit(tmp_path / "runs", tmp_path / "submissions")
    (tmp_path / "model" / "big.txt").write_text("1" * 1_100_000)
    run(adapter("(HERE / 'big.txt').read_text()"), TASKS[0])
    with pytest.raises(bench.InputError, match="big.txt is too large"):
        bench.submit(tmp_path / "runs", tmp_path / "submissions")


def run_git(directory, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", *identity, *arguments], cwd=directory, check=True, capture_output=True)


@pytest.mark.slow
def test_pull_request_flow_from_fork_through_review_to_site(valid_outcome, tmp_path, monkeypatch):
    run_git(tmp_path, "init", "--bare", "--initial-branch=main", "remote.git")
    run_git(tmp_path, "clone", "remote.git", "fork")
    fork, runner = tmp_path / "fork", tmp_path / "runner"
    (fork / "harness.py").write_text("")
    for step in (["add", "."], ["commit", "-m", "Start"], ["push", "origin", "HEAD:main"]):
        run_git(fork, *step)
    command = [sys.executable, "-m", "bench", "submit", valid_outcome.folder.parents[1] / "runs"]
    output = subprocess.run(command, cwd=fork, capture_output=True, text=True, check=True).stdout
    for line in (line for line in output.splitlines() if line.startswith("  git ")):
        run_git(fork, *shlex.split(line)[1:])
    run_git(tmp_path, "clone", "remote.git", "runner")
    assert bench.review(runner) is None

    def review_after(change=None):
        run_git(runner, "checkout", "--force", "-B", "proposed", "origin/submit-hold-on")
        if change:
            change()
            run_git(runner, "add", "--all")
            run_git(runner, "commit", "-m", "More")
        verification = bench.review(runner)
        assert subprocess.run(["git", "-C", runner, "diff", "--quiet"]).returncode == 0
        return verification

    submission_directory = runner / "submissions" / "hold-on"
    with pytest.raises(Refused, match="also changes harness.py"):
        review_after(lambda: (runner / "harness.py").write_text("edited"))
    with pytest.raises(Refused, match="one pull request for each submission"):
        review_after(
            lambda: shutil.copytree(submission_directory, submission_directory.with_name("other"))
        )
    with pytest.raises(Refused, match="is a link"):
        review_after(lambda: (submission_directory / "link").symlink_to("../../harness.py"))
    assert not review_after(lambda: edit_file(submission_directory, RESULT, lower_loss)).passed

    monkeypatch.setenv("SOME_TOKEN", "secret")
    guard = (
        f"\nimport os, sys\nassert 'SOME_TOKEN' not in os.environ and sys.prefix != {sys.prefix!r}"
    )
    assert review_after(
        lambda: edit_file(submission_directory, "helper.py", lambda text: text + guard)
    ).passed
    run_git(runner, "push", "origin", "HEAD:main")
    run_git(tmp_path, "clone", "remote.git", "publisher")
    page = bench.build_site(tmp_path / "publisher" / "submissions", tmp_path / "site")
    assert "hold-on" in page.read_text()


@pytest.mark.skipif(not shutil.which("actionlint"), reason="it needs actionlint on the path")
def test_workflows_pass_actionlint():
    subprocess.run(["actionlint", *ROOT.glob(".github/workflows/*.yml")], check=True)


@pytest.mark.usefixtures("skip_staged_run")
def test_submission_from_several_runs_equals_one_from_a_single_run(adapter, tmp_path):
    model, to = adapter(), tmp_path / "submissions"
    for number, task in enumerate(TASKS):
        bench.run(model, task=task, out=tmp_path / f"part-{number}")
        (outcome,) = bench.submit(tmp_path / f"part-{number}", to)
    bench.run(model, task=TASKS, out=tmp_path / "single-run")
    (single_run,) = bench.submit(tmp_path / "single-run", tmp_path / "other")
    from_parts, from_one_run = (
        read_submission(outcome.folder) for outcome in (outcome, single_run)
    )
    assert {k: v.folds for k, v in from_parts.results.items()} == {
        k: v.folds for k, v in from_one_run.results.items()
    }
    assert (outcome.results, from_parts.requirements) == (len(TASKS), from_one_run.requirements)

    edited = outcome.folder / next(
        name for name, r in from_parts.results.items() if TASKS[0] in r.task
    )
    edited.write_text(edited.read_text().replace('"cached":false', '"cached":true'))
    with pytest.raises(bench.InputError, match="that this run lacks"):
        bench.submit(tmp_path / "part-1", to)


def test_forecast_with_another_data_fingerprint_verifies_and_is_comparable(submission_directory):
    original = read_submission(submission_directory)
    edit_file(
        submission_directory, RESULT, lambda result: result["provenance"].update(data="0"), True
    )
    assert bench.verify(submission_directory, everything=True).passed
    (key,) = original.leaderboards
    assert all(
        row.is_comparable
        for row in SubmissionLeaderboard(
            key, [original, read_submission(submission_directory)]
        ).rows
    )
    edit_file(submission_directory, RESULT, raise_baseline, True)
    rows = SubmissionLeaderboard(key, [original, read_submission(submission_directory)]).rows
    assert sorted(row.is_comparable for row in rows) == [False, True]


@pytest.mark.parametrize(
    ("amount", "expected_to_pass", "rerun_count"),
    [(0, True, 1), (0.06, False, 8), (0.15, False, 8)],
)
@pytest.mark.usefixtures("skip_staged_run")
def test_inconclusive_sample_is_extended_to_detect_edited_network_losses(
    adapter, run, tmp_path, amount, expected_to_pass, rerun_count
):
    run(adapter(members="def fit(self, *arguments): pass"), ["a1-*", "a6-*"])
    (outcome,) = bench.submit(tmp_path / "runs", tmp_path / "submissions")
    for name, result in read_submission(outcome.folder).results.items():
        assert result.random_fit
        edit_file(outcome.folder, name, lambda fields: lower_loss(fields, amount))
    verification = bench.verify(outcome.folder, sample=1)
    assert (verification.passed, len(verification.rerun)) == (expected_to_pass, rerun_count)
