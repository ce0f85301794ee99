"""A study as one self-contained HTML page, which opens with the answer."""

import base64
import json
import re
import shlex
from typing import TYPE_CHECKING

import jinja2

from junoopt.errors import without_password
from junoopt.metrics.overtraining import UNLIKELY
from junoopt.report.listing import digits, score_text, with_error
from junoopt.report.measured import stress_notes, stress_rows
from junoopt.report.shown import ShownTrial, score_label, unit_of, with_unit
from junoopt.report.target import residual_unit, value_label
from junoopt.spec.plan import show, show_dimension

if TYPE_CHECKING:
    from junoopt.results import RoundResult

MOST_ROWS = 100
Pictures = list[tuple[str, bytes]]
"""Captions and PNG files."""


def render_page(
    result: "RoundResult", shown: ShownTrial | None, of_study: Pictures, of_trial: Pictures
) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "base64": lambda content: base64.b64encode(content).decode(),
        "count": lambda number: "" if number is None else f"{number:,.0f}",
        "digits": digits,
        "dimension": show_dimension,
        "literal": json.dumps,
        "minus": _minus,
        "residual_unit": residual_unit,
        "score": score_text,
        "setting": show,
        "shell": shlex.quote,
        "stress_notes": stress_notes,
        "stress_rows": stress_rows,
        "value_label": value_label,
        "with_error": lambda *numbers: _minus(with_error(*numbers)),
        "with_unit": with_unit,
    }
    scores = result.round.metrics.values()
    return environment.get_template("page.html.jinja").render(
        result=result,
        objective=result.objective,
        headline=result.headline,
        units={score.name: unit_of(score, result) for score in scores},
        labels={score.name: score_label(score, result) for score in scores},
        has_search=len(result.trials) > len(result.conditions),
        is_simulated=_is_simulated(result),
        shown=shown,
        agreements=_agreements(shown) if shown else {},
        overtrained_below=UNLIKELY,
        settings=without_password(json.dumps(result.settings, indent=2, ensure_ascii=False)),
        of_study=of_study,
        of_trial=of_trial,
        most_rows=MOST_ROWS,
    )


def _is_simulated(result: "RoundResult") -> bool:
    """In any trial: the source may be among what varies."""
    sources = [trial.params.get("data.source") for trial in result.trials]
    sources += [trial.params.get("data", {}).get("source") for trial in result.trials]
    return "simulation" in (result.settings.get("data", {}).get("source"), *sources)


def _agreements(shown: ShownTrial) -> dict[str, float]:
    """Each class's Kolmogorov-Smirnov probability."""
    classes, scores = shown.curves.get("scores", {}).get("test", {}), shown.record.test
    return {name: found for name in classes if (found := scores.get(f"ks_{name}")) is not None}


def _minus(text: str) -> str:
    return re.sub(r"(?<!e)-", "−", text)
