"""Caches and rounds are keyed by stated versions, so an output may change only with its version."""

import json

import numpy as np
from juno.golden_outputs import FILE, outputs


def test_each_version_still_gives_its_recorded_outputs(tmp_path):
    recorded, now = json.loads(FILE.read_text()), outputs(tmp_path)
    assert now.keys() == recorded.keys(), "run tests/juno/golden_outputs.py for the new version"
    for name, values in now.items():
        advice = f"the outputs of {name} have changed: raise that version"
        np.testing.assert_allclose(values, recorded[name], rtol=1e-4, atol=1e-6, err_msg=advice)
