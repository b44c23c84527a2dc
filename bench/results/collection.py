"""`Results`: a list of results with scores over tasks, and the key that groups comparable ones."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from bench.errors import InputError
from bench.metrics.registry import METRICS
from bench.results.aggregation import score_folds, score_selected_folds
from bench.results.custom_metrics import list_custom_metrics, score_custom_metric
from bench.results.long_term import LONG_TERM_METRICS, score_long_term, select_rollouts
from bench.results.profile import OVERALL, ProfileScores, fill_references, score_profile
from bench.results.schema import FoldResult, Result
from bench.results.score import Score
from bench.results.weights import select_counted
from bench.spec.kinds import DOMAINS, KINDS
from bench.spec.levels import LEVELS
from bench.spec.suite import CONTEXT_SEPARATOR
from bench.spec.suites import find_suite_selector, get_leaderboard_version, is_archived
from bench.utils.text import match_choice

if TYPE_CHECKING:
    import pandas as pd

SCORED_METRICS = (
    *(name for name, metric in METRICS.items() if metric.aggregation == "mean"),
    *(name for name in LONG_TERM_METRICS if name not in METRICS),
)
FOLD_GROUPS: dict[str, Callable[[Result, FoldResult], bool]] = {
    "all": lambda result, _: not result.apart,
    "chaotic test side": lambda result, fold: not result.apart and fold.test_side == "chaotic",
    "periodic test side": lambda result, fold: (
        not result.apart and fold.test_side.endswith("periodic")
    ),
    "plain tasks": lambda result, _: not result.apart and not result.switch,
    "switch tasks": lambda result, _: not result.apart and result.switch,
    "mirror controls": lambda result, _: result.control,
}


class LeaderboardKey(NamedTuple):
    """Identifies a leaderboard. Only results with the same key are compared."""

    domain: str
    kind: str
    suite: str | None
    suite_version: int | None
    """The earliest version of the suite that has the same tasks in `domain`."""
    seed: int

    @property
    def is_archived(self) -> bool:
        """Whether a later version of the built-in suite has other tasks in `domain`."""
        return is_archived(self.suite, self.suite_version, self.domain)


def get_leaderboard_key(result: Result) -> LeaderboardKey:
    """Return the key of the leaderboard to which `result` belongs."""
    version = get_leaderboard_version(result.suite, result.suite_version, result.domain)
    return LeaderboardKey(result.domain, result.kind, result.suite, version, result.seed)


def format_suites_and_seeds(keys: Iterable[LeaderboardKey]) -> str:
    """Return the values of `suite` and `seed` that select `keys`, as in 'core-v1 (seed 0)'."""
    selectors = {
        (find_suite_selector(key.suite, key.suite_version) or key.suite or "own tasks", key.seed)
        for key in keys
    }
    return ", ".join(f"{suite} (seed {seed})" for suite, seed in sorted(selectors))


def _filter_by_level(results: list[Result], level: str | None) -> list[Result]:
    level = level and match_choice("level", level, LEVELS)
    return [result for result in results if level in (None, result.level)]


def _select_group(results: list[Result], task_group: str) -> list[Result]:
    """Return the ranked results of `task_group` or, if it has none, all its results."""
    groups = list(dict.fromkeys(result.task_group for result in results if result.task_group))
    if not groups:
        raise InputError(f"task_group: the results have no task groups; got '{task_group}'.")
    task_group = match_choice("task_group", task_group, groups)
    members = [result for result in results if result.task_group == task_group]
    return select_counted(members) or members


def _select_folds(result: Result, group: str) -> Result:
    """Restrict `result` to the folds in `group`. Its fidelity is kept only if all folds are."""
    folds = [fold for fold in result.folds if FOLD_GROUPS[group](result, fold)]
    if len(folds) == len(result.folds):
        return result
    return result.model_copy(update={"folds": folds, "fidelity": None})


@dataclass(frozen=True)
class CurvePoint:
    """One task of a series of graded shifts.

    Attributes:
        task: The task's name.
        severity: The size of the shift at the task's level.
        loss: The out-of-distribution loss.
    """

    task: str
    severity: float
    loss: Score


class Results(list[Result]):
    """A list with one `Result` for each model and task.

    A score never mixes domains or kinds. It covers the model's first pair in `boards`; select
    another with `board`, as in `results.board("eeg", "decode").score()`.
    """

    @property
    def boards(self) -> list[tuple[str, str]]:
        """The (domain, kind) pairs that have results, in display order."""
        present = {(result.domain, result.kind) for result in self}
        return [(domain, kind) for domain in DOMAINS for kind in KINDS if (domain, kind) in present]

    def board(self, domain: str, kind: str) -> "Results":
        """Select the results of one domain and task kind.

        Args:
            domain: Such as "dynamics" or "eeg".
            kind: Such as "forecast" or "decode".

        Returns:
            The matching results.

        Raises:
            InputError: If a name is unknown, or no result matches.
        """
        requested = match_choice("domain", domain, DOMAINS), match_choice("kind", kind, KINDS)
        if requested not in self.boards:
            raise InputError(f"there is no {kind} result in the domain {domain}.")
        return Results(result for result in self if (result.domain, result.kind) == requested)

    @property
    def models(self) -> list[str]:
        """The model names, in order of first occurrence."""
        return list(dict.fromkeys(result.model for result in self))

    @property
    def levels(self) -> list[str]:
        """The shift levels that have results, in display order."""
        return [level for level in LEVELS if any(result.level == level for result in self)]

    def to_frame(self) -> "pd.DataFrame":
        """Convert the results to a table.

        Returns:
            One row per result, without `folds` and `provenance`. Nested fields become columns
            such as `fidelity.distance`, `fidelity.ends_on.test` and `severity.noise`. A custom
            metric has `custom_metrics.NAME.value` and `custom_metrics.NAME.interval`.
        """
        import pandas as pd

        details = {"__all__": {"fingerprint", "by_system"}}
        excluded: dict[str, Any] = {"folds": True, "provenance": True, "custom_metrics": details}
        return pd.json_normalize([result.model_dump(exclude=excluded) for result in self])

    def _select_results(self, model: str | None) -> list[Result]:
        if model is None and len(self.models) > 1:
            raise InputError(f"name one of the models: {', '.join(self.models)}.")
        model = match_choice("model", model or self.models[0], self.models)
        results = Results(result for result in self if result.model == model)
        results = results.board(*results.boards[0])
        keys = {get_leaderboard_key(result) for result in results if result.has_built_in_task}
        settings = {(r.seed, (r.suite or "").partition(CONTEXT_SEPARATOR)[2]) for r in results}
        if len(keys) > 1 or len(settings) > 1:
            runs = format_suites_and_seeds(map(get_leaderboard_key, results))
            raise InputError(
                f"a score covers one suite and one seed; {model} has results of "
                f"{runs}. Pass suite or seed to load_results."
            )
        return fill_references(results)

    def _exclude_overlap(self, results: list[Result], model: str | None) -> list[Result]:
        """Remove the tasks whose test data `model` was pretrained on, if a model is given."""
        if model is None:
            return results
        model = match_choice("without_overlap", model, self.models)
        excluded = {r.task for r in self if r.model == model and r.pretraining_overlap}
        return [result for result in results if result.task not in excluded]

    def score(
        self,
        model: str | None = None,
        figure: str = "skill",
        *,
        level: str | None = None,
        group: str = "all",
        without_overlap: str | None = None,
    ) -> Score | None:
        """Average a metric within each system or subject, and then over them.

        If the model has results in task groups, only those count. On dynamics the levels weigh
        equally, and on EEG the groups. A failed task counts as the worst loss. Subtract two models'
        scores for their paired difference.

        Args:
            model: The model's name. It may be omitted if there is only one.
            figure: The metric's name, such as "skill", "loss_ood", "regret", "vpt" or "auroc_ood",
                or that of a custom metric, whose score is None if any task failed.
                A long-term metric, such as "hellinger" or "hellinger_floor", covers only the tasks
                with a rollout. "fidelity.distance", "fidelity.floor" and the fractions such as
                "fidelity.ends_on.test" have no interval if a task has several folds.
            level: A shift level to which the tasks are restricted.
            group: "all" (the ranked tasks), "chaotic test side", "periodic test side",
                "plain tasks", "switch tasks" or "mirror controls".
            without_overlap: A model's name. The tasks that overlap its pretraining data are
                omitted. Give the same name for every model that you compare.

        Returns:
            The score, with its `mean` and 95% `interval`. None if no fold is selected, a selected
            fold lacks the metric, or the dataset of a ranked task is missing.

        Raises:
            InputError: If a name is unknown, `model` is ambiguous, or `figure` is a gap.
        """
        if figure in METRICS and METRICS[figure].aggregation == "by direction":
            raise InputError(
                f"figure='{figure}' cannot be averaged: a gap cancels against its reverse. Use "
                "gaps(), which groups by direction."
            )
        custom_metrics = list_custom_metrics(self)
        metric = match_choice("figure", figure, [*SCORED_METRICS, *custom_metrics])
        group = match_choice("group", group, FOLD_GROUPS)
        results = self._select_results(model)
        controls = [result for result in results if result.control]
        results = _filter_by_level([*select_counted(results), *controls], level)
        results = self._exclude_overlap(results, without_overlap)
        if any(result.status == "no-data" and not result.apart for result in results):
            return None
        results = [subset for result in results if (subset := _select_folds(result, group)).folds]
        if metric not in SCORED_METRICS:
            return score_custom_metric(results, custom_metrics[metric])
        if metric in LONG_TERM_METRICS:
            is_fidelity = metric not in METRICS
            return score_long_term(results if is_fidelity else select_rollouts(results), metric)
        return score_selected_folds(results, metric)

    def profile(
        self,
        model: str | None = None,
        *,
        task_group: str | None = None,
        without_overlap: str | None = None,
    ) -> dict[str, ProfileScores]:
        """Compute the skill at each level, beside the reference skill on the same test samples.

        The scores have the weights of `score`, and are dimensionless: skill is 1 for a perfect
        prediction, and 0 for chance or, in a forecasting group, for the target's mean. A level's
        reference covers exactly the groups that have that level. On EEG these differ between
        levels, so compare levels by their `change`. A failed task counts as the worst loss, and
        keeps the reference of its group's other tasks.

        Args:
            model: The model's name. It may be omitted if there is only one.
            task_group: A group to whose ranked tasks the profile is restricted. If it has none,
                all its tasks are used.
            without_overlap: As in `score`.

        Returns:
            For each level, from the nearest to the farthest, and then for "all", the overall
            score: the `skill`, the `reference` and their paired difference `change`, each with a
            `mean` and a 95% `interval`. The last two are None outside task groups, or if the model
            failed on every task of a group. A level is omitted, and so is "all", if one of its
            datasets is missing.

        Raises:
            InputError: If a name is unknown, or `model` is ambiguous.

        Examples:
            >>> results = bench.run("parrot", suite="quick", domain="dynamics")
            >>> change = results.profile()["attractor"].change
            >>> print(change.mean, change.interval)
        """
        results = self._select_results(model)
        counted = (
            select_counted(results) if task_group is None else _select_group(results, task_group)
        )
        counted = self._exclude_overlap(counted, without_overlap)
        subsets = {level: _filter_by_level(counted, level) for level in LEVELS} | {OVERALL: counted}
        return {
            column: scores
            for column, subset in subsets.items()
            if all(result.folds for result in subset) and (scores := score_profile(subset))
        }

    def gain(self, model: str | None = None, *, level: str | None = None) -> Score | None:
        """Compute the paired skill gain from a commitment, in a run with `compare=True`.

        Args:
            model: The name of a model with a commitment. It may be omitted if there is only one.
            level: A shift level to which the tasks are restricted.

        Returns:
            The model's skill minus its skill without the commitment, or None if either is None.

        Raises:
            InputError: If a name is unknown or ambiguous, or the run lacks the base model.
        """
        base_models = {
            result.model: result.provenance.card.name
            for result in self
            if result.features or result.label_map
        }
        if model is None and len(base_models) != 1:
            raise InputError(f"name one model with a commitment; found {len(base_models)}.")
        model = match_choice(
            "model with a commitment", model or next(iter(base_models)), base_models
        )
        score = self.score(model, level=level)
        base_score = self.score(base_models[model], level=level)
        return score - base_score if score and base_score else None

    def gaps(self, model: str | None = None, *, level: str) -> dict[str, Score | None]:
        """Average the generalization gap by direction, over ranked tasks without a switch.

        Args:
            model: The model's name. It may be omitted if there is only one.
            level: A shift level whose tasks run in both directions: "attractor" or "regime".

        Returns:
            The score by direction, such as "chaotic to periodic"; None where a task failed. Task
            groups have no entry, since they run in one direction: see `profile`.

        Raises:
            InputError: If a name is unknown, or `model` is ambiguous.
        """
        by_direction = defaultdict(list)
        for result in _filter_by_level(self._select_results(model), level):
            for fold in result.folds:
                if fold.direction and not (result.switch or result.apart):
                    by_direction[fold.direction].append([fold])
        return {
            direction: score_folds(folds, "gap")
            for direction, folds in sorted(by_direction.items())
        }

    def curves(self, model: str | None = None) -> dict[str, list[CurvePoint]]:
        """Collect the out-of-distribution loss against severity, for each series of graded shifts.

        Args:
            model: The model's name. It may be omitted if there is only one.

        Returns:
            The points of each series, in order of increasing severity.

        Raises:
            InputError: If `model` is unknown or ambiguous.
        """
        curves = defaultdict(list)
        for result in self._select_results(model):
            if result.series and result.severity and result.level:
                severity = result.severity.get_value(result.level)
                loss = score_folds([result.folds], "loss_ood")
                if severity is not None and loss:
                    curves[result.series].append(CurvePoint(result.task, severity, loss))
        return {
            series: sorted(points, key=lambda point: point.severity)
            for series, points in curves.items()
        }
