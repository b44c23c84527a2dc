"""The target axis: the skill of task groups against the number of target samples in the context."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bench.errors import InputError
from bench.results.aggregation import Score
from bench.results.schema import Result
from bench.results.study_schema import (
    AxisValue,
    Panel,
    Point,
    Recovery,
    Series,
    Sweep,
    SweepRun,
    build_point,
)
from bench.spec.kinds import DOMAINS, Kind
from bench.spec.levels import LEVELS
from bench.spec.task import Task
from bench.studies.context import StudyContext, require_score, select_group_tasks
from bench.studies.scaling.axes import TARGET_AXIS, run_points
from bench.studies.scaling.recovery import RECOVERY_FRACTION, describe_recovery, estimate_recovery
from bench.utils.hashing import compute_fingerprint

_DEFAULT_SAMPLE_COUNTS = (16, 32, 64, 128, 256)
_SKILL_LABELS = {"skill": "skill", "skill_reference": "reference skill"}


@dataclass(frozen=True)
class TargetCurves:
    """The measurements along the target axis.

    Attributes:
        panels: Per level, the skill, the reference skill and the recovery threshold.
        recovery: The number of target samples that the model needs, by level.
    """

    panels: list[Panel]
    recovery: dict[str, Recovery]

    @property
    def findings(self) -> list[str]:
        """One sentence per level."""
        return [
            f"{level} level: {describe_recovery(recovery)}"
            for level, recovery in self.recovery.items()
        ]


def resolve_sample_counts(tasks: Sequence[Task], values: Sequence[Any] | None = None) -> list[int]:
    """Return `values` in increasing order or, without any, the defaults that fit every context.

    Raises:
        InputError: If a value is not a positive integer below the context length of every task.
    """
    shortest = min(tasks, key=lambda task: task.context)
    defaults = [count for count in _DEFAULT_SAMPLE_COUNTS if count < shortest.context]
    values = values or defaults or _DEFAULT_SAMPLE_COUNTS
    for value in values:
        if isinstance(value, bool) or value not in range(1, shortest.context):
            raise InputError(
                "a value of the target axis must be a positive integer below the context length "
                f"of {shortest.name} ({shortest.context}); got {value!r}."
            )
    return sorted(set(map(int, values)))


def _is_reference_positive(reference: Score, results: Sequence[Result]) -> bool:
    """With too few systems for an interval, each task's interval over its windows must be."""
    task_intervals = [result.get_interval("skill_reference") for result in results]
    intervals = [reference.interval] if reference.interval else task_intervals
    return all(interval and interval[0] > 0 for interval in intervals)


def _build_panel(
    level: str, results_by_count: dict[int, list[Result]], recovery: Recovery
) -> Panel:
    series = [
        Series(
            name=label,
            points=[
                build_point(count, require_score(results, metric))
                for count, results in results_by_count.items()
            ],
        )
        for metric, label in _SKILL_LABELS.items()
    ]
    if recovery.sample_count:
        threshold = Point(x=None, value=RECOVERY_FRACTION * recovery.skill_reference)
        series.append(Series(name="threshold", points=[threshold]))
    return Panel(
        title=f"{level} level", x="target samples", y="skill", logarithmic=True, series=series
    )


def _run_sample_counts(
    context: StudyContext, tasks: Sequence[Task], sample_counts: Sequence[int]
) -> list[SweepRun]:
    """Run the group `tasks` at each of `sample_counts`, and unmodified for the threshold."""
    points: list[dict[str, AxisValue]] = [{TARGET_AXIS: count} for count in sample_counts]
    return run_points(context, [(task, point) for task in tasks for point in (*points, {})])


def _compute_target_curves(runs: Sequence[SweepRun]) -> TargetCurves:
    """Estimate the recovery at each level.

    The threshold comes from the reference at each task's own `switch`, which `bench.run` reports.
    A threshold that followed the count would credit a model for having a poor reference.
    """
    curves = TargetCurves([], {})
    for level in LEVELS:
        if not (level_runs := [run for run in runs if run.result.level == level]):
            continue
        default_results = [run.result for run in level_runs if not run.values]
        results_by_count = defaultdict(list)
        for run in level_runs:
            if run.values:
                results_by_count[int(run.values[TARGET_AXIS])].append(run.result)
        reference = require_score(default_results, "skill_reference")
        curves.recovery[level] = estimate_recovery(
            {count: require_score(results) for count, results in results_by_count.items()},
            reference,
            _is_reference_positive(reference, default_results),
        )
        curves.panels.append(_build_panel(level, results_by_count, curves.recovery[level]))
    return curves


def measure_target_curves(
    context: StudyContext, tasks: Sequence[Task], sample_counts: Sequence[int]
) -> TargetCurves:
    """Run the group `tasks` at each of `sample_counts`, and estimate the recovery at each level.

    Raises:
        StudyRunError: If a task fails or has no data.
    """
    return _compute_target_curves(_run_sample_counts(context, tasks, sample_counts))


def compute_target_sweep(sweep: Sweep) -> Sweep:
    """Return `sweep` with the `panels`, `recovery` and `findings` that its runs give."""
    curves = _compute_target_curves(sweep.runs)
    return sweep.model_copy(update=vars(curves) | {"findings": curves.findings})


def sweep_target_samples(
    context: StudyContext, tasks: Sequence[Task], values: Sequence[Any] | None, require_groups: bool
) -> Sweep:
    """Sweep the target axis on the forecasting groups of the first domain, and save the study.

    Args:
        context: The model under study.
        tasks: The tasks that pass the filters.
        values: The numbers of target samples, in place of the defaults.
        require_groups: Whether any other task is an error, as when the user named it.

    Raises:
        InputError: If the tasks or `values` are invalid, the model cannot forecast, or a run fails.
    """
    kind: Kind = "forecast"
    supported_tasks = [task for task in tasks if task.task_group and task.kind == kind]
    unsupported_names = [task.name for task in tasks if not task.task_group or task.kind != kind]
    if unsupported_names and (require_groups or not supported_tasks):
        raise InputError(
            f"the target axis needs tasks of a forecasting group, and {unsupported_names[0]} is "
            "in none. Select groups of the suite core, or pass a group file to --task."
        )
    domain = min((task.domain for task in supported_tasks), key=DOMAINS.index)
    group_tasks = select_group_tasks([task for task in supported_tasks if task.domain == domain])
    sample_counts = resolve_sample_counts(group_tasks, values)
    if kind not in context.info_by_kind:
        raise InputError(f"the target axis needs a forecaster, and {context.model_name} is none.")
    runs = _run_sample_counts(context, group_tasks, sample_counts)
    fields = context.get_study_fields(domain, kind)
    study = compute_target_sweep(Sweep(**fields, axes=[TARGET_AXIS], runs=runs))
    fingerprint = compute_fingerprint([task.name for task in group_tasks], sample_counts)
    context.save_study(study, TARGET_AXIS, fingerprint[:6])
    return study
