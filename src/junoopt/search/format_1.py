"""Rounds as format 1 stored them: under one attribute, with no facts of their metrics."""

from dataclasses import asdict
from typing import Any

from junoopt.plugins import METRICS
from junoopt.records import Round
from junoopt.search.objective import facts_of

ATTRIBUTE = "junoopt"
"""Of a study, and of each trial. A trial's record has only gained fields since."""
_HEADLINE = {
    "regression": ["rmse", "mae", "mape", "a_tilde"],
    "classification": ["auc", "logloss", "efficiency_0.1", "significance"],
}


def upgraded(stored: dict[str, Any]) -> Round:
    identity = stored["identity"]
    headline = _HEADLINE[identity["settings"]["task"]]
    names = (*headline, stored["objective"])
    added = {
        "metrics": {name: asdict(facts_of(METRICS[name])) for name in names},
        "headline": headline,
        "varied": [*identity["search"]["compare"], *identity["search"]["space"]],
        # Its trials were split and trained otherwise, so no new one may join them.
        "identity": identity | {"code": ["format 1"]},
    }
    return Round.from_json(stored | added)
