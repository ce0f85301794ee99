"""The commands that write, check and run study files."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from junoopt.cli.options import JsonOption, SetOption, WorkspaceOption
from junoopt.progress import say

Files = Annotated[list[Path], typer.Argument(help="Study files, in YAML.", metavar="STUDY...")]


def run(
    files: Files,
    assignments: SetOption = None,
    workers: Annotated[
        int | None, typer.Option(help="How many cores to use. Default: all.", metavar="N")
    ] = None,
    ray_address: Annotated[
        str | None, typer.Option(help="Join this Ray cluster: HOST:PORT, or auto.", metavar="A")
    ] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start a new round.")] = False,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Run or resume studies, and register each one's best model."""
    from junoopt.cli.study_text import print_result
    from junoopt.spec.settings import parse_assignments
    from junoopt.study.session import run_studies

    overrides = parse_assignments(assignments or [])
    results = sys.stdout
    try:
        with redirect_stdout(sys.stderr):  # Ray prints its cluster's troubles
            for result in run_studies(files, overrides, workspace, workers, ray_address, fresh):
                with redirect_stdout(results):
                    print_result(result, as_json)
    except KeyboardInterrupt:
        say("Interrupted. The finished trials are kept: run the same command to go on.")
        raise


def check(
    files: Files,
    assignments: SetOption = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Check study files and their data, and say what would run."""
    from junoopt.cli.plan_text import print_plan
    from junoopt.spec.settings import parse_assignments
    from junoopt.study.checking import Inspector
    from junoopt.study.plans import load_plans
    from junoopt.study.stored import Stored

    inspector = Inspector()
    for plan in load_plans(files, parse_assignments(assignments or []), Stored(workspace)):
        description = inspector.describe(plan)
        if as_json:
            print(json.dumps(description))
        else:
            print_plan(description)


def columns(
    file: Annotated[
        str, typer.Argument(help="A table; file.root:tree picks a tree.", metavar="FILE")
    ],
    names: Annotated[
        str | None,
        typer.Option("--columns", help="Names for a CSV file without a header.", metavar="A,B"),
    ] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """List the columns of a table, from which to write a study."""
    from junoopt.cli.terminal import print_table
    from junoopt.io.formats import open_table
    from junoopt.io.paths import expand

    given = [name.strip() for name in names.split(",")] if names else None
    with open_table(expand([file], Path())[0], given) as table:
        print_table(
            ["column", "kind"], [list(item) for item in table.kinds.items()], text_columns=2
        )
