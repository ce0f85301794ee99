"""A team's PostgreSQL, with rounds of format 1 in it."""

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
from services import Team, postgres_programs

from junoopt.study.stored import Stored


@pytest.mark.own_network
@pytest.mark.skipif(not postgres_programs(), reason="needs PostgreSQL's server")
def test_a_teams_database_is_migrated_study_by_study(tmp_path, monkeypatch):
    old = unpack(tmp_path)
    with Team() as team:
        team.start_postgres()
        url = team.environment("ray-head")["JUNOOPT_STORAGE"]
        for name in optuna.get_all_study_names(url_of(old)):
            optuna.copy_study(from_study_name=name, from_storage=url_of(old), to_storage=url)
        (old / ".junoopt/search.db").unlink()
        monkeypatch.setenv("JUNOOPT_STORAGE", url)
        storage = Stored(old).trial_storage
        storage.migrate()
        storage.migrate("tpe")
        assert not optuna_study(url, "compare/").trials[0].params  # a colleague's, perhaps
        assert_shows_what_it_showed(old)
        storage.migrate("compare")
        storage.migrate("greedy")
        assert_shows_what_it_showed(old)
        assert_optuna_reads(url, results_then(old))
