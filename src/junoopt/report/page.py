"""A study as one self-contained HTML page, which opens with the answer."""

import base64
import json
import shlex
from importlib.resources import files
from math import floor, log10

import jinja2

from junoopt.errors import without_password
from junoopt.records import HEADLINE_SCORES
from junoopt.report.listing import Json, digits, listed
from junoopt.report.words import NAMES, score_label, target_label, unit_of
from junoopt.spec.plan import label

MOST_ROWS = 100
OVERTRAINED_BELOW = 0.01
"""A Kolmogorov-Smirnov probability."""
Pictures = list[tuple[str, bytes]]
"""Captions and PNG files."""


def render_page(
    summary: Json, trial: Json | None, of_study: Pictures, of_trial: Pictures, workspace: str
) -> str:
    """`summary` has `conditions` even without `compare`; `trial` is the shown one's trial.json."""
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "digits": digits,
        "with_error": _with_error,
        "label": label,
        "literal": json.dumps,
        "shell": shlex.quote,
        "base64": lambda content: base64.b64encode(content).decode(),
        "count": "{:,}".format,
    }
    settings, objective = summary["settings"], summary["objective"]
    conditions = [listed(summary, condition, MOST_ROWS) for condition in summary["conditions"]]
    tests = dict.fromkeys([*HEADLINE_SCORES[summary["task"]], objective])
    template = files(__package__).joinpath("page.html.jinja").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        study=summary,
        conditions=conditions,
        champion=next(condition for condition in conditions if condition["is_champion"]),
        objective=objective,
        names=NAMES,
        units={name: unit_of(name, settings).replace("MeV", " MeV") for name in NAMES},
        labels={name: score_label(name, settings) for name in NAMES},
        tests=[n for n in tests if any(t["test"].get(n) is not None for t in summary["trials"])],
        target=target_label(trial["settings"] if trial else settings),
        trial=trial,
        settings=without_password(json.dumps(settings, indent=2, ensure_ascii=False)),
        of_study=of_study,
        of_trial=of_trial,
        workspace=workspace,
        most_rows=MOST_ROWS,
        overtrained_below=OVERTRAINED_BELOW,
    )


def _with_error(value: float | None, error: float | None) -> str:
    """Both to the error's second digit."""
    if value is None or not error:
        return digits(value, 2)
    decimals = max(0, 1 - floor(log10(error)))
    return f"{value:.{decimals}f} ± {error:.{decimals}f}".replace("-", "−")
