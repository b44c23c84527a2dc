"""Inference with the weights of upstream's TimesFM 2.5 module, which it matches to rounding.

It computes only what the deciles depend on, and never waits for a GPU. Series have equal lengths
and no missing values, so no token is masked and all series share their positions.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bench.models.nn.inference_ops import (
    compute_attention,
    compute_inverse_rms,
    compute_rotations,
    get_activation_dtype,
    normalize_rms,
    rotate_halves,
)

PATCH_LENGTH = 32
OUTPUT_LENGTH = 128
_MEDIAN_INDEX = 4


def normalize_patches(series: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Scale each patch of `[series, time]` by the mean and σ of the samples up to its end.

    Returns:
        The patches `[series, patch, time]`, the mask of their leading padding, and each patch's
        mean and σ, of shape `[series, patch]`.
    """
    from timesfm.torch.util import revin

    padding = -series.shape[1] % PATCH_LENGTH
    patches = torch.unflatten(nn.functional.pad(series, (padding, 0)), 1, (-1, PATCH_LENGTH))
    indices = torch.arange(-padding, series.shape[1], device=series.device).view(-1, PATCH_LENGTH)
    masks = (indices < 0).expand_as(patches)
    # The offset limits cancellation, and gives a constant prefix a σ of exactly 0.
    offset = series[:, :1]
    dtype = torch.float32 if series.is_mps else torch.float64
    centered = (patches - offset[..., None]).masked_fill(masks, 0).to(dtype)
    # A product, since cumsum has no deterministic CUDA kernel.
    weights = centered.new_ones(len(indices), len(indices)).triu() / (indices[:, -1] + 1)
    mean, mean_square = centered.sum(2) @ weights, centered.square().sum(2) @ weights
    sigma = (mean_square - mean.square()).clamp_min(0).sqrt().to(series.dtype)
    mean = (mean + offset).to(series.dtype)
    return revin(patches, mean, sigma).masked_fill(masks, 0), masks, mean, sigma


def _rotate_and_normalize(
    x: Tensor, norm: Any, gain: Tensor, rotations: tuple[Tensor, ...]
) -> Tensor:
    """A rotation preserves the RMS, so the gain can be folded into its factors."""
    rotated = rotate_halves(x, *(factors[-x.shape[1] :] * gain for factors in rotations))
    return rotated.mul_(compute_inverse_rms(x, norm.epsilon))


def _normalize(x: Tensor, norm: Any) -> Tensor:
    return normalize_rms(x.float(), norm.scale, norm.epsilon)


def run_layers(
    network: Any,
    patches: Tensor,
    masks: Tensor,
    cache: list[Tensor] | None = None,
    start: int = 0,
    last_token_only: bool = False,
) -> Tensor:
    """Return the last layer's hidden states, `[series, token, feature]`.

    Args:
        network: Upstream's module.
        patches: The normalized patches, from `normalize_patches`.
        masks: Their padding masks.
        cache: Each layer's keys and values, `[2, series, token, head, feature]`, updated in place.
        start: The position of the first patch. `cache` holds the earlier tokens.
        last_token_only: Whether to return only the last token, which saves most of the last layer.
    """
    tokens: Tensor = network.tokenizer(torch.cat([patches, masks.to(patches.dtype)], -1))
    stop, device = start + patches.shape[1], patches.device
    rotary = network.stacked_xf[0].attn.rotary_position_embedding
    exponents = torch.arange(0, network.hd, 2, device=device) / network.hd
    rotations = compute_rotations(rotary.max_timescale**-exponents, start, stop - start)
    dtype = get_activation_dtype(network.stacked_xf[0].ff0, device)
    mask: Tensor | None
    mask = tokens.new_full((stop - start, stop), -math.inf, dtype=dtype).triu(start + 1)
    for index, layer in enumerate(network.stacked_xf):
        attention = layer.attn
        projections = attention.qkv_proj(_normalize(tokens, layer.pre_attn_ln).to(dtype))
        query, key, value = projections.unflatten(2, (3, network.h, -1)).unbind(2)
        key = _rotate_and_normalize(key, attention.key_ln, attention.key_ln.scale, rotations)
        if cache is not None:
            cache[index][0, :, start:stop], cache[index][1, :, start:stop] = key, value
            key, value = cache[index][:, :, :stop] if start else (key, value)
        if last_token_only and index == len(network.stacked_xf) - 1:
            tokens, query, mask = tokens[:, -1:], query[:, -1:], None
        query_gain = attention.per_dim_scale(attention.query_ln.scale)
        query = _rotate_and_normalize(query, attention.query_ln, query_gain, rotations)
        update = attention.out(compute_attention(query, key, value, mask))
        tokens = _normalize(update, layer.post_attn_ln).add_(tokens)
        hidden = layer.ff0(_normalize(tokens, layer.pre_ff_ln).to(dtype))
        update = layer.ff1(nn.functional.silu(hidden, inplace=True))
        tokens = _normalize(update, layer.post_ff_ln).add_(tokens)
    return tokens


def _allocate_cache(network: Any, series: Tensor, token_count: int) -> Tensor:
    """Return one layer's cache. The allocator can reuse a block of this size without zeroing it."""
    shape = (2, len(series), network.h, token_count, network.hd)
    dtype = get_activation_dtype(network.stacked_xf[0].ff0, series.device)
    if series.is_cpu and dtype == torch.float32:
        # NumPy requests huge pages, which avoids a page fault for every 4 kB.
        return torch.from_numpy(np.empty(shape, np.float32)).transpose(2, 3)
    return series.new_empty(shape, dtype=dtype).transpose(2, 3)


def count_tokens(context_length: int, horizon: int) -> int:
    """Return the number of tokens that a forecast of one series passes through the layers."""
    fed_back_length = (horizon - 1) // OUTPUT_LENGTH * OUTPUT_LENGTH
    return math.ceil((context_length + fed_back_length) / PATCH_LENGTH)


def decode_deciles(network: Any, series: Tensor, horizon: int) -> Tensor:
    """Map `[series, time]` to `[series, horizon, decile]`, by feeding back the median."""
    token_count = count_tokens(series.shape[1], horizon)
    cache = None
    if horizon > OUTPUT_LENGTH:
        cache = [_allocate_cache(network, series, token_count) for _ in network.stacked_xf]
    outputs, start = [], 0
    while start < token_count:
        patches, masks, mean, sigma = normalize_patches(series)
        tokens = run_layers(network, patches[:, start:], masks[:, start:], cache, start, True)
        output = network.output_projection_point(tokens).reshape(len(series), OUTPUT_LENGTH, -1)
        outputs.append(output[..., 1:] * sigma[:, -1, None, None] + mean[:, -1, None, None])
        series, start = torch.cat([series, outputs[-1][..., _MEDIAN_INDEX]], 1), patches.shape[1]
    return torch.cat(outputs, 1)[:, :horizon]
