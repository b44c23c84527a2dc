"""The site's files of stored results: results.csv and results.json."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bench.metrics.registry import METRICS, list_metrics
from bench.reporting.formatting import FormattedValue
from bench.reporting.site_labels import format_leaderboard_id, get_verification_status
from bench.reporting.submission_leaderboard import SubmissionLeaderboard
from bench.reporting.tables import Table, TableCell, format_csv, format_flag
from bench.results.aggregation import score_results
from bench.results.collection import get_leaderboard_key
from bench.results.long_term import LONG_TERM_METRICS, get_metric_value
from bench.results.schema import Result
from bench.submissions.reader import Submission

_TASK_FIELDS = (
    *("task", "domain", "kind", "level", "shift"),
    *("suite", "suite_version", "seed", "status"),
)
_FIDELITY_FIELDS = (*(name for name in LONG_TERM_METRICS if name not in METRICS), "fidelity.steps")
_COST_FIELDS = ("device", "processor", "core_seconds", "normalized_core_seconds")
_JSON_SEPARATORS = (",", ":")


def _compute_counted_skill(result: Result) -> float | None:
    """Return the skill that enters the scores: for a failed task, that of the worst loss."""
    if result.skill is not None:
        return result.skill
    score = score_results([result])
    return score.mean if score else None


def iter_result_files(
    names: Mapping[Submission, str], leaderboards: Sequence[SubmissionLeaderboard]
) -> Iterator[tuple[str, str]]:
    """Yield the name and content of results.csv and results.json, with one row per result."""
    metrics = list_metrics("export")
    weights = {leaderboard.key: leaderboard.task_weights for leaderboard in leaderboards}
    rows: list[list[TableCell]] = []
    records = []
    for submission, name in names.items():
        verification = get_verification_status(submission).label
        for result in submission.results.values():
            record = {"model": name} | {field: getattr(result, field) for field in _TASK_FIELDS}
            row: list[TableCell] = list(record.values())
            for metric in metrics:
                record[metric.name] = result.get_value(metric.name)
                if metric.has_interval:
                    record[f"{metric.name}_ci"] = result.get_interval(metric.name)
                    row.append(FormattedValue.from_metric(result, metric.name))
                else:
                    row.append(record[metric.name])
            task_weights = weights[get_leaderboard_key(result)]
            trailing_fields: dict[str, Any] = {
                "verification": verification,
                "transductive": result.transductive,
                "task_group": result.task_group,
                "weight": task_weights.get(result.task, 0.0) if task_weights else None,
                **{field: get_metric_value(result, field) for field in _FIDELITY_FIELDS},
                "pooled": bool(result.pooled),
                "pretraining_overlap": "; ".join(result.pretraining_overlap),
                **{field: getattr(result.provenance, field) for field in _COST_FIELDS},
                "external": result.external,
                "leaderboard": format_leaderboard_id(get_leaderboard_key(result)),
                "counted_skill": _compute_counted_skill(result),
            }
            records.append(record | trailing_fields)
            cells = trailing_fields | {
                flag: format_flag(trailing_fields[flag])
                for flag in ("transductive", "pooled", "external")
            }
            rows.append([*row, *cells.values()])
    headings = [
        *("model", *_TASK_FIELDS, *(metric.name for metric in metrics)),
        *("verification", "transductive", "task_group", "weight", *_FIDELITY_FIELDS),
        *("pooled", "pretraining_overlap", *_COST_FIELDS),
        *("external", "leaderboard", "counted_skill"),
    ]
    yield "results.csv", format_csv(Table("Results", headings, rows))
    yield "results.json", json.dumps(records, separators=_JSON_SEPARATORS)
