"""The filters of `bench report`, its example forecasts, and its labels of external results."""

import shutil

import pytest

import bench
from bench.results.store import ResultStore

FORECASTERS = ["mean", "persistence", "second", "third", "mine"]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Five forecasters on one task, of which `mine` is external, and one regressor."""
    store = ResultStore(tmp_path_factory.mktemp("report-selection"))
    _, result = bench.run(FORECASTERS[:2], task="rossler-a/noise", out=store.directory)
    for name in FORECASTERS[2:]:
        copy = result.replace(model=name, external=name == "mine", ranked=name != "mine")
        store.save_result(copy)
        store.save_example(copy, store.load_example(result))
    bench.run("ols", task="extrapolation/sine", out=store.directory)
    return store.directory


def test_every_model_has_a_forecast_and_an_external_one_is_marked_everywhere(runs, tmp_path):
    bench.report(runs, tmp_path / "report.html", export := tmp_path / "files", domain="Dynamics")
    for model in FORECASTERS:
        assert len(list(export.glob(f"*-{model}-*on-rossler-a-noise*.svg"))) == 1
    texts = {
        path.name: path.read_text() for path in export.glob("0*") if "mine" in path.read_text()
    }
    assert any("paired-differences" in name for name in texts)
    assert any("skill-at-each-level" in name and name.endswith(".svg") for name in texts)
    for name, text in texts.items():
        assert text.count("mine (external)") == text.count("mine") > 0, name


def test_a_model_without_a_stored_forecast_is_named(runs, tmp_path):
    shutil.copytree(runs / "results" / "mean", tmp_path / "runs" / "results" / "mean")
    page = bench.report(tmp_path / "runs", tmp_path / "report.html").read_text()
    assert "No forecast is plotted for mean:" in page


@pytest.mark.parametrize(
    ("filters", "expected_title"),
    [(["--kind", "regress"], "ols"), (["--model", "OLS", "--model", "mean"], "mean, ols")],
)
def test_the_filters_select_the_models(runs, run_command, tmp_path, filters, expected_title):
    run_command("report", runs, *filters)
    assert f"Bench: {expected_title}</title>" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        (["--model", "maen"], "unknown model 'maen'. Did you mean 'mean'?"),
        (["--domain", "egg"], "unknown domain 'egg'"),
        (["--domain", "dynamics", "--model", "ols"], "matches --domain dynamics and --model ols"),
    ],
)
def test_a_filter_without_a_match_is_an_error(runs, run_command, tmp_path, filters, message):
    assert message in run_command("report", runs, *filters, exit_code=2).err
    assert not (tmp_path / "report.html").exists()
