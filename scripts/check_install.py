"""Runs every built-in model, and one task of each kind, with the installed package and libraries.

Usage: python scripts/check_install.py [--random-weights MODEL...] [--skip MODEL...]
"""

import argparse
import subprocess
import sys
from tempfile import TemporaryDirectory

from bench.models.discovery import list_built_in_names

# `bench check` uses synthetic arrays, so these cover the data libraries. The oracle needs a task.
_SMOKE_COMMANDS = (
    "run --model oracle --model parrot --suite quick --task a3-newton-leipnik/1-to-2",
    "run --model riemann --task eeg-sim/imagery-new-run --jobs 2",
    "run --model ols --task kepler",
    "run --model s4d --set steps=5 --task periodic-16",
    "report runs",
)


def build_commands(random_weights: list[str], skipped: list[str]) -> list[str]:
    checks = [
        f"check {name}" + " --set weights=random" * (name in random_weights)
        for name in list_built_in_names()
        if name not in ("oracle", *skipped)
    ]
    return [*checks, *_SMOKE_COMMANDS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--random-weights", "--skip"):
        parser.add_argument(option, nargs="+", default=[], choices=list_built_in_names())
    arguments = parser.parse_args()
    failures = []
    with TemporaryDirectory() as working_directory:
        for command in build_commands(arguments.random_weights, arguments.skip):
            print(f"$ bench {command}", flush=True)
            argv = [sys.executable, "-m", "bench", *command.split()]
            if subprocess.run(argv, cwd=working_directory).returncode:
                failures.append(f"failed: bench {command}")
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
