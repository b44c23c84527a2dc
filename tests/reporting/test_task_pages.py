"""The descriptions and the plots of tasks, which need no submission."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.evaluators.previews import PreviewCurve, PreviewPlot
from bench.reporting.line_charts import Axis, Curve, LineChart
from bench.reporting.shift_descriptions import describe_shift
from bench.reporting.task_previews import (
    decode_plot,
    encode_plot,
    list_previewed_tasks,
    load_task_previews,
)
from bench.spec.registry import load_task

SPLIT_NAMES = {"train": "Training", "test": "Test"}
coordinates = st.lists(st.floats(-1e6, 1e6, width=32), min_size=2, max_size=30).map(np.array)


@pytest.fixture(scope="module")
def tasks():
    return list_previewed_tasks()


def load_charts(name):
    return [decode_plot(plot, SPLIT_NAMES) for plot in load_task_previews()[name]["plots"]]


def compute_visible_difference(chart):
    """Return the largest distance between the splits' curves, as a fraction of an axis."""
    first, second = chart.curves[:2]
    if len(first.x) != len(second.x):
        return 1
    pairs = (chart.x_axis, first.x, second.x), (chart.y_axis, first.y, second.y)
    return max(np.abs(axis.locate(a) - axis.locate(b)).max() for axis, a, b in pairs)


def test_every_task_has_a_current_preview_with_units_in_which_its_splits_differ(tasks):
    assert load_task_previews().keys() == tasks.keys()
    for name, task in tasks.items():
        assert load_task_previews()[name]["task"] == task.fingerprint
        charts = load_charts(name)
        assert "(" in charts[0].x_axis.label, name
        assert all(len(chart.y_axis.list_ticks()) > 1 for chart in charts), name
        assert task.is_zero_shot or max(map(compute_visible_difference, charts)) > 0.03, name


def test_the_preview_of_an_eeg_task_contains_only_summaries(tasks):
    names = [name for name, task in tasks.items() if task.domain.startswith("eeg")]
    labels = {chart.x_axis.label for name in names for chart in load_charts(name)}
    assert labels == {"frequency (Hz)", "channel"}


@pytest.mark.parametrize("name", ["eegmmidb/forecast-line-200", "eegmmidb/eyes-line-20"])
def test_the_spectrum_includes_the_line_noise(name):
    train, test = load_charts(name)[0].curves
    assert test.x[np.argmax(test.y - train.y)] == 50
    assert (test.y - train.y).max() > 20


def test_a_lost_channel_has_no_amplitude():
    chart = load_charts("eegmmidb/eyes-lost-2")[1]
    train, test = (np.array(chart.x_axis.categories)[c.y == 0].tolist() for c in chart.curves)
    assert (train, test) == ([], ["O1", "O2"])


def test_every_task_names_a_change_of_its_own_level(tasks):
    for name, task in tasks.items():
        shift = describe_shift(task)
        assert task.is_zero_shot or not shift.changes[0].is_secondary, name
        assert re.fullmatch(r"[A-Z][^{}]{20,}\.", shift.sentence), name
        assert not re.search(r"None|\bany\b", shift.sentence), name


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("eegmmidb/forecast-line-200", "artifacts change from none to line noise of 200 µV at 50"),
        ("eeg-sim/imagery-dose-1-to-0", "dose of the simulated drug changes from 1 to 0"),
        ("eyes/other-headset", "The headset changes from medical to consumer."),
        ("ssvep/other-session", "The sessions change from 1 to 2."),
        ("ssvep/other-subjects", "fitted on the other subjects, and tested on one held-out"),
        ("regime/lorenz/across-35-to-150", "The parameter rho of Lorenz changes from 35 to 150."),
        ("bouali-a/system", "The system changes from Rossler to Bouali."),
        ("attractor/a1-lorenz-84/1-to-2", "from number 1 (periodic) to number 2 (chaotic)"),
        ("extrapolation/power-law", "The range of x changes from [1, 2) to [2, 10)."),
    ],
)
def test_the_sentence_has_the_factor_and_both_values(name, expected):
    assert expected in describe_shift(load_task(name)).sentence


@given(coordinates)
def test_a_stored_curve_keeps_its_values_and_lies_within_its_axis(values):
    curve = PreviewCurve("test", np.arange(len(values)), values)
    chart = decode_plot(encode_plot(PreviewPlot("", "x", "y", [curve])), SPLIT_NAMES)
    tolerance = np.ptp(values) / 500 + 1e-5 * np.abs(values).max()
    np.testing.assert_allclose(chart.curves[0].y, values, rtol=0, atol=tolerance)
    np.testing.assert_allclose(chart.curves[0].x, curve.x)
    positions = chart.y_axis.locate(chart.curves[0].y)
    assert positions.min() > 0
    assert positions.max() < 1
    assert all(0 <= position <= 100 for position, _ in chart.y_axis.list_ticks())


def test_a_tick_and_a_point_of_the_same_value_coincide_and_a_nan_is_a_gap():
    axis = Axis("x", -10, 10)
    curve = Curve("", "", np.array([-10, 0, 2, 5]), np.array([-10, 5, np.nan, 0]))
    assert LineChart("", axis, axis, [curve]).format_path(curve) == "M0 1000L500 250M750 500"
    assert axis.list_ticks() == [(0, "−10"), (25, "−5"), (50, "0"), (75, "5"), (100, "10")]
