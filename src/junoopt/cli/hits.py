"""The commands that write and read hit files."""

from pathlib import Path
from typing import Annotated, Any, Literal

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
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            help="spectrum, or a key of a study's data.detector, as in dark_scale=2.",
            metavar="KEY=VALUE",
        ),
    ] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Write hits, truth and geometry from junoopt's own simulation, not JUNO's official one."""
    from junoopt.juno.hit_outputs import FILE_SAMPLE, write_simulation
    from junoopt.juno.samples import EventSample
    from junoopt.spec.settings import parse_assignments, resolve

    keys = {key.rpartition(".")[2]: it for key, it in parse_assignments(assignments or []).items()}
    given = {"spectrum": keys.pop("spectrum", "uniform"), "detector": keys}
    data: Any = resolve({"data": given}, Path("--set")).data
    spectrum = data.spectrum if isinstance(data.spectrum, str) else tuple(data.spectrum)
    sample = EventSample(seed, FILE_SAMPLE, energy, spectrum)
    with progress_bar("Simulating events") as update:
        write_simulation(
            output, events, sample, electronics, update, data.detector if keys else None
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
    model: Annotated[
        str | None,
        typer.Option(
            help="Compute the features of this study or model, as it does.", metavar="NAME"
        ),
    ] = None,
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
    if model is not None:
        from junoopt.serving import load_model

        if settings != HitSettings():
            raise InputError("--model: brings its own window and feature set. Leave those out.")
        if (stored := load_model(model, workspace).predictor.hit_settings) is None:
            raise InputError(f"--model {model}: was trained on a table, so it has no hit features.")
        settings = HitSettings.from_json(stored)
    keys = parse_layout(layout)
    if not settings.variant.feature_set.has_window and window is not None:
        raise InputError(f"--window: the {feature_set} features have no time window. Leave it out.")
    with progress_bar("Computing features") as update:
        events, counts = write_features(output, hits, settings, geometry, truth or [], keys, update)
    for cause, count in counts.items():
        say(f"{cause}: {count:,}")
    print(f"Wrote {events:,} events to {output}")
