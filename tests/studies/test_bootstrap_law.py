"""The leaderboard's scaling law, on synthetic losses."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.results.score import Score
from bench.studies.scaling.bootstrap_law import fit_bootstrap_law

SIZES = np.array([2.0, 4, 8, 16, 32])
SYSTEM_COUNT = 12
SPREAD = np.linspace(-1, 1, SYSTEM_COUNT)[:, None]


def fit_losses(losses):
    """Fit the law to [system, size] `losses`."""
    scores = [
        Score(column.mean(), None, {f"system-{i}": [loss] for i, loss in enumerate(column)})
        for column in losses.T
    ]
    return fit_bootstrap_law(SIZES, scores, "windows")


@settings(max_examples=20, derandomize=True, deadline=None)
@given(exponent=st.floats(-1, 1), seed=st.integers(0, 100))
def test_a_shared_exponent_is_exact_whatever_the_scales(exponent, seed):
    scales = np.random.default_rng(seed).uniform(0.01, 1, (SYSTEM_COUNT, 1))
    fit = fit_losses(scales * SIZES**-exponent)
    assert (fit.exponent, *fit.exponent_ci) == pytest.approx([exponent] * 3, abs=1e-9)
    assert fit.terms[0].scale == pytest.approx(scales.mean())


@pytest.mark.parametrize(
    ("losses", "verdict"),
    [
        (SIZES ** -(0.3 + 0.1 * SPREAD), "power-law"),
        (SIZES ** -(0.02 + 0.01 * SPREAD), "weak-scaling"),
        (SIZES ** -(0.01 * SPREAD), "no-scaling"),
        (SIZES ** (0.3 + 0.1 * SPREAD), "no-scaling"),
        ((SIZES / 8) ** -(0.4 * SPREAD), "inconclusive"),
        (0.2 + (2 + SPREAD) * SIZES**-4, "plateau-insufficient"),
        (np.maximum(1 / SIZES, 1 / 8) * np.exp(0.5 * SPREAD * (SIZES == 32)), "inconclusive"),
    ],
)
def test_verdict(losses, verdict):
    assert fit_losses(losses).verdict == verdict


def test_interval_covers_the_exponent_of_the_population():
    rng = np.random.default_rng(0)

    def sample_losses(system_count):
        scales = rng.lognormal(-1.5, 0.5, (system_count, 1))
        exponents = rng.normal(0.2, 0.15, (system_count, 1))
        return scales * SIZES**-exponents * rng.lognormal(0, 0.1, (system_count, len(SIZES)))

    expected = -np.polyfit(np.log(SIZES), np.log(sample_losses(200_000).mean(0)), 1)[0]
    intervals = np.array([fit_losses(sample_losses(SYSTEM_COUNT)).exponent_ci for _ in range(400)])
    coverage = np.mean((intervals[:, 0] <= expected) & (expected <= intervals[:, 1]))
    assert 0.88 <= coverage <= 0.98  # the manual states the shortfall from 95% on skewed losses


def test_there_is_no_law_without_an_interval_or_with_a_loss_of_zero():
    losses = SIZES ** -(0.3 + 0.1 * SPREAD)
    assert fit_losses(losses[:4]) is None
    assert fit_losses(losses * (SIZES < 32)) is None
