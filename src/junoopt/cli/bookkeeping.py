"""The commands that change or share a study that has run."""

import shlex
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from junoopt.cli.options import NameArgument, WorkspaceOption
from junoopt.cli.terminal import print_table, write
from junoopt.errors import InputError

if TYPE_CHECKING:
    from junoopt.study.deleting import Deletion
    from junoopt.study.promoting import Version


def promote(
    name: NameArgument,
    version: Annotated[
        int, typer.Option(help="A registered version; `list NAME` shows them.", metavar="N")
    ],
    workspace: WorkspaceOption = None,
) -> None:
    """Point `champion` at another version of the study's model."""
    from junoopt.study.promoting import promote
    from junoopt.study.stored import Stored

    stored = Stored(workspace)
    before, now = promote(stored, name, version)
    has_moved = before is None or before.number != now.number
    rows = [["before", *_described(before)]] if before and has_moved else []
    header = ["champion", "version", "round", "trial", "validation", "test"]
    print_table(header, [*rows, ["now", *_described(now)]], text_columns=6)
    uri = f"models:/{stored.round(name).study}@champion"
    write(f"\n{uri} is {'now' if has_moved else 'already'} version {now.number}.")


def _described(version: "Version") -> list[str]:
    from junoopt.report.listing import digits

    if not (version.result and (trial := version.trial)):
        return [version.number, "", "", "", ""]
    name = version.result.objective.name
    scores = f"{name} {digits(trial.validation.get(name), 5)}", digits(trial.test.get(name), 5)
    return [version.number, str(version.result.round.number), trial.name, *scores]


def delete(
    name: NameArgument,
    number: Annotated[
        int | None, typer.Option("--round", help="Only this round.", metavar="N")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Delete a study or a round: its runs, models and files. It says what goes, and asks."""
    from junoopt.study.deleting import delete
    from junoopt.study.stored import Stored

    def confirm(deletion: "Deletion") -> bool:
        _print_deletion(deletion)
        return yes or _ask("Delete it for good? [y/N] ")

    if delete(Stored(workspace), name, number, confirm) is None:
        write("Nothing was deleted.")
        raise typer.Exit(1)
    write("Deleted.")


def _ask(question: str) -> bool:
    print(question, end="", file=sys.stderr, flush=True)
    if not (answer := sys.stdin.readline()):
        print(file=sys.stderr)
        raise InputError("Nothing was deleted, as nobody answered. In a script, add --yes.")
    return answer.strip().lower() in ("y", "yes")


def _print_deletion(deletion: "Deletion") -> None:
    from rich.filesize import decimal

    traces = deletion.traces
    rounds = _numbered("round", [str(round_.number) for round_ in deletion.rounds])
    write(f"This deletes {'' if deletion.kept else 'all of '}{deletion.study}: {rounds}")
    versions = _numbered("model version", traces.versions) if traces.versions else "no model"
    write(f"  {len(traces.runs):,} runs, and {versions}")
    if deletion.is_on_server:
        write("  The server keeps their files until `mlflow gc` is run on it")
    if traces.files or not deletion.is_on_server:
        write(f"  {decimal(traces.bytes)} of files on this disk")
    for alias, version in deletion.aliases.items():
        write(f"  The alias {alias} " + (f"moves to version {version}" if version else "goes"))
    if deletion.followers:
        write(f"These started from it, and stay whole: {', '.join(deletion.followers)}")
        if deletion.kept and deletion.kept[-1].number < deletion.rounds[-1].number:
            write(f"  When they are next run, they start from round {deletion.kept[-1].number}")


def _numbered(noun: str, numbers: list[str]) -> str:
    return f"{noun}{'s' * (len(numbers) > 1)} {', '.join(numbers)}"


def push(
    name: NameArgument,
    uri: Annotated[
        str | None,
        typer.Option("--to", help="The server. Default: $MLFLOW_TRACKING_URI.", metavar="URI"),
    ] = None,
    new_name: Annotated[
        str | None, typer.Option("--as", help="Its name on the server.", metavar="NAME")
    ] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Copy a study of this workspace to a team's MLflow server. Repeat it to resume or update."""
    from junoopt.progress import say
    from junoopt.study.pushing import push

    try:
        done = push(name, uri, new_name, workspace)
    except KeyboardInterrupt:
        say("Interrupted. Run the same command to go on.")
        raise
    write(f"Sent {done.sent:,} of {done.runs:,} runs; the server has them all now: {done.link}")
    for own, theirs in done.versions.items():
        if own != theirs:
            write(f"Version {own} is version {theirs} there.")
    if done.champion:
        write(f"There, models:/{done.name}@champion is version {done.champion}.")
    if not done.has_rounds:
        command = f"junoopt show {shlex.quote(done.name)}"
        write(f"For `{command}` to work for the team, push with their JUNOOPT_STORAGE set.")
