"""Task groups and zero-shot tasks in the console, `Results`, the report and the site."""

import json
import re
from types import SimpleNamespace

import pytest

import bench
from bench.cli.result_tables import print_results
from bench.reporting import submission_leaderboard
from bench.reporting.formatting import format_number
from bench.reporting.leaderboard import OVERALL
from bench.reporting.long_term import LABELS
from bench.reporting.site_labels import COLUMN_TITLES, slugify
from bench.results.long_term import FLOORS
from bench.spec.levels import LEVELS

from .synthetic_site import copy_archived_submission, read_csv
from .test_leaderboard import find_group, find_numbers, format_expected

MODELS = ("parrot", "persistence")
CURRENT_ID, ARCHIVED_ID = "dynamics-forecast-quick-2-0", "dynamics-forecast-core-1-0"

pytestmark = pytest.mark.slow  # the fixtures run several models and build the site


def build_outputs(directory, results):
    """Write the report and the site of the run in `directory`, beside an archived submission."""
    bench.submit(directory / "runs", directory / "submissions")
    copy_archived_submission("mean", directory / "submissions")
    bench.report(directory / "runs", directory / "report.html", export=directory / "files")
    bench.build_site(directory / "submissions", directory / "site")
    return SimpleNamespace(results=results, directory=directory, site=directory / "site")


@pytest.fixture(scope="module")
def groups(tmp_path_factory):
    directory = tmp_path_factory.mktemp("groups")
    results = bench.run(MODELS, suite="quick", domain="dynamics", out=directory / "runs")
    return build_outputs(directory, results)


@pytest.fixture(scope="module")
def rollouts(tmp_path_factory):
    """One group of `core`, and one task of `zero-shot`."""
    directory = tmp_path_factory.mktemp("rollouts")
    results = bench.run("parrot", task="rossler-a/*", out=directory / "runs")
    task = bench.list_tasks("zero-shot")[0]["name"]
    zero_shot = bench.run("parrot", suite="zero-shot", task=task, out=directory / "runs")
    with pytest.MonkeyPatch.context() as patch:  # the site then scores the tasks that were run
        patch.setattr(submission_leaderboard, "list_ranked_tasks", lambda key: [])
        return build_outputs(directory, {"core": results, "zero-shot": zero_shot})


def read_section(site, leaderboard_id):
    return find_group(f'id="{leaderboard_id}"(.*?)</section>', (site / "index.html").read_text())


def capture_console(results, capsys):
    print_results(bench.Results(results))
    output = capsys.readouterr().out
    assert max(map(len, output.splitlines())) <= 100
    return output


@pytest.mark.parametrize("model", MODELS)
def test_console_results_report_and_site_show_the_same_reference_and_change(groups, model, capsys):
    profile = groups.results.profile(model)
    assert list(profile) == [*LEVELS, OVERALL]
    console = capture_console((r for r in groups.results if r.model == model), capsys)
    console = console.partition("Skill over 5 systems")[2]
    report = (groups.directory / "report.html").read_text()
    report = find_group("<caption>Skill beside its reference(.*?)</table>", report)
    model_page = (groups.site / "models" / f"{model}.html").read_text()
    site_row = find_group(f'data-name="{model}"(.*?)</tr>', read_section(groups.site, CURRENT_ID))
    site_cells = re.findall('(?s)<td class="skill.*?</td>', site_row)
    change_row = find_group(
        f'(?s)aria-label="Change from the reference".*?data-name="{model}"(.*?)</tr>',
        read_section(groups.site, CURRENT_ID),
    )
    change_cells = re.findall('(?s)<td class="skill.*?</td>', change_row)

    def list_cells(row_start, page):
        row = find_group(row_start + "(.*?)</tr>", page)
        return list(map(find_numbers, re.findall("(?s)<td.*?</td>", row)))

    for index, (column, scores) in enumerate(profile.items()):
        expected = {name: format_expected(score) for name, score in vars(scores).items()}
        skill, reference, change = expected.values()
        assert len(change) == 3
        assert find_numbers(find_group(rf"\n{column} ([^\n]*)", console)) == [
            *(*skill, *reference, *change)
        ]
        site_index = (index + 1) % len(profile)  # the site starts with the overall column
        assert find_numbers(site_cells[site_index]) == skill
        assert find_numbers(change_cells[index]) == [*change, reference[0], skill[0]]
        for name, numbers in expected.items():
            assert list_cells(rf"<td>{model}</td>\s*<td>{name}</td>", report)[index] == numbers
        skill_cell, change_cell, _ = list_cells(f'"row">{COLUMN_TITLES[column]}<', model_page)
        assert (skill_cell, change_cell[:2]) == (skill, [change[0], reference[0]])
        assert list(map(float, change_cell[2:])) == pytest.approx(scores.change.interval, abs=0.006)
    level = min(LEVELS, key=lambda level: profile[level].change.mean)
    has_loss = round(profile[level].change.mean, 2) < 0
    assert (f"loses the most skill at the <b>{level} level" in model_page) == has_loss


def test_one_level_prints_each_group_with_the_interval_of_its_change(groups, capsys):
    results = [r for r in groups.results if (r.model, r.level) == ("parrot", "attractor")]
    console = capture_console(results, capsys)
    assert len(results) == 5
    for result in results:
        values = result.skill, result.skill_reference, result.skill_change, *result.skill_change_ci
        line = find_group(rf"\n{result.task_group} ([^\n]*)", console)
        assert find_numbers(line)[:5] == list(map(format_number, values))
    assert "target's mean" in console
    assert not re.search("context's mean|switch tasks|plain tasks|Gap, ", console)


def test_four_models_share_one_compact_profile(groups, capsys):
    copies = [result.replace(model=f"context-{result.model}"[:14]) for result in groups.results]
    console = capture_console([*groups.results, *copies], capsys)
    (table,) = re.findall(r"(?s)Skill over 5 systems(.*?)\n\n", console)
    profiles = [groups.results.profile(model) for model in MODELS] * 2
    references = [format_expected(profile[OVERALL].reference)[0] for profile in profiles]
    assert find_numbers(find_group(r"\nreference([^\n]*)", table)) == references
    for level in LEVELS:
        skills = [format_expected(profile[level].skill)[0] for profile in profiles]
        changes = [format_expected(profile[level].change) for profile in profiles]
        lines = find_group(rf"\n{level} ((?:[^\n]*\n){{3}})", table)
        assert find_numbers(lines) == [
            *skills,
            *(change[0] for change in changes),
            *(bound for change in changes for bound in change[1:]),
        ]
    assert "rossler-a" not in console


def test_exported_weights_reproduce_the_scores_of_groups_and_sum_to_1_on_version_1(groups):
    rows = read_csv(groups.site / "results.csv")
    for name in ("skill", "skill_reference", "skill_change"):
        total = sum(float(r["weight"]) * float(r[name]) for r in rows if r["model"] == "parrot")
        assert total == pytest.approx(groups.results.score("parrot", name).mean, abs=1e-4)
    archived = [row for row in rows if (row["model"], row["domain"]) == ("mean", "dynamics")]
    assert sum(float(row["weight"]) for row in archived) == pytest.approx(1)
    assert (groups.site / "method.html").read_text().count(">20%<") >= len(LEVELS)


def test_archived_leaderboard_keeps_its_ranks_and_the_site_names_its_missing_successors(groups):
    section = read_section(groups.site, ARCHIVED_ID)
    assert "(core v1, archived)" in section
    assert '<td class="rank" data-value="1">' in section
    index = (groups.site / "index.html").read_text()
    assert (
        "Version 2 of core has no submission yet for forecasting dynamical systems, forecasting "
        "real EEG, forecasting simulated EEG."
    ) in index
    assert "zero-shot has no submission yet" in index
    assert re.findall('data-leaderboard="(.*?)"', index) == [
        CURRENT_ID,
        ARCHIVED_ID,
        "eeg-forecast-core-1-0",
        "eeg-sim-forecast-core-1-0",
    ]


def test_current_dynamics_leaderboards_come_first_once_they_have_a_submission(rollouts):
    index = (rollouts.site / "index.html").read_text()
    assert re.findall('data-leaderboard="(.*?)"', index)[:2] == [
        "dynamics-forecast-core-2-0",
        "dynamics-forecast-zero-shot-1-0",
    ]
    assert re.findall('data-leaderboard="(.*?)"', index)[2] == ARCHIVED_ID
    assert "no submission yet for forecasting real EEG, forecasting simulated EEG." in index
    assert "zero-shot has no submission yet" not in index


@pytest.mark.parametrize(("suite", "version"), [("core", 2), ("zero-shot", 1)])
def test_long_term_metrics_are_shown_beside_their_floors_everywhere(
    rollouts, suite, version, capsys
):
    results = rollouts.results[suite]
    (result,) = (result for result in results if result.hellinger is not None)
    console = capture_console(results, capsys).partition("Long-term metrics")[2]
    section = read_section(rollouts.site, f"dynamics-forecast-{suite}-{version}-0")
    task_page = (rollouts.site / "tasks" / f"{slugify(result.task)}.html").read_text()
    report_tables = (rollouts.directory / "files").glob("*long-term-metrics-*fidelity*.csv")
    report_row = read_csv(sorted(report_tables)[suite == "zero-shot"])[0]
    records = json.loads((rollouts.site / "results.json").read_text())
    (record,) = (record for record in records if record["task"] == result.task)
    frame_row = results.to_frame().set_index("task").loc[result.task]
    assert len(FLOORS) == 5
    for pair in FLOORS.items():
        means = {name: results.score(figure=name, level=result.level).mean for name in pair}
        value, floor = map(format_number, means.values())
        assert re.search(rf"\n{LABELS[pair[0]]} +{value} *\n(.*CI.*\n)? +floor +{floor}", console)
        model_page = (rollouts.site / "models" / "parrot.html").read_text()
        for page in (section, task_page, find_group('id="long-term"(.*?)</section>', model_page)):
            assert re.search(rf">{value}(<small>[^<]*</small>)?<small>floor {floor}<", page)
        for name in pair:
            expected = pytest.approx(means[name], abs=1e-4)
            assert [float(report_row[LABELS[name]]), record[name], frame_row[name]] == [
                expected
            ] * 3


@pytest.mark.browser
def test_the_long_term_table_is_sorted_and_filtered_with_its_leaderboard(groups, page):
    def list_names():
        return page.locator(".long-term:visible tr[data-name]:visible th a").all_inner_texts()

    page.goto(f"{(groups.site / 'index.html').as_uri()}#{CURRENT_ID}")
    page.get_by_role("link", name="quick v2").click()
    page.locator("summary:visible", has_text="Long-term metrics").click()
    distances = {
        model: groups.results.score(model, "fidelity.distance", level="attractor").mean
        for model in MODELS
    }
    for is_reversed in (False, True):
        page.get_by_role("button", name="Fidelity").click()
        assert list_names() == sorted(MODELS, key=distances.get, reverse=is_reversed)
    page.get_by_role("searchbox").fill("parrot")
    assert list_names() == ["parrot"]
    assert page.locator("output").inner_text() == "1 of 2 submissions"
    page.goto(f"{(groups.site / 'compare.html').as_uri()}?a=parrot&b=persistence")
    page.locator("summary", has_text="Change in skill").click()
    table = page.locator("table", has_text="Change in skill")
    expected = [format_expected(groups.results.profile(model)[OVERALL].change) for model in MODELS]
    assert find_numbers(table.locator("tbody tr").first.inner_text()) == [
        *expected[0],
        *expected[1],
    ]
