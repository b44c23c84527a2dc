"""scripts/check_findings.py, on the quick suite's simulated EEG."""

import runpy
from pathlib import Path

import pytest
import typer
import yaml
from typer.testing import CliRunner

import bench
from bench.reporting.submission_leaderboard import SubmissionLeaderboard
from bench.spec.yaml_loader import load_spec
from bench.submissions.reader import read_submission

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
SCRIPT = runpy.run_path(str(ROOT / "scripts/check_findings.py"))
LEADERBOARD = {"suite": "quick", "domain": "eeg-sim", "kind": "forecast"}
COMPARISON = LEADERBOARD | {"entry": "mean", "level": "noise", "minus_entry": "persistence"}


@pytest.fixture(scope="module")
def submissions_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("findings")
    bench.run(["mean", "persistence"], out=directory / "runs", **LEADERBOARD)
    bench.submit(directory / "runs", directory / "submissions")
    return directory / "submissions"


@pytest.fixture(scope="module")
def leaderboard(submissions_directory):
    submissions = [read_submission(submissions_directory / n) for n in ("mean", "persistence")]
    return SubmissionLeaderboard(next(iter(submissions[0].leaderboards)), submissions)


def get_row(leaderboard, name):
    return next(row for row in leaderboard.rows if row.name == name)


def quote_score(score):
    return f"{score.mean:+z.2f} ({score.interval[0]:z.2f} to\n   {score.interval[1]:z.2f})"


@pytest.fixture(scope="module")
def figure(leaderboard):
    """The leaderboard's own difference for `COMPARISON`."""
    rows = (get_row(leaderboard, name) for name in ("mean", "persistence"))
    return quote_score(leaderboard.compute_difference(*rows, "noise"))


@pytest.fixture
def run_script(submissions_directory, tmp_path):
    def invoke_script(text, *flags, exit_code, **fields):
        finding = {
            "claim": "A claim",
            "comparisons": [COMPARISON | {"expected": "positive"} | fields],
        }
        (tmp_path / "findings").write_text(yaml.safe_dump({"findings": [finding]}))
        (tmp_path / "readme").write_text(f"## Findings\n\n1. **A claim.** {text}\n\nNot 9.99.\n")
        paths = [f"--{name}={tmp_path / name}" for name in ("findings", "readme", "out")]
        app = typer.Typer()
        app.command()(SCRIPT["main"])
        arguments = [*paths, f"--submissions={submissions_directory}", *flags]
        outcome = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert outcome.exit_code == exit_code, outcome.output
        return outcome.output

    return invoke_script


def patch_results(monkeypatch, method_name, edit_result):
    """Apply `edit_result` to the results of `mean` that a method of `Entries` returns."""
    method = getattr(SCRIPT["Entries"], method_name)

    def load_edited(self, comparison, entry, names):
        results = method(self, comparison, entry, names)
        return list(map(edit_result, results)) if entry == "mean" else results

    monkeypatch.setattr(SCRIPT["Entries"], method_name, load_edited)


def test_true_finding_passes_and_its_second_seed_is_stored(run_script, figure, tmp_path):
    output = run_script(f"It leads by {figure}.", exit_code=0)
    assert "ok   without any one of 10" in output
    assert "ok   seed 1" in output
    results = bench.load_results(tmp_path / "out")
    assert {(r.model, r.level, r.seed) for r in results} == {
        ("mean", "noise", 1),
        ("persistence", "noise", 1),
    }


def test_false_finding_fails(run_script, figure):
    output = run_script(figure, "--skip-seed", expected=["tie", "negative"], exit_code=1)
    assert "FAIL 10 systems or subjects" in output


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("No figure.", "FAIL the README must quote"),
        ("{figure}, and 7.77 (7.00 to 8.00).", "FAIL the README quotes 7.77 (7.00 to 8.00)"),
        ("{figure}, from 7.77.", "FAIL the README quotes 7.77,"),
        ("{figure}\n2. Another.", "FAIL the README has a finding without a comparison: Another."),
    ],
)
def test_readme_must_match_the_comparisons(run_script, figure, text, message):
    assert message in run_script(text.format(figure=figure), "--skip-seed", exit_code=1)


def test_change_from_the_reference_is_the_leaderboards(run_script, leaderboard):
    change = get_row(leaderboard, "persistence").cells["noise"].change
    fields = {"entry": "persistence", "minus_entry": None, "minus_reference": True}
    run_script(quote_score(change), "--skip-seed", expected="negative", exit_code=0, **fields)


def test_difference_between_levels_is_the_leaderboards(run_script, leaderboard):
    cells = get_row(leaderboard, "persistence").cells
    text = quote_score(cells["noise"].score - cells["regime"].score)
    fields = {"entry": "persistence", "minus_entry": None, "minus_level": "regime"}
    run_script(text, "--skip-seed", expected="negative", exit_code=0, **fields)


def test_tie_that_rests_on_one_subject_fails(run_script, monkeypatch, leaderboard):
    subject = next(iter(get_row(leaderboard, "mean").results.values())).folds[0].system

    def add_outlier(result):
        folds = [
            f.replace(skill=-9, by_seed={}) if f.system == subject else f for f in result.folds
        ]
        return result.model_copy(update={"folds": folds})

    patch_results(monkeypatch, "load_results", add_outlier)
    output = run_script("", "--skip-seed", expected="tie", exit_code=1)
    assert "ok   10 systems or subjects" in output
    assert output.count("FAIL without") == 1
    assert f"FAIL without {subject}:" in output


def test_finding_that_reverses_on_another_seed_fails(run_script, figure, monkeypatch):
    def lower_skill(result):
        folds = [fold.replace(skill=fold.skill - 9, by_seed={}) for fold in result.folds]
        return result.model_copy(update={"folds": folds})

    patch_results(monkeypatch, "rerun_results", lower_skill)
    output = run_script(figure, exit_code=1)
    assert (output.count("FAIL"), output.count("FAIL seed 1")) == (1, 1)


def test_task_that_fails_only_in_the_rerun_confirms_nothing(run_script, figure, monkeypatch):
    run, failure = bench.run, {"status": "failed", "error": "out of memory"}

    def run_and_fail(**arguments):
        return [result.model_copy(update=failure) for result in run(**arguments)]

    monkeypatch.setattr(bench, "run", run_and_fail)
    output = run_script(figure, exit_code=1)
    assert "FAIL mean on sim-forecast/muscle" in output


def test_comparison_needs_exactly_one_subtrahend(run_script):
    assert "set exactly one of" in run_script("", minus_reference=True, exit_code=2)


def test_each_stored_claim_is_in_the_readme():
    findings = load_spec(SCRIPT["FindingsFile"], ROOT / "scripts/findings.yaml").findings
    items = SCRIPT["read_readme_findings"](ROOT / "README.md")
    assert all(sum(finding.claim in item for item in items) == 1 for finding in findings)
