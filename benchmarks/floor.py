"""The floor for energy resolution: a model told the true vertex and the true count of signal p.e.

A study refuses truth as a feature, so this calls the learner itself, on a study's own events.
python -m benchmarks.floor [EVENTS]
"""

import json
import sys
from dataclasses import replace
from pathlib import Path

from benchmarks.running import dataset_of
from junoopt.learners.fitting import Job
from junoopt.learners.learning import fit
from junoopt.machine import usable_cores
from junoopt.runtime.parts import predict_parts
from junoopt.spec.settings import resolve
from junoopt.trial.scoring import assess
from junoopt.workspace import Workspace

TRUTH = ["true_npe", "true_r", "true_x", "true_y", "true_z"]


def main(events: int = 1_000_000) -> None:
    def study_of(target: str):
        data = {"train_events": events, "validation_events": 150_000, "target": target}
        return resolve({"data": data, "features": ["nHits"]}, Path("floor.yaml"))

    study, cache = study_of("true_energy"), Workspace().cache
    dataset, told = (
        dataset_of(study, cache),
        {name: dataset_of(study_of(name), cache) for name in TRUTH},
    )
    samples = {
        role: replace(
            getattr(dataset, role),
            inputs={name: getattr(told[name], role).target.astype("float32") for name in TRUTH},
        )
        for role in ("train", "validation", "test")
    }
    job = Job(study.task, TRUTH, samples["train"], samples["validation"], threads=usable_cores())
    parts = fit(study.model.model_copy(update={"relative_to": "true_npe"}), job).parts
    predictions = {
        role: predict_parts(parts, samples[role].inputs, 0) for role in ("validation", "test")
    }
    found = assess(study, dataset, samples, predictions)[1]
    print(json.dumps({"test": found.test, "per_energy": found.per_energy}))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
