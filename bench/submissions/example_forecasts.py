"""The few forecasts that a submission stores beside their truth, for its page on the site."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from bench.results.collection import get_leaderboard_key
from bench.results.layout import get_result_path
from bench.results.schema import Result
from bench.results.store import ResultStore
from bench.results.weights import select_counted
from bench.spec.task import MAX_LENGTH
from bench.utils.records import Record

EXAMPLE_FORECASTS_FILE = "example-forecasts.json"
_SIMULATED_DOMAINS = ("dynamics", "eeg-sim")  # a submission never contains a recording
_CONTEXT_LENGTH = 128
_SIGNIFICANT_DIGITS = 4
_MAX_MAGNITUDE = 1e30

_Sample = Annotated[float, Field(ge=-_MAX_MAGNITUDE, le=_MAX_MAGNITUDE)]


def _round_samples(values: Iterable[float]) -> list[float | None]:
    return [
        float(f"{value:.{_SIGNIFICANT_DIGITS}g}") if abs(value) < _MAX_MAGNITUDE else None
        for value in map(float, values)
    ]


class ExampleForecast(Record):
    """The first channel of a task's window of median loss.

    Attributes:
        result: The name of the result's file in the submission.
        system: The test system or subject.
        channel: The name of the channel.
        context: The last samples of the context.
        truth: The true continuation.
        forecast: The model's continuation, with None where it diverged.
    """

    result: str
    system: str
    channel: str
    context: list[_Sample] = Field(min_length=1, max_length=_CONTEXT_LENGTH)
    truth: list[_Sample] = Field(min_length=1, max_length=MAX_LENGTH)
    forecast: list[_Sample | None]

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        if len(self.forecast) != len(self.truth):
            raise ValueError(
                f"forecast: it must have the {len(self.truth)} samples of truth; "
                f"got {len(self.forecast)}."
            )
        return self

    @classmethod
    def from_arrays(cls, result_name: str, arrays: Mapping[str, Any]) -> Self:
        """Convert what `ResultStore.load_example` returns."""
        return cls.model_validate(
            {
                "result": result_name,
                "system": arrays["system"],
                "channel": arrays["names"][0],
                "context": _round_samples(arrays["context"][-_CONTEXT_LENGTH:, 0]),
                "truth": _round_samples(arrays["truth"][:, 0]),
                "forecast": _round_samples(arrays["forecast"][:, 0]),
            }
        )


class ExampleForecasts(Record):
    """The contents of `EXAMPLE_FORECASTS_FILE`."""

    examples: list[ExampleForecast] = Field(max_length=200)


def _sort_by_distance_to_median(results: Sequence[Result]) -> list[Result]:
    by_skill = sorted(results, key=lambda result: (result.skill, result.task))
    median_index = (len(by_skill) - 1) // 2
    return [by_skill[i] for i in sorted(range(len(by_skill)), key=lambda i: abs(i - median_index))]


def select_example_forecasts(
    store: ResultStore, results: Sequence[Result], stored_examples: Iterable[ExampleForecast] = ()
) -> ExampleForecasts:
    """Select the task of median skill at each level of each leaderboard on simulated data.

    Args:
        store: The run directory. If it lacks a task's example, the nearest task in skill is used.
        results: All results of the submission. Of two for the same task, the later one counts.
        stored_examples: Those that the submission already has, from a run of other tasks.
    """
    stored_by_result = {example.result: example for example in stored_examples}

    def load_example(result: Result) -> ExampleForecast | None:
        name, arrays = get_result_path(result).as_posix(), store.load_example(result)
        return ExampleForecast.from_arrays(name, arrays) if arrays else stored_by_result.get(name)

    by_leaderboard, by_level = defaultdict(list), defaultdict(list)
    for _, result in sorted({get_result_path(result): result for result in results}.items()):
        if result.kind == "forecast" and result.domain in _SIMULATED_DOMAINS:
            by_leaderboard[get_leaderboard_key(result)].append(result)
    for key, leaderboard_results in by_leaderboard.items():
        for result in select_counted(leaderboard_results):
            if result.skill is not None:
                by_level[key, result.level].append(result)
    examples = (
        next(filter(None, map(load_example, _sort_by_distance_to_median(level_results))), None)
        for level_results in by_level.values()
    )
    return ExampleForecasts(examples=list(filter(None, examples)))
