"""The command that scores a trained model."""

import json
from typing import Annotated, Any

import typer

from junoopt.cli.hits import LayoutOption
from junoopt.cli.models import ModelArgument, names_in
from junoopt.cli.options import WorkspaceOption
from junoopt.progress import progress_bar


def _option(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar)


def evaluate(
    model: ModelArgument,
    inputs: Annotated[
        list[str],
        typer.Argument(
            help="Tables or hit files. SAMPLE=FILE says which of the study's samples it is like.",
            metavar="INPUT...",
        ),
    ],
    target: Annotated[list[str] | None, _option("In place of the study's.", "EXPRESSION")] = None,
    classes: Annotated[str | None, _option("The target's values.", "CLASS=VALUE,...")] = None,
    select: Annotated[
        str | None, _option("In place of the study's cuts; 1 keeps all.", "EXPRESSION")
    ] = None,
    weight: Annotated[
        str | None, _option("In place of the study's weights; 1 is none.", "EXPRESSION")
    ] = None,
    columns: Annotated[str, _option("The columns of a CSV file without a header.", "A,B")] = "",
    geometry: Annotated[str | None, _option("PMT positions for hits.", "FILE")] = None,
    layout: LayoutOption = None,
    truth: Annotated[list[str] | None, _option("One for each hit file.", "FILES")] = None,
    join: Annotated[list[str] | None, _option("Further columns, as data.join.", "FILES")] = None,
    on: Annotated[str, _option("The join's keys. Default: row by row.", "A,B")] = "",
    join_name: Annotated[str | None, _option("The prefix of the joined columns.", "NAME")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Score a model on files with truth, leaving out the rows that it has learnt from."""
    from junoopt.cli.measured_text import print_evaluation
    from junoopt.juno.layout_settings import parse_layout
    from junoopt.serving import evaluation
    from junoopt.spec.reading import parse_yaml

    pairs = [entry.partition("=") for entry in names_in(classes or "")]
    with progress_bar("Predicting") as update:
        found = evaluation.evaluate(
            model,
            inputs,
            target=target or None,
            classes={name: parse_yaml(it.encode(), "--classes") for name, _, it in pairs} or None,
            select=select,
            weight=weight,
            columns=names_in(columns) or None,
            geometry=geometry,
            layout=parse_layout(layout),
            truth=truth or [],
            join=join or [],
            on=names_in(on),
            join_name=join_name,
            workspace=workspace,
            progress=update,
        )
    if as_json:
        print(json.dumps(found))
    else:
        print_evaluation(found)
