"""What a study file asks for: its conditions, its dimensions and the settings of each trial."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import product, starmap
from math import prod
from pathlib import Path
from typing import Any

from junoopt.errors import InputError, without_password
from junoopt.spec.attachments import NO_ATTACHMENTS, Attachments
from junoopt.spec.axes import (
    KIND,
    Axis,
    by_path,
    completed,
    count_points,
    holds,
    in_order,
    points,
    way_to,
)
from junoopt.spec.data import choice_paths, data_keys
from junoopt.spec.search import MAX_TRIALS, Range
from junoopt.spec.settings import Settings, resolve, with_values
from junoopt.spec.spaces import (
    PATIENCE,
    RATE,
    ROUNDS,
    as_axis,
    kinds_for_auto,
    learner_axes,
    with_its_kinds,
    with_settled_when,
)
from junoopt.spec.study import Study

MAX_TABLES = 1000
REFIT = "model.refit"
_NEVER_VARIED = ("name", "task", "objective", "search", "start_from", "stress", "units")


@dataclass(frozen=True)
class Condition:
    """One combination of `compare` values. A study without `compare` has one, with none."""

    values: Settings
    alias: str


class Plan:
    def __init__(
        self,
        given: Settings,
        file: Path,
        attachments: Attachments = NO_ATTACHMENTS,
        own: Settings | None = None,
    ) -> None:
        self.file, self.attachments = file, attachments
        self.own = given if own is None else own
        """`given` without what `start_from` brought."""
        self.given = {"name": file.stem} | given
        self.search = resolve({"search": given.get("search")}, file).search
        self._refuse_misplaced_keys()
        compared = [dict(pairs) for pairs in _combinations(self.search.compare)]
        self.conditions = _with_aliases(compared)
        self._fixed = {key: value for key, value in self.given.items() if key != "search"}
        if self.search.method == "auto" and not self.fixes(REFIT):
            self._fixed = (
                with_values(self._fixed, {REFIT: True}) if self._has_keys() else self._fixed
            )
        self._varied: dict[str, list[Any]] = {}
        self._own_axes = self._written_axes()
        self.first_values = completed(self._own_axes, compared[0])
        self._with_search({})  # before a range is blamed
        self._own_axes = [self._typed(axis) for axis in self._own_axes]
        self.axes = [*self._own_axes, *map(self._typed, self._learners_axes())]
        self.dimensions = by_path(self.axes)
        self._varied = self.search.compare | self._lists()
        self.study = self._with_search({})
        """The first trial, which stands for all in what is not varied."""
        self._check_sizes()
        self._check_values()
        self._refuse_rivals_on_other_events()
        self.champion = self._own_condition()

    def settings(self, values: Settings) -> Settings:
        """One trial's settings, as a user would write them."""
        return with_values(
            self._fixed, completed(self._own_axes, self.conditions[0].values | values)
        )

    def trial(self, values: Settings, origin: str = "") -> Study:
        return self._resolve(self.settings(values), origin)

    def fixes(self, path: str) -> bool:
        """Whether the study gives this key of `model` a value, or compares several."""
        is_written = self._has_keys() and path.split(".")[1] in (self.given.get("model") or {})
        return is_written or path in self.search.compare

    def default_point(self, given: Settings) -> Settings:
        """Of the space as it is written: what the study would be without it, as far as it can."""
        point: Settings = {}
        for axis in self._own_axes:
            if axis.path not in given and axis.applies(given | point):
                point[axis.path] = axis.first
                with suppress(InputError, KeyError):
                    others = {path: it for path, it in point.items() if path != axis.path}
                    own = _by_path(self._resolve(with_values(self._fixed, given | others)))[
                        axis.path
                    ]
                    point[axis.path] = own if holds(axis.values, own) else axis.first
        return point

    def grid(self, condition: Settings) -> Iterator[Settings]:
        """Every point, with the data keys varying slowest so that trials share their table."""
        axes = in_order(sorted(self.axes, key=lambda axis: not _shapes_table(axis.path)))
        for point in points(axes, condition):
            yield {path: point[path] for path in self.dimensions if path in point}

    @property
    def trials_for_each_condition(self) -> int | None:
        """The most that any has, without a refit. None where only running tells."""
        search = self.search
        if search.method == "greedy" or search.has_ladder or (search.minutes and not search.trials):
            return None
        return max(self.trial_limit(each.values) for each in self.conditions)

    def trial_limit(self, condition: Settings) -> int:
        """How many points the search may try."""
        size = count_points(self.axes, condition)
        return int(min(self.search.trial_limit, size) if self.search.is_sampled else size)

    def varied_paths(self) -> list[str]:
        """The settings that the search changes, and the defaults that follow them."""
        first = _by_path(self.trial({}))
        varied = dict.fromkeys([*self.search.compare, *self.dimensions])
        for axis in [*starmap(Axis, self.search.compare.items()), *self._own_axes]:
            item = axis.values
            for value in [item.high] if isinstance(item, Range) else item[:MAX_TABLES]:
                other = _by_path(self._trial_on(axis, value))
                varied |= dict.fromkeys(key for key in first if other.get(key) != first[key])
        if self.search.has_ladder and self.study.model.is_boosted:
            varied |= dict.fromkeys([RATE, PATIENCE, ROUNDS])
        return list(varied)

    def table_variants(self) -> list[Study]:
        """A trial for each combination of the keys that decide which columns and events it gets."""
        shaping = [axis for axis in self._own_axes if _shapes_table(axis.path)]
        deciding = {path for axis in self._own_axes for path in axis.when}
        if not any(axis.when for axis in shaping):
            deciding.clear()
        axes = [axis for axis in self._own_axes if axis in shaping or axis.path in deciding]
        return [
            self.trial(point, "search")
            for condition in self.conditions
            for point in points(axes, condition.values)
        ]

    def _resolve(self, settings: Settings, origin: str = "") -> Study:
        return resolve(settings, self.file, origin, self.attachments, self._varied)

    def _with_search(self, values: Settings) -> Study:
        return self._resolve(self.settings(values) | {"search": self.given.get("search")})

    def _trial_on(self, axis: Axis, value: Any, origin: str = "") -> Study:
        return self.trial(way_to(axis, self._own_axes) | {axis.path: value}, origin)

    def _has_keys(self) -> bool:
        """If not, resolving says what is wrong with `model`."""
        return isinstance(self.given.get("model") or {}, dict)

    def _lists(self) -> dict[str, list[Any]]:
        return {path: item for path, item in self.dimensions.items() if isinstance(item, list)}

    def _written_axes(self) -> list[Axis]:
        axes, compare = list(starmap(as_axis, self.search.space.items())), self.search.compare
        always = {it.path: it.first for it in axes if not it.when and it.path[:6] != "model."}

        def study_with(values: Settings) -> Study:
            return self._resolve(
                with_values(self._fixed, self.conditions[0].values | always | values)
            )

        is_open = self.search.method == "auto" and not (
            self.fixes(KIND) or KIND in self.search.space
        )
        if is_open and (kinds := kinds_for_auto(study_with)):
            axes.insert(0, Axis(KIND, kinds))
        varied = compare | {axis.path: axis.values for axis in axes}
        first_kind = {it.path: it.first for it in axes if it.path == KIND}
        settled = []
        for axis in axes:
            try:
                own = with_settled_when(axis, varied, lambda: _by_path(study_with(first_kind)))
                kinds = varied.get(KIND)
                if own:
                    settled.append(with_its_kinds(own, kinds) if isinstance(kinds, list) else own)
            except InputError:
                raise
            except ValueError as error:
                raise self._error(f"search.space: {axis.path}", str(error)) from None
        if len(ordered := in_order(settled)) < len(settled):
            raise self._error("search.space", "its keys depend on each other in a circle of `when`")
        return ordered

    def _learners_axes(self) -> Iterator[Axis]:
        if self.search.method != "auto":
            return
        listed = (self.search.compare | by_path(self._own_axes)).get(KIND)
        for kind in listed if isinstance(listed, list) else [None]:
            model = self.trial({KIND: kind} if kind else {}, "search").model
            fixed = {path for path in model.search_space if self.fixes(path)}
            fixed |= {axis.path for axis in self._own_axes if not axis.when}
            for axis in learner_axes(model, self.search, fixed):
                yield replace(axis, when={KIND: [kind]} | axis.when) if kind else axis

    def _error(self, place: str, cause: str) -> InputError:
        return InputError(f"{self.file}: {place}: {cause}{'' if cause[-1] in '.?' else '.'}")

    def _refuse_misplaced_keys(self) -> None:
        for path in [*self.search.space, *self.search.compare]:
            if path.split(".")[0] in _NEVER_VARIED:
                raise self._error("search", f"{path} cannot vary within one study")
            if self.search.method == "greedy" and path == "model.top_features":
                raise self._error("search", "greedy selects the features itself")
            if self.search.method == "auto" and path == "model":
                raise self._error("search", "auto cannot vary `model` whole. Vary model.kind")
        for path, values in self.search.compare.items():
            if without_secrets(values) != values:
                cause = "its values name the trials, so they cannot hold a login or a query"
                raise self._error(f"search.compare: {path}", cause)
        for path in self.search.space:
            section, _, key = path.partition(".")
            is_data_key = section == "data" and path not in choice_paths() and _is_data_key(key)
            if is_data_key or section in ("seed", "yields", "baseline") or path == REFIT:
                raise self._error(
                    f"search.space: {path}",
                    "it changes the events or how they are scored, so its values cannot compete. "
                    "Put it under `search.compare`",
                )

    def _typed(self, axis: Axis) -> Axis:
        return replace(axis, values=self._dimension(axis))

    def _dimension(self, axis: Axis) -> list[Any] | Range:
        """A list wherever every value has to be known beforehand; else a range of its own type."""
        path, given = axis.path, axis.values
        if isinstance(given, list):
            return given
        place = f"search.space: {path}"
        is_whole = True
        with suppress(InputError):
            self._trial_on(axis, given.low + min(0.5, (given.high - given.low) / 2))
            is_whole = False
        step = given.step or (1 if is_whole and not given.log else None)
        if self.search.is_sampled and not _shapes_table(path):
            kind = int if is_whole else float
            for value in (given.low, given.high, given.low + (step or 0)):
                self._trial_on(axis, value, "search.space")
            bounds = {"low": kind(given.low), "high": kind(given.high)}
            return given.model_copy(update=bounds | {"step": step and kind(step)})
        if step is None:
            raise self._error(place, "give a list, or a range with a `step`")
        size = int(given.model_copy(update={"step": step}).size)
        if size > MAX_TRIALS:
            raise self._error(place, f"makes more than the limit of {MAX_TRIALS:,} values")
        values = [given.low + index * step for index in range(size)]
        return [value if isinstance(value, int) else float(f"{value:.12g}") for value in values]

    def _check_sizes(self) -> None:
        trials = len(self.conditions) * (self.trials_for_each_condition or 1)
        if trials > MAX_TRIALS:
            raise self._error("search", f"makes {trials:,} trials; the limit is {MAX_TRIALS:,}")
        sizes = [len(values) for path, values in self._lists().items() if _shapes_table(path)]
        if len(self.conditions) * prod(sizes) > MAX_TABLES:
            raise self._error("search", f"varies the data in over {MAX_TABLES:,} ways, the limit")
        if self.search.method == "greedy" and self.study.model.top_features:
            raise self._error("model.top_features", "greedy selects the features itself")

    def _check_values(self) -> None:
        compared = list(starmap(Axis, self.search.compare.items()))
        for section, axes in (("space", self._own_axes), ("compare", compared)):
            for axis in axes:
                seen = set()
                for value in axis.values if isinstance(axis.values, list) else ():
                    meaning = self._trial_on(axis, value, f"search.{section}").model_dump_json()
                    if meaning in seen:
                        place = f"search.{section}: {axis.path}"
                        raise self._error(place, f"{show(value)} is listed twice, or has no effect")
                    seen.add(meaning)

    def _refuse_rivals_on_other_events(self) -> None:
        """Cross-applied models are scored on the training events too, as with `data.folds`."""
        for path, values in self._lists().items():
            if path not in ("model", "model.cross_apply") or self.study.data.folds:
                continue
            if len({self.trial({path: value}).model.cross_apply is None for value in values}) > 1:
                raise self._error(
                    f"search.space: {path}",
                    "models with and without cross_apply are scored on different events, so they "
                    "cannot compete. Put it under `search.compare`, or set `data.folds`",
                )

    def _own_condition(self) -> Condition:
        """Where each compared key has its own value in the file, or else its last."""
        own = {}
        for path, values in self.search.compare.items():
            own[path] = values[-1]
            left_out = {path, *(axis.path for axis in self._own_axes if axis.when)}
            others = {key: value for key, value in self.first_values.items() if key not in left_out}
            with suppress(InputError):
                written = _by_path(self._resolve(with_values(self._fixed, others)))
                studies = (
                    self._resolve(with_values(self._fixed, others | {path: it})) for it in values
                )
                own[path] = next(
                    (v for v, it in zip(values, studies, strict=True) if _by_path(it) == written),
                    own[path],
                )
        return next(condition for condition in self.conditions if condition.values == own)


def show(value: Any) -> str:
    """A setting's value, briefly, for names and tables."""
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1e4 else f"{value:.0f}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def show_dimension(dimension: list[Any] | dict[str, Any]) -> str:
    """A list or a range as a round stores it, briefly."""
    if isinstance(dimension, list):
        shown = dimension if len(dimension) <= 12 else [*dimension[:3], "...", dimension[-1]]
        return ", ".join(map(show, shown))
    steps = f" in steps of {show(dimension['step'])}" if dimension["step"] else ""
    scale = " on a log scale" if dimension["log"] else ""
    return f"{show(dimension['low'])} to {show(dimension['high'])}{steps}{scale}"


def label(values: Settings) -> str:
    """Such as `window_ns=500 max_depth=5`."""
    keys = [path.split(".")[-1] for path in values]
    return " ".join(
        f"{key if keys.count(key) == 1 else path}={show(value)}"
        for key, (path, value) in zip(keys, values.items(), strict=True)
    )


def without_paths(settings: Settings, paths: list[str]) -> Settings:
    """A copy that lacks each dotted path."""
    left = deepcopy(settings)
    for path in paths:
        *sections, key = path.split(".")
        place = left
        for section in sections:
            place = place[section] if isinstance(place.get(section), dict) else {}
        place.pop(key, None)
    return left


def without_secrets(value: Any) -> Any:
    """Settings as they may be stored and shown: addresses lose their logins and tokens."""
    if isinstance(value, dict):
        return {without_password(key): without_secrets(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_secrets(item) for item in value]
    return without_password(value) if isinstance(value, str) else value


def _by_path(study: Study) -> Settings:
    values: Settings = {}
    for key, value in study.model_dump(mode="json").items():
        inner = value if isinstance(value, dict) else {"": value}
        values |= {f"{key}.{name}".rstrip("."): item for name, item in inner.items()}
    return values


def _combinations(lists: dict[str, Any]) -> Iterator[tuple[tuple[str, Any], ...]]:
    return product(*([(path, value) for value in values] for path, values in lists.items()))


def _is_data_key(key: str) -> bool:
    return key.split(".")[0] in ("", *data_keys())


def _shapes_table(path: str) -> bool:
    inputs = ("model.ranges", "model.relative_to", "model.cross_apply", "model.flat_in")
    return path.startswith(("data.", "features", *inputs)) or path in (
        "data",
        "model",
        "model.kind",
    )


def _with_aliases(compared: list[Settings]) -> list[Condition]:
    conditions: dict[str, Condition] = {}
    for number, values in enumerate(compared):
        alias = re.sub(r"[^a-z0-9_]+", "-", label(values).lower()).strip("-")[:200] or "champion"
        if alias in conditions:
            alias = f"{alias}-{number}"
        conditions[alias] = Condition(values, alias)
    return list(conditions.values())
