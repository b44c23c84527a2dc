"""Data efficiency: the ratio of the training sizes at which two models reach the same skill."""

from dataclasses import dataclass

import numpy as np

from bench.metrics.bootstrap import compute_interval, resample_means
from bench.utils.text import Interval, format_with_interval

_MIN_SKILL = 0.02


@dataclass(frozen=True)
class DataEfficiency:
    """The data efficiency of a model relative to a baseline.

    Attributes:
        factor: The training size that the baseline needs, divided by the model's.
        interval: The 95% bootstrap confidence interval of `factor`.
        skill: The skill at which they are compared: the lower of the two curves' maxima.
        is_lower_bound: Whether the model reaches `skill` at the smallest tested training size.
        is_upper_bound: Whether the baseline does.
    """

    factor: float
    interval: Interval | None
    skill: float
    is_lower_bound: bool = False
    is_upper_bound: bool = False


def _interpolate_log_size(sizes: np.ndarray, curve: np.ndarray, skill: float) -> float:
    """Return the log of the training size at which `curve` first reaches `skill`."""
    index = int(np.argmax(curve >= skill))
    segment = slice(max(0, index - 1), index + 1)
    return float(np.interp(skill, curve[segment], np.log(sizes[segment])))


def estimate_data_efficiency(
    sizes: np.ndarray, skills: np.ndarray, baseline_sizes: np.ndarray, baseline_skills: np.ndarray
) -> DataEfficiency | None:
    """Compare the learning curves of a model and a baseline.

    Args:
        sizes: [size], the model's training sizes in increasing order.
        skills: [system or subject, size], the model's skill.
        baseline_sizes: [size], the baseline's training sizes in increasing order.
        baseline_skills: [system or subject, size], with the same rows as `skills`.

    Returns:
        The data efficiency, or None if either curve stays at chance level.
    """

    def compute_log_factor(curve: np.ndarray, baseline_curve: np.ndarray) -> float:
        skill = min(curve.max(), baseline_curve.max())
        baseline_log_size = _interpolate_log_size(baseline_sizes, baseline_curve, skill)
        return baseline_log_size - _interpolate_log_size(sizes, curve, skill)

    curve, baseline_curve = skills.mean(0), baseline_skills.mean(0)
    if (skill := float(min(curve.max(), baseline_curve.max()))) < _MIN_SKILL:
        return None
    resampled_curves = zip(
        resample_means(skills[None]), resample_means(baseline_skills[None]), strict=True
    )
    resampled_factors = np.exp([compute_log_factor(*curves) for curves in resampled_curves])
    return DataEfficiency(
        factor=float(np.exp(compute_log_factor(curve, baseline_curve))),
        interval=compute_interval(resampled_factors, len(skills)),
        skill=skill,
        is_lower_bound=bool(curve[0] >= skill),
        is_upper_bound=bool(baseline_curve[0] >= skill),
    )


def describe_data_efficiency(efficiency: DataEfficiency | None) -> str:
    """Return the factor as a finding, or the reason why there is none."""
    if efficiency is None:
        return "there is no data efficiency factor, as one of the two stays at chance level"
    if efficiency.is_lower_bound and efficiency.is_upper_bound:
        return (
            f"training from scratch also reaches a skill of {efficiency.skill:.2f} at the smallest "
            "training size, so no saving of data is shown"
        )
    qualifier = "at least " * efficiency.is_lower_bound + "at most " * efficiency.is_upper_bound
    factor = format_with_interval(efficiency.factor, efficiency.interval, ".3g")
    return (
        f"for a skill of {efficiency.skill:.2f}, training from scratch needs "
        f"{qualifier}{factor} times its data"
    )
