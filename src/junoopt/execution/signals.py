"""Ctrl-C and SIGTERM, which must end a study tidily and never reach Ray at a bad moment."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch


@contextmanager
def interrupting_on_sigterm() -> Iterator[None]:
    """A batch system's warning then does what Ctrl-C does."""
    with _handled_by(signal.default_int_handler, signal.SIGTERM):
        yield


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold the first signal back until the block ends, and keep Ray from taking over SIGTERM.

    An exception while Ray connects or disconnects can deadlock it in its C++ destructors.
    """
    held: list[int] = []

    def hold(number: int, _: Any) -> None:
        if held:
            raise KeyboardInterrupt
        held.append(number)

    try:
        with (
            _handled_by(hold, signal.SIGINT, signal.SIGTERM),
            patch("ray._private.utils.set_sigterm_handler"),
        ):
            yield
    finally:
        if held:
            signal.raise_signal(held[0])


@contextmanager
def _handled_by(handler: Any, *numbers: signal.Signals) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()  # no other may set handlers
    before = {number: signal.signal(number, handler) for number in numbers if is_main}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)
