"""Small models, each with a NumPy formula for what it must predict."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy.special import softmax

from junoopt.expressions.parsing import parse
from junoopt.runtime.parts import Part, class_scores
from junoopt.runtime.predictor import Predictor
from junoopt.runtime.xgboost_trees import forest_of
from junoopt.tracking.model_folder import write_model_folder

KINDS = dict.fromkeys(["x", "y", "n"], "number") | {"jets": "jagged", "kind": "text"}
SCALED = ["add", ["number", 3.0], ["mul", ["number", 0.5], ["score"]]]


@pytest.fixture(scope="session")
def table():
    random = np.random.default_rng(0)
    x, y = random.uniform(0.1, 4, (2, 500))
    x[random.random(500) < 0.1] = np.nan
    y[random.random(500) < 0.1] = np.nan
    return pd.DataFrame(
        {
            "x": x,
            "y": y,
            "n": random.integers(0, 12, 500),
            "jets": [random.normal(size=size) for size in random.poisson(2, 500)],
            "kind": random.choice(["e", "mu"], 500),
        }
    )


def boosted(*columns, objective="reg:squarederror"):
    """A forest that uses each column, and its margin."""
    matrix = np.column_stack(columns).astype(np.float32)
    label = np.nan_to_num((matrix - np.nanmean(matrix, 0)) / np.nanstd(matrix, 0), nan=1).sum(1)
    label = label > 0.5 if objective == "binary:logistic" else label
    data = xgboost.DMatrix(matrix, label, nthread=1)
    settings = {"max_depth": 4, "nthread": 1, "objective": objective}
    settings |= {"tree_method": "exact", "gamma": 1} if objective == "binary:logistic" else {}
    if objective == "multi:softprob":
        data.set_label(np.digitize(label, [-1, 0.5]))
        settings["num_class"] = 3
    booster = xgboost.train(settings, data, 12)
    return forest_of(booster), booster.predict(data, output_margin=True).astype(float)


@pytest.fixture(scope="session")
def models(table, tmp_path_factory):
    def model(features, parts, expected):
        inputs = [["column", name] for name in features]
        expressions = {text: parse(text, KINDS) for text in [*features, "x", "n"]}
        parts = [
            Part(forest, inputs, out if isinstance(out, dict) else {"prediction": out}, *when)
            for forest, out, *when in parts
        ]
        predictor = Predictor("regression", features, expressions, KINDS, parts)
        folder = tmp_path_factory.mktemp("model")
        write_model_folder(folder, predictor.to_files(), "0" * 32)
        return SimpleNamespace(predictor=predictor, expected=np.asarray(expected), folder=folder)

    x, y, n = table.x, table.y, table.n
    plain, margin = boosted(x, y, n)
    classifier, odds = boosted(x, y, n, objective="binary:logistic")
    derived, derived_margin = boosted(np.log10(x), (y / n).replace(np.inf, np.nan))
    three, class_margins = boosted(x, y, n, objective="multi:softprob")
    sums = [np.abs(jets).sum() for jets in table.jets]
    second = [jets[1] if len(jets) > 1 else np.nan for jets in table.jets]
    lists, list_margin = boosted(sums, second, table.kind == "e", x)
    estimate = ["max", parse("2 * x - 1", KINDS), ["number", 0.5]]
    relative = np.maximum(2.0 * x.astype("f4").astype(float) - 1, 0.5) * (3 + derived_margin / 2)
    return {
        "plain": model(["x", "y", "n"], [(plain, SCALED)], 3 + margin / 2),
        "classifier": model(
            ["x", "y", "n"], [(classifier, ["logistic", ["score"]])], 1 / (1 + np.exp(-odds))
        ),
        "classes": model(
            ["x", "y", "n"], [(three, class_scores([*"abc"]))], softmax(class_margins, axis=1)
        ),
        "relative": model(["log10(x)", "y / n"], [(derived, ["mul", estimate, SCALED])], relative),
        "ranges": model(
            ["x", "y", "n"],
            [
                (plain, SCALED, parse("x >= 2", KINDS)),
                (classifier, ["score"], parse("x >= 1", KINDS)),
            ],
            np.select([x >= 2, x >= 1], [3 + margin / 2, odds], np.nan),
        ),
        "lists": model(
            ["Sum$(abs(jets))", "jets[1]", "kind == 'e'", "x"], [(lists, ["score"])], list_margin
        ),
    }
