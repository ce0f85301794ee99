"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

WorkspaceOption = Annotated[
    Path | None,
    typer.Option(
        "--workspace",
        help="The folder with mlflow.db. Default: $JUNOOPT_WORKSPACE, else the current folder.",
        metavar="DIR",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object a study.")]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", help="Change a key, as in data.window_ns=250.", metavar="KEY=VALUE"),
]
NameArgument = Annotated[str, typer.Argument(help="The study's name.", metavar="NAME")]
