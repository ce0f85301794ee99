"""Keeping the workers busy with a round's trials until its searches have no more."""

import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Any

from junoopt.errors import InputError, StudyError
from junoopt.execution.executor import Executor, ExecutorError, Resources, Submission, WorkerLost
from junoopt.execution.executors import Executors
from junoopt.execution.signals import Interrupts
from junoopt.progress import progress_bar, say
from junoopt.records import ConditionRecord, FirstFit, Outcome, Round, TrialRecord
from junoopt.results.conditions import condition_result
from junoopt.search.base import Proposal, Screening, Searcher
from junoopt.search.budget import Circumstances
from junoopt.search.methods import searcher_for
from junoopt.search.refit import Refit
from junoopt.spec import Study
from junoopt.spec.plan import REFIT, Plan
from junoopt.study.datasets import DatasetStore, SharedDataset

VALUES_FOR_A_THREAD = 30_000_000
"""Past this size a trial gains as much from a second thread as a second trial would, in half the
memory."""
FEWEST_VALUES_FOR_A_THREAD = 100_000
"""With less to do, threads mostly wait for each other, and on a busy machine for very long."""
SMALL_VALUES = 500_000
"""Up to this size a trial is short enough to run in the driver while Ray starts."""
WORKER_BYTES = 400 * 10**6
DATASET_COPIES = 2.5
"""A trial's peak memory, in units of its dataset."""


@dataclass
class ConditionSearch:
    values: dict[str, Any]
    searcher: Searcher
    leader: tuple[TrialRecord, FirstFit] | None = None
    """The best trial of this run, with what its refit needs."""


class Loop:
    def __init__(
        self,
        plan: Plan,
        round_: Round,
        earlier: list[TrialRecord],
        executors: Executors,
        datasets: DatasetStore,
        interrupts: Interrupts,
        record: Callable[[Outcome], None],
        started: float,
    ) -> None:
        """`started` is when the study's minutes began, by `time.monotonic`."""
        self._plan, self._executors, self._datasets = plan, executors, datasets
        self._interrupts, self._record = interrupts, record
        self._round, self._started = round_, started
        self._done = [trial for trial in earlier if trial.state != "lost"]
        self._searches = [
            ConditionSearch(
                condition.values,
                searcher_for(plan, round_, condition, self._done, partial(self._around, condition)),
            )
            for condition in round_.conditions
        ]
        used = {trial.number for trial in self._done}
        self._numbers = (number for number in count() if number not in used)
        self._running: dict[Submission, tuple[ConditionSearch, TrialRecord | Screening]] = {}

    def run(self) -> None:
        self._run_searches()
        for search, condition in zip(self._searches, self._round.conditions, strict=True):
            if self._leaves_refit() and self._plan.trial(condition.values).model.refit:
                self._plan_refit(search, condition)
        self._run_searches()

    def _run_searches(self) -> None:
        if not self._unasked():
            return
        first = self._plan.table_variants()[0]
        is_small = self._datasets.load(first).training_values <= SMALL_VALUES
        with progress_bar(f"{self._plan.study.name}: trials") as update:
            while True:
                # This process has one submission at most, and it has ended when Ray takes over.
                executor = self._executors.current(wait=not is_small)
                self._fill(executor)
                is_counted = self._plan.trials_for_each_condition or not self._running
                total = len(self._done) + len(self._running) + self._unasked()
                update(len(self._done), total if is_counted else 0)
                if not self._running:
                    return
                self._collect(executor)

    def _plan_refit(self, search: ConditionSearch, condition: ConditionRecord) -> None:
        winner = condition_result(self._round, condition, self._done).best
        if winner is None or winner.refit_of or winner.params.get(REFIT) is False:
            return
        if any(trial.refit_of == winner.key for trial in condition.own(self._done)):
            return  # it has failed
        leader, first_fit = search.leader or (None, None)
        features = winner.features if self._round.method == "greedy" else []
        is_known = leader is not None and leader.key == winner.key
        search.searcher = Refit(winner, features, first_fit if is_known else None)

    def _leaves_refit(self) -> bool:
        """A condition's only trial has won already, and refits at once."""
        return self._plan.trials_for_each_condition != 1 or self._plan.search.is_sampled

    def _around(self, condition: ConditionRecord) -> Circumstances:
        study = self._plan.trial(condition.values)
        dataset = self._datasets.load(study)

        def most_threads() -> int:
            executor = self._executors.current(wait=False)
            return trial_resources(study, replace(dataset, executor=executor), 1).cores

        return Circumstances(
            *dataset.events,
            start_seconds=time.monotonic() - self._started,
            cores=lambda: self._executors.current(wait=False).cores(),
            most_threads=most_threads,
        )

    def _unasked(self) -> int:
        return sum(search.searcher.unasked for search in self._searches)

    def _fill(self, executor: Executor) -> None:
        """Searches are asked in order, so that trials' numbers don't depend on which ends first."""
        for search in self._searches:
            searcher = search.searcher
            slots = executor.slots(may_queue=not searcher.learns_from_results)
            while searcher.unasked:
                busy = sum(submission.resources.cores for submission in self._running)
                if work := searcher.ask() if busy < slots else None:
                    self._send(executor, search, work)
                elif searcher.unasked:
                    return

    def _send(
        self, executor: Executor, search: ConditionSearch, work: Proposal | Screening
    ) -> None:
        sent: TrialRecord | Screening
        call: tuple[Any, ...]
        share = 1.0
        if isinstance(work, Screening):
            study, sent = self._plan.trial(search.values), work
            call = ("training:run_screen", study, work.selected, work.candidates, work.keep)
            side_by_side = len(self._running) + 1
        else:
            sent = work.as_trial(next(self._numbers), search.values, self._plan.study.name)
            try:
                study = self._plan.trial(sent.params, "search")
            except InputError as error:  # each value is good, but not this combination
                self._end(search, _failed(sent, error))
                return
            is_rival = work.refit_of is None and self._leaves_refit()
            terms = replace(work.terms, leaves_refit=is_rival and study.model.refit)
            function = "small:run_small_trial" if work.share else "training:run_trial"
            call, share = (function, study, sent, work.pruning_threshold, terms), sent.share
            side_by_side = len(self._running) + 1 + self._unasked()
            if work.threads:
                side_by_side = max(1, executor.slots(may_queue=False) // work.threads)
        dataset = self._datasets.shared(study, executor)
        used = replace(dataset, training_values=int(share * dataset.training_values))
        submission = executor.submit(
            f"junoopt.trial.{call[0]}",
            *call[1:],
            resources=trial_resources(study, used, side_by_side),
            dataset=dataset.handle,
        )
        self._running[submission] = search, sent

    def _collect(self, executor: Executor) -> None:
        ended = executor.next_ended(self._running)
        self._interrupts.check()  # what it cut short is no fault of the trial's
        search, sent = self._running.pop(ended)
        if isinstance(ended.error, ExecutorError):
            raise ended.error
        if isinstance(sent, TrialRecord):
            self._end(search, _failed(sent, ended.error) if ended.error else ended.value)
        elif ended.error:
            say(f"Screening failed, so every candidate is tried: {_cause(ended.error)}")
            search.searcher.tell_screened(sent.selected, None)
        else:
            search.searcher.tell_screened(sent.selected, ended.value)

    def _end(self, search: ConditionSearch, outcome: Outcome) -> None:
        trial = outcome.trial
        if trial.error:
            say(f"Trial {trial.number} ({trial.name}) failed: {trial.error}")
        if outcome.first_fit and trial.state == "complete":
            objective = self._round.objective_facts
            if not search.leader or trial.cost(objective) < search.leader[0].cost(objective):
                search.leader = trial, outcome.first_fit
        outcome.first_fit = None
        search.searcher.tell(trial)
        if trial.state != "lost":
            self._done.append(trial)
        self._record(outcome)


def trial_resources(study: Study, dataset: SharedDataset, side_by_side: int) -> Resources:
    """No more than one node has, or the trial would wait for ever."""
    executor = dataset.executor
    node = max(suitable_nodes(study, executor))
    share = executor.cores() // min(side_by_side, executor.slots(may_queue=False))
    share = min(share, dataset.training_values // FEWEST_VALUES_FOR_A_THREAD)
    threads = max(share, dataset.training_values // VALUES_FOR_A_THREAD, 1)
    memory = WORKER_BYTES + int(DATASET_COPIES * dataset.bytes)
    return Resources(
        min(threads, node.cores),
        min(memory, node.memory),
        int(study.model.needs_gpu),
    )


def suitable_nodes(study: Study, executor: Executor) -> list[Resources]:
    if not (nodes := executor.nodes(with_gpu=study.model.needs_gpu)):
        raise InputError(f"{study.file}: model.device: cuda needs a GPU, and there is none.")
    return nodes


def _cause(error: Exception) -> str:
    is_plain = isinstance(error, InputError | StudyError)
    text = str(error) if is_plain else traceback.format_exception_only(error)[0]
    return text.partition("Stack trace:")[0].strip()


def _failed(trial: TrialRecord, error: Exception) -> Outcome:
    trial.error = _cause(error)
    trial.state = "lost" if isinstance(error, WorkerLost | MemoryError | OSError) else "failed"
    return Outcome(trial)
