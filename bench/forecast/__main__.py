"""Scores the forecast on generated logs, or times the report on a year of them. It prints JSON."""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from iqflow.report import chance_section, links, logs, options, scores, spots
from iqflow.tables.table import Reading

from . import sky

SPOTS_A_YEAR = 10_000_000


def skill(folder: Path, seed: int) -> dict[str, Any]:
    sky.write(folder, 60, 60 * SPOTS_A_YEAR // 365, np.random.default_rng(seed))
    given, reading = options.parse([str(folder), "--locator", sky.HOME]), Reading()
    found = spots.read(logs.find(folder, [], reading), logs.Selection(), None, reading)
    outlook = found and chance_section.make(
        links.of_spots(found, given.locator), given, pd.DataFrame()
    )
    assert outlook
    brier, bins = outlook.scores.brier, outlook.scores.reliability
    return {
        "brier": dict(zip(scores.METHODS, brier.round(4).tolist(), strict=True)),
        "gain_percent": dict(
            zip(scores.METHODS[1:], (100 - 100 * brier[0] / brier[1:]).round(1), strict=True)
        ),
        "worst_bin_points": round(100 * (bins["stated"] - bins["happened"]).abs().max(), 1),
    }


def year(folder: Path, seed: int) -> dict[str, Any]:
    sky.write(folder, 365, SPOTS_A_YEAR, np.random.default_rng(seed), noise_s=15)
    start = time.monotonic()
    words = ["iqflow.report", folder, "--locator", sky.HOME, "-o", folder / "report"]
    subprocess.check_output([sys.executable, "-m", *map(str, words)])
    peak_kib = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return {"seconds": round(time.monotonic() - start, 1), "gb": round(peak_kib * 1024 / 1e9, 2)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.forecast", description=__doc__)
    parser.add_argument("score", choices=["skill", "year"])
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps({"skill": skill, "year": year}[args.score](Path(folder), args.seed)))


if __name__ == "__main__":
    main()
