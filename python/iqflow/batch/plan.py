"""What `iqflow run --plan` says of one recording."""

import glob
import hashlib
import json
import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any

from . import program
from .errors import UsageError

_LOGS = ("daily:", "grape:", "rmob:")
_BARE_FORMAT = re.compile(r"([cr])[fsiu](8|16|32)(_le)?")
_CHANNEL = "{channel}"
_TIME_OR_FREQ = re.compile(r"\{(utc(:[^}]*)?|freq)\}")
_MOST_HASHED_BYTES = 1 << 20


class Form(Enum):
    """The outputs whose shards can be joined."""

    NPY = auto()
    BARE = auto()
    JSONL = auto()
    CSV = auto()
    DAILY = auto()


@dataclass(frozen=True)
class Output:
    target: str
    path: Path  # under the folder of results
    form: Form | None
    has_axes: bool
    step_samples: float
    sample_bytes: int  # of a bare file, over all channels


@dataclass(frozen=True)
class Plan:
    words: list[str]
    rate_hz: float
    utc: str | None
    first: int
    end: int | None
    align: int
    margin: int
    why_whole: str | None
    outputs: list[Output]
    taps: list[Path]
    reads: list[Path]
    writes: list[Path]  # without the files of logs and slots, which are named as the run goes
    key: str  # changes with anything that the results depend on


def _inside(path: str, folder: Path) -> Path:
    placed = Path(os.path.normpath(folder / path))
    if path == "-" or path.lower().startswith(("zmq:", "wsjtx:")):
        where = "standard output" if path == "-" else f"'{path}'"
        raise UsageError(f"results cannot go to {where} in a batch; give each a file, as with -o")
    if ".." in Path(path).parts or not placed.is_relative_to(folder):
        raise UsageError(f"'{path}' must be a relative path that stays within --out-dir")
    return placed.relative_to(folder)


def _output(told: dict[str, Any], folder: Path) -> Output:
    target, kind = told["target"], told["kind"]
    name = target.lower()
    log = next((prefix for prefix in _LOGS if name.startswith(prefix)), "")
    ending = name.rpartition(".")[2].replace("cfile", "cf32")
    form, sample_bytes = None, 0
    if _TIME_OR_FREQ.search(target):
        pass  # each recording gives these files names of its own
    elif log:
        form = Form.DAILY if log == "daily:" else None
    elif kind == "events":
        if not name.endswith((".occupancy.csv", ".transmitters.csv")):
            form = {"jsonl": Form.JSONL, "csv": Form.CSV}.get(ending)
    elif ending == "npy":
        form = Form.NPY
    elif _BARE_FORMAT.fullmatch(ending) and (
        bare := _BARE_FORMAT.fullmatch((told["format"] or ending).strip().lower())
    ):
        form = Form.BARE
        sample_bytes = told["channels"] * int(bare[2]) // 8 * (2 if bare[1] == "c" else 1)
    path = _inside(target[len(log) :], folder)
    return Output(target, path, form, kind == "frames", told["step_samples"], sample_bytes)


def _by_channel(told: dict[str, Any]) -> list[dict[str, Any]]:
    """An output with a file for each channel counts as so many outputs."""
    if _CHANNEL not in told["target"]:
        return [told]
    names = (told["target"].replace(_CHANNEL, str(c)) for c in range(told["channels"]))
    return [told | {"target": name, "channels": 1} for name in names]


def _files_called(name: str) -> list[Path]:
    """JSON has ? for each byte beyond ASCII in a name that is not UTF-8."""
    pattern = glob.escape(os.fsencode(name)).replace(b"[?]", b"?")
    return [Path(os.fsdecode(path)) for path in sorted(glob.glob(pattern))] or [Path(name)]


def _identity(path: Path) -> str:
    """A small file is known by its contents, and a large one by its size and time."""
    about = path.stat()
    if about.st_size > _MOST_HASHED_BYTES:
        return f"{about.st_size} {about.st_mtime_ns}"
    return hashlib.sha256(path.read_bytes()).hexdigest()


def make(words: Sequence[str]) -> Plan:
    """`words` are those of `iqflow run`, without a device or a folder."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        flags = ["--plan", "--quiet", "--overwrite", "--device", "cpu", "--out-dir", scratch]
        told = program.ask(["run", *words, *flags])
    outputs = [_output(one, folder) for output in told["outputs"] for one in _by_channel(output)]
    for path in told["writes"]:
        if not os.path.isabs(path):  # only a report is not placed under the folder
            raise UsageError(
                f"every run would write the report '{path}'; take it out of the config"
            )
    reads = [path.resolve() for name in told["reads"] for path in _files_called(name)]
    if told["input"]["samples"] is None and not all(path.is_file() for path in reads):
        raise UsageError(f"'{told['input']['input']}' is a stream, and a batch reads recordings")
    facts = [list(words), told["input"], told["outputs"], [_identity(path) for path in reads]]
    unjoined = [f"shards of '{out.target}' cannot be joined" for out in outputs if not out.form]
    return Plan(
        words=list(words),
        rate_hz=told["input"]["rate_hz"],
        utc=told["input"]["utc"],
        first=told["first_sample"],
        end=told["end_sample"],
        align=told["shards"]["align_samples"],
        margin=told["shards"]["margin_samples"],
        why_whole=told["shards"]["why"] or next(iter(unjoined), None),
        outputs=outputs,
        taps=[_inside(path, folder) for path in told["saved_taps"]],
        reads=reads,
        writes=[_inside(path, folder) for path in told["writes"]],
        key=hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:24],
    )
