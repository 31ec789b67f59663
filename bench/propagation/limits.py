"""One measurement for each limit. The tests make a few trials of each, and the command many."""

from dataclasses import dataclass

import numpy as np

from bench.propagation import signals
from bench.propagation.program import MIDNIGHT, Program, Row, column
from bench.propagation.signals import Reals, amplitude

RATE = 4000
OFFSETS = (-1500, -600, 300, 1200)
ECHO_RATE = 2000
NCDXF_RATE = 400


def beacon_rows(
    program: Program, kind: str, snr_db: float, count: int, seed: int = 0
) -> tuple[list[Row], Reals]:
    """Rows of beacons anywhere within their search of ±100 Hz, and their true offsets."""
    rng = np.random.default_rng(seed)
    minutes = -(-count // len(OFFSETS))
    x = signals.noise(rng, minutes * 60 * RATE, RATE)
    truth = OFFSETS + rng.uniform(-50, 50, (minutes, len(OFFSETS))) * (1.9 if snr_db < -30 else 1)
    for (minute, _), hz in np.ndenumerate(truth if kind != "noise" else truth[:0]):
        sent = amplitude(snr_db) * signals.beacon_minute(rng, kind, RATE)
        signals.add(x, RATE, 60 * minute, sent, hz)
    keying = kind if kind in ("cw", "fsk", "pi4") else "carrier"
    chain = f"beacon offset={','.join(map(str, OFFSETS))} width=200 keying={keying}"
    return program.rows(x, RATE, chain, "--utc", MIDNIGHT), truth.ravel()


def level_errors(program: Program, kind: str, snr_db: float, count: int, seed: int = 0) -> Reals:
    """In dB. A beacon that is missed has an infinite error."""
    rows, _ = beacon_rows(program, kind, snr_db, count, seed)
    return np.nan_to_num(column(rows, "snr2500_db") - snr_db, nan=-np.inf, neginf=-np.inf)


def found_share(program: Program, kind: str, snr_db: float, count: int, seed: int = 0) -> float:
    rows, truth = beacon_rows(program, kind, snr_db, count, seed)
    return float(np.mean(np.abs(column(rows, "offset_hz") - truth) < 1))


def false_alarm_share(program: Program, count: int, seed: int = 0) -> float:
    return float(column(beacon_rows(program, "noise", 0, count, seed)[0], "detected").mean())


def ncdxf_rows(
    program: Program,
    snr_db: float,
    count: int,
    spread_hz: float = 0,
    spurs: tuple[tuple[float, float], ...] = (),
    seed: int = 0,
) -> tuple[list[Row], Reals]:
    """Slots with every beacon at 40 Hz, and the true SNR2500 of each 100 W dash as it faded.

    A spur is its hertz and its SNR2500.
    """
    rng, rate = np.random.default_rng(seed), NCDXF_RATE
    x, truth = signals.noise(rng, count * 10 * rate, rate), np.zeros(count)
    gain = signals.fading(rng, len(x), rate, spread_hz) if spread_hz else np.ones(len(x), complex)
    for slot, fade in enumerate(gain.reshape(count, -1)):
        sent = signals.ncdxf_slot(signals.NCDXF[slot % 18], rate)
        signals.add(x, rate, 10 * slot, amplitude(snr_db) * sent * fade, 40)
        dash = np.flatnonzero(sent == 1)[-rate:]
        truth[slot] = snr_db + 10 * np.log10(np.mean(np.abs(fade[dash]) ** 2))
    for hz, spur_db in spurs:
        signals.add(x, rate, 0, np.full(len(x), amplitude(spur_db)), hz)
    flags = "--utc", MIDNIGHT, "--freq=14.1M"
    return program.rows(x, rate, "beacon freq=14.1M keying=ncdxf", *flags), truth


def error_over_bound(program: Program, energy_db: float, count: int, seed: int = 0) -> float:
    """The rms error of 1 s rows over the Cramér-Rao bound, where C/N0 × T is `energy_db`."""
    rng = np.random.default_rng(seed)
    x, truth = signals.noise(rng, count * RATE, RATE), 500 + rng.uniform(-20, 20, count)
    for second, hz in enumerate(truth):
        signals.add(x, RATE, second, np.full(RATE, amplitude(energy_db - 10 * np.log10(2500))), hz)
    errors = column(program.rows(x, RATE, "doppler offset=500 width=50"), "offset_hz") - truth
    bound = np.sqrt(6 / 10 ** (energy_db / 10)) / (2 * np.pi)
    return float(np.sqrt(np.mean(errors**2)) / bound)


def w50_over_truth(
    program: Program, spread_hz: float, snr_db: float, drift: float = 0, seed: int = 0
) -> float:
    """The mean of 100 records of 120 s. The drift is in hertz a minute."""
    rng, rate = np.random.default_rng(seed), 200
    t = np.arange(120 * rate) / rate - 60
    sweep = amplitude(snr_db) * signals.turns(3 * t + drift / 60 * t**2 / 2)
    x = np.concatenate([sweep * signals.fading(rng, len(t), rate, spread_hz) for _ in range(100)])
    x += signals.noise(rng, len(x), rate)
    rows = program.rows(x, rate, "doppler width=60 interval=120s")
    return float(column(rows, "w50_hz").mean() / (0.6745 * spread_hz))


@dataclass
class EchoScore:
    kept: float
    false: int
    onset_errors_s: Reals
    rows: list[Row]


def score_echoes(
    program: Program, hours: float, pings: int, busy: bool, decays: bool = False, seed: int = 0
) -> EchoScore:
    """100 ms pings at a peak SNR2500 of 0 dB. A busy hour has 12 aircraft and 200 impulses."""
    rng, rate, seconds = np.random.default_rng(seed), ECHO_RATE, round(3600 * hours)
    x = signals.noise(rng, seconds * rate, rate)
    onsets = (np.arange(pings) + rng.uniform(0.1, 0.9, pings)) * seconds / max(pings, 1)
    for onset in onsets:
        shape = amplitude(0) * signals.ping(rate, 0.1, decays)
        signals.add(x, rate, onset, shape, rng.uniform(-200, 200))
    for start in rng.uniform(0, seconds - 60, round(12 * hours * busy)):
        shape, hz = signals.aircraft(rng, rate)
        signals.add(x, rate, start, amplitude(rng.uniform(-12, 15)) * shape, hz)
    for at in rng.integers(len(x) - 4, size=round(200 * hours * busy)):
        x[at : at + rng.integers(1, 5)] += amplitude(rng.uniform(25, 55))
    rows = program.rows(x, rate, "echoes")
    counted = [row for row in rows if not busy or row["kind"].endswith("dense")]
    errors = column(counted, "time_s")[:, None] - onsets
    near = np.abs(errors) < 0.2
    kept = float(near.any(axis=0).sum() / max(pings, 1))
    return EchoScore(kept, len(counted) - int(near.any(axis=0).sum()), errors[near], rows)
