"""What `junoopt.run` and `junoopt.load_study` return."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

from junoopt.errors import StudyError, printable
from junoopt.results import RoundResult
from junoopt.spec.plan import Plan

if TYPE_CHECKING:
    import pandas as pd

    from junoopt.serving import Model


@dataclass(frozen=True, repr=False, eq=False)
class StudyResult:
    round_result: RoundResult
    """The same results as typed objects."""
    _features: Mapping[str, Callable[[Any], Any]]
    _plan: Plan | None = None

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What `junoopt run --json` prints."""
        return self.round_result.summary()

    @property
    def best(self) -> dict[str, Any]:
        """The champion's trial, as in the JSON."""
        return self.summary["best"]

    @property
    def model_uri(self) -> str | None:
        """`models:/NAME@champion`, which follows later rounds. None if nothing was registered."""
        return self.summary["model_uri"]

    @cached_property
    def model(self) -> "Model":
        """This round's model, as from `load_model`, wherever `champion` points by now."""
        from junoopt.serving import load_model

        result = self.round_result
        if (uri := result.champion.version_uri) is None:
            cause = result.champion.not_registered or f"it is {result.state}."
            raise StudyError(f"{result.study} has no registered model: {cause}")
        return load_model(uri, result.workspace, features=self._features)

    def predictions(self, role: str = "test") -> "pd.DataFrame":
        """The champion's, for the `train`, `validation` or `test` events.

        The columns are `row` (the place in its file or table), `file`, `sample`, `target`,
        `weight`, the model's outputs and the spectators. With `data.folds` or `model.cross_apply`,
        no row's prediction is from a model that was trained on it.
        """
        from junoopt.study.predictions import read_predictions

        return read_predictions(self.round_result, role, self._plan)

    @property
    def trials(self) -> "pd.DataFrame":
        """A row for each trial: its varied settings, `validation.rmse`, `test.rmse` and so on."""
        import pandas as pd

        plain = ("number", "name", "state", "distance", "distance_error", "ties", "seconds")
        return pd.DataFrame(
            {key: getattr(trial, key) for key in plain}
            | trial.params
            | {f"validation.{name}": score for name, score in trial.validation.items()}
            | {f"test.{name}": score for name, score in trial.test.items()}
            | {"features": trial.features, "run_id": trial.run_id}
            for trial in self.round_result.trials
        )

    def __repr__(self) -> str:
        return printable(f"<StudyResult {self._outcome()}>")

    def _repr_html_(self) -> str:
        result = self.round_result
        notes = [*result.best.data_notes, *result.best.notes] if result.best else []
        lines = "".join(f"<p>{escape(line)}</p>" for line in (self._outcome(), *notes))
        if not result.trials:
            return lines
        scores = [f"validation.{result.objective.name}", "distance", "distance_error", "ties"]
        scores += [f"test.{score.name}" for score in result.headline]
        table = self.trials.set_index("number").reindex(columns=["name", "state", *scores])
        return lines + table.to_html(max_rows=60, na_rep="")

    def _outcome(self) -> str:
        result, champion = self.round_result, self.round_result.champion
        start = f"{result.study}, round {result.round.number}"
        if champion.version_uri and (best := champion.best):
            which = "the champion" if result.is_comparison else "the best"
            return (
                f"{start}: {which} is trial {best.number}, {best.name}, as {champion.version_uri}"
            )
        if champion.not_registered:
            return f"{start}: not registered, since {champion.not_registered}"
        return f"{start}: {result.state}"
