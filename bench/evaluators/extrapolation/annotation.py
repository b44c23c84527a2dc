"""The evaluator of sequence annotation tasks."""

from collections.abc import Iterator

import numpy as np

from bench.datasets.extrapolation.sequences import LabelledSequences, build_corpus
from bench.evaluators.base import PredictionRequest, Predictions, SmokeTest
from bench.evaluators.extrapolation.base import (
    ExtrapolationEvaluator,
    ExtrapolationFold,
    ExtrapolationPlan,
    SplitScorer,
    stack_outputs,
)
from bench.evaluators.extrapolation.calls import ANNOTATOR_AXES, AnnotateCall, AnnotatorFit
from bench.evaluators.previews import PreviewCurve, PreviewPlot
from bench.metrics.regression import SplitScores, score_annotation
from bench.models.info import ModelInfo
from bench.spec.extrapolation import AnnotationTask
from bench.utils.hashing import compute_fingerprint, hash_arrays

_GC_TOKENS = [1, 2]
_PREVIEW_BIN_COUNT = 30


class AnnotationEvaluator(ExtrapolationEvaluator[AnnotationTask]):
    """Evaluates an annotator on longer sequences, or on the genomes of other organisms."""

    def build_requests(self, task: AnnotationTask) -> ExtrapolationPlan:
        corpus = build_corpus(task, self.seed, self.download)
        fit = AnnotatorFit(corpus.train.tokens, corpus.train.labels)
        requests: dict[str, PredictionRequest] = {}

        def add_split(split: LabelledSequences, stream: int = 0) -> SplitScorer:
            call = AnnotateCall(split.tokens, corpus.class_count)
            keys, start = self.add_requests(requests, task, fit, call), split.first_scored_position

            def score_split(predictions: Predictions) -> SplitScores:
                classes = stack_outputs(keys, predictions, "classes")[..., start:]
                probabilities = stack_outputs(keys, predictions, "positive_probabilities")
                is_binary = corpus.class_count == 2
                return score_annotation(
                    classes, split.labels[:, start:], probabilities if is_binary else None, stream
                )

            return score_split

        majority_class = np.full((1, 1, 1), np.bincount(corpus.train.labels.ravel()).argmax())
        id_scorer = add_split(corpus.in_distribution, stream=1)
        is_recorded = task.train.genome is not None
        folds = [
            ExtrapolationFold(
                system=name,
                item_count=len(split.tokens),
                # Reads of one genome overlap, so they are not independent.
                bootstrap_unit_count=0 if is_recorded else len(split.tokens),
                baseline=score_annotation(
                    majority_class, split.labels[:, split.first_scored_position :]
                ),
                in_distribution=id_scorer,
                out_of_distribution=add_split(split),
            )
            for name, split in corpus.out_of_distribution.items()
        ]
        splits = corpus.train, corpus.in_distribution, *corpus.out_of_distribution.values()
        data_fingerprint = compute_fingerprint([hash_arrays(s.tokens, s.labels) for s in splits])
        return ExtrapolationPlan(task, requests, data_fingerprint, folds, is_recorded, "labels")

    @staticmethod
    def build_smoke_test(model_info: ModelInfo) -> SmokeTest:
        tokens = np.random.default_rng(0).integers(4, size=(46, 18))
        fit = AnnotatorFit(tokens[:40, :12], tokens[:40, :12] % 2)
        return SmokeTest(fit, AnnotateCall(tokens[40:], class_count=2), ANNOTATOR_AXES)

    @staticmethod
    def describe_data(task: AnnotationTask) -> Iterator[tuple[str, str]]:
        corpus = build_corpus(task, seed=0)
        for name, split in ({"train": corpus.train} | corpus.out_of_distribution).items():
            sequence_count, length = split.tokens.shape
            yield name, f"{sequence_count} sequences of {length} tokens"

    @staticmethod
    def build_preview(task: AnnotationTask) -> Iterator[PreviewPlot]:
        corpus = build_corpus(task, seed=0)
        test_splits = corpus.out_of_distribution.values()
        if task.train.genome:
            test_tokens = np.vstack([split.tokens for split in test_splits])
            curves = [
                PreviewCurve("train", *_compute_gc_histogram(corpus.train.tokens)),
                PreviewCurve("test", *_compute_gc_histogram(test_tokens)),
            ]
            caption = "The distribution of the reads' GC content."
            yield PreviewPlot(caption, "GC content (fraction of bases)", "density", curves)
            return
        (split,) = test_splits
        labels, boundary = split.labels[0], split.first_scored_position
        positions = np.arange(len(labels))
        curves = [
            PreviewCurve("train", positions[:boundary], labels[:boundary]),
            PreviewCurve("test", positions[boundary:], labels[boundary:]),
        ]
        caption = "The labels of one test sequence, within and beyond the training length."
        yield PreviewPlot(caption, "position (tokens)", "label (class index)", curves)


def _compute_gc_histogram(tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the centers and the densities of the bins."""
    gc_fractions = np.isin(tokens, _GC_TOKENS).mean(1)
    densities, edges = np.histogram(gc_fractions, _PREVIEW_BIN_COUNT, (0, 1), density=True)
    return (edges[:-1] + edges[1:]) / 2, densities
