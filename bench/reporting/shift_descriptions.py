"""Describes a task's shift in words, from the differences between its two configurations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from bench.reporting.formatting import format_ranks
from bench.spec.dynamics.configuration import DynamicsConfig, InitialConditions
from bench.spec.dynamics.observation import NoiseConfig, SensorConfig
from bench.spec.dynamics.task import DynamicsTask
from bench.spec.eeg.configuration import Artifacts, EegConfig
from bench.spec.eeg.task import LEVEL_BY_FIELD, EegTask
from bench.spec.extrapolation import AnnotationTask, RegressionTask
from bench.spec.task import Task
from bench.submissions.audit import load_suite_tasks

_MAX_LISTED_SYSTEMS = 3
_EEG_FACTORS = {
    "group": "subject group",
    "dose": "dose of the simulated drug",
    "hardware": "headset",
    "lost": "lost channels",
}
_PLURAL_FACTORS = {
    *("initial conditions", "subjects", "sessions", "runs"),
    *("channels", "lost channels", "artifacts"),
}
_EEG_EMPTY_VALUES = {
    **dict.fromkeys(("subjects", "sessions", "runs", "channels"), "all"),
    **dict.fromkeys(("lost", "drug"), "none"),
}
_HELD_OUT_VALUES = {
    "subjects": ("the other subjects", "one held-out subject"),
    "runs": ("the subject's other runs", "one held-out run"),
}
_STARTS = {
    "basin": "uniform within {size:g} σ in the basin",
    "random": "{size:g} σ off the attractor in a random direction",
    "stable": "{size:g} σ off the attractor along the stable direction",
    "unstable": "{size:g} σ off the attractor along the unstable direction",
}


class FactorChange(NamedTuple):
    """One factor that differs between the splits. A secondary one is a confound, or is implied."""

    factor: str
    train: str
    test: str
    is_secondary: bool = False


@dataclass(frozen=True)
class ShiftDescription:
    """The shift of one task.

    Attributes:
        sentence: What changes, and from which value to which.
        changes: Every factor that differs, starting with those in `sentence`.
        split_names: The names of the training and the test split, by "train" and "test".
    """

    sentence: str
    changes: list[FactorChange]
    split_names: dict[str, str]


def _join_words(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _format_number(value: float) -> str:
    return f"{value:.6g}".replace("-", "−")


def _format_ids(ids: Sequence[str]) -> str:
    return format_ranks(map(int, ids)) if all(map(str.isdecimal, ids)) else ", ".join(ids)


def _describe_noise(noise: NoiseConfig) -> str:
    parts = {
        f"Gaussian noise of {noise.strength:g} σ": noise.strength,
        f"a correlation of {noise.colour:g} between consecutive samples": noise.colour,
        f"a correlation of {noise.correlation:g} between channels": noise.correlation,
        f"spikes of {noise.outlier_size:g} σ in {100 * noise.outliers:g}% of the values": (
            noise.outliers
        ),
    }
    return _join_words([text for text, applies in parts.items() if applies]) or "none"


def _describe_sensor(sensor: SensorConfig) -> str:
    parts = {
        f"mixing of {100 * sensor.mixing:g}% from the next channel": sensor.mixing,
        f"tanh saturation of strength {sensor.saturation:g}": sensor.saturation,
        f"a gain of {_format_number(sensor.gain)}": sensor.gain != 1,
        f"an offset of {_format_number(sensor.offset)} σ": sensor.offset,
        f"the loss of {_join_words([f'channel {name}' for name in sensor.lost])}": sensor.lost,
        f"downsampling by {sensor.downsample}": sensor.downsample > 1,
    }
    return _join_words([text for text, applies in parts.items() if applies]) or "none"


def _describe_starts(starts: InitialConditions) -> str:
    text = _STARTS.get(starts.kind, "on the attractor").format(size=starts.size)
    return f"points {text}" + ", in an independent draw" * bool(starts.draw)


def _describe_attractor(config: DynamicsConfig) -> str:
    attractor = config.resolve_attractor()
    if attractor.catalog_entry:
        return f"number {attractor.number} ({attractor.catalog_entry.kind})"
    point = ", ".join(map(_format_number, attractor.point or ()))
    return f"the one reached from ({point})" if point else "the default one"


def _describe_systems(config: DynamicsConfig) -> str:
    if len(config.system) > _MAX_LISTED_SYSTEMS:
        return f"{len(config.system)} systems ({', '.join(config.system[:2])}, …)"
    return _join_words(config.system)


def _iter_dynamics_changes(task: DynamicsTask) -> Iterator[FactorChange]:
    train, test = configs = task.train, task.resolved_test
    if train.system != test.system:
        yield FactorChange("system", _describe_systems(train), _describe_systems(test))
    elif train.parameters != test.parameters:
        for name in train.parameters | test.parameters:
            values = [config.parameters.get(name) for config in configs]
            before, after = ("its default" if v is None else _format_number(v) for v in values)
            yield FactorChange(f"parameter {name} of {test.system[0]}", before, after)
    elif train.attractor != test.attractor:
        factor = f"attractor of {test.system[0]}"
        yield FactorChange(factor, _describe_attractor(train), _describe_attractor(test))
    for factor, level, (before, after) in (
        ("initial conditions", "initial-condition", [_describe_starts(c.starts) for c in configs]),
        ("sensor distortion", "noise", [_describe_sensor(c.sensor) for c in configs]),
        ("observation noise", "noise", [_describe_noise(c.noise) for c in configs]),
    ):
        yield FactorChange(factor, before, after, is_secondary=level != task.level)


def _describe_artifacts(artifacts: Artifacts) -> str:
    parts = {
        f"blinks of {artifacts.blinks:g} µV": artifacts.blinks,
        f"muscle bursts of {artifacts.muscle:g} µV": artifacts.muscle,
        f"line noise of {artifacts.line:g} µV at {artifacts.line_frequency:g} Hz": artifacts.line,
        f"impedance drift of {artifacts.drift:g} in log gain": artifacts.drift,
    }
    return _join_words([text for text, applies in parts.items() if applies]) or "none"


def _describe_eeg_field(config: EegConfig, field: str) -> str:
    value = config.dataset_name if field == "dataset" else getattr(config, field)
    if isinstance(value, Artifacts):
        return _describe_artifacts(value)
    if isinstance(value, float):
        return _format_number(value)
    if field == "state" and value in ("open", "closed"):
        return f"eyes {value}"
    text = _format_ids(value) if isinstance(value, tuple) else value
    return text or _EEG_EMPTY_VALUES.get(field, "any")


def _iter_eeg_changes(task: EegTask) -> Iterator[FactorChange]:
    configs, changed_fields = (task.train, task.resolved_test), task.changed_fields
    implied_fields = {"subjects"} if {"dataset", "species"} & changed_fields else set()
    for field, level in LEVEL_BY_FIELD.items():
        if field not in changed_fields:
            continue
        before, after = (_describe_eeg_field(config, field) for config in configs)
        is_held_out = task.leaves_subjects_out if field == "subjects" else before == after
        if is_held_out and not (implied_fields or "sessions" in changed_fields):
            before, after = _HELD_OUT_VALUES.get(field, (before, after))
        is_secondary = level != task.level or field in implied_fields
        yield FactorChange(_EEG_FACTORS.get(field, field), before, after, is_secondary)


def _format_bounds(bounds: tuple[float | None, float | None]) -> str:
    low, high = (None if bound is None else f"{bound:.3g}".replace("-", "−") for bound in bounds)
    return f"[{low or '−∞'}, {high or '∞'})"


def _iter_changes(task: Task) -> Iterator[FactorChange]:
    if isinstance(task, DynamicsTask):
        yield from _iter_dynamics_changes(task)
    elif isinstance(task, EegTask):
        yield from _iter_eeg_changes(task)
    elif isinstance(task, RegressionTask):
        for name, bounds in task.train.inputs.items():
            test_bounds = _format_bounds(task.test_box[name])
            yield FactorChange(f"range of {name}", _format_bounds(bounds), test_bounds)
    elif isinstance(task, AnnotationTask):
        test_length, genomes = task.test.length or task.train.length, list(task.test.genomes)
        yield FactorChange("sequence length", str(task.train.length), f"{test_length}")
        yield FactorChange("genome", task.train.genome or "", _join_words(genomes))


def _format_clause(change: FactorChange) -> str:
    factor, train, test, _ = change
    if (train, test) in _HELD_OUT_VALUES.values():
        return f"the model is fitted on {train}, and tested on {test}"
    verb = "change" if factor in _PLURAL_FACTORS else "changes"
    return f"the {factor} {verb} from {train} to {test}"


def describe_shift(task: Task) -> ShiftDescription:
    """Return the differences between the training and the test configuration of a built-in task."""
    if isinstance(task, DynamicsTask) and task.is_zero_shot:
        sentence = (
            "Nothing shifts within a context. The model is not fitted, and forecasts "
            f"{_describe_systems(task.test)} from the context alone."
        )
        return ShiftDescription(sentence, [], {"test": "Context"})
    changes = [change for change in _iter_changes(task) if change.train != change.test]
    changes.sort(key=lambda change: change.is_secondary)
    text = ", and ".join(_format_clause(change) for change in changes if not change.is_secondary)
    names = ("Source", "Target") if task.task_group else ("Training", "Test")
    return ShiftDescription(
        f"{text[:1].upper()}{text[1:]}.", changes, {"train": names[0], "test": names[1]}
    )


@cache
def describe_suite_task(
    suite: str | None, version: int | None, name: str
) -> ShiftDescription | None:
    """Return the shift of the task `name`, or None if this release's suite does not have it."""
    suite_tasks = load_suite_tasks(suite, version)
    return describe_shift(suite_tasks[name][0]) if name in suite_tasks else None
