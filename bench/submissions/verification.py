"""`bench verify`: audits a submission, reruns a sample of it, and tests it on fresh seeds."""

import inspect
import os
import shutil
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import filterfalse
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from bench.errors import InputError
from bench.execution.pool import share_executor_pool
from bench.models.loading import ModelConfig
from bench.results.collection import get_leaderboard_key
from bench.submissions.audit import audit_submission
from bench.submissions.budget import TimeBudget
from bench.submissions.consistency import find_contradictions
from bench.submissions.parts import fingerprint_leaderboard, fingerprint_sweep, get_verified_parts
from bench.submissions.pins import pin_adapter
from bench.submissions.reader import (
    MANIFEST_FILE,
    VERIFICATION_FILE,
    InvalidSubmissionError,
    Submission,
    is_record_file,
    read_submission,
    read_verification,
)
from bench.submissions.sample_check import DEFAULT_SAMPLE_SIZE, Rerunner, SampleCheck
from bench.submissions.schema import Manifest, Verification
from bench.submissions.serialization import serialize_record
from bench.submissions.sweep_check import SweepCheck
from bench.submissions.sweeps import audit_sweeps, list_sweeps
from bench.utils.filesystem import write_atomically
from bench.utils.hashing import hash_file

# A failed task's skill is that of the worst loss, against the baseline that was submitted. This
# adapter yields the true baseline without running the model, which may have failed by hanging.
_FAILING_ADAPTER = """
import bench

class Failing(bench.Forecaster, bench.Decoder, bench.Regressor, bench.Annotator, bench.Estimator):
    card = bench.ModelCard(name="failing")
    any_channels = True

    def fail(self, *arguments):
        raise RuntimeError

    fit = forecast = predict = predict_proba = fail
"""


def _pin_revision(manifest: Manifest) -> dict[str, Any]:
    """Return the model's options, with the submitted hub commit if the model follows a branch."""
    card = manifest.card
    if manifest.built_in and card.revision and not card.revision.startswith("sha256:"):
        adapters = ModelConfig.find(manifest.built_in).load_adapter_classes().values()
        if any("weights" in inspect.signature(adapter).parameters for adapter in adapters):
            return manifest.options | {"weights": f"{card.checkpoint}@{card.revision}"}
    return manifest.options


def build_run_arguments(manifest: Manifest, directory: Path) -> dict[str, Any]:
    """Return the keyword arguments of `run` for a submission whose files are in `directory`."""

    def locate_maps(text: str | None) -> list[str]:
        parts = text.split(",") if text else []
        return [
            str(directory / part) if part.casefold().endswith(".py") else part for part in parts
        ]

    return {
        "model": manifest.built_in or directory / str(manifest.adapter),
        "options": _pin_revision(manifest),
        "features": locate_maps(manifest.features),
        "label_map": locate_maps(manifest.label_map),
        "precision": manifest.precision,
    }


@dataclass(frozen=True)
class _Findings:
    """The problems that were found, and which tasks were rerun. See `Verification`."""

    problems: list[str]
    extent: Literal["files only", "sample", "all"] = "files only"
    rerun: list[str] = field(default_factory=list)
    fresh_seeds: list[str] = field(default_factory=list)
    sweeps: list[str] = field(default_factory=list)
    carried_over: int = 0
    parts: dict[str, list[str]] = field(default_factory=dict)
    without_data: int = 0
    unchecked: list[str] = field(default_factory=list)


def _copy_model_files(submission: Submission, directory: Path) -> None:
    """Copy everything but the records, so that the model cannot read the scores it must match."""
    for name in filterfalse(is_record_file, submission.manifest.files):
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(submission.directory / name, directory / name)


def _create_rerunners(
    submission: Submission, root: Path, settings: dict[str, Any], budget: TimeBudget
) -> tuple[Rerunner, Rerunner]:
    """Return the rerunners of the model and of `_FAILING_ADAPTER`, with their files in `root`."""
    _copy_model_files(submission, root / "model")
    arguments = build_run_arguments(submission.manifest, root / "model")
    arguments["model"] = pin_adapter(submission, root / "model") or arguments["model"]
    rerunner = Rerunner(arguments | {"out": root / "runs"}, settings, budget)
    (root / "stub.py").write_text(_FAILING_ADAPTER)
    return rerunner, replace(rerunner, arguments={"model": root / "stub.py", "out": root / "stub"})


def _collect_findings(
    submission: Submission,
    check: SampleCheck,
    sweep_check: SweepCheck,
    sweep_fingerprints: list[str],
    carried_parts: dict[str, list[str]],
    problems: list[str],
) -> _Findings:
    """Merge the reruns with those of `carried_parts`."""
    fingerprints = {
        key: fingerprint_leaderboard(submission, key) for key in submission.leaderboards
    }
    new_parts = defaultdict(list)
    for result, _ in check.pairs_with_data:
        new_parts[fingerprints[get_leaderboard_key(result)]].append(result.task)
    for fingerprint, description in zip(sweep_fingerprints, sweep_check.descriptions, strict=False):
        if description:
            new_parts[fingerprint].append(description)
    parts = carried_parts | {key: sorted(reruns) for key, reruns in new_parts.items()}
    rerun = sorted(task for key in fingerprints.values() for task in parts.get(key, ()))
    sweeps = [text for key in parts.keys() - fingerprints.values() for text in parts[key]]

    stored = submission.stored_verification
    carried_names = {name for names in carried_parts.values() for name in names}
    carried_seeds = [task for task in stored.fresh_seeds if task in carried_names] if stored else []
    scored_count = sum(result.status == "ok" for result in submission.results.values())
    unchecked = check.unchecked + sweep_check.unchecked
    return _Findings(
        problems=problems,
        extent="files only" if not rerun else "all" if len(rerun) == scored_count else "sample",
        rerun=rerun,
        fresh_seeds=sorted(carried_seeds + check.fresh_seeds),
        sweeps=sorted(sweeps),
        carried_over=sum(map(len, carried_parts.values())),
        parts=carried_parts if problems or unchecked else parts,
        without_data=len(check.pairs) - len(check.pairs_with_data) + sweep_check.without_data,
        unchecked=unchecked,
    )


def _rerun_sample(
    submission: Submission,
    sample_size: int | None,
    carried_parts: dict[str, list[str]],
    settings: dict[str, Any],
    budget: TimeBudget,
) -> tuple[_Findings, bool]:
    """Rerun `sample_size` tasks outside `carried_parts`, or everything if it is None.

    Returns:
        The findings, and whether they are conclusive.
    """
    leaderboards = [
        results
        for key, results in submission.leaderboards.items()
        if not carried_parts or fingerprint_leaderboard(submission, key) not in carried_parts
    ]
    sweeps = {
        fingerprint: sweep
        for sweep in list_sweeps(submission)
        if sweep.runs and (fingerprint := fingerprint_sweep(submission, sweep)) not in carried_parts
    }
    task_count = max(sample_size or len(submission.results), len(leaderboards))
    # Under a budget, the other checks come before the rest of a large sample.
    first_size = max(DEFAULT_SAMPLE_SIZE, len(leaderboards)) if budget.seconds else task_count
    with TemporaryDirectory() as root:
        rerunner, stub_rerunner = _create_rerunners(submission, Path(root), settings, budget)
        check, sweep_check = SampleCheck(leaderboards, rerunner), SweepCheck(rerunner)
        failed_count = task_count if task_count < len(check.scored) else len(submission.results)
        problems = check.rerun_scored(min(first_size, task_count))
        problems += check.check_failed_baselines(stub_rerunner, failed_count)
        problems = problems or check.detect_memorization()
        for sweep in sweeps.values():
            problems = problems or sweep_check.rerun(sweep, everything=sample_size is None)
        if not problems and first_size < task_count:
            problems = check.rerun_scored(task_count)
    if not problems:
        check.record_missing_reruns(task_count)
    problems += find_contradictions(submission)
    unresolved = [
        f"{outcome}, and the budget ended before the follow-up reruns. Increase the budget."
        for outcome in dict.fromkeys(check.unresolved + sweep_check.unresolved)
    ]
    if (check.scored or sweep_check.unchecked) and not (
        check.pairs or any(sweep_check.descriptions)
    ):
        unresolved.append(f"the budget of {budget.seconds} s ended before any rerun. Increase it.")
    findings = _collect_findings(
        submission, check, sweep_check, [*sweeps], carried_parts, problems or unresolved
    )
    return findings, bool(problems) or not unresolved


def _is_weaker(verification: Verification, stored: Verification) -> bool:
    """Return whether both passed on the same files, and `verification` covers less."""
    is_comparable = stored.submission == verification.submission and stored.passed
    counts, stored_counts = (
        (len(record.rerun), len(record.sweeps), -len(record.unchecked))
        for record in (verification, stored)
    )
    return is_comparable and verification.passed and counts < stored_counts


@share_executor_pool
def verify(
    submission: str | Path,
    *,
    everything: bool = False,
    sample: int = DEFAULT_SAMPLE_SIZE,
    budget: float | None = None,
    incremental: bool = False,
    **settings: Any,
) -> Verification:
    """Audit a submission, rerun a random sample of its tasks and sweeps, and test fresh seeds.

    This runs the submission's code. The outcome is written to verification.json in its directory,
    unless another file has that name, the model cannot be run on this machine, `budget` ends before
    any rerun or before a suspicious result is resolved, or both it and the stored one pass and the
    stored one covers more.

    Args:
        submission: The submission's directory.
        everything: Whether to rerun every task, and every point of each sweep.
        sample: The minimum number of tasks to rerun. There is at least one for each leaderboard,
            and more if their differences from the submitted values are inconclusive.
        budget: The seconds after which no further task is started. The outcome's `unchecked`
            lists the checks that this prevented. By default there is no limit.
        incremental: Whether to trust verification.json, and rerun only the leaderboards and sweeps
            that were added or changed since. All files are audited in either case.
        **settings: Keyword arguments of `run`, such as `device`, `jobs`, `timeout` and `download`.

    Returns:
        The outcome. If a check fails, `passed` is false and `problems` describes it.

    Raises:
        InputError: If the directory has no submission.json, `sample` is less than 1, `budget` is
            not positive, or both `everything` and `incremental` are set.
    """
    directory = Path(submission).expanduser()
    if not (directory / MANIFEST_FILE).is_file():
        nested = next(directory.glob(f"*/{MANIFEST_FILE}"), None)
        hint = f" Name one of its subdirectories, such as {nested.parent}." if nested else ""
        raise InputError(f"{directory} is not a submission: it has no {MANIFEST_FILE}.{hint}")
    if sample < 1:
        raise InputError(f"sample must be at least 1 task; got {sample}.")
    if everything and incremental:
        raise InputError("--all reruns every task, so it cannot be combined with --incremental.")
    time_budget = TimeBudget(budget)
    checksum, task_count, is_conclusive = str(hash_file(directory / MANIFEST_FILE)), 0, True
    try:
        parsed = read_submission(directory)
        checksum, task_count = parsed.checksums[MANIFEST_FILE], len(parsed.results)
        carried_parts = get_verified_parts(parsed) if incremental else {}
        problems = audit_submission(parsed) or audit_sweeps(parsed)
        findings = _Findings(problems, parts=carried_parts)
        if not problems:
            findings, is_conclusive = _rerun_sample(
                parsed, None if everything else sample, carried_parts, settings, time_budget
            )
    except InvalidSubmissionError as error:
        findings = _Findings([str(error).replace(f"{directory.parent}/", "")])
    except InputError as error:  # this machine may be the cause, so the stored record is kept
        findings, is_conclusive = _Findings([f"it cannot be run: {error}"]), False
    verification = Verification(
        submission=checksum,
        passed=not findings.problems,
        tasks=task_count,
        budget=budget,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        **vars(findings),
    )
    path, stored = directory / VERIFICATION_FILE, read_verification(directory)
    is_replaceable = not _is_weaker(verification, stored) if stored else not os.path.lexists(path)
    if is_conclusive and is_replaceable:
        write_atomically(path, serialize_record(verification))
    return verification
