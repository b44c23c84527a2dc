"""The evaluator of continuous EEG targets, for estimators and for frozen encoders with a probe."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from bench.datasets.eeg.decoding import DecodingFold, DecodingFolds
from bench.datasets.eeg.estimation import build_estimation_folds
from bench.datasets.eeg.task_data import EegTaskData
from bench.evaluators.base import Predictions, SmokeTest, TaskScores
from bench.evaluators.decoding.batches import group_by_subject
from bench.evaluators.decoding.calls import DecodeCall, DecoderFit
from bench.evaluators.decoding.evaluator import (
    DecodingEvaluator,
    DecodingPlan,
    build_default_folds,
)
from bench.evaluators.decoding.preview import iter_trial_plots
from bench.evaluators.estimation.calls import ESTIMATOR_AXES, EstimateCall
from bench.evaluators.estimation.scoring import score_task
from bench.evaluators.previews import PreviewPlot
from bench.execution.base import Call
from bench.models.info import ModelInfo
from bench.models.linear_probe import DEFAULT_PROBE, Predictor
from bench.models.ridge_probe import fit_ridge_probe
from bench.spec.eeg.task import EegTask
from bench.spec.sensors import Sensors
from bench.utils.hashing import compute_fingerprint, hash_arrays
from bench.utils.text import format_count


class EstimationEvaluator(DecodingEvaluator):
    """Reuses the folds, fits and embedding requests of decoding, with values as the labels."""

    def supports_task(self, task: EegTask) -> bool:
        """An encoder's trained heads, and its probes other than the linear one, are classifiers."""
        is_linear_probe = self.model_info.is_frozen_encoder and self.model.probe == DEFAULT_PROBE
        return self.model.role == "estimator" or is_linear_probe

    def build_folds(self, task: EegTask) -> DecodingFolds:
        info, task_data = self.model_info, EegTaskData.from_task(task, self.seed, self.download)
        return build_estimation_folds(task_data, info.card, info.any_channels, self._load_metadata)

    def build_call(self, fold: DecodingFold, epochs: np.ndarray, sensors: Sensors) -> Call:
        return EstimateCall(epochs, sensors, self.model_info.card.transductive)

    def fit_probe(self, features: np.ndarray, fold: DecodingFold) -> Predictor:
        return fit_ridge_probe(features, fold.labels, fold.groups)

    def build_requests(self, task: EegTask) -> DecodingPlan:
        plan = super().build_requests(task)
        # The keys of the segments do not cover their metadata.
        segments = dict.fromkeys(t for fold in plan.folds for t in (*fold.train, *fold.test))
        target_hash = hash_arrays(*(trials.labels for trials in segments))
        return replace(
            plan, data_fingerprint=compute_fingerprint(plan.data_fingerprint, target_hash)
        )

    def compute_metrics(self, plan: DecodingPlan, predictions: Predictions) -> TaskScores:
        get_outputs = partial(plan.get_probabilities, predictions) if predictions else None
        return score_task(plan.folds, get_outputs)

    @staticmethod
    def build_smoke_test(model_info: ModelInfo) -> SmokeTest:
        smoke_test = DecodingEvaluator.build_smoke_test(model_info)
        fit, call = smoke_test.fit, smoke_test.call
        if not (isinstance(fit, DecoderFit) and isinstance(call, DecodeCall)):
            return smoke_test  # that of a frozen encoder
        return replace(
            smoke_test,
            fit=replace(fit, labels=fit.labels + np.linspace(0, 0.5, len(fit.labels))),
            call=EstimateCall(call.epochs, call.sensors),
            output_axes=ESTIMATOR_AXES,
        )

    @staticmethod
    def describe_data(task: EegTask) -> Iterator[tuple[str, str]]:
        folds = build_default_folds(task, build_estimation_folds)
        test_segments = [trials for fold in folds.out_of_distribution for trials in fold.test]
        yield "channels", ", ".join(test_segments[0].sensors.names)
        order = {segment: index for index, segment in enumerate(folds.task_data.test_segments)}
        for batch in group_by_subject(sorted(test_segments, key=lambda t: order[t.loader.segment])):
            values = np.concatenate([trials.labels for trials in batch])
            bounds = " to ".join(dict.fromkeys(f"{v:g}" for v in (values.min(), values.max())))
            yield batch[0].subject_id, f"{format_count(len(values), 'trial')}, {bounds}"
        used_subjects = {t.subject_id for fold in folds for t in (*fold.train, *fold.test)}
        segments = *folds.task_data.train_segments, *folds.task_data.test_segments
        if unused_subjects := [s.subject_id for s in segments if s.subject_id not in used_subjects]:
            yield "no trials", ", ".join(dict.fromkeys(unused_subjects))
        causes = f"without a value of '{task.continuous_target}', or at a gap or an outlier"
        yield "dropped", f"{format_count(folds.dropped_trial_count, 'trial')}, {causes}"
        if count := folds.short_segment_count:
            yield "too short", f"{count} segments or events are shorter than an epoch"
        if folds.unused_recordings:
            yield "unused", f"no event is a trial in {', '.join(folds.unused_recordings)}"
        if folds.has_constant_label:
            yield "split", "the target identifies a subject, so whole subjects are held out"

    @staticmethod
    def build_preview(task: EegTask) -> Iterator[PreviewPlot]:
        return iter_trial_plots(task, build_default_folds(task, build_estimation_folds))
