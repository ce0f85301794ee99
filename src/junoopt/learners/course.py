"""The course of a trial's fits: how long each may run, and what validation events decided."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass
class Rounds:
    """The limits of one fit that goes round by round, which notes here how it went."""

    most: int | None = None
    deadline: float | None = None
    """By `time.perf_counter`."""
    stops_early: bool = True
    ran: int = 0
    kept: int = 0
    seconds: float = 0.0
    is_late: bool = False


@dataclass
class Course:
    deadline: float | None = None
    """For all fits together, by `time.perf_counter`."""
    expected_fits: int = 1
    to_repeat: list[Any] | None = None
    """A first fit's `choices`. It makes this a refit, which learns from validation events too."""
    choices: list[Any] = field(default_factory=list)
    fits: list[Rounds] = field(default_factory=list)
    most_rounds: int | None = None

    def settle(self, choose: Callable[[], T]) -> T:
        """For whatever looks at validation events. A refit takes the first fit's answer."""
        before = len(self.choices)
        choice = choose() if self.to_repeat is None else self.to_repeat[before]
        self.choices[before:] = [choice]  # a refit never makes those that `choose` made inside
        return choice

    def next_rounds(self) -> Rounds:
        """The first fit's pace limits the others, so that one `n_estimators` repeats them all."""
        if self.deadline is None or self.fits:
            return Rounds(self.most_rounds)
        now = time.perf_counter()
        return Rounds(deadline=now + (self.deadline - now) / self.expected_fits)

    def note(self, rounds: Rounds) -> None:
        if not rounds.ran:
            return
        self.fits.append(rounds)
        if rounds.deadline is not None:
            spare = 0 if rounds.is_late else max(0, rounds.deadline - time.perf_counter())
            self.most_rounds = rounds.ran + int(spare * rounds.ran / rounds.seconds)

    @property
    def was_cut_short(self) -> bool:
        first, others = self.fits[:1], self.fits[1:]
        return any(it.is_late for it in first) or any(it.ran == self.most_rounds for it in others)
