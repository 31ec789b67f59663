"""All that a run gave."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from .errors import InvalidError
from .events import Events
from .series import Frames, Samples
from .telemetry import Flaw, Report

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Block: TypeAlias = Samples | Frames | Events
Kind = TypeVar("Kind", Samples, Frames, Events)


class Result(Mapping[str, Block]):
    """The results of each stage that was taken, by its id."""

    def __init__(self, taken: Mapping[str, Block], report: Report, flaws: list[Flaw]) -> None:
        self._taken = dict(taken)
        self.report = report
        self.flaws = flaws

    def __getitem__(self, stage: str) -> Block:
        return self._taken[stage]

    def __iter__(self) -> Iterator[str]:
        return iter(self._taken)

    def __len__(self) -> int:
        return len(self._taken)

    def __repr__(self) -> str:
        return f"<Result of {self._contents()}>"

    @property
    def samples(self) -> Samples:
        """Of the only stage taken that gives samples."""
        return self._only(Samples)

    @property
    def frames(self) -> Frames:
        """Of the only stage taken that gives frames."""
        return self._only(Frames)

    @property
    def events(self) -> Events:
        """Of the only stage taken that gives events."""
        return self._only(Events)

    def plot(self, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Draws the results of the only stage taken, as their own `plot` does."""
        if len(self) != 1:
            raise InvalidError(f"a plot shows one stage; choose by id from {self._contents()}")
        return next(iter(self.values())).plot(ax, **options)

    def _contents(self) -> str:
        parts = (f"{id} ({len(b)} {type(b).__name__.lower()})" for id, b in self.items())
        return ", ".join(parts) or "no stage"

    def _only(self, kind: type[Kind]) -> Kind:
        found = [block for block in self.values() if isinstance(block, kind)]
        if len(found) != 1:
            raise InvalidError(
                f"{len(found)} stages gave {kind.__name__.lower()}; choose by id from "
                f"{self._contents()}"
            )
        return found[0]
