"""REVE (El Ouahidi et al., 2025): 200 Hz, in units of 100 µV, at any electrode positions."""

import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any
from unittest.mock import patch

from bench import ModelCard, Sensors
from bench.models.base.braindecode_encoder import RANDOM_WEIGHTS, BraindecodeEncoder, get_positions
from bench.models.base.checkpoints import HubCheckpoint, is_local

if TYPE_CHECKING:
    from torch import Tensor, nn

    from bench.models.nn.pooling import TokenFunction

VERSION = 2

# The authors pretrain on z-scores per recording session, and evaluate on µV divided by a constant:
# 100 by default. The constant is used here, since a session's statistics include other test trials.
_MICROVOLTS_PER_UNIT = 100
_CLIP_LIMIT = 15
_POSITIONS_CHECKPOINT = HubCheckpoint("brain-bzh/reve-positions", index_file="positions.json")
_MOABB_DATASETS = """
    AlexMI BI2014a BI2014b BI2015a BNCI2014_004 BNCI2014_008 BNCI2014_009 BNCI2015_001 BNCI2015_003
    BNCI2015_004 Cho2017 EPFLP300 Kalunga2016 Lee2019_ERP Lee2019_MI Lee2019_SSVEP Liu2024
    Nakanishi2015 Ofner2017 Schirrmeister2017 Shin2017A Sosulski2019 Weibo2014 Zhou2016
"""


class Reve(BraindecodeEncoder):
    card = ModelCard(
        name="reve",
        description="REVE base, through braindecode.",
        paper_url="https://openreview.net/forum?id=ZeFMtRBy4Z",
        code_url="https://github.com/braindecode/braindecode",
        checkpoint="brain-bzh/reve-base",
        licence="REVE Responsible Use License",
        size=69_189_120,
        pretraining_data=("TUH", "OpenNeuro", *_MOABB_DATASETS.split(), "others"),
        band=(0.5, 99.5),
        rate=200,
    )
    architecture, patch_length = "REVE", 200
    mains_notch = True
    auxiliary_files = ("config.json", "positions.json")

    def _fetch_positions_file(self) -> Path:
        """Return the electrode positions of pretraining. A local checkpoint must include them."""
        checkpoint = self.checkpoint if is_local(self.weights) else _POSITIONS_CHECKPOINT
        return checkpoint.fetch_file("positions.json")

    def prepare(self) -> None:
        super().prepare()
        if self.weights != RANDOM_WEIGHTS:
            self._fetch_positions_file()

    def build_backbone(
        self, create_network: Callable[..., Any], sensors: Sensors
    ) -> "tuple[nn.Module, TokenFunction]":
        positions = dict(zip(sensors.names, get_positions(sensors), strict=True))
        if self.is_pretrained:
            positions |= json.loads(self._fetch_positions_file().read_bytes())
        # The constructor reads positions from this directory, and would download them otherwise.
        with tempfile.TemporaryDirectory() as directory:
            Path(directory, "reve_positions.json").write_text(json.dumps(positions))
            with patch.dict(os.environ, REVE_POSITIONS_PATH=directory):
                channels = [{"ch_name": name} for name in sensors.names]
                network = create_network(chs_info=channels, attention_pooling=False)

        def compute_tokens(network: Any, epochs: "Tensor") -> "Tensor":
            scaled = (epochs / _MICROVOLTS_PER_UNIT).clamp(-_CLIP_LIMIT, _CLIP_LIMIT)
            features: Tensor = network(scaled, return_features=True)["features"]
            return features

        return network, compute_tokens

    def adapt_weights(self, weights: "dict[str, Tensor]", network: Any) -> "dict[str, Tensor]":
        return {name: value for name, value in weights.items() if name != "cls_query_token"}
