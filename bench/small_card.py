"""Runs the shipped pipelines and some heavy stages on a GPU that is held to a small card's limits.

Usage: python3 -m bench.small_card [--iqflow PROGRAM] [--card t2000]

It prints a line of JSON for each, and fails if one does not fit, or has a launch that is too long:
  memory_mib  the device memory that the run took
  launch_ms   the longest launch of one of iqflow's own kernels, and `kernel` its operation
  stage_ms    nearly the longest that a stage took for one block, which bounds the libraries' too
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bench.propagation import extremes
from bench.skim import scenes

# On an H100. A card that is 25 times slower then stays under the 2 s of Windows' watchdog.
LONGEST_LAUNCH_MS = 40

# skim gives each resident block the same work on any card, so a small one takes little longer.
LONGEST_SKIM_LAUNCH_MS = 200

CONFIGS = Path(__file__).resolve().parents[1] / "configs"


def _offsets(count: int, rate: float) -> str:
    return ",".join(f"{hz:.0f}" for hz in np.linspace(-0.4 * rate, 0.41 * rate, count))


# Each has its input's rate, and reads two blocks of noise.
HEAVY = {
    "fir": (10e6, "fir taps=long.npy method=direct"),
    "ddc": (10e6, f"ddc offset={_offsets(512, 10e6)} decim=100"),
    "resample": (10e6, "resample rate=7654321.5 atten=110"),
    "channelize": (10e6, "channelize channels=4096"),
    "spectrum": (10e6, "spectrum size=4194304"),
    "correlate": (10e6, "correlate template=long.npy"),
    "acquire": (16.368e6, "acquire code=gps-ca:1-32"),
    "classify": (10e6, "classify"),
    "survey": (10e6, "detect | classify"),
    "survey of HF": (64.8e6, "detect | classify"),
    "dcblock": (10e6, "dcblock | balance | blank"),
    "beacon": (1e5, f"beacon offset={_offsets(200, 1e5)}"),
    "wide beacon": (1e5, "beacon offset=20k width=5k"),
    "doppler": (1e4, f"doppler offset={_offsets(8, 1e4)}"),
    "echoes": (1e4, "echoes offset=1k"),
    "cancel": (2.4e6, "ddc offset=0,1k | cancel delays=16384 margin=1024 interval=2"),
    "ambiguity": (2.4e6, "ddc offset=0,1k | ambiguity delays=16384 interval=2"),
    "cfar": (2.4e6, "ddc offset=0,1k | ambiguity delays=1024 | cfar false_alarms=1e-2"),
    "sound": (2.4e6, "sound code=mseq:13 chip_rate=1M"),
}


def _runs(folder: Path) -> Iterator[tuple[str, list[str]]]:
    for path in sorted(CONFIGS.glob("*.yaml")):
        text = path.read_text()
        unheard = ["--set=speaker.path=sound.wav"] if "id: speaker" in text else []
        if "stages:" in text:
            yield path.name, ["-c", str(path), *unheard]
    rng = np.random.default_rng(1)
    rng.integers(-2000, 2000, 1 << 24, np.int16).tofile(folder / "noise.cs16")
    np.save(folder / "long.npy", rng.standard_normal(1 << 16) / 256)
    for name, (rate, chain) in HEAVY.items():
        yield name, ["noise.cs16", f"--rate={rate}", chain]
    (folder / "busy.yaml").write_text(json.dumps(scenes.busy_scene("ft8", 32, rng)))
    yield "skim", ["scene:busy.yaml", f"skim mode=ft8 dial={scenes.CENTRE_HZ}"]
    for name, case in extremes.CASES.items():
        case.samples(rng).astype(np.complex64).tofile(folder / "extreme.cf32")
        yield name, ["extreme.cf32", f"--rate={case.rate}", case.chain, *extremes.FLAGS]


def _measure(program: Path, card: str, folder: Path, words: list[str]) -> dict[str, Any]:
    log, report = folder / "launches", folder / "report.json"
    log.unlink(missing_ok=True)
    settings = {"IQFLOW_GPU_LIMITS": card, "IQFLOW_LAUNCH_LOG": str(log)}
    command = [str(program), "run", *words, "--device=cuda", "--overwrite", f"--report={report}"]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | settings, capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        return {"error": done.stderr.strip().splitlines()[-1]}
    records = json.loads(report.read_text())
    ms, kernel = max((float(ms), name) for name, ms in map(str.split, log.read_text().splitlines()))
    return {
        "memory_mib": round(records["run"]["device_bytes"] / 2**20),
        "launch_ms": ms,
        "kernel": kernel,
        "stage_ms": round(max(stage["time_ms"]["p99"] for stage in records["stages"]), 1),
    }


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m bench.small_card", description=__doc__)
    parser.add_argument("--iqflow", type=Path, default="build/iqflow", help="the program")
    parser.add_argument("--card", default="t2000", help="as IQFLOW_GPU_LIMITS names it")
    args = parser.parse_args()
    has_failed = False
    with tempfile.TemporaryDirectory() as scratch:
        for name, words in _runs(Path(scratch)):
            found = _measure(args.iqflow.resolve(), args.card, Path(scratch), words)
            print(json.dumps({"run": name} | found), flush=True)
            most_ms = LONGEST_SKIM_LAUNCH_MS if found.get("kernel") == "skim" else LONGEST_LAUNCH_MS
            has_failed |= "error" in found or found["launch_ms"] > most_ms
    return has_failed


if __name__ == "__main__":
    sys.exit(main())
