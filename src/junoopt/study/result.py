"""What `junoopt.run` returns."""

from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class StudyResult:
    summary: dict[str, Any]
    """What `junoopt run --json` prints."""

    @property
    def best(self) -> dict[str, Any]:
        """The champion's trial, as in the JSON."""
        return self.summary["best"]

    @property
    def model_uri(self) -> str:
        return self.summary["model_uri"]

    @property
    def trials(self) -> "pd.DataFrame":
        """A row for each trial: its varied settings, `validation.rmse`, `test.rmse` and so on."""
        import pandas as pd

        plain = ("number", "name", "state", "distance", "distance_error", "ties", "seconds")
        return pd.DataFrame(
            {key: trial[key] for key in plain}
            | trial["params"]
            | {
                f"{role}.{key}": value
                for role in ("validation", "test")
                for key, value in trial[role].items()
            }
            | {"features": trial["features"], "run_id": trial["run_id"]}
            for trial in self.summary["trials"]
        )

    def __repr__(self) -> str:
        return f"<StudyResult {self.model_uri}: the best trial is {self.best['name']}>"

    def _repr_html_(self) -> str:
        trials = self.trials.drop(columns=["features", "run_id"]).set_index("number")
        best, model = escape(self.best["name"]), escape(self.model_uri)
        heading = f"<p>The best trial is <b>{best}</b>, registered as <code>{model}</code>.</p>"
        return heading + trials.to_html(max_rows=60, na_rep="")
