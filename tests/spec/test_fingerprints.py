"""Task fingerprints match those of the stored submissions, and ignore new optional fields."""

import json
from pathlib import Path

import pytest

from bench.spec.base import Spec
from bench.spec.dynamics.configuration import DynamicsConfig
from bench.spec.dynamics.observation import NoiseConfig
from bench.spec.dynamics.task import DynamicsTask
from bench.spec.hashed_fields import ALWAYS_HASHED_FIELDS
from bench.spec.kinds import DOMAINS, KINDS
from bench.spec.registry import select_tasks
from bench.spec.sensors import Sensors

SUBMISSIONS_DIRECTORY = Path(__file__).parents[2] / "submissions"
TASK_DATA = {
    "name": "task",
    "kind": "forecast",
    "domain": "dynamics",
    "level": "noise",
    "train": {"system": "Lorenz", "noise": {"strength": 0.01}},
    "test": {"noise": {"strength": 0.1}},
}


class ExtendedNoise(NoiseConfig):
    added: int = 0


class ExtendedConfig(DynamicsConfig):
    noise: ExtendedNoise = ExtendedNoise()
    added: int = 0


class ExtendedTask(DynamicsTask):
    train: ExtendedConfig
    test: ExtendedConfig
    added: int = 0


def find_subclasses(base):
    for subclass in base.__subclasses__():
        yield subclass
        yield from find_subclasses(subclass)


def test_every_stored_result_has_the_fingerprint_of_its_current_task():
    suites = ("full", "core", "quick", "zero-shot")
    fingerprints = {task.name: task.fingerprint for s in suites for task in select_tasks(s).tasks}
    paths = SUBMISSIONS_DIRECTORY.glob("*/results/**/*.json")
    results = [json.loads(path.read_bytes()) for path in paths]
    assert {result["kind"] for result in results} == set(KINDS) - {"estimate"}
    assert {result["domain"] for result in results} == set(DOMAINS)
    stored = {(result["task"], result["provenance"]["task"]) for result in results}
    assert stored <= fingerprints.items()


def test_the_listed_classes_and_fields_exist():
    select_tasks("core")  # imports all task schemas
    classes = {subclass.__name__: subclass for subclass in [Sensors, *find_subclasses(Spec)]}
    for class_name, field_names in ALWAYS_HASHED_FIELDS.items():
        assert set(field_names.split()) <= classes[class_name].model_fields.keys(), class_name


@pytest.mark.parametrize("overrides", [{}, {"added": 0}], ids=["omitted", "explicit default"])
def test_a_new_optional_field_changes_no_fingerprint(overrides):
    expected = DynamicsTask.model_validate(TASK_DATA).fingerprint
    assert ExtendedTask.model_validate(TASK_DATA | overrides).fingerprint == expected


def test_each_value_of_a_new_field_has_its_own_fingerprint():
    train, test = TASK_DATA["train"], TASK_DATA["test"]
    variants = [
        {},
        {"added": 1},
        {"train": train | {"added": 1}},
        {"train": train | {"added": 1}, "test": test | {"added": 0}},
        {"train": train | {"noise": {"strength": 0.01, "added": 1}}},
        {"test": {"noise": {"strength": 0.1, "added": 1}}},
    ]
    tasks = [ExtendedTask.model_validate(TASK_DATA | variant) for variant in variants]
    assert len({task.fingerprint for task in tasks}) == len(variants)


def test_new_fields_are_ignored_inside_lists_and_mappings():
    class Container(Spec):
        sequence: tuple[NoiseConfig, ...]
        mapping: dict[str, NoiseConfig]

    class ExtendedContainer(Spec):
        sequence: tuple[ExtendedNoise, ...]
        mapping: dict[str, ExtendedNoise]

    data = {"sequence": [{"strength": 1}], "mapping": {"key": {"strength": 2}}}
    assert ExtendedContainer(**data).fingerprint == Container(**data).fingerprint
