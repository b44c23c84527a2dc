"""`Score`: a weighted mean over systems or subjects, with its interval and paired differences."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bench.metrics.bootstrap import (
    MIN_BOOTSTRAP_UNITS,
    compute_expanded_percentiles,
    compute_interval,
    resample_weighted_means,
)
from bench.metrics.stratified_bootstrap import (
    compute_effective_counts,
    compute_error_bounds,
    resample_errors,
)
from bench.utils.text import Interval

_MAX_UNIT_WEIGHT = 0.3
"""Resampling cannot estimate the variance of one unit with a larger fraction of the weight."""


def _has_enough_units(score: "Score") -> bool:
    """Return whether the units of `score` support a bootstrap interval."""
    weights = list((score.weights or {}).values())
    has_dominant_unit = max(weights, default=0) > _MAX_UNIT_WEIGHT * sum(weights)
    return len(score.by_system) >= MIN_BOOTSTRAP_UNITS and (
        score.residuals is not None or not has_dominant_unit
    )


def _build_value_matrix(
    by_system: dict[str, list[float]], weights: dict[str, float] | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the [seed, system] values and the [system] weights."""
    seed_count = max(map(len, by_system.values()))
    values = np.array([row * (seed_count // len(row)) for row in by_system.values()]).T
    return values, np.array([weights[system] if weights else 1.0 for system in by_system])


def _subtract_by_system(
    first: dict[str, list[float]], second: dict[str, list[float]]
) -> dict[str, list[float]]:
    return {system: np.subtract(row, second[system]).tolist() for system, row in first.items()}


@dataclass(frozen=True)
class Score:
    """A metric's mean over systems or subjects. Subtract two scores for their paired difference.

    Attributes:
        mean: The weighted mean over systems or subjects, and over training seeds.
        interval: Its 95% bootstrap confidence interval. None with fewer than five systems or
            subjects, if they are not `independent`, or if one has over 30% of the weight and
            there are no `residuals`.
        by_system: The value for each training seed, by system or subject.
        weights: The weight of each system or subject, relative to the others. None for equal
            weights.
        independent: False if the values share a term, whose variance resampling them would omit.
        residuals: For EEG task groups: like `by_system`, but relative to each task's mean. The
            bootstrap resamples these, since the groups are fixed and only subjects are sampled.
    """

    mean: float
    interval: Interval | None
    by_system: dict[str, list[float]]
    weights: dict[str, float] | None = None
    independent: bool = True
    residuals: dict[str, list[float]] | None = None

    @classmethod
    def from_systems(
        cls,
        by_system: dict[str, list[float]],
        weights: dict[str, float] | None = None,
        independent: bool = True,
        residuals: dict[str, list[float]] | None = None,
    ) -> Self:
        """Compute `mean` and `interval` from the other attributes."""
        by_system = dict(sorted(by_system.items()))
        values, system_weights = _build_value_matrix(by_system, weights)
        mean = float(np.average(values.mean(0), weights=system_weights))
        residuals = residuals and dict(sorted(residuals.items()))
        score = cls(mean, None, by_system, weights, independent, residuals)
        if not (independent and _has_enough_units(score)):
            return score
        if residuals is None:
            interval = compute_interval(*resample_weighted_means(values, system_weights))
            return replace(score, interval=interval)
        ((low, high),) = _compute_stratified_intervals(score, *_resample_residuals([score]))
        return replace(score, interval=(float(low), float(high)))

    def __sub__(self, other: "Score") -> "Score":
        """Return the paired difference. Raises `ValueError` if the systems or weights differ."""
        if (self.by_system.keys(), self.weights) != (other.by_system.keys(), other.weights):
            raise ValueError("scores can be compared only on the same systems, with equal weights")
        return Score.from_systems(
            _subtract_by_system(self.by_system, other.by_system),
            self.weights,
            self.independent and other.independent,
            self.residuals
            and other.residuals
            and _subtract_by_system(self.residuals, other.residuals),
        )


def _resample_residuals(scores: Sequence[Score]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the [score] means, [score, subject] residuals and [score, resample] errors."""
    matrices = [_build_value_matrix(score.residuals or {}, score.weights) for score in scores]
    return (
        np.array([score.mean for score in scores]),
        np.array([residuals.mean(0) for residuals, _ in matrices]),
        np.array([resample_errors(*matrix) for matrix in matrices]),
    )


def _compute_stratified_intervals(
    score: Score, means: np.ndarray, residuals: np.ndarray, errors: np.ndarray
) -> np.ndarray:
    """Return [mean, 2] intervals, on the subjects and with the weights of `score`."""
    _, weights = _build_value_matrix(score.by_system, score.weights)
    datasets = [subject.rpartition("/")[0] for subject in score.by_system]
    unit_counts = compute_effective_counts(residuals, weights, datasets)
    return np.asarray(means[:, None] + compute_error_bounds(errors, unit_counts))


def compute_paired_intervals(scores: Sequence[Score]) -> np.ndarray:
    """Compute the 95% interval of every pairwise difference of `scores` on the same systems.

    Returns:
        [i, j, 2]: the interval of `scores[i] - scores[j]`, or NaN if the systems support none.
    """
    intervals = np.full((len(scores), len(scores), 2), np.nan)
    if not (scores and _has_enough_units(scores[0])):
        return intervals
    if scores[0].residuals:
        arrays = _resample_residuals(scores)
        for i, score in enumerate(scores):
            differences = (array[i] - array[i:] for array in arrays)
            intervals[i, i:] = _compute_stratified_intervals(score, *differences)
    else:
        bootstraps = [
            resample_weighted_means(*_build_value_matrix(score.by_system, score.weights))
            for score in scores
        ]
        resampled = np.array([means for means, _ in bootstraps], np.float32)
        for i, (_, unit_count) in enumerate(bootstraps):
            intervals[i, i:] = compute_expanded_percentiles(
                resampled[i] - resampled[i:], unit_count
            )
    for i in range(len(scores)):
        intervals[i:, i] = -intervals[i, i:, ::-1]
    return intervals
