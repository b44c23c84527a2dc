"""EEGConformer (Song et al., 2023), from braindecode."""

from typing import TYPE_CHECKING

from bench import ModelCard, Sensors
from bench.models.base.braindecode_encoder import load_braindecode_class
from bench.models.base.neural_decoder import NeuralDecoder

if TYPE_CHECKING:
    from torch import nn

VERSION = 3


class Conformer(NeuralDecoder):
    card = ModelCard(
        name="conformer",
        description="EEGConformer (Song et al., 2023), trained from scratch.",
        paper_url="https://ieeexplore.ieee.org/document/9991178",
        code_url="https://github.com/braindecode/braindecode",
        licence="Apache-2.0",
        size=0,
        pretraining_data=(),
        reference="average",
    )
    default_learning_rates = (1e-3,)

    def build_network(self, sensors: Sensors, length: int, class_count: int) -> "nn.Module":
        from bench.models.nn.fused_convolutions import optimize_conformer

        network: nn.Module = load_braindecode_class("EEGConformer")(
            n_chans=len(sensors.names),
            n_outputs=class_count,
            n_times=length,
            # The published lengths are for 250 Hz.
            filter_time_length=13,
            pool_time_length=38,
            pool_time_stride=8,
        )
        optimize_conformer(network)
        return network
