"""What a model keeps of its study, so that it can be scored on other files. It names no file."""

from typing import Any

from junoopt.metrics.scored import Scored
from junoopt.records import TrialRecord
from junoopt.spec import Study
from junoopt.trial.stress import chosen_cut, measured_scores

KEY = "truth"
"""In `Predictor.details`."""
OF_THE_DATA = {"target", "classes", "weight", "select", "missing", "group", "balance"}


def describe_truth(
    study: Study, trial: TrialRecord, outputs: list[str], test: Scored
) -> dict[str, Any]:
    data, samples = study.data, study.data.all_samples()
    entries = study.features if isinstance(study.features, list) else []
    return {
        "data": data.model_dump(mode="json", include=OF_THE_DATA),
        "own_cuts": data.own_cuts(),
        "samples": {
            name: sample.model_dump(mode="json", exclude={"files", "join", "role"})
            for name, sample in samples.items()
        },
        "shares_files": len({str(sample.files) for sample in samples.values()}) == 1,
        "named_features": [entry for entry in entries if isinstance(entry, dict)],
        "signal": test.classes[test.signal] if test.classes else None,
        "cut": chosen_cut(trial, outputs, test) if test.classes else None,
        "scores": measured_scores(trial),
        "is_relative": [each.quantity.is_relative for each in test.each_target()],
    }
