"""An adapter for Spectrum Bench. Try it with `bench check` and then `bench run --model`."""

import numpy as np

from bench import Forecaster, ModelCard, Sensors


class MyModel(Forecaster):
    card = ModelCard(
        name="my-model",
        description="",
        # For a rank, fill these in.
        licence=None,  # such as "MIT"
        size=None,  # the number of pretrained parameters, or 0
        pretraining_data=None,  # the names of the datasets, or () if it was not pretrained
        checkpoint=None,  # with pretrained weights: where they are published,
        revision=None,  # and the exact version
    )

    def forecast(self, context: np.ndarray, horizon: int, sensors: Sensors) -> np.ndarray:
        """From [batch, time, channel] to [batch, horizon, channel]. This holds the last value."""
        return np.repeat(context[:, -1:], horizon, axis=1)
