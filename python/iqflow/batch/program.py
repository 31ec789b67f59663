"""Finds the `iqflow` program, and asks it questions."""

import json
import os
import shutil
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .errors import RecordingError, UsageError


def find() -> str:
    if build := os.environ.get("IQFLOW_BUILD"):
        program = Path(build, "iqflow").absolute()
        if not os.access(program, os.X_OK):
            raise UsageError(f"IQFLOW_BUILD is '{build}', but there is no iqflow program in it")
        return str(program)
    packaged = Path(__file__).parents[1] / "native" / "iqflow"
    found = str(packaged) if os.access(packaged, os.X_OK) else shutil.which("iqflow")
    if not found:
        raise UsageError("the iqflow program is not on PATH; install it, or set IQFLOW_BUILD")
    return os.path.abspath(found)


def messages(stderr: bytes) -> list[str]:
    lines = stderr.decode(errors="replace").splitlines()
    return [line.removeprefix("iqflow: ") for line in lines if line.strip()]


def check(status: int, stderr: bytes) -> None:
    if status < 0:
        raise RecordingError(f"iqflow was ended by signal {-status} ({signal.strsignal(-status)})")
    if status > 0:
        said = "; ".join(messages(stderr)[-3:])
        raise RecordingError(said or f"iqflow ended with status {status}")


def ask(words: Sequence[str]) -> Any:
    """The JSON that a command prints."""
    result = subprocess.run(
        [find(), *words], stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    check(result.returncode, result.stderr)
    return json.loads(result.stdout)


def gpus() -> list[str]:
    return [device["id"] for device in ask(["devices", "--json"]) if device["id"] != "cpu"]
