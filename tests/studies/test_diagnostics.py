"""`bench.diagnose`, on reduced configurations."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import bench
from bench.reporting.submission_leaderboard import SubmissionLeaderboard
from bench.results.collection import LeaderboardKey
from bench.spec.registry import load_task
from bench.studies import context
from bench.studies.context import derive_task
from bench.studies.diagnostics.config import DIAGNOSTIC_CONFIGS, DiagnosticConfig
from bench.studies.diagnostics.robustness import _derive_perturbations
from bench.studies.scaling.recovery import describe_recovery
from bench.submissions.reader import read_submission

SUBMISSIONS = Path(__file__).parents[2] / "submissions"
ENCODER_SOURCE = """
import numpy as np
from pathlib import Path
from bench import Encoder, ModelCard

class Power(Encoder):
    card = ModelCard(name="power", band=(8, 13), rate=32, pretraining_data={pretraining_data})

    def embed(self, epochs, sensors):
        with Path(__file__).with_name("calls").open("a") as log:
            print(len(epochs), file=log)
        return np.log(epochs.var(-1))

    def module(self, sensors, pretrained):
        import torch

        return torch.nn.Conv1d(len(sensors.names), 2, 5)
"""


def write_encoder(directory, pretraining_data=()):
    path = directory / "power.py"
    path.write_text(ENCODER_SOURCE.format(pretraining_data=list(pretraining_data)))
    return path


def override_config(monkeypatch, domain, **fields):
    monkeypatch.setitem(DIAGNOSTIC_CONFIGS, domain, replace(DIAGNOSTIC_CONFIGS[domain], **fields))


def use_small_base_tasks(monkeypatch):
    load_base_task = DiagnosticConfig.load_base_task

    def load_small_task(config, name):
        task = load_base_task(config, name)
        length = min(task.context, 64)
        return derive_task(task, train={"system": "Lorenz"}, windows=8, context=length, horizon=16)

    monkeypatch.setattr(DiagnosticConfig, "load_base_task", load_small_task)


def use_minimal_dynamics_config(monkeypatch):
    use_small_base_tasks(monkeypatch)
    override_config(
        monkeypatch,
        "dynamics",
        network_baseline="linear",
        classical_baselines=("mean",),
        training_sizes=(1, 2),
        recovery_suite=None,
    )


@pytest.mark.parametrize("config", DIAGNOSTIC_CONFIGS.values(), ids=DIAGNOSTIC_CONFIGS)
def test_base_tasks_have_the_domain_and_kind_of_their_config(config):
    names = [*config.transfer_tasks, "channels", "artifacts"]
    names += [f"{name}-zero-shot" for name in config.transfer_tasks if config.kind == "decode"]
    tasks = [*map(config.load_base_task, names), *map(load_task, config.hardware_tasks)]
    assert {(task.domain, task.kind) for task in tasks} == {(config.domain, config.kind)}


@pytest.mark.slow
def test_encoder_gets_eight_diagnostics_and_three_criteria(small_suite, tmp_path, monkeypatch):
    override_config(
        monkeypatch,
        "eeg-sim",
        training_sizes=(2, 4, 8, 16),
        comparison_training_size=16,
        network_options={"fewest_steps": 2, "passes": 1},
    )
    model = write_encoder(tmp_path, pretraining_data=["TUH"])
    keywords = {"domain": "eeg-sim", "suite": small_suite, "out": tmp_path / "runs"}
    (diagnosis,) = bench.diagnose(model, **keywords)
    statuses = [(diagnostic.number, diagnostic.status) for diagnostic in diagnosis.diagnostics]
    assert statuses == [(number, "ok") for number in range(1, 9)]
    for diagnostic in diagnosis.diagnostics:
        all_series = [series for panel in diagnostic.panels for series in panel.series]
        points = [point for series in all_series for point in series.points]
        assert points
        assert all(
            point.interval[0] <= point.value + 1e-9 <= point.interval[1] + 2e-9 for point in points
        )
    baselines, _, _, _, _, channels, artifacts, _ = diagnosis.diagnostics
    model_names = [series.name for series in baselines.panels[0].series]
    controls = ["itself from scratch", "itself on random weights"]
    assert model_names == ["power", *controls, "eegnet", "bandpower", "riemann", "raw"]
    for panel in (channels.panels[0], artifacts.panels[2]):
        assert panel.series[0].points[-1].value > panel.series[0].points[0].value
    criterion_names = [criterion.name for criterion in diagnosis.criteria]
    assert criterion_names == ["transferability", "breadth", "scaling"]
    assert all(criterion.evidence for criterion in diagnosis.criteria)

    calls = (tmp_path / "calls").read_text()
    (repeated,) = bench.diagnose(model, only=[4, 5], **keywords)
    assert repeated.diagnostics == diagnosis.diagnostics[3:5]
    replayed_calls = (tmp_path / "calls").read_text().removeprefix(calls).splitlines()
    assert len(replayed_calls) == 1


@pytest.mark.slow
def test_forecaster_gets_the_five_diagnostics_for_dynamics(small_suite, tmp_path, monkeypatch):
    use_small_base_tasks(monkeypatch)
    override_config(monkeypatch, "dynamics", network_options={"steps": 1, "size": 4})
    (diagnosis,) = bench.diagnose(
        "linear", options={"size": 4}, sizes=[1, 2, 3, 4], suite=small_suite, out=tmp_path / "runs"
    )
    panels = {
        diagnostic.number: diagnostic.panels
        for diagnostic in diagnosis.diagnostics
        if diagnostic.status == "ok"
    }
    assert [*panels] == [1, 2, 3, 6, 7]
    assert [len(panel.series[0].points) for panel in panels[3]] == [6, 4]
    assert [point.x for point in panels[6][0].series[0].points] == [3, 2, 1]
    noise_points = panels[7][0].series[0].points
    assert noise_points[-1].value > noise_points[0].value
    assert [[point.x for point in panel.series[0].points] for panel in panels[7][2:]] == [
        ["0", "0.3", "1", "2"]
    ] * 2
    assert diagnosis.criteria[1].verdict == "not met"  # the parrot baseline has a higher skill
    assert [point.x for point in panels[2][-1].series[0].points] == [16, 32, 64, 128, 256]
    finding = f"attractor level: {describe_recovery(diagnosis.recovery['attractor'])}"
    assert finding in diagnosis.diagnostics[1].findings
    assert finding in diagnosis.criteria[0].evidence


def test_perturbations_equal_the_built_in_tasks():
    base_task = DIAGNOSTIC_CONFIGS["dynamics"].load_base_task("perturbations")
    tasks = [
        task for curve in _derive_perturbations(base_task) for (task,) in curve.conditions.values()
    ]
    assert len(tasks) == 6
    for task in tasks:
        built_in = load_task(f"initial-condition/{task.name.rsplit('/', 1)[1]}")
        assert task == derive_task(built_in, name=task.name)


def test_noise_curves_survive_a_failure_on_the_short_context(adapter, tmp_path, monkeypatch):
    use_small_base_tasks(monkeypatch)
    override_config(monkeypatch, "dynamics", network_baseline="parrot")
    model = adapter("assert context.shape[1] > 4, 'context is too short'")
    (diagnostic,) = bench.diagnose(model, only=[7], out=tmp_path / "runs")[0].diagnostics
    assert [panel.title for panel in diagnostic.panels] == ["white noise", "outliers"]
    assert "context is too short" in diagnostic.findings[-1]


def test_breadth_counts_only_the_task_groups_of_a_mixed_suite(tmp_path, monkeypatch):
    use_small_base_tasks(monkeypatch)
    override_config(monkeypatch, "dynamics", network_baseline="mean", classical_baselines=("mean",))
    tasks = ["rossler-a/attractor", "noise/smoke", "zero-shot"]
    suite = tmp_path / "mixed.yaml"
    suite.write_text(json.dumps({"version": 1, "windows": 5, "tasks": tasks}))
    (diagnosis,) = bench.diagnose("persistence", only=[1], suite=suite, out=tmp_path / "runs")
    levels = [line.split(":")[0] for line in diagnosis.criteria[1].evidence[:-1]]
    assert levels == ["attractor", "all"]
    (diagnosis,) = bench.diagnose("persistence", only=[1], suite="zero-shot", out=tmp_path / "runs")
    assert diagnosis.criteria[1].verdict == "not measured"


def test_skipping_trained_arms_fits_nothing_and_keeps_the_criteria(
    adapter, run_command, tmp_path, monkeypatch
):
    use_minimal_dynamics_config(monkeypatch)
    suite = tmp_path / "small.yaml"
    suite.write_text(json.dumps({"version": 1, "windows": 5, "tasks": ["rossler-a/attractor"]}))
    members = """
        def __init__(self, adapt="none"):
            self.adapt = adapt

        @classmethod
        def requires_fit(cls, options):
            return options.get("adapt", "none") != "none"

        @classmethod
        def can_start_from_scratch(cls):
            return True

        def fit(self, train):
            if self.adapt != "none":
                (HERE.parent / f"fitted-{self.adapt}").touch()
    """
    command = ["diagnose", "--model", adapter(members=members), "--suite", suite, "--json"]
    command += ["--only", 1, "--only", 2]
    (skipped,) = json.loads(run_command(*command, "--skip-trained-arms").out)
    assert not [*tmp_path.glob("fitted-*")]
    (complete,) = json.loads(run_command(*command).out)
    assert {path.name for path in tmp_path.glob("fitted-*")} == {
        "fitted-scratch",
        "fitted-finetune",
    }
    assert skipped["criteria"] == complete["criteria"]
    for diagnosis, is_skipped in [(skipped, True), (complete, False)]:
        assert diagnosis["skip_trained_arms"] == is_skipped
        for diagnostic in diagnosis["diagnostics"]:
            assert any("was skipped" in line for line in diagnostic["findings"]) == is_skipped
    assert len([*tmp_path.glob("runs/studies/*/*.json")]) == 2


def test_probes_reuse_cached_embeddings(run, tmp_path):
    model = write_encoder(tmp_path)
    results = [
        run(model, "eeg-sim/imagery-new-run", options={"probe": probe})[0]
        for probe in ("linear", "centroid", "mlp-32")
    ]
    assert [result.cached for result in results] == [False, True, True]
    assert len({result.auroc_ood for result in results}) == 3


def test_diagnostics_without_recordings_report_no_data(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_DATA", str(tmp_path))
    (diagnosis,) = bench.diagnose(write_encoder(tmp_path), only=[2, 7], out=tmp_path / "runs")
    assert [diagnostic.status for diagnostic in diagnosis.diagnostics] == ["no-data"] * 2
    assert all("--download" in diagnostic.findings[0] for diagnostic in diagnosis.diagnostics)
    assert {criterion.verdict for criterion in diagnosis.criteria} == {"not measured"}


def test_diagnostics_for_other_roles_are_not_applicable(tmp_path):
    (diagnosis,) = bench.diagnose("parrot", only=[3, 4, 8], out=tmp_path / "runs")
    assert {diagnostic.status for diagnostic in diagnosis.diagnostics} == {"not applicable"}


def test_transfer_excludes_tasks_in_the_pretraining_data(adapter, tmp_path):
    model = adapter(members="card = ModelCard(name='seen', pretraining_data=['dysts'])")
    (diagnosis,) = bench.diagnose(model, only=[2], out=tmp_path / "runs")
    assert diagnosis.diagnostics[0].status == "not applicable"
    assert diagnosis.criteria[0].verdict == "not measured"


def test_network_baseline_gets_its_shared_fits_in_one_run(tmp_path, monkeypatch):
    use_minimal_dynamics_config(monkeypatch)
    task_names_by_run = []

    def record_run(model, task, **arguments):
        if model == "linear":
            task_names_by_run.append([derived.name.split("/", 2)[2] for derived in task])
        return bench.run(model, task=task, **arguments)

    monkeypatch.setattr(context, "run", record_run)
    (diagnosis,) = bench.diagnose("persistence", only=[2, 6], out=tmp_path, force=True)
    assert [diagnostic.status for diagnostic in diagnosis.diagnostics] == ["ok", "ok"]
    (names,) = task_names_by_run
    assert names[:2] == ["systems/training_windows-1", "systems/training_windows-2"]
    assert {name.split("/")[0] for name in names[2:]} == {"channels"}


@pytest.mark.parametrize("config", DIAGNOSTIC_CONFIGS.values(), ids=DIAGNOSTIC_CONFIGS)
def test_baselines_include_the_leaderboards_best_classical_model(config):
    """Otherwise a model could meet the breadth criterion, and rank below a classical one."""
    directories = [SUBMISSIONS / card["name"] for card in bench.list_models(kind=config.kind)]
    submissions = [read_submission(directory) for directory in directories if directory.exists()]
    key = LeaderboardKey(
        domain=config.domain, kind=config.kind, suite="core", suite_version=2, seed=0
    )
    leaderboard = SubmissionLeaderboard(key, [s for s in submissions if key in s.leaderboards])
    best_name = next(
        row.name
        for row in leaderboard.rows
        if "classical" in row.model_types and not row.is_transductive
    )
    assert best_name in config.classical_baselines
