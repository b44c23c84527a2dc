"""Sweeps over the number of target samples, and sweeps of the other axes on task groups."""

import json

import pytest

import bench
from bench import InputError
from bench.evaluators.forecasting.calls import ForecasterFit
from bench.results.store import ResultStore
from bench.spec.registry import load_task, select_tasks
from bench.studies.context import derive_task
from bench.studies.scaling import target_axis
from bench.studies.scaling.axes import apply_axis_value

TASK = "rossler-a/attractor"


def list_values(series):
    return [point.value for point in series.points]


@pytest.mark.slow
def test_persistence_needs_at_most_16_samples(tmp_path):
    study = bench.sweep("persistence", "target", level="attractor", out=tmp_path)
    assert (study.suite, study.suite_version) == ("core", 2)
    skill, reference, _ = study.panels[0].series
    # It reads only the last sample, so any change in skill would be a change in the futures.
    assert len({*list_values(skill), *list_values(reference)}) == 1
    recovery = study.recovery["attractor"]
    for count in (recovery.sample_count, *recovery.sample_count_ci):
        assert (count.relation, count.value) == ("at most", 16)


@pytest.mark.slow
def test_parrot_needs_more_than_64_samples_at_the_attractor_level(tmp_path):
    recovery = bench.sweep("parrot", "target", level="attractor", out=tmp_path).recovery[
        "attractor"
    ]
    assert recovery.sample_count.relation == "equal"
    assert recovery.sample_count.value > recovery.sample_count_ci[0].value > 64


def test_threshold_is_the_reference_of_a_run_for_any_values(run, tmp_path):
    (result,) = run("parrot", TASK, suite="quick")
    study = bench.sweep(
        "parrot", "target", values=[256, 16], suite="quick", task=TASK, out=tmp_path / "runs"
    )
    skill, reference, threshold = study.panels[0].series
    assert [point.x for point in skill.points] == [16, 256]
    assert list_values(skill)[0] < result.skill < list_values(skill)[1]
    assert result.skill_reference not in list_values(reference)
    assert list_values(threshold) == [pytest.approx(0.9 * result.skill_reference)]
    assert ResultStore(tmp_path / "runs").read_studies() == [study]


def test_sample_count_is_undefined_without_reference_skill(adapter, tmp_path):
    model = adapter("held += 1000")
    study = bench.sweep(model, "target", values=[16], suite="quick", task=TASK, out=tmp_path / "o")
    assert study.recovery["attractor"].sample_count is None
    assert [series.name for series in study.panels[0].series] == ["skill", "reference skill"]
    assert "not significantly above 0" in study.findings[0]


def test_points_share_the_fits_of_the_source_and_the_reference(tmp_path, monkeypatch):
    fit, fits = ForecasterFit.__call__, []
    monkeypatch.setattr(ForecasterFit, "__call__", lambda *args: fits.append(fit(*args)))
    bench.sweep("linear", "target", suite="quick", task=TASK, out=tmp_path)
    assert len(fits) == 2


def test_console_json_and_report_show_the_sample_count(run_command, tmp_path):
    command = f"scaling run --model parrot --axis target --suite quick --task {TASK}".split()
    study = json.loads(run_command(*command, "--json").out)
    sample_count = f"{study['recovery']['attractor']['sample_count']['value']:.0f} target samples"
    console = run_command(*command).out
    assert sample_count in " ".join(console.split())
    assert f"{study['panels'][0]['series'][1]['points'][0]['value']:.3f}" in console
    assert sample_count in bench.report(tmp_path / "runs", tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ({"suite": "core-v1"}, "noise/white-0.03 is in none"),
        ({"task": [TASK, "noise/white-0.03"]}, "noise/white-0.03 is in none"),
        ({"domain": "eeg", "suite": "core-v1"}, "needs tasks of a forecasting group"),
        ({"task": "sim-imagery"}, "sim-imagery/other-headset is in none"),
        ({"values": [16, 512]}, r"below the context length of \S+ \(512\); got 512"),
        ({"values": [0]}, "positive integer .* got 0"),
        ({"values": [16.5]}, "positive integer .* got 16.5"),
        ({"values": ["many"]}, "positive integer .* got 'many'"),
        ({"axis": ["target", "size"]}, "no second axis"),
        ({"threshold": 0.8}, "threshold=0.8"),
        ({"model": "bandpower"}, "needs a forecaster"),
    ],
)
def test_invalid_input_is_rejected_before_any_run(arguments, expected_message, tmp_path):
    with pytest.raises(InputError, match=expected_message):
        bench.sweep(**{"model": "parrot", "axis": "target", "out": tmp_path / "runs"} | arguments)
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(("domain", "expected_domain"), [(None, "dynamics"), ("eeg", "eeg")])
def test_only_forecasting_groups_of_one_domain_are_swept(
    domain, expected_domain, monkeypatch, tmp_path
):
    swept_tasks = []

    def record_tasks(context, tasks, sample_counts):
        swept_tasks.extend(tasks)
        return []

    monkeypatch.setattr(target_axis, "_run_sample_counts", record_tasks)
    study = bench.sweep("persistence", "target", domain=domain, out=tmp_path)
    assert {(task.domain, task.kind) for task in swept_tasks} == {(expected_domain, "forecast")}
    assert study.domain == expected_domain


def test_default_counts_stay_below_a_short_context():
    task = derive_task(load_task(TASK), context=128)
    assert target_axis.resolve_sample_counts([task]) == [16, 32, 64]


def test_derived_tasks_keep_their_group_and_drop_the_rollout():
    tasks = select_tasks("core", domain="dynamics").tasks
    assert any(task.long_term for task in tasks)
    for task in tasks:
        derived = apply_axis_value(task, "context", 32)
        assert (derived.group, derived.switch, derived.long_term) == (task.group, 4, False)
        assert derived.folds == task.folds


def test_other_axes_use_only_the_group_tasks_of_a_mixed_selection(tmp_path):
    arguments = {"values": [64, 512], "suite": "quick", "out": tmp_path}
    study = bench.sweep("parrot", "context", task=TASK, **arguments)
    mixed = bench.sweep("parrot", "context", task=[TASK, "a1-lorenz-84/1-to-2"], **arguments)
    assert mixed.panels == study.panels
    (result,) = bench.run("parrot", suite="quick", task=TASK, out=tmp_path)
    short_context_loss, default_context_loss = list_values(study.panels[0].series[1])
    assert default_context_loss == result.loss_ood != short_context_loss
