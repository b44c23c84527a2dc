"""The front page, the comparison page and the downloads, on synthetic submissions."""

import re
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from bench.reporting import site_pages, submission_leaderboard
from bench.reporting.charts import plot_profile
from bench.reporting.formatting import typeset_difference, typeset_number
from bench.reporting.leaderboard import OVERALL
from bench.reporting.long_term import select_columns
from bench.reporting.site_labels import format_leaderboard_id
from bench.results.leaderboard_sweep import ScalingSummary
from bench.submissions.eligibility import list_ranked_tasks
from bench.submissions.reader import read_submission
from bench.utils.output_directory import update_indexed_directory

from .synthetic_site import (
    KEY,
    assert_downloads_rebuild_leaderboards,
    build_submission,
    copy_archived_submission,
    read_csv,
)

CURRENT_ID, ARCHIVED_ID = format_leaderboard_id(KEY), "eeg-decode-core-1-0"
UNSAFE_NAME = "<b>&fails"
DEFAULT_NAMES = ["large", "mlp", "noisy", "aligning", UNSAFE_NAME, "outside"]
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 720}
SUMMARIES = {
    "mlp": ScalingSummary("data", 0.31, (0.2, 0.4), "plateau-insufficient", "", "", None),
    "large": ScalingSummary("context", 0.52, (-0.11, 0.9), "inconclusive", "", "", None),
}


def build_submissions():
    pretrained_card = {
        "description": "Acme-2, a forecaster.",
        "revision": "1",
        "size": 120_000_000,
        "pretraining_data": list_ranked_tasks(KEY)[0].test_systems,
    }
    network = {"fitted": True, "random_fit": True}
    return [
        build_submission("mlp", 0.8, features="fourier", seconds=30, **network),
        build_submission("large", 0.7, card=pretrained_card, seconds=500),
        build_submission("mlp", 0.6, seconds=20, **network),
        build_submission("noisy", 0.56, deviation=0.3, seconds=0.01),
        build_submission("aligning", 0.4, card={"transductive": True}, fitted=True),
        build_submission(UNSAFE_NAME, -0.1, failed_count=2, **network),
        build_submission("outside", 0.9, external=True, ranked=False, **network),
    ]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A site without model and task pages, with one current and two archived leaderboards."""
    directory = tmp_path_factory.mktemp("front-page")
    submissions = build_submissions()
    for submission in submissions:
        summary = SUMMARIES.get(submission.name)
        object.__setattr__(submission, "studies", [summary] if summary else [])
    for name in ("csp", "riemann"):
        submissions.append(read_submission(copy_archived_submission(name, directory)))
    with pytest.MonkeyPatch.context() as patch:
        for name in ("render_model_page", "render_task_page"):
            patch.setattr(site_pages, name, lambda *_: "")
        patch.setattr(
            submission_leaderboard, "get_scaling_summary", lambda s, _: next(iter(s), None)
        )
        site = site_pages.Site(submissions)
        update_indexed_directory(directory / "site", site.iter_files(), [])
    entries = read_csv(directory / "site/leaderboard.csv")
    return SimpleNamespace(
        directory=directory / "site",
        url=(directory / "site").as_uri(),
        leaderboard=site.leaderboards[0],
        entries={row["model"]: row for row in entries if row["leaderboard"] == CURRENT_ID},
    )


def list_visible_names(page):
    return page.locator(".main:visible tr[data-name]:visible th a").all_text_contents()


def get_row(page, name):
    return page.locator(f'.main:visible tr[data-name="{name}"]')


def list_card_leaders(page):
    return page.locator(".leader:visible a").all_text_contents()


def test_the_downloads_alone_rebuild_the_ranks(built):
    assert_downloads_rebuild_leaderboards(built.directory)


def test_the_code_on_the_downloads_page_rebuilds_the_ranks(built, monkeypatch):
    page = (built.directory / "downloads.html").read_text()
    monkeypatch.chdir(built.directory)
    exec(re.search('(?s)id="rebuild">(.*?)</pre>', page)[1], variables := {})
    expected = {name: int(row["rank"]) for name, row in built.entries.items() if row["rank"]}
    assert variables["ranks"][CURRENT_ID].to_dict() == expected


def test_ranks_follow_the_score_and_ties_follow_the_paired_interval(built):
    rows = built.leaderboard.ranked_rows
    assert [row.name for row in rows] == ["mlp+fourier", *DEFAULT_NAMES[:-1]]
    assert [row.rank for row in rows] == [1, 2, 3, 4, 5, 6]
    for row in rows:
        intervals = {o.name: built.leaderboard.compute_difference(row, o).interval for o in rows}
        expected = [k for k, (low, high) in intervals.items() if low <= 0 <= high and k != row.name]
        assert built.entries[row.name]["tied_with"] == "; ".join(expected)
    assert built.entries["mlp"]["tied_with"] == "noisy"


def test_the_leaderboard_file_has_every_mark(built):
    def list_values(column):
        return {k: row[column] for k, row in built.entries.items() if row[column] not in absent}

    absent = ("", "0", "false")
    assert list_values("external") == {"outside": "true"}
    assert list(list_values("not_ranked_because")) == ["outside"]
    assert list_values("transductive") == {"aligning": "true"}
    assert list_values("failed_tasks") == {UNSAFE_NAME: "2"}
    assert list_values("base_model") == {"mlp+fourier": "mlp"}
    assert list(list_values("pretraining_overlap")) == ["large"]
    assert list_values("scaling_exponent") == {"large": "0.52", "mlp": "0.31"}
    assert list_values("scaling_axis") == {"large": "context", "mlp": "data"}
    assert built.entries[UNSAFE_NAME]["horizon"] == built.entries[UNSAFE_NAME]["gap"] == ""


def test_the_chart_plots_each_leading_model_from_its_reference(built):
    svg = plot_profile(built.leaderboard)
    assert svg == (built.directory / "figures" / f"{CURRENT_ID}.svg").read_text()
    series = ElementTree.fromstring(svg).findall("{*}g")[::-1]
    labels = [group.find("{*}text").text for group in series]
    assert labels == ["2. large †", "3. mlp", "4. noisy", "5. aligning ‡", f"6. {UNSAFE_NAME}"]
    values, heights = [], []
    for group, row in zip(series, built.leaderboard.ranked_rows[1:], strict=True):
        scores = [row.cells[level].score for level in built.leaderboard.levels]
        values += [score.mean for score in (row.shared_reference, *scores)]
        heights += [float(circle.get("cy")) for circle in group.findall("{*}circle")[:-1]]
    slope = (heights[-1] - heights[0]) / (values[-1] - values[0])
    assert slope < 0
    assert heights == pytest.approx([heights[0] + slope * (v - values[0]) for v in values], abs=0.2)


def test_a_leaderboard_names_the_built_in_models_without_a_rank(built):
    (notice,) = re.findall(
        'notice missing">(.*?)</p>', (built.directory / "index.html").read_text()
    )
    names = set(re.findall(r"[\w-]+", notice))
    assert {"timesfm", "parrot"} <= names
    assert not {"mlp", "oracle", "riemann"} & names


def test_one_task_is_ranked_by_its_own_skill(built):
    task = list_ranked_tasks(KEY)[0].name
    cells = built.leaderboard.rank_task(task)
    assert [cell.rank for cell in cells.values()] == [1, 2, 3, 4, 5, 6]
    *scored_rows, failed_row = cells
    assert failed_row.results[task].status == "failed"
    skills = [row.results[task].skill for row in scored_rows]
    assert skills == sorted(skills, reverse=True)


def test_a_gap_with_a_shared_term_has_the_weighted_mean_of_its_tasks_bounds():
    submission = build_submission("shared", 0.5)
    for name, result in submission.results.items():
        folds = [result.folds[0].replace(shares_id=True)]
        bounds = (result.gap - 0.2, result.gap + 0.3)
        submission.results[name] = result.replace(folds=folds, gap_ci=bounds)
    (row,) = submission_leaderboard.SubmissionLeaderboard(KEY, [submission]).rows
    assert row.gap.interval == pytest.approx((row.gap.mean - 0.2, row.gap.mean + 0.3))


@pytest.mark.browser
@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
class TestInBrowser:
    @pytest.fixture(autouse=True)
    def open_front_page(self, page, built, viewport):
        page.set_viewport_size(viewport)
        page.goto(f"{built.url}/index.html")

    def test_the_page_opens_on_the_chart_and_fits_the_viewport(self, page, viewport):
        box = page.locator(".profile svg:visible").bounding_box()
        assert box["y"] + 300 < viewport["height"]
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
        page.get_by_label("Commitments as separate rows").check()
        table = page.locator(".main:visible")
        if viewport == DESKTOP:
            assert table.evaluate("e => e.scrollWidth <= e.clientWidth")
        line_counts = table.locator("tbody a").evaluate_all(
            "links => links.map(a => new Set([...a.getClientRects()].map(r => r.top)).size)"
        )
        assert set(line_counts) == {1}
        page.set_viewport_size(viewport | {"height": 300})
        last_row = table.locator("tbody tr").last
        last_row.evaluate("row => row.scrollIntoView({block: 'end'})")
        assert -1 <= table.locator("thead").bounding_box()["y"] < 100

    def test_the_table_shows_the_downloaded_values_with_their_marks(self, page, built):
        page.get_by_label("Commitments as separate rows").check()
        for name, entry in built.entries.items():
            cells = {"skill": ".wide", "gap": ".gap", "horizon": ".horizon"}
            for column in (column for column in cells if entry[column]):
                values = (float(entry[column + suffix]) for suffix in ("", "_low", "_high"))
                expected = [typeset_number(v, 0 if column == "horizon" else 2) for v in values]
                text = get_row(page, name).locator(cells[column]).inner_text()
                assert re.findall(r"−?[\d.]+", text)[:3] == expected
        expected_texts = {
            "mlp+fourier": ["≥", "commitment"],
            "large": ["pretraining overlap", "without overlap", "context axis: inconclusive"],
            "mlp": ["≈ 4", "0.31", "0.20 to 0.40", "plateau insufficient"],
            "aligning": ["transductive"],
            UNSAFE_NAME: ["2 failed"],
            "outside": ["external"],
        }
        for name, texts in expected_texts.items():
            row_text = get_row(page, name).inner_text()
            assert [text for text in texts if text not in row_text] == []
        assert "≥" not in get_row(page, "mlp").inner_text()

    def test_filters_and_search_apply_to_the_table_the_cards_and_the_cost_plot(self, page):
        assert page.get_by_role("radio", name="All").is_checked()
        expected_names = {
            "Pretrained": ["large"],
            "Zero-shot": ["large", "noisy"],
            "Fitted": ["mlp", "aligning", UNSAFE_NAME, "outside"],
            "Classical": ["noisy", "aligning"],
            "Transductive": ["aligning"],
        }
        for model_type, names in expected_names.items():
            page.get_by_role("radio", name=model_type).check()
            assert list_visible_names(page) == names
            assert len(list_card_leaders(page)) == 5
            assert set(list_card_leaders(page)) <= set(names) - {"outside"}
            assert page.locator(".cost-plot .series:visible").count() == len({*names} - {"outside"})
        assert "transductive" in page.locator(".leader:visible").first.inner_text()
        page.get_by_role("searchbox").fill("acme-2")
        assert page.locator(".ties:visible").first.inner_text() == "no ranked entry matches"
        page.get_by_role("radio", name="All").check()
        assert list_visible_names(page) == ["large"]

    def test_commitments_are_folded_under_their_model(self, page):
        assert list_visible_names(page) == DEFAULT_NAMES
        assert page.get_by_text("Rank 1 is mlp+fourier").is_visible()
        page.get_by_role("button", name="1 commitment, rank 1").click()
        assert list_visible_names(page)[:3] == ["large", "mlp", "mlp+fourier"]
        page.get_by_label("Commitments as separate rows").check()
        assert list_visible_names(page) == ["mlp+fourier", *DEFAULT_NAMES]
        assert "mlp+fourier" in list_card_leaders(page)
        page.get_by_label("No commitment").check()
        assert "mlp+fourier" not in list_card_leaders(page) + list_visible_names(page)
        page.goto(page.url.partition("?")[0] + "?q=fourier")
        assert list_visible_names(page) == ["mlp+fourier"]

    def test_back_undoes_each_sort_filter_and_search(self, page):
        page.get_by_role("button", name="Cost").click()
        by_cost = list_visible_names(page)
        assert by_cost[0] == "noisy"
        page.get_by_role("radio", name="Classical").check()
        page.get_by_role("searchbox").press_sequentially("ali")
        assert list_visible_names(page) == ["aligning"]
        for expected in (["noisy", "aligning"], by_cost, DEFAULT_NAMES):
            page.go_back()
            assert list_visible_names(page) == expected
        assert page.get_by_role("searchbox").input_value() == ""

    def test_the_archive_is_reachable_and_links_behave_as_usual(self, page, built):
        page.get_by_text("Archive", exact=True).click()
        tab = page.get_by_role("link", name="Decoding real EEG (core v1, archived)")
        with page.context.expect_page() as event:
            tab.click(modifiers=["Control"])
        event.value.wait_for_url(f"**/index.html?board={ARCHIVED_ID}")
        event.value.close()
        assert list_visible_names(page) == DEFAULT_NAMES
        page.goto(f"{built.url}/index.html#{ARCHIVED_ID}")
        page.get_by_role("link", name="Skip to the content").press("Enter")
        assert sorted(list_visible_names(page)) == ["csp", "riemann"]
        assert page.locator(".spectrum:visible").get_by_text("Other subjects").is_visible()
        page.goto(f"{built.url}/index.html?board=none")
        assert page.get_by_text("does not exist").is_visible()

    def test_the_navigation_leads_to_the_citation_and_the_instructions(self, page, viewport):
        texts = {"Cite": "@software", "Submit": "bench submit", "Downloads": "units.csv"}
        for name, text in texts.items():
            page.get_by_role("link", name=name, exact=True).click()
            assert text in page.locator("main").inner_text()
            assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]

    def test_the_comparison_agrees_with_the_leaderboard(self, page, built, viewport):
        rows = {row.name: row for row in built.leaderboard.rows}
        for query, verdict in (("noisy", "tie"), ("mlp%2Bfourier", "mlp+fourier leads")):
            page.goto(f"{built.url}/compare.html?a=mlp&b={query}")
            first, second = rows["mlp"], rows[query.replace("%2B", "+")]
            difference = built.leaderboard.compute_difference(first, second)
            table_row = page.locator("#comparison tbody tr").first
            cells = table_row.locator("td")
            box = table_row.get_by_text(verdict, exact=True).locator("visible=true").bounding_box()
            assert box["x"] + box["width"] <= viewport["width"]
            for index, row in ((1, first), (2, second)):
                value, _, rank = cells.nth(index).inner_text().splitlines()
                assert value == typeset_number(row.cells[OVERALL].score.mean)
                assert rank == f"rank {row.rank}"
            assert cells.nth(3).inner_text().splitlines()[:2] == [
                typeset_number(difference.mean),
                typeset_difference(difference.interval),
            ]
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]


@pytest.mark.browser
def test_the_comparison_selects_a_partner_and_reports_unknown_names(page, built):
    def open_comparison(query):
        page.goto(f"{built.url}/compare.html?{query}")
        page.locator("#comparison :is(section, [role=alert])").first.wait_for()
        return page.locator("#comparison").inner_text()

    assert "riemann" in open_comparison("a=csp")
    assert "mlp+fourier" in open_comparison("a=large&b=mlp+fourier")
    assert "no submission named “mpl”" in open_comparison("a=large&b=mpl")
    assert "share no leaderboard" in open_comparison("a=large&b=csp")
    assert "outside (external)" in open_comparison("a=outside&b=aligning")
    page.get_by_label("First").select_option("mlp")
    page.get_by_role("cell", name="mlp leads").first.wait_for()
    page.go_back()
    assert page.get_by_text("outside is external").is_visible()


@pytest.mark.browser
@pytest.mark.parametrize("failure", ["blocked", "empty"])
def test_a_comparison_that_cannot_be_loaded_is_an_error(browser, built, failure):
    with browser.new_page() as page:
        page.route(
            "**/noisy.js", lambda r: r.abort() if failure == "blocked" else r.fulfill(body="")
        )
        page.goto(f"{built.url}/compare.html?a=mlp&b=large")
        page.locator("#comparison table").first.wait_for()
        page.get_by_label("Second").select_option("noisy")
        assert "Cannot load compare/noisy.js" in page.get_by_role("alert").inner_text()
        assert page.locator("#comparison table").count() == 0


def test_archived_eeg_forecasts_have_fidelity_but_no_final_attractor(tmp_path):
    submission = read_submission(copy_archived_submission("persistence", tmp_path))
    columns_by_domain = {
        leaderboard.key.domain: select_columns(leaderboard.long_term.rows.values())
        for leaderboard in site_pages.Site([submission]).leaderboards
        if leaderboard.long_term
    }
    assert columns_by_domain["eeg"] == (["fidelity.distance"], False)
    assert columns_by_domain["dynamics"].has_final_attractor
