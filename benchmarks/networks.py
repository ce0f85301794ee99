"""The networks' table in docs/accuracy.md, from a workspace that has run their study.

junoopt run studies/paper/networks.yaml && python -m benchmarks.networks
"""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import seconds
from junoopt.data.dataset import ROLES
from junoopt.juno.constants import REPORTED_ENERGIES
from junoopt.juno.hit_outputs import write_simulation
from junoopt.juno.samples import EventSample
from junoopt.runtime.expressions import evaluate
from junoopt.runtime.parts import PREDICTION, on_margins
from junoopt.serving.model import Model
from junoopt.study.predictions import trial_inputs
from junoopt.study.stored import Stored
from junoopt.trial.scoring import assess

TIMED_EVENTS = 5000


def first_estimate_alone(dataset, study, predictor) -> float:
    """The test ã with the network's output held at 0, which is its mean in training."""
    node = on_margins(predictor.parts[-1].outputs[PREDICTION], lambda _: ["number", 0])
    samples = {role: getattr(dataset, role) for role in ROLES}
    values = {role: evaluate(node, it.inputs, len(it)) for role, it in samples.items()}
    return assess(study, dataset, samples, values)[1].test["a_tilde"]


def row(result, trial, hits: Path) -> list[str]:
    dataset, study, predictor = trial_inputs(result, trial, None)
    learnt = result.details(trial).model
    reported = [it for it in trial.per_energy if np.isclose(it["energy"], REPORTED_ENERGIES).any()]
    some = dataset.test.take(slice(TIMED_EVENTS)).inputs
    ways = lambda: predictor.predict_inputs(some, 1), lambda: Model(predictor).predict_hits(hits)
    training = learnt.get("training_seconds", trial.fit_seconds)
    return [
        study.model.kind,
        f"{trial.test['a_tilde']:.3f} ± {trial.test['a_tilde_error']:.3f}",
        f"{first_estimate_alone(dataset, study, predictor):.3f}" if study.relative_to else "",
        f"{max(abs(it['bias']) for it in reported):.2f}",
        f"{learnt['weights']:,}" if "weights" in learnt else "",
        f"{training:.0f}",
        f"{learnt['loading_seconds'] / training:.0%}" if "loading_seconds" in learnt else "",
        *(f"{1e6 * min(seconds(way) for _ in range(3)) / TIMED_EVENTS:.3g}" for way in ways),
    ]


def main() -> None:
    stored = Stored(None)
    result = stored.result(stored.round("paper-networks"))
    print("| Kind | ã, % | First estimate | Largest bias, % | Weights | Training, s ", end="")
    print("| Loading | Model, µs | From hits, µs |\n" + "|---" * 9 + "|")
    with tempfile.TemporaryDirectory() as folder:
        hits = Path(folder) / "hits.root"
        write_simulation(hits, TIMED_EVENTS, EventSample(0, "file"), "tts+dn", lambda *_: None)
        for condition in result.conditions:
            print("|", " | ".join(row(result, condition.best, hits)), "|", flush=True)


if __name__ == "__main__":
    main()
