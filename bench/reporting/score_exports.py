"""The site's files of aggregates: leaderboard.csv, scores.csv, units.csv and subjects.csv."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from bench.reporting.formatting import FormattedValue
from bench.reporting.leaderboard import OVERALL, Cell
from bench.reporting.site_labels import format_leaderboard_id, get_verification_status
from bench.reporting.submission_leaderboard import SubmissionLeaderboard, SubmissionRow
from bench.reporting.tables import Table, TableCell, format_csv, format_flag
from bench.results.collection import LeaderboardKey
from bench.results.score import Score
from bench.submissions.reader import Submission

_SCORE_HEADINGS = ("skill", "skill_reference", "skill_change")
_LEADERBOARD_HEADINGS = (
    *("leaderboard", "suite", "suite_version", "domain", "kind", "seed", "archived"),
    *("model", "rank", "tied_with", "significance_rank"),
    *(
        name + suffix
        for name in (*_SCORE_HEADINGS, "win_rate", "gap", "horizon", "scaling_exponent")
        for suffix in ("", "_low", "_high")
    ),
    *("scaling_verdict", "scaling_axis"),
    *("gap_tasks", "horizon_censored_tasks", "tasks", "failed_tasks"),
    *("parameters", "cost_seconds", "cost_normalized", "model_types", "base_model"),
    *("transductive", "external", "pretraining_overlap", "verification", "not_ranked_because"),
)


def _list_estimate_fields(score: Score | None) -> list[float | None]:
    return [score.mean, *(score.interval or (None, None))] if score else [None] * 3


def _list_leaderboard_fields(
    names: Mapping[Submission, str], leaderboard: SubmissionLeaderboard, row: SubmissionRow
) -> list[TableCell]:
    """Return the values of `_LEADERBOARD_HEADINGS`."""
    key, cell, scaling, cost = leaderboard.key, row.cells[OVERALL], row.scaling, row.cost
    scores = cell.score, cell.reference, cell.change, row.win_rate, row.gap, row.horizon
    return [
        *(format_leaderboard_id(key), key.suite, key.suite_version, key.domain, key.kind, key.seed),
        *(format_flag(key.is_archived), names[row.submission], cell.rank),
        "; ".join(names[other.submission] for other in leaderboard.rows if other in cell.tied_rows),
        cell.significance_rank,
        *(field for score in scores for field in _list_estimate_fields(score)),
        *([scaling.exponent, *scaling.interval] if scaling else [None] * 3),
        *([scaling.verdict, scaling.axis] if scaling else [None] * 2),
        len(row.gap_results) if row.gap else None,
        row.censored_task_count if row.horizon else None,
        *(cell.task_count, row.failure_count, row.parameter_count),
        *([cost.seconds, format_flag(cost.is_normalized)] if cost else [None] * 2),
        "; ".join(row.model_types),
        names[row.base_row.submission] if row.base_row else None,
        *(format_flag(row.is_transductive), format_flag(row.is_external)),
        "; ".join(row.pretraining_overlap),
        get_verification_status(row.submission).label,
        "; ".join(row.ineligibility_reasons + row.missing_task_reasons),
    ]


def format_leaderboard_csv(
    names: Mapping[Submission, str], leaderboards: Sequence[SubmissionLeaderboard]
) -> str:
    """Return one row for each submission and leaderboard, with the values of the main table."""
    rows = [
        _list_leaderboard_fields(names, leaderboard, row)
        for leaderboard in leaderboards
        for row in leaderboard.rows
    ]
    return format_csv(Table("Leaderboard", _LEADERBOARD_HEADINGS, rows))


def _iter_unit_fields(cell: Cell) -> Iterator[list[TableCell]]:
    """Yield the name, the fraction of the score, the skill and the reference of each unit."""
    if not (score := cell.score):
        return
    weights = score.weights or dict.fromkeys(score.by_system, 1.0)
    total = sum(weights.values())
    for unit, skills in score.by_system.items():
        reference = fmean(cell.reference.by_system[unit]) if cell.reference else None
        yield [unit, weights[unit] / total, fmean(skills), reference]


def format_units_csv(
    names: Mapping[Submission, str], leaderboards: Sequence[SubmissionLeaderboard]
) -> str:
    """Return one row for each submission, column of a leaderboard, and system or subject."""
    rows: list[list[TableCell]] = [
        [leaderboard_id, names[row.submission], column, *fields]
        for leaderboard in leaderboards
        for leaderboard_id in [format_leaderboard_id(leaderboard.key)]
        for row in leaderboard.rows
        for column, cell in row.cells.items()
        for fields in _iter_unit_fields(cell)
    ]
    headings = ["leaderboard", "model", "column", "unit", "weight", "skill", "skill_reference"]
    return format_csv(Table("Units", headings, rows))


def _iter_cells(
    leaderboard: SubmissionLeaderboard, row: SubmissionRow
) -> Iterator[tuple[str | None, str, Cell]]:
    """Yield the task group (None for all ranked tasks), the column and the cell."""
    yield from ((None, column, cell) for column, cell in row.cells.items())
    for group in leaderboard.eeg_groups.ranked:
        yield from ((group.name, column, cell) for column, cell in group.cells[row].items())


def format_scores_csv(
    names: Mapping[Submission, str], leaderboards: Sequence[SubmissionLeaderboard]
) -> str:
    """Return one row for each submission and column of a leaderboard, and of an EEG group."""
    rows: list[list[TableCell]] = [
        [
            *(names[row.submission], *leaderboard.key, group, column, cell.task_count, cell.rank),
            *map(FormattedValue.from_score, (cell.score, cell.reference, cell.change)),
            format_leaderboard_id(leaderboard.key),
        ]
        for leaderboard in leaderboards
        for row in leaderboard.rows
        for group, column, cell in _iter_cells(leaderboard, row)
        if cell.score
    ]
    headings = ["model", *LeaderboardKey._fields, "task_group", "column", "tasks", "rank"]
    return format_csv(Table("Scores", [*headings, *_SCORE_HEADINGS, "leaderboard"], rows))


def format_subjects_csv(leaderboards: Sequence[SubmissionLeaderboard]) -> str:
    """Return each subject's fraction of the overall score of each EEG leaderboard."""
    rows: list[list[TableCell]] = [
        [*leaderboard.key, subject, weight]
        for leaderboard in leaderboards
        for subject, weight in sorted(leaderboard.subject_weights.items())
    ]
    return format_csv(Table("Subjects", [*LeaderboardKey._fields, "subject", "weight"], rows))
