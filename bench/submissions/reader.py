"""Reads and parses a submission directory as untrusted input, without running any of its code."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from bench.errors import InputError
from bench.results.collection import LeaderboardKey, get_leaderboard_key
from bench.results.layout import format_entry_name
from bench.results.schema import Result
from bench.results.store import Study
from bench.spec.transforms import format_name_with_maps
from bench.spec.yaml_loader import format_validation_errors
from bench.submissions.example_forecasts import (
    EXAMPLE_FORECASTS_FILE,
    ExampleForecast,
    ExampleForecasts,
)
from bench.submissions.schema import Manifest, Verification
from bench.utils.output_directory import compute_text_checksum, read_regular_file
from bench.utils.records import FileName, parse_json

MANIFEST_FILE = "submission.json"
VERIFICATION_FILE = "verification.json"
REQUIREMENTS_FILE = "requirements.txt"
RESERVED_NAMES = (
    *(MANIFEST_FILE, VERIFICATION_FILE, REQUIREMENTS_FILE, EXAMPLE_FORECASTS_FILE),
    *("results", "studies"),
)
MAX_BYTES = 1_000_000
MAX_CHECKPOINT_BYTES = 10_000_000
MAX_TOTAL_RECORD_BYTES = 5_000_000
CHECKPOINT_SUFFIXES = {
    ".safetensors", ".pt", ".pt2", ".pth", ".ckpt", ".bin", ".tar", ".onnx", ".h5", ".hdf5",
    ".keras", ".pb", ".tflite", ".gguf", ".msgpack", ".eqx", ".npy", ".npz", ".mat", ".pkl",
    ".pickle", ".joblib", ".skops", ".ubj", ".cbm",
}  # fmt: skip
_IGNORED_NAMES = ("__pycache__", ".DS_Store", "Thumbs.db")

_FILE_NAME_ADAPTER: TypeAdapter[str] = TypeAdapter(FileName)
_RECORD_ADAPTERS: dict[str, TypeAdapter[Any]] = {
    MANIFEST_FILE: TypeAdapter(Manifest),
    VERIFICATION_FILE: TypeAdapter(Verification),
    EXAMPLE_FORECASTS_FILE: TypeAdapter(ExampleForecasts),
    "results": TypeAdapter(Result),
    "studies": TypeAdapter(Study),
}
"""By the first component of a file's path."""


class InvalidSubmissionError(InputError):
    """A directory cannot be read as a submission."""


def is_checkpoint(name: str) -> bool:
    """Return whether the file `name` has the suffix of a model checkpoint."""
    return Path(name).suffix.casefold() in CHECKPOINT_SUFFIXES


def is_record_file(name: str) -> bool:
    """Return whether the file `name` is one of the JSON records, such as a result or a study."""
    return name.partition("/")[0] in _RECORD_ADAPTERS and name.endswith(".json")


def is_reserved_name(name: str) -> bool:
    """Return whether the path `name` is, or is below, one of `RESERVED_NAMES`."""
    return name.partition("/")[0] in RESERVED_NAMES


def is_valid_name(name: str) -> bool:
    """Return whether `name` is a valid `FileName`."""
    try:
        return bool(_FILE_NAME_ADAPTER.validate_python(name))
    except ValidationError:
        return False


def check_sizes(sizes: Mapping[str, int]) -> None:
    """Raise `InvalidSubmissionError` if `sizes`, in bytes by file name, exceed the limits."""
    records = {k: v for k, v in sizes.items() if is_record_file(k) and k != VERIFICATION_FILE}
    if (total := sum(records.values())) > MAX_TOTAL_RECORD_BYTES:
        raise InvalidSubmissionError(
            f"results and studies take {total:,} bytes, and the limit is "
            f"{MAX_TOTAL_RECORD_BYTES:,}. Submit one suite: name its directory under results/."
        )
    checkpoints = {name: size for name, size in sizes.items() if is_checkpoint(name)}
    others = {k: v for k, v in sizes.items() if not (k in checkpoints or is_record_file(k))}
    for label, group, limit in (
        ("checkpoints", checkpoints, MAX_CHECKPOINT_BYTES),
        ("files other than checkpoints and results", others, MAX_BYTES),
    ):
        if (total := sum(group.values())) > limit:
            raise InvalidSubmissionError(
                f"{max(group, key=group.__getitem__)} is too large for a submission: {label} take "
                f"{total:,} bytes, and the limit is {limit:,}. Fetch large weights from a hub in "
                "prepare()."
            )


@dataclass(frozen=True, eq=False)
class Submission:
    """The parsed contents of a submission directory.

    Attributes:
        directory: Where it was read from.
        manifest: The contents of submission.json.
        results: The results by file name.
        studies: The scaling sweeps and diagnoses.
        example_forecasts: A few forecasts of simulated data, with their truth.
        checksums: The actual checksum of each file except verification.json.
        requirements: The text of requirements.txt.
        stored_verification: The contents of verification.json, which may be outdated.
    """

    directory: Path
    manifest: Manifest
    results: dict[str, Result]
    studies: list[Study]
    example_forecasts: list[ExampleForecast]
    checksums: dict[str, str]
    requirements: str
    stored_verification: Verification | None

    @property
    def model(self) -> str:
        """The model's name with its maps, as in `Result.model`."""
        manifest = self.manifest
        return format_name_with_maps(manifest.card.name, manifest.features, manifest.label_map)

    @property
    def name(self) -> str:
        """The entry name: `model` with its options and precision."""
        return format_entry_name(self.model, self.manifest.options, self.manifest.precision)

    @property
    def verification(self) -> Verification | None:
        """The stored verification, if it is of the current manifest."""
        stored = self.stored_verification
        return stored if stored and stored.submission == self.checksums[MANIFEST_FILE] else None

    def matches_manifest(self, result: Result) -> bool:
        """Return whether the manifest names the model, maps and options that produced `result`."""
        manifest, provenance = self.manifest, result.provenance
        return (
            (result.model, result.features, result.label_map)
            == (self.model, manifest.features, manifest.label_map)
            and (provenance.options, provenance.precision) == (manifest.options, manifest.precision)
            and provenance.card.describes_same_model(manifest.card)
        )

    @cached_property
    def leaderboards(self) -> dict[LeaderboardKey, list[Result]]:
        """The results, grouped by leaderboard."""
        groups = defaultdict(list)
        for result in self.results.values():
            groups[get_leaderboard_key(result)].append(result)
        return dict(groups)


def read_contents(directory: Path) -> dict[str, bytes]:
    """Return each file's content by name. Hidden files only count towards the size limits.

    Raises:
        InvalidSubmissionError: If there is a symbolic link, or a size limit is exceeded.
    """
    sizes = {}
    for path in sorted(directory.rglob("*")):
        name = "/".join(path.parts[len(directory.parts) :])
        if any(part in _IGNORED_NAMES for part in name.split("/")):
            continue
        if path.is_symlink():
            raise InvalidSubmissionError(
                f"{path} is a link. A submission may contain only regular files."
            )
        if path.is_file():
            sizes[name] = path.stat().st_size
    try:
        check_sizes(sizes)
    except InvalidSubmissionError as error:
        raise InvalidSubmissionError(f"{directory}: {error}") from None
    contents = {}
    for name in (name for name in sizes if "/." not in f"/{name}"):
        with (directory / name).open("rb") as file:
            contents[name] = file.read(MAX_BYTES if name == VERIFICATION_FILE else sizes[name])
    return contents


def parse_submission(directory: Path, contents: Mapping[str, bytes]) -> Submission:
    """Parse the files of the submission in `directory`, given as `contents` by name.

    Raises:
        InvalidSubmissionError: If a record is invalid, or the manifest or all results are missing.
    """
    if MANIFEST_FILE not in contents:
        raise InvalidSubmissionError(
            f"{directory} has no {MANIFEST_FILE}. Write it with bench submit."
        )
    records: dict[str, dict[str, Any]] = {section: {} for section in _RECORD_ADAPTERS}
    for name in filter(is_record_file, contents):
        section = name.partition("/")[0]
        try:
            records[section][name] = parse_json(_RECORD_ADAPTERS[section], contents[name])
        except ValidationError as error:
            reason = format_validation_errors(error)[0]
            raise InvalidSubmissionError(f"{directory / name}: {reason:.200}") from None
    if not records["results"]:
        raise InvalidSubmissionError(f"{directory} has no results.")
    return Submission(
        directory=directory,
        manifest=records[MANIFEST_FILE][MANIFEST_FILE],
        results=records["results"],
        studies=list(records["studies"].values()),
        example_forecasts=[
            example
            for file in records[EXAMPLE_FORECASTS_FILE].values()
            for example in file.examples
        ],
        checksums={
            name: compute_text_checksum(content)
            for name, content in contents.items()
            if name != VERIFICATION_FILE
        },
        requirements=contents.get(REQUIREMENTS_FILE, b"").decode("utf-8-sig", errors="replace"),
        stored_verification=records[VERIFICATION_FILE].get(VERIFICATION_FILE),
    )


def read_submission(directory: Path) -> Submission:
    """Read the submission in `directory`. Raises `InvalidSubmissionError` if it is invalid."""
    return parse_submission(directory, read_contents(directory))


def read_verification(directory: Path) -> Verification | None:
    """Return the stored verification, or None if it is absent, a link or not a valid record."""
    content = read_regular_file(directory, VERIFICATION_FILE) or b""
    try:
        verification: Verification = parse_json(_RECORD_ADAPTERS[VERIFICATION_FILE], content)
    except ValidationError:
        return None
    return verification
