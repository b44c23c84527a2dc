"""Builds the decoding folds of an EEG task: the training and test trials of each split."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Self

import numpy as np

from bench.datasets.eeg.acquisition import AcquisitionConfig
from bench.datasets.eeg.calibration import find_separated_trials, sample_calibration_trials
from bench.datasets.eeg.splits import (
    Segments,
    Split,
    check_overlap,
    check_segments,
    cross_validate,
    get_holdout_key,
    group_by_subject,
)
from bench.datasets.eeg.subject_splits import SubjectLabels, build_label_plan, has_constant_label
from bench.datasets.eeg.task_data import EegTaskData
from bench.datasets.eeg.trials import MAX_VALUES, PreprocessingConfig, TrialLoader, Trials
from bench.errors import InputError
from bench.spec.eeg.task import EegTask
from bench.spec.model_card import ModelCard
from bench.spec.sensors import Sensors
from bench.utils.seeding import create_rng
from bench.utils.threads import map_in_threads

_MAX_SUBJECT_VARIANCE = 0.9
"""The fraction of a target's variance between subjects above which it identifies the subject."""


@dataclass(frozen=True, eq=False)
class TrialMetadata:
    """The fields of one segment's `Trials` without the samples, which `loader` loads."""

    loader: TrialLoader
    value_count: int
    """The size of the epochs: trials × channels × samples."""
    labels: np.ndarray
    onsets: np.ndarray
    sensors: Sensors
    digest: str
    content_digest: str
    dropped_count: int
    filled_channels: list[str]
    unmatched_events: list[str]
    short_segment_count: int

    @classmethod
    def from_trials(cls, loader: TrialLoader, trials: Trials) -> Self:
        """Copy everything but the epochs from `trials`, the result of `loader.load()`."""
        copied = {field.name: getattr(trials, field.name) for field in fields(cls)[2:]}
        return cls(loader, trials.epochs.size, **copied)

    @property
    def subject_id(self) -> str:
        """The subject of the segment."""
        return self.loader.segment.subject_id


@dataclass(frozen=True, eq=False)
class DecodingFold:
    """The training trials of one fit, and the test trials that it predicts."""

    train: Sequence[TrialMetadata]
    test: Sequence[TrialMetadata]
    train_indices: np.ndarray
    """Indices into the concatenated trials of `train`: all, unless the task limits `shots`."""
    class_count: int
    """0 for a continuous target."""
    max_calibration: int = 0
    """In a calibrated fold: the largest `calibration` for which it has enough trials."""

    @property
    def labels(self) -> np.ndarray:
        """The [trial] class indices, or the continuous targets, of the training trials."""
        return np.asarray(_concatenate_labels(self.train)[self.train_indices])

    @property
    def groups(self) -> np.ndarray:
        """[trial, 2]: the subject index and the run index of each training trial."""
        run_keys = [get_holdout_key(metadata.loader.segment, "block") for metadata in self.train]
        subject_ids = list(dict.fromkeys(key[0] for key in run_keys))
        run_indices = {key: index for index, key in enumerate(dict.fromkeys(run_keys))}
        groups = [(subject_ids.index(key[0]), run_indices[key]) for key in run_keys]
        trial_counts = [len(metadata.labels) for metadata in self.train]
        return np.asarray(np.repeat(groups, trial_counts, 0)[self.train_indices])


@dataclass(frozen=True, eq=False)
class DecodingFolds:
    """All folds of a task, grouped as in `SplitPlan`, with statistics of its recordings."""

    task_data: EegTaskData
    in_distribution: list[DecodingFold]
    out_of_distribution: list[DecodingFold]
    refit: list[DecodingFold]
    is_pooled: bool
    """Whether the test subjects are scored together: on request, or because one lacks a class."""
    train_lacks_class: bool
    """Whether a training subject lacks a class."""
    has_constant_label: bool
    """Whether a subject has only one label, which restricts cross-validation to whole subjects."""
    dropped_trial_count: int
    unused_recordings: list[str]
    """The names of the files in which no event belongs to a class."""
    unmatched_events: list[str]
    """The names of up to 24 events that belong to no class."""
    short_segment_count: int
    """Labelled segments that are shorter than one continuous epoch."""

    def __iter__(self) -> Iterator[DecodingFold]:
        """Iterate over the in-distribution, out-of-distribution and refit folds."""
        return iter((*self.in_distribution, *self.out_of_distribution, *self.refit))


def _concatenate_labels(trial_sets: Sequence[TrialMetadata]) -> np.ndarray:
    return np.concatenate([metadata.labels for metadata in trial_sets])


def _collect_subject_labels(trial_sets: Sequence[TrialMetadata]) -> SubjectLabels:
    labels = defaultdict(set)
    for metadata in trial_sets:
        labels[metadata.subject_id].update(metadata.labels.tolist())
    return {subject_id: tuple(sorted(values)) for subject_id, values in labels.items()}


def _merge_subject_targets(trial_sets: Sequence[TrialMetadata]) -> SubjectLabels:
    """Treat a continuous target as constant within subjects if they explain nearly all of it."""
    labels = _collect_subject_labels(trial_sets)
    subject_ids = np.repeat([m.subject_id for m in trial_sets], [len(m.labels) for m in trial_sets])
    targets = _concatenate_labels(trial_sets)
    by_subject = {subject_id: targets[subject_ids == subject_id] for subject_id in labels}
    within_variance = np.mean([values.var() for values in by_subject.values()])
    means = {subject_id: (float(values.mean()),) for subject_id, values in by_subject.items()}
    between_variance = np.var(list(means.values()))
    is_constant = between_variance > _MAX_SUBJECT_VARIANCE * (between_variance + within_variance)
    return means if is_constant else labels


def _check_classes(trial_sets: Sequence[TrialMetadata], classes: list[str], scope: str) -> None:
    """Raise unless every class has a trial. `scope` describes `trial_sets` in the message."""
    labels = set(_concatenate_labels(trial_sets).tolist())
    missing_classes = [name for label, name in enumerate(classes) if label not in labels]
    if not missing_classes:
        return
    origins = list(dict.fromkeys(metadata.loader.segment.source.origin for metadata in trial_sets))
    files = origins[0] + (f" and {len(origins) - 1} more" if len(origins) > 1 else "")
    message = f"{files}: the class '{missing_classes[0]}' is missing from {scope}."
    if count := sum(metadata.dropped_count for metadata in trial_sets):
        message += f" {count} trials were dropped, at a gap, an outlier or the end of a recording."
    if count := sum(metadata.short_segment_count for metadata in trial_sets):
        message += f" {count} labelled segments are shorter than an epoch."
    if unmatched_events := sorted(
        {name for metadata in trial_sets for name in metadata.unmatched_events}
    ):
        message += f" Events that match no label: {', '.join(unmatched_events[:12])}."
    raise InputError(message)


def _select_subjects(
    task: EegTask, trial_sets: list[TrialMetadata], split_name: str
) -> list[TrialMetadata]:
    """Validate a split, and drop the subjects that have no value in the label or target column."""
    if (value_count := sum(metadata.value_count for metadata in trial_sets)) > MAX_VALUES:
        raise InputError(
            f"the {split_name} split has {value_count:,} values; the limit is {MAX_VALUES:,}."
        )
    _check_classes(trial_sets, list(task.labels), f"the {split_name} split")
    labels = _collect_subject_labels(trial_sets)
    if not any(labels.values()):
        raise InputError(
            f"target: no {split_name} trial has a value of '{task.continuous_target}'."
        )
    for subject_id, values in labels.items():
        if not (values or task.train.label_column):
            _check_classes(
                [metadata for metadata in trial_sets if metadata.subject_id == subject_id],
                list(task.labels),
                f"the {split_name} split of {subject_id}, which has no labelled trial",
            )
    return [metadata for metadata in trial_sets if labels[metadata.subject_id]]


def _sample_train_indices(
    train: Sequence[TrialMetadata], shots: int | None, seed: int
) -> np.ndarray:
    """Sample up to `shots` trials per class. Samples are nested, and the same for every model."""
    labels = _concatenate_labels(train)
    if shots is None:
        return np.arange(len(labels))
    rng = create_rng("shots", seed, [metadata.loader.segment.key for metadata in train])
    order = rng.permutation(len(labels))
    by_class = [order[labels[order] == label][:shots] for label in np.unique(labels)]
    return np.sort(np.concatenate(by_class))


@dataclass(frozen=True)
class _FoldBuilder:
    task_data: EegTaskData
    preprocessing: PreprocessingConfig
    load_metadata: Callable[[TrialLoader], TrialMetadata]
    shots: int | None
    min_class_count: int | None = None
    """The number of classes that a test subject's own training trials need. By default, all."""

    def load_trial_sets(
        self,
        segments: Segments,
        acquisition: AcquisitionConfig,
        target_sensors: Sensors | None = None,
        in_threads: bool = False,
    ) -> list[TrialMetadata]:
        task = self.task_data.task
        assert task.epochs
        preprocessing = replace(self.preprocessing, target_sensors=target_sensors)
        class_events = tuple(task.labels.values())
        loaders = [
            TrialLoader(segment, acquisition, preprocessing, task.epochs, class_events)
            for segment in segments
        ]
        return list((map_in_threads if in_threads else map)(self.load_metadata, loaders))

    def build_fold(
        self,
        split: Split,
        train_acquisition: AcquisitionConfig,
        test_acquisition: AcquisitionConfig,
        target_sensors: Sensors | None = None,
    ) -> DecodingFold:
        task = self.task_data.task
        train = self.load_trial_sets(split.train, train_acquisition)
        test = self.load_trial_sets(split.test, test_acquisition, target_sensors)
        scope = f"the training trials of the fold that tests {split.test[0].subject_id}"
        # A fit on one subject's classes alone would rule out the others, and so beat chance.
        if len(group_by_subject((*split.train, *split.test))) == 1:
            setting = "'reference: pooled'" if task.group else "'per_subject: false'"
            scope += f". To fit across subjects, set {setting}"
        _check_classes(train, list(task.labels), scope)
        train = [metadata for metadata in train if len(metadata.labels)]
        test = [metadata for metadata in test if len(metadata.labels)]
        train_indices = _sample_train_indices(train, self.shots, self.task_data.seed)
        return DecodingFold(train, test, train_indices, len(task.labels))

    def calibrate_fold(self, fold: DecodingFold, split: Split) -> Iterator[DecodingFold]:
        """Replace a cross-subject fold with a cross-validation within each of its test subjects.

        Each new fold tests some runs or blocks, and adds trials of the others to the training set.
        So the test trials are the same for every `calibration`, including 0.
        """
        task, sensors = self.task_data.task, fold.train[0].sensors
        assert task.epochs
        target_sensors = None if fold.test[0].sensors.names == sensors.names else sensors
        for subject_id, segments in group_by_subject(split.test).items():
            if subject_id in group_by_subject(split.train):
                raise InputError(
                    f"calibration: it requires new test subjects, but {subject_id} is in the "
                    "training set of its fit. Use 'shots' to limit a subject's own trials."
                )
            if not (subject_splits := cross_validate(segments, task.reference_unit)):
                raise InputError(
                    f"calibration: {subject_id} needs at least 2 runs of each label, to calibrate "
                    "on one and test another. Add 'blocks: 3' to use parts of a recording instead."
                )
            for subject_split in subject_splits:
                if not (test := [m for m in fold.test if m.loader.segment in subject_split.test]):
                    continue
                pool = self.load_trial_sets(
                    subject_split.train, self.task_data.test_acquisition, target_sensors
                )
                pool = [metadata for metadata in pool if len(metadata.labels)]
                is_separated = find_separated_trials(pool, test, task.epochs.length)
                indices, max_calibration = sample_calibration_trials(
                    task, pool, test, is_separated, self.task_data.seed
                )
                train_indices = np.r_[indices, len(is_separated) + fold.train_indices]
                train = [*pool, *fold.train]
                yield DecodingFold(train, test, train_indices, fold.class_count, max_calibration)

    def has_subject_confound(self, split: Split, acquisition: AcquisitionConfig) -> bool:
        """Whether a test subject is in the training trials with too few of the classes.

        A model could then learn to identify the subject instead of the class.
        """
        labels = _collect_subject_labels(self.load_trial_sets(split.train, acquisition))
        shared_subjects = {segment.subject_id for segment in split.test} & labels.keys()
        class_count = self.min_class_count or len(self.task_data.task.labels)
        return any(len(labels[subject]) < class_count for subject in shared_subjects)

    def build_unshifted_folds(
        self, splits: list[Split], acquisition: AcquisitionConfig
    ) -> list[DecodingFold]:
        """Return cross-validation folds within one distribution, or none if one is confounded."""
        if any(self.has_subject_confound(split, acquisition) for split in splits):
            return []
        return [self.build_fold(split, acquisition, acquisition) for split in splits]


def build_decoding_folds(
    task_data: EegTaskData,
    card: ModelCard,
    any_channels: bool,
    load_metadata: Callable[[TrialLoader], TrialMetadata],
) -> DecodingFolds:
    """Build the folds of a decoding task for one model.

    Args:
        task_data: The task's segments and splits.
        card: Gives the band, sampling rate and reference of the epochs.
        any_channels: Whether the model accepts test channels that differ from the training
            channels. If not, missing ones are interpolated.
        load_metadata: Loads a segment's trials. It should be memoized, and must be thread-safe.

    Raises:
        InputError: A split or a fold lacks a class, a subject has no trial, a split is too large,
            or recordings overlap.
    """
    task = task_data.task
    train_segments, test_segments = task_data.train_segments, task_data.test_segments
    train_acquisition, test_acquisition = task_data.train_acquisition, task_data.test_acquisition
    check_segments(task, train_segments, test_segments)
    assert task.epochs
    band = card.evoked_band if task.epochs.paradigm == "evoked" and card.evoked_band else card.band
    preprocessing = PreprocessingConfig(band, card.rate, card.reference)
    builder = _FoldBuilder(task_data, preprocessing, load_metadata, task.shots)

    # Threads pay only here. The folds then find their trials memoized.
    train = builder.load_trial_sets(train_segments, train_acquisition, in_threads=True)
    test = builder.load_trial_sets(test_segments, test_acquisition, in_threads=True)
    by_segment = {metadata.loader.segment: metadata for metadata in (*train, *test)}
    train, test = _select_subjects(task, train, "training"), _select_subjects(task, test, "test")
    train_segments, test_segments = (tuple(m.loader.segment for m in s) for s in (train, test))
    check_overlap({segment: metadata.content_digest for segment, metadata in by_segment.items()})

    train_labels, test_labels = _collect_subject_labels(train), _collect_subject_labels(test)
    if not (task.labels or task.per_subject):
        train_labels, test_labels = _merge_subject_targets(train), _merge_subject_targets(test)
    splits = build_label_plan(task, train_segments, test_segments, train_labels, test_labels)
    train_lacks_class, test_lacks_class = (
        min(map(len, labels.values())) < len(task.labels) for labels in (train_labels, test_labels)
    )
    is_pooled = test_lacks_class or task.scoring == "pooled"
    test_builder = replace(builder, min_class_count=2 if is_pooled and task.labels else None)
    builder = replace(builder, min_class_count=2) if train_lacks_class else test_builder

    accepts_test_channels = any_channels or test[0].sensors.names == train[0].sensors.names
    target_sensors = None if accepts_test_channels else train[0].sensors
    out_of_distribution: list[DecodingFold] = []
    for split in splits.out_of_distribution:
        fold = builder.build_fold(split, train_acquisition, test_acquisition, target_sensors)
        if builder.has_subject_confound(split, train_acquisition):
            raise InputError(
                f"split: holding out a {task.holdout_unit} leaves a subject without one of the "
                "classes. Set 'split: subject'."
            )
        is_calibrated = task.calibration and fold.test
        out_of_distribution += builder.calibrate_fold(fold, split) if is_calibrated else [fold]
    refit_splits = splits.refit if task.regret or task.group else []
    # A group's reference is the same for all its tasks, whatever their `shots`.
    refit_builder = replace(test_builder, shots=None) if task.group else test_builder
    refit = refit_builder.build_unshifted_folds(refit_splits, task_data.refit_acquisition)
    if task.group and not refit:
        raise InputError(
            f"target: holding out a {task.reference_unit} leaves a subject without one of the "
            "classes, so the group has no reference."
        )
    # A subject's own test loss cannot be paired with a pooled in-distribution loss.
    is_unpaired = train_lacks_class and not is_pooled and train_labels.keys() >= test_labels.keys()
    id_splits = [] if is_unpaired else splits.in_distribution
    trial_sets = by_segment.values()
    return DecodingFolds(
        task_data,
        builder.build_unshifted_folds(id_splits, train_acquisition),
        out_of_distribution,
        refit,
        is_pooled,
        train_lacks_class,
        has_constant_label(train_labels) or has_constant_label(test_labels),
        dropped_trial_count=sum(metadata.dropped_count for metadata in trial_sets),
        unused_recordings=[
            Path(segment.source.origin).name
            for segment, metadata in by_segment.items()
            if not (len(metadata.labels) or metadata.dropped_count or metadata.short_segment_count)
            and (task.train.label_column or not segment.label)
        ],
        unmatched_events=sorted(
            {name for metadata in trial_sets for name in metadata.unmatched_events}
        )[:24],
        short_segment_count=sum(metadata.short_segment_count for metadata in trial_sets),
    )
