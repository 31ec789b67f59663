"""Scores `skim`, and prints lines of JSON. `threshold` and `speed` need WSJT-X's programs."""

import argparse
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from . import day, false_spots, real_air, threshold, wideband
from .program import Program
from .signals import MODES, random_signal

COUNTS = {
    "air": 0,
    "speed": 0,
    "threshold": 40,
    "noise": 10_000,
    "busy": 1000,
    "mixed": 1000,
    "wideband": 0,
    "day": 24,
}


def _of_mode(program: Program, folder: Path, mode: str, args: argparse.Namespace) -> Iterator[Any]:
    rng = np.random.default_rng(args.seed)
    if args.score == "air":
        yield real_air.score(program, args.slots, mode)
    elif args.score == "speed":
        yield real_air.seconds_a_slot(program, args.slots, mode)
    elif args.score == "noise":
        yield false_spots.in_noise(program, folder, mode, args.count, rng)
    elif args.score == "busy":
        yield false_spots.in_busy_slots(program, folder, mode, args.count, rng)
    else:
        for snr_db in args.snr or threshold.SNRS_DB[mode]:
            sent = [random_signal(mode, rng, snr_db) for _ in range(args.count)]
            yield {"snr_db": snr_db} | threshold.score(program, folder, mode, sent, rng)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.skim", description=__doc__)
    parser.add_argument("score", choices=COUNTS)
    parser.add_argument("--iqflow", type=Path, default=Path("build/iqflow"))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--skim", default="", help="its options, such as depth=1")
    parser.add_argument("--mode", nargs="+", choices=MODES, default=list(MODES))
    parser.add_argument("--count", type=int, help="signals at each SNR, slots, or hours")
    parser.add_argument("--snr", type=float, nargs="+", metavar="DB")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--slots", type=Path, default=Path("slots"), help="with MANIFEST.json")
    args = parser.parse_args()
    args.count = args.count or COUNTS[args.score]
    program, rng = Program(args.iqflow, args.device, args.skim), np.random.default_rng(args.seed)
    with tempfile.TemporaryDirectory() as name:
        if args.score == "wideband":
            print(json.dumps(wideband.score(program, Path(name), rng)))
        elif args.score == "mixed":
            print(json.dumps(false_spots.in_mixed_slots(program, Path(name), args.count, rng)))
        elif args.score == "day":
            print(json.dumps(day.score(program, Path(name), args.count, rng)))
        else:
            for mode in args.mode:
                for found in _of_mode(program, Path(name), mode, args):
                    print(json.dumps({"mode": mode} | found), flush=True)


if __name__ == "__main__":
    main()
