import h5py
import numpy as np
import pandas as pd
import pytest

from junoopt.errors import InputError
from junoopt.io.paths import Location
from junoopt.juno.hitfiles.positions import read_geometry
from junoopt.juno.layout_settings import parse_layout

THETA, PHI = np.repeat([20.5, 90, 150.25], 4), np.tile([0, 90.5, 180, 270.25], 3)
POLAR, AZIMUTH = np.radians(THETA), np.radians(PHI)
XYZ = 19500 * np.array(
    [np.sin(POLAR) * np.cos(AZIMUTH), np.sin(POLAR) * np.sin(AZIMUTH), np.cos(POLAR)]
)
TABLE = pd.DataFrame({"PMTID": range(12), **dict(zip("xyz", XYZ.round(2), strict=True))})
# As in the official file, the angles need not be those of the position.
OFFICIAL = TABLE.assign(theta=0.5, phi=1.5)
SMALL = TABLE[:2].assign(PMTID=[300_000, 30_000])


def text(table, header=True, **options):
    return table.to_csv(index=False, header=header, **options)


def read(folder, content, unit=None):
    (folder / "pmts.csv").write_text(content, encoding="utf-8")
    return read_geometry(Location(folder / "pmts.csv"), unit)


def assert_right(geometry):
    assert geometry.ids.tolist() == list(range(12))
    np.testing.assert_allclose(geometry.positions, XYZ.T / 1000, atol=1e-5)


FORMS = {
    "official": text(OFFICIAL, False, sep=" "),
    "official, seven columns": "# JUNO\n" + text(OFFICIAL.assign(psi=0), False, sep="\t"),
    "commas": text(OFFICIAL.assign(R=19500)),
    "rings": "\n".join(
        "".join(f"{at % 4}\t{THETA[at]}\t{PHI[at]}\n" for at in range(first, first + 4))
        for first in (0, 4, 8)
    ),
    "rings with uneven steps": text(
        pd.DataFrame({"index": [0, 2, 4, 6, 1, 4, 7, 10, 0, 1, 2, 3], "t": THETA, "p": PHI}), False
    ),
    "angles, listed twice": 2 * text(pd.DataFrame({"id": range(12), "t": THETA, "p": PHI}), False),
    "HSE": text(TABLE.set_axis(["pmt_id", "pmt_x", "pmt_y", "pmt_z"], axis=1)),
    "with an index": TABLE[::-1].reset_index(drop=True).reset_index().to_csv(),
    "shuffled, with other PMTs": text(pd.concat([SMALL, TABLE[::-1]])[["z", "PMTID", "y", "x"]]),
    "packed ids": text(TABLE.assign(PMTID=0x10000000 + 256 * TABLE.PMTID)),
    "spreadsheet": "\ufeffLarge PMTs\r\n" + text(TABLE, sep=";", decimal=",").upper(),
    "units in the header": text(
        (TABLE * [1, 0.1, 0.1, 0.1]).set_axis(["id", "x [cm]", "y [cm]", "z [cm]"], axis=1)
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_geometry(tmp_path, form):
    assert_right(read(tmp_path, FORMS[form]))


def test_ghost_hunter_angles(tmp_path):
    table = pd.DataFrame(
        {"ChannelID": [*range(12), 300_000], "theta": [*THETA, 9], "phi": [*PHI, 9]}
    )
    with h5py.File(tmp_path / "geo.h5", "w") as file:
        file["Geometry"] = table.to_records(index=False)
    assert_right(read_geometry(Location(tmp_path / "geo.h5")))


@pytest.mark.parametrize(("unit", "factor"), [("m", 1e-3), ("cm", 0.1)])
def test_another_unit_is_refused_until_it_is_named(tmp_path, unit, factor):
    content = text(TABLE * [1, factor, factor, factor])
    with pytest.raises(InputError, match="geometry_unit"):
        read(tmp_path, content)
    assert_right(read(tmp_path, content, unit))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text(TABLE.assign(PMTID=[0, *range(11)])), "PMT 0 is listed twice"),
        (text(TABLE.assign(y=[np.nan, *TABLE.y[1:]])), "PMT number 1 has no y"),
        (text(TABLE)[:-6], "PMT 11 is .* from the centre, but the others"),
        (text(TABLE.drop(columns="PMTID")), "needs the columns id, x, y, z"),
        (text(TABLE.drop(columns="PMTID"), False), "not a whole number"),
        (text(pd.DataFrame({"id": range(12), "theta": POLAR, "phi": AZIMUTH})), "in degrees"),
        (text(TABLE.assign(R=1), False), "has 5 columns and no header"),
        (
            text(pd.DataFrame({"id": [0, 1, 2, 3, 0, *range(5, 12)], "theta": THETA, "phi": PHI})),
            "PMT 0 is listed twice",
        ),
        (text(SMALL), "no large PMTs"),
    ],
)
def test_a_file_in_doubt_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"pmts\.csv.*{message}"):
        read(tmp_path, content)


def test_layout_options():
    given = parse_layout(["pmt=ch, time = t", "length_unit=M"])
    assert given == {"pmt": "ch", "time": "t", "length_unit": "m"}
    for options, message in [
        (["tme=t"], "Did you mean 'time'"),
        (["time_unit=h"], "'ns'"),
        (["pmt"], "as in pmt=channel"),
        (["pmt=a", "pmt=b"], "once"),
    ]:
        with pytest.raises(InputError, match=message):
            parse_layout(options)
