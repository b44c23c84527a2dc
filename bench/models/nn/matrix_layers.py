"""Layers of EEG networks as matrix products, for small inputs on which torch's kernels are slow.

Each wraps the layer that it replaces, and keeps its weights and outputs.
"""

from functools import lru_cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench.models.nn.sequence_ops import build_toeplitz

# The cost of each matrix form is quadratic in the length, so longer inputs use torch's kernel.
_MAX_POOLING_LENGTH, _MAX_CONVOLUTION_LENGTH = 1024, 160


@lru_cache(maxsize=8)
@torch.inference_mode(False)  # the cached tensor is also used in training
def _build_pooling_matrix(
    length: int, size: int, stride: int, dtype: torch.dtype, device: torch.device
) -> Tensor:
    lags = torch.arange(length)[:, None] - torch.arange(0, length - size + 1, stride)
    return ((lags >= 0) & (lags < size)).to(device, dtype) / size


class MatrixPooling(nn.Module):
    """An unpadded `nn.AvgPool2d` over `[batch, feature, 1, time]`, or over its transpose."""

    def __init__(self, pooling: Any) -> None:
        super().__init__()
        self.unit_axis = 2 if pooling.kernel_size[0] == 1 else 3
        self.size, self.stride = max(pooling.kernel_size), max(pooling.stride)

    def forward(self, images: Tensor) -> Tensor:
        x, length = images.squeeze(self.unit_axis), images.shape[2:].numel()
        if self.size <= length <= _MAX_POOLING_LENGTH:
            pooled = x @ _build_pooling_matrix(length, self.size, self.stride, x.dtype, x.device)
        else:
            pooled = functional.avg_pool1d(x, self.size, self.stride)
        return pooled.unsqueeze(self.unit_axis)


class SeparableConvolution(nn.Module):
    """A depthwise and a pointwise convolution of `[batch, feature, 1, time]`, without biases."""

    def __init__(self, depthwise: nn.Conv2d, pointwise: nn.Conv2d) -> None:
        super().__init__()
        self.depthwise, self.pointwise = depthwise, pointwise

    def forward(self, images: Tensor) -> Tensor:
        if (length := images.shape[3]) > _MAX_CONVOLUTION_LENGTH:
            output: Tensor = self.pointwise(self.depthwise(images))
            return output
        kernels, padding = self.depthwise.weight.flatten(1).flip(1), int(self.depthwise.padding[1])
        overhang = kernels.shape[1] - 1
        toeplitz = build_toeplitz(kernels, length + overhang)
        matrices = toeplitz[:, :length, overhang - padding : length + padding].contiguous()
        filtered = images.squeeze(2).transpose(0, 1).bmm(matrices)
        mixed = self.pointwise.weight.flatten(1) @ filtered.flatten(1)
        return mixed.view(-1, len(images), 1, filtered.shape[2]).transpose(0, 1).contiguous()


class DenseConvolution(nn.Module):
    """An `nn.Conv2d` whose kernel has the size of its input."""

    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.weight, self.bias = convolution.weight, convolution.bias

    def forward(self, images: Tensor) -> Tensor:
        logits = functional.linear(images.flatten(1), self.weight.flatten(1), self.bias)
        return logits[..., None, None]
