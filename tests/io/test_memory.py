import tracemalloc

import awkward as ak
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from junoopt.errors import InputError
from junoopt.io.fingerprint import content_digest, signature
from junoopt.io.formats import open_table
from junoopt.io.memory import locate

PLAIN = {
    "id": [2**60 + 1, 2, 3],
    "x": [1.5, None, 3],
    "label": ["g", "h", None],
    "jets": [[1.0, 2], [], [3]],
}
FORMS = {
    "lists": lambda: PLAIN,
    "pandas": lambda: pd.DataFrame(PLAIN, index=[5, 1, 0]),
    "pandas on Arrow": lambda: pa.table(PLAIN).to_pandas(types_mapper=pd.ArrowDtype),
    "Arrow": lambda: pa.concat_tables([pa.table(PLAIN)[:1], pa.table(PLAIN)[1:]]),
    "Awkward": lambda: ak.zip(PLAIN, depth_limit=1),
    "mixed": lambda: {
        "id": pd.Series(PLAIN["id"], [2, 1, 0]),
        "x": np.ma.masked_equal([1.5, 0, 3], 0),
        "label": np.array(["g", "h", ""]),
        "jets": ak.Array(PLAIN["jets"]),
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_each_kind_of_table_gives_the_same_rows(form):
    table = open_table(locate(FORMS[form]()))
    assert table.kinds == {"id": "number", "x": "number", "label": "text", "jets": "jagged"}
    np.testing.assert_equal(
        list(table.chunks(list(PLAIN), rows=2)),
        [
            {
                "id": [2**60 + 1, 2],
                "x": [1.5, np.nan],
                "label": ["g", "h"],
                "jets": ([1, 2], [0, 2, 2]),
            },
            {"id": [3], "x": [3], "label": [""], "jets": ([3], [0, 1])},
        ],
    )


def test_records_within_records_get_dotted_names():
    table = open_table(locate(ak.Array([{"n": 1, "muons": [{"pt": 2.0, "q": 1}]}])))
    assert table.kinds == {"n": "number", "muons.pt": "jagged", "muons.q": "jagged"}


def test_the_digest_follows_the_values():
    frame = pd.DataFrame(PLAIN | {"odd": [{}, 1, "a"]})
    location = locate(frame)
    seen = {content_digest(location)}
    assert seen == {content_digest(locate(frame.copy()))}
    for column, value in [("id", 4), ("x", 0), ("label", "i"), ("jets", [2.0])]:
        before = signature(location)
        frame.at[2, column] = value
        assert signature(location) != before
        seen.add(content_digest(location))
    assert len(seen) == 5


def test_unused_columns_are_not_copied_and_used_ones_not_shared():
    frame = pd.DataFrame(np.zeros((50_000, 100)))
    tracemalloc.start()
    [chunk] = open_table(locate(frame)).chunks(["7"])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < frame.memory_usage().sum() / 20
    assert not np.shares_memory(chunk["7"], frame[7].to_numpy())


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (np.eye(2), "is of the type ndarray"),
        ({}, "has no named columns"),
        ({"x": [1, 2], "y": [1]}, "column 'y' has 1 rows, but others have 2"),
        ({"x": 1}, "column 'x' is not an array"),
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), "more than one column is named 'x'"),
        ({"x": [1.0] * 1000 + ["a"]}, "column 'x' holds values of different kinds"),
        ({"x": [1j]}, "column 'x' is not a number"),
    ],
)
def test_what_is_no_table_is_refused(data, cause):
    with pytest.raises(InputError, match=f"data: {cause}"):
        list(open_table(locate(data)).chunks(["x"]))
