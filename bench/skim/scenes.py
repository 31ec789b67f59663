"""Busy bands from iqflow's own scene generator, which knows every message that it sent."""

import json
import subprocess
from pathlib import Path
from typing import Any

from .signals import MODES

RATE = 12_000
CENTRE_HZ = 14_000_000

# The signals of a busy slot, and the range of their SNRs. The weakest cannot be decoded.
BUSY = {"ft8": (25, (-27, 10)), "ft4": (15, (-24, 10)), "wspr": (15, (-38, -5))}


def busy_scene(mode: str, slots: int, rng: Any, signals: int | None = None) -> Any:
    """Its dial is its centre. Each signal keeps its place, and sends a new message every slot."""
    m, (count, snr_db) = MODES[mode], BUSY[mode]
    return {
        "rate": RATE,
        "freq": CENTRE_HZ,
        "duration": slots * m.slot_s,
        "seed": int(rng.integers(2**40)),
        "signals": [
            {
                "type": mode,
                "offset": round(rng.uniform(*m.audio_hz), 2),
                "start": round(max(m.start_s + rng.uniform(*m.dt_s), 0), 3),
                "period": m.slot_s,
                "snr": round(rng.uniform(*snr_db), 1),
                "wander": round(rng.exponential(0.01 * RATE / m.symbol), 3),
                "wander_period": round(rng.uniform(0.3, 1) * m.slot_s, 1),
            }
            for _ in range(count if signals is None else signals)
        ],
    }


def generate(program: Path, scene: Any, recording: Path) -> set[str]:
    """Writes a SigMF recording, and gives its messages."""
    path = recording.with_suffix(".yaml")
    path.write_text(json.dumps(scene))
    command = [str(program), "generate", str(path), "-o", str(recording), "--overwrite", "--quiet"]
    subprocess.run(command, check=True)
    return {note["iqflow:message"] for note in json.loads(recording.read_text())["annotations"]}
