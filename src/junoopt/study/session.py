"""Running study files in order, with one set of workers."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from junoopt.data import sources
from junoopt.data.cache import Cache
from junoopt.errors import InputError, StudyError
from junoopt.execution.executors import Executors
from junoopt.execution.signals import Interrupts
from junoopt.progress import progress_bar, say
from junoopt.records import Round
from junoopt.results import RoundResult
from junoopt.spec.plan import Plan
from junoopt.study import rounds, stress
from junoopt.study.checking import Inspector
from junoopt.study.datasets import DatasetStore
from junoopt.study.loop import Loop, suitable_nodes
from junoopt.study.plans import StudyInput, load_plans, reload_plan
from junoopt.study.recorder import Recorder
from junoopt.study.round_start import open_round
from junoopt.study.stored import Stored
from junoopt.tracking import database

WORKERS_MODULES = ["junoopt.trial.training", "junoopt.report.catalogue"]


def run_studies(
    studies: Sequence[Path | StudyInput],
    overrides: Mapping[str, Any],
    workspace: Path | str | None,
    workers: int | None,
    ray_address: str | None,
    fresh: bool,
) -> Iterator[RoundResult]:
    """Check every study, then run each and yield its result."""
    if workers is not None and workers < 1:
        raise InputError(f"--workers {workers}: should be 1 or more.")
    stored = Stored(workspace)
    plans = load_plans(studies, overrides, stored)
    with Session(stored, workers, ray_address, fresh) as session:
        for plan in plans:
            if session.finished_round(plan) is None:
                session.inspector.check(plan)
            stress.check_stress(plan)
        for plan in plans:
            yield session.run(reload_plan(plan, stored))


class Session(ExitStack):
    def __init__(
        self, stored: Stored, workers: int | None, ray_address: str | None, fresh: bool
    ) -> None:
        super().__init__()
        self.inspector = Inspector()
        self._started = time.monotonic()
        """When the minutes of the next study began."""
        self._stored, self._workspace, self._fresh = stored, stored.workspace, fresh
        self._cache = Cache(self._workspace.cache)
        self._interrupts = self.enter_context(Interrupts())
        self._recorder = self.enter_context(Recorder(self._workspace))
        self._executors = self.enter_context(Executors(ray_address, workers, WORKERS_MODULES))
        self._datasets = DatasetStore(self._executors, self._cache)

    def finished_round(self, plan: Plan) -> Round | None:
        """The study's last round, if running it again would change nothing."""
        round_ = self._stored.rounds().get(plan.study.name)
        if self._fresh or round_ is None or round_.state != "finished" or round_.has_lost_trials:
            return None
        if not rounds.is_unchanged(round_, plan, rounds.input_digests(plan, self._cache)):
            return None
        if database.is_own(self._workspace):
            return round_ if database.has_models(self._workspace, round_) else None
        return round_ if self._recorder.connect().has_models(round_) else None

    def run(self, plan: Plan) -> RoundResult:
        name, finished = plan.study.name, self.finished_round(plan)
        result = self._stored.result(finished) if finished else self._train(plan)
        if finished and (finished.given.get("units") or {}) != (plan.given.get("units") or {}):
            self._relabel(plan, finished)
        is_due = stress.is_due(result, plan, self._cache)
        if finished:
            news = "only `stress` has changed" if is_due else "nothing has changed"
            say(f"{name}: finished already, and {news}. --fresh starts a new round.")
        result = self._stress(plan, result) if is_due else result
        self._started = time.monotonic()
        return result

    def _relabel(self, plan: Plan, round_: Round) -> None:
        with self._amending(round_):
            round_.given = round_.given | {"units": plan.given.get("units") or {}}
            self._stored.trial_storage.save(round_)
        say(f"{round_.study}: its reports now have the new `units`.")

    def _stress(self, plan: Plan, result: RoundResult) -> RoundResult:
        tracker = self._recorder.connect()
        with self._amending(result.round):
            arguments = self._stored, self._cache, self._executors, tracker
            return stress.stress_round(result, plan, *arguments)

    @contextmanager
    def _amending(self, round_: Round) -> Iterator[None]:
        """Hold a finished round, to change what needs no training."""
        self._workspace.upgrade(self._migrate)
        with self._stored.holding(name := round_.study):
            self._stored.trial_storage.migrate(name)
            latest = self._stored.round(name)
            if (latest.id, latest.versions) != (round_.id, round_.versions):
                raise StudyError(f"{name} was run by another process meanwhile. Run it again.")
            yield

    def _train(self, plan: Plan) -> RoundResult:
        name = plan.study.name
        features = self.inspector.check(plan)
        self._get_ready(plan)
        with self._stored.holding(name):
            self._stored.trial_storage.migrate(name)  # a team's is migrated study by study
            inputs = rounds.input_digests(plan, self._cache)
            previous = self._stored.rounds().get(name)
            goes_on = previous is not None and self._can_go_on(previous, plan, inputs)
            self._prepare_data(plan)
            fields = rounds.describe(plan, inputs, features, self._workspace)
            return self._run_round(plan, previous, goes_on, fields)

    def _get_ready(self, plan: Plan) -> None:
        """Ray starts meanwhile. Whatever can be refused comes before the first write."""
        if not self._executors.has_cluster:
            suitable_nodes(plan.study, self._executors.in_process)
        self._executors.check_can_send(plan.study)
        is_one_trial = plan.trials_for_each_condition == 1 and len(plan.conditions) == 1
        if self._executors.has_cluster or not is_one_trial:
            self._executors.start_ray()
        if sources.is_ready(first := plan.table_variants()[0]):
            self._datasets.load(first)
        self._recorder.connect()
        self._workspace.create()
        self._workspace.upgrade(self._migrate)

    def _migrate(self) -> None:
        self._stored.trial_storage.migrate()
        self._cache.clear()  # its keys have changed, so nothing in it would be found again

    def _can_go_on(self, previous: Round, plan: Plan, inputs: dict[str, str]) -> bool:
        if self._fresh or not rounds.can_go_on(previous, plan, inputs):
            return False
        tracker, trials = self._recorder.connect(), self._stored.trial_storage.trials(previous)
        run_ids = [trial.run_id for trial in trials if trial.state == "complete"]
        return not tracker.is_active(previous) or tracker.has_files(previous, run_ids)

    def _prepare_data(self, plan: Plan) -> None:
        variants, before = plan.table_variants(), time.monotonic()
        with progress_bar(f"{plan.study.name}: events") as update:
            sources.prepare(variants, self._cache, self._executors.map, update)
        self._started += time.monotonic() - before  # making events uses up no minutes
        self._datasets.load(variants[0])

    def _run_round(
        self, plan: Plan, previous: Round | None, goes_on: bool, fields: dict[str, Any]
    ) -> RoundResult:
        from junoopt.study.registration import finish  # with MLflow, which is loaded by now

        tracker, trial_storage = self._recorder.connect(), self._stored.trial_storage
        executors, interrupts, round_ = self._executors, self._interrupts, None
        try:
            with interrupts.deferred():
                round_ = open_round(tracker, self._stored, previous, goes_on, fields)
            record = partial(self._recorder.record, trial_storage, round_)
            earlier = trial_storage.trials(round_)
            arguments = executors, self._datasets, interrupts, record, self._started
            with self._recorder.keeping_time(round_):
                Loop(plan, round_, earlier, *arguments).run()
            self._recorder.flush()
            result = finish(tracker, self._stored, executors.current(wait=False), round_)
        except BaseException as error:
            if round_:
                self._close_runs(round_, error)
            raise
        trial_storage.save(round_)  # only now is the round finished, its run's status included
        return result

    def _close_runs(self, round_: Round, error: BaseException) -> None:
        """The error stays the one to report."""
        is_fault = isinstance(error, Exception) and not self._interrupts.has_struck
        with self._interrupts.deferred():
            with suppress(Exception):
                self._recorder.flush()
            with suppress(Exception):
                self._recorder.connect().set_status(
                    round_.run_id, "FAILED" if is_fault else "KILLED"
                )
