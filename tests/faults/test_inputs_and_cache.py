"""Cuts that are weights, inputs that change, a damaged cache, and tables that cannot fit."""

import numpy as np
import pytest
from support import dataset_in, study_in, trial_in, write_events

from junoopt.data import memory, sources
from junoopt.data.cache import Cache
from junoopt.errors import InputError, StudyError
from junoopt.io.parallel import in_turn

TABLE = {"features": ["a", "b"], "data": {"train": "events.parquet", "target": "y"}}
SIMULATION = {"source": "simulation", "train_events": 60, "validation_events": 10, "test_events": 1}


def with_data(**keys):
    return TABLE | {"data": TABLE["data"] | keys}


def test_a_cut_that_root_would_take_as_a_weight_is_refused(tmp_path):
    table = write_events(tmp_path / "events.parquet")
    with pytest.raises(InputError, match=r"data\.select: .*ROOT would take as weights.*`weight`"):
        dataset_in(tmp_path, **with_data(select="c * (d > 0.5)"))
    bit = dataset_in(tmp_path, **with_data(select="int(8 * d) & 4"))
    assert bit.sample_counts[0].kept == (table.d >= 0.5).sum()


def test_an_input_that_changes_between_two_trials_stops_the_run(tmp_path):
    write_events(tmp_path / "events.parquet")
    cache, study = Cache(tmp_path / "cache"), study_in(tmp_path, **TABLE)
    sources.input_digests(study, cache)
    write_events(tmp_path / "events.parquet")
    sources.load_dataset(study, cache)  # written anew, but the same
    write_events(tmp_path / "events.parquet", seed=1)
    with pytest.raises(StudyError, match=r"events\.parquet: changed while the study ran"):
        sources.load_dataset(study, cache)


@pytest.mark.parametrize("place", [0, 0.5, 1])
def test_a_damaged_cache_is_noticed_and_made_again(tmp_path, place):
    study = study_in(tmp_path, data=SIMULATION)

    def loaded():
        sources.prepare([study], Cache(tmp_path), in_turn, lambda *_: None)
        train = sources.load_dataset(study, Cache(tmp_path)).train
        return np.array([train.target, *train.inputs.values()])

    sound = loaded()
    for file in tmp_path.glob("tables/*/*-*"):
        with file.open("r+b") as stream:
            stream.seek(int(place * (file.stat().st_size - 64)))
            stream.write(b"\1" * 64)
    np.testing.assert_array_equal(loaded(), sound)


def test_a_table_that_cannot_fit_is_refused_before_or_while_it_is_read(tmp_path, monkeypatch):
    huge = study_in(tmp_path, data={"source": "simulation", "train_events": 1e12})
    with pytest.raises(InputError, match=r"data: 1,000,000,230,000 events take"):
        sources.inspect(huge)
    write_events(tmp_path / "events.parquet")
    monkeypatch.setattr(memory, "usable_memory", lambda: 100_000)
    with pytest.raises(InputError, match=r"the first 3,000 events .* Use fewer events"):
        dataset_in(tmp_path, **TABLE)
    assert len(dataset_in(tmp_path, **with_data(select="c < 0.2")).train) > 300


@pytest.mark.parametrize(("scale", "offset"), [(1e-44, 0), (1e45, 0), (1e-3, 1e6), (1e-50, 1e-42)])
def test_a_feature_beyond_float32s_range_or_digits_gives_the_same_model(tmp_path, scale, offset):
    table = write_events(tmp_path / "events.parquet")
    usual = trial_in(tmp_path, **TABLE).test["rmse"]
    table.assign(a=table.a * scale + offset).to_parquet(tmp_path / "events.parquet")
    assert trial_in(tmp_path, **TABLE).test["rmse"] == pytest.approx(usual, rel=0.01)
