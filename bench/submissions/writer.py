"""`bench submit`: writes the results of a run as a submission directory for a pull request."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from pathlib import Path

from bench.errors import InputError
from bench.execution.dependencies import COMMIT_SEPARATOR
from bench.results.collection import LeaderboardKey
from bench.results.layout import get_entry_name, get_result_path, sanitize_file_name
from bench.results.schema import ModelOrigin, Result
from bench.results.store import ResultStore, Study
from bench.spec.kinds import format_leaderboard_title
from bench.submissions.audit import load_suite_tasks, parse_requirements
from bench.submissions.directory import SubmissionDirectory, read_submission_directory
from bench.submissions.eligibility import describe_missing_tasks, list_ineligibility_reasons
from bench.submissions.example_forecasts import EXAMPLE_FORECASTS_FILE, select_example_forecasts
from bench.submissions.git_ignore import find_ignored_paths
from bench.submissions.merging import carry_over_verification, merge_studies, select_kept_results
from bench.submissions.model_files import select_model_files
from bench.submissions.origins import is_study_current, is_study_of_results, select_current_results
from bench.submissions.reader import (
    MANIFEST_FILE,
    REQUIREMENTS_FILE,
    VERIFICATION_FILE,
    Submission,
    check_sizes,
    is_reserved_name,
    is_valid_name,
    parse_submission,
)
from bench.submissions.schema import Manifest
from bench.submissions.serialization import serialize_record, serialize_result, serialize_study
from bench.submissions.staged_run import check_staged_copy
from bench.utils.escaping import escape_controls
from bench.utils.output_directory import compute_text_checksum, refuse_conflicts, update_directory
from bench.utils.text import format_count, match_choice

_HARNESS_PACKAGES = ("python", "spectrum-bench")


@dataclass(frozen=True)
class SubmitOutcome:
    """What `submit` did for one entry. The attributes are the keys of `bench submit --json`.

    Attributes:
        name: The entry name: the model with its maps, options and precision.
        folder: The submission's directory.
        results: The number of results in the submission.
        size: The total size of its files, in bytes.
        missing_for_a_rank: For each leaderboard, the reasons why it would not be ranked.
        left_out: A description of the results, studies and files that were excluded.
        refusal: Why the submission was not written, or None if it was.
        copied: The source path of each of the model's files, by its name in the submission.
        attachments: The files that the submitter added to the directory.
        checks: For each task kind, whether a copy of the model's files was run, and if not, why.
        ignored_outputs: Generated files that an ignore rule matches, which `git add` would skip.
    """

    name: str
    folder: Path
    results: int = 0
    size: int = 0
    missing_for_a_rank: dict[str, list[str]] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)
    refusal: str | None = None
    copied: dict[str, str] = field(default_factory=dict)
    attachments: list[str] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    ignored_outputs: list[str] = field(default_factory=list)


def _compute_checksums(files: dict[str, bytes]) -> dict[str, str]:
    return {name: compute_text_checksum(content) for name, content in files.items()}


def _read_previous_submission(
    target: SubmissionDirectory, model_contents: dict[str, bytes]
) -> Submission | None:
    """Return the submission in `target`, if its model files are among `model_contents`."""
    if (submission := target.read_submission()) is None:
        return None
    stored_code = {k: v for k, v in submission.manifest.files.items() if not is_reserved_name(k)}
    return submission if stored_code.items() <= _compute_checksums(model_contents).items() else None


def _build_study_files(studies: list[Study]) -> dict[str, bytes]:
    return {
        f"studies/{study.study}-{number}.json": serialize_study(study)
        for number, study in enumerate(studies, start=1)
    }


def _build_files(
    store: ResultStore,
    results: list[Result],
    model_contents: dict[str, bytes],
    studies: list[Study],
    target: SubmissionDirectory,
    built_in_name: str | None,
) -> tuple[dict[str, bytes], dict[str, str]]:
    """Return the submission's files except the manifest, and the versions of `_HARNESS_PACKAGES`.

    A submission can be run in parts, on several machines: stored records that the run lacks stay.
    """
    versions = {}
    oldest_first = sorted(results, key=lambda result: result.provenance.created)
    previous = _read_previous_submission(target, model_contents)
    if previous and (kept_results := select_kept_results(previous, results, built_in_name)):
        versions = dict(pin.split("==") for pin in parse_requirements(previous))
        results = [*kept_results, *results]
    else:
        previous = None
    versions |= {k: v for result in oldest_first for k, v in result.provenance.versions.items()}
    pins = sorted(
        # The index has no local builds, such as +cpu.
        f"{package}=={version if COMMIT_SEPARATOR in version else version.partition('+')[0]}\n"
        for package, version in versions.items()
        if package not in _HARNESS_PACKAGES
    )
    files = model_contents | {REQUIREMENTS_FILE: "".join(pins).encode()}
    files |= {get_result_path(result).as_posix(): serialize_result(result) for result in results}
    selection = select_example_forecasts(
        store, results, previous.example_forecasts if previous else ()
    )
    if selection.examples:
        files[EXAMPLE_FORECASTS_FILE] = serialize_record(selection, indent=None)
    stored_studies = previous.studies if previous else []
    files |= _build_study_files(merge_studies(stored_studies, studies, results, built_in_name))
    return files, {package: versions[package] for package in _HARNESS_PACKAGES}


def _build_manifest(result: Result, origin: ModelOrigin, versions: dict[str, str]) -> Manifest:
    """Return the manifest without its checksums."""
    return Manifest(
        built_in=origin.built_in,
        adapter=origin.adapter and Path(origin.adapter).name,
        options=result.provenance.options,
        features=result.features,
        label_map=result.label_map,
        precision=result.provenance.precision,
        card=result.provenance.card,
        versions=versions,
        files={},
    )


def _find_ignored_names(directory: Path, names: list[str]) -> list[str]:
    """Return the `names` that git ignores; none if it ignores the whole, uncommitted directory."""
    directory = directory.resolve()
    ignored = find_ignored_paths([directory, *(directory / name for name in names)])
    return [] if directory in ignored else [name for name in names if directory / name in ignored]


def _check_replaceable(target: SubmissionDirectory, files: dict[str, bytes]) -> None:
    """Raise `InputError` if writing `files` would lose a stored result or a user's edit."""
    removed_names = (target.contents.keys() & target.checksums.keys()) - files.keys()
    if lost := sorted(name for name in removed_names if name.startswith("results/")):
        raise InputError(
            f"{target.path} was edited or is of another version of the model, and has "
            f"{format_count(len(lost), 'result')} that this run lacks, such as {lost[0]}. Run "
            "those too, or delete the directory."
        )
    refuse_conflicts(
        target.path / name
        for name in (*target.edited_names, *(target.added_files.keys() & files.keys()))
        if name not in files
        or compute_text_checksum(target.contents[name]) != compute_text_checksum(files[name])
    )


def _format_leaderboard(key: LeaderboardKey) -> str:
    suite = f"{key.suite}-v{key.suite_version}" if key.is_archived else key.suite
    return f"{format_leaderboard_title(key.domain, key.kind)} ({suite}, seed {key.seed})"


def _describe_eligibility(submission: Submission) -> dict[str, list[str]]:
    return {
        _format_leaderboard(key): (
            list_ineligibility_reasons(submission, key) + describe_missing_tasks(submission, key)
        )
        for key in submission.leaderboards
    }


def _write_files(
    name: str,
    target: SubmissionDirectory,
    manifest: Manifest,
    files: dict[str, bytes],
    check_copy: Callable[[Manifest], list[str]],
) -> SubmitOutcome:
    """Write `files` and `manifest` with their checksums, unless `check_copy` raises."""
    directory = target.path
    _check_replaceable(target, files)
    added = [file_name for file_name in target.added_files if file_name not in files]
    excluded = {*_find_ignored_names(directory, added), *filterfalse(is_valid_name, added)}
    attachments = {k: target.contents[k] for k in added if k not in excluded}

    manifest = manifest.model_copy(
        update={
            "files": _compute_checksums(dict(sorted(files.items()))),
            "attachments": _compute_checksums(attachments),
        }
    )
    files[MANIFEST_FILE] = serialize_record(
        manifest, exclude=None if attachments else {"attachments"}
    )
    check_sizes({file_name: len(content) for file_name, content in (files | attachments).items()})
    submission = parse_submission(directory, files | attachments)
    if verification := carry_over_verification(target, submission):
        files[VERIFICATION_FILE] = verification
        submission = parse_submission(directory, files | attachments)
    checks = check_copy(manifest)
    ignored_outputs = _find_ignored_names(directory, sorted(files))
    update_directory(directory, files.items(), target.checksums)
    return SubmitOutcome(
        name=name,
        folder=directory,
        results=len(submission.results),
        size=sum(map(len, (files | attachments).values())),
        missing_for_a_rank=_describe_eligibility(submission),
        left_out=[
            f"{directory / file_name}: git ignores it, or its name is not portable. Move it, or "
            "verification will fail"
            for file_name in sorted(excluded)
        ],
        attachments=list(attachments),
        checks=checks,
        ignored_outputs=ignored_outputs,
    )


def _write_submission(
    store: ResultStore,
    name: str,
    results: list[Result],
    studies: list[Study],
    origin: ModelOrigin,
    directory: Path,
) -> SubmitOutcome:
    target = read_submission_directory(directory)
    model_files = select_model_files(origin, directory)
    model_contents = {
        file_name: path.read_bytes() for file_name, path in model_files.copied.items()
    }
    files, versions = _build_files(store, results, model_contents, studies, target, origin.built_in)
    if any(path.is_relative_to(directory.resolve()) for path in model_files.source_directories):
        # The model is developed in the submission's directory, so its files there are originals.
        checksums = {k: v for k, v in target.checksums.items() if is_reserved_name(k)}
        target = replace(target, checksums=checksums)

    def check_copy(manifest: Manifest) -> list[str]:
        return check_staged_copy(manifest, origin, model_files, results) if origin.files else []

    manifest = _build_manifest(results[0], origin, versions)
    outcome = _write_files(name, target, manifest, files, check_copy)
    omitted = [f"{path}, which the model read: {why}" for path, why in model_files.omitted.items()]
    copied = {file_name: str(path) for file_name, path in model_files.copied.items()}
    return replace(outcome, left_out=omitted + outcome.left_out, copied=copied)


def _submit_studies(name: str, studies: list[Study], directory: Path) -> SubmitOutcome:
    """Add `studies` to the submission in `directory`, from a run that has no other results."""
    target = read_submission_directory(directory)
    refuse_conflicts(directory / file_name for file_name in target.edited_names)
    if (previous := target.read_submission()) is None:
        raise InputError(
            f"{name} has only studies, and {directory} is not a submission to which they could be "
            "added. Run a leaderboard with bench run first."
        )
    manifest, results = previous.manifest, [*previous.results.values()]
    if not all(is_study_of_results(study, results, manifest.built_in) for study in studies):
        raise InputError(
            f"a study of {name} is of another version of the model than the results in "
            f"{directory}. Run its leaderboard with bench run first."
        )
    files = {
        file_name: content
        for file_name, content in target.contents.items()
        if file_name in manifest.files and not file_name.startswith("studies/")
    }
    files |= _build_study_files(
        merge_studies(previous.studies, studies, results, manifest.built_in)
    )
    return _write_files(name, target, manifest, files, lambda _: [])


def _submit_entry(
    store: ResultStore, name: str, results: list[Result], studies: list[Study], directory: Path
) -> SubmitOutcome:
    """Write the entry's verifiable records of the model's latest version, and list the others."""
    if not results:
        return _submit_studies(name, studies, directory)
    external_count = sum(result.external for result in results)
    if not (results := [result for result in results if not result.external]):
        raise InputError(
            f"{name} has only external results, from bench score, which cannot be verified and so "
            "cannot be submitted. Write an adapter that calls the model, and use bench run."
        )
    verifiable = [r for r in results if r.task in load_suite_tasks(r.suite, r.suite_version)]
    if not verifiable:
        raise InputError(
            f"{name} has only results on your own tasks or with --context, which cannot be "
            "verified."
        )
    current, origin = select_current_results(store, verifiable)
    current_studies = [study for study in studies if is_study_current(study, current)]
    outcome = _write_submission(store, name, current, current_studies, origin, directory)

    excluded_counts = {
        "from bench score, and so external": external_count,
        "on your own tasks or suites, or with --context": len(results) - len(verifiable),
        "of an earlier version of the model": len(verifiable) - len(current),
    }
    left_out = [
        f"{format_count(count, 'result')} {reason}"
        for reason, count in excluded_counts.items()
        if count
    ] + [f"a {s.study} study of an earlier version" for s in studies if s not in current_studies]
    return replace(outcome, left_out=left_out + outcome.left_out)


def submit(
    run: str | Path = "runs", to: str | Path = "submissions", *, model: str | None = None
) -> list[SubmitOutcome]:
    """Write a submission directory for each entry of a run.

    A submission has the results and studies of the model's latest version on the built-in suites,
    the model's own files, its requirements and a manifest. An existing submission is extended,
    also by a run that has only studies. For a user's adapter or map, one task of each kind is
    rerun from a copy of the files, to check that they are complete.

    Args:
        run: The output directory of a run, or a directory below its `results`.
        to: The directory in which each entry gets a subdirectory.
        model: The name of the only entry to submit. By default, all are submitted.

    Returns:
        One outcome for each entry. If an entry could not be written, its `refusal` says why.

    Raises:
        InputError: If the run has no results, `model` is unknown, or no entry could be written.
    """
    selection = Path(run).expanduser()
    store = ResultStore.find(selection)
    by_entry: dict[str, list[Result]] = defaultdict(list)
    for result in store.read_results(selection):
        by_entry[get_entry_name(result)].append(result)
    all_studies, outcomes = store.read_studies(selection), []

    def get_directory(name: str) -> Path:
        return Path(to).expanduser() / sanitize_file_name(name)

    names = [*by_entry] + [
        study.model
        for study in all_studies
        if model or not by_entry or (get_directory(study.model) / MANIFEST_FILE).exists()
    ]
    if not names:
        raise InputError(f"there are no results in {run}.")
    for name in [match_choice("model", model, dict.fromkeys(names))] if model else sorted({*names}):
        directory = get_directory(name)
        studies = [study for study in all_studies if study.model == name]
        try:
            outcomes.append(_submit_entry(store, name, by_entry[name], studies, directory))
        except InputError as error:  # one refused entry, such as a baseline, does not stop the rest
            outcomes.append(SubmitOutcome(name, directory, refusal=str(error)))
    if all(outcome.refusal for outcome in outcomes):
        raise InputError("\n".join(escape_controls(str(outcome.refusal)) for outcome in outcomes))
    return outcomes
