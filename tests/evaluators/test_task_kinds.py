"""Every entry of the kind table resolves, and its evaluator implements the whole interface."""

import subprocess
import sys
from pkgutil import resolve_name

import numpy as np
import pytest

import bench
from bench.evaluators.base import Evaluator
from bench.evaluators.registry import load_evaluator_class
from bench.metrics.registry import METRICS
from bench.models.roles import ROLES
from bench.reporting.task_previews import decode_plot, encode_plot, load_task_previews
from bench.spec.kinds import DOMAINS, KINDS, TASK_KINDS
from bench.spec.registry import load_task
from bench.spec.task import Task
from bench.spec.transforms import Commitment
from bench.spec.yaml_loader import TASKS_DIRECTORY

TASK_FILES = [
    "attractor/a6-rossler/1-to-2",
    "eeg/eeg-sim/imagery-new-run",
    "extrapolation/sine",
    "extrapolation/periodic-16",
]


def test_the_table_has_each_kind_and_each_role():
    assert tuple(TASK_KINDS) == KINDS
    assert {role for kind in TASK_KINDS.values() for role in kind.roles} == set(ROLES)


@pytest.mark.parametrize("name", KINDS)
def test_the_names_in_a_kind_resolve(name):
    kind, evaluator_class = TASK_KINDS[name], load_evaluator_class(name)
    assert issubclass(evaluator_class, Evaluator)
    assert not evaluator_class.__abstractmethods__
    assert kind.schemas.keys() <= set(DOMAINS)
    assert all(issubclass(resolve_name(path), Task) for path in kind.schemas.values())
    assert kind.headline_metric in METRICS
    assert all(Commitment.parse(feature_map).applies_to(name) for feature_map in kind.feature_maps)


def test_the_runner_imports_no_evaluator_until_it_is_needed():
    code = "import sys, bench; bench.run, bench.check; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "bench.runner.run" in modules
    assert not {kind.evaluator.partition(":")[0] for kind in TASK_KINDS.values()} & set(modules)


@pytest.mark.parametrize("file_name", TASK_FILES)
def test_a_stored_preview_matches_the_tasks_data(file_name):
    task = load_task(file_name.removeprefix("eeg/"))
    plots = map(encode_plot, load_evaluator_class(task.kind).build_preview(task))
    for pair in zip(plots, load_task_previews()[task.name]["plots"], strict=True):
        actual, expected = (decode_plot(plot, {"train": "a", "test": "b"}) for plot in pair)
        assert (actual.caption, actual.y_axis.label) == (expected.caption, expected.y_axis.label)
        for curve, expected_curve in zip(actual.curves, expected.curves, strict=True):
            for axis, values, expected_values in (
                (expected.x_axis, curve.x, expected_curve.x),
                (expected.y_axis, curve.y, expected_curve.y),
            ):
                np.testing.assert_allclose(
                    values, expected_values, atol=(axis.high - axis.low) / 100
                )


@pytest.mark.parametrize(
    ("file_name", "label", "detail"),
    [
        (TASK_FILES[0], "Rossler", "windows of x, y, z"),
        (TASK_FILES[1], "dropped", "0 trials"),
        (TASK_FILES[2], "train", "rows of x"),
        (TASK_FILES[3], "period-16", "sequences of"),
    ],
)
def test_check_describes_the_data_of_each_kind(file_name, label, detail):
    findings = bench.check(TASKS_DIRECTORY / f"{file_name}.yaml")
    assert all(finding.passed for finding in findings)
    assert detail in {finding.check: finding.detail for finding in findings}[label]
