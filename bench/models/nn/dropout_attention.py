"""Attention with dropout on a CPU, for heads of a few features, such as the EEGConformer's four.

With dropout, torch multiplies one small matrix per trial and head, and draws each mask element
separately. Here a head's time and batch axes are flattened into positions. For each lag, every
query is paired with the key that many steps later, cyclically, so all loops are elementwise.
"""

from typing import Any, cast

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn

from bench.models.nn.dropout import BYTE_VALUE_COUNT, count_dropped_values, draw_random_bytes

_compile = njit(cache=True, fastmath={"contract"})


@_compile  # type: ignore[untyped-decorator]
def _add_product(total: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
    for index in range(len(total)):
        total[index] += first[index] * second[index]


@_compile  # type: ignore[untyped-decorator]
def _drop(weights: np.ndarray, draws: np.ndarray, threshold: int, output: np.ndarray) -> None:
    for index in range(len(output)):
        output[index] = weights[index] if draws[index] >= threshold else 0


@_compile  # type: ignore[untyped-decorator]
def _compute_scores(query: np.ndarray, key: np.ndarray, scores: np.ndarray) -> None:
    """Add to `scores`. `key` is repeated along the positions, so that a lag selects a slice."""
    head_count, lag_count, size = scores.shape
    for head in range(head_count):
        for lag in range(lag_count):
            start = lag * size // lag_count
            for feature in range(query.shape[1]):
                _add_product(scores[head, lag], query[head, feature], key[head, feature, start:])


@_compile  # type: ignore[untyped-decorator]
def _mix_values(
    weights: np.ndarray, draws: np.ndarray, threshold: int, value: np.ndarray, mixed: np.ndarray
) -> None:
    """Add to `mixed` the values, weighted by the retained `weights`."""
    head_count, lag_count, size = weights.shape
    retained = np.empty(size, weights.dtype)
    for head in range(head_count):
        for lag in range(lag_count):
            start = lag * size // lag_count
            _drop(weights[head, lag], draws[head, lag], threshold, retained)
            for feature in range(value.shape[1]):
                _add_product(mixed[head, feature], retained, value[head, feature, start:])


@_compile  # type: ignore[untyped-decorator]
def _add_gradients(
    inputs: tuple[np.ndarray, np.ndarray, np.ndarray],
    weights: np.ndarray,
    draws: np.ndarray,
    threshold: int,
    d_mixed: np.ndarray,
    offsets: np.ndarray,
    gradients: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Add to the `gradients` of the query, key and value. `offsets` is that of the softmax."""
    (query, key, value), (d_query, d_key, d_value) = inputs, gradients
    head_count, lag_count, size = weights.shape
    retained, d_scores = np.empty(size, weights.dtype), np.empty(size, weights.dtype)
    for head in range(head_count):
        for lag in range(lag_count):
            start = lag * size // lag_count
            end = start + size
            _drop(weights[head, lag], draws[head, lag], threshold, retained)
            d_scores[:] = 0
            for feature in range(query.shape[1]):
                _add_product(d_scores, d_mixed[head, feature], value[head, feature, start:])
                _add_product(d_value[head, feature, start:end], retained, d_mixed[head, feature])
            for index in range(size):
                d_scores[index] *= retained[index]
            _add_product(d_scores, weights[head, lag], offsets[head])
            for feature in range(query.shape[1]):
                _add_product(d_query[head, feature], d_scores, key[head, feature, start:])
                _add_product(d_key[head, feature, start:end], d_scores, query[head, feature])


class _LaggedAttention(torch.autograd.Function):
    """Attention that drops the weights whose draw is below `threshold`, without rescaling.

    The query is `[head, feature, position]`, the key and value have their positions twice, and
    the draws are `[head, lag, position]`.
    """

    @staticmethod
    def forward(
        ctx: Any, query: Tensor, key: Tensor, value: Tensor, draws: Tensor, threshold: int
    ) -> Tensor:
        scores, mixed = query.new_zeros(draws.shape), torch.zeros_like(query)
        _compute_scores(query.numpy(), key.numpy(), scores.numpy())
        # torch's softmax is slower over an axis that is not the last.
        weights = scores.sub_(scores.amax(1, keepdim=True)).exp_()
        weights /= weights.sum(1, keepdim=True)
        _mix_values(weights.numpy(), draws.numpy(), threshold, value.numpy(), mixed.numpy())
        ctx.save_for_backward(query, key, value, weights, draws, mixed)
        ctx.threshold = threshold
        return mixed

    @staticmethod
    def backward(ctx: Any, *output_gradients: Tensor) -> tuple[Tensor | None, ...]:
        *inputs, weights, draws, mixed = (tensor.numpy() for tensor in ctx.saved_tensors)
        d_mixed = output_gradients[0].contiguous().numpy()
        offsets = -(d_mixed * mixed).sum(1)
        gradients = tuple(map(np.zeros_like, inputs))
        _add_gradients(tuple(inputs), weights, draws, ctx.threshold, d_mixed, offsets, gradients)
        return *map(torch.from_numpy, gradients), None, None


class DropoutAttention(nn.Module):
    """braindecode's `MultiHeadAttention`, which it calls except in training on a CPU."""

    def __init__(self, attention: Any) -> None:
        super().__init__()
        self.attention = attention

    def forward(self, x: Tensor) -> Tensor:
        layer, (batch_size, length, width) = self.attention, x.shape
        threshold = count_dropped_values(layer.att_drop)
        if not (self.training and x.is_cpu and threshold):
            return cast(Tensor, layer(x))
        projections = layer.queries, layer.keys, layer.values
        weight = torch.cat([projection.weight for projection in projections])
        bias = torch.cat([projection.bias for projection in projections])
        heads = torch.addmm(bias[:, None], weight, x.transpose(0, 1).flatten(0, 1).T)
        query, key, value = heads.view(3, layer.num_heads, layer.head_dim, -1)
        value = value * (BYTE_VALUE_COUNT / (BYTE_VALUE_COUNT - threshold))
        mixed = _LaggedAttention.apply(
            query * layer.head_dim**-0.5,
            torch.cat([key, key], 2),
            torch.cat([value, value], 2),
            draw_random_bytes((layer.num_heads, length, length * batch_size)),
            threshold,
        )
        output = layer.projection(mixed.view(width, -1).T)
        return cast(Tensor, output.view(length, batch_size, width).transpose(0, 1))
