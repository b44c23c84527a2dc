"""Nonlinear vector autoregression (Gauthier et al., 2021), with validated lags and degree."""

from typing import Annotated

from pydantic import Field, validate_call

from bench import ModelCard
from bench.models.base.adaptation import AdaptableRollout, ContextAdaptation
from bench.models.base.autoregression import fit_autoregressions
from bench.models.base.forecaster import TrainableForecaster
from bench.models.numerics.polynomials import MAX_TERMS, count_terms
from bench.models.numerics.trajectories import TrajectorySet

VERSION = 1

# The last candidate is linear, and is allowed for any number of channels.
_LAGS_AND_DEGREES = (
    *((1, 3), (1, 5), (2, 2), (2, 3), (4, 2), (4, 3)),
    *((8, 2), (8, 3), (16, 2), (1, 1)),
)


class Nvar(TrainableForecaster):
    """A polynomial model of the next increment.

    Args:
        size: The maximum number of polynomial terms.
        adapt: `context` to update the fit on the target samples of each window.
    """

    card = ModelCard(
        name="nvar",
        description="Polynomial autoregression, or next-generation reservoir.",
        paper_url="https://doi.org/10.1038/s41467-021-25801-2",
        licence="Apache-2.0",
        size=0,
        pretraining_data=(),
    )
    random_fit = False

    @validate_call
    def __init__(
        self,
        size: Annotated[int, Field(ge=1, le=MAX_TERMS)] = 500,
        adapt: ContextAdaptation = "none",
    ) -> None:
        self.max_terms, self.adapt = size, adapt

    def fit_rollout(self, train: TrajectorySet, validation: TrajectorySet) -> AdaptableRollout:
        channel_count = train.values.shape[1]
        max_lags = min(self.context_length, train.max_length // 2)
        candidates = (
            model
            for lags, degree in _LAGS_AND_DEGREES
            if lags <= max_lags
            and (degree == 1 or count_terms(lags * channel_count, degree) <= self.max_terms)
            for model in fit_autoregressions(train, lags, degree)
        )
        return self.select_rollout(candidates, validation)
