import numpy as np
import pytest
import uproot

from junoopt.files.columns import join
from junoopt.files.paths import Location
from junoopt.juno.hitfiles.baskets import root_chunks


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
        chunks = root_chunks(Location(path, tree), [branch], steps)
        values, offsets = join([chunk[branch] for chunk in chunks])
        rows = expected[steps.start : steps.stop]
        np.testing.assert_array_equal(values, np.concatenate(rows))
        assert np.diff(offsets).tolist() == [len(row) for row in rows]
