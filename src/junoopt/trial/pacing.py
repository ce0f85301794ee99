"""Fitting boosting into its time. What the clock decides goes into the trial's settings."""

import time
from dataclasses import replace
from typing import Any

from junoopt.learners.course import Course
from junoopt.learners.fitting import Job
from junoopt.learners.learning import fit
from junoopt.records import TrialRecord
from junoopt.spec import Study
from junoopt.spec.plan import label
from junoopt.spec.spaces import PATIENCE, RATE, ROUNDS
from junoopt.trial.terms import HIGHEST_RATE, patience, rate_for

TIMED_ROUNDS = 6
LATER_ROUNDS = 0.8
"""Their time, over that of the first ones, whose trees are more even."""


def with_model(study: Study, **settings: Any) -> Study:
    return study.model_copy(update={"model": study.model.model_copy(update=settings)})


def at_affordable_rate(
    study: Study, trial: TrialRecord, job: Job, summed_rate: float
) -> tuple[Study, TrialRecord]:
    """The timed rounds cost little, as the fit itself takes over their binned events."""
    brief = {"n_estimators": TIMED_ROUNDS, "learning_rate": HIGHEST_RATE, "quantiles": None}
    fit(study.model.model_copy(update=brief), replace(job, course=(course := Course())))
    assert job.course.deadline is not None
    seconds = (job.course.deadline - time.perf_counter()) / job.course.expected_fits
    rounds = seconds / (LATER_ROUNDS * course.fits[0].seconds / course.fits[0].ran)
    rate = rate_for(summed_rate, min(rounds, study.model.model_dump()["n_estimators"]))
    name = trial.name.replace(label({RATE: trial.params[RATE]}), label({RATE: rate}))
    values = {RATE: rate} | ({PATIENCE: patience(rate)} if PATIENCE in trial.params else {})
    return _with_values(study, replace(trial, name=name), values)


def cut_short(study: Study, trial: TrialRecord, course: Course) -> tuple[Study, TrialRecord]:
    note = f"Boosting was stopped at {course.most_rounds:,} rounds, to keep to `search.minutes`."
    return _with_values(study, replace(trial, notes=[note]), {ROUNDS: course.most_rounds})


def _with_values(
    study: Study, trial: TrialRecord, values: dict[str, Any]
) -> tuple[Study, TrialRecord]:
    settings = {path.removeprefix("model."): value for path, value in values.items()}
    return with_model(study, **settings), replace(trial, params=trial.params | values)
