"""New points of a space, at random or by TPE, from an Optuna study in memory."""

import warnings
from collections.abc import Callable, Container
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import optuna
from optuna.samplers import RandomSampler, TPESampler
from optuna.trial import TrialState

from junoopt.search.quiet import quietly
from junoopt.search.space import Space, as_text
from junoopt.spec.axes import Point
from junoopt.spec.plan import Plan

TPE_ATTEMPTS = 4
"""After this many suggestions of points that were tried, a new one is drawn at random."""


class Drawn(NamedTuple):
    point: Point
    asked: optuna.Trial


class Sampler:
    def __init__(self, plan: Plan, condition: Point) -> None:
        self._seed, self._is_random = plan.study.seed, plan.search.method == "random"
        self._condition = condition
        # Optuna allows a name one distribution, and two kinds may each have a range for a path.
        paths = [axis.path for axis in plan.axes]
        self._axes = {
            axis.path if paths.count(axis.path) == 1 else f"{axis.path} {place}": axis
            for place, axis in enumerate(plan.axes)
        }
        self._space = Space({name: axis.values for name, axis in self._axes.items()})
        with quietly():
            self._study = optuna.create_study(direction="minimize")

    def new(self, place: int, tried: Container[str]) -> Drawn:
        """`place` fixes the draw. `tried` holds points `as_text`, and must leave one over."""
        seed = self._seed_for(place)
        self._study.sampler = RandomSampler(seed) if self._is_random else self._tpe(seed)
        for _ in range(1 if self._is_random else TPE_ATTEMPTS):
            if as_text((drawn := self._ask()).point) not in tried:
                return drawn
            repeated = self._study.tell(drawn.asked, state=TrialState.FAIL)
        draw = partial(RandomSampler(seed).sample_independent, self._study, repeated)
        while True:
            point = self._point(lambda name: draw(name, self._space.distributions[name]))
            if as_text(point) not in tried:
                return self.at(point)

    def at(self, values: Point, place: int = 0) -> Drawn:
        """With those of these values that the space holds, and the rest at random."""
        named = {
            name: values[axis.path] for name, axis in self._axes.items() if axis.path in values
        }
        self._study.sampler = RandomSampler(self._seed_for(place))
        self._study.enqueue_trial(self._space.to_optuna(named))
        return self._ask()

    def tell(self, drawn: Drawn, cost: float | None, is_pruned: bool = False) -> None:
        """No cost is a failure."""
        if cost is None:
            self._study.tell(drawn.asked, state=TrialState.FAIL)
        elif is_pruned:
            drawn.asked.report(cost, step=0)
            self._study.tell(drawn.asked, state=TrialState.PRUNED)
        else:
            self._study.tell(drawn.asked, cost)

    def _seed_for(self, place: int) -> int:
        """A sampler seeded once would repeat its first suggestions after a resume."""
        return int(np.random.SeedSequence([self._seed, place]).generate_state(1)[0])

    def _tpe(self, seed: int) -> TPESampler:
        if not any(axis.when for axis in self._axes.values()):
            return TPESampler(seed=seed)
        with warnings.catch_warnings(action="ignore"):  # that `group` is experimental
            return TPESampler(seed=seed, multivariate=True, group=True)

    def _ask(self) -> Drawn:
        asked = self._study.ask()
        return Drawn(self._point(partial(self._suggest, asked)), asked)

    def _suggest(self, asked: optuna.Trial, name: str) -> Any:
        span: Any = self._space.distributions[name]
        if isinstance(self._axes[name].values, list):
            return asked.suggest_categorical(name, span.choices)
        suggest = asked.suggest_int if isinstance(span.low, int) else asked.suggest_float
        return suggest(name, span.low, span.high, step=span.step, log=span.log)

    def _point(self, draw: Callable[[str], Any]) -> Point:
        point: Point = {}
        for name, axis in self._axes.items():
            if axis.path not in point and axis.applies(self._condition | point):
                point[axis.path] = self._space.value(name, draw(name))
        return point
