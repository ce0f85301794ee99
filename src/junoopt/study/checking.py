"""Looking at a plan's data before any work starts."""

from typing import Any

from junoopt.data import sources
from junoopt.spec import Study
from junoopt.spec.plan import Plan


class Inspector:
    """Looks at each table once, however many trials and studies share it."""

    def __init__(self) -> None:
        self._seen: dict[str, sources.Overview] = {}

    def overview(self, study: Study) -> "sources.Overview":
        key = sources.dataset_key(study)
        if key not in self._seen:
            self._seen[key] = sources.inspect(study)
        return self._seen[key]

    def check(self, plan: Plan) -> list[list[str]]:
        """Raise InputError for bad data; else return the features of each condition."""
        for study in plan.table_variants():
            self.overview(study)
        return [self.overview(plan.trial(item.values)).features for item in plan.conditions]

    def describe(self, plan: Plan) -> dict[str, Any]:
        """What would run. `trials` is None where only running tells."""
        self.check(plan)
        overviews = [self.overview(study) for study in plan.table_variants()]
        each = plan.trials_for_each_condition
        roles = dict.fromkeys(role for overview in overviews for role in overview.events)
        return {
            "study": plan.study.name,
            "task": plan.study.task,
            "method": plan.search.method,
            "objective": plan.study.objective,
            "conditions": len(plan.conditions),
            "trials": each and each * len(plan.conditions),
            "minutes": plan.search.minutes,
            "screen": plan.search.screen,
            "features": sorted({len(overview.features) for overview in overviews}),
            "events": {
                role: sorted({item.events[role] for item in overviews if role in item.events})
                for role in roles
            },
        }
