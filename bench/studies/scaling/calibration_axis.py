"""The calibration axis: cross-subject skill against the new subject's labelled trials per class."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from bench.errors import InputError
from bench.evaluators.decoding.evaluator import build_default_folds
from bench.results.aggregation import Score
from bench.results.schema import Result
from bench.results.study_schema import Panel, Point, Series, Sweep, build_point
from bench.spec.eeg.task import EegTask
from bench.spec.kinds import DOMAINS
from bench.spec.task import Task
from bench.studies.context import StudyContext, require_score, select_group_tasks
from bench.studies.scaling.axes import CALIBRATION_AXIS, apply_axis_value, run_points
from bench.utils.hashing import compute_fingerprint
from bench.utils.text import format_with_interval

_DEFAULT_TRIAL_COUNTS = (1, 2, 4, 8, 16, 32)


def _select_tasks(tasks: Sequence[Task], are_named: bool) -> list[EegTask]:
    """Return the first domain's decoding tasks on new subjects; of a suite, the system level's."""
    candidates = tasks if are_named else select_group_tasks(tasks) or tasks
    selected = [
        task
        for task in candidates
        if isinstance(task, EegTask)
        and task.labels
        and (task.level == "system" or (are_named and "subjects" in task.changed_fields))
    ]
    if not selected:
        raise InputError(
            "the calibration axis needs a decoding task whose test subjects are new, such as "
            "ssvep/other-subjects; none is selected."
        )
    domain = min((task.domain for task in selected), key=DOMAINS.index)
    return [task for task in selected if task.domain == domain]


def _list_default_counts(task: EegTask) -> list[int]:
    """Return the default counts for which every subject of `task` has enough trials."""
    try:
        calibrated_task = apply_axis_value(task, CALIBRATION_AXIS, 1)
        assert isinstance(calibrated_task, EegTask)
        folds = build_default_folds(calibrated_task).out_of_distribution
    except InputError as error:
        raise InputError(f"{task.name}: {error}") from None
    max_count = min(fold.max_calibration for fold in folds if fold.test)
    return [count for count in _DEFAULT_TRIAL_COUNTS if count <= max_count]


def _format_score(score: Score, number_format: str = "z.2f") -> str:
    return format_with_interval(score.mean, score.interval, number_format)


def _describe_curve(name: str, skills: dict[int, Score]) -> list[str]:
    return [
        f"{name}, calibration {count}: skill {_format_score(skill)}"
        + (f", gain {_format_score(skill - skills[0], '+z.2f')}" if count else "")
        for count, skill in skills.items()
    ]


def _build_panel(name: str, skills: dict[int, Score], uncalibrated: Result) -> Panel:
    series = [Series(name="skill", points=[build_point(*item) for item in skills.items()])]
    if (reference := uncalibrated.skill_reference) is not None:
        series.append(Series(name="reference skill", points=[Point(x=None, value=reference)]))
    return Panel(title=name, x="calibration trials per class", y="skill", series=series)


def compute_calibration_curves(sweep: Sweep) -> Sweep:
    """Return `sweep` with the `panels` and `findings` that its runs give."""
    results_by_task: dict[str, dict[int, Result]] = defaultdict(dict)
    for run in sweep.runs:
        results_by_task[run.task][int(run.values[CALIBRATION_AXIS])] = run.result
    panels, findings = [], []
    for name, results in results_by_task.items():
        skills = {count: require_score([result]) for count, result in results.items()}
        panels.append(_build_panel(name, skills, results[0]))
        findings += _describe_curve(name, skills)
    return sweep.model_copy(update={"panels": panels, "findings": findings})


def sweep_calibration(
    context: StudyContext, tasks: Sequence[Task], values: Sequence[Any] | None, are_named: bool
) -> Sweep:
    """Sweep `calibration` from 0 on each cross-subject task among `tasks`, and save the study.

    Args:
        context: The model under study.
        tasks: The tasks that pass the filters.
        values: The numbers of trials per class, in place of the defaults.
        are_named: Whether the user named the tasks, which keeps unranked ones and other levels.

    Raises:
        InputError: If the tasks or `values` are invalid, the model cannot decode, or a run fails.
    """
    for value in values or ():
        if isinstance(value, bool | str) or value < 0 or not float(value).is_integer():
            raise InputError(
                f"a value of the calibration axis must be an integer >= 0; got {value!r}."
            )
    selected = _select_tasks(tasks, are_named)
    if "decode" not in context.info_by_kind:
        raise InputError(
            f"the calibration axis needs a decoder or an encoder, and {context.model_name} is none."
        )
    runs, counts_by_task = [], {}
    for task in selected:
        # This run comes first, because it downloads the data or reports that they are missing.
        runs += run_points(context, [(task, {CALIBRATION_AXIS: 0})])
        counts = sorted(set(map(int, values)) - {0}) if values else _list_default_counts(task)
        runs += run_points(context, [(task, {CALIBRATION_AXIS: count}) for count in counts])
        counts_by_task[task.name] = counts
    fields = context.get_study_fields(selected[0].domain, "decode")
    study = compute_calibration_curves(Sweep(**fields, axes=[CALIBRATION_AXIS], runs=runs))
    context.save_study(study, CALIBRATION_AXIS, compute_fingerprint(counts_by_task)[:6])
    return study
