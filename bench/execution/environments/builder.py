"""Builds virtual environments with uv, once for each set of requirements, in the cache."""

import json
import os
import platform
import re
import shutil
import site
import subprocess
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from importlib import metadata
from pathlib import Path

from filelock import FileLock
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from uv import find_uv_bin

from bench.errors import InputError
from bench.execution.dependencies import COMMIT_SEPARATOR, get_harness_directories
from bench.execution.environments.pip_settings import translate_pip_settings
from bench.execution.environments.virtual_environment import (
    PROJECT_NAME,
    VirtualEnvironment,
    normalize_pin,
)
from bench.models.requirements import BOOTSTRAP_MODULE, Requirements, get_local_path
from bench.utils.cache import get_cache_directory
from bench.utils.escaping import escape_controls
from bench.utils.filesystem import write_atomically
from bench.utils.hashing import compute_fingerprint, hash_file

WORKER_PYTHON = ">=3.10"
WORKER_DEPENDENCIES = (
    *("lazy-loader>=0.3", "numpy>=1.21.3", "platformdirs>=3", "psutil>=5.9.4", "pydantic>=2.7"),
    *("pyyaml>=6", "threadpoolctl>=3.1"),
)
"""All that a worker imports. The lower bounds are loose, so that they seldom cause a conflict."""
# The harness is linked, and a package of its name on an index would be somebody else's.
_HARNESS_OVERRIDE = "spectrum-bench; sys_platform == 'never'"
_MAX_REASON_LINES = 40

_SiteFiles = Mapping[str, str]
"""The text of the files that link the harness into site-packages, by name."""


def _format_toml(value: object) -> str:
    """Return `value` as inline TOML, whose strings, numbers and booleans are those of JSON."""
    if isinstance(value, dict):
        items = (f"{_format_toml(key)} = {_format_toml(item)}" for key, item in value.items())
        return f"{{{', '.join(items)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_format_toml, value))}]"
    return json.dumps(value, ensure_ascii=False, default=str)


def _format_project(requirements: Requirements) -> str:
    """Return a pyproject.toml, since `uv pip` ignores most of a script's own `tool.uv`."""
    settings = dict(requirements.uv_settings)
    versions = [pin.partition(COMMIT_SEPARATOR)[0] for pin in requirements.pins if " @ " not in pin]
    for key, additions in (
        ("constraint-dependencies", versions),
        ("override-dependencies", [_HARNESS_OVERRIDE]),
    ):
        settings[key] = [*settings.get(key, []), *additions]
    project = {"name": PROJECT_NAME, "version": "0", "dependencies": requirements.dependencies}
    lines = [f"project = {_format_toml(project)}", "[tool.uv]"]
    lines += [f"{_format_toml(key)} = {_format_toml(value)}" for key, value in settings.items()]
    return "\n".join(lines)


def _run_uv(arguments: Sequence[object], project: Path, variables: Mapping[str, str]) -> str:
    """`--project` keeps the settings of a project in the working directory out of the build."""
    process = subprocess.run(
        [find_uv_bin(), *map(str, arguments), f"--project={project}", "--color=never"],
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    # uv only warns about invalid settings, and then ignores all of them.
    if process.returncode or "Failed to parse" in process.stderr:
        lines = [line for line in process.stderr.splitlines() if not line.startswith("Using ")]
        reason = "\n".join(lines[-_MAX_REASON_LINES:]).removeprefix("error: ")
        reason += "".join(
            f"\n{requirement} is a requirement of the harness's worker."
            for requirement in WORKER_DEPENDENCIES
            if re.search(rf"{re.escape(requirement)}(?![.\d]*\d)", reason)
        )
        raise OSError(reason or f"uv exited with code {process.returncode}")
    return process.stdout


def _select_python(requirements: Requirements) -> str:
    """Return this interpreter if it is suitable, and otherwise a specifier for uv to look up."""
    specifiers = SpecifierSet(WORKER_PYTHON) & requirements.requires_python
    if requirements.python_version:
        specifiers &= f"=={requirements.python_version}.*"
    is_suitable = specifiers.contains(platform.python_version().rstrip("+"), prereleases=True)
    if not any(specifiers.filter(f"3.{m}.{patch}" for m in range(40) for patch in range(40))):
        raise OSError(f"no Python matches {specifiers}. The worker needs Python {WORKER_PYTHON}.")
    return sys.executable if is_suitable else str(specifiers)


def _validate_pins(freeze_lines: Sequence[str], pins: Sequence[str]) -> None:
    """A constraint cannot hold a Git branch at a commit, so check what was installed."""
    installed = {re.split("==| @ ", pin)[0]: pin for pin in map(normalize_pin, freeze_lines)}
    for pin in pins:
        expected, commit = normalize_pin(pin), pin.partition(COMMIT_SEPARATOR)[2]
        actual = installed.get(re.split("==| @ ", expected)[0])
        if actual and (
            f"@{commit}" not in actual if commit else " @ " in pin and actual != expected
        ):
            raise OSError(f"expected '{pin}'; got '{actual}'. Require that commit.")


def _install_packages(
    environment: VirtualEnvironment,
    requirements: Requirements,
    site_files: _SiteFiles,
    variables: Mapping[str, str],
) -> None:
    variables, index_flags = translate_pip_settings(variables)
    variables.setdefault("UV_COMPILE_BYTECODE", "1")  # a worker writes no bytecode
    directory, python_flag = environment.directory, f"--python={environment.python}"
    directory.mkdir()
    (directory / "pyproject.toml").write_text(_format_project(requirements), "utf-8")
    venv_flags = ["--no-project", "--allow-existing", f"--python={_select_python(requirements)}"]
    _run_uv(["venv", *venv_flags, directory], directory, variables)
    install_flags = [python_flag, *index_flags, "--requirement", directory / "pyproject.toml"]
    _run_uv(["pip", "install", *install_flags], directory, variables)
    freeze_output = _run_uv(["pip", "freeze", python_flag], directory, variables)
    _validate_pins(freeze_output.splitlines(), requirements.pins)
    for name, text in site_files.items():
        (environment.site_packages / name).write_text(text, "utf-8")
    write_atomically(environment.freeze_path, freeze_output.encode())


def _locate_environment(requirements: Requirements, site_files: _SiteFiles) -> VirtualEnvironment:
    wheel_paths = filter(None, map(get_local_path, requirements.dependencies))
    interpreter = sys.base_prefix, sys.version_info[:2], sysconfig.get_platform()
    key = compute_fingerprint(
        asdict(requirements), list(map(hash_file, wheel_paths)), site_files, interpreter
    )
    return VirtualEnvironment(get_cache_directory().absolute() / "environments" / key)


def _build_environment(
    label: str,
    requirements: Requirements,
    site_files: _SiteFiles,
    variables: Mapping[str, str] | None,
) -> VirtualEnvironment:
    """Build in place, under a lock: an environment contains its own path, and cannot be renamed."""
    environment = _locate_environment(requirements, site_files)
    if environment.is_complete:
        return environment
    try:
        environment.directory.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(environment.lock_path):
            if not environment.is_complete:
                name = escape_controls(Path(label).name)
                print(f"Installing the requirements of {name}", file=sys.stderr)
                shutil.rmtree(environment.directory, ignore_errors=True)  # of a killed build
                try:
                    _install_packages(
                        environment, requirements, site_files, variables or os.environ
                    )
                except BaseException:
                    shutil.rmtree(environment.directory, ignore_errors=True)
                    raise
    except OSError as error:
        raise InputError(f"{label}: its requirements cannot be installed: {error}") from None
    return environment


def build_adapter_environment(
    label: str, requirements: Requirements, variables: Mapping[str, str] | None = None
) -> VirtualEnvironment:
    """Return an environment with `requirements`, `WORKER_DEPENDENCIES` and the harness's code.

    Args:
        label: The adapter's path, for messages.
        requirements: The adapter's inline metadata, possibly with pins.
        variables: The environment variables of uv. By default, those of this process.

    Raises:
        InputError: With uv's reason, if the environment is not cached and cannot be built.
    """
    package_paths = zip(("bench", "bench.adapters"), get_harness_directories(), strict=True)
    package_files = {name: f"{directory}__init__.py" for name, directory in package_paths}
    startup_code = f"import {BOOTSTRAP_MODULE} as module; module.install_finder({package_files!a})"
    site_files = {
        f"{BOOTSTRAP_MODULE}.py": Path(__file__).with_name("bootstrap.py").read_text("utf-8"),
        f"{BOOTSTRAP_MODULE}.pth": startup_code,
    }
    requirements = replace(
        requirements, dependencies=(*requirements.dependencies, *WORKER_DEPENDENCIES)
    )
    if requirements.pins:  # as on a compute node that shares the driver's cache, and has no index
        unpinned = replace(requirements, pins=(), python_version="")
        environment = _locate_environment(unpinned, site_files)
        if environment.is_complete and environment.matches_pins(requirements):
            return environment
    return _build_environment(label, requirements, site_files, variables)


def _is_installed(pin: str) -> bool:
    requirement = Requirement(pin)
    distributions = metadata.distributions(name=requirement.name, path=site.getsitepackages())
    return any(requirement.specifier.contains(package.version, True) for package in distributions)


def build_overlay_environment(
    label: str, pins: Sequence[str], variables: Mapping[str, str]
) -> VirtualEnvironment:
    """Return an environment with the harness's packages, shadowed by the `pins` that differ.

    Raises:
        InputError: With uv's reason, if the environment is not cached and cannot be built.
    """
    lines = [f"import site; site.addsitedir({path!a})\n" for path in site.getsitepackages()]
    try:
        missing_pins = tuple(pin for pin in pins if not _is_installed(pin))
    except ValueError as error:
        raise InputError(f"{label}: its requirements cannot be installed: {error}") from None
    requirements = Requirements(missing_pins, pins=tuple(pins))
    return _build_environment(label, requirements, {"harness.pth": "".join(lines)}, variables)
