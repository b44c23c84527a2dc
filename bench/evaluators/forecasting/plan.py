"""The evaluation plan of a forecasting task: which forecast belongs to which fold and split."""

from collections.abc import Callable
from dataclasses import dataclass

from bench.datasets.windows import ForecastFold, Windows, WindowSource
from bench.evaluators.base import EvaluationPlan, SplitName

SignFlips = tuple[tuple[str, ...], ...]
"""Sets of channels whose signs can be flipped together without changing the equations."""


@dataclass(frozen=True)
class ForecastSetup:
    """The forecast of one test split, after a fit on `train` with each training seed."""

    train: tuple[WindowSource, ...]
    """Empty for a model without a fit."""
    test: WindowSource
    channel_by_channel: bool
    fill_source: WindowSource | None
    """Training data whose means are imputed for the channels that `test` lacks."""
    sign_flips: SignFlips
    """The training system's symmetries, if the commitment requires them."""
    target_length: int
    """The number of trailing context samples that come from the scored distribution."""
    chunk_length: int | None
    """For a rollout, the horizon of each call of a model that does not run its whole length."""
    keys: dict[int, str]
    """The cache key of the prediction, by training seed."""


@dataclass(frozen=True)
class FoldPlan:
    """The forecasts that one fold needs."""

    data: ForecastFold
    in_distribution: list[ForecastSetup]
    out_of_distribution: ForecastSetup
    refit: ForecastSetup | None
    """After a fit on the test distribution, for the regret. In a group, it is the reference."""
    free_run: ForecastSetup | None
    """Long forecasts, for the fidelity."""
    rollout: ForecastSetup | None
    """One very long forecast, for the long-term metrics."""
    matches_id_channels: bool
    """Whether `in_distribution` is scored only on the channels that the test split retains.

    The error is a capped RMS over channels, so the gap would otherwise depend on their number.
    """

    @property
    def setups_by_split(self) -> dict[SplitName, list[ForecastSetup]]:
        """The list is empty for a split that the fold lacks."""
        return {
            "in-distribution": self.in_distribution,
            "test": [self.out_of_distribution],
            "reference": [self.refit] if self.refit else [],
            "free-run": [self.free_run] if self.free_run else [],
            "rollout": [self.rollout] if self.rollout else [],
        }

    @property
    def setups(self) -> list[ForecastSetup]:
        return [setup for setups in self.setups_by_split.values() for setup in setups]


@dataclass(frozen=True)
class ForecastingPlan(EvaluationPlan):
    """The folds of a forecasting task, and the evaluator's cached loader of their windows."""

    folds: list[FoldPlan]
    load_windows: Callable[[WindowSource], Windows]
