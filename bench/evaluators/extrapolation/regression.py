"""The evaluator of regression tasks."""

from collections.abc import Iterator

import numpy as np

from bench.datasets.extrapolation.regression import (
    RegressionSamples,
    TrainTestPair,
    build_regression_problems,
)
from bench.evaluators.base import PredictionRequest, Predictions, SmokeTest
from bench.evaluators.extrapolation.base import (
    ExtrapolationEvaluator,
    ExtrapolationFold,
    ExtrapolationPlan,
    SplitScorer,
    stack_outputs,
)
from bench.evaluators.extrapolation.calls import REGRESSOR_AXES, RegressCall, RegressorFit
from bench.evaluators.previews import SPLITS, PreviewCurve, PreviewPlot
from bench.metrics.regression import SplitScores, score_regression
from bench.models.info import ModelInfo
from bench.spec.extrapolation import RegressionTask, get_box_bounds
from bench.utils.hashing import compute_fingerprint, hash_arrays

_PREVIEW_BIN_COUNT, _PREVIEW_POINT_COUNT = 40, 120
_EXOPLANET_LABELS = {
    "pl_orbsmax": "semi-major axis (AU)",
    "st_mass": "stellar mass (solar masses)",
    "pl_orbper": "period (years)",
}


class RegressionEvaluator(ExtrapolationEvaluator[RegressionTask]):
    """Evaluates a regressor on inputs outside its training region."""

    def supports_task(self, task: RegressionTask) -> bool:
        """A forecaster that acts as a regressor can only extend a single input upwards."""
        test_lower, _ = get_box_bounds(task.test_box)
        train_lower, _ = get_box_bounds(task.train.inputs)
        is_continuation = task.input_count == 1 and test_lower[0] >= train_lower[0]
        return is_continuation or not self.model_info.continues_series

    def build_requests(self, task: RegressionTask) -> ExtrapolationPlan:
        draws = build_regression_problems(task, self.seed)
        requests: dict[str, PredictionRequest] = {}

        def add_pair(pair: TrainTestPair) -> list[str]:
            train, test = pair
            fit = RegressorFit(train.x, train.y, draws[0].input_names, task.train.target)
            batch_key = repr(train.x.shape) if self.model_info.trains_together else None
            return self.add_requests(requests, task, fit, RegressCall(test.x), batch_key)

        def add_split(pairs_by_draw: list[list[TrainTestPair]], stream: int = 0) -> SplitScorer:
            """Request a split whose test rows are partitioned among the pairs of each draw."""
            keys_by_draw = [list(map(add_pair, pairs)) for pairs in pairs_by_draw]
            order, targets = _sort_rows([test for _, test in pairs_by_draw[0]])

            def score_split(predictions: Predictions) -> SplitScores:
                outputs = [
                    np.hstack([stack_outputs(keys, predictions, "output") for keys in pair_keys])
                    for pair_keys in keys_by_draw
                ]
                return score_regression(np.stack(outputs)[..., order], targets, stream)

            return score_split

        can_interpolate = not self.model_info.continues_series
        test_scorer = add_split([[draw.out_of_distribution] for draw in draws])
        id_scorer = refit_scorer = None
        if can_interpolate:
            id_scorer = add_split([draw.in_distribution for draw in draws], stream=1)
        if can_interpolate and task.regret:
            refit_scorer = add_split([draw.refits for draw in draws])
        _, test_targets = _sort_rows([draws[0].out_of_distribution[1]])
        train_means = np.array([draw.out_of_distribution[0].y.mean() for draw in draws])
        fold = ExtrapolationFold(
            system=task.test_systems[0],
            item_count=len(test_targets),
            bootstrap_unit_count=len(draws) if len(draws) > 1 else len(test_targets),
            baseline=score_regression(train_means[:, None, None], test_targets),
            in_distribution=id_scorer,
            out_of_distribution=test_scorer,
            refit=refit_scorer,
        )
        hashes = [hash_arrays(s.x, s.y) for draw in draws for s in draw.out_of_distribution]
        is_recorded, dropped_row_count = task.train.table is not None, draws[0].dropped_row_count
        return ExtrapolationPlan(
            task,
            requests,
            compute_fingerprint(hashes, dropped_row_count),
            [fold],
            is_recorded,
            "observations" if is_recorded else "clean signal",
            dropped_row_count,
        )

    @staticmethod
    def build_smoke_test(model_info: ModelInfo) -> SmokeTest:
        x = np.linspace(1, 2, 64)[:, None]
        fit = RegressorFit(x, np.sqrt(x[:, 0]), ["x"], "y")
        return SmokeTest(fit, RegressCall(np.linspace(2.1, 2.4, 4)[:, None]), REGRESSOR_AXES)

    @staticmethod
    def describe_data(task: RegressionTask) -> Iterator[tuple[str, str]]:
        problem = build_regression_problems(task, seed=0)[0]
        for split, samples in zip(("train", "test"), problem.out_of_distribution, strict=True):
            yield split, f"{len(samples.y)} rows of {', '.join(problem.input_names)}"
        yield "dropped", f"{problem.dropped_row_count or 0} rows"

    @staticmethod
    def build_preview(task: RegressionTask) -> Iterator[PreviewPlot]:
        problem, uses_log_scale = build_regression_problems(task, seed=0)[0], bool(task.train.table)
        labels = [
            "log₁₀ " * uses_log_scale + _EXOPLANET_LABELS.get(name, f"{name} (dimensionless)")
            for name in (*problem.input_names, task.train.target)
        ]
        medians, inputs = [], []
        for split, samples in zip(SPLITS, problem.out_of_distribution, strict=True):
            rows = np.column_stack([samples.x, samples.y])
            rows = np.log10(rows) if uses_log_scale else rows
            bins = np.array_split(rows[np.argsort(rows[:, 0])], _PREVIEW_BIN_COUNT)
            centers = np.array([np.median(bin_rows, axis=0) for bin_rows in bins])
            medians.append(PreviewCurve(split, centers[:, 0], centers[:, -1]))
            points = rows[:: max(1, len(rows) // _PREVIEW_POINT_COUNT)]
            inputs.append(PreviewCurve(split, points[:, 0], points[:, 1], is_joined=False))
        caption = "The median target in bins of the first input."
        yield PreviewPlot(caption, labels[0], labels[-1], medians)
        if len(problem.input_names) > 1:
            yield PreviewPlot("A sample of the first two inputs.", labels[0], labels[1], inputs)


def _sort_rows(partitions: list[RegressionSamples]) -> tuple[np.ndarray, np.ndarray]:
    """Return the order of the concatenated rows by input, and their targets in that order.

    Sorting keeps the rows of two splits paired, however each split is partitioned.
    """
    x = np.concatenate([samples.x for samples in partitions])
    y = np.concatenate([samples.y for samples in partitions])
    order = np.lexsort([y, *x.T[::-1]])
    return order, y[order]
