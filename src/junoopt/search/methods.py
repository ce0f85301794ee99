"""The search for each `search.method`."""

from junoopt.records import ConditionRecord, Round, TrialRecord
from junoopt.search.base import Searcher
from junoopt.search.greedy import GreedySearch
from junoopt.search.grid import GridSearch
from junoopt.search.sampled import SampledSearch
from junoopt.spec.plan import Plan


def searcher_for(
    plan: Plan, round_: Round, condition: ConditionRecord, done: list[TrialRecord]
) -> Searcher:
    """`done` holds the round's trials that need not run again."""
    search, own = plan.search, condition.own(done)
    if search.method == "greedy":
        features, first = condition.features, condition.relative_to
        objective = round_.objective_facts
        return GreedySearch(features, first, objective, search.epsilon, search.screen, own)
    return (SampledSearch if search.is_sampled else GridSearch)(plan, own)
