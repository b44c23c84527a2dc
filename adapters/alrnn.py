"""An almost-linear RNN (Brenner et al., 2024), trained with sparse teacher forcing."""

from typing import TYPE_CHECKING

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt, validate_call

from bench import ModelCard
from bench.models.base.adaptation import ContextAdaptation
from bench.models.base.neural_forecaster import GradientForecaster, Width

if TYPE_CHECKING:
    from torch import Tensor

    from bench.models.nn.dynamics import DynamicsModel

VERSION = 1


class Alrnn(GradientForecaster):
    """A recurrent network that is linear except for some rectified units.

    Args:
        size: The number of hidden units, in addition to one unit for each channel.
        rectified: The number of hidden units that are rectified. By default, half of them.
        forcing: The number of steps between two resets of the observed units to the data.
        length: The number of steps in a training sequence.
        steps: The maximum number of optimizer steps.
        rate: The peak learning rate.
        adapt: `context` to update the fit on the target samples of each window.
    """

    card = ModelCard(
        name="alrnn",
        description="An almost-linear RNN, trained with sparse teacher forcing.",
        paper_url="https://arxiv.org/abs/2410.14240",
        licence="Apache-2.0",
        size=0,
        pretraining_data=(),
    )
    batch_size = 32

    @validate_call
    def __init__(
        self,
        size: Width = 48,
        rectified: NonNegativeInt | None = None,
        forcing: PositiveInt = 8,
        length: PositiveInt = 24,
        steps: PositiveInt = 1800,
        rate: PositiveFloat = 0.02,
        adapt: ContextAdaptation = "none",
    ) -> None:
        self.hidden_count = size
        self.rectified_count = size // 2 if rectified is None else rectified
        if self.rectified_count > size:
            raise ValueError(f"rectified must be at most size ({size}); got {rectified}")
        self.forcing_interval, self.sequence_length = forcing, length
        self.steps, self.learning_rate, self.adapt = steps, rate, adapt

    def build_model(self, increment_sigma: "Tensor", max_length: int) -> "DynamicsModel":
        from bench.models.nn.dynamics import AlmostLinearRnn

        step_count = min(self.sequence_length, max_length - 1)
        # A forecast starts in the state of a training sequence at its last reset.
        last_reset = min(step_count, self.context_length) - 1
        last_reset -= last_reset % self.forcing_interval
        return AlmostLinearRnn(
            len(increment_sigma),
            self.hidden_count,
            self.rectified_count,
            self.forcing_interval,
            history_length=last_reset + 1,
            training_length=step_count + 1,
        )
