"""The commands `run`, `report`, `check` and `cache`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.filesize import decimal
from typer import Argument, Option

import bench
from bench.cli import options
from bench.cli.output import print_error, print_json, print_table, print_text
from bench.utils.text import format_count


@options.add_run_options()
def run_models(
    model: Annotated[
        list[str],
        Option(
            help="A built-in model's name or a .py file, with +KEY=VALUE for each option of its "
            "own. Repeat to compare models."
        ),
    ],
    settings: options.ModelSettings = None,
    features: Annotated[
        list[str] | None,
        Option(metavar="MAP", help="A feature map, such as log, poly:3 or FILE.py. Repeatable."),
    ] = None,
    label_map: Annotated[
        list[str] | None,
        Option(metavar="MAP", help="A label map: log, asinh, standard or FILE.py. Repeatable."),
    ] = None,
    compare: Annotated[
        bool, Option("--compare", help="Also run without the maps, and report the paired gain.")
    ] = False,
    metrics: options.Metrics = None,
    suite: options.Suite = "core",
    level: options.Level = None,
    shift: options.Shift = None,
    domain: options.Domain = None,
    kind: options.Kind = None,
    task: options.Tasks = None,
    context: options.Context = None,
    force: Annotated[
        bool, Option("--force", help="Ignore cached predictions, and run the model again.")
    ] = False,
    as_json: options.Json = False,
    **run_options: Any,
) -> None:
    """Evaluate a model. Predictions that are cached in the output directory are reused."""
    with redirect_stdout(sys.stderr):  # a custom metric may print
        results = bench.run(
            list(map(options.parse_model, model)),
            options=options.parse_settings(settings),
            features=features,
            label_map=label_map,
            compare=compare,
            metrics=metrics,
            suite=suite,
            level=level,
            shift=shift,
            domain=domain,
            kind=kind,
            task=task,
            context=context,
            force=force,
            progress=True,
            **run_options,
        )
    print_results_and_exit(results, run_options["out"], as_json)


def print_results_and_exit(
    results: "bench.Results", out: Path, as_json: bool, has_errors: bool = False
) -> None:
    """Print the results and a summary. The exit status is 1 if a task failed, or `has_errors`."""
    from bench.spec.suite import CONTEXT_SEPARATOR

    if as_json:
        print_json([result.model_dump(mode="json") for result in results])
    else:
        from bench.cli.result_tables import print_results

        print_results(results)
    for name in dict.fromkeys(result.suite or "" for result in results):
        if CONTEXT_SEPARATOR in name:
            print_error(f"These results belong to the suite {name}, which has no leaderboard.")
    statuses = [result.status for result in results]
    counts = f"{sum(result.cached for result in results)} cached, {statuses.count('failed')} failed"
    if "no-data" in statuses:
        counts += f", {statuses.count('no-data')} without data"
    print_error(f"{format_count(len(results), 'result')} in {out}: {counts}.")
    raise typer.Exit(1 if has_errors or "failed" in statuses else 0)


def write_report(
    runs: Annotated[list[Path] | None, Argument(help="Run directories. Default: runs.")] = None,
    out: Annotated[Path, Option(help="The HTML file to write.")] = Path("report.html"),
    export: Annotated[
        Path | None, Option(help="A directory for the report's SVG, CSV and LaTeX files.")
    ] = None,
    domain: options.Domain = None,
    kind: options.Kind = None,
    model: Annotated[
        list[str] | None, Option(help="Report only this model. Repeat for several.")
    ] = None,
) -> None:
    """Write a self-contained HTML report of one or more runs."""
    path = bench.report(runs or "runs", out, export, domain=domain, kind=kind, model=model)
    print_text(str(path))


def check_file(
    file: Annotated[str, Argument(help="An adapter (.py), or a task or suite (.yaml).")],
    settings: options.ModelSettings = None,
    device: options.Device = "cpu",
    as_json: options.Json = False,
) -> None:
    """Smoke-test an adapter, a task or a suite on a small sample of data."""
    findings = bench.check(file, options=options.parse_settings(settings), device=device)
    if as_json:
        print_json([vars(finding) for finding in findings])
    else:
        rows = (
            ["ok" if finding.passed else "FAILED", finding.check, finding.detail]
            for finding in findings
        )
        print_table([""] * 3, rows)
    raise typer.Exit(0 if all(finding.passed for finding in findings) else 1)


def manage_cache(
    clear: Annotated[
        bool, Option("--clear", help="Delete the cached data. Runs are kept.")
    ] = False,
    clear_environments: Annotated[
        bool, Option("--clear-environments", help="Delete the adapters' virtual environments.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Show the size of the cache of generated data, and of the adapters' environments."""
    from bench.execution.environments import storage

    usage = bench.clear_cache() if clear else bench.cache_size()
    environments = storage.list_environments()
    byte_count = sum(map(storage.measure_environment, environments))
    for environment in environments if clear_environments else ():
        storage.delete_environment(environment)
    if as_json:
        fields = {"environments": len(environments), "environment_bytes": byte_count}
        print_json(vars(usage) | {"folder": str(usage.folder)} | fields)
        return
    size = f"{decimal(usage.bytes)} in {usage.files:,} files"
    print_text(f"Deleted {size} from {usage.folder}" if clear else f"{usage.folder}: {size}")
    if environments:
        size = f"{decimal(byte_count)} in {format_count(len(environments), 'adapter environment')}"
        print_text(
            f"Deleted {size}"
            if clear_environments
            else f"{size}, which --clear-environments deletes"
        )
