"""Decides which records of an existing submission are kept when a run is added to it."""

from collections.abc import Sequence

from bench.results.collection import get_leaderboard_key
from bench.results.schema import Result
from bench.results.store import Study
from bench.results.study_schema import Diagnosis, Sweep
from bench.spec.suites import get_leaderboard_version
from bench.submissions.directory import SubmissionDirectory
from bench.submissions.origins import has_same_adapter, is_study_of_results
from bench.submissions.parts import get_verified_parts, list_part_fingerprints
from bench.submissions.reader import MANIFEST_FILE, VERIFICATION_FILE, Submission
from bench.submissions.serialization import serialize_record
from bench.submissions.sweeps import compact_sweep


def select_kept_results(
    previous: Submission, results: Sequence[Result], built_in_name: str | None
) -> list[Result]:
    """Return the stored results that can be in one submission with the new `results`.

    Those of another version of a built-in model stay on the leaderboards that `results` lack.
    """
    manifest, new_keys = previous.manifest, set(map(get_leaderboard_key, results))
    is_same_built_in = (
        built_in_name is not None
        and manifest.built_in == built_in_name
        and manifest.card.describes_same_model(results[0].provenance.card)
    )
    return [
        stored
        for stored in previous.results.values()
        if has_same_adapter(stored, results[0], manifest.built_in)
        or (is_same_built_in and get_leaderboard_key(stored) not in new_keys)
    ]


def _get_study_key(study: Study) -> tuple[object, ...]:
    suite = study.suite, get_leaderboard_version(study.suite, study.suite_version, study.domain)
    sweep_key = (study.axes, study.leaderboard) if isinstance(study, Sweep) else None
    return study.study, study.domain, study.kind, suite, study.seed, sweep_key


def _can_replace(study: Study, other: Study) -> bool:
    """Return whether `study` is of the same kind as `other`, and has all of its measurements."""
    if _get_study_key(study) != _get_study_key(other):
        return False
    if isinstance(study, Diagnosis) and isinstance(other, Diagnosis):
        return study.has_measurements_of(other)
    return True


def merge_studies(
    stored: Sequence[Study],
    added: Sequence[Study],
    results: Sequence[Result],
    built_in_name: str | None,
) -> list[Study]:
    """Return the `stored` studies, with the `added` ones in place of those of the same kind.

    Only studies of the version of the model that gave the submission's `results` are returned.
    A partial diagnosis does not replace a more complete one, and is omitted beside it.
    """
    stored, added = (
        [study for study in studies if is_study_of_results(study, results, built_in_name)]
        for studies in (stored, added)
    )
    merged = [study for study in stored if not any(_can_replace(new, study) for new in added)]
    merged += [compact_sweep(study) if isinstance(study, Sweep) else study for study in added]
    # Files are numbered in this order, so resubmitting a study must not move it.
    keys = [_get_study_key(study) for study in (*stored, *added)]
    merged.sort(key=lambda study: keys.index(_get_study_key(study)))
    return [
        study
        for study in merged
        if not any(
            _can_replace(other, study) and not _can_replace(study, other) for other in merged
        )
    ]


def carry_over_verification(target: SubmissionDirectory, submission: Submission) -> bytes | None:
    """Return the verification.json of `submission`, which is about to replace `target`.

    After a change the record no longer applies. It is kept if it covers a part that is unchanged,
    which an incremental verification need not rerun.
    """
    if VERIFICATION_FILE not in target.checksums:
        return None
    if target.checksums[MANIFEST_FILE] == submission.checksums[MANIFEST_FILE]:
        return target.contents[VERIFICATION_FILE]
    previous = target.read_submission()
    if previous is None or previous.stored_verification is None:
        return None
    parts = get_verified_parts(previous)
    if parts.keys().isdisjoint(list_part_fingerprints(submission)):
        return None
    return serialize_record(previous.stored_verification.model_copy(update={"parts": parts}))
