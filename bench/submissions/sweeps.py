"""Prepares sweeps for a submission, and checks them without running the model."""

import math
import re
from collections.abc import Iterator
from typing import Any

from bench.errors import InputError
from bench.results.leaderboard_sweep import follows_protocol
from bench.results.schema import Result
from bench.results.study_schema import Sweep, SweepRun
from bench.spec.kinds import format_leaderboard_title
from bench.spec.registry import select_tasks
from bench.spec.suites import find_suite_selector
from bench.spec.task import Task
from bench.spec.yaml_loader import is_yaml
from bench.studies.scaling.axes import derive_point_task
from bench.studies.scaling.refit import refit_sweep
from bench.submissions.audit import check_aggregates
from bench.submissions.consistency import check_metric_relations
from bench.submissions.reader import Submission
from bench.submissions.serialization import serialize_result, serialize_study

MAX_SWEEP_BYTES = 1_000_000
"""A larger sweep is submitted without its runs, unless it is a leaderboard's."""
_FIT_TOLERANCE = 1e-3  # the optimizer's result depends on the platform
_NUMBER_PATTERN = re.compile(r"(-?\d+\.\d+)")


def describe_sweep(sweep: Sweep) -> str:
    """Return a label such as "the data sweep (Decoding real EEG)"."""
    title = format_leaderboard_title(sweep.domain, sweep.kind)
    return f"the {' and '.join(sweep.axes)} sweep ({title})"


def list_sweeps(submission: Submission) -> list[Sweep]:
    """Return the studies of `submission` that are sweeps."""
    return [study for study in submission.studies if isinstance(study, Sweep)]


def derive_run_task(sweep: Sweep, run: SweepRun) -> Task:
    """Return the task of `run`, from this release's definition of the sweep's suite.

    Raises:
        InputError: If the suite or the task is not built in, or a value is invalid.
    """
    selector = find_suite_selector(sweep.suite, sweep.suite_version)
    if selector and not is_yaml(run.task):
        for task in select_tasks(selector, task=run.task).tasks:
            if task.name == run.task:
                return derive_point_task(task, run.values)
    raise InputError(f"{run.task} is not in this release's suite {sweep.suite}")


def _has_built_in_tasks(sweep: Sweep) -> bool:
    try:
        return all(
            derive_run_task(sweep, run).fingerprint == run.result.provenance.task
            for run in sweep.runs
        )
    except InputError:
        return False


def compact_sweep(sweep: Sweep) -> Sweep:
    """Return `sweep` as a submission stores it: refitted to its rounded runs, or without runs."""
    is_too_large = not sweep.leaderboard and len(serialize_study(sweep)) > MAX_SWEEP_BYTES
    if not sweep.runs or is_too_large or not _has_built_in_tasks(sweep):
        return sweep.model_copy(update={"runs": []})
    runs = [
        run.model_copy(update={"result": Result.model_validate_json(serialize_result(run.result))})
        for run in sweep.runs
    ]
    return refit_sweep(sweep.model_copy(update={"runs": runs}))


def _is_same_text(stored: str, refitted: str) -> bool:
    """Compare two findings, whose decimal numbers may differ in the last digit."""
    stored_parts, refitted_parts = map(_NUMBER_PATTERN.split, (stored, refitted))
    return stored_parts[::2] == refitted_parts[::2] and all(
        abs(float(actual) - float(expected)) < 1.5 * 10 ** -len(expected.partition(".")[2])
        for actual, expected in zip(stored_parts[1::2], refitted_parts[1::2], strict=True)
    )


def _iter_differences(stored: Any, refitted: Any, path: str = "") -> Iterator[str]:
    """Describe each difference between two JSON values."""
    if isinstance(stored, list) and isinstance(refitted, list):
        stored, refitted = dict(enumerate(stored)), dict(enumerate(refitted))
    if isinstance(stored, dict) and isinstance(refitted, dict):
        for key in stored | refitted:
            yield from _iter_differences(stored.get(key), refitted.get(key), f"{path}.{key}")
        return
    if isinstance(stored, float) and isinstance(refitted, float):
        absolute_tolerance = _FIT_TOLERANCE if ".fit." in path or ".joint." in path else 0
        is_equal = math.isclose(
            stored, refitted, rel_tol=_FIT_TOLERANCE, abs_tol=max(absolute_tolerance, 1e-9)
        )
    elif isinstance(stored, str) and isinstance(refitted, str):
        is_equal = _is_same_text(stored, refitted)
    else:
        is_equal = stored == refitted
    if not is_equal:
        yield f"its {path[1:]} is {stored!r:.120}, but the refit gives {refitted!r:.120}"


def _check_run(submission: Submission, sweep: Sweep, run: SweepRun) -> Iterator[str]:
    result, task = run.result, derive_run_task(sweep, run)
    if (result.task, result.provenance.task) != (task.name, task.fingerprint):
        yield "the task has changed since it was run"
    expected_fields = {
        "model": submission.model,
        "status": "ok",
        "domain": task.domain,
        "kind": task.kind,
        "level": task.level,
        "task_group": task.task_group,
        "seed": sweep.seed,
    }
    for name, expected in expected_fields.items():
        if getattr(result, name) != expected:
            yield f"its {name} should be {expected}"
    if (task.domain, task.kind) != (sweep.domain, sweep.kind):
        yield f"it is not a {sweep.kind} task of {sweep.domain}"
    if run.values and run.values.keys() != set(sweep.axes):
        yield f"it must have one value for each of the axes {sweep.axes}"
    yield from list(check_aggregates(result)) or check_metric_relations(result)


def _check_sweep(submission: Submission, sweep: Sweep) -> Iterator[str]:
    if sweep.leaderboard and not follows_protocol(sweep):
        yield "it must have each task of the leaderboard's sweep once at each point"
        return
    problems = [
        f"{run.result.task}: {problem}"
        for run in sweep.runs
        for problem in _check_run(submission, sweep, run)
    ]
    yield from problems
    if not problems:
        stored, refitted = (
            study.model_dump(mode="json", exclude={"runs"}) for study in (sweep, refit_sweep(sweep))
        )
        yield from _iter_differences(stored, refitted)


def audit_sweeps(submission: Submission) -> list[str]:
    """Describe each sweep's first disagreement with its tasks, its runs or its refitted laws."""
    problems = []
    for sweep in list_sweeps(submission):
        try:
            problem = next(_check_sweep(submission, sweep), None)
        except InputError as error:
            problem = str(error)
        except (ValueError, LookupError, TypeError, ArithmeticError) as error:
            problem = f"its runs or points do not form a sweep: {error!r:.200}"
        if problem:
            problems.append(f"{describe_sweep(sweep)}: {problem}")
    return problems
