"""Frames from a folder of annotated SigMF recordings, for a model of the user's own."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .draws import Draws, phasor
from .extraction import OCCUPIED_SHARE, SINC_ZEROS, extract
from .modulations import FAMILIES
from .shapes import FRAME, normalise

MOST_FRAMES = 64  # From one annotation.
HELD_OUT = 5  # One annotation in this many of each label is kept for the score.


class Example(NamedTuple):
    label: str
    family: str
    frames: Tensor


def _number(fields: dict[str, Any], key: str, absent: float = math.nan) -> float:
    value = fields.get(key, absent)
    if not isinstance(value, int | float) or not math.isfinite(value):
        raise ValueError(f"{key} is {fields.get(key, 'missing')!r}, but must be a number")
    return value


def _band(note: dict[str, Any], centre_hz: float, rate: float) -> tuple[float, float]:
    """The centre and width in cycles a sample. An annotation without edges fills the band."""
    if "core:freq_lower_edge" not in note or "core:freq_upper_edge" not in note:
        return 0, 1
    low, high = (
        (_number(note, f"core:freq_{e}_edge") - centre_hz) / rate for e in ("lower", "upper")
    )
    if not (low < high and abs(low + high) <= 1):
        raise ValueError(f"its edges do not make a band within {rate:g} Hz round {centre_hz:g} Hz")
    return (low + high) / 2, min(high - low, 1)


def _frames(recording: Any, note: dict[str, Any], draws: Draws) -> Tensor:
    start, total = int(_number(note, "core:sample_start")), recording.sample_count
    length = min(int(_number(note, "core:sample_count", total)), total - start)
    if length <= 0:
        raise ValueError(f"it has no samples within the recording's {total}")
    rate = recording.get_global_field("core:sample_rate")
    if not rate:
        raise ValueError("the recording has no core:sample_rate")
    capture = recording.get_capture_info(start) if recording.get_captures() else {}
    centre, width = _band(note, _number(capture, "core:frequency", 0), rate)
    frames = []
    for _ in range(min(max(round(2 * length * width / OCCUPIED_SHARE / FRAME), 4), MOST_FRAMES)):
        # Each is cut a little differently, since `detect` will not agree exactly with a person.
        place, shift, stretch = draws.uniform(1, 0, 1, 3)[0].tolist()
        bandwidth = min(width * 1.3 ** (1.5 * stretch - 1), 1)
        step = OCCUPIED_SHARE / bandwidth
        first = start + int(place * max(length - FRAME * step, 0))
        count = min(FRAME, int((start + length - first) / step) + 1)
        reach = int(3 * SINC_ZEROS * (step + 1))
        begin, end = max(first - reach, 0), min(first + int(count * step) + reach, total)
        x = torch.as_tensor(recording.read_samples(begin, end - begin).copy()).to(torch.complex64)
        x = (x[:, 0] if x.ndim > 1 else x).nan_to_num(0, 0, 0).to(draws.device)
        frame = extract(x, first - begin, centre + width * 0.06 * (shift - 0.5), bandwidth, count)
        frames.append(torch.cat([frame, frame.new_zeros(FRAME - count)]))
    return normalise(torch.stack(frames))


def _examples_of(path: Path, draws: Draws) -> Iterator[Example]:
    import sigmf  # Only this path needs it.

    try:
        recording = sigmf.fromfile(path, skip_checksum=True)
    except (sigmf.error.SigMFError, json.JSONDecodeError, KeyError, TypeError) as error:
        raise ValueError(f"{path}: it is not a SigMF recording: {error}") from error
    for number, note in enumerate(recording.get_annotations(), 1):
        if label := note.get("core:label"):
            if recording.data_file is None:
                raise ValueError(f"{path}: its samples are missing")
            try:
                frames = _frames(recording, note, draws)
            except (ValueError, KeyError, TypeError) as error:
                raise ValueError(f"{path}: annotation {number}: {error}") from error
            yield Example(label, note.get("iqflow:family", FAMILIES.get(label, label)), frames)


class Recordings:
    def __init__(self, folder: Path, draws: Draws) -> None:
        paths = sorted(folder.rglob("*.sigmf-meta"))
        if not paths:
            raise ValueError(f"{folder}: it holds no .sigmf-meta file")
        examples = [example for path in paths for example in _examples_of(path, draws)]
        self.families = dict(sorted((e.label, e.family) for e in examples))
        if len(self.families) < 2:
            raise ValueError(
                f"{folder}: it needs annotations with two core:label values or more, "
                f"but has {list(self.families)}"
            )
        self._draws = draws
        self._training: list[Tensor] = []
        self.held_out: dict[str, Tensor] = {}
        for label in self.families:
            parts = [e.frames for e in examples if e.label == label]
            if held := parts[HELD_OUT - 1 :: HELD_OUT]:
                self.held_out[label] = torch.cat(held)
            self._training.append(torch.cat([p for i, p in enumerate(parts, 1) if i % HELD_OUT]))

    def batches(self, batch: int) -> Iterator[tuple[Tensor, Tensor]]:
        """Equally many of each label, at new phases, slightly off tune and with more noise."""
        draws, pool = self._draws, torch.cat(self._training)
        sizes = torch.tensor([len(frames) for frames in self._training], device=draws.device)
        time = torch.arange(FRAME, device=draws.device)
        while True:
            labels = draws.integers(batch, 0, len(sizes))[:, 0]
            frames = pool[
                (sizes.cumsum(0) - sizes)[labels]
                + draws.integers(batch, 0, 2**30)[:, 0] % sizes[labels]
            ]
            noise = extract(draws.noise(1, FRAME + batch)[0], 0, 0, OCCUPIED_SHARE, FRAME + batch)
            noise = noise.unfold(0, FRAME, 1)[draws.permutation(batch)] * (frames != 0)
            turn = phasor(draws.uniform(batch, 0, 1) + draws.uniform(batch, -0.004, 0.004) * time)
            yield normalise(frames * turn + draws.log_uniform(batch, 0.01, 0.4) * noise), labels
