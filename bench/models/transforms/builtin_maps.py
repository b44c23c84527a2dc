"""The built-in maps of numeric data, and their registry."""

from functools import cache
from itertools import combinations

import numpy as np

from bench.errors import InputError
from bench.models.numerics.polynomials import MAX_TERMS, Monomials
from bench.models.numerics.spectra import compute_band_power
from bench.models.numerics.standardization import Standardizer
from bench.models.transforms.maps import Map
from bench.models.transforms.periodicity import (
    MAX_HARMONICS,
    PeriodEstimator,
    compute_fourier_features,
)
from bench.spec.transforms import MapSettings

_get_monomials = cache(Monomials)


class BuiltInMap(Map):
    """A map that is configured by the settings in its `--features` or `--label-map` argument."""

    def __init__(self, settings: MapSettings) -> None:
        self.settings = settings


class Log(BuiltInMap):
    """The natural logarithm."""

    def transform(self, x: np.ndarray) -> np.ndarray:
        if (x <= 0).any():
            row, column = np.argwhere(x <= 0)[0]
            name, value = self.names[column], x[row, column]
            raise InputError(f"log needs values above 0, but {name} is {value:.6g}")
        return np.asarray(np.log(x))

    def inverse_transform(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(np.exp(x))


class Asinh(BuiltInMap):
    """The inverse hyperbolic sine."""

    def transform(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(np.arcsinh(x))

    def inverse_transform(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(np.sinh(x))


class Standard(BuiltInMap):
    """Standardization by the mean and standard deviation of the training data."""

    def fit(self, x: np.ndarray, y: np.ndarray | None) -> None:
        moments = Standardizer.fit(x)
        # The map must be invertible, so a constant column is scaled by its own magnitude.
        magnitude = np.where(moments.mean, np.abs(moments.mean), 1.0)
        self.mean, self.sigma = moments.mean, np.where(moments.sigma, moments.sigma, magnitude)

    def transform(self, x: np.ndarray) -> np.ndarray:
        return np.asarray((x - self.mean) / self.sigma)

    def inverse_transform(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(x * self.sigma + self.mean)


class Polynomial(BuiltInMap):
    """All monomials of the inputs from degree 1 to `degree`."""

    keeps_inputs = True

    def transform(self, x: np.ndarray) -> np.ndarray:
        return _get_monomials(x.shape[1], self.settings.degree)(x)[:, 1:]


class Bilinear(BuiltInMap):
    """The inputs and their pairwise products."""

    keeps_inputs = True

    def transform(self, x: np.ndarray) -> np.ndarray:
        pairs = np.array(list(combinations(range(x.shape[1]), 2)), int).reshape(-1, 2)
        if len(pairs) > MAX_TERMS:
            raise InputError(f"bilinear makes {len(pairs):,} terms; the limit is {MAX_TERMS:,}")
        return np.hstack([x, x[:, pairs[:, 0]] * x[:, pairs[:, 1]]])


class Fourier(BuiltInMap):
    """The sine and cosine harmonics of each input, at a specified or an estimated period."""

    def fit(self, x: np.ndarray, y: np.ndarray | None) -> None:
        harmonics, column_count = self.settings.harmonics, x.shape[1]
        self.periods_and_harmonics = [(self.settings.period or 0.0, harmonics or 1)] * column_count
        if self.settings.period:
            return
        assert y is not None
        estimators, components = [PeriodEstimator(column) for column in x.T], np.zeros(x.shape)
        # Backfitting: each input's period is fitted to the residual of the other inputs.
        for column in [*range(column_count)] * min(2, column_count):
            residual = y - components.sum(1) + components[:, column]
            period, harmonic_count = estimators[column].estimate(
                residual[:, None], harmonics or MAX_HARMONICS
            )
            self.periods_and_harmonics[column] = period, harmonics or harmonic_count
            features = compute_fourier_features(x[:, column], period, harmonic_count)
            design = np.column_stack([np.ones(len(x)), features])
            components[:, column] = design @ np.linalg.lstsq(design, residual)[0]

    def transform(self, x: np.ndarray) -> np.ndarray:
        return np.hstack(
            [
                compute_fourier_features(column, period, harmonics)
                for column, (period, harmonics) in zip(x.T, self.periods_and_harmonics, strict=True)
            ]
        )


class Delay(BuiltInMap):
    """A delay embedding. The series is padded with its first sample."""

    takes_series = keeps_inputs = True

    def transform(self, x: np.ndarray) -> np.ndarray:
        time, step = np.arange(x.shape[1]), self.settings.step
        lags = range(self.settings.lags + 1)
        return np.concatenate([x[:, (time - lag * step).clip(0)] for lag in lags], axis=-1)


def _to_step_series(features: np.ndarray, min_length: int) -> np.ndarray:
    """Convert [batch, channel, feature] to a piecewise-constant [batch, time, channel] series.

    Any model that takes epochs can then take the features.
    """
    feature_count = features.shape[2]
    length = max(min_length, feature_count)
    return np.asarray(features[..., np.arange(length) * feature_count // length]).swapaxes(1, 2)


class BandPower(BuiltInMap):
    """The band power of each channel."""

    takes_series = True

    def transform(self, x: np.ndarray) -> np.ndarray:
        return _to_step_series(compute_band_power(x.swapaxes(1, 2), self.interval), x.shape[1])


class Covariance(BuiltInMap):
    """The matrix logarithm of the channel covariance, in which distances are Euclidean."""

    takes_series = True

    def transform(self, x: np.ndarray) -> np.ndarray:
        from pyriemann.geometry.base import logm

        from bench.models.numerics.covariance import estimate_covariances, map_over_chunks

        return _to_step_series(
            map_over_chunks(logm, estimate_covariances(x.swapaxes(1, 2))), x.shape[1]
        )


BUILT_IN_MAPS: dict[str, type[BuiltInMap]] = {
    "log": Log,
    "asinh": Asinh,
    "standard": Standard,
    "poly": Polynomial,
    "bilinear": Bilinear,
    "fourier": Fourier,
    "delay": Delay,
    "bandpower": BandPower,
    "covariance": Covariance,
}
"""By the names in `bench.spec.transforms`. The wrappers implement the maps that are not here."""
