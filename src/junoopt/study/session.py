"""Running study files in order, on one Ray instance."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

from junoopt.data import sources
from junoopt.data.cache import Cache
from junoopt.errors import InputError
from junoopt.execution.pool import Pool
from junoopt.execution.signals import interrupting_on_sigterm
from junoopt.progress import progress_bar, say
from junoopt.records import Round
from junoopt.spec import TableData
from junoopt.spec.plan import Plan
from junoopt.study import rounds
from junoopt.study.checking import Inspector
from junoopt.study.datasets import Tables
from junoopt.study.loop import Loop
from junoopt.study.plans import load_plan, load_plans
from junoopt.study.recorder import Recorder
from junoopt.study.round_start import open_round
from junoopt.study.stored import Stored
from junoopt.tracking import database

WORKERS_MODULES = ["junoopt.trial.training", "junoopt.report.catalogue"]


def run_studies(
    files: list[Path],
    overrides: Mapping[str, Any],
    workspace: Path | str | None,
    workers: int | None,
    ray_address: str | None,
    fresh: bool,
) -> Iterator[dict[str, Any]]:
    """Check every file, then run each and yield its summary."""
    if workers is not None and workers < 1:
        raise InputError(f"--workers {workers}: should be 1 or more.")
    stored = Stored(workspace)
    plans = load_plans(files, overrides, stored)
    with Session(stored, workers, ray_address, fresh) as session:
        for plan in plans:
            if session.finished_round(plan) is None:
                session.inspector.check(plan)
        for plan in plans:
            if plan.study.start_from:  # that study may have only now found its best
                plan = load_plan(plan.file, overrides, stored.best_settings)
            yield session.run(plan)


class Session(ExitStack):
    def __init__(
        self, stored: Stored, workers: int | None, ray_address: str | None, fresh: bool
    ) -> None:
        super().__init__()
        self.inspector = Inspector()
        self._stored, self._workspace, self._fresh = stored, stored.workspace, fresh
        self._cache = Cache(self._workspace.cache)
        self.enter_context(interrupting_on_sigterm())
        self._recorder = self.enter_context(Recorder(self._workspace))
        self._pool = self.enter_context(Pool(ray_address, workers))
        self._tables = Tables(self._pool, self._cache)

    def finished_round(self, plan: Plan) -> Round | None:
        """The study's last round, if running it again would change nothing."""
        round_ = self._stored.rounds().get(plan.study.name)
        if self._fresh or round_ is None or round_.state != "finished" or round_.has_lost_trials:
            return None
        if not rounds.is_unchanged(round_, plan, rounds.input_digests(plan, self._cache)):
            return None
        if database.is_own(self._workspace):
            is_active = database.is_run_active(self._workspace, round_)
            aliases = database.aliases(self._workspace, round_.study)
        else:
            from junoopt.tracking import registry

            is_active = self._recorder.connect().is_active(round_)
            aliases = registry.aliases(self._recorder.connect().client, round_.study)
        return round_ if is_active and round_.versions.keys() <= aliases.keys() else None

    def run(self, plan: Plan) -> dict[str, Any]:
        name = plan.study.name
        if round_ := self.finished_round(plan):
            say(f"{name}: finished already, and nothing has changed. --fresh starts a new round.")
            return self._stored.summary(round_)
        features = self.inspector.check(plan)
        if not database.is_own(self._workspace):
            self._recorder.connect()  # name a dead server before any long work
        self._workspace.create()
        with self._workspace.holding(name):
            inputs = rounds.input_digests(plan, self._cache)
            previous = self._stored.rounds().get(name)
            goes_on = not self._fresh and previous and rounds.can_go_on(previous, plan, inputs)
            self._prepare_data(plan, start_ray=not goes_on)
            fields = rounds.describe(plan, inputs, features, self._workspace)
            round_ = open_round(
                self._recorder.connect(), self._stored, previous, bool(goes_on), fields
            )
            return self._run_round(plan, round_)

    def _prepare_data(self, plan: Plan, start_ray: bool) -> None:
        variants = plan.table_variants()
        if isinstance(variants[0].data, TableData):
            self._tables.load_early(variants[0])
        if start_ray:
            self._pool.start(WORKERS_MODULES)
            self._recorder.connect()  # while they import theirs
        with progress_bar(f"{plan.study.name}: events") as update:
            sources.prepare(variants, self._cache, self._pool.map, update)
        self._tables.load_early(variants[0])

    def _run_round(self, plan: Plan, round_: Round) -> dict[str, Any]:
        from junoopt.study.registration import finish  # with MLflow, which is loaded by now

        tracker, trial_storage = self._recorder.connect(), self._stored.trial_storage
        try:
            record = partial(self._recorder.record, trial_storage, round_)
            Loop(plan, round_, trial_storage.trials(round_), self._pool, self._tables, record).run()
            self._recorder.flush()
            summary = finish(tracker, self._stored, self._pool, round_)
        except BaseException as error:
            with suppress(Exception):  # the first error is the one to report
                self._recorder.flush()
                status = "FAILED" if isinstance(error, Exception) else "KILLED"
                tracker.set_status(round_.run_id, status)
            raise
        trial_storage.save(round_)  # only now is the round finished, its run's status included
        return summary
