"""Amazon's Chronos-3, through upstream's pipeline."""

import warnings
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import validate_call

from bench import QUANTILES, ModelCard
from bench.models.base.zero_shot import ZeroShotForecaster, validate_context_length
from bench.models.devices import scale_batch_size
from bench.spec.base import build_choice_validator

if TYPE_CHECKING:
    from torch import nn

VERSION = 1

# As rounded in the README of chronos-forecasting 3.0.
_PARAMETER_COUNTS = {
    "tiny": 25_000_000,
    "mini": 46_000_000,
    "small": 156_000_000,
    "base": 473_000_000,
    "large": 1_500_000_000,
}
_DEFAULT_SIZE = "small"  # the largest that upstream recommends for a CPU
Size = Annotated[str, build_choice_validator("size", tuple(_PARAMETER_COUNTS))]
_MAX_SERIES_PER_BATCH = 16


def _build_card(size: str) -> ModelCard:
    return ModelCard(
        name="chronos-3",
        description="Amazon's Chronos-3, which reads a window's channels together.",
        code_url="https://github.com/amazon-science/chronos-forecasting",
        checkpoint=f"amazon/chronos-3-{size}",
        licence="Apache-2.0",
        size=_PARAMETER_COUNTS[size],
    )


class Chronos3(ZeroShotForecaster):
    """Chronos-3. `size` selects the published checkpoint, unless `weights` names another."""

    card = _build_card(_DEFAULT_SIZE)
    clips_nonnegative = True

    @validate_call
    def __init__(self, size: Size = _DEFAULT_SIZE, weights: str | None = None) -> None:
        self.size = size
        super().__init__(weights)

    def get_published_card(self) -> ModelCard:
        return _build_card(self.size)

    def build_network(self, config: dict[str, Any]) -> "nn.Module":
        from chronos.chronos3 import Chronos3Config, Chronos3Model

        network: nn.Module = Chronos3Model(Chronos3Config.from_dict(config))
        return network

    def predict_deciles(self, series: np.ndarray, horizon: int, channel_count: int) -> np.ndarray:
        from chronos import Chronos3Pipeline

        pipeline = Chronos3Pipeline(self.load_frozen_network())
        validate_context_length(series.shape[1], pipeline.model_context_length)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "We recommend keeping prediction length")
            deciles, _ = pipeline.predict_quantiles(
                series.reshape(-1, channel_count, series.shape[1]),
                horizon,
                list(QUANTILES),
                batch_size=scale_batch_size(_MAX_SERIES_PER_BATCH, self.device),
                cross_learning=False,  # by default, each window would read the others
                clip_nonnegative=False,
                snap_integers=False,  # it would round the forecast of a standardized square wave
            )
        return np.concatenate([window.numpy() for window in deciles])
