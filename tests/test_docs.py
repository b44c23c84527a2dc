"""The manual's examples run as they are written."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import mne
import numpy as np
import pytest
from dask_jobqueue.slurm import SLURMJob
from markdown.extensions.toc import slugify
from typer.main import get_command

import bench
from bench.cli.main import app
from bench.execution.dask.config import JobQueueConfig
from bench.models.discovery import list_built_in_names
from bench.spec.registry import select_tasks
from bench.spec.yaml_loader import load_spec

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    ROOT / "CHANGELOG.md",
    *sorted((ROOT / "docs").glob("*.md")),
]
ONE_TASK = "--task a2-rabinovich-fabrikant/1-to-4"
# Options that make each long example cheap. None: it needs a cluster, or an hour.
REDUCING_OPTIONS = {
    "run --model timesfm --domain dynamics": f"--suite quick {ONE_TASK}",
    "run --model linear --domain dynamics": "--task chua-a/regime",
    "run --model riemann --domain eeg --download": "--task muse/p300-new-day",
    "run --model bandpower --domain eeg --download": "--task rat-stages/other-subjects",
    "run --model parrot --suite zero-shot": "--task zero-shot/lorenz",
    "run --model riemann --domain eeg-sim": "--task eeg-sim/imagery-new-run",
    "corpus --out corpus --systems 1100 --trajectories 1 --length 8192": "--systems 2",
    "run --model my_adapter.py": f"--suite quick {ONE_TASK}",
    "diagnose --model my_adapter.py": "--only 3",
    "diagnose --model chronos --set size=bolt-tiny --domain eeg": "--only 4",
    "run --model mlp --features fourier --task sine --compare": "--set steps=20",
    "run --model timesfm --suite full --device cuda --cluster slurm.yaml": None,
    "run --model timesfm --suite full --task published-zero-shot": None,
}


def run_shell_command(command, directory):
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(command, shell=True, check=True, cwd=directory, env=os.environ | path)


def list_long_examples(page):
    blocks = "".join(re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL))
    return [line.strip() for line in re.findall(r"(?:^|&& )bench ([^#&\n]*)", blocks, re.MULTILINE)]


@pytest.mark.slow
@pytest.mark.parametrize("page", [page.name for page in PAGES if "\n$ " in page.read_text()])
def test_console_examples_run(page, tmp_path):
    text = (ROOT / "docs" / page).read_text()
    for name, content in re.findall(r"```(?:python|yaml|csv)\n# (\S+)\n(.*?)```", text, re.DOTALL):
        (tmp_path / name).write_text(content)
    for name, frequency in (("cold.csv", 0.2), ("warm.csv", 0.3)):
        np.savetxt(tmp_path / name, np.sin(frequency * np.arange(2000)))
    for seed, name in enumerate(re.findall(r"^\S+\.edf", text, re.MULTILINE)):
        values = np.random.default_rng(seed).normal(0, 2e-5, (3, 2000))
        raw = mne.io.RawArray(values, mne.create_info(["C3", "Cz", "C4"], 100, "eeg"))
        raw.set_annotations(mne.Annotations(range(18), 1, ["T1", "T2"] * 9)).export(tmp_path / name)
    commands = re.findall(r"^\$ (.*)", text, re.MULTILINE)
    assert commands
    for command in commands:
        run_shell_command(command, tmp_path)


@pytest.mark.weights
@pytest.mark.skipif("BENCH_DATA" not in os.environ, reason="BENCH_DATA is not set")
@pytest.mark.parametrize("page", [*filter(list_long_examples, PAGES)], ids=lambda page: page.name)
def test_long_examples_run_at_reduced_size(page, tmp_path):
    if "new forecaster my_adapter.py" not in list_long_examples(page):
        run_shell_command("bench new forecaster my_adapter.py", tmp_path)
    for line in list_long_examples(page):
        if (reducing_options := REDUCING_OPTIONS.get(line, "")) is None:
            pytest.skip("the example has no reduced form")
        run_shell_command(f"bench {line} {reducing_options}", tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_link_targets_exist(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text()):
        assert (page.parent / target).exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", (page.parent / target).read_text(), re.MULTILINE)
            assert heading in [slugify(title, "-") for title in titles], target


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_long_examples_name_existing_options_models_and_tasks(page):
    for line in list_long_examples(page):
        name, *words = shlex.split(line)
        parameters = get_command(app).commands[name].make_context(name, words).params
        models = parameters.get("model") or []
        for model in [models] if isinstance(models, str) else models:
            assert model.endswith(".py") or model in list_built_in_names()
        filters = {
            key: parameters[key]
            for key in ("suite", "task", "level", "domain")
            if parameters.get(key)
        }
        assert select_tasks(**filters).tasks


def test_job_queue_example_is_valid(tmp_path):
    (text,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/clusters.md").read_text(), re.DOTALL)
    (tmp_path / "slurm.yaml").write_text(text)
    queue = load_spec(JobQueueConfig, tmp_path / "slurm.yaml")
    job = SLURMJob(cores=queue.cores, memory=queue.memory, **queue.options)
    assert {"#SBATCH -t 4:00:00", "#SBATCH --gres=gpu:1"} <= {*job.job_header.splitlines()}


def test_public_functions_and_classes_have_docstrings():
    members = [getattr(bench, name) for name in bench.__all__]
    assert [member for member in members if callable(member) and not member.__doc__] == []


@pytest.mark.slow
def test_manual_builds_with_a_complete_reference_and_search_index(tmp_path):
    run_shell_command(f"mkdocs build --site-dir {tmp_path}", ROOT)
    entries = json.loads((tmp_path / "search/search_index.json").read_text("utf-8"))["docs"]
    locations = {entry["location"] for entry in entries}
    assert {f"api.html#bench.{name}" for name in bench.__all__} <= locations
    assert {f"commands.html#bench-{name}" for name in get_command(app).commands} <= locations
