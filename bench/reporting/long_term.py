"""The long-term metrics and `fidelity` of tasks and of leaderboards, each beside its floor."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from bench.metrics.registry import AUXILIARY_METRICS, METRICS
from bench.reporting.formatting import FormattedValue
from bench.reporting.leaderboard import OVERALL, Leaderboard, Row, RowT
from bench.reporting.tables import Table, TableCell
from bench.results.long_term import (
    FINAL_ATTRACTORS,
    FLOORS,
    LONG_TERM_METRICS,
    get_metric_value,
    score_long_term,
    select_rollouts,
)
from bench.results.schema import Result
from bench.results.weights import is_eeg_group

FINAL_ATTRACTOR_LABEL = AUXILIARY_METRICS["fidelity.ends_on"].label
LABELS = {
    name: f"{FINAL_ATTRACTOR_LABEL}: {name.rpartition('.')[2]}"
    if name in FINAL_ATTRACTORS
    else {**METRICS, **AUXILIARY_METRICS}[name].label
    for name in LONG_TERM_METRICS
}
_DYNAMICS_NOTE = (
    "Fidelity compares the test forecasts with the attractor, and the other long-term metrics a "
    "long rollout with the truth. Lower is better, and a floor is the value for a true trajectory. "
    f"{FINAL_ATTRACTOR_LABEL} is the fraction of forecasts that end on the test (target) "
    "attractor, the train (source) attractor, any other one, or none."
)
_EEG_NOTE = (
    "On EEG, fidelity is the distance between the distributions of the forecast and the recorded "
    "test samples. Lower is better, and the floor is its value for the true continuations."
)


class LongTermValues(dict[str, FormattedValue]):
    """The values that apply, by their name in `LONG_TERM_METRICS`."""

    @classmethod
    def from_result(cls, result: Result) -> Self:
        values = {name: get_metric_value(result, name) for name in LONG_TERM_METRICS}
        return cls(
            (name, FormattedValue(value, result.get_interval(name)))
            for name, value in values.items()
            if value is not None
        )

    @classmethod
    def from_results(cls, results: Sequence[Result]) -> Self:
        """Aggregate one model's `results`."""
        scores = {name: score_long_term(results, name) for name in LONG_TERM_METRICS}
        return cls(
            (name, FormattedValue(score.mean, score.interval))
            for name, score in scores.items()
            if score
        )

    def get_floor(self, name: str) -> FormattedValue | None:
        return self.get(FLOORS[name])

    def format_final_attractors(self) -> str:
        """Return the nonzero fractions, as in 'test 75%, none 25%'."""
        return ", ".join(
            f"{name.rpartition('.')[2]} {self[name].value:.0%}"
            for name in FINAL_ATTRACTORS
            if name in self and round(self[name].value, 2)
        )


def list_task_values(results: Iterable[Result]) -> list[LongTermValues]:
    """Return the values of each of `results`. None are shown in an EEG group."""
    return [LongTermValues() if is_eeg_group(r) else LongTermValues.from_result(r) for r in results]


class LongTermColumns(NamedTuple):
    """The columns of a table: metrics with a floor, and then the final attractor."""

    metric_names: list[str]
    has_final_attractor: bool


def select_columns(rows: Iterable[LongTermValues]) -> LongTermColumns:
    """Return the columns that have a value in any of `rows`."""
    names = {name for values in rows for name in values}
    metric_names = [name for name in FLOORS if name in names]
    return LongTermColumns(metric_names, not names.isdisjoint(FINAL_ATTRACTORS))


def build_long_term_table(
    title: str,
    headings: Sequence[str],
    rows: Sequence[tuple[Sequence[str], LongTermValues]],
    names: Sequence[str] = LONG_TERM_METRICS,
) -> Table | None:
    """Return the labels of `rows` under `headings`, and their values of `names`, if any exist."""
    if not (names := [name for name in names if any(name in values for _, values in rows)]):
        return None
    cells: list[list[TableCell]] = [[*labels, *map(values.get, names)] for labels, values in rows]
    return Table(title, [*headings, *(LABELS[name] for name in names)], cells)


@dataclass(frozen=True)
class LongTermSummary:
    """The long-term values of a leaderboard's rows, over the same tasks.

    Attributes:
        task_names: The tasks with a rollout or, without any, those of the attractor level, or all.
        description: Their level, and the length of the forecasts that `fidelity` compares.
        rows: The values of each row. They are empty if the row lacks a task, or failed on one.
        note: The definitions of the values.
    """

    task_names: list[str]
    description: str
    rows: dict[Row, LongTermValues]
    note: str

    @classmethod
    def from_leaderboard(cls, leaderboard: Leaderboard[RowT]) -> Self | None:
        """Return None if no row has a value, and for EEG groups, whose forecasts are too short."""
        if leaderboard.has_eeg_groups:
            return None
        columns = leaderboard.columns
        results = [
            result
            for column in (*leaderboard.levels, OVERALL)
            for row in leaderboard.rows
            for result in row.list_complete_results(columns[column])
        ]
        task_names = list(dict.fromkeys(result.task for result in select_rollouts(results)))
        task_names = task_names or columns.get("attractor", columns[OVERALL])
        rows: dict[Row, LongTermValues] = {
            row: LongTermValues.from_results(row.list_complete_results(task_names))
            for row in leaderboard.rows
        }
        if not any(rows.values()):
            return None
        shown = [result for result in results if result.task in task_names]
        note = _EEG_NOTE if any(r.domain.startswith("eeg") for r in shown) else _DYNAMICS_NOTE
        return cls(task_names, _describe_forecasts(shown, leaderboard.levels), rows, note)


def _describe_forecasts(results: Sequence[Result], levels: Sequence[str]) -> str:
    """Return a text such as 'attractor level, fidelity over 256 steps'."""
    lengths = sorted({result.fidelity.steps for result in results if result.fidelity})
    bounds = sorted({*lengths[:1], *lengths[-1:]})
    steps = f"fidelity over {' to '.join(map(str, bounds))} steps"
    shown_levels = [level for level in levels if any(result.level == level for result in results)]
    return f"{shown_levels[0]} level, {steps}" if len(shown_levels) == 1 else steps
