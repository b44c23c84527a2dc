"""Console tables over systems: the profile of task groups, and the long-term metrics."""

from collections.abc import Iterator

from bench.cli.output import print_table
from bench.cli.score_tables import TextLine, format_values, print_lines, stack_intervals
from bench.cli.task_tables import format_task_label
from bench.reporting.formatting import FormattedValue
from bench.reporting.leaderboard import OVERALL, REFERENCE, Cell, Leaderboard, Row
from bench.reporting.long_term import (
    LABELS,
    LongTermSummary,
    LongTermValues,
    list_task_values,
    select_columns,
)
from bench.results.long_term import FINAL_ATTRACTORS
from bench.results.schema import Result
from bench.utils.text import format_count


def _format_scores(cell: Cell) -> list[FormattedValue | None]:
    return list(map(FormattedValue.from_score, (cell.score, cell.reference, cell.change)))


def _iter_deficit_lines(leaderboard: Leaderboard[Row], column: str) -> Iterator[TextLine]:
    deficits = leaderboard.compute_deficits(column)
    values = [FormattedValue.from_score(deficits.get(row.name)) for row in leaderboard.rows]
    yield from stack_intervals("minus the best", values)


def iter_skill_lines(leaderboard: Leaderboard[Row], column: str, label: str) -> Iterator[TextLine]:
    """Yield each model's skill in `column`, and its paired difference from the best model's."""
    skills = [FormattedValue.from_score(row.cells[column].score) for row in leaderboard.rows]
    yield from stack_intervals(label, skills)
    yield from _iter_deficit_lines(leaderboard, column)


def _iter_profile_lines(leaderboard: Leaderboard[Row], columns: list[str]) -> Iterator[TextLine]:
    rows = leaderboard.rows
    has_shared_references = all(
        row.shared_reference or not any(cell.reference for cell in row.cells.values())
        for row in rows
    )
    if has_shared_references:
        shared_references = [FormattedValue.from_score(row.shared_reference) for row in rows]
        yield from stack_intervals(REFERENCE, shared_references)
    for column in columns:
        skills, references, changes = zip(
            *(_format_scores(row.cells[column]) for row in rows), strict=True
        )
        if column == columns[-1]:
            yield from stack_intervals(column, skills)
        else:
            yield format_values(column, skills)
        if not has_shared_references:
            yield format_values(f"  {REFERENCE}", references)
        yield from stack_intervals("  change", changes)
    yield from _iter_deficit_lines(leaderboard, OVERALL)
    for column in leaderboard.overlap_free_columns:
        yield from iter_skill_lines(leaderboard, column, column)


def print_profile(leaderboard: Leaderboard[Row]) -> None:
    """Print the skill, the reference and the change at each level of task groups, and overall."""
    rows, levels = leaderboard.rows, leaderboard.levels
    columns = [*levels, OVERALL] if len(levels) > 1 else levels
    title = f"Skill over {format_count(leaderboard.count_units(), 'system')}"
    if len(rows) > 1:
        print_lines(title, rows, _iter_profile_lines(leaderboard, columns))
        return
    columns += leaderboard.overlap_free_columns
    print_table(
        [title, "under the shift", REFERENCE, "change"],
        ([name, *(v or "-" for v in _format_scores(rows[0].cells[name]))] for name in columns),
        first_numeric_column=1,
    )


def _print_long_term_tasks(results: list[Result]) -> None:
    """Print one model's long-term metrics for each task, with their floors in parentheses."""
    has_one_level = len({result.level for result in results}) == 1  # a label omits the level
    rows = {
        format_task_label(result) if has_one_level else result.task: values
        for result, values in zip(results, list_task_values(results), strict=True)
    }
    names, has_final_attractor = select_columns(rows.values())
    fraction_names = FINAL_ATTRACTORS[:1] if has_final_attractor else ()

    def format_cells(values: LongTermValues) -> Iterator[str]:
        for name in names:
            value, floor = values.get(name), values.get_floor(name)
            yield f"{value.value_text} ({floor.value_text})" if value and floor else "-"
        for name in fraction_names:
            yield values[name].value_text if name in values else "-"

    headings = (LABELS[name].replace(" ", "\n") for name in (*names, *fraction_names))
    print_table(
        ["Long term (floor)", *headings],
        ([label, *format_cells(values)] for label, values in rows.items()),
        first_numeric_column=1,
    )


def _iter_long_term_lines(rows: list[LongTermValues]) -> Iterator[TextLine]:
    for name in select_columns(rows).metric_names:
        yield from stack_intervals(LABELS[name], [values.get(name) for values in rows])
        yield format_values("  floor", [values.get_floor(name) for values in rows])
    for name in FINAL_ATTRACTORS:
        yield format_values(LABELS[name], [values.get(name) for values in rows])


def print_long_term_tables(leaderboard: Leaderboard[Row], summary: LongTermSummary) -> None:
    """Print the long-term metrics of each model and, for one model on groups, of each task."""
    rows = leaderboard.rows
    if len(rows) == 1 and (leaderboard.has_groups or leaderboard.is_zero_shot):
        _print_long_term_tasks(
            [r for r in rows[0].results.values() if r.task in summary.task_names]
        )
    title = "Long-term metrics\n" + summary.description.replace(", ", "\n")
    print_lines(title, rows, _iter_long_term_lines([summary.rows[row] for row in rows]))
