"""How far sound's figures are from the truth of the test channel."""

from dataclasses import dataclass

import numpy as np

from bench.propagation.multipath import (
    CHIP_RATE,
    DELAYS,
    GAINS_DB,
    LEVEL_DBFS,
    SHIFTS_HZ,
    coherence_hz,
    moments,
    receive,
)
from bench.propagation.program import Program, Row, column
from bench.propagation.signals import Reals

RATES = (2_000_000, 2_048_000, 2_400_000, 2_500_000)


@dataclass
class Sounding:
    """What `give=spread` and `give=paths` say of one interval, and what differs between runs."""

    spread: Row
    paths: list[Row]
    carrier_hz: float
    shifts_hz: Reals

    def errors(self) -> dict[str, float]:
        """Those of single paths are the worst path's, and need the true number of paths."""
        powers = 10 ** (GAINS_DB / 10)
        spreads = {
            "delay_spread_s": np.sqrt(moments(DELAYS, powers)[1]) / CHIP_RATE,
            "coherence90_hz": coherence_hz(DELAYS, powers, 0.9),
            "doppler_spread_hz": 2 * np.sqrt(moments(self.shifts_hz, powers)[1]),
        }
        errors = {
            f"{name}, %": 100 * (self.spread[name] / truth - 1)
            for name, truth in spreads.items()
            if truth > 0
        }
        errors["carrier, Hz"] = self.spread["carrier_hz"] - self.carrier_hz
        if len(self.paths) == len(DELAYS):
            errors["delay, chips"] = column(self.paths, "delay_s") * CHIP_RATE - DELAYS
            errors["power, dB"] = column(self.paths, "power_dbfs") - LEVEL_DBFS - GAINS_DB
            errors["shift, Hz"] = column(self.paths, "doppler_hz") - self.shifts_hz
        return {name: float(np.max(np.abs(error))) for name, error in errors.items()}


def soundings(
    program: Program,
    snr_db: float,
    count: int,
    seed: int = 0,
    shifts_hz: Reals = SHIFTS_HZ,
    clock_ppm: float = 0,
) -> list[Sounding]:
    """Carriers are within ±4.8 kHz. The transmitter's chip clock is `clock_ppm` fast."""
    rng, found = np.random.default_rng(seed), []
    chain = f"sound chip_rate={CHIP_RATE}"
    for n in range(count):
        rate, carrier_hz = RATES[n % len(RATES)], rng.uniform(-4800, 4800)
        paths = (DELAYS, GAINS_DB, shifts_hz)
        key = int(rng.integers(2**63))
        x, _ = receive(key, carrier_hz, paths, rate=rate, snr_db=snr_db, clock_ppm=clock_ppm)
        (spread,), rows = (program.rows(x, rate, f"{chain} give={g}") for g in ("spread", "paths"))
        found.append(Sounding(spread, rows, carrier_hz, shifts_hz))
    return found


def worst_errors(found: list[Sounding]) -> dict[str, float]:
    worst: dict[str, float] = {}
    for sounding in found:
        worst |= {name: max(e, worst.get(name, 0)) for name, e in sounding.errors().items()}
    return worst
