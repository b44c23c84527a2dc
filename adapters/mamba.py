"""Mamba (Gu and Dao, 2023), as a forecaster and an annotator that are trained from scratch."""

from typing import TYPE_CHECKING

from bench import ModelCard
from bench.models.base.neural_annotator import NeuralAnnotator
from bench.models.base.neural_forecaster import NeuralForecaster

if TYPE_CHECKING:
    from torch import nn

VERSION = 1


class Mamba(NeuralForecaster):
    card = ModelCard(
        name="mamba",
        description="A small selective state-space model, Mamba.",
        paper_url="https://arxiv.org/abs/2312.00752",
        licence="Apache-2.0",
        size=0,
        pretraining_data=(),
    )
    default_steps = 1000

    def build_network(self, channel_count: int, window: int) -> "nn.Module":
        from bench.models.nn.backbones import ResidualStack, ShortSequenceMamba

        return ResidualStack(
            channel_count, self.width, self.depth, lambda: ShortSequenceMamba(self.width)
        )


class MambaAnnotator(NeuralAnnotator):
    card = Mamba.card

    def build_mixer(self, causal: bool) -> "nn.Module":
        from bench.models.nn.backbones import build_mamba_mixer

        return build_mamba_mixer(self.width, self.device, self.state_size)
