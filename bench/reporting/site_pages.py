"""Renders every file of the static site from a list of submissions."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import partial
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

from jinja2 import Environment

from bench.reporting import formatting, long_term, notes, result_tables, site_labels
from bench.reporting.charts import NARROW, WIDE, plot_cost, plot_profile
from bench.reporting.commitments import has_commitment
from bench.reporting.comparison_data import find_default_partner, format_comparison_script
from bench.reporting.exports import iter_result_files
from bench.reporting.leaderboard import OVERALL
from bench.reporting.metric_columns import list_metric_columns
from bench.reporting.model_page import render_model_page
from bench.reporting.score_exports import (
    format_leaderboard_csv,
    format_scores_csv,
    format_subjects_csv,
    format_units_csv,
)
from bench.reporting.shift_descriptions import describe_suite_task
from bench.reporting.site_labels import format_leaderboard_id, slugify
from bench.reporting.submission_leaderboard import MODEL_TYPES, SubmissionLeaderboard, SubmissionRow
from bench.reporting.task_page import render_task_page
from bench.reporting.templates import TEMPLATE_PACKAGE, create_environment
from bench.results.collection import LeaderboardKey
from bench.results.leaderboard_sweep import SWEEP_PROTOCOLS
from bench.results.schema import Result
from bench.spec.kinds import DOMAINS, KINDS, format_leaderboard_title
from bench.spec.levels import LEVELS, SHIFTS
from bench.spec.suites import load_suite
from bench.submissions.eligibility import RANKED_SUITES
from bench.submissions.reader import Submission
from bench.utils.escaping import escape_controls
from bench.utils.text import format_count

_STATIC_FILES = {
    "site.css": ("style.css", "site/site.css", "site/detail_pages.css"),
    "board.js": ("site/board.js",),
    "detail-pages.js": ("site/detail_pages.js",),
    "compare.js": ("site/compare.js",),
}
"""Each static file of the site, with the package files that are concatenated into it."""

_TaskResults = list[tuple[SubmissionRow, Result]]


def _is_superseded(key: LeaderboardKey, keys: Collection[LeaderboardKey]) -> bool:
    """Return whether `key` is archived, and `keys` has the current version of its leaderboard."""
    return key.is_archived and any(
        other._replace(suite_version=key.suite_version) == key and not other.is_archived
        for other in keys
    )


def _get_display_order(key: LeaderboardKey, keys: Collection[LeaderboardKey]) -> tuple[Any, ...]:
    """An archived leaderboard keeps its position until its successor has a submission."""
    is_ranked = key.suite in RANKED_SUITES
    suite_index = RANKED_SUITES.index(key.suite) if is_ranked else len(RANKED_SUITES)
    indices = list[str](DOMAINS).index(key.domain), list[str](KINDS).index(key.kind)
    leads_site = is_ranked and key.domain == "dynamics"
    suite_order = suite_index, str(key.suite), indices, -(key.suite_version or 0)
    return key.seed, _is_superseded(key, keys), not leads_site, suite_order


def _build_leaderboards(submissions: list[Submission]) -> list[SubmissionLeaderboard]:
    submissions_by_key = defaultdict(list)
    for submission in submissions:
        for key in submission.leaderboards:
            submissions_by_key[key].append(submission)
    return [
        SubmissionLeaderboard(key, submissions_by_key[key])
        for key in sorted(
            submissions_by_key, key=lambda k: _get_display_order(k, submissions_by_key)
        )
    ]


def _assign_display_names(submissions: list[Submission]) -> dict[Submission, str]:
    """Append the directory name where submissions share a name, as two model revisions do."""
    name_counts = Counter(submission.name for submission in submissions)
    return {
        submission: escape_controls(
            submission.name + f" ({submission.directory.name})" * (name_counts[submission.name] > 1)
        )
        for submission in submissions
    }


def _list_task_results(leaderboard: SubmissionLeaderboard, task_name: str) -> _TaskResults:
    """Return each row that has the task with its result, by descending skill."""
    pairs = [(row, row.results[task_name]) for row in leaderboard.rows if task_name in row.results]
    return sorted(pairs, key=lambda pair: (pair[1].skill is None, -(pair[1].skill or 0)))


class Site:
    """The leaderboards of some submissions, indexed for the templates.

    Args:
        submissions: Validated submissions.
        docs_url: The target of the navigation's link to the manual, or None for no link.
        repository_url: Likewise, for the repository.

    Attributes:
        names: The unique display name of each submission.
        slugs: The file name of each submission's page, without its suffix.
        leaderboards: In display order.
        rows: Each submission's row on every leaderboard that lists it.
        task_results: For each task name, its results on every leaderboard that has it.
        task_groups: For each task name, its group or None.
        profile_charts: For each leaderboard, its profile as a wide and a narrow SVG, if it has one.
        cost_charts: Likewise, its skill against cost.
    """

    def __init__(
        self,
        submissions: list[Submission],
        docs_url: str | None = None,
        repository_url: str | None = None,
    ) -> None:
        self._docs_url, self._repository_url = docs_url, repository_url
        self.names = _assign_display_names(submissions)
        self.slugs = {submission: slugify(name) for submission, name in self.names.items()}
        self.leaderboards = _build_leaderboards(submissions)
        self.rows: dict[Submission, list[tuple[SubmissionLeaderboard, SubmissionRow]]] = {}
        self.task_results: dict[str, dict[LeaderboardKey, _TaskResults]] = {}
        for leaderboard in self.leaderboards:
            for row in leaderboard.rows:
                self.rows.setdefault(row.submission, []).append((leaderboard, row))
            for name in sorted({name for row in leaderboard.rows for name in row.results}):
                results = _list_task_results(leaderboard, name)
                self.task_results.setdefault(name, {})[leaderboard.key] = results
        self.task_groups = {
            result.task: result.task_group
            for submission in submissions
            for result in submission.results.values()
        }
        self.profile_charts = self._plot_charts(plot_profile)
        self.cost_charts = self._plot_charts(partial(plot_cost, slugs=self.slugs))
        self._environment = self._create_environment()

    def _plot_charts(self, plot: Callable[..., str | None]) -> dict[LeaderboardKey, list[str]]:
        return {
            leaderboard.key: [svg for w in (WIDE, NARROW) if (svg := plot(leaderboard, width=w))]
            for leaderboard in self.leaderboards
        }

    @staticmethod
    def supports_scaling(key: LeaderboardKey) -> bool:
        """Return whether the leaderboard `key` prescribes a sweep."""
        is_current_core = key.suite == "core" and not key.is_archived
        return is_current_core and (key.domain, key.kind) in SWEEP_PROTOCOLS

    def list_pending_titles(self) -> list[str]:
        """Return the titles of the archived leaderboards of `core` that have no successor yet."""
        keys = [leaderboard.key for leaderboard in self.leaderboards]
        titles = (
            format_leaderboard_title(key.domain, key.kind)
            for key in keys
            if key.suite == "core" and key.is_archived and not _is_superseded(key, keys)
        )
        return [title[0].lower() + title[1:] for title in dict.fromkeys(titles)]

    def list_task_weights(self, task_name: str) -> list[tuple[SubmissionLeaderboard, float]]:
        """Return the task's fraction of the overall score, on each leaderboard that counts it."""
        return [
            (leaderboard, leaderboard.task_weights[task_name])
            for leaderboard in self.leaderboards
            if task_name in leaderboard.task_weights
        ]

    def _create_environment(self) -> Environment:
        environment = create_environment()
        environment.globals |= {
            "site": self,
            "formatting": formatting,
            "labels": site_labels,
            "repository_url": self._repository_url,
            "format_count": format_count,
            "find_default_partner": find_default_partner,
            "MODEL_TYPES": MODEL_TYPES,
            "has_commitment": has_commitment,
            "list_metric_columns": list_metric_columns,
            "long_term": long_term,
            "result_tables": result_tables,
            "describe_suite_task": describe_suite_task,
            "notes": notes,
            "core_version": load_suite("core").version,
            "OVERALL": OVERALL,
            "LEVELS": LEVELS,
            "SHIFTS": SHIFTS,
        }
        environment.filters["format_column_title"] = site_labels.format_column_title
        environment.filters["get_long_term_label"] = long_term.LABELS.get
        return environment

    def render_page(self, template_name: str, root: str = "", **context: Any) -> str:
        """Render a page. `root` is the relative URL of the site's root directory from it."""
        docs_url = self._docs_url
        if docs_url and not (urlsplit(docs_url).scheme or docs_url.startswith("/")):
            docs_url = root + docs_url
        template = self._environment.get_template(f"site/{template_name}.html")
        return template.render(root=root, docs_url=docs_url, page_name=template_name, **context)

    def iter_files(self) -> Iterator[tuple[str, str]]:
        """Yield the relative path and the text of each file."""
        for name in ("index", "compare", "method", "tasks", "downloads", "submit", "cite"):
            yield f"{name}.html", self.render_page(name)
        for submission, slug in self.slugs.items():
            yield f"models/{slug}.html", render_model_page(self, submission)
            name, rows = self.names[submission], self.rows[submission]
            yield f"compare/{slug}.js", format_comparison_script(name, rows, self.slugs)
        for name in self.task_results:
            yield f"tasks/{slugify(name)}.html", render_task_page(self, name)
        yield from iter_result_files(self.names, self.leaderboards)
        for key, svgs in self.profile_charts.items():
            if svgs:
                yield f"figures/{format_leaderboard_id(key)}.svg", svgs[0]
        yield "leaderboard.csv", format_leaderboard_csv(self.names, self.leaderboards)
        yield "units.csv", format_units_csv(self.names, self.leaderboards)
        yield "scores.csv", format_scores_csv(self.names, self.leaderboards)
        yield "subjects.csv", format_subjects_csv(self.leaderboards)
        package = files(TEMPLATE_PACKAGE)
        for name, sources in _STATIC_FILES.items():
            yield name, "".join(package.joinpath(source).read_text("utf-8") for source in sources)
