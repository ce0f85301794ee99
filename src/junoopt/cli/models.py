"""The commands that use a trained model."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from junoopt.cli.hits import LayoutOption
from junoopt.cli.options import WorkspaceOption
from junoopt.errors import printable
from junoopt.progress import progress_bar, say


class Format(StrEnum):
    XGBOOST = "xgboost"
    ONNX = "onnx"
    CPP = "cpp"
    DTREE = "dtree"
    JUNOOPT = "junoopt"


ModelArgument = Annotated[
    str,
    typer.Argument(
        help="A study's name, a models:/ URI, a model's folder or an export.", metavar="MODEL"
    ),
]


def predict(
    model: ModelArgument,
    inputs: Annotated[
        list[str],
        typer.Argument(
            help="Tables or hit files; file.root:tree picks a tree.", metavar="INPUT..."
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="A .root, .parquet or .csv file.")],
    keep: Annotated[
        list[str] | None,
        typer.Option(help="Input columns to copy: names or patterns, by commas.", metavar="NAMES"),
    ] = None,
    columns: Annotated[
        str | None,
        typer.Option(
            help="The columns of a CSV file without a header, by commas.", metavar="NAMES"
        ),
    ] = None,
    geometry: Annotated[
        str | None,
        typer.Option(help="PMT positions for hits, in place of the model's.", metavar="FILE"),
    ] = None,
    layout: LayoutOption = None,
    join: Annotated[
        list[str] | None,
        typer.Option(help="Files with further columns, as in data.join.", metavar="FILES"),
    ] = None,
    on: Annotated[
        str, typer.Option(help="The join's keys, by commas. Default: row by row.", metavar="NAMES")
    ] = "",
    join_name: Annotated[
        str | None, typer.Option(help="The prefix of the joined columns.", metavar="NAME")
    ] = None,
    name: Annotated[
        str | None,
        typer.Option(help="The new column's name; with classes, NAME_<class>.", metavar="COLUMN"),
    ] = None,
    force: Annotated[
        bool,
        typer.Option("--force", help="Go on even if the input is unlike the training data."),
    ] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Write `prediction`, or each class's score: a row for each input row or event, in order."""
    from junoopt.juno.layout_settings import parse_layout
    from junoopt.serving import predict_files

    with progress_bar("Predicting") as update:
        written = predict_files(
            model,
            inputs,
            output,
            keep=names_in(",".join(keep or [])),
            columns=names_in(columns) if columns else None,
            geometry=geometry,
            layout=parse_layout(layout),
            join=join or [],
            on=names_in(on),
            join_name=join_name,
            name=name,
            force=force,
            workspace=workspace,
            progress=update,
        )
    for note in written.notes:
        say(note)
    for cause, count in written.counts.items():
        say(f"{cause}: {count:,}")
    print(printable(f"Wrote {written.rows:,} rows to {output}"))


def export(
    model: ModelArgument,
    file_format: Annotated[Format, typer.Option("--format", case_sensitive=False)],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A file; for dtree and junoopt, a folder.")
    ],
    workspace: WorkspaceOption = None,
) -> None:
    """Write a model for another runtime, or for a colleague. It gives the final prediction."""
    from junoopt.serving import export_model
    from junoopt.study.handing_over import export_folder

    if file_format is Format.JUNOOPT:
        needed = export_folder(model, output, workspace)
    else:
        needed = export_model(model, file_format.value, output, workspace)
    print(printable(f"Wrote {output}. Its columns: {', '.join(needed)}"))


def names_in(listed: str) -> list[str]:
    return [name.strip() for name in listed.split(",") if name.strip()]
