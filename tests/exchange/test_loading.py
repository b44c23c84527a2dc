"""Stored results, predictions beside their truth, and the arrays of a task."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

import bench
from bench import InputError

GROUP_TASK = "lorenz-84-a/attractor"
RELEASED = Path(__file__).parents[1] / "submissions" / "released"


def test_loaded_results_equal_those_of_the_run(run, tmp_path):
    expected = run(["mean", ("parrot", {"motif": 5})], GROUP_TASK, suite="quick")
    results = bench.load_results(tmp_path / "runs")
    assert results.models == ["mean", "parrot+motif=5"]
    assert results[0] == expected[0]
    assert results[1].folds == expected[1].folds


def test_a_score_never_mixes_seeds_or_suites(run, tmp_path):
    (expected,) = run("mean", GROUP_TASK, suite="quick", seed=1)
    run("mean", GROUP_TASK, suite="quick")
    with pytest.raises(InputError, match="one suite and one seed"):
        bench.load_results(tmp_path / "runs").score()
    assert bench.load_results(tmp_path / "runs", suite="quick", seed=1) == [expected]
    with pytest.raises(InputError, match=r"found quick \(seed 0\), quick \(seed 1\)"):
        bench.load_results(tmp_path / "runs", suite="core")


def test_a_score_never_mixes_versions_of_a_suite():
    submission = Path(__file__).parents[2] / "submissions" / "nvar"
    with pytest.raises(InputError, match=r"core \(seed 0\), core-v1 \(seed 0\)"):
        bench.load_results(submission).score()
    current, archived = (bench.load_results(submission, suite=name) for name in ("core", "core-v1"))
    assert current.score().mean != archived.score().mean


def test_released_runs_and_submissions_open_but_have_no_predictions():
    submission = RELEASED / "submissions" / "persistence"
    (result,) = bench.load_results(submission, suite="core-v1")
    assert (result.model, result.task) == ("persistence", "attractor/a6-rossler/1-to-2")
    assert bench.load_results(RELEASED).models == ["parrot"]
    with pytest.raises(InputError, match="is a submission"):
        bench.load_predictions(submission)
    with pytest.raises(InputError, match="Run it again"):
        bench.load_predictions(RELEASED)


def test_forecasts_are_beside_the_arrays_of_the_task(run, tmp_path):
    run("persistence", GROUP_TASK, suite="quick", context=128)
    for split in ("test", "reference", "in-distribution"):
        frame = bench.load_predictions(tmp_path / "runs", task="attractor", split=split)
        (fold,) = bench.load_task_data(GROUP_TASK, suite="quick", split=split, context=128)
        assert frame.trial.tolist() == list(range(5))
        assert set(frame.subject) == {fold.subject}
        assert np.array_equal(np.stack(frame.truth), fold.truth)
        assert np.array_equal(np.stack(frame.context), fold.context)
        assert np.array_equal(np.stack(frame.prediction), fold.context[:, [-1] * 256])
    assert (fold.target_length, len(fold.train), fold.train[0][0].shape) == (64, 32, (768, 3))


def test_replaced_predictions_are_not_returned(run, tmp_path):
    run("persistence", GROUP_TASK, suite="quick")
    first, *others = (tmp_path / "runs/predictions").iterdir()
    for path in others:  # two of the three are equal, and their order is arbitrary
        shutil.copy(first, path)
    with pytest.raises(InputError, match="deleted or replaced"):
        bench.load_predictions(tmp_path / "runs")


def test_external_models_keep_their_own_predictions(tmp_path, predict_files):
    bench.export(tmp_path / "export", suite="quick", task=GROUP_TASK, zero_shot=True)
    for name in ("persistence", "mean"):
        predict_files(tmp_path / "export", name)
        bench.score(tmp_path / "export", name, out=tmp_path / "runs")
    frame = bench.load_predictions(tmp_path / "runs").set_index(["model", "trial"])
    held, mean = frame.loc["persistence", 0], frame.loc["mean", 0]
    assert np.array_equal(held.prediction[-1], held.context[-1])
    assert not np.array_equal(mean.prediction, held.prediction)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["csp", "bandpower"])
def test_decoded_trials_reproduce_the_loss_of_each_subject(model, run, eeg_group, tmp_path):
    group = eeg_group("decode")
    (result,) = run(model, group)
    frame = bench.load_predictions(tmp_path / "runs")
    for fold in result.folds:
        rows = frame[frame.subject == fold.system]
        accuracy = balanced_accuracy_score(rows.truth, rows.prediction)
        assert (1 - accuracy, len(rows)) == (pytest.approx(fold.loss_ood), fold.windows)
    reference = bench.load_predictions(tmp_path / "runs", split="reference")
    columns = ["subject", "trial", "recording", "onset", "truth"]
    assert reference[columns].equals(frame[columns])


@pytest.mark.slow
def test_a_decoder_fitted_on_the_task_data_has_the_loss_of_a_run(run, eeg_group):
    group, model = eeg_group("decode"), bench.load_model("csp")
    losses = {fold.system: fold.loss_ood for fold in run("csp", group)[0].folds}
    for fold in bench.load_task_data(group, card=model.card):
        model.fit(fold.train_epochs, fold.train_labels, fold.sensors)
        predicted = model.predict_proba(fold.test_epochs, fold.sensors).argmax(1)
        (subject,) = set(fold.test_subjects)
        accuracy = balanced_accuracy_score(fold.test_labels, predicted)
        assert 1 - accuracy == pytest.approx(losses.pop(subject))
    assert not losses


def test_extrapolation_data_has_a_test_set_beyond_the_training_set():
    draw = bench.load_task_data("extrapolation/sine")[0]
    assert draw.test_inputs.max() > draw.train_inputs.max()
    assert draw.test_targets.shape == draw.test_inputs.shape[:1]
    fold = bench.load_task_data("extrapolation/periodic-16")[-1]
    assert fold.test_inputs.shape == fold.test_targets.shape
    assert fold.test_inputs.shape[1] > fold.train_inputs.shape[1]


def test_task_data_names_the_invalid_argument():
    for name, keywords, message in [
        ("lorenz-84-a", {}, r"matches \d tasks"),
        (GROUP_TASK, {"split": "tets"}, "Did you mean 'test'"),
        (GROUP_TASK, {"split": "free-run"}, "has no 'free-run'"),
        ("extrapolation/sine", {"split": "reference"}, "must be 'test'"),
        ("zero-shot/lorenz", {"context": 0}, "context must be an integer .* got 0"),
        (GROUP_TASK, {"seed": "1"}, "the seed must be an integer .* got '1'"),
        (GROUP_TASK, {"seed": 0.5}, "the seed must be an integer .* got 0.5"),
    ]:
        with pytest.raises(InputError, match=message):
            bench.load_task_data(name, **keywords)
