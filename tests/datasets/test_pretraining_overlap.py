"""The matching of a card's `pretraining_data` through the table of dataset aliases."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bench
from bench import ModelCard
from bench.datasets.aliases import DATASET_ALIASES
from bench.datasets.pretraining_overlap import (
    describe_unknown_pretraining_data,
    find_pretraining_overlap,
)
from bench.spec.eeg.configuration import list_builtin_datasets
from bench.spec.registry import select_tasks
from bench.submissions.reader import read_submission

SUBMISSIONS_DIRECTORY = Path(__file__).parents[2] / "submissions"


def create_card(*items):
    return ModelCard(name="model", pretraining_data=items)


def has_overlap(item, dataset):
    task = SimpleNamespace(domain="eeg", test_systems=[dataset])
    return find_pretraining_overlap(create_card(item), task) == [item]


@pytest.mark.parametrize(
    ("item", "dataset", "expected"),
    [
        ("PhysioNet MI", "eegmmidb", True),
        ("eegmmidb", "PhysionetMI", True),
        ("Kalunga2016", "ssvep-exo", True),
        ("OpenNeuro ds006366", "openneuro-mouse-sleep", True),
        ("BCI Competition IV-2a", "BNCI2014_001", True),
        ("BCI Competition IV-2a", "BNCI2014_004", False),
        ("OpenBMI", "Lee2019_MI", True),
        ("OpenBMI", "Lee2019_ERP", True),
        ("Lee2019_MI", "Lee2019_ERP", False),
        ("TUH", "tuab", True),
        ("TUH", "eegmmidb", False),
        ("openneuro-mouse-sleep", "mouse-sleep", False),
        ("mouse-sleep", "openneuro-mouse-sleep", False),
        ("amusement", "muse", False),
        ("My Lab", "my-lab", True),
    ],
)
def test_overlap_is_matched_through_aliases(item, dataset, expected):
    assert has_overlap(item, dataset) is expected


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.data(), st.sampled_from([str.upper, str.lower, lambda name: name.replace("_", " ")]))
def test_every_spelling_of_an_alias_is_known_and_overlaps_its_dataset(data, respell):
    dataset = data.draw(st.sampled_from(list(DATASET_ALIASES)))
    item = respell(data.draw(st.sampled_from([dataset, *DATASET_ALIASES[dataset]])))
    assert has_overlap(item, dataset)
    assert not describe_unknown_pretraining_data(create_card(item))


def test_unknown_name_gets_a_suggestion_only_if_one_is_similar():
    card = create_card("Physionet MMI", "TUH", "Lorenz", "synthetic", "Ward 7", "my lab")
    misspelt, unrelated = describe_unknown_pretraining_data(card, ["my-lab"])
    assert "'Physionet MMI' is not in the table" in misspelt
    assert misspelt.endswith("Did you mean 'PhysionetMI'?")
    assert "'Ward 7'" in unrelated
    assert "Did you mean" not in unrelated


def test_check_reports_an_unknown_name_without_failing(adapter):
    model = adapter(members="card = ModelCard(name='mine', pretraining_data=['eegmidb', 'TUH'])")
    findings = bench.check(model)
    (note,) = [finding.detail for finding in findings if "pretraining_data: " in finding.detail]
    assert "Did you mean 'eegmmidb'?" in note
    assert all(finding.passed for finding in findings)


def test_table_has_every_dataset_of_a_builtin_task():
    tasks = [task for task in select_tasks("full").tasks if task.domain.startswith("eeg")]
    names = {name for task in tasks for name in task.test_systems}
    assert names | set(list_builtin_datasets()) <= DATASET_ALIASES.keys()


@pytest.mark.slow
def test_table_has_every_name_on_a_builtin_card():
    items = {item for row in bench.list_models() for item in row["pretraining_data"] or ()}
    assert {"TUH", "GiftEvalPretrain"} <= items
    assert describe_unknown_pretraining_data(create_card(*items)) == []


@pytest.mark.slow
def test_stored_results_keep_their_overlap():
    suites = ("full-v1", "core", "zero-shot")
    tasks = {task.name: task for suite in suites for task in select_tasks(suite).tasks}
    result_count = 0
    for path in SUBMISSIONS_DIRECTORY.glob("*/submission.json"):
        if not json.loads(path.read_text())["card"].get("pretraining_data"):
            continue
        submission = read_submission(path.parent)
        for result in submission.results.values():
            overlap = find_pretraining_overlap(submission.manifest.card, tasks[result.task])
            assert overlap == result.pretraining_overlap, (path, result.task)
            result_count += 1
    assert result_count
