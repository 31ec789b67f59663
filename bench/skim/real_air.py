"""Off-air slots, each decoded alone, beside what WSJT-X decodes from them."""

import json
import time
from collections import Counter
from pathlib import Path
from typing import Any

from .program import Program, unhashed, wsjtx_messages


def _slots(folder: Path, mode: str) -> list[Any]:
    files = json.loads((folder / "MANIFEST.json").read_text())["files"]
    return [entry for entry in files if entry["mode"] == mode]


def score(program: Program, folder: Path, mode: str) -> dict[str, Any]:
    """An extra is confirmed if its sender is named in another slot."""
    counts: Counter[str] = Counter()
    named: Counter[str] = Counter()
    extras = []
    for entry in _slots(folder, mode):
        spots = program.spots(folder / entry["file"], f"mode={mode}")
        theirs = {unhashed(spot["message"]) for spot in entry["wsjtx"]}
        ours = {unhashed(spot["message"]) for spot in spots}
        counts.update(wsjtx=len(theirs), iqflow=len(ours), both=len(theirs & ours))
        named.update({word for message in ours | theirs for word in message.split()})
        extras += [spot for spot in spots if unhashed(spot["message"]) not in theirs]
    unconfirmed = [spot["message"] for spot in extras if named[spot["call"]] < 2]
    return {**counts, "confirmed_extras": len(extras) - len(unconfirmed), "others": unconfirmed}


def seconds_a_slot(program: Program, folder: Path, mode: str) -> dict[str, float]:
    """Of whole processes, in turn. Run it under `taskset -c 0` to hold both to one core."""
    slots, ours, theirs = _slots(folder, mode), 0.0, 0.0
    for path in (folder / entry["file"] for entry in slots):
        start = time.monotonic()
        program.spots(path, f"mode={mode}", "--threads=1")
        middle = time.monotonic()
        wsjtx_messages(mode, path)
        ours, theirs = ours + middle - start, theirs + time.monotonic() - middle
    return {"iqflow": round(ours / len(slots), 2), "wsjtx": round(theirs / len(slots), 2)}
