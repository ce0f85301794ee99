"""`model.refit`, once a search has ended: one more trial, of its winner."""

from junoopt.records import FirstFit, TrialRecord
from junoopt.search.base import Proposal, Searcher
from junoopt.spec.plan import REFIT, label
from junoopt.trial.terms import Terms


def refit_key(winner: TrialRecord) -> str:
    return f"refit {winner.key}"


class Refit(Searcher):
    def __init__(
        self, winner: TrialRecord, features: list[str], first_fit: FirstFit | None
    ) -> None:
        """Without `first_fit`, as after a resume, the trial makes it again."""
        name = winner.name.removeprefix(label(winner.condition)).strip()
        self._work: Proposal | None = Proposal(
            refit_key(winner),
            f"{name}, refitted",
            winner.params | {REFIT: True},
            features,
            terms=Terms(first_fit=first_fit),
            refit_of=winner.key,
        )

    @property
    def unasked(self) -> int:
        return int(self._work is not None)

    def ask(self) -> Proposal | None:
        work, self._work = self._work, None
        return work

    def tell(self, trial: TrialRecord) -> None:
        """Nothing follows it."""
