"""Every point of the space. Optuna's own grid sampler can neither resume nor grow."""

from collections import deque

from junoopt.records import TrialRecord
from junoopt.search.base import Proposal, Searcher
from junoopt.search.space import as_text
from junoopt.spec.axes import Point
from junoopt.spec.plan import Plan, label


class GridSearch(Searcher):
    learns_from_results = False

    def __init__(
        self, plan: Plan, earlier: list[TrialRecord], condition: Point | None = None
    ) -> None:
        done = {trial.key for trial in earlier}
        self._points = deque(
            point for point in plan.grid(condition or {}) if as_text(point) not in done
        )

    @property
    def unasked(self) -> int:
        return len(self._points)

    def ask(self) -> Proposal | None:
        if not self._points:
            return None
        point = self._points.popleft()
        return Proposal(as_text(point), label(point), point)

    def tell(self, trial: TrialRecord) -> None:
        """No result changes the grid."""
