"""`bench report`: one self-contained HTML page for stored runs, with optional file exports."""

import re
from collections.abc import Sequence
from pathlib import Path

from bench.errors import InputError
from bench.reporting.assets import Assets
from bench.reporting.report_sections import build_leaderboard_section
from bench.reporting.study_sections import build_study_sections
from bench.reporting.templates import create_environment
from bench.reporting.unindexed_outputs import find_export_files, is_report_page
from bench.results.collection import Results
from bench.results.layout import get_entry_name
from bench.results.runs import StoredRuns, read_runs
from bench.results.schema import Result
from bench.results.store import Study
from bench.spec.kinds import DOMAINS, KINDS
from bench.utils.filesystem import write_atomically
from bench.utils.output_directory import (
    back_up_files,
    compute_text_checksum,
    read_checksums,
    refuse_conflicts,
    update_indexed_directory,
)
from bench.utils.text import match_choice

_CHECKSUM_COMMENT = re.compile(rb"<!-- sha256 ([0-9a-f]{64}) -->\r?\n")


def _check_existing_page(path: Path) -> list[str]:
    """Refuse a file that is not an unedited report. Return its name if it needs a backup."""
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return []
    content = path.read_bytes() if path.is_file() else b""
    match = _CHECKSUM_COMMENT.search(content)
    if not match and is_report_page(content):
        return [path.name]
    if not match or compute_text_checksum(content.replace(match[0], b"", 1)) != match[1].decode():
        refuse_conflicts([path])
    return []


def _export_files(directory: Path, files: dict[str, str]) -> None:
    checksums = read_checksums(directory)
    if "index.html" in (checksums or ()):
        raise InputError(f"{directory} contains a site. Choose another directory for --export.")
    unverified_names = find_export_files(directory, files) if checksums is None else []
    update_indexed_directory(directory, files.items(), unverified_names)


def _filter_runs(
    runs: StoredRuns, domain: str | None, kind: str | None, models: Sequence[str]
) -> StoredRuns:
    """Keep the results and studies that match every filter. An empty filter matches all."""
    # An entry with several versions has a hash in its displayed name. Both names select it.
    entry_names = {
        name: get_entry_name(result) for (_, name, _), (_, result) in runs.sources.items()
    }
    entry_names |= {study.model: study.model for study in runs.studies}
    choices = sorted({*entry_names, *entry_names.values()})
    selected = {match_choice("model", name, choices) for name in models}
    domain = domain and match_choice("domain", domain, DOMAINS)
    kind = kind and match_choice("kind", kind, KINDS)

    def is_match(record: Result | Study) -> bool:
        is_selected = not selected or bool(selected & {record.model, entry_names[record.model]})
        return (
            is_selected and domain in (None, "", record.domain) and kind in (None, "", record.kind)
        )

    matches = {key: list(filter(is_match, results)) for key, results in runs.leaderboards.items()}
    leaderboards = {key: Results(results) for key, results in matches.items() if results}
    studies = list(filter(is_match, runs.studies))
    if not (leaderboards or studies):
        filters = {"--domain": domain, "--kind": kind, "--model": ", ".join(models)}
        text = " and ".join(f"{flag} {value}" for flag, value in filters.items() if value)
        raise InputError(f"no stored result or study matches {text}.")
    return StoredRuns(leaderboards, studies, runs.sources)


def _render_page(runs: StoredRuns, assets: Assets) -> str:
    models = [study.model for study in runs.studies]
    models += [model for results in runs.leaderboards.values() for model in results.models]
    template = create_environment().get_template("report.html")
    return template.render(
        models=list(dict.fromkeys(models)),
        sections=[build_leaderboard_section(key, runs, assets) for key in runs.leaderboards],
        study_sections=build_study_sections(runs.studies, assets),
    )


def report(
    runs: str | Path | Sequence[str | Path] = "runs",
    out: str | Path = "report.html",
    export: str | Path | None = None,
    *,
    domain: str | None = None,
    kind: str | None = None,
    model: str | Sequence[str] | None = None,
) -> Path:
    """Write a self-contained HTML report of stored results and studies. No model is run.

    Args:
        runs: One or more run directories, submission directories, or parts of them such as
            `runs/results/parrot`.
        out: The HTML file to write. An existing file is replaced only if it is an unedited report.
        export: A directory that also receives each figure as SVG, and each table as CSV and LaTeX.
        domain: The only data domain to report, such as `eeg`.
        kind: The only task kind to report, such as `decode`.
        model: The names of the only models to report, with their maps and options.

    Returns:
        The path of the HTML file.

    Raises:
        InputError: If `runs` has an invalid file or no result that matches the filters, if `out`
            does not end in `.html`, or if writing would overwrite a file that the user created or
            edited.
    """
    run_paths = [runs] if isinstance(runs, str | Path) else runs
    path = Path(out).expanduser()
    if path.suffix.casefold() not in (".html", ".htm"):
        raise InputError(f"--out must be an HTML file, such as report.html; got {out}.")
    target = path.resolve()  # a symbolic link that is named as the output stays a link
    backup_names = _check_existing_page(target)
    assets = Assets()
    stored_runs = read_runs([Path(run).expanduser() for run in run_paths])
    models = [model] if isinstance(model, str) else model or ()
    page = _render_page(_filter_runs(stored_runs, domain, kind, models), assets)
    if export:
        _export_files(Path(export).expanduser(), assets.files)
    back_up_files(target.parent, backup_names)
    content = f"{page}\n".encode()
    checksum_comment = f"<!-- sha256 {compute_text_checksum(content)} -->\n"
    write_atomically(target, content + checksum_comment.encode())
    return path
