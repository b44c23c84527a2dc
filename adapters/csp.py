"""Common spatial patterns (CSP), followed by linear discriminant analysis."""

from typing import Any

import numpy as np
from pydantic import PositiveInt, validate_call

from bench import ModelCard, Sensors
from bench.models.sklearn_adapter import PipelineDecoder

VERSION = 1


class Csp(PipelineDecoder):
    """A CSP and LDA pipeline.

    Args:
        size: The number of spatial filters.
    """

    card = ModelCard(
        name="csp",
        description="Common spatial patterns, and linear discriminant analysis.",
        code_url="https://github.com/pyRiemann/pyRiemann",
        licence="Apache-2.0",
        size=0,
        pretraining_data=(),
        band=(8, 32),
        evoked_band=(1, 24),
    )
    random_fit = False
    blas_threads = 1

    @validate_call
    def __init__(self, size: PositiveInt = 6) -> None:
        self.filter_count = size

    def build_pipeline(self, sensors: Sensors) -> Any:
        from pyriemann.spatialfilters import CSP
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import FunctionTransformer

        from bench.models.numerics.covariance import estimate_covariances

        return make_pipeline(
            FunctionTransformer(estimate_covariances),
            CSP(min(self.filter_count, len(sensors.names))),
            LinearDiscriminantAnalysis(priors=np.full(self.class_count, 1 / self.class_count)),
        )
