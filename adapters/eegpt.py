"""EEGPT (Wang et al., 2024): 256 Hz, in mV, average reference, on its fixed channel set."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from bench import ModelCard, Sensors
from bench.models.base.braindecode_encoder import BraindecodeEncoder, match_channels

if TYPE_CHECKING:
    from torch import Tensor, nn

    from bench.models.nn.pooling import TokenFunction

VERSION = 2


class Eegpt(BraindecodeEncoder):
    card = ModelCard(
        name="eegpt",
        description="EEGPT, through braindecode.",
        paper_url="https://proceedings.neurips.cc/paper_files/paper/2024/file/4540d267eeec4e5dbd9dae9448f0b739-Paper-Conference.pdf",
        code_url="https://github.com/braindecode/braindecode",
        checkpoint="braindecode/eegpt-pretrained",
        licence="Apache-2.0",
        size=25_287_168,
        pretraining_data=("eegmmidb", "Schirrmeister2017", "Wang2016", "SEED", "M3CV"),
        band=(0.5, 38),
        rate=256,
        reference="average",
    )
    architecture, patch_length = "EEGPT", 64

    def build_backbone(
        self, create_network: Callable[..., Any], sensors: Sensors
    ) -> "tuple[nn.Module, TokenFunction]":
        from braindecode.models.eegpt import EEGPT_CHANNELS

        def compute_tokens(network: Any, epochs: "Tensor") -> "Tensor":
            features: Tensor = network(epochs / 1000, return_features=True)["features"]
            return features[:, None]  # its summary tokens cover all channels

        channels = [{"ch_name": EEGPT_CHANNELS[i]} for i in match_channels(sensors, EEGPT_CHANNELS)]
        # The default projection onto 19 channels is task-specific, and has no pretrained weights.
        return create_network(chs_info=channels, chan_proj_type="none"), compute_tokens

    def adapt_weights(self, weights: "dict[str, Tensor]", network: Any) -> "dict[str, Tensor]":
        backbone = {key: weights[key] for key in weights if not key.startswith("chan_proj.")}
        return backbone | {"chans_id": network.chans_id}
