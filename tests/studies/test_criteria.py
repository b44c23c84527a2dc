"""Data efficiency, and the decision rules of the three criteria."""

import numpy as np
import pytest

from bench.results.aggregation import Score
from bench.results.study_schema import Panel, Series
from bench.spec.levels import LEVELS
from bench.studies.diagnostics import criteria
from bench.studies.diagnostics.data_efficiency import (
    DataEfficiency,
    describe_data_efficiency,
    estimate_data_efficiency,
)
from bench.studies.scaling.model_selection import fit_scaling_law


def test_data_efficiency_is_the_horizontal_shift_between_learning_curves():
    sizes, subject_offsets = 2.0 ** np.arange(1, 9), np.linspace(-0.02, 0.02, 8)[:, None]
    better, worse = (subject_offsets + 0.1 * np.log2(sizes * factor) for factor in (8, 1))
    efficiency = estimate_data_efficiency(sizes, better, sizes, worse)
    assert (efficiency.factor, *efficiency.interval) == pytest.approx((8, 8, 8))
    assert not efficiency.is_lower_bound
    assert estimate_data_efficiency(sizes, worse, sizes, better).factor == pytest.approx(1 / 8)
    assert estimate_data_efficiency(sizes, better + 1, sizes, worse).is_lower_bound
    assert estimate_data_efficiency(sizes, better, sizes, 0 * worse) is None


@pytest.mark.parametrize(
    ("curve", "baseline_curve", "expected"),
    [
        ([0.2, 0.4, 0.6], [0.1, 0.2, 0.4], "needs 2 "),
        ([0.4, 0.5, 0.6], [0.1, 0.2, 0.4], "needs at least 4 "),
        ([0.1, 0.2, 0.4], [0.5, 0.6, 0.7], "needs at most 0.25 "),
        ([0.4, 0.4, 0.4], [0.5, 0.6, 0.7], "no saving of data is shown"),
    ],
)
def test_a_censored_data_efficiency_is_described_as_a_bound(curve, baseline_curve, expected):
    sizes = np.array([1, 2, 4])
    efficiency = estimate_data_efficiency(
        sizes, np.array([curve]), sizes, np.array([baseline_curve])
    )
    assert expected in describe_data_efficiency(efficiency)


@pytest.mark.parametrize(
    ("estimates", "expected"),
    [
        ([(20, (5, 60)), (12, (2, 30))], "met"),
        ([(20, (5, 60)), (4, (2, 9))], "not met"),
        ([(20, (0.5, 60))], "not met"),
        ([(20, (5, 60)), None], "not measured"),
        ([], "not measured"),
    ],
)
def test_transferability_rule(estimates, expected):
    efficiencies = {
        str(index): estimate and DataEfficiency(*estimate, skill=0.5, is_lower_bound=False)
        for index, estimate in enumerate(estimates)
    }
    assert criteria.evaluate_transferability(efficiencies).verdict == expected
    assert criteria.evaluate_transferability(efficiencies, ["at most 16"]).verdict == expected


@pytest.mark.parametrize(
    ("means", "expected"),
    [
        ([0.2, 0.2, 0.2, 0.2, -0.05, 0.2], "met"),
        ([0.2, 0.2, 0.2, 0.2, -0.2, 0.2], "not met"),
        ([0.2, 0.2, 0.2, -0.05, -0.05, 0.2], "not met"),
        ([0.05] * 6, "not met"),
    ],
)
def test_breadth_rule(means, expected):
    differences = {
        level: ("baseline", Score(mean, (mean - 0.1, mean + 0.1), {}))
        for level, mean in zip((*LEVELS, "all"), means, strict=True)
    }
    assert criteria.evaluate_breadth(differences).verdict == expected


@pytest.mark.parametrize(
    ("exponents", "expected"),
    [
        ({"data": 0.3, "size": 0.1}, "met"),
        ({"data": 0.3}, "not measured"),
        ({"data": 0.01}, "not met"),
    ],
)
def test_scaling_rule(exponents, expected):
    sizes, panels_by_axis = np.geomspace(10, 1e5, 9), {}
    for axis, exponent in exponents.items():
        series = Series(name="", points=[], fit=fit_scaling_law({"n": sizes}, sizes**-exponent))
        panels_by_axis[axis] = [Panel(title=axis, x="", y="", series=[series])]
    assert criteria.evaluate_scaling(panels_by_axis, []).verdict == expected
