"""Lists, measures and deletes the virtual environments in the cache."""

import re
import shutil
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from bench.execution.environments.virtual_environment import PROJECT_NAME, VirtualEnvironment
from bench.utils.cache import get_cache_directory


def _is_environment(directory: Path) -> bool:
    """$BENCH_CACHE may also hold the user's files, and their own virtual environments."""
    with suppress(OSError):
        if re.fullmatch("[0-9a-f]{24}", directory.name) and not directory.is_symlink():
            return PROJECT_NAME.encode() in (directory / "pyproject.toml").read_bytes()
    return False


def list_environments() -> list[VirtualEnvironment]:
    """Return the environments that were built for adapters and reviews, complete or not."""
    directories = sorted((get_cache_directory() / "environments").glob("*"))
    return [VirtualEnvironment(path) for path in directories if _is_environment(path)]


def measure_environment(environment: VirtualEnvironment) -> int:
    """Return the size of its files in bytes, including those that uv hard-linked."""
    byte_count = 0
    for path in environment.directory.rglob("*"):
        with suppress(FileNotFoundError):  # a concurrent build's temporary file
            byte_count += path.stat().st_size if path.is_file() and not path.is_symlink() else 0
    return byte_count


def delete_environment(environment: VirtualEnvironment) -> None:
    """Delete an environment, after any build of it has finished."""
    with FileLock(environment.lock_path):
        environment.freeze_path.unlink(missing_ok=True)  # so an interruption leaves it incomplete
        with suppress(FileNotFoundError):
            shutil.rmtree(environment.directory)
