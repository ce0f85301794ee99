"""Progress on stderr: a bar on a terminal, and a line now and then in a batch job's log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from junoopt.errors import printable

LOG_INTERVAL_S = 15


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yield `update(done, total)`; a total of 0 is unknown. Nothing shows until the first call."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    label, status = (TextColumn(text, markup=False) for text in (description, "{task.description}"))
    bar = Progress(label, BarColumn(), TimeElapsedColumn(), status, console=console)
    task = bar.add_task("", total=None)
    firsts: list[tuple[float, int]] = []
    last_logged = (-float("inf"), "")

    def update(done: int, total: int) -> None:
        nonlocal last_logged
        now = time.monotonic()
        if len(firsts) < 2 and (not firsts or done > firsts[0][1]):
            firsts.append((now, done))
        text = f"{done:,} of {total:,}" if total else f"{done:,}"
        # Start-up is in the first step; once there are many, the rate leaves it out.
        since, base = firsts[-1] if total > 50 else firsts[0]
        if base < done < total:
            left = (now - since) / (done - base) * (total - done)
            text += f", about {timedelta(seconds=round(left))} left"
        if console.is_terminal:
            bar.start()
            bar.update(task, completed=done, total=total or None, description=text)
        elif text != last_logged[1] and (done == total or now - last_logged[0] > LOG_INTERVAL_S):
            last_logged = (now, text)
            say(f"{description}: {text}")

    try:
        yield update
    finally:
        if console.is_terminal:
            bar.stop()
