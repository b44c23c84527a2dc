"""BIOT (Yang et al., 2023): 200 Hz, on bipolar pairs, each scaled by its 95th percentile."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from bench import ModelCard, Sensors
from bench.models.base.braindecode_encoder import BraindecodeEncoder, get_positions
from bench.spec.electrodes import (
    BIPOLAR,
    find_nearest_electrodes,
    locate_electrode,
    parse_reference,
    standardize_name,
)

if TYPE_CHECKING:
    from torch import Tensor, nn

    from bench.models.nn.pooling import TokenFunction

VERSION = 2
_MAX_SUBSTITUTION_DISTANCE = 0.05  # metres within which one electrode can replace another


def _find_electrode(name: str, sensors: Sensors) -> int | None:
    """Return the row of the nearest electrode, if it is near enough. Derivations are excluded."""
    standard = locate_electrode(name)
    assert standard
    distances = [
        math.inf if parse_reference(channel) == BIPOLAR else math.dist(standard[1], position)
        for channel, position in zip(sensors.names, get_positions(sensors), strict=True)
    ]
    return distances.index(min(distances)) if min(distances) < _MAX_SUBSTITUTION_DISTANCE else None


def _find_pairs(montage: list[str], sensors: Sensors) -> dict[int, tuple[int, int]]:
    """Return the anode and cathode rows, by index in BIOT's montage, of each available pair.

    The cathode of a pair that was recorded as such is row `len(sensors.names)`, which is zero.
    """
    index_by_rows: dict[tuple[int, int], int] = {}
    for index, pair in enumerate(montage):
        anode, cathode = (_find_electrode(name, sensors) for name in pair.split("-"))
        if parse_reference(pair) == BIPOLAR and standardize_name(pair) in sensors.names:
            anode, cathode = sensors.names.index(standardize_name(pair)), len(sensors.names)
        if anode is not None and cathode is not None and anode != cathode:
            index_by_rows.setdefault((anode, cathode), index)
    if not index_by_rows and len(sensors.names) == 1:
        # A single channel is already a derivation, against the recording's reference.
        anodes = [pair.partition("-")[0] for pair in montage]
        return {find_nearest_electrodes(get_positions(sensors), anodes)[0]: (0, 1)}
    if not index_by_rows:
        raise ValueError(f"none of BIOT's pairs can be formed from {', '.join(sensors.names)}")
    return {index: rows for rows, index in index_by_rows.items()}


class Biot(BraindecodeEncoder):
    card = ModelCard(
        name="biot",
        description="BIOT, through braindecode.",
        paper_url="https://arxiv.org/abs/2305.10351",
        code_url="https://github.com/braindecode/braindecode",
        checkpoint="braindecode/biot-pretrained-six-datasets-18chs",
        licence="MIT",
        size=3_186_688,
        pretraining_data=("PREST", "SHHS", "CHB-MIT", "IIIC Seizure", "TUAB", "TUEV"),
        band=(0.5, 75),
        rate=200,
    )
    architecture, patch_length = "BIOT", 200

    def build_backbone(
        self, create_network: Callable[..., Any], sensors: Sensors
    ) -> "tuple[nn.Module, TokenFunction]":
        import torch
        from braindecode.models.biot import BIOT_CHANNEL_ORDER

        pairs = _find_pairs(BIOT_CHANNEL_ORDER, sensors)
        anodes, cathodes = map(list, zip(*pairs.values(), strict=True))
        network = create_network(n_chans=len(BIOT_CHANNEL_ORDER))
        network.encoder.index = network.encoder.index[list(pairs)]

        def compute_tokens(network: Any, epochs: "Tensor") -> "Tensor":
            padded = torch.nn.functional.pad(epochs, (0, 0, 0, 1))
            bipolar = padded[:, anodes] - padded[:, cathodes]
            scaled = bipolar / (bipolar.abs().quantile(0.95, dim=-1, keepdim=True) + 1e-8)
            features: Tensor = network(scaled, return_features=True)["features"]
            return features[:, None, None]

        return network, compute_tokens

    def adapt_weights(self, weights: "dict[str, Tensor]", network: Any) -> "dict[str, Tensor]":
        return {name: value for name, value in weights.items() if name != "encoder.index"}
