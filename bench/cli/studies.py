"""The commands `diagnose`, `scaling run`, `scaling leaderboard` and `scaling fit`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import bench
from bench.cli import options
from bench.cli.output import print_error, print_json, print_table, print_text
from bench.spec.kinds import format_leaderboard_title
from bench.utils.text import format_interval, format_with_interval

if TYPE_CHECKING:
    from bench.results.study_schema import Diagnosis, ScalingFit, Sweep

scaling_app = typer.Typer(help="Measure or fit a scaling law.", **options.GROUP_SETTINGS)

Model = Annotated[str, Option(help="A built-in model's name or a .py file.")]
Threshold = Annotated[float, Option(help="The loss at or below which a plateau is sufficient.")]


def _print_bullets(lines: list[str]) -> None:
    print_table(["", ""], (["-", line] for line in lines))


def _print_diagnosis(diagnosis: "Diagnosis") -> None:
    title = format_leaderboard_title(diagnosis.domain, diagnosis.kind)
    print_text(f"{diagnosis.model_label}. {title}\n", "bold")
    for diagnostic in diagnosis.diagnostics:
        status_suffix = "" if diagnostic.status == "ok" else f" ({diagnostic.status})"
        print_text(f"{diagnostic.number}. {diagnostic.title}{status_suffix}", "bold")
        _print_bullets(diagnostic.findings)
    for criterion in diagnosis.criteria:
        print_text(f"{criterion.name.capitalize()}: {criterion.verdict}", "bold")
        print_text(criterion.rule, "dim")
        _print_bullets(criterion.evidence)


@options.add_run_options()
def diagnose_model(
    model: Model,
    settings: options.ModelSettings = None,
    domain: options.Domain = None,
    only: Annotated[
        list[int] | None, Option(help="The number of a diagnostic to run. Repeatable.")
    ] = None,
    size: Annotated[list[str] | None, Option(help="A model size to evaluate. Repeatable.")] = None,
    skip_trained_arms: Annotated[
        bool,
        Option(
            "--skip-trained-arms",
            help="Do not train the model from scratch or fine-tune it. The criteria are the same.",
        ),
    ] = False,
    suite: Annotated[str, Option(help="The suite for the breadth criterion.")] = "core",
    as_json: options.Json = False,
    **run_options: Any,
) -> None:
    """Run the eight diagnostics of a foundation model, and assess it against three criteria."""
    diagnoses = bench.diagnose(
        model,
        options=options.parse_settings(settings),
        domain=domain,
        only=only or (),
        sizes=list(map(options.parse_value, size or ())),
        skip_trained_arms=skip_trained_arms,
        suite=suite,
        progress=True,
        **run_options,
    )
    if as_json:
        print_json([diagnosis.model_dump(mode="json") for diagnosis in diagnoses])
    else:
        for diagnosis in diagnoses:
            _print_diagnosis(diagnosis)
    statuses = {
        diagnostic.status for diagnosis in diagnoses for diagnostic in diagnosis.diagnostics
    }
    if "no-data" in statuses:
        print_error("Without recordings, --domain eeg-sim runs the diagnostics on simulated EEG.")
    if "ok" in statuses:
        print_error(f"For the plots: bench report {run_options['out']}")
    raise typer.Exit(1 if "failed" in statuses else 0)


def _print_sweep(sweep: "Sweep") -> None:
    print_text(
        f"{sweep.model_label}. {format_leaderboard_title(sweep.domain, sweep.kind)}\n", "bold"
    )
    for panel in sweep.panels:
        all_points = [point for series in panel.series for point in series.points]
        x_values = dict.fromkeys(point.x for point in all_points if point.x is not None)
        columns = [
            {
                point.x: format_with_interval(
                    point.value, point.interval if sweep.recovery else None, "z.3f"
                )
                for point in series.points
            }
            for series in panel.series
        ]
        print_table(
            [f"{panel.title}: {panel.x}", *(series.name for series in panel.series)],
            # A point whose x is None applies to every row.
            ([x, *(cells.get(x, cells.get(None)) for cells in columns)] for x in x_values),
            first_numeric_column=0,
        )
    _print_bullets(sweep.findings)


@contextmanager
def _exit_on_run_error() -> Iterator[None]:
    from bench.studies.context import StudyRunError

    try:
        yield
    except StudyRunError as error:
        print_error(f"error: {error}")
        raise typer.Exit(1 if error.status == "failed" else 2) from None


@scaling_app.command("run")
@options.add_run_options()
def run_sweep(
    model: Model,
    axis: Annotated[
        list[str],
        Option(help="data, size or context, or two for a joint law; or target, or calibration."),
    ],
    value: Annotated[
        list[str] | None, Option(help="A value of the first axis. Repeatable.")
    ] = None,
    settings: options.ModelSettings = None,
    threshold: Threshold = 0.0,
    dimension: Annotated[
        bool,
        Option("--dimension", help="Estimate the intrinsic dimension even without weak scaling."),
    ] = False,
    suite: Annotated[
        str, Option(help="Any suite. With target or calibration, core replaces scaling.")
    ] = "scaling",
    level: options.Level = None,
    domain: options.Domain = None,
    kind: options.Kind = None,
    task: options.Tasks = None,
    as_json: options.Json = False,
    **run_options: Any,
) -> None:
    """Sweep a model's data, size, context or target samples, and test whether its gap closes."""
    with _exit_on_run_error():
        sweep = bench.sweep(
            model,
            axis,
            values=list(map(options.parse_value, value or ())),
            options=options.parse_settings(settings),
            threshold=threshold,
            dimension=dimension,
            suite=suite,
            level=level,
            domain=domain,
            kind=kind,
            task=task,
            progress=True,
            **run_options,
        )
    if as_json:
        print_json(sweep.model_dump(mode="json", exclude={"runs"}))
    else:
        _print_sweep(sweep)


@scaling_app.command("leaderboard")
@options.add_run_options()
def run_leaderboard_sweeps(
    model: Model,
    axis: Annotated[
        str | None,
        Option(help="size for the size sweep. Default: data, or context for a model without fit."),
    ] = None,
    value: Annotated[list[str] | None, Option(help="A model size. Repeatable.")] = None,
    settings: options.ModelSettings = None,
    domain: options.Domain = None,
    as_json: options.Json = False,
    **run_options: Any,
) -> None:
    """Run the sweeps that give a model its scaling exponents on the leaderboard."""
    with _exit_on_run_error():
        sweeps = bench.sweep_leaderboard(
            model,
            axis,
            values=list(map(options.parse_value, value or ())),
            options=options.parse_settings(settings),
            domain=domain,
            progress=True,
            **run_options,
        )
    if as_json:
        print_json([sweep.model_dump(mode="json", exclude={"runs"}) for sweep in sweeps])
    else:
        for sweep in sweeps:
            _print_sweep(sweep)


def _print_scaling_fit(fit: "ScalingFit") -> None:
    print_text(f"{fit.verdict}: {fit.reason}.\n", "bold")
    estimates = [(f"exponent of {term.x}", term.exponent, term.exponent_ci) for term in fit.terms]
    estimates.append(("floor", fit.floor, fit.floor_ci))
    print_table(
        ["", "estimate", "95% CI"],
        (
            [name, f"{value:z.3g}", format_interval(interval, "z.3g")]
            for name, value, interval in estimates
        ),
        first_numeric_column=1,
    )
    print_table(
        ["law", "residual", "p-value against the previous law"],
        (
            [law.law, f"{law.residual:.2%}", None if law.p_value is None else f"{law.p_value:.2g}"]
            for law in fit.rivals
        ),
        first_numeric_column=1,
    )
    if fit.outliers:
        print_text(f"Excluded as outliers: points {', '.join(map(str, fit.outliers))}.")


@scaling_app.command("fit")
def fit_scaling_law(
    file: Annotated[Path, Argument(help="A table with one row per point.")],
    x: Annotated[
        list[str] | None,
        Option(help="The column of sizes. Default: size. Give two columns for a joint law."),
    ] = None,
    y: Annotated[str, Option(help="The column of losses.")] = "loss",
    threshold: Threshold = 0.0,
    as_json: options.Json = False,
) -> None:
    """Fit loss = floor + scale * size^(-exponent) to the points in a table."""
    fit = bench.fit_scaling(file, x or "size", y, threshold)
    if as_json:
        print_json(fit.model_dump(mode="json"))
    else:
        _print_scaling_fit(fit)
