"""CBraMod (Wang et al., 2025): 200 Hz, in units of 100 µV, on any channels."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from bench import ModelCard, Sensors
from bench.models.base.braindecode_encoder import BraindecodeEncoder

if TYPE_CHECKING:
    from torch import Tensor, nn

    from bench.models.nn.pooling import TokenFunction

VERSION = 2


class CBraMod(BraindecodeEncoder):
    card = ModelCard(
        name="cbramod",
        description="CBraMod, through braindecode.",
        paper_url="https://arxiv.org/abs/2412.07236",
        code_url="https://github.com/braindecode/braindecode",
        checkpoint="braindecode/cbramod-pretrained",
        licence="MIT",
        size=4_883_800,
        pretraining_data=("TUH",),
        band=(0.3, 75),
        rate=200,
    )
    architecture, patch_length = "CBraMod", 200
    pads_to_patch_multiple = mains_notch = True

    def build_backbone(
        self, create_network: Callable[..., Any], sensors: Sensors
    ) -> "tuple[nn.Module, TokenFunction]":
        from torch import nn

        def compute_tokens(network: Any, epochs: "Tensor") -> "Tensor":
            features: Tensor = network(epochs / 100, return_features=True)["features"]
            return features

        network = create_network(n_chans=len(sensors.names))
        network.proj_out = nn.Identity()  # the reconstruction head, which its authors also remove
        return network, compute_tokens

    def adapt_weights(self, weights: "dict[str, Tensor]", network: Any) -> "dict[str, Tensor]":
        return {name: value for name, value in weights.items() if not name.startswith("proj_out.")}
