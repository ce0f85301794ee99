"""The one writer: a thread that records trials while the next ones run."""

import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TYPE_CHECKING

from junoopt.records import Outcome, Round
from junoopt.search.storage import TrialStorage
from junoopt.workspace import Workspace

if TYPE_CHECKING:
    from junoopt.tracking.runs import Tracker

TICK_SECONDS = 5
BACKLOG = 32
"""Past this many unrecorded trials the loop waits, which bounds the driver's memory."""


class Recorder(ThreadPoolExecutor):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(max_workers=1, thread_name_prefix="recorder")
        self._workspace = workspace
        self._tracker: Tracker | None = None
        self._pending: deque[Future[None]] = deque()

    def connect(self) -> "Tracker":
        """In the caller's thread: two threads that import at once can deadlock."""
        if self._tracker is None:
            from junoopt.tracking.runs import Tracker

            self._tracker = Tracker(self._workspace)
        return self._tracker

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        super().shutdown(wait, cancel_futures=cancel_futures)
        if self._tracker is not None:
            self._tracker.close()

    def record(self, trial_storage: TrialStorage, round_: Round, outcome: Outcome) -> None:
        tracker, trial = self.connect(), outcome.trial

        def write() -> None:
            trial.run_id = tracker.log_trial(round_, outcome)
            trial_storage.add(round_, trial)  # from here on the trial is done
            tracker.end_trial(trial)

        self._pending.append(self.submit(write))
        while self._pending and (self._pending[0].done() or len(self._pending) > BACKLOG):
            self._next()

    @contextmanager
    def keeping_time(self, round_: Round) -> Iterator[None]:
        """Meanwhile the duration of the round's run follows the clock."""
        tracker, is_over = self.connect(), threading.Event()

        def tick() -> None:
            while not is_over.wait(TICK_SECONDS):
                self.submit(tracker.extend, round_.run_id).exception()

        (clock := threading.Thread(target=tick, daemon=True)).start()
        try:
            yield
        finally:
            is_over.set()
            clock.join()

    def flush(self) -> None:
        while self._pending:
            self._next()

    def _next(self) -> None:
        try:
            self._pending[0].result()
        except Exception:  # what stopped this write would stop the rest
            while self._pending:
                self._pending.pop().cancel()
            raise
        self._pending.popleft()
