"""Signal-JEPA (Guetschel et al., 2024): 128 Hz, in µV, on its fixed channel set."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from bench import ModelCard, Sensors
from bench.models.base.braindecode_encoder import BraindecodeEncoder, match_channels

if TYPE_CHECKING:
    from torch import Tensor, nn

    from bench.models.nn.pooling import TokenFunction

VERSION = 2


class SignalJepa(BraindecodeEncoder):
    card = ModelCard(
        name="signaljepa",
        description="Signal-JEPA, through braindecode.",
        paper_url="https://doi.org/10.3217/978-3-99161-014-4-003",
        code_url="https://github.com/braindecode/braindecode",
        checkpoint="braindecode/signal-jepa",
        licence="BSD-3-Clause",
        size=3_456_852,
        pretraining_data=("Lee2019_MI", "Lee2019_ERP", "Lee2019_SSVEP"),
        band=(0.5, 40),
    )
    architecture, patch_length = "SignalJEPA", 152

    def build_backbone(
        self, create_network: Callable[..., Any], sensors: Sensors
    ) -> "tuple[nn.Module, TokenFunction]":
        from braindecode.models.signal_jepa import _PRETRAIN_CHS_INFO

        indices = match_channels(sensors, [channel["ch_name"] for channel in _PRETRAIN_CHS_INFO])

        def compute_tokens(network: Any, epochs: "Tensor") -> "Tensor":
            features: Tensor = network(epochs, return_features=True)["features"]
            return features.reshape(len(epochs), len(indices), -1, features.shape[-1])

        channels = [_PRETRAIN_CHS_INFO[index] for index in indices]
        network = create_network(chs_info=channels, channel_embedding="pretrain_aligned")
        return network, compute_tokens
