"""Ranks, ties and win rates of scores on the same systems or subjects."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bench.results.score import Score

_RANK_DECIMALS = 9  # the order of a sum must not separate equal scores


class Ranking(NamedTuple):
    """The position of one score among others."""

    rank: int
    """1 + the number of higher scores."""
    tied_indices: list[int]
    """The indices of the other scores that do not differ from it significantly."""
    significance_rank: int
    """1 + the number of significantly higher scores."""


def compute_rankings(means: Sequence[float], lower_bounds: np.ndarray) -> list[Ranking]:
    """Rank `means` in descending order.

    Args:
        means: [score].
        lower_bounds: [i, j], the lower confidence bound of `means[i] - means[j]`. NaN is a tie.
    """
    values, is_better = np.round(means, _RANK_DECIMALS), lower_bounds > 0
    is_tied = ~(is_better | is_better.T | np.eye(len(values), dtype=bool))
    return [
        Ranking(
            1 + int((values > value).sum()),
            np.flatnonzero(is_tied[index]).tolist(),
            1 + int(is_better[:, index].sum()),
        )
        for index, value in enumerate(values)
    ]


def compute_win_rates(scores: Sequence[Score]) -> list[Score]:
    """Return the fraction of the other `scores` that each exceeds on a unit, averaged over units.

    The units have the weights of `scores`, and equal values count as half a win. The list is empty
    for fewer than two scores.
    """
    if len(scores) < 2:
        return []
    units = list(scores[0].by_system)
    values = np.round([[np.mean(s.by_system[u]) for u in units] for s in scores], _RANK_DECIMALS)
    rates = 0.5 + np.sign(values[:, None] - values).sum(1) / (2 * (len(scores) - 1))
    return [
        Score.from_systems(dict(zip(units, row[:, None].tolist(), strict=True)), scores[0].weights)
        for row in rates
    ]
