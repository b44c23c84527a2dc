"""Loads a recording as one split of a task observes it: channels, artifacts and lost channels."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from threading import Lock
from typing import Any, Self

import numpy as np

from bench.datasets.eeg.annotations import is_data_annotation
from bench.datasets.eeg.artifacts import add_artifacts
from bench.datasets.eeg.cache import EEG_CACHE
from bench.datasets.eeg.quality import repair_samples
from bench.datasets.eeg.readers.file import RecordingFile
from bench.datasets.eeg.recording import Event, Recording, RecordingSegment, RecordingSource
from bench.datasets.eeg.simulator.simulation import Simulation
from bench.errors import InputError
from bench.spec.eeg.configuration import Artifacts, EegConfig
from bench.utils.hashing import hash_arrays
from bench.utils.seeding import create_rng

_UNCACHED_FORMATS = (".edf", ".bdf", ".vhdr", ".fif")
"""Binary formats that are fast enough to read without the disk cache."""

_read_lock = Lock()  # MNE's log level and the warning filters are global


def _read_cached(source: RecordingSource, digest: str) -> Recording:
    with nullcontext() if isinstance(source, Simulation) else _read_lock:
        return _read_through_caches(source, digest)


@lru_cache(maxsize=2)
def _read_through_caches(source: RecordingSource, digest: str) -> Recording:
    if type(source) is RecordingFile and source.path.suffix.casefold() in _UNCACHED_FORMATS:
        return source.read()
    record = EEG_CACHE.get_or_compute(("recording", digest), lambda: vars(source.read()))
    events = [Event(*event) for event in record["events"]]
    return replace(Recording(**record), origin=source.origin, events=events)


def read_channel_names(source: RecordingSource) -> tuple[str, ...]:
    """Return all EEG channels of a recording, as the default for a task without `channels`.

    Raises:
        InputError: The recording has no EEG channel, or one without a known position.
    """

    def compute_record() -> dict[str, Any]:
        recording = _read_cached(source, source.digest)
        unlocated = recording.unlocated_channels
        if unlocated or not recording.channel_names:
            cause = f"the channel '{unlocated[0]}' is unknown" if unlocated else ""
            raise InputError(
                f"{source.origin}: {cause or 'it has no EEG channel'}. Use names of the 10-05 "
                "system, assign each channel an electrode under 'electrodes' in the task, or list "
                "the channels to keep under 'channels'."
            )
        return {"names": recording.channel_names}

    return tuple(EEG_CACHE.get_or_compute(("channels", source.digest), compute_record)["names"])


def read_duration(source: RecordingSource) -> float:
    """Return the length of a recording in seconds."""
    record = EEG_CACHE.get_or_compute(
        ("duration", source.digest),
        lambda: {"seconds": _read_cached(source, source.digest).duration},
    )
    return float(record["seconds"])


@dataclass(frozen=True)
class AcquisitionConfig:
    """How one split observes its recordings, independently of any model."""

    channels: tuple[str, ...]
    lost_channels: tuple[str, ...]
    """The subset of `channels` that is removed after the artifacts are added."""
    artifacts: Artifacts
    seed: int
    """The seed of the artifacts. 0 without artifacts, so that all seeds share cached data."""

    @classmethod
    def from_config(cls, config: EegConfig, default_channels: tuple[str, ...], seed: int) -> Self:
        """Extract the acquisition fields. `default_channels` apply if `config` lists none."""
        artifact_seed = seed if config.artifacts != Artifacts() else 0
        return cls(
            config.channels or default_channels, config.lost, config.artifacts, artifact_seed
        )

    @property
    def key(self) -> tuple[object, ...]:
        """The part of a cache key that identifies this configuration."""
        return self.channels, self.lost_channels, self.artifacts.fingerprint, self.seed

    def load_recording(self, segment: RecordingSegment) -> tuple[Recording, np.ndarray]:
        """Read the whole recording of `segment`, repair it and add the artifacts.

        Returns:
            The recording, whose `noiseless` has no artifacts, and a [time] mask of invalid samples.

        Raises:
            InputError: A channel is missing or lacks a required position, or all are lost.
        """
        source = segment.source
        original = _read_cached(source, source.digest)
        if segment.ignores_packet_loss:
            events = [event for event in original.events if not is_data_annotation(event)]
            original = replace(original, events=events)
        recording = original.select_channels(original.get_channel_indices(self.channels))
        names = recording.channel_names
        unlocated = [name for name in names if name in recording.unlocated_channels]
        if unlocated and (self.artifacts.blinks or self.artifacts.muscle):
            raise InputError(
                f"{recording.origin}: blinks and muscle artifacts need the position of the "
                f"channel '{unlocated[0]}'. Give its electrode under 'electrodes' in the task."
            )
        repaired, is_invalid = repair_samples(recording)
        rng_factory = partial(create_rng, source.digest, self.seed)
        recording = replace(
            recording,
            values=add_artifacts(replace(recording, values=repaired), self.artifacts, rng_factory),
            content_digest=hash_arrays(original.values),
            noiseless=repaired if recording.noiseless is None else recording.noiseless,
        )
        if not self.lost_channels:
            return recording, is_invalid
        lost_indices = recording.get_channel_indices(self.lost_channels)
        remaining_indices = [index for index in range(len(names)) if index not in lost_indices]
        if not remaining_indices:
            raise InputError(f"lost: at least 1 channel must remain; got all {len(names)} as lost.")
        return recording.select_channels(remaining_indices), is_invalid
