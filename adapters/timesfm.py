"""TimesFM 2.5, with upstream's weights and modules, and a faster decoding loop."""

from functools import cache
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, validate_call

from bench import QUANTILES, ModelCard
from bench.models.arms import DEFAULT_LORA_RANK, Arm
from bench.models.base.covariates import SeriesRegressor
from bench.models.base.pretrained import (
    PretrainedForecaster,
    SeriesEncoder,
    fetch_checkpoint_directory,
)
from bench.models.devices import scale_batch_size
from bench.models.roles import Precision

if TYPE_CHECKING:
    from torch import Tensor, nn

VERSION = 2
_PATCH_LENGTH = 32
_MAX_LENGTH = 16_384
_MAX_TOKENS_PER_BATCH = 1280


def _load_published_network(device: str) -> Any:
    import torch
    from safetensors.torch import load_file
    from timesfm.timesfm_2p5.timesfm_2p5_torch import TimesFM_2p5_200M_torch_module

    with torch.device("meta"):  # skips drawing 200 million random weights
        network = TimesFM_2p5_200M_torch_module()
    weights_path = fetch_checkpoint_directory(TimesFM.card) / "model.safetensors"
    network.load_state_dict(load_file(weights_path, device), strict=True, assign=True)
    network.device, network.device_count = torch.device(device), 1
    return network


def _build_untrained_network(device: str) -> Any:
    import torch
    from timesfm.timesfm_2p5.timesfm_2p5_torch import TimesFM_2p5_200M_torch_module

    network = TimesFM_2p5_200M_torch_module()
    network.device, network.device_count = torch.device(device), 1
    for name, weight in network.named_parameters():
        if name.endswith(".scale"):  # upstream initializes them to 0, which blocks the signal
            weight.data.fill_(1)
    return network


@cache
def _load_frozen_network(device: str, precision: Precision) -> Any:
    from bench.models.acceleration import PlaceholderHead, freeze

    network = _load_published_network(device)
    # By default the quantiles come from the point head.
    network.output_projection_quantiles = PlaceholderHead(network.q)
    freeze(network, precision, int8_modules=[network.stacked_xf])
    return network


class TimesFM(PretrainedForecaster):
    """TimesFM as a univariate forecaster. The base class describes the options."""

    card = ModelCard(
        name="timesfm",
        description="Google's TimesFM 2.5, one channel at a time.",
        paper_url="https://arxiv.org/abs/2310.10688",
        code_url="https://github.com/google-research/timesfm",
        checkpoint="google/timesfm-2.5-200m-pytorch",
        revision="1d952420fba87f3c6dee4f240de0f1a0fbc790e3",
        licence="Apache-2.0",
        size=231_289_280,
        pretraining_data=("GiftEvalPretrain", "Wikimedia Pageviews", "Google Trends", "synthetic"),
        reference="average",
    )
    tuning_horizon = 128
    clips_nonnegative = True  # upstream's `infer_is_positive`

    @validate_call
    def __init__(
        self,
        adapt: Arm = "none",
        layers: Annotated[int, Field(ge=0, le=20)] = 2,
        steps: PositiveInt = 40,
        rate: PositiveFloat | None = None,
        lora_rank: PositiveInt = DEFAULT_LORA_RANK,
    ) -> None:
        super().__init__(adapt, layers, steps, rate, lora_rank)

    def load_frozen_network(self) -> "nn.Module":
        network: nn.Module = _load_frozen_network(self.device, self.precision)
        return network

    def build_untrained_network(self) -> "nn.Module":
        network: nn.Module = _build_untrained_network(self.device)
        return network

    def supports_int8(self) -> bool:
        return self.adapt == "none"

    def predict_deciles(self, series: np.ndarray, horizon: int, channel_count: int) -> np.ndarray:
        import torch

        from bench.models.nn.parallel import predict_in_batches
        from bench.models.nn.timesfm_inference import count_tokens, decode_deciles

        if series.shape[1] + horizon > _MAX_LENGTH:
            raise ValueError(
                f"context + horizon must be at most {_MAX_LENGTH} samples; "
                f"got {series.shape[1]} + {horizon}"
            )
        max_tokens = scale_batch_size(_MAX_TOKENS_PER_BATCH, self.device)
        max_batch_size = max_tokens // (2 * count_tokens(series.shape[1], horizon))
        network = self.network

        def predict(batch: "Tensor") -> "Tensor":
            # Upstream's flip invariance, in one pass: reading weights limits a small batch.
            direct, negated = decode_deciles(network, torch.cat([batch, -batch]), horizon).chunk(2)
            return (direct - negated.flip(2)) / 2

        inputs = torch.as_tensor(series, device=self.device)
        return predict_in_batches(predict, inputs, max_batch_size).cpu().numpy()

    def get_tunable_modules(self, network: Any) -> "list[nn.Module]":
        return [*network.stacked_xf[20 - self.tuned_layer_count :], network.output_projection_point]

    def compute_loss(self, network: Any, past: "Tensor", future: "Tensor") -> "Tensor":
        """Return the pinball loss of the forecast from the last patch."""
        import torch
        from timesfm.torch.util import revin

        from bench.models.nn.timesfm_inference import normalize_patches

        patches, masks, mean, sigma = normalize_patches(past)
        (_, _, output, _), _ = network(patches, masks)
        deciles = output[:, -1].unflatten(1, (-1, network.q))[:, : future.shape[1], 1:]
        errors = revin(future, mean[:, -1], sigma[:, -1])[..., None] - deciles
        levels = past.new_tensor(QUANTILES)
        return torch.maximum(levels * errors, (levels - 1) * errors).mean()


class TimesFMEncoder(SeriesEncoder):
    """The hidden states of TimesFM's last layer, as an EEG embedding."""

    card = TimesFM.card
    max_samples_per_batch = _MAX_TOKENS_PER_BATCH * _PATCH_LENGTH

    def supports_int8(self) -> bool:
        return True

    def load_frozen_network(self) -> "nn.Module":
        network: nn.Module = _load_frozen_network(self.device, self.precision)
        return network

    def build_trainable_network(self, pretrained: bool) -> "nn.Module":
        network: nn.Module = (
            _load_published_network(self.device)
            if pretrained
            else _build_untrained_network(self.device)
        )
        return network

    @staticmethod
    def compute_tokens(network: Any, epochs: "Tensor") -> "Tensor":
        import torch

        from bench.models.nn.timesfm_inference import normalize_patches, run_layers

        # Upstream leaves a series unscaled if its σ is under 1e-6. A power of two rescales exactly.
        series = epochs.flatten(0, 1)
        _, exponent = torch.frexp(series.abs().amax(1, keepdim=True))
        patches, masks, _, _ = normalize_patches(torch.ldexp(series, -exponent))
        if torch.is_grad_enabled():
            tokens: Tensor = network.tokenizer(torch.cat([patches, masks.to(patches.dtype)], -1))
            for layer in network.stacked_xf:
                tokens, _ = layer(tokens, masks[..., -1], None)
        else:
            tokens = run_layers(network, patches, masks)
        return tokens.reshape(*epochs.shape[:2], *tokens.shape[1:])


class TimesFMRegressor(SeriesRegressor):
    """TimesFM as a regressor of a single input, beyond the training range."""

    card = TimesFM.card
    random_fit = False

    def __init__(
        self,
        adapt: Arm = "none",
        layers: int = 2,
        steps: int = 40,
        rate: float | None = None,
        lora_rank: int = DEFAULT_LORA_RANK,
    ) -> None:
        super().__init__(TimesFM(adapt, layers, steps, rate, lora_rank))
