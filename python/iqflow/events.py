"""Events, as columns or as a pandas table, with the signals that were cut out for them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class Clip:
    """An event's own samples, centred on its `offset_hz`. There are none if room was short."""

    data: NDArray[np.complex64] = field(repr=False)
    rate_hz: float
    start_s: float  # from the input's start


@dataclass(frozen=True, eq=False)
class Events:
    stage: str
    columns: dict[str, NDArray[Any]] = field(repr=False)
    first: int  # how many events the stage gave before these
    clips: tuple[Clip, ...] = field(repr=False)  # one for each event, or none

    def __len__(self) -> int:
        return len(self.columns["sample"])

    @cached_property
    def table(self) -> "pd.DataFrame":
        """A row for each event, indexed by its number in the run."""
        import pandas as pd

        table = pd.DataFrame(self.columns, index=pd.RangeIndex(self.first, self.first + len(self)))
        if "utc" in table:
            table["utc"] = table["utc"].dt.tz_localize("UTC")
        return table

    def plot(
        self, ax: "Axes | None" = None, *, x: str | None = None, y: str | None = None
    ) -> "Axes":
        """Draws the field `y` against `x`. By default they are those that suit the stage."""
        from .plot_events import plot_events

        return plot_events(self, ax, x, y)

    @classmethod
    def join(cls, blocks: Sequence[Self]) -> Self:
        """Consecutive blocks of one stage as one."""
        head = blocks[0]
        columns = {name: np.concatenate([b.columns[name] for b in blocks]) for name in head.columns}
        return cls(head.stage, columns, head.first, tuple(c for b in blocks for c in b.clips))
