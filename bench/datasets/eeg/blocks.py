"""Divides runs into consecutive blocks, so that a part of one recording can be held out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from bench.datasets.eeg.acquisition import read_duration
from bench.datasets.eeg.recording import RecordingSegment, RecordingSource
from bench.errors import InputError
from bench.spec.eeg.configuration import Epochs
from bench.utils.threads import map_in_threads


def _cut_segment(
    segment: RecordingSegment, block_count: int, durations: Mapping[RecordingSource, float]
) -> Iterator[RecordingSegment]:
    end = durations[segment.source] if segment.end is None else segment.end
    starts = np.linspace(segment.start, end, block_count, endpoint=False).round(3).tolist()
    for index, (start, stop) in enumerate(zip(starts, [*starts[1:], segment.end], strict=True)):
        yield replace(segment, start=start, end=stop, block=index)


def split_into_blocks(
    segments: Iterable[RecordingSegment], block_count: int, epochs: Epochs | None = None
) -> tuple[RecordingSegment, ...]:
    """Assign each run's segments of one label to `block_count` blocks, in the order given.

    A segment may be one trial, whose parts must not be on both sides of a split. So segments stay
    whole if there are enough of them, and are otherwise cut into parts of equal duration.

    Raises:
        InputError: A segment must be cut, but `epochs` takes one trial from its start.
    """
    by_run = defaultdict(list)
    for segment in segments:
        key = segment.subject_id, segment.session, segment.run, segment.state, segment.label
        by_run[key].append(segment)
    starts_trials = epochs and epochs.paradigm != "continuous" and not epochs.events
    cut_segments = [s for run in by_run.values() if len(run) < block_count for s in run]
    sources = list(dict.fromkeys(s.source for s in cut_segments if s.end is None))
    durations = dict(zip(sources, map_in_threads(read_duration, sources), strict=True))
    blocks: list[RecordingSegment] = []
    for run_segments in by_run.values():
        first, count = run_segments[0], len(run_segments)
        if count >= block_count:
            blocks += [
                replace(segment, block=index * block_count // count)
                for index, segment in enumerate(run_segments)
            ]
        elif first.label and starts_trials:
            raise InputError(
                f"{first.source.origin}: blocks: each labelled segment is one trial, so a run "
                f"needs at least {block_count} with the label '{first.label}'; got {count}. Set "
                "'epochs.events', use continuous epochs, or remove 'blocks'."
            )
        else:
            blocks += [
                part for s in run_segments for part in _cut_segment(s, block_count, durations)
            ]
    return tuple(blocks)
