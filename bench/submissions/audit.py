"""Static checks of a submission: checksums, aggregates, task definitions and requirements."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from statistics import fmean

from bench.datasets.pretraining_overlap import find_pretraining_overlap
from bench.errors import InputError
from bench.metrics.estimates import compute_skill
from bench.metrics.registry import METRICS, MetricValues
from bench.metrics.tolerances import ROUNDING_UNIT
from bench.results.schema import FoldResult, Result
from bench.spec.registry import select_tasks
from bench.spec.suites import find_suite_selector
from bench.spec.task import Task
from bench.spec.transforms import maps_use_true_system
from bench.submissions.origins import collect_adapter_ids, is_study_of_results
from bench.submissions.reader import MANIFEST_FILE, REQUIREMENTS_FILE, Submission

FOLD_METRICS = [metric for metric in METRICS.values() if metric.submitted_in != "task"]
"""The metrics that a submission stores for each fold."""
_SEED_METRICS = {name for name, metric in METRICS.items() if metric.stored_by_seed}
_SCORE_FIELDS = MetricValues.model_fields.keys() - {"severity"}
_PIN_PATTERN = re.compile(r"([A-Za-z0-9][A-Za-z0-9._-]*)==[0-9][A-Za-z0-9.!+]*")


@cache
def load_suite_tasks(suite: str | None, version: int | None) -> dict[str, tuple[Task, str]]:
    """Return (task, fingerprint) by task name; empty if this release lacks that suite version."""
    selector = find_suite_selector(suite, version)
    tasks = select_tasks(selector).tasks if selector else ()
    return {task.name: (task, task.fingerprint) for task in tasks}


def is_close(actual: float | None, expected: float | None, scale: float = 1.0) -> bool:
    """Return whether both are None, or equal up to a submission's rounding error × `scale`."""
    if actual is None or expected is None:
        return actual is expected
    absolute_tolerance = 5 * ROUNDING_UNIT * scale
    return math.isclose(actual, expected, rel_tol=1e-4, abs_tol=absolute_tolerance)


def _check_fold(fold: FoldResult) -> Iterator[str]:
    if fold.loss_ood is None or not (0 <= fold.loss_ood <= 1 and 0 <= fold.loss_baseline <= 1):
        yield (
            "its loss_ood and loss_baseline must be from 0 to 1; "
            f"got {fold.loss_ood} and {fold.loss_baseline}"
        )
        return
    baseline = max(fold.loss_baseline, ROUNDING_UNIT)
    if not is_close(fold.skill, float(compute_skill(fold.loss_ood, baseline)), baseline**-2):
        yield "its skill does not follow from its loss"
    if not is_close(fold.gap, None if fold.loss_id is None else fold.loss_ood - fold.loss_id):
        yield "its gap does not follow from its losses"
    if fold.skill_reference is not None or fold.skill_change is not None:
        regret_in_skill = None if fold.regret is None else -fold.regret / baseline
        change = None if fold.skill is None else fold.skill - (fold.skill_reference or 0)
        if not all(is_close(fold.skill_change, v, baseline**-2) for v in (change, regret_in_skill)):
            yield "its skill_change does not follow from its skill_reference and its regret"
    for name, values in fold.by_seed.items():
        if not (values and name in _SEED_METRICS and is_close(fold.get_value(name), fmean(values))):
            yield f"its {name} is not the mean over its seeds"


def _get_mean_term(fold: FoldResult, name: str) -> float | None:
    pseudovalues = fold.pseudovalues.get(name)
    return fmean(pseudovalues) if pseudovalues else fold.get_value(name)


def _check_fold_means(result: Result) -> Iterator[str]:
    if any(bool(fold.pseudovalues) != bool(result.pooled) for fold in result.folds):
        yield "its folds must have pseudovalues if and only if it is pooled"
    for metric in FOLD_METRICS:
        terms = [_get_mean_term(fold, metric.name) for fold in result.folds]
        values = [term for term in terms if term is not None]
        expected = fmean(values) if len(values) == len(result.folds) else None
        if expected is None and metric.submitted_in == "optional folds":
            continue
        if not is_close(result.get_value(metric.name), expected):
            yield f"its {metric.name} is not the mean over its folds"


def _has_scores(result: Result) -> bool:
    return any(fold.by_lead or fold.by_seed or fold.pseudovalues for fold in result.folds) or any(
        getattr(record, name) is not None
        for record in (result, *result.folds)
        for name in _SCORE_FIELDS
    )


def check_aggregates(result: Result) -> Iterator[str]:
    """Describe each metric of `result` that does not follow from its folds."""
    folds = result.folds
    if result.status == "no-data" or not folds or len({f.system for f in folds}) < len(folds):
        yield "its folds are missing or repeated"
    elif result.status == "failed":
        if result.provenance.trained_parameters or _has_scores(result):
            yield "its status is failed, but it has scores"
    else:
        for fold in folds:
            yield from (f"in {fold.system}, {problem}" for problem in _check_fold(fold))
        yield from _check_fold_means(result)


def _check_files(submission: Submission) -> Iterator[str]:
    manifest, results = submission.manifest, submission.results
    listed_checksums = manifest.attachments | manifest.files
    for name in sorted((listed_checksums.keys() | submission.checksums.keys()) - {MANIFEST_FILE}):
        expected, actual = listed_checksums.get(name), submission.checksums.get(name)
        if expected != actual:
            change = "is missing" if not actual else "was changed" if expected else "was added"
            label = f"{results[name].task}: {name}" if name in results else name
            prefix = "the adapter " if name == manifest.adapter else ""
            yield f"{prefix}{label} {change} after bench submit"
    if bool(manifest.built_in) == (manifest.adapter in manifest.files):
        yield f"{MANIFEST_FILE} must name either a built-in model or an adapter among its files"


def find_inconsistencies(submission: Submission) -> Iterator[str]:
    """Describe each disagreement between the files, the metrics and the manifest."""
    yield from _check_files(submission)
    for result in submission.results.values():
        if not submission.matches_manifest(result):
            yield f"{result.task}: it is of another model or other options than {MANIFEST_FILE}"
        yield from (f"{result.task}: {problem}" for problem in check_aggregates(result))
    built_in, all_results = submission.manifest.built_in, [*submission.results.values()]
    # The versions of a built-in model may differ between leaderboards. A user's file has one.
    groups = submission.leaderboards.values() if built_in else [all_results]
    if any(len(collect_adapter_ids(results, built_in)) > 1 for results in groups):
        yield "its results are of several versions of the adapter"
    for study in submission.studies:
        if study.model != submission.name or not is_study_of_results(study, all_results, built_in):
            yield f"a {study.study} study is of another model or version than the results"
    for results in submission.leaderboards.values():
        for task, count in Counter(result.task for result in results).items():
            if count > 1:
                yield f"{task}: it has {count} results on one leaderboard"
        folds = [fold for result in results for fold in result.folds]
        rows = [row for f in folds for row in (*f.by_seed.values(), *f.pseudovalues.values())]
        if len(set(map(len, rows)) - {1}) > 1 or not all(rows):
            yield "its results have different numbers of training seeds"


def find_task_mismatches(submission: Submission, result: Result) -> Iterator[str]:
    """Describe each way in which `result` disagrees with this release's definition of its task."""
    tasks = load_suite_tasks(result.suite, result.suite_version)
    if result.task not in tasks:
        yield f"it is not in this release's suite {result.suite}"
        return
    task, fingerprint = tasks[result.task]
    if result.provenance.task != fingerprint:
        yield "the task has changed since it was run"
    manifest = submission.manifest
    expected_fields = {
        "domain": task.domain,
        "kind": task.kind,
        "level": task.level,
        "shift": task.shift,
        "apart": task.is_unranked,
        "series": task.series,
        "task_group": task.task_group,
        "pretraining_overlap": find_pretraining_overlap(manifest.card, task),
        "transductive": manifest.card.transductive,
        "uses_true_system": maps_use_true_system(result.features),
        "external": False,
        "ranked": not task.is_unranked and manifest.built_in != "oracle",
    }
    for name, expected in expected_fields.items():
        if getattr(result, name) != expected:
            yield f"its {name} should be {expected}"
    systems = [fold.system for fold in result.folds]
    if not task.domain.startswith("eeg") and systems != task.test_systems:
        yield "its folds are not the task's test systems"


def parse_requirements(submission: Submission) -> list[str]:
    """Return the `name==version` pins of requirements.txt.

    Raises:
        InputError: If a line is anything else, such as a URL or an option, or pins the harness.
    """
    lines = [line.strip() for line in submission.requirements.splitlines() if line.strip()]
    for line in lines:
        pin = _PIN_PATTERN.fullmatch(line)
        if not pin or re.sub(r"[-_.]+", "-", pin[1]).casefold() == "spectrum-bench":
            raise InputError(
                f"{REQUIREMENTS_FILE}: '{line[:60]}' is not of the form name==version."
            )
    return lines


def audit_submission(submission: Submission) -> list[str]:
    """Return a description of each failed static check. This runs no model."""
    problems = list(find_inconsistencies(submission))
    if not problems:
        problems += [
            f"{result.task}: {problem}"
            for result in submission.results.values()
            for problem in find_task_mismatches(submission, result)
        ]
    try:
        parse_requirements(submission)
    except InputError as error:
        problems.append(str(error))
    return problems
