"""Batched covariance estimation, and the tangent space mapping of pyRiemann's geometry.

pyRiemann itself is not imported, since it imports torch.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from bench.utils.threads import map_in_threads

_CHUNK_SIZE = 32
_MAX_ITERATIONS = 50


def estimate_oas_covariance(epochs: np.ndarray) -> np.ndarray:
    """Map `[..., channel, time]` to `[..., channel, channel]`, by scikit-learn's OAS shrinkage."""
    centered = epochs - epochs.mean(-1, keepdims=True)
    channel_count, sample_count = centered.shape[-2:]
    empirical = centered @ centered.swapaxes(-1, -2) / sample_count
    mean_square = np.mean(empirical**2, axis=(-1, -2), keepdims=True)
    mean_variance = np.trace(empirical, axis1=-1, axis2=-2)[..., None, None] / channel_count
    denominator = (sample_count + 1) * (mean_square - mean_variance**2 / channel_count)
    numerator = mean_square + mean_variance**2
    # The shrinkage is at most 1. For a single channel the denominator is 0.
    shrinkage = numerator / np.maximum(np.maximum(denominator, numerator), 1e-300)
    # The floor keeps the covariance of a flat epoch positive definite.
    diagonal = np.where(mean_variance > 0, shrinkage * mean_variance, 1e-12)
    return np.asarray((1 - shrinkage) * empirical + diagonal * np.eye(channel_count))


def map_over_chunks(function: Callable[[np.ndarray], np.ndarray], batch: np.ndarray) -> np.ndarray:
    """Apply `function` to chunks of `batch` in threads. LAPACK is serial on a small matrix."""
    chunks = np.split(batch, range(_CHUNK_SIZE, len(batch), _CHUNK_SIZE))
    return np.concatenate(map_in_threads(function, chunks, max_threads=8))


def estimate_covariances(epochs: np.ndarray) -> np.ndarray:
    """Apply `estimate_oas_covariance` to `[batch, channel, time]` epochs, in threads."""
    return map_over_chunks(estimate_oas_covariance, epochs)


def _map_eigenvalues(
    function: Callable[[np.ndarray], np.ndarray], matrices: np.ndarray
) -> np.ndarray:
    """Apply a matrix function to symmetric `[..., channel, channel]` matrices."""
    if not np.isfinite(matrices).all():
        raise ValueError("covariance matrices must be finite and positive definite")
    eigenvalues, eigenvectors = np.linalg.eigh(matrices)
    scaled = function(eigenvalues)[..., None] * eigenvectors.swapaxes(-1, -2)
    return np.asarray(eigenvectors @ scaled)


def _get_upper_triangle(size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return its rows and columns, and the weights that preserve the Frobenius norm."""
    rows, columns = np.triu_indices(size)
    return rows, columns, np.where(rows == columns, 1, np.sqrt(2))


def _map_to_tangent_space(matrices: np.ndarray, inverse_root: np.ndarray) -> np.ndarray:
    """Return `[batch, feature]` vectors, at the reference whose inverse square root is given."""
    rows, columns, weights = _get_upper_triangle(len(inverse_root))
    logarithms = _map_eigenvalues(np.log, inverse_root @ matrices @ inverse_root)
    return np.asarray(weights * logarithms[:, rows, columns])


def _map_from_tangent_space(vector: np.ndarray, reference: np.ndarray) -> np.ndarray:
    rows, columns, weights = _get_upper_triangle(len(reference))
    logarithm, root = np.empty(reference.shape), _map_eigenvalues(np.sqrt, reference)
    logarithm[rows, columns] = logarithm[columns, rows] = vector / weights
    return np.asarray(root @ _map_eigenvalues(np.exp, logarithm) @ root)


class TangentSpace(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Like pyRiemann's, but the iteration for the mean stops within half of its standard error."""

    def fit_transform(self, matrices: np.ndarray, _: object = None) -> np.ndarray:
        self.reference_, step_size, previous_norm = matrices.mean(0), 1.0, np.inf
        vectors = self.transform(matrices)
        for _ in range(_MAX_ITERATIONS):
            step = vectors.mean(0)
            norm = float(np.linalg.norm(step))
            if norm <= np.sqrt(vectors.var(0).sum() / len(vectors)) / 2:
                break
            step_size, previous_norm = step_size if norm < previous_norm else step_size / 2, norm
            self.reference_ = _map_from_tangent_space(step_size * step, self.reference_)
            vectors = self.transform(matrices)
        return vectors

    def fit(self, matrices: np.ndarray, _: object = None) -> "TangentSpace":
        self.fit_transform(matrices)
        return self

    def transform(self, matrices: np.ndarray) -> np.ndarray:
        inverse_root = _map_eigenvalues(lambda values: 1 / np.sqrt(values), self.reference_)
        return map_over_chunks(partial(_map_to_tangent_space, inverse_root=inverse_root), matrices)
