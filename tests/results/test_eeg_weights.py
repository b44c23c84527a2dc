"""The weights of EEG task groups, and the coverage of their confidence intervals."""

from collections import Counter
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import Results
from bench.metrics.bootstrap import compute_mean_interval
from bench.reporting.leaderboard import Leaderboard
from bench.results.aggregation import average_folds, score_results
from bench.results.collection import LeaderboardKey
from bench.results.schema import FoldResult
from bench.results.score import compute_paired_intervals
from bench.results.weights import compute_fold_weights, compute_task_weights
from bench.spec.levels import LEVELS
from bench.spec.suites import load_suite
from bench.submissions.eligibility import list_ranked_tasks

from .test_profile import build_result

FOLD_HEADER = {"system", "dataset", "test_side", "windows", "loss_baseline"}


def build_eeg_result(task, level, skills, reference=0.9, **fields):
    """Return a decoding result of the task GROUP/NAME, with `skills` by subject."""

    def build_metrics(skill):
        return {
            "skill": skill,
            "loss_ood": (1 - skill) / 2,
            "skill_reference": reference,
            "skill_change": skill - reference,
        }

    folds = [
        FoldResult(
            system=subject,
            dataset=subject.partition("/")[0],
            test_side="recorded",
            windows=8,
            loss_baseline=0.5,
            **build_metrics(skill),
        )
        for subject, skill in skills.items()
    ]
    defaults = {"task": task, "domain": "eeg", "kind": "decode", "switch": False, "folds": folds}
    mean = fmean(skills.values())
    return build_result(task.partition("/")[0], level, mean, reference, **defaults | fields)


def list_subjects(dataset, count):
    return [f"{dataset}/{index}" for index in range(count)]


SUBJECTS = st.sets(st.sampled_from(list_subjects("a", 6) + list_subjects("b", 3)), min_size=1)
GROUPS = st.lists(
    st.tuples(SUBJECTS, st.lists(st.sampled_from(LEVELS), min_size=1, max_size=5)),
    min_size=1,
    max_size=4,
)
"""For each group, its subjects and the level of each task."""


@given(GROUPS, st.integers(0, 100))
def test_groups_then_levels_then_tasks_then_subjects_weigh_equally(groups, seed):
    rng = np.random.default_rng(seed)
    by_group = [
        [
            build_eeg_result(f"g{i}/t{j}", level, {name: rng.random() for name in sorted(subjects)})
            for j, level in enumerate(levels)
        ]
        for i, (subjects, levels) in enumerate(groups)
    ]
    results = Results(result for group in by_group for result in group)

    def average_level(group, level):
        return fmean(result.skill for result in group if result.level == level)

    expected = fmean(
        fmean(average_level(group, level) for level in Results(group).levels) for group in by_group
    )
    score, weights = results.score(), compute_task_weights(results)
    assert score.mean == pytest.approx(expected)
    assert sum(weights[result.task] * result.skill for result in results) == pytest.approx(expected)
    for level, scores in list(results.profile().items())[:-1]:
        level_groups = [group for group in by_group if level in Results(group).levels]
        expected = fmean(average_level(group, level) for group in level_groups)
        assert scores.skill.mean == pytest.approx(expected)
        assert scores.change.mean == pytest.approx(expected - 0.9)
    expected_weights = Counter()
    for subjects, _ in groups:
        expected_weights.update(dict.fromkeys(subjects, 1 / len(subjects) / len(groups)))
    assert score.weights == pytest.approx(expected_weights)
    assert (score - Results(reversed(results)).score()).mean == pytest.approx(0, abs=1e-12)


def test_one_task_has_the_interval_of_its_result():
    skills = np.random.default_rng(0).random(9)
    result = build_eeg_result("g/t", "noise", dict(zip(list_subjects("a", 9), skills, strict=True)))
    assert score_results([result]).interval == pytest.approx(compute_mean_interval(skills[None]))
    assert Results([result.replace(skill_ci=(0.1, 0.9))]).score().interval == (0.1, 0.9)


def test_pooled_tasks_are_scored_by_their_pseudovalues_also_beside_a_failure():
    def build_pooled(name, skill_ci):
        result = build_eeg_result(f"g/{name}", "noise", dict.fromkeys(list_subjects("a", 6), 0.1))
        folds = [
            fold.replace(pseudovalues={"skill": [index / 10], "skill_reference": [index / 5]})
            for index, fold in enumerate(result.folds)
        ]
        return result.replace(folds=folds, pooled=True, skill_ci=skill_ci)

    score = score_results([build_pooled(name, (0, 0.5)) for name in "st"])
    assert score.interval[0] < score.mean == pytest.approx(0.25)
    assert score_results([build_pooled(name, None) for name in "st"]).interval is None
    scored = build_pooled("s", (0, 0.5))
    folds = [FoldResult(**fold.model_dump(include=FOLD_HEADER)) for fold in scored.folds]
    failed = build_result("g", "system", None, domain="eeg", kind="decode", folds=folds)
    scores = Results([scored, failed]).profile()["system"]
    assert (scores.reference.mean, scores.change.mean) == pytest.approx((0.5, -1.5))


@pytest.mark.parametrize("suite", ["core", "full"])
@pytest.mark.parametrize("domain", ["eeg", "eeg-sim"])
@pytest.mark.parametrize("kind", ["decode", "forecast"])
def test_no_subject_carries_more_than_a_tenth_of_a_ranked_leaderboard(suite, domain, kind):
    results = []
    for task in list_ranked_tasks(
        LeaderboardKey(domain, kind, suite, load_suite(suite).version, 0)
    ):
        target = task.resolved_test
        assert task.task_group, task.name
        assert len(target.subjects) >= 5, task.name
        subjects = (f"{target.dataset_name}/{subject}" for subject in target.subjects)
        results.append(build_eeg_result(task.name, task.level, dict.fromkeys(subjects, 0.5)))
    weights = Leaderboard.from_results(results).subject_weights
    assert sum(weights.values()) == pytest.approx(1)
    assert max(weights.values()) <= 0.1 + 1e-12


def test_a_subject_in_two_groups_is_one_resampling_unit():
    skills = dict(zip(list_subjects("a", 9), np.random.default_rng(0).random(9), strict=True))
    results = [build_eeg_result(f"{group}/t", "noise", skills) for group in "gh"]
    assert score_results(results).interval == pytest.approx(score_results(results[:1]).interval)


def test_a_group_with_one_subject_does_not_count_as_exact():
    constant = build_eeg_result("g/t", "noise", dict.fromkeys(list_subjects("a", 9), 0.5))
    results = [constant, build_eeg_result("h/t", "noise", {"b/0": 0.9})]
    assert score_results(results).interval is None  # that subject has half of the weight
    results += [constant.replace(task=f"{group}/t", task_group=group) for group in "ij"]
    assert score_results(results).interval[0] < 0.55


def test_the_intervals_of_the_ranks_equal_those_of_the_differences():
    rng = np.random.default_rng(0)
    first, second = (
        score_results(
            [
                build_eeg_result(
                    f"{name}/t", "noise", {s: mean + rng.random() / 9 for s in subjects}
                )
                for name, subjects, mean in zip(
                    "gh", (list_subjects("a", 6), list_subjects("b", 9)), means, strict=True
                )
            ]
        )
        for means in ((0.1, 0.8), (0.4, 0.2))
    )
    intervals = compute_paired_intervals([first, second])
    assert intervals[0, 1] == pytest.approx((first - second).interval, abs=1e-6)


# For each group: its dataset, subject count, task count, mean skill and standard deviation.
DESIGNS = {
    "separate datasets": [
        ("a", 12, 3, 0.7, 0.15),
        ("b", 6, 2, 0.5, 0.2),
        ("c", 24, 1, 0.8, 0.1),
        ("d", 12, 2, 0.2, 0.15),
    ],
    "shared subjects": [("a", 6, 3, 0.8, 0.15), ("a", 12, 2, 0.2, 0.15), ("b", 20, 1, 0.5, 0.1)],
    "one noisy group": [("a", 5, 2, 0.3, 0.3), ("b", 12, 2, 0.8, 0.05), ("c", 30, 1, 0.6, 0.05)],
}


def simulate_coverage(design, repetition_count, is_stratified=True):
    """Return the coverage of the intervals of a score, its change and a paired difference.

    A subject's effect is shared by all its tasks, groups and models. A group's mean also sets its
    true change and its true difference between the two models.
    """
    rng = np.random.default_rng(0)
    tasks = [(index, task) for index, group in enumerate(design) for task in range(group[2])]
    results = [
        build_eeg_result(
            f"g{index}/t{task}", LEVELS[task], dict.fromkeys(list_subjects(*design[index][:2]), 0)
        )
        for index, task in tasks
    ]
    weights = compute_fold_weights(results)._replace(is_stratified=is_stratified)
    folds = [result.folds for result in results]

    def score(values):
        return average_folds(folds, [row[:, None].tolist() for row in values], weights)

    mean = fmean(group[3] for group in design)
    expected = {"score": mean, "change": -mean / 3, "difference": mean / 2}
    hit_counts = Counter()
    for _ in range(repetition_count):
        effects = {group[0]: rng.normal(size=(3, 30)) for group in design}
        skills, changes, other_skills = [], [], []
        for index, _ in tasks:
            dataset, count, _, group_mean, deviation = design[index]
            noise = deviation * (
                0.8 * effects[dataset][:, :count] + 0.6 * rng.normal(size=(3, count))
            )
            skills.append(group_mean + noise[0])
            changes.append(-group_mean / 3 + (noise[0] + noise[1]) / 2)
            other_skills.append(group_mean / 2 + 0.8 * noise[0] + 0.6 * noise[2])
        skill = score(skills)
        scores = skill, score(changes), skill - score(other_skills)
        for (name, value), estimate in zip(expected.items(), scores, strict=True):
            hit_counts[name] += estimate.interval[0] <= value <= estimate.interval[1]
    return {name: hit_counts[name] / repetition_count for name in expected}


@pytest.mark.slow
@pytest.mark.parametrize("design", DESIGNS)
def test_intervals_cover_the_score_the_change_and_a_paired_difference(design):
    for name, coverage in simulate_coverage(DESIGNS[design], 500).items():
        assert 0.92 < coverage < 0.98, name
