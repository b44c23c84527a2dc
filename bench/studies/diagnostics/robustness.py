"""Diagnostics 6 to 8: channel removal, artifacts and noise, and a change of hardware."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from bench.results.aggregation import Score
from bench.results.schema import Result
from bench.results.study_schema import Panel, Series, build_point
from bench.spec.eeg.task import EegTask
from bench.spec.registry import load_task
from bench.spec.task import Task
from bench.studies.context import StudyContext, StudyRunError, derive_task, require_score
from bench.studies.diagnostics.config import DiagnosticConfig
from bench.studies.diagnostics.outcome import DiagnosticOutcome, NotApplicableError
from bench.utils.seeding import create_rng
from bench.utils.text import format_with_interval


class _Corruption(NamedTuple):
    """The task field that sets the strength of a corruption, its unit, and the tested values."""

    field: str
    unit: str
    strengths: tuple[float, ...]


# The medical cap lacks Muse's TP9 and TP10, so TP7 and TP8 replace them.
_HEADSET_CHANNELS = {
    "10-20": "Fp1 Fp2 F7 F3 Fz F4 F8 T7 C3 Cz C4 T8 P7 P3 Pz P4 P8 O1 O2",
    "EPOC": "AF3 F7 F3 FC5 T7 P7 O1 O2 P8 T8 FC6 F4 F8 AF4",
    "Cyton": "Fp1 Fp2 C3 C4 P7 P8 O1 O2",
    "Insight": "AF3 AF4 T7 T8 Pz",
    "Muse": "TP7 AF7 AF8 TP8",
}
_EEG_SUBSET_SIZES = (32, 16, 8, 4, 2)
_DYNAMICS_CHANNEL_COUNT = 3
_PERMUTATION_COUNT = 2
_EEG_CORRUPTIONS = {
    "blinks": _Corruption("blinks", "peak in µV", (50, 100, 200, 400, 800)),
    "muscle": _Corruption("muscle", "µV in a burst", (10, 20, 40, 80, 160)),
    "drift": _Corruption("drift", "σ of the log gain", (0.1, 0.2, 0.4, 0.8, 1.6)),
}
_DYNAMICS_CORRUPTIONS = {
    "white noise": _Corruption("strength", "in σ", (0.01, 0.03, 0.1, 0.3, 1)),
    "outliers": _Corruption("outliers", "fraction of samples", (0.002, 0.01, 0.05)),
}
_OSELEDETS_DIRECTIONS = ("stable", "unstable")
_PERTURBATION_SIZES = (0.3, 1, 2)

_Conditions = dict[float | str, list[Task]]
"""For each x coordinate of a plot, the tasks whose scores are averaged there."""
_ResultsByTask = dict[str, Result]
_PanelMetric = Literal["loss_ood", "gap"]


class _Curve(NamedTuple):
    """A graded shift: its name, the unit of its strength, and one task for each strength."""

    name: str
    unit: str
    conditions: _Conditions


def _list_tasks(*all_conditions: _Conditions) -> list[Task]:
    return [
        task for conditions in all_conditions for tasks in conditions.values() for task in tasks
    ]


def _compute_score(results: _ResultsByTask, tasks: list[Task], metric: str = "loss_ood") -> Score:
    return require_score([results[task.name] for task in tasks], metric)


def _describe_gap(results: _ResultsByTask, tasks: list[Task]) -> str:
    gap = _compute_score(results, tasks, "gap")
    return f"the loss changes by {format_with_interval(gap.mean, gap.interval, '+z.2f')}"


def _build_panel(
    title: str,
    x_label: str,
    clean_x: float | str,
    conditions: _Conditions,
    results_by_model: dict[str, _ResultsByTask],
    metric: _PanelMetric = "loss_ood",
) -> Panel:
    """Plot each model's `metric`: in distribution at `clean_x`, then under each condition."""
    first_tasks = next(iter(conditions.values()))
    series = []
    for name, results in results_by_model.items():
        clean_loss = _compute_score(results, first_tasks, "loss_id")
        clean_point = build_point(
            clean_x, clean_loss - clean_loss if metric == "gap" else clean_loss
        )
        scores = {x: _compute_score(results, tasks, metric) for x, tasks in conditions.items()}
        points = [build_point(x, score) for x, score in scores.items()]
        series.append(Series(name=name, points=[clean_point, *points]))
        if results[first_tasks[0].name].regret is not None:
            points = [
                build_point(x, scores[x] - _compute_score(results, tasks, "regret"))
                for x, tasks in conditions.items()
            ]
            series.append(Series(name=f"{name}, refitted", points=[clean_point, *points]))
    is_numeric, y_label = not isinstance(clean_x, str), metric.removesuffix("_ood")
    return Panel(title=title, x=x_label, y=y_label, logarithmic=is_numeric, series=series)


def _derive_dynamics_subsets(base_task: Task, seed: int) -> _Conditions:
    """Return the tasks with random channels removed, by the number of remaining channels."""
    permutations = [
        create_rng("channels", seed, index).permutation(_DYNAMICS_CHANNEL_COUNT) + 1
        for index in range(_PERMUTATION_COUNT)
    ]
    conditions: _Conditions = {}
    for size in range(_DYNAMICS_CHANNEL_COUNT - 1, 0, -1):
        removed_sets = {tuple(sorted(permutation[size:].tolist())) for permutation in permutations}
        conditions[size] = [
            derive_task(
                base_task, f"lost-{'-'.join(map(str, removed))}", test={"sensor": {"lost": removed}}
            )
            for removed in sorted(removed_sets)
        ]
    return conditions


def _derive_eeg_subsets(base_task: EegTask, seed: int) -> tuple[_Conditions, _Conditions]:
    """Return the tasks with random channel subsets by size, and those with headset layouts."""
    channels = base_task.train.channels

    def derive_subset(suffix: str, subset: Sequence[str]) -> Task:
        ordered_subset = [name for name in channels if name in subset]
        return derive_task(base_task, suffix, test={"channels": ordered_subset})

    permutations = [
        create_rng("channels", seed, index).permutation(channels)
        for index in range(_PERMUTATION_COUNT)
    ]
    random_subsets: _Conditions = {
        size: [
            derive_subset(f"{size}-{index}", permutation[:size].tolist())
            for index, permutation in enumerate(permutations)
        ]
        for size in _EEG_SUBSET_SIZES
        if size < len(channels)
    }
    layouts = {headset: names.split() for headset, names in _HEADSET_CHANNELS.items()}
    headset_subsets: _Conditions = {
        f"{headset}\n{len(layout)}": [derive_subset(headset, layout)]
        for headset, layout in layouts.items()
        if {*layout} <= {*channels}
    }
    return random_subsets, headset_subsets


def _derive_corruptions(
    base_task: Task, section: str, corruptions: dict[str, _Corruption]
) -> list[_Curve]:
    """Return a curve for each corruption, whose field is in `section` of the test configuration."""
    curves = []
    for name, (field, unit, strengths) in corruptions.items():
        conditions: _Conditions = {
            f"{strength:g}": [
                derive_task(base_task, f"{field}-{strength}", test={section: {field: strength}})
            ]
            for strength in strengths
        }
        curves.append(_Curve(name, unit, conditions))
    return curves


def _derive_perturbations(base_task: Task) -> list[_Curve]:
    """Return a curve for each Oseledets direction along which the initial state is perturbed."""
    curves = []
    for kind in _OSELEDETS_DIRECTIONS:
        conditions: _Conditions = {
            f"{size:g}": [
                derive_task(
                    base_task, f"{kind}-{size}", test={"starts": {"kind": kind, "size": size}}
                )
            ]
            for size in _PERTURBATION_SIZES
        }
        curves.append(_Curve(f"{kind} Oseledets perturbation", "in σ", conditions))
    return curves


@dataclass(frozen=True, eq=False)
class RobustnessDiagnostics:
    """Diagnostics 6 to 8, which compare the model with a classical and a network baseline.

    Attributes:
        context: The model under study.
        config: The tasks and baselines of the domain.
    """

    context: StudyContext
    config: DiagnosticConfig

    @property
    def _requires_fit(self) -> bool:
        return self.context.info_by_kind[self.config.kind].requires_fit

    @cached_property
    def _channel_subsets(self) -> tuple[int, _Conditions, _Conditions]:
        """The number of channels, the random subsets by size, and the headset layouts."""
        base_task, seed = self.config.load_base_task("channels"), self.context.run_arguments["seed"]
        if isinstance(base_task, EegTask):
            return len(base_task.train.channels), *_derive_eeg_subsets(base_task, seed)
        return _DYNAMICS_CHANNEL_COUNT, _derive_dynamics_subsets(base_task, seed), {}

    @cached_property
    def _corruption_curves(self) -> list[_Curve]:
        base_task = self.config.load_base_task("artifacts")
        if isinstance(base_task, EegTask):
            return _derive_corruptions(base_task, "artifacts", _EEG_CORRUPTIONS)
        return _derive_corruptions(base_task, "noise", _DYNAMICS_CORRUPTIONS)

    def queue_tasks(self, numbers: Collection[int]) -> None:
        """Queue those of diagnostics 6 and 7 that are in `numbers`, since they share their fits."""
        context, config = self.context, self.config
        channel_tasks = _list_tasks(*self._channel_subsets[1:]) if 6 in numbers else []
        curves = self._corruption_curves if 7 in numbers else []
        corruption_tasks = _list_tasks(*(curve.conditions for curve in curves))
        if config.network_baseline != context.model_name:
            context.queue_tasks(
                channel_tasks + corruption_tasks, config.network_baseline, **config.network_options
            )
        if self._requires_fit:
            refitted_tasks = [derive_task(task, regret=True) for task in channel_tasks]
            context.queue_tasks(refitted_tasks + corruption_tasks, None)

    def _run_models(self, tasks: Sequence[Task], refit: bool = False) -> dict[str, _ResultsByTask]:
        """Run the model, then the baselines. `refit` also fits the model on each test condition."""
        context, config = self.context, self.config
        model_tasks = [derive_task(task, regret=refit) for task in tasks]
        results_by_model = {context.model_name: context.run_model(model_tasks)}
        options_by_baseline = {
            config.classical_baselines[0]: {},
            config.network_baseline: config.network_options,
        }
        for baseline, options in options_by_baseline.items():
            if baseline not in results_by_model:
                results_by_model[baseline] = context.run_baseline(baseline, tasks, **options)
        return {
            name: {result.task: result for result in results}
            for name, results in results_by_model.items()
        }

    def measure_channel_removal(self) -> DiagnosticOutcome:
        """Diagnostic 6: test on random subsets of the channels, and on headset layouts."""
        channel_count, subsets, headsets = self._channel_subsets
        results_by_model = self._run_models(_list_tasks(subsets, headsets), self._requires_fit)
        results = results_by_model[self.context.model_name]
        # A forecast is scored on the remaining channels, so only its gap compares across subsets.
        metric: _PanelMetric = "gap" if self.config.kind == "forecast" else "loss_ood"
        panels = [
            _build_panel(
                "Removed at random",
                "channels left",
                channel_count,
                subsets,
                results_by_model,
                metric,
            )
        ]
        findings = [
            f"with {size} of {channel_count} channels, {_describe_gap(results, tasks)}"
            for size, tasks in subsets.items()
        ]
        if headsets:
            clean_x = f"all\n{channel_count}"
            panels.append(_build_panel("Headsets", "layout", clean_x, headsets, results_by_model))
            findings += [
                f"on the {str(label).split()[0]} layout, {_describe_gap(results, tasks)}"
                for label, tasks in headsets.items()
            ]
        if any(result.filled_channels for result in results.values()):
            findings.append(
                "It accepts only the channels that it was fitted on, so removed ones were imputed."
            )
        return findings, panels

    def _measure_curves(self, curves: Sequence[_Curve]) -> DiagnosticOutcome:
        results_by_model = self._run_models(_list_tasks(*(curve.conditions for curve in curves)))
        findings, panels = [], []
        for name, unit, conditions in curves:
            max_strength = [*conditions][-1]
            gap = _describe_gap(results_by_model[self.context.model_name], conditions[max_strength])
            findings.append(f"{name} of {max_strength} ({unit}): {gap}")
            panels.append(_build_panel(name, unit, "0", conditions, results_by_model))
        return findings, panels

    def measure_artifacts(self) -> DiagnosticOutcome:
        """Diagnostic 7: test under graded EEG artifacts, or noise and state perturbations."""
        findings, panels = self._measure_curves(self._corruption_curves)
        if self.config.domain != "dynamics":
            return findings, panels
        perturbation_task = self.config.load_base_task("perturbations")
        try:
            more_findings, more_panels = self._measure_curves(
                _derive_perturbations(perturbation_task)
            )
        except StudyRunError as error:  # a forecaster is not required to accept so short a context
            note = f"perturbations, with a context of {perturbation_task.context}, failed: {error}"
            return [*findings, note], panels
        return findings + more_findings, panels + more_panels

    def measure_hardware_shift(self) -> DiagnosticOutcome:
        """Diagnostic 8: train on medical hardware and test on consumer hardware, and vice versa."""
        if not self.config.hardware_tasks:
            raise NotApplicableError("it is for EEG.")
        tasks = [derive_task(load_task(name)) for name in self.config.hardware_tasks]
        results_by_model = self._run_models(tasks)
        directions = [("medical", "consumer"), ("consumer", "medical")]
        findings, panels = [], []
        for task, (source, target) in zip(tasks, directions, strict=True):
            title = f"{source} to {target}"
            panels.append(
                _build_panel(title, "tested on", source, {target: [task]}, results_by_model)
            )
            gap = _describe_gap(results_by_model[self.context.model_name], [task])
            findings.append(f"{title}: {gap}")
        if confounds := tasks[0].confounds:
            findings.append(f"Confounded with the hardware: {', '.join(confounds)}.")
        return findings, panels
