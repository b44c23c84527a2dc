"""The data of the comparison page. Scores are formatted here, so that they are rounded once."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

from bench.reporting.formatting import (
    FormattedValue,
    typeset_difference,
    typeset_interval,
    typeset_number,
)
from bench.reporting.leaderboard import OVERALL
from bench.reporting.long_term import LABELS
from bench.reporting.site_labels import (
    format_column_title,
    format_leaderboard_id,
    format_leaderboard_name,
)
from bench.reporting.submission_leaderboard import SubmissionLeaderboard, SubmissionRow
from bench.results.score import Score
from bench.submissions.reader import Submission

_Rows = Sequence[tuple[SubmissionLeaderboard, SubmissionRow]]


def _format_estimate(value: FormattedValue | Score | None) -> list[str]:
    """Return the texts of the value and of its interval, or an empty list for None."""
    value = FormattedValue.from_score(value) if isinstance(value, Score) else value
    return [typeset_number(value.value), typeset_interval(value.interval)] if value else []


def _format_difference(first: Score, second: Score, low: float, high: float) -> list[Any]:
    """Return the texts of the difference and its interval, and its sign: 0 for a tie, or None."""
    text = typeset_number(first.mean - second.mean)
    if math.isnan(low):
        return [text, "", None]
    return [text, typeset_difference((low, high)), (low > 0) - (high < 0)]


def _build_secondary_tables(
    leaderboard: SubmissionLeaderboard, row: SubmissionRow
) -> dict[str, dict[str, list[str]]]:
    """Return the scores other than skill, by table title and row label."""
    tables: dict[str, dict[str, FormattedValue | Score | None]] = {
        title: {format_column_title(name): getattr(cell, field) for name, cell in row.cells.items()}
        for title, field in (("Reference skill", "reference"), ("Change in skill", "change"))
    }
    for group in leaderboard.eeg_groups.ranked:
        cell = group.cells[row][OVERALL]
        for title, score in (("Skill by group", cell.score), ("Change by group", cell.change)):
            tables.setdefault(title, {})[group.name] = score
    if summary := leaderboard.long_term:
        values = summary.rows[row]
        tables[f"Long-term metrics: {summary.description}"] = {LABELS[k]: values[k] for k in values}
    return {
        title: {label: _format_estimate(value) for label, value in lines.items() if value}
        for title, lines in tables.items()
        if any(lines.values())
    }


def _build_column_data(
    leaderboard: SubmissionLeaderboard,
    row: SubmissionRow,
    column: str,
    slugs: Mapping[Submission, str],
) -> dict[str, Any]:
    cell, (rows, intervals) = row.cells[column], leaderboard.paired_intervals[column]
    pairs = zip(rows, intervals[rows.index(row)].tolist(), strict=True) if row in rows else ()
    return {
        "title": format_column_title(column),
        "skill": _format_estimate(cell.score),
        "rank": cell.rank,
        "differences": {
            slugs[other.submission]: _format_difference(cell.score, other_score, *interval)
            for other, interval in pairs
            if cell.score and (other_score := other.cells[column].score)
        },
    }


def find_default_partner(rows: _Rows) -> Submission | None:
    """Return the submission to compare with: the best other one on the first shared leaderboard."""
    others = (
        other.submission
        for leaderboard, row in rows
        for other in sorted(leaderboard.rows, key=lambda candidate: bool(candidate.base_row))
        if other is not row
    )
    return next(others, None)


def format_comparison_script(name: str, rows: _Rows, slugs: Mapping[Submission, str]) -> str:
    """Return one submission's data for compare.js, as JSONP: a file:// page cannot fetch JSON.

    Args:
        name: The submission's display name.
        rows: Its row on each leaderboard.
        slugs: The URL slug of every submission.
    """
    flags = {
        " (transductive)": any(row.is_transductive for _, row in rows),
        " (external)": any(row.is_external for _, row in rows),
    }
    data = {
        "slug": slugs[rows[0][1].submission],
        "name": name + "".join(flag for flag, applies in flags.items() if applies),
        "leaderboards": {
            format_leaderboard_id(leaderboard.key): {
                "title": format_leaderboard_name(leaderboard.key),
                "archived": leaderboard.key.is_archived,
                "caveats": row.list_caveats()
                + [f"{name} is not ranked: {reason}." for reason in row.ineligibility_reasons],
                "columns": [_build_column_data(leaderboard, row, c, slugs) for c in row.cells],
                "tables": _build_secondary_tables(leaderboard, row),
                "tasks": {task: result.skill for task, result in row.results.items()},
            }
            for leaderboard, row in rows
        },
    }
    return f"receive({json.dumps(data, separators=(',', ':'))});\n"
