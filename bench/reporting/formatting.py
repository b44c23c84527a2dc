"""The one rounding rule for metric values, and the formats of counts and durations."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from bench.metrics.registry import METRICS, MetricValues
from bench.results.score import Score
from bench.utils.text import Interval

DEFAULT_DECIMALS = 2
MISSING_VALUE = "–"
_MAX_FIXED_POINT = 1e5
_COUNT_SUFFIXES = {1e9: "B", 1e6: "M", 1e3: "k"}


def format_number(value: float, decimals: int = DEFAULT_DECIMALS) -> str:
    """Round half to even, with no negative zero, and with an exponent from 1e5 upwards."""
    return f"{value:z.{decimals}f}" if abs(value) < _MAX_FIXED_POINT else f"{value:.1e}"


@dataclass(frozen=True)
class FormattedValue:
    """A value with its 95% confidence interval, and the number of decimals to display."""

    value: float
    interval: Interval | None = None
    decimals: int = DEFAULT_DECIMALS

    @classmethod
    def from_score(cls, score: Score | None) -> "FormattedValue | None":
        return cls(score.mean, score.interval) if score else None

    @classmethod
    def from_metric(cls, values: MetricValues, name: str) -> "FormattedValue | None":
        """Return the metric `name` of a result or fold, or None if it does not apply."""
        value = values.get_value(name)
        if value is None:
            return None
        return cls(value, values.get_interval(name), METRICS[name].decimals)

    @property
    def value_text(self) -> str:
        return format_number(self.value, self.decimals)

    @property
    def interval_text(self) -> str:
        """'[low, high]', or an empty string if there is no interval."""
        bounds = [format_number(bound, self.decimals) for bound in self.interval or ()]
        return f"[{', '.join(bounds)}]" if bounds else ""

    def __str__(self) -> str:
        return f"{self.value_text} {self.interval_text}".strip()


def typeset_number(value: float | None, decimals: int = DEFAULT_DECIMALS) -> str:
    """Return `format_number` with a typographic minus sign, for the site."""
    return MISSING_VALUE if value is None else format_number(value, decimals).replace("-", "−")


def typeset_interval(interval: Interval | None, decimals: int = DEFAULT_DECIMALS) -> str:
    """Return 'low to high', or an empty string if there is no interval."""
    return " to ".join(typeset_number(bound, decimals) for bound in interval or ())


def count_difference_decimals(interval: Interval | None) -> int:
    """Return the decimals with which an `interval` that excludes 0 has no bound that shows as 0."""
    decimals = DEFAULT_DECIMALS
    if interval and interval[0] * interval[1] > 0:
        while not round(min(map(abs, interval)), decimals):
            decimals += 1
    return decimals


def typeset_difference(interval: Interval | None) -> str:
    """Like `typeset_interval`, with more decimals if an interval that excludes 0 would show it."""
    return typeset_interval(interval, count_difference_decimals(interval))


def format_ranks(ranks: Iterable[int]) -> str:
    """Return `ranks` as ranges, such as '1–3, 5'."""
    runs = groupby(enumerate(sorted(set(ranks))), key=lambda pair: pair[1] - pair[0])
    ranges = ([str(rank) for _, rank in run] for _, run in runs)
    return ", ".join("–".join(run[:1] + run[1:][-1:]) for run in ranges)


def format_weight(weight: float | None) -> str:
    """Return a fraction of a score as a percentage, or a dash for None."""
    return MISSING_VALUE if weight is None else f"{100 * weight:.3g}%"


def format_parameter_count(count: int) -> str:
    """Return `count` with a k, M or B suffix, or a dash for 0."""
    for unit, suffix in _COUNT_SUFFIXES.items():
        if count >= unit:
            return f"{count / unit:.3g}{suffix}"
    return str(count or MISSING_VALUE)


def format_duration(seconds: float | None) -> str:
    """Return `seconds` in seconds, minutes or hours, or a dash for None."""
    if seconds is None:
        return MISSING_VALUE
    if seconds < 99:
        return f"{seconds:.2g} s" if seconds >= 0.1 else "<0.1 s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
