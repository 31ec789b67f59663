"""The loss of a VHF or microwave path by the Longley-Rice model (ITM 1.2.2), from itmlogic."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from itmlogic.lrprop import lrprop
from itmlogic.preparatory_subroutines.qlra import qlra
from itmlogic.preparatory_subroutines.qlrpfl import qlrpfl
from itmlogic.preparatory_subroutines.qlrps import qlrps
from itmlogic.statistics.avar import avar
from scipy.special import ndtri

from .sphere import Floats

ROUGHNESS_M = 90  # The model's average terrain.
CLIMATES = (
    "equatorial",
    "continental-subtropical",
    "maritime-subtropical",
    "desert",
    "continental",
    "maritime",
    "sea",
)

_REFRACTIVITY = 301  # Which gives the earth 4/3 of its radius.
_GROUND = 15, 0.005  # Permittivity, and conductivity in S/m.
_ONE_PLACE = 13  # The variability of one path in time, without that between places.


class Profile(NamedTuple):
    """The ground's height above the sea, from the first end to the second."""

    km: Floats
    metres: Floats


class Path(NamedTuple):
    km: float
    mhz: float
    heights_m: tuple[float, float]  # Of the antennas, above the ground.
    profile: Profile | None = None
    climate: str = "continental"

    def outside(self) -> str:
        """Why the model does not hold, if it does not."""
        for value, low, high, unit in (
            (self.mhz, 20, 20_000, "MHz"),
            (self.km, 1, 2000, "km"),
            *((height, 0.5, 3000, "m of antenna height") for height in self.heights_m),
        ):
            if not low <= value <= high:
                given = f"{value:.5g} {unit.split()[0]}"
                return f"ITM holds from {low:g} to {high:g} {unit}, and this path has {given}"
        return ""


def loss_db(path: Path, percents: Sequence[float] | Floats) -> Floats:
    """The basic loss that is not exceeded for these shares of the time, polarised horizontally."""
    state: dict[str, Any] = {"hg": list(path.heights_m), "dh": ROUGHNESS_M, "kwx": 0, "lvar": 5}
    state |= {"mdvarx": _ONE_PLACE, "klimx": CLIMATES.index(path.climate) + 1}
    air = qlrps(path.mhz, 0, _REFRACTIVITY, 0, *_GROUND)
    state |= zip(("wn", "gme", "ens", "zgnd"), air, strict=True)
    if path.profile:
        km, metres = path.profile
        steps = int(np.clip(2 * len(km), 200, 4000))
        heights = np.interp(np.linspace(km[0], km[-1], steps + 1), km, metres)
        state = qlrpfl(state | {"pfl": [steps, 1e3 * path.km / steps, *heights.tolist()]})
    else:
        state = lrprop(1e3 * path.km, qlra([1, 1], state))
    free_db = 32.45 + 20 * math.log10(path.mhz * path.km)
    return np.array([free_db + avar(-ndtri(p / 100), 0, 0, state)[0] for p in percents])
