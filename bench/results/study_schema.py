"""The stored schema of studies: scaling fits, sweeps, diagnostics, criteria and plot data."""

from typing import Literal

from bench.results.aggregation import Score
from bench.results.schema import Result
from bench.spec.kinds import Domain, Kind
from bench.utils.records import Record
from bench.utils.text import Interval

STUDY_TASK_PREFIX = "studies/"
"""The name prefix of the tasks that studies derive. These tasks are on no leaderboard."""

ScalingVerdict = Literal[
    "power-law",
    "plateau-insufficient",
    "plateau-sufficient",
    "weak-scaling",
    "no-scaling",
    "inconclusive",
]


class PowerLawTerm(Record):
    """One term of a scaling law: scale × x^(−exponent).

    Attributes:
        x: The name of the size variable.
        scale: The value of the term at size 1.
        exponent: The decay exponent. It is positive if the loss decreases with size.
        exponent_ci: The 95% confidence interval of `exponent`.
    """

    x: str
    scale: float
    exponent: float
    exponent_ci: Interval


class CandidateLaw(Record):
    """One of the nested models that a scaling fit compares.

    Attributes:
        law: A constant, a power law without a floor, or a power law with a floor.
        residual: The root mean square residual in log loss.
        p_value: The p-value of the F test against the next simpler model. None for the constant.
    """

    law: Literal["constant", "no floor", "floor"]
    residual: float
    p_value: float | None


class ScalingFit(Record):
    """A fit of loss = floor + Σ scale × size^(−exponent).

    Attributes:
        verdict: The classification of the curve.
        reason: The explanation of `verdict`.
        exponent: The exponent of the first term.
        exponent_ci: The 95% confidence interval of `exponent`.
        floor: The asymptotic loss. It is 0 unless a floor improves the fit significantly.
        floor_ci: The 95% confidence interval of `floor`.
        terms: One term per size variable.
        rivals: The compared models, from the simplest.
        threshold: The target loss with which a plateau is compared.
        points: The number of points, including outliers.
        outliers: The 1-based indices of the points that were excluded from the fit.
        method: "profile": the intervals are profile likelihoods of the curve's residuals.
            "bootstrap": the exponent is that of a log-log regression, its interval is over systems
            or subjects, and no floor is estimated, so `floor` and `floor_ci` are 0.
    """

    verdict: ScalingVerdict
    reason: str
    exponent: float
    exponent_ci: Interval
    floor: float
    floor_ci: Interval
    terms: list[PowerLawTerm]
    rivals: list[CandidateLaw]
    threshold: float
    points: int
    outliers: list[int]
    method: Literal["profile", "bootstrap"] = "profile"


class Point(Record):
    """One point of a plot.

    Attributes:
        x: A number or a category. None if the value applies to every x, like a zero-shot score.
        value: The y coordinate.
        interval: The 95% confidence interval of `value`.
        label: An annotation of the point.
    """

    x: float | str | None
    value: float
    interval: Interval | None = None
    label: str = ""


def build_point(x: float | str | None, score: Score, label: str = "") -> Point:
    """Return the point at `x` with the mean and confidence interval of `score`."""
    return Point(x=x, value=score.mean, interval=score.interval, label=label)


class Series(Record):
    """A named sequence of points.

    Attributes:
        name: The legend label.
        points: The points, in plot order.
        joined: Whether a line connects the points.
        fit: The scaling law that was fitted to the points.
    """

    name: str
    points: list[Point]
    joined: bool = True
    fit: ScalingFit | None = None


class Panel(Record):
    """The data of one plot.

    Attributes:
        title: The plot title.
        x: The label of the x axis.
        y: The label of the y axis.
        logarithmic: Whether the x axis is logarithmic.
        series: The plotted series.
    """

    title: str
    x: str
    y: str
    logarithmic: bool = False
    series: list[Series]


class IntrinsicDimension(Record):
    """Bounds on the dimension of the random weight subspace that gives 90% of the full skill.

    Attributes:
        task: The task on which the model was trained.
        parameters: The number of trained parameters of the full model.
        above: The largest tested dimension that was insufficient, or 0.
        at_most: The smallest tested dimension that was sufficient. None if there was none.
        panel: The skill at each tested dimension.
    """

    task: str
    parameters: int
    above: int
    at_most: int | None
    panel: Panel


class SampleCount(Record):
    """A number of target samples, which is censored outside the tested range.

    Attributes:
        relation: How the number relates to `value`.
        value: The smallest tested number, an interpolated one, or the largest tested number.
    """

    relation: Literal["at most", "equal", "more than"]
    value: float


class Recovery(Record):
    """The number of target samples from which the skill stays at 90% of the reference or above.

    Attributes:
        skill_reference: The reference skill at the tasks' own number of target samples.
        skill_reference_ci: The 95% confidence interval of `skill_reference`, over systems.
        sample_count: The number. None if `skill_reference` is not significantly above 0.
        sample_count_ci: The 95% confidence interval of `sample_count`, over systems. None with
            fewer than five systems.
        non_monotonic: Whether the skill reaches the threshold and then falls below it.
    """

    skill_reference: float
    skill_reference_ci: Interval | None
    sample_count: SampleCount | None = None
    sample_count_ci: tuple[SampleCount, SampleCount] | None = None
    non_monotonic: bool = False


class _Study(Record):
    model: str
    domain: Domain
    kind: Kind
    suite: str
    suite_version: int = 1
    seed: int
    transductive: bool = False
    adapter: str | None = None
    """With `behavior_id`, the version of the model, as in a result's provenance."""
    behavior_id: str | None = None
    intrinsic_dimension: IntrinsicDimension | None = None
    recovery: dict[str, Recovery] = {}
    """By level, the number of target samples that recovers the reference skill."""
    format_version: Literal[1] = 1

    @property
    def model_label(self) -> str:
        """The model's name, with a suffix if it is transductive."""
        return self.model + " (transductive)" * self.transductive


AxisValue = int | float | str


class SweepRun(Record):
    """The result of one task at one point of a sweep.

    Attributes:
        task: The name of the task from which the point's task is derived.
        values: The value of each axis. Empty for the unmodified task.
        result: The result on the derived task.
    """

    task: str
    values: dict[str, AxisValue]
    result: Result


class Sweep(_Study):
    """The result of `bench.sweep`.

    Attributes:
        axes: The one or two scaled axes.
        panels: Per level, the in-distribution and out-of-distribution loss with their fits.
            On the target axis, the skill, the reference skill and the recovery threshold.
        gaps: Per level, the generalization gap.
        joint: With two axes, the joint law of the out-of-distribution loss, by level.
        findings: A text summary of each fit, change in a gap, and recovery.
        threshold: The target loss with which a plateau is compared.
        leaderboard: Whether this is a sweep of `bench.sweep_leaderboard`.
        runs: The results from which the panels and findings are computed. Empty in a sweep of
            version 0.2.0, and in a submitted sweep that is too large or not on built-in tasks.
    """

    study: Literal["scaling"] = "scaling"
    axes: list[str]
    panels: list[Panel] = []
    gaps: list[Panel] = []
    joint: dict[str, ScalingFit] = {}
    findings: list[str] = []
    threshold: float = 0.0
    leaderboard: bool = False
    runs: list[SweepRun] = []


class Diagnostic(Record):
    """The result of one diagnostic.

    Attributes:
        number: The number of the diagnostic, from 1 to 8.
        title: The title of the diagnostic.
        status: Whether the diagnostic was measured.
        findings: A text summary of the measurements or, unless `status` is "ok", the reason.
        panels: The plot data.
    """

    number: int
    title: str
    status: Literal["ok", "not applicable", "no-data", "failed"]
    findings: list[str]
    panels: list[Panel] = []


class Criterion(Record):
    """The verdict on one criterion of a foundation model.

    Attributes:
        name: The name of the criterion.
        verdict: Whether the model meets it.
        rule: The decision rule, as text.
        evidence: The measurements to which the rule was applied.
    """

    name: Literal["transferability", "breadth", "scaling"]
    verdict: Literal["met", "not met", "not measured"]
    rule: str
    evidence: list[str]


class Diagnosis(_Study):
    """The result of `bench.diagnose` for one domain.

    Attributes:
        diagnostics: The diagnostics that were requested, in order.
        criteria: The verdicts on transferability, breadth and scaling.
        skip_trained_arms: Whether the model was neither trained from scratch nor fine-tuned.
    """

    study: Literal["diagnosis"] = "diagnosis"
    diagnostics: list[Diagnostic]
    criteria: list[Criterion]
    skip_trained_arms: bool = False

    def has_measurements_of(self, other: "Diagnosis") -> bool:
        """Return whether this measured every diagnostic and every arm that `other` did."""
        numbers, other_numbers = (
            {diagnostic.number for diagnostic in diagnosis.diagnostics if diagnostic.status == "ok"}
            for diagnosis in (self, other)
        )
        return numbers >= other_numbers and self.skip_trained_arms <= other.skip_trained_arms
