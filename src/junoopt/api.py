"""What scripts and notebooks call."""

import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, TypeVar

from junoopt import plugins
from junoopt.errors import InputError
from junoopt.progress import say
from junoopt.results.champions import champion_news
from junoopt.spec import Attachments
from junoopt.spec.settings import with_values
from junoopt.study.plans import FROM_PYTHON, StudyInput, load_plan
from junoopt.study.result import StudyResult
from junoopt.study.stored import Stored

T = TypeVar("T")
Features = Mapping[str, Callable[[Any], Any]]


def run(
    study: str | Path | Mapping[str, Any],
    *,
    data: Any = None,
    features: Features | None = None,
    objective: Any = None,
    loss: Callable[..., Any] | None = None,
    learner: Any = None,
    set: Mapping[str, Any] | None = None,
    workspace: str | Path | None = None,
    workers: int | None = None,
    ray_address: str | None = None,
    fresh: bool = False,
) -> StudyResult:
    """Run or resume a study, as `junoopt run` does. A changed table or function starts a new round.

    Args:
        study: The YAML file, or a dict with the same keys, whose paths follow the current folder.
        data: A DataFrame, an Arrow table or an Awkward array, in place of `data.train`.
        features: Further features by name, each a function from a DataFrame to a number a row.
        objective: A function of (target, prediction, weight), a `Metric`, or a metric's name.
        loss: A function of (target, raw prediction) that gives the gradient and the curvature.
        learner: A scikit-learn estimator, as `model.kind: estimator`. Copies of it are trained.
        set: Values by dotted path, such as `{"data.window_ns": 250}`.
        workspace: The folder with mlflow.db; by default $JUNOOPT_WORKSPACE or the current one.
        workers: How many cores to use; by default all that this process may.
        ray_address: An existing Ray cluster to join.
        fresh: Start a new round even if the last could go on.

    Raises:
        InputError: An argument, the study or an input is bad.
        StudyError: The study could not be finished.
    """
    from junoopt.study.predictions import keep_predictions
    from junoopt.study.session import run_studies

    _require("study", study, str | os.PathLike | Mapping, "a file's path or a dict")
    _require("set", set, Mapping | None, "a dict of values by dotted path")
    _require("workspace", workspace, str | os.PathLike | None, "a folder's path")
    _require("workers", workers, Integral | None, "a whole number")
    _require("ray_address", ray_address, str | None, "HOST:PORT or auto")
    _require("loss", loss, Callable | None, "a function")
    if learner is not None and (isinstance(learner, type) or not hasattr(learner, "get_params")):
        raise InputError(f"learner: should be a scikit-learn estimator, not {learner!r:.80}.")
    values = _as_settings("set", set or {})
    if isinstance(objective, str):
        values, objective = values | {"objective": objective}, None
    source = StudyInput(
        FROM_PYTHON, attachments=Attachments(data, _functions(features), objective, loss, learner)
    )
    if isinstance(study, Mapping):
        source = replace(source, given=_named(_as_settings("study", study), values))
    else:
        source = replace(source, file=Path(study))
    cores = None if workers is None else int(workers)
    (result,) = run_studies([source], values, workspace, cores, ray_address, fresh)
    source = replace(source, file=source.file.absolute())  # the caller may change folders
    plan = load_plan(source, values, Stored(workspace).best_settings)
    keep_predictions(result, plan)
    if news := champion_news(result):
        say(news)
    return StudyResult(result, source.attachments.features, plan)


def load_study(
    name: str, workspace: str | Path | None = None, *, features: Features | None = None
) -> StudyResult:
    """The latest round of a study, as `run` returned it. `features` are for its `model`."""
    _require("name", name, str | os.PathLike, "a study's name")
    _require("workspace", workspace, str | os.PathLike | None, "a folder's path")
    stored = Stored(workspace)
    result = stored.result(stored.round(str(name)))
    return StudyResult(result, _functions(features))


def register(entry: T) -> T:
    """Make a Source, FeatureSet, Task, Learner or Metric known by its name; also a decorator."""
    import junoopt

    registries = {
        junoopt.Metric: plugins.METRICS,
        junoopt.Task: plugins.TASKS,
        junoopt.Learner: plugins.LEARNERS,
        junoopt.Source: plugins.SOURCES,
        junoopt.FeatureSet: plugins.FEATURE_SETS,
    }
    for kind, registry in registries.items():
        if issubclass(entry if isinstance(entry, type) else type(entry), kind):
            if not isinstance(getattr(entry, "name", None), str):
                raise InputError(f"register: {entry!r} needs a `name`.")
            is_used_as_class = kind in (junoopt.Learner, junoopt.Source)
            registry.add(entry() if isinstance(entry, type) and not is_used_as_class else entry)
            return entry
    kinds = ", ".join(kind.__name__ for kind in registries)
    raise InputError(f"register: takes one of {kinds}; not {entry!r}.")


def _named(given: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """By default after its task and target, so that it takes no other problem's champion."""
    settings = with_values(given, overrides)
    target = settings["data"].get("target") if isinstance(settings.get("data"), dict) else None
    words = f"{settings.get('task', 'regression')} {target or ''}"
    return {"name": "-".join(re.findall(r"\w+", words, re.ASCII))[:100]} | given


def _require(argument: str, value: Any, kinds: Any, what: str) -> None:
    if isinstance(value, bool) or not isinstance(value, kinds):
        raise InputError(f"{argument}: should be {what}, not of the type {type(value).__name__}.")


def _functions(features: Features | None) -> Features:
    _require("features", features, Mapping | None, "a dict of functions by name")
    for name, function in (features or {}).items():
        if not (isinstance(name, str) and name.isidentifier() and name.isascii()):
            raise InputError(f"features: {name!r} should be a name of letters, digits and _.")
        _require(f"features: {name}", function, Callable, "a function of a DataFrame")
    return dict(features or {})


def _as_settings(argument: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """As JSON's types, which a study file has too: a notebook's values are often NumPy's."""
    try:
        return json.loads(json.dumps(given, default=_plain))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{argument}: {error}.") from None


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(
        f"holds a value of the type {type(value).__name__}, which a study file could not. Give a "
        "table or a function as `data=`, `features=`, `objective=` or `loss=`"
    )
