"""The model pages and the task pages in a browser, from a run of five models on a few tasks."""

import re
from dataclasses import replace
from types import SimpleNamespace

import pytest

import bench
from bench.reporting.formatting import typeset_number
from bench.reporting.site_labels import slugify
from bench.reporting.site_pages import Site
from bench.results.study_schema import Criterion, Diagnosis, Diagnostic
from bench.spec.levels import LEVELS
from bench.submissions.reader import read_submission
from bench.utils.output_directory import update_indexed_directory

pytestmark = pytest.mark.browser

GROUP, DOSE_TASK = "rossler-a", "eeg-sim/forecast-dose-1-to-0"
WIDE_TASK = "coupled-rossler-a/noise"
PAPER_URL = "https://a.example/paper?a=1&b=2"
ADAPTER_SOURCE = f"""
import numpy as np
from bench import Forecaster, ModelCard

class Flawed(Forecaster):
    card = ModelCard(
        name="flawed", licence="MIT", size=0, revision="1",
        pretraining_data=("Rossler",), transductive=True, paper_url={PAPER_URL!r},
        code_url="https://a.example/code",
    )

    def forecast(self, context, horizon, sensors):
        if context.shape[2] > 3:
            raise ValueError("<b>too many channels</b>")
        return np.repeat(context[:, -1:], horizon, axis=1) + 1000
"""
DIAGNOSIS = Diagnosis(
    model="parrot",
    domain="dynamics",
    kind="forecast",
    suite="core",
    seed=0,
    diagnostics=[Diagnostic(number=4, title="Channels", status="ok", findings=["A finding."])],
    criteria=[Criterion(name="breadth", verdict="not met", rule="A rule.", evidence=["A value."])],
)
VIEWPORTS = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 390, "height": 720}}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """`flawed` is transductive, overlaps the test system, and fails on `WIDE_TASK`."""
    root = tmp_path_factory.mktemp("detail-pages")
    (root / "flawed.py").write_text(ADAPTER_SOURCE)
    out, models = root / "runs", ["oracle", "parrot", "persistence", "mean", root / "flawed.py"]
    results = bench.run(models, task=f"{GROUP}/*", out=out)
    bench.run(models[-1], task=WIDE_TASK, out=out)
    bench.run("persistence", suite="core-v1", task=DOSE_TASK, out=out)
    values = [32, 64, 128, 256]
    bench.sweep("parrot", "context", values=values, suite="quick-v1", level="noise", out=out)
    outcomes = bench.submit(out, root / "submissions")
    submissions = [
        replace(s, studies=[*s.studies, DIAGNOSIS]) if s.name == "parrot" else s
        for s in (read_submission(outcome.folder) for outcome in outcomes)
    ]
    update_indexed_directory(root / "site", Site(submissions).iter_files(), [])
    results_by_key = {(result.model, result.task): result for result in results}
    return SimpleNamespace(root=root, results=results_by_key)


@pytest.fixture(params=VIEWPORTS)
def open_page(request, page, site):
    """A function that opens a page, and checks that it does not scroll horizontally."""
    page.set_viewport_size(viewport := VIEWPORTS[request.param])

    def open_site_page(directory, name=None):
        path = f"{directory}/{slugify(name)}" if name else directory
        page.goto((site.root / "site" / f"{path}.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]

    return open_site_page


def list_row_names(table):
    return table.locator("tbody tr:visible th a").all_inner_texts()


def list_tasks_by_skill(site, model):
    results = [result for (name, _), result in site.results.items() if name == model]
    return [r.task for r in sorted(results, key=lambda r: r.skill) if r.task_group]


def test_a_model_page_starts_with_its_worst_tasks_and_has_every_section(page, open_page, site):
    open_page("models", "parrot")
    assert page.locator("h2").all_inner_texts() == [
        *("Where it breaks", "Forecasts", "Diagnostics of parrot"),
        *("Scaling of parrot with context", "Model card"),
    ]
    assert list_row_names(page.locator(".worst-tasks")) == list_tasks_by_skill(site, "parrot")
    assert "The system changes from" in page.inner_text(".worst-tasks")
    assert page.inner_text(".criteria h3") == "Breadth not met"
    assert "Shown as submitted, and not rerun." in page.inner_text("#study-2")
    for link in page.locator(".contents a").all():
        assert page.locator(link.get_attribute("href")).count() == 1


def test_a_model_page_plots_the_submitted_forecast_of_each_level(page, open_page, site):
    open_page("models", "persistence")
    charts = page.locator(f"#forecasts .line-chart:has-text('{GROUP}')")
    assert charts.locator("a").all_inner_texts() == [f"{GROUP}/{level}" for level in LEVELS]
    points = {
        style: re.findall(
            r"(-?\d+) (-?\d+)", charts.first.locator(f"path.{style}").get_attribute("d")
        )
        for style in ("context", "truth", "test")
    }
    assert {y for _, y in points["test"]} == {points["context"][-1][1]}  # it holds the last value
    assert [x for x, _ in points["test"]] == [x for x, _ in points["truth"]]
    assert len({y for _, y in points["truth"]}) > 50


def test_a_table_is_sorted_by_keyboard_and_back_restores_the_order(page, open_page, site):
    open_page("models", "parrot")
    page.get_by_text("tasks, worst first").click()
    table, worst_first = page.locator("table.sortable"), list_tasks_by_skill(site, "parrot")
    assert list_row_names(table) == worst_first
    table.get_by_role("button", name="Task", exact=True).press("Enter")
    assert list_row_names(table) == sorted(worst_first)
    for _ in range(2):
        table.get_by_role("button", name=re.compile(r"^Skill(\s[↑↓])?$")).press("Enter")
    page.reload()
    assert list_row_names(table) == worst_first[::-1]
    for expected in (worst_first, sorted(worst_first), worst_first):
        page.go_back()
        assert list_row_names(table) == expected
    assert not table.locator("[aria-sort]").count()


def test_every_column_fits_a_desktop_and_headings_stay_in_view(page, site):
    page.set_viewport_size({"width": 1280, "height": 200})
    for path in ("models/parrot", f"tasks/{slugify(f'{GROUP}/attractor')}"):
        page.goto((site.root / "site" / f"{path}.html").as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        overflows = "tables => tables.map(table => table.scrollWidth - table.clientWidth)"
        assert not any(page.locator(".table").evaluate_all(overflows))
        container = page.locator(".scrollable")
        assert container.evaluate("table => (table.scrollTop = 999, table.scrollTop)") > 0
        heading_box = container.locator("thead th").first.bounding_box()
        assert heading_box["y"] == pytest.approx(container.bounding_box()["y"], abs=1)


def test_a_failure_an_overlap_and_a_transductive_model_are_shown(page, open_page):
    open_page("models", "flawed")
    text = page.inner_text("#failures")
    assert "flawed was pretrained on test data: Rossler." in text
    assert "flawed is transductive" in text
    assert "It failed on 1 of its 6 tasks" in text
    assert list_row_names(page.locator(".worst-tasks"))[0] == WIDE_TASK
    assert "<b>too many channels</b>" in page.inner_text(".worst-tasks .failure")
    assert page.get_by_role("link", name="Paper").get_attribute("href") == PAPER_URL
    assert page.get_by_role("link", name="Code").get_attribute("href") == "https://a.example/code"

    for task, label in ((f"{GROUP}/attractor", "pretraining overlap"), (WIDE_TASK, "failed")):
        open_page("tasks", task)
        labels = page.locator("tr", has_text="flawed").locator(".flag").all_inner_texts()
        assert {"transductive", label} <= set(labels)


def test_a_negative_skill_is_drawn_left_of_zero(page, open_page, site):
    open_page("tasks", task := f"{GROUP}/noise")
    measure = """bar => ['::before', '::after'].map(part => {
        const {left, width} = getComputedStyle(bar, part);
        return [parseFloat(left), parseFloat(width)];
    })"""
    lengths = {}
    for model in ("flawed", "parrot"):
        bar = page.locator("tr", has_text=model).locator(".skill-bar")
        (left, width), (zero, _) = bar.evaluate(measure)
        lengths[model] = (left - zero if left < zero else width) / site.results[model, task].skill
    assert site.results["flawed", task].skill < 0 < site.results["parrot", task].skill
    assert lengths["flawed"] == pytest.approx(lengths["parrot"], rel=0.1)


def test_who_does_best_ranks_by_skill_with_ties_and_lists_the_oracle_apart(page, open_page, site):
    open_page("tasks", task := f"{GROUP}/noise")
    results = [site.results[name, task] for name in ("parrot", "persistence", "mean", "flawed")]
    results.sort(key=lambda result: -result.skill)
    table = page.locator(".task-results table")
    assert list_row_names(table) == [*(result.model for result in results), "oracle"]
    expected_ties = [
        any(
            other.skill_ci[0] <= result.skill_ci[1] and result.skill_ci[0] <= other.skill_ci[1]
            for other in results
            if other is not result
        )
        for result in results
    ]
    assert set(expected_ties) == {True, False}
    for rank, (result, is_tied) in enumerate(zip(results, expected_ties, strict=True), 1):
        cells = table.locator("tr", has_text=result.model).locator("td")
        assert cells.first.inner_text().split() == [str(rank), *["tied"] * is_tied]
        assert cells.nth(1).locator("b").inner_text() == typeset_number(result.skill)
    assert "parrot has the highest skill of the 4 ranked" in page.inner_text(".task-results")
    assert "≥256.0" in table.locator("tr", has_text="oracle").inner_text()
    assert "timesfm" in page.inner_text(".missing-models")
    for _ in range(2):
        table.get_by_role("button", name=re.compile(r"^Skill(\s[↑↓])?$")).click()
        assert list_row_names(table)[-1] == "oracle"


def test_an_archived_task_has_its_shift_in_words_and_in_a_plot_with_axes(page, open_page):
    open_page("tasks", DOSE_TASK)
    assert page.inner_text(".shift") == "The dose of the simulated drug changes from 1 to 0."
    source_spec, target_spec = page.locator("pre").all_inner_texts()
    assert "dose: 1.0" in source_spec
    assert "dose: 0.0" in target_spec
    chart = page.locator(".line-chart").first
    assert chart.locator(".x-label").inner_text() == "frequency (Hz)"
    assert chart.locator(".x-tick").all_inner_texts() == ["0", "20", "40", "60"]
    chart_box = chart.bounding_box()
    for label in chart.locator(".y-label, .x-tick span, .y-tick span").all():
        box = label.bounding_box()
        assert chart_box["x"] <= box["x"] <= chart_box["x"] + chart_box["width"] - box["width"]


def test_the_task_list_is_searched_by_shift_and_back_clears_the_search(page, open_page):
    open_page("tasks")
    initial_names = list_row_names(page)
    page.get_by_role("searchbox").press_sequentially("Drug dose")
    assert list_row_names(page) == [DOSE_TASK]
    page.go_back()
    assert page.get_by_role("searchbox").input_value() == ""
    assert set(initial_names) <= set(list_row_names(page))
