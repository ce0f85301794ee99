"""The commands that write and read hit files."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from junoopt.cli.options import WorkspaceOption
from junoopt.errors import InputError
from junoopt.progress import progress_bar, say

GeometryOption = Annotated[
    str | None,
    typer.Option(help="A PMT position file, unless `simulate` wrote the hits.", metavar="FILE"),
]
TruthOption = Annotated[
    list[str] | None,
    typer.Option(help="Truth kept apart from the hits: a file for each hit file.", metavar="FILE"),
]
LayoutOption = Annotated[
    list[str] | None,
    typer.Option(help="A key of data.layout, as in pmt=channel.", metavar="KEY=VALUE"),
]


def simulate(
    output: Annotated[Path, typer.Argument(help="The file to write.", metavar="OUT.root")],
    events: Annotated[int, typer.Option(help="How many positrons.", min=1, metavar="N")],
    energy: Annotated[
        float | None,
        typer.Option(help="Visible energy in MeV. Default: uniform, 1.022 to 11.022.", metavar="E"),
    ] = None,
    electronics: Annotated[
        Literal["none", "tts", "dn", "tts+dn"],
        typer.Option(help="Transit time spread and dark noise.", case_sensitive=False),
    ] = "tts+dn",
    seed: Annotated[
        int,
        typer.Option(help="Files with different seeds share no events.", min=0, max=2**32 - 1),
    ] = 0,
    workspace: WorkspaceOption = None,
) -> None:
    """Write hits, truth and geometry from junoopt's own simulation, not JUNO's official one."""
    from junoopt.juno.hit_outputs import FILE_SAMPLE, write_simulation
    from junoopt.juno.samples import EventSample

    with progress_bar("Simulating events") as update:
        write_simulation(
            output, events, EventSample(seed, FILE_SAMPLE, energy), electronics, update
        )
    print(f"Wrote {events:,} events to {output}")


def features(
    hits: Annotated[
        list[str], typer.Argument(help="Hit files; file.root:tree picks a tree.", metavar="HITS...")
    ],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="A .root, .parquet or .csv file.", metavar="TABLE"),
    ],
    geometry: GeometryOption = None,
    window: Annotated[
        float | None,
        typer.Option(help="Keep the PMTs first hit within this time. Default: 500.", metavar="NS"),
    ] = None,
    feature_set: Annotated[
        str,
        typer.Option(
            help="paper (78 features), or its follow-up's: extended (91).", metavar="NAME"
        ),
    ] = "paper",
    truth: TruthOption = None,
    layout: LayoutOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Turn hits into a table of features, with one row for each event."""
    if window is not None and not window > 0:
        raise InputError(f"--window {window:g}: should be more than 0.")
    from junoopt.juno.hit_outputs import write_features
    from junoopt.juno.hit_settings import HitSettings
    from junoopt.juno.layout_settings import parse_layout

    settings = HitSettings(window or HitSettings.window_ns, feature_set.lower())
    keys = parse_layout(layout)
    if not settings.variant.feature_set.has_window and window is not None:
        raise InputError(f"--window: the {feature_set} features have no time window. Leave it out.")
    with progress_bar("Computing features") as update:
        events, counts = write_features(output, hits, settings, geometry, truth or [], keys, update)
    for cause, count in counts.items():
        say(f"{cause}: {count:,}")
    print(f"Wrote {events:,} events to {output}")
