"""Looking at a plan's data before any work starts."""

from dataclasses import asdict
from typing import Any

from junoopt.data import sources
from junoopt.spec import Study
from junoopt.spec.plan import Plan
from junoopt.spec.stress import shifts_of
from junoopt.study.stress import check_stress


class Inspector:
    """Looks at each table once, however many trials and studies share it."""

    def __init__(self) -> None:
        self._seen: dict[str, sources.Overview] = {}

    def overview(self, study: Study, whole: bool = False) -> "sources.Overview":
        key = sources.dataset_key(study)
        if key not in self._seen:
            self._seen[key] = sources.inspect(study, whole)
        return self._seen[key]

    def check(self, plan: Plan) -> list["sources.Overview"]:
        """Raise InputError for bad data; else return what each condition has."""
        for study in plan.table_variants():
            self.overview(study)
        return [self.overview(plan.trial(item.values)) for item in plan.conditions]

    def describe(self, plan: Plan) -> dict[str, Any]:
        """What would run. `trials` is None where only running tells."""
        overviews = [self.overview(study, whole=True) for study in plan.table_variants()]
        check_stress(plan)
        champion = self.overview(plan.trial(plan.champion.values))
        each, search = plan.trials_for_each_condition, plan.search
        is_counted = search.has_ladder and (search.trials or not search.time_limit)
        roles = dict.fromkeys(role for overview in overviews for role in overview.events)
        return {
            "study": plan.study.name,
            "task": plan.study.task,
            "method": plan.search.method,
            "objective": plan.study.objective,
            "conditions": len(plan.conditions),
            "trials": each and each * len(plan.conditions),
            "minutes": plan.search.time_limit,
            "has_ladder": plan.search.has_ladder,
            "points": plan.trial_limit(plan.champion.values) if is_counted else None,
            "stress": len(shifts_of(plan.study.stress)),
            "screen": plan.search.screen,
            "features": sorted({len(overview.features) for overview in overviews}),
            "events": {
                role: sorted({item.events[role] for item in overviews if role in item.events})
                for role in roles
            },
            "matched": champion.matched,
            "samples": [asdict(sample) | {"cut": sample.cut} for sample in champion.samples],
            "counts": champion.counts,
            "notes": list(dict.fromkeys(note for item in overviews for note in item.notes)),
        }
