import pickle
import warnings

import awkward as ak
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
import uproot

from junoopt.errors import InputError
from junoopt.io.formats import open_table, tables_in
from junoopt.io.paths import Location, expand
from junoopt.io.writers import write_table
from junoopt.runtime.expressions import Jagged

ROWS = 50
RANDOM = np.random.default_rng(0)
FLAT = {
    "x": RANDOM.normal(size=ROWS),
    "id": np.arange(ROWS) + 2**60,
    "flag": RANDOM.random(ROWS) < 0.5,
}
LABELS = [f"kind {row % 3}" for row in range(ROWS)]
LISTS = [RANDOM.normal(size=row % 4).tolist() for row in range(ROWS)]
EXPECTED = {name: values.tolist() for name, values in FLAT.items()}
EXPECTED |= {"label": LABELS, "jets": LISTS}


def read(location, columns=None, **options):
    """Whole columns, as Python lists."""
    with open_table(location) as table:
        columns = columns or [name for name, kind in table.kinds.items() if kind != "unsupported"]
        return as_lists(table.chunks(columns, **options), columns)


def as_lists(chunks, columns):
    found = {name: [] for name in columns}
    for chunk in chunks:
        assert list(chunk) == columns
        for name, column in chunk.items():
            if isinstance(column, Jagged):
                column = np.split(column.values[: column.offsets[-1]], column.offsets[1:-1])
            found[name] += [np.asarray(row).tolist() for row in column]
    return found


def write(kind, folder):
    """The sample in one format, in several blocks, written by that format's own library."""
    path = folder / kind
    arrays = FLAT | {"label": ak.Array(LABELS), "jets": ak.Array(LISTS)}
    blocks = [{name: arrays[name][at : at + 11] for name in arrays} for at in range(0, ROWS, 11)]
    frame = pd.DataFrame(FLAT | {"label": LABELS})
    if kind.endswith(".root"):
        with uproot.recreate(path) as file:
            tree = (file.mktree if kind == "tree.root" else file.mkrntuple)("events", blocks[0])
            for block in blocks[1:]:
                tree.extend(block)
    elif kind == "a.parquet":
        pq.write_table(pa.table(EXPECTED), path, row_group_size=11)
    elif kind == "group.h5":
        with h5py.File(path, "w") as file:
            for name, values in FLAT.items():
                file.create_dataset(f"events/{name}", data=values, chunks=11, compression="gzip")
            file["events/label"] = LABELS
            jets = file.create_dataset("events/jets", ROWS, h5py.vlen_dtype(float))
            jets[:] = [np.array(row) for row in LISTS]
    elif kind == "compound.h5":
        with h5py.File(path, "w") as file:
            file["events"] = frame.to_records(index=False, column_dtypes={"label": "S6"})
    elif kind.startswith("pandas"):
        with warnings.catch_warnings(action="ignore"):
            frame.to_hdf(path, key="df", format=kind.split("-")[1][:-3])
    elif kind == "a.feather":
        pyarrow.feather.write_feather(pa.table(EXPECTED), path, chunksize=11)
    elif kind == "folder":
        pyarrow.dataset.write_dataset(
            pa.table(EXPECTED), path, format="parquet", max_rows_per_file=11, max_rows_per_group=4
        )
    elif kind == "a.npz":
        np.savez_compressed(path, **FLAT, label=LABELS)
    elif kind == "a.npy":
        np.save(path, frame.to_records(index=False, column_dtypes={"label": "U6"}))
    elif kind.endswith("zst"):
        with pa.output_stream(path) as file:
            file.write(frame.to_csv(index=False).encode())
    else:
        frame.to_csv(path, index=False, sep="\t" if kind.endswith("tsv") else ",")
    return Location(path)


WITH_LISTS = ["tree.root", "ntuple.root", "a.parquet", "a.feather", "folder", "group.h5"]
BINARY = [*WITH_LISTS, "compound.h5", "pandas-table.h5", "pandas-fixed.h5", "a.npz", "a.npy"]
COMPRESSED = [f"a.csv.{suffix}" for suffix in ("gz", "bz2", "xz", "zst", "zip")]


@pytest.mark.parametrize("kind", [*BINARY, *COMPRESSED, "a.csv", "a.tsv"])
def test_every_format_gives_the_same_rows_in_any_range_and_chunk_size(kind, tmp_path):
    location = write(kind, tmp_path)
    columns = ["id", "x", "flag", "label"] + ["jets"] * (kind in WITH_LISTS)
    assert open_table(location).rows == (ROWS if kind in BINARY else None)
    for rows, start, stop in [
        (1000, 0, None),
        (7, 0, None),
        (11, 11, 33),
        (4, 13, 99),
        (5, 50, 60),
    ]:
        found = read(location, columns, rows=rows, start=start, stop=stop)
        assert found == {name: EXPECTED[name][start:stop] for name in columns}
    with pytest.raises(InputError, match=r"has no column 'flags'\. Did you mean 'flag'"):
        read(location, ["flags"])


@pytest.mark.parametrize("kind", [kind for kind in BINARY + COMPRESSED if kind != "folder"])
@pytest.mark.parametrize("share", [0, 0.02, 0.6, 0.9])
def test_a_truncated_file_is_named(kind, share, tmp_path):
    location = write(kind, tmp_path)
    content = location.path.read_bytes()
    location.path.write_bytes(content[: int(share * len(content))])
    with pytest.raises(InputError, match=kind):
        read(location)


def test_damage_inside_a_compressed_branch_is_named(tmp_path):
    path = tmp_path / "a.root"
    write_table(path, [{"x": np.arange(50_000.0)}])
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 50] = bytes(50)
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"a\.root: cannot be read"):
        read(Location(path))


def test_pickles_in_a_pandas_file_are_never_loaded(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return (tmp_path / "unpickled").mkdir, ()

    location = write("pandas-table.h5", tmp_path)
    with h5py.File(location.path, "r+") as file:
        file["df/table"].attrs["values_block_0_kind"] = np.bytes_(pickle.dumps(MakesFolder(), 0))
    assert read(location, ["label"]) == {"label": LABELS}
    fixed = write("pandas-fixed.h5", tmp_path)
    with h5py.File(fixed.path, "r+") as file:
        [texts] = [block for block in file["df"].values() if block.dtype == object]
        texts[0] = np.frombuffer(pickle.dumps(MakesFolder()), np.uint8)
    with pytest.raises(InputError, match="cannot be read"):
        read(fixed, ["label"])
    assert not (tmp_path / "unpickled").exists()


def test_hdf5_columns_of_another_length_are_refused_and_arrays_are_lists(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update(x=np.arange(2, dtype=">f4"), position=np.eye(2), bins=np.arange(5))
    location = Location(tmp_path / "a.h5")
    assert read(location, ["x", "position"]) == {"x": [0, 1], "position": [[1, 0], [0, 1]]}
    with pytest.raises(InputError, match="'bins' has 5 rows, but others have 2"):
        read(location, ["x", "bins"])


def test_parquet_nulls_are_missing(tmp_path):
    columns = {"n": [1, None], "text": pa.array(["a", None]).dictionary_encode()}
    pq.write_table(pa.table(columns | {"list": [None, [1.5]]}), tmp_path / "a.parquet")
    found = read(Location(tmp_path / "a.parquet"))
    np.testing.assert_equal(found, {"n": [1, np.nan], "text": ["a", ""], "list": [[], [1.5]]})


def test_every_published_file_opens_and_agrees_with_uproot(shared_data):
    paths = [*shared_data.glob("*/*.root"), *shared_data.glob("*/*.hdf5")]
    assert len(paths) >= 13
    for path in paths:
        for name in tables_in(Location(path)):
            table = open_table(Location(path, name))
            usable = [column for column, kind in table.kinds.items() if kind != "unsupported"]
            columns = usable[:: 1 + len(usable) // 12]
            found = as_lists(table.chunks(columns, rows=1500), columns)
            assert {len(values) for values in found.values()} == {table.rows}
            if path.suffix == ".root":
                tree = uproot.open(path)[name]
                for column in [column for column in columns if column in tree][-3:]:
                    if not (array := tree[column].array()).fields:
                        np.testing.assert_equal(found[column], array.tolist())


def test_trees_are_found_listed_and_picked(shared_data):
    def located(name):
        return expand([name], shared_data / "root-variety")[0]

    assert open_table(located("uproot-issue31.root")).location.inner == "T"
    assert read(located("uproot-issue31.root:T;1")) == read(located("uproot-issue31.root"))
    assert read(located("uproot-nesteddirs.root:one/two/tree"))["ArrayInt32"][3] == [3] * 10
    with pytest.raises(InputError, match="more than one tree: one/two/tree, one/tree, three/tree"):
        open_table(located("uproot-nesteddirs.root"))
    with pytest.raises(InputError, match=r"has no tree 'Events'\. It has: events"):
        open_table(located("uproot-HZZ-lz4.root:Events"))


def test_globs_are_sorted_and_odd_names_are_taken_as_they_are(tmp_path):
    folder = tmp_path / "run [1]: good"
    folder.mkdir()
    for name in ("b.root", "a.root", "c[1].csv"):
        (folder / name).touch()
    assert expand(["c[1].csv", "*.root:dir/tree"], folder) == [
        Location(folder / "c[1].csv"),
        Location(folder / "a.root", "dir/tree"),
        Location(folder / "b.root", "dir/tree"),
    ]
    for patterns, cause in [
        (["*.h5"], "no file matches"),
        (["a.rot"], "Did you mean 'a.root'"),
        (["*.root", "a.root"], "named twice"),
        (["."], "is a folder"),
    ]:
        with pytest.raises(InputError, match=cause):
            expand(patterns, folder)


@pytest.mark.parametrize("name", ["out.root", "out.parquet", "out.csv", "out.csv.gz"])
def test_what_is_written_reads_back_exactly(name, tmp_path):
    columns = [column for column in EXPECTED if column != "jets" or "csv" not in name]
    chunks = open_table(write("tree.root", tmp_path)).chunks(columns, rows=20)
    assert write_table(tmp_path / name, chunks) == ROWS
    assert read(Location(tmp_path / name), columns) == {key: EXPECTED[key] for key in columns}
    if name == "out.root":
        assert uproot.open(tmp_path / name).classnames() == {"events;1": "TTree"}


@pytest.mark.parametrize("name", ["out.root", "out.parquet", "out.csv"])
def test_missing_values_keep_their_rows(name, tmp_path):
    write_table(tmp_path / name, [{"p": np.array([np.nan, 0.5, np.nan])}])
    np.testing.assert_equal(read(Location(tmp_path / name)), {"p": [np.nan, 0.5, np.nan]})
    texts = [{"t": np.array([text], object), "n": np.ones(1)} for text in ("", "a")]
    write_table(tmp_path / name, texts)
    assert read(Location(tmp_path / name))["t"] == ["", "a"]


@pytest.mark.parametrize("name", ["out.root", "out.parquet"])
def test_a_value_that_does_not_fit_leaves_the_old_file(name, tmp_path):
    (tmp_path / name).write_text("old")
    with pytest.raises(InputError, match="later rows of column 'n'"):
        write_table(tmp_path / name, [{"n": np.array([1])}, {"n": np.array([1.5])}])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    texts = np.array(["=1+1", "@A1", " -2", 'a,"b"\nc'], object)
    write_table(tmp_path / "a.csv", [{"=name": texts, "x": np.full(4, -2.5)}])
    assert pd.read_csv(tmp_path / "a.csv").to_dict("list") == {
        "'=name": ["'=1+1", "'@A1", "' -2", 'a,"b"\nc'],
        "x": [-2.5] * 4,
    }
