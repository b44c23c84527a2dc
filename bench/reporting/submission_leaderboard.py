"""The published leaderboard: rank eligibility, ranks with ties, and facts about each submission."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from bench.catalog import list_models
from bench.reporting.commitments import get_base_model, has_commitment
from bench.reporting.cost import Cost, compute_cost
from bench.reporting.eeg_groups import EegGroups
from bench.reporting.leaderboard import OVERALL, Cell, Leaderboard, Row
from bench.reporting.long_term import LongTermSummary
from bench.results.aggregation import score_results
from bench.results.collection import LeaderboardKey, get_leaderboard_key
from bench.results.leaderboard_sweep import ScalingSummary, get_scaling_summary
from bench.results.ranking import compute_rankings, compute_win_rates
from bench.results.schema import Result
from bench.results.score import Score, compute_paired_intervals
from bench.results.weights import compute_task_weights, select_counted
from bench.spec.suites import find_suite_selector
from bench.submissions.eligibility import (
    RANKED_SUITES,
    describe_missing_tasks,
    list_ineligibility_reasons,
    list_ranked_tasks,
)
from bench.submissions.reader import Submission

MODEL_TYPES = {
    "pretrained": "Its card declares pretrained weights.",
    "zero-shot": "It is not fitted on the training split, and reads only its context.",
    "fitted": "It, or a probe on it, is fitted on each task's training split.",
    "classical": "It has no pretrained weights, and no fit that depends on a random seed.",
    "transductive": "A prediction may depend on the other unlabelled test items of its subject.",
}
"""The definition of each model type. A row can have several."""


@dataclass(eq=False)
class SubmissionRow(Row):
    """A submission's row on one leaderboard."""

    submission: Submission
    ineligibility_reasons: list[str]
    """Why it has no rank in any column, regardless of how many tasks it has."""
    missing_task_reasons: list[str]
    """Why it has no overall score. Empty if it has every ranked task."""
    is_comparable: bool = True
    """Whether it was scored on the same data as the other rows."""
    win_rate: Score | None = None
    """The fraction of the other ranked rows that it exceeds on a unit, averaged over units."""
    base_row: "SubmissionRow | None" = None
    """With a commitment: the same model's row without one, if both or neither are ranked."""

    @property
    def rank(self) -> int | None:
        return self.cells[OVERALL].rank

    @cached_property
    def model_types(self) -> list[str]:
        """The keys of `MODEL_TYPES` that apply. The oracle has none."""
        if self.submission.manifest.built_in == "oracle":
            return []
        card = self.submission.manifest.card
        is_pretrained = bool(card.pretraining_data or card.checkpoint)
        has_random_fit = any(result.random_fit for result in self.results.values())
        applies = {
            "pretrained": is_pretrained,
            "zero-shot": not self.is_fitted,
            "fitted": self.is_fitted,
            "classical": card.pretraining_data == () and not (is_pretrained or has_random_fit),
            "transductive": self.is_transductive,
        }
        return [name for name in MODEL_TYPES if applies[name]]

    @cached_property
    def _counted_results(self) -> list[Result]:
        """The results behind the overall score. Empty if any is missing."""
        return select_counted(self.results.values()) if self.cells[OVERALL].score else []

    @cached_property
    def gap_results(self) -> list[Result]:
        """The results behind `gap`. Outside groups, most shifts have a reverse that cancels."""
        return [
            result
            for result in self._counted_results
            if result.task_group or ((result.series or not result.level) and not result.switch)
        ]

    @cached_property
    def gap(self) -> Score | None:
        """The mean gap. None if any of `gap_results` failed or has no in-distribution split."""
        results = self.gap_results
        score = score_results(results, "gap")
        intervals = [result.gap_ci for result in results]
        if score is None or score.independent or None in intervals:
            return score
        # Units that share an in-distribution term cannot be resampled. Averaging the tasks' bounds
        # assumes perfectly correlated tasks, which gives the widest interval.
        weights = list(compute_task_weights(results).values())
        low, high = np.average(np.array(intervals), axis=0, weights=weights).tolist()
        return replace(score, interval=(low, high))

    @cached_property
    def horizon(self) -> Score | None:
        """The mean valid prediction time, in steps."""
        return score_results(self._counted_results, "vpt")

    @property
    def censored_task_count(self) -> int:
        """The number of tasks in `horizon` with a forecast that is valid until its last step."""
        return sum(bool(result.vpt_censored) for result in self._counted_results)

    @cached_property
    def scaling(self) -> ScalingSummary | None:
        """The exponent of the sweep that this leaderboard prescribes, if one was submitted."""
        key = get_leaderboard_key(next(iter(self.results.values())))
        return get_scaling_summary(self.submission.studies, key)

    @property
    def parameter_count(self) -> int:
        counts = (result.provenance.trained_parameters or 0 for result in self.results.values())
        return self.submission.manifest.card.size or max(counts)

    @cached_property
    def cost(self) -> Cost | None:
        return compute_cost(self.results.values())


def _rank_cells(cells: Mapping[SubmissionRow, Cell], lower_bounds: np.ndarray) -> None:
    """Fill in the ranks and ties of `cells`. `lower_bounds` is as in `compute_rankings`."""
    rows, means = list(cells), [cell.score.mean for cell in cells.values() if cell.score]
    rankings = compute_rankings(means, lower_bounds)
    for cell, ranking in zip(cells.values(), rankings, strict=True):
        tied_indices = sorted(ranking.tied_indices, key=lambda index: rankings[index].rank)
        cell.rank, cell.significance_rank = ranking.rank, ranking.significance_rank
        cell.tied_rows = [rows[index] for index in tied_indices]
        cell.tied_ranks = [rankings[index].rank for index in tied_indices]


@cache
def _list_built_in_models(suite: str, domain: str, kind: str) -> list[str]:
    cards = list_models(suite=suite, domain=domain, kind=kind)
    return [card["name"] for card in cards if card["name"] != "oracle"]


class SubmissionLeaderboard(Leaderboard[SubmissionRow]):
    """A leaderboard over all ranked tasks of a suite, with its rows sorted by rank, then skill.

    Args:
        key: The domain, task kind, suite, suite version and seed.
        submissions: The submissions that have results for `key`.

    Attributes:
        paired_intervals: For each column, its comparable and complete rows, and the confidence
            intervals of their skill differences with shape (first row, second row, 2).
    """

    def __init__(self, key: LeaderboardKey, submissions: Sequence[Submission]) -> None:
        rows = [
            SubmissionRow(
                name=submission.name,
                results={result.task: result for result in submission.leaderboards[key]},
                submission=submission,
                ineligibility_reasons=list_ineligibility_reasons(submission, key),
                missing_task_reasons=describe_missing_tasks(submission, key),
            )
            for submission in submissions
        ]
        # The tasks of a suite that this release lacks are known only from its results.
        task_columns: dict[str, tuple[str | None, str | None]] = {
            task.name: (task.level, task.shift) for task in list_ranked_tasks(key)
        } or {
            result.task: (result.level, result.shift)
            for result in select_counted(r for row in rows for r in row.results.values())
        }
        super().__init__(rows, task_columns)
        self.key = key
        self.paired_intervals: dict[str, tuple[list[SubmissionRow], np.ndarray]] = {}
        self._mark_incomparable_rows()
        for column in self.columns:
            self._assign_ranks(column)
        self.rows.sort(key=lambda row: row.name)
        self.rows = sorted(self.list_rows_by_skill(), key=lambda row: row.rank or math.inf)
        self._assign_win_rates()
        self._assign_base_rows()

    def _mark_incomparable_rows(self) -> None:
        """Exclude rows whose data differs from the majority's, as after a remote archive changed.

        Among equally frequent data fingerprints, the oldest is the reference.
        """
        pairs = sorted(
            ((row, result) for row in self.rows for result in row.results.values()),
            key=lambda pair: pair[1].provenance.created,
        )
        results = [result for _, result in pairs]
        counts = Counter((result.task, result.provenance.data) for result in results)
        results.sort(key=lambda result: -counts[result.task, result.provenance.data])
        reference_results = {result.task: result for result in reversed(results)}
        for row, result in pairs:
            if row.is_comparable and not result.same_data(reference_results[result.task]):
                row.is_comparable = False
                row.ineligibility_reasons.append(
                    f"its data for {result.task} differs from that of the other submissions"
                )

    def _assign_ranks(self, column: str) -> None:
        scores = {
            row: score
            for row in self.rows
            if row.is_comparable and (score := row.cells[column].score)
        }
        rows, intervals = list(scores), compute_paired_intervals(list(scores.values()))
        self.paired_intervals[column] = rows, intervals
        is_eligible = np.array([not row.ineligibility_reasons for row in rows], bool)
        cells = {row: row.cells[column] for row in rows if not row.ineligibility_reasons}
        _rank_cells(cells, intervals[is_eligible][:, is_eligible, 0])

    def _assign_win_rates(self) -> None:
        scores = {row: score for row in self.ranked_rows if (score := row.cells[OVERALL].score)}
        for row, win_rate in zip(scores, compute_win_rates(list(scores.values())), strict=False):
            row.win_rate = win_rate

    def _assign_base_rows(self) -> None:
        for row in self.rows:
            candidates = (
                other
                for other in self.rows
                if not has_commitment(other.submission)
                and get_base_model(other.submission) == get_base_model(row.submission)
                and bool(other.rank) == bool(row.rank)
            )
            row.base_row = next(candidates, None) if has_commitment(row.submission) else None

    def rank_task(self, task_name: str) -> dict[SubmissionRow, Cell]:
        """Rank the eligible rows on one task, and return their cells in that order.

        With too few units for a paired interval, two rows are tied if their intervals overlap.
        """
        scores = {
            row: score
            for row in self.rows
            if not row.ineligibility_reasons
            and (score := score_results(row.list_available_results([task_name])))
        }
        if not scores:
            return {}
        lower_bounds = compute_paired_intervals(list(scores.values()))[..., 0]
        if np.isnan(lower_bounds).all():
            bounds = np.array([r.results[task_name].skill_ci or (np.nan,) * 2 for r in scores])
            lower_bounds = np.subtract.outer(bounds[:, 0], bounds[:, 1])
        cells = {row: Cell(score, 1, 1) for row, score in scores.items()}
        _rank_cells(cells, lower_bounds)
        return dict(sorted(cells.items(), key=lambda item: item[1].rank or 0))

    @property
    def ranked_rows(self) -> list[SubmissionRow]:
        """The rows that have an overall rank, in that order."""
        return [row for row in self.rows if row.rank]

    @cached_property
    def missing_built_in_models(self) -> list[str]:
        """The built-in models that support this current leaderboard, and have no rank on it."""
        key = self.key
        is_current = find_suite_selector(key.suite, key.suite_version) and not key.is_archived
        is_ranked = key.suite in RANKED_SUITES and key.seed == 0 and list_ranked_tasks(key)
        if not (is_current and is_ranked):
            return []
        names = {row.name for row in self.ranked_rows if row.submission.manifest.built_in}
        supported_names = _list_built_in_models(str(key.suite), key.domain, key.kind)
        return [name for name in supported_names if name not in names]

    @cached_property
    def long_term(self) -> LongTermSummary | None:
        """The long-term metrics and the fidelity of each row. None if no row has any."""
        return LongTermSummary.from_leaderboard(self)

    @cached_property
    def eeg_groups(self) -> EegGroups:
        """The profile of each ranked EEG group, and the unranked tasks in groups."""
        return EegGroups.from_leaderboard(self)

    def get_cost_sort_key(self, row: SubmissionRow) -> float | None:
        """Return the row's seconds, unless they are not normalized and another row's are."""
        has_normalized = any(other.cost and other.cost.is_normalized for other in self.rows)
        return row.cost.seconds if row.cost and row.cost.is_normalized == has_normalized else None

    def count_incomparable_costs(self) -> int:
        """Return the number of ranked rows without a cost sort key."""
        return sum(self.get_cost_sort_key(row) is None for row in self.ranked_rows)

    def list_ranked_rows(self, column: str) -> list[SubmissionRow]:
        """Return the rows that have a rank in `column`, in that order."""
        return [row for row in self.list_rows_by_skill(column) if row.cells[column].rank]
