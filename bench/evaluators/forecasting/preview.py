"""The preview of a forecasting task."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bench.datasets.dynamics.simulation.windows import SimulatedWindowSource
from bench.datasets.eeg.windows import EegWindowSource
from bench.datasets.windows import ForecastFold, Windows, WindowSource
from bench.evaluators.previews import (
    PreviewCurve,
    PreviewPlot,
    Signals,
    Split,
    build_amplitude_plot,
    iter_eeg_plots,
)
from bench.spec.dynamics.task import DynamicsTask
from bench.spec.eeg.task import EegTask
from bench.spec.task import Task

_SERIES_LENGTH, _TRAJECTORY_LENGTH = 160, 256
_SOURCE_LENGTH, _FUTURE_LENGTH = 128, 48
_MAX_SUBJECTS = 3
_UNIT = "system units"

_Splits = dict[Split, Windows]


def _load_windows(source: WindowSource) -> Windows:
    return source.load().select_scored_channels()


def _get_signals(*batches: Windows) -> Signals:
    return [(windows.observed.swapaxes(1, 2), windows.sensors) for windows in batches]


def _iter_eeg_plots(task: EegTask, fold: ForecastFold) -> Iterator[PreviewPlot]:
    test, train = fold.unswitched, fold.train[:_MAX_SUBJECTS]
    assert isinstance(test, EegWindowSource)
    caption = "The mean spectrum of the first test subject, and of a sample of the training data."
    if is_paired := task.changed_fields <= {"artifacts", "lost"}:
        assert isinstance(train[0], EegWindowSource)
        train = (replace(test, acquisition=train[0].acquisition),)
        caption = "The mean spectrum of the same test windows, with and without the corruption."
    signals = _get_signals(*map(_load_windows, train)), _get_signals(_load_windows(test))
    yield from iter_eeg_plots({"train": signals[0], "test": signals[1]}, caption, is_paired)


def _sort_channels(splits: _Splits, is_same_system: bool) -> list[int]:
    """Return the channel indices, starting with those whose distributions differ the most."""
    channel_count = min(len(windows.sensors.names) for windows in splits.values())
    if not is_same_system:
        return list(range(channel_count))
    train, test = (
        np.quantile(windows.observed[..., :channel_count], np.linspace(0.05, 0.95, 19), (0, 1))
        for windows in splits.values()
    )
    distances = np.abs(train - test).mean(0) / (np.ptp(train, axis=0) + np.ptp(test, axis=0))
    return sorted(range(channel_count), key=lambda index: -round(distances[index], 1))


def _format_channel(splits: _Splits, index: int) -> str:
    names = {windows.sensors.names[index] for windows in splits.values()}
    return f"{names.pop() if len(names) == 1 else f'channel {index + 1}'} ({_UNIT})"


def _build_series_curves(values: dict[Split, np.ndarray]) -> list[PreviewCurve]:
    return [PreviewCurve(split, np.arange(len(y)), y) for split, y in values.items()]


def _build_switch_plot(fold: ForecastFold, switch: int, channel: int, label: str) -> PreviewPlot:
    windows = _load_windows(fold.out_of_distribution)
    times = np.arange(windows.observed.shape[1]) - windows.context + 1
    switch_index, values = windows.context - switch, windows.observed[0, :, channel]
    source = slice(max(0, switch_index - _SOURCE_LENGTH), switch_index)
    target = slice(switch_index, windows.context + _FUTURE_LENGTH)
    curves = [
        PreviewCurve("train", times[source], values[source]),
        PreviewCurve("test", times[target], values[target]),
    ]
    caption = f"Part of one test window of {fold.system}. The context ends at time 0."
    return PreviewPlot(caption, "time (samples)", label, curves)


def _build_noise_plot(splits: _Splits, channel: int) -> PreviewPlot:
    noise = {
        split: (w.observed - w.clean)[0, :_TRAJECTORY_LENGTH, channel] / w.sigma[channel]
        for split, w in splits.items()
    }
    curves = _build_series_curves(noise)[::-1]  # the larger noise would hide the other
    caption = "The observation noise: the observed signal minus the clean one."
    return PreviewPlot(caption, "time (samples)", "noise (σ of the signal)", curves)


def _build_phase_plot(splits: _Splits, channels: list[int], shows_starts: bool) -> PreviewPlot:
    curves = [
        PreviewCurve(split, *windows.observed[0, :_TRAJECTORY_LENGTH][:, channels].T)
        for split, windows in splits.items()
    ]
    caption = "One trajectory in phase space."
    if shows_starts:
        caption += " The dots are the initial conditions of the windows."
        for split, windows in splits.items():
            x, y = windows.observed[:, 0, channels].T
            curves.append(PreviewCurve(split, x, y, is_joined=False))
    x_label, y_label = (_format_channel(splits, index) for index in channels)
    return PreviewPlot(caption, x_label, y_label, curves)


def _iter_dynamics_plots(task: DynamicsTask, fold: ForecastFold) -> Iterator[PreviewPlot]:
    test = fold.unswitched
    sources: dict[Split, WindowSource] = {"train": fold.train[0]} if fold.train else {}
    if task.level == "noise" and isinstance(test, SimulatedWindowSource):
        sources["train"] = replace(test, config=task.folds[0].train[0])  # the same trajectories
    splits = {split: _load_windows(s) for split, s in {**sources, "test": test}.items()}
    channels = _sort_channels(splits, is_same_system=task.level != "system")
    label = _format_channel(splits, channels[0])
    if task.switch:
        yield _build_switch_plot(fold, task.switch, channels[0], label)
    else:
        values = {split: w.observed[0, :_SERIES_LENGTH, channels[0]] for split, w in splits.items()}
        caption = f"The start of one window of each split. The test system is {fold.system}."
        caption = caption if fold.train else f"The start of one context of {fold.system}."
        yield PreviewPlot(caption, "time (samples)", label, _build_series_curves(values))
    if task.resolved_test.sensor.lost:
        yield build_amplitude_plot({split: _get_signals(w) for split, w in splits.items()}, _UNIT)
    elif task.level == "noise" and task.train.noise != task.resolved_test.noise:
        yield _build_noise_plot(splits, channels[0])
    elif len(channels) > 1:
        yield _build_phase_plot(splits, sorted(channels[:2]), task.level == "initial-condition")


def iter_window_plots(task: Task, fold: ForecastFold) -> Iterator[PreviewPlot]:
    """Yield the plots of `fold`: spectra of EEG, and trajectories of a dynamical system."""
    if isinstance(task, EegTask):
        return _iter_eeg_plots(task, fold)
    assert isinstance(task, DynamicsTask)
    return _iter_dynamics_plots(task, fold)
