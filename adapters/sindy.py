"""Sparse identification of nonlinear dynamics (Brunton, Proctor and Kutz, 2016), by pysindy."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat, validate_call

from bench import ModelCard, Sensors
from bench.models.base.adaptation import ContextAdaptation
from bench.models.base.readout import ReadoutRollout
from bench.models.base.standardizing import (
    RawRange,
    StandardizingForecaster,
    StandardizingRegressor,
    Units,
    should_standardize,
)
from bench.models.numerics.least_squares import (
    DEFAULT_RIDGE,
    DEFAULT_THRESHOLD,
    solve_sparse_least_squares,
)
from bench.models.numerics.polynomials import Monomials
from bench.models.numerics.runge_kutta import step_rk4
from bench.models.numerics.standardization import Standardizer
from bench.models.roles import TrainingSet

VERSION = 2
_SPLINE_DEGREE = 7
_SUBSTEPS = 4
# The threshold applies to coefficients, which have units. The tasks of core lie in these ranges.
_STATE_RANGE, _DERIVATIVE_RANGE = RawRange(2e-3, 250), RawRange(5e-3, 1e5)
# The RMS of a standardized derivative, so that the default threshold drops terms under 1% of it.
_STANDARD_DERIVATIVE_RMS = 10


def _differentiate(values: np.ndarray, interval: float) -> np.ndarray:
    """Return the time derivative of `[time, ...]`."""
    from scipy.interpolate import make_interp_spline

    # At 30 samples a period, finite differences are too coarse to find the right terms.
    times = interval * np.arange(len(values))
    spline = make_interp_spline(times, values, k=min(_SPLINE_DEGREE, len(values) - 1))
    return np.asarray(spline.derivative()(times))


def _estimate_derivatives(train: TrainingSet) -> tuple[np.ndarray, np.ndarray]:
    """Return all states and their time derivatives, as [sample, channel]."""
    derivatives = [_differentiate(values, sensors.interval) for values, sensors in train]
    return np.concatenate([values for values, _ in train]), np.concatenate(derivatives)


@dataclass(frozen=True)
class _PolynomialOde(ReadoutRollout):
    """The ODE x' = terms(x) / term_scales @ weights, sampled every `interval`."""

    terms: Monomials
    term_scales: np.ndarray
    interval: float

    def _compute_derivative(self, state: np.ndarray) -> np.ndarray:
        return self.apply_readout(self.terms(state) / self.term_scales)

    def __call__(self, context: np.ndarray, horizon: int) -> np.ndarray:
        # One batch with a fixed step size, since a misidentified model may be stiff or diverge.
        state, samples = context[:, -1], []
        for _ in range(horizon):
            for _ in range(_SUBSTEPS):
                state = step_rk4(self._compute_derivative, state, self.interval / _SUBSTEPS)
            samples.append(state)
        return np.stack(samples, axis=1)

    def build_regression(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        features = self.terms(samples.reshape(-1, samples.shape[2])) / self.term_scales
        derivatives = _differentiate(samples.swapaxes(0, 1), self.interval).swapaxes(0, 1)
        return features.reshape(*samples.shape[:2], -1), derivatives


class Sindy(StandardizingForecaster):
    """Fits a sparse polynomial ODE to spline derivatives, and integrates it with RK4.

    Args:
        size: The degree of the polynomials.
        threshold: Coefficients of smaller magnitude are set to zero.
        units: `raw`, `standard`, or `auto` to standardize only data of extreme magnitude.
        adapt: `context` to update the fit on the target samples of each window.
    """

    card = ModelCard(
        name="sindy",
        description="Sparse polynomials, or differential equations, by pysindy.",
        paper_url="https://doi.org/10.1073/pnas.1517384113",
        code_url="https://github.com/dynamicslab/pysindy",
        licence="Apache-2.0",
        size=0,
        pretraining_data=(),
    )
    any_horizon = True
    random_fit = False

    @validate_call
    def __init__(
        self,
        size: Annotated[int, Field(ge=1, le=7)] = 3,
        threshold: NonNegativeFloat = 0.1,
        units: Units = "auto",
        adapt: ContextAdaptation = "none",
    ) -> None:
        self.degree, self.threshold, self.units, self.adapt = size, threshold, units, adapt

    def fit(self, train: TrainingSet) -> None:
        self.terms = Monomials(train[0][0].shape[1], self.degree)
        states, derivatives = _estimate_derivatives(train)
        reference_states, reference_derivatives = (
            _estimate_derivatives(self.unit_reference)
            if self.unit_reference
            else (states, derivatives)
        )
        self.standardizer, derivative_unit = Standardizer(), np.ones(derivatives.shape[1])
        if should_standardize(
            self.units, (reference_states, _STATE_RANGE), (reference_derivatives, _DERIVATIVE_RANGE)
        ):
            sigma = Standardizer.fit(reference_states).sigma
            self.standardizer = Standardizer(states.mean(0), sigma)
            scaler = Standardizer(0.0, sigma)
            states, derivatives = self.standardizer.transform(states), scaler.transform(derivatives)
            rms = np.sqrt(np.mean(scaler.transform(reference_derivatives) ** 2, axis=0))
            derivative_unit = np.where(rms, rms, 1.0) / _STANDARD_DERIVATIVE_RMS
        design = self.terms(states)
        coefficients = solve_sparse_least_squares(
            design, derivatives / derivative_unit, self.threshold, 0.0
        )
        # An update penalizes all terms alike, so they need similar sizes. Powers of 2 are exact.
        self.term_scales = np.ldexp(1.0, np.frexp(np.sqrt(np.mean(design**2, axis=0)))[1])
        self.weights = coefficients * derivative_unit * self.term_scales[:, None]

    @np.errstate(all="ignore")
    def forecast(self, context: np.ndarray, horizon: int, sensors: Sensors) -> np.ndarray:
        ode = _PolynomialOde(self.weights, self.terms, self.term_scales, sensors.interval)
        context = self.standardizer.transform(context)
        forecast = ode.forecast(context, horizon, self.adapt, self.target_length)
        return self.standardizer.inverse_transform(forecast)


class SindyRegressor(StandardizingRegressor):
    """Fits a sparse polynomial to the target.

    Args:
        size: The degree of the polynomial.
        threshold: Coefficients of smaller magnitude are set to zero.
        ridge: The L2 penalty.
        units: `raw`, `standard`, or `auto` to standardize only data of extreme magnitude.
    """

    card = Sindy.card
    input_range, target_range = RawRange(0.02, 100), RawRange(0.05, 200)
    random_fit = False

    @validate_call
    def __init__(
        self,
        size: Annotated[int, Field(ge=1, le=9)] = 2,
        threshold: NonNegativeFloat = DEFAULT_THRESHOLD,
        ridge: NonNegativeFloat = DEFAULT_RIDGE,
        units: Units = "auto",
    ) -> None:
        self.degree, self.threshold, self.ridge, self.units = size, threshold, ridge, units

    def fit(self, x: np.ndarray, y: np.ndarray) -> None:
        x, y = self.fit_standardizers(x, y)
        self.terms = Monomials(x.shape[1], self.degree)
        self.coefficients = solve_sparse_least_squares(
            self.terms(x), y, self.threshold, self.ridge
        )[:, 0]

    def predict_standardized(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(self.terms(x) @ self.coefficients)
