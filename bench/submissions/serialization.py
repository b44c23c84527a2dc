"""Selects the fields that a submission stores, and encodes its records as JSON."""

import json
import re
from typing import Any

from bench.metrics.registry import AUXILIARY_METRICS, METRICS
from bench.metrics.tolerances import SUBMISSION_DECIMALS
from bench.results.schema import Result
from bench.results.study_schema import Diagnosis, Sweep
from bench.utils.records import Record

_DIRECTORY_PATTERN = re.compile(r"(?:[A-Za-z]:)?[/\\][^\s'\"]*[/\\]")
_FOLD_KEYS = {
    *(m.name for m in (*METRICS.values(), *AUXILIARY_METRICS.values()) if m.submitted_in != "task"),
    *("system", "dataset", "test_side", "direction", "windows", "shares_id", "by_seed"),
    "pseudovalues",
}


def _round_floats(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _round_floats(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_round_floats, value))
    return round(value, SUBMISSION_DECIMALS) if isinstance(value, float) else value


def _encode_json(fields: dict[str, Any], indent: int | None) -> bytes:
    """Encode as ASCII, so that no control character reaches a terminal through `git diff`."""
    separators = None if indent else (",", ":")
    return json.dumps(fields, indent=indent, separators=separators).encode() + b"\n"


def serialize_record(record: Record, indent: int | None = 1, **dump_options: Any) -> bytes:
    """Encode `record` as JSON. `dump_options` are those of `model_dump`."""
    return _encode_json(record.model_dump(mode="json", **dump_options), indent)


def select_submitted_fields(result: Result) -> dict[str, Any]:
    """Return the fields of `result` that a submission stores, unrounded and without provenance."""
    excluded = {"skill_gain", "skill_gain_ci", "custom_metrics", "provenance"}
    fields = result.model_dump(mode="json", exclude_defaults=True, exclude=excluded)
    for fold in fields["folds"]:
        fold["by_seed"] = {k: v for k, v in fold.get("by_seed", {}).items() if len(v) > 1}
    folds = [
        {k: v for k, v in fold.items() if k in _FOLD_KEYS and v != {}} for fold in fields["folds"]
    ]
    return fields | {"folds": folds}


def build_result_record(result: Result) -> dict[str, Any]:
    """Return `result` as compact JSON: rounded, and without defaults, hashes and package versions.

    The output still parses as a `Result`.
    """
    fields = select_submitted_fields(result)
    if result.error:  # it may contain the submitter's paths
        fields["error"] = _DIRECTORY_PATTERN.sub("…/", result.error)[:200]
    provenance = result.provenance.model_dump(mode="json", exclude_defaults=True)
    nulls = {name: None for name, metric in METRICS.items() if metric.submitted_if_null}
    record: dict[str, Any] = _round_floats(nulls | fields)
    return record | {
        "format_version": result.format_version,
        "provenance": provenance | {"files": {}, "versions": {}},
    }


def serialize_result(result: Result) -> bytes:
    """Encode the output of `build_result_record`."""
    return _encode_json(build_result_record(result), indent=None)


def serialize_study(study: Sweep | Diagnosis) -> bytes:
    """Encode `study`, with the results of a sweep as in `serialize_result`."""
    fields = study.model_dump(mode="json", exclude={"runs"})
    if isinstance(study, Sweep):
        fields["runs"] = [
            {"task": run.task, "values": run.values, "result": build_result_record(run.result)}
            for run in study.runs
        ]
    return _encode_json(fields, indent=None)
