"""The tables of users' own metrics, for the console and the report."""

import math

from bench.reporting.formatting import DEFAULT_DECIMALS, FormattedValue
from bench.reporting.leaderboard import OVERALL, Leaderboard, Row
from bench.reporting.tables import Table, TableCell
from bench.results.custom_metrics import (
    CustomMetricVersion,
    list_custom_metrics,
    score_custom_metric,
)
from bench.results.schema import Result
from bench.utils.text import Interval

_NON_FINITE = "not finite"
_MAX_DECIMALS = 10


def _format_value(value: float, interval: Interval | None) -> FormattedValue:
    """Show at least two significant digits, since the metric's scale is unknown."""
    magnitude = max(map(abs, (value, *(interval or ()))))
    decimals = 1 - math.floor(math.log10(magnitude)) if magnitude else 0
    return FormattedValue(value, interval, min(max(decimals, DEFAULT_DECIMALS), _MAX_DECIMALS))


def _build_task_cell(result: Result | None, metric: CustomMetricVersion) -> TableCell:
    if not (values := result and metric.get_values(result)):
        return result.status if result and result.status != "ok" else None
    return _NON_FINITE if values.value is None else _format_value(values.value, values.interval)


def _build_table(leaderboard: Leaderboard[Row], label: str, metric: CustomMetricVersion) -> Table:
    rows = leaderboard.rows

    def build_mean_cell(row: Row, column: str) -> TableCell:
        if not row.cells[column].score:  # the model lacks some of the column's tasks
            return None
        score = score_custom_metric(leaderboard.list_results(row, column), metric)
        return _format_value(score.mean, score.interval) if score else None

    tasks = sorted({task for row in rows for task in row.results})
    lines: list[list[TableCell]] = [
        [task, *(_build_task_cell(row.results.get(task), metric) for row in rows)] for task in tasks
    ]
    columns = [*leaderboard.levels, OVERALL] if len(leaderboard.levels) > 1 else [OVERALL]
    for column in columns if len(tasks) > 1 and leaderboard.columns[OVERALL] else ():
        name = OVERALL if column == OVERALL else f"{column} level"
        lines.append([name, *(build_mean_cell(row, column) for row in rows)])
    names = (row.name + " (external)" * row.is_external for row in rows)
    return Table(f"Custom metric {label}", ["task", *names], lines)


def build_custom_metric_tables(leaderboard: Leaderboard[Row]) -> list[Table]:
    """Return a table for each metric: a row per task and level, and a column per model."""
    results = [result for row in leaderboard.rows for result in row.results.values()]
    return [_build_table(leaderboard, *item) for item in list_custom_metrics(results).items()]
