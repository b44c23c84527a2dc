"""`VirtualEnvironment`: the files of one environment in the cache."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from bench.models.requirements import Requirements

PROJECT_NAME = "bench-adapter"
"""The name in the pyproject.toml of each environment."""
_CALLER_VARIABLES = ("PYTHONPATH", "PYTHONHOME", "__PYVENV_LAUNCHER__")
"""They would expose the harness's packages to the adapter's subprocesses."""


def normalize_pin(line: str) -> str:
    """Return a line of `pip freeze` with a canonical name, and without a build such as +cpu."""
    name, separator, version = re.split("(==| @ )", line, maxsplit=1)
    version = version.partition("+")[0] if separator == "==" else version
    return re.sub(r"[-_.]+", "-", name).lower() + separator + version


@dataclass(frozen=True)
class VirtualEnvironment:
    """A virtual environment, which may not have been built yet."""

    directory: Path

    @property
    def python(self) -> Path:
        return self.directory / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

    @property
    def site_packages(self) -> Path:
        pattern = "Lib/site-packages" if os.name == "nt" else "lib/*/site-packages"
        return next(self.directory.glob(pattern))

    @property
    def freeze_path(self) -> Path:
        """The output of `pip freeze`. It is written last, so it marks a complete build."""
        return self.directory / "requirements.txt"

    @property
    def lock_path(self) -> Path:
        return self.directory.with_suffix(".lock")

    @property
    def is_complete(self) -> bool:
        """False also if its base interpreter has been uninstalled."""
        return self.freeze_path.is_file() and self.python.exists()

    def read_pins(self) -> tuple[str, ...]:
        return tuple(map(normalize_pin, self.freeze_path.read_text("utf-8").splitlines()))

    def read_python_version(self) -> str:
        """Return MAJOR.MINOR."""
        config = (self.directory / "pyvenv.cfg").read_text("utf-8")
        return str(re.findall(r"^version_info = (\d+\.\d+)", config, re.MULTILINE)[0])

    def pin_requirements(self, requirements: Requirements) -> Requirements:
        """Return `requirements` with this environment's versions, to rebuild it elsewhere."""
        pins, python_version = self.read_pins(), self.read_python_version()
        return replace(requirements, pins=pins, python_version=python_version)

    def matches_pins(self, requirements: Requirements) -> bool:
        """Return whether Python and every installed package have their pinned versions."""
        pins = set(map(normalize_pin, requirements.pins))
        is_same_python = self.read_python_version() == requirements.python_version
        return is_same_python and pins.issuperset(self.read_pins())

    def activate_variables(self, variables: Mapping[str, str]) -> dict[str, str]:
        """Return a copy of the environment variables in which this environment is active."""
        search_path = os.pathsep.join([str(self.python.parent), variables.get("PATH", os.defpath)])
        inherited = {k: v for k, v in variables.items() if k not in _CALLER_VARIABLES}
        return inherited | {"VIRTUAL_ENV": str(self.directory), "PATH": search_path}
