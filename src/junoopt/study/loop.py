"""Keeping the workers busy with a round's trials until its searches have no more."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any

from junoopt.errors import InputError, StudyError
from junoopt.execution import worker
from junoopt.execution.pool import Call, Capacity, Pool, WorkerLost
from junoopt.progress import progress_bar, say
from junoopt.records import Outcome, Round, TrialRecord
from junoopt.search.base import Proposal, Screening, Searcher
from junoopt.search.sampled import GridSearch, SampledSearch
from junoopt.spec import Study
from junoopt.spec.plan import Plan, label
from junoopt.study.datasets import Tables
from junoopt.study.summary import greedy_search, of_condition

VALUES_FOR_A_THREAD = 30_000_000
"""Past this size a trial gains as much from a second thread as a second trial would, in half the
memory."""
WORKER_BYTES = 400 * 10**6
TABLE_COPIES = 2.5
"""A trial's peak memory, in units of its table."""


@dataclass
class Lane:
    """One condition and its search."""

    values: dict[str, Any]
    searcher: Searcher


class Loop:
    def __init__(
        self,
        plan: Plan,
        round_: Round,
        earlier: list[TrialRecord],
        pool: Pool,
        tables: Tables,
        record: Callable[[Outcome], None],
    ) -> None:
        self._plan, self._pool, self._tables, self._record = plan, pool, tables, record
        done = [trial for trial in earlier if trial.state != "lost"]
        self._lanes = [
            Lane(condition["values"], _searcher(plan, round_, condition, done))
            for condition in round_.conditions
        ]
        used = {trial.number for trial in done}
        self._numbers = (number for number in count() if number not in used)
        self._ended = len(done)
        self._running: dict[Call, tuple[Lane, TrialRecord | Screening]] = {}

    def run(self) -> None:
        if not self._unasked():
            return
        with progress_bar(f"{self._plan.study.name}: trials") as update:
            while True:
                self._fill()
                is_counted = self._plan.trials_for_each_condition or not self._running
                total = self._ended + len(self._running) + self._unasked()
                update(self._ended, total if is_counted else 0)
                if not self._running:
                    return
                self._collect(self._pool.next_ended(self._running))

    def _unasked(self) -> int:
        return sum(lane.searcher.unasked for lane in self._lanes)

    def _fill(self) -> None:
        """Lanes are asked in order, so that trials' numbers don't depend on which ends first."""
        capacity = self._pool.capacity()
        for lane in self._lanes:
            searcher = lane.searcher
            may_queue = not searcher.learns_from_results
            cores = self._pool.queue_length(capacity.cores) if may_queue else capacity.cores
            while searcher.unasked:
                busy = sum(task.resources["num_cpus"] for task in self._running)
                work = searcher.ask() if busy < cores else None
                if work is None:
                    return
                self._send(lane, work, capacity)

    def _send(self, lane: Lane, work: Proposal | Screening, capacity: Capacity) -> None:
        sent: TrialRecord | Screening
        call: tuple[Any, ...]
        if isinstance(work, Screening):
            study, sent = self._plan.trial(lane.values), work
            call = ("run_screen", study, work.selected, work.candidates, work.keep)
            side_by_side = len(self._running) + 1
        else:
            params = lane.values | work.params
            name = " ".join(filter(None, [label(lane.values), work.name])) or self._plan.study.name
            sent = TrialRecord(
                next(self._numbers), work.key, name, lane.values, params, work.features
            )
            try:
                study = self._plan.trial(params, "search")
            except InputError as error:  # each value is good, but not this combination
                self._end(lane, _failed(sent, error))
                return
            call = ("run_trial", study, sent, work.pruning_threshold)
            side_by_side = len(self._running) + 1 + self._unasked()
        table = self._tables.shared(study)
        threads = max(capacity.cores // side_by_side, table.training_values // VALUES_FOR_A_THREAD)
        threads = min(max(threads, 1), capacity.node_cores)
        memory = min(WORKER_BYTES + int(TABLE_COPIES * table.bytes), capacity.node_memory)
        task = self._pool.submit(
            worker.call_with_table,
            table.key,
            [table.reference],  # in a list, or Ray would unpack it for every task
            f"junoopt.trial.training:{call[0]}",
            threads,
            *call[1:],
            num_cpus=threads,
            num_gpus=_gpus(study, capacity),
            memory=memory,
        )
        self._running[task] = lane, sent

    def _collect(self, task: Call) -> None:
        lane, sent = self._running.pop(task)
        if isinstance(sent, Screening):
            lane.searcher.tell_screened(sent.selected, self._pool.result(task))
            return
        try:
            outcome = self._pool.result(task)
        except worker.WrongVersion:
            raise
        except Exception as error:  # one trial's fault must not end the others
            outcome = _failed(sent, error)
        self._end(lane, outcome)

    def _end(self, lane: Lane, outcome: Outcome) -> None:
        trial = outcome.trial
        if trial.error:
            say(f"Trial {trial.number} ({trial.name}) failed: {trial.error}")
        lane.searcher.tell(trial)
        self._ended += 1
        self._record(outcome)


def _searcher(
    plan: Plan, round_: Round, condition: dict[str, Any], done: list[TrialRecord]
) -> Searcher:
    own = of_condition(done, condition["values"])
    if plan.search.method == "greedy":
        return greedy_search(round_, condition, own)
    return (SampledSearch if plan.search.is_sampled else GridSearch)(plan, own)


def _gpus(study: Study, capacity: Capacity) -> int:
    needs_one = getattr(study.model, "device", "cpu") == "cuda"
    if needs_one and not capacity.gpus:
        raise InputError(f"{study.file}: model.device: cuda needs a GPU, and Ray finds none.")
    return int(needs_one)


def _failed(trial: TrialRecord, error: Exception) -> Outcome:
    is_plain = isinstance(error, InputError | StudyError)
    cause = str(error) if is_plain else traceback.format_exception_only(error)[0]
    trial.error = cause.partition("Stack trace:")[0].strip()
    trial.state = "lost" if isinstance(error, WorkerLost | MemoryError | OSError) else "failed"
    return Outcome(trial)
