"""Copies a native block, which lasts only for the receiver's call, into Python's own memory."""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import abi
from .array_adapters import ArrayAdapter, Lent
from .events import Clip, Events
from .result import Block
from .series import Axis, Frames, Samples, Segment


def _view(address: int, count: int, dtype: DTypeLike) -> NDArray[Any]:
    if count == 0:
        return np.empty(0, dtype)
    memory = (ctypes.c_char * (count * np.dtype(dtype).itemsize)).from_address(address)
    return np.frombuffer(memoryview(memory), dtype)


def _segment(block: abi.Block, stream: abi.Stream) -> Segment:
    start_s = (stream.start_sample + block.first * stream.step_samples) / stream.input_rate_hz
    return Segment(
        number=stream.segment,
        count=block.count,
        start_s=start_s + stream.time_offset_s,
        step_s=stream.step_samples / stream.input_rate_hz,
        # IQF_UTC_UNKNOWN is also NumPy's NaT.
        utc=np.datetime64(stream.input_utc_ns, "ns") + np.timedelta64(round(1e9 * start_s), "ns"),
        freq_hz=stream.input_freq_hz,
        clock_offsets=((0, stream.time_offset_s),),
    )


def _place(block: abi.Block, adapter: ArrayAdapter) -> tuple[int, int]:
    """The address and the stride."""
    if adapter.takes_on_device:
        return block.device_data, block.device_stride
    return block.data, block.stride


def _samples(stage: str, block: abi.Block, stream: abi.Stream, adapter: ArrayAdapter) -> Samples:
    channels, dtype = stream.channels, np.dtype(np.complex64 if stream.is_complex else np.float32)
    address, stride = _place(block, adapter)
    if channels > 1:
        strides = dtype.itemsize, dtype.itemsize * stride
        lent = Lent(address, (block.count, channels), strides, dtype)
    else:
        lent = Lent(address, (block.count,), None, dtype)
    offset_hz = np.array(stream.offset_hz[:channels])
    segments = (_segment(block, stream),)
    rates_hz = stream.rate_hz, stream.input_rate_hz
    data = adapter.keep(lent)
    return Samples(stage, data, block.first, segments, offset_hz, *rates_hz, stream.was_real)


def _axes(stream: abi.Stream) -> dict[str, Axis]:
    leading = 2 if stream.channels > 1 else 1  # the rows, and any channels
    axes = {}
    for axis in stream.axes[: stream.axis_count]:
        values = axis.first + axis.step * np.arange(axis.count)
        values.flags.writeable = False
        name = axis.name.decode()
        axes[name] = Axis(name, axis.unit.decode(), leading + axis.dimension, values)
    return axes


def _offset_hz(stream: abi.Stream, last: Axis) -> NDArray[np.float64]:
    offset_hz = last.values if last.unit == "Hz" else np.empty(0)
    if last.name == "frequency":
        centres_hz = stream.offset_hz[: stream.channels]
        offset_hz = np.add.outer(centres_hz if stream.channels > 1 else centres_hz[0], offset_hz)
    offset_hz.flags.writeable = False
    return offset_hz


def _frames(
    stage: str, block: abi.Block, stream: abi.Stream, adapter: ArrayAdapter, earlier: Frames | None
) -> Frames:
    # An axis can be larger than the rows, so all blocks share one.
    axes = _axes(stream) if earlier is None else earlier.axes
    # The first scale of each dimension, from the last dimension back.
    own = list({axis.dimension: axis for axis in reversed(list(axes.values()))}.values())
    offset_hz = _offset_hz(stream, own[0]) if earlier is None else earlier.offset_hz
    channels = [stream.channels] if stream.channels > 1 else []
    row = *channels, *(len(axis.values) for axis in reversed(own))
    dtype = np.dtype(np.complex64 if stream.has_complex_bins else np.float32)
    data = adapter.keep(Lent(_place(block, adapter)[0], (block.count, *row), None, dtype))
    unit = (stream.unit or b"").decode()
    return Frames(stage, data, block.first, (_segment(block, stream),), offset_hz, unit, axes)


def _column(field_type: int, values: NDArray[np.int64]) -> NDArray[Any]:
    if field_type == abi.FIELD_TEXT:
        addresses, index = np.unique(values, return_inverse=True)
        texts = [
            ctypes.string_at(address).decode(errors="replace") if address else None
            for address in addresses.tolist()
        ]
        return np.array(texts, object)[index]
    if field_type in (abi.FIELD_DOUBLE, abi.FIELD_FLOAT):
        precision = np.float64 if field_type == abi.FIELD_DOUBLE else np.float32
        return values.view(np.float64).astype(precision)
    if field_type == abi.FIELD_BOOLEAN:
        return values.astype(bool)
    return values.astype("datetime64[ns]" if field_type == abi.FIELD_UTC else np.int64)


def _events(stage: str, block: abi.Block, stream: abi.Stream) -> Events:
    fields = stream.fields[: stream.field_count]
    values = _view(block.values, block.count * len(fields), np.int64).reshape(-1, len(fields))
    columns = {f.name.decode(): _column(f.type, values[:, i]) for i, f in enumerate(fields)}
    clips = tuple(
        Clip(
            _view(clip.samples, clip.count, np.complex64).copy(),
            clip.rate_hz,
            float(columns["time_s"][i]) - stream.clip_lead_s,
        )
        for i, clip in enumerate(block.clips[: block.count] if stream.has_clips else ())
    )
    return Events(stage, columns, block.first, clips)


def copy_block(stage: str, block: abi.Block, adapter: ArrayAdapter, earlier: Block | None) -> Block:
    """`earlier` is the stage's previous block, if there was one."""
    stream = block.stream.contents
    if stream.kind == abi.SAMPLES:
        return _samples(stage, block, stream, adapter)
    if stream.kind == abi.FRAMES:
        return _frames(
            stage, block, stream, adapter, earlier if isinstance(earlier, Frames) else None
        )
    return _events(stage, block, stream)
