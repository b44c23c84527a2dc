"""Reruns a sampled point of each submitted sweep."""

import math
from collections import defaultdict
from collections.abc import Sequence
from secrets import SystemRandom

from bench.errors import InputError
from bench.results.schema import Result
from bench.results.study_schema import Sweep, SweepRun
from bench.spec.suites import find_suite_selector
from bench.submissions.sample_check import Rerunner, drop_missing_data
from bench.submissions.sweeps import derive_run_task, describe_sweep
from bench.submissions.tolerances import RerunPair, count_additional_reruns, find_rerun_mismatches
from bench.utils.text import format_count

_TASK_FRACTION = 0.25
"""The fraction of a point's tasks that are rerun. All of them would cost a frozen encoder as much
as the complete sweep."""

_system_rng = SystemRandom()  # unpredictable to the submitter


def _format_point(run: SweepRun) -> str:
    return ", ".join(f"{axis}={value}" for axis, value in run.values.items()) or "default"


def _shuffle_points(sweep: Sweep) -> list[list[SweepRun]]:
    """Return the runs of each point, with both the points and their runs in random order."""
    runs_by_point = defaultdict(list)
    for run in _system_rng.sample(sweep.runs, len(sweep.runs)):
        runs_by_point[_format_point(run)].append(run)
    return _system_rng.sample([*runs_by_point.values()], len(runs_by_point))


class SweepCheck:
    """Reruns points of sweeps, and records what it covered.

    Attributes:
        descriptions: For each sweep that was passed to `rerun`, the points that were rerun. None
            if there were none, or the budget or missing data left one unfinished.
        without_data: The number of sampled runs whose dataset is missing.
        unchecked: A description of each check that the budget left unfinished.
        unresolved: A description of each suspicious outcome whose follow-up it left unfinished.
    """

    def __init__(self, rerunner: Rerunner) -> None:
        self._rerunner = rerunner
        self.descriptions: list[str | None] = []
        self.without_data = 0
        self.unchecked: list[str] = []
        self.unresolved: list[str] = []

    def _rerun_point(self, sweep: Sweep, runs: Sequence[SweepRun]) -> list[RerunPair]:
        """Pair the results of `runs`, which are of one point, until the budget is spent."""
        # With a suite, `same_data` allows for the rounding of generated data on another machine.
        suite_fields = {"suite": sweep.suite, "suite_version": sweep.suite_version}
        suite = str(find_suite_selector(sweep.suite, sweep.suite_version))
        pairs = []
        for batch in self._rerunner.budget.iter_batches(runs) if runs else ():
            options = {axis: value for axis, value in batch[0].values.items() if axis == "size"}
            tasks = [derive_run_task(sweep, run) for run in batch]
            results = self._rerunner.run_suite_tasks(suite, tasks, sweep.seed, options)
            reruns: dict[str, Result] = {result.task: result for result in results}
            for run in batch:
                if (rerun := reruns.get(run.result.task)) is None:
                    raise InputError(f"{run.result.task}: the model has no role for it")
                submitted = run.result.model_copy(update=suite_fields)
                pairs.append((submitted, rerun.model_copy(update=suite_fields)))
        return pairs

    def rerun(self, sweep: Sweep, everything: bool) -> list[str]:
        """Rerun a sample of one point of `sweep`, or all its runs. Return the mismatches."""
        label, points = describe_sweep(sweep), _shuffle_points(sweep)
        sample = points if everything else [points[0][: math.ceil(_TASK_FRACTION * len(points[0]))]]
        planned_count = sum(map(len, sample))
        pairs = [pair for runs in sample for pair in self._rerun_point(sweep, runs)]
        if not (everything or find_rerun_mismatches(drop_missing_data(pairs))):
            additional_count = sum(count_additional_reruns(drop_missing_data(pairs)).values())
            additional = points[0][len(pairs) :][:additional_count]
            additional_pairs = self._rerun_point(sweep, additional)
            pairs += additional_pairs
            if len(additional_pairs) < len(additional):
                self.unresolved.append(f"{label}: a loss differs from its rerun's")
        if len(pairs) < planned_count:
            planned = format_count(planned_count, "task")
            self.unchecked.append(
                f"the rerun of {planned_count - len(pairs)} of {planned} of {label}"
            )
        pairs_with_data = drop_missing_data(pairs)
        self.without_data += len(pairs) - len(pairs_with_data)
        scope = "every point" if everything else _format_point(points[0][0])
        description = f"{label} at {scope}, on {format_count(len(pairs_with_data), 'task')}"
        self.descriptions.append(description if len(pairs_with_data) >= planned_count else None)
        return [f"{label}: {problem}" for problem in find_rerun_mismatches(pairs_with_data)]
