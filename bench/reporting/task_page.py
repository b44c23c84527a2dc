"""The site's page of one task."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import yaml

from bench.reporting.leaderboard import Cell
from bench.reporting.line_charts import LineChart
from bench.reporting.shift_descriptions import describe_suite_task
from bench.reporting.submission_leaderboard import SubmissionLeaderboard, SubmissionRow
from bench.reporting.task_previews import decode_plot, load_task_previews
from bench.results.profile import is_zero_shot
from bench.results.schema import Result
from bench.spec.levels import LEVELS
from bench.spec.task import Task
from bench.submissions.audit import load_suite_tasks

if TYPE_CHECKING:
    from bench.reporting.site_pages import Site


def _format_split_specs(task: Task) -> dict[str, str]:
    """Return the YAML of each split, without the scalars that have their default in both."""
    train, test = vars(task)["train"], getattr(task, "resolved_test", vars(task)["test"])
    names = {*train.model_dump(exclude_defaults=True), *test.model_dump(exclude_defaults=True)}
    specs = {}
    for split, config in (("train", train), ("test", test)):
        scalars = {k: v for k, v in config if k in names and isinstance(v, str | float)}
        fields = config.model_dump(mode="json", exclude_defaults=True) | scalars
        specs[split] = yaml.safe_dump(fields, default_flow_style=None, width=48, sort_keys=False)
    return specs


class _TaskRanking(NamedTuple):
    """One leaderboard's rows on a task: first those of `cells`, by rank, and then the unranked."""

    leaderboard: SubmissionLeaderboard
    cells: dict[SubmissionRow, Cell]
    rows: list[SubmissionRow]
    results: list[Result]


def _iter_rankings(site: "Site", name: str) -> Iterator[_TaskRanking]:
    for leaderboard in site.leaderboards:
        if pairs := site.task_results[name].get(leaderboard.key):
            cells = leaderboard.rank_task(name)
            rows = [*cells, *(row for row, _ in pairs if row not in cells)]
            yield _TaskRanking(leaderboard, cells, rows, [row.results[name] for row in rows])


def _list_group_tasks(site: "Site", group: str | None) -> list[str]:
    """Return the names of the tasks of `group`, from the nearest level to the farthest."""
    results = [
        next(iter(site.task_results[name].values()))[0][1]
        for name, other_group in site.task_groups.items()
        if group and other_group == group
    ]
    return [
        r.task for r in sorted(results, key=lambda r: (LEVELS.index(r.level or "noise"), r.task))
    ]


def render_task_page(site: "Site", name: str) -> str:
    """Return the page's HTML. A task that no suite of this release has shows only its results."""
    key, results = next(iter(site.task_results[name].items()))
    shift = describe_suite_task(key.suite, key.suite_version, name)
    task, split_specs, charts = None, {}, list[LineChart]()
    if shift:
        task, fingerprint = load_suite_tasks(key.suite, key.suite_version)[name]
        split_specs = _format_split_specs(task)
        if (preview := load_task_previews().get(name)) and preview["task"] == fingerprint:
            charts = [decode_plot(plot, shift.split_names) for plot in preview["plots"]]
    return site.render_page(
        "task",
        "../",
        name=name,
        task=task,
        shift=shift,
        result=results[0][1],
        is_zero_shot=is_zero_shot(results[0][1]),
        split_specs=split_specs,
        charts=charts,
        is_archived=all(key.is_archived for key in site.task_results[name]),
        group_task_names=_list_group_tasks(site, site.task_groups[name]),
        rankings=list(_iter_rankings(site, name)),
    )
