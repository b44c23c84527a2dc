"""Metrics that compare the long-term statistics of a rollout with those of a true trajectory."""

from collections.abc import Callable
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist, pdist

from bench.errors import InputError
from bench.utils.hashing import hash_arrays

MIN_STEP_COUNT = 256
"""The shortest trajectory, in samples, for which every metric is defined."""

# Thresholds, in σ of the truth.
_DIVERGENCE_MARGIN = 100.0
_MIN_DISTANCE = 1e-4

_MIN_RELATIVE_AMPLITUDE = 0.01
_MAX_BINNED_CHANNEL_COUNT = 3
_BIN_COUNT = 30
_BIN_MARGIN = 0.1
_PSEUDOCOUNT = 1e-5
# A width of 1 σ blurs an attractor into one Gaussian, which a rollout near the mean matches.
_KERNEL_WIDTH = 0.1
_QUERY_COUNT = 1000
_SMOOTHING_BINS = 20
_DIMENSION_POINT_COUNT = 2000
_SCALING_QUANTILES = (0.05, 0.525)  # dysts' gp_dim: the lower half of what is above the first
_MIN_EMBEDDING_DIMENSION = 3
_EMBEDDING_LAG = 8  # about a quarter of a period at the protocol's sampling interval
_LYAPUNOV_STEP_COUNT = 64
_THEILER_WINDOW = 64
_TREE_NEIGHBOR_COUNT = 8
_MIN_EXPONENT = 1e-3  # per sample; bounds the relative error if the truth is not chaotic


def _cache_by_signal(estimate: Callable[[np.ndarray], float]) -> Callable[[np.ndarray], float]:
    """The floor, each training seed and each model are compared with the same truth."""
    return cached(LRUCache(1024), hash_arrays, Lock())(estimate)


def _count_in_bins(points: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return the flattened histogram of `points`. Its last bin counts those outside the grid."""
    limits = list(zip(truth.min(0) - _BIN_MARGIN, truth.max(0) + _BIN_MARGIN, strict=True))
    counts, _ = np.histogramdd(points, _BIN_COUNT, limits)
    return np.append(counts, len(points) - counts.sum())


@cached(LRUCache(16), hash_arrays, Lock())
def _count_in_kernels(points: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Return the sum of Gaussian kernels of height 1 around `points`, at each of `queries`."""
    counts = []
    for batch in np.array_split(queries / _KERNEL_WIDTH, 20):
        squared_distances = cdist(batch, points / _KERNEL_WIDTH, "sqeuclidean")
        # Beyond 8 widths, a kernel is negligible compared with the pseudocount.
        rows, columns = np.nonzero(squared_distances < 8**2)
        counts.append(np.bincount(rows, np.exp(-squared_distances[rows, columns] / 2), len(batch)))
    return np.concatenate(counts)


def _compute_state_space_divergence(generated: np.ndarray, truth: np.ndarray) -> float:
    """Return KL(truth ‖ generated) in nats, for standardized arrays of equal shape."""
    if truth.shape[1] <= _MAX_BINNED_CHANNEL_COUNT:
        true_counts, generated_counts = (
            _count_in_bins(points, truth) + _PSEUDOCOUNT for points in (truth, generated)
        )
        weights = true_counts
    else:
        rng = np.random.default_rng(0)
        queries = rng.normal(rng.choice(truth, _QUERY_COUNT), _KERNEL_WIDTH)
        true_counts, generated_counts = (
            _count_in_kernels(points, queries) + _PSEUDOCOUNT for points in (truth, generated)
        )
        weights = None
    # The Monte Carlo estimate can be slightly negative.
    return max(0.0, float(np.average(np.log(true_counts / generated_counts), weights=weights)))


def _compute_hellinger_distances(generated: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return the Hellinger distance between the smoothed power spectra, [channel]."""

    def compute_root_spectrum(signal: np.ndarray) -> np.ndarray:
        power = abs(np.fft.rfft(signal - signal.mean(0), axis=0)) ** 2
        power = gaussian_filter1d(power, _SMOOTHING_BINS, axis=0)
        return np.asarray(np.sqrt(power / power.sum(0)))

    # Equal to sqrt(1 − Σ sqrt(pq)), without its cancellation error.
    differences = compute_root_spectrum(generated) - compute_root_spectrum(truth)
    return np.asarray(np.sqrt((differences**2).sum(0) / 2).clip(max=1))


def _embed_delays(signal: np.ndarray) -> np.ndarray:
    """Append delayed copies of the channels, if there are too few to unfold a chaotic flow."""
    copy_count = -(-_MIN_EMBEDDING_DIMENSION // signal.shape[1])
    length = len(signal) - (copy_count - 1) * _EMBEDDING_LAG
    return np.hstack([signal[index * _EMBEDDING_LAG :][:length] for index in range(copy_count)])


@_cache_by_signal
def estimate_correlation_dimension(signal: np.ndarray) -> float:
    """Estimate the correlation dimension as dysts' `gp_dim` does, from a subsample.

    Args:
        signal: [time, channel], in units of σ.

    Returns:
        The maximum-likelihood power-law exponent of the pairwise distances in the scaling range.
        It is at least 1, and infinite if these distances are all equal.
    """
    points = np.random.default_rng(0).permutation(_embed_delays(signal))[:_DIMENSION_POINT_COUNT]
    # Zero distances are kept, so that time spent at a fixed point affects the estimate.
    distances = pdist(points).clip(min=_MIN_DISTANCE)
    start, stop = (int(quantile * len(distances)) for quantile in _SCALING_QUANTILES)
    # NumPy vectorizes a partition only at a single index.
    distances.partition(stop)
    distances[:stop].partition(start)
    distances = distances[start:stop]
    mean_log_ratio = float(np.log(distances / distances[0]).mean())
    return 1 + 1 / mean_log_ratio if mean_log_ratio else np.inf


def _find_neighbors(points: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Return the first nearest neighbor, outside the Theiler window, of the points at `indices`."""
    distances, candidates = KDTree(points, balanced_tree=False).query(
        points[indices], _TREE_NEIGHBOR_COUNT
    )
    is_outside = abs(candidates - indices[:, None]) > _THEILER_WINDOW
    nearest_distances = np.where(is_outside, distances, np.inf).min(1)
    is_nearest = is_outside & (distances == nearest_distances[:, None])
    neighbors = np.where(is_nearest, candidates, len(points)).min(1)
    # The tree may have omitted a neighbor that is no farther than its last candidate.
    for row in np.flatnonzero(nearest_distances >= distances[:, -1]):
        index = indices[row]
        row_distances = cdist(points[index, None], points, "sqeuclidean")[0]
        row_distances[max(0, index - _THEILER_WINDOW) : index + _THEILER_WINDOW + 1] = np.inf
        neighbors[row] = row_distances.argmin()
    return np.asarray(neighbors)


@_cache_by_signal
def estimate_lyapunov_exponent(signal: np.ndarray) -> float:
    """Estimate the largest Lyapunov exponent by Rosenstein's method.

    Args:
        signal: [time, channel], in units of σ, with at least `MIN_STEP_COUNT` samples.

    Returns:
        The slope of the mean log distance between nearest neighbors, in nats per sample. Exact
        duplicates count as neighbors, so that a repeated segment has an exponent of 0.
    """
    points = _embed_delays(signal)
    # The fit omits the samples that selected the neighbor. With them, noise would appear chaotic.
    leads = len(signal) - len(points) + 1 + np.arange(_LYAPUNOV_STEP_COUNT)
    candidates = points[: -leads[-1]]
    indices = np.linspace(0, len(candidates) - 1, min(_QUERY_COUNT, len(candidates))).astype(int)
    neighbors = _find_neighbors(candidates, indices)
    offsets = points[indices[:, None] + leads] - points[neighbors[:, None] + leads]
    log_distances = np.log(np.linalg.norm(offsets, axis=-1).clip(min=_MIN_DISTANCE))
    return float(np.polyfit(leads, log_distances.mean(0), 1)[0])


def _compute_dimension_error(generated: np.ndarray, truth: np.ndarray) -> float:
    difference = estimate_correlation_dimension(generated) - estimate_correlation_dimension(truth)
    return float(np.fmin(abs(difference), 1.0))


def _compute_lyapunov_error(generated: np.ndarray, truth: np.ndarray) -> float:
    exponents = [max(0.0, estimate_lyapunov_exponent(signal)) for signal in (generated, truth)]
    return abs(exponents[0] - exponents[1]) / max(*exponents, _MIN_EXPONENT)


def _standardize(generated: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Validate both arrays, and return the channels that vary in `truth`, in its units of σ."""
    generated, truth = np.asarray(generated, float), np.asarray(truth, float)
    if truth.ndim != 2 or generated.shape != truth.shape or len(truth) < MIN_STEP_COUNT:
        raise InputError(
            "generated and truth must have the same shape [time, channel], with at least "
            f"{MIN_STEP_COUNT} samples; got {generated.shape} and {truth.shape}."
        )
    if non_finite_count := np.count_nonzero(~np.isfinite(truth)):
        raise InputError(f"truth must be finite; got {non_finite_count} non-finite values.")
    is_varying = np.ptp(truth, axis=0) > 0
    if not is_varying.any():
        raise InputError(f"truth must vary in at least one channel; got the constant {truth[0]}.")
    generated, truth = generated[:, is_varying], truth[:, is_varying]
    mean, sigma = truth.mean(0), truth.std(0)
    with np.errstate(over="ignore"):
        return (generated - mean) / sigma, (truth - mean) / sigma


def compute_long_term_metrics(generated: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """Compare the geometry, spectrum, dimension and Lyapunov exponent of two trajectories.

    The result is deterministic and finite, and does not depend on a channel's unit or offset.
    A rollout gets the maximum of every metric if it is non-finite, leaves the range of `truth` by
    more than 100 σ, or has under 1% of the amplitude of `truth` in its second half.

    Args:
        generated: The rollout, [time, channel].
        truth: A true trajectory of the same shape. Its constant channels are ignored.

    Returns:
        Four errors, each 0 for identical arrays. `state_space_divergence` is in nats, and below
        ln(1 + 1e5 × time). `hellinger` is at most 1. `correlation_dimension_error` is an absolute
        difference, capped at 1. `lyapunov_error` is the difference of the exponents as a fraction
        of the larger one, and 1 if only one of them is positive.

    Raises:
        InputError: If the shapes differ or have fewer than `MIN_STEP_COUNT` samples, or if `truth`
            is non-finite or constant.
    """
    generated, truth = _standardize(generated, truth)
    lower, upper = truth.min(0) - _DIVERGENCE_MARGIN, truth.max(0) + _DIVERGENCE_MARGIN
    if not ((lower <= generated) & (generated <= upper)).all():
        return _compute_worst_metrics(truth)
    # The transient before a fixed point can have a realistic spectrum and exponent.
    tail = slice(len(truth) // 2, None)
    is_active = generated[tail].std(0) >= _MIN_RELATIVE_AMPLITUDE * truth[tail].std(0)
    is_active &= np.ptp(generated, axis=0) > 0
    if not is_active.any():
        return _compute_worst_metrics(truth)
    distances = np.ones(truth.shape[1])
    distances[is_active] = _compute_hellinger_distances(
        generated[:, is_active], truth[:, is_active]
    )
    return {
        "state_space_divergence": _compute_state_space_divergence(generated, truth),
        "hellinger": float(distances.mean()),
        "correlation_dimension_error": _compute_dimension_error(generated, truth),
        "lyapunov_error": _compute_lyapunov_error(generated, truth),
    }


def _compute_worst_metrics(truth: np.ndarray) -> dict[str, float]:
    """Return the maximum of each metric. That of the divergence is for a disjoint rollout."""
    disjoint = np.broadcast_to(truth.max(0) + _DIVERGENCE_MARGIN, truth.shape)
    return {
        "state_space_divergence": _compute_state_space_divergence(disjoint, truth),
        "hellinger": 1.0,
        "correlation_dimension_error": 1.0,
        "lyapunov_error": 1.0,
    }
