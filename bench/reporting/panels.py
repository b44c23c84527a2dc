"""The data of the plots of a leaderboard: skill by level, error by lead time, loss by severity."""

from collections.abc import Mapping, Sequence

from bench.reporting.eeg_groups import GroupProfile
from bench.reporting.leaderboard import LEVEL_AXIS, REFERENCE, Row
from bench.results.aggregation import score_results
from bench.results.collection import Results
from bench.results.schema import Result
from bench.results.score import Score
from bench.results.study_schema import Panel, Point, Series, build_point


def _build_level_panel(
    title: str,
    y: str,
    scores: Sequence[tuple[str, Mapping[str, Score | None]]],
    is_joined: bool = True,
) -> Panel:
    series = [
        Series(
            name=name,
            points=[build_point(x, score) for x in LEVEL_AXIS if (score := by_level.get(x))],
            joined=is_joined,
        )
        for name, by_level in scores
    ]
    return Panel(title=title, x="level", y=y, series=series)


def build_skill_panel(rows: Sequence[tuple[str, Row]]) -> Panel:
    """Return skill against level, with one series for each pair of a name and a row.

    A series starts at its reference skill, if all its levels have the same one.
    """
    scores = [
        (name, {k: cell.score for k, cell in row.cells.items()} | {REFERENCE: row.shared_reference})
        for name, row in rows
    ]
    return _build_level_panel("Skill at each level of shift", "skill", scores)


def build_change_panel(rows: Sequence[tuple[str, Row]], is_joined: bool) -> Panel:
    """Like `build_skill_panel`, for the change from the reference. It needs task groups.

    `is_joined` should be false if the levels cover different groups, as on EEG.
    """
    scores = [(name, {k: cell.change for k, cell in row.cells.items()}) for name, row in rows]
    return _build_level_panel(
        "Change in skill from the reference", "change in skill", scores, is_joined
    )


def build_group_panel(group: GroupProfile, rows: Sequence[tuple[str, Row]]) -> Panel:
    """Like `build_change_panel`, within one EEG group."""
    scores = [
        (name, {k: cell.change for k, cell in group.cells[row].items()}) for name, row in rows
    ]
    return _build_level_panel(f"{group.name}: change from the reference", "change in skill", scores)


def _compute_lead_time_errors(results: list[Result]) -> list[Point]:
    leads = {lead for result in results for fold in result.folds for lead in fold.by_lead}
    return [
        build_point(lead, score)
        for lead in sorted(leads)
        if lead > 0 and (score := score_results(results, lead))
    ]


def build_lead_time_panel(title: str, results_by_series: Mapping[str, list[Result]]) -> Panel:
    """Return forecast error against lead time. Results without lead times give no series."""
    series = [
        Series(name=name, points=points)
        for name, results in results_by_series.items()
        if (points := _compute_lead_time_errors(results))
    ]
    return Panel(title=title, x="lead", y="error", logarithmic=True, series=series)


def build_severity_panels(results: Results, rows: Sequence[tuple[str, Row]]) -> list[Panel]:
    """Return loss against severity for each graded shift, with one series per name and row."""
    curves_by_model = {name: results.curves(row.name) for name, row in rows}
    shift_names = {
        name
        for curves in curves_by_model.values()
        for name, points in curves.items()
        if len(points) > 1
    }

    def build_series(model: str, shift_name: str) -> Series:
        curve = curves_by_model[model].get(shift_name, [])
        points = [build_point(point.severity, point.loss, point.task) for point in curve]
        return Series(name=model, points=points)

    return [
        Panel(
            title=name,
            x="severity",
            y="loss",
            series=[build_series(model, name) for model in curves_by_model],
        )
        for name in sorted(shift_names)
    ]
