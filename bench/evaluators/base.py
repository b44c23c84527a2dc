"""The `Evaluator` interface, and the values that it exchanges with the runner."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeAlias, TypeVar, get_args

import numpy as np

from bench.errors import DatasetNotFoundError, InputError
from bench.evaluators.previews import PreviewPlot
from bench.execution.base import Call, Prediction, WorkUnit
from bench.metrics.registry import MetricValues
from bench.models.info import ModelInfo
from bench.models.loading import ModelConfig
from bench.results.schema import FoldResult
from bench.spec.suite import Suite
from bench.spec.task import Task
from bench.utils.hashing import compute_fingerprint

_CACHE_KEY_VERSION = 2
"""Increment it when the layout of a cached prediction changes, so that none is read again."""
_SEED_STRIDE = 1_000_003
EXTERNAL_ADAPTER_ID = "external"

Predictions = Mapping[str, Prediction]
"""Predictions by cache key."""

SplitName = Literal["test", "reference", "in-distribution", "rollout", "free-run"]
"""'test' is the out-of-distribution split. Outside task groups, 'reference' is the refit."""
SPLIT_NAMES: tuple[SplitName, ...] = get_args(SplitName)


@dataclass(frozen=True)
class PredictionRequest:
    """One call of an adapter, after an optional fit. Its data is loaded when it is dispatched."""

    seed: int
    cost: float
    """A relative estimate of its duration, for the progress bar."""
    load_call: Callable[[], Call]
    load_fit: Callable[[], Callable[[Any], None]] | None = None
    fit_key: str | None = None
    """Requests with equal keys share one fit."""
    batch_key: str | None = None
    """Fits with equal keys can be trained together, as one batched model."""
    model: ModelConfig | None = None
    """Overrides the evaluator's model."""

    def build_unit(self, default_model: ModelConfig, calls: dict[str, Call]) -> WorkUnit:
        """Load the training data, and return this request's fit followed by `calls`."""
        fit = self.load_fit and self.load_fit()
        return WorkUnit(self.model or default_model, self.seed, fit, calls, self.batch_key)


@dataclass(frozen=True)
class EvaluationPlan:
    """The requests of one task. An evaluator adds what it needs for scoring in a subclass."""

    task: Task
    requests: Mapping[str, PredictionRequest]
    """By cache key. Equal inputs have equal keys, so tasks share their predictions."""
    data_fingerprint: str
    """A hash of the data that the predictions are scored against. It is equal for all models."""
    keys_by_name: Mapping[str, str] = field(default_factory=dict, kw_only=True)
    """The cache key for each use of a prediction, by a name that does not depend on the model.

    It is empty for a task kind whose predictions cannot be loaded or exported.
    """


@dataclass(frozen=True)
class FoldPredictions:
    """The predictions for the test items of one system or subject, beside their truth."""

    subject: str
    truth: np.ndarray
    """[window, horizon, channel], or [trial] class indices or target values."""
    prediction: np.ndarray
    """[seed, window, horizon, channel], [seed, trial, class] probabilities, or [seed, trial]."""
    context: np.ndarray | None = None
    """[window, time, channel]"""
    quantiles: np.ndarray | None = None
    """[seed, window, horizon, channel, quantile]"""
    sigma: np.ndarray | None = None
    """[channel]: the standard deviations that normalize the errors."""
    recordings: Sequence[str] | None = None
    """The file name of each trial's recording."""
    onsets: np.ndarray | None = None
    """[trial], in seconds from the start of the recording."""
    overlap_ratio: float = 1.0
    """The number of test windows per disjoint window, which widens their confidence intervals."""


@dataclass(frozen=True)
class MissingData:
    """A task whose dataset is not on this machine."""

    task: Task
    message: str
    """How to obtain the dataset."""


@dataclass(frozen=True)
class TaskScores:
    """The metrics of one task and of its folds. The other fields are those of `Result`."""

    metrics: MetricValues = field(default_factory=MetricValues)
    folds: list[FoldResult] = field(default_factory=list)
    scored_against: Literal["clean signal", "observations", "labels"] | None = None
    filled_channels: list[str] = field(default_factory=list)
    channel_by_channel: bool = False
    unused_recordings: list[str] = field(default_factory=list)
    training_trials: float | None = None
    dropped_trials: int | None = None
    test_fingerprint: str | None = None


@dataclass(frozen=True)
class SmokeTest:
    """Small synthetic inputs on which `bench check` runs an adapter."""

    fit: Callable[[Any], None] | None
    call: Call
    output_axes: str
    """The axes of the expected output, such as '[batch, class]'."""
    data_description: str = "synthetic data"
    optional_calls: Mapping[str, tuple[Call, str]] = field(default_factory=dict)
    """By check name: a call without a fit, and a description of its input. A failure is a note."""


TaskT = TypeVar("TaskT", bound=Task)
PlanT = TypeVar("PlanT", bound=EvaluationPlan)


@dataclass(eq=False)
class Evaluator(ABC, Generic[TaskT, PlanT]):
    """Evaluates one model, in one role, on tasks of one kind.

    The runner calls `build_requests`, obtains each prediction from its cache or from an executor,
    and calls `compute_metrics`. An evaluator never runs adapter code: the fits and calls that it
    builds are pickled and run in a worker process. Their classes belong in a module named `calls`,
    which the worker imports and tracks as a dependency of the prediction.
    """

    model: ModelConfig
    model_info: ModelInfo
    suite: Suite
    seed: int
    download: bool = False
    """Whether missing datasets are downloaded."""

    @abstractmethod
    def build_requests(self, task: TaskT) -> PlanT:
        """Return the plan that holds the predictions `task` needs.

        Raises:
            DatasetNotFoundError: If the task's dataset is not on this machine.
            InputError: If the task's data is invalid.
        """

    @abstractmethod
    def compute_metrics(self, plan: PlanT, predictions: Predictions) -> TaskScores:
        """Score the predictions of a task.

        Args:
            plan: The return value of `build_requests`.
            predictions: One prediction for each of `plan.requests`, or none if the model failed.
                The folds of a failed task are still returned, with their baseline losses.

        Raises:
            InvalidOutputError: If the predictions are inconsistent with each other.
        """

    @staticmethod
    @abstractmethod
    def build_smoke_test(model_info: ModelInfo) -> SmokeTest:
        """Return synthetic inputs for `bench check ADAPTER.py`."""

    @staticmethod
    @abstractmethod
    def describe_data(task: TaskT) -> Iterator[tuple[str, str]]:
        """Load the task's data, and yield labelled summary lines for `bench check TASK.yaml`."""

    @staticmethod
    @abstractmethod
    def build_preview(task: TaskT) -> Iterator[PreviewPlot]:
        """Yield the plots that show the task's shift on its page. They may contain no recording."""

    def supports_task(self, task: TaskT) -> bool:
        """Return whether the model can run `task`. Other tasks are skipped.

        The oracle integrates the true equations, so it accepts no commitment.
        """
        return not self.is_oracle or (task.domain == "dynamics" and not self.model.commitment)

    def fingerprint_sources(self, task: TaskT) -> str | None:
        """Return a hash of the inputs of the task's data, or None if that requires loading it.

        With a hash, the runner can serve a cached result without calling `build_requests`.
        """
        return None

    def build_example(self, plan: PlanT, predictions: Predictions) -> dict[str, Any] | None:
        """Return the arrays of one example prediction, for the report."""
        return None

    def iter_predictions(
        self, plan: PlanT, predictions: Predictions, split: SplitName = "test"
    ) -> Iterator[FoldPredictions]:
        """Yield the predictions of `split` by system or subject; none if the task lacks it."""
        return iter(())

    def resample_skill(
        self, plan: PlanT, predictions: Predictions
    ) -> tuple[np.ndarray, int] | None:
        """Return bootstrap resamples of the first fold's skill, and its independent item count.

        All models use the same resampling indices, so differences between them are paired. Return
        None if the test items are not independent.
        """
        return None

    def is_thread_safe(self, task: TaskT) -> bool:
        """Return whether `task` can be planned and scored concurrently with other tasks."""
        return False

    def iter_plans(self, tasks: Sequence[TaskT]) -> Iterator[PlanT | MissingData]:
        """Yield the plan of each task, in order."""
        return map(self.try_build_requests, tasks)

    def try_build_requests(self, task: TaskT) -> PlanT | MissingData:
        """Call `build_requests`, and prefix any `InputError` with the task's name."""
        try:
            return self.build_requests(task)
        except DatasetNotFoundError as error:
            return MissingData(task, str(error))
        except InputError as error:
            raise InputError(f"{task.name}: {error}") from None

    def compute_key(self, *inputs: object) -> str:
        """Return a cache key of the model, its settings and the JSON-like `inputs`."""
        model = self.model
        return compute_fingerprint(
            _CACHE_KEY_VERSION,
            (str(model.path), self.model_info.digest, model.commitment.fingerprint),
            (model.role, model.adapter_options, model.device, model.precision),
            inputs,
        )

    @property
    def model_name(self) -> str:
        """The name on the model's card, followed by any feature and label maps."""
        return self.model.commitment.format_model_name(self.model_info.card.name)

    @property
    def is_oracle(self) -> bool:
        """Whether the model is the built-in oracle, which is given the true equations."""
        return self.model.built_in and self.model_info.card.name == "oracle"

    @property
    def is_external(self) -> bool:
        """Whether the model runs outside the harness, on exported files."""
        return self.model_info.adapter_id == EXTERNAL_ADAPTER_ID

    @property
    def seeds(self) -> list[int]:
        """The training seeds. They are far apart, so that runs with adjacent seeds share none."""
        seed_count = self.suite.seeds if self.model_info.random_fit else 1
        return [(self.seed + index * _SEED_STRIDE) % 2**32 for index in range(seed_count)]


AnyEvaluator: TypeAlias = Evaluator[Any, Any]


def validate_seed(seed: int) -> None:
    """Raise `InputError` unless `seed` is a valid `Evaluator.seed`."""
    if not (isinstance(seed, int | np.integer) and 0 <= seed < 2**32):
        raise InputError(f"the seed must be an integer from 0 to {2**32 - 1}; got {seed!r}.")
