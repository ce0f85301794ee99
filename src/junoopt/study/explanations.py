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

INFLUENCE_FILE = "influence.npz"


def explanation(
    result: RoundResult, trial: TrialResult, plan: Plan | None = None
) -> Explanation | None:
    """None for a model on maps of hits. Raises if it needs inputs that have changed or gone."""
    of_events, of_influence = (kept_file(result, trial, it) for it in (EVENTS_FILE, INFLUENCE_FILE))
    if of_events.is_file() and of_influence.is_file():
        return Explanation(ExplainedEvents.load(of_events), Influence.load(of_influence))
    predictor = Predictor.load(fetch_run_model(Workspace(result.workspace), trial.run_id))
    if predictor.runner.maps:
        return None
    if of_events.is_file():
        events = ExplainedEvents.load(of_events)
    else:
        _keep(events := ExplainedEvents.of(*trial_inputs(result, trial, plan)), of_events)
    _keep(influence := _influence(predictor, events), of_influence)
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
