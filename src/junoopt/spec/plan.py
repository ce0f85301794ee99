"""What a study file asks for: its conditions, its dimensions and the settings of each trial."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from itertools import product, starmap
from math import prod
from pathlib import Path
from typing import Any

from junoopt.errors import InputError, without_password
from junoopt.spec.attachments import NO_ATTACHMENTS, Attachments
from junoopt.spec.axes import (
    Axis,
    by_path,
    count_points,
    in_order,
    points,
)
from junoopt.spec.data import choice_paths, data_keys
from junoopt.spec.search import MAX_TRIALS, Range
from junoopt.spec.settings import Settings, resolve, with_values
from junoopt.spec.spaces import (
    PATIENCE,
    RATE,
    ROUNDS,
)
from junoopt.spec.study import Study
from junoopt.spec.study_space import StudySpace, settings_by_path, shapes_table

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
        self._given = {key: value for key, value in self.given.items() if key != "search"}
        model = self.given.get("model") or {}
        self.fixed = {*self.search.compare, *(f"model.{key}" for key in _keys_of(model))}
        """The paths that are compared, and those of `model` that the study sets."""
        if self.search.method == "auto" and REFIT not in self.fixed and isinstance(model, dict):
            self._given = with_values(self._given, {REFIT: True})
        self._varied: dict[str, list[Any]] = {}
        self.space = StudySpace(self.search, self.fixed, self._study_with, self._error)
        self.axes, self.first_values = self.space.axes, self.space.completed({})
        self.dimensions = by_path(self.axes)
        self._varied = self.search.compare | self._lists()
        self.study = self._resolve(self.settings({}) | {"search": self.given.get("search")})
        """The first trial, which stands for all in what is not varied."""
        self._check_sizes()
        self._check_values()
        self._refuse_rivals_on_other_events()
        self.champion = self._own_condition()

    def settings(self, values: Settings) -> Settings:
        """One trial's settings, as a user would write them."""
        return with_values(self._given, self.space.completed(values))

    def trial(self, values: Settings, origin: str = "") -> Study:
        return self._resolve(self.settings(values), origin)

    def grid(self, condition: Settings) -> Iterator[Settings]:
        """Every point, with the data keys varying slowest so that trials share their table."""
        axes = in_order(sorted(self.axes, key=lambda axis: not shapes_table(axis.path)))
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
        first = settings_by_path(self.trial({}))
        varied = dict.fromkeys([*self.search.compare, *self.dimensions])
        for axis in [*starmap(Axis, self.search.compare.items()), *self.space.written]:
            item = axis.values
            for value in [item.high] if isinstance(item, Range) else item[:MAX_TABLES]:
                other = settings_by_path(self.space.trial_on(axis, value))
                varied |= dict.fromkeys(key for key in first if other.get(key) != first[key])
        if self.search.has_ladder and self.study.model.is_boosted:
            varied |= dict.fromkeys([RATE, PATIENCE, ROUNDS])
        return list(varied)

    def table_variants(self) -> list[Study]:
        """A trial for each combination of the keys that decide which columns and events it gets."""
        shaping = [axis for axis in self.space.written if shapes_table(axis.path)]
        deciding = {path for axis in self.space.written for path in axis.when}
        if not any(axis.when for axis in shaping):
            deciding.clear()
        axes = [axis for axis in self.space.written if axis in shaping or axis.path in deciding]
        return [
            self.trial(point, "search")
            for condition in self.conditions
            for point in points(axes, condition.values)
        ]

    def _resolve(self, settings: Settings, origin: str = "") -> Study:
        return resolve(settings, self.file, origin, self.attachments, self._varied)

    def _study_with(self, values: Settings, origin: str = "") -> Study:
        return self._resolve(with_values(self._given, values), origin)

    def _lists(self) -> dict[str, list[Any]]:
        return {path: item for path, item in self.dimensions.items() if isinstance(item, list)}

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

    def _check_sizes(self) -> None:
        trials = len(self.conditions) * (self.trials_for_each_condition or 1)
        if trials > MAX_TRIALS:
            raise self._error("search", f"makes {trials:,} trials; the limit is {MAX_TRIALS:,}")
        sizes = [len(values) for path, values in self._lists().items() if shapes_table(path)]
        if len(self.conditions) * prod(sizes) > MAX_TABLES:
            raise self._error("search", f"varies the data in over {MAX_TABLES:,} ways, the limit")
        if self.search.method == "greedy" and self.study.model.map_name:
            raise self._error("search", "greedy selects features, and this kind reads none")
        if self.search.method == "greedy" and self.study.model.top_features:
            raise self._error("model.top_features", "greedy selects the features itself")

    def _check_values(self) -> None:
        compared = list(starmap(Axis, self.search.compare.items()))
        for section, axes in (("space", self.space.written), ("compare", compared)):
            for axis in axes:
                seen = set()
                for value in axis.values if isinstance(axis.values, list) else ():
                    meaning = self.space.trial_on(
                        axis, value, f"search.{section}"
                    ).model_dump_json()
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
            left_out = {path, *(axis.path for axis in self.space.written if axis.when)}
            others = {key: value for key, value in self.first_values.items() if key not in left_out}
            with suppress(InputError):
                written = settings_by_path(self._study_with(others))
                for value in reversed(values):
                    if settings_by_path(self._study_with(others | {path: value})) == written:
                        own[path] = value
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


def _keys_of(section: Any) -> list[str]:
    """Resolving says what is wrong with one that is no mapping."""
    return list(section) if isinstance(section, dict) else []


def _combinations(lists: dict[str, Any]) -> Iterator[tuple[tuple[str, Any], ...]]:
    return product(*([(path, value) for value in values] for path, values in lists.items()))


def _is_data_key(key: str) -> bool:
    return key.split(".")[0] in ("", *data_keys())


def _with_aliases(compared: list[Settings]) -> list[Condition]:
    conditions: dict[str, Condition] = {}
    for number, values in enumerate(compared):
        alias = re.sub(r"[^a-z0-9_]+", "-", label(values).lower()).strip("-")[:200] or "champion"
        if alias in conditions:
            alias = f"{alias}-{number}"
        conditions[alias] = Condition(values, alias)
    return list(conditions.values())
