"""Lists and describes tasks, models and dynamical systems, as JSON-compatible dictionaries.

Heavy modules are imported inside the functions that need them, so that listing tasks is fast.
"""

from collections.abc import Mapping, Sequence
from contextlib import closing
from copy import deepcopy
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from bench.datasets.dynamics.attractors.precomputed import find_entry
from bench.errors import DivergenceError, InputError
from bench.spec.dynamics.catalog import (
    Attractor,
    get_system_name,
    load_attractor_catalog,
    load_system_families,
)
from bench.spec.dynamics.configuration import DynamicsConfig
from bench.spec.kinds import TASK_KINDS
from bench.spec.registry import NameOrPath, load_task, select_tasks
from bench.spec.yaml_loader import format_validation_errors


def list_tasks(suite: NameOrPath = "core", **filters: Any) -> list[dict[str, Any]]:
    """List the tasks of a suite that match the filters.

    Args:
        suite: A built-in suite's name, or a suite's YAML file.
        **filters: `task`, `level`, `shift`, `domain` and `kind`, as in `run`.

    Returns:
        One dictionary per task, with `name` (also as `task`), `domain`, `kind`, `level`, `shift`,
            `confounds`, `series`, `task_group`, the test `systems`, the number of test `windows` of
            a forecast task, and the flags `switch`, `control` and `ranked`.

    Raises:
        InputError: If the suite or a filter is invalid, or if no task matches.
    """
    selection = select_tasks(suite, **filters)
    return [
        {
            "name": task.name,
            "task": task.name,
            **task.model_dump(include={"domain", "kind", "level", "shift", "confounds", "series"}),
            "task_group": task.task_group,
            "systems": task.test_systems,
            "windows": selection.suite.get_window_count(task) if task.kind == "forecast" else None,
            "switch": task.switch is not None,
            "control": task.is_control,
            "ranked": not task.is_unranked,
        }
        for task in selection.tasks
    ]


def show_task(name: NameOrPath) -> dict[str, Any]:
    """Return the complete specification of a task.

    Args:
        name: A built-in task's name, or a task's YAML file.

    Returns:
        Every field, including defaults. Saved as YAML, it is a valid task file.

    Raises:
        InputError: If the task is unknown or its file is invalid.
    """
    return load_task(name).model_dump(mode="json")


def list_models(**filters: Any) -> list[dict[str, Any]]:
    """List the built-in models that can run at least one of the selected tasks.

    Args:
        **filters: `suite`, `task`, `level`, `shift`, `domain` and `kind`, as in `run`.

    Returns:
        One dictionary per model, with the fields of its `ModelCard`, its `roles`, and whether it is
            `fitted` on training data.

    Raises:
        InputError: If a filter is invalid, or if no task matches.
    """
    from bench.models.discovery import list_built_in_names
    from bench.models.loading import ModelConfig

    tasks = select_tasks(**filters).tasks
    accepted_roles = {role for task in tasks for role in TASK_KINDS[task.kind].roles}
    records = []
    for name in list_built_in_names():
        classes_by_role = ModelConfig.find(name).load_adapter_classes()
        if matching_roles := [role for role in classes_by_role if role in accepted_roles]:
            adapter_class = classes_by_role[matching_roles[0]]
            requires_fit = adapter_class.requires_fit({})
            if not (requires_fit and all(task.is_zero_shot for task in tasks)):
                fields = {"roles": list(classes_by_role), "fitted": requires_fit}
                records.append(adapter_class.card.model_dump() | fields)
    return records


def show_model(name: NameOrPath) -> dict[str, Any]:
    """Describe a model. Its adapter is imported in a subprocess.

    Args:
        name: A built-in model's name, or an adapter's `.py` file.

    Returns:
        The fields of its `ModelCard`, its `roles`, the flags `fitted` and `any_channels`, its
            `options` with their defaults, and `missing_for_a_rank`: the card fields that a ranked
            submission still needs.

    Raises:
        InputError: If the model is unknown or its adapter cannot be loaded.
    """
    from bench.execution.process_executor import ProcessExecutor
    from bench.models.loading import ModelConfig

    model = ModelConfig.find(name)
    with closing(ProcessExecutor(timeout=60)) as executor:
        roles = executor.list_roles(model)
        infos = [executor.describe(replace(model, role=role)) for role in roles]
    return {
        **infos[0].card.model_dump(),
        "roles": roles,
        "fitted": infos[0].requires_fit,
        "any_channels": infos[0].any_channels,
        "options": {key: value for info in infos for key, value in info.option_defaults.items()},
        "missing_for_a_rank": infos[0].card.missing,
    }


def list_systems(suite: NameOrPath | None = None, **filters: Any) -> list[dict[str, Any]]:
    """List every built-in dynamical system or, given any argument, the selected test systems.

    Args:
        suite: A built-in suite's name, or a suite's YAML file. With filters, the default is `core`.
        **filters: `task`, `level`, `shift`, `domain` and `kind`, as in `run`.

    Returns:
        One dictionary per system, with its `name`, its `family`, and the names of its
            `attractor_sets` in the catalog of coexisting attractors.

    Raises:
        InputError: If the suite or a filter is invalid, or if no task matches.
    """
    families, catalog = load_system_families(), load_attractor_catalog()
    names = list(families)
    if suite or any(filters.values()):
        tasks = select_tasks(suite or "core", **filters).tasks
        names = sorted(
            {name for task in tasks if task.domain == "dynamics" for name in task.test_systems}
        )
    return [
        {
            "name": name,
            "family": families.get(name),
            "attractor_sets": [
                set_name for set_name in catalog if catalog[set_name].system == name
            ],
        }
        for name in names
    ]


def _resolve_attractor(system: str, parameters: Mapping[str, float] | None) -> Attractor:
    try:
        config = DynamicsConfig.model_validate({"system": system, "parameters": parameters or {}})
        return config.resolve_attractor()
    except ValidationError as error:
        message = " ".join(format_validation_errors(error))
        raise InputError(message.removeprefix("system.0: ")) from None


def _summarize_statistics(fields: Mapping[str, Any]) -> dict[str, Any]:
    names = ("kind", "lyapunov", "lyapunov_error", "period", "interval", "step")
    return {name: fields[name] for name in names}


def _load_statistics_fields(attractor: Attractor) -> Mapping[str, Any]:
    """Return the fields of `AttractorStatistics`. A shipped entry needs no integration."""
    if entry := find_entry(attractor):
        return dict(entry["statistics"])
    from bench.datasets.dynamics.attractors.lookup import get_statistics

    return vars(get_statistics(attractor))


def _load_parameters(attractor: Attractor) -> dict[str, Any]:
    if entry := find_entry(attractor):
        return dict(entry["parameters"])
    from bench.datasets.dynamics.attractors.lookup import get_parameters

    return get_parameters(attractor)


def show_system(name: str, parameters: Mapping[str, float] | None = None) -> dict[str, Any]:
    """Describe the attractor that a system reaches from its default initial condition.

    Args:
        name: A built-in system's name, or `FILE.py:Class`.
        parameters: Values that override the system's default parameters.

    Returns:
        The system's `name`, `family` and `parameters`; the attractor's `kind`, largest `lyapunov`
            exponent with its `lyapunov_error`, `period`, sampling `interval` and integration
            `step`, in the system's time unit; its `channels` with their standard deviations
            `sigma`; and, without `parameters`, the statistics of each coexisting attractor under
            `catalogue`. If the trajectory diverges, its transient is described instead.

    Raises:
        InputError: If the system or a parameter is unknown.
    """
    attractor = _resolve_attractor(name, parameters)
    try:
        statistics = _load_statistics_fields(attractor)
        measurements = _summarize_statistics(statistics) | {
            "channels": list(statistics["channels"]),
            "sigma": list(map(float, statistics["sigma"])),
        }
    except DivergenceError as error:
        from bench.datasets.dynamics.attractors.lookup import describe_transient

        measurements = describe_transient(attractor, error)
    coexisting_attractors = [
        {
            "set": set_name,
            "attractor": number,
            **_summarize_statistics(_load_statistics_fields(attractor_set.get_attractor(number))),
        }
        for set_name, attractor_set in load_attractor_catalog().items()
        if attractor_set.system == attractor.system and not parameters
        for number in attractor_set.attractors
    ]
    return {
        "name": get_system_name(attractor.system),
        "family": load_system_families().get(attractor.system),
        "parameters": deepcopy(_load_parameters(attractor)),
        **measurements,
        "catalogue": coexisting_attractors,
    }


def find_attractors(
    system: str,
    parameters: Mapping[str, float] | None = None,
    *,
    box: Sequence[float] | None = None,
    starts: int = 64,
    seed: int = 0,
) -> list[dict[str, Any]]:
    """Find the attractors that a system reaches from random initial conditions.

    Args:
        system: A built-in system's name, or `FILE.py:Class`.
        parameters: Values that override the system's default parameters.
        box: The minimum and maximum of every coordinate of an initial condition. By default it
            extends twice as far as the system's default initial condition.
        starts: The number of initial conditions.
        seed: The seed of the initial conditions.

    Returns:
        One dictionary per attractor, with `kind`, `lyapunov`, `lyapunov_error`, `period`,
            `interval` and `step` as in `show_system`; `share`, the fraction of the initial
            conditions that reach it; and a `point` on it, for a task's `attractor.point`.

    Raises:
        InputError: If the system or a parameter is unknown, or if `box` or `starts` is invalid.
    """
    from bench.datasets.dynamics.attractors.search import search_attractors

    results = search_attractors(_resolve_attractor(system, parameters), box, starts, seed)
    return [
        {
            **_summarize_statistics(vars(result.statistics)),
            "share": result.start_count / starts,
            "point": list(result.attractor.point or ()),
        }
        for result in results
    ]
