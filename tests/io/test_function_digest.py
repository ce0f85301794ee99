"""A digest follows what a function does, and nothing else."""

import os
import subprocess
import sys

import pytest

from junoopt.io.function_digest import function_digest

CELL = """
import functools
import numpy as np

LIMIT, TABLE = 3, np.arange(5.0)

def helper(x, depth=1):
    return helper(x, depth - 1) if depth else x + 1

class Scale:
    factor = 2
    def __call__(self, x):
        return self.factor * x

def shifted(by):
    return lambda x: x + by

scale, shift, cached = Scale(), shifted(7), functools.cache(lambda x: x * 11)

def feature(rows, power=2):
    kept = [x for x in rows if x.kind in {"mu", "e", "tau"}]
    return np.log(shift(scale(helper(kept)))) ** power + LIMIT + TABLE[0] + cached(1)
"""


def digest_of(cell, name="cell"):
    names = {"__name__": "__main__"}
    exec(compile(cell, name, "exec"), names)
    return function_digest(names["feature"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("np.log", "np.exp"),
        ("power=2", "power=3"),
        ("= 3,", "= 4,"),
        ("arange(5.0)", "arange(1.0, 6.0)"),
        ("x + 1", "x - 1"),
        ("factor = 2", "factor = 3"),
        ("self.factor * x", "self.factor / x"),
        ("shifted(7)", "shifted(8)"),
        ("x * 11", "x * 12"),
        ('"tau"', '"pi"'),
    ],
)
def test_any_change_in_what_it_uses_shows(old, new):
    assert digest_of(CELL.replace(old, new)) != digest_of(CELL)


def test_comments_lines_cells_and_processes_do_not():
    moved = "\n\nUNUSED = 1\n" + CELL.replace("    kept =", "    # a comment\n    kept =")
    assert digest_of(moved, "another cell") == digest_of(CELL)
    script = f"{CELL}\nfrom junoopt.io.function_digest import *\nprint(function_digest(feature))"
    env = os.environ | {"PYTHONHASHSEED": "5"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=env, text=True)
    assert printed.strip() == digest_of(CELL)


def test_a_change_in_the_users_own_module_shows(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    digests = set()
    for factor in (2, 30):
        (tmp_path / "my_helpers.py").write_text(f"def mass(x):\n    return {factor} * x\n")
        digests.add(digest_of("import my_helpers\nfeature = lambda rows: my_helpers.mass(rows)"))
        del sys.modules["my_helpers"]
    assert len(digests) == 2


def test_what_cannot_be_read_always_counts_as_changed():
    cell = "import threading\nlock = threading.Lock()\nfeature = lambda rows: lock"
    assert digest_of(cell) != digest_of(cell)
