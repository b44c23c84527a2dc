"""Selects the results and studies of a model's latest version, and locates that model's files."""

from collections.abc import Iterable, Sequence
from functools import cache

from bench.errors import InputError
from bench.models.loading import migrate_adapter_id
from bench.results.collection import get_leaderboard_key
from bench.results.schema import ModelOrigin, Result
from bench.results.store import ResultStore, Study
from bench.results.versions import is_same_model
from bench.utils.hashing import hash_file


def has_same_adapter(stored: Result, result: Result, built_in_name: str | None = None) -> bool:
    """Return whether two results have the same adapter and model card.

    `built_in_name` is that of the model of `stored`, which may be of an earlier release.
    """
    stored_id = stored.provenance.adapter
    stored_ids = stored_id, migrate_adapter_id(stored_id, built_in_name)
    is_same_card = stored.provenance.card.describes_same_model(result.provenance.card)
    return result.provenance.adapter in stored_ids and is_same_card


def collect_adapter_ids(results: Iterable[Result], built_in_name: str | None) -> set[str]:
    """Return the adapter versions of `results`, in the current format."""
    return {migrate_adapter_id(result.provenance.adapter, built_in_name) for result in results}


def is_study_of_results(study: Study, results: Sequence[Result], built_in_name: str | None) -> bool:
    """Return whether `study` has the adapter version of the submitted `results`.

    Those on a current leaderboard of the study's domain and kind decide, if there are any.
    """
    related = [
        result
        for result in results
        if (result.domain, result.kind) == (study.domain, study.kind)
        and not get_leaderboard_key(result).is_archived
    ]
    adapter_id = study.adapter and migrate_adapter_id(study.adapter, built_in_name)
    return adapter_id in (None, *collect_adapter_ids(related or results, built_in_name))


def is_study_current(study: Study, results: list[Result]) -> bool:
    """Return whether `study` can be of the version of the model that produced `results`."""
    behavior_ids = {r.provenance.behavior_id for r in results if r.kind == study.kind} - {None}
    is_other_behavior = behavior_ids and study.behavior_id not in (None, *behavior_ids)
    return study.adapter in (None, results[0].provenance.adapter) and not is_other_behavior


def select_current_results(
    store: ResultStore, results: list[Result]
) -> tuple[list[Result], ModelOrigin]:
    """Select the results of the model's latest version whose files are unchanged on disk.

    Args:
        store: The run that contains `results`.
        results: The results of one entry.

    Returns:
        The selected results, and the model's origin with the files of all of them.

    Raises:
        InputError: If the latest result has no origin, or its files have changed.
    """
    pairs = [(result, store.load_origin(result)) for result in results]
    latest, latest_origin = max(pairs, key=lambda pair: pair[0].provenance.created)
    if not latest_origin:
        raise InputError(
            f"{store.directory} has no record of the source files of {latest.model}. Run it again."
        )
    if latest_origin.adapter and latest_origin.adapter.endswith(">"):
        raise InputError(
            f"{latest.model} was passed as a class, and a submission needs an adapter file. "
            "Move the class to a .py file, and run that."
        )
    files: dict[str, str | None] = {}
    selected, hash_file_once = [], cache(hash_file)
    for result, origin in pairs:
        if (
            origin
            and has_same_adapter(result, latest)
            and is_same_model(result, latest)
            and all(hash_file_once(path) == digest for path, digest in origin.files.items())
        ):
            selected.append(result)
            files |= origin.files
    if latest not in selected:
        raise InputError(f"the files of {latest.model} have changed since its run. Run it again.")
    return selected, latest_origin.model_copy(update={"files": files})
