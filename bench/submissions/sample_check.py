"""Reruns a random sample of a submission, and tests it on fresh seeds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from secrets import SystemRandom
from typing import Any

import numpy as np

from bench.errors import InputError
from bench.results.collection import get_leaderboard_key
from bench.results.schema import Result
from bench.runner.run import run
from bench.spec.kinds import format_leaderboard_title
from bench.spec.suites import find_suite_selector
from bench.spec.task import Task
from bench.submissions.budget import TimeBudget
from bench.submissions.tolerances import RerunPair, count_additional_reruns, find_rerun_mismatches
from bench.utils.text import format_count

DEFAULT_SAMPLE_SIZE = 8
_SUSPICIOUS_SKILL_DROP = 0.2
_EXTRA_SEED_COUNT = 5
_OUTLIER_STANDARD_DEVIATIONS = 4
_MIN_SKILL_EXCESS = 0.15

_system_rng = SystemRandom()  # unpredictable to the submitter


def _shuffle_scored_results(leaderboards: Sequence[list[Result]]) -> list[Result]:
    """Return the scored results in random order, round-robin over the leaderboards."""
    keyed_results = []
    for results in leaderboards:
        scored = [result for result in results if result.status == "ok"]
        _system_rng.shuffle(scored)
        keyed_results += [((i, _system_rng.random()), result) for i, result in enumerate(scored)]
    return [result for _, result in sorted(keyed_results, key=lambda pair: pair[0])]


def _get_run_key(result: Result) -> tuple[str | None, int]:
    return find_suite_selector(result.suite, result.suite_version), result.seed


@dataclass(frozen=True)
class Rerunner:
    """Runs one model on the tasks of submitted results.

    Attributes:
        arguments: The keyword arguments of `run` that select the model and the output directory.
        settings: The caller's other keyword arguments of `run`.
        budget: Limits the methods `rerun_pairs` and `compute_fresh_skills`.
    """

    arguments: dict[str, Any]
    settings: dict[str, Any]
    budget: TimeBudget

    def run_suite_tasks(
        self,
        suite: str,
        tasks: Sequence[str | Task],
        seed: int,
        options: Mapping[str, Any] | None = None,
    ) -> list[Result]:
        """Run `tasks` with the data sizes of `suite`. `options` override the model's own."""
        options = {**self.arguments.get("options", {}), **(options or {})}
        arguments: dict[str, Any] = self.arguments | {"options": options}
        return [*run(suite=suite, task=tasks, seed=seed, **arguments, **self.settings)]

    def run_tasks(self, submitted: Sequence[Result], seed: int | None = None) -> list[Result]:
        """Return a new result for each submitted one, with `seed` or else the submitted seed."""
        groups, reruns = defaultdict(list), dict[object, Result]()
        for result in submitted:
            groups[_get_run_key(result)].append(result.task)
        for (suite, submitted_seed), tasks in groups.items():
            run_seed = submitted_seed if seed is None else seed
            results = self.run_suite_tasks(str(suite), tasks, run_seed)
            reruns |= {((suite, submitted_seed), result.task): result for result in results}
        for result in submitted:
            if (_get_run_key(result), result.task) not in reruns:
                raise InputError(f"{result.task}: the model has no role for it")
        return [reruns[_get_run_key(result), result.task] for result in submitted]

    def rerun_pairs(self, submitted: Sequence[Result]) -> list[RerunPair]:
        """Pair each result with its rerun, in order, until the budget is spent."""
        batches = self.budget.iter_batches(submitted)
        return [
            pair for batch in batches for pair in zip(batch, self.run_tasks(batch), strict=True)
        ]

    def compute_fresh_skills(self, submitted: Sequence[Result]) -> list[float]:
        """Return skills on a new seed, until the budget is spent. A failure counts as 0."""
        seed = _system_rng.randrange(2**20, 2**32)
        batches = self.budget.iter_batches(submitted)
        return [result.skill or 0.0 for batch in batches for result in self.run_tasks(batch, seed)]


def drop_missing_data(pairs: list[RerunPair]) -> list[RerunPair]:
    """Return the pairs whose dataset is on this machine."""
    return [(submitted, rerun) for submitted, rerun in pairs if rerun.status != "no-data"]


def _is_memorized(result: Result, fresh_skills: np.ndarray) -> bool:
    threshold = max(
        fresh_skills.max() + _MIN_SKILL_EXCESS,
        fresh_skills.mean() + _OUTLIER_STANDARD_DEVIATIONS * fresh_skills.std(ddof=1),
    )
    return bool((result.skill or 0) > threshold)


class SampleCheck:
    """Reruns a random sample of `leaderboards`, in stages, and records what each stage covered.

    Attributes:
        pairs: Each scored result that was run, with its rerun, including those without data.
        fresh_seeds: The tasks that were run on a fresh seed.
        unchecked: A description of each planned check that the budget left unfinished.
        unresolved: A description of each suspicious outcome whose follow-up it left unfinished.
    """

    def __init__(self, leaderboards: Sequence[list[Result]], rerunner: Rerunner) -> None:
        self._leaderboards, self._rerunner = leaderboards, rerunner
        self.scored = _shuffle_scored_results(leaderboards)
        self.pairs: list[RerunPair] = []
        self.fresh_seeds: list[str] = []
        self.unchecked: list[str] = []
        self.unresolved: list[str] = []

    @property
    def pairs_with_data(self) -> list[RerunPair]:
        return drop_missing_data(self.pairs)

    def _exclude_rerun(self, results: list[Result]) -> list[Result]:
        rerun_ids = {id(submitted) for submitted, _ in self.pairs}
        return [result for result in results if id(result) not in rerun_ids]

    def _record_unchecked(self, check: str, finished_count: int, planned_count: int) -> None:
        if finished_count < planned_count:
            planned = format_count(planned_count, "task")
            self.unchecked.append(f"{check} of {planned_count - finished_count} of {planned}")

    def rerun_scored(self, sample_size: int) -> list[str]:
        """Extend the sample to `sample_size` tasks, or more if inconclusive. Return mismatches."""
        self.pairs += self._rerunner.rerun_pairs(self._exclude_rerun(self.scored[:sample_size]))
        if not find_rerun_mismatches(self.pairs_with_data):
            for key, count in count_additional_reruns(self.pairs_with_data).items():
                remaining = self._exclude_rerun(self.scored)
                additional = [r for r in remaining if get_leaderboard_key(r) == key][:count]
                self.pairs += self._rerunner.rerun_pairs(additional)
                if self._exclude_rerun(additional):
                    title = format_leaderboard_title(key.domain, key.kind)
                    self.unresolved.append(f"{title}: a loss differs from its rerun's")
        return find_rerun_mismatches(self.pairs_with_data)

    def check_failed_baselines(self, stub_rerunner: Rerunner, sample_size: int) -> list[str]:
        """Recompute the baselines of up to `sample_size` failed tasks, and return mismatches."""
        failed = [r for results in self._leaderboards for r in results if r.status == "failed"]
        failed = _system_rng.sample(failed, min(sample_size, len(failed)))
        pairs = stub_rerunner.rerun_pairs(failed)
        self._record_unchecked("after a failure, the baseline", len(pairs), len(failed))
        return find_rerun_mismatches(drop_missing_data(pairs))

    def detect_memorization(self) -> list[str]:
        """Describe each task whose submitted skill is an outlier among those with fresh seeds.

        A task gets `_EXTRA_SEED_COUNT` more seeds only if its skill drops on the first.
        """
        # Another seed gives other data only where the data is generated.
        generated = [r for r, _ in self.pairs_with_data if r.folds[0].test_side != "recorded"]
        generated = generated[:DEFAULT_SAMPLE_SIZE]
        tested = list(zip(generated, self._rerunner.compute_fresh_skills(generated), strict=False))
        self.fresh_seeds = sorted(result.task for result, _ in tested)
        self._record_unchecked("the memorization test", len(tested), len(generated))
        suspects = [r for r, skill in tested if (r.skill or 0) - skill > _SUSPICIOUS_SKILL_DROP]
        by_seed = [self._rerunner.compute_fresh_skills(suspects) for _ in range(_EXTRA_SEED_COUNT)]
        by_suspect = np.array(list(zip(*by_seed, strict=False)))
        self.unresolved += [
            f"{result.task}: its skill drops on a fresh seed"
            for result in suspects[len(by_suspect) :]
        ]
        return [
            f"{result.task}: its skill is {result.skill:.2f} on the public data, but at most "
            f"{skills.max():.2f} on fresh seeds. It may have memorised the test data."
            for result, skills in zip(suspects, by_suspect, strict=False)
            if _is_memorized(result, skills)
        ]

    def record_missing_reruns(self, sample_size: int) -> None:
        """Record the sampled tasks that were not rerun, and the leaderboards without any rerun."""
        sampled = self.scored[:sample_size]
        missing = self._exclude_rerun(sampled)
        self._record_unchecked("the rerun", len(sampled) - len(missing), len(sampled))
        covered_keys = {get_leaderboard_key(submitted) for submitted, _ in self.pairs}
        self.unchecked += [
            f"every score of {format_leaderboard_title(key.domain, key.kind)}, seed {key.seed}"
            for key in dict.fromkeys(map(get_leaderboard_key, missing))
            if key not in covered_keys
        ]
