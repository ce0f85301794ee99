import numpy as np
import pytest
import uproot

from junoopt.io.columns import join
from junoopt.io.formats import open_table
from junoopt.io.parallel import in_threads
from junoopt.io.paths import Location
from junoopt.io.writers import write_table


@pytest.mark.parametrize(
    ("file", "tree", "branch"),
    [
        ("uproot-HZZ-zlib.root", "events", "Muon_Px"),
        ("uproot-HZZ-lz4.root", "events", "Muon_Charge"),
        ("uproot-stl_containers.root", "tree", "vector_int32"),
    ],
)
def test_arrays_and_vectors_that_root_wrote_are_read_as_uproot_does(
    shared_data, file, tree, branch
):
    path = shared_data / "root-variety" / file
    expected = uproot.open(path)[tree][branch].array(library="np")
    for steps in (range(0, len(expected), 700), range(1, len(expected) - 1, 2)):
        chunks = open_table(Location(path, tree)).chunks(
            [branch], steps.step, steps.start, steps.stop
        )
        values, offsets = join([chunk[branch] for chunk in chunks])
        rows = expected[steps.start : steps.stop]
        np.testing.assert_array_equal(values, np.concatenate(rows))
        assert np.diff(offsets).tolist() == [len(row) for row in rows]


@pytest.mark.parametrize("file", ["uproot-Zmumu-lzma.root", "uproot-HZZ-lz4.root"])
def test_single_numbers_that_root_wrote_are_read_as_uproot_does(shared_data, file):
    table = open_table(Location(shared_data / "root-variety" / file))
    names = [name for name, kind in table.kinds.items() if kind == "number"]
    expected = uproot.open(table.location.path)["events"].arrays(names, library="np")
    chunks = list(table.chunks(names, 500, 3, 2001))
    assert len(names) > 10
    for name in names:
        found = join([chunk[name] for chunk in chunks])
        np.testing.assert_array_equal(found, expected[name][3:2001], strict=True)


@pytest.mark.parametrize("suffix", [".root", ".csv"])
def test_threads_read_what_was_written(tmp_path, suffix, monkeypatch):
    monkeypatch.setattr("junoopt.io.delimited.BLOCK_CHARACTERS", 50_000)
    values = np.random.default_rng(0).integers(1000, size=(12, 60_000))
    names, path = [f"x{place}" for place in range(len(values))], tmp_path / f"t{suffix}"
    write_table(path, (dict(zip(names, part, strict=True)) for part in np.hsplit(values, 60)))
    table = open_table(Location(path))
    table.ordered_map = in_threads(6)
    chunks = [list(chunk.values()) for chunk in table.chunks(names, 7000)]
    np.testing.assert_array_equal(np.hstack(chunks), values)


def test_tiny_chunks_are_written_in_fair_baskets(tmp_path):
    write_table(tmp_path / "t.root", ({"x": np.arange(50.0)} for _ in range(500)))
    assert uproot.open(tmp_path / "t.root")["events"]["x"].entry_offsets == [0, 1e4, 2e4, 2.5e4]
