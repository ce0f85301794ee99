"""Which settings of a search matter."""

import warnings
from typing import Any

from junoopt.records import sign
from junoopt.spec import Range

FEWEST_TRIALS = 12


def setting_importance(summary: dict[str, Any]) -> dict[str, float]:
    """Shares for the champion's condition, largest first; none if the search is too small."""
    space, objective = summary["settings"]["search"]["space"], summary["objective"]
    condition = summary["best"] and summary["best"]["condition"]
    # A pruned trial is known not to be among the best, so leaving it out would hide its lesson.
    trials = [
        trial
        for trial in summary["trials"]
        if trial["condition"] == condition and trial["state"] in ("complete", "pruned")
    ]
    costs = [sign(objective) * trial["validation"][objective] for trial in trials]
    if len(space) < 2 or len(trials) < FEWEST_TRIALS or len(set(costs)) < 2:
        return {}

    import optuna  # only now, since this runs in a worker after every study

    from junoopt.search.space import distribution, to_optuna

    distributions = {
        path: distribution(item if isinstance(item, list) else Range(**item))
        for path, item in space.items()
    }
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="minimize")
    for trial, cost in zip(trials, costs, strict=True):
        params = to_optuna(trial["params"], distributions)
        study.add_trial(optuna.create_trial(params=params, distributions=distributions, value=cost))
    with warnings.catch_warnings(action="ignore"):  # that the evaluator is experimental
        evaluator = optuna.importance.PedAnovaImportanceEvaluator()
        return optuna.importance.get_param_importances(study, evaluator=evaluator)
