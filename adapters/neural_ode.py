"""A neural ODE (Chen et al., 2018), trained by backpropagation through its RK4 steps."""

from typing import TYPE_CHECKING

from pydantic import PositiveFloat, PositiveInt, validate_call

from bench import ModelCard
from bench.models.base.adaptation import ContextAdaptation
from bench.models.base.neural_forecaster import GradientForecaster, Width

if TYPE_CHECKING:
    from torch import Tensor

    from bench.models.nn.dynamics import DynamicsModel

VERSION = 1
_SINGLE_CHANNEL_WINDOW = 16  # a flow in one dimension cannot oscillate


class NeuralOde(GradientForecaster):
    """An autonomous ODE with an MLP as its vector field.

    Args:
        size: The number of units in each hidden layer.
        depth: The number of hidden layers.
        window: The number of consecutive samples in the state. By default 1, or 16 for one channel.
        unroll: The number of steps that are integrated in each training window.
        steps: The maximum number of optimizer steps.
        rate: The peak learning rate.
        adapt: `context` to update the fit on the target samples of each window.
    """

    card = ModelCard(
        name="neural-ode",
        description="A neural ordinary differential equation, integrated by RK4.",
        paper_url="https://arxiv.org/abs/1806.07366",
        licence="Apache-2.0",
        size=0,
        pretraining_data=(),
    )
    batch_size = 64

    @validate_call
    def __init__(
        self,
        size: Width = 64,
        depth: PositiveInt = 2,
        window: PositiveInt | None = None,
        unroll: PositiveInt = 4,
        steps: PositiveInt = 1200,
        rate: PositiveFloat = 0.02,
        adapt: ContextAdaptation = "none",
    ) -> None:
        self.width, self.depth, self.window, self.unroll = size, depth, window, unroll
        self.steps, self.learning_rate, self.adapt = steps, rate, adapt

    def build_model(self, increment_sigma: "Tensor", max_length: int) -> "DynamicsModel":
        from bench.models.nn.dynamics import NeuralOdeModel

        window = self.window or (_SINGLE_CHANNEL_WINDOW if len(increment_sigma) == 1 else 1)
        window = min(window, self.context_length, max_length - 1)
        unroll = min(self.unroll, max_length - window)
        return NeuralOdeModel(self.width, self.depth, window, unroll, increment_sigma)
