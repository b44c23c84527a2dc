"""Euclidean alignment (He and Wu, 2020) of each subject's epochs, before the `riemann` decoder."""

import numpy as np

from bench import ModelCard, Sensors

from .riemann import Riemann

VERSION = 1
_MIN_EIGENVALUE_RATIO = 1e-8
"""Weaker directions, as an average reference or an interpolated channel leaves, are rounding."""


def align_epochs(epochs: np.ndarray) -> np.ndarray:
    """Whiten `[trial, channel, time]` epochs, so that their mean covariance is the identity."""
    covariance = np.tensordot(epochs, epochs, axes=([0, 2], [0, 2])) / epochs[:, 0].size
    eigenvalues, eigenvectors = np.linalg.eigh(covariance)
    is_significant = eigenvalues > _MIN_EIGENVALUE_RATIO * eigenvalues[-1]
    basis = eigenvectors[:, is_significant]
    return np.asarray((basis / np.sqrt(eigenvalues[is_significant])) @ basis.T @ epochs)


class Aligned(Riemann):
    card = ModelCard(
        name="aligned",
        description="Euclidean alignment of each subject's unlabelled epochs, and then riemann.",
        paper_url="https://doi.org/10.1109/TBME.2019.2913914",
        licence="Apache-2.0",
        size=0,
        pretraining_data=(),
        transductive=True,
        band=Riemann.card.band,
        evoked_band=Riemann.card.evoked_band,
    )

    def fit(
        self,
        epochs: np.ndarray,
        labels: np.ndarray,
        sensors: Sensors,
        groups: np.ndarray | None = None,
    ) -> None:
        subjects = np.zeros(len(epochs)) if groups is None else groups[:, 0]
        aligned = np.empty(epochs.shape)
        for subject in np.unique(subjects):
            aligned[subjects == subject] = align_epochs(epochs[subjects == subject])
        super().fit(aligned, labels, sensors)

    def predict_proba(self, epochs: np.ndarray, sensors: Sensors) -> np.ndarray:
        """The harness passes a transductive model all test epochs of one subject in one call."""
        return super().predict_proba(align_epochs(epochs), sensors)
