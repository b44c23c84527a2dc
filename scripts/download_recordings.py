"""Downloads the EEG recordings of the ranked suites to $BENCH_DATA, without running a model."""

import bench
from bench.datasets.eeg.sources import list_segments
from bench.spec.eeg.task import EegTask
from bench.spec.registry import select_tasks

SUITES = ("core", "core-v1")  # stored submissions and the tests also use version 1


def download_recordings() -> None:
    """Download the files that the tasks of `SUITES` select. Existing files are kept."""
    configs = [
        config
        for suite in SUITES
        for task in select_tasks(suite, domain="eeg").tasks
        if isinstance(task, EegTask)
        for config in (task.train, task.resolved_test)
    ]
    for config in dict.fromkeys(configs):
        list_segments(config, seed=0, download=True)


if __name__ == "__main__":
    try:
        download_recordings()
    except bench.InputError as error:
        raise SystemExit(f"error: {error}") from None
