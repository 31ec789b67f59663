"""Messages that nobody sent, in noise and in busy slots."""

import json
from pathlib import Path
from typing import Any

from .program import Program
from .scenes import CENTRE_HZ, busy_scene, generate
from .signals import MODES

SLOTS_A_SCENE = 50  # after which the signals change places


def _scene(mode: str, slots: int, rng: Any, signals: int | None = None) -> Any:
    """WSPR's is narrow, since generating its long slots takes longer than decoding them."""
    scene = busy_scene(mode, slots, rng, signals)
    if mode != "wspr":
        return scene
    moved = [signal | {"offset": round(signal["offset"] - 1500, 2)} for signal in scene["signals"]]
    return scene | {"rate": 375, "freq": CENTRE_HZ + 1500, "signals": moved}


def in_noise(program: Program, folder: Path, mode: str, slots: int, rng: Any) -> Any:
    (folder / "noise.yaml").write_text(json.dumps(_scene(mode, slots, rng, signals=0)))
    spots = program.spots(f"scene:{folder}/noise.yaml", f"mode={mode} dial={CENTRE_HZ}")
    return {"slots": slots, "false": [(s["message"], s["margin_bits"]) for s in spots]}


def in_mixed_slots(program: Program, folder: Path, slots: int, rng: Any) -> Any:
    """All three modes lie on top of each other, and each decoder reads the others' signals too."""
    cycles, sent, false = -(-slots // 25), 0, []  # of 8 + 16 + 1 slots
    for _ in range(cycles):
        scenes = [busy_scene(name, round(120 / m.slot_s), rng) for name, m in MODES.items()]
        scene = scenes[0] | {"signals": [signal for each in scenes for signal in each["signals"]]}
        truth = generate(program.path, scene, folder / "mixed.sigmf-meta")
        spots = program.spots(folder / "mixed.sigmf-meta", f"dial={CENTRE_HZ}")
        sent += len(truth)
        false += [(s["message"], s["margin_bits"]) for s in spots if s["message"] not in truth]
    return {"slots": 25 * cycles, "sent": sent, "false": false}


def in_busy_slots(program: Program, folder: Path, mode: str, slots: int, rng: Any) -> Any:
    sent, decoded, false = 0, 0, []
    for first in range(0, slots, SLOTS_A_SCENE):
        recording = folder / "busy.sigmf-meta"
        scene = _scene(mode, min(SLOTS_A_SCENE, slots - first), rng)
        truth = generate(program.path, scene, recording)
        spots = program.spots(recording, f"mode={mode} dial={CENTRE_HZ}")
        sent, decoded = sent + len(truth), decoded + len(truth & {s["message"] for s in spots})
        false += [(s["message"], s["margin_bits"]) for s in spots if s["message"] not in truth]
    return {"slots": slots, "sent": sent, "decoded": decoded, "false": false}
