"""Context parroting with the settings of its authors (Zhang and Gilpin, 2025)."""

import numpy as np

from bench import Forecaster, ModelCard, Sensors
from bench.models.numerics.parroting import parrot_context

VERSION = 1


class PublishedParrot(Forecaster):
    """Matches the last 30 samples of each channel separately, and copies what followed."""

    card = ModelCard(
        name="parrot-published",
        description="Context parroting as published by Zhang and Gilpin (2025).",
        paper_url="https://arxiv.org/abs/2505.11349",
        licence="Apache-2.0",
        size=0,
        pretraining_data=(),
    )
    any_channels = any_horizon = True

    def forecast(self, context: np.ndarray, horizon: int, sensors: Sensors) -> np.ndarray:
        return parrot_context(context, horizon, motif_length=30, is_joint=False)
