"""Stacks: independent networks of one architecture, run as one module.

Each parameter, buffer, input and output of a stack has a leading `member` axis.
"""

import copy
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench.models.nn.parallel import count_batches, map_on_threads

Network = TypeVar("Network", bound=nn.Module)
Job = TypeVar("Job")

_CPU_STACK_BYTES = 48 * 2**20  # a larger stack gains nothing, as it exceeds a CPU's caches
_GPU_MEMORY_FRACTION = 1 / 8  # temporary tensors take a multiple of the measured size
_MPS_STACK_BYTES = 2**29


class StackedLinear(nn.Module):
    """`nn.Linear` on `[member, ..., feature]`."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias

    def forward(self, x: Tensor) -> Tensor:
        rows, weight = x.flatten(1, -2), self.weight.mT
        output = rows.bmm(weight) if self.bias is None else self.bias[:, None].baddbmm(rows, weight)
        return output.view(*x.shape[:-1], -1)


class StackedLayerNorm(nn.Module):
    """`nn.LayerNorm` on `[member, batch, time, feature]`."""

    def __init__(self, layer: nn.LayerNorm) -> None:
        super().__init__()
        self.weight, self.bias, self.epsilon = layer.weight, layer.bias, layer.eps

    def forward(self, x: Tensor) -> Tensor:
        normalized = functional.layer_norm(x, x.shape[-1:], eps=self.epsilon)
        return torch.addcmul(self.bias[:, None, None], normalized, self.weight[:, None, None])


def iter_tensors(network: nn.Module) -> Iterator[Tensor]:
    """Yield the parameters, and then the buffers."""
    yield from network.parameters()
    yield from network.buffers()


def convert_to_stack(network: Network) -> Network:
    """Convert `network` in place to a stack with one member.

    Except for `nn.Linear` and `nn.LayerNorm`, its modules must broadcast over the member axis.
    """
    for tensor in iter_tensors(network):
        tensor.data = tensor.data[None]
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if type(child) is nn.Linear:
                setattr(parent, name, StackedLinear(child))
            elif isinstance(child, nn.LayerNorm):
                setattr(parent, name, StackedLayerNorm(child))
    return network


def concatenate_stacks(stacks: Sequence[Network]) -> Network:
    """Return a new stack with copies of the members of `stacks`."""
    combined = copy.deepcopy(stacks[0])
    for tensor, *parts in zip(*map(iter_tensors, [combined, *stacks]), strict=True):
        tensor.data = torch.cat([part.detach() for part in parts])
    return combined


def measure_activation_bytes(forward: Callable[[], Tensor]) -> int:
    """Return the size of the tensors that `forward` saves for its backward pass."""
    sizes: dict[int, int] = {}

    def record_size(tensor: Tensor) -> Tensor:
        sizes[tensor.data_ptr()] = tensor.nbytes
        return tensor.detach()

    with torch.enable_grad(), torch.autograd.graph.saved_tensors_hooks(record_size, lambda x: x):
        forward()
    return sum(sizes.values())


def run_in_stacks(
    jobs: Sequence[Job],
    get_shape: Callable[[Job], Hashable],
    measure_bytes: Callable[[Job], int],
    run_stack: Callable[[Sequence[Job]], None],
    device: torch.device,
) -> None:
    """Partition `jobs` into stacks of one shape and of bounded memory, and run each stack.

    Args:
        jobs: One job for each member.
        get_shape: Jobs with equal return values can share a stack.
        measure_bytes: Returns the working memory of one member.
        run_stack: Runs the jobs of one stack. It may be called from several threads.
        device: The device of the members.
    """
    jobs_by_shape = defaultdict(list)
    for job in jobs:
        jobs_by_shape[get_shape(job)].append(job)
    for group in jobs_by_shape.values():
        max_size = _get_stack_bytes(device) // measure_bytes(group[0])
        if device.type == "cpu" and max_size > 1:
            # With intra-op threads, rounding would depend on the size of the stack.
            map_on_threads(run_stack, _split_jobs(group, max_size, torch.get_num_threads()))
        else:
            for stack_jobs in _split_jobs(group, max(1, max_size), thread_count=1):
                run_stack(stack_jobs)


def _get_stack_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return int(torch.cuda.get_device_properties(device).total_memory * _GPU_MEMORY_FRACTION)
    return _CPU_STACK_BYTES if device.type == "cpu" else _MPS_STACK_BYTES


def _split_jobs(jobs: Sequence[Job], max_size: int, thread_count: int) -> list[Sequence[Job]]:
    stack_count = count_batches(len(jobs), max_size, thread_count)
    return [jobs[index::stack_count] for index in range(stack_count)]
