"""How a dimension becomes an axis, and what the kinds of model have to do with it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter

from junoopt.errors import InputError, did_you_mean
from junoopt.plugins import LEARNERS
from junoopt.spec.axes import KIND, Axis, Point
from junoopt.spec.search import Dimension, Range, Search, Values
from junoopt.spec.study import Study, word

if TYPE_CHECKING:
    from junoopt.learners.base import Learner

AUTO_KINDS = ("lightgbm", "xgboost")
RATE, ROUNDS, PATIENCE = "model.learning_rate", "model.n_estimators", "model.early_stopping_rounds"
AMPLE_ROUNDS = 1000


def as_axis(path: str, dimension: list[Any] | Range | Values) -> Axis:
    if isinstance(dimension, list):
        return Axis(path, dimension)
    when = {key: it if isinstance(it, list) else [it] for key, it in dimension.when.items()}
    if isinstance(dimension, Values):
        return Axis(path, dimension.values, when)
    return Axis(path, dimension.model_copy(update={"when": {}}), when)


def kinds_for_auto(study_with: Callable[[Point], Study]) -> list[str]:
    """Those that take the file's keys of `model`. None if an estimator is given from Python."""
    with suppress(InputError):
        if study_with({}).model.kind not in AUTO_KINDS:
            return []
    kinds = []
    for kind in AUTO_KINDS:
        with suppress(InputError):
            kinds.append(study_with({KIND: kind}).model.kind)
    return kinds


def with_its_kinds(axis: Axis, kinds: list[Any]) -> Axis:
    """A key that only some of the kinds have applies to those."""
    section, key, *_ = [*axis.path.split("."), ""]
    own = [it for it in kinds if word(it) in LEARNERS and key in LEARNERS[word(it)].model_fields]
    keys = {
        name for it in kinds if word(it) in LEARNERS for name in LEARNERS[word(it)].model_fields
    }
    if section == "model" and key not in keys and (hint := did_you_mean(key, keys)):
        raise ValueError(f"unknown key.{hint}")
    is_partial = section == "model" and 0 < len(own) < len(kinds)
    return replace(axis, when={KIND: own} | axis.when) if is_partial else axis


def with_settled_when(
    axis: Axis, varied: Mapping[str, Any], fixed: Mapping[str, Any]
) -> Axis | None:
    """Its `when` then names only varied keys, as they are listed. None if it never applies."""
    when = {}
    for path, wanted in axis.when.items():
        if path not in varied:
            if path not in fixed:
                raise ValueError(f"when: {path} is no key.{did_you_mean(path, fixed)}")
            if _meaning(path, fixed[path]) not in [_meaning(path, it) for it in wanted]:
                return None
        elif not isinstance(varied[path], list):
            raise ValueError(f"when: {path} is a range. Give it as a list")
        else:
            listed = [_meaning(path, it) for it in varied[path]]
            for value in wanted:
                if _meaning(path, value) not in listed:
                    raise ValueError(f"when: {value!r} is not among the values of {path}")
            when[path] = [varied[path][listed.index(_meaning(path, it))] for it in wanted]
    return replace(axis, when=when)


def _meaning(path: str, value: Any) -> Any:
    return word(value) if path == KIND else value


def takes_any_rate(model: "Learner", search: Search) -> bool:
    """Whether early stopping makes up for the learning rate, which so trades time for accuracy."""
    settings: Any = model
    return (
        model.is_boosted
        and not {RATE, ROUNDS, PATIENCE} & search.space.keys()
        and settings.early_stopping_rounds is not None
        and settings.n_estimators >= AMPLE_ROUNDS
    )


def chosen_by_auto(kind: str) -> list[str]:
    """The paths that `method: auto` sets for a model of this kind, unless the study does."""
    paths = [*LEARNERS[kind].search_space] if kind in LEARNERS else []
    return [*paths, KIND, ROUNDS, PATIENCE, "model.refit"] if kind in AUTO_KINDS else paths


def learner_axes(model: "Learner", search: Search, fixed: set[str]) -> Iterator[Axis]:
    """The learner's own space, without the paths that the study fixes."""
    for path, dimension in model.search_space.items():
        if path not in fixed and not (path == RATE and takes_any_rate(model, search)):
            yield as_axis(path, TypeAdapter(Dimension).validate_python(dimension))
