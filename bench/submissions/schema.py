"""The manifest of a submission, and the record of its verification."""

from typing import Annotated, Any, Literal

from pydantic import Field

from bench.spec.model_card import ModelCard
from bench.utils.records import FileName, Record


class Manifest(Record):
    """The contents of submission.json: how to rerun the model, and the checksums of its files."""

    format_version: Literal[1] = 1
    """The version of this record's JSON format."""
    built_in: Annotated[str, Field(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$")] | None
    """The name of a built-in model. Exactly one of `built_in` and `adapter` is set."""
    adapter: FileName | None
    """The adapter's path in the submission."""
    options: dict[str, Any]
    """The keyword arguments of the adapter's constructor."""
    features: str | None
    """The feature maps, as written in `--features`."""
    label_map: str | None
    """The label maps, as written in `--label-map`."""
    precision: Literal["fp32", "bf16", "int8"]
    """The numerical precision of the run."""
    card: ModelCard
    """The model card."""
    versions: dict[str, str]
    """The versions of Python and of the harness."""
    files: dict[FileName, str]
    """The SHA-256 of each other file that `bench submit` wrote."""
    attachments: dict[FileName, str] = {}
    """The SHA-256 of each file that the submitter added, such as a README. Reruns exclude them."""


class Verification(Record):
    """The outcome of `verify`, as stored in verification.json."""

    format_version: Literal[1] = 1
    """The version of this record's JSON format."""
    submission: str
    """The SHA-256 of the manifest, so that a later change invalidates this record."""
    passed: bool
    """Whether `problems` is empty."""
    extent: Literal["files only", "sample", "all"]
    """Whether none, some or all of the scored tasks were rerun."""
    tasks: int
    """The number of results in the submission."""
    rerun: list[str]
    """The tasks that were rerun."""
    fresh_seeds: list[str]
    """The tasks that were also run on data generated from a new random seed."""
    sweeps: list[str] = []
    """A description of the point that was rerun, for each sweep that stores its runs."""
    carried_over: int = 0
    """How many of `rerun` and `sweeps` are from an earlier verification of unchanged parts."""
    parts: dict[str, list[str]] = {}
    """The items of `rerun` or `sweeps`, by the fingerprint of their leaderboard or sweep."""
    without_data: int
    """The number of sampled tasks that could not be rerun because their dataset was missing."""
    budget: float | None = None
    """The seconds after which no further task was started, if there was a limit."""
    unchecked: list[str] = []
    """A description of each planned check that the budget left unfinished."""
    problems: list[str]
    """A description of each failed check."""
    created: str
    """The time of the verification, in ISO 8601 and UTC."""
