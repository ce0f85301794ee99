import numpy as np
import pytest
from juno.plain_features import each_event, fired

from junoopt.juno.hits import Hits
from junoopt.juno.merging import merge_by_pmt


@pytest.mark.parametrize("seed", range(5))
def test_merged_hits_agree_with_numpy(seed):
    random, pmts = np.random.default_rng(seed), 12
    offsets = np.cumsum([0, *random.choice([0, 1, 5, 60], 8)])
    rows = offsets[-1]
    hits = Hits(
        offsets,
        random.integers(0, pmts, rows),
        random.integers(1, 4, rows),
        random.normal(size=rows).astype("f4"),
    )
    for own, merged in zip(each_event(hits), each_event(merge_by_pmt(hits, pmts)), strict=True):
        np.testing.assert_equal(merged, fired(*own, pmts))
