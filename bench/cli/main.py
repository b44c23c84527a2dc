"""The entry point: registers the commands, and turns errors and signals into exit codes."""

import io
import signal
import sys
from typing import Annotated

import typer

from bench.cli import catalog, corpus, exchange, running, selection, studies, submissions
from bench.cli.options import GROUP_SETTINGS
from bench.cli.output import print_error
from bench.errors import InputError

app = typer.Typer(
    help="How far from its training data does a model keep working?",
    add_completion=False,
    pretty_exceptions_enable=False,
    **GROUP_SETTINGS,
)
app.add_typer(catalog.list_app, name="list")
app.add_typer(catalog.show_app, name="show")
app.add_typer(studies.scaling_app, name="scaling")
app.command("run")(running.run_models)
app.command("export")(exchange.export_tasks)
app.command("score")(exchange.score_predictions)
app.command("diagnose")(studies.diagnose_model)
app.command("report")(running.write_report)
app.command("select")(selection.select_commitment)
app.command("reproduce")(selection.reproduce_experiment)
app.command("new")(submissions.create_adapter)
app.command("submit")(submissions.submit_run)
app.command("verify")(submissions.verify_submission)
app.command("review")(submissions.review_branch)
app.command("site")(submissions.build_site)
app.command("check")(running.check_file)
app.command("cache")(running.manage_cache)
app.command("attractors")(catalog.find_attractors)
app.command("corpus")(corpus.write_corpus)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"spectrum-bench {version('spectrum-bench')}")
        raise typer.Exit


@app.callback()
def _add_global_options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def _exit_on_termination_signals() -> None:
    """Raise SystemExit on SIGTERM and SIGHUP, so that queued cluster jobs are cancelled."""
    for name in {"SIGTERM", "SIGHUP"} & vars(signal).keys():
        signal_number = getattr(signal, name)
        if signal.getsignal(signal_number) is signal.SIG_DFL:  # nohup's SIG_IGN is kept
            signal.signal(signal_number, lambda number, _: sys.exit(128 + number))


def main() -> None:
    """Run the command in `sys.argv`. Invalid input and I/O errors exit with status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    _exit_on_termination_signals()
    try:
        app()
    except InputError as error:
        print_error(f"error: {error}")
        sys.exit(2)
    except OSError as error:
        path_prefix = f"{error.filename}: " if error.filename else ""
        print_error(f"error: {path_prefix}{error.strerror or error}. Finished tasks are kept.")
        sys.exit(2)
