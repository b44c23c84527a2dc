"""BENDR's convolutional encoder (Kostas et al., 2021): 256 Hz, on the 19 channels of 10-20."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from bench import ModelCard, Sensors
from bench.models.base.braindecode_encoder import BraindecodeEncoder, get_positions, match_channels
from bench.spec.electrodes import locate_electrode

if TYPE_CHECKING:
    from torch import Tensor, nn

    from bench.models.nn.pooling import TokenFunction

VERSION = 1
_SEGMENT_COUNT = 4  # of the authors' linear head, which pools each quarter of an epoch
_PRETRAINING_RANGE = 4860.6  # µV; data_max − data_min in the authors' pretraining configuration


@lru_cache
def _assign_electrodes(sensors: Sensors) -> dict[int, int]:
    """Return the row of the recorded channel by index in BENDR's montage, where one is matched."""
    from braindecode.models.bendr import BENDR_CHANNEL_ORDER

    montage = dict(filter(None, map(locate_electrode, BENDR_CHANNEL_ORDER[:-1])))
    montage_positions = list(montage.values())
    matches = zip(match_channels(sensors, list(montage)), get_positions(sensors), strict=True)
    candidates = [
        (math.dist(montage_positions[index], position), index, row)
        for row, (index, position) in enumerate(matches)
    ]
    return {index: row for _, index, row in sorted(candidates, reverse=True)}  # the nearest is last


class Bendr(BraindecodeEncoder):
    card = ModelCard(
        name="bendr",
        description="BENDR's convolutional encoder, through braindecode.",
        paper_url="https://doi.org/10.3389/fnhum.2021.653659",
        code_url="https://github.com/braindecode/braindecode",
        checkpoint="braindecode/braindecode-bendr",
        licence="BSD-3-Clause",
        size=3_972_096,
        pretraining_data=("TUH",),
        band=(0.1, 120),
        rate=256,
    )
    architecture, patch_length = "BENDR", 96
    # The contextualizer's input projection is reported to be random in the published checkpoint.
    unused_prefixes = ("final_layer.", "contextualizer.")

    def normalize_epochs(self, epochs: "Tensor", sensors: Sensors) -> "Tensor":
        """Return the 19 electrodes, scaled jointly to [−1, 1], and the relative amplitude."""
        rows_by_index = _assign_electrodes(sensors)
        electrodes = epochs[:, list(rows_by_index.values())]
        minimum = electrodes.amin((1, 2), keepdim=True)
        amplitude = electrodes.amax((1, 2), keepdim=True) - minimum
        inputs = epochs.new_zeros(len(epochs), 20, epochs.shape[2])
        inputs[:, list(rows_by_index)] = 2 * (electrodes - minimum) / amplitude.clamp(min=1e-8) - 1
        inputs[:, -1:] = 2 * (amplitude / _PRETRAINING_RANGE).clamp(max=1) - 1
        return inputs

    def build_backbone(
        self, create_network: Callable[..., Any], sensors: Sensors
    ) -> "tuple[nn.Module, TokenFunction]":
        import torch

        def compute_tokens(network: Any, epochs: "Tensor") -> "Tensor":
            tokens: Tensor = network.encoder(epochs)
            # As a matrix, since adaptive pooling has no deterministic gradient on CUDA.
            identity = torch.eye(tokens.shape[2], device=tokens.device)
            pooling = torch.nn.functional.adaptive_avg_pool1d(identity, _SEGMENT_COUNT)
            return (tokens @ pooling).mT.flatten(1)[:, None, None]

        # The constructor always builds a contextualizer, and is fastest with one layer.
        network = create_network(n_chans=20, transformer_layers=1)
        del network.contextualizer
        return network, compute_tokens
