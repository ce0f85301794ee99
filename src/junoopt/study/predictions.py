"""The champion's predictions for the events that its study split, with their identity.

They are worked out on request, from inputs that must be unchanged. What a later process could not
work out, since it lacks the caller's table or functions, is kept in the workspace at once.
"""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from junoopt.data import sources
from junoopt.data.cache import Cache
from junoopt.data.dataset import ROLES, Dataset
from junoopt.errors import InputError, StudyError
from junoopt.io.atomic import atomic_write
from junoopt.io.parallel import in_threads
from junoopt.machine import usable_cores
from junoopt.progress import progress_bar
from junoopt.report.explaining.events import ExplainedEvents
from junoopt.results import RoundResult, TrialResult
from junoopt.runtime.predictor import Predictor
from junoopt.spec import Study
from junoopt.spec.plan import Plan
from junoopt.study.rounds import by_base_name
from junoopt.tracking.fetching import fetch_run_model
from junoopt.workspace import Workspace

EVENTS_FILE = "events.npz"
"""Those that the model is explained on."""


def read_predictions(result: RoundResult, role: str, plan: Plan | None) -> pd.DataFrame:
    if role not in ROLES:
        raise InputError(f"predictions: the role should be {', '.join(ROLES)}; not {role!r}.")
    if (best := result.best) is None:
        raise StudyError(f"{result.study}: no trial has given a model.")
    if (kept := kept_file(result, best, f"{role}.parquet")).is_file():
        return pd.read_parquet(kept)
    return _work_out(best, [role], *trial_inputs(result, best, plan))[role]


def keep_predictions(result: RoundResult, plan: Plan) -> None:
    if (best := result.best) is None or not _needs_python(result):
        return
    files = {role: kept_file(result, best, f"{role}.parquet") for role in ROLES}
    if not (missing := [role for role in ROLES if not files[role].is_file()]):
        return
    *_, predictor = inputs = trial_inputs(result, best, plan)
    if not predictor.runner.maps:
        keep(kept_file(result, best, EVENTS_FILE), ExplainedEvents.of(*inputs).save)
    for role, table in _work_out(best, missing, *inputs).items():
        keep(files[role], partial(table.to_parquet, index=False))


def kept_file(result: RoundResult, trial: TrialResult, name: str) -> Path:
    return Workspace(result.workspace).predictions / f"{trial.run_id}-{name}"


def keep(file: Path, write: Callable[[Path], object]) -> None:
    file.parent.mkdir(exist_ok=True)
    with atomic_write(file) as draft:
        write(draft)


def trial_inputs(
    result: RoundResult, trial: TrialResult, plan: Plan | None
) -> tuple[Dataset, Study, Predictor]:
    """Without the plan that ran, the round's record of it serves."""
    workspace = Workspace(result.workspace)
    cache = Cache(workspace.cache)
    study = (plan or _recorded_plan(result)).trial(trial.params)
    _refuse_changes(result, study, cache)
    dataset = _dataset(study, cache)
    if any(len(getattr(dataset, role)) != trial.events[role] for role in ROLES[1:]):
        raise _changed(result, "its inputs no longer give the same events")
    return dataset, study, Predictor.load(fetch_run_model(workspace, trial.run_id))


def _needs_python(result: RoundResult) -> bool:
    identity = result.round.identity
    return identity["settings"]["data"]["source"] == "frame" or bool(identity.get("functions"))


def _work_out(
    trial: TrialResult, roles: Sequence[str], dataset: Dataset, study: Study, predictor: Predictor
) -> dict[str, pd.DataFrame]:
    from junoopt.trial.predictions import prediction_columns

    tables = prediction_columns(dataset, study, predictor, trial.features, roles, usable_cores())
    return {role: pd.DataFrame(columns) for role, columns in tables.items()}


def _recorded_plan(result: RoundResult) -> Plan:
    round_ = result.round
    if _needs_python(result) or round_.has_hidden_secrets:
        lacking = "its table or functions" if _needs_python(result) else "its addresses' logins"
        raise StudyError(
            f"{result.study}: its events need {lacking}, which {result.workspace} does not "
            "hold. Call junoopt.run again, which trains nothing if nothing has changed."
        )
    return Plan(round_.given, round_.study_file(result.workspace))


def _refuse_changes(result: RoundResult, study: Study, cache: Cache) -> None:
    round_ = result.round
    if round_.identity.get("data_version") != sources.data_version(study):
        raise _changed(result, "it was run by a junoopt that read or split events otherwise")
    then = by_base_name(round_.inputs)
    for name, digest in by_base_name(sources.input_digests(study, cache)):
        if (name, digest) not in then:
            raise _changed(result, f"{name} has changed since it ran")


def _dataset(study: Study, cache: Cache) -> Dataset:
    threads = in_threads(usable_cores())
    with progress_bar(f"{study.name}: events") as update:
        sources.prepare([study], cache, threads, update)
    return sources.load_dataset(study, cache, threads)


def _changed(result: RoundResult, cause: str) -> InputError:
    return InputError(
        f"{result.study}: {cause}, so its training and test events cannot be told apart any more. "
        "Run it again, with --fresh or fresh=True."
    )
