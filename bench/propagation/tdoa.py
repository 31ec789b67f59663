"""How often tdoa finds a delay, how far off it is, and whether its uncertainty says so."""

from dataclasses import dataclass

import numpy as np

from bench.propagation.air import RATE, Air, tone, white
from bench.propagation.program import Program, column
from bench.propagation.signals import Reals

WIDE_RATE = 48_000


@dataclass(frozen=True)
class Case:
    width_hz: int
    snr_db: float
    offset_within_hz: float
    carrier_db: float = -np.inf  # over the signal, and at one frequency in both, as a spur is


@dataclass
class Score:
    """Of the trials that gave a delay."""

    errors_s: Reals
    uncertainties_s: Reals
    ambiguous: int


def score(program: Program, case: Case, count: int, seed: int = 0) -> Score:
    """Pairs of 1 s, with delays within ±5 ms."""
    rng, rows = np.random.default_rng(seed), []
    for _ in range(count):
        air = Air(case.width_hz, seed=int(rng.integers(2**63)))
        delay, higher_hz, carrier_hz = rng.uniform(-1, 1, 3) * np.array(
            [5e-3, case.offset_within_hz, case.width_hz / 2]
        )
        carrier = 10 ** (case.carrier_db / 20) * tone(carrier_hz, WIDE_RATE, WIDE_RATE)
        a = air.heard(delay, rate=WIDE_RATE, higher_hz=higher_hz, snr_db=case.snr_db)
        b = air.heard(rate=WIDE_RATE, snr_db=case.snr_db)
        if found := program.tdoa(a + carrier, b + carrier, WIDE_RATE):
            rows.append(found | {"error_s": found["delay_s"] - delay})
    ambiguous = sum(row["ambiguous"] for row in rows)
    return Score(column(rows, "error_s"), column(rows, "uncertainty_s"), ambiguous)


def false_delays(program: Program, count: int, seed: int = 0) -> int:
    """How many pairs of unrelated noise, 4000 samples each, give a delay."""
    rng = np.random.default_rng(seed)
    found = (program.tdoa(white(rng, 4000), white(rng, 4000), RATE) for _ in range(count))
    return sum(row is not None for row in found)
