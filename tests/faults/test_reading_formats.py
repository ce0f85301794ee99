"""Files and expressions are read as their own tools read them."""

import re
import warnings

import awkward as ak
import h5py
import hdf5plugin
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tables
import uproot

from junoopt.data.sources import load_dataset
from junoopt.errors import InputError
from junoopt.expressions.parsing import parse
from junoopt.io.columns import join
from junoopt.io.fingerprint import content_digest, signature
from junoopt.io.formats import open_table
from junoopt.io.memory import locate
from junoopt.io.paths import Location, expand
from junoopt.io.writers import write_table
from junoopt.runtime.columns import length, read_columns
from junoopt.runtime.expressions import evaluate
from junoopt.spec.settings import resolve

pytestmark = pytest.mark.filterwarnings("ignore:::tables", "ignore:::pandas")
NAN = np.nan


def values(location, text):
    """An expression's values, or a text column's."""
    with open_table(location if isinstance(location, Location) else Location(location)) as table:
        names = [name for name, kind in table.kinds.items() if kind != "unsupported"]
        chunks = list(table.chunks(names, rows=2))
        columns = {name: join([chunk[name] for chunk in chunks]) for name in names}
        if table.kinds.get(text) == "text":
            return columns[text].tolist()
        return evaluate(parse(text, table.kinds), columns, length(columns[names[0]])).tolist()


def write_trees(path, **trees):
    with uproot.recreate(path) as file:
        for name, columns in trees.items():
            file.mktree(name, {key: ak.Array(column) for key, column in columns.items()})
    return path


def test_bit_tests_and_alternatives(tmp_path):
    columns = {"flags": np.uint64([4, 3, 2**63 + 5]), "a": [[1, 2, 3]] * 3, "b": [[10, 20]] * 3}
    path = write_trees(tmp_path / "a.root", t=columns)
    assert values(path, "(flags & 4) != 0") == [1, 0, 1]
    assert values(path, "(flags & ~0x8000000000000000 | 8) >> 1") == [6, 5, 6]
    assert values(path, "Sum$(a + Alt$(b, 0))") == [36] * 3


COV = np.arange(18.0).reshape(3, 2, 3)


def write_cov(path):
    if path.suffix == ".root":
        with uproot.recreate(path) as file:
            (file.mktree if path.stem == "tree" else file.mkrntuple)("t", {"cov": COV})
    elif path.stem == "awkward":
        ak.to_parquet(ak.Array({"cov": COV}), path)
    elif path.stem == "tensor":
        pq.write_table(pa.table({"cov": pa.FixedShapeTensorArray.from_numpy_ndarray(COV)}), path)
    elif path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            file["cov"] = COV
    else:
        np.savez(path, cov=np.asfortranarray(COV) if path.stem == "fortran" else COV)


@pytest.mark.parametrize(
    "name",
    [
        "tree.root",
        "ntuple.root",
        "awkward.parquet",
        "tensor.parquet",
        "a.h5",
        "a.npz",
        "fortran.npz",
    ],
)
def test_an_array_of_two_dimensions_gives_its_element(name, tmp_path):
    write_cov(tmp_path / name)
    assert values(tmp_path / name, "cov[1][2]") == COV[:, 1, 2].tolist()


@pytest.mark.parametrize("column", [COV, list(COV), COV.tolist(), ak.Array(COV)])
def test_a_model_reads_arrays_of_two_dimensions_as_training_does(column):
    columns, rows = read_columns({"cov": column}, {"cov": "jagged"})
    node = parse("cov[1][2]", open_table(locate({"cov": COV})).kinds)
    assert evaluate(node, columns, rows).tolist() == COV[:, 1, 2].tolist()


FRAME = pd.DataFrame(
    {
        "x": [1.5, NAN, 3],
        "flag": [True, False, True],
        "label": ["g", None, "γ"],
        "objects": pd.Series(["g", None, "γ"], dtype=object),
        "more objects": pd.Series(["γ", "g", NAN], dtype=object),
        "category": pd.Categorical(["g", None, "γ"], ["γ", "g"]),
        "size": pd.Categorical([20, None, 10]),
        "count": pd.array([20, None, 10], "Int64"),
        "maybe": pd.array([True, None, False], "boolean"),
        "when": pd.to_datetime(["2020-01-01", None, "2021-01-01"]),
    }
)
EXPECTED = dict.fromkeys(["label", "objects", "category"], ("g", "", "γ")) | {
    "x": [1.5, NAN, 3],
    "flag": [1, 0, 1],
    "more objects": ["γ", "g", ""],
    "size": [20, NAN, 10],
    "count": [20, NAN, 10],
    "maybe": [1, NAN, 0],
}
NOT_IN_HDF5 = ["count", "maybe"]


def to_hdf(frame, path, **options):
    dropped = NOT_IN_HDF5 + ["category", "size"] * ("format" not in options)
    with warnings.catch_warnings(action="ignore"):
        frame.drop(columns=dropped, errors="ignore").to_hdf(path, key="df", **options)


WRITERS = {
    "a.parquet": lambda frame, path: frame.to_parquet(path),
    "a.parquet.gzip": lambda frame, path: frame.to_parquet(path, compression="gzip"),
    "a.feather": lambda frame, path: frame.to_feather(path, compression="zstd"),
    "a.csv": lambda frame, path: frame.to_csv(path),
    "nan.csv.bz2": lambda frame, path: frame.to_csv(path, na_rep="NaN"),
    "fixed.h5": to_hdf,
    "blosc.h5": lambda frame, path: to_hdf(frame, path, format="t", complib="blosc", complevel=5),
    "table.h5": lambda frame, path: to_hdf(frame, path, format="table"),
    "greek.h5": lambda frame, path: to_hdf(frame, path, format="table", encoding="greek"),
    "own.h5": lambda frame, path: to_hdf(frame, path, format="t", data_columns=True, nan_rep="-"),
    "memory": lambda frame, _: locate(frame),
    "arrow": lambda frame, _: locate(pa.table(frame)),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_data_frame_comes_back_however_pandas_saved_it(name, tmp_path):
    location = WRITERS[name](FRAME, tmp_path / name) or Location(tmp_path / name)
    table = open_table(location)
    assert table.kinds["when"] != "number"
    assert len(table.names) >= len(FRAME.columns) - 4 * name.endswith(".h5")
    for column in EXPECTED.keys() & table.names:
        np.testing.assert_equal(values(location, column), list(EXPECTED[column]), column)


@pytest.mark.parametrize("name", ["a.parquet", "nan.csv.bz2", "fixed.h5", "table.h5"])
def test_a_study_leaves_out_rows_with_no_label(name, tmp_path):
    frame = pd.DataFrame({"row": np.arange(300), "label": ["g", "h", None] * 100})
    WRITERS[name](frame, tmp_path / name)
    data = {"source": "table", "train": name, "target": 'label == "g"', "select": "row & 4"}
    given = {"task": "classification", "data": data, "features": ["row"]}
    dataset = load_dataset(resolve(given, tmp_path / "study.yaml"), None)
    rows = [
        row
        for part in (dataset.train, dataset.validation, dataset.test)
        for row in part.inputs["row"]
    ]
    assert sorted(rows) == [row for row in range(300) if row & 4 and row % 3 < 2]


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("index", [[], ["event"], ["run", "event"]])
def test_an_index_is_told_from_the_columns(name, index, tmp_path):
    frame = pd.DataFrame({"run": [7, 7, 9], "event": [5, 2, 4], "x": [1.0, 2, 3]}, index=[3, 8, 9])
    frame = frame.set_index(index) if index else frame
    location = WRITERS[name](frame, tmp_path / name) or Location(tmp_path / name)
    table = open_table(location)
    if not (index and ".csv" in name):  # there a named index is like any column
        assert set(table.names) - table.index_columns == set(frame.columns)
    assert values(location, "10 * run + event") == [75, 72, 94]


def test_an_index_that_became_a_column_is_still_one(tmp_path):
    FRAME[["x"]].to_csv(tmp_path / "a.csv")
    pd.read_csv(tmp_path / "a.csv").reset_index().to_parquet(tmp_path / "a.parquet")
    assert open_table(Location(tmp_path / "a.parquet")).index_columns == {"index", "Unnamed: 0"}


@pytest.mark.parametrize("options", [{}, {"format": "table"}])
def test_numbered_columns_of_pandas_hdf5(options, tmp_path):
    to_hdf(pd.DataFrame(np.eye(2)), tmp_path / "a.h5", **options)
    assert values(tmp_path / "a.h5", "`1`") == [0, 1]


@pytest.mark.parametrize("library", ["zlib", "bzip2", "blosc:lz4", "blosc2:zstd"])
def test_what_pytables_compresses(library, tmp_path):
    records = np.rec.fromarrays([np.arange(3000.0), np.arange(3000) % 2 == 0], names="x,even")
    with tables.open_file(tmp_path / "a.h5", "w", filters=tables.Filters(5, library)) as file:
        file.create_table("/", "records", records)
        file.create_carray("/arrays", "x", obj=records["x"].copy(), createparents=True)
    for inner, name in [("records", "x"), ("records", "even"), ("arrays", "x")]:
        [chunk] = open_table(Location(tmp_path / "a.h5", inner)).chunks([name])
        np.testing.assert_array_equal(chunk[name], records[name])


@pytest.mark.parametrize("options", [{"compression": "lzf"}, hdf5plugin.Zstd(), hdf5plugin.LZ4()])
def test_what_h5py_compresses(options, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", data=np.ones(50), shuffle=True, fletcher32=True, **options)
    assert values(tmp_path / "a.h5", "x") == [1] * 50


def test_geant4_ntuples(shared_data):
    path = shared_data / "root-variety" / "uproot-issue-250.root"
    table = open_table(Location(path))
    [chunk] = table.chunks(["Eabs"])
    assert len(chunk["Eabs"]) == table.rows == 1000
    np.testing.assert_array_equal(chunk["Eabs"], uproot.open(path)["B4/Eabs"].array())


def test_branches_whose_short_names_are_equal_keep_their_own_values(tmp_path):
    branches = {"w[1]": [1], "w": [2], "w[GeV]": [3], "only[1]": [4]}
    path = write_trees(tmp_path / "a.root", t=branches)
    for value, text in enumerate(["`w[1]`[0]", "w", "w[GeV]", "only[0]"], 1):
        assert values(path, text) == [value]


def test_a_partitioned_folder_is_one_table(tmp_path):
    frame = pd.DataFrame({"x": [1.0, 2, 3, 4], "run": [1, 1, 2, 2], "kind": list("ghgh")})
    frame.to_parquet(tmp_path / "a.parquet", partition_cols=["run", "kind"])
    (tmp_path / "a.parquet" / "_SUCCESS").touch()
    [folder] = expand(["a.parquet"], tmp_path)
    assert expand(["*.parquet"], tmp_path) == [folder]
    assert len(expand(["**/*.parquet"], tmp_path)) == 4
    assert values(folder, 'x + 10 * run + 100 * (kind == "g")') == [111, 12, 123, 24]

    before = content_digest(folder), signature(folder)
    assert before == (content_digest(folder), signature(folder))
    (folder.path / "run=2").rename(folder.path / "run=3")
    assert content_digest(folder) != before[0] and signature(folder) != before[1]
    pd.DataFrame({"y": [5]}).to_parquet(folder.path / "run=3" / "kind=h" / "z.parquet")
    with pytest.raises(InputError, match=r"z\.parquet: has no column 'x'"):
        list(open_table(folder).chunks(["x"]))


def test_a_folders_files_may_differ_in_type(tmp_path):
    for name, column in {"a": [None], "b": [1], "c": [2.5]}.items():
        pq.write_table(pa.table({"x": column}), tmp_path / f"{name}.parquet")
    np.testing.assert_equal(values(tmp_path, "x"), [NAN, 1, 2.5])


def test_a_pattern_of_trees_reads_the_newest_cycle_of_each(tmp_path):
    with uproot.recreate(tmp_path / "a.root") as file:
        for name, value in [("DF_2/cand", 2), ("DF_1/cand", 0), ("DF_1/cand", 1), ("DF_1/mc", 9)]:
            file.mktree(name, {"x": np.array([value])})
    assert [values(each, "x") for each in expand(["a.root:DF_*/cand"], tmp_path)] == [[1], [2]]
    with pytest.raises(InputError, match=r"has no tree 'DF_\*/jets'"):
        expand(["a.root:DF_*/jets"], tmp_path)


@pytest.mark.parametrize("inner", [":events", ":ev*"])
def test_a_globs_file_without_the_tree_is_counted(inner, tmp_path):
    write_trees(tmp_path / "a.root")
    write_trees(tmp_path / "b.root", events={"x": [1]}, lumi={"n": [1]})
    write_trees(tmp_path / "c.root", lumi={"n": [1]})
    skipped = []
    assert expand([f"*.root{inner}"], tmp_path, skipped) == [
        Location(tmp_path / "b.root", "events")
    ]
    assert [location.path.name for location in skipped] == ["a.root", "c.root"]
    write_trees(tmp_path / "d.root", Events={"x": [1]})
    with pytest.raises(InputError, match=r"d\.root: has no tree .* It has: Events"):
        expand([f"*.root{inner}"], tmp_path, [])
    with pytest.raises(InputError, match=re.escape("a.root: holds no tree")):
        expand([f"[ac].root{inner}"], tmp_path, [])


@pytest.mark.parametrize("name", ["a.root", "a.parquet"])
def test_metadata_comes_back(name, tmp_path):
    for metadata in ({}, {"window": 125.0, "set": ["γ", None]}):
        write_table(tmp_path / name, [{"x": np.ones(2)}], metadata=metadata)
        assert open_table(Location(tmp_path / name)).metadata == metadata


def test_arrays_of_objects_are_never_unpickled(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.ones(2), objects=np.array([{}, {}]), version=3)
    assert open_table(Location(tmp_path / "a.npz")).kinds == {
        "x": "number",
        "objects": "unsupported",
    }
    np.save(tmp_path / "a.npy", np.ones((2, 2)))
    with pytest.raises(InputError, match="no named columns"):
        open_table(Location(tmp_path / "a.npy"))
