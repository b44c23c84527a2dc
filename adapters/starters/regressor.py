"""An adapter for Spectrum Bench. Try it with `bench check` and then `bench run --model`."""

import numpy as np

from bench import ModelCard, Regressor


class MyModel(Regressor):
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

    def fit(self, x: np.ndarray, y: np.ndarray) -> None:
        """`x` is [row, input], and `y` is [row]. This fits a plane."""
        self.weights = np.linalg.lstsq(np.c_[x, np.ones(len(x))], y)[0]

    def predict(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(np.c_[x, np.ones(len(x))] @ self.weights)
