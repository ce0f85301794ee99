"""Optuna's own tools read a study, also one that format 1 stored. Never regenerate the sample.

It has a greedy, a TPE and a compared study, and one that was interrupted in its second round.
"""

import json
import shutil
from pathlib import Path

import optuna
import pytest
from services import Team, postgres_programs

import junoopt
from junoopt.search.storage import TrialStorage
from junoopt.study import rounds
from junoopt.study.plans import load_plan
from junoopt.study.stored import Stored

KEYS = ("round", "state", "model_uri", "model_version", "steps", "counts", "baseline")


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1-searches.tar.xz"), tmp_path)
    return tmp_path


def url_of(folder):
    return f"sqlite:///{folder}/.junoopt/search.db"


def optuna_study(url, title):
    (name,) = (name for name in optuna.get_all_study_names(url) if name.startswith(title))
    return optuna.load_study(study_name=name, storage=url)


def results_then(folder):
    lines = (folder / "results.json").read_text().splitlines()
    return {summary["study"]: summary for summary in map(json.loads, lines)}


def assert_shows_what_it_showed(folder):
    stored = Stored(folder)
    for name, then in results_then(folder).items():
        now = stored.result(stored.round(name)).summary()
        assert [now.get(key) for key in KEYS] == [then.get(key) for key in KEYS]
        assert now["best"]["number"] == then["best"]["number"]
        for trial, before in zip(now["trials"], then["trials"], strict=True):
            assert trial.pop("distance_error") == pytest.approx(before.pop("distance_error"))
            assert trial.items() >= before.items()


def assert_optuna_reads(url, then):
    tpe = optuna_study(url, "tpe/")
    assert tpe.best_value == then["tpe"]["best"]["validation"]["rmse"]
    for stored, trial in zip(tpe.trials, then["tpe"]["trials"], strict=True):
        assert stored.params == trial["params"] | {"features": json.dumps(trial["features"])}
        assert stored.state.name.lower() == trial["state"]
        assert stored.distributions["model.learning_rate"].log
    compared = optuna_study(url, "compare/")
    assert compared.direction.name == "MAXIMIZE"
    assert [t.params for t in compared.trials] == [t["params"] for t in then["compare"]["trials"]]
    last = optuna_study(url, "greedy/").trials[then["greedy"]["best"]["number"]]
    assert last.params == {"feature_count": 3, "added_feature": "c"}


def test_format_1_reads_the_same_before_and_after_its_migration(old):
    untouched = (old / ".junoopt/search.db").read_bytes()
    assert_shows_what_it_showed(old)
    assert (old / ".junoopt/search.db").read_bytes() == untouched
    for _ in range(2):
        Stored(old).trial_storage.migrate()
    assert_shows_what_it_showed(old)
    assert_optuna_reads(url_of(old), results_then(old))
    assert len(optuna.get_all_study_names(url_of(old))) == 5


@pytest.mark.parametrize("step", ["create_new_trial", "set_study_user_attr", "delete_study"])
def test_a_migration_that_is_cut_short_loses_nothing(old, monkeypatch, step):
    def die(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(optuna.storages.RDBStorage, step, die)
        Stored(old).trial_storage.migrate()
    assert_shows_what_it_showed(old)
    Stored(old).trial_storage.migrate()
    assert_shows_what_it_showed(old)
    assert_optuna_reads(url_of(old), results_then(old))


def test_a_finished_study_stays_finished_and_an_unfinished_one_starts_a_round(old):
    for name, then in results_then(old).items():
        if then["state"] == "finished":
            result = junoopt.run(old / f"{name}.yaml", workspace=old, workers=1)
            assert result.best["run_id"] == then["best"]["run_id"]
    quick = {"model.n_estimators": 5, "model.learning_rate": 0.5, "model.reg_lambda": 1}
    stored = Stored(old)
    plan = load_plan(old / "unfinished.yaml", {}, stored.best_settings)
    assert not rounds.can_go_on(stored.round("unfinished"), plan, stored.round("unfinished").inputs)
    summary = junoopt.run(old / "unfinished.yaml", set=quick, workspace=old, workers=1).summary
    assert (summary["round"], summary["former_champion"]["version"]) == (3, "1")
    assert_optuna_reads(url_of(old), results_then(old))


def test_a_grid_that_grows_stays_one_optuna_study(old):
    for depths in ([1, 2], [3, 1, 2]):
        search = {"search": {"space": {"model.max_depth": depths}}}
        result = junoopt.run(old / "greedy.yaml", set=search, workspace=old, workers=1)
    study = optuna_study(url_of(old), "greedy/round-2")
    assert [trial.params["model.max_depth"] for trial in study.trials] == [1, 2, 3]
    assert study.trials[0].distributions["model.max_depth"].choices == (3, 1, 2)
    assert study.best_params == result.best["params"]


@pytest.mark.own_network
@pytest.mark.skipif(not postgres_programs(), reason="needs PostgreSQL's server")
def test_a_teams_database_is_migrated_study_by_study(old, monkeypatch):
    with Team() as team:
        team.start_postgres()
        url = team.environment("ray-head")["JUNOOPT_STORAGE"]
        for name in optuna.get_all_study_names(url_of(old)):
            optuna.copy_study(from_study_name=name, from_storage=url_of(old), to_storage=url)
        (old / ".junoopt/search.db").unlink()
        monkeypatch.setenv("JUNOOPT_STORAGE", url)
        storage = TrialStorage(Stored(old).workspace)
        storage.migrate()
        storage.migrate("tpe")
        assert not optuna_study(url, "compare/").trials[0].params  # a colleague's, perhaps
        assert_shows_what_it_showed(old)
        storage.migrate("compare")
        storage.migrate("greedy")
        assert_shows_what_it_showed(old)
        assert_optuna_reads(url, results_then(old))
