"""The four shipped studies, each starting from the one before, on fewer events."""

from itertools import pairwise

import junoopt
from junoopt.study.examples import EXAMPLES

NAMES = ("window", "features", "xgboost", "electronics")
FEWER = {"data.train_events": 12_000, "data.validation_events": 4000, "data.test_events": 300}


def test_each_step_at_least_ties_with_the_last(tmp_path):
    results = []
    for name, before in zip(NAMES, (None, *NAMES), strict=False):
        changes = FEWER | ({"start_from": before} if before else {})
        results.append(
            junoopt.run(EXAMPLES / f"{name}.yaml", set=changes, workspace=tmp_path, workers=1)
        )
    for before, after in pairwise(result.best["validation"]["rmse"] for result in results):
        assert after < 1.005 * before
    inner = [point for point in results[-1].best["per_energy"] if point["energy"] > 1.2]
    assert max(abs(point["bias"]) for point in inner) < 0.6
    a_tilde = {
        each["values"]["data.electronics"]: each["best"]["test"]["a_tilde"]
        for each in results[-1].summary["conditions"]
    }
    assert a_tilde["dn"] > a_tilde["none"] and a_tilde["tts+dn"] > a_tilde["tts"]
