import re

import numpy as np
import pandas as pd
import pytest
from support import junoopt

from junoopt.cli.figures import display
from junoopt.cli.hits import simulate
from junoopt.errors import InputError
from junoopt.io.paths import Location
from junoopt.juno.feature_names import FEATURE_NAMES
from junoopt.juno.features import compute_features
from junoopt.juno.hitfiles.reader import open_hit_file
from junoopt.report.juno.event import event_display


@pytest.fixture(scope="module")
def hit_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("display") / "$hits$.root"
    simulate(path, events=12)
    return path


def texts_of(*arguments, folder, **options):
    display(*map(str, arguments), output=folder / "event.svg", **options)
    return "\n".join(re.findall("<!-- (.*?) -->", (folder / "event.svg").read_text()))


def test_the_marked_percentiles_are_the_features(hit_file, tmp_path):
    event = open_hit_file(Location(hit_file, None)).event(7)
    values = compute_features(event.hits, event.geometry, "paper", [250])[0, :, 0]
    features = dict(zip(FEATURE_NAMES["paper"], values, strict=True))
    text = texts_of(hit_file, folder=tmp_path, event=7, window=250, percentile=[5, 90])
    for name in ("ht_5p", "ht_90p"):
        assert f"{name} = {features[name]:.0f} ns" in text
    assert f"$hits$.root, event 7: {event.hits.charge.sum():,.0f} p.e." in text
    assert f"true radius {event.truth['true_r']:.2f} m" in text
    assert sum(map(int, re.findall(r" m \((\d+)\)", text))) == 12


def test_an_event_of_one_hit_and_no_truth(tmp_path):
    hits = {"event": [4, 9, 9], "pmtID": [0, 1, 2], "hitTime": [3.0, 5.0, 8.0]}
    pd.DataFrame(hits).to_csv(tmp_path / "hits.csv", index=False)
    pmts = pd.DataFrame(19434 * np.eye(3), columns=["pmt_x", "pmt_y", "pmt_z"])
    pmts.to_csv(tmp_path / "pmts.csv", index_label="pmt_id")
    text = texts_of(tmp_path / "hits.csv", folder=tmp_path, geometry=str(tmp_path / "pmts.csv"))
    assert "1 p.e. on 1 PMTs" in text
    assert "R_cc" in text
    assert "true" not in text


def test_the_map_has_z_at_the_top_and_x_in_the_middle():
    positions, ones = np.array([[1.0, 0, 0], [0.01, 0, 1], [0, 1, 0]]), np.ones(3)
    figure = event_display("", positions, ones, np.arange(3.0), None, 500, [], {})
    sphere = figure.axes[0]
    on_page = sphere.transData.transform(sphere.collections[0].get_offsets())
    x, z, y = sphere.transAxes.inverted().transform(on_page)
    np.testing.assert_allclose([x, z], [[0.5, 0.5], [0.5, 1]], atol=0.01)
    assert y[0] > 0.7


def test_the_command(hit_file, tmp_path):
    junoopt("display", hit_file, "--event", 3, "-o", "event.PNG", cwd=tmp_path)
    assert (tmp_path / "event.PNG").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.png", {"event": 12}, "has 12 events"),
        ("a.png", {"event": -1}, "no event -1"),
        ("a.png", {"window": 0}, "--window 0"),
        ("a.png", {"percentile": [101]}, "--percentile 101"),
        ("a.root", {}, "should end in .png"),
    ],
)
def test_bad_options_write_nothing(hit_file, tmp_path, name, options, message):
    with pytest.raises(InputError, match=message):
        display(str(hit_file), tmp_path / name, **options)
    assert not list(tmp_path.iterdir())
