"""Great circles and the sun, for many points at once. A point is a unit vector on the last axis."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
EARTH_KM = 6371.0


def point(latitude: ArrayLike, longitude: ArrayLike) -> Floats:
    north, east = np.broadcast_arrays(np.radians(latitude), np.radians(longitude))
    return np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], -1)


def degrees(points: Floats) -> tuple[Floats, Floats]:
    """Latitude and longitude."""
    x, y, z = np.moveaxis(points, -1, 0)
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))


def dot(a: Floats, b: Floats) -> Floats:
    return np.einsum("...i,...i", a, b)


class Paths(NamedTuple):
    start: Floats
    heading: Floats  # A unit vector at right angles to the start.
    km: Floats

    def at(self, km: Floats) -> Floats:
        """`km` has one more axis than the paths."""
        angle = km[..., None] / EARTH_KM
        return self.start[..., None, :] * np.cos(angle) + self.heading[..., None, :] * np.sin(angle)

    @property
    def bearing(self) -> Floats:
        latitude, longitude = degrees(self.start)
        north, east = point(latitude + 90, longitude), point(0, longitude + 90)
        return np.degrees(np.arctan2(dot(self.heading, east), dot(self.heading, north))) % 360


def paths(start: Floats, end: Floats, long_way: ArrayLike = False) -> Paths:
    """Between a place and itself or its antipode, the path leads north."""
    start, end = np.broadcast_arrays(start, end)
    latitude, longitude = degrees(start)
    across = end - start * dot(start, end)[..., None] + 1e-12 * point(latitude + 90, longitude)
    sine = np.linalg.norm(across, axis=-1)
    angle = np.arctan2(sine, dot(start, end))
    heading = across / np.where(long_way, -sine, sine)[..., None]
    return Paths(start, heading, EARTH_KM * np.where(long_way, 2 * np.pi - angle, angle))


def sun(day_of_year: Any, utc_hour: Any) -> Floats:
    """The point under it, to half a degree."""
    season = 2 * np.pi * (np.asarray(day_of_year) - 80) / 365.24
    along = season + 0.0334 * (np.sin(season + 1.33) - np.sin(1.33))  # The orbit is an ellipse.
    fast_minutes = 9.87 * np.sin(2 * season) - 7.53 * np.cos(season) - 1.5 * np.sin(season)
    declination = np.degrees(np.arcsin(np.sin(np.radians(23.44)) * np.sin(along)))
    return point(declination, 180 - 15 * (utc_hour + fast_minutes / 60))
