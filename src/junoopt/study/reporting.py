"""The figures that a run logs. Only drawing imports Matplotlib."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from junoopt.report.shown import ShownTrial, shown_conditions
from junoopt.results import RoundResult, TrialResult

if TYPE_CHECKING:
    from junoopt.report.drawing import Drawing

RUN_DPI = 100
MOST_LOGGED = 4
"""Of the figures that there is one of for each range or spectator."""
FigureJob = tuple[str, Callable[[RoundResult], dict[str, bytes]], tuple[RoundResult]]


def figure_jobs(result: RoundResult) -> list[FigureJob]:
    """The run that each job's PNGs belong to, its function, and the function's arguments."""
    assert result.best
    sent = result.with_details(each.best for each in shown_conditions(result) if each.best)
    jobs: list[FigureJob] = [(result.best.run_id, _trial_pictures, (sent,))]
    if len(result.trials) > 1:
        jobs.append((result.round.run_id, _study_pictures, (sent,)))
    return jobs


def _trial_pictures(result: RoundResult) -> dict[str, bytes]:
    from junoopt.report.catalogue import trial_drawings

    assert result.best
    return _as_artifacts(trial_drawings(ShownTrial.of(result, result.best), MOST_LOGGED))


def stress_pictures(result: RoundResult, trial: TrialResult) -> dict[str, bytes]:
    from junoopt.report.stress import stress

    return _as_artifacts(list(stress(ShownTrial.of(result, trial))))


def _study_pictures(result: RoundResult) -> dict[str, bytes]:
    from junoopt.report.catalogue import study_drawings

    return _as_artifacts(study_drawings(result))


def _as_artifacts(drawings: list["Drawing"]) -> dict[str, bytes]:
    return {f"figures/{it.name}.png": it.render(["png"], RUN_DPI)["png"] for it in drawings}
