"""Builds a task's `Result`, with its provenance, from its plan and predictions."""

import platform
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from statistics import harmonic_mean
from typing import Literal

from bench.datasets.pretraining_overlap import find_pretraining_overlap
from bench.errors import InvalidOutputError
from bench.evaluators.base import (
    AnyEvaluator,
    EvaluationPlan,
    MissingData,
    Predictions,
    TaskScores,
)
from bench.execution.dependencies import Dependencies
from bench.results.schema import ModelOrigin, Provenance, Result
from bench.runner.context import RunContext
from bench.spec.transforms import maps_use_true_system
from bench.utils.hashing import hash_file


class ResultBuilder:
    """Builds the results of one evaluator. It writes nothing."""

    def __init__(self, evaluator: AnyEvaluator, context: RunContext) -> None:
        self._evaluator, self._context = evaluator, context

    def build_scored(self, plan: EvaluationPlan, predictions: Predictions) -> Result:
        """Score `predictions`. The result is a failure if they are incomplete or inconsistent."""
        if len(predictions) < len(plan.requests):
            directory = self._context.store.directory
            return self.build_failure(plan, f"predictions were deleted from {directory} in the run")
        dependencies = merge_dependencies(predictions)
        for prediction in predictions.values():
            if paths := dependencies.find_conflicting_files(prediction.dependencies):
                file_name = Path(paths[0]).name
                return self.build_failure(plan, f"{file_name} was changed while the model ran")
        try:
            scores = self._evaluator.compute_metrics(plan, predictions)
        except InvalidOutputError as error:
            return self.build_failure(plan, str(error))
        return self._build_result(plan, "ok", scores, predictions, None)

    def build_failure(self, plan: EvaluationPlan, error: str) -> Result:
        """Return a failed result. It has folds and baseline losses, but no metrics."""
        scores = self._evaluator.compute_metrics(plan, {})
        return self._build_result(plan, "failed", scores, {}, error)

    def build_without_data(self, missing: MissingData) -> Result:
        """Return a result with the status 'no-data' and no folds."""
        plan = EvaluationPlan(missing.task, requests={}, data_fingerprint="")
        return self._build_result(plan, "no-data", TaskScores(), {}, missing.message)

    def build_origin(self, result: Result, predictions: Predictions) -> ModelOrigin:
        """Return the paths of the model's files, which a submission needs and a result omits."""
        model = self._evaluator.model
        map_paths = list(map(str, model.commitment.files))
        adapter_hash = {} if model.built_in else {str(model.path): result.provenance.adapter}
        map_hashes = {path: hash_file(path) for path in map_paths}
        return ModelOrigin(
            built_in=model.built_in_name,
            adapter=None if model.built_in else str(model.path),
            maps=map_paths,
            files=map_hashes | adapter_hash | merge_dependencies(predictions).get_user_files(),
        )

    def _build_result(
        self,
        plan: EvaluationPlan,
        status: Literal["ok", "failed", "no-data"],
        scores: TaskScores,
        predictions: Predictions,
        error: str | None,
    ) -> Result:
        evaluator, selection, task = self._evaluator, self._context.selection, plan.task
        model_info, commitment = evaluator.model_info, evaluator.model.commitment
        suite = selection.suites_by_task.get(task.name)
        is_unranked_model = evaluator.is_oracle or evaluator.is_external
        return Result(
            model=evaluator.model_name,
            task=task.name,
            domain=task.domain,
            kind=task.kind,
            level=task.level,
            shift=task.shift,
            status=status,
            cached=False,
            **dict(scores.metrics),
            error=error,
            features=commitment.feature_text,
            label_map=commitment.label_text,
            uses_true_system=maps_use_true_system(commitment.feature_text),
            fitted=model_info.requires_fit,
            random_fit=model_info.random_fit,
            transductive=model_info.card.transductive,
            external=evaluator.is_external,
            ranked=not (task.is_unranked or is_unranked_model or selection.suite.context),
            apart=task.is_unranked,
            control=task.is_control,
            switch=task.switch is not None,
            series=task.series,
            task_group=task.task_group,
            test_fingerprint=scores.test_fingerprint,
            scored_against=scores.scored_against,
            filled_channels=scores.filled_channels,
            channel_by_channel=scores.channel_by_channel,
            confounds=list(task.confounds),
            pretraining_overlap=find_pretraining_overlap(model_info.card, task),
            unused_recordings=scores.unused_recordings,
            training_trials=scores.training_trials,
            dropped_trials=scores.dropped_trials,
            suite=suite.name if suite else None,
            suite_version=suite.version if suite else None,
            seed=evaluator.seed,
            folds=scores.folds,
            provenance=self._build_provenance(plan, predictions),
        )

    def _build_provenance(
        self, plan: EvaluationPlan, predictions_by_key: Predictions
    ) -> Provenance:
        model, model_info = self._evaluator.model, self._evaluator.model_info
        predictions = list(predictions_by_key.values())
        dependencies = merge_dependencies(predictions_by_key)
        by_fit = {plan.requests[p.key].fit_key: p for p in predictions}
        steps = [(p, p.seconds) for p in predictions] + [
            (p, p.fit_seconds) for p in by_fit.values()
        ]
        cpu_seconds = [seconds for _, (_, seconds) in steps]
        processors = sorted({p.processor for p in predictions if p.processor})
        package_versions = {
            name: description.split()[0]
            for name, description in sorted(dependencies.packages.items())
            if description
        }
        now = datetime.now(UTC).isoformat(timespec="seconds")
        parameter_count = max((p.trained_parameter_count for p in predictions), default=0)
        rate_by_fit = {plan.requests[p.key].fit_key: p.learning_rate for p in predictions}
        return Provenance(
            task=plan.task.fingerprint,
            data=plan.data_fingerprint,
            adapter=model_info.adapter_id,
            files={
                _shorten_path(Path(path), model.path.parent): file_hash
                for path, file_hash in sorted(dependencies.files.items())
                if file_hash
            },
            behavior_id=predictions[0].behavior_id if predictions else None,
            card=model_info.card,
            options=dict(model.options),
            device=model.device,
            precision=model.precision,
            versions={
                "python": platform.python_version(),
                "spectrum-bench": version("spectrum-bench"),
                **package_versions,
                **model_info.environment_versions,
            },
            created=max((p.created for p in predictions), default=now),
            seconds=round(sum(wall_seconds for _, (wall_seconds, _) in steps), 3),
            core_seconds=None if self._evaluator.is_external else round(sum(cpu_seconds), 3),
            processor="; ".join(processors) or None,
            calibration_seconds=average_calibrations(
                [p.calibration_seconds for p, _ in steps], cpu_seconds
            ),
            trained_parameters=parameter_count or None,
            learning_rates=sorted(filter(None, rate_by_fit.values())) or None,
        )


def merge_dependencies(predictions: Predictions) -> Dependencies:
    """Return the files and packages that any of the predictions depends on."""
    return Dependencies.merge(prediction.dependencies for prediction in predictions.values())


def average_calibrations(
    calibrations: Sequence[float | None], cpu_seconds: Sequence[float]
) -> float | None:
    """Return the one calibration that normalizes the total of `cpu_seconds` as each one's would.

    None if any is unknown, as for a prediction that an earlier release cached.
    """
    known = list(filter(None, calibrations))
    if not known or len(known) < len(calibrations):
        return None
    return round(harmonic_mean(known, cpu_seconds if any(cpu_seconds) else None), 9)


def _shorten_path(path: Path, adapter_directory: Path) -> str:
    """Results are published, so they hold only as much of a path as identifies the file."""
    if path.is_relative_to(adapter_directory):
        return path.relative_to(adapter_directory).as_posix()
    return Path(*path.parts[-2:]).as_posix()
