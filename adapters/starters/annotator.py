"""An adapter for Spectrum Bench. Try it with `bench check` and then `bench run --model`."""

import numpy as np

from bench import Annotator, ModelCard


class MyModel(Annotator):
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

    def fit(self, tokens: np.ndarray, labels: np.ndarray) -> None:
        """Both are [batch, position]. This counts the labels that go with each token."""
        self.counts = np.ones((256, labels.max() + 1))
        np.add.at(self.counts, (tokens, labels), 1)

    def predict_proba(self, tokens: np.ndarray) -> np.ndarray:
        """[batch, position, K], for sequences that may be longer than those in `fit`."""
        return np.asarray((self.counts / self.counts.sum(1, keepdims=True))[tokens])
