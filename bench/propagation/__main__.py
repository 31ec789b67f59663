"""Measures beacon, doppler and echoes against known truth, and prints JSON."""

import argparse
import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from bench.propagation import limits
from bench.propagation.program import Program
from bench.propagation.speed import speed

Results = Iterator[tuple[str, Any]]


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


def _speed(program: Program, args: argparse.Namespace) -> Results:
    size = (20, 2_400_000, 120) if program.device == "cpu" else (200, 10_000_000, 300)
    yield from speed(program, *size).items()


def main() -> None:
    studies = {"beacon": _beacon, "doppler": _doppler, "echoes": _echoes, "speed": _speed}
    parser = argparse.ArgumentParser(prog="python3 -m bench.propagation", description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--iqflow", default="build/iqflow", help="the program")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--count", type=int, default=200, help="rows for each figure")
    parser.add_argument("--seed", type=int, default=100)
    args = parser.parse_args()
    results = studies[args.study](Program(args.iqflow, args.device), args)
    print(json.dumps(dict(results), indent=1))


if __name__ == "__main__":
    main()
