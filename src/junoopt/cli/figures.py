"""The commands that draw."""

from pathlib import Path
from typing import Annotated

import typer

from junoopt.cli.hits import GeometryOption, LayoutOption, TruthOption
from junoopt.cli.options import WorkspaceOption
from junoopt.errors import InputError

PERCENTILES = [2.0, 20.0, 35.0, 75.0]


def report(
    names: Annotated[
        list[str], typer.Argument(help="A study's name. Several are overlaid.", metavar="NAME...")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Default: NAME.html.", metavar="FILE")
    ] = None,
    figures: Annotated[
        Path | None,
        typer.Option(help="Write each figure here too: PNG, PDF and CSV.", metavar="DIR"),
    ] = None,
    trial: Annotated[
        int | None, typer.Option(help="Draw this trial in place of the best.", metavar="N")
    ] = None,
    style: Annotated[
        str | None,
        typer.Option(help="An experiment's style, such as ATLAS, CMS or LHCb2.", metavar="NAME"),
    ] = None,
    explain: Annotated[
        bool, typer.Option(help="Show the model's inputs, for which its events are read once more.")
    ] = True,
    workspace: WorkspaceOption = None,
) -> None:
    """Write a study's results and figures as one self-contained HTML page."""
    from junoopt.study.report_files import write_report

    page, *pictures = write_report(names, output, figures, trial, workspace, style, explain)
    print(f"Wrote {page}" + (f", and {len(pictures)} files in {figures}." if figures else "."))


def display(
    hits: Annotated[str, typer.Argument(help="A hit file.", metavar="HITS")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A .png, .pdf or .svg file.", metavar="FILE")
    ],
    event: Annotated[int, typer.Option(help="Its place in the file, from 0.", metavar="I")] = 0,
    geometry: GeometryOption = None,
    truth: TruthOption = None,
    layout: LayoutOption = None,
    window: Annotated[float, typer.Option(help="The features' window.", metavar="NS")] = 500,
    percentile: Annotated[
        list[float], typer.Option(help="A percentile to mark; may be repeated.", metavar="P")
    ] = PERCENTILES,
    workspace: WorkspaceOption = None,
) -> None:
    """Draw one event on a map of the sphere, with its first-hit curves."""
    from junoopt.io.paths import expand
    from junoopt.juno.hit_features import open_hit_files
    from junoopt.juno.hit_settings import HitSettings
    from junoopt.juno.layout_settings import parse_layout
    from junoopt.report.juno.display import write_display

    locations, truths = expand([hits], Path()), expand(truth or [], Path())
    if locations[1:]:
        raise InputError(f"{hits}: matches {len(locations)} files. Name one.")
    (file,) = open_hit_files(locations, HitSettings(), geometry, truths, parse_layout(layout))
    write_display(file, event, output, window, percentile)
    print(f"Wrote {output}.")
