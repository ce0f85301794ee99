"""Which settings of a search matter."""

import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from junoopt.results import RoundResult

FEWEST_TRIALS = 12


def setting_importance(result: "RoundResult") -> dict[str, float]:
    """Shares for the champion's condition, largest first; none if the search is too small."""
    dimensions = result.round.search["space"]
    # A pruned trial is known not to be among the best, and leaving it out would hide that.
    trials = [trial for trial in result.champion.trials if trial.state in ("complete", "pruned")]
    costs = [trial.cost(result.objective)[1] for trial in trials]
    if len(dimensions) < 2 or len(trials) < FEWEST_TRIALS or len(set(costs)) < 2:
        return {}

    import optuna  # only now, since this runs in a worker after every study

    from junoopt.search.quiet import quietly
    from junoopt.search.space import Space

    space = Space(dimensions)
    with quietly():
        study = optuna.create_study(direction="minimize")
    study.add_trials(
        optuna.create_trial(
            params=(params := space.to_optuna(trial.params)),
            distributions={path: space.distributions[path] for path in params},
            value=cost,
        )
        for trial, cost in zip(trials, costs, strict=True)
    )
    with warnings.catch_warnings(action="ignore"):  # that the evaluator is experimental
        evaluator = optuna.importance.PedAnovaImportanceEvaluator()
        return optuna.importance.get_param_importances(study, evaluator=evaluator)
