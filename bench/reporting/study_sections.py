"""The sections for diagnoses and scaling sweeps, in the report and on the site's model pages."""

from collections.abc import Sequence
from typing import Any

from bench.reporting.assets import Assets
from bench.reporting.formatting import FormattedValue
from bench.reporting.tables import Table, TableCell
from bench.results.leaderboard_sweep import summarize_sweep
from bench.results.study_schema import Diagnosis, Sweep
from bench.studies.diagnostics.config import DIAGNOSTIC_CONFIGS


def _build_diagnosis_section(study: Diagnosis, assets: Assets) -> dict[str, Any]:
    rows = [
        [criterion.name, criterion.verdict, criterion.rule, "; ".join(criterion.evidence)]
        for criterion in study.criteria
    ]
    config = DIAGNOSTIC_CONFIGS[study.domain]
    models = [study.model, config.network_baseline, *config.classical_baselines]
    criteria_table = Table("Criteria", ["criterion", "verdict", "rule", "evidence"], rows)
    return {
        "study": study,
        "title": f"Diagnostics of {study.model_label}",
        "criteria_table": assets.add_table(study.model, criteria_table),
        "diagnostic_figures": [
            assets.add_figures(f"diagnostic {diagnostic.number}", diagnostic.panels, models)
            for diagnostic in study.diagnostics
        ],
    }


def _build_sweep_section(study: Sweep, assets: Assets) -> dict[str, Any]:
    fits = {
        f"{panel.title}, {series.name}": series.fit
        for panel in study.panels
        for series in panel.series
        if series.fit
    }
    fits |= {f"{level} level, jointly": fit for level, fit in study.joint.items()}
    rows: list[list[TableCell]] = [
        [
            name,
            term.x,
            fit.verdict,
            FormattedValue(term.exponent, term.exponent_ci),
            FormattedValue(fit.floor, fit.floor_ci) if fit.method == "profile" else "not estimated",
        ]
        for name, fit in fits.items()
        for term in fit.terms
    ]
    law_table = Table("Scaling laws", ["loss", "against", "verdict", "exponent", "floor"], rows)
    dimension_panels = [study.intrinsic_dimension.panel] if study.intrinsic_dimension else []
    summary = summarize_sweep(study)
    return {
        "study": study,
        "summary": summary,
        "exponent": summary and FormattedValue(summary.exponent, summary.interval),
        "title": f"Scaling of {study.model_label} with {' and '.join(study.axes)}",
        "law_table": assets.add_table("scaling", law_table) if rows else None,
        "figures": assets.add_figures("scaling", [*study.panels, *study.gaps, *dimension_panels]),
    }


def build_study_sections(
    studies: Sequence[Diagnosis | Sweep], assets: Assets
) -> list[dict[str, Any]]:
    """Return the template context of each diagnosis and then of each sweep."""
    diagnoses = [study for study in studies if isinstance(study, Diagnosis)]
    sweeps = [study for study in studies if isinstance(study, Sweep)]
    return [
        *(_build_diagnosis_section(diagnosis, assets) for diagnosis in diagnoses),
        *(_build_sweep_section(sweep, assets) for sweep in sweeps),
    ]
