"""The commands that set up and look after a workspace."""

import json
from pathlib import Path
from typing import Annotated

import typer

from junoopt.cli.options import WorkspaceOption
from junoopt.progress import say


def init(
    folder: Annotated[Path | None, typer.Argument(help="Default: here.", metavar="[DIR]")] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Write the example studies into DIR/studies. Files that exist are kept."""
    from junoopt.study.examples import write_examples

    folder = folder or workspace or Path()
    for file, is_new in write_examples(folder):
        print(f"{'wrote' if is_new else 'kept '} {file}")
    print(f"\nNext: junoopt run {folder / 'studies' / 'window.yaml'}")
    print(f"For a table: junoopt run {folder / 'studies' / 'table.yaml'}")


def schema(
    markdown: Annotated[bool, typer.Option("--markdown", help="As tables to read.")] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Print every key of study files, as a JSON Schema for editors."""
    from junoopt.spec.reference import reference_page
    from junoopt.spec.schema import study_schema

    found = study_schema()
    print(reference_page(found).rstrip() if markdown else json.dumps(found, indent=1))


def ui(
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="P", help="The port.")] = 5000,
    workspace: WorkspaceOption = None,
) -> None:
    """Open the MLflow UI on this workspace, on loopback."""
    from junoopt.errors import InputError, without_password
    from junoopt.study.stored import Stored
    from junoopt.tracking import database
    from junoopt.tracking.ui import HOST, check_port, runs_link, serve, while_served

    stored = Stored(workspace)
    uri = database.tracking_uri(stored.workspace)
    is_served = database.is_server(uri)
    if database.has_no_study(stored.workspace):
        raise InputError(f"No study has run in {stored.workspace.folder}. Try --workspace.")
    server = without_password(uri) if is_served else f"http://{HOST}:{port}"
    printed: set[str] = set()

    def print_new_lines() -> None:
        lines = [f"The MLflow UI is at {server}" + ("" if is_served else " (Ctrl-C ends it)")]
        for name, round_ in sorted(stored.rounds().items()):
            lines += [f"  {name}: {runs_link(server, round_.experiment_id)}"] * bool(round_.run_id)
        if new := [line for line in lines if line not in printed]:
            print("\n".join(new), flush=True)
        printed.update(new)

    if is_served:
        print_new_lines()
        return
    check_port(port)
    say("Starting the MLflow UI...")
    while_served(port, print_new_lines)
    serve(stored.workspace, port)


def cache(
    clear: Annotated[bool, typer.Option("--clear", help="Delete it all.")] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """List or clear the feature cache. Runs and models do not depend on it."""
    from junoopt.cli.terminal import print_table
    from junoopt.data.cache import Cache
    from junoopt.workspace import Workspace

    place = Workspace(workspace)
    store = Cache(place.cache)
    entries = store.entries()
    total = f"{len(entries)} tables, {sum(entry.bytes for entry in entries) / 1e6:,.0f} MB"
    if clear:
        place.refuse_while_running("The cache would be cleared")
        store.clear()
        print(f"Cleared {total}.")
        return
    rows = [[item.description, f"{item.events:,}", f"{item.bytes / 1e6:,.1f}"] for item in entries]
    print_table(["table", "events", "MB"], rows, text_columns=1)
    print(f"{total}, in {place.cache}")
