"""Recomputes a stored sweep from its runs or, without any, its laws from its points."""

from bench.results.study_schema import Panel, Series, Sweep
from bench.studies.scaling.axes import CALIBRATION_AXIS, TARGET_AXIS
from bench.studies.scaling.calibration_axis import compute_calibration_curves
from bench.studies.scaling.law_curves import compute_law_curves
from bench.studies.scaling.model_selection import try_fit_scaling_law
from bench.studies.scaling.target_axis import compute_target_sweep


def _refit_series(series: Series, panel: Panel) -> Series:
    if series.fit is None:
        return series
    fit = try_fit_scaling_law(series.points, panel.x, series.fit.threshold)
    return series.model_copy(update={"fit": fit})


def refit_sweep(sweep: Sweep) -> Sweep:
    """Return `sweep` with everything recomputed that follows from its stored measurements."""
    if not sweep.runs:
        panels = [
            panel.model_copy(update={"series": [_refit_series(s, panel) for s in panel.series]})
            for panel in sweep.panels
        ]
        return sweep.model_copy(update={"panels": panels})
    if sweep.axes == [TARGET_AXIS]:
        return compute_target_sweep(sweep)
    if sweep.axes == [CALIBRATION_AXIS]:
        return compute_calibration_curves(sweep)
    return compute_law_curves(sweep)
