"""The monthly median field of a sky wave, and the chance of a contact.

The field is the sum of the powers of three F2 modes, an E mode and a sporadic-E mode. Each has its
free-space field, less absorption, a loss above its MUF, and a loss towards the auroral zone.
`python3 -m bench.hf_paths` fits the terms and scores them.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from . import ionosphere, sphere
from .sphere import EARTH_KM, Floats

LOWEST_MHZ, HIGHEST_MHZ = 1.6, 30.0

# The SNR in 2500 Hz that each mode needs.
NEEDED_DB = {"ft8": -20, "ft4": -16.5, "wspr": -28, "cw": -8, "ssb": 8}

# ITU-R P.372's man-made noise figure at 1 MHz, and its fall in a decade.
NOISE = {
    "city": (76.8, 27.7),
    "residential": (72.5, 27.7),
    "rural": (67.2, 27.7),
    "quiet": (53.6, 28.6),
}

_DB = 10 / np.log(10)
_E_KM = 110
_LONGEST_F2_HOP_KM, _LONGEST_E_HOP_KM = 4000, 2000
_LAG_H = 0.3  # Of the D region behind the sun.


class Terms(NamedTuple):
    """Those named `far` apply in full beyond about 7000 km, where a wave skips some of its hops.

    The defaults are the usual values of the textbooks, from which the fit starts.
    """

    excess_db: float = 9
    far_excess_db: float = 0
    focusing: float = 1  # Of what a sphere gives.
    absorption: float = 677  # dB MHz², of a vertical hop under the sun.
    absorption_mhz: float = 1.2  # Stands for the gyrofrequency and the collisions.
    absorption_a_spot: float = 0.0067
    winter_anomaly: float = 0.5
    far_absorption: float = 0  # A logarithm.
    auroral_db: float = 2  # A hop, at 10 MHz.
    knee: float = 1  # The share of the MUF at which the loss starts.
    over_db: float = 36  # At twice the MUF.
    over_power: float = 0.5
    over_long_hop: float = 0  # A logarithm, as the next two are.
    far_over: float = 0
    far_muf: float = 0
    screening_db: float = 20
    e_db: float = 0
    e_over_db: float = 46
    es_db: float = 20
    es_over_db: float = 12


# fmt: off
FITTED = Terms(9.36, 14.5, 1.13, 611, 2.43, 0.00572, 1.0, -0.607, 1.76, 0.888,
               37.6, 0.579, 0.998, -0.855, 0.174, 16.1, 3.67, 64.1, 34.0, 9.73)
# fmt: on


class Mode(NamedTuple):
    hops: Floats
    free_dbuv: Floats  # For 1 kW EIRP.
    secant: Floats  # Of its angle of incidence on the E region.
    muf: Floats


class Sky(NamedTuple):
    """All that does not depend on the frequency."""

    km: Floats
    old_ssn: Floats
    f2: list[Mode]
    e: Mode
    es_muf: Floats
    screening_mhz: Floats  # The highest foE of the path.
    sunlight: Floats  # These three are means along the path.
    winter_sunlight: Floats
    polar: Floats

    @property
    def muf(self) -> Floats:
        """The basic MUF, which half of the days exceed."""
        return np.maximum(self.f2[0].muf, np.where(self.e.hops <= 2, self.e.muf, 0))


def _secant(elevation: Floats, height_km: float) -> Floats:
    return 1 / np.sqrt(1 - (EARTH_KM * np.cos(elevation) / (EARTH_KM + height_km)) ** 2)


def _elevation(hop_km: Floats, height_km: Any) -> Floats:
    half = hop_km / 2 / EARTH_KM
    rise = np.arctan2(np.cos(half) - EARTH_KM / (EARTH_KM + height_km), np.sin(half))
    return np.maximum(rise, 0.03)


def _mode(km: Floats, hops: Floats, height_km: Any, muf: Floats) -> Mode:
    chord = 2 * np.sin(km / hops / 4 / EARTH_KM) * np.sqrt(EARTH_KM * (EARTH_KM + height_km))
    free_dbuv = 104.8 - 20 * np.log10(2 * hops * np.hypot(height_km, chord))
    return Mode(hops, free_dbuv, _secant(_elevation(km / hops, height_km), _E_KM), muf)


def _f2_mode(km: Floats, hops: Floats, layers: ionosphere.Layers) -> Mode:
    """The ends of a path matter most, since a wave can pass over a poor middle."""
    hop_km = (km / hops)[..., None]
    slant = (_secant(_elevation(hop_km, 300), 300) - 1) / 2.28  # 1 for a hop of 3000 km.
    half_gyro_mhz = 0.6 * (1 - hop_km / _LONGEST_F2_HOP_KM)
    mufs = layers.fo_f2 * (1 + (layers.m3000 - 1) * slant) + half_gyro_mhz
    muf = np.minimum(mufs[..., 0], mufs[..., -1]) ** 0.7 * mufs.min(-1) ** 0.3
    return _mode(km, hops, layers.height_f2.mean(-1), muf)


def sky(paths: sphere.Paths, month: int, utc_hour: Any, old_ssn: Any) -> Sky:
    """The hour and the sunspot number are broadcast against the paths."""
    km, hour, ssn = paths.km, np.asarray(utc_hour, float), np.asarray(old_ssn, float)
    edge = np.minimum(km / 2, 1500)[..., None]
    reflections = paths.at(edge + (km[..., None] - 2 * edge) * np.linspace(0, 1, 7))
    layers = ionosphere.layers(reflections, month, hour[..., None], ssn[..., None])
    fewest = np.maximum(np.ceil(km / _LONGEST_F2_HOP_KM), 1)
    e = _mode(km, np.maximum(np.ceil(km / _LONGEST_E_HOP_KM), 1), _E_KM, layers.fo_e.min(-1))

    along, day = paths.at(km[..., None] * (np.arange(16) + 0.5) / 16), 30.44 * month - 15
    zenith = np.arccos(sphere.dot(along, sphere.sun(day, hour - _LAG_H)[..., None, :]).clip(-1, 1))
    sunlight = np.cos(0.881 * zenith).clip(0) ** 1.3
    latitude = sphere.degrees(along)[0]
    winter = (np.cos(2 * np.pi * (day - 5) / 365) * np.sign(latitude)).clip(0)
    anomaly = winter * np.exp(-(((abs(latitude) - 55) / 15) ** 2))
    polar = 1 / (1 + np.exp((55 - abs(ionosphere.magnetic_latitude(along))) / 3))
    return Sky(
        km,
        ssn,
        [_f2_mode(km, fewest + more, layers) for more in range(3)],
        e._replace(muf=e.muf * e.secant),
        (layers.fo_es.min(-1) + 0.3) * e.secant,
        layers.fo_e.max(-1),
        sunlight.mean(-1),
        (sunlight * anomaly).mean(-1),
        polar.mean(-1),
    )


def _soft_excess(x: Floats, width: float) -> Floats:
    return width * np.logaddexp(0, x / width)


def field_dbuv(s: Sky, mhz: Any, t: Terms = FITTED) -> Floats:
    """In dB over 1 µV/m, for 1 kW EIRP."""
    far = s.km**3 / (s.km**3 + 7000**3)
    ionised = (s.sunlight + t.winter_anomaly * s.winter_sunlight) * (
        1 + t.absorption_a_spot * s.old_ssn
    )
    absorption = t.absorption * ionised * np.exp(t.far_absorption * far)
    auroral = t.auroral_db * s.polar * (10 + t.absorption_mhz) ** 2

    def absorbed(mode: Mode) -> Floats:
        loss = mode.hops * (mode.secant * absorption + auroral) / (mhz + t.absorption_mhz) ** 2
        return mode.free_dbuv - loss

    def over(ratio: Floats) -> Floats:
        return _soft_excess(ratio, 0.035) ** t.over_power

    fields = []
    for mode in s.f2:
        steepness = t.over_long_hop * s.km / mode.hops / _LONGEST_F2_HOP_KM + t.far_over * far
        above = over(mhz / mode.muf * np.exp(-t.far_muf * far) - t.knee) * np.exp(steepness)
        screened = (1 - far) * _soft_excess(1 - mhz / (s.screening_mhz * mode.secant), 0.05)
        fields.append(absorbed(mode) - t.over_db * above - t.screening_db * screened)
    low = absorbed(s.e) - 3 * (s.e.hops - 1) ** 2
    fields.append(low - t.e_db - t.e_over_db * over(mhz / s.e.muf - 1))
    fields.append(low - t.es_db - t.es_over_db * s.e.hops * mhz / s.es_muf)

    focus_db = -10 * np.log10(np.maximum(abs(np.sinc(s.km / EARTH_KM / np.pi)), 0.03))
    total = _DB * np.logaddexp.reduce(np.array(np.broadcast_arrays(*fields)) / _DB)
    return total + t.focusing * focus_db - t.excess_db - t.far_excess_db * far


class Link(NamedTuple):
    """Both antennas are taken as isotropic."""

    watts: float = 100
    mode: str = "ft8"
    noise: str = "rural"


def link_field_dbuv(s: Sky, mhz: Any, link: Link) -> Floats:
    """The median field with this link's power."""
    return field_dbuv(s, mhz) + 10 * np.log10(link.watts / 1000)


def snr_db(s: Sky, mhz: Any, link: Link) -> Floats:
    """The median in 2500 Hz, over man-made and galactic noise."""
    decades, (figure_db, fall_db) = np.log10(mhz), NOISE[link.noise]
    noise_db = _DB * np.logaddexp((figure_db - fall_db * decades) / _DB, (52 - 23 * decades) / _DB)
    signal_dbw = link_field_dbuv(s, mhz, link) - 20 * decades - 107.2
    return signal_dbw - (noise_db - 204 + 10 * np.log10(2500))


def chance(s: Sky, mhz: Any, link: Link) -> Floats:
    """The share of the month's days. The measurements hold only signals that could be measured, so
    the fitted field is too hopeful far above the MUF, and a second factor allows for that."""
    strong_enough = ndtr((snr_db(s, mhz, link) - NEEDED_DB[link.mode]) / 11)
    return strong_enough * ndtr(np.log(1.25 * s.muf / mhz) / 0.2)
