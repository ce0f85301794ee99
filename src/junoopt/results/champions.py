"""Telling the user that `champion` has moved."""

import shlex
from pathlib import Path

from junoopt.records import FormerChampion
from junoopt.results.round import RoundResult
from junoopt.spec.plan import show


def command(result: RoundResult, *words: str) -> str:
    """A command to copy, for the result's workspace."""
    option = [] if result.workspace == Path.cwd() else ["--workspace", str(result.workspace)]
    return shlex.join(["junoopt", *words, *option])


def way_back(result: RoundResult, former: FormerChampion) -> str:
    return "To go back: " + command(result, "promote", result.study, "--version", former.version)


def champion_news(result: RoundResult) -> str | None:
    """In short, where no table is printed: that it has moved, or why it has not."""
    champion, former, name = result.champion, result.round.former_champion, result.objective.name
    if champion.not_registered:
        return f"{result.study}: not registered, since {champion.not_registered}"
    if not (former and champion.best and champion.model_version):
        return None
    before = show(former.validation[name]) if name in former.validation else "not measured"
    return (
        f"{result.study}: champion moved from version {former.version} (validation {name} {before})"
        f" to {champion.model_version} ({show(champion.best.validation[name])}). "
        + way_back(result, former)
    )
