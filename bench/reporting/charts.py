"""The charts of the front page, as SVG that can be inlined, takes the page's theme and is filtered.

This module computes the coordinates, in pixels. The markup is in leaderboard/site/charts.html.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from jinja2 import Template
from matplotlib.ticker import MaxNLocator

from bench.reporting.formatting import typeset_interval, typeset_number
from bench.reporting.leaderboard import OVERALL, REFERENCE
from bench.reporting.site_labels import COLUMN_TITLES, format_leaderboard_name
from bench.reporting.submission_leaderboard import SubmissionLeaderboard, SubmissionRow
from bench.reporting.templates import create_environment
from bench.results.score import Score
from bench.submissions.reader import Submission
from bench.utils.text import format_count

WIDE, NARROW = 820, 360
"""The chart widths for a desktop and for a phone."""
_COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00")  # Okabe-Ito
_LEFT, _TOP, _BOTTOM = 44, 50, 290
_LEGEND_WIDTH, _LINE_HEIGHT = 200, 20
_CHARACTER_WIDTH, _MAX_LABEL_LENGTH = 6.5, 22


@dataclass(frozen=True)
class _Axis:
    """A linear map from the range of `ticks` to the pixels from `start` to `end`."""

    ticks: Sequence[float]
    start: float
    end: float

    def to_pixel(self, value: float) -> float:
        fraction = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + fraction * (self.end - self.start), 1)


class _Marker(NamedTuple):
    x: float
    y: float
    bounds: list[float]
    """The y coordinates of the confidence interval, if there is one."""
    tooltip: str


class _Series(NamedTuple):
    label: str
    color: str
    markers: list[_Marker]
    slug: str = ""
    """Identifies the row that the page's filters hide together with the series."""
    label_position: tuple[float, float] | None = None


def _build_y_axis(scores: Sequence[Score]) -> _Axis:
    values = [0.0, *(value for s in scores for value in (s.mean, *(s.interval or ())))]
    locator = MaxNLocator(6, steps=[1, 2, 5, 10])
    ticks = locator.tick_values(min(values), max(*values, min(values) + 0.1))
    return _Axis([round(float(tick), 6) for tick in ticks], _BOTTOM, _TOP)


def _build_marker(x: float, y_axis: _Axis, score: Score, label: str) -> _Marker:
    interval = f" ({typeset_interval(score.interval)})" if score.interval else ""
    bounds = [y_axis.to_pixel(bound) for bound in score.interval or ()]
    tooltip = f"{label}: {typeset_number(score.mean)}{interval}"
    return _Marker(round(x, 1), y_axis.to_pixel(score.mean), bounds, tooltip)


def _format_row_label(row: SubmissionRow) -> str:
    is_long = len(row.name) > _MAX_LABEL_LENGTH
    name = row.name[: _MAX_LABEL_LENGTH - 1] + "…" if is_long else row.name
    return name + " †" * bool(row.pretraining_overlap) + " ‡" * row.is_transductive


def _list_footnotes(rows: Sequence[SubmissionRow]) -> list[str]:
    marks = {
        "† pretraining overlap": any(row.pretraining_overlap for row in rows),
        "‡ transductive": any(row.is_transductive for row in rows),
    }
    return [mark for mark, applies in marks.items() if applies]


@cache
def _load_template() -> Template:
    return create_environment().get_template("site/charts.html")


def _render_chart(y_axis: _Axis, **context: object) -> str:
    y_ticks = [(y_axis.to_pixel(tick), f"{tick:zg}".replace("-", "−")) for tick in y_axis.ticks]
    return _load_template().render(left=_LEFT, bottom=_BOTTOM, y_ticks=y_ticks, **context)


def _get_profile(leaderboard: SubmissionLeaderboard, row: SubmissionRow) -> dict[str, Score]:
    """Return the plotted score by level: the change on EEG groups, and otherwise the skill."""
    cells = {level: row.cells[level] for level in leaderboard.levels}
    if leaderboard.has_eeg_groups:
        return {level: cell.change for level, cell in cells.items() if cell.change}
    scores = {REFERENCE: row.shared_reference} | {k: cell.score for k, cell in cells.items()}
    return {level: score for level, score in scores.items() if score}


def plot_profile(leaderboard: SubmissionLeaderboard, width: int = WIDE) -> str | None:
    """Plot the five leading models from the reference out to the system level.

    Commitments are omitted. Levels are joined only if they share their test samples. EEG groups
    differ in difficulty, so they show the change from the reference.

    Returns:
        A standalone SVG, or None if there are no levels or no row has a score for one.
    """
    rows = [row for row in leaderboard.ranked_rows if not row.base_row][: len(_COLORS)]
    profiles = [_get_profile(leaderboard, row) for row in rows]
    if not any(profiles):
        return None
    levels = [REFERENCE] * any(REFERENCE in profile for profile in profiles) + leaderboard.levels
    is_wide = width > NARROW
    right = width - (_LEGEND_WIDTH if is_wide else 4)
    step = (right - _LEFT) / len(levels)
    x_by_level = {level: _LEFT + step * (index + 0.5) for index, level in enumerate(levels)}
    y_axis = _build_y_axis([score for profile in profiles for score in profile.values()])
    is_joined = leaderboard.has_groups and not leaderboard.has_eeg_groups
    spacing = step * (0.05 if is_joined else 0.12)
    legend_x, legend_y = (right + 30, _TOP + 24) if is_wide else (_LEFT, _BOTTOM + 76)
    series = []
    for index, (row, profile) in enumerate(zip(rows, profiles, strict=True)):
        offset = (index - (len(rows) - 1) / 2) * spacing  # no interval hides another
        markers = [
            _build_marker(x_by_level[level] + offset, y_axis, score, f"{row.name}, {level}")
            for level, score in profile.items()
        ]
        label = f"{row.rank}. {_format_row_label(row)}"
        position = legend_x, legend_y + index * _LINE_HEIGHT
        series.append(_Series(label, _COLORS[index], markers, label_position=position))
    quantity = "Change in skill from the reference" if leaderboard.has_eeg_groups else "Skill"
    footnotes, footnote_y = _list_footnotes(rows), legend_y + len(rows) * _LINE_HEIGHT + 4
    if missing_count := len(leaderboard.missing_built_in_models):
        footnotes.append(f"{format_count(missing_count, 'built-in model')} not ranked")
    return _render_chart(
        y_axis,
        width=width,
        height=max(_BOTTOM + 44, footnote_y + 14 * len(footnotes)),
        right=right,
        title=format_leaderboard_name(leaderboard.key),
        subtitle=f"{quantity}, with 95% confidence intervals",
        x_ticks=[(x, COLUMN_TITLES.get(k, "Reference").split()) for k, x in x_by_level.items()],
        series=series,
        is_joined=is_joined,
        legend=(legend_x, legend_y - _LINE_HEIGHT, "By overall rank"),
        footnotes=footnotes,
        footnote_position=(legend_x, footnote_y),
    )


def _position_labels(
    markers: Sequence[_Marker], labels: Sequence[str], right: float
) -> list[tuple[float, float] | None]:
    """Return the start of each label beside its marker, or None if it would overlap something."""
    boxes = [(marker.x - 4, marker.x + 4, marker.y) for marker in markers]
    positions: list[tuple[float, float] | None] = []
    for marker, label in zip(markers, labels, strict=True):
        length = len(label) * _CHARACTER_WIDTH
        candidates = (
            (x, marker.y + shift)
            for shift in (0, -10, 10)
            for x in (marker.x + 8, marker.x - 8 - length)
            if _LEFT <= x <= right - length
            and not any(
                start < x + length and x < end and abs(y - marker.y - shift) < 12
                for start, end, y in boxes
            )
        )
        positions.append(position := next(candidates, None))
        if position:
            boxes.append((position[0], position[0] + length, position[1]))
    return positions


def plot_cost(
    leaderboard: SubmissionLeaderboard, slugs: Mapping[Submission, str], width: int = WIDE
) -> str | None:
    """Plot overall skill against cost, for the ranked rows whose costs are comparable.

    Returns:
        A standalone SVG, or None for fewer than two such rows.
    """
    points = [
        (row, math.log10(max(seconds, 1e-3)), score)  # times are stored in milliseconds
        for row in leaderboard.ranked_rows
        if (seconds := leaderboard.get_cost_sort_key(row)) is not None
        and (score := row.cells[OVERALL].score)
    ]
    if len(points) < 2:
        return None
    rows, log_costs, scores = zip(*points, strict=True)
    exponents = range(math.floor(min(log_costs)), math.floor(max(log_costs)) + 2)
    x_axis, y_axis = _Axis(exponents, _LEFT + 16, width - 28), _build_y_axis(scores)
    markers = [
        _build_marker(x_axis.to_pixel(log_cost), y_axis, score, row.name)
        for row, log_cost, score in points
    ]
    labels = list(map(_format_row_label, rows))
    positions = _position_labels(markers, labels, width)
    is_normalized = rows[0].cost and rows[0].cost.is_normalized
    return _render_chart(
        y_axis,
        width=width,
        height=_BOTTOM + 56,
        right=width - 4,
        title="Overall skill against cost",
        subtitle="CPU time per task, on the reference core"
        if is_normalized
        else "Time per task, not normalized across machines",
        x_ticks=[(x_axis.to_pixel(exponent), [f"{10**exponent:g} s"]) for exponent in exponents],
        series=[
            _Series(label, _COLORS[0], [marker], slugs[row.submission], position)
            for row, label, marker, position in zip(rows, labels, markers, positions, strict=True)
        ],
        is_joined=False,
        legend=None,
        footnotes=_list_footnotes(rows),
        footnote_position=(_LEFT, _BOTTOM + 38),
    )
