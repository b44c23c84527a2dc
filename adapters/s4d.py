"""S4D (Gu et al., 2022), as a forecaster and an annotator that are trained from scratch."""

from typing import TYPE_CHECKING

from bench import ModelCard
from bench.models.base.neural_annotator import NeuralAnnotator
from bench.models.base.neural_forecaster import NeuralForecaster

if TYPE_CHECKING:
    from torch import nn

VERSION = 1


class S4d(NeuralForecaster):
    card = ModelCard(
        name="s4d",
        description="A small diagonal state-space model, S4D.",
        paper_url="https://arxiv.org/abs/2206.11893",
        licence="Apache-2.0",
        size=0,
        pretraining_data=(),
    )
    default_steps = 1500

    def build_network(self, channel_count: int, window: int) -> "nn.Module":
        from bench.models.nn.backbones import DiagonalStateSpace, ResidualStack

        return ResidualStack(
            channel_count, self.width, self.depth, lambda: DiagonalStateSpace(self.width)
        )


class S4dAnnotator(NeuralAnnotator):
    card = S4d.card

    def build_mixer(self, causal: bool) -> "nn.Module":
        from bench.models.nn.backbones import DiagonalStateSpace

        return DiagonalStateSpace(self.width, self.state_size)
