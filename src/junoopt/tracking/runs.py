"""A round as a parent run in MLflow, and each of its trials as a child run."""

import json
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from mlflow.entities import Metric, Param, Run, RunTag, ViewType
from mlflow.exceptions import MlflowException

from junoopt.errors import StudyError, without_password
from junoopt.records import Outcome, Round, TrialRecord
from junoopt.tracking import database, registry, ui
from junoopt.tracking.client import connect, every_page, retry
from junoopt.tracking.entries import (
    DETAILS_FILE,
    Entries,
    as_literal_markdown,
    as_params,
    flat,
    now,
    trial_metrics,
)
from junoopt.tracking.model_folder import write_model_folder
from junoopt.workspace import Workspace, user_name

ROUND_TAG = "junoopt.round"
P = ParamSpec("P")
T = TypeVar("T")


def _retried(
    method: Callable[Concatenate["Tracker", P], T],
) -> Callable[Concatenate["Tracker", P], T]:
    def repeated(tracker: "Tracker", /, *arguments: P.args, **options: P.kwargs) -> T:
        return retry(tracker.uri, lambda: method(tracker, *arguments, **options))

    return repeated


class Tracker(ExitStack):
    """Each method waits out an outage. A repeat leaves at most a run that `tidy` removes."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.client = self.enter_context(connect(workspace))
        self.uri = database.tracking_uri(workspace)
        self.workspace = workspace

    @_retried
    def is_active(self, round_: Round) -> bool:
        """False once the round's run or experiment is deleted, or in another MLflow."""
        run = self.find(round_.run_id)
        return run is not None and run.info.lifecycle_stage == "active"

    @_retried
    def has_files(self, round_: Round, run_ids: list[str]) -> bool:
        """False if these runs' artifacts were on this disk, and some have been deleted."""
        location = self.client.get_experiment(round_.experiment_id).artifact_location
        folder = database.on_this_disk(location, self.workspace)
        return not folder or all(any((folder / run).glob("artifacts/*")) for run in run_ids)

    def has_models(self, round_: Round) -> bool:
        """As `database.has_models`, for any MLflow."""
        return (
            self.is_active(round_)
            and round_.versions.keys() <= self.aliases(round_.study).keys()
            and self.has_files(round_, [round_.run_id])
        )

    @_retried
    def register(self, name: str, run_id: str, aliases: list[str], about: str) -> str:
        return registry.register(self.client, name, run_id, aliases, about)

    @_retried
    def point(self, name: str, version: str, aliases: list[str]) -> None:
        registry.point(self.client, name, version, aliases)

    @_retried
    def mark_champion(self, name: str) -> None:
        """Set the metric that is 1 on the champion's run, and 0 on those that once were."""
        champion = self.aliases(name).get("champion")
        for version in registry.versions(self.client, name):
            run, mark = self.find(version.run_id or ""), float(str(version.version) == champion)
            is_live = run is not None and run.info.lifecycle_stage == "active"
            if run and is_live and run.data.metrics.get(ui.CHAMPION, 0) != mark:
                self.client.log_metric(run.info.run_id, ui.CHAMPION, mark)

    @_retried
    def aliases(self, name: str) -> dict[str, str]:
        """The version that each alias of this model points at."""
        return registry.aliases(self.client, name)

    @_retried
    def champion(self, name: str) -> tuple[str, str, dict[str, float]] | None:
        """Its version, its run, and that run's metrics."""
        if (version := registry.aliases(self.client, name).get("champion")) is None:
            return None
        run_id = self.client.get_model_version(name, version).run_id or ""
        run = self.find(run_id)
        return version, run_id, run.data.metrics if run else {}

    @_retried
    def experiment(self, name: str) -> str:
        client = self.client
        found = client.get_experiment_by_name(name)
        if found is not None and found.lifecycle_stage == "active":
            return found.experiment_id
        if found is not None:  # a deleted experiment keeps its name, and only a live one is renamed
            client.restore_experiment(found.experiment_id)
            client.rename_experiment(found.experiment_id, f"{name} (deleted {found.experiment_id})")
            client.delete_experiment(found.experiment_id)
        folder = self.workspace.artifacts / re.sub(r"\W", "_", name)
        location = None if database.is_server(self.uri) else folder.as_uri()
        # Without this kind, the UI opens on its pages for language models.
        kind = {"mlflow.experimentKind": "custom_model_development"}
        experiment_id = client.create_experiment(name, location, kind)
        client.set_experiment_tag(experiment_id, "mlflow.note.content", ui.pointer(experiment_id))
        return experiment_id

    @_retried
    def show_round(self, round_: Round, is_ranked: bool) -> None:
        """Let the study's link open on this round."""
        view = ui.trials_view(round_, is_ranked)
        self.client.set_experiment_tag(round_.experiment_id, ui.VIEW_TAG, view)

    @_retried
    def start_round(self, round_: Round) -> str:
        name = f"{round_.study} (round {round_.number})"
        params = flat(round_.fixed_settings) | {"search.method": round_.method}
        return self._create(round_, name, 0, params, Entries([], {"junoopt.role": "study"}))

    @_retried
    def log_trial(self, round_: Round, outcome: Outcome) -> str:
        """Everything but the run's status, which `end_trial` sets once the trial is stored."""
        trial = outcome.trial
        tags = {
            "mlflow.parentRunId": round_.run_id,
            "junoopt.role": "trial",
            "junoopt.number": str(trial.number),
            "junoopt.state": trial.state,
        }
        if note := "\n\n".join(filter(None, [trial.error, *trial.notes])):
            tags["mlflow.note.content"] = as_literal_markdown(without_password(note)[:4000])
        settings = {key: value for key, value in outcome.settings.items() if key != "search"}
        params = flat(settings) | trial.params | {"features": trial.features}
        entries = Entries(trial_metrics(trial), tags)
        run_id = self._create(round_, trial.name, trial.seconds, params, entries)
        with self._artifacts(run_id) as folder:
            details = vars(trial) | outcome.details | {"run_id": run_id, "settings": settings}
            Path(folder, DETAILS_FILE).write_text(without_password(json.dumps(details)))
            Path(folder, "features.txt").write_text("".join(f"{name}\n" for name in trial.features))
            if outcome.model_files:
                write_model_folder(Path(folder, "model"), outcome.model_files, run_id)
        return run_id

    def end_trial(self, trial: TrialRecord) -> None:
        has_score = trial.state in ("complete", "pruned", "small")
        self.set_status(trial.run_id, "FINISHED" if has_score else "FAILED")

    @_retried
    def set_status(self, run_id: str, status: str) -> None:
        self.client.set_terminated(run_id, status)

    def extend(self, run_id: str) -> None:
        """The UI takes a duration from the end time, so a running study moves its own along."""
        with suppress(MlflowException, OSError):
            self.client.set_terminated(run_id, "RUNNING")

    @_retried
    def delete_run(self, run_id: str) -> None:
        if (run := self.find(run_id)) and run.info.lifecycle_stage == "active":
            self.client.delete_run(run_id)

    @_retried
    def log(self, by_run: Mapping[str, Entries]) -> None:
        for run_id, entries in by_run.items():
            metrics = [Metric(*point) for point in entries.metrics]
            tags = [RunTag(*item) for item in entries.tags.items()]
            self.client.log_batch(run_id, metrics, tags=tags)

    @_retried
    def log_files(self, run_id: str, files: Mapping[str, bytes]) -> None:
        with self._artifacts(run_id) as folder:
            for name, content in files.items():
                Path(folder, name).parent.mkdir(exist_ok=True)
                Path(folder, name).write_bytes(content)

    @_retried
    def details(self, run_id: str, name: str = DETAILS_FILE) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as folder:
            try:
                file = self.client.download_artifacts(run_id, name, folder)
            except (MlflowException, OSError):
                if database.is_server(self.uri):
                    raise
                raise StudyError(
                    f"The files of run {run_id} are gone. Run the study again."
                ) from None
            return json.loads(Path(file).read_text())

    @_retried
    def deleted_runs(self, round_: Round) -> set[str]:
        return {run.info.run_id for run in self.runs(round_, "", ViewType.DELETED_ONLY)}

    @_retried
    def tidy(self, round_: Round, trials: Callable[[], list[TrialRecord]]) -> None:
        """End what a killed driver left RUNNING. A run with no stored trial was never whole."""
        if not round_.experiment_id or (round_.run_id and not self.is_active(round_)):
            return
        # KILLED too, since the last tidy may itself have been cut short.
        unended = " AND attributes.status != 'FINISHED' AND attributes.status != 'FAILED'"
        runs = self.runs(round_, unended, ViewType.ACTIVE_ONLY)
        strays = [run.info.run_id for run in runs if run.info.run_id != round_.run_id]
        recorded = {trial.run_id: trial for trial in trials()} if strays else {}
        for run_id in strays:
            if run_id in recorded:
                self.end_trial(recorded[run_id])
            else:
                self.set_status(run_id, "KILLED")
                self.client.delete_run(run_id)

    def _create(
        self, round_: Round, name: str, seconds_ago: float, params: dict[str, Any], entries: Entries
    ) -> str:
        tags = entries.tags | {ROUND_TAG: round_.id, "mlflow.user": user_name()}
        start = now() - int(seconds_ago * 1000)
        run_id = self.client.create_run(round_.experiment_id, start, tags, name[:250]).info.run_id
        metrics = [Metric(*point) for point in entries.metrics]
        self.client.log_batch(run_id, metrics, [Param(*item) for item in as_params(params).items()])
        return run_id

    @contextmanager
    def _artifacts(self, run_id: str) -> Iterator[Path]:
        """A folder to fill with files for the run."""
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
            self.client.log_artifacts(run_id, folder)

    def find(self, run_id: str) -> Run | None:
        try:
            return self.client.get_run(run_id) if run_id else None
        except MlflowException as error:
            if error.error_code == "RESOURCE_DOES_NOT_EXIST":
                return None
            raise

    def runs(
        self, round_: Round, condition: str = "", view: int = ViewType.ACTIVE_ONLY
    ) -> list[Run]:
        query = f"tags.`{ROUND_TAG}` = '{round_.id}'{condition}"
        return self.search(round_.experiment_id, query, view)

    def search(self, experiment_id: str, query: str, view: int) -> list[Run]:
        return list(every_page(partial(self.client.search_runs, [experiment_id], query, view)))
