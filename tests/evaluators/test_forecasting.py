"""Forecasting metrics have the values that their definitions and the dynamics predict."""

import numpy as np
import pytest

import bench
from bench.evaluators.forecasting.evaluator import build_folds
from bench.results.aggregation import score_results
from bench.spec.registry import load_task
from bench.spec.suites import load_suite

FROM_CYCLE = "a2-rabinovich-fabrikant/4-to-1"


def test_the_oracle_is_exact_at_every_level_and_unranked(run):
    extra_tasks = ["a10-pendulum", "downsample-2", "saturation-1", "lost-1", "dozen-b-to-a"]
    for result in run("oracle", None, suite="quick-v1", domain="dynamics") + run(
        "oracle", extra_tasks
    ):
        assert max(result.loss_id, result.loss_ood) < 1e-6, result.task
        assert result.vpt_censored
        assert result.fidelity.distance == pytest.approx(result.fidelity.floor)
        assert not result.ranked
        if result.level == "attractor":
            assert result.fidelity.ends_on["test"] == 1


def test_the_oracles_one_step_loss_equals_the_observation_noise(run):
    (result,) = run("oracle", "noise/white-0.1")
    assert result.loss_step == result.gap_step == pytest.approx(0.092, abs=0.01)  # 0.1 E[χ3] / √3
    assert result.severity.noise == pytest.approx(0.1, rel=0.02)


def test_sindy_generalizes_from_the_chaotic_attractor_to_the_limit_cycle(run):
    (result,) = run("sindy")
    assert result.loss_ood < 0.01


@pytest.mark.slow
def test_an_mlp_fitted_on_the_limit_cycle_fails_on_the_chaotic_attractor(run):
    (result,) = run("mlp", FROM_CYCLE)
    assert result.gap > 0.3
    assert result.regret > 0.1
    assert result.fidelity.ends_on["test"] < 0.5


def test_parroting_has_regret_only_on_switch_tasks(run):
    results = run("parrot", ["a3-newton-leipnik", "a6-rossler"])
    for result in results:
        assert result.regret_ci[0] > 0.1 if result.switch else result.regret is None
    forward, reverse = (result for result in results[:4] if not result.switch)
    assert forward.gap == -reverse.gap
    assert forward.folds[0].direction != reverse.folds[0].direction


def test_predicting_the_mean_has_no_skill(run):
    assert {result.skill for result in run("mean", None, suite="quick-v1", domain="dynamics")} == {
        0
    }


def test_a_forecast_of_nan_gets_the_worst_score(run, adapter):
    (result,) = run(adapter("held[:] = np.nan"))
    assert (result.status, result.loss_id, result.loss_ood, result.loss_step) == ("ok", 1, 1, 1)
    assert (result.vpt, result.vpt_smape, result.fidelity.ends_on["none"]) == (0, 0, 1)
    assert result.skill < 0


def test_metrics_match_an_independent_implementation(run):
    name = "a4-duffing/2-to-1"
    (result,) = run("persistence", name)
    (fold,) = build_folds(load_task(name), load_suite("core"), seed=0)

    def compute_error_curve(source, predict):
        windows = source.load()
        data = windows.clean[..., :2].astype(float)
        errors = (predict(data[:, :512])[:, None] - data[:, 512:]) / windows.sigma[:2]
        return np.minimum(np.sqrt((errors**2).mean(2)), 1).mean(0)

    leads = 2 ** np.arange(9) - 1
    id_curve, ood_curve = (
        compute_error_curve(source, lambda c: c[:, -1])
        for source in (*fold.in_distribution, fold.out_of_distribution)
    )
    baseline = compute_error_curve(fold.out_of_distribution, lambda context: context.mean(1))
    assert result.gap == pytest.approx(ood_curve[leads].mean() - id_curve[leads].mean())
    assert result.gap_step == pytest.approx(ood_curve[0] - id_curve[0])
    assert result.skill == pytest.approx(1 - ood_curve[leads].mean() / baseline[leads].mean())
    assert result.vpt == np.argmax(ood_curve >= 0.4) > 0
    assert result.vpt_periods == pytest.approx(result.vpt / 30)
    assert result.vpt_lyapunov == pytest.approx(result.vpt_periods * 6.283 * 0.182, rel=0.05)


def test_regret_is_relative_to_the_fit_of_the_reverse_task(run):
    forward, reverse = run("linear", "a2-rabinovich-fabrikant")
    assert forward.regret == pytest.approx(forward.loss_ood - reverse.loss_id)


@pytest.mark.parametrize("model", ["persistence", pytest.param("nvar", marks=pytest.mark.slow)])
def test_loss_rises_with_the_severity_of_noise(run, model):
    curve = run(model, ["white-0.03", "white-0.3", "white-0.1"]).curves()["white"]
    assert [point.severity for point in curve] == pytest.approx([0.03, 0.1, 0.3], rel=0.02)
    assert curve[0].loss.mean < curve[1].loss.mean < curve[2].loss.mean


def test_severity_is_nonzero_only_at_the_shifted_level(run):
    for result in run("mean", None, suite="quick-v1", domain="dynamics"):
        shifted_levels = {level for level, severity in result.severity if severity}
        implied_levels = {"attractor"} if result.level in ("regime", "system") else set()
        assert shifted_levels == {result.level.replace("-", "_")} | implied_levels


def test_mirror_pairs_are_excluded_from_the_ranking(run):
    results = run("persistence", ["c1-lorenz", "a6-rossler"])
    assert list(results.score().by_system) == ["Rossler"]
    assert list(results.score(group="mirror controls").by_system) == ["Lorenz"]
    with pytest.raises(bench.InputError, match="cancels"):
        results.score(figure="gap")


@pytest.mark.slow
def test_on_quick_paired_intervals_separate_the_baselines(run):
    results = run(
        ["parrot", "nvar", "linear", "persistence", "mean"],
        None,
        suite="quick-v1",
        domain="dynamics",
    )
    for better, worse in [
        ("parrot", "persistence"),
        ("persistence", "mean"),
        ("parrot", "linear"),
        ("nvar", "persistence"),
        ("parrot", "nvar"),
        ("linear", "mean"),
    ]:
        assert (results.score(better) - results.score(worse)).interval[0] > 0, (better, worse)


def test_across_systems_the_intervals_include_the_variance_of_the_training_systems(run):
    (result,) = run("parrot", "system/dozen-a-to-b")
    widths = [high - low for low, high in (result.loss_id_ci, result.loss_ood_ci, result.gap_ci)]
    assert widths[0] > 0.05
    assert widths[2] > max(widths[:2])
    results = bench.Results([result])
    assert results.score(figure="loss_id").interval is None
    assert score_results(results, "loss_id").interval == result.loss_id_ci


@pytest.mark.parametrize("lost", [[1], [3], [1, 2]])
def test_loss_in_distribution_is_on_the_channels_that_the_test_retains(
    run, task_file, tmp_path, lost
):
    task = task_file("noise", {"system": "Lorenz"}, {"sensor": {"lost": lost}}, windows=8)
    (result,) = run("persistence", task)
    (archived,) = run("persistence", task, suite="core-v1", out=tmp_path / "archived")
    rows = bench.load_predictions(tmp_path / "runs", split="in-distribution")
    errors = np.stack((rows.prediction - rows.truth) / rows.sigma)
    errors = errors[:, 2 ** np.arange(int(np.log2(errors.shape[1])) + 1) - 1]

    def compute_loss(channel_errors):
        return np.sqrt((channel_errors**2).mean(2)).clip(max=1).mean()

    retained_errors = np.delete(errors, np.subtract(lost, 1), 2)
    assert result.loss_id == pytest.approx(compute_loss(retained_errors), abs=1e-6)
    assert archived.loss_id == pytest.approx(compute_loss(errors), abs=1e-6)
