"""Bits and keys, against Python's integers; and the exports, against Python."""

import subprocess

import jinja2
import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper

from junoopt.errors import InputError
from junoopt.export.cpp_expressions import CppExpressions
from junoopt.export.onnx_expressions import Graph
from junoopt.expressions.parsing import parse
from junoopt.runtime.columns import ArrayKind
from junoopt.runtime.expressions import Jagged, evaluate, evaluate_key

ROWS, ALL = 60, 2**64 - 1
RANDOM = np.random.default_rng(0)
COLUMNS = {
    "u": np.append(np.uint64([0, 1, 2**63, ALL]), RANDOM.integers(ALL, size=56, dtype=np.uint64)),
    "s": np.append([-(2**63), -1, 0, 2**63 - 1], RANDOM.integers(-(2**62), 2**62, 56)),
    "k": RANDOM.integers(0, 64, ROWS, np.int8),
    "x": RANDOM.choice([np.nan, np.inf, 0, 0.5, -2.5, 6, 1e17], ROWS),
}
OFFSETS = np.cumsum([0, *RANDOM.integers(0, 4, ROWS)])
COLUMNS["ids"] = Jagged(RANDOM.integers(2**62, size=OFFSETS[-1]), OFFSETS)
COLUMNS["cov"] = Jagged(RANDOM.normal(size=6 * ROWS), np.arange(ROWS + 1) * 6)
KINDS = dict.fromkeys("uskx", "number") | {"ids": "jagged", "cov": ArrayKind.of([3])}


def c_remainder(a, b):
    return None if b == 0 else abs(a) % abs(b) * (-1 if a < 0 else 1)


INTEGERS = {
    "u": lambda u, s, k: u,
    "u & s": lambda u, s, k: u & s,
    "u | 0x8000000000000001": lambda u, s, k: u | 0x8000000000000001,
    "u & ~k": lambda u, s, k: u & ~k,
    "~s": lambda u, s, k: ~s,
    "(u >> k) & 1": lambda u, s, k: (u >> k) & 1,
    "u << k": lambda u, s, k: (u << k) & ALL,
    "u + s": lambda u, s, k: u + s,
    "s - u": lambda u, s, k: s - u,
    "-s": lambda u, s, k: -s,
    "s * k": lambda u, s, k: s * k,
    "(u - 1) - u": lambda u, s, k: -1,
    "s % k": lambda u, s, k: c_remainder(s, k),
    "u % s": lambda u, s, k: c_remainder(u, s),
    "fmod(s, 1000)": lambda u, s, k: c_remainder(s, 1000),
    "k > 9 ? u : s": lambda u, s, k: u if k > 9 else s,
    "(u | 1) == u": lambda u, s, k: u % 2,
    f"u == {ALL - 1}": lambda u, s, k: 0,
    "(u | 1) > u": lambda u, s, k: 1 - u % 2,
}
OTHERS = [
    *("x", "x & 7", "x % 4", "~x", "1 << x", "(x + x) & 1", "x ? u : s", "Alt$(ids[1], u) & 1"),
    *("Sum$(ids & 1)", "Max$(ids % 7)", "MinIf$(cov, cov > 1)", "MaxIf$(cov, x)", "cov[k % 3][x]"),
    "Sum$(Iteration$ * (ids & 3) + Alt$(ids[Iteration$ + 1] % 5, 9))",
]


def key(text):
    values, known = evaluate_key(parse(text, KINDS), COLUMNS, ROWS)
    return [
        int(value) & ALL if is_known else None
        for value, is_known in zip(values, known, strict=True)
    ]


@pytest.mark.parametrize("text", INTEGERS)
def test_integers_are_exact_or_unknown_past_64_bits(text):
    true = map(INTEGERS[text], *(COLUMNS[name].tolist() for name in "usk"))
    assert key(text) == [n & ALL if n is not None and -(2**63) <= n <= ALL else None for n in true]


def test_a_key_is_unknown_if_missing_fractional_or_rounded():
    assert key("x") == [int(x) if x in (0, 6) else None for x in COLUMNS["x"]]
    assert key("7") == [7] * ROWS


def test_stored_trees_keep_their_meaning():
    lists = {
        "a": Jagged(np.array([1, 2, 3]), [0, 3, 3]),
        "b": Jagged(np.array([10, 20]), [0, 2, 2]),
    }
    lists = {
        name: column._replace(offsets=np.array(column.offsets)) for name, column in lists.items()
    }
    a, b = ["column", "a"], ["column", "b"]
    for node, expected in [
        (["sum", ["add", a, ["alt", b, ["number", 0]]]], [33, 0]),
        (["largest", a], [3, np.nan]),
        (["mod", ["number", 2.5], ["number", 2]], [0.5, 0.5]),
    ]:
        np.testing.assert_equal(evaluate(node, lists, 2), expected)


def cpp_cell(column, row):
    if isinstance(column, Jagged):
        items = range(*column.offsets[row : row + 2])
        return f"{{0, {{{', '.join(cpp_cell(column.values, at)[1:-5] for at in items)}}}}}"
    value = column[row]
    if column.dtype.kind == "f":
        return f"{{double({str(value).upper().replace('INF', 'INFINITY')}), {{}}}}"
    return f"{{({'unsigned ' * (column.dtype.kind == 'u')}long long){int(value) & ALL}ULL, {{}}}}"


def test_cpp_gives_the_same_values_and_bits(tmp_path):
    source = CppExpressions({name: f"row[{at}]" for at, name in enumerate(COLUMNS)}, KINDS)
    nodes = [parse(text, KINDS) for text in (*INTEGERS, *OTHERS)]
    program = """
        {% for name in ["algorithm", "cmath", "cstdio", "cstring", "limits", "vector"] %}
        #include <{{ name }}>
        {% endfor %}
        {% include "integers.hpp.jinja" %}
        {% include "operations.hpp.jinja" %}
        struct Value { Exact number; std::vector<Exact> list; };
        void show(double a, Exact b) { std::printf("%.17g %llu\\n", a, b.whole ? b.bits : 404); }
        int main() {
          const Value rows[][6] = { {{ rows | join(",") }} };
          for (const auto& row : rows) { {% for node in nodes %}
            show({{ source.of(node) }}, {{ source.exact(node) }});{% endfor %}
          }
        }"""
    rows = [
        f"{{{','.join(cpp_cell(each, row) for each in COLUMNS.values())}}}" for row in range(ROWS)
    ]
    templates = jinja2.Environment(loader=jinja2.PackageLoader("junoopt.export", "."))
    text = templates.from_string(program).render(rows=rows, nodes=nodes, source=source)
    (tmp_path / "a.cpp").write_text(text)
    flags = ["-std=c++11", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    subprocess.run(["g++", *flags, "a.cpp", "-o", "a"], cwd=tmp_path, check=True)
    found = np.array(subprocess.check_output([tmp_path / "a"]).split()).reshape(ROWS, -1, 2)
    for at, text in enumerate((*INTEGERS, *OTHERS)):
        assert list(map(int, found[:, at, 1])) == [404 if n is None else n for n in key(text)], text
        if text != "fmod(s, 1000)":  # outside a key, only % makes C++ keep the integers
            expected = evaluate(nodes[at], COLUMNS, ROWS)
            np.testing.assert_allclose(found[:, at, 0].astype(float), expected, 1e-14, err_msg=text)


def test_onnx_keys_are_exact_and_bit_operations_refused():
    graph, text = Graph(["s"]), "(s - 12345) % 1000 + 2 * (s % 7)"
    result = graph.key(parse(text, KINDS), {"s": "s"})
    ends = [
        helper.make_tensor_value_info(name, TensorProto.INT64, [None]) for name in ("s", result)
    ]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "key", ends[:1], ends[1:]),
        opset_imports=[helper.make_opsetid("", 17)],
        ir_version=8,
    )
    session = onnxruntime.InferenceSession(model.SerializeToString())
    [found] = session.run(None, {"s": COLUMNS["s"][1:]})
    assert found.tolist() == evaluate(parse(text, KINDS), COLUMNS, ROWS)[1:].tolist()
    with pytest.raises(InputError, match="bit operations"):
        graph.value(parse("s & 4", KINDS), {"s": "s"})
