"""Whole studies of a vertex, on the hit files of a detector that is not junoopt's."""

import numpy as np
import pandas as pd
import pytest
from juno.toy_detector import Toy
from matplotlib.figure import Figure
from support import command

import junoopt
from junoopt.errors import InputError

TOY = Toy(pmts=600, photons_per_mev=150)
VERTEX = ["true_x", "true_y", "true_z"]
RADIUS, UNLIT = 6.0, 7


def write_hits(folder, name, *parts):
    """Each part is a number of events, a seed and an energy."""
    rows, truths, first = [], [], 0
    for hits, truth in (TOY.events(*part) for part in parts):
        ids = first + np.arange(hits.events)
        event = ids.repeat(np.diff(hits.offsets))
        rows.append({"event": event, "pmtID": hits.pmt, "npe": hits.charge, "hitTime": hits.time})
        place = {axis: 1000 * truth[f"true_{axis}"] for axis in "xyz"}
        truths.append({"evtID": ids, "E": np.maximum(truth["true_energy"], 1), **place})
        first += hits.events
    for tables, file in (rows, f"{name}.parquet"), (truths, f"{name}-truth.parquet"):
        pd.concat(map(pd.DataFrame, tables)).to_parquet(folder / file, index=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    write_hits(folder, "train", (1200, 0, None))
    write_hits(folder, "test", (400, 1, 1.5), (400, 2, 5.0), (UNLIT, 3, 0.0))
    positions = pd.DataFrame(TOY.geometry.positions, columns=["x_m", "y_m", "z_m"])
    positions.to_csv(folder / "pmts.csv", index_label="pmt_id")
    return folder


def run(folder, name, model=None, **data):
    files = {role: str(folder / f"{role}.parquet") for role in ("train", "test")}
    truth = [file.replace(".parquet", "-truth.parquet") for file in files.values()]
    given = {"source": "hits", "geometry": str(folder / "pmts.csv"), "truth": truth, **files}
    study = {"name": name, "data": given | data, "features": "fit"}
    study["model"] = {"n_estimators": 20, **(model or {})}
    return junoopt.run(study, workspace=folder, workers=1)


@pytest.fixture(scope="module")
def whole(folder):
    target = [*VERTEX, "true_energy"]
    return run(folder, "whole", {"quantiles": [0.16, 0.84]}, target=target, fiducial_radius_m=None)


def test_a_vertex_is_scored_in_mm_against_energy_and_radius(whole, folder):
    table = whole.predictions("test").dropna(subset="prediction_true_x")
    true, predicted = (
        table[[f"{it}_{x}" for x in VERTEX]].values for it in ("target", "prediction")
    )
    radial = 1000 * (np.linalg.norm(predicted, axis=1) - np.linalg.norm(true, axis=1))
    low, high = whole.best["vertex"]["energy"]
    for row in low, high:
        own = table.true_energy == row["value"]
        assert row["events"] == own.sum() == 400
        for key, misses in {"y": 1000 * (predicted - true)[own, 1], "r": radial[own]}.items():
            below, middle, above = np.percentile(misses, [15.87, 50, 84.13])
            assert row[f"sigma_{key}"] == pytest.approx((above - below) / 2, rel=0.12)
            assert row[f"bias_{key}"] == pytest.approx(middle, abs=2 * row[f"bias_{key}_error"])
    assert high["sigma_x"] < 0.7 * low["sigma_x"] < 60
    assert sum(row["events"] for row in whole.best["vertex"]["radius"]) == 800
    assert not any("percent" in note for note in whole.best["notes"])
    assert "sigma x mm" in command("show", "whole", "--workspace", folder)
    axes = junoopt.plot.vertex_against_energy(whole, Figure().subplots())
    assert axes.lines[0].get_ydata().tolist() == [low["sigma_x"], high["sigma_x"]]


def test_one_model_takes_hits_to_vertex_energy_and_interval_or_to_nothing(whole, folder):
    assert whole.summary["counts"]["events with too little light to fit"] > 0
    found = whole.model.predict_hits(str(folder / "test.parquet"))
    assert found[-UNLIT:].isna().all(axis=None)
    assert found[:-UNLIT].notna().all(axis=None)
    bright = found[400:800]
    assert bright.prediction_true_energy.mean() == pytest.approx(5, rel=0.01)
    is_covered = (bright.prediction_true_energy_q16 < 5) & (bright.prediction_true_energy_q84 > 5)
    assert is_covered.mean() == pytest.approx(0.68, abs=0.12)


def test_a_cut_on_the_fitted_radius_counts_its_leaks(folder):
    def radii(**cut):
        result = run(folder, "cut", target="true_z", spectators=["1 * R_fit"], **cut)
        return result, pd.concat(map(result.predictions, ("train", "validation", "test")))

    every = radii(fiducial_radius_m=None)[1]
    result, kept = radii(fiducial_radius_m=RADIUS, fiducial_by="R_fit")
    is_inside, is_kept = every.true_r < RADIUS, every["1 * R_fit"] < RADIUS
    assert len(kept) == is_kept.sum()
    leaks = {what.split()[-1]: n for what, n in result.summary["counts"].items() if "leak" in what}
    assert leaks == {"out)": sum(is_inside & ~is_kept), "in)": sum(is_kept & ~is_inside)}
    assert "sigma_z" in result.best["vertex"]["energy"][0]


def test_training_hits_without_positions_are_refused(folder):
    for role in "train", "test":
        truth = pd.read_parquet(folder / f"{role}-truth.parquet")
        truth[["evtID", "E"]].to_parquet(folder / f"{role}-energy.parquet")
    truth = [str(folder / f"{role}-energy.parquet") for role in ("train", "test")]
    with pytest.raises(InputError, match=r"features.*no true_x, true_y and true_z"):
        run(folder, "lost", truth=truth, fiducial_radius_m=None)
