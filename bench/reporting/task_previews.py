"""Stored plots of each task's data. They are precomputed, so the site needs no dataset."""

import base64
import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bench.reporting.line_charts import Axis, Curve, LineChart
from bench.spec.registry import select_tasks
from bench.spec.task import Task

if TYPE_CHECKING:
    from bench.evaluators.previews import PreviewPlot

_FILE_NAME = "sketches.json"
_SUITES = ("core-v1", "quick-v1", "core", "quick", "zero-shot")
_MAX_COORDINATE = 255


@cache
def load_task_previews() -> dict[str, Any]:
    """Return the fingerprint ('task') and the 'plots' of each task, by task name."""
    return dict(json.loads(files("bench.leaderboard").joinpath(_FILE_NAME).read_text("utf-8")))


def list_previewed_tasks() -> dict[str, Task]:
    """Return the tasks of the suites that have previews, by name."""
    return {task.name: task for suite in _SUITES for task in select_tasks(suite).tasks}


def write_task_previews(overwrite: bool = False) -> None:
    """Build the previews of new and changed tasks, or of all. Their datasets must be downloaded."""
    from bench.evaluators.registry import load_evaluator_class

    lines = []
    for name, task in sorted(list_previewed_tasks().items()):
        preview = load_task_previews().get(name, {})
        if overwrite or preview.get("task") != task.fingerprint:
            plots = load_evaluator_class(task.kind).build_preview(task)
            preview = {"task": task.fingerprint, "plots": list(map(encode_plot, plots))}
        lines.append(
            f"{json.dumps(name)}:{json.dumps(preview, separators=(',', ':'), ensure_ascii=False)}"
        )
    path = Path(str(files("bench.leaderboard")), _FILE_NAME)
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8", newline="\n")


def _encode_coordinates(values: np.ndarray) -> list[Any]:
    """Return the range of `values`, and one byte for each in Base64, or their number if linear."""
    low, high = float(values.min()), float(values.max())
    bounds = [float(f"{bound:.6g}") for bound in (low, high)]
    if np.allclose(values, np.linspace(low, high, len(values)), rtol=0, atol=1e-6 * (high - low)):
        return [*bounds, len(values)]
    codes = np.rint(_MAX_COORDINATE * (values - low) / (high - low)).astype(np.uint8)
    return [*bounds, base64.b64encode(codes.tobytes()).decode()]


def _decode_coordinates(low: float, high: float, codes: int | str) -> np.ndarray:
    if isinstance(codes, int):
        return np.linspace(low, high, codes)
    return low + (high - low) / _MAX_COORDINATE * np.frombuffer(base64.b64decode(codes), np.uint8)


def encode_plot(plot: "PreviewPlot") -> dict[str, Any]:
    """Return `plot` as compact JSON data."""
    curves = [
        [curve.split, curve.is_joined, _encode_coordinates(curve.x), _encode_coordinates(curve.y)]
        for curve in plot.curves
    ]
    return {name: value for name, value in vars(plot).items() if value != ()} | {"curves": curves}


def decode_plot(plot: Mapping[str, Any], split_names: Mapping[str, str]) -> LineChart:
    """Return the chart of an encoded `plot`, with the legend's label of each split."""
    curves = [
        Curve(split_names[split], split, _decode_coordinates(*x), _decode_coordinates(*y), joined)
        for split, joined, x, y in plot["curves"]
    ]
    x_values, y_values = (
        np.concatenate([c.x for c in curves]),
        np.concatenate([c.y for c in curves]),
    )
    x_axis = Axis.from_values(plot["x_label"], x_values)
    if "categories" in plot:
        x_axis = Axis.from_categories(plot["x_label"], plot["categories"])
        y_values = np.r_[0, y_values]
    return LineChart(plot["caption"], x_axis, Axis.from_values(plot["y_label"], y_values), curves)
