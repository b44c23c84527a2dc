"""The axes of a sweep: how each changes a task or the model, and its plot coordinate."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from bench.errors import InputError
from bench.models.info import ModelInfo
from bench.results.schema import Result
from bench.results.study_schema import AxisValue, SweepRun
from bench.spec.eeg.task import EegTask
from bench.spec.kinds import TASK_KINDS
from bench.spec.task import Task
from bench.studies.context import StudyContext, derive_task, with_training_size

AXES = ("data", "size", "context")
"""The axes along which a law is fitted."""
TARGET_AXIS, CALIBRATION_AXIS = "target", "calibration"
_DEFAULT_VALUES: dict[str, dict[str, tuple[float, ...]]] = {
    "data": {"forecast": (1, 2, 4, 8, 16, 32, 64), "decode": (2, 4, 8, 16, 32, 64, 128, 256)},
    "context": {
        "forecast": (16, 32, 64, 128, 256, 512, 1024),
        "decode": (0.25, 0.35, 0.5, 0.7, 0.85, 1.0),  # fractions of the task's epoch length
    },
}


def get_data_unit(kind: str) -> str:
    """Return the unit of the data axis for tasks of `kind`."""
    return str(TASK_KINDS[kind].data_size_unit)


def get_default_values(
    axis: str, kind: str, model_info: ModelInfo, options: Mapping[str, Any]
) -> list[Any]:
    """Return the default values of `axis`. Sizes range from 1/16 to 2 times the model's `size`.

    Raises:
        InputError: If the model cannot be scaled along `axis`, or its sizes must be specified.
    """
    name = model_info.card.name
    if axis == "data" and not model_info.requires_fit:
        raise InputError(
            f"{name} only reads its context, so it has no training data to scale. "
            "Use --axis context or --axis target, or fine-tune it."
        )
    if axis != "size":
        return list(_DEFAULT_VALUES[axis][kind])
    if "size" not in model_info.option_defaults:
        raise InputError(f"{name} has no option 'size' to scale.")
    base_size = str(options.get("size", model_info.option_defaults["size"]))
    if model_info.card.checkpoint or not base_size.isdecimal():
        raise InputError(f"specify the sizes of {name} with --value, such as --value {base_size}.")
    return sorted({max(2, round(int(base_size) * 2.0**power)) for power in range(-4, 2)})


def apply_axis_value(task: Task, axis: str, value: Any) -> Task:
    """Derive the task for `value` on `axis`. The size axis changes the model, not the task."""
    if axis == "size":
        return derive_task(task)
    if axis == "data":
        return with_training_size(task, value)
    if axis == TARGET_AXIS:
        return derive_task(task, f"target-{value}", switch=value)
    if axis == CALIBRATION_AXIS:
        return derive_task(task, f"calibration-{value}", calibration=value)
    if isinstance(task, EegTask) and task.epochs:
        length = float(value) * task.epochs.length
        epochs = task.epochs.model_dump() | {"length": length}
        return derive_task(task, f"length-{length:g}", epochs=epochs)
    if task.switch is None:
        return derive_task(task, f"context-{value}", context=value)
    # The target keeps its fraction of the context, so that every length includes the shift.
    switch = max(1, int(value * task.switch / task.context))
    return derive_task(task, f"context-{value}", context=value, switch=switch)


def derive_point_task(task: Task, values: Mapping[str, AxisValue]) -> Task:
    """Derive the task at the point that has `values` on its axes."""
    for axis, value in values.items():
        task = apply_axis_value(task, axis, value)
    return task if values else derive_task(task)


def run_points(
    context: StudyContext,
    points: Sequence[tuple[Task, dict[str, AxisValue]]],
    **options: AxisValue,
) -> list[SweepRun]:
    """Run each task at its axis values. All are in one run, since only then they share fits.

    Raises:
        StudyRunError: If a task fails or has no data.
    """
    results = context.run_model([derive_point_task(*point) for point in points], **options)
    return [
        SweepRun(task=task.name, values=values, result=result)
        for (task, values), result in zip(points, results, strict=True)
    ]


def run_grid(
    context: StudyContext, tasks: Sequence[Task], grid: Mapping[str, Sequence[AxisValue]]
) -> list[SweepRun]:
    """Run `tasks` at each combination of the values in `grid`.

    Raises:
        StudyRunError: If a task fails or has no data.
    """
    all_points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    defaults = context.info_by_kind[tasks[0].kind].option_defaults
    own_size = str(context.options.get("size", defaults.get("size")))
    runs = []
    for size in grid.get("size", [None]):  # `size` is a model option, so each needs its own run
        points = [(task, p) for p in all_points if p.get("size") == size for task in tasks]
        # Without the option, the model's own size reuses the predictions of its other runs.
        options = {} if size is None or str(size) == own_size else {"size": size}
        runs += run_points(context, points, **options)
    return runs


def compute_axis_coordinate(axis: str, value: Any, results: Sequence[Result]) -> tuple[float, str]:
    """Return the coordinate and unit at which to plot `results`, which were run with `value`.

    The coordinate is the measured count of parameters or training trials where one is available.

    Raises:
        InputError: If a size is a name and the model has no parameter count.
    """
    kind = results[0].kind
    if axis == "size":
        parameter_counts = [
            result.provenance.card.size or result.provenance.trained_parameters or 0
            for result in results
        ]
        if all(parameter_counts):
            return round(sum(parameter_counts) / len(parameter_counts)), "parameters"
        if isinstance(value, str):
            raise InputError(
                f"the size '{value}' is not a number, and the model card has no parameter count."
            )
        return float(value), "size"
    if axis == "data" and kind == "decode":
        trial_count = sum(result.training_trials or 0 for result in results) / len(results)
        return trial_count, get_data_unit(kind)
    if axis == "data":
        return float(value), get_data_unit(kind)
    return float(value), "fraction of the epoch" if kind == "decode" else "samples of context"
