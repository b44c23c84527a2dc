"""Identifies the leaderboards and sweeps of a submission, so that an addition is verified alone."""

from bench.results.collection import LeaderboardKey
from bench.results.study_schema import Sweep
from bench.submissions.reader import Submission, is_reserved_name
from bench.submissions.serialization import build_result_record
from bench.submissions.sweeps import list_sweeps
from bench.utils.hashing import compute_fingerprint

_TIMING_FIELDS = ("created", "seconds", "core_seconds", "processor", "calibration_seconds")


def _fingerprint_part(submission: Submission, content: object) -> str:
    manifest = submission.manifest
    model_files = {k: v for k, v in manifest.files.items() if not is_reserved_name(k)}
    model = manifest.model_dump(mode="json", exclude={"files", "attachments", "versions", "card"})
    return compute_fingerprint(model, model_files, content)


def fingerprint_leaderboard(submission: Submission, key: LeaderboardKey) -> str:
    """Return a hash of the model and of its results on one leaderboard, without their timings."""
    results = sorted(submission.leaderboards[key], key=lambda result: result.task)
    records = list(map(build_result_record, results))
    for record in records:
        provenance = record["provenance"]
        record["provenance"] = {k: v for k, v in provenance.items() if k not in _TIMING_FIELDS}
    return _fingerprint_part(submission, records)


def fingerprint_sweep(submission: Submission, sweep: Sweep) -> str:
    """Return a hash of the model and of `sweep`."""
    return _fingerprint_part(submission, sweep.model_dump(mode="json"))


def list_part_fingerprints(submission: Submission) -> list[str]:
    """Return the fingerprint of each leaderboard, and of each sweep that can be rerun."""
    return [
        *(fingerprint_leaderboard(submission, key) for key in submission.leaderboards),
        *(fingerprint_sweep(submission, sweep) for sweep in list_sweeps(submission) if sweep.runs),
    ]


def get_verified_parts(submission: Submission) -> dict[str, list[str]]:
    """Return the items of the stored `Verification.parts` that `submission` still has.

    A record of version 0.2.0 has no `parts`. They are inferred, if it is of the current manifest.
    """
    if (stored := submission.stored_verification) is None:
        return {}
    if "parts" in stored.model_fields_set:
        fingerprints = list_part_fingerprints(submission)
        return {key: reruns for key, reruns in stored.parts.items() if key in fingerprints}
    if not (submission.verification and stored.passed) or stored.unchecked:
        return {}
    return {
        fingerprint_leaderboard(submission, key): reruns
        for key, results in submission.leaderboards.items()
        if (reruns := [result.task for result in results if result.task in stored.rerun])
    }
