"""The driver's handle on one worker process: its pipes, timeouts and termination."""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from bench.errors import InputError
from bench.execution.environments.virtual_environment import VirtualEnvironment
from bench.execution.serialization import dump_portably, serialize_message
from bench.execution.worker import main
from bench.execution.worker.messages import LOADING, Step
from bench.utils.resources import kill_process_tree

# glibc otherwise returns each large tensor's pages to the kernel, which zeroes them on next use.
MALLOC_VARIABLES = {
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",  # transparent huge pages: fewer page faults
}
# NVIDIA's libraries otherwise round fp32 convolutions to ten bits, and vary between runs.
_DETERMINISM_VARIABLES = {"NVIDIA_TF32_OVERRIDE": "0", "CUBLAS_WORKSPACE_CONFIG": ":4096:8"}
_SIGKILL = 9  # Windows has no signal.SIGKILL
_POLL_SECONDS = 0.05

Command = Callable[[Any], Iterator[Any]]
"""A picklable generator function, which runs in the worker."""


@dataclass(frozen=True)
class WorkerSettings:
    """How to start and supervise a worker. `ProcessExecutor` describes the fields."""

    timeout: float | None
    environment: Mapping[str, str]
    working_directory: Path | None
    is_cancelled: Callable[[], bool]
    virtual_environment: VirtualEnvironment | None = None
    """The adapter's own. By default, the worker runs in that of this process."""


class WorkerLostError(Exception):
    """The worker exited, was killed or timed out during `step`."""

    def __init__(self, step: Step, cause: str, was_killed_externally: bool) -> None:
        super().__init__(f"{step.name} failed: {cause}")
        self.step, self.was_killed_externally = step, was_killed_externally


def _read_messages(pipe: IO[bytes], messages: queue.SimpleQueue[Any]) -> None:
    with pipe, suppress(EOFError, pickle.UnpicklingError):
        while True:
            messages.put(pickle.load(pipe))


class WorkerProcess:
    """A running worker process. Each `send` must be followed by one complete `receive`."""

    def __init__(self, settings: WorkerSettings) -> None:
        self._settings = settings
        self._cached_digests: set[str] = set()
        self._messages: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._process = self._spawn(
            {**MALLOC_VARIABLES, **os.environ, **_DETERMINISM_VARIABLES, **settings.environment},
            settings.working_directory,
        )
        threading.Thread(
            target=_read_messages, args=(self._process.stdout, self._messages), daemon=True
        ).start()

    def _spawn(
        self, environment: Mapping[str, str], directory: Path | None
    ) -> subprocess.Popen[bytes]:
        # Not multiprocessing, which would run a user's script again in the child. -P keeps the
        # working directory off sys.path, and -B keeps an edited module from leaving stale bytecode.
        interpreter = [sys.executable, "-P"]
        if virtual_environment := self._settings.virtual_environment:
            interpreter = [str(virtual_environment.python), "-I"]  # as -P, which 3.10 lacks
            environment = virtual_environment.activate_variables(environment)
        return subprocess.Popen(
            [*interpreter, "-B", "-m", main.__name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=directory,
            env=environment,
            start_new_session=True,
        )

    def send(self, command: Command, argument: object) -> None:
        """Start `command(argument)` in the worker, and return without waiting for it."""
        message = serialize_message((command, argument), self._cached_digests)
        self._cached_digests = set(message[1])
        with suppress(OSError):  # `receive` reports a process that has exited
            assert self._process.stdin
            dump_portably(message, self._process.stdin)
            self._process.stdin.flush()

    def receive(self) -> Iterator[Any]:
        """Yield the messages of the current command, except each `Step`.

        Raises:
            InputError: If the command raised it. The worker remains usable.
            WorkerLostError: If the process exited or a step timed out. The caller must `kill` it.
            CancelledError: If `is_cancelled` returned True. The caller must `kill` it.
        """
        step, input_error = LOADING, None
        while (message := self._wait_for_message(step)) is not None:
            if isinstance(message, Step):
                step = message
            elif isinstance(message, InputError):
                input_error = message
            else:
                yield message
        if input_error:
            raise input_error

    def _wait_for_message(self, step: Step) -> Any:
        deadline = time.monotonic() + (self._settings.timeout or float("inf")) + step.grace_seconds
        while True:
            exit_code = self._process.poll()
            with suppress(queue.Empty):
                return self._messages.get(timeout=_POLL_SECONDS)
            if self._settings.is_cancelled():
                raise CancelledError
            if exit_code is not None or time.monotonic() > deadline:
                was_killed_externally = exit_code in (-_SIGKILL, -signal.SIGTERM)
                raise WorkerLostError(step, self._format_cause(exit_code), was_killed_externally)

    def _format_cause(self, exit_code: int | None) -> str:
        if exit_code is None:
            return f"it timed out after {self._settings.timeout:g} s (--timeout)"
        if exit_code >= 0:
            return f"the adapter's process exited with code {exit_code}"
        hint = ", possibly because it ran out of memory" if -exit_code == _SIGKILL else ""
        signal_name = signal.strsignal(-exit_code)
        return f"the adapter's process was terminated by a signal ({signal_name}){hint}"

    def kill(self) -> None:
        """Kill the process and its descendants, and wait for it to exit."""
        kill_process_tree(self._process.pid)
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            assert self._process.stdin
            self._process.stdin.close()
