"""From study files to plans: `--set` applied, `start_from` followed, the name checked."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from junoopt.errors import InputError
from junoopt.spec.attachments import ESTIMATOR, NO_ATTACHMENTS, Attachments
from junoopt.spec.plan import Plan, without_paths, without_secrets
from junoopt.spec.reading import read_mapping
from junoopt.spec.settings import (
    Settings,
    rebase,
    with_defaults,
    with_overrides,
)
from junoopt.spec.spaces import chosen_by_auto
from junoopt.spec.study import word
from junoopt.study.stored import Stored

Defaults = Callable[[str], tuple[Settings, Path] | None]
"""For a study's name: the settings to start from, and the file that their paths follow."""
FROM_PYTHON = Path("<study>")
"""What stands for the file of a study that is given as a dict."""
OF_A_TARGET = ["baseline", "model.relative_to", "model.first_estimate", "model.transform"]
OF_A_TASK = [
    *OF_A_TARGET,
    *("objective", "yields", "data.balance", "data.classes"),
    *("model.objective", "model.scale_pos_weight", "model.flat_in", "model.quantiles"),
]
"""Settings that were chosen for one target or task, and would spoil or refuse another."""


@dataclass(frozen=True)
class StudyInput:
    """A study from Python."""

    file: Path
    given: Settings | None = None
    """In place of the file's content. Its paths still follow `file.parent`."""
    attachments: Attachments = NO_ATTACHMENTS
    """Its objective may still be a plain function."""


def load_plan(
    study: Path | StudyInput, overrides: Mapping[str, Any], defaults_of: Defaults
) -> Plan:
    study = study if isinstance(study, StudyInput) else StudyInput(study)
    file = study.file
    written = read_mapping(file) if study.given is None else study.given
    own, attachments = with_overrides(written, overrides, file), study.attachments
    given = _with_start(own, file, defaults_of)
    if attachments.objective is not None:
        from junoopt.metrics.custom import as_metric

        plain = Plan(given, file, replace(attachments, objective=None)).study
        metric = as_metric(attachments.objective, plain.task_name, len(plain.classes))
        attachments = replace(attachments, objective=metric)
    plan = Plan(given, file, attachments, own)
    if attachments.learner is not None:
        _require_estimator(plan)
    return plan


def _require_estimator(plan: Plan) -> None:
    if all(study.model.kind != ESTIMATOR for study in plan.table_variants()):
        raise InputError(
            f"learner: would not be used, as model.kind is {plan.study.model.kind}. Leave that "
            f"out, or list `{ESTIMATOR}` among the kinds that the search tries."
        )


def reload_plan(plan: Plan, stored: Stored) -> Plan:
    """Just before it runs, since the study that it starts from may have only now found its best."""
    if not plan.study.start_from:
        return plan
    given = _with_start(plan.own, plan.file, stored.best_settings)
    return Plan(given, plan.file, plan.attachments, plan.own)


def load_plans(
    studies: Sequence[Path | StudyInput], overrides: Mapping[str, Any], stored: Stored
) -> list[Plan]:
    """For checking beforehand: a study that has yet to run stands in for its own best trial."""
    plans: dict[str, Plan] = {}

    def defaults_of(name: str) -> tuple[Settings, Path] | None:
        if name in plans:
            return plans[name].settings(plans[name].champion.values), plans[name].file
        return stored.best_settings(name)

    for study in studies:
        plan = load_plan(study, overrides, defaults_of)
        name = plan.study.name
        if other := plans[name].file if name in plans else _other_owner(plan, stored):
            raise InputError(
                f"{plan.file}: is named {name}, and so is {other}, whose champion it would "
                "replace. Give it a name of its own, with `name:` or --set name=NAME."
            )
        plans[name] = plan
    return list(plans.values())


def _other_owner(plan: Plan, stored: Stored) -> Path | None:
    """The file that last ran under the plan's name, unless this is that file, perhaps moved."""
    round_ = stored.rounds().get(plan.study.name)
    if round_ is None:
        return None
    files = [(stored.workspace.folder / round_.file).resolve()]
    if round_.absolute_file and round_.given != without_secrets(plan.given):
        # The workspace may have moved without it.
        files.append(Path(round_.absolute_file))
    if plan.file.resolve() in files:
        return None
    for file in files:
        if _name_in(file) == round_.study:
            return file
    is_other_task = round_.task != plan.study.task
    return files[0] if is_other_task and files[0].name != FROM_PYTHON.name else None


def _name_in(file: Path) -> str | None:
    try:
        return str(read_mapping(file).get("name", file.stem))
    except InputError:  # gone, or no study any more
        return None


def _with_start(own: Settings, file: Path, defaults_of: Defaults) -> Settings:
    if (other := own.get("start_from")) is None:
        return own
    if str(other) == str(own.get("name", file.stem)):
        raise InputError(f"{file}: start_from: a study cannot start from itself.")
    found = defaults_of(str(other))
    if found is None:
        raise InputError(
            f"{file}: start_from: no finished study is named {other}. Run it first, or put its "
            "file before this one in the same command."
        )
    settings, their_file = found
    defaults = without_paths(settings, _not_inherited(own, settings))
    for key in defaults.keys() & {"data", "baseline"}:
        defaults[key] = rebase(defaults[key] or {}, their_file.parent, file.parent, key) or None
    return with_defaults(own, defaults)


def _not_inherited(own: Settings, theirs: Settings) -> list[str]:
    def value(settings: Settings, section: str, key: str) -> Any:
        return settings[section].get(key) if isinstance(settings.get(section), dict) else None

    paths = ["name", "search", "stress"]
    if value(own, "search", "method") == "greedy":
        paths.append("model.top_features")
    if word(value(own, "search", "method")) == "auto":
        paths += chosen_by_auto(word(value(theirs, "model", "kind") or "xgboost"))
    if value(own, "data", "target") not in (None, value(theirs, "data", "target")):
        paths += OF_A_TARGET
    if own.get("task") not in (None, theirs.get("task", "regression")):
        paths += OF_A_TASK
    return paths
