"""The report's section for one leaderboard: its tables, plots, example forecasts and notes."""

from collections import Counter
from itertools import chain, combinations, product
from typing import Any

from bench.reporting.assets import Assets, FigureAsset, TableAsset
from bench.reporting.custom_metrics import build_custom_metric_tables
from bench.reporting.eeg_group_tables import (
    build_group_table,
    build_unranked_table,
    build_weight_table,
)
from bench.reporting.eeg_groups import EegGroups
from bench.reporting.formatting import FormattedValue, count_difference_decimals, format_weight
from bench.reporting.leaderboard import OVERALL, Leaderboard, Row
from bench.reporting.long_term import (
    LongTermSummary,
    LongTermValues,
    build_long_term_table,
)
from bench.reporting.metric_columns import list_metric_columns
from bench.reporting.notes import describe_largest_subject, list_leaderboard_notes, list_model_notes
from bench.reporting.panels import (
    build_change_panel,
    build_group_panel,
    build_lead_time_panel,
    build_severity_panels,
    build_skill_panel,
)
from bench.reporting.plots import ForecastExample, plot_forecast
from bench.reporting.tables import Table, TableCell, format_csv
from bench.results.collection import LeaderboardKey, Results
from bench.results.long_term import FINAL_ATTRACTORS, FLOORS
from bench.results.runs import OLDER_TASKS_SUFFIX, StoredRuns
from bench.results.schema import Result
from bench.results.weights import is_eeg_group
from bench.spec.kinds import format_leaderboard_title
from bench.spec.suite import CONTEXT_SEPARATOR
from bench.submissions.audit import load_suite_tasks

_MAX_MODELS_FOR_ALL_PAIRS = 5


def _describe_suite(key: LeaderboardKey, results: Results) -> str:
    """Name the suite and seed, and say so if `results` cover only a part of a built-in suite."""
    if key.suite is None:
        return f"User tasks, seed {key.seed}"
    if OLDER_TASKS_SUFFIX in key.suite:
        return f"{key.suite.capitalize()}, seed {key.seed}"
    archive_label = " (archived)" * key.is_archived
    description = f"Suite {key.suite}, version {key.suite_version}{archive_label}, seed {key.seed}"
    task_count = len({result.task for result in results})
    base_suite = key.suite.partition(CONTEXT_SEPARATOR)[0]
    suite_task_count = sum(
        (task.domain, task.kind) == (key.domain, key.kind)
        for task, _ in load_suite_tasks(base_suite, key.suite_version).values()
    )
    if task_count < suite_task_count:
        return f"{description}: only {task_count} of its {suite_task_count} tasks"
    return description


def _list_columns(leaderboard: Leaderboard[Row]) -> list[str]:
    columns = [*leaderboard.levels, OVERALL, *leaderboard.overlap_free_columns]
    return columns if leaderboard.columns[OVERALL] else []


def _list_plotted_columns(leaderboard: Leaderboard[Row]) -> list[str]:
    return [OVERALL] if leaderboard.is_zero_shot else leaderboard.levels


def _format_row_label(row: Row) -> str:
    suffixes = {
        " (external)": row.is_external,
        " (not ranked)": row.is_unranked,
        f" ({row.failure_count} failed)": row.failure_count,
        " (transductive)": row.is_transductive,
        " †": row.pretraining_overlap,
    }
    return row.name + "".join(suffix for suffix, applies in suffixes.items() if applies)


def _build_skill_table(leaderboard: Leaderboard[Row]) -> Table | None:
    def build_cell(row: Row, column: str) -> TableCell:
        cell = row.cells[column]
        coverage = f"{cell.task_count} of {cell.expected_task_count} tasks"
        return FormattedValue.from_score(cell.score) or coverage

    if not (columns := _list_columns(leaderboard)):
        return None
    rows = [
        [_format_row_label(row), *(build_cell(row, column) for column in columns)]
        for row in leaderboard.list_rows_by_skill()
    ]
    task_counts = ["tasks", *(str(len(leaderboard.columns[column])) for column in columns)]
    footer: list[list[TableCell]] = [[*task_counts]]
    if leaderboard.task_weights:
        weights = (format_weight(leaderboard.compute_weight(column)) for column in columns)
        footer.append(["weight", *weights])
    return Table("Skill", ["model", *columns], [*rows, *footer])


def _build_profile_table(leaderboard: Leaderboard[Row]) -> Table:
    """Show each model's skill, reference and change. On EEG the change comes first."""
    columns, is_eeg = [*leaderboard.levels, OVERALL], leaderboard.has_eeg_groups
    rows: list[list[TableCell]] = []
    for row in leaderboard.list_rows_by_skill():
        cells = [row.cells[column] for column in columns]
        scores = {
            "skill": [cell.score for cell in cells],
            "reference": [cell.reference for cell in cells],
            "change": [cell.change for cell in cells],
        }
        rows += [
            [_format_row_label(row), name, *map(FormattedValue.from_score, scores[name])]
            for name in sorted(scores, key=lambda name: is_eeg and name != "change")
        ]
    title = "Change from the reference" if is_eeg else "Skill beside its reference"
    return Table(title, ["model", "score", *columns], rows)


def _build_long_term_tables(
    leaderboard: Leaderboard[Row], summary: LongTermSummary | None
) -> list[Table]:
    """Return each model's distances beside their floors, and then its final attractors."""
    if summary is None:
        return []
    rows = [([_format_row_label(r)], summary.rows[r]) for r in leaderboard.list_rows_by_skill()]
    names_by_title = {
        f"Long-term metrics: {summary.description}": list(chain(*FLOORS.items())),
        "Final attractors of the same tasks": list(FINAL_ATTRACTORS),
    }
    return [
        table
        for title, names in names_by_title.items()
        if (table := build_long_term_table(title, ["model"], rows, names))
    ]


def _format_result_label(result: Result) -> str:
    return result.model + " (external)" * result.external + " (transductive)" * result.transductive


def _build_long_term_task_table(results: Results) -> Table | None:
    rows = [
        (
            [result.task, _format_result_label(result), str(fidelity.steps)],
            LongTermValues.from_result(result),
        )
        for result in sorted(results, key=lambda result: result.task)
        if (fidelity := result.fidelity) and not is_eeg_group(result)
    ]
    headings = ["task", "model", "fidelity steps"]
    return build_long_term_table("Long-term metrics by task", headings, rows)


def _build_difference_table(leaderboard: Leaderboard[Row]) -> Table | None:
    """Compare every pair of a few models, or else the best ranked model with each other one."""

    def build_cell(first: Row, second: Row, column: str) -> TableCell:
        if not (first.cells[column].score and second.cells[column].score):
            return None
        if not (difference := leaderboard.compute_difference(first, second, column)):
            return "other data"
        decimals = count_difference_decimals(difference.interval)
        return FormattedValue(difference.mean, difference.interval, decimals)

    columns = _list_columns(leaderboard)
    rows_by_skill = leaderboard.list_rows_by_skill()
    pairs = list(combinations(rows_by_skill, 2))
    if len(rows_by_skill) > _MAX_MODELS_FOR_ALL_PAIRS:
        best_row = min(
            rows_by_skill, key=lambda row: (not row.cells[OVERALL].score, row.is_unranked)
        )
        pairs = [(best_row, row) for row in rows_by_skill if row is not best_row]
    if not (pairs and columns):
        return None
    rows = [
        [
            f"{_format_row_label(first)} − {_format_row_label(second)}",
            *(build_cell(first, second, name) for name in columns),
        ]
        for first, second in pairs
    ]
    return Table("Paired differences in skill", ["models", *columns], rows)


def _build_task_table(results: Results, weights: dict[str, float]) -> Table:
    metric_names = [metric.name for metric in list_metric_columns("report", results)]
    has_gains = any(result.skill_gain is not None for result in results)

    def build_row(result: Result) -> list[TableCell]:
        model = _format_result_label(result)
        values = [FormattedValue.from_metric(result, name) for name in metric_names]
        if has_gains:
            gain = result.skill_gain
            values.append(None if gain is None else FormattedValue(gain, result.skill_gain_ci))
        confounds = ", ".join(result.confounds)
        weight = weights.get(result.task, 0.0) if weights else None
        return [result.task, model, result.level, result.status, *values, confounds, weight]

    value_headings = metric_names + ["skill_gain"] * has_gains
    headings = ["task", "model", "level", "status", *value_headings, "confounds", "weight"]
    rows = [build_row(result) for result in sorted(results, key=lambda result: result.task)]
    return Table("Every task", headings, rows)


def _list_notes(leaderboard: Leaderboard[Row]) -> list[str]:
    notes = list_leaderboard_notes(leaderboard)
    if leaderboard.has_eeg_groups and (note := describe_largest_subject(leaderboard)):
        notes.append(note)
    for row in leaderboard.rows:
        notes += list_model_notes(row)
        if row.failure_count:
            notes.append(
                f"{row.name} failed on {row.failure_count} of its tasks, "
                "which count as the worst loss."
            )
    if zero_shot_models := [row.name for row in leaderboard.rows if not row.is_fitted]:
        notes.append(f"Not fitted (context only): {', '.join(zero_shot_models)}.")
    return notes


def _add_example(title: str, example: ForecastExample, assets: Assets) -> FigureAsset:
    channels = zip(example["names"], example["truth"].T, example["forecast"].T, strict=True)
    rows = [
        [name, lead, float(truth), float(forecast)]
        for name, *columns in channels
        for lead, (truth, forecast) in enumerate(zip(*columns, strict=True), 1)
    ]
    data = format_csv(Table(title, ["channel", "lead", "truth", "forecast"], rows))
    return FigureAsset(title, assets.add_files(title, svg=plot_forecast(title, example), csv=data))


def _add_examples(
    key: LeaderboardKey, leaderboard: Leaderboard[Row], runs: StoredRuns, assets: Assets
) -> dict[str, Any]:
    """Plot each model's forecast at each level, on the task that most models have a score for."""
    figures, rows = [], leaderboard.list_rows_by_skill()
    plotted_rows, levels = (
        set(),
        _list_plotted_columns(leaderboard) if key.kind == "forecast" else [],
    )
    score_counts = Counter(r.task for r in runs.leaderboards[key] if r.status == "ok")
    for level, row in product(levels, rows):
        task_names = sorted(leaderboard.columns[level], key=lambda name: -score_counts[name])
        for result in row.list_available_results(task_names):
            if example := runs.load_example(key, result):
                title = f"{_format_row_label(row)} on {result.task} ({example['system']})"
                figures.append(_add_example(title, example, assets))
                plotted_rows.add(row)
                break
    missing_names = [row.name for row in rows if levels and row not in plotted_rows]
    return {"example_figures": figures, "models_without_examples": missing_names}


def build_leaderboard_section(
    key: LeaderboardKey, runs: StoredRuns, assets: Assets
) -> dict[str, Any]:
    """Return the template context of the section for `key`, and add its files to `assets`."""
    results = runs.leaderboards[key]
    leaderboard = Leaderboard.from_results(results)
    rows = leaderboard.list_rows_by_skill()
    named_rows = [(_format_row_label(row), row) for row in rows]
    models, prefix = [label for label, _ in named_rows], f"{key.domain} {key.kind}"
    if context_length := (key.suite or "").partition(CONTEXT_SEPARATOR)[2]:
        prefix += f" context {context_length}"  # an exported file lacks the section's heading
    lead_time_panels = [
        build_lead_time_panel(
            "zero-shot" if level == OVERALL else f"{level} level",
            {label: leaderboard.list_results(row, level) for label, row in named_rows},
        )
        for level in _list_plotted_columns(leaderboard)
    ]
    severity_panels = build_severity_panels(results, named_rows)
    profile_table = _build_profile_table(leaderboard) if leaderboard.has_groups else None
    groups, long_term = (
        EegGroups.from_leaderboard(leaderboard),
        LongTermSummary.from_leaderboard(leaderboard),
    )
    # EEG levels cover different groups, so their skills would show the groups' difficulty.
    skill_panels = [] if leaderboard.has_eeg_groups else [build_skill_panel(named_rows)]
    change_panel = build_change_panel(named_rows, is_joined=len(groups.ranked) < 2)
    group_panels = [build_group_panel(group, named_rows) for group in groups.ranked]

    def add_table(table: Table | None) -> TableAsset | None:
        return assets.add_table(prefix, table) if table else None

    return {
        "title": format_leaderboard_title(key.domain, key.kind),
        "suite_description": _describe_suite(key, results),
        "has_eeg_groups": leaderboard.has_eeg_groups,
        "skill_figures": assets.add_figures(prefix, skill_panels, models),
        "skill_table": add_table(_build_skill_table(leaderboard)),
        "change_figures": assets.add_figures(prefix, [change_panel], models),
        "profile_table": add_table(profile_table),
        "difference_table": add_table(_build_difference_table(leaderboard)),
        "group_figures": assets.add_figures(prefix, group_panels, models),
        "group_table": add_table(build_group_table(groups, named_rows)),
        "weight_table": add_table(build_weight_table(groups)),
        "unranked_table": add_table(build_unranked_table(groups, named_rows)),
        "lead_time_figures": assets.add_figures(f"{prefix} lead", lead_time_panels, models),
        "severity_figures": assets.add_figures(f"{prefix} severity", severity_panels, models),
        "task_table": add_table(_build_task_table(results, leaderboard.task_weights)),
        **_add_examples(key, leaderboard, runs, assets),
        "long_term_tables": list(map(add_table, _build_long_term_tables(leaderboard, long_term))),
        "long_term_task_table": add_table(_build_long_term_task_table(results)),
        "long_term_note": long_term and long_term.note,
        "custom_metric_tables": list(map(add_table, build_custom_metric_tables(leaderboard))),
        "notes": _list_notes(leaderboard),
    }
