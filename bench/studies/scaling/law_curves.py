"""Computes the curves, laws and findings of a sweep over data, size or context from its runs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bench.results.aggregation import Score, score_results
from bench.results.leaderboard_sweep import OUT_OF_DISTRIBUTION
from bench.results.schema import Result
from bench.results.study_schema import AxisValue, Panel, ScalingFit, Series, Sweep, build_point
from bench.spec.levels import LEVELS
from bench.studies.scaling.axes import compute_axis_coordinate
from bench.studies.scaling.bootstrap_law import fit_bootstrap_law
from bench.studies.scaling.intrinsic_dimension import describe_intrinsic_dimension
from bench.studies.scaling.model_selection import (
    describe_scaling_fit,
    fit_scaling_law,
    try_fit_scaling_law,
)
from bench.utils.text import format_with_interval

_LOSS_LABELS = {"loss_id": "in distribution", "loss_ood": OUT_OF_DISTRIBUTION}


@dataclass(frozen=True)
class _GridCell:
    """The results of one level at one value of each axis."""

    coordinates: tuple[float, ...]
    units: tuple[str, ...]
    results: list[Result]

    def compute_score(self, metric: str) -> Score | None:
        return score_results(self.results, metric)


def _build_cells(sweep: Sweep, level: str) -> list[_GridCell]:
    """Return the cells of `level`, sorted by coordinates.

    Grid points with equal coordinates, as when a task has fewer trials than requested, give one
    cell.
    """
    results_by_point: dict[tuple[AxisValue, ...], list[Result]] = defaultdict(list)
    for run in sweep.runs:
        if run.result.level == level:
            results_by_point[tuple(run.values[axis] for axis in sweep.axes)].append(run.result)
    cells: dict[tuple[float, ...], _GridCell] = {}
    for point, results in results_by_point.items():
        items = zip(sweep.axes, point, strict=True)
        coordinates, units = zip(
            *(compute_axis_coordinate(*item, results) for item in items), strict=True
        )
        cells.setdefault(coordinates, _GridCell(coordinates, units, results))
    return [cells[key] for key in sorted(cells)]


def _build_series(sweep: Sweep, name: str, cells: list[_GridCell], metric: str) -> list[Series]:
    """Return a series along the first axis for each value of the second. A loss gets a law."""
    series = []
    for other_coordinates in sorted({cell.coordinates[1:] for cell in cells}):
        row = [cell for cell in cells if cell.coordinates[1:] == other_coordinates]
        scores = [score for cell in row if (score := cell.compute_score(metric))]
        if len(scores) < len(row):
            continue
        sizes, units, fit = [cell.coordinates[0] for cell in row], row[0].units, None
        points = list(map(build_point, sizes, scores))
        if metric in _LOSS_LABELS and sweep.leaderboard:
            fit = fit_bootstrap_law(sizes, scores, units[0])
        elif metric in _LOSS_LABELS:
            fit = try_fit_scaling_law(points, units[0], sweep.threshold)
        label = f"{name}, {other_coordinates[0]:,.0f} {units[1]}" if other_coordinates else name
        series.append(Series(name=label, points=points, fit=fit))
    return series


def _build_panel(title: str, y: str, cells: list[_GridCell], series: list[Series]) -> Panel:
    return Panel(title=title, x=cells[0].units[0], y=y, logarithmic=True, series=series)


def _fit_joint_law(cells: list[_GridCell], threshold: float) -> ScalingFit:
    coordinates_by_axis = zip(*(cell.coordinates for cell in cells), strict=True)
    sizes = dict(zip(cells[0].units, coordinates_by_axis, strict=True))
    losses = [score.mean for cell in cells if (score := cell.compute_score("loss_ood"))]
    return fit_scaling_law(sizes, losses, threshold)


def _describe_gap_change(level: str, cells: Sequence[_GridCell]) -> list[str]:
    """Return one finding, or none if the level has no gap."""
    first_gap, last_gap = cells[0].compute_score("gap"), cells[-1].compute_score("gap")
    if not (first_gap and last_gap):
        return []
    change = last_gap - first_gap
    return [
        f"{level}: the gap goes from {first_gap.mean:z.2f} to {last_gap.mean:z.2f}, "
        f"by {format_with_interval(change.mean, change.interval, '+z.2f')}"
    ]


def compute_law_curves(sweep: Sweep) -> Sweep:
    """Return `sweep` with the `panels`, `gaps`, `joint` and `findings` that its runs give."""
    loss_panels, gap_panels, findings = [], [], []
    joint_fits: dict[str, ScalingFit] = {}
    for level in LEVELS:
        if not (cells := _build_cells(sweep, level)):
            continue
        loss_series = [
            series
            for metric, label in _LOSS_LABELS.items()
            for series in _build_series(sweep, label, cells, metric)
        ]
        loss_panels.append(_build_panel(f"{level} level", "loss", cells, loss_series))
        if gap_series := _build_series(sweep, "gap", cells, "gap"):
            gap_panels.append(_build_panel(f"{level} level, gap", "gap", cells, gap_series))
        reported_fits = {
            series.name: series.fit for series in loss_series if series.fit or not sweep.leaderboard
        }
        if len(sweep.axes) == 2:
            joint_fits[level] = _fit_joint_law(cells, sweep.threshold)
            reported_fits = {OUT_OF_DISTRIBUTION: joint_fits[level]}
        findings += [
            f"{level}, {label}: {describe_scaling_fit(fit)}" for label, fit in reported_fits.items()
        ]
        findings += _describe_gap_change(level, cells)
    if sweep.intrinsic_dimension:
        findings.append(describe_intrinsic_dimension(sweep.intrinsic_dimension))
    return sweep.model_copy(
        update={
            "panels": loss_panels,
            "gaps": gap_panels,
            "joint": joint_fits,
            "findings": findings,
        }
    )
