"""The preview of a decoding or estimation task."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bench.datasets.eeg.decoding import DecodingFolds, TrialMetadata
from bench.datasets.eeg.trials import PreprocessingConfig, TrialLoader
from bench.evaluators.previews import MAX_FREQUENCY_HZ, PreviewPlot, Signals, iter_eeg_plots
from bench.spec.eeg.task import EegTask

_MAX_RECORDINGS = 3
# A model's own band may exclude the shift, as the default band excludes line noise.
_WIDE_BAND = PreprocessingConfig((0.5, MAX_FREQUENCY_HZ), 2 * MAX_FREQUENCY_HZ, "recorded")


def _select_loaders(segments: Sequence[TrialMetadata]) -> list[TrialLoader]:
    loaders = [metadata.loader for metadata in segments if len(metadata.labels)]
    return loaders[:: max(1, len(loaders) // _MAX_RECORDINGS)][:_MAX_RECORDINGS]


def _load_signals(loaders: Sequence[TrialLoader]) -> Signals:
    trial_sets = (replace(loader, preprocessing=_WIDE_BAND).load() for loader in loaders)
    return [(trials.epochs, trials.sensors) for trials in trial_sets]


def iter_trial_plots(task: EegTask, folds: DecodingFolds) -> Iterator[PreviewPlot]:
    """Summarize the trials of the first fold, so that the splits differ by little but the shift."""
    fold = folds.out_of_distribution[0]
    test = _select_loaders(fold.test)
    if is_paired := task.changed_fields <= {"artifacts", "lost"}:
        acquisition = fold.train[0].loader.acquisition
        train = [replace(loader, acquisition=acquisition) for loader in test]
        caption = "The mean spectrum of the same test trials, with and without the corruption."
    else:
        subject_ids = {loader.segment.subject_id for loader in test}
        same_subjects = [metadata for metadata in fold.train if metadata.subject_id in subject_ids]
        train = _select_loaders(same_subjects or fold.train)
        caption = "The mean spectrum of a sample of the first fold's trials."
    yield from iter_eeg_plots(
        {"train": _load_signals(train), "test": _load_signals(test)},
        f"{caption} A model receives only the band of its card.",
        is_paired,
    )
