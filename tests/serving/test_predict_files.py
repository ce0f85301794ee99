import awkward as ak
import numpy as np
import pandas as pd
import pytest
import uproot
from typer.testing import CliRunner

from junoopt import InputError, load_model
from junoopt.cli import app
from junoopt.io.table import CHUNK_ROWS
from junoopt.serving import predict_files
from junoopt.serving.joined import UNMATCHED
from junoopt.serving.prediction_files import NO_PREDICTION


def save(table, path):
    if path.suffix == ".root":
        arrays = {name: ak.Array(list(cells)) for name, cells in table.items()}
        with uproot.recreate(path) as file:
            file.mktree("ntuple", {name: cells.type.content for name, cells in arrays.items()})
            file["ntuple"].extend(arrays)
    elif path.suffix == ".parquet":
        table.to_parquet(path)
    else:
        table.drop(columns="jets").to_csv(path, index=False)
    return path


def read(path):
    if path.suffix == ".root":
        with uproot.open(path) as file:
            return pd.DataFrame(file["events"].arrays(library="np"))
    if path.suffix == ".parquet":
        return pd.read_parquet(path)
    return pd.read_csv(path, engine="pyarrow")


@pytest.mark.parametrize("suffix", [".root", ".parquet", ".csv"])
def test_rows_of_mixed_inputs_keep_their_order_and_columns(models, table, tmp_path, suffix):
    inputs = [
        save(table[:100], tmp_path / "z.root"),
        save(table[100:100], tmp_path / "empty.parquet"),
        save(table[100:300].rename(columns=str.upper), tmp_path / "b.parquet"),
        save(table[300:], tmp_path / "a.csv"),
    ]
    model, output = models["ranges"], tmp_path / f"out{suffix}"
    written = predict_files(model.folder, inputs, output, keep=["N", "k*"])
    assert written == (500, {NO_PREDICTION: np.isnan(model.expected).sum()}, [])
    expected = table[["n", "kind"]].assign(prediction=model.expected)
    pd.testing.assert_frame_equal(read(output), expected, check_exact=True, check_dtype=False)


@pytest.mark.parametrize("suffix", [".root", ".parquet"])
def test_lists_and_text_are_read_from_files(models, table, tmp_path, suffix):
    predict_files(models["lists"].folder, save(table, tmp_path / f"in{suffix}"), tmp_path / "o.csv")
    np.testing.assert_array_equal(read(tmp_path / "o.csv").prediction, models["lists"].expected)


def test_a_file_of_several_chunks_keeps_its_order(models, table, tmp_path):
    order = np.random.default_rng(0).integers(0, len(table), 2 * CHUNK_ROWS + 5)
    source = save(table[["x", "y", "n"]].iloc[order], tmp_path / "in.parquet")
    predict_files(models["plain"].folder, source, tmp_path / "out.root")
    found = read(tmp_path / "out.root").prediction
    np.testing.assert_array_equal(found, models["plain"].expected[order])


def test_an_input_with_no_rows_gives_an_output_with_none(models, table, tmp_path):
    source = save(table[["x", "y", "n"]][:0], tmp_path / "in.parquet")
    assert predict_files(models["plain"].folder, source, tmp_path / "out.root").rows == 0
    assert read(tmp_path / "out.root").shape == (0, 1)


@pytest.mark.parametrize(
    ("spoil", "keep", "message"),
    [
        (lambda table: table[["x"]], [], "b.parquet: .* needs: y, n"),
        (lambda table: table.assign(y="?"), [], "b.parquet: column 'y' has text"),
        (lambda table: table.drop(columns="kind"), ["kind"], "b.parquet: has no column 'kind'"),
        (lambda table: table, ["kinds"], "Did you mean 'kind'"),
    ],
)
def test_a_bad_input_leaves_the_old_output(models, table, tmp_path, spoil, keep, message):
    save(table, tmp_path / "a.parquet")
    save(spoil(table), tmp_path / "b.parquet")
    predict_files(models["plain"].folder, tmp_path / "a.parquet", output := tmp_path / "out.root")
    old = output.read_bytes()
    with pytest.raises(InputError, match=message):
        predict_files(models["plain"].folder, tmp_path / "*.parquet", output, keep=keep)
    assert output.read_bytes() == old
    assert len(list(tmp_path.iterdir())) == 3


def test_an_input_is_never_overwritten(models, table, tmp_path):
    source = save(table, tmp_path / "in.root")
    (tmp_path / "link.root").symlink_to(source)
    with pytest.raises(InputError, match="is also an input"):
        predict_files(models["plain"].folder, f"{tmp_path}/link.root:ntuple", source)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"x,y\n1,2\n", "is not a model"), (b'{"learner":', "corrupt"), (b"\x08\x08\x12", "corrupt")],
)
def test_a_file_that_is_no_model_is_named(tmp_path, content, message):
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_model(tmp_path / "model")


def test_the_commands_export_and_then_predict_on_a_csv_without_a_header(models, table, tmp_path):
    source, model, output = (str(tmp_path / name) for name in ("in.csv", "m.json", "out.csv"))
    table[["n", "y", "x"]].to_csv(source, header=False, index=False)
    for arguments in (
        ["export", str(models["plain"].folder), "--format", "XGBoost", "-o", model],
        [
            "predict",
            model,
            source,
            "--columns",
            "n, y,x",
            "--keep",
            "y,x",
            "--keep",
            "n",
            "-o",
            output,
        ],
    ):
        done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert "Wrote 500 rows" in done.stdout
    expected = table[["y", "x", "n"]].assign(prediction=models["plain"].expected)
    pd.testing.assert_frame_equal(pd.read_csv(output), expected, rtol=2e-6)


def test_a_friend_or_a_keyed_table_brings_further_columns(models, table, tmp_path):
    model, output = models["plain"], tmp_path / "out.parquet"
    table = table.assign(id=np.arange(500) + 2**60)
    source = save(table[["x", "n", "id"]], tmp_path / "in.parquet")
    predict_files(model.folder, source, output, join=save(table[["y"]], tmp_path / "friend.root"))
    np.testing.assert_array_equal(read(output).prediction, model.expected)

    keyed = save(table[["y", "id"]][:9:-1], tmp_path / "keyed.parquet")
    written = predict_files(model.folder, source, output, join=keyed, on=["id"], keep=["y"])
    assert written.counts == {UNMATCHED: 10} and read(output).y[:10].isna().all()
    np.testing.assert_array_equal(read(output).prediction[10:], model.expected[10:])
    with pytest.raises(InputError, match="490 rows"):
        predict_files(model.folder, source, output, join=keyed)
