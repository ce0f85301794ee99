"""Figures of merit of a cut on the signal's score. The cut is chosen on validation events."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import nan
from typing import Any, NamedTuple

import numpy as np

from junoopt.metrics.metric import CLASSIFICATION, Metric, Scorer
from junoopt.metrics.roc import Roc
from junoopt.metrics.scored import Scored
from junoopt.plugins import METRICS
from junoopt.spec.scoring import Yields


class Selections(NamedTuple):
    """The events expected to pass each cut of `roc`."""

    roc: Roc
    signal: np.ndarray
    background: np.ndarray
    """Raised wherever too few events are left to measure it."""
    constants: Yields

    @classmethod
    def of(cls, events: Scored, weight: np.ndarray) -> "Selections | None":
        assert events.yields is not None
        expected = events.yields.weights(events.yield_cells, weight)
        scores = events.against_rest[events.signal]
        if expected is None or (roc := scores.roc(expected)) is None:
            return None
        signal = roc.signal_total * np.maximum(roc.signal, 0)
        background = roc.background_total * scores.cautious_background(roc, expected)
        return cls(roc, signal, background, events.yields.constants)

    @property
    def systematic_variance(self) -> np.ndarray:
        return (self.constants.background_uncertainty * self.background) ** 2


Formula = Callable[[Selections], np.ndarray]


@dataclass(frozen=True, kw_only=True)
class FigureOfMerit(Metric):
    formula: Formula

    def best_cut(self, events: Scored) -> float | None:
        kept = Selections.of(events, events.weight)
        return kept and kept.roc.cut_at(1 + int(self.formula(kept)[1:].argmax()))

    def measure(self, validation: Scored, test: Scored) -> tuple[float, float]:
        return self.score(validation), self.test_scorer(validation, test)(test.weight)

    def test_scorer(self, validation: Scored, test: Scored) -> Scorer:
        cut = self.best_cut(validation)

        def at_cut(weight: np.ndarray) -> float:
            if cut is None or (kept := Selections.of(test, weight)) is None:
                return nan
            return float(self.formula(kept)[kept.roc.point_of(cut)])

        return at_cut


def figure_of_merit(name: str, formula: Formula, **facts: Any) -> FigureOfMerit:
    facts |= {"tasks": CLASSIFICATION, "needs_yields": True}
    facts.setdefault("in_tables", False)
    scorer = partial(_best, formula)
    return METRICS.add(FigureOfMerit(name, scorer, "maximise", formula=formula, **facts))


def _best(formula: Formula, events: Scored) -> Scorer:
    def best(weight: np.ndarray) -> float:
        kept = Selections.of(events, weight)
        return float(formula(kept).max()) if kept else nan

    return best


def _significance(kept: Selections) -> np.ndarray:
    return kept.signal / np.sqrt(kept.signal + kept.background + kept.systematic_variance)


def _punzi(kept: Selections) -> np.ndarray:
    """Punzi, arXiv:physics/0308063."""
    spread = np.sqrt(kept.background + kept.systematic_variance)
    return kept.signal / kept.roc.signal_total / (kept.constants.sigmas / 2 + spread)


def _asimov(kept: Selections, added: float = 0) -> np.ndarray:
    """The median significance of a discovery: Cowan et al., arXiv:1007.1727, and Cowan's note
    "Discovery sensitivity for a counting experiment with background uncertainty" (2012).
    """
    s, b, variance = kept.signal, kept.background + added, kept.systematic_variance
    if kept.constants.background_uncertainty:
        half_square = (s + b) * np.log1p(s * b / (b * b + (s + b) * variance))
        half_square -= b * b / variance * np.log1p(variance * s / (b * (b + variance)))
    else:
        half_square = (s + b) * np.log1p(s / b) - s
    return np.sqrt(2 * np.maximum(half_square, 0))


def _ams(kept: Selections) -> np.ndarray:
    """The approximate median significance of the Higgs machine learning challenge."""
    return _asimov(kept, kept.constants.regulariser)


figure_of_merit("significance", _significance, label="S/√(S+B)", in_tables=True)
figure_of_merit("punzi", _punzi, label="Punzi's figure of merit", needs_signal_yield=False)
figure_of_merit("asimov", _asimov, label="Asimov significance")
figure_of_merit("ams", _ams, label="AMS")
