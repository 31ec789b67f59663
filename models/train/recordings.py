"""The labelled events in a folder of SigMF recordings, cut out as `detect | classify` cuts them."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import sigmf
import torch
from torch import Tensor

from .draws import Draws
from .extraction import OCCUPIED_SHARE, SINC_ZEROS, extract
from .shapes import FRAME, VOTES, normalise


class Signals(NamedTuple):
    """The arguments of ModelFile.event_logits."""

    frames: Tensor
    counts: Tensor
    width_hz: Tensor
    duration_s: Tensor


class Example(NamedTuple):
    """An annotation. Its span is in samples, and its band in cycles a sample."""

    label: str
    family: str | None
    is_classified: bool  # Its family was then written for the label that `classify` gave it.
    path: Path
    start: int
    length: int
    centre: float
    width: float
    rate_hz: float
    duration_s: float
    is_clip: bool  # Its samples are then the stage's own cut.
    channel: int = 0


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


def _read_through_iqflow(recording: Any, source: dict[str, Any]) -> None:
    """The labels that `iqflow view` saves for a WAV file, say, name their samples this way."""
    import iqflow  # A checkout trains without it.

    inputs = source["input"]
    options = {key.replace("-", "_"): value for key, value in source["options"].items()}
    known = iqflow.info(inputs, **options)

    def read_samples(start: int, count: int) -> Any:
        capture = recording.get_capture_info(start)
        stored = capture["core:sample_start"]
        first = start + capture.get("core:global_index", stored) - stored
        times = {"skip": first / known["rate_hz"], "duration": count / known["rate_hz"]}
        return iqflow.run(inputs, "ddc", device="cpu", **options, **times).samples.data

    recording.data_file, recording.sample_count = inputs[0], known["samples"]
    recording.read_samples = read_samples


def _open(path: Path) -> Any:
    try:
        recording = sigmf.fromfile(path, skip_checksum=True)
    except (sigmf.error.SigMFError, json.JSONDecodeError, KeyError, TypeError) as error:
        raise ValueError(f"{path}: it is not a SigMF recording: {error}") from error
    source = recording.get_global_field("iqflow:source")
    if source and recording.data_file is None:
        _read_through_iqflow(recording, source)
    return recording


def _example(path: Path, recording: Any, note: dict[str, Any]) -> Example:
    label, family = note["core:label"], note.get("iqflow:family")
    if not isinstance(label, str) or not isinstance(family, str | None):
        raise ValueError("its core:label and iqflow:family must be text")
    start, total = int(_number(note, "core:sample_start")), recording.sample_count
    length = min(int(_number(note, "core:sample_count", total)), total - start)
    if start < 0 or length <= 0:
        raise ValueError(f"it has no samples within the recording's {total}")
    rate = recording.get_global_field("core:sample_rate")
    if not rate:
        raise ValueError("the recording has no core:sample_rate")
    capture = recording.get_capture_info(start) if recording.get_captures() else {}
    centre, width = _band(note, _number(capture, "core:frequency", 0), rate)
    duration_s = length / rate
    # A clip can be wider than its edges, for a carrier's sidebands, and shorter than its event.
    is_clip = length == total and abs(centre) < 1e-4 and "iqflow:duration_s" in note
    if is_clip:
        centre, width = 0, OCCUPIED_SHARE
        duration_s = max(_number(note, "iqflow:duration_s"), 1 / rate)
    channels = recording.get_global_field("core:num_channels", 1)
    channel = min(int(_number(note, "iqflow:channel", 0)), channels - 1)
    place = path, start, length, centre, width, rate, duration_s, is_clip
    return Example(label, family, "iqflow:confidence" in note, *place, channel)


def _examples_of(path: Path) -> Iterator[Example]:
    recording = _open(path)
    for number, note in enumerate(recording.get_annotations(), 1):
        if note.get("core:label"):
            if recording.data_file is None:
                raise ValueError(f"{path}: its samples are missing")
            try:
                yield _example(path, recording, note)
            except (ValueError, KeyError, TypeError) as error:
                raise ValueError(f"{path}: annotation {number}: {error}") from error


def read_examples(folder: Path) -> list[Example]:
    paths = sorted(folder.rglob("*.sigmf-meta"))
    if not paths:
        raise ValueError(f"{folder}: it holds no .sigmf-meta file")
    examples = [example for path in paths for example in _examples_of(path)]
    if not examples:
        raise ValueError(f"{folder}: none of its annotations has a core:label")
    return examples


def _frame(recording: Any, e: Example, first: int, count: int, device: torch.device) -> Tensor:
    step = OCCUPIED_SHARE / e.width
    start, reach = e.start + round(first * step), int(3 * SINC_ZEROS * (step + 1))
    begin = max(start - reach, 0)
    end = min(start + int(count * step) + reach, recording.sample_count)
    x = torch.as_tensor(recording.read_samples(begin, end - begin).copy()).to(torch.complex64)
    x = (x[:, e.channel] if x.ndim > 1 else x).nan_to_num(0, 0, 0).to(device)
    frame = x[start - begin :] if e.is_clip else extract(x, start - begin, e.centre, e.width, count)
    return torch.cat([frame[:count], frame.new_zeros(FRAME - count)])


def _signal(recording: Any, e: Example, device: torch.device) -> Signals:
    """As kernels/survey/identify.h takes its frames."""
    count = e.length if e.is_clip else math.ceil(e.length * e.width / OCCUPIED_SHARE)
    distinct, spare = min(max((count + FRAME * 3 // 4) // FRAME, 1), VOTES), max(count - FRAME, 0)
    firsts = [spare * i // (distinct - 1) if distinct > 1 else spare // 2 for i in range(distinct)]
    frames = [_frame(recording, e, first, min(count, FRAME), device) for first in firsts]
    places = normalise(torch.cat([frames[i % distinct] for i in range(VOTES)])[None])
    facts = (
        torch.tensor([v], device=device) for v in (distinct, e.width * e.rate_hz, e.duration_s)
    )
    return Signals(places.view(1, VOTES, FRAME), *facts)


def _varied(recording: Any, e: Example, draws: Draws) -> Signals:
    """As `detect` might find it another time: with other limits, and in more noise."""
    shift, stretch, share, place, noise_level = draws.uniform(1, 0, 1, 5)[0].tolist()
    length = math.ceil(e.length * (1 - 0.6 * share**2))
    other = e._replace(
        start=e.start + int(place * (e.length - length)),
        length=length,
        centre=e.centre + e.width * 0.1 * (shift - 0.5),
        width=min(e.width * 1.4 ** (2 * stretch - 1), 1),
        duration_s=e.duration_s * length / e.length,
        is_clip=False,
    )
    signal = _signal(recording, other, draws.device)
    noise = extract(draws.noise(1, VOTES * FRAME)[0], 0, 0, OCCUPIED_SHARE, VOTES * FRAME)
    noise = noise.view(VOTES, FRAME) * (signal.frames != 0) * 0.01 * 40**noise_level
    frames = (signal.frames + noise) * draws.phasors(VOTES)
    places = torch.arange(VOTES, device=draws.device) % signal.counts
    return signal._replace(frames=frames[:, places])


def cut(example: Example, draws: Draws, versions: int = 1) -> Signals:
    """The event as it is annotated, followed by variations of it."""
    recording = _open(example.path)
    signals = [_signal(recording, example, draws.device)]
    signals += [_varied(recording, example, draws) for _ in range(versions - 1)]
    return Signals(*map(torch.cat, zip(*signals, strict=True)))
