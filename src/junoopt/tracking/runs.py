"""A round as a parent run in MLflow, and each of its trials as a child run."""

import json
import re
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from mlflow.entities import Metric, Param, Run, RunInfo, RunTag, ViewType
from mlflow.exceptions import MlflowException
from mlflow.utils.file_utils import local_file_uri_to_path

from junoopt.errors import without_password
from junoopt.records import Outcome, Round, Trial
from junoopt.tracking import database, ui
from junoopt.tracking.client import connect, patiently
from junoopt.tracking.model_folder import write_model_folder
from junoopt.workspace import Workspace, user_name

LONGEST_PARAM = 6000
CURVES = ("resolution", "resolution_error", "bias", "bias_error")
DETAILS_FILE = "trial.json"
T = TypeVar("T")


class Tracker:
    """Each method is safe to repeat, or leaves only a run that `tidy` removes."""

    def __init__(self, workspace: Workspace) -> None:
        self.client = connect(workspace)
        self._uri = database.tracking_uri(workspace)
        self._workspace = workspace

    def patiently(self, work: Callable[[], T]) -> T:
        return patiently(self._uri, work)

    def is_active(self, round_: Round) -> bool:
        """False once the round's run or experiment is deleted, or in another MLflow."""
        run = self.patiently(lambda: self._find(round_.run_id))
        return run is not None and run.info.lifecycle_stage == "active"

    def experiment(self, name: str) -> str:
        client = self.client
        found = client.get_experiment_by_name(name)
        if found is not None and found.lifecycle_stage == "active":
            return found.experiment_id
        if found is not None:  # a deleted experiment keeps its name, and only a live one is renamed
            client.restore_experiment(found.experiment_id)
            client.rename_experiment(found.experiment_id, f"{name} (deleted {found.experiment_id})")
            client.delete_experiment(found.experiment_id)
        folder = self._workspace.artifacts / re.sub(r"\W", "_", name)
        location = None if database.is_server(self._uri) else folder.as_uri()
        # Without this kind, the UI opens on its pages for language models.
        return client.create_experiment(
            name, location, {"mlflow.experimentKind": "custom_model_development"}
        )

    def start_round(self, round_: Round) -> str:
        self.client.set_experiment_tag(round_.experiment_id, ui.VIEW_TAG, ui.trials_view(round_))
        name = f"{round_.study} (round {round_.number})"
        run_id = self._create(round_, name, {"junoopt.role": "study"}, time.time()).run_id
        search = round_.identity["search"]
        varied = (*search["space"], *search["compare"])
        fixed = _flat(round_.identity["settings"]) | {"search.method": search["method"]}
        self.log(run_id, {key: fixed[key] for key in fixed if key not in varied})
        return run_id

    def log_trial(self, round_: Round, outcome: Outcome) -> str:
        """Everything but the run's status, which `end_trial` sets once the ledger has the trial."""
        trial = outcome.trial
        tags = {
            "mlflow.parentRunId": round_.run_id,
            "junoopt.role": "trial",
            "junoopt.number": str(trial.number),
            "junoopt.state": trial.state,
        }
        if note := "\n\n".join(filter(None, [trial.error, *trial.notes])):
            tags["mlflow.note.content"] = as_literal_markdown(note[:4000])
        run = self._create(round_, trial.name, tags, time.time() - trial.seconds)
        run_id = run.run_id
        settings = {key: value for key, value in outcome.settings.items() if key != "search"}
        params = _flat(settings) | trial.params | {"features": trial.features}
        self.client.log_batch(run_id, _trial_metrics(trial), _params(params))
        with self._artifacts(run) as folder:
            details = vars(trial) | outcome.details | {"run_id": run_id, "settings": settings}
            Path(folder, DETAILS_FILE).write_text(json.dumps(details))
            Path(folder, "features.txt").write_text("".join(f"{name}\n" for name in trial.features))
            if outcome.model_files:
                write_model_folder(Path(folder, "model"), outcome.model_files, run_id)
        return run_id

    def end_trial(self, trial: Trial) -> None:
        has_model = trial.state in ("complete", "pruned")
        self.set_status(trial.run_id, "FINISHED" if has_model else "FAILED")

    def set_status(self, run_id: str, status: str) -> None:
        self.client.set_terminated(run_id, status)

    def log(
        self,
        run_id: str,
        params: Mapping[str, Any] | None = None,
        metrics: Mapping[str, float | None] | None = None,
        tags: Mapping[str, str] | None = None,
        step: int = 0,
    ) -> None:
        labels = [RunTag(key, value) for key, value in (tags or {}).items()]
        self.client.log_batch(run_id, _metrics(metrics or {}, step), _params(params or {}), labels)

    def log_files(self, run_id: str, files: Mapping[str, bytes]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for name, content in files.items():
                Path(folder, name).parent.mkdir(exist_ok=True)
                Path(folder, name).write_bytes(content)
            self.client.log_artifacts(run_id, folder)

    def details(self, run_id: str) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as folder:
            file = self.patiently(
                lambda: self.client.download_artifacts(run_id, DETAILS_FILE, folder)
            )
            return json.loads(Path(file).read_text())

    def deleted_runs(self, round_: Round) -> set[str]:
        return {run.info.run_id for run in self._runs(round_, "", ViewType.DELETED_ONLY)}

    def tidy(self, round_: Round, trials: Callable[[], list[Trial]]) -> None:
        """End what a killed driver left RUNNING. A run that the ledger lacks was never whole."""
        if not round_.experiment_id or (round_.run_id and not self.is_active(round_)):
            return
        # KILLED too, since the last tidy may itself have been cut short.
        unended = " AND attributes.status != 'FINISHED' AND attributes.status != 'FAILED'"
        runs = self._runs(round_, unended, ViewType.ACTIVE_ONLY)
        strays = [run.info.run_id for run in runs if run.info.run_id != round_.run_id]
        recorded = {trial.run_id: trial for trial in trials()} if strays else {}
        for run_id in strays:
            if run_id in recorded:
                self.end_trial(recorded[run_id])
            else:
                self.set_status(run_id, "KILLED")
                self.client.delete_run(run_id)

    def _create(self, round_: Round, name: str, tags: dict[str, str], start: float) -> RunInfo:
        tags = tags | {"junoopt.round": round_.id, "mlflow.user": user_name()}
        run = self.client.create_run(round_.experiment_id, int(start * 1000), tags, name[:250])
        return run.info

    @contextmanager
    def _artifacts(self, run: RunInfo) -> Iterator[Path]:
        """A folder to fill with a new run's files: their very place, if that is on this disk."""
        if run.artifact_uri.startswith("file:"):
            place = Path(local_file_uri_to_path(run.artifact_uri))
            place.mkdir(parents=True, exist_ok=True)
            yield place
            return
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
            self.client.log_artifacts(run.run_id, folder)

    def _find(self, run_id: str) -> Run | None:
        try:
            return self.client.get_run(run_id) if run_id else None
        except MlflowException as error:
            if error.error_code == "RESOURCE_DOES_NOT_EXIST":
                return None
            raise

    def _runs(self, round_: Round, condition: str, view: int) -> Iterator[Run]:
        query, token = f"tags.`junoopt.round` = '{round_.id}'{condition}", None
        while True:
            page = self.client.search_runs([round_.experiment_id], query, view, page_token=token)
            yield from page
            if not (token := page.token):
                return


def as_literal_markdown(text: str) -> str:
    """The UI renders descriptions as Markdown; an indented block shows users' text as it is."""
    return "\n".join(f"    {line}" for line in text.splitlines())


def _flat(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, dict) and not prefix:
            flat |= _flat(value, f"{key}.")
        elif value not in (None, {}) or key == "relative_to":
            flat[prefix + key] = value
    return flat


def _params(values: Mapping[str, Any]) -> list[Param]:
    params = []
    for key, value in values.items():
        text = without_password(value if isinstance(value, str) else json.dumps(value))
        if len(text) > LONGEST_PARAM:  # MLflow would cut it short in silence
            text = f"(too long for a parameter: see {DETAILS_FILE} or study.json in the artifacts)"
        params.append(Param(re.sub(r"[^\w. -]", "_", key)[:250], text))
    return params


def _metrics(values: Mapping[str, float | None], step: int) -> list[Metric]:
    now = int(time.time() * 1000)
    return [Metric(key, value, now, step) for key, value in values.items() if value is not None]


def scores(trial: Mapping[str, Any]) -> dict[str, float | None]:
    roles = ("validation", "test")
    return {f"{role}_{key}": value for role in roles for key, value in trial[role].items()}


def _trial_metrics(trial: Trial) -> list[Metric]:
    metrics = _metrics(scores(vars(trial)) | {"seconds": trial.seconds}, 0)
    steps = [round(point["energy"] * 1000) for point in trial.per_energy]
    if len(set(steps)) < len(steps) or max(map(abs, steps), default=0) >= 2**53:
        steps = list(range(len(steps)))  # a target in other units may have no whole number of keV
    for step, point in zip(steps, trial.per_energy, strict=True):
        metrics += _metrics({name: point.get(name) for name in CURVES}, step)
    return metrics
