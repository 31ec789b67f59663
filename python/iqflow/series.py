"""Samples and frames, with their axes. A block and a whole result have the same type."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self

from .array_adapters import concatenate, contiguous
from .errors import InvalidError
from .telemetry import Flaw

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Segment:
    """Consecutive samples or rows with no unknown gap, and at one centre frequency."""

    number: int
    count: int
    start_s: float  # of the first, from the input's start
    step_s: float
    utc: np.datetime64  # of the first; NaT if unknown
    freq_hz: float  # the input's centre; NaN if unknown
    # From each of these samples or rows on, the clock is this many seconds from the input's count.
    clock_offsets: tuple[tuple[int, float], ...] = field(default=((0, 0.0),), repr=False)

    def elapsed_s(self) -> NDArray[np.float64]:
        """From the first sample or row to each, with the corrections of the clock."""
        firsts, offsets_s = np.array(self.clock_offsets).T
        lengths = np.diff(firsts, append=self.count).astype(int)
        return self.step_s * np.arange(self.count) + np.repeat(offsets_s - offsets_s[0], lengths)

    def cut(self, first: int, stop: int) -> Self:
        """The part from `first` up to `stop`."""
        offset_s = [offset_s for at, offset_s in self.clock_offsets if at <= first][-1]
        later = [(at - first, later_s) for at, later_s in self.clock_offsets if first < at < stop]
        elapsed_s = self.step_s * first + (offset_s - self.clock_offsets[0][1])
        return replace(
            self,
            count=stop - first,
            start_s=self.start_s + elapsed_s,
            utc=self.utc + np.timedelta64(round(1e9 * elapsed_s), "ns"),
            clock_offsets=((0, offset_s), *later),
        )

    @classmethod
    def join(cls, pieces: Sequence[Self]) -> Self:
        count, offsets = 0, [pieces[0].clock_offsets[0]]
        for piece in pieces:
            for first, offset_s in piece.clock_offsets:
                if offset_s != offsets[-1][1]:
                    offsets.append((count + first, offset_s))
            count += piece.count
        return replace(pieces[0], count=count, clock_offsets=tuple(offsets))


@dataclass(frozen=True, eq=False)
class Series:
    stage: str
    data: NDArray[Any] | Any = field(repr=False)  # or from CuPy or PyTorch
    first: int  # how many samples or rows the stage gave before these
    segments: tuple[Segment, ...]
    offset_hz: NDArray[np.float64] = field(repr=False)  # from the input's centre

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, span: slice) -> Self:
        """A view of consecutive samples or rows, which keep their times."""
        if not isinstance(span, slice):
            raise TypeError("a result takes a slice, as in [100:200]; index its data for values")
        if span.step not in (None, 1):
            raise InvalidError("a result cannot be sliced with a step; use a stage to decimate")
        first, stop, _ = span.indices(len(self))
        segments, at = [], 0
        for segment in self.segments:
            low, high = max(first - at, 0), min(stop - at, segment.count)
            if low < high:
                segments.append(segment.cut(low, high))
            at += segment.count
        return self._part(first, stop, tuple(segments))

    def _part(self, first: int, stop: int, segments: tuple[Segment, ...]) -> Self:
        data = self.data[first:stop]
        return replace(self, data=data, first=self.first + first, segments=segments)

    def check_axes(self) -> None:
        """Refuses data that was replaced by some that the times do not describe."""
        if len(self) != (count := sum(segment.count for segment in self.segments)):
            raise InvalidError(
                f"the data has the length {len(self)}, but its times are for {count}; slice the "
                "result itself, as in samples[100:200]"
            )

    @property
    def time_s(self) -> NDArray[np.float64]:
        """When each sample or row starts, from the input's start and without filter delays."""
        parts = [s.start_s + s.elapsed_s() for s in self.segments]
        return np.concatenate([np.empty(0), *parts])

    @property
    def utc(self) -> NDArray[np.datetime64]:
        """The same as times, or NaT where the input's is unknown."""
        parts = [
            s.utc + np.rint(1e9 * s.elapsed_s()).astype("timedelta64[ns]") for s in self.segments
        ]
        return np.concatenate([np.empty(0, "datetime64[ns]"), *parts])

    @property
    def freq_hz(self) -> NDArray[np.float64]:
        """`offset_hz` as radio frequencies, or NaN if the input's centre is unknown."""
        centres = np.unique([s.freq_hz for s in self.segments] or [np.nan])
        if len(centres) > 1:
            raise InvalidError("the input was retuned; take freq_hz from each part of split()")
        return self.offset_hz + float(centres[0])

    def split(self) -> list[Self]:
        """A view of each segment."""
        parts, at = [], 0
        for segment in self.segments:
            parts.append(self._part(at, at + segment.count, (segment,)))
            at += segment.count
        return parts

    @classmethod
    def join(cls, blocks: Sequence[Self]) -> Self:
        """Consecutive blocks of one stage as one."""
        if len(blocks) == 1:
            return blocks[0]
        groups = groupby((s for b in blocks for s in b.segments), lambda s: s.number)
        segments = tuple(Segment.join(list(pieces)) for _, pieces in groups)
        data = concatenate([block.data for block in blocks])
        return replace(blocks[0], data=data, segments=segments)


@dataclass(frozen=True, eq=False)
class Samples(Series):
    """`data` is complex64 or float32, of shape (n,) or (n, channels).

    `offset_hz` has each channel's centre.
    """

    rate_hz: float
    input_rate_hz: float = field(repr=False)
    was_real: bool = field(default=False, repr=False)  # complex, but cut from real samples
    # The first index and the length of each stretch that was lost. Only `run` fills this in.
    gaps: tuple[tuple[int, int], ...] = field(default=(), repr=False)

    def channel(self, index: int) -> Self:
        """One channel, with its own centre."""
        if index not in range(count := len(self.offset_hz)):
            raise InvalidError(f"channel is {index!r}, but must be from 0 to {count - 1}")
        data = contiguous(self.data.reshape(len(self), count)[:, index])
        return replace(self, data=data, offset_hz=self.offset_hz[[index]])

    def plot(self, ax: "Axes | None" = None, *, channel: int | None = None) -> "Axes":
        """Draws the samples against time: I and Q of one channel, or the magnitudes of several."""
        from .plot_series import plot_samples

        return plot_samples(self, ax, channel)

    def check_axes(self) -> None:
        super().check_axes()
        if tuple(self.data.shape[1:] or (1,)) != self.offset_hz.shape:
            raise InvalidError(
                f"the data has the shape {tuple(self.data.shape)}, but there are centres for "
                f"{len(self.offset_hz)} channels; take one with channel()"
            )

    def with_gaps(self, flaws: Sequence[Flaw]) -> Self:
        """With `gaps` at the places of those among the input's flaws."""
        lost = [(f["sample"], f["samples"]) for f in flaws if f["kind"] == "gap" and f["samples"]]
        spans_s = np.cumsum(np.reshape(lost, (-1, 2)), axis=1) / self.input_rate_hz
        gaps, at = [], 0
        for segment in self.segments:
            counted_s = segment.start_s - segment.clock_offsets[0][1]
            spans = np.ceil((spans_s - counted_s) / segment.step_s - 1e-3).clip(0, segment.count)
            gaps += [(at + int(a), int(b - a)) for a, b in spans[spans[:, 0] < spans[:, 1]]]
            at += segment.count
        return replace(self, gaps=tuple(gaps))

    def _part(self, first: int, stop: int, segments: tuple[Segment, ...]) -> Self:
        spans = ((max(at, first), min(at + count, stop)) for at, count in self.gaps)
        gaps = tuple((low - first, high - low) for low, high in spans if low < high)
        return replace(super()._part(first, stop, segments), gaps=gaps)


@dataclass(frozen=True, eq=False)
class Axis:
    """A scale along one dimension of frames, which may have several."""

    name: str
    unit: str
    dimension: int  # of `Frames.data`
    values: NDArray[np.float64] = field(repr=False)

    @property
    def key(self) -> str:
        """Its name as an attribute of the frames, or as a column of events: `delay_s`."""
        return f"{self.name}_{self.unit}".rstrip("_").replace("/", "_").lower()


@dataclass(frozen=True, eq=False)
class Frames(Series):
    """`data` is float32, or complex64 from `fft`, of shape (rows, ...) or (rows, channels, ...).

    `axes` describes the further dimensions, and each axis's values are also an attribute such as
    `range_km` or `doppler_hz`. For spectra, `offset_hz` has the shape of a row. For other frames it
    is the last dimension if that is in hertz, and otherwise empty.
    """

    unit: str
    axes: Mapping[str, Axis] = field(repr=False)

    def __getattr__(self, name: str) -> NDArray[np.float64]:
        axes = vars(self).get("axes", {})  # there are none while it is being unpickled
        keys = {axis.key: axis.values for axis in axes.values()}
        if name not in keys:
            raise AttributeError(f"the frames have no {name}; their axes are {', '.join(keys)}")
        return np.asarray(keys[name])

    def plot(self, ax: "Axes | None" = None, *, channel: int | None = None) -> "Axes":
        """Draws one row as a line, many as a waterfall, and maps as each cell's highest level.

        A waterfall or a map shows one channel, which by default is the first.
        """
        from .plot_series import plot_frames

        return plot_frames(self, ax, channel)

    @property
    def delay_s(self) -> NDArray[np.float64]:
        """Empty for frames without an axis of delay."""
        return self.axes["delay"].values if "delay" in self.axes else np.empty(0)
