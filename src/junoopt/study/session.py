"""Running study files in order, on one Ray instance."""

import json
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from junoopt.cluster.pool import Pool
from junoopt.data import sources
from junoopt.data.cache import Cache
from junoopt.errors import InputError, StudyError, without_password
from junoopt.progress import progress_bar, say
from junoopt.records import Round
from junoopt.spec import TableData
from junoopt.spec.plan import Plan
from junoopt.study import rounds
from junoopt.study.checking import Inspector
from junoopt.study.loop import Loop
from junoopt.study.plans import load_plan, load_plans
from junoopt.study.recorder import Recorder
from junoopt.study.stored import Stored
from junoopt.study.tables import Tables
from junoopt.tracking import database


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
        if _is_main_thread():
            self.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
            _interrupt_on_sigterm()
        self._recorder = self.enter_context(Recorder(self._workspace))
        self._pool = self.enter_context(Pool(ray_address, workers, _interrupt_on_sigterm))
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

            is_active = self._recorder.tracker.is_active(round_)
            aliases = registry.aliases(self._recorder.tracker.client, round_.study)
        return round_ if is_active and round_.versions.keys() <= aliases.keys() else None

    def run(self, plan: Plan) -> dict[str, Any]:
        name = plan.study.name
        if round_ := self.finished_round(plan):
            say(f"{name}: finished already, and nothing has changed. --fresh starts a new round.")
            return self._stored.summary(round_)
        features = self.inspector.check(plan)
        if not database.is_own(self._workspace):
            self._recorder.connect().result()  # name a dead server before any long work
        self._workspace.create()
        with self._workspace.holding(name):
            inputs = rounds.input_digests(plan, self._cache)
            previous = self._stored.rounds().get(name)
            goes_on = not self._fresh and previous and rounds.can_go_on(previous, plan, inputs)
            self._prepare_data(plan, start_ray=not goes_on)
            fields = rounds.describe(plan, inputs, features, self._workspace)
            return self._run_round(plan, self._open_round(previous, bool(goes_on), fields))

    def _prepare_data(self, plan: Plan, start_ray: bool) -> None:
        variants = plan.table_variants()
        if isinstance(variants[0].data, TableData):
            self._tables.load_early(variants[0])
        self._recorder.connect()
        if start_ray:
            self._pool.start()
        with progress_bar(f"{plan.study.name}: events") as update:
            sources.prepare(variants, self._cache, self._pool.map, update)
        self._tables.load_early(variants[0])

    def _open_round(self, previous: Round | None, goes_on: bool, fields: dict[str, Any]) -> Round:
        """The ledger learns of each run before it is made, so that a kill leaves no orphan."""
        tracker, ledger = self._recorder.tracker, self._stored.ledger
        if previous is not None:
            tracker.patiently(partial(tracker.tidy, previous, partial(ledger.trials, previous)))
        is_active = previous is not None and tracker.is_active(previous)
        if previous is not None and goes_on and (is_active or not previous.run_id):
            round_ = replace(previous, state="unfinished", **fields)
        else:
            if previous is not None and is_active and previous.state == "unfinished":
                tracker.patiently(partial(tracker.set_status, previous.run_id, "KILLED"))
            round_ = rounds.new_round(previous, fields)
            if previous is not None:
                say(f"{round_.study}: starting round {round_.number}; the earlier runs stay.")
        if not round_.run_id:
            uri = database.tracking_uri(self._workspace)
            round_.tracking_uri = "" if database.is_own(self._workspace) else without_password(uri)
            round_.experiment_id = tracker.patiently(partial(tracker.experiment, round_.study))
            ledger.save(round_)
            round_.run_id = tracker.patiently(partial(tracker.start_round, round_))
        ledger.save(round_)
        tracker.patiently(partial(tracker.set_status, round_.run_id, "RUNNING"))
        origin = {"given": round_.given, "inputs": round_.inputs, "versions": rounds.versions()}
        text = without_password(json.dumps(round_.identity | origin, indent=1))
        tracker.patiently(partial(tracker.log_files, round_.run_id, {"study.json": text.encode()}))
        return round_

    def _run_round(self, plan: Plan, round_: Round) -> dict[str, Any]:
        tracker, ledger = self._recorder.tracker, self._stored.ledger
        try:
            record = partial(self._recorder.record, ledger, round_)
            Loop(plan, round_, ledger.trials(round_), self._pool, self._tables, record).run()
            self._recorder.flush()
            summary = self._finish(round_)
        except BaseException as error:
            with suppress(Exception):  # the first error is the one to report
                self._recorder.flush()
                status = "FAILED" if isinstance(error, Exception) else "KILLED"
                tracker.set_status(round_.run_id, status)
            raise
        ledger.save(round_)  # only now is the round finished, its run's status included
        return summary

    def _finish(self, round_: Round) -> dict[str, Any]:
        from junoopt.study import finishing

        tracker, ledger = self._recorder.tracker, self._stored.ledger
        tracker.patiently(partial(tracker.tidy, round_, partial(ledger.trials, round_)))
        summary = self._stored.summary(round_)
        round_.has_lost_trials = any(trial["state"] == "lost" for trial in summary["trials"])
        if summary["best"] is None:
            ledger.save(replace(round_, state="failed"))
            cause = next(trial["error"] for trial in summary["trials"] if trial["error"])
            raise StudyError(f"{round_.study}: no trial gave a model to register. {cause}")
        drawings = finishing.start_drawing(tracker, self._pool, summary)
        round_.versions = finishing.register_best(tracker, round_, summary)
        round_.state = "finished"
        summary = self._stored.summary(round_)
        finishing.log_results(tracker, round_, summary)
        finishing.log_figures(tracker, self._pool, drawings)
        tracker.patiently(partial(tracker.set_status, round_.run_id, "FINISHED"))
        return summary


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _interrupt_on_sigterm() -> None:
    """A batch system's warning then ends the study as tidily as Ctrl-C."""
    if _is_main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)
