"""Regression of several targets. Each is assessed as if it were the only one."""

from junoopt.metrics.scored import Scored
from junoopt.plugins import TASKS
from junoopt.records import TargetScores
from junoopt.spec import Study
from junoopt.spec.outputs import target_outputs
from junoopt.tasks.regression import REGRESSION
from junoopt.tasks.task import Assessment, Task, measure


def _assess(study: Study, events: dict[str, Scored], result: Assessment) -> None:
    by_role = {role: each.each_target() for role, each in events.items()}
    names = study.data.targets
    for place, (name, output) in enumerate(zip(names, target_outputs(names), strict=True)):
        own = {role: each[place] for role, each in by_role.items()}
        validation, test = measure(REGRESSION.metrics(), "", own["validation"], own["test"])
        one = Assessment(validation=validation, test=test)
        for assessor in (REGRESSION.assessor, *study.data.extra_assessments()):
            assessor(study, own, one)
        word = output.removeprefix("prediction_")
        for scores, own_scores in ((result.validation, one.validation), (result.test, one.test)):
            scores |= {f"{key}_{word}": it for key, it in own_scores.items() if it is not None}
        result.targets.append(
            TargetScores(
                name=name,
                output=output,
                validation=one.validation,
                test=one.test,
                per_energy=one.per_energy,
                absolute_resolution=one.curves.get("absolute_resolution", []),
                resolution_of=one.resolution_of,
                coverage=one.coverage,
            )
        )
        result.curves.setdefault("by_target", []).append(one.curves)
        result.notes += [f"{name}: {note}" for note in one.notes]


TASKS.add(
    Task(
        "multitarget",
        default_objective="geometric_rmse",
        has_classes=False,
        outputs=lambda study: target_outputs(study.data.targets),
        assessor=_assess,
        figures=REGRESSION.figures,
    )
)
