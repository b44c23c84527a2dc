"""LaBraM (Jiang et al., 2024): 200 Hz, in units of 100 µV, on its fixed channel set."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from bench import ModelCard, Sensors
from bench.models.base.braindecode_encoder import BraindecodeEncoder, match_channels

if TYPE_CHECKING:
    from torch import Tensor, nn

    from bench.models.nn.pooling import TokenFunction

VERSION = 2


class Labram(BraindecodeEncoder):
    card = ModelCard(
        name="labram",
        description="LaBraM base, through braindecode.",
        paper_url="https://arxiv.org/abs/2405.18765",
        code_url="https://github.com/braindecode/braindecode",
        checkpoint="braindecode/labram-pretrained",
        licence="MIT",
        size=5_819_936,
        pretraining_data=("eegmmidb", "TUH", "SEED", "BI2015a", "others"),
        band=(0.1, 75),
        rate=200,
    )
    architecture, patch_length = "Labram", 200
    pads_to_patch_multiple = mains_notch = True

    def build_backbone(
        self, create_network: Callable[..., Any], sensors: Sensors
    ) -> "tuple[nn.Module, TokenFunction]":
        from braindecode.models.labram import LABRAM_CHANNEL_ORDER

        names = [LABRAM_CHANNEL_ORDER[i] for i in match_channels(sensors, LABRAM_CHANNEL_ORDER)]

        def compute_tokens(network: Any, epochs: "Tensor") -> "Tensor":
            features: Tensor = network(epochs / 100, return_features=True, ch_names=names)[
                "features"
            ]
            return features.reshape(len(epochs), len(names), -1, features.shape[-1])

        return create_network(n_chans=len(names)), compute_tokens

    def adapt_weights(self, weights: "dict[str, Tensor]", network: Any) -> "dict[str, Tensor]":
        """Crop the temporal embedding, which has one vector per second, to the epoch length."""
        name, seconds = "temporal_embedding", network.temporal_embedding.shape[1]
        return weights | {name: weights[name][:, :seconds]} if name in weights else weights
