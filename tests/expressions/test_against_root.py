"""ROOT's own TTreeFormula is the reference, on a tree that both read."""

import os
import shutil
import subprocess
from contextlib import suppress
from functools import cache
from itertools import product

import awkward as ak
import numpy as np
import pytest
import uproot

from junoopt.errors import InputError
from junoopt.expressions.parsing import parse
from junoopt.io.formats import open_table
from junoopt.io.paths import Location
from junoopt.runtime.expressions import evaluate, walk

ROOT = os.environ.get("JUNOOPT_TEST_ROOT") or shutil.which("root")
MACRO = """
void values() {
  TTree* tree = TFile::Open("a.root")->Get<TTree>("t");
  std::ifstream in("expressions.txt");
  std::ofstream out("values.txt");
  out.precision(17);
  for (std::string line; std::getline(in, line); out << "\\n") {
    TTreeFormula formula("f", line.c_str(), tree);
    for (int row = 0; formula.GetNdim() && row < tree->GetEntries(); ++row) {
      tree->LoadTree(row);
      out << (formula.GetNdata() ? formula.EvalInstance(0) : NAN) << " ";
    }
  }
}
"""
COLUMNS = {
    "n": np.int32([7, -7, 0, 2]),
    "i": np.int32([0, 1, 2, 1]),
    "x": np.array([2.5, -1.5, 0, 0.1]),
    "single": np.float32([2.5, -1.5, 0, 0.1]),
    "flags": np.uint64([5, 6, 2**40 + 7, 2**52 + 8]),
    "a": ak.Array([[1.0, 2, 3], [], [-4], [5, 6]]),
    "b": ak.Array([[10, 20], [7], [], [1, 0, 3]]),
    "three": np.tile(np.float32([1, 2, 3]), (4, 1)),
    "cov": np.arange(24.0).reshape(4, 2, 3),
    "cube": np.arange(96.0).reshape(4, 2, 3, 4),
}
LISTED = """
(flags & 4) != 0; flags & 0xF0000000007; flags | 8; flags >> 40; 1 << i; flags & 2^40; n & 255
n >> 1; x & 3; flags >> 1 & 1; flags & 1 << 2; flags>>1==2; 2 == 1 << i; !(flags & 2); 0x1e+1
x > 1 & n > 1; (x > 1) | (n < 0); flags & 3 + 1; flags | 2 & 1; 010 + 1; single == 0.1
n / 2; n % 3; x % 2; -n % 4; 2 * n % 4; 20 / 7 % 4; fmod(x, 2); int(x); -n^2; 2^-i * 2; !n + 1
n > 0 ? 1 : n < 0 ? 2 : 3; n--1; TMath::Max(n, x); TMath::Sqrt(n); atan2(x, n); sq(x); pow(n, 0.5)
Sum$(a); Length$(a); Length$(a + b); Sum$(a * b); Max$(a); Min$(a); Max$(-a); Max$(a) < 4
Sum$(a + Alt$(b, 0)); Sum$(a + Alt$(b * 2 + 1, 0)); Sum$(a + Alt$(b * a, 100)); Max$(a * Alt$(b, 9))
Sum$(three + Alt$(b, Alt$(a, 100))); Length$(a + Alt$(b, 0))
Alt$(a[0] + b[0], -1); a[0]; a[i]; a[Length$(a) - 1]; Sum$(a - Max$(a)); Sum$(a * Sum$(b))
Sum$(Iteration$ * a); Sum$(a * (Iteration$ < 2)); Sum$((b & 2) != 0); b[0] & 2; Sum$(b % 3)
MaxIf$(a, a < 3); MinIf$(a, a > 1); MaxIf$(a, b > 5); MaxIf$(-a, n > 0); MinIf$(-a, a > 1)
cov[1][2]; cov[i][1]; cov[0][i]; cube[1][2][3]; cube[1][i][2]; Sum$(cov); Length$(cube); Max$(cov^2)
"""
OPERATORS = ["+", "-", "*", "/", "%", "^", "<", ">=", "==", "!=", "&&", "||", "&", "|", "<<", ">>"]


def listed():
    return [text.strip() for line in LISTED.strip().splitlines() for text in line.split(";")]


@cache
def pairs_of_operators():
    """Each operator before and after each other, on operands that make the grouping show."""
    operands = [("29", 5, 3), ("1", 3, 2), ("2", 2, 1), ("!0", 7, 2), ("-3", 2, 2)]
    texts = []
    for first, second, (a, b, c) in product(OPERATORS, OPERATORS, operands):
        with suppress(InputError):
            node = parse(text := f"{a} {first} {b} {second} {c}", {})
            # Where there is no value, ROOT makes one up or, for % 0, crashes.
            if all(np.isfinite(evaluate(part, {}, 1)) for part in walk(node)):
                texts.append(text)
    return texts


@pytest.fixture(scope="module")
def values(tmp_path_factory):
    """A function that gives our values of an expression, and ROOT's."""
    if not ROOT or not shutil.which(ROOT):
        pytest.skip("ROOT is not installed")
    folder, texts = tmp_path_factory.mktemp("root"), listed() + pairs_of_operators()
    with uproot.recreate(folder / "a.root") as file:
        file.mktree("t", COLUMNS)
    (folder / "expressions.txt").write_text("\n".join(texts))
    (folder / "values.C").write_text(MACRO)
    subprocess.run([ROOT, "-l", "-b", "-q", "values.C"], cwd=folder, check=True, timeout=300)
    roots = dict(zip(texts, (folder / "values.txt").read_text().splitlines(), strict=True))
    table = open_table(Location(folder / "a.root"))
    [chunk] = table.chunks(list(COLUMNS))
    return lambda text: (
        evaluate(parse(text, table.kinds), chunk, 4),
        np.array(roots[text].split(), float),
    )


@pytest.mark.parametrize("text", listed())
def test_values_are_roots(values, text):
    np.testing.assert_allclose(*values(text), rtol=1e-14)


def test_operators_are_grouped_as_in_root_or_refused(values):
    texts = pairs_of_operators()
    assert len(texts) > 800
    assert [text for text in texts if not np.allclose(*values(text), rtol=1e-14)] == []
