"""Copying a study's runs and models from one MLflow to another, so that it can be repeated.

Each copy names its original in a tag. Its last write is a digest of that original, so a copy that
was cut short, or whose original has changed since, is made again in the same run.
"""

import hashlib
import json
import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from mlflow.entities import Param, Run, RunTag, ViewType

from junoopt.errors import InputError, without_password
from junoopt.progress import say
from junoopt.records import Round
from junoopt.tracking import database, registry, ui
from junoopt.tracking.runs import ROUND_TAG, Tracker

ORIGINAL_TAG, DIGEST_TAG = "junoopt.pushed_from", "junoopt.pushed_digest"
PARENT_TAG = "mlflow.parentRunId"
_WITH_IDS = ("*.json", "model/MLmodel")


class Copier:
    def __init__(self, source: Tracker, target: Tracker, study: str, name: str) -> None:
        """`name` is the study's name in the target."""
        self._source, self._target, self._study, self._name = source, target, study, name
        self._copies: dict[str, Run] = {}
        self.experiment_id = ""
        self.ids: dict[str, str] = {}
        """The copy's id for that of each run and round."""
        self.versions: dict[str, str] = {}

    def open(self, rounds: list[Round]) -> None:
        """Find the earlier copies. Refuses to mix the study with another of its name."""
        target, name = self._target, self._name
        found = target.client.get_experiment_by_name(name)
        runs = list(target.search(found.experiment_id, "", ViewType.ALL)) if found else []
        pushed = {run.info.run_id for run in runs if ORIGINAL_TAG in run.data.tags}
        live = [r for r in runs if r.info.lifecycle_stage == "active" and ROUND_TAG in r.data.tags]
        originals = {run.data.tags.get(ORIGINAL_TAG) for run in live}
        is_known = any(round_.run_id in originals for round_ in rounds)
        has_others = any(it.run_id not in pushed for it in registry.versions(target.client, name))
        if has_others or None in originals or (live and not is_known):
            raise self.clash("has gone on there" if is_known else "is another study there")
        self.experiment_id = target.experiment(name)
        for run in sorted(live, key=lambda run: DIGEST_TAG not in run.data.tags):
            if self._copies.setdefault(run.data.tags[ORIGINAL_TAG], run) is not run:
                target.delete_run(run.info.run_id)  # made twice, as an answer was lost
        self.ids |= {original: run.info.run_id for original, run in self._copies.items()}

    def clash(self, cause: str) -> InputError:
        return InputError(
            f"{without_password(self._target.uri)}: {self._name} {cause}, and a push would mix "
            "the two. Give this one another name, with --as NAME."
        )

    def start(self, run: Run) -> Run:
        """The run's copy, which may be empty yet."""
        info, tags = run.info, run.data.tags
        if info.run_id not in self._copies:
            first = {key: self.ids[tags[key]] for key in (ROUND_TAG, PARENT_TAG) if key in tags}
            first |= {ORIGINAL_TAG: info.run_id, "mlflow.user": info.user_id}
            title = re.sub(rf"^{re.escape(self._study)}(?= \(round|$)", self._name, info.run_name)
            copy = self._target.client.create_run(self.experiment_id, info.start_time, first, title)
            self._copies[info.run_id], self.ids[info.run_id] = copy, copy.info.run_id
        return self._copies[info.run_id]

    def copy(self, run: Run, replaced: Mapping[str, str] | None = None) -> bool:
        """Returns whether anything had to be sent. `replaced` has new text for some files."""
        copy, client = self.start(run), self._target.client
        run_id, info, data = copy.info.run_id, run.info, run.data
        folder = database.on_this_disk(info.artifact_uri, self._source.workspace)
        assert folder
        tags = {k: self.translated(it) for k, it in data.tags.items() if k != "mlflow.runName"}
        metrics = {key: value for key, value in data.metrics.items() if key != ui.CHAMPION}
        sizes = {str(f.relative_to(folder)): f.stat().st_size for f in folder.rglob("*.*")}
        state = [info.status, info.end_time, metrics, data.params, tags, sizes, replaced]
        digest = hashlib.sha256(json.dumps(state, sort_keys=True).encode()).hexdigest()
        if copy.data.tags.get(DIGEST_TAG) == digest:
            return False
        history = self._source.client.get_metric_history
        client.log_batch(
            run_id,
            [point for key in metrics for point in history(info.run_id, key)],
            [Param(*item) for item in data.params.items()],
            [RunTag(*item) for item in tags.items()],
        )
        with tempfile.TemporaryDirectory() as draft:
            if folder.exists():
                shutil.copytree(folder, draft, copy_function=shutil.copyfile, dirs_exist_ok=True)
            for file in (file for pattern in _WITH_IDS for file in Path(draft).glob(pattern)):
                text = (replaced or {}).get(file.name) or self.translated(file.read_text("utf-8"))
                file.write_text(text, "utf-8")
            client.log_artifacts(run_id, draft)
        status = "KILLED" if info.status == "RUNNING" else info.status  # nobody is running it
        client.set_terminated(run_id, status, info.end_time or info.start_time)
        client.set_tag(run_id, DIGEST_TAG, digest)
        return True

    def copy_versions(self) -> None:
        """In their order, so that a study which is new to the target keeps its numbers."""
        client = self._target.client
        for version in registry.versions(self._source.client, self._study):
            folder = database.on_this_disk(version.source, self._source.workspace)
            run_id = self.ids.get(version.run_id or "")
            if not (run_id and folder and (folder / "MLmodel").exists()):
                say(f"{self._study}: version {version.version} is left out. Its files are gone.")
            else:
                about = registry.about(version).removeprefix(f"{self._study},")
                about = f"{self._name},{about}" if about.startswith(" round") else about
                number = self._target.register(self._name, run_id, [], about)
                for key, value in version.tags.items():
                    client.set_model_version_tag(self._name, number, key, value)
                self.versions[str(version.version)] = number

    def copy_aliases(self) -> None:
        """One that was moved in the target stays there, until it moves in the source too."""
        client, name = self._target.client, self._name
        for alias, version in sorted(self._source.aliases(self._study).items()):
            if number := self.versions.get(version):
                model, tag = client.get_registered_model(name), f"junoopt.pushed.{alias}"
                if alias not in model.aliases or model.tags.get(tag) != number:
                    self._target.point(name, number, [alias])
                    client.set_registered_model_tag(name, tag, number)
        self._target.mark_champion(name)

    def translated(self, text: str) -> str:
        """With the target's ids, name and version numbers."""

        def model(match: re.Match[str]) -> str:
            end = f"/{self.versions.get(match[1], match[1])}" if match[1] else "@"
            return f"models:/{self._name}{end}"

        text = re.sub(r"\b[0-9a-f]{32}\b", lambda match: self.ids.get(match[0], match[0]), text)
        return re.sub(rf"models:/{re.escape(self._study)}(?:/(\d+)|@)", model, text)
