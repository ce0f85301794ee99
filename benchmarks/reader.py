"""One row at a time in C++: an exported header against TMVA's reader, on the very same trees.

It needs `g++` and ROOT's `root` on PATH.
"""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import uproot

from benchmarks.harness import report
from benchmarks.prediction import make_columns, predictor_of
from junoopt.export.cpp import write_cpp
from junoopt.learners.linked_trees import LinkedTree, as_forest
from junoopt.runtime.forest import LEAF
from junoopt.runtime.parts import Part

HERE = Path(__file__).resolve().parent
FEATURES, TREES, DEPTH = 20, 400, 5
BDT = f"!H:!V:BoostType=Grad:NTrees={TREES}:MaxDepth={DEPTH}:Shrinkage=0.05:MinNodeSize=1%"
PROGRAM = """
#include "model.hpp"
#include "reader_rows.hpp"
int main() {
  std::vector<double> row(junoopt_model::column_count);
  time_rows(row, [&] { return junoopt_model::predict(row.data()); });
}"""


def tree_of(element: ElementTree.Element) -> LinkedTree:
    nodes = list(element.iter("Node"))

    def numbers(key: str) -> np.ndarray:
        return np.array([node.attrib[key] for node in nodes], float)

    # The child `r` takes the inputs from the cut up, or with cType 0 the others.
    children = np.full((len(nodes), 2), LEAF)
    for row, node in zip(children, nodes, strict=True):
        for child in node:
            is_upper = (child.get("pos") == "r") == (node.get("cType") == "1")
            row[int(is_upper)] = nodes.index(child)
    below = np.nextafter(np.float32(numbers("Cut")), -np.inf)
    zeros = np.zeros(len(nodes))
    return LinkedTree(*children.T, numbers("IVar"), below, zeros, numbers("res"), zeros)


def timed(command: list[str], folder: Path) -> np.ndarray:
    """The seconds and the mean square score, each for every repeat."""
    printed = subprocess.check_output(command, cwd=folder, text=True)
    return np.array(re.findall(r"RESULT (\S+) (\S+)", printed), float).T


def measure(folder: Path) -> None:
    columns = make_columns(FEATURES, 20_000, seed=0)
    is_signal = np.sin(sum(columns.values())) > columns["f0"] - 0.5
    with uproot.recreate(folder / "events.root") as file:
        for name, rows in (("signal", is_signal), ("background", ~is_signal)):
            tree = file.mktree(name, dict.fromkeys(columns, "float32"))
            tree.extend({key: column[rows] for key, column in columns.items()})
    np.column_stack(list(make_columns(FEATURES, 50_000, 1).values())).tofile(folder / "rows.bin")
    theirs = timed(["root", "-l", "-b", "-q", f'{HERE / "reader.C"}({FEATURES}, "{BDT}")'], folder)

    weights = ElementTree.parse(folder / "dataset/weights/bench_BDT.weights.xml")
    forest = as_forest(list(map(tree_of, weights.iter("BinaryTree"))), np.zeros(1))
    part = Part(forest, [["column", it] for it in columns], {"prediction": ["tanh", ["score"]]})
    write_cpp(predictor_of([part], list(columns)), folder / "model.hpp")
    (folder / "main.cpp").write_text(PROGRAM)
    subprocess.run(["g++", "-O2", f"-I{HERE}", "main.cpp"], cwd=folder, check=True)
    ours = timed(["./a.out"], folder)
    np.testing.assert_allclose(ours[1], theirs[1], rtol=1e-5)
    work = f"one row in C++: {FEATURES} features, {TREES} trees of depth {DEPTH}"
    report(work, "TMVA's reader", ours[0].tolist(), theirs[0].tolist(), 2)


if __name__ == "__main__":
    if not shutil.which("root"):
        raise SystemExit("This benchmark needs ROOT's `root` on PATH.")
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch))
