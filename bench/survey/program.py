"""Runs iqflow and reads its events."""

import json
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

from .scenes import Record


class Program(NamedTuple):
    path: Path
    device: str
    classify: str = ""  # Its options.

    def output(self, *arguments: Any) -> str:
        command = [str(a) for a in (self.path, *arguments, "--quiet")]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def events(self, source: Any, *flags: Any, named: bool = True) -> list[Record]:
        chain = f"detect | classify {self.classify}" if named else "detect"
        lines = self.output("run", source, chain, "--device", self.device, *flags).splitlines()
        return [json.loads(line) for line in lines]


def main_event(events: list[Record]) -> Record | None:
    """The one with the most energy."""
    return max(events, key=lambda e: e["duration_s"] * 10 ** (e["level_dbfs"] / 10), default=None)
