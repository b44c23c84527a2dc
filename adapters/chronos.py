"""Amazon's Chronos-Bolt and Chronos-2, with upstream's weights, modules and pipelines."""

import copy
import warnings
from functools import cache, partial
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt, validate_call

from bench import QUANTILES, ModelCard
from bench.models.arms import DEFAULT_LORA_RANK, Arm
from bench.models.base.pretrained import (
    PretrainedForecaster,
    SeriesEncoder,
    fetch_checkpoint_directory,
)
from bench.models.base.zero_shot import validate_context_length
from bench.models.devices import scale_batch_size
from bench.models.roles import Precision
from bench.spec.base import build_choice_validator

if TYPE_CHECKING:
    from torch import Tensor, nn

VERSION = 2

# Each checkpoint's revision and number of parameters.
_CHECKPOINTS = {
    "bolt-tiny": ("b2a474ce261ca45f27a2113e01fc731cf34f9095", 8_652_672),
    "bolt-small": ("a910a04544e1ca518777f0ebc30f0ca2a0ea08bb", 47_718_016),
    "bolt-base": ("64e60f42d25e2774fb7b95e1f6ea8d9999d6dcd3", 205_292_928),
    "2": ("915ec4364a8c2ad819c5cbfaf17fb092943969b0", 119_477_664),
}
_DEFAULT_SIZE = "2"
Size = Annotated[str, build_choice_validator("size", tuple(_CHECKPOINTS))]
_MAX_SAMPLES_PER_BATCH = 16_384


def _build_card(size: str) -> ModelCard:
    revision, parameter_count = _CHECKPOINTS[size]
    return ModelCard(
        name="chronos",
        description="Amazon's Chronos-2 or, by size, Chronos-Bolt.",
        paper_url="https://arxiv.org/abs/" + ("2510.15821" if size == "2" else "2403.07815"),
        code_url="https://github.com/amazon-science/chronos-forecasting",
        checkpoint=f"amazon/chronos-{size}",
        revision=revision,
        licence="Apache-2.0",
        size=parameter_count,
        pretraining_data=("Chronos datasets", "synthetic", *["GiftEvalPretrain"] * (size == "2")),
        reference="average",
    )


def _load_pipeline(size: str) -> Any:
    import transformers
    from chronos import BaseChronosPipeline

    transformers.logging.disable_progress_bar()
    return BaseChronosPipeline.from_pretrained(fetch_checkpoint_directory(_build_card(size)))


def _build_untrained_network(size: str) -> "nn.Module":
    published = _load_pipeline(size).model
    network: nn.Module = type(published)(published.config)
    return network


@cache
def _load_frozen_pipeline(size: str, device: str, precision: Precision) -> Any:
    from bench.models.acceleration import freeze

    pipeline = _load_pipeline(size)
    freeze(pipeline.model.to(device), precision, int8_modules=[pipeline.model.encoder])
    return pipeline


def _predict_in_one_pass(pipeline: Any, windows: "Tensor", horizon: int) -> "Tensor":
    """Map `[window, channel, time]` to Chronos-2's `[series, horizon, decile]`."""
    from bench.models.nn.chronos2_inference import predict_quantiles

    series = windows.flatten(0, 1).contiguous().to(pipeline.model.device)
    quantiles = predict_quantiles(pipeline.model, series, horizon, windows.shape[1])
    return quantiles[..., [pipeline.quantiles.index(level) for level in QUANTILES]]


def _predict_with_pipeline(pipeline: Any, inputs: "Tensor", horizon: int) -> "Tensor":
    """Return `[series, horizon, decile]`. Upstream extends a long horizon from each decile."""
    import torch

    quantiles, _ = pipeline.predict_quantiles(inputs, horizon, list(QUANTILES))
    return torch.cat([item.reshape(-1, horizon, len(QUANTILES)) for item in quantiles])


class Chronos(PretrainedForecaster):
    """Chronos as a forecaster. `size` selects the checkpoint; see the base class for the others."""

    card = _build_card(_DEFAULT_SIZE)
    tuning_horizon = 64

    @validate_call
    def __init__(
        self,
        size: Size = _DEFAULT_SIZE,
        adapt: Arm = "none",
        layers: NonNegativeInt = 2,
        steps: PositiveInt = 100,
        rate: PositiveFloat | None = None,
        lora_rank: PositiveInt = DEFAULT_LORA_RANK,
    ) -> None:
        super().__init__(adapt, layers, steps, rate, lora_rank)
        self.size = size

    def get_published_card(self) -> ModelCard:
        return _build_card(self.size)

    def build_untrained_network(self) -> "nn.Module":
        return _build_untrained_network(self.size)

    def load_frozen_network(self) -> "nn.Module":
        network: nn.Module = _load_frozen_pipeline(self.size, self.device, self.precision).model
        return network

    def supports_int8(self) -> bool:
        return self.size == "2" and self.adapt == "none"

    def predict_deciles(self, series: np.ndarray, horizon: int, channel_count: int) -> np.ndarray:
        import torch

        from bench.models.nn.parallel import predict_in_batches

        pipeline = copy.copy(_load_frozen_pipeline(self.size, self.device, self.precision))
        pipeline.model = self.network
        validate_context_length(series.shape[1], pipeline.model_context_length)
        # Chronos-2 reads a window's channels together. Windows stay independent, since
        # cross_learning stays off.
        inputs = series.reshape(-1, channel_count, series.shape[1]) if self.size == "2" else series
        max_samples = scale_batch_size(_MAX_SAMPLES_PER_BATCH, self.device)
        max_batch_size = max_samples // (inputs[0].size + inputs[0, ..., 0].size * horizon)
        is_single_pass = self.size == "2" and horizon <= pipeline.model_prediction_length
        predict = _predict_in_one_pass if is_single_pass else _predict_with_pipeline
        predict_batch = partial(predict, pipeline, horizon=horizon)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "We recommend keeping prediction length")
            deciles = predict_in_batches(predict_batch, torch.from_numpy(inputs), max_batch_size)
        return deciles.cpu().numpy()

    def get_tunable_modules(self, network: Any) -> "list[nn.Module]":
        stack = network.encoder if self.size == "2" else network.decoder
        blocks = stack.block[max(0, len(stack.block) - self.tuned_layer_count) :]
        return [*blocks, stack.final_layer_norm, network.output_patch_embedding]

    def compute_loss(self, network: Any, past: "Tensor", future: "Tensor") -> "Tensor":
        if self.size == "2":
            patch_count = -(-future.shape[1] // network.chronos_config.output_patch_size)
            output = network(past, future_target=future, num_output_patches=patch_count)
        else:
            output = network(past, target=future)
        loss: Tensor = output.loss
        return loss


class ChronosEncoder(SeriesEncoder):
    """The hidden states of Chronos's encoder, as an EEG embedding."""

    card = Chronos.card
    max_samples_per_batch = 24_576

    @validate_call
    def __init__(self, size: Size = _DEFAULT_SIZE) -> None:
        self.size = size

    def get_card(self) -> ModelCard:
        return _build_card(self.size)

    def supports_int8(self) -> bool:
        return self.size == "2"

    def load_frozen_network(self) -> "nn.Module":
        network: nn.Module = _load_frozen_pipeline(self.size, self.device, self.precision).model
        return network

    def build_trainable_network(self, pretrained: bool) -> "nn.Module":
        network: nn.Module = (
            _load_pipeline(self.size).model if pretrained else _build_untrained_network(self.size)
        )
        return network

    @staticmethod
    def compute_tokens(network: Any, epochs: "Tensor") -> "Tensor":
        import torch

        from bench.models.nn.chronos2_inference import encode_context

        if epochs.shape[2] > (max_length := network.chronos_config.context_length):
            raise ValueError(
                f"epochs must have at most {max_length} samples; got {epochs.shape[2]}"
            )
        series = epochs.flatten(0, 1)
        if hasattr(network, "decoder"):  # Chronos-Bolt
            tokens: Tensor = network.encode(series)[0]
        elif not (torch.is_grad_enabled() or network.training):
            tokens = encode_context(network, series, epochs.shape[1])
        else:  # Chronos-2 reads the channels of one epoch together
            group_ids = torch.arange(len(series), device=series.device) // epochs.shape[1]
            tokens = network.encode(series, group_ids=group_ids)[0][0]
        patch_count = -(-epochs.shape[2] // network.chronos_config.input_patch_size)
        return tokens[:, :patch_count].reshape(*epochs.shape[:2], patch_count, -1)
