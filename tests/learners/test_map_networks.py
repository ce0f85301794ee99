"""ResNet, VGG and the graph network, each trained for a few seconds on simulated hits."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from trained_models import train_study

import junoopt
from junoopt import InputError
from junoopt.data import sources
from junoopt.data.cache import Cache
from junoopt.data.dataset import Sample
from junoopt.io.parallel import in_turn
from junoopt.juno.hit_outputs import write_simulation
from junoopt.juno.samples import EventSample
from junoopt.learners.boosting.losses import Loss
from junoopt.learners.estimate.recalibration import recalibrated
from junoopt.learners.fitting import Fit, Job
from junoopt.learners.learning import fit
from junoopt.learners.onnx_models import Layer, dense_model
from junoopt.learners.rounds import SQUARED_ERROR, History
from junoopt.plugins import LEARNERS
from junoopt.runtime.maps import read_maps
from junoopt.runtime.parts import Part, predict_parts
from junoopt.runtime.predictor import Predictor
from junoopt.serving import export_model, predict_files
from junoopt.spec.settings import resolve
from junoopt.trial.jobs import make_job

torch = pytest.importorskip("torch")
pytest.importorskip("onnxscript")

DATA = {"source": "hits", "train": "hits.root"}
QUICK = {
    "resnet": {"kind": "resnet", "map_rows": 8, "width": 8, "epochs": 8},
    "vgg": {"kind": "vgg", "map_rows": 9, "width": 8, "epochs": 8},
    "gnn": {"kind": "gnn", "map_nside": 4, "width": 8, "epochs": 8},
}
EVENTS = 1200


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("maps")
    write_simulation(folder / "hits.root", EVENTS, EventSample(1, "file"), "none", lambda *_: None)
    return folder


@pytest.fixture
def exported(monkeypatch):
    """The networks as PyTorch had them."""
    from junoopt.learners.networks import on_maps

    networks, as_onnx = [], on_maps.as_onnx

    def watched(network, example):
        networks.append(network)
        return as_onnx(network, example)

    monkeypatch.setattr(on_maps, "as_onnx", watched)
    return networks


def study_and_dataset(folder, model):
    study, cache = (
        resolve({"data": DATA, "model": model}, folder / "s.yaml"),
        Cache(folder / "cache"),
    )
    sources.prepare([study], cache, in_turn, lambda *_: None)
    return study, sources.load_dataset(study, cache)


@pytest.mark.parametrize(
    ("kind", "target"), [("resnet", "true_energy"), ("vgg", "true_z"), ("gnn", "true_x")]
)
def test_each_learns_and_its_onnx_agrees_with_pytorch(folder, exported, kind, target):
    settings = {"data": DATA | {"target": target}, "model": QUICK[kind]}
    path, dataset = train_study(folder, settings)
    model, test = Predictor.load(path), dataset.test
    name = model.runner.maps[0]
    with torch.no_grad():
        margins = exported[0](torch.from_numpy(read_maps(test.inputs[name])))
    np.testing.assert_allclose(
        model.parts[0].model.margins(test.inputs[name]).T, margins, atol=1e-4
    )

    prediction = model.predict_inputs(test.inputs)
    if target == "true_energy":
        assert sorted(model.columns) == [name, "nHits"] and model.features == ["nHits"]
        charge = dataset.train.inputs["nHits"], test.inputs["nHits"]
        curve = np.polynomial.Polynomial.fit(charge[0], dataset.train.target, 3)(charge[1])
        assert np.std(prediction / test.target) < 0.8 * np.std(curve / test.target)
    else:
        assert model.columns == [name]
        assert np.std(prediction - test.target) < 0.2 * np.std(test.target)

    # Maps made anew from the file are those that the cache held for the same rows.
    written = predict_files(path, folder / "hits.root", out := folder / f"{kind}.csv", keep=["*"])
    table = pd.read_csv(out)
    assert written.rows == EVENTS and name not in table
    np.testing.assert_allclose(table.prediction[test.identity.row], prediction, 1e-5, 1e-4)
    with pytest.raises(InputError, match="reads maps of hits"):
        export_model(path, "onnx", folder / "export.onnx")
    if kind == "gnn":
        script = f"""import sys; sys.modules["torch"] = None
import junoopt
print(junoopt.load_model({str(path)!r}).predict_hits({str(folder / "hits.root")!r})[7])"""
        printed = subprocess.check_output([sys.executable, "-c", script])
        assert float(printed) == pytest.approx(table.prediction[7], abs=1e-4)


def test_a_model_is_recalibrated_by_the_truth_up_to_the_ends_of_the_range():
    random = np.random.default_rng(0)
    energy = random.uniform(1, 11, 200_000)
    light = np.float32((energy + 0.1 / energy) * random.normal(1, 0.03 / np.sqrt(energy)))
    events = Sample({"light": light}, energy, np.ones(len(energy)))
    unchanged = dense_model([Layer(np.ones((1, 1), "f4"), np.zeros(1, "f4"), "identity")])
    bent = Fit([Part(unchanged, [["column", "light"]], {"prediction": ["score"]})], {})
    parts = recalibrated(bent, Job("regression", ["light"], events, events)).parts
    ratio = predict_parts(parts, events.inputs) / energy
    for low, high in [(1, 1.05), (1.1, 1.15), (2, 2.2), (10.8, 11)]:
        assert ratio[(low < energy) & (energy < high)].mean() == pytest.approx(1, abs=0.004)


def test_only_a_network_with_a_first_estimate_is_blind_to_the_exact_charge(folder, monkeypatch):
    from junoopt.learners.networks import on_maps

    def repeatability(build, batches, *_):
        network, maps = build(), torch.from_numpy(batches("train", np.arange(9)))
        raise RuntimeError(
            [torch.equal(network.train(it)(maps), network(maps)) for it in (True, False)]
        )

    monkeypatch.setattr(on_maps, "train_network", repeatability)
    for column, expected in [("nHits", [False, True]), (None, [True, True])]:
        study, dataset = study_and_dataset(folder, QUICK["resnet"] | {"relative_to": column})
        with pytest.raises(RuntimeError) as raised:
            fit(study.model, make_job(dataset, 1, None, study, dataset.features))
        assert raised.value.args == (expected,)


@pytest.mark.parametrize(("rival", "is_pruned"), [(0.0815, False), (0.07, True)])
def test_a_curve_that_jitters_is_pruned_only_if_it_is_far_behind(rival, is_pruned):
    """This VGG stood still from its 11th epoch to its 16th, and still beat the nearer rival."""
    curve = [984, 943, 847, 899, 841, 847, 843, 854, 835, 863, 824, 882, 870, 832, 826, 842, 818]
    events = Sample({}, np.zeros(2), np.ones(2))
    job = Job("regression", [], events, events, pruning_threshold=rival)
    history = History(Loss(job, SQUARED_ERROR), 20, 15, 0.3, anneals=True)
    for value in [*curve, 824, 814, 811]:
        if not history.is_over:
            history.add(np.full(2, value / 1e4))
    assert history.is_pruned == is_pruned


def test_they_share_the_events_of_the_trees_and_hold_no_map_in_memory(folder):
    (_, trees), (_, maps) = (study_and_dataset(folder, it) for it in ({}, QUICK["resnet"]))
    for role in ("train", "validation", "test"):
        np.testing.assert_array_equal(getattr(trees, role).identity, getattr(maps, role).identity)
    assert {name: it.itemsize for name, it in maps.train.inputs.items()} == {
        "nHits": 4,
        "flat_map_8": 16,
    }


def test_a_killed_fit_goes_on_from_its_last_epoch_to_the_same_network(folder, monkeypatch):
    from junoopt.learners.networks import on_maps, training

    monkeypatch.setattr(training, "SECONDS_WORTH_SAVING", 0)
    monkeypatch.setattr(on_maps, "as_onnx", lambda network, _: network.state_dict())
    settings = QUICK["resnet"] | {"epochs": 4, "relative_to": None}
    study, dataset = study_and_dataset(folder, settings)
    job = make_job(dataset, 1, None, study, dataset.features)
    run_epoch, epochs = training._Loop.run_epoch, SimpleNamespace(run=0, fatal=None)

    def counted(loop):
        if epochs.run == epochs.fatal:
            raise KeyboardInterrupt
        epochs.run += 1
        run_epoch(loop)

    monkeypatch.setattr(training._Loop, "run_epoch", counted)
    whole = fit(study.model, job)
    (file,) = job.checkpoints.iterdir()
    file.write_bytes(file.read_bytes()[:-100])  # a damaged one counts for nothing
    epochs.fatal = 4 + 3
    with pytest.raises(KeyboardInterrupt):
        fit(study.model, job)
    epochs.fatal = None
    resumed = fit(study.model, job)
    assert epochs.run == 4 + 3 + 1 and resumed.curve == whole.curve
    torch.testing.assert_close(resumed.parts[0].model, whole.parts[0].model, rtol=0, atol=0)


@pytest.mark.parametrize(("kind", "published"), [("resnet", 38e6), ("vgg", 26e6), ("gnn", 350e3)])
def test_the_large_ones_have_about_the_published_number_of_weights(kind, published):
    from junoopt.learners.networks.on_maps import MapReader

    settings = LEARNERS[kind](size="large", **{"map_nside": 8} if kind == "gnn" else {})
    network = MapReader(settings, torch.ones(1, 2, settings.pixels.size), 1)
    assert sum(each.numel() for each in network.parameters()) == pytest.approx(published, rel=0.25)


@pytest.mark.parametrize("kind", QUICK)
def test_a_table_or_a_missing_extra_gets_one_line(kind, tmp_path, monkeypatch):
    table = {"source": "table", "train": "events.csv", "target": "y"}
    with pytest.raises(InputError, match=rf"^[^\n]*{kind} learns from hits[^\n]*$"):
        resolve({"data": table, "features": ["x"], "model": {"kind": kind}}, tmp_path / "s.yaml")
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    with pytest.raises(InputError, match=r'^[^\n]*pip install "\.\[networks\]"[^\n]*$'):
        resolve({"model": {"kind": kind}}, tmp_path / "s.yaml")


def test_cuda_with_no_gpu_is_refused_before_anything_is_written(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(InputError, match="cuda needs a GPU"):
        junoopt.run({"model": {"kind": "gnn", "device": "cuda"}}, workspace=tmp_path, workers=1)
    assert not list(tmp_path.iterdir())
