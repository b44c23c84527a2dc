"""Compares each field of a submitted result with its rerun, for the task and for each fold.

A metric has the tolerance of its registry record. Any other field must be equal up to the rounding
of a submission, so a new field of `Result` is verified without being listed here.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from bench.metrics.definition import Metric
from bench.metrics.registry import METRICS, find_metric
from bench.metrics.tolerances import ROUNDING_UNIT
from bench.results.schema import FoldResult, Result
from bench.submissions.serialization import select_submitted_fields

# Run metadata and counts of excluded data, which no page shows, and a machine-dependent hash.
_NOT_COMPARED = {
    *("provenance", "folds", "cached", "error", "dropped_trials", "unused_recordings"),
    "test_fingerprint",
}
# These depend on the data only, so they are compared even if the submitted result failed.
_DATA_FIELDS = {"severity", "loss_baseline", "dataset", "test_side", "direction", "shares_id"}


@dataclass(frozen=True)
class Comparison:
    """One value of a submitted result, and the same value of its rerun.

    Attributes:
        key: The flattened field, such as skill_ci.0 or by_lead.64.
        system: The fold's system, or None for a value of the task.
        submitted: The submitted value, or None if it is absent.
        rerun: The rerun's value, or None if it is absent.
        tolerance: The allowed absolute difference, or None if the values must be equal.
    """

    key: str
    system: str | None
    submitted: Any
    rerun: Any
    tolerance: float | None

    @property
    def tolerance_fraction(self) -> float:
        """The difference as a fraction of the tolerance: above 1, the comparison fails."""
        if self.submitted == self.rerun:
            return 0.0
        return abs(self.submitted - self.rerun) / self.tolerance if self.tolerance else math.inf

    def describe(self) -> str:
        """Return the problem to report if the comparison fails."""
        prefix = f"in {self.system}, " if self.system else ""
        if self.submitted is None:
            return f"{prefix}{self.key} is missing, but the rerun gives {self.rerun}"
        if self.rerun is None:
            return f"{prefix}{self.key} is present, but the rerun has no such value"
        submitted, rerun = (
            f"{value:.5g}" if isinstance(value, float) else value
            for value in (self.submitted, self.rerun)
        )
        return f"{prefix}its {self.key} is {submitted}, but the rerun gives {rerun}"


def _flatten(value: Any, key: str = "") -> dict[str, Any]:
    if isinstance(value, list) and value and isinstance(value[0], float):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        return {} if value is None else {key: value}
    return {
        inner_key: leaf
        for name, item in value.items()
        if key or name not in _NOT_COMPARED
        for inner_key, leaf in _flatten(item, f"{key}.{name}" if key else name).items()
    }


def _are_close(submitted: float | None, rerun: float | None) -> bool:
    if submitted is None or rerun is None:
        return submitted is rerun
    return math.isclose(submitted, rerun, rel_tol=ROUNDING_UNIT, abs_tol=ROUNDING_UNIT)


def has_identical_losses(submitted: Result, rerun: Result) -> bool:
    """Return whether the task's losses are equal to the last decimal, as for equal predictions.

    A decoding loss counts trials, so it can be equal by coincidence. Each subject's AUROC cannot,
    unless all are 1.
    """
    if len(submitted.folds) != len(rerun.folds):
        return False
    pairs = [
        (submitted.loss_id, rerun.loss_id),
        (submitted.loss_ood, rerun.loss_ood),
        (submitted.regret, rerun.regret),
        (submitted.error_ood, rerun.error_ood),
        (submitted.pooled and submitted.auroc_ood, rerun.pooled and rerun.auroc_ood),
        *((a.auroc_ood, b.auroc_ood) for a, b in zip(submitted.folds, rerun.folds, strict=True)),
    ]
    return all(_are_close(*pair) for pair in pairs) and not (
        rerun.random_fit and rerun.auroc_ood == 1
    )


def _has_equal_forecasts(submitted: FoldResult, rerun: FoldResult, metric: Metric) -> bool:
    """Compare the errors by lead time. They do not cover a free run far past the last lead."""
    is_free_run = rerun.fidelity and rerun.fidelity.steps > 2 * max(rerun.by_lead, default=0)
    if is_free_run and metric.name.startswith("fidelity"):
        return False
    return all(_are_close(submitted.by_lead.get(k), error) for k, error in rerun.by_lead.items())


@dataclass(frozen=True)
class _ResultComparator:
    submitted: Result
    rerun: Result
    has_identical_losses: bool
    task_tolerance: float
    fold_tolerance: float

    def _get_tolerance(
        self, metric: Metric, key: str, magnitude: float, fold_index: int | None
    ) -> float:
        """A task's metric is a mean over its folds, and so is its tolerance."""
        is_task_mean = fold_index is None and "_ci." not in key
        loss_tolerance = self.task_tolerance if is_task_mean else self.fold_tolerance
        folds = list(zip(self.submitted.folds, self.rerun.folds, strict=True))
        tolerances = []
        for submitted, rerun in folds if fold_index is None else [folds[fold_index]]:
            is_exact = self.has_identical_losses and (
                not metric.is_discontinuous or _has_equal_forecasts(submitted, rerun, metric)
            )
            if is_exact and metric.exact_tolerance:
                tolerances.append(metric.exact_tolerance * max(1, magnitude))
            else:
                tolerances.append(metric.tolerance(loss_tolerance, magnitude, rerun))
        return fmean(tolerances)

    def compare_fields(
        self, fold_index: int | None, required_keys: list[str]
    ) -> Iterator[Comparison]:
        """Compare `required_keys` and every other submitted key, of a fold or else of the task."""
        records = [
            result if fold_index is None else result.folds[fold_index]
            for result in (self.submitted, self.rerun)
        ]
        submitted_fields, rerun_fields = (
            _flatten(record.model_dump(mode="json", exclude_defaults=True)) for record in records
        )
        system = None if fold_index is None else self.rerun.folds[fold_index].system
        for key in dict.fromkeys([*required_keys, *submitted_fields]):
            submitted, rerun, tolerance = submitted_fields.get(key), rerun_fields.get(key), None
            if submitted is not None and rerun is not None and (metric := find_metric(key)):
                magnitude = max(abs(submitted), abs(rerun))
                tolerance = self._get_tolerance(metric, key, magnitude, fold_index)
            elif isinstance(submitted, float) and isinstance(rerun, float):
                tolerance = ROUNDING_UNIT
            yield Comparison(key, system, submitted, rerun, tolerance)


def _list_omitted_metrics(submitted: Result, is_fold: bool) -> list[Metric]:
    """Return the metrics that `submitted` lacks and may lack, as an older submission does."""
    omitted = [m for m in METRICS.values() if m.is_optional and submitted.get_value(m.name) is None]
    # Version 0.2.0 stored none of the "optional folds" metrics, so all may be absent together.
    optional = [metric for metric in METRICS.values() if metric.submitted_in == "optional folds"]
    if is_fold and all(f.get_value(m.name) is None for f in submitted.folds for m in optional):
        omitted += optional
    return omitted


def compare_results(
    submitted: Result, rerun: Result, task_tolerance: float, fold_tolerance: float
) -> Iterator[Comparison]:
    """Compare every submitted or required value of a result with its rerun.

    Args:
        submitted: The result in the submission.
        rerun: The recomputed result, with the same folds.
        task_tolerance: The tolerance of the task's loss.
        fold_tolerance: The tolerance of a fold's loss. It also applies to the bounds of an
            interval, which are as noisy as a fold.
    """
    # In int8 another processor moves every prediction, yet a loss so little that it can coincide.
    is_exact = submitted.provenance.precision != "int8" and has_identical_losses(submitted, rerun)
    comparator = _ResultComparator(submitted, rerun, is_exact, task_tolerance, fold_tolerance)
    task_fields = select_submitted_fields(rerun)
    for fold_index, fields in ((None, task_fields), *enumerate(task_fields["folds"])):
        omitted = _list_omitted_metrics(submitted, is_fold=fold_index is not None)
        required_keys = [key for key in _flatten(fields) if find_metric(key) not in omitted]
        for comparison in comparator.compare_fields(fold_index, required_keys):
            if comparison.key == "vpt_censored" and not _are_close(submitted.vpt, rerun.vpt):
                continue  # it follows from vpt, which has a tolerance
            if submitted.status == "ok" or comparison.key.partition(".")[0] in _DATA_FIELDS:
                yield comparison
