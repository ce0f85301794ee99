"""Maps of hits: their values, their pixels, and their way through the cache."""

import numpy as np
import pytest
from astropy_healpix import HEALPix

from junoopt.data.cache import Cache
from junoopt.data.maps import cached_maps, packed_type, pixels_named, unpacked
from junoopt.data.on_disk import stored
from junoopt.juno.hits import Geometry, Hits
from junoopt.juno.maps import Maps
from junoopt.runtime.maps import places_in, read_maps

NAMES = ["flat_map_8", "healpix_map_2"]


def plain_pixels(name, positions):
    x, y, z = positions.T
    cosine, phi = z / np.linalg.norm(positions, axis=1), np.arctan2(y, x)
    if name.startswith("flat"):
        row = np.digitize(cosine, np.linspace(1, -1, 9)) - 1
        return 16 * row + np.digitize(phi, np.linspace(-np.pi, np.pi, 17)) - 1
    from astropy.units import rad

    return HEALPix(2, "nested").lonlat_to_healpix(phi * rad, np.arcsin(cosine) * rad)


def plain_map(pmt, charge, time, pixel, size, window):
    first = {each: time[pmt == each].min() for each in set(pmt)}
    first = {each: t for each, t in first.items() if t < time.min() + window}
    result = np.array([np.zeros(size), np.full(size, 100.0)])
    for each, t in first.items():
        result[0, pixel[each]] += charge[pmt == each].sum() / (pixel == pixel[each]).sum()
        late = max(t - np.mean(list(first.values())), -150)
        result[1, pixel[each]] = min(result[1, pixel[each]], late)
    return result


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("clock", [0, -5000])
def test_maps_of_any_geometry_agree_with_plain_numpy_on_any_clock(name, clock):
    random = np.random.default_rng(1)
    positions = random.normal(size=(300, 3)) * [1, 2, 3]
    offsets = np.cumsum([0, 400, 0, 1, 60])
    pmt, charge = random.integers(300, size=offsets[-1]), random.uniform(0.2, 3, offsets[-1])
    time = random.integers(900, size=offsets[-1]) + 0.25
    hits, maps = Hits(offsets, pmt, charge, time + clock), Maps(name)
    found = maps.compute(hits, Geometry(np.arange(300), positions), [200.5, 500.5])
    pixel = plain_pixels(name, positions)
    for window, (packed,) in zip([200.5, 500.5], found, strict=True):
        for event, own in enumerate(unpacked(packed)):
            rows = slice(*offsets[event : event + 2])
            given = pmt[rows], charge[rows], time[rows]
            expected = plain_map(*given, pixel, maps.pixels.size, window)
            np.testing.assert_allclose(own, expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("name", NAMES)
def test_pixels_hold_their_centres_and_the_poles_and_have_equal_areas(name):
    pixels = pixels_named(name)
    np.testing.assert_array_equal(pixels.of(pixels.centres()), np.arange(pixels.size))
    directions = np.random.default_rng(0).normal(size=(3, 1000 * pixels.size))
    directions[:, :3] = [[0, 0, -1], [0, 0, 0], [1, -1, 0]]
    counts = np.bincount(pixels.of(directions / np.linalg.norm(directions, axis=0)))
    assert len(counts) == pixels.size and abs(counts - 1000).max() < 140


def test_rows_are_found_in_blocks_that_overlap(tmp_path):
    dtype = packed_type(pixels_named("healpix_map_2"))
    maps = np.random.default_rng(0).random((50, 2, 48)).astype("<f2")
    table = Cache(tmp_path).table("key", "maps", ("maps",), dtype)
    for start, stop in [(0, 20), (20, 27), (20, 40), (40, 50)]:
        table.add(start, maps[start:stop].reshape(1, -1).view(dtype))
    rows = np.random.default_rng(0).permutation(33)
    np.testing.assert_array_equal(read_maps(cached_maps(table, 33)[rows]), maps[rows])


def test_a_table_on_disk_keeps_the_places_of_its_maps(tmp_path):
    maps = np.arange(24.0).reshape(4, 2, 3)
    columns = stored(tmp_path, [("x", np.arange(4)), ("maps", places_in(maps.copy(), 0, 4))])
    np.testing.assert_array_equal(read_maps(columns["maps"]), maps)
    assert columns["maps"].flags.owndata
