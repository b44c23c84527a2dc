"""Faster layers for EEG networks, with the same weights, outputs and gradients."""

from typing import Any

import torch
from scipy.fft import next_fast_len
from torch import Tensor, nn

from bench.models.acceleration import replace_layers
from bench.models.nn.dropout import ByteDropout
from bench.models.nn.matrix_layers import DenseConvolution, MatrixPooling, SeparableConvolution
from bench.models.nn.sequence_ops import build_toeplitz

_MAX_BLOCK_LENGTH = 32
_MAX_DIRECT_CHANNELS, _MAX_DIRECT_VALUES = 6, 2048  # per epoch. Above them, reordering is faster


def _sum_lag_products(blocks: Tensor, taps: int) -> Tensor:
    """Return `[tap, tap]`: the sum of x[t + i] * x[t + j] over the filter offsets t of blocks x."""
    rows = blocks.reshape(-1, blocks.shape[-1])
    return (rows.T @ rows).unfold(0, taps, 1).unfold(1, taps, 1).diagonal(0, 0, 1).sum(-1)


def _correlate_in_blocks(series: Tensor, filters: Tensor) -> Tensor:
    """Map `[series, time]` to `[filter, series, time]`, like a `conv1d` that pads by `taps // 2`.

    Each block of outputs is a product with a Toeplitz matrix, so few inputs need to be copied.
    """
    taps = filters.shape[1]
    length = series.shape[1] + 1 - taps % 2
    block_count = -(-length // _MAX_BLOCK_LENGTH)
    block_length = -(-length // block_count)
    padding = taps // 2, taps // 2 + block_count * block_length - length
    blocks = nn.functional.pad(series, padding).unfold(1, block_length + taps - 1, block_length)
    matrices = build_toeplitz(filters, blocks.shape[2])[:, :block_length]
    filtered = blocks.flatten(0, 1).expand(len(filters), -1, -1).bmm(matrices.contiguous().mT)
    return filtered.view(len(filters), len(series), -1)[..., :length].contiguous()


class SpatialFirstConvolution(nn.Module):
    """EEGNet's temporal convolution, batch norm and depthwise spatial convolution, reordered.

    All three are linear, so the spatial filters can be applied first. That leaves 16 series to
    convolve, instead of 8 per channel. The batch statistics are derived from those of the input.
    Small epochs keep the original order, with a matrix product for each convolution.
    """

    def __init__(self, temporal: nn.Conv2d, norm: nn.BatchNorm2d, spatial: nn.Conv2d) -> None:
        super().__init__()
        self.temporal, self.norm, self.spatial = temporal, norm, spatial

    def _compute_statistics(self, epochs: Tensor, filters: Tensor) -> tuple[Tensor, Tensor]:
        """Return the mean and variance of each temporal filter's output, without computing it."""
        norm, taps = self.norm, filters.shape[1]
        assert norm.running_mean is not None and norm.running_var is not None and norm.momentum  # noqa: PT018
        if not self.training:
            return norm.running_mean, norm.running_var
        padded = nn.functional.pad(epochs.flatten(0, 1), (taps // 2, taps // 2))
        output_length = padded.shape[1] - taps + 1
        remainder_start, count = output_length // taps * taps, output_length * len(padded)
        blocks = [padded.unfold(1, 2 * taps - 1, taps)] if remainder_start else []
        blocks += [padded[:, remainder_start:]] if remainder_start < output_length else []
        products = torch.stack([_sum_lag_products(block, taps) for block in blocks]).sum(0)
        mean = filters @ padded.sum(0).unfold(0, taps, 1).sum(0) / count
        variance = ((filters @ products * filters).sum(1) / count - mean**2).clamp(min=0)
        with torch.no_grad():
            norm.running_mean.lerp_(mean, norm.momentum)
            norm.running_var.lerp_(variance * count / (count - 1), norm.momentum)
        return mean, variance

    def _convolve_directly(self, epochs: Tensor, filters: Tensor, spatial: Tensor) -> Tensor:
        (batch_size, channel_count, _), filter_count = epochs.shape, len(filters)
        filtered = _correlate_in_blocks(epochs.transpose(0, 1).flatten(0, 1), filters)
        normalized = self.norm(filtered[None]).view(filter_count, channel_count, -1)
        mixed = spatial.view(filter_count, -1, channel_count).bmm(normalized)
        return mixed.view(len(spatial), batch_size, 1, -1).transpose(0, 1).contiguous()

    def forward(self, images: Tensor) -> Tensor:
        """Map `[batch, 1, channel, time]` to `[batch, spatial filter, 1, time]`."""
        epochs, filters = images[:, 0], self.temporal.weight[:, 0, 0]
        spatial_filters = self.spatial.weight[:, 0, :, 0]
        if epochs.shape[1] <= _MAX_DIRECT_CHANNELS and epochs[0].numel() <= _MAX_DIRECT_VALUES:
            return self._convolve_directly(epochs, filters, spatial_filters)
        mean, variance = self._compute_statistics(epochs, filters)
        gain = self.norm.weight * (variance + self.norm.eps).rsqrt()
        depth, taps = len(spatial_filters) // len(filters), filters.shape[1]
        kernels = (gain[:, None] * filters.flip(1)).repeat_interleave(depth, 0)
        offsets = (self.norm.bias - gain * mean).repeat_interleave(depth) * spatial_filters.sum(1)

        size = next_fast_len(epochs.shape[2] + taps, real=True)
        spectra = torch.fft.rfft(spatial_filters @ epochs, size) * torch.fft.rfft(kernels, size)
        filtered: Tensor = torch.fft.irfft(spectra, size)
        cropped = filtered[..., taps - 1 - taps // 2 : epochs.shape[2] + taps // 2]
        return (cropped + offsets[:, None])[:, :, None]


class FusedConvolution(nn.Module):
    """A temporal convolution followed by a spatial convolution, computed as one convolution.

    It avoids the intermediate tensor, which has one series for each filter and channel.
    """

    def __init__(self, temporal: nn.Conv2d, spatial: nn.Conv2d) -> None:
        super().__init__()
        self.temporal, self.spatial = temporal, spatial
        self.channel_axis = 2 if temporal.kernel_size[0] == 1 else 3

    def forward(self, images: Tensor) -> Tensor:
        """Map `[batch, 1, channel, time]` to `[batch, filter, 1, time]`, or both transposed."""
        filters, spatial_filters = self.temporal.weight.flatten(1), self.spatial.weight.flatten(2)
        assert self.temporal.bias is not None
        bias = nn.functional.linear(self.temporal.bias, spatial_filters.sum(2), self.spatial.bias)
        epochs = images.movedim(self.channel_axis, 2)[:, 0]
        output = nn.functional.conv1d(epochs, spatial_filters.mT @ filters, bias)
        return output.unsqueeze(self.channel_axis)


def optimize_eegnet(network: Any) -> None:
    """Replace the convolution and pooling layers of braindecode's EEGNet, in place."""
    network.conv_temporal = SpatialFirstConvolution(
        network.conv_temporal, network.bnorm_temporal, network.conv_spatial
    )
    network.bnorm_temporal, network.conv_spatial = nn.Identity(), nn.Identity()
    network.conv_separable_depth = SeparableConvolution(
        network.conv_separable_depth, network.conv_separable_point
    )
    network.conv_separable_point = nn.Identity()
    network.pool_1, network.pool_2 = MatrixPooling(network.pool_1), MatrixPooling(network.pool_2)
    network.final_layer.conv_classifier = DenseConvolution(network.final_layer.conv_classifier)


def optimize_shallow(network: Any) -> None:
    """Replace the convolution and pooling layers of braindecode's ShallowFBCSPNet, in place."""
    stem = network.conv_time_spat
    network.conv_time_spat = FusedConvolution(stem.conv_time, stem.conv_spat)
    network.pool = MatrixPooling(network.pool)
    network.final_layer.conv_classifier = DenseConvolution(network.final_layer.conv_classifier)


def optimize_conformer(network: Any) -> None:
    """Replace the stem, attention and dropout layers of braindecode's EEGConformer, in place."""
    from bench.models.nn.dropout_attention import DropoutAttention  # imports numba

    stem = network.patch_embedding.shallownet
    stem[0] = FusedConvolution(stem[0], stem.pop(1))
    stem[3] = MatrixPooling(stem[3])
    for block in network.transformer:
        block[0].fn[1] = DropoutAttention(block[0].fn[1])
    replace_layers(network, nn.Dropout, ByteDropout)
