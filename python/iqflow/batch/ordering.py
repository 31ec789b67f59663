"""Sorts more rows than fit in memory."""

import heapq
import itertools
import pickle
import tempfile
from collections.abc import Iterable, Iterator
from operator import itemgetter
from pathlib import Path

Row = tuple[float, str]  # its time, which is a whole number or infinite, and its text

_TIME = itemgetter(0)


def _read(path: Path) -> Iterator[Row]:
    with path.open("rb") as file:
        while file.peek(1):
            yield pickle.load(file)
    path.unlink()


def in_order(
    rows: Iterable[Row], scratch: Path, most_rows: int = 100_000, most_files: int = 64
) -> Iterator[Row]:
    """Rows of the same time keep their order."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        names = (Path(folder, str(number)) for number in itertools.count())

        def spill(ordered: Iterable[Row]) -> Path:
            path = next(names)
            with path.open("wb") as file:
                for row in ordered:
                    pickle.dump(row, file)
            return path

        def merged(paths: list[Path]) -> Iterable[Row]:
            return heapq.merge(*map(_read, paths), key=_TIME)

        runs: list[Path] = []
        source = iter(rows)
        while chunk := sorted(itertools.islice(source, most_rows), key=_TIME):
            if not runs and len(chunk) < most_rows:
                yield from chunk
                return
            runs.append(spill(chunk))
        while len(runs) > most_files:
            starts = range(0, len(runs), most_files)
            runs = [spill(merged(runs[start : start + most_files])) for start in starts]
        yield from merged(runs)
