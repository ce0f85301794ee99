import numpy as np
import pandas as pd
import pytest
from tree_cases import fitted, noisy_sample, sample_of

from junoopt.data.dataset import Sample
from junoopt.errors import InputError
from junoopt.export.dtree import read_dtree, write_dtree
from junoopt.learners.fitting import Job
from junoopt.learners.kinds.xgboost import XGBoost
from junoopt.learners.learning import fit
from junoopt.runtime.predictor import Predictor

TOY = {
    "variables.txt": "depth\ndoca\n",
    "filter.txt": "energy >= 5\n",
    "dtree.txt": "toy\n\t0\t-10\t3\n\t1\t0\t4.5\n\t2\t-1\t0.2\n\t3\t1\t30\n\t6\t-1\t0.9\n"
    "\t7\t-1\t0.5\n\t0\t-10\t1\n\t1\t1\t10\n\t2\t-1\t0.8\n\t3\t-1\t0.4\n",
}
TOY_EVENTS = {"depth": [2, 4.5, 8], "doca": [5, 10, 50], "energy": [100, 5, 1]}


def saved(folder, files):
    for name, text in files.items():
        if text is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text.encode())
    return folder


def outputs(folder, events):
    return read_dtree(folder).predict(pd.DataFrame(events), threads=1)


def predictor_of(model, sample, expressions=None):
    expressions = expressions or {name: ["column", name] for name in sample.inputs}
    kinds = dict.fromkeys([*sample.inputs, "x0", "x 1"], "number")
    return Predictor("classification", list(sample.inputs), expressions, kinds, model.parts)


def test_the_worked_example(tmp_path):
    assert outputs(saved(tmp_path, TOY), TOY_EVENTS) == pytest.approx([0.35, 0.775, 0])
    (tmp_path / "filter.txt").unlink()
    assert outputs(tmp_path, TOY_EVENTS) == pytest.approx([0.35, 0.775, 0.475])


def test_files_as_people_save_them(tmp_path):
    files = TOY | {
        "variables.txt": "# inputs\n\ndepth   in radiation lengths\n@lists/more.txt\nunused\n",
        "lists/more.txt": "@last.txt",
        "lists/last.txt": "doca",
        "filter.txt": "# MeV\n@cuts.txt\n",
        "cuts.txt": "  energy\t>=  5e0 \n\n",
        "dtree.txt": TOY["dtree.txt"].replace("\t", "  ") + "\n\n",
    }
    files = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in files.items()}
    assert outputs(saved(tmp_path, files), TOY_EVENTS) == pytest.approx([0.35, 0.775, 0])


def test_a_lone_tree_may_cut_on_a_filters_variable_and_ties_go_right(tmp_path):
    files = {"filter.txt": "x < 9", "dtree.txt": "\n1 0 0.7\n2 -1 0.25\n3 -1 0.5"}
    assert outputs(saved(tmp_path, files), {"x": [0.6, 0.7, 9]}).tolist() == [0.25, 0.5, 0]


def test_filters_alone_give_one(tmp_path):
    assert outputs(saved(tmp_path, {"filter.txt": "x < 1"}), {"x": [0, 1]}).tolist() == [1, 0]


def random_directory(random, folder, level=0):
    """Write a model, and return a function that follows the format's rules event by event."""

    def nodes(number, leaves):
        if number > 7 or (number > 1 and random.random() < 0.4):
            return {number: (-1, random.choice(leaves))}
        branch = {number: (random.integers(3), random.integers(1, 4))}
        return branch | nodes(2 * number, leaves) | nodes(2 * number + 1, leaves)

    weights = random.choice([-1, 0, 1, 1, 2.5, 2.5], random.integers(1, 3))
    trees = [(w, nodes(1, [0, 0.3, 0.8, 1] if w > 0 else [0, 1, 1, 1])) for w in weights]
    cuts = [(random.choice(["<", ">="]), random.integers(1, 4)) for _ in range(random.integers(2))]
    count = random.integers(4) if level < 2 else 0
    nested = [random_directory(random, folder / str(each), level + 1) for each in range(count)]
    lines = ["title"]
    for weight, tree in trees:
        lines += [f"0 -10 {weight}", *(f"{key} {i} {value}" for key, (i, value) in tree.items())]
    files = {
        "variables.txt": "a\nb\nc",
        "dtree.txt": "\n".join(lines),
        "filter.txt": "".join(f"a {sign} {value}\n" for sign, value in cuts),
        "nested.txt": "\n".join(map(str, range(count))),
    }
    saved(folder, files)

    def leaf(tree, x, number=1):
        index, value = tree[number]
        return value if index < 0 else leaf(tree, x, 2 * number + (not x[index] < value))

    def output(x):
        holds = [x[0] < value if sign == "<" else x[0] >= value for sign, value in cuts]
        if not all(holds + [leaf(tree, x) for weight, tree in trees if weight <= 0]):
            return 0
        votes = [(leaf(tree, x), weight) for weight, tree in trees if weight > 0] or [(1, 1)]
        own = sum(p * weight for p, weight in votes) / sum(weight for _, weight in votes)
        return next((p for inner in nested if (p := inner(x))), 0) if own and nested else own

    return output


@pytest.mark.parametrize("seed", range(40))
def test_random_directories_follow_the_formats_rules(tmp_path, seed):
    random = np.random.default_rng(seed)
    output = random_directory(random, tmp_path)
    events = random.choice([0, 1, 2, 3, 4, np.nan], (200, 3))
    found = outputs(tmp_path, dict(zip("abc", events.T, strict=True)))
    assert found == pytest.approx([output(x) for x in events], abs=1e-6)


@pytest.mark.parametrize(
    "settings",
    [
        {"min_events": 5},
        {"min_events": 5000},
        {"boost": 20, "max_depth": 3},
        {"ranges": {"x3": [-1.1]}},
        {"ranges": {"x3": [-1.1, 0.1, 0.7]}, "boost": 3, "min_events": 10},
    ],
)
def test_a_written_model_predicts_identically(tmp_path, settings):
    train, test = noisy_sample(2000, weighted=True), noisy_sample(5000, seed=1)
    test.inputs["x0"][::9], test.inputs["x3"][:3] = np.nan, [-1.1, 0.1, 0.7]
    stored = predictor_of(fitted(train, **settings), train).to_files()
    for name, content in stored.items():
        (tmp_path / name).write_bytes(content)
    model = Predictor.load(tmp_path)
    # The format has no missing value: an event outside every range gets 0.
    expected = np.nan_to_num(model.predict(test.inputs)).tolist()
    write_dtree(model, tmp_path / "once")
    assert outputs(tmp_path / "once", test.inputs).tolist() == expected
    write_dtree(read_dtree(tmp_path / "once"), tmp_path / "twice")
    assert outputs(tmp_path / "twice", test.inputs).tolist() == expected


def test_the_written_text(tmp_path):
    train = sample_of([1, 2, 3, 4, 5], [0, 1, 0, 1, 1], [2, 1, 2, 3, 1])
    write_dtree(predictor_of(fitted(train, min_events=2), train), tmp_path / "m")
    assert {file.name: file.read_text() for file in (tmp_path / "m").iterdir()} == {
        "dtree.txt": "junoopt\n\t0\t-10\t1.0\n\t1\t0\t3.5\n\t2\t-1\t0.2\n\t3\t-1\t1.0\n",
        "variables.txt": "x0\n",
        "title.txt": "junoopt\n",
        "files.txt": "",
    }


def test_features_that_are_expressions_or_have_spaces_come_back(tmp_path):
    raw = noisy_sample(500)
    table = {"x0": raw.inputs["x0"], "x 1": raw.inputs["x1"]}
    train = Sample({"x0 * 2": 2 * table["x0"], "x 1": table["x 1"]}, raw.target, raw.weight)
    nodes = {"x0 * 2": ["mul", ["column", "x0"], ["number", 2]], "x 1": ["column", "x 1"]}
    model = predictor_of(fitted(train, min_events=5), train, nodes)
    write_dtree(model, tmp_path / "m")
    assert (tmp_path / "m/variables.txt").read_text() == "x0*2\nx1\n"
    assert outputs(tmp_path / "m", table).tolist() == model.predict(table).tolist()


def test_models_that_the_format_cannot_hold_are_refused_whole(tmp_path):
    plain, chain = noisy_sample(300), sample_of(np.arange(200), np.arange(200) % 2)
    random = np.random.default_rng(0)
    wide = sample_of(random.random((2000, 130)), random.random(2000) < 0.5)
    hashed = Sample({"#x": plain.inputs["x0"]}, plain.target, plain.weight)
    job = Job("classification", list(plain.inputs), plain, plain)
    for sample, model, cause in [
        (plain, fit(XGBoost(n_estimators=2), job), "only models of `kind: tree`"),
        (chain, fitted(chain, min_events=1), "max_depth: 62"),
        (wide, fitted(wide, min_events=1, max_depth=30), "top_features: 100"),
        (hashed, fitted(hashed), "starts with #"),
    ]:
        with pytest.raises(InputError, match=cause):
            write_dtree(predictor_of(model, sample), tmp_path / "m")
    assert not list(tmp_path.iterdir())
    for name, sample, depth in [("deepest", chain, 62), ("narrowed", wide, 4)]:
        model = predictor_of(fitted(sample, min_events=1, max_depth=depth), sample)
        write_dtree(model, tmp_path / name)
        assert (outputs(tmp_path / name, sample.inputs) == model.predict(sample.inputs)).all()


DOUBLING = {f"{n}.txt": f"@{n + 1}.txt\n" * 4 for n in range(12)} | {"12.txt": "x"}
CHAIN = {f"{n}.txt": f"@{n + 1}.txt" for n in range(30)}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"dtree.txt": None}, r"dtree.txt: there is no such file"),
        ({"dtree.txt": "t\n"}, r"dtree.txt: holds no tree"),
        ({"dtree.txt": TOY["dtree.txt"][4:]}, r"dtree.txt, line 1: should be a title"),
        ({"dtree.txt": TOY["dtree.txt"][:-10]}, r"line 9: this branch lacks its child 3"),
        ({"dtree.txt": "t\n1 0"}, r"line 2: should be `id index value`"),
        ({"dtree.txt": "t\n1 -1 0,5"}, r"line 2: '0,5' is not a number"),
        ({"dtree.txt": "t\n1 0 nan"}, r"line 2: 'nan' is not a finite"),
        ({"dtree.txt": "t\n1 3 1"}, r"line 2: index 3 is neither"),
        ({"dtree.txt": "t\n1 -1 1\n1 -1 1"}, r"line 3: id 1 is repeated"),
        ({"dtree.txt": "t\n1 -1 1\n2 -1 1"}, r"line 3: node 2 needs the branch 1"),
        ({"dtree.txt": "t\n1 -1 1.5"}, r"line 2: a purity lies between"),
        ({"dtree.txt": "t\n0 -10 0\n1 -1 0.5"}, r"line 3: a filter's leaf is 0 or 1"),
        ({"dtree.txt": "t\n0 -10 1"}, r"line 2: this tree has no nodes"),
        ({"filter.txt": "\nenergy > 5"}, r"filter.txt, line 2: should be `name < value`"),
        ({"variables.txt": "@gone.txt"}, r"variables.txt, line 1: .*gone.txt is not there"),
        ({"variables.txt": "@a.txt", "a.txt": "@variables.txt"}, r"a.txt, line 1: .* itself"),
        ({"variables.txt": "@0.txt", **DOUBLING}, r"limit of 10,000 files"),
        ({"variables.txt": "@0.txt", **CHAIN}, r"limit of 16 levels"),
        ({"nested.txt": "."}, r"nested.txt, line 1: .* itself"),
        ({"nested.txt": "# none\nlow"}, r"nested.txt, line 2: .*low is not there"),
        ({"junoopt.json": "{"}, r"junoopt.json"),
        ({"junoopt.json": '{"expressions": {"doca": ["open", ["number", 1]]}}'}, r"junoopt.json"),
    ],
)
def test_bad_files_are_named_with_the_line(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read_dtree(saved(tmp_path, TOY | files))
