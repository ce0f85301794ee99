"""One frozen model on its test events, as they are and under each shift."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from junoopt.data.dataset import Sample
from junoopt.data.formulas import StudyFormulas
from junoopt.data.paired_events import NominalEvents
from junoopt.metrics.measured import Cut, Heading, Stressed, StressTable
from junoopt.metrics.scored import Scored
from junoopt.records import TrialRecord
from junoopt.runtime.predictor import Predictor
from junoopt.spec.plan import without_secrets
from junoopt.spec.stress import Shift
from junoopt.trial.scorecard import Draws, Scorecard
from junoopt.trial.scoring import frozen_events

USUAL_BACKGROUND = 0.1
"""What the cut keeps where the study has chosen none."""
NO_PREDICTION = "events with no prediction"
YIELD = Heading(name="yield", label="yield", unit="%")


def stress_table(
    trial: TrialRecord,
    predictor: Predictor,
    formulas: StudyFormulas,
    shifted: Iterable[tuple[Shift, StudyFormulas]],
    asked: str,
    threads: int,
) -> StressTable:
    study, nominal = formulas.study, NominalEvents(formulas)

    is_relative = [bool(each["per_energy"]) for each in trial.targets] or bool(trial.per_energy)

    def scored(sample: Sample) -> Scored:
        prediction = predictor.predict_inputs(sample.inputs, threads)
        return frozen_events(formulas, sample, prediction, is_relative)

    def draws_of(events: Scored) -> Draws:
        return card.draws(events, {YIELD["name"]: lambda weight: 100 * weight.sum() / total})

    reference = scored(nominal.test)
    total = reference.weight.sum()
    cut = chosen_cut(trial, predictor.outputs, reference) if study.classes else None
    card = Scorecard(study, reference, measured_scores(trial), cut)
    before, conditions = draws_of(reference), []
    for shift, own in shifted:
        sample, paired, counts = nominal.under(shift, own)
        events = replace(
            scored(sample), quantity=reference.quantity, quantities=reference.quantities
        )
        after = draws_of(events)
        if lacking := np.count_nonzero(sample.weight) - len(events):
            counts[NO_PREDICTION] = int(lacking)
        conditions.append(
            Stressed(
                key=shift.key,
                value=without_secrets(shift.value),
                events=len(events),
                paired_events=paired,
                counts=counts,
                scores=card.measured(after)["scores"],
                change=card.measured(after - before),
            )
        )
    has_yield = any(each["change"]["scores"][YIELD["name"]] for each in conditions)
    return StressTable(
        run_id=trial.run_id,
        asked=asked,
        headings=[*card.headings(is_brief=True), *[YIELD] * has_yield],
        cut=cut,
        events=len(reference),
        nominal=card.measured(before),
        conditions=conditions,
    )


def measured_scores(trial: TrialRecord) -> list[str]:
    return [name for name, value in trial.test.items() if value is not None]


def chosen_cut(trial: TrialRecord, outputs: list[str], test: Scored) -> Cut | None:
    """Scores that go by ranks are blind to a shift of all scores, which a fixed cut shows."""
    if point := trial.working_point:
        reason = f"the best by {point['metric']} on validation events"
        return Cut(output=point["output"], value=point["cut"], reason=reason)
    if (roc := test.against_rest[test.signal].roc(test.weight)) is None:
        return None
    place = max(int(np.argmax(roc.background > USUAL_BACKGROUND)) - 1, 1)
    reason = f"which keeps {100 * roc.background[place]:.2g}% of the study's test background"
    output = outputs[test.signal if outputs[1:] else 0]
    return Cut(output=output, value=roc.cut_at(place), reason=reason)
