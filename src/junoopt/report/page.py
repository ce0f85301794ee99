"""A study as one self-contained HTML page, which opens with the answer."""

import base64
import json
import re
import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

import jinja2

from junoopt.errors import without_password
from junoopt.metrics.overtraining import UNLIKELY
from junoopt.report.listing import baseline_lines, digits, score_text, with_error
from junoopt.report.measured import stress_notes, stress_rows
from junoopt.report.overlay import Overlay
from junoopt.report.shown import ShownTrial, score_label, unit_of, with_unit
from junoopt.report.target import residual_unit, value_label
from junoopt.spec.plan import show, show_dimension

if TYPE_CHECKING:
    from junoopt.results import RoundResult
    from junoopt.results.differences import Difference

MOST_ROWS = 100
Pictures = Sequence[tuple[str, bytes]]
"""Captions and PNG files."""


def render_page(
    result: "RoundResult",
    shown: ShownTrial | None,
    of_study: Pictures,
    of_trial: Pictures,
    explaining: Pictures = (),
    not_explained: str = "",
) -> str:
    scores = result.round.metrics.values()
    return _template("page").render(
        title=result.study,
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
        explaining=explaining,
        not_explained=not_explained,
        most_rows=MOST_ROWS,
        to_come=_trials_to_come(result),
    )


def render_overlay(
    overlay: Overlay, differences: Sequence["Difference | None"], pictures: Pictures
) -> str:
    """There is a difference from the first study for each study."""
    first = overlay.results[0]
    return _template("overlay").render(
        title=", ".join(trial.label for trial in overlay.trials),
        overlay=overlay,
        differences=differences,
        labels={
            score.name: score_label(score, first) if overlay.has_one_target else score.label
            for score in (*overlay.scores, *(each.objective for each in overlay.results))
        },
        is_simulated=any(map(_is_simulated, overlay.results)),
        pictures=pictures,
    )


def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "base64": lambda content: base64.b64encode(content).decode(),
        "baseline_lines": baseline_lines,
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
    return environment.get_template(f"{name}.html.jinja")


def _trials_to_come(result: "RoundResult") -> str:
    search, planned = result.round.search, result.round.planned_trials
    ended = [sum(it.state != "lost" for it in each.trials) for each in result.conditions]
    so_far = f"{sum(ended):,} trial{'s have' if sum(ended) != 1 else ' has'} ended"
    if planned is not None:
        left = sum(max(planned - count, 0) for count in ended)
        bound = "at most " * bool(search["minutes"])
        return f"{so_far}, and {bound}{left:,} {'is' if left == 1 else 'are'} to come."
    if search["minutes"]:
        return f"{so_far}, and more start until the search has run for {search['minutes']:g} min."
    return f"{so_far}. How many are to come depends on their scores."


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
