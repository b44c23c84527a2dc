"""`bench.diagnose`: runs the eight diagnostics and evaluates the three criteria."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from bench.errors import InputError
from bench.execution.pool import share_executor_pool
from bench.models.loading import ModelArgument
from bench.results.aggregation import Score
from bench.results.study_schema import Criterion, Diagnosis, Diagnostic, Panel
from bench.results.weights import select_counted
from bench.spec.levels import LEVELS
from bench.spec.registry import NameOrPath, select_tasks
from bench.spec.task import Task
from bench.studies.context import (
    StudyContext,
    StudyRunError,
    require_score,
)
from bench.studies.diagnostics.config import DIAGNOSTIC_CONFIGS, DiagnosticConfig
from bench.studies.diagnostics.criteria import (
    build_criterion,
    evaluate_breadth,
    evaluate_scaling,
    evaluate_transferability,
)
from bench.studies.diagnostics.outcome import DiagnosticOutcome, NotApplicableError
from bench.studies.diagnostics.robustness import RobustnessDiagnostics
from bench.studies.diagnostics.transfer import TransferDiagnostics
from bench.studies.scaling.intrinsic_dimension import (
    describe_intrinsic_dimension,
    estimate_intrinsic_dimension,
)
from bench.studies.scaling.target_axis import TargetCurves
from bench.utils.text import match_choice

_TITLES = {
    1: "Against training from scratch, and classical baselines",
    2: "Zero-shot and few-shot transfer",
    3: "Scaling with data and size",
    4: "Embeddings against raw samples and band power",
    5: "Decoders of growing capacity",
    6: "Channels removed",
    7: "Artifacts and noise",
    8: "Medical and consumer hardware",
}
_BASELINES_NUMBER, _TRANSFER_NUMBER, _SCALING_NUMBER = 1, 2, 3


def _run_diagnostic(number: int, measure: Callable[[], DiagnosticOutcome]) -> Diagnostic:
    header: dict[str, Any] = {"number": number, "title": _TITLES[number]}
    try:
        findings, panels = measure()
    except NotApplicableError as error:
        return Diagnostic(**header, status="not applicable", findings=[str(error)])
    except StudyRunError as error:
        return Diagnostic(**header, status=error.status, findings=[str(error)])
    return Diagnostic(**header, status="ok", findings=findings, panels=panels)


def _compare_with_classical_baselines(
    context: StudyContext, config: DiagnosticConfig
) -> dict[str, tuple[str, Score]]:
    """Return the best baseline and the skill difference from it, per level and for "all"."""
    # These are the suite's unmodified tasks, so a report also gets the five-level profile.
    selection = select_tasks(context.run_arguments["suite"], domain=config.domain, kind=config.kind)
    task_names = [task.name for task in select_counted(selection.tasks) if not task.is_zero_shot]
    if not task_names:
        raise NotApplicableError("the suite has no ranked task with training data for a baseline")
    model_results = context.run_model(task_names)
    baseline_results = {
        baseline: context.run_baseline(baseline, task_names)
        for baseline in config.classical_baselines
    }
    differences = {}
    for level in (*LEVELS, "all"):
        indices = [
            index for index, result in enumerate(model_results) if level in (result.level, "all")
        ]
        if indices:
            baseline_skills = {
                baseline: require_score([results[index] for index in indices])
                for baseline, results in baseline_results.items()
            }
            best = max(baseline_skills, key=lambda baseline: baseline_skills[baseline].mean)
            model_skill = require_score([model_results[index] for index in indices])
            differences[level] = best, model_skill - baseline_skills[best]
    return differences


def _find_weakly_scaling_task(panels: Sequence[Panel], tasks: Mapping[str, Task]) -> Task | None:
    for panel in panels:
        if (fit := panel.series[0].fit) and fit.verdict == "weak-scaling":
            return next(task for name, task in tasks.items() if panel.title.startswith(name))
    return None


def _diagnose_domain(transfer: TransferDiagnostics, only: Sequence[int]) -> Diagnosis:
    context, config = transfer.context, transfer.config
    robustness = RobustnessDiagnostics(context, config)
    numbers = only or list(_TITLES)
    transfer.queue_tasks(numbers)
    robustness.queue_tasks(numbers)
    measurements = {
        1: transfer.compare_baselines,
        2: transfer.measure_transfer,
        3: transfer.measure_scaling,
        4: transfer.compare_embeddings,
        5: transfer.compare_probes,
        6: robustness.measure_channel_removal,
        7: robustness.measure_artifacts,
        8: robustness.measure_hardware_shift,
    }
    diagnostics = {
        number: _run_diagnostic(number, measure)
        for number, measure in measurements.items()
        if number in numbers
    }

    def evaluate_criterion(name: str, number: int, evaluate: Callable[[], Criterion]) -> Criterion:
        if number not in diagnostics:
            return build_criterion(name, None, [f"diagnostic {number} was not run"])
        if diagnostics[number].status != "ok":
            return build_criterion(name, None, diagnostics[number].findings[:1])
        try:
            return evaluate()
        except (NotApplicableError, StudyRunError) as error:
            return build_criterion(name, None, [str(error)])

    is_transfer_measured = any(
        (diagnostic.number, diagnostic.status) == (_TRANSFER_NUMBER, "ok")
        for diagnostic in diagnostics.values()
    )
    target_curves = transfer.target_curves if is_transfer_measured else TargetCurves([], {})
    criteria = [
        evaluate_criterion(
            "transferability",
            _TRANSFER_NUMBER,
            lambda: evaluate_transferability(transfer.data_efficiencies, target_curves.findings),
        ),
        evaluate_criterion(
            "breadth",
            _BASELINES_NUMBER,
            lambda: evaluate_breadth(_compare_with_classical_baselines(context, config)),
        ),
        evaluate_criterion(
            "scaling", _SCALING_NUMBER, lambda: evaluate_scaling(*transfer.scaling_panels_and_notes)
        ),
    ]
    dimension, scaling = None, diagnostics.get(_SCALING_NUMBER)
    if scaling and transfer.model_info.trains_network:
        weak_task = _find_weakly_scaling_task(scaling.panels, transfer.tasks)
        if weak_task and (dimension := estimate_intrinsic_dimension(context, weak_task)):
            scaling.findings.append(describe_intrinsic_dimension(dimension))
            scaling.panels.append(dimension.panel)
    diagnosis = Diagnosis(
        **context.get_study_fields(config.domain, config.kind),
        diagnostics=list(diagnostics.values()),
        criteria=criteria,
        intrinsic_dimension=dimension,
        recovery=target_curves.recovery,
        skip_trained_arms=transfer.skip_trained_arms,
    )
    if any(diagnostic.status == "ok" for diagnostic in diagnostics.values()):
        tags = [*sorted(set(only)), *transfer.model_sizes]
        tags += ["skip-trained-arms"] * transfer.skip_trained_arms
        context.save_study(diagnosis, *map(str, tags))
    return diagnosis


@share_executor_pool
def diagnose(
    model: ModelArgument,
    *,
    options: Mapping[str, Any] | None = None,
    domain: str | None = None,
    only: Sequence[int] = (),
    sizes: Sequence[Any] = (),
    skip_trained_arms: bool = False,
    suite: NameOrPath = "core",
    seed: int = 0,
    **settings: Any,
) -> list[Diagnosis]:
    """Run the eight diagnostics of a foundation model, and evaluate its three criteria.

    A diagnostic that does not apply, has no data or fails reports that in its `status`. A diagnosis
    with at least one measured diagnostic is saved under `studies/` in the run directory.

    Args:
        model: A built-in model's name, the path of an adapter file, or an adapter class.
        options: The keyword arguments of the adapter's constructor.
        domain: "dynamics", "eeg" or "eeg-sim". By default a forecaster is diagnosed on "dynamics",
            and a decoder or an encoder on "eeg".
        only: The numbers of the diagnostics to run, from 1 to 8. By default, all.
        sizes: The values of the model's `size` option for diagnostic 3. By default they range
            from 1/16 to 2 times its size, unless the sizes are checkpoints.
        skip_trained_arms: Whether to omit training a pretrained model from scratch (diagnostic 1)
            and fine-tuning it (diagnostic 2). No criterion depends on either.
        suite: The suite on which breadth is evaluated.
        seed: The seed of the data and of training.
        **settings: Other keyword arguments of `bench.run`, such as `out`, `device` and `jobs`.

    Returns:
        One diagnosis per domain.

    Raises:
        InputError: If an argument is invalid, or the model has no role for the domain.
    """
    if invalid_numbers := [number for number in only if number not in _TITLES]:
        raise InputError(
            f"the diagnostics are numbered 1 to {len(_TITLES)}, not {invalid_numbers[0]}."
        )
    context = StudyContext(model, options or {}, {"suite": suite, "seed": seed, **settings})
    domains = (
        [match_choice("domain", domain, DIAGNOSTIC_CONFIGS)] if domain else ["dynamics", "eeg"]
    )
    requested_configs = [DIAGNOSTIC_CONFIGS[name] for name in domains]
    configs = [config for config in requested_configs if config.kind in context.info_by_kind]
    if not configs:
        kinds = " or ".join(config.kind for config in requested_configs)
        raise InputError(
            f"the diagnostics on {' and '.join(domains)} need a model that can {kinds}."
        )
    if not only or _BASELINES_NUMBER in only:
        for config in configs:  # breadth runs last, so validate its suite before the long runs
            select_tasks(suite, domain=config.domain, kind=config.kind)
    return [
        _diagnose_domain(TransferDiagnostics(context, config, sizes, skip_trained_arms), only)
        for config in configs
    ]
