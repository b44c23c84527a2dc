"""Data parallelism on a CPU: each thread computes whole batches, and never waits for another."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

Item = TypeVar("Item")
Output = TypeVar("Output")

_MIN_BATCH_FRACTION = 1 / 4  # a smaller batch is limited by reading the weights


def count_batches(item_count: int, max_size: int, thread_count: int) -> int:
    """Return the fewest batches of at most `max_size` items that load the threads equally."""
    return min(item_count, math.ceil(item_count / max_size / thread_count) * thread_count)


def map_on_threads(function: Callable[[Item], Output], items: Sequence[Item]) -> list[Output]:
    """Apply `function` to the items in parallel on torch's threads, with one thread per call."""
    thread_count = torch.get_num_threads()
    if thread_count == 1:
        return list(map(function, items))
    torch.set_num_threads(1)
    try:
        if len(items) == 1:  # in the caller's thread, which Ctrl-C can interrupt
            return [function(items[0])]
        pool = ThreadPoolExecutor(thread_count, initializer=torch.set_num_threads, initargs=(1,))
        with threadpool_limits(1, "blas"), pool:
            return list(pool.map(function, items))
    finally:
        torch.set_num_threads(thread_count)


def predict_in_batches(
    predict: Callable[[Tensor], Tensor], inputs: Tensor, max_size: int
) -> Tensor:
    """Apply `predict` in inference mode to near-equal batches of at most `max_size` inputs.

    On a CPU, batches run in parallel if there are enough inputs for all threads. `predict` must
    therefore be thread-safe.
    """
    predict, max_size = torch.inference_mode()(predict), max(1, max_size)
    thread_count = torch.get_num_threads()
    min_size = math.ceil(max_size * _MIN_BATCH_FRACTION)
    if inputs.is_cpu and len(inputs) >= thread_count * min_size:
        batches = inputs.tensor_split(count_batches(len(inputs), max_size, thread_count))
        return torch.cat(map_on_threads(predict, batches))
    batches = inputs.tensor_split(count_batches(len(inputs), max_size, thread_count=1))
    return torch.cat(list(map(predict, batches)))
