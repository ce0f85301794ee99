"""The commands that read results."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from junoopt.cli.options import JsonOption, NameArgument, WorkspaceOption
from junoopt.errors import InputError


def list_studies(
    name: Annotated[
        str | None, typer.Argument(help="List this study's rounds instead.", metavar="[NAME]")
    ] = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """List the workspace's studies, or the rounds of one."""
    from junoopt.cli.list_text import print_rounds
    from junoopt.study.stored import Stored

    stored = Stored(workspace)
    rounds = stored.rounds_of(name) if name else [it for _, it in sorted(stored.rounds().items())]
    if not as_json:
        print_rounds(stored, rounds, is_one_study=bool(name))
    for round_ in rounds if as_json else ():
        print(json.dumps(stored.result(round_).summary()), flush=True)


def show(
    name: NameArgument,
    number: Annotated[
        int | None, typer.Option("--round", help="Default: the latest.", metavar="N")
    ] = None,
    as_yaml: Annotated[
        bool, typer.Option("--yaml", help="Print a study file that trains its model again.")
    ] = False,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Show a study's results, or its trials so far."""
    from junoopt.cli.study_text import print_result
    from junoopt.study.stored import Stored

    if as_yaml and as_json:
        raise InputError("Give either --yaml or --json.")
    stored = Stored(workspace)
    result = stored.result(stored.round(name, number))
    if as_yaml:
        from junoopt.study.reproducing import reproducing_file

        print(reproducing_file(result, None, is_portable=False), end="")
    else:
        print_result(result, as_json)


def diff(
    first: Annotated[str, typer.Argument(help="A study, or its round as NAME:2.", metavar="A")],
    second: Annotated[
        str | None,
        typer.Argument(help="Without it, A is set beside its round before.", metavar="[B]"),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Say what differs between two studies or rounds: settings, inputs, versions and scores."""
    from junoopt.cli.diff_text import print_comparison
    from junoopt.results.comparison import compare
    from junoopt.study.stored import Stored
    from junoopt.tracking.fetching import recorded_versions

    stored = Stored(workspace)
    one = stored.round(first)
    if second is not None:
        other = stored.round(second)
    elif earlier := [it for it in stored.rounds_of(one.study) if it.number < one.number]:
        one, other = earlier[-1], one
    else:
        raise InputError(f"{one.study} has no round before {one.number}. Name a second study.")
    versions = recorded_versions(stored.workspace, one), recorded_versions(stored.workspace, other)
    comparison = compare(stored.result(one), stored.result(other), versions)
    if as_json:
        print(json.dumps(asdict(comparison)))
    else:
        print_comparison(comparison)
