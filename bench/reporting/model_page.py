"""The site's page of one submission."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from bench.catalog import list_models
from bench.errors import InputError
from bench.reporting import result_tables
from bench.reporting.assets import Assets
from bench.reporting.commitments import get_base_model, has_commitment
from bench.reporting.leaderboard import OVERALL
from bench.reporting.line_charts import Axis, Curve, LineChart
from bench.reporting.panels import build_lead_time_panel
from bench.reporting.study_sections import build_study_sections
from bench.reporting.submission_leaderboard import SubmissionLeaderboard, SubmissionRow
from bench.results.collection import get_leaderboard_key
from bench.results.schema import Result
from bench.results.study_schema import Panel
from bench.spec.kinds import DOMAINS
from bench.submissions.example_forecasts import ExampleForecast
from bench.submissions.reader import Submission

if TYPE_CHECKING:
    from bench.reporting.site_pages import Site

_WORST_TASK_COUNT = 5
_FORECAST_MARGIN = 0.25
_LINK_LABELS = {"paper_url": "Paper", "code_url": "Code"}


def _build_forecast_chart(example: ExampleForecast, domain: str) -> LineChart:
    context, truth = np.array(example.context), np.array(example.truth)
    past, future = np.arange(1 - len(context), 1), np.arange(1, len(truth) + 1)
    curves = [
        Curve("Context", "context", past, context),
        Curve("Truth", "truth", future, truth),
        Curve("Forecast", "test", future, np.array(example.forecast, float)),
    ]
    unit = "µV" if domain.startswith("eeg") else "system units"
    return LineChart(
        f"The forecast of {example.system} beside its truth.",
        Axis.from_values("lead time (samples)", np.r_[past, future], margin=0),
        # A forecast may diverge, so only the true values set the range.
        Axis.from_values(f"{example.channel} ({unit})", np.r_[context, truth], _FORECAST_MARGIN),
        curves,
    )


@dataclass(frozen=True)
class ModelSection:
    """What a model's page shows of one leaderboard."""

    leaderboard: SubmissionLeaderboard
    row: SubmissionRow

    @property
    def weakest_level(self) -> str | None:
        """The level of the lowest change from the reference or, without groups, the lowest skill.

        None unless every level has a value.
        """
        cells, has_groups = self.row.cells, self.leaderboard.has_groups
        levels = self.leaderboard.levels
        scores = [cells[level].change if has_groups else cells[level].score for level in levels]
        means = [score.mean for score in scores if score]
        return levels[means.index(min(means))] if 1 < len(means) == len(levels) else None

    @property
    def has_long_term_values(self) -> bool:
        summary = self.leaderboard.long_term
        return bool(summary and summary.rows[self.row])

    def list_worst_results(self) -> list[Result]:
        """Return the worst results among the tasks that count, or among all if none counts."""
        row, task_names = self.row, self.leaderboard.columns[OVERALL]
        results = row.list_available_results(task_names) or row.list_available_results(
            [*row.results]
        )
        return result_tables.sort_worst_first(results)[:_WORST_TASK_COUNT]

    def list_forecasts(self) -> list[tuple[Result, LineChart]]:
        """Return the stored example forecasts with their results, from the nearest level."""
        submission, key = self.row.submission, self.leaderboard.key
        forecasts = [
            (result, _build_forecast_chart(example, key.domain))
            for example in submission.example_forecasts
            if (result := submission.results.get(example.result))
            and get_leaderboard_key(result) == key
        ]
        order = {level: index for index, level in enumerate(self.leaderboard.levels)}
        return sorted(forecasts, key=lambda pair: order.get(pair[0].level or "", 0))

    def build_lead_time_panel(self) -> Panel:
        results = {
            column: self.leaderboard.list_results(self.row, column)
            for column in self.leaderboard.levels or [OVERALL]
        }
        return build_lead_time_panel("Error against lead time", results)

    def is_superseded_by(self, other: "ModelSection") -> bool:
        """Return whether this is archived, and the model has a rank on its successor `other`."""
        key, other_key = self.leaderboard.key, other.leaderboard.key
        is_successor = other_key._replace(suite_version=key.suite_version) == key
        return (
            key.is_archived and is_successor and not other_key.is_archived and bool(other.row.rank)
        )


@cache
def _load_built_in_cards() -> dict[str | None, dict[str, str | None]]:
    return {card["name"]: card for card in list_models()}


def _iter_card_links(submission: Submission) -> Iterator[tuple[str, str]]:
    """Yield each label and URL. A built-in model's stored card may predate its links."""
    manifest = submission.manifest
    for field, label in _LINK_LABELS.items():
        built_in_card = (
            _load_built_in_cards().get(manifest.built_in, {}) if manifest.built_in else {}
        )
        if url := getattr(manifest.card, field) or built_in_card.get(field):
            yield label, url


def _list_counterparts(site: "Site", submission: Submission) -> list[Submission]:
    """Return the same model without its commitment or, if it has none, with one."""
    return [
        other
        for other in site.names
        if has_commitment(other) != has_commitment(submission)
        and get_base_model(other) == get_base_model(submission)
    ]


def render_model_page(site: "Site", submission: Submission) -> str:
    """Return the page's HTML. Raises `InputError` if the submission's data cannot be plotted."""
    all_sections = [ModelSection(*pair) for pair in site.rows[submission]]
    all_sections.sort(key=lambda section: DOMAINS.index(section.leaderboard.key.domain))
    superseded = [s for s in all_sections if any(map(s.is_superseded_by, all_sections))]
    sections = [section for section in all_sections if section not in superseded]
    assets = Assets()
    try:
        panels = ((section, section.build_lead_time_panel()) for section in sections)
        lead_time_section, panel = next((p for p in panels if p[1].series), (None, None))
        lead_time_figures = assets.add_figures("model", [panel] if panel else [])
        study_sections = build_study_sections(submission.studies, assets)
    except (ValueError, LookupError, ArithmeticError) as error:
        raise InputError(f"{submission.directory}: cannot plot its data: {error}.") from None
    return site.render_page(
        "model",
        "../",
        submission=submission,
        links=list(_iter_card_links(submission)),
        sections=sections,
        superseded_sections=superseded,
        forecasts=[(s, charts) for s in sections if (charts := s.list_forecasts())],
        lead_time_section=lead_time_section,
        lead_time_figures=lead_time_figures,
        study_sections=study_sections,
        counterparts=_list_counterparts(site, submission),
    )
