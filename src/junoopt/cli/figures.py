"""The commands that draw."""

from pathlib import Path
from typing import Annotated

import typer

from junoopt.cli.options import NameArgument, WorkspaceOption

PERCENTILES = [2.0, 20.0, 35.0, 75.0]


def report(
    name: NameArgument,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Default: NAME.html.", metavar="FILE")
    ] = None,
    figures: Annotated[
        Path | None, typer.Option(help="Write each figure here too, as PNG and PDF.", metavar="DIR")
    ] = None,
    trial: Annotated[
        int | None, typer.Option(help="Draw this trial in place of the best.", metavar="N")
    ] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Write a study's results and figures as one self-contained HTML page."""
    from junoopt.study.reporting import write_report

    page, *pictures = write_report(name, output, figures, trial, workspace)
    print(f"Wrote {page}" + (f", and {len(pictures)} files in {figures}." if figures else "."))


def display(
    hits: Annotated[str, typer.Argument(help="A hit file.", metavar="HITS")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A .png, .pdf or .svg file.", metavar="FILE")
    ],
    event: Annotated[int, typer.Option(help="Its place in the file, from 0.", metavar="I")] = 0,
    geometry: Annotated[
        str | None, typer.Option(help="PMT positions, if the file stores none.", metavar="G")
    ] = None,
    window: Annotated[float, typer.Option(help="The features' window.", metavar="NS")] = 500,
    percentile: Annotated[
        list[float], typer.Option(help="A percentile to mark; may be repeated.", metavar="P")
    ] = PERCENTILES,
    workspace: WorkspaceOption = None,
) -> None:
    """Draw one event on a map of the sphere, with its first-hit curves."""
    from junoopt.files.paths import expand
    from junoopt.juno.hitfiles.positions import read_geometry
    from junoopt.juno.hitfiles.reader import open_hit_file
    from junoopt.report.display import write_display

    positions = read_geometry(expand([geometry], Path())[0]) if geometry else None
    file = open_hit_file(expand([hits], Path())[0], positions)
    write_display(file, event, output, window, percentile)
    print(f"Wrote {output}.")
