"""A model is used on what it was not trained for."""

import awkward as ak
import numpy as np
import pandas as pd
import pytest
import uproot
from trained_models import train, train_study
from typer.testing import CliRunner

from junoopt import InputError, load_model
from junoopt.cli import app
from junoopt.serving import export_model, predict_files

SHAPES = {
    "gauss": lambda random, n: random.normal(size=n),
    "flat": lambda random, n: random.uniform(size=n),
    "hits": lambda random, n: random.uniform(1500, 17000, n).round(),
    "pt": lambda random, n: random.exponential(30, n),
    "decades": lambda random, n: 10 ** random.uniform(0, 5, n) * random.lognormal(0, 0.3, n),
    "power": lambda random, n: 1 + random.pareto(1.5, n),
    "cauchy": lambda random, n: random.standard_cauchy(n),
    "sentinel": lambda random, n: np.where(random.random(n) < 0.7, -999, random.gamma(2, 20, n)),
    "zeros": lambda random, n: random.exponential(5, n) * (random.random(n) < 0.2),
    "count": lambda random, n: random.poisson(2, n).astype(float),
    "absent": lambda random, n: np.where(random.random(n) < 0.4, np.nan, random.gamma(2, 9, n)),
}
FEATURES = [*SHAPES, "d0", "constant"]


def events(rows, seed):
    """The label depends on every column but `constant`. Signal is rare, and has a tiny d0."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame({name: shape(random, rows) for name, shape in SHAPES.items()})
    merit = table.rank(pct=True).fillna(0).sum(axis=1)
    is_signal = merit > merit.quantile(0.9)
    d0 = random.normal(size=rows) * np.where(is_signal | (random.random(rows) < 0.2), 0.002, 1)
    return table.assign(d0=d0, constant=1.0, y=is_signal.astype(int))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("domain")
    return train(folder, events(8000, 0), FEATURES, task="classification")[0]


@pytest.fixture(scope="module")
def new():
    return events(20_000, 1)


def predicted(model, table, folder, **options):
    table.to_parquet(folder / "new.parquet")
    written = predict_files(model, folder / "new.parquet", folder / "out.parquet", **options)
    return written, pd.read_parquet(folder / "out.parquet")


@pytest.mark.parametrize("factor", [1e-3, 1e3, np.nan])
@pytest.mark.parametrize("column", [*SHAPES, "d0"])
def test_other_units_and_empty_columns_are_refused(model, new, tmp_path, column, factor):
    table = new.head(3000).assign(**{column: new[column] * factor})
    if column == "absent" and np.isnan(factor):  # as in a skim of the rows that lack it
        assert "'absent' is missing in 100%" in predicted(model, table, tmp_path)[0].notes[0]
        return
    with pytest.raises(InputError, match=rf"new.parquet: '{column}' [^;]*--force"):
        predicted(model, table, tmp_path)
    assert not (tmp_path / "out.parquet").exists()


@pytest.mark.parametrize(
    ("column", "factor"), [("gauss", 0.1), ("pt", 0.01), ("hits", 0.1), ("flat", 10), ("pt", 100)]
)
def test_smaller_changes_of_unit_are_refused(model, new, tmp_path, column, factor):
    with pytest.raises(InputError, match=f"'{column}' .* other units"):
        predicted(model, new.assign(**{column: new[column] * factor}), tmp_path)


LEGITIMATE = {
    "all": lambda t: t,
    "sorted": lambda t: t.sort_values("pt"),
    "signal": lambda t: t[t.y == 1],
    "background": lambda t: t[t.y == 0],
    "one row": lambda t: t.head(1),
    "a dozen rows": lambda t: t.head(12),
    "a line at the edge": lambda t: t.assign(hits=1500 + 40 * t.gauss, decades=1 + t.gauss / 30),
    "shifted": lambda t: t.assign(gauss=t.gauss + 0.3, flat=t.flat - 0.05, hits=t.hits * 1.08),
    "wider": lambda t: t.assign(pt=t.pt * 1.3, cauchy=t.cauchy * 2),
    "only sentinels": lambda t: t[t.sentinel == -999],
    "only zeros": lambda t: t[(t.zeros == 0) & (t["count"] == 0)],
    "an unused column differs": lambda t: t.assign(constant=np.nan),
}


@pytest.mark.parametrize("case", LEGITIMATE)
def test_legitimate_input_passes_with_almost_no_marks(model, new, tmp_path, case):
    written, found = predicted(model, LEGITIMATE[case](new), tmp_path)
    assert found.in_domain.mean() > 0.995 and not written.notes


@pytest.mark.parametrize("column", [*SHAPES, "d0"])
def test_no_skim_is_refused(model, new, tmp_path, column):
    for values in (new[column], new[column].abs(), -new[column]):
        for share in (0.01, 0.1, 0.5):
            skim = new[values <= values.quantile(share)]
            assert predicted(model, skim, tmp_path)[0].rows == len(skim)


def test_a_few_rows_far_outside_are_counted_and_marked(model, new, tmp_path):
    table = new.head(400).copy()
    table.loc[:19, "hits"], table.loc[20:24, "gauss"] = 450, np.nan
    expected = np.arange(400) >= 25
    written, found = predicted(model, table, tmp_path)
    np.testing.assert_array_equal(found.in_domain, expected)
    assert written.counts == {"rows unlike the training rows (in_domain is false)": 25}
    np.testing.assert_array_equal(found.prediction, load_model(model).predict(table))
    np.testing.assert_array_equal(load_model(model).in_domain(table), expected)


def test_one_bad_file_among_good_ones_is_named_and_force_goes_on(model, new, tmp_path):
    new.to_parquet(tmp_path / "a.parquet")
    new.head(200).assign(pt=new.pt / 1000).to_parquet(tmp_path / "b.parquet")
    arguments = [model, tmp_path / "?.parquet", tmp_path / "out.csv"]
    with pytest.raises(InputError, match=r"b\.parquet: 'pt'"):
        predict_files(*arguments)
    arguments.insert(2, "-o")
    done = CliRunner().invoke(app, ["predict", *map(str, arguments), "--force"])
    assert "Wrote 20,200 rows" in done.stdout and "b.parquet: 'pt'" in done.stderr


@pytest.mark.parametrize("file_format", ["xgboost", "onnx"])
def test_an_export_knows_the_domain_too(model, new, tmp_path, file_format):
    export_model(model, file_format, tmp_path / "export")
    with pytest.raises(InputError, match="'pt'"):
        predicted(tmp_path / "export", new.assign(pt=new.pt / 1000), tmp_path)


def test_the_column_under_an_expression_is_named(new, tmp_path):
    model, _ = train(tmp_path, new.head(2000).eval("y = hits / 999 + gauss"), ["log10(hits)"])
    with pytest.raises(InputError, match=r"'log10\(hits\)' \(from hits\) is far outside"):
        predicted(model, new.assign(hits=new.hits / 1000), tmp_path)


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def juno(tmp_path_factory):
    """A folder with a model of simulated hits, and a line at 4 MeV with and without electronics."""
    folder = tmp_path_factory.mktemp("juno")
    data = {"source": "simulation", "train_events": 500, "validation_events": 100, "test_events": 3}
    train_study(folder, {"data": data, "features": "paper", "model": {"n_estimators": 20}})
    for name, options in {"hits": (), "ideal": ("--electronics", "none")}.items():
        command("simulate", folder / f"{name}.root", "--events", 30, "--energy", 4, *options)
    return folder


@pytest.mark.parametrize("suffix", ["parquet", "root", "csv"])
def test_features_of_another_window_are_refused(juno, tmp_path, suffix):
    table, output = tmp_path / f"features.{suffix}", tmp_path / "out.parquet"
    command("features", juno / "hits.root", "--window", 125, "-o", table)
    with pytest.raises(InputError, match="window_ns 125, but the model was trained with 500"):
        predict_files(juno / "model", table, output)
    assert "window_ns 125" in predict_files(juno / "model", table, output, force=True).notes[0]
    table.unlink()
    command("features", juno / "hits.root", "-o", table)
    predict_files(juno / "model", table, output)
    assert pd.read_parquet(output).prediction.median() == pytest.approx(4, rel=0.03)


def test_hits_simulated_without_electronics_are_refused(juno, tmp_path):
    command("features", juno / "ideal.root", "-o", tmp_path / "ideal.parquet")
    for source in (juno / "ideal.root", tmp_path / "ideal.parquet"):
        with pytest.raises(InputError, match="electronics none"):
            predict_files(juno / "model", source, tmp_path / "out.csv")
    with pytest.raises(InputError, match="electronics none"):
        load_model(juno / "model").predict_hits(juno / "ideal.root")
    assert len(load_model(juno / "model").predict_hits(juno / "ideal.root", force=True)) == 30


def test_events_of_dark_noise_alone_are_marked(juno, tmp_path):
    random, shape = np.random.default_rng(0), (4, 1000)
    branches = {
        "pmtID": ak.Array(random.integers(0, 17_000, shape).tolist()),
        "npe": ak.Array(np.ones(shape).tolist()),
        "hittime": ak.Array(random.uniform(0, 1000, shape).tolist()),
    }
    with uproot.recreate(tmp_path / "dark.root") as file:
        file["data"] = branches
    inputs = [juno / "hits.root", tmp_path / "dark.root"]
    predict_files(juno / "model", inputs, tmp_path / "out.parquet")
    assert pd.read_parquet(tmp_path / "out.parquet").in_domain.tolist() == [True] * 30 + [False] * 4
