"""Metrics, skill resamples and the example forecast of a forecasting task."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from statistics import fmean
from typing import Any

import numpy as np

from bench.datasets.windows import ForecastFold, WindowSource
from bench.evaluators.base import FoldPredictions, Predictions, SplitName, TaskScores
from bench.evaluators.forecasting.plan import FoldPlan, ForecastingPlan, ForecastSetup
from bench.metrics import fidelity, forecasting
from bench.metrics.bootstrap import resample_means
from bench.metrics.estimates import (
    Estimate,
    compute_skill,
    select_seed_values,
    summarize_estimates,
    widen_for_overlap,
    widen_resamples,
)
from bench.metrics.forecast_errors import get_scored_leads
from bench.metrics.forecasting import SplitForecasts
from bench.metrics.long_term import compute_long_term_metrics
from bench.metrics.registry import Fidelity
from bench.results.aggregation import aggregate_forecast_folds
from bench.results.schema import FoldResult
from bench.utils.hashing import compute_fingerprint, hash_arrays

_EXAMPLE_CHANNEL_COUNT = 3


class ForecastScorer:
    """Scores the predictions of one plan. `predictions` is empty if the model failed."""

    def __init__(self, plan: ForecastingPlan, predictions: Predictions) -> None:
        self._folds, self._load_windows = plan.folds, plan.load_windows
        self._predictions = predictions
        # Across subjects, every fold has the in-distribution splits of all training subjects.
        self._id_forecasts: dict[tuple[object, ...], SplitForecasts] = {}
        self._get_split_overlap = cache(self._compute_split_overlap)

    def score_task(self) -> TaskScores:
        """Return the metrics of each fold, and their means."""
        fold_results, fold_estimates = zip(*map(self._score_fold, self._folds), strict=True)
        filled_channels = {
            channel
            for fold in self._folds
            if (setup := fold.out_of_distribution).fill_source
            for channel in setup.fill_source.channels
            if channel not in setup.test.channels
        }
        first_fold = self._folds[0]
        is_recorded = first_fold.data.test_kind == "recorded"
        return TaskScores(
            aggregate_forecast_folds(fold_results, fold_estimates),
            list(fold_results),
            scored_against="observations" if is_recorded else "clean signal",
            filled_channels=sorted(filled_channels),
            channel_by_channel=first_fold.out_of_distribution.channel_by_channel,
            dropped_trials=self._count_dropped_windows() if first_fold.data.dataset else None,
            test_fingerprint=self._hash_truth() if first_fold.data.reference else None,
        )

    def build_example(self) -> dict[str, Any]:
        """Return the first fold's window of median loss, with its forecast."""
        fold = self._folds[0]
        windows = self._load_windows(fold.data.out_of_distribution).select_scored_channels()
        split = self._collect_forecasts(fold.out_of_distribution)
        index = np.argsort(split.losses[0])[len(windows.observed) // 2]
        channels = slice(_EXAMPLE_CHANNEL_COUNT)
        return {
            "system": fold.data.system,
            "names": windows.sensors.names[channels],
            "context": windows.observed[index, : windows.context, channels],
            "truth": split.clean[index, :, channels],
            "forecast": split.forecasts[0, index, :, channels],
        }

    def iter_predictions(self, split: SplitName) -> Iterator[FoldPredictions]:
        """Yield the forecasts of the scored channels in `split`, for each fold."""
        for fold in self._folds:
            for setup in fold.setups_by_split[split]:
                windows = self._load_windows(setup.test).select_scored_channels()
                forecasts = self._collect_forecasts(setup)
                yield FoldPredictions(
                    fold.data.system,
                    forecasts.clean,
                    forecasts.forecasts,
                    context=windows.observed[:, : windows.context],
                    quantiles=forecasts.quantiles,
                    sigma=forecasts.sigma,
                    overlap_ratio=self._compute_overlap_ratio(fold.data),
                )

    def resample_skill(self) -> tuple[np.ndarray, int]:
        """Return resamples of the first fold's skill, and its number of disjoint windows."""
        fold = self._folds[0]
        baseline_losses = self._compute_baseline_losses(fold.data)
        losses = self._collect_forecasts(fold.out_of_distribution).losses
        skill = compute_skill(resample_means(losses), resample_means(baseline_losses[None]))
        overlap_ratio = self._compute_overlap_ratio(fold.data)
        widened_skill = widen_resamples(skill, skill.mean(), overlap_ratio)
        return widened_skill, round(len(baseline_losses) / overlap_ratio)

    def _score_fold(self, fold: FoldPlan) -> tuple[FoldResult, dict[str, Estimate]]:
        data = fold.data
        windows = self._load_windows(data.out_of_distribution).select_scored_channels()
        baseline_losses = self._compute_baseline_losses(data)
        unscored_fold = FoldResult(
            system=data.system,
            dataset=data.dataset,
            test_side=data.test_kind,
            direction=data.direction,
            shares_id=len(data.in_distribution) > 1,
            windows=len(baseline_losses),
            redrawn=windows.redrawn_count,
            loss_baseline=baseline_losses.mean(),
            severity=data.compute_severity(),
        )
        if not self._predictions:
            return unscored_fold, {}

        test_split = self._collect_forecasts(fold.out_of_distribution)
        estimates = forecasting.compute_estimates(
            list(self._iter_id_forecasts(fold, windows.sensors.names)),
            test_split,
            self._collect_forecasts(fold.refit) if fold.refit else None,
            baseline_losses,
            data.is_paired,
            data.vpt_threshold,
            is_in_group=data.reference is not None,
        )
        if (overlap_ratio := self._compute_overlap_ratio(data)) > 1:
            estimates = widen_for_overlap(estimates, overlap_ratio)
        metrics = summarize_estimates(estimates, round(len(baseline_losses) / overlap_ratio))
        assert metrics.vpt is not None
        valid_time = metrics.vpt * windows.sensors.interval
        error_curve = test_split.errors.mean((0, 1))
        longest_split = self._collect_forecasts(fold.free_run) if fold.free_run else test_split
        return unscored_fold.replace(
            **metrics.model_dump(exclude_none=True),
            **self._score_rollout(fold),
            vpt_periods=valid_time / data.period if data.period else None,
            vpt_lyapunov=valid_time * data.lyapunov if data.lyapunov else None,
            vpt_censored=metrics.vpt == windows.horizon,
            fidelity=_compute_fidelity(data, longest_split),
            by_seed=select_seed_values({k: v.by_seed for k, v in estimates.items()}),
            by_lead={int(k): error_curve[k - 1] for k in get_scored_leads(windows.horizon)},
        ), estimates

    def _collect_forecasts(self, setup: ForecastSetup) -> SplitForecasts:
        """Stack the forecasts of all training seeds, and pair them with their targets."""
        windows = self._load_windows(setup.test).select_scored_channels()
        outputs = [self._predictions[key].arrays for key in setup.keys.values()]
        quantiles = [arrays["quantiles"] for arrays in outputs if "quantiles" in arrays]
        return SplitForecasts(
            forecasts=np.stack([arrays["point"] for arrays in outputs]),
            quantiles=np.stack(quantiles) if len(quantiles) == len(outputs) else None,
            clean=windows.clean[:, windows.context :],
            observed=windows.observed[:, windows.context :],
            sigma=windows.sigma,
        )

    def _get_id_forecasts(self, setup: ForecastSetup) -> SplitForecasts:
        key = (setup.test, *setup.keys.values())
        if key not in self._id_forecasts:
            split = self._collect_forecasts(setup)
            # Views of the futures would keep the contexts in memory.
            clean, observed = split.clean.copy("K"), split.observed.copy("K")
            self._id_forecasts[key] = replace(split, clean=clean, observed=observed)
        return self._id_forecasts[key]

    def _iter_id_forecasts(
        self, fold: FoldPlan, test_channels: Sequence[str]
    ) -> Iterator[SplitForecasts]:
        for setup in fold.in_distribution:
            split = self._get_id_forecasts(setup)
            if fold.matches_id_channels and {*test_channels} < {*setup.test.channels}:
                names = self._load_windows(setup.test).select_scored_channels().sensors.names
                is_retained = np.isin(names, test_channels)
                split = split.select_channels(is_retained) if is_retained.any() else split
            yield split

    def _compute_baseline_losses(self, fold: ForecastFold) -> np.ndarray:
        # `unswitched` has the same clean signal, and keeps its length under `--context`.
        source = fold.unswitched if fold.has_naive_baseline else fold.out_of_distribution
        windows = self._load_windows(source).select_scored_channels()
        contexts, futures = np.split(windows.clean, [windows.context], axis=1)
        if fold.has_naive_baseline:
            forecasts = [contexts.mean(1, keepdims=True, dtype=float), contexts[:, -1:]]
        elif fold.reference and windows.mean is not None:
            forecasts = [windows.mean]
        else:
            forecasts = [windows.observed[:, : windows.context].mean(1, keepdims=True, dtype=float)]
        losses = [forecasting.compute_baseline_losses(f, futures, windows.sigma) for f in forecasts]
        return min(losses, key=np.mean)

    def _load_future(self, source: WindowSource) -> np.ndarray:
        windows = self._load_windows(source).select_scored_channels()
        return windows.clean[:, windows.context :]

    def _hash_truth(self) -> str:
        futures = (self._load_future(fold.data.out_of_distribution) for fold in self._folds)
        return compute_fingerprint(hash_arrays(*futures))

    def _score_rollout(self, fold: FoldPlan) -> dict[str, float]:
        """Return the long-term metrics, averaged over the training seeds, and their floors."""
        if not (fold.rollout and fold.data.rollout_floor):
            return {}
        split = self._collect_forecasts(fold.rollout)
        (truth,), (other_truth,) = split.clean, self._load_future(fold.data.rollout_floor)
        by_seed = [compute_long_term_metrics(rollout, truth) for (rollout,) in split.forecasts]
        floors = compute_long_term_metrics(other_truth, truth)
        means = {name: fmean(metrics[name] for metrics in by_seed) for name in floors}
        return means | {f"{name}_floor": floor for name, floor in floors.items()}

    def _compute_overlap_ratio(self, fold: ForecastFold) -> float:
        """Return the largest number of windows per disjoint window among the fold's test splits."""
        if fold.test_kind != "recorded":
            return 1.0
        return max(map(self._get_split_overlap, (*fold.in_distribution, fold.out_of_distribution)))

    def _compute_split_overlap(self, source: WindowSource) -> float:
        windows = self._load_windows(source)
        return len(windows.observed) / windows.independent_count

    def _count_dropped_windows(self) -> int:
        """Count over both test splits. Paired splits share their windows, which count once."""
        folds = [fold.data for fold in self._folds]
        unpaired = {s for fold in folds if not fold.is_paired for s in fold.in_distribution}
        sources = [*unpaired, *(fold.out_of_distribution for fold in folds)]
        return sum(self._load_windows(source).dropped_count for source in sources)


def _compute_fidelity(fold: ForecastFold, split: SplitForecasts) -> Fidelity:
    reference = fold.load_reference()

    def compute_distance(trajectories: np.ndarray) -> float:
        return fidelity.compute_attractor_distance(trajectories, reference.points, split.sigma)

    final_attractors = None
    if reference.pairs:
        forecasts = np.concatenate(split.forecasts)
        final_attractors = fidelity.classify_final_attractors(
            forecasts, reference.pairs, reference.lag
        )
    return Fidelity(
        distance=float(np.mean(list(map(compute_distance, split.forecasts)))),
        floor=compute_distance(split.clean),
        ends_on=final_attractors,
        steps=split.clean.shape[1],
    )
