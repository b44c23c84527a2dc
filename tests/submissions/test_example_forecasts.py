"""The example forecasts that `bench submit` stores."""

import json

import numpy as np
import pytest

import bench
from bench.results.store import ResultStore
from bench.submissions.example_forecasts import (
    EXAMPLE_FORECASTS_FILE,
    ExampleForecast,
    select_example_forecasts,
)
from bench.submissions.reader import InvalidSubmissionError, read_submission

TASKS = ["rossler-a/noise", "lorenz-84-a/noise", "halvorsen-a/noise"]


@pytest.fixture(scope="module")
def stored_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("example-forecasts")
    return ResultStore(directory), list(bench.run("persistence", task=TASKS, out=directory))


def test_the_task_of_median_skill_is_stored_and_survives_a_run_of_other_tasks(stored_run, tmp_path):
    store, results = stored_run
    (outcome,) = bench.submit(store.directory, tmp_path / "submissions")
    submission = read_submission(outcome.folder)
    (example,) = submission.example_forecasts
    median_result = sorted(results, key=lambda result: result.skill)[1]
    assert submission.results[example.result].task == median_result.task
    for name in ("truth", "forecast"):
        expected = store.load_example(median_result)[name][:, 0]
        np.testing.assert_allclose(getattr(example, name), expected, rtol=1e-3)

    bench.run("persistence", task="rossler-a/regime", out=tmp_path / "other")
    bench.submit(tmp_path / "other", tmp_path / "submissions")
    examples = read_submission(outcome.folder).example_forecasts
    assert len(examples) == 2
    assert example in examples


def test_a_recording_is_never_stored(stored_run):
    store, results = stored_run
    recorded_results = [result.replace(domain="eeg") for result in results]
    assert all(map(store.load_example, recorded_results))
    assert not select_example_forecasts(store, recorded_results).examples


def test_a_diverged_forecast_has_gaps():
    values = np.ones((4, 1))
    arrays = {"system": "S", "names": ["x"], "context": values, "truth": values}
    forecast = np.array([[1.23456], [1e38], [np.inf], [np.nan]])
    example = ExampleForecast.from_arrays("r.json", arrays | {"forecast": forecast})
    assert example.forecast == [1.235, None, None, None]


def test_a_forecast_of_another_length_than_its_truth_is_refused(stored_run, tmp_path):
    (outcome,) = bench.submit(stored_run[0].directory, tmp_path)
    contents = json.loads((path := outcome.folder / EXAMPLE_FORECASTS_FILE).read_text())
    contents["examples"][0]["forecast"].pop()
    path.write_text(json.dumps(contents))
    with pytest.raises(InvalidSubmissionError, match="256 samples of truth; got 255"):
        read_submission(outcome.folder)
