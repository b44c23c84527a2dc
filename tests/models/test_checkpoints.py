"""The published EEG and TabPFN checkpoints are replaced by random weights on a local hub."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import load, save

import bench
from bench import InputError
from bench.models.base import checkpoints
from bench.models.base.braindecode_encoder import load_braindecode_class
from bench.models.discovery import list_built_in_names

from .. import fast_workers
from ..fast_workers import InProcessWorker

TASK = "eeg-sim/imagery-new-run"
CBRAMOD = "braindecode/cbramod-pretrained"
FOUNDATION_MODELS = ("labram", "cbramod", "biot", "eegpt", "reve", "signaljepa", "luna", "bendr")
UNPINNED_MODELS = (*FOUNDATION_MODELS, "tabpfn", "timesfm-3", "chronos-3", "tirex-2")
FIRST_COMMIT, SECOND_COMMIT = "1" * 40, "2" * 40


class HubHandler(BaseHTTPRequestHandler):
    """Serves /OWNER/NAME/resolve/REVISION/FILE, with the hub's headers and error codes."""

    def do_HEAD(self):
        repository, _, file_path = self.path.strip("/").partition("/resolve/")
        revision, _, filename = file_path.partition("/")
        self.server.request_count += 1
        commits = self.server.repositories.get(repository, {})
        commit = max(commits, default=None) if revision == "main" else revision
        status, headers, content = 200, {"X-Repo-Commit": commit}, b""
        if repository in self.server.errors:
            status, headers = self.server.errors[repository]
        elif not commits:
            status, headers = 401, {"X-Error-Code": "RepoNotFound"}
        elif commit not in commits:
            status, headers = 404, {"X-Error-Code": "RevisionNotFound"}
        elif filename not in commits[commit]:
            status, headers = 404, headers | {"X-Error-Code": "EntryNotFound"}
        else:
            content = commits[commit][filename]
            headers["ETag"] = f'"{hashlib.sha256(content).hexdigest()}"'
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A local hub with an empty cache, for this process and its subprocesses."""
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.repositories, server.errors, server.request_count = {}, {}, 0
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("HF_ENDPOINT", endpoint)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
        for name in ("HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        # In this process, the hub's client has already read those variables.
        for name, value in {
            "ENDPOINT": endpoint,
            "HUGGINGFACE_CO_URL_TEMPLATE": endpoint + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "hub" / "hub"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_TELEMETRY": True,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        }.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr(fast_workers, "create_worker", lambda model, _: InProcessWorker(model))
        checkpoints._resolve_commit.cache_clear()
        yield server
        checkpoints._resolve_commit.cache_clear()
        server.shutdown()


@pytest.fixture
def _offline_hub(hub, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)


def save_cbramod(directory, seed=0, **extra_config):
    """Save a one-layer CBraMod, and return its files' contents by name."""
    torch.manual_seed(seed)
    directory.mkdir(exist_ok=True)
    network = load_braindecode_class("CBraMod")(n_outputs=2, n_chans=2, n_times=200, n_layer=1)
    network.save_pretrained(directory)
    config_path = directory / "config.json"
    config_path.write_text(json.dumps(json.loads(config_path.read_text()) | extra_config))
    return {path.name: path.read_bytes() for path in directory.iterdir()}


@pytest.mark.parametrize("name", UNPINNED_MODELS)
def test_published_card_gets_the_resolved_revision(hub, name):
    index_files = {"tabpfn": "tabpfn-v2-regressor.ckpt", "luna": "LUNA_base.safetensors"}
    files = {index_files.get(name, "config.json"): b"{}"}
    hub.repositories[bench.load_model(name).card.checkpoint] = {FIRST_COMMIT: files}
    card = bench.show_model(name)
    missing_fields = ["pretraining_data"] if name in ("chronos-3", "tirex-2") else []
    assert (card["revision"], card["missing_for_a_rank"]) == (FIRST_COMMIT, missing_fields)


def test_chronos_3_size_selects_its_published_checkpoint(hub):
    hub.repositories["amazon/chronos-3-tiny"] = {SECOND_COMMIT: {"config.json": b"{}"}}
    card = bench.load_model("chronos-3", size="tiny").get_card()
    assert (card.checkpoint, card.revision) == ("amazon/chronos-3-tiny", SECOND_COMMIT)
    assert (card.size, card.licence) == (25_000_000, "Apache-2.0")


@pytest.mark.filterwarnings("ignore:enable_nested_tensor")
def test_luna_loads_a_pretraining_checkpoint_with_its_authors_weight_names(hub, build_eeg_sensors):
    network = load_braindecode_class("LUNA")(n_outputs=0, n_chans=22, n_times=1280)
    original_names = {name: original for original, name in network.mapping.items()}
    weights = {original_names.get(k, k): value for k, value in network.state_dict().items()}
    assert {"cross_attn.temparature", "channel_emb.embeddings.weight"} <= weights.keys()
    hub.repositories["PulpBio/LUNA"] = {FIRST_COMMIT: {"LUNA_base.safetensors": save(weights)}}
    model = bench.load_model("luna")
    model.prepare()
    loaded = model.module(build_eeg_sensors(256), pretrained=True).network.state_dict()
    assert "channel_location_embedder.fc1.weight" in loaded
    assert all(torch.equal(value, weights[original_names.get(k, k)]) for k, value in loaded.items())


def test_every_other_built_in_card_is_complete():
    names = set(list_built_in_names()) - set(UNPINNED_MODELS)
    assert {name for name in names if bench.load_model(name).get_card().missing} == set()


def test_licences_are_those_of_the_original_repositories():
    expected = {"labram": "MIT", "cbramod": "MIT", "biot": "MIT", "eegpt": "Apache-2.0"}
    assert {name: bench.load_model(name).card.licence for name in expected} == expected


@pytest.mark.slow
@pytest.mark.subprocess
def test_result_records_the_loaded_commit_and_is_not_reused_for_another(hub, run, tmp_path):
    commits = hub.repositories[CBRAMOD] = {FIRST_COMMIT: save_cbramod(tmp_path / "first")}
    (first,) = run("cbramod", TASK)
    assert (first.status, first.provenance.card.revision) == ("ok", FIRST_COMMIT)
    (submitted,) = bench.submit(tmp_path / "runs", tmp_path / "submissions")
    assert "card lacks" not in str(submitted.missing_for_a_rank)

    commits[SECOND_COMMIT] = save_cbramod(tmp_path / "second", seed=1)
    del commits[SECOND_COMMIT]["model.safetensors"]  # leaves pytorch_model.bin
    request_count = hub.request_count
    (repeated,) = run("cbramod", TASK)
    assert (repeated.cached, repeated.provenance.card.revision) == (True, FIRST_COMMIT)
    assert hub.request_count == request_count

    # Another program that uses the same cache moves `main` like this.
    (reference_path,) = (tmp_path / "hub").rglob("refs/main")
    reference_path.write_text(SECOND_COMMIT)
    (second,) = run("cbramod", TASK)
    assert (second.cached, second.provenance.card.revision) == (False, SECOND_COMMIT)
    assert second.auroc_ood != first.auroc_ood
    assert second.provenance.adapter.endswith(f"+{SECOND_COMMIT}")

    (pinned,) = run("cbramod", TASK, options={"weights": f"{CBRAMOD}@{FIRST_COMMIT}"})
    assert (pinned.provenance.card, pinned.auroc_ood) == (first.provenance.card, first.auroc_ood)
    assert bench.verify(submitted.folder).problems == []


def test_other_repository_does_not_inherit_the_published_card(hub, run, tmp_path):
    hub.repositories["lab/tuned"] = {SECOND_COMMIT: save_cbramod(tmp_path / "tuned")}
    card = run("cbramod", TASK, options={"weights": "lab/tuned"})[0].provenance.card
    assert (card.checkpoint, card.revision) == ("lab/tuned", SECOND_COMMIT)
    assert card.missing == ["licence", "pretraining_data"]


def test_local_checkpoint_is_identified_by_its_hash(tmp_path):
    def get_card(**options):
        return bench.load_model("cbramod", weights=str(tmp_path), **options).get_card()

    files = save_cbramod(tmp_path)
    card = get_card()
    weights_digest = hashlib.sha256(files["model.safetensors"]).hexdigest()
    assert card.revision.startswith(f"sha256:{weights_digest}")
    assert (card.checkpoint, card.missing) == ("local", ["licence", "pretraining_data"])
    weights = load(files["model.safetensors"])
    assert card.size == sum(v.numel() for k, v in weights.items() if "final_layer" not in k)
    assert get_card(adapt="finetune") == card
    revisions = {card.revision}
    for change in ({"seed": 1}, {"drop_prob": 0.25}):
        save_cbramod(tmp_path, **change)
        revisions.add(get_card().revision)
    assert len(revisions) == 3


@pytest.mark.parametrize("name", FOUNDATION_MODELS)
def test_random_weights_have_no_checkpoint_or_pretraining(name):
    card = bench.load_model(name, weights="random").get_card()
    assert (card.checkpoint, card.revision, card.size, card.missing) == (None, None, 0, [])
    assert "random weights" in card.description


@pytest.mark.parametrize("role", ["forecaster", "encoder"])
def test_chronos_size_selects_its_card(role):
    card = bench.load_model("chronos", role=role, size="bolt-tiny").get_card()
    assert (card.checkpoint, card.size) == ("amazon/chronos-bolt-tiny", 8_652_672)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (None, "gated: accept its terms at huggingface.co/braindecode/.*hf auth login"),
        ("lab/blocked", "denied access with HTTP 403"),
        ("lab/absent", "No such directory or public repository"),
        ("lab/empty@v2", "no such revision"),
        ("lab/empty", "has no pytorch_model.bin"),
    ],
)
def test_hub_error_names_its_cause(hub, run, weights, message):
    hub.errors = {CBRAMOD: (401, {"X-Error-Code": "GatedRepo"}), "lab/blocked": (403, {})}
    hub.repositories["lab/empty"] = {FIRST_COMMIT: {"config.json": b"{}"}}
    with pytest.raises(InputError, match=message):
        run("cbramod", TASK, options={"weights": weights} if weights else {})


@pytest.mark.usefixtures("_offline_hub")
def test_offline_run_without_cached_weights_reports_the_remedy(run):
    with pytest.raises(InputError, match="cannot get the weights of google/timesfm.*Connect"):
        run("timesfm")


@pytest.mark.usefixtures("_offline_hub")
def test_card_can_be_shown_offline():
    assert bench.show_model("labram")["missing_for_a_rank"] == ["revision"]


@pytest.mark.slow
@pytest.mark.subprocess
def test_unknown_config_key_is_reported(hub, run, tmp_path, capfd):
    files = save_cbramod(tmp_path / "saved", attention_heads=4)
    (rejected,) = run("cbramod", TASK, options={"weights": str(tmp_path / "saved")})
    assert "CBraMod does not accept: attention_heads" in rejected.error
    hub.repositories[CBRAMOD] = {FIRST_COMMIT: files}
    assert run("cbramod", TASK)[0].status == "ok"
    assert "attention_heads. They are ignored" in capfd.readouterr().err


@pytest.mark.slow
def test_tabpfn_runs_from_the_hub_and_has_its_cards_size(hub, run, tmp_path):
    architecture = pytest.importorskip("tabpfn.architectures.tabpfn_v2")
    config = {"max_num_classes": 0, "num_buckets": 5000}
    network = architecture.get_architecture(architecture.parse_config(config)[0])
    weights = network.state_dict() | {
        "criterion.borders": torch.linspace(-5, 5, 5001),
        "criterion.losses_per_bucket": torch.zeros(5000),
    }
    checkpoint_path = tmp_path / "tabpfn-v2-regressor.ckpt"
    torch.save({"state_dict": weights, "config": config}, checkpoint_path)
    files = {checkpoint_path.name: checkpoint_path.read_bytes()}
    hub.repositories["Prior-Labs/TabPFN-v2-reg"] = {FIRST_COMMIT: files}
    assert all(finding.passed for finding in bench.check("tabpfn"))
    (result,) = run("tabpfn", "extrapolation/sine")
    card = result.provenance.card
    assert (result.status, card.revision, card.missing) == ("ok", FIRST_COMMIT, [])
    assert card.size == pytest.approx(sum(w.numel() for w in network.parameters()), rel=1e-3)
