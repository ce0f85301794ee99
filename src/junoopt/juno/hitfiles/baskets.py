"""Where a ROOT file's compressed blocks begin and end."""

from contextlib import ExitStack

import numpy as np
import uproot

from junoopt.files.errors import reading
from junoopt.files.paths import Location
from junoopt.files.root import open_file


def basket_edges(location: Location, branches: list[str]) -> np.ndarray:
    """In entries, for the branch with the largest blocks."""
    with reading(location.path), ExitStack() as resources:
        tree = open_file(location.path, resources)[location.inner]
        if isinstance(tree, uproot.TTree):
            return np.array(min((tree[name].entry_offsets for name in branches), key=len))
        return np.cumsum([cluster.num_entries for cluster in tree.cluster_summaries])
