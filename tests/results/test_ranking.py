"""Ranks, ties and win rates, and the coverage of intervals with unequal weights."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.metrics.bootstrap import compute_interval, resample_weighted_means
from bench.results.ranking import compute_rankings, compute_win_rates
from bench.results.score import Score, compute_paired_intervals

UNIT_VALUES = st.lists(st.integers(-3, 3), min_size=6, max_size=6)


def build_score(values, weights=None):
    by_system = {str(index): [float(value)] for index, value in enumerate(values)}
    return Score.from_systems(by_system, weights and dict(zip(by_system, weights, strict=True)))


@given(st.lists(UNIT_VALUES, min_size=2, max_size=5))
def test_ranks_follow_the_means_ties_are_mutual_and_win_rates_average_one_half(rows):
    scores = [build_score(values, [1, 1, 1, 1, 2, 2]) for values in rows]
    lower_bounds = compute_paired_intervals(scores)[..., 0]
    rankings = compute_rankings([score.mean for score in scores], lower_bounds)
    for i, first in enumerate(rankings):
        for j, second in enumerate(rankings):
            assert (first.rank < second.rank) == (scores[i].mean > scores[j].mean + 1e-6)
            assert (j in first.tied_indices) == (i in second.tied_indices)
    assert np.mean([rate.mean for rate in compute_win_rates(scores)]) == pytest.approx(0.5)


def test_a_higher_mean_ranks_first_even_if_only_it_is_significantly_beaten():
    lower_bounds = np.array([[0, 0.1, -0.1], [-1, 0, -1], [-1, -1, 0]])
    rankings = compute_rankings([0.6, 0.40, 0.37], lower_bounds)
    assert rankings == [(1, [2], 1), (2, [2], 2), (3, [0, 1], 1)]


def list_weights(subject_counts):
    """Return the weight of each subject, if datasets weigh equally."""
    return [1 / count for count in subject_counts for _ in range(count)]


def simulate_coverage(subject_counts, mean_range, repetition_count):
    """Return the coverage of the bootstrap interval of a mean over equally weighted datasets.

    Subjects have a standard deviation of 1, and the datasets' means span `mean_range`.
    """
    rng, weights = np.random.default_rng(0), np.array(list_weights(subject_counts))
    means = np.repeat(np.linspace(-0.5, 0.5, len(subject_counts)) * mean_range, subject_counts)
    intervals = (
        compute_interval(*resample_weighted_means(rng.normal(means)[None], weights))
        for _ in range(repetition_count)
    )
    return np.mean([low <= 0 <= high for low, high in intervals])


@pytest.mark.slow
@pytest.mark.parametrize("subject_counts", [(12, 1), (12, 12, 1), (12, 2), (12, 6)])
def test_a_score_has_an_interval_only_if_its_weights_give_adequate_coverage(subject_counts):
    weights = list_weights(subject_counts)
    score = build_score(range(len(weights)), weights)
    is_covered = simulate_coverage(subject_counts, 2, 1000) > 0.92
    assert (score.interval is not None) == is_covered
    assert np.isfinite(compute_paired_intervals([score, score])).all() == is_covered
