"""Thread pools for NumPy, SciPy and numba code, which releases the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import threadpool_limits

from bench.utils.resources import get_thread_count

Item = TypeVar("Item")
Output = TypeVar("Output")
Submit = Callable[[Callable[[], None]], None]

_MAX_THREADS = 4  # more would mostly wait for the GIL


def map_in_threads(
    function: Callable[[Item], Output], items: Iterable[Item], max_threads: int = _MAX_THREADS
) -> list[Output]:
    """Return `function` of each item, or raise the exception of the first item that has one."""
    with ThreadPoolExecutor(min(max_threads, get_thread_count())) as pool:
        return list(pool.map(function, items))


@contextmanager
def run_in_background() -> Iterator[Submit]:
    """Yield a function that submits a call, and wait for all calls at the end of the block.

    A call's exception is raised by a later submission, or at the end. After an exception in a call
    or in the block, the calls that have not started are cancelled. With one thread, each call runs
    at once in the caller's thread.
    """
    thread_count = min(_MAX_THREADS, get_thread_count())
    pool, futures = ThreadPoolExecutor(thread_count), deque[Future[None]]()

    @cache
    def limit_blas_threads() -> None:
        """Idle BLAS threads spin, on the cores that the pool needs."""
        stack.enter_context(threadpool_limits(1, "blas"))

    def submit(call: Callable[[], None]) -> None:
        limit_blas_threads()
        while futures and futures[0].done():
            futures.popleft().result()
        futures.append(pool.submit(call))

    with ExitStack() as stack:
        try:
            yield submit if thread_count > 1 else lambda call: call()
            for future in futures:
                future.result()
        finally:
            pool.shutdown(cancel_futures=True)
