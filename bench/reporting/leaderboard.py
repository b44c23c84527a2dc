"""The table of skill by model and column that the console, the report and the site all show."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, TypeVar

from bench.results.aggregation import score_results
from bench.results.profile import OVERALL as OVERALL
from bench.results.profile import fill_references, is_zero_shot, score_profile
from bench.results.schema import Result
from bench.results.score import Score
from bench.results.weights import compute_task_weights, is_eeg_group, select_counted
from bench.spec.levels import LEVELS, SHIFTS

REFERENCE = "reference"
LEVEL_AXIS = (REFERENCE, *LEVELS)
"""The order of a profile, from no shift to the farthest."""

_MIN_SUSPICIOUS_CHANGE = 0.05  # a periodic source can make a context slightly easier


@dataclass(eq=False)
class Cell:
    """The skill of one model over the tasks of one column."""

    score: Score | None
    """None unless the model has every task, since means over different tasks are not comparable."""
    task_count: int
    expected_task_count: int
    reference: Score | None = None
    """In task groups: the skill on the same test samples, with the target as the source."""
    change: Score | None = None
    """The paired difference `score` − `reference`."""
    rank: int | None = None
    """1 + the number of eligible rows with a higher score. Only submissions have one."""
    tied_rows: list["Row"] = field(default_factory=list)
    """The other eligible rows whose score does not differ significantly."""
    tied_ranks: list[int] = field(default_factory=list)
    """The ranks of `tied_rows`, in ascending order."""
    significance_rank: int | None = None
    """1 + the number of eligible rows that are significantly better."""

    @property
    def is_tied(self) -> bool:
        return bool(self.tied_rows)


@dataclass(eq=False)
class Row:
    """One model's results by task name, and its cells by column name."""

    name: str
    results: dict[str, Result]
    cells: dict[str, Cell] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self.results = {result.task: result for result in fill_references(self.results.values())}

    def list_available_results(self, task_names: Sequence[str]) -> list[Result]:
        """Return the results of those of `task_names` that were run, and whose data was found."""
        results = map(self.results.get, task_names)
        return [result for result in results if result and result.status != "no-data"]

    def list_complete_results(self, task_names: Sequence[str]) -> list[Result]:
        """Return the results of `task_names`, or an empty list if any is missing."""
        results = self.list_available_results(task_names)
        return results if len(results) == len(task_names) else []

    def compute_cell(self, task_names: Sequence[str]) -> Cell:
        """Aggregate the results of `task_names`. The cell has no score if any is missing."""
        counts = len(self.list_available_results(task_names)), len(task_names)
        if scores := score_profile(self.list_complete_results(task_names)):
            return Cell(scores.skill, *counts, scores.reference, scores.change)
        return Cell(None, *counts)

    @property
    def shared_reference(self) -> Score | None:
        """The reference skill if it is that of every level with a score, as in a built-in suite."""
        first, *others = [
            cell.reference for name, cell in self.cells.items() if name in LEVELS and cell.score
        ] or [None]
        return first if all(other == first for other in others) else None

    @property
    def pretraining_overlap(self) -> list[str]:
        """The test datasets that the model card lists as pretraining data."""
        results = self.results.values()
        return sorted({name for result in results for name in result.pretraining_overlap})

    @property
    def failure_count(self) -> int:
        return sum(result.status == "failed" for result in self.results.values())

    @property
    def is_fitted(self) -> bool:
        return any(result.fitted for result in self.results.values())

    @property
    def is_transductive(self) -> bool:
        return any(result.transductive for result in self.results.values())

    @property
    def is_external(self) -> bool:
        return any(result.external for result in self.results.values())

    @property
    def is_unranked(self) -> bool:
        """Whether the model itself is excluded from ranking, as the oracle is."""
        return any(not (result.ranked or result.apart) for result in self.results.values())

    @property
    def uses_true_system(self) -> bool:
        return any(result.uses_true_system for result in self.results.values())

    @cached_property
    def has_weak_reference(self) -> bool:
        """Whether the skill at some level significantly exceeds the reference skill.

        An adapter can recognize the reference and forecast it badly, which inflates every change.
        """
        results = [result for result in select_counted(self.results.values()) if result.task_group]
        changes = (
            score_results([result for result in results if result.level == level], "skill_change")
            for level in {result.level for result in results}
        )
        return any(c and c.interval and c.interval[0] > _MIN_SUSPICIOUS_CHANGE for c in changes)

    def list_caveats(self) -> list[str]:
        """Return a sentence for each property that makes the scores less comparable."""
        overlap = ", ".join(self.pretraining_overlap)
        caveats = {
            f"† {self.name} was pretrained on test data: {overlap}.": bool(overlap),
            f"{self.name} is transductive: a prediction may depend on other test items.": (
                self.is_transductive
            ),
            f"{self.name} is external, and is not ranked: its predictions were made outside the "
            "harness, which cannot check what data they used.": self.is_external,
            f"{self.name} uses knowledge of the true system.": self.uses_true_system,
            f"{self.name} scores better under a shift than on the reference, so its changes do "
            "not measure robustness.": self.has_weak_reference,
        }
        return [caveat for caveat, applies in caveats.items() if applies]


RowT = TypeVar("RowT", bound=Row)


def build_rows(results: Iterable[Result]) -> list[Row]:
    """Group `results` into one row per model, in order of first appearance."""
    by_model: dict[str, dict[str, Result]] = {}
    for result in results:
        by_model.setdefault(result.model, {})[result.task] = result
    return [Row(model, model_results) for model, model_results in by_model.items()]


class Leaderboard(Generic[RowT]):
    """The mean skill of several models on one domain and task kind, overall and by task subset.

    Args:
        rows: One row per model. Their cells are filled in.
        task_columns: For each task name that counts, the level and shift columns that include it.

    Attributes:
        rows: The rows, in the order given.
        columns: The task names of `OVERALL`, and then of each level and shift that has any.
            Zero-shot tasks have no shift, and so have none of those. The `overlap_columns` follow.
        overlap_columns: For each row whose pretraining data overlaps some of the tasks, but not
            all, the column of the other tasks. Every row is scored in that column.
        has_groups: Whether the tasks are in groups, so that the cells have a reference.
        has_eeg_groups: Whether those are EEG groups, whose profile is the change.
        is_zero_shot: Whether all tasks are zero-shot.
    """

    def __init__(
        self, rows: Sequence[RowT], task_columns: Mapping[str, Collection[str | None]]
    ) -> None:
        self.rows = list(rows)
        results = [r for row in rows for r in row.results.values() if r.task in task_columns]
        self.has_groups = any(result.task_group for result in results)
        self.has_eeg_groups = any(map(is_eeg_group, results))
        self.is_zero_shot = bool(results) and all(map(is_zero_shot, results))
        self.columns = {OVERALL: list(task_columns)}
        for column in () if self.is_zero_shot else (*LEVELS, *SHIFTS):
            if task_names := [name for name in task_columns if column in task_columns[name]]:
                self.columns[column] = task_names
        self.overlap_columns: dict[Row, str] = {}
        self._add_overlap_columns()
        for row in self.rows:
            row.cells = {column: row.compute_cell(names) for column, names in self.columns.items()}

    def _add_overlap_columns(self) -> None:
        """Add one column for each distinct set of tasks that a row was not pretrained on."""
        titles, excluded = {}, defaultdict[str, set[str]](set)
        for row in self.rows:
            results = [row.results[name] for name in self.columns[OVERALL] if name in row.results]
            if names := sorted({name for result in results for name in result.pretraining_overlap}):
                titles[row] = f"without {', '.join(names)}"
                excluded[titles[row]] |= {r.task for r in results if r.pretraining_overlap}
        for row, title in titles.items():
            column = min(other for other in excluded if excluded[other] == excluded[title])
            if task_names := [
                name for name in self.columns[OVERALL] if name not in excluded[title]
            ]:
                self.columns[column], self.overlap_columns[row] = task_names, column

    @staticmethod
    def from_results(results: Sequence[Result]) -> "Leaderboard[Row]":
        """Build a leaderboard by level, over the tasks that count and that any model has."""
        task_columns = {result.task: [result.level] for result in select_counted(results)}
        return Leaderboard(build_rows(results), dict(sorted(task_columns.items())))

    @property
    def levels(self) -> list[str]:
        """The columns that are shift levels, from the nearest to the farthest."""
        return [column for column in self.columns if column in LEVELS]

    @property
    def overlap_free_columns(self) -> list[str]:
        """The distinct values of `overlap_columns`."""
        return list(dict.fromkeys(self.overlap_columns.values()))

    @cached_property
    def subject_weights(self) -> dict[str, float]:
        """On EEG, each subject's fraction of the overall score. Empty if no row has all tasks."""
        for row in self.rows:
            score, results = row.cells[OVERALL].score, self.list_results(row, OVERALL)
            if score and score.weights and results[0].domain.startswith("eeg"):
                total = sum(score.weights.values())
                return {subject: weight / total for subject, weight in score.weights.items()}
        return {}

    @cached_property
    def task_weights(self) -> dict[str, float]:
        """Each task's fraction of the overall score. Empty if no row has all tasks."""
        complete_results = (self.list_results(row, OVERALL) for row in self.rows)
        return compute_task_weights(next(filter(None, complete_results), []))

    def compute_weight(self, column: str) -> float | None:
        """Return the fraction of the overall score that the tasks of `column` have, if known."""
        weights = self.task_weights
        return sum(weights[name] for name in self.columns[column]) if weights else None

    def list_uncounted_tasks(self) -> list[str]:
        """Return the names of the tasks that have a result, and no weight in any score."""
        return sorted(
            {name for row in self.rows for name in row.results} - {*self.columns[OVERALL]}
        )

    def count_units(self) -> int:
        """Return the number of test systems or subjects in the tasks that count."""
        results = (
            r for row in self.rows for r in row.list_available_results(self.columns[OVERALL])
        )
        return len({fold.system for result in results for fold in result.folds})

    def list_results(self, row: Row, column: str) -> list[Result]:
        """Return the results of `row` in `column`, or an empty list if any task is missing."""
        return row.list_complete_results(self.columns[column])

    def list_rows_by_skill(self, column: str = OVERALL) -> list[RowT]:
        """Return the rows by descending skill in `column`, with incomplete rows last."""

        def get_sort_key(row: Row) -> float:
            score = row.cells[column].score
            return -score.mean if score else math.inf

        return sorted(self.rows, key=get_sort_key)

    def compute_deficits(self, column: str = OVERALL) -> dict[str, Score | None]:
        """Return each ranked row's skill in `column` minus the best row's, except for the best."""
        rows = [row for row in self.list_rows_by_skill(column) if not row.is_unranked]
        return {row.name: self.compute_difference(row, rows[0], column) for row in rows[1:]}

    def compute_difference(self, first: Row, second: Row, column: str = OVERALL) -> Score | None:
        """Return the paired skill difference `first` − `second` in `column`.

        Returns:
            None if either row is incomplete, or if the two were scored on different data.
        """
        first_score, second_score = first.cells[column].score, second.cells[column].score
        if not (first_score and second_score):
            return None
        results = self.list_results(first, column), self.list_results(second, column)
        return first_score - second_score if all(map(Result.same_data, *results)) else None
