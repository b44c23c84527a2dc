"""The plots of a task's data that its page shows, and the summaries of EEG that they contain."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from bench.spec.sensors import Sensors

MAX_FREQUENCY_HZ = 64
"""The Nyquist frequency of forecasting tasks. It is above that of line noise."""
_FREQUENCY_STEP_HZ = 0.5
_MAX_LABELLED_CHANNELS = 20

Split = Literal["train", "test"]
SPLITS: tuple[Split, ...] = ("train", "test")


@dataclass(frozen=True)
class PreviewCurve:
    """Points of one split, with [point] coordinates. `is_joined` draws them as a line."""

    split: Split
    x: np.ndarray
    y: np.ndarray
    is_joined: bool = True


@dataclass(frozen=True)
class PreviewPlot:
    """A plot that shows how a task's test data differs from its training data.

    Attributes:
        caption: What is plotted, as a sentence.
        x_label: The quantity on the horizontal axis, with its unit.
        y_label: The quantity on the vertical axis, with its unit.
        curves: The data, in drawing order.
        categories: The names of the x coordinates 0, 1, ..., if they are not numbers.
    """

    caption: str
    x_label: str
    y_label: str
    curves: Sequence[PreviewCurve]
    categories: Sequence[str] = ()


Signals = Sequence[tuple[np.ndarray, Sensors]]
"""The [segment, channel, time] samples in µV of each of several recordings."""


def _compute_spectrum(split: Split, signals: Signals) -> PreviewCurve:
    """Average the power within a recording, which keeps bursts, and then its logarithm."""
    from scipy.signal import welch

    spectra = []
    for values, sensors in signals:
        sampling_rate = round(1 / sensors.interval)
        fft_length = round(sampling_rate / _FREQUENCY_STEP_HZ)
        segment_length = min(fft_length, values.shape[-1])
        _, power = welch(values, sampling_rate, nperseg=segment_length, nfft=fft_length)
        spectra.append(10 * np.log10(power.mean((0, 1))[1:-1] + 1e-9))
    count = min(round(MAX_FREQUENCY_HZ / _FREQUENCY_STEP_HZ) - 1, *map(len, spectra))
    frequencies = _FREQUENCY_STEP_HZ * np.arange(1, count + 1)
    return PreviewCurve(split, frequencies, np.mean([values[:count] for values in spectra], 0))


def build_amplitude_plot(signals: Mapping[Split, Signals], unit: str) -> PreviewPlot:
    """Plot the standard deviation of each training channel, in both splits."""
    names, curves = signals["train"][0][1].names, []
    for split, recordings in signals.items():
        by_name = [dict(zip(s.names, v.std((0, 2)), strict=True)) for v, s in recordings]
        amplitudes = np.mean([[row.get(name, 0) for name in names] for row in by_name], 0)
        curves.append(PreviewCurve(split, np.arange(len(names)), amplitudes, is_joined=False))
    has_lost_channels = len(signals["test"][0][1].names) < len(names)
    caption = "The amplitude of each channel." + " A lost channel is at 0." * has_lost_channels
    return PreviewPlot(caption, "channel", f"standard deviation ({unit})", curves, names)


def _build_artifact_plot(signals: Mapping[Split, Signals]) -> PreviewPlot:
    """Plot the difference of paired signals, since a recording's own amplitude can hide it."""
    pairs = list(zip(signals["train"], signals["test"], strict=True))
    differences: dict[Split, Signals] = {
        "train": [(np.zeros_like(values), sensors) for (values, sensors), _ in pairs],
        "test": [(corrupted - values, sensors) for (values, sensors), (corrupted, _) in pairs],
    }
    caption = "The amplitude of the simulated artifact alone, in each channel."
    return replace(build_amplitude_plot(differences, "µV"), caption=caption)


def iter_eeg_plots(
    signals: Mapping[Split, Signals], caption: str, is_paired: bool
) -> Iterator[PreviewPlot]:
    """Yield the power spectra and, with few channels, their amplitudes. No sample is plotted.

    Args:
        signals: The recordings of both splits.
        caption: That of the spectra.
        is_paired: Whether the test signals are the training signals with a corruption.
    """
    curves = [_compute_spectrum(split, recordings) for split, recordings in signals.items()]
    yield PreviewPlot(caption, "frequency (Hz)", "power (dB re 1 µV²/Hz)", curves)
    train_names, test_names = (set(recordings[0][1].names) for recordings in signals.values())
    if test_names <= train_names and 1 < len(train_names) <= _MAX_LABELLED_CHANNELS:
        has_artifact = is_paired and test_names == train_names
        yield _build_artifact_plot(signals) if has_artifact else build_amplitude_plot(signals, "µV")
