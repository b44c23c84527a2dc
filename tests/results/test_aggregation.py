"""Weights, failures and pairing in scores over folds and tasks."""

import pytest

from bench.results.aggregation import Score, score_folds
from bench.results.schema import FoldResult


def build_fold(system, skill=None, dataset=None, **fields):
    if skill is not None:
        fields |= {"skill": skill, "loss_ood": 0.8 * (1 - skill)}
    return FoldResult(
        system=system, dataset=dataset, test_side="chaotic", windows=16, loss_baseline=0.8, **fields
    )


def test_tasks_are_averaged_within_a_system_first():
    tasks = [[build_fold("a", 1)], [build_fold("a", 1)], [build_fold("a", 1), build_fold("b", 0)]]
    assert score_folds(tasks).mean == 0.5


def test_failed_task_counts_as_the_worst_loss():
    tasks = [[build_fold("a", 1)], [build_fold("b")]]
    assert score_folds(tasks).mean == pytest.approx((1 + (1 - 1 / 0.8)) / 2)
    assert score_folds(tasks, "loss_ood").mean == 0.5
    assert score_folds(tasks, "vpt") is None


def test_score_difference_is_paired_by_system():
    better = Score.from_systems({str(i): [i / 10] for i in range(8)})
    worse = Score.from_systems({str(i): [i / 10 - 0.01] for i in range(8)})
    assert (better - worse).interval == pytest.approx((0.01, 0.01))


def test_eeg_datasets_and_the_tasks_within_them_have_equal_weights():
    large_task = [build_fold(f"big/{i}", 0.2, "big") for i in range(20)]
    small_task = [build_fold(f"big/{i}", 0.4, "big") for i in range(2)]
    score = score_folds([large_task, small_task, [build_fold("small/1", 0.9, "small")]])
    assert score.mean == pytest.approx((0.3 + 0.9) / 2)
    assert score.interval is None  # one subject has half of the weight


@pytest.mark.parametrize("metric", ["loss_id", "auroc_id", "error_id", "gap"])
def test_metric_of_a_shared_in_distribution_split_has_no_interval_over_folds(metric):
    folds = [build_fold(str(i), i / 10, shares_id=True, **{metric: 0.1}) for i in range(8)]
    assert score_folds([folds], metric).interval is None
    assert score_folds([folds]).interval is not None
