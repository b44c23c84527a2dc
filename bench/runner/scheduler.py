"""Runs one evaluator's tasks: looks up the caches, and dispatches the remaining requests."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from bench.evaluators.base import AnyEvaluator, EvaluationPlan, MissingData, Predictions
from bench.execution.base import Executor, Failure, Prediction, WorkUnit
from bench.execution.independence import CallSampler
from bench.results.schema import Result
from bench.runner.behavior import BehaviorTracker
from bench.runner.context import RunContext
from bench.runner.prediction_index import build_prediction_index
from bench.runner.request_queue import RequestQueue
from bench.runner.result_builder import ResultBuilder, merge_dependencies
from bench.spec.task import Task
from bench.utils.hashing import compute_fingerprint
from bench.utils.threads import Submit, run_in_background


class Scheduler:
    """Obtains and stores the results of one model in one role."""

    _submit: Submit

    def __init__(self, evaluator: AnyEvaluator, context: RunContext) -> None:
        self.evaluator, self.context = evaluator, context
        self.results: dict[str, Result] = {}
        """By task name."""
        self._builder = ResultBuilder(evaluator, context)
        self._behavior = BehaviorTracker(evaluator, context)
        self._sampler = CallSampler(evaluator.model.has_user_code)
        self._queue = RequestQueue()
        self._source_fingerprints: dict[str, str] = {}
        self._computed_task_names: set[str] = set()

    def run_tasks(self, executor: Executor, tasks: list[Task]) -> dict[str, Result]:
        """Return the result of each task by name. Only predictions that are not cached are run."""
        self.context.progress.start(f"{self.evaluator.model_name}: loading", None)
        self._behavior.confirm_ids(executor, tasks)
        self._run_pass(executor, tasks)
        if self._sampler.selects_all:  # a sampled call failed, so no untested prediction is trusted
            passed_tasks = [task for task in tasks if self.results[task.name].status == "ok"]
            self._run_pass(executor, passed_tasks)
        return self.results

    def _run_pass(self, executor: Executor, tasks: list[Task]) -> None:
        with run_in_background() as self._submit:
            self._dispatch_tasks(executor, tasks)

    def _dispatch_tasks(self, executor: Executor, tasks: list[Task]) -> None:
        evaluator, progress = self.evaluator, self.context.progress
        queue = self._queue = RequestQueue()
        if self.context.prediction_cache.is_empty:  # work is certain: load the model concurrently
            executor.start_preparing(evaluator.model)
        uncached_tasks = [
            task
            for task in tasks
            if not self._reuse_result(task, evaluator.fingerprint_sources(task))
        ]
        progress.start(f"{evaluator.model_name}: data", len(uncached_tasks))
        for plan in evaluator.iter_plans(uncached_tasks):
            self._add_plan(plan)
            progress.advance(1)
        if queue.requests:
            progress.start(f"{evaluator.model_name}: loading", None)
            executor.prepare(evaluator.model)
            progress.start(evaluator.model_name, sum(r.cost for r in queue.requests.values()))
            for outcome in executor.run(self._iter_units()):
                progress.advance(queue.requests[outcome.key].cost)
                if isinstance(outcome, Failure):
                    self._handle_failure(outcome)
                else:
                    self._handle_prediction(outcome)

    def _add_plan(self, plan: EvaluationPlan | MissingData) -> None:
        task = plan.task
        if isinstance(plan, MissingData):  # not stored: it could replace a result that had data
            self.results[task.name] = self._builder.build_without_data(plan)
            return
        if task.name not in self._source_fingerprints:
            plan_fingerprint = compute_fingerprint(plan.data_fingerprint, list(plan.requests))
            if self._reuse_result(task, plan_fingerprint):
                return
        if missing_keys := [key for key in plan.requests if not self._reuse_prediction(task, key)]:
            self._queue.add_plan(plan, missing_keys)
            self._computed_task_names.add(task.name)
        else:
            self._start_scoring(plan)

    def _reuse_result(self, task: Task, source_fingerprint: str | None) -> bool:
        """Return whether the task has a valid cached result, and if so store it."""
        if source_fingerprint is None:
            return False
        self._source_fingerprints[task.name] = source_fingerprint
        if self._sampler.selects_all:
            return False
        if result := self.context.result_cache.load(self._compute_result_key(task)):
            self.context.store.save_result(result)
            self.results[task.name] = result.model_copy(update={"cached": True})
        return result is not None

    def _reuse_prediction(self, task: Task, key: str) -> bool:
        """Return whether the cached prediction is valid, and if so claim it for `task`."""
        cache = self.context.prediction_cache
        prediction = None if key in self._queue.requests else cache.load_current(key)
        if not (prediction and self._behavior.is_valid(prediction.behavior_id)):
            return False
        if self._sampler.selects_all and not prediction.is_tested:
            return False
        if prediction.behavior_id != self._behavior.current_id:  # from a concurrent first run
            cache.save(prediction := self._behavior.tag_prediction(prediction))
        self._behavior.record_prediction(task, prediction)
        return True

    def _iter_units(self) -> Iterator[WorkUnit]:
        """Load each group's data on demand, and select the calls for the independence test."""
        evaluator = self.evaluator
        is_exempt = evaluator.model_info.card.transductive or evaluator.is_oracle
        fit_counts = self._queue.count_fits()
        for group in self._queue.iter_groups():
            calls = {key: request.load_call() for key, request in group.items()}
            tested_keys = [
                k for k in calls if not is_exempt and self._sampler.select_call(calls[k])
            ]
            unit = next(iter(group.values())).build_unit(evaluator.model, calls)
            yield replace(
                unit,
                independence_keys=frozenset(tested_keys),
                batch_unit_count=fit_counts[unit.batch_key] or 1,
            )

    def _handle_prediction(self, prediction: Prediction) -> None:
        self.context.prediction_cache.save(prediction := self._behavior.tag_prediction(prediction))
        for plan in self._queue.get_waiting_plans(prediction.key):
            self._behavior.record_prediction(plan.task, prediction)
            if self._queue.complete_request(plan, prediction.key):
                self._start_scoring(plan)

    def _handle_failure(self, failure: Failure) -> None:
        if failure.is_dependence:
            self.context.prediction_cache.delete(failure.key)
            self._sampler.selects_all = True
        for plan in self._queue.get_waiting_plans(failure.key):
            self._queue.cancel_plan(plan)
            self.results[plan.task.name] = self._builder.build_failure(plan, failure.error)
            self._save_result(self.results[plan.task.name], {})

    def _start_scoring(self, plan: EvaluationPlan) -> None:
        if self.evaluator.is_thread_safe(plan.task):
            self._submit(partial(self._score_plan, plan))
        else:
            self._score_plan(plan)

    def _score_plan(self, plan: EvaluationPlan) -> None:
        predictions = self.context.prediction_cache.load_all(plan.requests)
        result = self._builder.build_scored(plan, predictions)
        if result.status == "ok" and (example := self.evaluator.build_example(plan, predictions)):
            self.context.store.save_example(result, example)
        self._save_result(result, predictions)
        if result.status == "ok":
            index = build_prediction_index(self.evaluator, plan, predictions)
            self.context.store.save_prediction_index(result, index)
            self._cache_result(plan.task, result, predictions)
        is_cached = plan.task.name not in self._computed_task_names
        self.results[plan.task.name] = result.model_copy(update={"cached": is_cached})

    def _save_result(self, result: Result, predictions: Predictions) -> None:
        self.context.store.save_origin(result, self._builder.build_origin(result, predictions))
        self.context.store.save_result(result)

    def _cache_result(self, task: Task, result: Result, predictions: Predictions) -> None:
        context, dependencies = self.context, merge_dependencies(predictions)
        all_files = dependencies.files.items()
        # Predictions disagree about a file if it was created or deleted during the run.
        if all(p.dependencies.files.items() <= all_files for p in predictions.values()):
            paths = [
                *map(context.prediction_cache.get_path, predictions),
                *context.store.list_auxiliary_paths(result),
            ]
            context.result_cache.save(self._compute_result_key(task), result, paths, dependencies)

    def _compute_result_key(self, task: Task) -> str:
        evaluator = self.evaluator
        recorded_suite = self.context.selection.suites_by_task.get(task.name)
        return evaluator.compute_key(
            (evaluator.model.options, evaluator.model_info, self._behavior.current_id),
            (evaluator.suite.fingerprint, evaluator.seed),
            recorded_suite and recorded_suite.fingerprint,
            (task.fingerprint, self._source_fingerprints[task.name]),
        )
