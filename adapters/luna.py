"""LUNA (Döner et al., 2025): 256 Hz, each channel standardized, at any electrode positions."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from bench import ModelCard, Sensors
from bench.models.base.braindecode_encoder import BraindecodeEncoder, get_positions

if TYPE_CHECKING:
    from torch import Tensor, nn

    from bench.models.nn.pooling import TokenFunction

VERSION = 1


class Luna(BraindecodeEncoder):
    card = ModelCard(
        name="luna",
        description="LUNA base, through braindecode.",
        paper_url="https://openreview.net/forum?id=uazfjnFL0G",
        code_url="https://github.com/braindecode/braindecode",
        checkpoint="PulpBio/LUNA",
        licence="CC-BY-ND-4.0",
        size=6_572_089,
        pretraining_data=("TUH", "Siena"),
        band=(0.1, 75),
        rate=256,
    )
    architecture, patch_length = "LUNA", 40
    pads_to_patch_multiple = mains_notch = True
    standalone_weights_file = "LUNA_base.safetensors"  # braindecode's defaults are this size
    unused_prefixes = ("final_layer.", "classifier.", "decoder_head.", "channel_emb.")

    def normalize_epochs(self, epochs: "Tensor", sensors: Sensors) -> "Tensor":
        return (epochs - epochs.mean(-1, keepdim=True)) / (epochs.std(-1, keepdim=True) + 1e-8)

    def build_backbone(
        self, create_network: Callable[..., Any], sensors: Sensors
    ) -> "tuple[nn.Module, TokenFunction]":
        positions = get_positions(sensors)

        def compute_tokens(network: Any, epochs: "Tensor") -> "Tensor":
            locations = epochs.new_tensor(positions).expand(len(epochs), -1, -1)
            features: Tensor = network(epochs, channel_locations=locations)
            return features[:, None]  # its learned queries cover all channels

        return create_network(n_chans=len(positions)), compute_tokens
