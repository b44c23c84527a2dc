"""The evaluator of forecasting tasks."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
from cachetools import cached

from bench.datasets.dynamics.attractors.lookup import get_statistics
from bench.datasets.dynamics.attractors.symmetries import find_sign_symmetries
from bench.datasets.dynamics.recordings.folds import build_recorded_fold
from bench.datasets.dynamics.simulation.folds import build_simulated_fold
from bench.datasets.eeg.forecast_groups import build_group_folds
from bench.datasets.eeg.forecasting import build_forecast_folds
from bench.datasets.eeg.task_data import EegTaskData, fingerprint_sources
from bench.datasets.windows import ForecastFold, SwitchedWindowSource, Windows, WindowSource
from bench.errors import InputError
from bench.evaluators.base import (
    Evaluator,
    FoldPredictions,
    MissingData,
    PredictionRequest,
    Predictions,
    SmokeTest,
    SplitName,
    TaskScores,
)
from bench.evaluators.forecasting.calls import OUTPUT_AXES, ForecastCall, ForecasterFit
from bench.evaluators.forecasting.context_length import build_resized_folds
from bench.evaluators.forecasting.plan import FoldPlan, ForecastingPlan, ForecastSetup, SignFlips
from bench.evaluators.forecasting.preview import iter_window_plots
from bench.evaluators.forecasting.scoring import ForecastScorer
from bench.evaluators.previews import PreviewPlot
from bench.models.info import ModelInfo
from bench.spec.dynamics.catalog import parse_user_system
from bench.spec.dynamics.configuration import DynamicsConfig
from bench.spec.dynamics.task import DynamicsTask
from bench.spec.eeg.task import EegTask
from bench.spec.sensors import Sensors
from bench.spec.suite import Suite
from bench.spec.suites import is_archived, load_suite
from bench.spec.task import Task
from bench.utils.hashing import compute_fingerprint, hash_arrays
from bench.utils.resources import get_thread_count
from bench.utils.text import match_choice

MAX_SAMPLES = 20_000_000
"""The limit on windows × (context + horizon) × downsample in one split."""

_MAX_THREADS = 8
_MAX_CACHED_SPLITS = 16
_SMOKE_CONTEXT, _SMOKE_SHORT_CONTEXT, _SMOKE_HORIZON = 512, 4, 40


def build_folds(task: Task, suite: Suite, seed: int, download: bool = False) -> list[ForecastFold]:
    """Return the folds of a forecasting task of any domain. Their windows are loaded lazily.

    Raises:
        InputError: If a split would exceed `MAX_SAMPLES`.
    """
    if suite.context:
        standard_suite = suite.model_copy(update={"context": None})
        return build_resized_folds(
            task, suite.context, lambda task: build_folds(task, standard_suite, seed, download)
        )
    window_count = suite.get_window_count(task)
    if isinstance(task, EegTask):
        build_eeg_folds = build_group_folds if task.group else build_forecast_folds
        return build_eeg_folds(EegTaskData.from_task(task, seed, download), window_count, seed)
    assert isinstance(task, DynamicsTask)
    downsample = max(task.train.sensor.downsample, task.resolved_test.sensor.downsample)
    window_length = (task.context + task.horizon) * downsample
    sample_count = max(window_count, task.training_windows) * window_length
    if sample_count > MAX_SAMPLES:
        raise InputError(
            f"windows × (context + horizon) × downsample = {sample_count:,} samples per split; the "
            f"limit is {MAX_SAMPLES:,}. Reduce windows, training_windows, context or horizon."
        )
    build_fold = build_recorded_fold if task.train.files else build_simulated_fold
    return [build_fold(task, fold, suite, seed) for fold in task.folds]


@dataclass(eq=False)
class ForecastingEvaluator(Evaluator[Task, ForecastingPlan]):
    """Evaluates a forecaster. It keeps the hashes of all splits, but only the most recent data."""

    def __post_init__(self) -> None:
        self._load_windows = lru_cache(_MAX_CACHED_SPLITS)(_load_windows)
        self._get_split_hash = cache(self._hash_split)
        self._value_counts: dict[WindowSource, int] = {}

    def supports_task(self, task: Task) -> bool:
        has_equations = isinstance(task, DynamicsTask) and not task.train.files
        needs_equations = self.model.commitment.needs_equations
        return (
            super().supports_task(task)
            and (has_equations or not needs_equations)
            and not (task.is_zero_shot and self.model_info.requires_fit)
        )

    def fingerprint_sources(self, task: Task) -> str | None:
        if isinstance(task, EegTask):
            return fingerprint_sources(task, self.seed)
        assert isinstance(task, DynamicsTask)
        systems = (*task.train.system, *task.resolved_test.system)
        has_user_data = task.train.files or any(map(parse_user_system, systems))
        return None if has_user_data else "built-in equations"

    def is_thread_safe(self, task: Task) -> bool:
        return isinstance(task, DynamicsTask)  # MNE's readers change the global log level

    def iter_plans(self, tasks: Sequence[Task]) -> Iterator[ForecastingPlan | MissingData]:
        """Yield plans in order. Systems are integrated in threads, which release the GIL."""
        pool = ThreadPoolExecutor(min(_MAX_THREADS, get_thread_count()))
        try:
            futures = {}
            for task in tasks:
                if isinstance(task, DynamicsTask):
                    for split_config in (task.train, task.resolved_test):
                        for config in split_config.per_system_configs:
                            if config.system:
                                pool.submit(_prefetch_statistics, config)
                    futures[task.name] = pool.submit(self.try_build_requests, task)
            for task in tasks:
                future = futures.get(task.name)
                yield future.result() if future else self.try_build_requests(task)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def build_requests(self, task: Task) -> ForecastingPlan:
        folds = build_folds(task, self.suite, self.seed, self.download)
        if self.is_oracle and folds[0].test_kind == "recorded":
            raise InputError("the oracle needs equations, but the task's data is recorded.")
        fold_plans = [
            self._plan_fold(task, fold, self._find_sign_flips(task, index, fold))
            for index, fold in enumerate(folds)
        ]
        # Across subjects, every fold has the in-distribution setups of all training subjects.
        setups = {
            key: (setup, seed)
            for fold_plan in fold_plans
            for setup in fold_plan.setups
            for seed, key in setup.keys.items()
        }
        requests = {key: self._build_request(*arguments) for key, arguments in setups.items()}
        test_hashes = [
            self._get_split_hash(source)
            for fold in folds
            for source in (*fold.in_distribution, fold.out_of_distribution)
        ]
        data_fingerprint = compute_fingerprint(test_hashes, [f.content_digests for f in folds])
        keys = {
            f"{split}-{fold_index}-{setup_index}-{seed_index}": key
            for fold_index, fold_plan in enumerate(fold_plans)
            for split, setups in fold_plan.setups_by_split.items()
            for setup_index, setup in enumerate(setups)
            for seed_index, key in enumerate(setup.keys.values())
        }
        return ForecastingPlan(
            task, requests, data_fingerprint, fold_plans, self._load_windows, keys_by_name=keys
        )

    def compute_metrics(self, plan: ForecastingPlan, predictions: Predictions) -> TaskScores:
        return ForecastScorer(plan, predictions).score_task()

    def build_example(self, plan: ForecastingPlan, predictions: Predictions) -> dict[str, Any]:
        return ForecastScorer(plan, predictions).build_example()

    def iter_predictions(
        self, plan: ForecastingPlan, predictions: Predictions, split: SplitName = "test"
    ) -> Iterator[FoldPredictions]:
        return ForecastScorer(plan, predictions).iter_predictions(split)

    def resample_skill(
        self, plan: ForecastingPlan, predictions: Predictions
    ) -> tuple[np.ndarray, int]:
        return ForecastScorer(plan, predictions).resample_skill()

    @staticmethod
    def build_smoke_test(model_info: ModelInfo) -> SmokeTest:
        sensors = Sensors(interval=0.1, names=["x", "y", "z"])
        contexts = _generate_sinusoids(4, _SMOKE_CONTEXT, seed=0)
        call = ForecastCall(contexts, _SMOKE_HORIZON, sensors, [0, 1, 2])
        smoke_test = SmokeTest(None, call, OUTPUT_AXES, "synthetic data with 3 channels")
        if model_info.requires_fit:
            train = _generate_sinusoids(8, _SMOKE_CONTEXT + _SMOKE_HORIZON, seed=2)
            return replace(smoke_test, fit=ForecasterFit([(train, sensors)], _SMOKE_CONTEXT))
        # Only `fit` sets `context_length`, so this model cannot anticipate a short context.
        short_call = replace(call, context=contexts[:, :_SMOKE_SHORT_CONTEXT])
        description = f"{_SMOKE_SHORT_CONTEXT} samples, as at the initial-condition level"
        return replace(smoke_test, optional_calls={"short context": (short_call, description)})

    @staticmethod
    def describe_data(task: Task) -> Iterator[tuple[str, str]]:
        loaded_sources: set[WindowSource] = set()  # across subjects, all folds have the same ones
        for fold in build_folds(task, load_suite("core"), seed=0):
            for source in fold.in_distribution:
                if source not in loaded_sources:
                    source.load()  # raises InputError if the data is invalid
                    loaded_sources.add(source)
            windows = fold.out_of_distribution.load()
            channels = ", ".join(windows.sensors.names)
            detail = f"{fold.test_kind}, {len(windows.observed)} windows of {channels}"
            detail += f", every {windows.sensors.interval:.4g}"
            detail += f"; {windows.dropped_count} dropped" if windows.dropped_count else ""
            yield fold.system, detail

    @staticmethod
    def build_preview(task: Task) -> Iterator[PreviewPlot]:
        return iter_window_plots(task, build_folds(task, load_suite("core"), seed=0)[0])

    def _hash_split(self, source: WindowSource) -> str:
        windows = self._load_windows(source)
        self._value_counts[source] = windows.observed.size
        array_hash = hash_arrays(windows.observed, windows.clean, windows.scored)
        return compute_fingerprint(array_hash, windows.context, windows.sensors.fingerprint)

    def _find_sign_flips(self, task: Task, fold_index: int, fold: ForecastFold) -> SignFlips:
        commitment = self.model.commitment
        for symmetry_map in commitment.find_feature_maps("symmetry"):
            for channel in symmetry_map.settings.on:
                match_choice(
                    "channel of symmetry", channel, (*fold.train, fold.unswitched)[0].channels
                )
        if not (commitment.needs_equations and isinstance(task, DynamicsTask)):
            return ()
        if task.level == "system":  # the training systems' symmetries do not hold for the test
            return ()
        return tuple(find_sign_symmetries(task.folds[fold_index].train[0].resolve_attractor()))

    def _plan_fold(self, task: Task, fold: ForecastFold, sign_flips: SignFlips) -> FoldPlan:
        info = self.model_info
        crosses_systems = isinstance(task, DynamicsTask) and task.level == "system"
        crosses_systems &= not task.task_group  # whose source has the channels of the target
        uses_dysts_sampling = isinstance(task, DynamicsTask) and task.sampling == "dysts"
        channel_by_channel = not self.is_oracle and (
            uses_dysts_sampling or (crosses_systems and info.requires_fit and not info.any_channels)
        )
        # By identity, since hashing the sources of every subject for each setup is cubic overall.
        hash_sources = cached({}, key=id)(lambda sources: list(map(self._get_split_hash, sources)))

        def build_setup(
            train: tuple[WindowSource, ...], test: WindowSource, chunk_length: int | None = None
        ) -> ForecastSetup:
            expects_train_channels = not (crosses_systems or info.any_channels)
            needs_filling = expects_train_channels and test.channels != train[0].channels
            fill_source = train[0] if needs_filling else None
            fit_sources = train if info.requires_fit else ()
            split_hashes = [*hash_sources(fit_sources), self._get_split_hash(test)]
            fill_hash = fill_source and self._get_split_hash(fill_source)
            is_switched = isinstance(test, SwitchedWindowSource)
            lengths = (
                (is_switched and task.switch) or self.suite.context or task.context,
                chunk_length,
            )
            inputs = channel_by_channel, split_hashes, fill_hash, sign_flips, lengths
            keys = {seed: self.compute_key(seed, inputs) for seed in self.seeds}
            return ForecastSetup(
                fit_sources, test, channel_by_channel, fill_source, sign_flips, *lengths, keys
            )

        has_regret = task.regret and (info.requires_fit or task.switch is not None)
        refit = None
        if fold.refit and (has_regret or fold.reference):
            refit = build_setup(fold.refit, fold.reference or fold.unswitched)
        # The stored results of an archived suite score all channels, and must stay verifiable.
        is_current_suite = not is_archived(self.suite.name, self.suite.version, task.domain)
        return FoldPlan(
            fold,
            list(map(build_setup, fold.in_distribution_train, fold.in_distribution)),
            build_setup(fold.train, fold.out_of_distribution),
            refit=refit,
            free_run=build_setup(fold.train, fold.free_run) if fold.free_run else None,
            rollout=build_setup(fold.train, fold.rollout, task.horizon) if fold.rollout else None,
            matches_id_channels=is_current_suite and not (crosses_systems or fold.reference),
        )

    def _build_request(self, setup: ForecastSetup, seed: int) -> PredictionRequest:
        load_call = partial(self._load_call, setup)
        commitment = self.model.commitment.with_sign_flips(setup.sign_flips)
        model = replace(self.model, commitment=commitment)
        if not setup.train:
            return PredictionRequest(seed, self._value_counts[setup.test], load_call, model=model)
        train_hashes = list(map(self._get_split_hash, setup.train))
        # No built-in fit reads `target_length`, so a sweep over it shares their fits.
        target_length = setup.target_length if self.model.has_user_code else None
        fit_key = compute_fingerprint(
            train_hashes, seed, setup.channel_by_channel, setup.sign_flips, target_length
        )
        load_fit = partial(self._load_fit, setup)
        batch_key = None
        if self.model_info.trains_together and not model.has_user_code:  # which stays isolated
            batch_key = (
                f"{1 if setup.channel_by_channel else len(setup.train[0].channels)} channels"
            )
        return PredictionRequest(seed, 1, load_call, load_fit, fit_key, batch_key, model)

    def _load_fit(self, setup: ForecastSetup) -> ForecasterFit:
        splits = list(map(self._load_windows, setup.train))
        if setup.channel_by_channel:
            splits = [windows.select_scored_channels() for windows in splits]
        trajectories = [(windows.observed, windows.sensors) for windows in splits]
        return ForecasterFit(
            trajectories, splits[0].context, setup.channel_by_channel, setup.target_length
        )

    def _load_call(self, setup: ForecastSetup) -> ForecastCall:
        windows = self._load_windows(setup.test)
        # A view would keep a reference to the future samples.
        context, sensors = windows.observed[:, : windows.context].copy(), windows.sensors
        channel_indices = np.arange(len(sensors.names))
        if setup.fill_source:
            train = self._load_windows(setup.fill_source)
            channel_indices = np.array([train.sensors.names.index(n) for n in sensors.names])
            filled_context = np.empty((*context.shape[:2], len(train.sensors.names)), context.dtype)
            filled_context[:] = train.observed.mean((0, 1), dtype=float)
            filled_context[..., channel_indices] = context
            context = filled_context
            sensors = train.sensors.model_copy(update={"interval": sensors.interval})
        return ForecastCall(
            context,
            windows.horizon,
            sensors,
            channel_indices[windows.scored].tolist(),
            setup.channel_by_channel,
            windows.simulate if self.is_oracle else None,
            setup.target_length,
            setup.chunk_length,
        )


def _load_windows(source: WindowSource) -> Windows:
    return source.load()


def _prefetch_statistics(config: DynamicsConfig) -> None:
    with suppress(InputError):  # `build_requests` raises it again, with the task's name
        get_statistics(config.resolve_attractor())


def _generate_sinusoids(count: int, length: int, seed: int) -> np.ndarray:
    """Return [count, length, 3] sums of two sinusoids with random phases."""
    phases = np.random.default_rng(seed).uniform(0, 2 * np.pi, (2, count, 1, 1))
    time = np.arange(length)[:, None]
    slow, fast = 0.2 * time + phases[0], 0.47 * time + phases[1]
    return np.asarray(
        np.sin(slow + np.array([0, 1.5, 0.7])) + 0.4 * np.sin(fast + np.array([0, 2, 4]))
    )
