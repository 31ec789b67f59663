"""Runs the skimmer and WSJT-X's decoders."""

import json
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

Spot = dict[str, Any]


class Program(NamedTuple):
    path: Path
    device: str
    options: str = ""  # of skim

    def command(self, source: Any, options: str, *flags: Any) -> list[str]:
        chain = f"skim {options} {self.options}"
        return [
            str(a) for a in (self.path, "run", source, chain, "-q", "--device", self.device, *flags)
        ]

    def spots(self, source: Any, options: str, *flags: Any) -> list[Spot]:
        lines = subprocess.check_output(self.command(source, options, *flags), text=True)
        return [json.loads(line) for line in lines.splitlines()]


def wsjtx_messages(mode: str, wav: Path) -> set[str]:
    """One process a file, since jt9 remembers the files before."""
    words = {"ft8": "jt9 -8 -d 3", "ft4": "jt9 -5 -d 3", "wspr": "wsprd -C 500 -o 4 -d"}[mode]
    with tempfile.TemporaryDirectory() as folder:
        text = subprocess.check_output([*words.split(), wav.resolve()], cwd=folder, text=True)
    lines = [line.split() for line in text.splitlines() if not line.startswith("<Decode")]
    return {re.sub(r"( \?)?( a\d)?$", "", " ".join(words[5:])) for words in lines}


def unhashed(message: str) -> str:
    """Whether a hash is named depends on the order of the decodes."""
    return re.sub(r"<[^>]*>", "<...>", message)
