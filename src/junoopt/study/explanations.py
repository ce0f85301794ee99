"""A model's explanation, worked out on first request and then kept in the workspace."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from junoopt.errors import StudyError
from junoopt.machine import usable_cores
from junoopt.report.explaining.events import ExplainedEvents
from junoopt.report.explaining.influence import Explanation, Influence
from junoopt.report.explaining.permutation import permutation_influence
from junoopt.report.explaining.shap_values import NoShapValues, shap_influence
from junoopt.results import RoundResult, TrialResult
from junoopt.runtime.predictor import Predictor
from junoopt.spec.plan import Plan
from junoopt.study.predictions import EVENTS_FILE, keep, kept_file, trial_inputs
from junoopt.tracking.fetching import fetch_run_model
from junoopt.trial.scoring import has_prediction
from junoopt.workspace import Workspace


def explanation(result: RoundResult, trial: TrialResult, plan: Plan | None = None) -> Explanation:
    """Raises if it has yet to be worked out, and the inputs have changed or gone."""
    files = [kept_file(result, trial, name) for name in (EVENTS_FILE, "influence.npz")]
    if files[0].is_file():
        events = ExplainedEvents.load(files[0])
    else:
        events = ExplainedEvents.of(*trial_inputs(result, trial, plan))
        _keep(events, files[0])
    if files[1].is_file():
        return Explanation(events, Influence.load(files[1]))
    predictor = Predictor.load(fetch_run_model(Workspace(result.workspace), trial.run_id))
    _keep(influence := _influence(predictor, events), files[1])
    return Explanation(events, influence)


def _influence(predictor: Predictor, events: ExplainedEvents) -> Influence:
    threads = usable_cores()
    served = has_prediction(predictor.predict_inputs(events.sample.inputs, threads))
    if not served.any():
        raise StudyError("none of the test events has a prediction to explain.")
    events = events.take(np.flatnonzero(served))
    try:
        return shap_influence(predictor.parts, events, threads)
    except NoShapValues as reason:
        return permutation_influence(predictor, events, str(reason), threads)


def _keep(found: ExplainedEvents | Influence, file: Path) -> None:
    with suppress(OSError):  # a colleague's workspace may be read-only
        keep(file, found.save)
