"""Two limits to the energy resolution, on a study's own test events.

The floor is a model told the true vertex and the true count of signal p.e. A study refuses truth as
a feature, so this calls the learner itself. The bound adds what dark noise must cost: the
Cramér-Rao variance of that count, given the vertex, the event's time and every p.e.'s own time.

python -m benchmarks.floor [EVENTS]
"""

import json
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np

from benchmarks.running import dataset_of
from junoopt.data.dataset import ROLES, Sample
from junoopt.juno import constants
from junoopt.juno.electronics import add_electronics
from junoopt.juno.features.fit.calibration import calibrate
from junoopt.juno.features.fit.response import Response, hat_weights, time_edges
from junoopt.juno.geometry import builtin_geometry, is_dynode
from junoopt.juno.metrics.a_tilde import fitted_rows
from junoopt.juno.metrics.resolution import fit_resolution
from junoopt.juno.samples import EventSample
from junoopt.juno.simulation import simulate
from junoopt.learners.fitting import Job
from junoopt.learners.learning import fit
from junoopt.machine import usable_cores
from junoopt.runtime.parts import predict_parts
from junoopt.spec.settings import resolve
from junoopt.trial.scoring import assess
from junoopt.workspace import Workspace

TRUTH = ["true_npe", "true_r", "true_x", "true_y", "true_z"]
VERTICES, PMT_STEP = 60, 23


def shapes_of_light() -> Response:
    """Where and when light arrives, learnt from hits without dark noise."""
    sample, geometry = EventSample(0, "train"), builtin_geometry()
    hits, truth = simulate(sample, 0, 2000)
    hits = add_electronics(hits, len(geometry.ids), "tts", sample, 0)
    return calibrate([(hits, truth)], geometry)


def dark_variance(response: Response, vertex: np.ndarray, photons: float) -> float:
    """The relative variance that dark noise adds to the best estimate of an event's light."""
    pmts = slice(None, None, PMT_STEP)
    rates = constants.DYNODE_DARK_RATE, constants.MCP_DARK_RATE
    rate = np.where(is_dynode(constants.PMTS), *rates)[pmts]
    radius, directions = np.linalg.norm(vertex), response.positions[pmts] / response.radius
    chords = np.linalg.norm(directions - vertex / radius, axis=1)
    at_chord = hat_weights(np.linspace(0, 2, response.maps.shape[-1]), chords)
    maps = hat_weights(response.radii, [radius])[0] @ response.maps[:2] @ at_chord.T
    signal = np.einsum("kp,pkt->pt", maps, response.shapes[response.pmt_class[pmts], :, 1:-1])
    signal *= photons / signal.sum()
    dark = PMT_STEP * np.outer(rate, np.diff(time_edges(response.width)))
    return 1 / np.sum(signal**2 / (signal + dark)) - 1 / photons


def dark_resolutions(test: Sample, energies: np.ndarray) -> np.ndarray:
    """In percent of each energy."""
    response, lines = shapes_of_light(), np.unique(test.target)
    light = [test.inputs["true_npe"][test.target == line].mean() for line in lines]
    slopes = np.interp(energies, lines, np.gradient(np.log(lines), np.log(light)))
    variances = []
    for energy in energies:
        own = test.take(np.flatnonzero(np.isclose(test.target, energy))[:VERTICES]).inputs
        events = zip(
            np.column_stack([own[name] for name in TRUTH[2:]]), own["true_npe"], strict=True
        )
        variances.append(np.mean([dark_variance(response, *event) for event in events]))
    return 100 * slopes * np.sqrt(variances)


def main(events: int = 1_000_000) -> None:
    data = {"train_events": events, "validation_events": 30_000, "spectators": TRUTH}
    study = resolve({"data": data, "features": ["nHits"]}, Path("floor.yaml"))
    dataset = dataset_of(study, Workspace().cache)
    samples = {role: getattr(dataset, role) for role in ROLES}
    for sample in samples.values():
        sample.inputs.update({name: np.float32(sample.spectators[name]) for name in TRUTH})
    job = Job(study.task, TRUTH, samples["train"], samples["validation"], threads=usable_cores())
    parts = fit(study.model.model_copy(update={"relative_to": "true_npe"}), job).parts
    predictions = {role: predict_parts(parts, samples[role].inputs, 0) for role in ROLES[1:]}
    floor = assess(study, dataset, samples, predictions)[1]

    energies, resolutions, errors = fitted_rows(floor.per_energy).T
    bounds = np.hypot(resolutions, dark_resolutions(samples["test"], energies))
    curve = fit_resolution(energies, bounds, errors * bounds / resolutions)
    assert curve is not None
    found = {
        "floor": {"test": floor.test, "per_energy": floor.per_energy},
        "bound": {"test": asdict(curve), "resolutions": dict(zip(energies, bounds, strict=True))},
    }
    print(json.dumps(found))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
