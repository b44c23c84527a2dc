"""A Transformer, as a forecaster and an annotator that are trained from scratch."""

from typing import TYPE_CHECKING

from bench import ModelCard
from bench.models.base.neural_annotator import NeuralAnnotator
from bench.models.base.neural_forecaster import NeuralForecaster

if TYPE_CHECKING:
    from torch import nn

VERSION = 1


class Transformer(NeuralForecaster):
    card = ModelCard(
        name="transformer",
        description="A small causal Transformer.",
        paper_url="https://arxiv.org/abs/1706.03762",
        licence="Apache-2.0",
        size=0,
        pretraining_data=(),
    )
    default_steps = 2000

    def build_network(self, channel_count: int, window: int) -> "nn.Module":
        from bench.models.nn.backbones import RelativeBiasAttention, ResidualStack

        return ResidualStack(
            channel_count, self.width, self.depth, lambda: RelativeBiasAttention(self.width, window)
        )


class TransformerAnnotator(NeuralAnnotator):
    card = Transformer.card
    uses_attention = True

    def build_mixer(self, causal: bool) -> "nn.Module":
        from bench.models.nn.backbones import SelfAttention

        return SelfAttention(self.width, causal, rotary=self.position_encoding == "rope")
