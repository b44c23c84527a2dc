"""EEG task groups and pretraining overlap in the console, `Results`, the report and the site."""

import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import bench
from bench.reporting.formatting import format_weight
from bench.reporting.leaderboard import OVERALL, Leaderboard
from bench.reporting.notes import list_leaderboard_notes
from bench.reporting.site_labels import slugify
from bench.reporting.site_pages import Site
from bench.results.store import ResultStore
from bench.spec.registry import select_tasks
from bench.submissions.reader import read_submission
from bench.utils.output_directory import update_indexed_directory

from ..results.test_eeg_weights import build_eeg_result
from .synthetic_site import (
    assert_downloads_rebuild_leaderboards,
    copy_archived_submission,
    read_csv,
)
from .test_leaderboard import find_group, find_numbers, format_expected
from .test_task_groups import capture_console, read_section

LEADERBOARD_ID = "eeg-decode-core-2-0"
OVERLAP_NAME = "Kalunga2016 <i>"
OVERLAP_COLUMN = f"without {OVERLAP_NAME}"
PRETRAINING_DATA = {"plain": (), "pretrained": (OVERLAP_NAME, "eegmidb")}


def build_model_results(model, rng):
    """Return random scores on the real EEG decoding tasks of `core`."""
    card = bench.ModelCard(
        name=model, licence="MIT", size=0, pretraining_data=PRETRAINING_DATA[model]
    )
    references = {}
    for task in select_tasks("core", domain="eeg", kind="decode").tasks:
        target = task.resolved_test
        reference = references.setdefault(task.task_group, rng.uniform(0.6, 0.9))
        result = build_eeg_result(
            task.name,
            task.level,
            {f"{target.dataset_name}/{s}": reference * rng.random() for s in target.subjects},
            reference,
            model=model,
            suite="core",
            suite_version=2,
            shift=task.shift,
            apart=task.is_unranked,
            ranked=not task.is_unranked,
            pretraining_overlap=[OVERLAP_NAME] * (model != "plain" and task.task_group == "ssvep"),
        )
        fields = {"card": card, "task": task.fingerprint, "precision": "fp32"}
        yield result.replace(provenance=result.provenance.model_copy(update=fields))


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    directory, rng = tmp_path_factory.mktemp("eeg-groups"), np.random.default_rng(0)
    by_model = {model: list(build_model_results(model, rng)) for model in PRETRAINING_DATA}
    results = bench.Results(result for results in by_model.values() for result in results)
    for result in results:
        ResultStore(directory / "runs").save_result(result)
    report = bench.report(directory / "runs", directory / "report.html", export=directory / "files")
    archived = read_submission(copy_archived_submission("bandpower", directory))
    submissions = [
        replace(
            archived,
            manifest=archived.manifest.model_copy(
                update={"card": model_results[0].provenance.card}
            ),
            results={result.task: result for result in model_results},
        )
        for model_results in by_model.values()
    ]
    update_indexed_directory(directory / "site", Site([*submissions, archived]).iter_files(), [])
    return SimpleNamespace(
        results=results,
        report=report.read_text(),
        files=directory / "files",
        site=directory / "site",
    )


def read_exported_table(outputs, name):
    (path,) = outputs.files.glob(f"*-{name}.csv")
    return read_csv(path)


def list_site_cells(outputs, label, model):
    section = read_section(outputs.site, LEADERBOARD_ID)
    table = find_group(f'role="region" aria-label="{label}"(.*?)</table>', section)
    row = find_group(f'data-name="{model}"(.*?)</tr>', table)
    return list(map(find_numbers, re.findall('(?s)<td class="skill.*?</td>', row)))


def format_change_cell(scores):
    skills = (format_expected(score)[0] for score in (scores.reference, scores.skill))
    return [*format_expected(scores.change), *skills]


def test_every_output_shows_the_change_with_both_skills(outputs, capsys):
    profile = outputs.results.profile("plain")
    console = capture_console((r for r in outputs.results if r.model == "plain"), capsys)
    assert not re.search("futures|target's mean|systems", console)
    console = console.partition("Change in skill over")[2]
    report = find_group("<caption>Change from the reference(.*?)</table>", outputs.report)
    report_row = find_group(r"<td>plain</td>\s*<td>change</td>(.*?)</tr>", report)
    site_cells = list_site_cells(outputs, "Submissions", "plain")
    exported = {
        row["column"]: row
        for row in read_csv(outputs.site / "scores.csv")
        if (row["model"], row["task_group"]) == ("plain", "")
    }
    assert len(profile) > 3
    for index, (column, scores) in enumerate(profile.items()):
        change, *skills = map(format_expected, (scores.change, scores.skill, scores.reference))
        line = find_group(rf"\n{column} ([^\n]*)", console)
        assert find_numbers(line) == [*change, *skills[0], *skills[1]]
        assert find_numbers(report_row)[3 * index : 3 * index + 3] == change
        assert float(exported[column]["skill_change"]) == pytest.approx(scores.change.mean)
        if column != OVERALL:
            assert site_cells[index + 1] == format_change_cell(scores)


@pytest.mark.parametrize("group", ["ssvep", "eyes"])
def test_every_output_has_the_profile_of_each_group(outputs, group, capsys):
    profile = outputs.results.profile("plain", task_group=group)
    console = capture_console(outputs.results, capsys)
    rows = read_exported_table(outputs, "profile-of-each-group")
    rows = {r["level"]: r for r in rows if (r["task group"], r["model"]) == (group, "plain")}
    assert list(rows) == list(profile)
    assert list_site_cells(outputs, group, "plain") == list(
        map(format_change_cell, profile.values())
    )
    for column, scores in profile.items():
        change, _, _, *skills = format_change_cell(scores)
        assert find_numbers(find_group(rf"\n{group}, {column} ([^\n]*)", console))[:3] == [
            change,
            *skills,
        ]
        assert float(rows[column]["reference"]) == pytest.approx(scores.reference.mean)


def test_unranked_tasks_are_shown_apart(outputs, capsys):
    unranked = sorted({result.task for result in outputs.results if result.apart})
    assert any(task.startswith("rat-stages/") for task in unranked)
    ranked_text, _, unranked_text = capture_console(outputs.results, capsys).partition("Not ranked")
    assert "rat-stages" not in ranked_text
    assert all(task in unranked_text for task in unranked)
    assert {row["task"] for row in read_exported_table(outputs, "unranked-tasks")} == set(unranked)
    assert len(list_site_cells(outputs, "Unranked tasks", "plain")) == len(unranked)
    rodent_results = bench.Results(r for r in outputs.results if r.task_group == "rat-stages")
    assert rodent_results.profile("plain") == {}
    assert rodent_results.profile("plain", task_group="rat-stages")[OVERALL].change.mean < 0
    assert "rat-stages/" in capture_console(rodent_results, capsys)


def test_the_weights_of_groups_and_subjects_are_published(outputs):
    weights = outputs.results.score("plain").weights
    rows = read_csv(outputs.site / "subjects.csv")
    published = {
        row["subject"]: float(row["weight"]) for row in rows if row["suite_version"] == "2"
    }
    assert published == pytest.approx(weights)
    largest = format_weight(max(weights.values()))
    assert f">{largest}</td></tr>" in (outputs.site / "method.html").read_text()
    assert f"The largest weight of one subject is {largest}." in outputs.report
    groups = read_exported_table(outputs, "weights-of-the-groups")
    assert {row["weight"] for row in groups} == {format_weight(1 / len(groups))}


def test_the_downloads_rebuild_the_ranks_with_unequal_weights(outputs):
    assert_downloads_rebuild_leaderboards(outputs.site)


def test_every_model_is_scored_on_the_tasks_without_an_overlap(outputs, capsys):
    remaining = bench.Results(r for r in outputs.results if r.task_group != "ssvep")
    scores = {model: remaining.score(model) for model in PRETRAINING_DATA}
    console = capture_console(outputs.results, capsys)
    lines = find_group(rf"\nskill {OVERLAP_COLUMN} ([^\n]*)", console)
    assert find_numbers(lines) == [format_expected(score)[0] for score in scores.values()]
    rows = {row["model"].split()[0]: row for row in read_exported_table(outputs, "decode-skill")}
    for model, score in scores.items():
        assert outputs.results.score(model, without_overlap="pretrained") == score
        assert outputs.results.score(model, without_overlap="plain") == outputs.results.score(model)
        assert outputs.results.profile(model, without_overlap="pretrained")[OVERALL].skill == score
        assert float(rows[model][OVERLAP_COLUMN]) == pytest.approx(score.mean)
        (cell,) = list_site_cells(outputs, "Without pretraining overlap", model)
        assert cell[:3] == format_expected(score)
    overall_cell = list_site_cells(outputs, "Submissions", "pretrained")[0]
    assert overall_cell[-1] == format_expected(scores["pretrained"])[0]
    assert not any("2016 <i>" in path.read_text() for path in outputs.site.rglob("*.html"))


def test_a_model_that_overlaps_every_task_has_no_score_without_overlap(outputs):
    results = bench.Results(r for r in outputs.results if r.task_group == "ssvep")
    leaderboard = Leaderboard.from_results(results)
    assert not leaderboard.overlap_columns
    assert "no score without overlap" in list_leaderboard_notes(leaderboard)[-1]
    assert results.score("plain", without_overlap="pretrained") is None
    assert results.profile("plain", without_overlap="pretrained") == {}


def test_unknown_names_are_refused_in_results(outputs):
    with pytest.raises(bench.InputError, match=r"task_group.*ssvep"):
        outputs.results.profile("plain", task_group="svep")
    with pytest.raises(bench.InputError, match=r"without_overlap.*pretrained"):
        outputs.results.score("plain", without_overlap="pretrain")


def test_an_unknown_pretraining_dataset_is_pointed_out(outputs, capsys):
    console = " ".join(capture_console(outputs.results, capsys).split())
    assert re.findall("pretraining_data: '(.*?)'", console) == ["eegmidb"]
    assert "Did you mean 'eegmmidb'?" in console
    assert "eegmidb" in outputs.report


def test_pooling_and_selected_learning_rates_are_noted(outputs, capsys):
    results = [r for r in outputs.results if (r.model, r.task_group) == ("plain", "eyes")][:2]
    for index, rates in enumerate(([1e-4, 1e-4, 1e-3], [1e-3])):
        provenance = results[index].provenance.model_copy(update={"learning_rates": rates})
        results[index] = results[index].replace(provenance=provenance, pooled=index == 0 or None)
    console = " ".join(capture_console(results, capsys).split())
    assert f"Pooled over subjects: {results[0].task}. " in console
    assert "on validation data: 0.0001 in 1 task, 0.001 in 2 tasks." in console


def test_a_leaderboard_without_ranked_tasks_shows_each_task(tmp_path, capsys):
    submission = read_submission(copy_archived_submission("bandpower", tmp_path))
    task = "anaesthesia-bis/bis-index"
    result = build_eeg_result(task, "system", {f"a/{i}": i / 10 for i in range(6)}).replace(
        kind="estimate", task_group=None, suite="full", suite_version=2, apart=True, mae_ood=12.5
    )
    files = dict(Site([replace(submission, results={task: result})]).iter_files())
    table = find_group('aria-label="Skill by task"(.*?)</table>', files["index.html"])
    assert task in table
    assert find_numbers(table)[0] == "0.25"
    assert "12.500" in files[f"tasks/{slugify(task)}.html"]
    console = capture_console([result, result.replace(model="other", mae_ood=9.5)], capsys)
    assert {"12.500", "9.500"} <= set(find_numbers(console))


def test_archived_leaderboards_follow_the_current_ones(outputs):
    index = (outputs.site / "index.html").read_text()
    assert re.findall('data-leaderboard="(.*?)"', index) == [
        LEADERBOARD_ID,
        "eeg-decode-core-1-0",
        "eeg-sim-decode-core-1-0",
    ]
    assert "no submission yet for decoding simulated EEG." in index


@pytest.mark.browser
def test_the_comparison_page_pairs_two_models_without_the_overlap(outputs, page):
    page.goto(f"{(outputs.site / 'compare.html').as_uri()}?a=pretrained&b=plain")
    first, second = (
        outputs.results.score(model, without_overlap="pretrained")
        for model in ("pretrained", "plain")
    )
    row = page.locator("tr", has_text=OVERLAP_COLUMN).first
    assert find_numbers(row.inner_text())[-3:] == format_expected(first - second)
    page.set_viewport_size({"width": 360, "height": 740})
    for name in ("index", "models/pretrained"):
        page.goto((outputs.site / f"{name}.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, name
