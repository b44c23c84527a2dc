import os
import subprocess
import sys
import tomllib
from importlib.metadata import distributions, metadata, packages_distributions, requires
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
SPECIFIERS = {
    canonicalize_name(requirement.name): requirement.specifier
    for requirement in map(
        Requirement,
        PYPROJECT["project"]["dependencies"]
        + PYPROJECT["project"]["optional-dependencies"]["tabpfn"],
    )
}


def get_requirements(package):
    requirements = map(Requirement, requires(package) or [])
    return [r for r in requirements if not r.marker or r.marker.evaluate({"extra": ""})]


def test_the_pinned_packages_install_on_the_oldest_python_that_we_promise():
    """Debian 12's is 3.11.2, and a package may ask for a later patch of 3.11."""
    oldest_python = metadata("spectrum-bench")["Requires-Python"].removeprefix(">=")
    lines = (ROOT / "constraints.txt").read_text().split()
    pins = {(canonicalize_name(name), pin) for name, pin in (line.split("==") for line in lines)}
    required_python = {
        distribution.name: SpecifierSet(distribution.metadata.get("Requires-Python", ""))
        for distribution in distributions()
        if (canonicalize_name(distribution.name), distribution.version) in pins
    }
    assert required_python
    assert {
        name: str(specifier)
        for name, specifier in required_python.items()
        if oldest_python not in specifier
    } == {}


@pytest.mark.parametrize(
    ("package", "version"),
    [
        ("mne", "1.14.0"),
        ("transformers", "4.57.0"),
        ("torch", "2.11.0"),
        ("torch", "2.13.0"),
        ("torchaudio", "2.11.0"),
        ("tabpfn", "11.0.0"),
    ],
)
def test_incompatible_or_untested_version_is_excluded(package, version):
    assert version not in SPECIFIERS[package]


@pytest.mark.parametrize("library", ["braindecode", "chronos-forecasting", "mne", "moabb"])
def test_lower_bounds_satisfy_the_libraries_own_requirements(library):
    for requirement in get_requirements(library):
        for bound in SPECIFIERS.get(canonicalize_name(requirement.name), ()):
            assert bound.operator != ">=" or bound.version in requirement.specifier, requirement


def test_every_source_directory_is_packaged():
    directories = {path.parent.relative_to(ROOT) for path in (ROOT / "bench").rglob("*.py")}
    packages = PYPROJECT["tool"]["setuptools"]
    expected = {".".join(directory.parts) for directory in directories} | {*packages["package-dir"]}
    assert set(packages["packages"]) == expected


def run_with_dependency_group(group, code, *arguments):
    """Run `code` in a Python process that can import only the packages of `group`."""
    allowed, pending = {"setuptools", "spectrum-bench"}, [*PYPROJECT["dependency-groups"][group]]
    while pending:
        if (package := canonicalize_name(pending.pop())) not in allowed:
            allowed.add(package)
            pending += [requirement.name for requirement in get_requirements(package)]
    blocked = [
        module
        for module, packages in packages_distributions().items()
        if allowed.isdisjoint(map(canonicalize_name, packages))
    ]
    assert "torch" in blocked
    program = f"import sys; sys.modules.update(dict.fromkeys({blocked!r})); {code}"
    subprocess.run([sys.executable, "-c", program, *arguments], check=True)


@pytest.mark.slow
def test_site_imports_only_its_dependency_group(tmp_path):
    arguments = ["site", "--from", ROOT / "submissions", "--out", tmp_path / "site"]
    run_with_dependency_group("site", "from bench.cli.main import main; main()", *arguments)


@pytest.mark.slow
@pytest.mark.skipif(not os.environ.get("BENCH_DATA"), reason="requires the real recordings")
def test_download_script_imports_only_its_dependency_group(monkeypatch):
    monkeypatch.setenv("BENCH_MIRROR", "offline://")  # any request fails before it connects
    code = "import runpy; runpy.run_path(sys.argv[1], run_name='__main__')"
    run_with_dependency_group("recordings", code, ROOT / "scripts/download_recordings.py")


def test_citation_matches_the_package():
    citation, project = yaml.safe_load((ROOT / "CITATION.cff").read_text()), PYPROJECT["project"]
    assert (citation["version"], citation["license"]) == (project["version"], project["license"])


def test_version_flag_prints_the_package_version(run_command):
    assert run_command("--version").out == f"spectrum-bench {PYPROJECT['project']['version']}\n"


def load_workflow(name):
    return yaml.load((ROOT / f".github/workflows/{name}.yml").read_text(), yaml.BaseLoader)


@pytest.mark.parametrize("name", ["tests", "submission"])
def test_required_check_runs_on_every_pull_request(name):
    workflow = load_workflow(name)
    assert not workflow["on"]["pull_request"]
    # A skipped job counts as a success.
    assert not any({"if", "needs"} & job.keys() for job in workflow["jobs"].values())


def test_pull_request_cannot_write_the_recordings_that_verify_it():
    assert load_workflow("recordings")["on"].keys() == {"push", "schedule", "workflow_dispatch"}
    workflow = load_workflow("submission")
    steps = workflow["jobs"]["verify"]["steps"]
    assert set(workflow["permissions"].values()) == {"read"}
    assert not any("cache" in f"{step.get('uses')} {step.get('with')}" for step in steps)
    assert "harness/.github/restore-recordings" in [step.get("run") for step in steps]


def test_scheduled_workflow_checks_an_unconstrained_install():
    workflow = load_workflow("install")
    assert workflow["on"]["schedule"]
    assert "scripts/check_install.py" in str(workflow["jobs"])
    assert "constraint" not in str(workflow["jobs"])
