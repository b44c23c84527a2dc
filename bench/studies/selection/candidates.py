"""Enumerates the candidate commitments for a table, and validates them in parallel."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from bench.errors import InputError
from bench.spec.transforms import Commitment, MapSequence, MapSettings, MapSpec
from bench.studies.selection.validation import BoundarySplit, MappedSplit, ValidatedCandidate
from bench.utils.threads import map_in_threads

_MAX_TERMS = 150


class _CandidateGroup(NamedTuple):
    """A feature map, with the label maps and the models to combine with it."""

    feature_maps: MapSequence
    label_maps: list[MapSequence]
    models: tuple[str, ...]


def _iter_candidate_groups(split: BoundarySplit, axis: int) -> Iterator[_CandidateGroup]:
    names, x = split.input_names, np.vstack([split.window.x, split.boundary.x])

    def build_spec(name: str, on: Sequence[str] = (), **settings: int) -> MapSpec:
        inputs = () if on == names else on
        return MapSpec(name, MapSettings.model_validate({"on": inputs, **settings}))

    positive_inputs = [name for name, column in zip(names, x.T, strict=True) if column.min() > 0]
    log_maps: list[MapSequence] = [(build_spec("log", positive_inputs),)] if positive_inputs else []
    label_maps: list[MapSequence] = [()]
    if min(split.window.y.min(), split.boundary.y.min()) > 0:
        label_maps.append((build_spec("log"),))
    for fourier in dict.fromkeys([build_spec("fourier"), build_spec("fourier", [names[axis]])]):
        for maps in label_maps:  # the period is fitted to the mapped target, so none is shared
            yield _CandidateGroup((fourier,), [maps], ("ols", "sindy"))
    for maps in [(), *log_maps]:
        yield _CandidateGroup(maps, label_maps, ("ols", "sindy"))
    degrees = (2, 3, 5) if len(names) < 3 else (2, 3)
    product_maps: list[MapSequence] = [(build_spec("poly", degree=degree),) for degree in degrees]
    if len(names) > 1:
        product_maps.append((build_spec("bilinear"),))
    product_maps += [(*maps, build_spec("poly")) for maps in log_maps]
    for maps in product_maps:
        yield _CandidateGroup(maps, label_maps, ("ols",))


@np.errstate(all="ignore")
def _validate_group(split: BoundarySplit, group: _CandidateGroup) -> list[ValidatedCandidate | str]:
    """Return each candidate of `group`, or the reason why it was skipped."""
    feature_maps, label_maps, models = group
    commitment = Commitment(feature_maps)
    try:
        # Count the terms on two rows before allocating the features of all rows.
        if not commitment.find_feature_maps("fourier"):
            rows = np.arange(2)
            sample = replace(split, window=split.window[rows], boundary=split.boundary[rows])
            term_count = MappedSplit(sample, feature_maps, label_maps).count_model_terms("ols")
            if term_count > _MAX_TERMS:
                raise InputError(f"{term_count:,} terms exceed the limit of {_MAX_TERMS}")
        mapped = MappedSplit(split, feature_maps, label_maps)
    except ValueError as error:
        return [f"{commitment.feature_text}: {error}"]
    outcomes: list[ValidatedCandidate | str] = []
    max_terms = min(_MAX_TERMS, len(split.window.y) // 2)
    for model in models:
        if (term_count := mapped.count_model_terms(model)) > max_terms:
            name = commitment.format_model_name(model)
            outcomes.append(f"{name}: {term_count:,} terms exceed the limit of {max_terms}")
        else:
            outcomes += mapped.validate_model(model)
    return outcomes


def validate_candidates(
    split: BoundarySplit, axis: int
) -> tuple[list[ValidatedCandidate], list[str]]:
    """Return the validated candidates, and the reason why each other candidate was skipped.

    Args:
        split: The training window and the boundary rows.
        axis: The index of the input along which the rows were split.

    Raises:
        InputError: If every candidate was skipped.
    """
    # LAPACK does not parallelize narrow matrices, so each thread takes a group instead.
    with threadpool_limits(1):
        groups = _iter_candidate_groups(split, axis)
        by_group = map_in_threads(partial(_validate_group, split), groups)
    outcomes = [outcome for group_outcomes in by_group for outcome in group_outcomes]
    candidates = [outcome for outcome in outcomes if isinstance(outcome, ValidatedCandidate)]
    if not candidates:
        raise InputError(
            f"there are too few rows for {len(split.input_names)} inputs. Name fewer with --input."
        )
    return candidates, list(dict.fromkeys(text for text in outcomes if isinstance(text, str)))
