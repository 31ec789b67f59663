"""The memory that a run holds through many hours of all three modes."""

import json
import re
import subprocess
from pathlib import Path
from typing import Any

from .program import Program
from .scenes import CENTRE_HZ, busy_scene
from .signals import MODES


def score(program: Program, folder: Path, hours: int, rng: Any) -> Any:
    """Every message has new calls, which is the worst case for the book of them."""
    scenes = [busy_scene(name, round(3600 * hours / m.slot_s), rng, 3) for name, m in MODES.items()]
    signals = [signal for scene in scenes for signal in scene["signals"]]
    scene = scenes[0] | {"signals": signals, "utc": "2026-03-01T12:00:00Z"}
    (folder / "day.yaml").write_text(json.dumps(scene))
    outputs = ["-o", "-", "-o", f"daily:{folder}/logs", "-o", folder / "ALL.TXT"]
    command = program.command(f"scene:{folder}/day.yaml", f"dial={CENTRE_HZ}", *outputs)
    resident_kib: list[int] = []
    spots = 0
    with subprocess.Popen(command, stdout=subprocess.PIPE, pipesize=4096) as run:
        assert run.stdout
        for line in run.stdout:
            spots += 1
            if json.loads(line)["time_s"] >= 3600 * len(resident_kib) + 1800:
                status = Path(f"/proc/{run.pid}/status").read_text()
                resident_kib += map(int, re.findall(r"VmRSS:\s*(\d+)", status))
    if run.returncode != 0:
        raise RuntimeError(f"iqflow ended with {run.returncode}")
    return {"spots": spots, "resident_kib_by_hour": resident_kib}
