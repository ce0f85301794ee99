"""What every search method offers the study loop."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any

from junoopt.records import TrialRecord
from junoopt.spec.plan import label
from junoopt.trial.terms import Terms


@dataclass
class Proposal:
    """A trial to run."""

    key: str
    name: str
    params: dict[str, Any] = field(default_factory=dict)
    features: list[str] = field(default_factory=list)
    """Empty for all of the study's features."""
    pruning_threshold: float | None = None
    """The validation loss that it has to be able to reach."""
    share: float | None = None
    """Of the events, if it is a small trial."""
    terms: Terms = field(default_factory=Terms)
    threads: int | None = None
    """By default the waiting trials share the cores."""
    refit_of: str | None = None

    def as_trial(self, number: int, condition: dict[str, Any], study: str) -> TrialRecord:
        """The record that the trial will fill in."""
        name = " ".join(filter(None, [label(condition), self.name])) or study
        params = condition | self.params
        trial = TrialRecord(number, self.key, name, condition, params, self.features)
        return replace(trial, share=self.share or 1.0, refit_of=self.refit_of)


@dataclass
class Screening:
    """A request for the `keep` candidates that are most worth adding to `selected`."""

    selected: list[str]
    candidates: list[str]
    keep: int


class Searcher(ABC):
    """One condition's search. It resumes by being told the trials that ended before."""

    learns_from_results = True
    """If so, asking ahead of the free workers would waste what the running trials will show."""

    @abstractmethod
    def ask(self) -> Proposal | Screening | None:
        """None if there is nothing to do until a result comes in, or ever."""

    @abstractmethod
    def tell(self, trial: TrialRecord) -> None:
        """Before the trial is recorded, since the search may add to it."""

    def tell_screened(self, selected: list[str], candidates: list[str] | None) -> None:
        """`candidates` is None if the screen failed."""
        raise NotImplementedError

    @property
    @abstractmethod
    def unasked(self) -> int:
        """How many more trials it knows of. 0 means that it will never ask again."""
