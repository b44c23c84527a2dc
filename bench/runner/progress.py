"""The progress bar of a run, on standard error."""

from typing import Self

from rich import progress
from rich.console import Console

from bench.utils.escaping import escape_controls

_MIN_LOGGED_SECONDS = 10


class ProgressBar:
    """A bar with the remaining time. If standard error is not a terminal, it logs every 10%."""

    def __init__(self, is_enabled: bool) -> None:
        console = Console(stderr=True)
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.fields[remaining]}"),
            console=console,
            transient=True,
            redirect_stdout=False,
            refresh_per_second=2,
            disable=not (is_enabled and console.is_terminal),
        )
        self._logs_lines = is_enabled and not console.is_terminal
        self._task_id = self._bar.add_task("loading", total=None, remaining="")

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def start(self, description: str, total: float | None) -> None:
        """Start a new phase. A `total` of None shows an indeterminate bar."""
        self._bar.remove_task(self._task_id)
        self._task_id = self._bar.add_task(escape_controls(description), total=total, remaining="")

    def advance(self, amount: float) -> None:
        """Add `amount`, in the unit of the phase's `total`."""
        (task,) = self._bar.tasks
        previous_decile = task.percentage // 10
        self._bar.advance(self._task_id, amount)
        if not (task.percentage and task.elapsed):
            return
        # Rich's estimate omits the time before the first step, in which a batch of fits is trained.
        remaining = f"{task.elapsed * (100 / task.percentage - 1):.0f} s left"
        self._bar.update(self._task_id, remaining=remaining)
        is_new_decile = task.percentage // 10 > previous_decile
        if self._logs_lines and is_new_decile and task.elapsed > _MIN_LOGGED_SECONDS:
            line = f"{task.description}: {task.percentage:.0f}%, {remaining}"
            self._bar.console.print(line, markup=False, highlight=False)
