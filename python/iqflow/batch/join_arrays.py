"""Joins the shards of samples and frames."""

import json
import math
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

from numpy.lib import format as npy

from .plan import Output, Plan
from .shards import Shard

_CHUNK_BYTES = 1 << 22
_HEADER_BYTES = 128

Parts = Sequence[tuple[Shard, Path]]


def _copy_own(source: BinaryIO, to: BinaryIO, shard: Shard, step: float, item_bytes: int) -> int:
    """Copies a shard's own items, of those from where `source` stands, and counts them."""
    origin = source.tell()
    stored = (source.seek(0, 2) - origin) // item_bytes
    first = round((shard.start - shard.read_start) / step)
    end = stored if shard.is_last else round((shard.end - shard.read_start) / step)
    count = max(min(end, stored) - first, 0)  # results can end before the input does
    source.seek(origin + first * item_bytes)
    for left in range(count * item_bytes, 0, -_CHUNK_BYTES):
        to.write(source.read(min(left, _CHUNK_BYTES)))
    return count


def join_bare(output: Output, parts: Parts, path: Path) -> None:
    with path.open("wb") as to:
        for shard, folder in parts:
            with (folder / output.path).open("rb") as source:
                _copy_own(source, to, shard, output.step_samples, output.sample_bytes)


def _header(descr: str, shape: Sequence[int]) -> bytes:
    """Byte for byte as the program writes it."""
    sizes = " ".join(f"{size}," for size in shape)
    text = f"{{'descr': '{descr}', 'fortran_order': False, 'shape': ({sizes})}}"
    start = b"\x93NUMPY\x01\x00" + struct.pack("<H", _HEADER_BYTES - 10)
    return (start + text.encode()).ljust(_HEADER_BYTES - 1) + b"\n"


def join_npy(output: Output, parts: Parts, path: Path) -> int:
    """Gives the number of samples or rows."""
    count = 0
    with path.open("wb") as to:
        to.seek(_HEADER_BYTES)
        for shard, folder in parts:
            with (folder / output.path).open("rb") as source:
                npy.read_magic(source)
                shape, _, dtype = npy.read_array_header_1_0(source)
                item_bytes = dtype.itemsize * math.prod(shape[1:])
                count += _copy_own(source, to, shard, output.step_samples, item_bytes)
        to.seek(0)
        to.write(_header(dtype.str, [count, *shape[1:]]))
    return count


def _span(flaw: dict[str, Any], rate_hz: float) -> tuple[int, int]:
    start = round(flaw["time_s"] * rate_hz)
    return start, start + round((flaw["duration_s"] or 0) * rate_hz)


def join_axes(plan: Plan, output: Output, parts: Parts, path: Path, rows: int) -> None:
    """A stretch of invalid samples that two shards see, each in part, becomes one again."""
    axes: dict[str, Any] = {}
    flaws: list[dict[str, Any]] = []
    for shard, folder in parts:
        own = json.loads((folder / f"{output.path}.json").read_bytes())
        axes = axes or own
        if own["time"]["count"]:
            axes["time"]["end"] = own["time"]["end"]
        for flaw in own["breaks"]:
            start, end = _span(flaw, plan.rate_hz)
            if end <= shard.start or start >= shard.end:
                continue
            earlier_start, earlier_end = _span(flaws[-1], plan.rate_hz) if flaws else (0, -1)
            if start < earlier_end:
                flaws[-1]["duration_s"] = (max(end, earlier_end) - earlier_start) / plan.rate_hz
            else:
                flaws.append(flaw)
    axes["breaks"] = flaws
    axes["time"]["count"] = rows
    Path(f"{path}.json").write_text(json.dumps(axes, indent=2) + "\n")
