"""The search for each `search.method`."""

from collections.abc import Callable

from junoopt.records import ConditionRecord, Round, TrialRecord
from junoopt.search.base import Searcher
from junoopt.search.budget import Circumstances
from junoopt.search.greedy import GreedySearch
from junoopt.search.grid import GridSearch
from junoopt.search.ladder import CountedLadder
from junoopt.search.sampled import SampledSearch
from junoopt.search.timed_ladder import TimedLadder
from junoopt.spec.plan import Plan


def searcher_for(
    plan: Plan,
    round_: Round,
    condition: ConditionRecord,
    done: list[TrialRecord],
    around: Callable[[], Circumstances],
) -> Searcher:
    """`done` holds the round's trials that need not run again."""
    search, values = plan.search, condition.values
    if search.has_ladder and search.time_limit:
        return TimedLadder(plan, condition.own(done), values, around())
    own = [trial for trial in condition.own(done) if trial.refit_of is None]
    if search.has_ladder:
        return CountedLadder(plan, own, values, around().training_events)
    if search.method == "greedy":
        features, first = condition.features, condition.relative_to
        objective = round_.objective_facts
        return GreedySearch(features, first, objective, search.epsilon, search.screen, own)
    return (SampledSearch if search.is_sampled else GridSearch)(plan, own, values)
