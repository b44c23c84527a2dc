"""`bench site`: reads and validates submissions, and writes the static leaderboard site."""

import gc
from pathlib import Path
from urllib.parse import urlsplit

from bench.errors import InputError
from bench.reporting.site_pages import Site
from bench.reporting.unindexed_outputs import find_site_files
from bench.submissions.audit import find_inconsistencies
from bench.submissions.reader import (
    MANIFEST_FILE,
    InvalidSubmissionError,
    Submission,
    read_submission,
)
from bench.utils.escaping import escape_controls
from bench.utils.output_directory import (
    read_checksums,
    refuse_unrelated_directory,
    update_indexed_directory,
)


def _read_submissions(source: Path) -> list[Submission]:
    """Read every submission in `source`, and report all invalid ones in one error."""
    if not source.is_dir():
        raise InputError(
            f"there is no directory {source}. Create it with bench submit, or name one with --from."
        )
    if (source / MANIFEST_FILE).is_file():
        raise InputError(f"{source} is one submission. Give --from its parent directory.")
    submissions, problems = [], []
    for directory in sorted(source.iterdir()):
        if not directory.is_dir() or directory.name.startswith("."):
            continue
        try:
            submissions.append(submission := read_submission(directory))
        except InvalidSubmissionError as error:
            problems.append(str(error))
        else:
            if problem := next(find_inconsistencies(submission), None):
                problems.append(f"{directory}: {problem}.")
    if problems:
        raise InputError("\n".join([*map(escape_controls, problems), "The site was not changed."]))
    return submissions


def _check_url(option: str, url: str, allow_path: bool) -> None:
    try:
        parts = urlsplit(url)
        is_absolute = parts.scheme in ("http", "https") and parts.hostname and not parts.username
        is_valid = is_absolute or (allow_path and not parts.scheme)
    except ValueError:
        is_valid = False
    if not is_valid:
        alternative = " or a path such as docs/" if allow_path else " without credentials"
        raise InputError(f"{option} must be an http(s) URL{alternative}; got {url!r}.")


def build_site(
    source: str | Path = "submissions",
    out: str | Path = "site",
    *,
    docs_url: str | None = None,
    repository_url: str | None = None,
) -> Path:
    """Build the leaderboard as a static site. No code of a submission is run.

    Args:
        source: The directory that contains one subdirectory per submission.
        out: The output directory. Only files that an earlier build wrote, and that were not edited
            since, are replaced or deleted.
        docs_url: The URL of the manual, for a link in the navigation bar. A relative URL such as
            `docs/` starts at the site's root. By default there is no link.
        repository_url: The http(s) URL of the repository that accepts submissions, for the
            navigation bar, the submission instructions and the citation. By default there is none.

    Returns:
        The path of the site's `index.html`.

    Raises:
        InputError: If a submission or a URL is invalid, if `source` and `out` overlap, or if
            writing would overwrite a file that the user created or edited. `out` is then unchanged.
    """
    source, out = Path(source).expanduser(), Path(out).expanduser()
    source_path, out_path = source.resolve(), out.resolve()
    if source_path.is_relative_to(out_path) or out_path.is_relative_to(source_path):
        raise InputError(f"neither of --out ({out}) and --from ({source}) may contain the other.")
    if docs_url:
        _check_url("--docs-url", docs_url, allow_path=True)
    if repository_url:
        _check_url("--repository-url", repository_url, allow_path=False)
    checksums = read_checksums(out)
    unverified_names = find_site_files(out) if checksums is None else []
    if "index.html" not in (checksums or unverified_names):
        refuse_unrelated_directory(out)
    gc.disable()  # the collector would rescan millions of long-lived objects for cycles
    try:
        submissions = _read_submissions(source)
        gc.freeze()
        gc.enable()
        site = Site(submissions, docs_url, repository_url)
        update_indexed_directory(out, site.iter_files(), unverified_names)
    finally:
        gc.unfreeze()
        gc.enable()
    return out / "index.html"
