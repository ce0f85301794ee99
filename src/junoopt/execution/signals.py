"""Ctrl-C and SIGTERM, which must end a study tidily wherever they strike."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any


class Interrupts(ExitStack):
    """While it is open, a batch system's SIGTERM and a closed terminal do what Ctrl-C does.

    Libraries may swallow a KeyboardInterrupt or turn it into their own error, so it is remembered.
    """

    def __init__(self) -> None:
        super().__init__()
        self._signals = 0
        self._is_deferring = False
        self.push(self._blame_the_signal)
        if threading.current_thread() is threading.main_thread():  # no other may set handlers
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                    self.callback(signal.signal, number, signal.signal(number, self._handle))

    @property
    def has_struck(self) -> bool:
        return self._signals > 0

    def check(self) -> None:
        if self.has_struck:
            raise KeyboardInterrupt

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """Hold signals back until the block ends. A third one still strikes at once."""
        self._is_deferring = True
        try:
            yield
        finally:
            self._is_deferring = False
        self.check()

    def _handle(self, *_: Any) -> None:
        self._signals += 1
        if not self._is_deferring or self._signals > 2:
            raise KeyboardInterrupt

    def _blame_the_signal(self, _: Any, error: BaseException | None, __: Any) -> None:
        if isinstance(error, Exception):
            self.check()
