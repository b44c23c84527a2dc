"""Golden tests: each data source still gives the data and the losses of the stored submissions.

Names of fields and of random streams are hashed into seeds, so a rename can change the data.
"""

import os
from pathlib import Path

import pytest

from bench import Result

SUBMISSIONS = Path(__file__).parents[1] / "submissions"
requires_data = pytest.mark.skipif("BENCH_DATA" not in os.environ, reason="BENCH_DATA is not set")


def load_stored_result(model, task):
    path = SUBMISSIONS / model / "results/core/seed-0" / f"{task}.json"
    return Result.model_validate_json(path.read_bytes())


def mark_cases(marks, model, *tasks):
    return [pytest.param(model, task, marks=marks) for task in tasks]


@pytest.mark.parametrize(
    ("model", "task"),
    [
        *mark_cases(
            (),
            "parrot",
            "attractor/a6-rossler/1-to-2",
            "system/lorenz-to-rossler-switch",
            "eeg-sim/forecast-dose-1-switch",
            "rossler-a/system",
        ),
        *mark_cases(
            pytest.mark.slow,
            "parrot",
            "noise/outliers-0.01",
            "noise/coloured-0.1",
            "initial-condition/basin-2",
            "initial-condition/stable-1",
            "regime/rossler/across-4-to-5",
            "eeg-sim/forecast-human-to-macaque",
            "rossler-a/noise",
            "rossler-a/initial-condition",
            "sim-forecast/muscle",
        ),
        *mark_cases((), "linear", "attractor/a6-rossler/1-to-2"),
        *mark_cases((), "bandpower", "eeg-sim/imagery-muscle-80"),
        *mark_cases(pytest.mark.slow, "bandpower", "sim-imagery/other-run"),
        *mark_cases(
            (), "ols", "extrapolation/kepler", "extrapolation/power-law", "extrapolation/torus-2"
        ),
        *mark_cases(
            requires_data,
            "parrot",
            "eegmmidb/forecast-blinks-100",
            "emotiv/forecast-control-to-epilepsy-switch",
            "eyes-forecast/epilepsy",
        ),
        *mark_cases(
            requires_data,
            "bandpower",
            "eegmmidb/eyes-drift-0.8",
            "eye-state/eyes-new-dataset",
            "muse/n170-cross-subject",
            "ssvep/other-session",
        ),
    ],
)
def test_data_and_losses_equal_the_stored_result(run, model, task):
    expected, (result,) = load_stored_result(model, task), run(model, task)
    assert result.provenance.task == expected.provenance.task
    assert result.same_data(expected)
    assert result.dropped_trials == expected.dropped_trials
    # On another processor, rounding can flip the predicted class of a few trials.
    tolerance = 0.005 if result.kind == "decode" else 0.001
    assert (result.loss_id, result.loss_ood) == pytest.approx(
        (expected.loss_id, expected.loss_ood), abs=tolerance
    )


@pytest.mark.parametrize(
    "task",
    [
        "extrapolation/periodic-16",
        pytest.param("extrapolation/coding-dna", marks=[requires_data, pytest.mark.slow]),
    ],
)
def test_annotation_data_equals_the_stored_data(run, task):
    (result,) = run("s4d", task, options={"steps": 1})
    assert result.provenance.data == load_stored_result("s4d", task).provenance.data
