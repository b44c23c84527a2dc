"""Checks relations between a result's metrics that hold exactly, on any processor.

They are checked in every result, including those that are not rerun. They tie the metrics that
have a wide rerun tolerance, such as a network's `vpt`, to its losses.
"""

from collections.abc import Iterator
from statistics import fmean

import numpy as np

from bench.datasets.eeg.forecasting import VPT_THRESHOLD
from bench.datasets.windows import ForecastFold
from bench.metrics.bootstrap import compute_mean_interval
from bench.metrics.tolerances import ROUNDING_UNIT
from bench.results.schema import FoldResult, Result
from bench.submissions.audit import FOLD_METRICS, is_close, load_suite_tasks
from bench.submissions.reader import Submission


def _check_fold(fold: FoldResult, result: Result) -> Iterator[str]:
    if result.kind == "forecast":
        if not (fold.by_lead and is_close(fold.loss_ood, fmean(fold.by_lead.values()))):
            yield "its loss_ood is not the mean of by_lead"
        threshold = ForecastFold.vpt_threshold if result.domain == "dynamics" else VPT_THRESHOLD
        max_error = threshold + ROUNDING_UNIT
        invalid_leads = [lead for lead, error in fold.by_lead.items() if error > max_error]
        if invalid_leads and (fold.vpt or 0) >= min(invalid_leads):
            yield f"its vpt reaches lead {min(invalid_leads)}, where the error exceeds {threshold}"
    for loss, error in ((fold.loss_id, fold.error_id), (fold.loss_ood, fold.error_ood)):
        # The loss is capped at 1 for each training seed, so it can be less than the mean error.
        if loss is not None and error is not None:
            expected = min(1, error / 100)
            if not is_close(loss, expected) and (loss > expected or not fold.by_seed):
                yield "its error does not follow from its loss"


def _check_intervals(result: Result) -> Iterator[str]:
    """Recompute each interval over folds for which the submission stores all the inputs."""
    folds = result.folds
    has_shared_term = any(fold.shares_id for fold in folds)
    has_seeds = any(fold.by_seed for fold in folds)
    for metric in FOLD_METRICS if len(folds) > 1 else ():
        name = metric.name
        by_seed = [np.array(values) for fold in folds if (values := fold.get_seed_values(name))]
        is_derivable = (
            metric.has_interval
            and len(by_seed) == len(folds)
            and not (has_shared_term and metric.uses_id_split)
            and (not has_seeds or name in folds[0].by_seed | folds[0].pseudovalues)
            # A pooled result has no interval if a class has few subjects, which only a rerun shows.
            and not (result.pooled and result.get_interval(name) is None)
        )
        if is_derivable:
            expected = compute_mean_interval(np.stack(np.broadcast_arrays(*by_seed), axis=1))
            if expected and result.pooled:
                expected = tuple(np.clip(expected, *metric.value_range))
            if not all(map(is_close, result.get_interval(name) or [None], expected or [None])):
                yield f"the interval of its {name} does not follow from its folds"


def check_metric_relations(result: Result) -> Iterator[str]:
    """Describe each violated relation within `result`, which must pass `check_aggregates`."""
    if result.status == "ok":
        yield from _check_intervals(result)
        for fold in result.folds:
            yield from (f"in {fold.system}, {problem}" for problem in _check_fold(fold, result))


def _check_result(result: Result) -> Iterator[str]:
    task, _ = load_suite_tasks(result.suite, result.suite_version)[result.task]
    expected_fields = {
        "control": task.is_control,
        "switch": task.switch is not None,
        "confounds": list(task.confounds),
        "skill_gain": None,  # it needs a second model's run, and so cannot be verified
        "skill_gain_ci": None,
    }
    for name, expected in expected_fields.items():
        if getattr(result, name) != expected:
            yield f"its {name} should be {expected}"
    yield from check_metric_relations(result)


def find_contradictions(submission: Submission) -> Iterator[str]:
    """Describe each violated relation. `submission` must have passed `audit_submission`."""
    for results in submission.leaderboards.values():
        if len({(result.fitted, result.random_fit) for result in results}) > 1:
            yield f"{results[0].task} and the others: they disagree on fitted or random_fit"
        for result in results:
            yield from (f"{result.task}: {problem}" for problem in _check_result(result))
