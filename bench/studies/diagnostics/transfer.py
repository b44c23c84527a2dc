"""Diagnostics 1 to 5: baselines, transfer, scaling, embedding quality and probe capacity."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bench.datasets.pretraining_overlap import find_pretraining_overlap
from bench.errors import InputError
from bench.models.info import ModelInfo
from bench.models.linear_probe import PROBES
from bench.results.aggregation import Score
from bench.results.schema import Result
from bench.results.study_schema import Panel, Series, build_point
from bench.spec.registry import select_tasks
from bench.spec.task import Task
from bench.studies.context import StudyContext, require_score, with_training_size
from bench.studies.diagnostics.config import DiagnosticConfig
from bench.studies.diagnostics.data_efficiency import (
    DataEfficiency,
    describe_data_efficiency,
    estimate_data_efficiency,
)
from bench.studies.diagnostics.outcome import DiagnosticOutcome, NotApplicableError
from bench.studies.scaling.axes import (
    compute_axis_coordinate,
    get_data_unit,
    get_default_values,
)
from bench.studies.scaling.model_selection import describe_scaling_fit, try_fit_scaling_law
from bench.studies.scaling.target_axis import (
    TargetCurves,
    measure_target_curves,
    resolve_sample_counts,
)
from bench.utils.text import format_with_interval

_FINE_TUNING_SIZES = (2, 16)
_RECOVERY_LEVEL = "attractor"

_Curve = dict[float, Result]
"""The results of one task, by training size or model size."""


def _compute_skill(result: Result) -> Score:
    return require_score([result])


def _build_series(name: str, curve: _Curve, metric: str = "skill") -> Series:
    points = [build_point(size, require_score([result], metric)) for size, result in curve.items()]
    return Series(name=name, points=points)


def _to_skill_arrays(curve: _Curve) -> tuple[np.ndarray, np.ndarray]:
    """Return the [size] training sizes and the [system or subject, size] skills."""
    skills = [
        [np.mean(by_seed) for by_seed in _compute_skill(result).by_system.values()]
        for result in curve.values()
    ]
    return np.array([*curve]), np.array(skills).T


def _describe_comparison(result: Result, other_result: Result, other_name: str) -> str:
    """Describe the skill difference, paired over systems or subjects."""
    difference = _compute_skill(result) - _compute_skill(other_result)
    contains_zero = difference.interval and difference.interval[0] <= 0 <= difference.interval[1]
    if contains_zero or not difference.mean:
        verb = "ties with"
    else:
        verb = "leads" if difference.mean > 0 else "trails"
    estimate = format_with_interval(difference.mean, difference.interval, "+z.2f")
    return f"{verb} {other_name}: {estimate}"


@dataclass(frozen=True, eq=False)
class TransferDiagnostics:
    """Diagnostics 1 to 5, which share their tasks and learning curves.

    Attributes:
        context: The model under study.
        config: The tasks and baselines of the domain.
        model_sizes: The values of the `size` option for diagnostic 3. If empty, the defaults.
        skip_trained_arms: Whether to omit training the model from scratch, and fine-tuning it.
    """

    context: StudyContext
    config: DiagnosticConfig
    model_sizes: Sequence[Any] = ()
    skip_trained_arms: bool = False

    @property
    def model_info(self) -> ModelInfo:
        """The model's properties for the domain's task kind."""
        return self.context.info_by_kind[self.config.kind]

    @cached_property
    def tasks(self) -> dict[str, Task]:
        """The base tasks, by name."""
        return {name: self.config.load_base_task(name) for name in self.config.transfer_tasks}

    @property
    def _data_unit(self) -> str:
        return get_data_unit(self.config.kind)

    def _run(self, tasks: list[Task], baseline: str | None = None, **options: Any) -> list[Result]:
        """Run `baseline`, or the model under study if it is None."""
        if baseline is None:
            return self.context.run_model(tasks, **options)
        defaults = self.config.network_options if baseline == self.config.network_baseline else {}
        return self.context.run_baseline(baseline, tasks, **defaults, **options)

    def queue_tasks(self, numbers: Collection[int]) -> None:
        """Queue the fits of those of diagnostics 1 to 3 that are in `numbers`."""
        config, card = self.config, self.model_info.card
        has_transfer = 2 in numbers and not all(
            find_pretraining_overlap(card, task) for task in self.tasks.values()
        )

        def derive_tasks(needs_curve: bool) -> list[Task]:
            sizes = [config.comparison_training_size] * (1 in numbers)
            sizes += config.training_sizes * needs_curve
            return [with_training_size(t, size) for t in self.tasks.values() for size in sizes]

        self.context.queue_tasks(
            derive_tasks(has_transfer), config.network_baseline, **config.network_options
        )
        if self.model_info.requires_fit:
            self.context.queue_tasks(derive_tasks(has_transfer or 3 in numbers), None)

    def _run_learning_curves(
        self, training_sizes: Sequence[int], baseline: str | None = None, **options: Any
    ) -> dict[str, _Curve]:
        pairs = [(name, size) for name in self.tasks for size in training_sizes]
        tasks = [with_training_size(self.tasks[name], size) for name, size in pairs]
        curves: dict[str, _Curve] = {name: {} for name in self.tasks}
        for (name, size), result in zip(pairs, self._run(tasks, baseline, **options), strict=True):
            coordinate, _ = compute_axis_coordinate("data", size, [result])
            curves[name].setdefault(coordinate, result)
        return curves

    @cached_property
    def _model_curves(self) -> dict[str, _Curve]:
        # A model without `fit` has only its context, which counts as one training window.
        sizes = self.config.training_sizes if self.model_info.requires_fit else [1]
        return self._run_learning_curves(sizes)

    @cached_property
    def _scratch_curves(self) -> dict[str, _Curve]:
        return self._run_learning_curves(self.config.training_sizes, self.config.network_baseline)

    @cached_property
    def data_efficiencies(self) -> dict[str, DataEfficiency | None]:
        """The data efficiency relative to the network baseline, by task outside pretraining."""
        return {
            name: estimate_data_efficiency(
                *_to_skill_arrays(self._model_curves[name]),
                *_to_skill_arrays(self._scratch_curves[name]),
            )
            for name, task in self.tasks.items()
            if not find_pretraining_overlap(self.model_info.card, task)
        }

    @cached_property
    def target_curves(self) -> TargetCurves:
        """The target axis at the attractor level, on the groups outside pretraining."""
        suite = self.config.recovery_suite
        selection = suite and select_tasks(suite, domain=self.config.domain, level=_RECOVERY_LEVEL)
        tasks = [
            task
            for task in (selection.tasks if selection else ())
            if not find_pretraining_overlap(self.model_info.card, task)
        ]
        if not tasks:
            return TargetCurves([], {})
        return measure_target_curves(self.context, tasks, resolve_sample_counts(tasks))

    def _compare_models(
        self, title: str, results_by_model: dict[str, list[Result]]
    ) -> DiagnosticOutcome:
        """Compare the first model, which is the one under study, with each other on each task."""
        series = [
            Series(
                name=name,
                points=[
                    build_point(task, _compute_skill(result))
                    for task, result in zip(self.tasks, results, strict=True)
                ],
                joined=False,
            )
            for name, results in results_by_model.items()
        ]
        (_, model_results), *baselines = results_by_model.items()
        findings = [
            f"{task}: it {_describe_comparison(model_results[index], results[index], name)}"
            for index, task in enumerate(self.tasks)
            for name, results in baselines
        ]
        return findings, [Panel(title=title, x="task", y="skill", series=series)]

    def compare_baselines(self) -> DiagnosticOutcome:
        """Diagnostic 1: compare with training from scratch and with the classical baselines."""
        config, training_size = self.config, self.config.comparison_training_size
        tasks = [with_training_size(task, training_size) for task in self.tasks.values()]
        results_by_model, notes = {self.context.model_name: self._run(tasks)}, []
        if self.model_info.can_train_from_scratch:
            if self.skip_trained_arms:
                notes.append("The comparison with its own architecture from scratch was skipped.")
            else:
                results_by_model["itself from scratch"] = self.context.run_baseline(
                    self.context.model, tasks, **self.model_info.scratch_options
                )
            if self.model_info.is_frozen_encoder:
                results_by_model["itself on random weights"] = self._run(tasks, adapt="random")
        elif self.model_info.card.pretraining_data:
            notes.append("Its adapter cannot be trained from scratch, so that is not compared.")
        for baseline in (config.network_baseline, *config.classical_baselines):
            results_by_model.setdefault(baseline, self._run(tasks, baseline))
        title = f"With {training_size} {self._data_unit}"
        if config.kind == "decode":
            title += " of each class"
        findings, panels = self._compare_models(title, results_by_model)
        for index, task in enumerate(self.tasks):
            best = max(
                config.classical_baselines,
                key=lambda baseline: _compute_skill(results_by_model[baseline][index]).mean,
            )
            notes.append(f"{task}: the best classical baseline is {best}")
        return findings + notes, panels

    def _measure_zero_shot_skill(self, task: str) -> Score | None:
        """Return None for a forecaster with `fit`, which has no zero-shot mode."""
        if self.config.kind == "decode":
            return _compute_skill(self._run([self.config.load_base_task(f"{task}-zero-shot")])[0])
        return None if self.model_info.requires_fit else _compute_skill(self._model_curves[task][1])

    def measure_transfer(self) -> DiagnosticOutcome:
        """Diagnostic 2: measure zero-shot skill, data efficiency and recovery on unseen data."""
        if not self.data_efficiencies:
            raise NotApplicableError("it was pretrained on the data of every task for transfer.")
        name, network = self.context.model_name, self.config.network_baseline
        curves_by_label, notes = {}, []
        can_fine_tune = "adapt" in self.model_info.option_defaults
        if self.model_info.requires_fit:
            curves_by_label[name] = self._model_curves
        elif can_fine_tune and self.skip_trained_arms:
            notes.append("Fine-tuning was skipped.")
        elif can_fine_tune:
            curves_by_label[f"{name}, fine-tuned"] = self._run_learning_curves(
                _FINE_TUNING_SIZES, adapt="finetune"
            )
        curves_by_label[f"{network} from scratch"] = self._scratch_curves
        findings, panels = [], []
        for task in self.tasks:
            if task not in self.data_efficiencies:
                findings.append(f"{task}: excluded, since it was pretrained on this data")
                continue
            series = [
                _build_series(label, curves[task]) for label, curves in curves_by_label.items()
            ]
            if skill := self._measure_zero_shot_skill(task):
                series.append(Series(name=f"{name}, zero-shot", points=[build_point(None, skill)]))
                findings.append(
                    f"{task}: zero-shot skill {format_with_interval(skill.mean, skill.interval)}"
                )
            findings.append(f"{task}: {describe_data_efficiency(self.data_efficiencies[task])}")
            panels.append(
                Panel(title=task, x=self._data_unit, y="skill", logarithmic=True, series=series)
            )
        return findings + self.target_curves.findings + notes, panels + self.target_curves.panels

    @cached_property
    def scaling_panels_and_notes(self) -> tuple[dict[str, list[Panel]], list[str]]:
        """The panels of each applicable axis, and the reason why each other axis is not."""
        panels_by_axis: dict[str, list[Panel]] = {}
        notes = []
        if self.model_info.requires_fit:
            panels_by_axis["data"] = self._fit_curves("data", self._data_unit, self._model_curves)
        else:
            notes.append("data: it only reads its context, and has no training data to scale")
        try:
            sizes = self.model_sizes or get_default_values(
                "size", self.config.kind, self.model_info, self.context.options
            )
        except InputError as error:
            return panels_by_axis, [*notes, f"size: {error}".replace("--value", "--size")]
        curves: dict[str, _Curve] = {name: {} for name in self.tasks}
        for size in sizes:
            results = self._run([*self.tasks.values()], size=size)
            for name, result in zip(self.tasks, results, strict=True):
                coordinate, unit = compute_axis_coordinate("size", size, [result])
                curves[name][coordinate] = result
        sorted_curves = {name: dict(sorted(curve.items())) for name, curve in curves.items()}
        return panels_by_axis | {"size": self._fit_curves("size", unit, sorted_curves)}, notes

    def _fit_curves(self, axis: str, unit: str, curves: dict[str, _Curve]) -> list[Panel]:
        panels = []
        for task, curve in curves.items():
            series = _build_series(self.context.model_name, curve, "loss_ood")
            series = series.model_copy(update={"fit": try_fit_scaling_law(series.points, unit)})
            panels.append(
                Panel(title=f"{task}, {axis}", x=unit, y="loss", logarithmic=True, series=[series])
            )
        return panels

    def measure_scaling(self) -> DiagnosticOutcome:
        """Diagnostic 3: fit scaling laws in training size and in model size."""
        panels_by_axis, notes = self.scaling_panels_and_notes
        panels = [panel for axis_panels in panels_by_axis.values() for panel in axis_panels]
        if not panels:
            raise NotApplicableError("; ".join(notes))
        findings = [
            f"{panel.title}: {describe_scaling_fit(panel.series[0].fit)}" for panel in panels
        ]
        return findings + notes, panels

    def _get_encoder_tasks(self) -> list[Task]:
        if not self.model_info.is_frozen_encoder:
            raise NotApplicableError("it is for frozen encoders.")
        return [*self.tasks.values()]

    def compare_embeddings(self) -> DiagnosticOutcome:
        """Diagnostic 4: compare the embeddings with band power and raw samples, by linear probe."""
        tasks = self._get_encoder_tasks()
        results_by_model = {self.context.model_name: self._run(tasks, probe="linear")}
        for baseline in ("bandpower", "raw"):
            results_by_model.setdefault(baseline, self._run(tasks, baseline, probe="linear"))
        return self._compare_models("Under one logistic regression", results_by_model)

    def compare_probes(self) -> DiagnosticOutcome:
        """Diagnostic 5: compare probes of increasing capacity on the frozen embeddings."""
        tasks, model_name = self._get_encoder_tasks(), self.context.model_name
        results_by_model = {
            name: {probe: self._run(tasks, baseline, probe=probe) for probe in PROBES}
            for name, baseline in ({"bandpower": "bandpower"} | {model_name: None}).items()
        }
        findings, panels = [], []
        for index, task in enumerate(self.tasks):
            series = [
                Series(
                    name=name,
                    points=[
                        build_point(probe, _compute_skill(results[index]))
                        for probe, results in results_by_probe.items()
                    ],
                )
                for name, results_by_probe in reversed(results_by_model.items())
            ]
            panels.append(Panel(title=task, x="decoder", y="skill", series=series))
            largest, linear = (
                results_by_model[model_name][probe][index] for probe in (PROBES[-1], "linear")
            )
            comparison = _describe_comparison(largest, linear, "the linear decoder")
            findings.append(f"{task}: {PROBES[-1]} {comparison}")
        return findings, panels
