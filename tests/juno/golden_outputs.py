"""What each stated version stands for. After raising a version, run this file to record it."""

import json
import tempfile
from pathlib import Path

import numpy as np

from junoopt.data import sources
from junoopt.data.cache import Cache
from junoopt.data.maps import unpacked
from junoopt.io.parallel import in_turn
from junoopt.io.writers import write_table
from junoopt.juno.electronics import add_electronics
from junoopt.juno.geometry import builtin_geometry
from junoopt.juno.hit_outputs import write_simulation
from junoopt.juno.hits import Hits
from junoopt.juno.maps import Maps
from junoopt.juno.samples import EventSample
from junoopt.juno.simulation import simulate
from junoopt.juno.sources.hit_source import ELECTRONICS_VERSION
from junoopt.plugins import FEATURE_SETS, SOURCES
from junoopt.spec.settings import resolve

FILE = Path(__file__).with_name("golden_outputs.json")
SAMPLE = EventSample(7, "golden")


def plain_hits():
    """From a formula, so that they stay whatever the simulation or a random generator does."""
    row = np.arange(9000)
    pmt, charge, time = row**2 % 17_611, 1 + row % 3, row * 7919 % 9001 / 10 + 1
    return Hits(np.array([0, 4000, 9000]), np.int32(pmt), np.float32(charge), np.float32(time))


def means(*columns):
    return [float(np.nanmean(np.asarray(column, float))) for column in columns]


def of_study(folder, **settings):
    study, cache = resolve(settings, folder / "study.yaml"), Cache(folder / "cache")
    sources.prepare([study], cache, in_turn, lambda *_: None)
    dataset = sources.load_dataset(study, cache)
    samples = (dataset.train, dataset.validation, dataset.test)
    return means(*(c for it in samples for c in (it.identity.row, it.target, *it.inputs.values())))


def outputs(folder):
    """By the name and version of what gives them."""
    hits, truth = simulate(SAMPLE, 0, 20)
    found = {
        f"simulation {SOURCES['simulation'].version}": means(*hits, *truth.values()),
        f"electronics {ELECTRONICS_VERSION}": means(
            *add_electronics(plain_hits(), 17_612, "tts+dn", SAMPLE, 0)
        ),
    }
    for name in ("paper", "extended"):
        [features] = FEATURE_SETS[name].compute(plain_hits(), builtin_geometry(), [500])
        found[f"{name} features {FEATURE_SETS[name].version}"] = means(*features)
    for name in ("flat_map_16", "healpix_map_8"):
        maps = unpacked(Maps(name).compute(plain_hits(), builtin_geometry(), [500])[0, 0])
        found[f"{name} {Maps.version}"] = means(*maps[0, :, ::3], *maps[1, :, :100])

    write_simulation(folder / "hits.root", 30, SAMPLE, "none", lambda *_: None)
    data = {"source": "hits", "train": "hits.root"}
    found[f"hits {SOURCES['hits'].version}, datasets {sources.VERSION}"] = of_study(
        folder, data=data, features=["nHits", "R_cc", "ht_5p"]
    )
    row = np.arange(300)
    table = {"event": row // 2, "x": np.sin(row), "y": np.cos(row / 7), "w": 1 + row % 5}
    write_table(folder / "table.root", [table])
    data = {"source": "table", "train": "table.root", "target": "y", "select": "x > -0.9"}
    found[f"table {SOURCES['table'].version}, datasets {sources.VERSION}"] = of_study(
        folder, data=data, features=["x", "w % 2 + x^2"]
    )
    return found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        known = json.loads(FILE.read_text()) if FILE.exists() else {}
        # What is recorded for a version never changes.
        now = {name: known.get(name, values) for name, values in outputs(Path(temporary)).items()}
    lines = (
        f"{json.dumps(name)}: {json.dumps([float(f'{v:.7g}') for v in values])}"
        for name, values in now.items()
    )
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
