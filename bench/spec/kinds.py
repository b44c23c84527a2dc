"""The table of task kinds, and the data domains.

Other packages read a kind's properties from `TASK_KINDS`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args

Kind = Literal["forecast", "decode", "regress", "annotate", "estimate"]
Domain = Literal["dynamics", "eeg", "eeg-sim", "extrapolation"]

KINDS: tuple[Kind, ...] = get_args(Kind)
DOMAINS: tuple[Domain, ...] = get_args(Domain)

_DOMAIN_TITLES = {
    "dynamics": "dynamical systems",
    "eeg": "real EEG",
    "eeg-sim": "simulated EEG",
    "extrapolation": "beyond the training data",
}
_NUMERIC_FEATURE_MAPS = ("log", "standard", "poly", "bilinear")
_ESTIMATION_SCHEMAS = dict.fromkeys(("eeg", "eeg-sim"), "bench.spec.eeg.estimation:EstimationTask")


@dataclass(frozen=True, kw_only=True)
class TaskKind:
    """The declarative properties of a task kind.

    Classes are named by import path, as `module:Class`, and are imported on first use.
    """

    title: str
    """The beginning of its leaderboards' titles."""
    schemas: Mapping[str, str]
    """The import path of its `Task` subclass, for each domain that has tasks of this kind."""
    evaluator: str
    """The import path of its `Evaluator` subclass."""
    roles: tuple[str, ...]
    """The adapter roles that can run it. A model uses the first of these that it implements."""
    headline_metric: str
    """The metric that is shown beside the skill."""
    loss_note: str
    """The footnote that defines its loss or skill."""
    channel_fill_note: str = ""
    """The footnote that says how channels missing from the test split are imputed."""
    feature_maps: tuple[str, ...] = ()
    """The built-in feature maps that apply to it."""
    accepts_user_maps: bool = False
    """Whether feature maps from a user's file apply to it."""
    accepts_label_maps: bool = False
    data_size_field: str | None = None
    """The task field that sets the amount of training data in a scaling sweep."""
    data_size_unit: str | None = None
    """What `data_size_field` counts."""


TASK_KINDS: dict[str, TaskKind] = {
    "forecast": TaskKind(
        title="Forecasting",
        schemas={
            "dynamics": "bench.spec.dynamics.task:DynamicsTask",
            "eeg": "bench.spec.eeg.task:EegTask",
            "eeg-sim": "bench.spec.eeg.task:EegTask",
        },
        evaluator="bench.evaluators.forecasting.evaluator:ForecastingEvaluator",
        roles=("forecaster",),
        headline_metric="vpt",
        loss_note="Skill is 0 for predicting the context's mean and 1 for a perfect forecast.",
        channel_fill_note="lost channels were filled with their training mean",
        feature_maps=("fourier", *_NUMERIC_FEATURE_MAPS, "delay", "symmetry"),
        accepts_user_maps=True,
        accepts_label_maps=True,
        data_size_field="training_windows",
        data_size_unit="training windows",
    ),
    "decode": TaskKind(
        title="Decoding",
        schemas={"eeg": "bench.spec.eeg.task:EegTask", "eeg-sim": "bench.spec.eeg.task:EegTask"},
        evaluator="bench.evaluators.decoding.evaluator:DecodingEvaluator",
        roles=("decoder", "encoder"),
        headline_metric="auroc_ood",
        loss_note="In decoding, loss is 1 − balanced accuracy, and skill is 0 at chance.",
        channel_fill_note="lost electrodes were interpolated",
        feature_maps=(*_NUMERIC_FEATURE_MAPS, "delay", "bandpower", "covariance"),
        accepts_user_maps=True,
        data_size_field="shots",
        data_size_unit="labelled trials",
    ),
    "regress": TaskKind(
        title="Regression",
        # On EEG, the schema rejects this kind and names the right one.
        schemas={"extrapolation": "bench.spec.extrapolation:RegressionTask"} | _ESTIMATION_SCHEMAS,
        evaluator="bench.evaluators.extrapolation.regression:RegressionEvaluator",
        roles=("regressor",),
        headline_metric="error_ood",
        loss_note="In regression, error is mean |prediction − target| / mean |target|.",
        feature_maps=("fourier", *_NUMERIC_FEATURE_MAPS, "symmetry"),
        accepts_user_maps=True,
        accepts_label_maps=True,
    ),
    "annotate": TaskKind(
        title="Annotation",
        schemas={"extrapolation": "bench.spec.extrapolation:AnnotationTask"},
        evaluator="bench.evaluators.extrapolation.annotation:AnnotationEvaluator",
        roles=("annotator",),
        headline_metric="error_ood",
        loss_note="In annotation, error is the fraction of misclassified positions.",
        feature_maps=("fourier", "stop-counts", "amino-acids"),
    ),
    "estimate": TaskKind(
        title="Regression on",
        schemas=_ESTIMATION_SCHEMAS,
        evaluator="bench.evaluators.estimation.evaluator:EstimationEvaluator",
        roles=("estimator", "encoder"),
        headline_metric="mae_ood",
        loss_note=(
            "For a continuous target, MAE and RMSE are in its unit, loss is RMSE / its range, and "
            "skill is 1 − RMSE / the RMSE of predicting the training mean. Across folds, that "
            "mean itself has a negative R² and r."
        ),
        channel_fill_note="lost electrodes were interpolated",
    ),
}


def format_leaderboard_title(domain: str, kind: str) -> str:
    """Return a title such as 'Decoding real EEG'."""
    return f"{TASK_KINDS[kind].title} {_DOMAIN_TITLES[domain]}"
