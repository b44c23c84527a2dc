"""Selects among nested scaling laws and assigns a verdict, by the rules that the manual states."""

from collections.abc import Mapping, Sequence

import numpy as np

from bench.errors import InputError
from bench.results.study_schema import CandidateLaw, Point, PowerLawTerm, ScalingFit, ScalingVerdict
from bench.studies.scaling.power_law import (
    FLOOR_INDEX,
    MAX_EXPONENT,
    LeastSquaresFit,
    PowerLawProblem,
)
from bench.utils.text import Interval, format_with_interval

MIN_DISTINCT_SIZES = 4
_MIN_JOINT_DISTINCT_SIZES, _MIN_JOINT_POINTS = 3, 7
_MAX_POINTS = 100_000
_MIN_VALUE, _MAX_VALUE = 1e-30, 1e30
WEAK_EXPONENT = 0.05
_PLATEAU_FRACTION = 0.05
"""A curve is a plateau if less than this fraction of its last loss is above the floor."""
_FLOOR_SIGNIFICANCE, _DECLINE_SIGNIFICANCE = 0.05, 0.01


def _validate_points(sizes: Mapping[str, np.ndarray], losses: np.ndarray, threshold: float) -> None:
    if not 0 <= threshold < np.inf:
        raise InputError(f"the threshold must be a loss of 0 or more, not {threshold}.")
    if not 1 <= len(sizes) <= 2:
        raise InputError(
            "a law has one size column, or two for the joint law in data and parameters; "
            f"got {len(sizes)}."
        )
    if len(losses) > _MAX_POINTS:
        raise InputError(f"there are {len(losses):,} points; the limit is {_MAX_POINTS:,}.")
    for name, values in (*sizes.items(), ("loss", losses)):
        if values.shape != (len(losses),):
            raise InputError(
                f"'{name}' must have one value for each of the {len(losses)} losses; "
                f"got shape {values.shape}."
            )
        if not (is_valid := (values > _MIN_VALUE) & (values < _MAX_VALUE)).all():
            index = int(is_valid.argmin())
            raise InputError(
                f"a power law needs positive, finite values, and '{name}' is {values[index]:g} "
                f"at point {index + 1}."
            )
    min_count = MIN_DISTINCT_SIZES if len(sizes) == 1 else _MIN_JOINT_DISTINCT_SIZES
    for name, values in sizes.items():
        if (count := len(np.unique(values))) < min_count:
            raise InputError(
                f"too few points: '{name}' needs {min_count} different values, and has {count}."
            )
    if len(sizes) == 2:
        if len(losses) < _MIN_JOINT_POINTS:
            raise InputError(
                f"too few points: the joint law needs {_MIN_JOINT_POINTS}, and there are "
                f"{len(losses)}."
            )
        if abs(np.corrcoef(np.log([*sizes.values()]))[0, 1]) > 0.999:
            raise InputError(
                f"the logs of {' and '.join(map(repr, sizes))} are collinear, so their exponents "
                "are not identifiable. Vary the two sizes independently."
            )


def _is_declining(problem: PowerLawProblem) -> bool:
    if problem.axis_count == 1:
        _, (min_exponent, _) = problem.fit_log_log_line()
        if min_exponent > 0:
            return True
    p_value = problem.compute_p_value(problem.constant_fit, problem.fit_with_floor)
    return p_value < _DECLINE_SIGNIFICANCE


def _classify_decline(
    problem: PowerLawProblem,
    fit: LeastSquaresFit,
    exponent_intervals: list[Interval],
    floor_interval: Interval,
    threshold: float,
) -> tuple[ScalingVerdict, str]:
    """Return the verdict on a declining curve, and its reason."""
    floor = fit.parameters[FLOOR_INDEX]
    reducible_loss = problem.compute_terms(fit.parameters).min(0).sum()
    if floor > 0 and reducible_loss < _PLATEAU_FRACTION * (floor + reducible_loss):
        if floor_interval[0] > threshold:
            return "plateau-insufficient", "the loss plateaus above the threshold"
        if floor_interval[1] <= threshold:
            return "plateau-sufficient", "the loss plateaus below the threshold"
        return "inconclusive", "the loss plateaus, and the floor's interval contains the threshold"
    # In a joint law, a term with an exponent near 0 is a constant, and can hide a floor.
    if fit.parameters[1 + problem.axis_count :].min() < WEAK_EXPONENT:
        return "weak-scaling", f"the loss decreases, but with an exponent under {WEAK_EXPONENT}"
    if any(low <= 0 or high >= MAX_EXPONENT for low, high in exponent_intervals):
        return "inconclusive", "the loss decreases, but the points do not bound the exponent"
    return "power-law", "the loss decreases as a power of the size, and has not plateaued"


def _compare_laws(problem: PowerLawProblem) -> list[CandidateLaw]:
    fits = {
        "constant": problem.constant_fit,
        "no floor": problem.fit_without_floor,
        "floor": problem.fit_with_floor,
    }
    return [
        CandidateLaw(
            law=name,
            residual=np.sqrt(fit.sum_of_squares / len(problem.losses)),
            p_value=simpler_fit and problem.compute_p_value(simpler_fit, fit),
        )
        for (name, fit), simpler_fit in zip(fits.items(), [None, *fits.values()], strict=False)
    ]


def fit_scaling_law(
    sizes: Mapping[str, Sequence[float]], losses: Sequence[float], threshold: float = 0.0
) -> ScalingFit:
    """Fit loss = floor + Σ scale × size^(−exponent), and classify the curve.

    Args:
        sizes: The size at each point, for one or two named size variables.
        losses: The loss at each point.
        threshold: The target loss with which a plateau is compared.

    Raises:
        InputError: If there are too few points, or a value is not positive and finite.
    """
    size_arrays = {name: np.asarray(values, float) for name, values in sizes.items()}
    loss_array = np.asarray(losses, float)
    _validate_points(size_arrays, loss_array, threshold)
    log_sizes, loss_unit = np.log([*size_arrays.values()]).T, float(np.median(loss_array))
    problem = PowerLawProblem(log_sizes - log_sizes.min(0), loss_array / loss_unit)
    if outliers := problem.find_outliers():
        problem = problem.drop_points(outliers)

    floor_p_value = problem.compute_p_value(problem.fit_without_floor, problem.fit_with_floor)
    has_floor = floor_p_value < _FLOOR_SIGNIFICANCE
    fit = problem.fit_with_floor if has_floor else problem.fit_without_floor
    parameters, exponents_start = fit.parameters, 1 + problem.axis_count
    # The intervals allow a floor even if the selected law has none.
    exponent_intervals = [
        problem.compute_profile_interval(index, MAX_EXPONENT)
        for index in range(exponents_start, len(parameters))
    ]
    low, high = problem.compute_profile_interval(FLOOR_INDEX, 2 * float(problem.losses.max()))
    floor_interval = low * loss_unit, high * loss_unit
    line_exponent, line_interval = problem.fit_log_log_line()
    verdict: ScalingVerdict
    if _is_declining(problem):
        verdict, reason = _classify_decline(
            problem, fit, exponent_intervals, floor_interval, threshold
        )
    elif line_interval[1] < WEAK_EXPONENT:
        verdict, reason = "no-scaling", "the loss is flat or increases, with a narrow interval"
        if problem.axis_count == 1:
            log_scales = np.log(problem.losses) + line_exponent * problem.log_sizes[:, 0]
            parameters = np.array([0, np.exp(np.mean(log_scales)), line_exponent])
            exponent_intervals = [line_interval]
    else:
        verdict, reason = "inconclusive", "the points are too few or too noisy to show a decline"

    terms = [
        PowerLawTerm(
            x=name,
            scale=np.exp(min(700, np.log(scale * loss_unit + 1e-300) + exponent * min_log_size)),
            exponent=exponent,
            exponent_ci=_extend_interval(interval, exponent),
        )
        for name, scale, exponent, interval, min_log_size in zip(
            size_arrays,
            parameters[1:exponents_start],
            parameters[exponents_start:],
            exponent_intervals,
            log_sizes.min(0),
            strict=True,
        )
    ]
    floor = parameters[FLOOR_INDEX] * loss_unit
    return ScalingFit(
        verdict=verdict,
        reason=reason,
        exponent=terms[0].exponent,
        exponent_ci=terms[0].exponent_ci,
        floor=floor,
        floor_ci=_extend_interval(floor_interval, floor),
        terms=terms,
        rivals=_compare_laws(problem),
        threshold=threshold,
        points=len(loss_array),
        outliers=[index + 1 for index in outliers],
    )


def _extend_interval(interval: Interval, estimate: float) -> Interval:
    return min(interval[0], estimate), max(interval[1], estimate)


def try_fit_scaling_law(
    points: Sequence[Point], unit: str, threshold: float = 0.0
) -> ScalingFit | None:
    """Fit a law to plot points. Return None for too few sizes, or a loss of 0, which has no log."""
    sizes, losses = [float(point.x or 0) for point in points], [point.value for point in points]
    if len(set(sizes)) < MIN_DISTINCT_SIZES or min(losses) <= _MIN_VALUE:
        return None
    return fit_scaling_law({unit: sizes}, losses, threshold)


def describe_scaling_fit(fit: ScalingFit | None) -> str:
    """Return the verdict and the estimates as text, or the reason why there is no fit."""
    if fit is None:
        return f"no law, since a fit needs {MIN_DISTINCT_SIZES} sizes and losses above 0"
    exponents = " and ".join(
        format_with_interval(term.exponent, term.exponent_ci, "z.3f") for term in fit.terms
    )
    if fit.method == "bootstrap":
        return f"{fit.verdict}, with exponent {exponents}"
    floor = format_with_interval(fit.floor, fit.floor_ci, ".3g")
    return f"{fit.verdict}, with exponent {exponents} and floor {floor}"
