"""The metrics of one fold of a forecasting task, bootstrapped over its windows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bench.metrics.estimates import Estimate, average_estimates, estimate_skill
from bench.metrics.forecast_errors import (
    compute_crps,
    compute_errors,
    compute_loss,
    compute_smape_horizon,
    count_steps_below,
    get_scored_leads,
)


@dataclass(frozen=True, eq=False)
class SplitForecasts:
    """A model's forecasts for one split with the ground truth, in the scored channels.

    Attributes:
        forecasts: Point forecasts, [seed, window, lead, channel].
        quantiles: Quantile forecasts, [seed, window, lead, channel, quantile], if there are any.
        clean: The future without observation noise, [window, lead, channel].
        observed: The observed future, [window, lead, channel].
        sigma: The standard deviation that normalizes each channel's error, [channel].
    """

    forecasts: np.ndarray
    quantiles: np.ndarray | None
    clean: np.ndarray
    observed: np.ndarray
    sigma: np.ndarray

    def select_channels(self, mask: np.ndarray) -> "SplitForecasts":
        """Return the split with only the channels in the boolean `mask`."""
        return SplitForecasts(
            forecasts=self.forecasts[..., mask],
            quantiles=None if self.quantiles is None else self.quantiles[..., mask, :],
            clean=self.clean[..., mask],
            observed=self.observed[..., mask],
            sigma=self.sigma[mask],
        )

    @cached_property
    def errors(self) -> np.ndarray:
        """The error against the clean signal, [seed, window, lead]."""
        return compute_errors(self.forecasts, self.clean, self.sigma)

    @property
    def losses(self) -> np.ndarray:
        """The mean error over the scored lead times, [seed, window]."""
        return compute_loss(self.errors)

    @property
    def step_losses(self) -> np.ndarray:
        """The one-step error against the observations, [seed, window]."""
        return compute_errors(self.forecasts[:, :, 0], self.observed[:, 0], self.sigma)

    @property
    def crps(self) -> np.ndarray | None:
        """The mean CRPS over the scored lead times, [seed, window]; None without quantiles."""
        if self.quantiles is None:
            return None
        leads = get_scored_leads(self.clean.shape[1]) - 1
        by_lead = compute_crps(self.quantiles[:, :, leads], self.clean[:, leads], self.sigma)
        return np.asarray(by_lead.mean(-1))


def compute_baseline_losses(mean: np.ndarray, clean: np.ndarray, sigma: np.ndarray) -> np.ndarray:
    """Return the [window] loss of predicting `mean`, which is [channel] or [window, 1, channel]."""
    return compute_loss(compute_errors(mean.astype(np.float32), clean, sigma))


def compute_estimates(
    in_distribution: Sequence[SplitForecasts],
    out_of_distribution: SplitForecasts,
    refitted: SplitForecasts | None,
    baseline: np.ndarray,
    paired: bool,
    valid_error: float,
    is_in_group: bool = False,
) -> dict[str, Estimate]:
    """Compute the metrics of one fold.

    Args:
        in_distribution: Forecasts on the held-out windows of each training system or subject.
            It is empty for a zero-shot task.
        out_of_distribution: Forecasts on the test windows.
        refitted: Forecasts on the test windows after a fit on the test distribution.
        baseline: The baseline loss of each test window, [window].
        paired: Whether `in_distribution` has the test windows too, so that resamples are paired.
        valid_error: The error threshold of `vpt`, in σ.
        is_in_group: Whether `refitted` is the reference of a task group.

    Returns:
        An estimate by the name of each metric that applies.
    """

    def estimate_ood(attribute: str) -> Estimate:
        return Estimate.from_mean(getattr(out_of_distribution, attribute))

    def estimate_id(attribute: str) -> Estimate:
        id_estimates = [
            Estimate.from_mean(getattr(split, attribute), stream=0 if paired else stream)
            for stream, split in enumerate(in_distribution, start=1)
        ]
        return average_estimates(id_estimates)

    loss_ood, step_ood = estimate_ood("losses"), estimate_ood("step_losses")
    baseline_loss = Estimate.from_mean(baseline[None])
    error_curve = Estimate.from_mean(out_of_distribution.errors)
    smape_horizons = [
        compute_smape_horizon(forecast, out_of_distribution.clean)
        for forecast in out_of_distribution.forecasts
    ]
    estimates = {
        "loss_ood": loss_ood,
        "skill": estimate_skill(loss_ood, baseline_loss),
        "vpt": Estimate(
            count_steps_below(error_curve.by_seed.mean(0, keepdims=True), valid_error),
            count_steps_below(error_curve.resampled, valid_error),
        ),
        "vpt_smape": Estimate.from_mean(np.array(smape_horizons)),
        "loss_step": step_ood,
    }
    if in_distribution:
        estimates["loss_id"] = estimate_id("losses")
        estimates["gap"] = loss_ood - estimates["loss_id"]
        estimates["gap_step"] = step_ood - estimate_id("step_losses")
    if refitted:
        refitted_loss = Estimate.from_mean(refitted.losses)
        estimates["regret"] = loss_ood - refitted_loss
        if is_in_group:
            estimates["skill_reference"] = estimate_skill(refitted_loss, baseline_loss)
            estimates["skill_change"] = estimates["skill"] - estimates["skill_reference"]
    if all(split.quantiles is not None for split in (*in_distribution, out_of_distribution)):
        estimates["crps_ood"] = estimate_ood("crps")
        if in_distribution:
            estimates["crps_id"] = estimate_id("crps")
    return estimates
