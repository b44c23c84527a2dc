"""One leaderboard and one rounding rule are behind the console, the report and the site."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bench
from bench.cli.result_tables import print_results
from bench.reporting.formatting import (
    FormattedValue,
    format_number,
    format_ranks,
    typeset_difference,
    typeset_number,
)
from bench.reporting.leaderboard import OVERALL, Leaderboard
from bench.results.collection import Results
from bench.results.runs import read_runs

from .synthetic_site import copy_archived_submission

MODELS = ("bandpower", "riemann")


@pytest.fixture(scope="module")
def submissions(tmp_path_factory):
    directory = tmp_path_factory.mktemp("submissions")
    return [copy_archived_submission(model, directory) for model in MODELS]


@pytest.fixture(scope="module")
def results(submissions):
    """The stored results of `MODELS` on real EEG, which have several levels with intervals."""
    leaderboards = read_runs(submissions).leaderboards
    (key,) = (key for key in leaderboards if (key.domain, key.kind) == ("eeg", "decode"))
    return leaderboards[key]


def find_numbers(text):
    """Return the displayed decimal numbers, without those in HTML attributes."""
    return re.findall(r"-?\d+\.\d+", re.sub(r"<[^>]*>", " ", text).replace("−", "-"))


def find_group(pattern, text):
    return re.search(pattern, text, re.DOTALL)[1]


def format_expected(score):
    return [f"{value:z.2f}" for value in (score.mean, *(score.interval or ()))]


def test_console_report_and_site_show_the_same_scores(submissions, results, tmp_path, capsys):
    print_results(results)
    console = capsys.readouterr().out.partition("Skill over subjects")[2]
    report = bench.report(submissions, tmp_path / "report.html")
    report_section = find_group("<h2>Decoding real EEG</h2>(.*?)</section>", report.read_text())
    index = bench.build_site(submissions[0].parent, tmp_path / "site")
    site_section = find_group('id="eeg-decode-core-1-0"(.*?)</section>', index.read_text())

    expected = {
        column: {
            model: format_expected(
                results.score(model, level=None if column == OVERALL else column)
            )
            for model in results.models
        }
        for column in (*results.levels, OVERALL)
    }
    assert len(expected) > 2
    assert all(len(numbers) == 3 for numbers in expected[OVERALL].values())
    for column, numbers in expected.items():
        line = find_group(rf"\n{column} ([^\n]*)", console)
        assert find_numbers(line) == [number for model in numbers for number in numbers[model]]
    for model in MODELS:
        *level_cells, overall_cell = (numbers[model] for numbers in expected.values())
        report_row = find_group(rf"<td>{model}</td>(.*?)</tr>", report_section)
        report_cells = list(map(find_numbers, re.findall("<td.*?</td>", report_row)))
        assert report_cells == [*level_cells, overall_cell]
        site_row = find_group(rf'<tr data-name="{model}"(.*?)</tr>', site_section)
        site_cells = list(map(find_numbers, re.findall('<td class="skill.*?</td>', site_row)))
        assert site_cells[: len(expected)] == [overall_cell, *level_cells]

    worst, best = sorted(MODELS, key=lambda model: results.score(model).mean)
    deficit = format_expected(results.score(worst) - results.score(best))
    advantage = format_expected(results.score(best) - results.score(worst))
    assert find_numbers(find_group(r"minus the best([^\n]*)", console)) == deficit
    report_row = find_group(rf"<td>{best} − {worst}</td>(.*?)</tr>", report_section)
    assert find_numbers(report_row)[-3:] == advantage
    script = (index.parent / "compare" / f"{best}.js").read_text()
    comparison = json.loads(find_group(r"receive\((.*)\);", script))["leaderboards"]
    *texts, _ = comparison["eeg-decode-core-1-0"]["columns"][0]["differences"][worst]
    assert find_numbers(" ".join(texts)) == advantage


@pytest.mark.parametrize("replacement", [None, {"status": "no-data", "folds": []}])
def test_a_task_that_is_absent_or_has_no_data_leaves_its_columns_empty(results, replacement):
    omitted = next(result for result in results if not result.apart)
    partial_results = Results(result for result in results if result is not omitted)
    if replacement:
        partial_results.append(omitted.model_copy(update=replacement))
    leaderboard = Leaderboard.from_results(partial_results)
    complete_row, partial_row = leaderboard.list_rows_by_skill()
    assert partial_row.name == omitted.model
    empty_columns = {column for column, cell in partial_row.cells.items() if not cell.score}
    assert empty_columns == {OVERALL, omitted.level}
    cell = partial_row.cells[OVERALL]
    assert cell.task_count == cell.expected_task_count - 1
    assert leaderboard.compute_difference(complete_row, partial_row) is None


def test_rows_on_different_data_have_no_difference(results):
    original = next(result for result in results if not result.apart)
    provenance = original.provenance.model_copy(update={"data": "other"})
    changed = original.model_copy(update={"provenance": provenance})
    leaderboard = Leaderboard.from_results(
        [changed if result is original else result for result in results]
    )
    other_level = next(level for level in leaderboard.levels if level != original.level)
    assert leaderboard.compute_difference(*leaderboard.rows) is None
    assert leaderboard.compute_difference(*leaderboard.rows, other_level) is not None


@pytest.mark.parametrize(
    ("value", "expected"), [(0.125, "0.12"), (0.375, "0.38"), (-0.004, "0.00"), (3.21e5, "3.2e+05")]
)
def test_rounding_rule(value, expected):
    assert format_number(value) == expected


@given(st.floats(1e-6, 1), st.floats(1e-6, 1), st.sampled_from([-1, 1]))
def test_a_significant_difference_never_shows_a_bound_of_zero(first, second, sign):
    text = typeset_difference(tuple(sorted((sign * first, sign * second))))
    assert [sign * float(bound) > 0 for bound in find_numbers(text)] == [True, True]


def test_ranks_are_listed_as_ranges():
    assert format_ranks([5, 1, 2, 3, 3, 7, 8]) == "1–3, 5, 7–8"


@given(st.floats(allow_nan=False, allow_infinity=False), st.integers(0, 3))
def test_the_site_differs_from_the_tables_only_in_its_minus_sign(value, decimals):
    table_text = FormattedValue(value, decimals=decimals).value_text
    assert typeset_number(value, decimals).replace("−", "-") == table_text
