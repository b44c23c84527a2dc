"""The commands `new`, `submit`, `verify`, `review` and `site`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer
from typer import Argument, Option

import bench
from bench.cli import options
from bench.cli.output import print_error, print_json, print_text, print_unwrapped
from bench.spec.kinds import TASK_KINDS
from bench.utils.escaping import escape_controls, format_command
from bench.utils.text import format_count

if TYPE_CHECKING:
    from bench.submissions.schema import Verification
    from bench.submissions.writer import SubmitOutcome

_MAX_PRINTED_PROBLEMS = 20
_ROLES = dict.fromkeys(role for kind in TASK_KINDS.values() for role in kind.roles)


def create_adapter(
    role: Annotated[str, Argument(help=options.format_choices(_ROLES))],
    file: Annotated[Path, Argument(help="The adapter file to write.")] = Path("my_model.py"),
) -> None:
    """Write a working adapter from a template."""
    print("Next:", format_command(["bench", "check", str(bench.new_adapter(role, file))]))


def _list_pull_request_commands(outcome: "SubmitOutcome") -> list[list[str]]:
    directory = outcome.folder
    branch = "submit-" + "".join(char if char.isalnum() else "-" for char in directory.name)
    ignored_paths = [str(directory / file_name) for file_name in outcome.ignored_outputs]
    return [
        ["bench", "verify", str(directory)],
        ["git", "switch", "--create", branch],
        ["git", "add", "--", str(directory)],
        *([["git", "add", "--force", "--", *ignored_paths]] if ignored_paths else []),
        ["git", "commit", "--message", f"Submit {escape_controls(outcome.name)}"],
        ["git", "push", "--set-upstream", "origin", branch],
    ]


def _print_submit_outcome(outcome: "SubmitOutcome") -> None:
    if outcome.refusal:
        message = escape_controls(f"{outcome.name} was not submitted: {outcome.refusal}")
        print_text(f"{message}\n", "yellow")
        return
    size = f"{format_count(outcome.results, 'result')}, {outcome.size / 1000:.0f} kB"
    print_text(escape_controls(f"{outcome.name}: {size}, in {outcome.folder}"), "bold")
    for file_name, source in outcome.copied.items():
        print_unwrapped(f"Copied: {file_name}, from {source}")
    for file_name in outcome.attachments:
        print_unwrapped(f"Kept: {file_name}")
    for line in (*(f"Excluded: {reason}." for reason in outcome.left_out), *outcome.checks):
        print_unwrapped(line)
    for leaderboard, reasons in outcome.missing_for_a_rank.items():
        status = f"not ranked, because {'; '.join(reasons)}" if reasons else "eligible for a rank"
        print_text(f"{leaderboard}: {status}.")
    print("\nIn a clone of your fork, run these commands, and then open a pull request:")
    for command in _list_pull_request_commands(outcome):
        print(f"  {format_command(command)}")
    print()


def submit_run(
    run: Annotated[Path, Argument(help="The output directory of a run.")] = Path("runs"),
    to: Annotated[Path, Option(help="The parent directory of submissions.")] = Path("submissions"),
    model: Annotated[
        str | None, Option(help="The model to submit. Default: every model of the run.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Package a run as a submission to the leaderboard."""
    outcomes = bench.submit(run, to, model=model)
    if as_json:
        print_json([vars(outcome) | {"folder": str(outcome.folder)} for outcome in outcomes])
    else:
        for outcome in outcomes:
            _print_submit_outcome(outcome)


def _exit_with_verification(verification: "Verification", as_json: bool) -> NoReturn:
    if as_json:
        print_json(verification.model_dump(mode="json"))
    else:
        if verification.passed:
            print(
                f"{'Partly verified' if verification.unchecked else 'Verified'}: "
                "the files and aggregates of "
                f"{format_count(verification.tasks, 'result')}; {len(verification.rerun)} rerun, "
                f"and {len(verification.fresh_seeds)} run on a fresh seed."
            )
            for sweep in verification.sweeps:
                print_unwrapped(f"Refitted and rerun: {sweep}.")
            if verification.carried_over:
                print(f"From an earlier verification: {verification.carried_over} of these reruns.")
        for check in verification.unchecked:
            print_unwrapped(f"Not checked within the budget: {check}.")
        for problem in verification.problems[:_MAX_PRINTED_PROBLEMS]:
            print_unwrapped(f"FAILED {problem}")
    if len(verification.problems) > _MAX_PRINTED_PROBLEMS:
        print_error(f"There are {len(verification.problems)} problems in total.")
    if verification.without_data:
        task_count = format_count(verification.without_data, "task")
        print_error(f"No local data for {task_count}. Use --download to fetch it.")
    raise typer.Exit(0 if verification.passed else 1)


@options.add_run_options(exclude=("seed", "out", "precision"))
def verify_submission(
    submission: Annotated[Path, Argument(help="A submission directory. Its code will be run.")],
    rerun_all: Annotated[bool, Option("--all", help="Rerun every task and sweep.")] = False,
    sample: Annotated[int, Option(help="The minimum number of tasks to rerun.")] = 8,
    budget: Annotated[
        float | None,
        Option(metavar="SECONDS", help="Start no task after this time. Default: no limit."),
    ] = None,
    incremental: Annotated[
        bool,
        Option("--incremental", help="Trust verification.json, and rerun only what is new."),
    ] = False,
    as_json: options.Json = False,
    **run_options: Any,
) -> None:
    """Validate a submission, and rerun a sample of its tasks and sweeps."""
    from bench.submissions.reader import read_verification

    verification = bench.verify(
        submission,
        everything=rerun_all,
        sample=sample,
        budget=budget,
        incremental=incremental,
        progress=True,
        **run_options,
    )
    if verification.passed and read_verification(submission.expanduser()) != verification:
        print_error("The existing verification.json was kept: it covers more, or is not a record.")
    _exit_with_verification(verification, as_json)


def review_branch(
    checkout: Annotated[Path, Argument(help="A clone, on the pull request's branch.")] = Path(),
    base: Annotated[str, Option(help="The pull request's base branch.")] = "origin/main",
    download: options.Download = False,
) -> None:
    """Verify the submission that a branch changes, in its own environment. Refuse other changes."""
    from bench.submissions.pull_request import Refused

    try:
        verification = bench.review(checkout, base, download=download)
    except Refused as error:
        for line in str(error).splitlines():
            print_unwrapped(f"REFUSED {line}")  # prefixed, so that no line is a CI workflow command
        raise typer.Exit(1) from None
    if verification:
        _exit_with_verification(verification, as_json=False)
    print("The branch changes no submission.")


def build_site(
    source: Annotated[Path, Option("--from", help="The parent directory of submissions.")] = Path(
        "submissions"
    ),
    out: Annotated[Path, Option(help="The output directory of the site.")] = Path("site"),
    docs_url: Annotated[
        str | None,
        Option(
            metavar="URL",
            help="Link to the manual at this URL, or at a path under the site such as docs/.",
        ),
    ] = None,
    repository_url: Annotated[
        str | None,
        Option(metavar="URL", help="Link to the repository at this URL, and cite it."),
    ] = None,
) -> None:
    """Build the leaderboard as a static site. No code of a submission is run."""
    index = bench.build_site(source, out, docs_url=docs_url, repository_url=repository_url)
    print_unwrapped(str(index))
