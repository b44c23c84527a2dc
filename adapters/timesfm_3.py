"""Google's TimesFM 3.0, through upstream's evaluator. The weights are for non-commercial use."""

import inspect
from typing import Any

import numpy as np

from bench import ModelCard
from bench.models.base.zero_shot import (
    ZeroShotForecaster,
    validate_context_length,
    validate_deciles,
)
from bench.models.devices import scale_batch_size

VERSION = 1
_MAX_SERIES_PER_BATCH = 64


class TimesFM3(ZeroShotForecaster):
    card = ModelCard(
        name="timesfm-3",
        description="Google's TimesFM 3.0, which reads a window's channels together.",
        code_url="https://github.com/google-research/timesfm",
        checkpoint="google/timesfm-3.0-pytorch",
        licence="timesfm-non-commercial-license-v1.0",
        size=330_710_976,
        pretraining_data=("GiftEvalPretrain", "Wikimedia Pageviews", "Google Trends", "synthetic"),
    )
    clips_nonnegative = True

    def build_network(self, config: dict[str, Any]) -> Any:
        from timesfm3.torch.model import TimesFM3Torch

        accepted_keys = config.keys() & inspect.signature(TimesFM3Torch.__init__).parameters.keys()
        network = TimesFM3Torch(**{key: config[key] for key in accepted_keys})
        validate_deciles(network.quantiles)
        return network

    def predict_deciles(self, series: np.ndarray, horizon: int, channel_count: int) -> np.ndarray:
        from timesfm3 import ModelConfig, TimesFM3Evaluator

        network = self.load_frozen_network()
        max_series_count = scale_batch_size(_MAX_SERIES_PER_BATCH, self.device)
        evaluator = object.__new__(TimesFM3Evaluator)  # __init__ would load another network
        evaluator.model, evaluator.device = network, self.device
        evaluator.config = ModelConfig(
            per_core_batch_size=max(1, max_series_count // channel_count),
            input_patch_length=network.input_patch_len,
            output_patch_length=network.output_patch_len,
        )
        validate_context_length(series.shape[1], evaluator.global_context)
        windows = list(series.reshape(-1, channel_count, series.shape[1]))
        outputs = evaluator.predict_batch(windows, horizon, make_positive=False)
        return np.concatenate([output.quantiles for output in outputs])
