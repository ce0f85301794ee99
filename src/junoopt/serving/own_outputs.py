"""Telling junoopt's earlier outputs, which a command may replace, from all other files."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from junoopt.errors import InputError
from junoopt.io.formats import open_table
from junoopt.io.paths import Location, format_of
from junoopt.serving.kept_columns import KeptColumns

IN_DOMAIN = "in_domain"
SEEN = ("trained_on", "validated_on")
METADATA = {"written_by": "junoopt predict"}
"""The metadata of a ROOT or Parquet output."""
_EXPORT = re.compile(
    rb"// A model exported by junoopt|\x08.\x12\x07junoopt"
    rb"|\{.{1,9}learner.{1,10}attributes.{1,10}junoopt",
    re.DOTALL,
)
"""How a C++, an ONNX and an XGBoost export begin."""


def refuse_unless_export(output: Path) -> None:
    def is_export() -> bool:
        with output.open("rb") as file:
            return bool(_EXPORT.match(file.read(100)))

    _refuse_unless(output, is_export, "export")


def refuse_unless_predictions(output: Path, names: list[str], keep: Sequence[str]) -> None:
    """CSV and the outputs of earlier releases have no metadata, and are known by their columns.

    Those end in a mark or, where no marks were written, are just `keep` and these `names`.
    """

    def holds_predictions() -> bool:
        with open_table(location := Location(output)) as table:
            found = list(table.names)
            if METADATA.items() <= table.metadata.items():
                return True
            if format_of(output) == "text" and found[-1].endswith((IN_DOMAIN, SEEN[-1])):
                return True
            others = [name for name in found if name not in names]
            kept = KeptColumns(keep)(location, others)
            return found[-len(names) :] == names and len(kept) == len(others)

    _refuse_unless(output, holds_predictions, "predict")


def _refuse_unless(output: Path, is_ours: Callable[[], bool], command: str) -> None:
    if output.is_dir() or not output.exists():
        return
    try:
        if output.is_file() and (not output.stat().st_size or is_ours()):
            return
    except (InputError, OSError):
        pass
    raise InputError(
        f"{output}: exists, and is not an output of `junoopt {command}`. "
        "Give another name, or delete it first."
    )
