"""The `data.layout` section: a user's own branch names and units in hit files."""

from typing import Annotated, Literal

from pydantic import ValidationError

from junoopt.errors import InputError
from junoopt.spec.base import AnyCase, Section

LengthUnit = Annotated[Literal["mm", "cm", "m"], AnyCase]


class HitLayout(Section):
    """A key that is left out is taken from the known layouts."""

    pmt: str | None = None
    """The branch of PMT ids."""
    time: str | None = None
    """The branch of hit times."""
    charge: str | None = None
    """The branch of charges in photo-electrons, or `none` if each row is one photo-electron."""
    event: str | None = None
    """The branch of event ids; needed where each row is a hit."""
    truth_table: str | None = None
    """The tree or HDF5 object of the hit file that holds the truth."""
    truth_event: str | None = None
    """The truth's column of event ids."""
    energy: str | None = None
    """The truth's column of visible energy."""
    x: str | None = None
    """With `y` and `z`, the truth's columns of position."""
    y: str | None = None
    """See `x`."""
    z: str | None = None
    """See `x`."""
    time_unit: Annotated[Literal["ps", "ns", "us", "s"], AnyCase] | None = None
    """Of hit times. Default: ns."""
    energy_unit: Literal["keV", "MeV", "GeV"] | None = None
    """Of the true energy. Default: MeV."""
    length_unit: LengthUnit | None = None
    """Of the true position. Default: mm, checked against the detector and the hits."""
    geometry_unit: LengthUnit | None = None
    """Of the PMT position file. Default: mm, checked against the size of JUNO."""


def parse_layout(options: list[str] | None) -> dict[str, str]:
    """The keys that a command's options give, each as KEY=VALUE or several joined by commas."""
    keys: dict[str, str] = {}
    for text in ",".join(options).split(",") if options else ():
        key, _, value = (part.strip() for part in text.partition("="))
        if not value or key in keys:
            raise InputError(f"--layout {text}: give each key once, as in pmt=channel.")
        try:
            keys |= HitLayout.model_validate({key: value}).model_dump(exclude_none=True)
        except ValidationError as error:
            cause = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise InputError(f"--layout {text}: {cause}") from None
    return keys
