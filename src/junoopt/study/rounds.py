"""When a study goes on with its last round, and when its scores would no longer be comparable."""

import json
import os
import uuid
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import junoopt
from junoopt.data import sources
from junoopt.data.cache import Cache
from junoopt.data.source import name_in_study
from junoopt.errors import InputError
from junoopt.io.function_digest import function_digest, user_code_digest
from junoopt.plugins import SOURCES
from junoopt.records import ConditionRecord, Round
from junoopt.search.objective import facts_of
from junoopt.spec import Range
from junoopt.spec.plan import Plan, without_secrets
from junoopt.workspace import Workspace

_BUDGET = ("trials", "minutes")


def input_digests(plan: Plan, cache: Cache) -> dict[str, str]:
    """By the name that the study file gives, so that both can move."""
    digests: dict[str, str] = {}
    for study in plan.table_variants():
        digests |= sources.input_digests(study, cache)
    return dict(sorted(digests.items()))


def is_unchanged(round_: Round, plan: Plan, inputs: dict[str, str]) -> bool:
    """Whether the plan asks for just what the round was last run for."""
    before = _plan_of(round_, plan)
    return (
        before is not None
        and _has_grown_at_most(before, round_, plan, inputs)
        and _search(before) == _search(plan)
        and before.champion.values == plan.champion.values
    )


def can_go_on(round_: Round, plan: Plan, inputs: dict[str, str]) -> bool:
    """Whether new trials may join the round's."""
    return (
        round_.state != "failed"
        and round_.identity["code"] == _code(plan)
        and (before := _plan_of(round_, plan)) is not None
        and round_.identity["settings"] == _settings(before, before.first_values)
        and _has_grown_at_most(before, round_, plan, inputs)
    )


def describe(
    plan: Plan, inputs: dict[str, str], overviews: list["sources.Overview"], workspace: Workspace
) -> dict[str, Any]:
    """The fields of a round that follow the plan. There is an overview for each condition."""
    objective = facts_of(plan.study.metric)
    headline = [facts_of(metric) for metric in plan.study.metrics if metric.in_tables]
    return {
        "study": plan.study.name,
        "objective": objective.name,
        "metrics": {facts.name: facts for facts in (*headline, objective)},
        "headline": [facts.name for facts in headline],
        "planned_trials": plan.trials_for_each_condition,
        "varied": plan.varied_paths(),
        "matched": overviews[plan.conditions.index(plan.champion)].matched,
        "absolute_file": str(plan.file.resolve()),
        "file": os.path.relpath(plan.file.absolute(), workspace.folder),
        "given": without_secrets(plan.given),
        "has_hidden_secrets": without_secrets(plan.given) != plan.given,
        "inputs": inputs,
        "identity": {
            "settings": _settings(plan, plan.first_values),
            "search": _search(plan),
            "code": _code(plan),
            "data_version": sources.data_version(plan.study),
            "functions": function_digests(plan),
        },
        "conditions": [
            ConditionRecord(
                condition.values,
                condition.alias,
                condition is plan.champion,
                overview.features,
                plan.trial(condition.values).relative_to,
            )
            for condition, overview in zip(plan.conditions, overviews, strict=True)
        ],
    }


def function_digests(plan: Plan) -> dict[str, str]:
    """Of the user's own code that the study runs, whether given or registered."""
    attached, study = plan.attachments, plan.study
    given = {"objective": attached.objective, "loss": attached.loss, "learner": attached.learner}
    given |= {f"features.{name}": function for name, function in attached.features.items()}
    registered = {
        "objective": study.metric,
        "model.kind": type(study.model),
        "data.source": SOURCES[study.data.source],
    }
    digests = {
        key: user_code_digest(item) for key, item in registered.items() if not given.get(key)
    }
    digests |= {key: function_digest(item) for key, item in given.items() if item is not None}
    return {key: digest for key, digest in digests.items() if digest}


def new_round(previous: Round | None, fields: dict[str, Any]) -> Round:
    return Round(number=previous.number + 1 if previous else 1, id=uuid.uuid4().hex, **fields)


@cache
def versions() -> dict[str, str]:
    """Those that are installed: XGBoost comes under either of two names."""
    names = (
        "xgboost-cpu",
        "xgboost",
        "lightgbm",
        "scikit-learn",
        "torch",
        "numpy",
        "numba",
        "optuna",
        "ray",
        "mlflow",
        "uproot",
    )
    installed = {name: found.version for name in names for found in distributions(name=name)}
    return {"junoopt": junoopt.__version__} | installed


def _plan_of(round_: Round, plan: Plan) -> Plan | None:
    """What the round's settings, as they were written, mean today.

    So a key that a release adds, or a default that it changes, is no change to a study file.
    """
    if round_.given == without_secrets(plan.given):
        return plan
    try:
        return Plan(round_.given, plan.file, plan.attachments)
    except InputError:
        return None


def _has_grown_at_most(before: Plan, round_: Round, plan: Plan, inputs: dict[str, str]) -> bool:
    if round_.identity.get("functions", {}) != function_digests(plan):
        return False
    if _whens(before) != _whens(plan):
        return False
    old, new = _search(before), _search(plan)
    may_grow = ("compare", "space") if plan.search.method == "grid" else ("compare",)
    for key in old.keys() - {*_BUDGET, *may_grow}:
        if old[key] != new[key]:
            return False
    for key in may_grow:
        if old[key].keys() != new[key].keys() or any(
            _texts(values) - _texts(new[key][path]) for path, values in old[key].items()
        ):
            return False
    if any(_texts(old["space"][path]) != _texts(new["space"][path]) for path in _split_by(plan)):
        return False
    if _settings(before, before.first_values) != _settings(plan, before.first_values):
        return False
    # New conditions may bring new files; a glob of an old one that matches more is a change.
    studies = [plan.trial(condition.values) for condition in round_.conditions]
    names = {
        name_in_study(study, file)
        for study in studies
        for file in sources.open_source(study).input_files()
    }
    digests = {name: inputs[name] for name in names}
    # The names are in the settings already, and an absolute one looks different after a move.
    return by_base_name(digests) == by_base_name(round_.inputs)


def _split_by(plan: Plan) -> set[str]:
    """The searched keys whose values together decide the events on which rivals are scored."""
    paths = {"features", "data.feature_set"}
    if plan.study.data.folds or plan.study.model.cross_apply:
        paths.add("data.train_events")
    return paths & plan.dimensions.keys()


def by_base_name(digests: dict[str, str]) -> list[tuple[str, str]]:
    return sorted((Path(name).name, digest) for name, digest in digests.items())


def _texts(values: list[Any]) -> set[str]:
    return {json.dumps(value, sort_keys=True) for value in values}


def _settings(plan: Plan, values: dict[str, Any]) -> dict[str, Any]:
    study = plan.trial(values)
    return without_secrets(study.model_dump(mode="json", exclude={"search", "start_from"}))


def _search(plan: Plan) -> dict[str, Any]:
    space = {
        path: item.model_dump(exclude={"when"}) if isinstance(item, Range) else item
        for path, item in plan.dimensions.items()
    }
    return plan.search.model_dump(mode="json") | {"space": space}


def _whens(plan: Plan) -> list[tuple[str, dict[str, list[Any]]]]:
    return sorted(((axis.path, axis.when) for axis in plan.axes if axis.when), key=str)


def _code(plan: Plan) -> list[str]:
    learners = [found for name, found in versions().items() if name.startswith(("juno", "xgb"))]
    return [*learners, sources.data_version(plan.study)]
