"""The labels hold constants measured on the simulation, which must keep up with it."""

from pathlib import Path

import pytest
from sklearn.metrics import roc_auc_score

from junoopt.data.cache import Cache
from junoopt.data.sources import load_dataset, prepare
from junoopt.io.parallel import in_threads
from junoopt.learners.fitting import Job
from junoopt.learners.learning import fit
from junoopt.runtime.parts import predict_parts
from junoopt.spec.reading import read_mapping
from junoopt.spec.settings import resolve, with_values

STUDIES = Path(__file__).resolve().parents[2] / "studies"
SMALL = {"data.train_events": 3000, "data.validation_events": 100, "data.test_events": 1000}


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return Cache(tmp_path_factory.mktemp("cache"))


@pytest.mark.parametrize(
    ("name", "share"),
    [("good-energy", 0.71), ("better-vertex", 0.76), ("vertex-tail", 0.78), ("fiducial", 0.92)],
)
def test_the_label_has_its_stated_share_and_can_be_learned(cache, name, share):
    file = STUDIES / f"{name}.yaml"
    study = resolve(with_values(read_mapping(file), SMALL), file)
    prepare([study], cache, in_threads(1), lambda done, total: None)
    data = load_dataset(study, cache)
    assert data.train.target.mean() == pytest.approx(share, abs=0.03)
    model = fit(study.model, Job(study.task, data.features, data.train, data.validation))
    assert roc_auc_score(data.test.target, predict_parts(model.parts, data.test.inputs, 1)) > 0.8
