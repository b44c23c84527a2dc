"""Runs, submits and verifies what the leaderboard lacks of the built-in models.

Progress is read from the submissions alone, and each step is submitted as it finishes. So the work
can be resumed on another machine, and divided by model among processes.
"""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

import bench
from bench.cli import options
from bench.models.loading import ModelConfig
from bench.models.roles import Adapter
from bench.results.leaderboard_sweep import SWEEP_PROTOCOLS, summarize_sweep
from bench.results.study_schema import Diagnosis, Sweep
from bench.spec.kinds import TASK_KINDS, format_leaderboard_title
from bench.spec.registry import select_tasks
from bench.spec.suites import load_suite
from bench.spec.transforms import format_name_with_maps
from bench.submissions.reader import MANIFEST_FILE, Submission, read_submission
from bench.utils.text import match_choice

_SUITES = ("core", "zero-shot")
_STEP_TYPES = ("leaderboards", "sweeps", "diagnostics")


class Commitment(NamedTuple):
    """A feature map that has a reason to act on a model, on some leaderboards of `core`."""

    model: str
    features: str
    kind: str
    domains: tuple[str, ...]
    reason: str


# fmt: off
COMMITMENTS = (
    Commitment("linear", "poly", "forecast", ("dynamics",),
               "a linear map cannot be chaotic, and most of the vector fields are quadratic"),
    Commitment("nvar", "symmetry", "forecast", ("dynamics",),
               "an unconstrained polynomial does not have the reflection symmetry of its system"),
    Commitment("mean", "fourier", "forecast", ("dynamics", "eeg", "eeg-sim"),
               "the model has no dynamics, so this measures what one periodic component explains"),
    Commitment("sindy", "delay", "forecast", ("eeg", "eeg-sim"),
               "an ODE needs the complete state, and a few electrodes observe only part of it"),
    Commitment("raw", "covariance", "decode", ("eeg", "eeg-sim"),
               "the classes differ in variance, which a linear probe on samples cannot detect"),
    Commitment("mlp", "fourier", "regress", ("extrapolation",),
               "tanh units saturate outside the training range, so they cannot continue a period"),
    Commitment("timesfm", "fourier", "regress", ("extrapolation",),
               "a training range may have too few cycles for it to infer the period"),
    Commitment("transformer", "fourier", "annotate", ("extrapolation",),
               "its sinusoidal encoding has fixed periods, which need not include the labels'"),
)
# fmt: on

SIZE_VALUES: dict[str, tuple[int | str, ...]] = {
    "analog-net": ("tiny", "small", "medium", "large"),
    "csp": (1, 2, 3, 6),
    "sindy": (1, 2, 3, 4),
}
"""For models whose default size cannot be halved three times."""
MODELS_WITHOUT_SIZE_SWEEP = ("chronos",)
"""Chronos-2 has one size. The other values of `size` are Chronos-Bolt, another architecture."""
DIAGNOSED_DOMAINS = {
    "timesfm": ("dynamics", "eeg"),
    "chronos": ("dynamics", "eeg"),
    "analog-net": ("dynamics",),
}


class Leaderboard(NamedTuple):
    """A domain and task kind of the current version of a suite."""

    suite: str
    domain: str
    kind: str

    @property
    def title(self) -> str:
        """The title of the domain and kind."""
        return format_leaderboard_title(self.domain, self.kind)


class Step(NamedTuple):
    """One run of an entry. `run` takes keyword arguments of `bench.run`."""

    type: str
    description: str
    is_submitted: bool
    run: Callable[..., object]


@dataclass(frozen=True)
class Entry:
    """A built-in model, with or without a commitment, and the leaderboards that it belongs on."""

    model: str
    leaderboards: list[Leaderboard]
    commitment: Commitment | None = None

    @property
    def features(self) -> str | None:
        """The feature map of the commitment."""
        return self.commitment.features if self.commitment else None

    @property
    def name(self) -> str:
        """The name of the entry, and of its submission's directory."""
        return format_name_with_maps(self.model, self.features, None)

    def load_submission(self, submissions_directory: Path) -> Submission | None:
        """Return the entry's submission, or None if there is none."""
        directory = submissions_directory / self.name
        return read_submission(directory) if (directory / MANIFEST_FILE).exists() else None

    def is_current_version(self, adapter_id: str | None) -> bool:
        """Return whether a stored `adapter_id` is that of the model's current version."""
        return ModelConfig.find(self.model).is_current_version(adapter_id or "")

    def get_adapter_class(self, kind: str) -> type[Adapter]:
        """Return the class that runs tasks of `kind`."""
        classes = ModelConfig.find(self.model).load_adapter_classes()
        return next(classes[role] for role in TASK_KINDS[kind].roles if role in classes)


def list_entries(models: list[str]) -> list[Entry]:
    """Return the entries of `models`, or of all models with pinned weights if it is empty."""
    entries: dict[str, Entry] = {}
    pinned_models = set()
    leaderboards = dict.fromkeys(
        Leaderboard(suite, task.domain, task.kind)
        for suite in _SUITES
        for task in select_tasks(suite).tasks
    )
    for leaderboard in leaderboards:
        for card in bench.list_models(**leaderboard._asdict()):
            if card["name"] != "oracle" or leaderboard.domain == "dynamics":
                entry = entries.setdefault(card["name"], Entry(card["name"], []))
                entry.leaderboards.append(leaderboard)
            if card["revision"] or not card["checkpoint"]:
                pinned_models.add(card["name"])
    selected = [match_choice("model", name, entries) for name in models] or sorted(pinned_models)
    return [entries[name] for name in selected] + [
        Entry(c.model, [Leaderboard("core", domain, c.kind) for domain in c.domains], c)
        for c in COMMITMENTS
        if c.model in selected
    ]


def _has_results(entry: Entry, submission: Submission | None, leaderboard: Leaderboard) -> bool:
    submitted_names = {
        result.task
        for key, results in (submission.leaderboards if submission else {}).items()
        if (key.suite, key.domain, key.kind) == leaderboard and key.seed == 0
        for result in results
        if not key.is_archived and entry.is_current_version(result.provenance.adapter)
    }
    if getattr(entry.get_adapter_class(leaderboard.kind), "continues_series", False):
        return bool(submitted_names)  # it skips the tasks with several inputs
    return {task.name for task in select_tasks(**leaderboard._asdict()).tasks} <= submitted_names


def _run_leaderboard(entry: Entry, leaderboard: Leaderboard, **settings: Any) -> None:
    results = bench.run(entry.model, features=entry.features, **leaderboard._asdict(), **settings)
    for result in results:
        if result.status == "no-data":
            raise bench.InputError(str(result.error))


def _has_all_diagnostics(diagnosis: Diagnosis) -> bool:
    statuses = [diagnostic.status for diagnostic in diagnosis.diagnostics]
    suite = load_suite("core")
    is_current_suite = (diagnosis.suite, diagnosis.suite_version) == (suite.name, suite.version)
    is_complete = len(statuses) == 8 and "no-data" not in statuses
    return is_current_suite and is_complete and not diagnosis.skip_trained_arms


def _run_diagnostics(model: str, domain: str, **settings: Any) -> None:
    (diagnosis,) = bench.diagnose(
        model, domain=domain, sizes=SIZE_VALUES.get(model, ()), **settings
    )
    for diagnostic in diagnosis.diagnostics:
        message = f"diagnostic {diagnostic.number}: {diagnostic.status}: {diagnostic.findings[:1]}"
        if diagnostic.status == "no-data":
            raise bench.InputError(message)
        if diagnostic.status == "failed":
            print(message)


def _iter_study_steps(entry: Entry, submission: Submission | None) -> Iterator[Step]:
    studies = [
        study
        for study in (submission.studies if submission else ())
        if study.seed == 0 and entry.is_current_version(study.adapter)
    ]
    submitted_sweeps = {
        (study.domain, summary.axis == "size")
        for study in studies
        if isinstance(study, Sweep) and (summary := summarize_sweep(study))
    }
    for leaderboard in entry.leaderboards:
        suite, domain, kind = leaderboard
        if suite != "core" or (domain, kind) not in SWEEP_PROTOCOLS:
            continue
        adapter_class = entry.get_adapter_class(kind)
        is_fitted = kind == "decode" or adapter_class.requires_fit({})
        run = partial(bench.sweep_leaderboard, entry.model, domain=domain)
        description = f"{'data' if is_fitted else 'context'} sweep, {leaderboard.title}"
        yield Step("sweeps", description, (domain, False) in submitted_sweeps, run)
        has_sizes = "size" in inspect.signature(adapter_class).parameters
        if has_sizes and entry.model not in MODELS_WITHOUT_SIZE_SWEEP:
            run = partial(run, "size", values=SIZE_VALUES.get(entry.model))
            description = f"size sweep, {leaderboard.title}"
            yield Step("sweeps", description, (domain, True) in submitted_sweeps, run)
    diagnosed = {s.domain for s in studies if isinstance(s, Diagnosis) and _has_all_diagnostics(s)}
    for domain in DIAGNOSED_DOMAINS.get(entry.model, ()):
        diagnose = partial(_run_diagnostics, entry.model, domain)
        yield Step("diagnostics", f"diagnostics, {domain}", domain in diagnosed, diagnose)


def list_missing_steps(entry: Entry, submission: Submission | None) -> list[Step]:
    """Return the runs that `submission` lacks. The leaderboards are first: studies reuse them."""
    steps = [
        Step(
            "leaderboards",
            f"{leaderboard.title}, {leaderboard.suite}",
            _has_results(entry, submission, leaderboard),
            partial(_run_leaderboard, entry, leaderboard),
        )
        for leaderboard in entry.leaderboards
    ]
    if not entry.commitment and entry.model != "oracle":
        steps += _iter_study_steps(entry, submission)
    return [step for step in steps if not step.is_submitted]


def _needs_verification(submission: Submission | None) -> bool:
    if submission is None:
        return False
    record = submission.verification
    return not (record and record.passed) or bool(record.unchecked or record.without_data)


def _complete_entry(
    entry: Entry, steps: list[Step], to: Path, run_directory: Path, settings: dict[str, Any]
) -> Iterator[str]:
    """Run and submit `steps`, and verify what is new. Yield each error, and continue after it."""
    for step in steps:
        print(f"{entry.name}: {step.description}", flush=True)
        try:
            step.run(out=run_directory, **settings)
            bench.submit(run_directory, to, model=entry.name)
        except bench.InputError as error:
            yield f"{step.description}: {error}"
    if _needs_verification(entry.load_submission(to)):
        print(f"{entry.name}: verification", flush=True)
        yield from bench.verify(to / entry.name, incremental=True, **settings).problems


@options.add_run_options(exclude=("seed", "precision"))
def main(
    models: Annotated[
        list[str] | None, typer.Argument(help="By default, all with pinned weights.")
    ] = None,
    to: Path = Path("submissions"),
    only: Annotated[
        list[str] | None, typer.Option(help="leaderboards, sweeps or diagnostics. Repeatable.")
    ] = None,
    list_only: Annotated[bool, typer.Option("--list", help="List the missing steps.")] = False,
    **run_options: Any,
) -> None:
    """Run, submit and verify what the leaderboard lacks of the built-in models."""
    try:
        step_types = [match_choice("only", name, _STEP_TYPES) for name in only or _STEP_TYPES]
        entries = list_entries(models or [])
    except bench.InputError as error:
        raise SystemExit(str(error)) from None
    run_directory, errors = run_options.pop("out"), []
    for entry in entries:
        submission = entry.load_submission(to)
        steps = [step for step in list_missing_steps(entry, submission) if step.type in step_types]
        if list_only:
            reason = f" ({entry.commitment.reason})" if entry.commitment else ""
            for step in steps:
                print(f"{entry.name}: {step.description}{reason}")
            if not steps and _needs_verification(submission):
                print(f"{entry.name}: verification")
            continue
        settings = run_options | {"progress": True}
        for message in _complete_entry(entry, steps, to, run_directory, settings):
            errors.append(f"{entry.name}: {message}")
            print(f"FAILED {errors[-1]}", flush=True)
    if errors:
        raise SystemExit("\n".join(errors))


if __name__ == "__main__":
    typer.run(main)
