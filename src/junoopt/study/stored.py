"""Reading the studies of a workspace, running ones too."""

from functools import cached_property
from pathlib import Path
from typing import Any

from junoopt.errors import InputError, did_you_mean, without_password
from junoopt.records import Round, TrialRecord
from junoopt.results import RoundResult
from junoopt.search import storage
from junoopt.spec.settings import Settings, with_values
from junoopt.tracking import database
from junoopt.tracking.fetching import details_reader
from junoopt.workspace import Workspace


class Stored:
    def __init__(self, folder: Path | str | None) -> None:
        self.workspace = Workspace(folder)
        if self.workspace.exists:
            database.follow_move(self.workspace)

    @cached_property
    def trial_storage(self) -> storage.TrialStorage:
        return storage.TrialStorage(self.workspace)

    def rounds(self) -> dict[str, Round]:
        """Each study's latest."""
        return self.trial_storage.latest_rounds() if storage.exists(self.workspace) else {}

    def round(self, name: str) -> Round:
        rounds = self.rounds()
        for spelling in (name, Path(name).stem):  # people give the file as readily as the name
            if spelling in rounds:
                return rounds[spelling]
        hint = did_you_mean(name, rounds) or f" It has: {', '.join(rounds) or 'none'}."
        raise InputError(f"The workspace {self.workspace.folder} has no study {name}.{hint}")

    def result(self, round_: Round, trials: list[TrialRecord] | None = None) -> RoundResult:
        return RoundResult.of(
            round_,
            trials or self.trial_storage.trials(round_),
            self.state(round_),
            without_password(round_.tracking_uri or database.own_uri(self.workspace)),
            self.workspace.folder,
            details_reader(self.workspace),
        )

    def state(self, round_: Round) -> str:
        if round_.state != "unfinished":
            return round_.state
        return "running" if round_.study in self.workspace.running_studies() else "interrupted"

    def best_settings(self, name: str) -> tuple[Settings, Path] | None:
        """The champion's settings as a user would write them, and its study file."""
        round_ = self.rounds().get(name)
        if round_ is None or round_.state != "finished":
            return None
        if (best := self.result(round_).best) is None:
            return None
        values = dict(best.params)
        if round_.method == "greedy":
            if feature_set := _feature_set(round_, values):
                values["data.feature_set"] = feature_set
            values["features"] = _as_written(best.features, with_values(round_.given, values))
        return with_values(round_.given, values), self.workspace.folder / round_.file


def _as_written(selected: list[str], settings: Settings) -> list[Any]:
    """A feature that the study has named keeps its expression."""
    entries = settings.get("features")
    named = (
        [item for item in entries if isinstance(item, dict)] if isinstance(entries, list) else []
    )
    texts = {name: text for item in named for name, text in item.items()}
    return [{name: texts[name]} if name in texts else name for name in selected]


def _feature_set(round_: Round, values: Settings) -> str | None:
    """A list of names no longer says whose definitions they have."""
    chosen = values.get("data.feature_set", values.get("features"))
    return (
        chosen
        if isinstance(chosen, str)
        else round_.identity["settings"]["data"].get("feature_set")
    )
