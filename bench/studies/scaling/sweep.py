"""`bench.sweep`: scales a model's data, size, context or target samples, at each shift level."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bench.errors import InputError
from bench.execution.pool import share_executor_pool
from bench.models.loading import ModelArgument
from bench.results.study_schema import Sweep
from bench.spec.kinds import DOMAINS, KINDS, TASK_KINDS
from bench.spec.registry import NameOrPath, select_tasks
from bench.spec.task import Task
from bench.studies.context import StudyContext, derive_task, select_group_tasks
from bench.studies.scaling.axes import (
    AXES,
    CALIBRATION_AXIS,
    TARGET_AXIS,
    get_default_values,
    run_grid,
)
from bench.studies.scaling.calibration_axis import sweep_calibration
from bench.studies.scaling.intrinsic_dimension import estimate_intrinsic_dimension
from bench.studies.scaling.law_curves import compute_law_curves
from bench.studies.scaling.target_axis import sweep_target_samples
from bench.utils.hashing import compute_fingerprint
from bench.utils.text import match_choice

_Grid = dict[str, list[Any]]
"""The values of each axis."""


def _select_tasks(context: StudyContext, tasks: Sequence[Task]) -> list[Task]:
    """Return the tasks of the first domain and kind that the model supports.

    As on a leaderboard, task groups displace the other tasks.
    """
    # Outside a group, a switch task would repeat the shift of an unswitched task.
    supported = [
        task
        for task in tasks
        if task.level
        and TASK_KINDS[task.kind].data_size_field
        and (model_info := context.info_by_kind.get(task.kind))
        and (task.switch is None or task.task_group)
        and not (task.is_zero_shot and model_info.requires_fit)
    ]
    if not supported:
        raise InputError(f"{context.model_name} supports none of the tasks that are selected.")
    first = min(supported, key=lambda task: (DOMAINS.index(task.domain), KINDS.index(task.kind)))
    selected = [t for t in supported if (t.domain, t.kind) == (first.domain, first.kind)]
    return select_group_tasks(selected) or selected


def _build_grid(
    context: StudyContext, kind: str, axes: list[str], values: Sequence[Any] | None
) -> _Grid:
    model_info = context.info_by_kind[kind]
    # tolist converts NumPy scalars, which a stored study cannot hold.
    values = [np.asarray(value).tolist() for value in values or ()]
    grid = {axes[0]: list(dict.fromkeys(values))} if values else {}
    for axis in axes:
        # `get_default_values` rejects the data axis for a model without `fit`.
        if axis not in grid or (axis == "data" and not model_info.requires_fit):
            grid[axis] = get_default_values(axis, kind, model_info, context.options)
    if axes[0] != "size" and any(isinstance(value, str) for value in grid[axes[0]]):
        raise InputError(f"the values of the {axes[0]} axis must be numbers; got {grid[axes[0]]}.")
    return grid


def _list_weak_levels(study: Sweep) -> list[str]:
    """Return the levels at which a law has the verdict "weak-scaling"."""
    levels = []
    for panel in study.panels:
        level = panel.title.removesuffix(" level")
        fits = [study.joint.get(level), *(series.fit for series in panel.series)]
        if any(fit and fit.verdict == "weak-scaling" for fit in fits):
            levels.append(level)
    return levels


@share_executor_pool
def sweep(
    model: ModelArgument,
    axis: str | Sequence[str],
    *,
    values: Sequence[Any] | None = None,
    options: Mapping[str, Any] | None = None,
    threshold: float = 0.0,
    dimension: bool = False,
    suite: NameOrPath = "scaling",
    level: str | None = None,
    domain: str | None = None,
    kind: str | None = None,
    task: NameOrPath | Sequence[NameOrPath] | None = None,
    seed: int = 0,
    **settings: Any,
) -> Sweep:
    """Scale a model along one or two axes, and fit a scaling law at each shift level.

    Of the tasks that pass the filters, only those of the first domain and kind that the model
    supports are run, and only those in task groups if there are any. The study is saved under
    `studies/` in the run directory.

    Args:
        model: A built-in model's name, the path of an adapter file, or an adapter class.
        axis: "data" (training windows, or trials per class), "size" (the model's `size` option)
            or "context" (samples, or the fraction of an epoch). Two axes give their grid and the
            joint law. "target" (the number of target samples in the context of a task group)
            gives the number that recovers 90% of the reference skill, and no law. "calibration"
            (labelled trials per class of a new EEG subject) gives each task's skill curve.
        values: The values of the first axis, in place of its defaults.
        options: The keyword arguments of the adapter's constructor.
        threshold: The target loss, from 0 to 1, with which a plateau is compared.
        dimension: Whether to estimate the intrinsic dimension even if no verdict is
            "weak-scaling". The model must train a network in the built-in training loop.
        suite: A suite's name or the path of a suite file. On the target and calibration axes,
            "core" replaces "scaling".
        level: A shift level to filter the tasks by.
        domain: A domain to filter the tasks by.
        kind: A task kind to filter the tasks by.
        task: Task names, glob patterns or task files.
        seed: The seed of the data and of training.
        **settings: Other keyword arguments of `bench.run`, such as `out`, `device` and `jobs`.

    Returns:
        The loss and gap curves of each level, their fits, and the findings as text. On the
        target axis, the skill curves and the `recovery` of each level.

    Raises:
        InputError: If an argument is invalid, the model cannot be scaled along an axis, or a run
            fails or has no data.
    """
    axis_names = [axis] if isinstance(axis, str) else axis
    axes = [
        match_choice("axis", name, (*AXES, TARGET_AXIS, CALIBRATION_AXIS)) for name in axis_names
    ]
    if not 1 <= len(set(axes)) == len(axes) <= 2:
        raise InputError(f"axis must be one axis, or two different ones; got {axes}.")
    if not 0 <= threshold <= 1:
        raise InputError(f"the threshold must be a loss from 0 to 1, not {threshold}.")
    if curve_axes := [name for name in axes if name not in AXES]:
        if len(axes) > 1 or threshold or dimension:
            raise InputError(
                f"the {curve_axes[0]} axis fits no scaling law, so it takes no second axis, "
                f"threshold or dimension; got axis={axes}, threshold={threshold}, "
                f"dimension={dimension}."
            )
        suite = "core" if suite == "scaling" else suite
    context = StudyContext(model, options or {}, {"suite": suite, "seed": seed, **settings})
    selection = select_tasks(suite, task=task, level=level, domain=domain, kind=kind)
    if TARGET_AXIS in axes:
        return sweep_target_samples(context, selection.tasks, values, require_groups=bool(task))
    if CALIBRATION_AXIS in axes:
        return sweep_calibration(context, selection.tasks, values, are_named=bool(task))
    tasks = _select_tasks(context, selection.tasks)
    trains_network = context.info_by_kind[tasks[0].kind].trains_network
    if dimension and not trains_network:
        raise InputError(
            f"--dimension needs a network that trains in the built-in training loop, and "
            f"{context.model_name} has none."
        )
    grid = _build_grid(context, tasks[0].kind, axes, values)

    runs = run_grid(context, tasks, grid)
    fields = context.get_study_fields(tasks[0].domain, tasks[0].kind)
    study = compute_law_curves(Sweep(**fields, axes=axes, threshold=threshold, runs=runs))
    weak_levels = _list_weak_levels(study)
    if trains_network and (weak_levels or dimension):
        base_task = next(t for t in tasks if not weak_levels or t.level == weak_levels[0])
        if estimate := estimate_intrinsic_dimension(context, derive_task(base_task)):
            study = compute_law_curves(study.model_copy(update={"intrinsic_dimension": estimate}))
    # The hash gives sweeps over other tasks or values their own files.
    context.save_study(study, *axes, compute_fingerprint([t.name for t in tasks], grid)[:6])
    return study
