"""`iqflow view`, and what can be timed of it without a browser."""

import contextlib
import json
import re
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

RATE = 20_000_000
PIXELS = {"rows": 640, "columns": 1200}


def write_recording(path: Path, gigabytes: float) -> None:
    """Noise and a carrier, as cs16."""
    count = RATE // 4
    noise = np.random.default_rng(0).normal(0, 100, (count, 2))
    turns = 0.4 * np.pi * np.arange(count)
    codes = (noise + 300 * np.c_[np.cos(turns), np.sin(turns)]).astype("<i2")
    with path.open("wb") as file:
        for _ in range(round(1e9 * gigabytes / codes.nbytes)):
            codes.tofile(file)


class Server:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.pid, self._began = process.pid, time.monotonic()
        assert process.stderr
        self.address = next(
            m[0] for line in process.stderr if (m := re.search(r"http://\S+", line))
        )

    @property
    def age_s(self) -> float:
        return round(time.monotonic() - self._began, 2)

    def ask(self, path: str, **form: object) -> Iterator[Any]:
        """The records of an answer, as they come."""
        site, _, token = self.address.partition("/?token=")
        headers = {"X-Iqflow-Token": token, "Origin": site}
        request = urllib.request.Request(f"{site}/{path}", json.dumps(form).encode(), headers)
        with urllib.request.urlopen(request) as answer:
            yield from map(json.loads, answer)


@contextlib.contextmanager
def serve(iqflow: str, *arguments: str) -> Iterator[Server]:
    words = [iqflow, "view", *arguments, "--listen=127.0.0.1:0"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield Server(process)
        finally:
            process.terminate()


def time_overview(server: Server, duration_s: float) -> dict[str, object]:
    """Makes the page's first request. The times are from the start of the program."""
    whole = {"time_s": 0, "duration_s": duration_s, "offset_hz": 0, "bandwidth_hz": RATE}
    rows = server.ask("spectra", **whole, **PIXELS, hold="max", sharpness=0, background=True)
    times = [server.age_s for _ in rows]
    return {"first_row_s": times[0], "overview_s": times[-1], "rows": len(times)}
