"""Covariances in their tangent space (Barachant et al., 2012), after xDAWN for evoked responses."""

from importlib import import_module
from typing import Any

from bench import ModelCard, Sensors
from bench.models.linear_probe import build_logistic_regression
from bench.models.sklearn_adapter import PipelineDecoder

VERSION = 1


class Riemann(PipelineDecoder):
    card = ModelCard(
        name="riemann",
        description="pyRiemann's tangent space, and logistic regression.",
        paper_url="https://doi.org/10.1109/TBME.2011.2172210",
        code_url="https://github.com/pyRiemann/pyRiemann",
        licence="Apache-2.0",
        size=0,
        pretraining_data=(),
        band=(8, 32),
        evoked_band=(1, 24),
    )
    random_fit = False
    blas_threads = 1

    def prepare(self) -> None:
        # The import of scikit-learn must not count toward the timeout.
        import_module("sklearn.linear_model")

    def build_pipeline(self, sensors: Sensors) -> Any:
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import FunctionTransformer

        from bench.models.numerics.covariance import (
            TangentSpace,
            estimate_covariances,
            estimate_oas_covariance,
        )

        if self.evoked:
            from pyriemann.estimation import XdawnCovariances  # it imports torch

            covariance_step = XdawnCovariances(
                min(4, len(sensors.names)),
                estimator=estimate_oas_covariance,
                xdawn_estimator=estimate_oas_covariance,
            )
        else:
            covariance_step = FunctionTransformer(estimate_covariances)
        return make_pipeline(covariance_step, TangentSpace(), build_logistic_regression())
