"""EEGNet (Lawhern et al., 2018), from braindecode."""

from typing import TYPE_CHECKING

from bench import ModelCard, Sensors
from bench.models.base.braindecode_encoder import load_braindecode_class
from bench.models.base.neural_decoder import NeuralDecoder

if TYPE_CHECKING:
    from torch import nn

VERSION = 1


class EegNet(NeuralDecoder):
    card = ModelCard(
        name="eegnet",
        description="EEGNet (Lawhern et al., 2018), trained from scratch.",
        paper_url="https://doi.org/10.1088/1741-2552/aace8c",
        code_url="https://github.com/braindecode/braindecode",
        licence="Apache-2.0",
        size=0,
        pretraining_data=(),
        reference="average",
    )

    def build_network(self, sensors: Sensors, length: int, class_count: int) -> "nn.Module":
        from bench.models.nn.fused_convolutions import optimize_eegnet

        network: nn.Module = load_braindecode_class("EEGNet")(
            n_chans=len(sensors.names),
            n_outputs=class_count,
            n_times=length,
            # The default of 0.01 needs more steps to converge than a small training set gives.
            batch_norm_momentum=0.1,
        )
        optimize_eegnet(network)
        return network
