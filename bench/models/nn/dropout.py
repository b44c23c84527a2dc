"""Dropout from one random byte per element. On a CPU, `bernoulli_` is several times slower."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

BYTE_VALUE_COUNT = 256


def draw_random_bytes(shape: Sequence[int]) -> Tensor:
    """Return uniform random bytes from torch's CPU generator."""
    size = math.prod(shape)
    words = torch.empty(-(-size // 8), dtype=torch.int64).random_(-(2**63), None)
    return words.view(torch.uint8)[:size].view(*shape)


def count_dropped_values(probability: float) -> int | None:
    """Return how many byte values drop an element, or None if no count from 1 to 255 is exact."""
    count = probability * BYTE_VALUE_COUNT
    return int(count) if 0 < probability < 1 and count.is_integer() else None


def apply_dropout(x: Tensor, probability: float) -> Tensor:
    """Like `functional.dropout` in training, with the same distribution but other random draws."""
    dropped_value_count = count_dropped_values(probability)
    if not (x.is_cpu and dropped_value_count):
        return functional.dropout(x, probability)
    values = draw_random_bytes(x.shape).to(x.dtype)
    return x * values.sub_(dropped_value_count - 1).clamp_(0, 1).div_(1 - probability)


class ByteDropout(nn.Module):
    """Replaces an `nn.Dropout` with `apply_dropout`."""

    def __init__(self, layer: nn.Dropout) -> None:
        super().__init__()
        self.probability = float(layer.p)

    def forward(self, x: Tensor) -> Tensor:
        return apply_dropout(x, self.probability) if self.training else x
