"""Measures the propagation stages and tdoa against known truth, and prints JSON."""

import argparse
import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, SupportsFloat

import numpy as np

from bench.propagation import channel, limits, sound, tdoa
from bench.propagation.multipath import SHIFTS_HZ
from bench.propagation.program import Program, column
from bench.propagation.speed import speed

Results = Iterator[tuple[str, Any]]


def _rounded(value: SupportsFloat) -> float:
    return float(f"{float(value):.3g}")


def _beacon(program: Program, args: argparse.Namespace) -> Results:
    for kind in ("carrier", "cw", "fsk", "pi4", "drift", "spread0.2", "spread2", "spread20"):
        for snr_db in (-20, -10, 10):
            errors = np.abs(limits.level_errors(program, kind, snr_db, args.count, args.seed))
            yield f"{kind} at {snr_db} dB: 95 % within", round(np.quantile(errors, 0.95), 2)
    for kind in ("carrier", "drift"):
        for snr_db in (-32, -34):
            found = limits.found_share(program, kind, snr_db, args.count, args.seed)
            yield f"{kind} at {snr_db} dB: found", found
    shares = [limits.false_alarm_share(program, args.count, args.seed + n) for n in range(10)]
    yield "false alarms", np.mean(shares)


def _ncdxf(program: Program, args: argparse.Namespace) -> Results:
    for name, spread_hz, spurs in (
        ("steady", 0, ()),
        ("fading", 0.3, ()),
        ("over a spur", 0, ((40, 20),)),
    ):
        for snr_db in (10, 0, -10):
            rows, truth = limits.ncdxf_rows(
                program, snr_db, args.count, spread_hz, spurs, args.seed
            )
            errors = column(rows, "snr2500_db") - truth
            figures = {"found": np.isfinite(errors).mean(), "mean": np.nanmean(errors)}
            figures["95 % within"] = np.nanquantile(np.abs(errors), 0.95)
            yield f"{name} at {snr_db} dB", {key: _rounded(v) for key, v in figures.items()}
    for spur_db in (-36, -33, -30, -27, -20, -10, 20, 60):
        spur = ((40.3, spur_db),)
        rows, _ = limits.ncdxf_rows(program, -np.inf, args.count, 0, spur, args.seed)
        yield f"a spur alone at {spur_db} dB: detected", column(rows, "detected").mean()


def _doppler(program: Program, args: argparse.Namespace) -> Results:
    for energy_db in (17, 24, 34, 44):
        ratio = limits.error_over_bound(program, energy_db, 10 * args.count, args.seed)
        yield f"error over the bound at {energy_db} dB", round(ratio, 3)
    for spread_hz in (0.1, 0.5, 2, 10):
        for snr_db, drift in ((-20, 0), (-20, 3), (0, 0)):
            ratio = limits.w50_over_truth(program, spread_hz, snr_db, drift, args.seed)
            yield f"w50 over truth: {spread_hz} Hz, {snr_db} dB, {drift} Hz/min", round(ratio, 3)


def _echoes(program: Program, args: argparse.Namespace) -> Results:
    for name, pings, busy in (("noise", 0, False), ("quiet", 200, False), ("busy", 200, True)):
        hours = [
            limits.score_echoes(program, 1, pings, busy, decays=n % 2 == 1, seed=args.seed + n)
            for n in range(args.count // 20)
        ]
        errors = np.abs(np.concatenate([[0], *(hour.onset_errors_s for hour in hours)]))
        yield f"{name}: false in each hour", [hour.false for hour in hours]
        yield f"{name}: least kept", min(hour.kept for hour in hours)
        yield f"{name}: onset error, 99 % and worst", list(np.quantile(errors, [0.99, 1]).round(4))


def _tdoa(program: Program, args: argparse.Namespace) -> Results:
    cases = [tdoa.Case(30_000, snr_db, 5000) for snr_db in (20, 0, -8, -10)]
    cases += [tdoa.Case(30_000, -15, 1), tdoa.Case(30_000, 0, 37, 60), tdoa.Case(1000, 0, 37)]
    for n, case in enumerate(cases):
        score = tdoa.score(program, case, args.count, args.seed + n)
        errors, stated = 1e6 * score.errors_s, 1e6 * score.uncertainties_s
        figures = {"found": _rounded(len(errors) / args.count), "ambiguous": score.ambiguous}
        if len(errors):
            figures["rms error, us"] = _rounded(np.sqrt(np.mean(errors**2)))
            figures["rms uncertainty, us"] = _rounded(np.sqrt(np.mean(stated**2)))
            figures["within twice the uncertainty"] = _rounded(np.mean(abs(errors) <= 2 * stated))
        name = f"{case.width_hz} Hz wide at {case.snr_db} dB, within {case.offset_within_hz} Hz"
        yield name + (", with a carrier" if case.carrier_db > 0 else ""), figures
    pairs = 10 * args.count
    yield f"delays from {pairs} unrelated pairs", tdoa.false_delays(program, pairs, args.seed)


def _sound(program: Program, args: argparse.Namespace) -> Results:
    cases = {f"{snr_db} dB": (snr_db, SHIFTS_HZ, 0.0) for snr_db in (19, 0.5, -10)}
    cases["0.5 dB, no shifts"] = (0.5, 0 * SHIFTS_HZ, 0)
    cases |= {
        f"{snr_db} dB, clock {ppm} ppm off": (snr_db, SHIFTS_HZ, ppm)
        for snr_db, ppm in ((19, 1), (19, -50), (-10, 50))
    }
    runs = -(-args.count // 5)
    for n, (name, (snr_db, shifts_hz, ppm)) in enumerate(cases.items()):
        found = sound.soundings(program, snr_db, runs, args.seed + n, shifts_hz, ppm)
        yield f"{name}: range_db", _rounded(np.mean([s.spread["range_db"] for s in found]))
        yield f"{name}: runs flagged", sum(s.spread["flags"] != "" for s in found)
        yield f"{name}: runs by their paths", Counter(len(s.paths) for s in found)
        yield f"{name}: worst", {k: _rounded(e) for k, e in sound.worst_errors(found).items()}


def _channel(program: Program, args: argparse.Namespace) -> Results:
    count, seed = 20 * args.count * channel.RATE, f"seed={args.seed}"
    with tempfile.TemporaryDirectory() as folder:
        through = channel.Through(program.run, Path(folder))
        for kind in (complex, float):
            density = channel.densities(through(np.zeros(count, kind), f"density=-70 {seed}"))
            error_db = 10 * np.log10(density.mean()) + 70
            yield f"error of the noise density, dB: {kind.__name__}", _rounded(error_db)
        fade = through(np.ones(count, complex), f"spreads=10 {seed}")
        low, _, high = channel.doppler_quartiles(fade, 4096)
        yield "w50 over the spread", _rounded((high - low) / 10)
        yield "time 20 dB under the mean, %", _rounded(100 * channel.share_under_mean(fade, 20))
        paths = channel.two_paths(through, f"delays=0,1ms spreads=10 {seed}", 1, count // 2)
        yield "correlation of two paths", _rounded(channel.likeness(*paths))
        errors = [channel.delay_error(through, 2 + n / 20, 85) for n in range(1, 20)]
        yield "error of a fractional delay", _rounded(max(errors))
        for drift in ("0", "-12.3"):
            error = channel.phase_error_after_a_day(through, drift)
            yield f"phase error after a day at {drift} Hz/s, rad", _rounded(error)


def _speed(program: Program, args: argparse.Namespace) -> Results:
    size = (20, 2_400_000, 120) if program.device == "cpu" else (200, 10_000_000, 300)
    yield from speed(program, *size).items()


def main() -> None:
    studies = {
        "beacon": _beacon,
        "ncdxf": _ncdxf,
        "doppler": _doppler,
        "echoes": _echoes,
        "tdoa": _tdoa,
        "sound": _sound,
        "channel": _channel,
        "speed": _speed,
    }
    parser = argparse.ArgumentParser(prog="python3 -m bench.propagation", description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--iqflow", default="build/iqflow", help="the program")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--count", type=int, default=200, help="scales the trials of each figure")
    parser.add_argument("--seed", type=int, default=100)
    args = parser.parse_args()
    results = studies[args.study](Program(args.iqflow, args.device), args)
    print(json.dumps(dict(results), indent=1))


if __name__ == "__main__":
    main()
