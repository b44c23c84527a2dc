"""Speeds up inference of a frozen torch model by replacing layers, without editing its code."""

from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from bench.models.quantization import Int8Linear
from bench.models.roles import Precision

_BATCH_SIZE_HINT = 512  # for oneDNN; the packed layout works for any batch size


class FrozenLinear(nn.Module):
    """A linear layer whose weights are packed once for oneDNN's kernels, where those are faster.

    By default torch sends fp32 products to MKL, which repacks the weights at each call and
    leaves AVX-512 unused on AMD processors. Without AVX-512, NumPy's BLAS is the fastest, but
    its threads would compete with torch's, so it is used only where torch has one thread.
    In bf16 only the product is rounded.
    """

    def __init__(self, layer: nn.Linear, precision: Precision) -> None:
        super().__init__()
        self.dtype = torch.bfloat16 if precision == "bf16" else torch.float32
        weight = layer.weight.detach().to(self.dtype)
        self.is_packed = weight.is_cpu and _has_onednn_kernels(precision)
        if self.is_packed:
            weight = torch.ops.mkldnn._reorder_linear_weight(weight, _BATCH_SIZE_HINT)
        self.matrix = weight
        self.bias = None if layer.bias is None else layer.bias.detach().to(self.dtype, copy=True)
        self.weight = torch.empty(0, device=weight.device)  # some models read its dtype

    def forward(self, x: Tensor) -> Tensor:
        rounded = x.to(self.dtype)
        product: Tensor
        if self.is_packed:
            multiply = torch.ops.mkldnn._linear_pointwise
            product = multiply(rounded, self.matrix, self.bias, "none", [], "")
        elif x.is_cpu and self.dtype == torch.float32 and torch.get_num_threads() == 1:
            product = self._multiply_with_numpy(rounded)
        else:
            product = nn.functional.linear(rounded, self.matrix, self.bias)
        return product.to(x.dtype)

    def _multiply_with_numpy(self, x: Tensor) -> Tensor:
        product = x.new_empty(*x.shape[:-1], len(self.matrix))
        rows, output_rows = (t.detach().reshape(-1, t.shape[-1]).numpy() for t in (x, product))
        np.matmul(rows, self.matrix.numpy().T, out=output_rows)
        return product if self.bias is None else product.add_(self.bias)

    def to_trainable(self) -> nn.Linear:
        """Return a trainable fp32 copy."""
        matrix = self.matrix.to_dense().to(torch.float32, copy=True)
        layer = nn.Linear(matrix.shape[1], matrix.shape[0], bias=False, device="meta")
        layer.weight = nn.Parameter(matrix)
        if self.bias is not None:
            layer.bias = nn.Parameter(self.bias.to(torch.float32, copy=True))
        return layer

    def __deepcopy__(self, _: dict[int, Any]) -> Self:
        return self  # immutable, so copies of a model can share it


def _has_onednn_kernels(precision: Precision) -> bool:
    if not torch.backends.mkldnn.is_available():  # type: ignore[no-untyped-call]
        return False
    if precision == "fp32":
        return torch.backends.cpu.get_cpu_capability() == "AVX512"
    return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())


def replace_layers(model: nn.Module, layer_type: type, convert: Callable[[Any], nn.Module]) -> None:
    """Replace each layer whose type is exactly `layer_type` with `convert(layer)`, in place."""
    for name, child in model.named_children():
        if type(child) is layer_type:
            setattr(model, name, convert(child))
        else:
            replace_layers(child, layer_type, convert)


def freeze(
    model: nn.Module, precision: Precision, int8_modules: Iterable[nn.Module] | None = None
) -> None:
    """Disable training, and replace each linear layer with a faster one, in place.

    Args:
        model: The network.
        precision: The precision of the matrix products.
        int8_modules: With `int8`, the modules whose linear layers are quantized. The other layers
            stay in fp32. By default, all of `model`.
    """
    model.eval().requires_grad_(False)
    if precision == "int8":
        for module in [model] if int8_modules is None else int8_modules:
            replace_layers(module, nn.Linear, Int8Linear)
        precision = "fp32"
    replace_layers(model, nn.Linear, lambda layer: FrozenLinear(layer, precision))
    for weight in model.parameters():
        weight.data = weight.data.clone()  # releases the checkpoint file, if it is memory-mapped


def unfreeze_module(module: nn.Module) -> None:
    """Make one module of a frozen network trainable. No gradient passes through frozen layers."""
    replace_layers(module, FrozenLinear, FrozenLinear.to_trainable)
    module.requires_grad_(True)


def unfreeze_used_weights(module: nn.Module, compute_output: Callable[[], Tensor]) -> Tensor:
    """Make exactly those weights trainable that `compute_output` depends on, and return its output.

    Weights that are frozen stay so, unless all are, as in a network that was loaded for inference.
    """
    is_frozen = not any(weight.requires_grad for weight in module.parameters())
    replace_layers(module, FrozenLinear, FrozenLinear.to_trainable)
    for weight in module.parameters():
        weight.requires_grad_(weight.requires_grad or (is_frozen and weight.is_floating_point()))
    # cuDNN cannot differentiate a recurrent layer in evaluation mode.
    with torch.backends.cudnn.flags(enabled=False):
        output = compute_output()
        if output.requires_grad:
            output.sum().backward()  # type: ignore[no-untyped-call]
    for weight in module.parameters():
        weight.requires_grad_(weight.requires_grad and weight.grad is not None)
    module.zero_grad()
    return output.detach()


class PlaceholderHead(nn.Module):
    """Returns zeros of shape `[batch, 1, width]`, in place of a head whose output is unused."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def forward(self, x: Tensor) -> Tensor:
        return x.new_zeros(len(x), 1, self.width)
