"""The evaluator of decoding tasks, for decoders and for frozen encoders with a probe."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached

from bench.datasets.eeg.decoding import (
    DecodingFold,
    DecodingFolds,
    TrialMetadata,
    build_decoding_folds,
)
from bench.datasets.eeg.task_data import EegTaskData, fingerprint_sources
from bench.datasets.eeg.trials import TrialLoader, Trials
from bench.errors import InvalidOutputError
from bench.evaluators.base import (
    EvaluationPlan,
    Evaluator,
    FoldPredictions,
    PredictionRequest,
    Predictions,
    SmokeTest,
    SplitName,
    TaskScores,
)
from bench.evaluators.decoding.batches import (
    Batch,
    get_content_key,
    get_shuffle_order,
    group_by_subject,
    group_for_embedding,
    unshuffle_outputs,
)
from bench.evaluators.decoding.calls import (
    DECODER_AXES,
    ENCODER_AXES,
    DecodeCall,
    DecoderFit,
    EmbedCall,
)
from bench.evaluators.decoding.preview import iter_trial_plots
from bench.evaluators.decoding.scoring import score_task
from bench.evaluators.decoding.splits import group_folds_by_split, iter_subject_predictions
from bench.evaluators.previews import PreviewPlot
from bench.execution.base import Call, Prediction
from bench.execution.serialization import SharedArray
from bench.models.info import ModelInfo
from bench.models.linear_probe import Predictor, fit_probe
from bench.spec.eeg.task import EegTask
from bench.spec.electrodes import locate_electrode
from bench.spec.model_card import ModelCard
from bench.spec.sensors import Sensors
from bench.utils.hashing import compute_fingerprint, hash_arrays

_MAX_CACHED_BYTES = 500_000_000
SMOKE_ELECTRODES = ["F3", "F4", "C3", "Cz", "C4", "Pz", "O1", "O2"]


@dataclass(frozen=True)
class DecodingPlan(EvaluationPlan):
    """The cross-validation folds of a decoding task."""

    folds: DecodingFolds
    get_probabilities: Callable[[Predictions, DecodingFold], list[np.ndarray]]
    """Returns the [seed, trial, class] probabilities of each test segment of a fold."""


def build_default_folds(
    task: EegTask, build_folds: Callable[..., DecodingFolds] = build_decoding_folds
) -> DecodingFolds:
    """Return the task's folds at seed 0, with the preprocessing of a default model card."""
    load_metadata = cache(lambda loader: TrialMetadata.from_trials(loader, loader.load()))
    task_data = EegTaskData.from_task(task, seed=0)
    return build_folds(task_data, ModelCard(name="default"), True, load_metadata)


@dataclass(eq=False)
class DecodingEvaluator(Evaluator[EegTask, DecodingPlan]):
    """Evaluates a decoder, or a frozen encoder with a probe that is fitted on its embeddings.

    It does not resample the skill, because one subject's trials are not independent.
    """

    def __post_init__(self) -> None:
        memory_cache: LRUCache[object, Trials]
        memory_cache = LRUCache(_MAX_CACHED_BYTES, lambda trials: trials.epochs.nbytes + 1)
        self._load_trials = cached(memory_cache, lock=Lock())(TrialLoader.load)
        self._load_metadata = cache(
            lambda loader: TrialMetadata.from_trials(loader, self._load_trials(loader))
        )
        self._probe_name = self.model.probe
        self._probe_outputs: dict[str, list[np.ndarray]] = {}

    def fingerprint_sources(self, task: EegTask) -> str | None:
        return fingerprint_sources(task, self.seed)

    def compute_key(self, *inputs: object) -> str:
        """A transductive model's output also depends on its test epochs not being batched."""
        return super().compute_key(*inputs, *["unbatched"] * self.model_info.card.transductive)

    def build_folds(self, task: EegTask) -> DecodingFolds:
        """Return the task's folds, with the model's preprocessing."""
        info, task_data = self.model_info, EegTaskData.from_task(task, self.seed, self.download)
        return build_decoding_folds(task_data, info.card, info.any_channels, self._load_metadata)

    def build_call(self, fold: DecodingFold, epochs: np.ndarray, sensors: Sensors) -> Call:
        """Return the call that predicts the test `epochs` of one subject of `fold`."""
        return DecodeCall(epochs, sensors, fold.class_count, self.model_info.card.transductive)

    def fit_probe(self, features: np.ndarray, fold: DecodingFold) -> Predictor:
        """Fit the probe to the [trial, feature] embeddings of the training trials of `fold`."""
        return fit_probe(features, fold.labels, self._probe_name, self.seed)

    def build_requests(self, task: EegTask) -> DecodingPlan:
        info, folds = self.model_info, self.build_folds(task)
        if info.is_frozen_encoder:
            batches = group_for_embedding(folds, info.card.transductive)
            named_requests = {
                f"embedding-{index}": self._build_embedding_request(batch)
                for index, batch in enumerate(batches)
            }
            get_probabilities = partial(self._apply_probe, batches)
        else:
            # The names have indices, since the ID of a subject or a run can reveal its label.
            named_requests = {
                f"{split}-{fold_index}-{index}": item
                for split, split_folds in group_folds_by_split(folds).items()
                for fold_index, fold in enumerate(split_folds)
                for index, item in enumerate(self._iter_decoder_requests(task, fold))
            }
            get_probabilities = partial(self._collect_probabilities, task)
        return DecodingPlan(
            task,
            dict(named_requests.values()),
            _fingerprint_folds(folds),
            folds,
            get_probabilities,
            keys_by_name={name: key for name, (key, _) in named_requests.items()},
        )

    def compute_metrics(self, plan: DecodingPlan, predictions: Predictions) -> TaskScores:
        get_probabilities = partial(plan.get_probabilities, predictions) if predictions else None
        return score_task(plan.folds, get_probabilities)

    def iter_predictions(
        self, plan: DecodingPlan, predictions: Predictions, split: SplitName = "test"
    ) -> Iterator[FoldPredictions]:
        return iter_subject_predictions(
            plan.folds, split, partial(plan.get_probabilities, predictions)
        )

    @staticmethod
    def build_smoke_test(model_info: ModelInfo) -> SmokeTest:
        sampling_rate, channel_count = model_info.card.rate, len(SMOKE_ELECTRODES)
        sensors = build_smoke_sensors(sampling_rate)
        epochs = generate_smoke_epochs(4, sampling_rate, seed=0)
        description = (
            f"synthetic data with {channel_count} channels "
            "(to test a model for one montage, run a task with that montage)"
        )
        if model_info.is_frozen_encoder:
            return SmokeTest(None, EmbedCall(epochs, sensors), ENCODER_AXES, description)
        train, indices = generate_smoke_epochs(40, sampling_rate, seed=2), np.arange(40)
        groups = np.stack([indices // 8, indices // 4], axis=1)
        shared_epochs = [SharedArray(hash_arrays(train), train)]
        fit = DecoderFit(shared_epochs, indices % 2, groups, sensors, False, indices)
        return SmokeTest(fit, DecodeCall(epochs, sensors, class_count=2), DECODER_AXES, description)

    @staticmethod
    def describe_data(task: EegTask) -> Iterator[tuple[str, str]]:
        folds = build_default_folds(task)
        test_segments = [trials for fold in folds.out_of_distribution for trials in fold.test]
        yield "channels", ", ".join(test_segments[0].sensors.names)
        for batch in group_by_subject(test_segments):
            labels = np.concatenate([trials.labels for trials in batch])
            class_sizes = np.bincount(labels, minlength=len(task.labels))
            counts = [f"{n} {label}" for n, label in zip(class_sizes, task.labels, strict=True)]
            yield batch[0].subject_id, ", ".join(counts)
        yield "dropped", f"{folds.dropped_trial_count} trials"
        if count := folds.short_segment_count:
            yield "too short", f"{count} labelled segments are shorter than an epoch"
        if folds.unmatched_events:
            yield "other events", ", ".join(folds.unmatched_events)
        if folds.unused_recordings:
            yield "unused", f"no event is one of the labels in {', '.join(folds.unused_recordings)}"
        if folds.is_pooled:
            yield "scoring", "pooled over subjects, each of which has equal weight"
        if folds.has_constant_label:
            yield "split", "a subject has only one class, so whole subjects are held out"
        elif not folds.in_distribution:
            requirement = f"a held-out {task.holdout_unit} and a training one for each class"
            yield "split", f"no loss_id or gap: each subject needs {requirement}"

    @staticmethod
    def build_preview(task: EegTask) -> Iterator[PreviewPlot]:
        return iter_trial_plots(task, build_default_folds(task))

    def _load_shuffled_epochs(self, batch: Batch) -> np.ndarray:
        epochs = np.concatenate([self._load_trials(trials.loader).epochs for trials in batch])
        return np.asarray(epochs[get_shuffle_order(batch)])

    def _compute_embedding_key(self, batch: Batch) -> str:
        """The key omits the fold, so each epoch is embedded once for all folds and tasks."""
        return self.compute_key(self.seed, list(map(get_content_key, batch)))

    def _build_embedding_request(self, batch: Batch) -> tuple[str, PredictionRequest]:
        def load_call() -> EmbedCall:
            epochs = self._load_shuffled_epochs(batch)
            return EmbedCall(epochs, batch[0].sensors, self.model_info.card.transductive)

        cost = sum(trials.value_count for trials in batch)
        return self._compute_embedding_key(batch), PredictionRequest(self.seed, cost, load_call)

    def _apply_probe(
        self, batches: list[Batch], predictions: Predictions, fold: DecodingFold
    ) -> list[np.ndarray]:
        """Fit the probe on the fold's training embeddings, and predict its test segments."""
        segments = {*fold.train, *fold.test}
        batches = [batch for batch in batches if not segments.isdisjoint(batch)]
        embeddings: dict[TrialMetadata, Prediction] = {}
        for batch in batches:
            embeddings |= dict.fromkeys(batch, predictions[self._compute_embedding_key(batch)])
        widths = {embeddings[trials].arrays["output"].shape[1] for trials in segments}
        if len(widths) > 1:
            raise InvalidOutputError(
                f"embed returned {min(widths)} features, and then {max(widths)}"
            )
        embedding_versions = [
            [
                (trials.digest, embeddings[trials].key, embeddings[trials].created)
                for trials in split
            ]
            for split in (fold.train, fold.test)
        ]
        key = compute_fingerprint(embedding_versions, hash_arrays(fold.labels, fold.train_indices))
        if key not in self._probe_outputs:
            features: dict[TrialMetadata, np.ndarray] = {}
            for batch in batches:
                features |= unshuffle_outputs(batch, embeddings[batch[0]].arrays["output"])
            train_features = np.concatenate([features[trials] for trials in fold.train])
            predict = self.fit_probe(train_features[fold.train_indices], fold)
            self._probe_outputs[key] = [predict(features[trials])[None] for trials in fold.test]
        return self._probe_outputs[key]

    def _compute_fit_keys(self, task: EegTask, fold: DecodingFold) -> dict[int, str]:
        """Return the key of the fold's fit, by training seed."""
        label_hash = hash_arrays(fold.labels, fold.groups, fold.train_indices)
        inputs = list(map(get_content_key, fold.train)), label_hash, _is_evoked(task)
        return {seed: self.compute_key(seed, inputs) for seed in self.seeds}

    def _iter_decoder_requests(
        self, task: EegTask, fold: DecodingFold
    ) -> Iterator[tuple[str, PredictionRequest]]:
        def load_fit() -> DecoderFit:
            epochs = [
                SharedArray(trials.digest, self._load_trials(trials.loader).epochs)
                for trials in fold.train
            ]
            sensors = fold.train[0].sensors
            return DecoderFit(
                epochs, fold.labels, fold.groups, sensors, _is_evoked(task), fold.train_indices
            )

        def load_call(batch: Batch) -> Call:
            return self.build_call(fold, self._load_shuffled_epochs(batch), batch[0].sensors)

        batches = group_by_subject(fold.test)
        cost = sum(trials.value_count for trials in fold.train) / max(1, len(batches))
        for seed, fit_key in self._compute_fit_keys(task, fold).items():
            for batch in batches:
                yield (
                    _compute_call_key(fit_key, batch),
                    PredictionRequest(seed, cost, partial(load_call, batch), load_fit, fit_key),
                )

    def _collect_probabilities(
        self, task: EegTask, predictions: Predictions, fold: DecodingFold
    ) -> list[np.ndarray]:
        fit_keys = self._compute_fit_keys(task, fold).values()
        probabilities: dict[TrialMetadata, np.ndarray] = {}
        for batch in group_by_subject(fold.test):
            keys = [_compute_call_key(fit_key, batch) for fit_key in fit_keys]
            outputs = np.stack([predictions[key].arrays["output"] for key in keys], axis=1)
            probabilities |= unshuffle_outputs(batch, outputs)
        return [probabilities[trials].swapaxes(0, 1) for trials in fold.test]


def _fingerprint_folds(folds: DecodingFolds) -> str:
    """Hash the segments, their subjects and their splits, but not a model's preprocessing."""
    splits = [
        [trials.loader.segment for trials in split]
        for fold in folds
        for split in (fold.train, fold.test)
    ]
    keys = {segment: (segment.key, segment.subject_id) for segment in set().union(*splits)}
    return compute_fingerprint([[keys[segment] for segment in split] for split in splits])


def _compute_call_key(fit_key: str, batch: Batch) -> str:
    return compute_fingerprint(fit_key, list(map(get_content_key, batch)))


def _is_evoked(task: EegTask) -> bool:
    return task.epochs is not None and task.epochs.paradigm == "evoked"


def build_smoke_sensors(sampling_rate: float) -> Sensors:
    """Return the sensors of `generate_smoke_epochs`."""
    return Sensors(
        interval=1 / sampling_rate,
        names=SMOKE_ELECTRODES,
        units=["µV"] * len(SMOKE_ELECTRODES),
        positions=[match[1] for match in map(locate_electrode, SMOKE_ELECTRODES) if match],
    )


def generate_smoke_epochs(count: int, sampling_rate: float, seed: int) -> np.ndarray:
    """Return 2 s epochs of white noise. Odd epochs have 10% more amplitude on one channel."""
    shape = count, len(SMOKE_ELECTRODES), round(2 * sampling_rate)
    epochs = np.random.default_rng(seed).normal(0, 20, shape)
    epochs[1::2, 2] *= 1.1
    return epochs
