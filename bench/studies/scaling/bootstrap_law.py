"""The leaderboard's scaling law: a log-log slope, with an interval over systems or subjects.

It has no floor. With a floor, the exponent would describe only the loss above it, and entries
whose fits select different floors could not be compared.
"""

from collections.abc import Sequence

import numpy as np

from bench.results.score import Score
from bench.results.study_schema import PowerLawTerm, ScalingFit, ScalingVerdict
from bench.studies.scaling.model_selection import MIN_DISTINCT_SIZES, WEAK_EXPONENT
from bench.utils.text import Interval


def _estimate_exponent(
    log_sizes: np.ndarray, losses: Sequence[Score]
) -> tuple[float, Interval | None]:
    """Return the negative slope of the log mean loss, and its 95% confidence interval.

    The slope is linearized in the mean losses (the delta method). It is then a weighted mean of
    one term per system, whose bootstrap is paired across the sizes.
    """
    centered = log_sizes - log_sizes.mean()
    coefficients = -centered / (centered @ centered)
    means = np.array([loss.mean for loss in losses])

    def linearize_losses(by_size: list[dict[str, list[float]]]) -> dict[str, list[float]]:
        pairs = list(zip(coefficients / means, by_size, strict=True))
        return {
            system: np.asarray(sum(slope * np.array(row[system]) for slope, row in pairs)).tolist()
            for system in by_size[0]
        }

    first = losses[0]
    linearized = Score.from_systems(
        linearize_losses([loss.by_system for loss in losses]),
        first.weights,
        first.independent,
        first.residuals and linearize_losses([loss.residuals or {} for loss in losses]),
    )
    exponent = float(coefficients @ np.log(means))
    if linearized.interval is None:
        return exponent, None
    low, high = (exponent + bound - linearized.mean for bound in linearized.interval)
    return exponent, (min(low, exponent), max(high, exponent))


def _classify_curve(
    exponent: float, interval: Interval, tail_interval: Interval
) -> tuple[ScalingVerdict, str]:
    """Return the verdict and its reason. `tail_interval` covers the larger half of the sizes."""
    if interval[0] <= 0:
        if interval[1] < WEAK_EXPONENT:
            return "no-scaling", "the loss is flat or increases"
        return "inconclusive", f"the interval contains both 0 and {WEAK_EXPONENT}"
    if exponent < WEAK_EXPONENT:
        return "weak-scaling", f"the loss decreases, but with an exponent under {WEAK_EXPONENT}"
    if tail_interval[1] < min(WEAK_EXPONENT, exponent / 2):
        return "plateau-insufficient", "the loss decreases, and then plateaus above 0"
    if tail_interval[0] <= 0:
        return "inconclusive", "the loss decreases, but may plateau at the larger sizes"
    return "power-law", "the loss decreases, also at the larger sizes"


def fit_bootstrap_law(
    sizes: Sequence[float], losses: Sequence[Score], unit: str
) -> ScalingFit | None:
    """Fit loss = scale × size^(−exponent) to the mean `losses` at increasing `sizes`.

    Returns:
        The fit. None with too few sizes, a mean loss of 0, losses on different systems, or too few
        independent systems or subjects for an interval.
    """
    if len(sizes) < MIN_DISTINCT_SIZES or min(loss.mean for loss in losses) <= 0:
        return None
    if any(loss.by_system.keys() != losses[0].by_system.keys() for loss in losses):
        return None
    log_sizes, tail = np.log(sizes), slice(len(sizes) // 2, None)
    exponent, interval = _estimate_exponent(log_sizes, losses)
    _, tail_interval = _estimate_exponent(log_sizes[tail], losses[tail])
    if interval is None or tail_interval is None:
        return None
    verdict, reason = _classify_curve(exponent, interval, tail_interval)
    scale = np.exp(np.mean(np.log([loss.mean for loss in losses]) + exponent * log_sizes))
    return ScalingFit(
        verdict=verdict,
        reason=reason,
        exponent=exponent,
        exponent_ci=interval,
        floor=0,
        floor_ci=(0, 0),
        terms=[PowerLawTerm(x=unit, scale=scale, exponent=exponent, exponent_ci=interval)],
        rivals=[],
        threshold=0,
        points=len(sizes),
        outliers=[],
        method="bootstrap",
    )
