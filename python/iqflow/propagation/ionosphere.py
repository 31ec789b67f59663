"""The ionosphere's monthly medians, from the CCIR maps as PyIRI evaluates them."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from . import sphere
from .sphere import Floats

# The maps were made with the sunspot numbers of before 2015, which are this share of today's.
OLD_SCALE = 0.7

_SATURATED_SSN = 160  # On the old scale. foF2 grows no further.
_ROW, _COLUMN = 4, 8  # Degrees, of the grid.
_FIELD_YEAR = 1980  # The maps are tied to the magnetic field of their own time.
_MAGNETIC_POLE = sphere.point(79, -71)

# Each solar cycle's start and its highest smoothed number. The last is a guess, and repeats.
_CYCLES = [
    (1964.8, 157),
    (1976.2, 233),
    (1986.7, 213),
    (1996.6, 180),
    (2009.0, 116),
    (2020.0, 161),
    (2031.0, 150),
]


class Layers(NamedTuple):
    fo_f2: Floats  # Critical frequencies are in MHz.
    m3000: Floats
    height_f2: Floats  # km
    fo_e: Floats
    fo_es: Floats


@functools.lru_cache(12)
def _grid(month: int) -> Any:
    """By hour, latitude and longitude, then sunspot numbers of 0 and 100, and then as Layers."""
    from PyIRI import coeff_dir, igrf_library  # It takes a second.
    from PyIRI import main_library as iri

    north, east = np.mgrid[-90 : 90 + _ROW : _ROW, -180 : 180 + _COLUMN : _COLUMN].astype(float)
    places = east.ravel(), north.clip(-89.9, 89.9).ravel()
    hours, levels = np.arange(24.0), np.array([0.0, 100])
    dip = igrf_library.inclination(coeff_dir, _FIELD_YEAR, *places, 300.0, only_inc=True)
    modip = igrf_library.inc2modip(dip, places[1])
    ccir, _, *others = (x.astype(float) for x in iri.read_ccir_ursi_coeff(month, coeff_dir))
    bases = *iri.diurnal_functions(hours), *iri.set_gl_G(*places, modip)
    fo_f2, m3000, fo_es = iri.gamma(*bases, ccir, *others)
    with np.errstate(all="ignore"):
        fo_e, *_ = iri.gammaE(_FIELD_YEAR, month, hours, *places, levels)
        height, *_ = iri.hm_IRI(m3000, fo_e, fo_f2, modip, levels)
    values = np.stack([fo_f2, m3000, height, fo_e, fo_es], -1)
    return values.reshape(24, *north.shape, 2, -1).astype(np.float32)


def layers(points: Floats, month: int, utc_hour: Any, old_ssn: Any) -> Layers:
    """The hour and the sunspot number are broadcast against the points."""
    grid, (latitude, longitude) = _grid(month), sphere.degrees(points)
    places = np.broadcast_arrays(utc_hour % 24, (latitude + 90) / _ROW, (longitude + 180) / _COLUMN)
    sizes = 24, grid.shape[1] - 1, grid.shape[2] - 1
    firsts = [np.minimum(x.astype(int), size - 1) for x, size in zip(places, sizes, strict=True)]
    both: Any = 0
    for corner in np.ndindex(2, 2, 2):
        weight: Any = 1
        for x, first, step in zip(places, firsts, corner, strict=True):
            weight = weight * (x - first if step else 1 + first - x)
        if weight.any():
            hour, row, column = (first + step for first, step in zip(firsts, corner, strict=True))
            both = both + weight.astype(np.float32)[..., None, None] * grid[hour % 24, row, column]
    share = np.minimum(old_ssn, _SATURATED_SSN)[..., None] / 100
    found = both[..., 0, :] + share * (both[..., 1, :] - both[..., 0, :])
    return Layers(*np.moveaxis(found.clip([1, 1.8, 180, 0.3, 0], [30, 4.2, 550, 6, 20]), -1, 0))


def usual_ssn(year: float) -> float:
    """A rough smoothed sunspot number on today's scale, from the usual shape of a cycle."""
    start, peak = max((cycle for cycle in _CYCLES if cycle[0] <= year), default=_CYCLES[0])
    age = ((year - start) % 11 if start == _CYCLES[-1][0] or year < start else year - start) / 4
    return round(5 + (peak - 5) * age**3 / (math.exp(age**2) - 0.71) / 0.504)


def magnetic_latitude(points: Floats) -> Floats:
    return np.degrees(np.arcsin(sphere.dot(points, _MAGNETIC_POLE).clip(-1, 1)))
