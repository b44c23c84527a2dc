"""The commands `export` and `score`."""

import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from rich.filesize import decimal
from typer import Argument, Option

import bench
from bench.cli import options
from bench.cli.output import print_error, print_json, print_text
from bench.cli.running import print_results_and_exit
from bench.utils.text import format_count


def export_tasks(
    out: Annotated[Path, Option(help="A new or empty directory, or that of an earlier export.")],
    suite: options.Suite = "core",
    level: options.Level = None,
    shift: options.Shift = None,
    domain: options.Domain = None,
    kind: options.Kind = None,
    task: options.Tasks = None,
    context: options.Context = None,
    seed: Annotated[int, Option(help="The seed of the data.")] = 0,
    zero_shot: Annotated[
        bool, Option("--zero-shot", help="Omit the training data: the model has no fit.")
    ] = False,
    any_channels: Annotated[
        bool, Option("--any-channels", help="Do not fill in channels that the test data lacks.")
    ] = False,
    card: Annotated[
        Path | None, Option(help="A YAML file with model card fields, such as band and rate.")
    ] = None,
    download: options.Download = False,
    as_json: options.Json = False,
) -> None:
    """Write the inputs and training data of tasks as NPZ files, for a model in any language."""
    from bench.spec.yaml_loader import load_spec

    summary = bench.export(
        out,
        suite=suite,
        level=level,
        shift=shift,
        domain=domain,
        kind=kind,
        task=task,
        context=context,
        seed=seed,
        zero_shot=zero_shot,
        any_channels=any_channels,
        card=load_spec(bench.ModelCard, card, name="external") if card else None,
        download=download,
        progress=True,
    )
    reasons = list(summary.skipped.values())
    for reason in dict.fromkeys(reasons):
        print_error(f"Skipped {format_count(reasons.count(reason), 'task')}: {reason}")
    if as_json:
        print_json(vars(summary) | {"directory": str(summary.directory)})
        return
    print_text(
        f"Exported {format_count(len(summary.tasks), 'task')} to {out}: "
        f"{format_count(summary.input_count, 'input')} and "
        f"{format_count(summary.fit_count, 'training set')}, {decimal(summary.size)}.\n"
        "Write predictions/PATH.npz for each inputs/PATH.npz, and then run: "
        f"bench score {shlex.quote(str(out))} --name MODEL\n"
        "Predict each input only from itself and its training set in export.json: other files can "
        "hold its truth."
    )


def score_predictions(
    directory: Annotated[Path, Argument(help="The output directory of bench export.")],
    name: Annotated[str, Option(help="The model's name in the results.")],
    metrics: options.Metrics = None,
    out: Annotated[Path, Option(help="The output directory for the results.")] = Path("runs"),
    as_json: options.Json = False,
) -> None:
    """Score the prediction files of an export. The results are external, and are not ranked."""
    from bench.exchange.manifest import read_manifest

    with redirect_stdout(sys.stderr):  # a custom metric may print
        results = bench.score(directory, name, metrics=metrics, out=out, progress=True)
    skipped_count = sum(bool(t.missing_data) for t in read_manifest(directory.expanduser()).tasks)
    has_errors = sum(result.status != "ok" for result in results) > skipped_count
    print_results_and_exit(results, out, as_json, has_errors)
