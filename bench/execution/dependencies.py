"""The files and packages that a prediction depends on, and the check that they are unchanged.

A cached prediction is reused only while all of them have the same digests.
"""

import json
import os
import re
import site
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from pathlib import Path

from platformdirs import user_cache_path

from bench.errors import InputError
from bench.models.loading import ModelConfig
from bench.models.requirements import is_adapter_environment
from bench.utils.filesystem import get_modification_time
from bench.utils.hashing import compute_fingerprint, hash_code, hash_file

COMMIT_SEPARATOR = "+git."
"""Precedes the commit in the recorded version of a package that was installed from Git."""


def hash_package(name: str) -> str | None:
    """Return "VERSION DIGEST" for an installed package, or None if it is not installed.

    The digest changes if the installed code is replaced or edited.
    """
    try:
        package = metadata.distribution(name)
    except metadata.PackageNotFoundError:
        return None
    record_lines = sorted((package.read_text("RECORD") or "").splitlines())
    # Scripts, metadata and bytecode differ between environments with the same code.
    code_lines = [
        line for line in record_lines if not re.search(r"^\.\.|\.dist-info/|\.pyc,", line)
    ]
    digest = compute_fingerprint(code_lines, _hash_edited_modules(package, record_lines))
    return f"{package.version} {digest[:12]}"


@cache
def hash_installed_packages() -> dict[str, str]:
    """Return `hash_package` by name, for every package of this virtual environment."""
    names = (package.name for package in metadata.distributions(path=site.getsitepackages()))
    return {name: str(hash_package(name)) for name in names}


def get_installed_version(name: str) -> str:
    """Return a package's version or, if it is from Git, VERSION+git.COMMIT (PEP 610)."""
    package = metadata.distribution(name)
    vcs_info = json.loads(package.read_text("direct_url.json") or "{}").get("vcs_info")
    if not vcs_info:
        return package.version
    return f"{package.version.partition('+')[0]}{COMMIT_SEPARATOR}{vcs_info['commit_id']}"


def _hash_edited_modules(
    package: metadata.Distribution, record_lines: list[str]
) -> list[str | None]:
    """Return the digests of the modules that are newer than RECORD, which installers write last."""
    root, names = str(package.locate_file("")), [line.partition(",")[0] for line in record_lines]
    record_paths = [f"{root}/{name}" for name in names if name.endswith(".dist-info/RECORD")]
    install_time = max(map(get_modification_time, record_paths), default=float("inf"))
    module_paths = (f"{root}/{name}" for name in names if name.endswith(".py"))
    return [hash_file(path) for path in module_paths if get_modification_time(path) > install_time]


def _parse_version(package_digest: str | None) -> str:
    """Return the version in a result of `hash_package`, without a build suffix such as +cpu."""
    return re.split("[ +]", package_digest or "none")[0]


@dataclass
class Dependencies:
    """The files and packages that a model has used. The field names are a stored format."""

    files: dict[str, str | None] = field(default_factory=dict)
    """SHA-256 digests by path. None for a file that the model tried to open and did not find."""
    packages: dict[str, str | None] = field(default_factory=dict)
    """Results of `hash_package` by name."""

    @classmethod
    def merge(cls, parts: Iterable["Dependencies"]) -> "Dependencies":
        """Return the union of `parts`. For a path that is in several, the last digest is kept."""
        merged = cls()
        for part in parts:
            merged.files |= part.files
            merged.packages |= part.packages
        return merged

    def find_conflicting_files(self, other: "Dependencies") -> list[str]:
        """Return the paths of the files that exist in both, with different digests."""
        return sorted(
            path
            for path in self.files.keys() & other.files.keys()
            if len({self.files[path], other.files[path]} - {None}) > 1
        )

    def get_user_files(self) -> dict[str, str]:
        """Return digests by absolute path, for existing files outside the standard directories."""
        digests = {str(Path(path).absolute()): digest for path, digest in self.files.items()}
        standard_directories = get_standard_directories()
        return {
            path: digest
            for path, digest in digests.items()
            if digest and not path.startswith(standard_directories)
        }

    def replace_path_prefixes(self, replacements: Mapping[str, str]) -> "Dependencies":
        """Return a copy with the first matching key of `replacements` replaced in each path."""

        def replace_prefix(path: str) -> str:
            prefix = next((prefix for prefix in replacements if path.startswith(prefix)), "")
            return replacements.get(prefix, "") + path.removeprefix(prefix)

        files = {replace_prefix(path): digest for path, digest in self.files.items()}
        return Dependencies(files, self.packages)


class DependencyVerifier:
    """Compares `Dependencies` with this machine. It hashes each file and package only once."""

    def __init__(self) -> None:
        self._hash_file, self._hash_package = cache(hash_file), cache(hash_package)

    def is_unchanged(self, dependencies: Dependencies) -> bool:
        """Return whether every file and package still has its recorded digest."""
        return all(
            self._hash_file(path) == digest for path, digest in dependencies.files.items()
        ) and all(
            self._hash_package(name) == digest for name, digest in dependencies.packages.items()
        )

    def find_mismatched_files(self, worker_dependencies: Dependencies) -> list[str]:
        """Return the user's files on this machine that were absent or different on a worker."""
        standard_directories = get_standard_directories()
        return [
            path
            for path, digest in worker_dependencies.files.items()
            if not path.startswith(standard_directories)
            and self._hash_file(path) not in (None, digest)
        ]

    def localize_packages(self, worker_dependencies: Dependencies) -> Dependencies:
        """Return a worker's dependencies with the digests of this machine's packages.

        A worker may have another build of a package, such as torch's for CUDA.

        Raises:
            InputError: If the worker has another version of a package.
        """
        local_packages = {name: self._hash_package(name) for name in worker_dependencies.packages}
        for name, digest in worker_dependencies.packages.items():
            worker_version, local_version = map(_parse_version, (digest, local_packages[name]))
            if worker_version != local_version:
                raise InputError(
                    f"a worker has {name} {worker_version}, and this machine has {local_version}. "
                    "Install the same version on both."
                )
        return Dependencies(worker_dependencies.files, local_packages)


@cache
def get_harness_directories() -> tuple[str, ...]:
    """Return the path prefixes of the `bench` package and of the built-in adapters."""
    directories = Path(__file__).parents[1], ModelConfig.find("mean").path.parent
    return tuple(f"{directory}{os.sep}" for directory in directories)


@cache
def get_installation_directories() -> tuple[str, ...]:
    """Return the path prefixes of the standard library and of installed packages."""
    directories = [*site.getsitepackages(), site.getusersitepackages()]
    directories += [name for name in sys.path if name.endswith(("site-packages", "dist-packages"))]
    directories += [sysconfig.get_path(name) for name in ("stdlib", "platstdlib")]
    directories += [sys.prefix] * is_adapter_environment()  # some wheels install into share/
    return tuple(f"{path}{os.sep}" for name in directories for path in (name, Path(name).resolve()))


def get_standard_directories() -> tuple[str, ...]:
    """Return the path prefixes of the harness and of the caches of downloaded weights.

    Every machine has each of them, at the same index of the tuple but possibly at another path.
    """
    cache_home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    huggingface_home = Path(os.environ.get("HF_HOME") or cache_home / "huggingface")
    cache_directories = [
        os.environ.get("HF_HUB_CACHE") or huggingface_home / "hub",
        huggingface_home,
        os.environ.get("TORCH_HOME") or cache_home / "torch",
        cache_home,
        user_cache_path(),
    ]
    cache_prefixes = (f"{Path(directory).expanduser()}{os.sep}" for directory in cache_directories)
    return (*get_harness_directories(), *cache_prefixes)


def is_model_source(path: str) -> bool:
    """Return whether `path` is an adapter or a local module, and not a library or the harness."""
    harness_directory, adapter_directory = get_harness_directories()
    library_prefixes = (*get_installation_directories(), harness_directory, "<")
    return path.startswith(adapter_directory) or not path.startswith(library_prefixes)


def hash_harness() -> str:
    """Return a digest of the source of `bench` and of the built-in adapters."""
    return compute_fingerprint([hash_code(Path(path)) for path in get_harness_directories()])
