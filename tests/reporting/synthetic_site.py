"""Submissions for the site's tests, which must not depend on the leaderboard's current entries."""

import csv
import json
import shutil
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import bench
from bench.datasets.pretraining_overlap import find_pretraining_overlap
from bench.results.collection import LeaderboardKey
from bench.results.schema import REFERENCE_CALIBRATION_SECONDS
from bench.spec.transforms import format_name_with_maps
from bench.submissions.audit import load_suite_tasks
from bench.submissions.eligibility import list_ranked_tasks
from bench.submissions.reader import MANIFEST_FILE, read_submission

from ..results.test_profile import build_result

KEY = LeaderboardKey("dynamics", "forecast", "core", 2, 0)
STORED_SUBMISSIONS = Path(__file__).parents[2] / "submissions"
RELEASED_SUBMISSIONS = Path(__file__).parents[1] / "submissions" / "released" / "submissions"


def read_csv(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def copy_archived_submission(name, parent):
    """Copy only the version 1 results of the stored submission `name` to the directory `parent`."""
    source, directory = read_submission(STORED_SUBMISSIONS / name), parent / name
    file_names = [k for k, r in source.results.items() if (r.suite, r.suite_version) == ("core", 1)]
    file_names.append("requirements.txt")
    for file_name in file_names:
        (directory / file_name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source.directory / file_name, directory / file_name)
    manifest = json.loads((source.directory / MANIFEST_FILE).read_text())
    manifest["files"] = {file_name: manifest["files"][file_name] for file_name in file_names}
    (directory / MANIFEST_FILE).write_text(json.dumps(manifest))
    return directory


def build_submission(
    name, mean, *, deviation=0.01, features=None, failed_count=0, card=None, seconds=1.0, **fields
):
    """Return a submission with Gaussian skills on `KEY`. `fields` go to `Result`."""
    (template,) = map(read_submission, RELEASED_SUBMISSIONS.iterdir())
    card_fields = {"licence": "MIT", "size": 0, "pretraining_data": (), **(card or {})}
    card = bench.ModelCard(name=name, **card_fields)
    model = format_name_with_maps(name, features, None)
    rng, results = np.random.default_rng(list(model.encode())), {}
    for index, task in enumerate(list_ranked_tasks(KEY)):
        skill = None if index < failed_count else mean + deviation * rng.normal()
        steps = 256 if index == 0 and mean > 0.75 else int(rng.integers(10, 90))
        metrics = {"gap": 0.1 * rng.normal(), "vpt": steps, "vpt_censored": steps == 256}
        result = build_result(
            task.task_group,
            task.level,
            skill,
            metrics=metrics,
            model=model,
            task=task.name,
            shift=task.shift,
            suite=KEY.suite,
            suite_version=KEY.suite_version,
            pretraining_overlap=find_pretraining_overlap(card, task),
            transductive=card.transductive,
            **fields,
        )
        provenance = {
            "task": load_suite_tasks("core", 2)[task.name][1],
            "card": card,
            "device": "cpu",
            "core_seconds": seconds,
            "calibration_seconds": REFERENCE_CALIBRATION_SECONDS,
        }
        results[task.name] = result.replace(
            folds=[result.folds[0].replace(system=task.test_systems[0])],
            provenance=result.provenance.model_copy(update=provenance),
        )
    update = {"card": card, "features": features, "built_in": name if name == "mlp" else None}
    manifest = template.manifest.model_copy(update=update)
    return replace(template, manifest=manifest, results=results, stored_verification=None)


def assert_downloads_rebuild_leaderboards(directory):
    """Recompute every skill, rank and win rate of a site from its CSV files alone."""
    units = defaultdict(dict)
    for row in read_csv(directory / "units.csv"):
        values = float(row["weight"]), float(row["skill"])
        units[row["leaderboard"], row["column"], row["model"]][row["unit"]] = values
    skills = {key: round(sum(w * s for w, s in rows.values()), 9) for key, rows in units.items()}
    entries = [row | {"column": "all"} for row in read_csv(directory / "leaderboard.csv")]
    scores = [row for row in read_csv(directory / "scores.csv") if not row["task_group"]]
    task_sums = defaultdict(float)
    for row in read_csv(directory / "results.csv"):
        term = float(row["weight"] or 0) * float(row["counted_skill"] or 0)
        task_sums[row["leaderboard"], row["model"]] += term
    for rows in (entries, scores):
        ranked = {(r["leaderboard"], r["column"], r["model"]): r for r in rows if r["rank"]}
        assert len(ranked) > 1
        for key, row in ranked.items():
            others = [other for other in ranked if other[:2] == key[:2] and other != key]
            assert skills[key] == pytest.approx(float(row["skill"]), abs=1e-8)
            assert int(row["rank"]) == 1 + sum(skills[other] > skills[key] for other in others)
            if rows is entries:
                assert task_sums[key[0], key[2]] == pytest.approx(skills[key], abs=1e-4)
            if rows is entries and others:
                wins = sum(
                    weight * (1 + np.sign(round(skill, 9) - round(units[other][unit][1], 9))) / 2
                    for other in others
                    for unit, (weight, skill) in units[key].items()
                )
                assert wins / len(others) == pytest.approx(float(row["win_rate"]))
