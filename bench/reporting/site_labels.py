"""Labels, URL slugs and coordinates that the site's templates display."""

import re
from typing import NamedTuple

from bench.reporting.leaderboard import OVERALL
from bench.results.collection import LeaderboardKey
from bench.spec.kinds import TASK_KINDS, format_leaderboard_title
from bench.spec.levels import LEVELS, SHIFTS
from bench.spec.suites import find_suite_selector
from bench.submissions.reader import Submission
from bench.utils.escaping import escape_controls
from bench.utils.hashing import compute_fingerprint

_MAX_SLUG_LENGTH = 60
COLUMN_TITLES: dict[str, str] = {
    OVERALL: "Overall",
    **{name: name.replace("-", " ").capitalize() for name in (*LEVELS, *SHIFTS)},
}
DOMAIN_TITLES = {
    "dynamics": "Dynamical systems",
    "eeg": "Real EEG",
    "eeg-sim": "Simulated EEG",
    "extrapolation": "Extrapolation",
}
_DYNAMICS_LEVEL_DESCRIPTIONS = {
    "noise": "another sensor, or more noise",
    "initial-condition": "other initial conditions in the same basin",
    "attractor": "another attractor of the same system",
    "regime": "other parameters",
    "system": "other equations",
}
_EEG_LEVEL_DESCRIPTIONS = {
    "noise": "artifacts, missing channels, another headset",
    "initial-condition": "other runs or sessions",
    "attractor": "another state or task",
    "regime": "pathology or drugs",
    "system": "other subjects or species",
}
_EXTENT_LABELS = {
    "all": "fully verified",
    "sample": "sample verified",
    "files only": "files checked",
}


class VerificationStatus(NamedTuple):
    """How far a submission was verified. `label` is also a value in results.csv."""

    label: str
    description: str
    is_reproduced: bool = False
    """Whether verification passed and reran at least one task."""


def slugify(name: str) -> str:
    """Return a safe file name. If `name` had to change, a hash suffix keeps it unique."""
    slug = re.sub(r"[^a-z0-9]+", "-", name.casefold()).strip("-")[:_MAX_SLUG_LENGTH]
    return slug if slug == name else f"{slug}-{compute_fingerprint(name)[:6]}".lstrip("-")


def format_leaderboard_id(key: LeaderboardKey) -> str:
    """Return the identifier of a leaderboard in URLs."""
    return slugify("-".join(map(str, key)))


def format_leaderboard_url(key: LeaderboardKey) -> str:
    """Return the URL of a leaderboard, relative to the site's root directory."""
    return f"index.html?board={format_leaderboard_id(key)}"


def format_tab_label(key: LeaderboardKey) -> str:
    """Return the name of a leaderboard among those of its domain."""
    label = "Zero-shot" if key.suite == "zero-shot" else TASK_KINDS[key.kind].title.split()[0]
    is_default = key.suite in ("core", "zero-shot") and key.seed == 0
    if is_default and find_suite_selector(key.suite, key.suite_version):
        return label
    return f"{label} ({key.suite} v{key.suite_version}{f', seed {key.seed}' * bool(key.seed)})"


def format_leaderboard_name(key: LeaderboardKey) -> str:
    """Return the title, with the suite and seed unless they are the current `core` and 0."""
    title = format_leaderboard_title(key.domain, key.kind)
    is_current = not key.is_archived and find_suite_selector(key.suite, key.suite_version)
    if is_current and (key.suite, key.seed) == ("core", 0):
        return title
    suffix = f", seed {key.seed}" * bool(key.seed) + ", archived" * key.is_archived
    return f"{title} ({key.suite} v{key.suite_version}{suffix})"


def format_column_title(column: str) -> str:
    """Return the heading of a leaderboard's column. An overlap-free one contains user text."""
    return COLUMN_TITLES.get(column) or f"Overall, {escape_controls(column)}"


def describe_level(level: str, domain: str) -> str:
    """Return what changes between the train and test splits at `level` in `domain`."""
    is_eeg = domain.startswith("eeg")
    return (_EEG_LEVEL_DESCRIPTIONS if is_eeg else _DYNAMICS_LEVEL_DESCRIPTIONS)[level]


def get_verification_status(submission: Submission) -> VerificationStatus:
    verification = submission.verification
    if verification is None:
        return VerificationStatus("not verified", "This submission has not been rerun.")
    if not verification.passed:
        description = f"Verification found {len(verification.problems)} problems."
        return VerificationStatus("failed verification", description)
    description = (
        f"As of {verification.created[:10]}, all aggregates were recomputed, "
        f"{len(verification.rerun)} of its {verification.tasks} tasks were rerun, and "
        f"{len(verification.fresh_seeds)} were run on a fresh seed."
    )
    label = _EXTENT_LABELS[verification.extent]
    if verification.unchecked:
        description += " Its time budget ended before all planned checks were finished."
        label = "partly verified" if verification.rerun else label
    return VerificationStatus(label, description, is_reproduced=bool(verification.rerun))


def format_bar_position(skill: float) -> str:
    """Return `skill` clipped to [0, 1], as a CSS number."""
    return f"{min(1.0, max(0.0, skill)):.2f}"
