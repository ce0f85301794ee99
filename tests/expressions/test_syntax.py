import math

import numpy as np
import pytest

from junoopt.errors import InputError
from junoopt.expressions.parsing import parse
from junoopt.runtime.columns import ArrayKind
from junoopt.runtime.expressions import Jagged, evaluate, evaluate_input

NAN, INF = math.nan, math.inf
COLUMNS = {
    "x": np.array([1.0, 4.0, NAN]),
    "n": np.array([2, 0, 1]),
    "ht_25-20p": np.array([1, 2, 3]),
    "evt/P3.Px": np.array([2, 4, 6]),
    "class": np.array(["g", "h", ""], object),
    "Jet": Jagged(np.array([3.0, -5.0, 7.0]), np.array([0, 2, 2, 3])),
    "Mu": Jagged(np.array([1, 0, 2, 9]), np.array([0, 1, 2, 4])),
}
KINDS = dict.fromkeys([*COLUMNS, "Eta", "ETA", "true_x"], "number")
KINDS |= {"class": "text", "Jet": "jagged", "Mu": "jagged", "blob": "unsupported"}
KINDS["cov"] = ArrayKind.of([3])


def value(text, columns=COLUMNS, kinds=KINDS, rows=3):
    return evaluate(parse(text, kinds), columns, rows)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + 2 * 3 - 4 / 8", 6.5),
        ("8 / 4 / 2 - 3 - 1", -3),
        ("-2^2", -4),
        ("2^(3**2)", 512),
        ("2^-1", 0.5),
        ("2^-(1^2) + ((7 % 4)) * 2", 6.5),
        ("Alt$(Max$(Jet), 9)", [3, 9, 7]),
        ("-7 % 3", -1),
        ("1 || 0 && 0", 1),
        ("!0 + 1", 2),
        ("0 ? 1 : 0 ? 2 : 3", 3),
        ("1e-3 * .5E+1 + 2.", 2.005),
        ("TMath::ATan2(1, 1) / TMath::Pi() + pi * false", 0.25),
        ("TMath::Power(2, 3) + sq(3) + int(-1.7) + fabs(-1)", 17),
        ("'a' == 'a'", 1),
        ("Alt$(sqrt(-1), 2) + isnan(0 / 0) + isnan(1 % 0)", 4),
        ("X^2", [1, 16, NAN]),
        ("1 / n", [0.5, INF, 1]),
        ("3 % n", [1, NAN, 0]),
        ("x > 2", [0, 1, NAN]),
        ("x != 1", [0, 1, NAN]),
        ("!x", [0, 0, NAN]),
        ("x > 2 && n == 0", [0, 1, 0]),
        ("x > 2 && n == 1", [0, 0, NAN]),
        ("x > 2 || n == 1", [0, 1, 1]),
        ("x > 2 ? 5 : 6", [6, 5, NAN]),
        ("min(x, 2)", [1, 2, NAN]),
        ("class == \"g\" || class == ''", [1, 0, 1]),
        ("ht_25-20p", [1, 2, 3]),
        ("`ht_25-20p` - 1", [0, 1, 2]),
        ("evt/P3.Px/2", [1, 2, 3]),
        ("Jet[1]", [-5, NAN, NAN]),
        ("Jet[n - 1]", [-5, NAN, 7]),
        ("Alt$(Jet[0], -1)", [3, -1, 7]),
        ("Length$(Jet) > 0 && Jet[0] > 5", [0, 0, 1]),
        ("Sum$(Jet)", [-2, 0, 7]),
        ("Sum$(abs(Jet) > 2 * n)", [1, 0, 1]),
        ("Max$(Jet^2)", [25, 0, 49]),
        ("Min$(Jet - Max$(Jet))", [-8, 0, 0]),
        ("Sum$(Jet * Mu)", [3, 0, 14]),
        ("Max$(Jet[Mu])", [-5, NAN, NAN]),
    ],
)
def test_values_follow_root(text, expected):
    np.testing.assert_allclose(value(text), np.broadcast_to(expected, 3), rtol=1e-15)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n & 4 != 0", r"Write \(flags & 4\) != 0"),
        ("x > 2 | n", "needs brackets"),
        ("n % 4 * 2", "ROOT reads a % b"),
        ("n % 4 % 2", "ROOT reads a % b"),
        ("2^n^2", "needs brackets"),
        ("2^-n^2", "needs brackets"),
        ("1 << n + 1", "shifts"),
        ("1 << n < 5", "shifts"),
        ("n >> 1 >> 1", "shifts"),
        ("~(x > 1)", "Write ! for not"),
        ("x % 0.5", r"fmod\(x, 0.5\)"),
        ("0x10000000000000000", "64 bits"),
        ("Sum$(Alt$(Jet, 0))", "outside Alt"),
        ("Iteration$", "gives a list"),
        ("Entry$ % 2", "special names"),
        ("@Jet.size()", "Length"),
        ("cov[4]", r"2 dimensions.*cov\[0\]\[0\]"),
        ("cov[0][3]", "from 0 to 2"),
        ("Jet[0][0]", "1 dimension in"),
        ("Sum$(cov * Jet)", "different shapes"),
        ("x > 2 and n", "Write &&"),
        ("n = 1", "=="),
        ("1 < x < 5", "cannot be chained"),
        ("Jet", r"Jet\[0\]"),
        ("x * Jet", r"Sum\$\(Jet\)"),
        ("Sum$(x)", "needs a list"),
        ("x[0]", "only a column that holds a list"),
        ("Jet[-1]", "whole number"),
        ("class", "is text"),
        ("class == 1", "is text"),
        ("class < 'g'", "is text"),
        ("clas == 'g'", "Did you mean 'class'"),
        ("sqr(x)", "Did you mean 'sqrt'"),
        ("atan2(x)", "takes 2 arguments"),
        ("eta", "Eta or ETA"),
        ("blob + 1", "neither numbers"),
        ("2 * ht_25-20p", "backticks"),
        ("(x", "ends too early"),
        (" ", "ends too early"),
        ("__import__('os')", "no function"),
        ("x" + " " * 10_000, "10,000"),
        ("-" * 9000 + "x", "nested"),
    ],
    ids=lambda case: case[:20],
)
def test_mistakes_are_explained(text, message):
    with pytest.raises(InputError, match=message):
        parse(text, KINDS)


def test_the_deepest_expression_allowed_is_evaluated():
    assert value("+".join(["n"] * 200)).tolist() == [400, 0, 200]
    assert value("Sum$(" + "-" * 198 + "Jet)").tolist() == [-2, 0, 7]


@pytest.mark.parametrize("dtype", ["u1", "i1", ">i2", "i4", "i8", "u8", "f2", "f4"])
def test_the_stored_type_changes_no_value(dtype):
    stored = {"x": np.array([100, 3, 0], dtype), "n": np.array([7, 120, 0], dtype)}
    floats = {name: column.astype(float) for name, column in stored.items()}
    for text in ["x * n", "x - n", "-x", "x / n", "x^-1", "x % n", "x % -7", "x > -1", "x < 300"]:
        np.testing.assert_array_equal(value(text, stored), value(text, floats), text)


@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_large_ids_keep_their_last_digits(dtype):
    ids = {"n": np.array([2**62, 2**62 + 1, 2**62 + 2], dtype)}
    assert value("n % 2", ids).tolist() == [0, 1, 0]
    assert value(f"n == {2**62 + 1}", ids).tolist() == [0, 1, 0]
    assert value("(n + 1) % 2", ids).tolist() == [1, 0, 1]
    assert np.isnan(value("(n / 1) % 2", ids)).all()


def test_reductions_agree_with_a_loop_over_rows():
    random = np.random.default_rng(0)
    rows = [random.normal(size=size) for size in random.poisson(1.5, 300)]
    lists = {"Jet": Jagged(np.concatenate(rows), np.cumsum([0, *map(len, rows)]))}
    expected = [(row[row > 0] ** 2).sum() + max(row, default=9) + len(row) for row in rows]
    text = "Sum$(Jet > 0 ? Jet^2 : 0) + Alt$(Max$(Jet), 9) + Length$(Jet)"
    np.testing.assert_allclose(value(text, lists, rows=300), expected)


def test_inputs_are_float32_with_infinity_missing():
    values = evaluate_input(["column", "x"], {"x": np.array([0.1, -INF, 1e300])}, 3)
    np.testing.assert_array_equal(values, np.float32([0.1, NAN, NAN]), strict=True)
