"""A study's axes: those that it writes under `search.space`, and those that its learners bring."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import starmap
from typing import Any

from junoopt.errors import InputError
from junoopt.spec.axes import KIND, Axis, Point, by_path, completed, holds, in_order, way_to
from junoopt.spec.search import MAX_TRIALS, Range, Search
from junoopt.spec.spaces import (
    as_axis,
    kinds_for_auto,
    learner_axes,
    with_its_kinds,
    with_settled_when,
)
from junoopt.spec.study import Study


class StudySpace:
    def __init__(
        self,
        search: Search,
        fixed: set[str],
        study_with: Callable[[Point, str], Study],
        error: Callable[[str, str], InputError],
    ) -> None:
        """`fixed` are the paths of `model` that the study sets or compares.

        `study_with` sets values and names their origin, and `error` takes a place and a cause.
        """
        self._search, self._fixed = search, fixed
        self._study_with, self._error = study_with, error
        self._first_condition = {path: values[0] for path, values in search.compare.items()}
        self.written = self._written_axes()
        self.trial({})  # before a range is blamed
        self.written = list(map(self._typed, self.written))
        self.axes = [*self.written, *map(self._typed, self._learners_axes())]

    def completed(self, values: Point) -> Point:
        """With the first value of each compared or written key that these leave open."""
        return completed(self.written, self._first_condition | values)

    def trial(self, values: Point, origin: str = "") -> Study:
        return self._study_with(self.completed(values), origin)

    def trial_on(self, axis: Axis, value: Any, origin: str = "") -> Study:
        return self.trial(way_to(axis, self.written) | {axis.path: value}, origin)

    def default_point(self, given: Point) -> Point:
        """On each written axis, the value that the study would have without it, or the first."""
        point: Point = {}
        for axis in self.written:
            if axis.path not in given and axis.applies(given | point):
                own = axis.first
                with suppress(InputError):
                    own = settings_by_path(self._study_with(given | point, "")).get(axis.path, own)
                values = [own] if isinstance(axis.values, Range) else axis.values
                held = (it for it in values if it == own and holds(axis.values, it))
                point[axis.path] = next(held, axis.first)
        return point

    def _written_axes(self) -> list[Axis]:
        axes = list(starmap(as_axis, self._search.space.items()))
        # The study may be incomplete without these, and they suit any kind.
        needed = {it.path: it.first for it in axes if not (it.when or it.path.startswith("model."))}

        def study_with(values: Point) -> Study:
            return self._study_with(self._first_condition | needed | values, "")

        is_open = self._search.method == "auto" and KIND not in {*self._fixed, *self._search.space}
        if is_open and (kinds := kinds_for_auto(study_with)):
            axes.insert(0, Axis(KIND, kinds))
        varied = self._search.compare | {axis.path: axis.values for axis in axes}
        listed, settled = varied.get(KIND), []
        first_kind = {it.path: it.first for it in axes if it.path == KIND}
        fixed = settings_by_path(study_with(first_kind)) if any(it.when for it in axes) else {}
        for axis in axes:
            try:
                if own := with_settled_when(axis, varied, fixed):
                    settled.append(with_its_kinds(own, listed) if isinstance(listed, list) else own)
            except ValueError as error:
                raise self._error(f"search.space: {axis.path}", str(error)) from None
        if len(ordered := in_order(settled)) < len(settled):
            raise self._error("search.space", "its keys depend on each other in a circle of `when`")
        return ordered

    def _learners_axes(self) -> Iterator[Axis]:
        if self._search.method != "auto":
            return
        listed = (self._search.compare | by_path(self.written)).get(KIND)
        fixed = self._fixed | {axis.path for axis in self.written if not axis.when}
        for kind in listed if isinstance(listed, list) else [None]:
            model = self.trial({KIND: kind} if kind else {}, "search").model
            for axis in learner_axes(model, self._search, fixed):
                yield replace(axis, when={KIND: [kind]} | axis.when) if kind else axis

    def _typed(self, axis: Axis) -> Axis:
        """A list wherever every value has to be known beforehand; else a range of its own type."""
        if not isinstance(given := axis.values, Range):
            return axis
        place = f"search.space: {axis.path}"
        is_whole = True
        with suppress(InputError):
            self.trial_on(axis, given.low + min(0.5, (given.high - given.low) / 2))
            is_whole = False
        step = given.step or (1 if is_whole and not given.log else None)
        if self._search.is_sampled and not shapes_table(axis.path):
            kind = int if is_whole else float
            for value in (given.low, given.high, given.low + (step or 0)):
                self.trial_on(axis, value, "search.space")
            bounds = {"low": kind(given.low), "high": kind(given.high), "step": step and kind(step)}
            return replace(axis, values=given.model_copy(update=bounds))
        if step is None:
            raise self._error(place, "give a list, or a range with a `step`")
        size = int(given.model_copy(update={"step": step}).size)
        if size > MAX_TRIALS:
            raise self._error(place, f"makes more than the limit of {MAX_TRIALS:,} values")
        values = (given.low + index * step for index in range(size))
        rounded = [value if isinstance(value, int) else float(f"{value:.12g}") for value in values]
        return replace(axis, values=rounded)


def settings_by_path(study: Study) -> Point:
    values: Point = {}
    for key, value in study.model_dump(mode="json").items():
        inner = value if isinstance(value, dict) else {"": value}
        values |= {f"{key}.{name}".rstrip("."): item for name, item in inner.items()}
    return values


def shapes_table(path: str) -> bool:
    inputs = ("model.ranges", "model.relative_to", "model.cross_apply", "model.flat_in")
    maps = ("model.size", "model.map_")
    return path.startswith(("data.", "features", *inputs, *maps)) or path in (
        "data",
        "model",
        "model.kind",
    )
