"""Reading the studies of a workspace, running ones too."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from junoopt.errors import InputError, did_you_mean, nearest_number, without_password
from junoopt.records import Round, Standing, TrialRecord
from junoopt.results import RoundResult
from junoopt.search.reading import TrialReader, WorkspaceReader
from junoopt.spec.settings import Settings, with_values
from junoopt.tracking import database
from junoopt.tracking.fetching import details_reader
from junoopt.workspace import Workspace

if TYPE_CHECKING:
    from junoopt.search.storage import TrialStorage


class Stored:
    def __init__(self, place: Workspace | Path | str | None) -> None:
        self.workspace = place if isinstance(place, Workspace) else Workspace(place)
        if self.workspace.exists:
            database.follow_move(self.workspace)

    @cached_property
    def trial_storage(self) -> "TrialStorage":
        from junoopt.search.storage import TrialStorage

        return TrialStorage(self.workspace)

    @property
    def reader(self) -> TrialReader:
        place = self.workspace
        return self.trial_storage if place.team_storage else WorkspaceReader(place.search_database)

    @contextmanager
    def holding(self, name: str) -> Iterator[None]:
        """Be the only one, here and in the team, who changes this study."""
        self.workspace.create()
        with self.workspace.holding(name), self.trial_storage.holding(name):
            yield

    def rounds(self) -> dict[str, Round]:
        """Each study's latest."""
        return {round_.study: round_ for round_ in self.reader.rounds()}

    def rounds_of(self, name: str) -> list[Round]:
        """From the first to the latest."""
        rounds = self.reader.rounds()
        for spelling in (name, Path(name).stem):  # people give the file as readily as the name
            if own := [round_ for round_ in rounds if round_.study == spelling]:
                return own
        names = sorted({round_.study for round_ in rounds})
        listed = ", ".join(names[:20]) + ", ..." * bool(names[20:])
        hint = did_you_mean(name, names) or f" It has: {listed or 'none'}."
        raise InputError(f"The workspace {self.workspace.folder} has no study {name}.{hint}")

    @staticmethod
    def split_round(name: str, number: int | None) -> tuple[str, int | None]:
        """`NAME:2` names round 2."""
        start, colon, end = name.rpartition(":")
        return (start, int(end)) if colon and end.isdecimal() and number is None else (name, number)

    def round(self, name: str, number: int | None = None) -> Round:
        """By default the latest."""
        name, number = self.split_round(name, number)
        rounds = {round_.number: round_ for round_ in self.rounds_of(name)}
        latest = rounds[max(rounds)]
        if number is not None and number not in rounds:
            hint = nearest_number(number, rounds, "round")
            raise InputError(f"{latest.study} has no round {number}.{hint}")
        return latest if number is None else rounds[number]

    def result(self, round_: Round, trials: list[TrialRecord] | None = None) -> RoundResult:
        return RoundResult.of(
            round_,
            self.reader.trials(round_) if trials is None else trials,
            self.state(round_),
            without_password(round_.tracking_uri or database.own_uri(self.workspace)),
            self.workspace.folder,
            details_reader(self.workspace),
        )

    def standing(self, round_: Round) -> Standing:
        kept = round_.standing if round_.state == "finished" else None
        return kept or self.result(round_).standing

    def state(self, round_: Round) -> str:
        if round_.state != "unfinished":
            return round_.state
        is_held = round_.study in self.workspace.running_studies() or (
            self.workspace.team_storage and self.trial_storage.is_held(round_.study)
        )
        is_running = is_held and round_.number >= self.rounds().get(round_.study, round_).number
        return "running" if is_running else "interrupted"

    def best_settings(self, name: str) -> tuple[Settings, Path] | None:
        """The champion's settings as a user would write them, and its study file."""
        round_ = self.rounds().get(name)
        if round_ is None:
            kept = self.reader.kept_starts().get(name)  # of a study that has been deleted
            return (kept["settings"], self.workspace.folder / kept["file"]) if kept else None
        if round_.state != "finished":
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
