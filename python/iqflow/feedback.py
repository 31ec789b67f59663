"""Describes the samples of one run as the input of another.

An array in memory has one centre and one start. Samples with more to them than that go through a
temporary SigMF recording, with the keys that iqflow's own recordings have.
"""

import json
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from .array_adapters import to_host
from .errors import InvalidError
from .events import Events
from .options import as_text
from .result import Result
from .scratch import Scratch
from .series import Frames, Samples


def unwrap(source: object) -> object:
    """The samples of a result. Any other source stays as it is."""
    if isinstance(source, Result):
        if len(source) != 1:
            return source.samples
        (source,) = source.values()
    if isinstance(source, Frames | Events):
        raise InvalidError(
            f"an input must be samples, but '{source.stage}' gave {type(source).__name__.lower()}; "
            "name a stage that gives samples with take="
        )
    return source


def _check(samples: Samples) -> None:
    if len(samples) == 0:
        raise InvalidError(f"there are no samples in this result of '{samples.stage}'")
    samples.check_axes()
    if len(samples.segments) > 1 and any(np.isnat(s.utc) for s in samples.segments):
        raise InvalidError(
            f"the samples have {len(samples.segments)} segments and no UTC to place them by; pass "
            "each part of split() by itself"
        )


def _captures(samples: Samples, shared_hz: float) -> Iterator[dict[str, Any]]:
    at = 0
    for segment in samples.segments:
        for first, _ in segment.clock_offsets:
            capture: dict[str, Any] = {"core:sample_start": at + first}
            if not np.isnan(segment.freq_hz):
                capture["core:frequency"] = segment.freq_hz + shared_hz
            if not np.isnat(segment.utc):
                capture["core:datetime"] = as_text("utc", segment.cut(first, segment.count).utc)
            if at + first:
                capture["iqflow:clock_corrected" if first else "iqflow:after_gap"] = True
            yield capture
        at += segment.count


def _format(samples: Samples) -> str:
    return "cf32_le" if np.iscomplexobj(to_host(samples.data[:0])) else "rf32_le"


def _record(samples: Samples, shared_hz: float, scratch: Scratch) -> str:
    data = to_host(samples.data)
    described = {
        "core:version": "1.2.0",
        "core:recorder": "iqflow for Python",
        "core:datatype": _format(samples),
        "core:num_channels": len(samples.offset_hz),
        "core:sample_rate": samples.rate_hz,
        "iqflow:cut_from_real": samples.was_real,
    }
    if (samples.offset_hz != shared_hz).any():
        described["iqflow:channel_offsets_hz"] = (samples.offset_hz - shared_hz).tolist()
    gaps = [
        {"core:sample_start": first, "core:sample_count": count, "core:label": "gap"}
        for first, count in samples.gaps
    ]
    captures = list(_captures(samples, shared_hz))
    path = scratch.path("samples.sigmf-meta")
    path.write_text(json.dumps({"global": described, "captures": captures, "annotations": gaps}))
    np.ascontiguousarray(data, "<c8" if np.iscomplexobj(data) else "<f4").tofile(
        path.with_suffix(".sigmf-data")
    )
    return str(path)


def as_input(
    samples: Samples, given: Collection[str], scratch: Scratch
) -> tuple[dict[str, str], str | None]:
    """The input's options, and a recording to read in place of the array if one is needed.

    `given` names the options that the caller sets.
    """
    _check(samples)
    head, offsets_hz = samples.segments[0], samples.offset_hz
    has_centre = "freq" in given or not np.isnan(head.freq_hz)
    shared_hz = float(offsets_hz[0]) if has_centre and np.ptp(offsets_hz) == 0 else 0.0
    options = {"rate": as_text("rate", samples.rate_hz)}
    if not np.isnan(head.freq_hz):
        options["freq"] = as_text("freq", head.freq_hz + shared_hz)
    if not np.isnat(head.utc):
        options["utc"] = as_text("utc", head.utc)

    is_unbroken = sum(len(s.clock_offsets) for s in samples.segments) == 1 and not samples.gaps
    if is_unbroken and (offsets_hz == shared_hz).all() and not samples.was_real:
        return options, None
    if "rate" in given and sum(len(s.clock_offsets) for s in samples.segments) > 1:
        raise InvalidError(
            "another rate would contradict the times of the samples' segments or corrections; "
            "pass their data alone"
        )
    options |= {"format": _format(samples), "channels": str(len(offsets_hz))}  # over a config's
    return options, _record(samples, shared_hz, scratch)
