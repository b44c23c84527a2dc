"""The worker's commands that load, describe and prepare a model.

A command is a generator, so that the executor receives each `Step` when it starts.
"""

import platform
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec

from bench.errors import InputError, InvalidOutputError
from bench.execution.dependencies import (
    Dependencies,
    get_installed_version,
    hash_installed_packages,
)
from bench.execution.worker.dependency_tracker import DependencyTracker
from bench.execution.worker.forking import can_fork, iterate_in_fork, mark_torch_threads_fork_safe
from bench.execution.worker.messages import LOADING, Step
from bench.execution.worker.preloading import Preloader
from bench.models.devices import probe_device
from bench.models.info import ModelInfo, inspect_model, resolves_revision
from bench.models.loading import ModelConfig
from bench.models.roles import Adapter
from bench.models.user_modules import describe_error
from bench.utils.hashing import compute_fingerprint

preloader = Preloader()
_dependency_tracker: DependencyTracker | None = None


def get_dependency_tracker(model: ModelConfig) -> DependencyTracker:
    """Return this process's tracker. The first call installs it, before any user code runs."""
    global _dependency_tracker
    if _dependency_tracker is None:
        _dependency_tracker = DependencyTracker(model, lambda: preloader.is_loading)
        if model.has_user_code:
            preloader.install()
        if b"torch.set_num_threads" in model.source:
            mark_torch_threads_fork_safe()
    return _dependency_tracker


def format_step_error(step: Step, error: BaseException, model: ModelConfig) -> str:
    """Return the message for an `error` in `step`, with its line if the adapter raised it."""
    is_harness_error = isinstance(error, InvalidOutputError | InputError)
    cause = error if is_harness_error else describe_error(error, model.path.parent)
    return f"{step.name} failed: {cause}"


def list_roles(model: ModelConfig) -> Iterator[Step | str]:
    """Yield the name of each role that the adapter's file implements."""
    yield LOADING
    get_dependency_tracker(model)
    yield from model.load_adapter_classes()


def describe_model(model: ModelConfig) -> Iterator[Step | ModelInfo]:
    """Yield the model's `ModelInfo`."""
    yield LOADING
    get_dependency_tracker(model)
    if resolves_revision(model.load_adapter_class()):  # it may query the hub, or download weights
        yield Step("resolving the checkpoint", grace_seconds=float("inf"))
    model_info = inspect_model(model)
    yield _add_environment(model_info) if model.requirements else model_info


def _add_environment(model_info: ModelInfo) -> ModelInfo:
    """The driver cannot compare these packages with its own, so they are part of the cache key."""
    digests = hash_installed_packages()
    versions = {name: get_installed_version(name) for name in digests}
    versions["python"] = platform.python_version()
    return replace(
        model_info,
        digest=compute_fingerprint(model_info.digest, digests, versions),
        environment_versions=dict(sorted(versions.items())),
    )


def _find_device_errors(device: str) -> Iterator[str]:
    if error := probe_device(device):
        yield f"the device '{device}' cannot be used: {str(error).splitlines()[0]}"


def prepare_model(model: ModelConfig) -> Iterator[Step]:
    """Check the device and call the adapter's `prepare`, without a timeout."""
    yield Step("preparing", grace_seconds=float("inf"))
    get_dependency_tracker(model)
    adapter_class = model.load_adapter_class()
    if model.device != "cpu" and find_spec("torch"):  # an environment for JAX has none
        import_module("torch")
        find_errors = partial(_find_device_errors, model.device)
        # In a fork, since a worker that has initialized the GPU can no longer fork.
        for message in list(iterate_in_fork(find_errors) if can_fork() else find_errors()):
            raise InputError(message)
    if adapter_class.prepare is not Adapter.prepare:
        try:
            model.build(seed=0).prepare()
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            step = Step(f"preparing {adapter_class.card.name}")
            raise InputError(format_step_error(step, error, model)) from None


def get_dependencies(model: ModelConfig) -> Iterator[Dependencies]:
    """Yield the files and packages that the model has used so far."""
    yield get_dependency_tracker(model).collect_dependencies()
