"""ShallowFBCSPNet (Schirrmeister et al., 2017), from braindecode."""

from typing import TYPE_CHECKING

from bench import ModelCard, Sensors
from bench.models.base.braindecode_encoder import load_braindecode_class
from bench.models.base.neural_decoder import NeuralDecoder

if TYPE_CHECKING:
    from torch import nn

VERSION = 1

# In samples at 128 Hz. The published lengths are for 250 Hz.
_FILTER_LENGTH, _POOL_LENGTH, _POOL_STRIDE = 13, 38, 8


class Shallow(NeuralDecoder):
    card = ModelCard(
        name="shallow",
        description="ShallowFBCSPNet (Schirrmeister et al., 2017), trained from scratch.",
        paper_url="https://doi.org/10.1002/hbm.23730",
        code_url="https://github.com/braindecode/braindecode",
        licence="Apache-2.0",
        size=0,
        pretraining_data=(),
        reference="average",
    )
    default_learning_rates = (1e-3,)

    def build_network(self, sensors: Sensors, length: int, class_count: int) -> "nn.Module":
        from bench.models.nn.fused_convolutions import optimize_shallow

        if length < (min_length := _FILTER_LENGTH + _POOL_LENGTH - 1):
            raise ValueError(f"epochs must have at least {min_length} samples; got {length}")
        network: nn.Module = load_braindecode_class("ShallowFBCSPNet")(
            n_chans=len(sensors.names),
            n_outputs=class_count,
            n_times=length,
            # With "auto", braindecode would run its own first layer, which fails on one channel.
            final_conv_length=(length - min_length) // _POOL_STRIDE + 1,
            filter_time_length=_FILTER_LENGTH,
            pool_time_length=_POOL_LENGTH,
            pool_time_stride=_POOL_STRIDE,
        )
        optimize_shallow(network)
        return network
