"""NXAI's TiRex-2 (Podest et al., 2026). It requires the optional dependency `tirex-2`."""

from importlib.util import find_spec
from typing import Any

import numpy as np

from bench import InputError, ModelCard
from bench.models.base.zero_shot import (
    ZeroShotForecaster,
    validate_context_length,
    validate_deciles,
)
from bench.models.devices import scale_batch_size

VERSION = 1
_MAX_SERIES_PER_BATCH = 32


class TiRex2(ZeroShotForecaster):
    card = ModelCard(
        name="tirex-2",
        description="NXAI's TiRex-2, an xLSTM that reads a window's channels together.",
        paper_url="https://arxiv.org/abs/2607.01204",
        code_url="https://github.com/NX-AI/tirex-2",
        checkpoint="NX-AI/TiRex-2",
        licence="Apache-2.0",
        size=82_510_960,
    )

    def prepare(self) -> None:
        if not find_spec("tirex2"):
            raise InputError("tirex-2 is not installed. In a clone, run: pip install '.[tirex]'")
        super().prepare()

    def build_network(self, config: dict[str, Any]) -> Any:
        from tirex2.model import TiRex2 as Network

        self.validate_layer_name(config["act_func"])
        validate_deciles(config["quantiles"])
        return Network(**config | {"device": self.device.partition(":")[0]})

    def predict_deciles(self, series: np.ndarray, horizon: int, channel_count: int) -> np.ndarray:
        import torch
        from tirex2 import ForecastModel, TimeseriesType

        network = self.load_frozen_network()
        validate_context_length(series.shape[1], network.context_len)
        batch_size = max(1, scale_batch_size(_MAX_SERIES_PER_BATCH, self.device) // channel_count)
        context, chunks = torch.from_numpy(series), []
        # Upstream truncates a horizon beyond future_len, so the median is fed back.
        for start in range(0, horizon, network.future_len):
            targets = torch.split(context, channel_count)
            windows = [TimeseriesType(target, None, None) for target in targets]
            length = min(network.future_len, horizon - start)
            # Upstream compiles its patch embeddings, which needs a C++ compiler on a CPU.
            with torch.compiler.set_stance("force_eager"):
                outputs = ForecastModel(network).forecast(windows, length, batch_size=batch_size)
            chunks.append(torch.cat(outputs).mT)
            context = torch.cat([context, chunks[-1][..., 4]], dim=1)[:, -network.context_len :]
        return torch.cat(chunks, dim=1).numpy()
