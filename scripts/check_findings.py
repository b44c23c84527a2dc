"""Checks each finding of the README against the submissions, by the comparisons in findings.yaml.

A finding passes if the README quotes its paired intervals, and if each comparison has the expected
outcome on the leaderboard, without any one system or dataset, and on another seed.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import typer
from pydantic import Field, model_validator

import bench
from bench.cli import options
from bench.errors import InputError
from bench.models.loading import ModelConfig
from bench.reporting.formatting import format_number
from bench.results.aggregation import score_results
from bench.results.collection import LeaderboardKey
from bench.results.profile import OVERALL, fill_references
from bench.results.schema import FoldResult, Result
from bench.results.score import Score
from bench.spec.base import OneOrMany, Spec, build_choice_validator
from bench.spec.kinds import DOMAINS, KINDS
from bench.spec.levels import LEVELS
from bench.spec.suites import get_leaderboard_version, load_suite
from bench.spec.yaml_loader import load_spec
from bench.submissions.eligibility import list_ranked_tasks
from bench.submissions.reader import Submission, read_submission
from bench.submissions.verification import build_run_arguments

ROOT = Path(__file__).parents[1]
_NUMBER = r"[-+]?\d+\.\d\d+"
_FIGURE_PATTERN = re.compile(rf"(?<![\w.])({_NUMBER})(?: \(({_NUMBER}) to ({_NUMBER})\))?")

Level = Annotated[str, build_choice_validator("level", (OVERALL, *LEVELS))]


class Comparison(Spec):
    """The skill of `entry` at `level`, minus that of another entry, level or the reference."""

    domain: Annotated[str, build_choice_validator("domain", DOMAINS)] = "dynamics"
    kind: Annotated[str, build_choice_validator("kind", KINDS)] = "forecast"
    suite: str = "core"
    entry: str
    level: Level = OVERALL
    minus_entry: str | None = None
    minus_level: Level | None = None
    minus_reference: bool = False
    expected: OneOrMany[Literal["positive", "negative", "tie"]] = Field(min_length=1, max_length=2)

    @model_validator(mode="after")
    def _validate_subtrahend(self) -> Self:
        if sum(map(bool, (self.minus_entry, self.minus_level, self.minus_reference))) != 1:
            raise ValueError("set exactly one of minus_entry, minus_level and minus_reference.")
        if self.minus_entry == self.entry or self.minus_level == self.level:
            raise ValueError("minus_entry must differ from entry, and minus_level from level.")
        return self

    @property
    def leaderboard_key(self) -> LeaderboardKey:
        suite = load_suite(self.suite)
        version = get_leaderboard_version(suite.name, suite.version, self.domain)
        return LeaderboardKey(self.domain, self.kind, suite.name, version, seed=0)

    def __str__(self) -> str:
        subtrahend = self.minus_entry or self.minus_level or "reference"
        leaderboard = f"{self.domain} {self.kind}, {self.suite}"
        return f"{self.entry} at {self.level} minus {subtrahend} ({leaderboard})"


class Finding(Spec):
    """A numbered item of the README that contains `claim`, and what it rests on."""

    claim: str = Field(min_length=1)
    comparisons: tuple[Comparison, ...] = Field(min_length=1)
    unchecked_figures: OneOrMany[str] = ()


class FindingsFile(Spec):
    findings: tuple[Finding, ...]


ResultLoader = Callable[[Comparison, str, list[str]], list[Result]]
"""Returns an entry's results on the named tasks of a comparison's leaderboard."""


@dataclass(frozen=True)
class Entries:
    """Loads the submitted results of entries, or runs them on `seed`."""

    load_submission: Callable[[str], Submission]
    seed: int
    run_options: dict[str, Any]

    def load_results(self, comparison: Comparison, entry: str, names: list[str]) -> list[Result]:
        submitted = self.load_submission(entry).leaderboards.get(comparison.leaderboard_key, [])
        results = {result.task: result for result in fill_references(submitted)}
        if missing := [name for name in names if name not in results]:
            raise InputError(f"{entry} lacks {len(missing)} of {len(names)} tasks: {missing[0]}")
        return [results[name] for name in names]

    def rerun_results(self, comparison: Comparison, entry: str, names: list[str]) -> list[Result]:
        submission, submitted = (
            self.load_submission(entry),
            self.load_results(comparison, entry, names),
        )
        built_in, adapter_id = submission.manifest.built_in, submitted[0].provenance.adapter
        if built_in and not ModelConfig.find(built_in).is_current_version(adapter_id):
            raise InputError(f"{entry} was submitted with an earlier adapter, {adapter_id}.")
        arguments = build_run_arguments(submission.manifest, submission.directory)
        arguments |= {"suite": comparison.suite, "task": names, "seed": self.seed}
        rerun = bench.run(**arguments, **self.run_options, progress=True)
        results = {result.task: result for result in fill_references(rerun)}
        for result in submitted:
            # A failure has the worst loss, so a fault of this machine could confirm a finding.
            if results[result.task].status not in ("ok", result.status):
                raise InputError(f"{entry} on {result.task}: {results[result.task].error}")
        return [results[name] for name in names]


def load_operands(comparison: Comparison, load_results: ResultLoader) -> list[list[Result]]:
    """Return the results of the minuend and, unless it is the reference, of the subtrahend."""
    operands = [(comparison.entry, comparison.level)]
    if not comparison.minus_reference:
        entry, level = comparison.minus_entry, comparison.minus_level
        operands.append((entry or comparison.entry, level or comparison.level))
    ranked_tasks = list_ranked_tasks(comparison.leaderboard_key)
    tasks = [[t for t in ranked_tasks if level in (OVERALL, t.level)] for _, level in operands]
    if comparison.minus_level:  # only the levels of one task group have the same test samples
        groups = {task.task_group for task in tasks[0]} & {task.task_group for task in tasks[1]}
        tasks = [[task for task in side if task.task_group in groups - {None}] for side in tasks]
    if not all(tasks):
        raise InputError("the leaderboard has no ranked task to compare at that level.")
    results = [
        load_results(comparison, entry, [task.name for task in side])
        for (entry, _), side in zip(operands, tasks, strict=True)
    ]
    if comparison.minus_entry and not all(map(Result.same_data, *results)):
        raise InputError("the entries were scored on different data.")
    return results


def compute_difference(operands: list[list[Result]]) -> Score:
    """Return the paired difference of the results of `load_operands`, as the leaderboard does."""
    metric = "skill" if len(operands) == 2 else "skill_change"
    scores = [score for results in operands if (score := score_results(results, metric))]
    if len(scores) < len(operands):
        raise InputError(f"the results have no {metric}.")
    try:
        return scores[0] - scores[1] if scores[1:] else scores[0]
    except ValueError as error:
        raise InputError(f"{error}.") from None


def classify_outcome(difference: Score) -> str:
    """Return 'positive' or 'negative' if the interval excludes 0, and 'tie' if it includes 0."""
    if difference.interval is None:
        return "without an interval"
    low, high = difference.interval
    return "positive" if low > 0 else "negative" if high < 0 else "tie"


def iter_leave_one_out(operands: list[list[Result]]) -> Iterator[tuple[str, Score]]:
    """Yield each test dataset, and the difference without it.

    With fewer than two datasets, each test system or subject is left out instead.
    """
    folds = [fold for result in operands[0] for fold in result.folds]
    has_datasets = len({fold.dataset for fold in folds}) > 1

    def get_unit(fold: FoldResult) -> str:
        return fold.dataset if has_datasets and fold.dataset else fold.system

    def remove_unit(unit: str, results: list[Result]) -> Iterator[Result]:
        for result in results:
            remaining = [fold for fold in result.folds if get_unit(fold) != unit]
            if len(remaining) == len(result.folds):
                yield result
            elif remaining:  # the stored interval covers all folds
                yield result.model_copy(update={"folds": remaining, "skill_change_ci": None})

    for unit in sorted(set(map(get_unit, folds))):
        yield unit, compute_difference([[*remove_unit(unit, results)] for results in operands])


def format_score(score: Score) -> str:
    """Return 'mean (low to high)', as the README quotes it."""
    interval = " to ".join(map(format_number, score.interval or ()))
    return format_number(score.mean) + (f" ({interval})" if interval else "")


def list_figures(text: str) -> list[str]:
    """Return the numbers with two or more decimals in `text`, each with its interval if any."""
    text = " ".join(text.replace("−", "-").split())
    return [match[0].replace("+", "") for match in _FIGURE_PATTERN.finditer(text)]


def read_readme_findings(path: Path) -> list[str]:
    """Return each numbered item under the heading 'Findings', on one line."""
    section = re.search(r"(?ms)^## Findings\n(.*?)(?=^## |\Z)", path.read_text("utf-8"))
    items = re.findall(
        r"(?m)^\d+\. (.*(?:\n(?!\d+\. ).+|\n\n +.+)*)", section[1] if section else ""
    )
    if not items:
        raise InputError(f"{path} must have a numbered list under the heading '## Findings'.")
    return [" ".join(item.split()) for item in items]


def check_comparison(
    comparison: Comparison, operands: list[list[Result]], entries: Entries, skip_seed: bool
) -> Iterator[tuple[bool, str]]:
    """Yield whether each check of the outcome passed, and its description."""

    def describe_check(label: str, difference: Score) -> tuple[bool, str]:
        outcome = classify_outcome(difference)
        return outcome in comparison.expected, f"{label}: {format_score(difference)}, {outcome}"

    difference = compute_difference(operands)
    yield describe_check(f"{len(difference.by_system)} systems or subjects", difference)
    differences = dict(iter_leave_one_out(operands))
    checks = [describe_check(f"without {unit}", score) for unit, score in differences.items()]
    means = [score.mean for score in differences.values()]
    mean_range = f"{format_number(min(means))} to {format_number(max(means))}"
    failures = [check for check in checks if not check[0]]
    yield from failures or [(True, f"without any one of {len(checks)}: means from {mean_range}")]
    if not skip_seed:
        rerun = load_operands(comparison, entries.rerun_results)
        yield describe_check(f"seed {entries.seed}", compute_difference(rerun))


def check_finding(
    finding: Finding, text: str, entries: Entries, skip_seed: bool
) -> Iterator[tuple[bool, str]]:
    """Yield the status and report of each check of `finding`, whose README item is `text`."""
    quoted_figures, scores = list_figures(text), []
    for comparison in finding.comparisons:
        print(f"  {comparison}; expected {' or '.join(comparison.expected)}")
        try:
            operands = load_operands(comparison, entries.load_results)
            difference = compute_difference(operands)
            skills = [score_results(results) for results in operands]
            if comparison.minus_reference:
                skills.append(score_results(operands[0], "skill_reference"))
            print(f"    skills: {' and '.join(format_score(s) for s in skills if s)}")
            scores += [difference, *filter(None, skills)]
            figure = format_score(difference)
            yield figure in quoted_figures, f"the README must quote {figure}"
            yield from check_comparison(comparison, operands, entries, skip_seed)
        except InputError as error:
            yield False, str(error)
    allowed = {*map(format_score, scores), *(format_number(score.mean) for score in scores)}
    allowed.update(list_figures(" ".join(finding.unchecked_figures)))
    for figure in quoted_figures:
        if figure not in allowed:
            yield False, f"the README quotes {figure}, which no comparison of this finding gives"
    if finding.unchecked_figures:
        print(f"  not checked: {', '.join(finding.unchecked_figures)}")


def check_findings(
    findings: tuple[Finding, ...], items: list[str], entries: Entries, skip_seed: bool
) -> int:
    """Print every check of `findings` against the README's `items`. Return the failure count."""
    failure_count = 0
    claims = [" ".join(finding.claim.split()) for finding in findings]
    for finding, claim in zip(findings, claims, strict=True):
        print(claim)
        matches = [item for item in items if claim in item]
        if len(matches) != 1:
            print(f"  FAIL claim must occur in 1 finding of the README; it is in {len(matches)}")
            failure_count += 1
        for passed, report in check_finding(finding, " ".join(matches), entries, skip_seed):
            print(f"    {'ok  ' if passed else 'FAIL'} {report}", flush=True)
            failure_count += not passed
    for item in items:
        if not any(claim in item for claim in claims):
            print(f"FAIL the README has a finding without a comparison: {item:.80}")
            failure_count += 1
    return failure_count


@options.add_run_options(exclude=("seed", "precision"))
def main(
    findings: Path = ROOT / "scripts/findings.yaml",
    readme: Path = ROOT / "README.md",
    submissions: Path = ROOT / "submissions",
    seed: Annotated[int, typer.Option(min=1, help="The other seed. The leaderboard's is 0.")] = 1,
    skip_seed: Annotated[bool, typer.Option("--skip-seed", help="Run no model.")] = False,
    **run_options: Any,
) -> None:
    """Check the README's findings. Exits with 1 if a check fails, and with 2 on invalid input."""
    entries = Entries(cache(lambda entry: read_submission(submissions / entry)), seed, run_options)
    try:
        specs, items = load_spec(FindingsFile, findings).findings, read_readme_findings(readme)
        failure_count = check_findings(specs, items, entries, skip_seed)
    except (InputError, OSError) as error:
        typer.echo(f"error: {error}", err=True)
        raise typer.Exit(2) from None
    print(f"Failed checks: {failure_count}." + " Another seed was not checked." * skip_seed)
    raise typer.Exit(1 if failure_count else 0)


if __name__ == "__main__":
    typer.run(main)
