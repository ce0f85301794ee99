"""A study file that trains a round's model again."""

import io
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from junoopt.errors import InputError, StudyError, printable
from junoopt.results import RoundResult, TrialResult
from junoopt.results.comparison import by_path
from junoopt.spec.plan import Plan, without_paths
from junoopt.spec.settings import Settings, rebase, with_values
from junoopt.tracking.fetching import recorded_versions
from junoopt.workspace import Workspace

SHARED_BY_RIVALS = ("features", "data.feature_set", "data.train_events")
"""All the values that a search gives these keys together decide a trial's events."""


def reproducing_file(result: RoundResult, trial: TrialResult | None, is_portable: bool) -> str:
    """For the champion, or this trial. A portable file names its inputs as the study did."""
    if (trial := trial or result.best) is None:
        raise StudyError(f"{result.study}: no trial of round {result.round.number} has a model.")
    settings = _settings(result, trial)
    if not is_portable:
        folder = result.round.study_file(result.workspace).parent
        settings = {key: rebase(value, folder, None, key) for key, value in settings.items()}
    writer, text = YAML(typ="safe", pure=True), io.StringIO()
    writer.default_flow_style, writer.width = False, 1000
    writer.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    writer.dump(settings, text)
    lines = printable("\n".join(_about(result, trial))).splitlines()
    return "".join(f"# {line}\n" for line in lines) + text.getvalue()


def _settings(result: RoundResult, trial: TrialResult) -> Settings:
    round_ = result.round
    written = without_paths(round_.given, ["name", "search", "start_from", "stress"])
    settings = {"name": f"{round_.study[:94]}-again"} | with_values(written, trial.params)
    if search := _search(result, trial):
        settings["search"] = search
    # Some defaults follow the search, and a release may have changed others.
    then = by_path(without_paths(result.details(trial).settings, ["name", "search", "start_from"]))
    with suppress(InputError):  # it needs what only the user's script has
        plan = Plan(settings, Path("study.yaml"))
        now = by_path(plan.trial(plan.champion.values).model_dump(mode="json"))
        changed = {path: value for path, value in then.items() if now.get(path, value) != value}
        settings = with_values(settings, changed)
    return settings


def _search(result: RoundResult, trial: TrialResult) -> dict[str, Any]:
    """As little as gives the trial the same events. Compared values do not compete."""
    search, given = result.round.search, result.round.given.get("search") or {}
    varied = search["compare"] | search["space"]
    settings = result.round.identity["settings"]
    paths = [path for path in SHARED_BY_RIVALS if isinstance(varied.get(path), list)]
    if settings["data"]["source"] != "simulation":
        paths = [path for path in paths if path != "data.train_events"]
    needed = {"compare": {path: varied[path] for path in paths}} if paths else {}
    if search["method"] == "greedy":  # its events follow all the features that it chose from
        return without_paths(given, ["compare"]) | needed
    return needed


def _about(result: RoundResult, trial: TrialResult) -> list[str]:
    round_ = result.round
    versions = recorded_versions(Workspace(result.workspace), round_)
    lines = [f"{round_.study}, round {round_.number}, trial {trial.number}: {trial.name}"]
    lines.append("The same model, bit for bit, needs these releases and inputs:")
    releases = ", ".join(f"{name}={version}" for name, version in versions.items())
    lines += textwrap.wrap(
        releases, 96, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False
    )
    lines += [f"  {name}: {digest}" for name, digest in round_.inputs.items()]
    if round_.identity["code"] == ["format 1"]:
        lines.append("This junoopt splits and trains otherwise than the one that ran the round.")
    needed = list(round_.identity.get("functions", {}))
    needed += ["data"] * (round_.identity["settings"]["data"]["source"] == "frame")
    if needed:
        lines.append(
            f"Run it with junoopt.run, and give what came from Python: {', '.join(needed)}"
        )
    if round_.has_hidden_secrets:
        lines.append("Put the logins back into its addresses, in place of ***.")
    return lines
