"""A tuned multivariate variant of context parroting. `parrot-published` is the original."""

import numpy as np
from pydantic import PositiveInt, validate_call

from bench import Forecaster, ModelCard, Sensors
from bench.models.numerics.parroting import parrot_context

VERSION = 1


class Parrot(Forecaster):
    """A nearest-neighbor forecaster within the context.

    Args:
        motif: The number of samples that are matched. The authors use 30.
        joint: Whether all channels share one match. The authors match each channel separately.
    """

    card = ModelCard(
        name="parrot",
        description="Our tuned multivariate variant of context parroting (Zhang and Gilpin, 2025).",
        paper_url="https://arxiv.org/abs/2505.11349",
        licence="Apache-2.0",
        size=0,
        pretraining_data=(),
    )
    any_channels = any_horizon = True

    @validate_call
    def __init__(self, motif: PositiveInt = 10, joint: bool = True) -> None:
        self.motif_length, self.is_joint = motif, joint

    def forecast(self, context: np.ndarray, horizon: int, sensors: Sensors) -> np.ndarray:
        return parrot_context(context, horizon, self.motif_length, self.is_joint)
