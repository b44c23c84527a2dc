"""Records of format version 1 load completely, also with a byte-order mark and CRLF."""

import json
import shutil
from codecs import BOM_UTF8
from pathlib import Path

import pytest
from pydantic import TypeAdapter, ValidationError

import bench
from bench.results.runs import read_runs
from bench.results.store import MAX_RECORD_BYTES
from bench.submissions.audit import find_inconsistencies
from bench.submissions.reader import InvalidSubmissionError, check_sizes, read_submission
from bench.submissions.schema import Manifest

RELEASED = Path(__file__).parent / "released"


@pytest.fixture(params=["as stored", "as Notepad saves it"])
def released_copy(request, tmp_path):
    directory = shutil.copytree(RELEASED, tmp_path / "released")
    for path in directory.rglob("*.*") if "Notepad" in request.param else ():
        path.write_bytes(BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    return directory


def assert_matches_file(record, path):
    assert record.model_dump(mode="json", exclude_unset=True) == json.loads(path.read_bytes())


def test_result_and_study_of_format_1_load_completely(released_copy, tmp_path):
    stored = read_runs([released_copy])
    ((result,),), (study,) = stored.leaderboards.values(), stored.studies
    assert_matches_file(result, *(released_copy / "results").rglob("*.json"))
    assert_matches_file(study, *(released_copy / "studies").rglob("*.json"))
    assert "parrot" in bench.report(released_copy, tmp_path / "page.html").read_text()


def test_submission_of_format_1_loads_completely(released_copy, tmp_path):
    (directory,) = (released_copy / "submissions").iterdir()
    submission = read_submission(directory)
    assert_matches_file(submission.manifest, directory / "submission.json")
    assert_matches_file(submission.verification, directory / "verification.json")
    for name, result in submission.results.items():
        assert_matches_file(result, directory / name)
    assert not list(find_inconsistencies(submission))
    assert "persistence" in bench.build_site(directory.parent, tmp_path / "site").read_text()


def test_record_above_the_size_limit_is_rejected(tmp_path):
    (path,) = (shutil.copytree(RELEASED, tmp_path / "run") / "results").rglob("*.json")
    with path.open("ab") as file:
        file.truncate(MAX_RECORD_BYTES + 1)
    with pytest.raises(bench.InputError, match="larger than the limit"):
        read_runs([tmp_path / "run"])


def test_verification_record_is_kept_if_the_model_cannot_be_run(tmp_path):
    directory = shutil.copytree(RELEASED / "submissions" / "persistence", tmp_path / "persistence")
    original = (directory / "verification.json").read_bytes()
    assert "cannot be run" in bench.verify(directory, device="cuda:99").problems[0]
    assert (directory / "verification.json").read_bytes() == original


def test_results_have_a_size_limit_of_their_own():
    check_sizes({"results/a.json": 3_000_000, "studies/b.json": 2_000_000, "model.py": 1_000_000})
    with pytest.raises(InvalidSubmissionError, match="results and studies take 5,000,001 bytes"):
        check_sizes({"results/a.json": 3_000_000, "studies/b.json": 2_000_001})
    with pytest.raises(InvalidSubmissionError, match=r"results/a\.csv is too large"):
        check_sizes({"results/a.csv": 1_000_001})


def test_manifest_accepts_the_name_of_every_built_in_model_and_no_path():
    field = TypeAdapter(Manifest.model_fields["built_in"].annotation)
    names = [card["name"] for card in bench.list_models()]
    assert "analog-net" in names
    assert list(map(field.validate_python, names)) == names
    for path in ("adapter.py", "../parrot", "-parrot"):
        with pytest.raises(ValidationError):
            field.validate_python(path)
