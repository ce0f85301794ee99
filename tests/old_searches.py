"""A workspace of format 1, and what must hold of it for good. Never regenerate the sample.

It has a greedy, a TPE and a compared study, and one that was interrupted in its second round.
"""

import json
import shutil
from pathlib import Path

import optuna

from junoopt.study.stored import Stored

KEYS = ("round", "state", "model_uri", "model_version", "steps", "counts", "baseline")


def unpack(folder):
    shutil.unpack_archive(Path(__file__).parent / "study" / "format-1-searches.tar.xz", folder)
    return folder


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
