"""`bench.load_results` and `bench.load_predictions`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from bench.errors import InputError
from bench.results.collection import LeaderboardKey, Results, format_suites_and_seeds
from bench.results.runs import OLDER_TASKS_SUFFIX, read_runs
from bench.results.schema import Result
from bench.results.store import ResultStore
from bench.spec.registry import match_task_names, parse_task
from bench.spec.suites import get_leaderboard_version, load_suite
from bench.submissions.reader import MANIFEST_FILE, read_submission
from bench.utils.text import format_suggestion, match_choice

if TYPE_CHECKING:
    import pandas as pd

    from bench.evaluators.base import FoldPredictions, SplitName


def load_results(
    path: str | Path = "runs", *, suite: str | None = None, seed: int | None = None
) -> Results:
    """Read the results of a run directory or of a submission. No model or dataset is needed.

    Args:
        path: A run directory, a file or directory below its `results`, or a submission directory.
        suite: Select only this suite, such as `core` or `core-v1`.
        seed: Select only the runs with this seed.

    Returns:
        The latest result of each model and task, sorted by leaderboard, model and task. `model` is
        the entry name, such as `mlp+size=64`, followed by a hash if the directory has current
        results of several versions of the model. A score covers one suite and one seed, so select
        them if a model has several.

    Raises:
        InputError: If `path` is neither a run nor a submission, a file is damaged, or no result
            matches.

    Examples:
        >>> bench.load_results("runs", suite="core").profile("parrot")["system"].change
    """
    directory = Path(path).expanduser()
    if (directory / MANIFEST_FILE).is_file():
        submission = read_submission(directory)
        leaderboards = {
            key: [result.model_copy(update={"model": submission.name}) for result in results]
            for key, results in submission.leaderboards.items()
        }
    else:
        runs = read_runs([directory], include_superseded=False)
        leaderboards = {key: list(results) for key, results in runs.leaderboards.items()}
    keys = _select_leaderboards(list(leaderboards), suite, seed, directory)
    return Results(result for key in keys for result in leaderboards[key])


def load_predictions(
    path: str | Path = "runs",
    *,
    model: str | None = None,
    task: str | None = None,
    split: str = "test",
    suite: str | None = None,
    seed: int | None = None,
) -> "pd.DataFrame":
    """Read the predictions of a run beside their truth. The model is not run.

    The truth is loaded again, so the task's dataset must be on this machine. Failed tasks and
    extrapolation tasks are omitted.

    Args:
        path: A run directory, or a file or directory below its `results`.
        model: Select only this model, by its name in `load_results`.
        task: Select only the tasks that match this name or glob pattern.
        split: `test` (out of distribution), `reference` (the refit, outside task groups),
            `in-distribution`, `rollout` or `free-run`.
        suite: As in `load_results`.
        seed: As in `load_results`.

    Returns:
        One row per test window or trial and training seed. All rows have `model`, `task`, `suite`,
        `seed` (of the training), `subject` (the system or subject of the fold), `trial` (an index
        within the subject), `truth` and `prediction`.

        In forecasting, `truth` and `prediction` are arrays `[horizon, channel]` of the scored
        channels, in the units of the data. `context` is `[time, channel]`, `quantiles` is
        `[horizon, channel, 9]` or None, and `sigma` `[channel]` normalizes the errors.

        In decoding, `truth` and `prediction` are class names, and `probabilities` is an array
        `[class]` in the order of the task's `labels`. For a continuous target they are numbers.
        Both have the `recording` and the `onset` in seconds, by which `trial` is ordered.

    Raises:
        InputError: If nothing matches, or the predictions or the data have changed since the run.

    Examples:
        >>> frame = bench.load_predictions("runs", model="riemann", task="sim-imagery")
        >>> (frame.truth == frame.prediction).groupby([frame.task, frame.subject]).mean()
    """
    import pandas as pd

    from bench.evaluators.base import SPLIT_NAMES

    split_name = cast("SplitName", match_choice("split", split, SPLIT_NAMES))
    directory = Path(path).expanduser()
    if (directory / MANIFEST_FILE).is_file():
        raise InputError(f"{directory} is a submission, which has no predictions. Name a run.")
    runs = read_runs([directory], include_superseded=False)
    keys = _select_leaderboards(list(runs.leaderboards), suite, seed, directory)
    selected = [(key, r.model, r.task) for key in keys for r in runs.leaderboards[key]]
    if model is not None:
        model = match_choice("model", model, dict.fromkeys(name for _, name, _ in selected))
        selected = [item for item in selected if item[1] == model]
    if task is not None:
        task_names = list(dict.fromkeys(name for _, _, name in selected))
        if not (matches := match_task_names(task, task_names)):
            hint = format_suggestion(task, task_names)
            raise InputError(f"task: no result in {directory} matches '{task}'. {hint}")
        selected = [item for item in selected if item[2] in matches]
    rows = [
        {"model": item[1]} | row
        for item in selected
        for row in _iter_rows(*runs.sources[item], split_name)
    ]
    if not rows:
        raise InputError(
            f"no selected result in {directory} has predictions of the split '{split_name}'. "
            "Failed tasks and extrapolation tasks have none."
        )
    return pd.DataFrame(rows)


def _select_leaderboards(
    keys: list[LeaderboardKey], suite: str | None, seed: int | None, directory: Path
) -> list[LeaderboardKey]:
    keys = [key for key in keys if OLDER_TASKS_SUFFIX not in (key.suite or "")]
    selected = [
        key for key in keys if seed in (None, key.seed) and (not suite or _has_suite(key, suite))
    ]
    if not selected:
        raise InputError(
            f"no result in {directory} has suite={suite!r} and seed={seed!r}; "
            f"found {format_suites_and_seeds(keys) or 'only studies'}."
        )
    return selected


def _has_suite(key: LeaderboardKey, selector: str) -> bool:
    """A leaderboard whose tasks did not change belongs to both versions of a built-in suite."""
    try:
        suite = load_suite(selector)
    except InputError:  # the name of a user's suite
        return key.suite == selector
    version = get_leaderboard_version(suite.name, suite.version, key.domain)
    return (key.suite, key.suite_version) == (suite.name, version)


def _iter_rows(store: ResultStore, result: Result, split: "SplitName") -> Iterator[dict[str, Any]]:
    from bench.runner.cache import load_cached_prediction
    from bench.runner.prediction_index import PredictionIndex, hash_prediction

    if result.status != "ok" or result.domain == "extrapolation":
        return

    def build_error(reason: str) -> InputError:
        command = "Score" if result.external else "Run"
        return InputError(f"{result.model} on {result.task}: {reason}. {command} it again.")

    if (record := store.load_prediction_index(result)) is None:
        raise build_error(f"{store.directory} has no index of its predictions")
    index = PredictionIndex.model_validate(record)
    task = parse_task(index.task, Path())
    evaluator = index.traits.build_evaluator(task.kind, index.suite, result.seed)
    plan = evaluator.build_requests(task)
    has_same_requests = plan.keys_by_name.keys() == index.keys_by_name.keys()
    if not has_same_requests or plan.data_fingerprint != result.provenance.data:
        raise build_error("its data has changed since it was scored")
    predictions = {}
    for key, stored_key in {plan.keys_by_name[k]: v for k, v in index.keys_by_name.items()}.items():
        prediction = load_cached_prediction(store.directory, stored_key)
        if not prediction or hash_prediction(prediction) != index.digests[stored_key]:
            raise build_error(f"its predictions in {store.directory} were deleted or replaced")
        predictions[key] = prediction

    class_names, trial_counts = list(getattr(task, "labels", ())), Counter[str]()
    for subject in evaluator.iter_predictions(plan, predictions, split):
        for seed_index, seed in enumerate(evaluator.seeds):
            for item_index in range(len(subject.truth)):
                yield {
                    "task": result.task,
                    "suite": result.suite,
                    "seed": seed,
                    "subject": subject.subject,
                    "trial": trial_counts[subject.subject] + item_index,
                    **_get_item_values(subject, seed_index, item_index, class_names),
                }
        trial_counts[subject.subject] += len(subject.truth)


def _get_item_values(
    subject: "FoldPredictions", seed_index: int, index: int, class_names: list[str]
) -> dict[str, Any]:
    truth, prediction = subject.truth[index], subject.prediction[seed_index, index]
    values = {"truth": truth, "prediction": prediction}
    if subject.context is not None:
        quantiles = None if subject.quantiles is None else subject.quantiles[seed_index, index]
        context = subject.context[index]
        return values | {"context": context, "quantiles": quantiles, "sigma": subject.sigma}
    assert subject.recordings is not None
    assert subject.onsets is not None
    if class_names:
        values = {
            "truth": class_names[truth],
            "prediction": class_names[prediction.argmax()],
            "probabilities": prediction,
        }
    return values | {"recording": subject.recordings[index], "onset": subject.onsets[index]}
