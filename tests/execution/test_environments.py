"""An adapter with inline script metadata runs in its own environment, which uv builds.

The worker's dependencies come from the configured package index. The package `gain` is local.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from uv import find_uv_bin

import bench
from bench import InputError
from bench.execution.environments import builder
from bench.models.loading import ModelConfig
from bench.models.requirements import Requirements
from bench.submissions.pull_request import Refused

ROOT = Path(__file__).parents[2]
ALL_ROLES = """
import multiprocessing, sys
import numpy as np
import bench

assert np.__version__.startswith("1.")

def get_card_name(_):
    return Model.card.name

class Model(bench.Forecaster, bench.Decoder, bench.Encoder):
    card = bench.ModelCard(name="all-roles")

    def prepare(self):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            assert pool.map(get_card_name, [0]) == ["all-roles"]

    def fit(self, *data):
        pass

    def forecast(self, context, horizon, sensors):
        point = np.repeat(context[:, -1:], horizon, axis=1)
        return bench.Forecast.from_samples(np.stack([point - 1, point, point + 1], axis=1))

    def predict_proba(self, epochs, sensors):
        return np.full((len(epochs), 2), 0.5)

    def embed(self, epochs, sensors):
        return epochs.var(-1)

class Tabular(bench.Regressor, bench.Estimator, bench.Annotator):
    card = Model.card

    def fit(self, inputs, targets, sensors=None):
        self.mean, self.class_count = targets.mean(), int(targets.max()) + 1

    def predict(self, inputs, sensors=None):
        return np.full(len(inputs), self.mean)

    def predict_proba(self, tokens):
        return np.full((*tokens.shape, self.class_count), 1 / self.class_count)
"""


def format_header(*dependencies, extra_line="#"):
    return f"# /// script\n# dependencies = {json.dumps(dependencies)}\n{extra_line}\n# ///\n"


def run_git(directory, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@localhost"]
    subprocess.run(["git", *identity, *arguments], cwd=directory, check=True, capture_output=True)


def commit_submission(directory):
    """Submit the run in `directory` on a branch, and return the submission's directory."""
    run_git(directory, "init", "--initial-branch=main")
    run_git(directory, "commit", "--allow-empty", "-m", "Start")
    run_git(directory, "switch", "--create", "proposed")
    (outcome,) = bench.submit(directory / "runs", directory / "submissions")
    run_git(directory, "add", "submissions")
    run_git(directory, "commit", "-m", "Submit")
    return outcome.folder


@pytest.fixture(autouse=True)
def _disable_python_downloads(monkeypatch):
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")


@pytest.fixture
def environments_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("UV_COMPILE_BYTECODE", "0")  # slower than a few imports from source
    monkeypatch.setattr(builder, "get_cache_directory", lambda: tmp_path / "cache")
    return tmp_path / "cache/environments"


@pytest.fixture
def publish_gain(tmp_path, monkeypatch):
    """A function that writes a wheel of `bench-test-gain` where uv and pip look for packages."""
    directory = tmp_path / "wheels"
    directory.mkdir()
    has_uv_index = builder.translate_pip_settings({**os.environ, "PIP_NO_INDEX": "1"})[1] == []
    monkeypatch.setenv("UV_FIND_LINKS" if has_uv_index else "PIP_FIND_LINKS", str(directory))

    def write_wheel(version):
        stem = f"bench_test_gain-{version}"
        files = {
            "gain.py": f"GAIN = {version}",
            f"{stem}.dist-info/METADATA": (
                f"Metadata-Version: 2.1\nName: bench-test-gain\nVersion: {version}\n"
            ),
            f"{stem}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
            f"{stem}.dist-info/RECORD": "",
        }
        with zipfile.ZipFile(path := directory / f"{stem}-py3-none-any.whl", "w") as wheel:
            for name, text in files.items():
                wheel.writestr(name, text)
        return path

    return write_wheel


@pytest.fixture
def gain_adapter(adapter, publish_gain, tmp_path):
    """Its requirement has a marker that is unique to the test, so its environment is new."""
    publish_gain("1.0")
    header = format_header(f"bench-test-gain; os_name != '{tmp_path}'", "spectrum-bench")
    return adapter("held *= gain.GAIN", top=f"{header}import gain")


@given(
    st.recursive(
        st.booleans() | st.integers() | st.text(st.characters(exclude_categories=["Cs", "Cc"])),
        lambda values: st.lists(values) | st.dictionaries(st.text('a-. \n"\\é'), values),
    )
)
def test_uv_settings_survive_their_conversion_to_a_project_file(value):
    project = builder._format_project(Requirements(uv_settings={"key": value}))
    assert tomllib.loads(project)["tool"]["uv"]["key"] == value


def test_a_git_branch_that_moved_since_the_drivers_build_is_rejected():
    pins = ["My_Model @ git+file:///model@aaa", "torch==2.1.0"]
    builder._validate_pins(["my-model @ git+file:///model@aaa", "torch==2.1.0+cpu"], pins)
    with pytest.raises(OSError, match=r"expected '.*@aaa'; got '.*@bbb'"):
        builder._validate_pins(["my-model @ git+file:///model@bbb"], pins)


@pytest.mark.slow
def test_the_commit_of_a_git_dependency_is_submitted_and_required(
    adapter, run, tmp_path, environments_directory
):
    repository = tmp_path / "gain"
    repository.mkdir()
    (repository / "gain.py").write_text("GAIN = 1.0")
    (repository / "pyproject.toml").write_text('project = {name = "gain", version = "1.0"}')
    run_git(repository, "init", "--initial-branch=main")
    run_git(repository, "add", ".")
    run_git(repository, "commit", "-m", "Start")
    commit = subprocess.check_output(
        ["git", "rev-parse", "HEAD"], cwd=repository, text=True
    ).strip()
    header = format_header(f"gain @ git+{repository.as_uri()}@main")
    (result,) = run(adapter("held *= gain.GAIN", top=f"{header}import gain"))
    assert result.provenance.versions["gain"] == f"1.0+git.{commit}"
    (outcome,) = bench.submit(tmp_path / "runs", tmp_path / "submissions")
    assert f"gain==1.0+git.{commit}\n" in (outcome.folder / "requirements.txt").read_text()
    assert bench.verify(outcome.folder).passed

    run_git(repository, "commit", "--allow-empty", "-m", "Move the branch")
    shutil.rmtree(environments_directory)
    assert f"expected 'gain==1.0+git.{commit}'" in str(bench.verify(outcome.folder).problems)


def test_cache_command_counts_and_deletes_only_the_harnesss_environments(
    run_command, tmp_path, monkeypatch
):
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path))
    built, foreign = (tmp_path / "environments" / (letter * 24) for letter in "ab")
    project = builder._format_project(Requirements())
    for directory, text in ((built, project), (foreign, "project.name = 'mine'")):
        directory.mkdir(parents=True)
        (directory / "pyproject.toml").write_text(text)
    (built / "link").symlink_to(foreign)
    usage = json.loads(run_command("cache", "--clear", "--json").out)
    assert (usage["environments"], usage["environment_bytes"]) == (1, len(project))
    assert "in 1 adapter environment" in run_command("cache").out
    run_command("cache", "--clear-environments")
    assert not built.exists()
    assert (foreign / "pyproject.toml").exists()


def test_the_worker_imports_only_its_declared_dependencies():
    calls = [f"bench.evaluators.{p.parent.name}.calls" for p in ROOT.glob("bench/eval*/*/calls.py")]
    imports = f"import bench.execution.worker.main, {', '.join(calls)}"
    code = (
        f"import sys; initial = {{*sys.modules}}; {imports}; print(*sys.modules.keys() - initial)"
    )
    module_names = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    imported = {name.partition(".")[0] for name in module_names} - sys.stdlib_module_names
    pydantic_modules = {
        "annotated_types",
        "pydantic_core",
        "typing_extensions",
        "typing_inspection",
    }
    declared = {"lazy_loader", "numpy", "platformdirs", "psutil", "pydantic", "yaml"}
    other_names = imported - declared - pydantic_modules - {"bench", "cython_runtime"}
    assert [name for name in other_names if not name.startswith("_")] == []


@pytest.mark.slow
def test_the_manuals_example_runs_under_numpy_1_with_the_expected_scores(run, tmp_path):
    page = (ROOT / "docs/environments.md").read_text()
    path = tmp_path / "seasonal_naive.py"
    path.write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    (result,), (expected,) = run(path, options={"season_length": 1}), run("persistence")
    assert result.skill == pytest.approx(expected.skill, abs=1e-5)
    versions = result.provenance.versions
    assert (versions["gluonts"], versions["numpy"][0], np.__version__[0]) == ("0.15.1", "1", "2")
    for requirement in builder.WORKER_DEPENDENCIES:
        assert f"`{requirement}`" in page or f"`{requirement.partition('>')[0]}`" in page


@pytest.mark.slow
def test_every_role_runs_on_the_oldest_supported_versions(tmp_path, monkeypatch):
    interpreters = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv")).glob("versions/3.10*")
    directories = [str(path / "bin") for path in interpreters]
    monkeypatch.setenv("PATH", os.pathsep.join([*directories, os.environ["PATH"]]))
    if subprocess.run([find_uv_bin(), "python", "find", "3.10"], capture_output=True).returncode:
        pytest.skip("it needs Python 3.10")
    pins = [requirement.replace(">=", "==") for requirement in builder.WORKER_DEPENDENCIES]
    path = tmp_path / "all_roles.py"
    path.write_text(format_header(*pins, extra_line='# requires-python = "<3.11"') + ALL_ROLES)
    findings = bench.check(path)
    assert [finding for finding in findings if not finding.passed] == []
    assert sum(finding.check.endswith("independent") for finding in findings) == 6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("header", "message"),
    [
        (
            format_header("numpy<1.20"),
            r"numpy<1\.20 and numpy>=1\.21\.3.*unsatisfiable.*harness.s worker",
        ),
        (format_header("numpy==99"), "no version of numpy==99"),
        (format_header(extra_line='# requires-python = "<3.9"'), "The worker needs Python >=3.10"),
        (format_header(extra_line="# tool.uv.index = 1"), "invalid type: integer"),
    ],
)
def test_a_failed_build_reports_uvs_reason_and_leaves_no_environment(
    header, message, adapter, run_command, environments_directory
):
    error = " ".join(run_command("check", adapter(top=header), exit_code=2).err.split())
    assert re.search(f"adapter.py: its requirements cannot be installed: .*{message}", error)
    assert not list(environments_directory.glob("*/"))


@pytest.mark.slow
def test_concurrent_builds_install_once_and_an_incomplete_one_is_repeated(
    environments_directory, publish_gain, monkeypatch, capfd
):
    monkeypatch.setattr(builder, "WORKER_DEPENDENCIES", ())
    requirements = Requirements((f"bench-test-gain @ {publish_gain('1.0').as_uri()}",))
    with ThreadPoolExecutor(4) as pool:
        (environment,) = set(
            pool.map(builder.build_adapter_environment, "aaaa", [requirements] * 4)
        )
    assert capfd.readouterr().err.count("Installing") == 1

    environment.freeze_path.unlink()
    (environment.site_packages / "gain.py").unlink()
    assert builder.build_adapter_environment("a", requirements) == environment
    assert (environment.site_packages / "gain.py").read_text() == "GAIN = 1.0"


@pytest.mark.slow
def test_the_harnesss_packages_are_hidden_even_on_pythonpath(adapter, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(np.__file__).parents[1]))
    with pytest.raises(InputError, match=r"No module named 'scipy' \(.*Add its package to `depend"):
        bench.check(adapter(top=f"{format_header()}import scipy"))


@pytest.mark.slow
def test_a_new_resolution_invalidates_the_cache_and_review_uses_the_submitted_one(
    gain_adapter, publish_gain, run, tmp_path
):
    (original,) = run(gain_adapter)
    directory = commit_submission(tmp_path)
    assert "bench-test-gain==1.0\n" in (directory / "requirements.txt").read_text()

    publish_gain("2.0")
    assert run(gain_adapter)[0].cached
    requirements = ModelConfig.find(gain_adapter).requirements
    shutil.rmtree(builder.build_adapter_environment("gain", requirements).directory)
    (upgraded,) = run(gain_adapter)
    assert upgraded.provenance.versions["bench-test-gain"] == "2.0"
    assert upgraded.skill != pytest.approx(original.skill, abs=0.01)
    assert bench.review(tmp_path, "main").passed


@pytest.mark.slow
def test_review_installs_the_pins_of_a_submission_without_inline_metadata(
    adapter, publish_gain, run, tmp_path, monkeypatch
):
    with monkeypatch.context() as patch:
        zipfile.ZipFile(publish_gain("1.5")).extractall(tmp_path / "site-packages")
        (tmp_path / "site-packages/bench_test_gain-1.5.dist-info/top_level.txt").write_text("gain")
        patch.setenv("PYTHONPATH", str(tmp_path / "site-packages"))
        patch.syspath_prepend(tmp_path / "site-packages")
        run(adapter("held *= gain.GAIN", top="import gain"))
        commit_submission(tmp_path)
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path / "cache"))
    publish_gain("1.5").unlink()
    publish_gain("2.0")
    with pytest.raises(Refused, match=r"cannot be installed: (?s:.*)bench-test-gain==1\.5"):
        bench.review(tmp_path, "main")
    publish_gain("1.5")
    assert bench.review(tmp_path, "main").passed


@pytest.mark.cluster
def test_workers_with_another_cache_rebuild_the_drivers_versions(
    gain_adapter, publish_gain, scheduler, run, dump_results, tmp_path
):
    expected = run(gain_adapter, out=tmp_path / "serial")
    publish_gain("2.0")
    scheduler.add_workers(2, environment={"BENCH_CACHE": str(tmp_path / "node")})
    assert dump_results(run(gain_adapter, cluster=scheduler.address)) == dump_results(expected)
    (freeze_path,) = tmp_path.glob("node/environments/*/requirements.txt")
    assert "bench-test-gain==1.0" in freeze_path.read_text()
