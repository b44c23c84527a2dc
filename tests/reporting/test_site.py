"""The static site: ranks, links, exports, and its behaviour in a browser."""

import csv
import json
import os
import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import urljoin, urlsplit

import pytest

import bench
from bench.reporting.formatting import typeset_number
from bench.reporting.leaderboard import OVERALL
from bench.reporting.site_labels import slugify
from bench.reporting.submission_leaderboard import SubmissionLeaderboard
from bench.results.collection import LeaderboardKey
from bench.submissions.reader import read_submission

from .synthetic_site import RELEASED_SUBMISSIONS, assert_downloads_rebuild_leaderboards, read_csv

UNSAFE_NAME = "=1+1<img src=x onerror=alert(1)></script>'\"/../$x$"
ADAPTER_SOURCE = """
import numpy as np, bench, pathlib
pathlib.Path(__file__).with_name("ran").touch()
class Constant(bench.Regressor):
    card = bench.ModelCard(name={name!r}, description="<script>alert(2)</script>", {card_fields})
    def fit(self, x, y): self.mean = y.mean()
    def predict(self, x): return np.full(len(x), self.mean) + 1 // (x.shape[1] - 2)
"""
RANKABLE_CARD = "licence='MIT', size=0, pretraining_data=()"
REGRESSION_KEY = LeaderboardKey("extrapolation", "regress", "core", 1, 0)


@pytest.fixture(scope="module")
def built_site(tmp_path_factory):
    """Build a site with a complete regression leaderboard and a partial forecasting one."""
    if "BENCH_DATA" not in os.environ:
        pytest.skip("BENCH_DATA is not set")
    root = tmp_path_factory.mktemp("leaderboard")
    adapters = {root / "unsafe.py": (UNSAFE_NAME, RANKABLE_CARD), root / "bare.py": ("bare", "")}
    for path, (name, card_fields) in adapters.items():
        path.write_text(ADAPTER_SOURCE.format(name=name, card_fields=card_fields))
    out = root / "runs"
    results = bench.run([*adapters, "ols"], kind="regress", out=out)
    results += bench.run("ols", features="fourier", kind="regress", out=out)
    bench.run("ols", features="poly", task="extrapolation/s*", out=out)
    bench.run(["parrot", "persistence"], task="noise/white-0.1", out=out)
    bench.run("parrot", suite="quick-v1", level="noise", domain="dynamics", out=out)
    context_lengths = [32, 64, 128, 256]
    bench.sweep(
        "parrot", "context", values=context_lengths, suite="quick-v1", level="noise", out=out
    )
    submissions, directory = root / "submissions", root / "www" / "board"
    bench.submit(out, submissions)
    bench.verify(submissions / "ols", sample=1)
    bench.build_site(submissions, directory)
    return SimpleNamespace(directory=directory, submissions=submissions, results=results)


def build_regression_leaderboard(submissions_directory):
    submissions = map(read_submission, submissions_directory.iterdir())
    return SubmissionLeaderboard(
        REGRESSION_KEY,
        [submission for submission in submissions if REGRESSION_KEY in submission.leaderboards],
    )


def test_ranks_follow_the_scores_and_exclude_incomplete_rows(built_site):
    leaderboard = build_regression_leaderboard(built_site.submissions)
    rows = {row.name: row for row in leaderboard.rows}
    scores = {name: built_site.results.score(name) for name in (UNSAFE_NAME, "ols", "ols+fourier")}
    assert {name for name, row in rows.items() if row.rank} == set(scores)
    assert rows["ols+poly"].cells[OVERALL].score is None
    compared_rows, intervals = leaderboard.paired_intervals[OVERALL]
    for name, score in scores.items():
        assert rows[name].cells[OVERALL].score.mean == pytest.approx(score.mean, abs=1e-4)
        expected_intervals = {other: (scores[other] - score).interval for other in scores}
        assert rows[name].rank == 1 + sum(other.mean > score.mean for other in scores.values())
        better_count = sum(low > 0 for low, _ in expected_intervals.values())
        assert rows[name].cells[OVERALL].significance_rank == 1 + better_count
        for other, expected in expected_intervals.items():
            actual = intervals[compared_rows.index(rows[other]), compared_rows.index(rows[name])]
            assert actual == pytest.approx(expected, abs=1e-3)
    assert rows["ols"].cells[OVERALL].is_tied
    assert rows[UNSAFE_NAME].failure_count == 3


def test_a_submission_on_different_data_is_not_ranked(built_site, tmp_path):
    submissions = shutil.copytree(built_site.submissions, tmp_path / "submissions")
    (path,) = (submissions / "ols").rglob("kepler.json")
    path.write_text(re.sub(r'"data":"\w+"', '"data":"other"', path.read_text()))
    (row,) = (row for row in build_regression_leaderboard(submissions).rows if row.name == "ols")
    assert row.rank is None
    assert row.ineligibility_reasons == [
        "its data for extrapolation/kepler differs from that of the other submissions"
    ]


def test_building_runs_no_code_and_every_link_but_a_cards_stays_within_the_site(built_site):
    site = built_site.directory
    assert not list(built_site.submissions.rglob("ran"))
    for path in site.rglob("*"):
        assert re.fullmatch(r"[a-z0-9./-]+", path.relative_to(site).as_posix())
    for page in site.rglob("*.html"):
        html = re.sub(r'<a href="https://[^"]*"[^>]*>(Paper|Code)</a>', "", page.read_text())
        for link in re.findall(r'(?:href|src)="(?!data:|#)([^"]*)"', html):
            assert (page.parent / urlsplit(link).path).resolve().relative_to(site.resolve())
            assert (page.parent / urlsplit(link).path).is_file()


@pytest.mark.parametrize(
    ("docs_url", "expected_url"),
    [
        ("docs/", "https://a.example/bench/docs/"),
        ("/manual/", "https://a.example/manual/"),
        ("https://b.example/docs/", "https://b.example/docs/"),
        (None, None),
    ],
)
def test_every_page_links_to_the_manual_only_if_its_url_is_given(tmp_path, docs_url, expected_url):
    bench.build_site(RELEASED_SUBMISSIONS, tmp_path, docs_url=docs_url)
    pages = list(tmp_path.rglob("*.html"))
    assert {page.parent.name for page in pages} >= {"models", "tasks"}
    for page in pages:
        page_url = f"https://a.example/bench/{page.relative_to(tmp_path).as_posix()}"
        links = re.findall(r'href="([^"]*)">Manual<', page.read_text())
        assert [urljoin(page_url, link) for link in links] == [expected_url] * bool(docs_url)


def test_every_page_links_to_the_repository_and_the_citation_has_its_url(tmp_path, run_command):
    url = "https://a.example/team/bench"
    run_command("site", "--from", RELEASED_SUBMISSIONS, "--repository-url", url)
    pages = list((tmp_path / "site").rglob("*.html"))
    assert pages
    assert all(f'href="{url}">Repository<' in page.read_text() for page in pages)
    assert f"url = {{{url}}}" in (tmp_path / "site/cite.html").read_text()
    run_command("site", "--from", RELEASED_SUBMISSIONS)
    assert "url =" not in (tmp_path / "site/cite.html").read_text()


@pytest.mark.parametrize(
    "url", ["javascript:x", "a.example/b", "https://", "https://u:p@a.example"]
)
def test_an_invalid_repository_url_is_refused(tmp_path, url):
    with pytest.raises(bench.InputError, match=r"--repository-url must be an http\(s\) URL"):
        bench.build_site(RELEASED_SUBMISSIONS, tmp_path, repository_url=url)


def test_the_downloads_rebuild_the_ranks_and_ignore_a_sweep_on_another_suite(built_site):
    assert_downloads_rebuild_leaderboards(built_site.directory)
    assert read_submission(built_site.submissions / "parrot").studies
    entries = read_csv(built_site.directory / "leaderboard.csv")
    assert {entry["scaling_exponent"] for entry in entries} == {""}


def test_the_exports_contain_every_result_and_no_formula(built_site):
    site = built_site.directory
    rows = list(csv.DictReader((site / "results.csv").open(encoding="utf-8")))
    records = json.loads((site / "results.json").read_text())
    assert (
        len(rows) == len(records) == len(list(built_site.submissions.glob("*/results/**/*.json")))
    )
    assert f"'{UNSAFE_NAME}" in {row["model"] for row in rows}
    assert UNSAFE_NAME in {record["model"] for record in records}


def test_a_malformed_submission_is_named_and_the_previous_site_is_kept(built_site, tmp_path):
    source = shutil.copytree(built_site.submissions, tmp_path / "submissions")
    site = shutil.copytree(built_site.directory, tmp_path / "site")
    original_files = {path: path.read_bytes() for path in site.rglob("*.*")}
    next((source / "ols").rglob("sine.json")).write_text("{")
    (source / "empty").mkdir()
    with pytest.raises(bench.InputError, match=r"(?s)empty has no submission.json.*sine.json"):
        bench.build_site(source, site)
    assert {path: path.read_bytes() for path in site.rglob("*.*")} == original_files


def test_an_unrelated_directory_is_refused_and_an_empty_site_builds(tmp_path):
    (tmp_path / "none").mkdir()
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "thesis.txt").write_text("")
    with pytest.raises(bench.InputError, match="other files"):
        bench.build_site(tmp_path / "none", tmp_path / "mine")
    assert (
        "no submissions yet" in bench.build_site(tmp_path / "none", tmp_path / "site").read_text()
    )


@pytest.fixture(params=["file", "server"])
def site_url(request, built_site):
    if request.param == "file":
        yield built_site.directory.as_uri()
        return
    handler = partial(SimpleHTTPRequestHandler, directory=built_site.directory.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/board"
        server.shutdown()


@pytest.mark.browser
def test_keyboard_selects_sorts_and_filters_a_leaderboard_and_the_url_keeps_the_state(
    page, site_url
):
    def list_visible_names():
        table = page.locator(".leaderboard:visible table").first
        return table.locator("tr[data-name]:visible th a").all_inner_texts()

    def press_key(locator, key="Enter"):
        locator.focus()
        page.keyboard.press(key)

    page.goto(f"{site_url}/index.html?flat=on")
    press_key(page.get_by_role("link", name="core v1, archived"))
    assert sorted(list_visible_names()) == ["parrot", "persistence"]
    press_key(page.get_by_role("link", name="Regression"))
    assert list_visible_names()[0] == "ols+fourier"
    assert UNSAFE_NAME in list_visible_names()
    press_key(page.get_by_role("button", name="Model"))
    press_key(page.get_by_role("button", name="Model"))
    assert list_visible_names() == ["ols+fourier", "ols", UNSAFE_NAME, "ols+poly", "bare"]
    press_key(page.get_by_role("searchbox"), "o")
    page.keyboard.type("LS")
    press_key(page.get_by_label("No commitment"), "Space")
    assert list_visible_names() == ["ols"]
    page.goto(page.url)
    assert list_visible_names() == ["ols"]
    assert "sample verified" in page.locator(".leaderboard:visible").inner_text()


@pytest.mark.browser
def test_two_models_are_compared_with_and_without_a_commitment(page, site_url, built_site):
    page.goto(f"{site_url}/models/{slugify('ols+fourier')}.html")
    page.get_by_role("link", name="without its commitment").click()
    gain = built_site.results.gain("ols+fourier")
    cells = page.locator("#comparison tbody tr").first.locator("td")
    assert cells.nth(3).inner_text().split()[0] == f"{gain.mean:.2f}"
    assert cells.nth(4).inner_text() == "tie"
    page.get_by_label("Second").select_option(label=UNSAFE_NAME)
    page.get_by_role("columnheader", name=UNSAFE_NAME).or_(
        page.get_by_role("cell", name=UNSAFE_NAME)
    ).first.wait_for()
    assert slugify(UNSAFE_NAME) in page.url


@pytest.mark.browser
def test_the_comparison_page_rounds_like_the_leaderboard(page, built_site):
    values = [step / 1000 for step in range(-1000, 1001)]  # includes exact ties, such as 0.125
    page.goto((built_site.directory / "compare.html").as_uri())
    actual = page.evaluate("values => values.map(formatNumber)", values)
    assert actual == list(map(typeset_number, values))


@pytest.mark.browser
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_kind_of_page_fits_a_phone(page, built_site, scheme):
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme=scheme)
    models = [f"models/{slugify(name)}" for name in (UNSAFE_NAME, "parrot")]
    for name in (
        "index",
        "compare",
        "method",
        "downloads",
        "tasks",
        *models,
        f"tasks/{slugify('noise/white-0.1')}",
    ):
        page.goto((built_site.directory / f"{name}.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, name
        background = page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert (background == "rgb(255, 255, 255)") == (scheme == "light")
