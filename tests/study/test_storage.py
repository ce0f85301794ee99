"""Optuna's own tools read a study, also one that format 1 stored."""

import sqlite3

import optuna
import pytest
from old_searches import (
    assert_optuna_reads,
    assert_shows_what_it_showed,
    optuna_study,
    results_then,
    unpack,
    url_of,
)
from sqlalchemy.exc import OperationalError

import junoopt
from junoopt.errors import root_cause
from junoopt.study import rounds
from junoopt.study.plans import load_plan
from junoopt.study.stored import Stored


@pytest.fixture
def old(tmp_path):
    return unpack(tmp_path)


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


def test_a_databases_own_words_are_found_under_the_advice_of_its_libraries():
    full = sqlite3.OperationalError("database or disk is full")
    wrapped = OperationalError("INSERT INTO metrics", {}, full)
    wrapped.add_detail("raised as a result of Query-invoked autoflush")
    outermost = RuntimeError(str(wrapped))
    outermost.__cause__ = wrapped
    assert root_cause(outermost) == "database or disk is full"
