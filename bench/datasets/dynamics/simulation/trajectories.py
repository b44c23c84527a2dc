"""Samples trajectories that start on or near an attractor, and rejects those that end elsewhere."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from bench.datasets.dynamics.attractors.lookup import get_cache_key, get_integrator, get_statistics
from bench.datasets.dynamics.attractors.matching import is_on_attractor
from bench.datasets.dynamics.cache import get_or_compute
from bench.errors import InputError
from bench.spec.dynamics.catalog import Attractor, get_system_name
from bench.spec.dynamics.configuration import InitialConditions
from bench.utils.hashing import hash_arrays
from bench.utils.seeding import create_rng

FIT_STREAM = "fit"
_JITTER = 1e-6
_BURN_IN_LYAPUNOV_TIMES = 20  # a growth of e^14 makes the jitter as large as the attractor
_ALIGNMENT_LYAPUNOV_TIMES = 8
_MAX_BURN_IN_PERIODS = 400
_RELAXATION_PERIODS = 64
_CHECKED_PERIODS = 4
_MAX_BATCH_SIZE = 256


@dataclass(frozen=True, eq=False)
class Trajectories:
    """The output of a `TrajectorySampler`.

    Attributes:
        signals: The channels, [trajectory, context + horizon, channel].
        states: The states at the last context sample, [trajectory, state].
        indices: The index of each trajectory among the candidates, [trajectory].
    """

    signals: np.ndarray
    states: np.ndarray
    indices: np.ndarray

    @property
    def redrawn_count(self) -> int:
        """The number of candidates that diverged or ended on another attractor."""
        return int(self.indices[-1]) + 1 - len(self.indices)


@dataclass(frozen=True)
class TrajectorySampler:
    """Samples trajectories deterministically. The first n do not depend on `count`.

    Attributes:
        attractor: The attractor on which every trajectory must end.
        initial_conditions: The perturbation of the initial states.
        stream: The name of the random stream. Different streams share no trajectory.
        seed: The seed of the run.
        interval: The time between samples.
        count: The number of trajectories.
        context: The context length in samples.
        horizon: The forecast length in samples.
        is_unperturbed: Whether to return, for each accepted trajectory, its counterpart without
            the perturbation.
    """

    attractor: Attractor
    initial_conditions: InitialConditions
    stream: str
    seed: int
    interval: float
    count: int
    context: int
    horizon: int
    is_unperturbed: bool = False

    @property
    def seed_key(self) -> tuple[object, ...]:
        """The key of the random stream. Changing its items or their order changes published data.

        It does not depend on the task, the suite or the machine.
        """
        return (
            get_system_name(self.attractor.system),
            self.attractor.parameters,
            self.attractor.point,
            self.stream,
            self.initial_conditions.draw,
            self.seed,
        )

    def load(self) -> Trajectories:
        """Return the trajectories, and integrate them on a cache miss.

        Raises:
            InputError: If the perturbation does not apply to the attractor, or too few
                trajectories end on it.
        """
        fields = vars(self) | {
            "attractor": get_cache_key(self.attractor),
            "initial_conditions": dict(self.initial_conditions),
        }
        compute = self._compute_unperturbed_record if self.is_unperturbed else self._sample_record
        return Trajectories(**get_or_compute(("trajectories", fields), compute))

    def _convert_to_samples(self, lyapunov_times: float) -> int:
        statistics = get_statistics(self.attractor)
        if statistics.kind != "chaotic" or statistics.period is None:
            return 1
        max_duration = _MAX_BURN_IN_PERIODS * statistics.period
        return math.ceil(min(lyapunov_times / statistics.lyapunov, max_duration) / self.interval)

    def _sample_initial_states(self, indices: Iterable[int]) -> np.ndarray:
        """Return the initial states of the candidates at `indices`."""
        statistics, system = get_statistics(self.attractor), get_integrator(self.attractor).system
        state_size = len(statistics.state_scale)
        uniform = np.array(
            [create_rng(*self.seed_key, index).random(2 + 2 * state_size) for index in indices]
        )
        jitter, box_offsets = np.hsplit(2 * uniform[:, 2:] - 1, 2)
        scale = statistics.state_scale.copy()
        scale[list(system.clock_indices)] = 0
        # Training and test streams start from disjoint segments of the measured orbit.
        positions = 0.48 * uniform[:, 0] + (0 if self.stream == FIT_STREAM else 0.52)
        states = statistics.states[(positions * len(statistics.states)).astype(int)]
        # The jitter never flips a sign, since some attractors come very near an invariant plane.
        states = states + _JITTER * jitter * np.minimum(scale, abs(states))
        signed_scale = np.where(uniform[:, 1:2] < 0.5, -scale, scale)
        return self._perturb_states(states, signed_scale, box_offsets * scale)

    def _perturb_states(
        self, states: np.ndarray, signed_scale: np.ndarray, box_offsets: np.ndarray
    ) -> np.ndarray:
        """Return `states` after the burn-in and the perturbation."""
        statistics, integrator = get_statistics(self.attractor), get_integrator(self.attractor)
        kind, size = self.initial_conditions.kind, self.initial_conditions.size
        burn_in_length = self._convert_to_samples(_BURN_IN_LYAPUNOV_TIMES)
        unperturbed = integrator.advance(states, self.interval, burn_in_length)
        if kind == "attractor" or self.is_unperturbed:
            return unperturbed
        if integrator.delay_steps:
            raise InputError(
                f"starts.kind must be 'attractor' for {self.attractor}, which has a delay; "
                f"got '{kind}'."
            )
        if kind == "random":
            return integrator.round_states(unperturbed + size * box_offsets)
        if kind == "basin":
            box_points = statistics.states.mean(0) + size * box_offsets
            perturbed = np.where(box_offsets == 0, unperturbed, box_points)
            return integrator.round_states(perturbed)
        if statistics.kind != "chaotic":
            raise InputError(
                f"starts.kind '{kind}' requires a chaotic attractor, but {self.attractor} is "
                f"{statistics.kind}."
            )
        record = get_or_compute(
            ("directions", get_cache_key(self.attractor), self.interval, kind, hash_arrays(states)),
            lambda: {"values": self._compute_directions(states, kind)},
        )
        return integrator.round_states(unperturbed + size * signed_scale * record["values"])

    def _compute_directions(
        self, states: np.ndarray, kind: Literal["stable", "unstable"]
    ) -> np.ndarray:
        """Return the Oseledets directions after the burn-in, which all sizes share."""
        from bench.datasets.dynamics.integration.lyapunov import compute_oseledets_directions

        statistics, integrator = get_statistics(self.attractor), get_integrator(self.attractor)
        burn_in_length = self._convert_to_samples(_BURN_IN_LYAPUNOV_TIMES)
        alignment_length = self._convert_to_samples(_ALIGNMENT_LYAPUNOV_TIMES)
        path_starts = integrator.advance(states, self.interval, burn_in_length - alignment_length)
        paths, _ = integrator.sample_paths(path_starts, self.interval, 2 * alignment_length)
        return compute_oseledets_directions(
            integrator, paths, self.interval, statistics.state_scale, kind
        )

    def _integrate(self, initial_states: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the signals, the states at the last context sample, and the final states."""
        integrator = get_integrator(self.attractor)
        past, states = integrator.sample_paths(initial_states, self.interval, self.context - 1)
        future, final_states = integrator.sample_paths(states, self.interval, self.horizon + 1)
        signals = integrator.system.observe(np.concatenate([past, future], axis=1))
        return signals, states, final_states

    def _ends_on_attractor(self, states: np.ndarray) -> np.ndarray:
        """Continue from `states`, and return a mask of those that converge to the attractor."""
        statistics, integrator = get_statistics(self.attractor), get_integrator(self.attractor)
        interval = statistics.interval or self.interval
        samples_per_period = round((statistics.period or interval) / interval)
        if self.initial_conditions.kind != "attractor":
            states = integrator.advance(states, interval, _RELAXATION_PERIODS * samples_per_period)
        paths, _ = integrator.sample_paths(states, interval, _CHECKED_PERIODS * samples_per_period)
        coexisting = [get_statistics(other) for other in self.attractor.coexisting_attractors]
        return is_on_attractor(statistics, integrator.system.observe(paths), coexisting)

    def _sample_record(self) -> dict[str, Any]:
        """Return the fields of `Trajectories`, by rejection sampling."""
        is_perturbed = self.initial_conditions.kind != "attractor"
        max_candidate_count = (8 if is_perturbed else 2) * self.count + 8
        signal_batches, state_batches = [], []
        accepted_indices, candidate_count = list[int](), 0
        while len(accepted_indices) < self.count:
            if candidate_count >= max_candidate_count:
                advice = " Reduce starts.size." if is_perturbed else ""
                raise InputError(
                    f"only {len(accepted_indices)} of {candidate_count} trajectories ended on "
                    f"{self.attractor}; the others diverged or reached another attractor.{advice}"
                )
            batch_size = min(_MAX_BATCH_SIZE, max(self.count - len(accepted_indices), 8))
            indices = range(candidate_count, candidate_count + batch_size)
            signals, states, final_states = self._integrate(self._sample_initial_states(indices))
            is_accepted = np.isfinite(signals).all((1, 2)) & self._ends_on_attractor(final_states)
            signal_batches.append(signals[is_accepted])
            state_batches.append(states[is_accepted])
            accepted_indices += (candidate_count + np.flatnonzero(is_accepted)).tolist()
            candidate_count += batch_size
        return {
            "signals": np.concatenate(signal_batches)[: self.count],
            "states": np.concatenate(state_batches)[: self.count],
            "indices": np.array(accepted_indices[: self.count]),
        }

    def _compute_unperturbed_record(self) -> dict[str, Any]:
        """Return the counterparts of the accepted trajectories, which are not checked again."""
        indices = replace(self, is_unperturbed=False).load().indices
        signals, states, _ = self._integrate(self._sample_initial_states(indices.tolist()))
        return {"signals": signals, "states": states, "indices": indices}
