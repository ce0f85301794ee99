"""`predict` and `export` replace nothing but their own outputs, and print names as text."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
import uproot
from trained_models import train
from typer.testing import CliRunner

from junoopt import InputError
from junoopt.cli import app
from junoopt.serving import export_model, predict_files

ESCAPED = "b\x1bc"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outputs")
    table = pd.DataFrame(np.random.default_rng(0).random((500, 2)), columns=["Pt", ESCAPED])
    table["y"] = table.sum(axis=1)
    train(folder, table, ["Pt", "b*"])
    table.to_csv(folder / "new.csv", index=False)
    table.to_csv(folder / "other.csv", index=False)
    table.assign(prediction=1.0).to_parquet(folder / "colleague.parquet")
    table.assign(prediction=1.0).to_csv(folder / "colleague.csv", index=False)
    with uproot.recreate(folder / "events.root") as file:
        file.mktree("events", {"Pt": float}).extend({"Pt": table.Pt.to_numpy()})
    (folder / "study.yaml").write_text("features: [Pt]\n")
    (folder / "broken.root").write_text("root")
    (folder / "link.parquet").symlink_to("events.parquet")
    (folder / "hard.parquet").hardlink_to(folder / "events.parquet")
    with closing(sqlite3.connect(folder / "mlflow.db")) as database:
        database.execute("create table runs (id)")
    return folder


@pytest.mark.parametrize(
    "name",
    [
        *("events.parquet", "link.parquet", "hard.parquet", "events.root", "broken.root"),
        *("other.csv", "colleague.parquet", "colleague.csv", "study.yaml", "mlflow.db"),
        *("model/predictor.json", "model/MLmodel"),
    ],
)
def test_no_other_file_is_replaced(folder, name):
    before = (folder / name).read_bytes()
    with pytest.raises(InputError, match="is not an output of `junoopt predict`"):
        predict_files(folder / "model", folder / "new.csv", folder / name)
    with pytest.raises(InputError, match="is not an output of `junoopt export`"):
        export_model(folder / "model", "xgboost", folder / name)
    assert (folder / name).read_bytes() == before


@pytest.mark.parametrize("name", ["out.root", "out.parquet", "out.csv", "out.csv.gz"])
def test_predict_replaces_its_own_output(folder, tmp_path, name):
    (output := tmp_path / name).touch()  # as mktemp leaves it
    for options in ({"keep": ["y"]}, {"name": "bdt"}, {}):
        assert predict_files(folder / "model", folder / "new.csv", output, **options).rows == 500
    with pytest.raises(InputError, match="is not an output of `junoopt export`"):
        export_model(folder / "model", "cpp", output)


def test_predict_replaces_an_earlier_releases_output_of_the_same_command(folder, tmp_path):
    pd.DataFrame({"y": [1.0], "prediction": [1.0]}).to_parquet(output := tmp_path / "out.parquet")
    assert predict_files(folder / "model", folder / "new.csv", output, keep=["y"]).rows == 500


@pytest.mark.parametrize("name", ["export.json", "export"])
def test_export_replaces_its_own_output(folder, tmp_path, name):
    for file_format in ("xgboost", "onnx", "cpp", "xgboost"):
        export_model(folder / "model", file_format, tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(b"{")


@pytest.mark.parametrize("keep", ["pt", "PT", "Pt", "p*"])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_keep_takes_any_letter_case(folder, tmp_path, keep, suffix):
    table = pd.read_csv(folder / "new.csv").rename(columns={"Pt": "PT"})
    getattr(table, f"to_{suffix}")(tmp_path / f"in.{suffix}", index=False)
    predict_files(folder / "model", tmp_path / f"in.{suffix}", tmp_path / "o.parquet", keep=[keep])
    np.testing.assert_allclose(pd.read_parquet(tmp_path / "o.parquet").PT, table.PT)


def test_escape_codes_in_names_are_spelled_out(folder, tmp_path):
    pd.read_csv(folder / "new.csv").mul(1000).to_csv(tmp_path / "in.csv")
    for arguments in (
        ["export", folder / "model", "--format", "cpp", "-o", tmp_path / "a.h"],
        ["predict", folder / "model", tmp_path / "in.csv", "-o", tmp_path / "o.csv", "--force"],
    ):
        printed = CliRunner().invoke(app, list(map(str, arguments))).output
        assert "x1bc" in printed and "\x1b" not in printed
