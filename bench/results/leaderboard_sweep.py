"""Defines the sweeps behind a leaderboard's scaling exponents, and finds them among studies."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache

from bench.results.collection import LeaderboardKey
from bench.results.study_schema import AxisValue, Diagnosis, ScalingVerdict, Sweep
from bench.spec.registry import select_tasks
from bench.spec.task import Task
from bench.utils.text import Interval

SWEEP_SUITE, SWEEP_SUITE_VERSION = "scaling", 2
OUT_OF_DISTRIBUTION = "out of distribution"
"""The name of the series whose fit is the leaderboard's."""
MIN_SIZE_COUNT = 4
_RANKED_SUITE = "core", 2


@dataclass(frozen=True)
class SweepProtocol:
    """The tasks and points that are the same for every entry of one leaderboard.

    Attributes:
        level: The level of the tasks, within the suite `scaling`.
        values_by_axis: The points of the data axis and, for a model without a fit, the context
            axis. The points of the size axis depend on the model.
    """

    level: str
    values_by_axis: Mapping[str, tuple[int, ...]]


_DECODING_PROTOCOL = SweepProtocol("system", {"data": (4, 8, 16, 32, 64)})
SWEEP_PROTOCOLS: dict[tuple[str, str], SweepProtocol] = {
    # The sources of the farther levels are not on the target, and most are limit cycles.
    ("dynamics", "forecast"): SweepProtocol(
        "initial-condition", {"data": (2, 4, 8, 16, 32), "context": (64, 128, 256, 512, 1024)}
    ),
    ("eeg", "decode"): _DECODING_PROTOCOL,
    ("eeg-sim", "decode"): _DECODING_PROTOCOL,
}
"""By domain and task kind."""


@dataclass(frozen=True)
class ScalingSummary:
    """An entry's scaling exponent on one leaderboard.

    Attributes:
        axis: "data", "context" or "size". Exponents are comparable only on one axis.
        exponent: The negative slope of log out-of-distribution loss against log size.
        interval: Its 95% confidence interval, over systems or subjects.
        verdict: The classification of the curve.
        reason: The explanation of `verdict`.
        description: The loss, the range of the axis and the level, as text.
        sweep: The study, with its panels.
    """

    axis: str
    exponent: float
    interval: Interval
    verdict: ScalingVerdict
    reason: str
    description: str
    sweep: Sweep


@cache
def list_sweep_tasks(domain: str, kind: str) -> tuple[Task, ...]:
    """Return the tasks of the sweeps on the leaderboard of `domain` and `kind`."""
    level = SWEEP_PROTOCOLS[domain, kind].level
    return select_tasks(SWEEP_SUITE, domain=domain, kind=kind, level=level).tasks


def follows_protocol(sweep: Sweep) -> bool:
    """Return whether `sweep` has each task of its leaderboard's protocol once at each point."""
    protocol = SWEEP_PROTOCOLS.get((sweep.domain, sweep.kind))
    is_same_suite = (sweep.suite, sweep.suite_version) == (SWEEP_SUITE, SWEEP_SUITE_VERSION)
    if not (protocol and sweep.leaderboard and is_same_suite and len(sweep.axes) == 1):
        return False
    (axis,) = sweep.axes
    actual = [(run.task, run.values.get(axis)) for run in sweep.runs]
    values: set[AxisValue | None] = set(protocol.values_by_axis.get(axis, ()))
    if axis == "size":
        values = {value for _, value in actual}
    tasks = list_sweep_tasks(sweep.domain, sweep.kind)
    expected = {(task.name, value) for task in tasks for value in values}
    return len(values) >= MIN_SIZE_COUNT and len(actual) == len(expected) and {*actual} == expected


def summarize_sweep(sweep: Sweep) -> ScalingSummary | None:
    """Return the exponent of `sweep`, or None if it has none or does not follow the protocol."""
    for panel in sweep.panels if follows_protocol(sweep) else ():
        for series in panel.series:
            if series.name == OUT_OF_DISTRIBUTION and (fit := series.fit) and series.points:
                first, last = (float(series.points[index].x or 0) for index in (0, -1))
                description = (
                    f"out-of-distribution loss from {first:,.0f} to {last:,.0f} {panel.x}, "
                    f"at the {panel.title}"
                )
                estimates = fit.exponent, fit.exponent_ci, fit.verdict, fit.reason
                return ScalingSummary(sweep.axes[0], *estimates, description, sweep)
    return None


def get_scaling_summary(
    studies: Iterable[Sweep | Diagnosis], key: LeaderboardKey, axis: str | None = None
) -> ScalingSummary | None:
    """Return an entry's exponent on the leaderboard `key`, or None if it has no sweep for it.

    Sweeps of another suite, seed, set of values or set of tasks are ignored.

    Args:
        studies: The entry's studies.
        key: The leaderboard. Only those of the current `core` have exponents.
        axis: "size" for the size sweep. By default "data" or, for a model without a fit, "context".
    """
    if (key.suite, key.suite_version) != _RANKED_SUITE:
        return None
    summaries = {
        summary.axis: summary
        for study in studies
        if isinstance(study, Sweep)
        and (study.domain, study.kind, study.seed) == (key.domain, key.kind, key.seed)
        and (summary := summarize_sweep(study))
    }
    return summaries.get(axis) if axis else summaries.get("data") or summaries.get("context")
