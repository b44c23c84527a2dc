"""A built-in model's VERSION identifies its predictions, and the cache does not rely on it.

After incrementing a VERSION or adding a model, record its predictions:

    python tests/models/test_versions.py
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import bench
from bench.models.discovery import list_built_in_names
from bench.models.loading import ModelConfig
from bench.models.roles import Forecast
from bench.spec.electrodes import locate_electrode
from bench.utils.hashing import hash_file

REFERENCE_PATH = Path(__file__).with_name("reference_predictions.json")
PROJECTION_COUNT = 4
OPTIONS = {
    **{name: {"size": 8, "steps": 10} for name in ("mlp", "transformer", "s4d", "mamba")},
    **{name: {"size": 8, "steps": 10} for name in ("alrnn", "neural-ode")},
    **{name: {"passes": 2} for name in ("eegnet", "shallow", "conformer")},
    **{name: {"weights": "random"} for name in ("biot", "cbramod", "eegpt", "labram")},
    **{name: {"weights": "random"} for name in ("bendr", "luna", "reve", "signaljepa")},
    "reservoir": {"size": 20},
    "nvar": {"size": 20},
    "chronos": {"size": "bolt-tiny"},
}
# The oracle predicts only within a run. The others have neither pinned nor random weights.
UNRECORDED_NAMES = {"oracle", "tabpfn", "chronos-3", "timesfm-3", "tirex-2"}
NAMES = sorted(set(list_built_in_names()) - UNRECORDED_NAMES)


def predict_synthetic_data(model):
    rng = np.random.default_rng(0)
    if isinstance(model, bench.Forecaster):
        phases = 0.3 * np.arange(160) + rng.uniform(0, 7, (5, 1))
        waves = np.stack([np.sin(phases), np.cos(phases)], -1) + rng.normal(0, 0.05, (5, 160, 2))
        sensors, model.context_length = bench.Sensors(interval=0.1, names=["x", "y"]), 64
        model.fit([(wave, sensors) for wave in waves])
        return Forecast.to_array(model.forecast(waves[:2, :64], 4, sensors), (2, 4, 2))
    if isinstance(model, bench.Regressor):
        x = rng.uniform(1, 3, (60, 1))
        model.fit(x, np.sin(x[:, 0]))
        return model.predict(x + 2)
    if isinstance(model, bench.Annotator):
        tokens = rng.integers(0, 4, (40, 16))
        model.fit(tokens, tokens % 2)
        return model.predict_proba(tokens[:2])
    names, epochs = ["Fp1", "F7", "T7", "C3"], rng.normal(0, 20, (24, 4, 200))
    positions = [locate_electrode(name)[1] for name in names]
    sensors = bench.Sensors(interval=1 / model.card.rate, names=names, positions=positions)
    if isinstance(model, bench.Encoder):
        return model.embed(epochs[:1], sensors)
    model.fit(epochs, np.arange(24) % 2, sensors)
    return model.predict_proba(epochs, sensors)


def summarize_predictions(name):
    """Return, for each role, a few fixed random projections of the predictions."""
    summaries = {}
    for role in ModelConfig.find(name).load_adapter_classes():
        model = bench.load_model(name, role=role, **OPTIONS.get(name, {}))
        values = predict_synthetic_data(model).ravel()
        directions = np.random.default_rng(1).normal(size=(PROJECTION_COUNT, len(values)))
        summaries[role] = (directions @ values / len(values) ** 0.5).round(6).tolist()
    return summaries


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.weights] * (name in ("chronos", "timesfm")))
        for name in NAMES
    ],
)
def test_predictions_change_only_with_the_version(name):
    adapter_id = ModelConfig.find(name).get_adapter_id()
    references = json.loads(REFERENCE_PATH.read_text())
    assert adapter_id in references, f"Record the new version: python {__file__}"
    # Training a decoder amplifies the rounding differences between CPUs to about 3e-4.
    expected = {
        role: pytest.approx(values, rel=1e-3, abs=2e-3 if role == "decoder" else 2e-4)
        for role, values in references[adapter_id].items()
    }
    assert summarize_predictions(name) == expected, f"Increment the VERSION of {name}"


@pytest.mark.parametrize("name", list_built_in_names())
def test_built_in_is_identified_by_name_version_and_revision(name):
    config = ModelConfig.find(name)
    adapter_id = config.get_adapter_id()
    version = int(adapter_id.removeprefix(f"{name}@"))
    assert config.get_adapter_id("abc") == f"{adapter_id}+abc"
    assert config.is_current_version(config.get_adapter_id("abc"))
    assert not config.is_current_version(f"{name}@{version + 1}")
    assert config.is_current_version("0" * 64) == (version == 1)  # as the first release stored it


def test_user_adapter_is_identified_by_the_hash_of_its_file(adapter):
    config = ModelConfig.find(adapter("VERSION = 1"))
    assert config.get_adapter_id() == hash_file(config.path)
    assert config.is_current_version(hash_file(config.path))
    assert not config.is_current_version("0" * 64)


@pytest.mark.slow
def test_editing_a_built_in_invalidates_its_cached_predictions_but_not_its_version(tmp_path):
    repository, package = Path(__file__).parents[2], tmp_path / "bench"
    for source, target in (("bench", ""), ("adapters", "adapters"), ("tasks", "tasks")):
        shutil.copytree(repository / source, package / target)
    script = (
        "import bench; (r,) = bench.run('ols', task='extrapolation/sine');"
        "print(r.cached, r.provenance.adapter, r.rmse_ood)"
    )

    def run_copy():
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        command = [sys.executable, "-c", script]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    def replace_code(path, old, new):
        path.write_text(path.read_text().replace(old, new))

    outputs = [run_copy(), run_copy()]
    replace_code(package / "adapters/ols.py", "+ self.target_mean", "+ self.target_mean + 10")
    outputs.append(run_copy())
    replace_code(package / "models/numerics/least_squares.py", "[0] / norms", "[0] / norms + 10")
    outputs.append(run_copy())
    cached_flags, adapter_ids, errors = zip(*outputs, strict=True)
    assert cached_flags == ("False", "True", "False", "False")
    assert set(adapter_ids) == {ModelConfig.find("ols").get_adapter_id()}
    assert errors[0] == errors[1] != errors[2] != errors[3]


def record_new_versions():
    """Rewrite the reference file. The predictions of an unchanged version are never replaced."""
    stored = json.loads(REFERENCE_PATH.read_text())
    lines = []
    for name in NAMES:
        adapter_id = ModelConfig.find(name).get_adapter_id()
        summaries = stored.get(adapter_id) or summarize_predictions(name)
        lines.append(f' "{adapter_id}": {json.dumps(summaries)}')
    REFERENCE_PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    record_new_versions()
