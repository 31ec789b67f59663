"""Reduces data to what a picture can show, and keeps every peak."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Tile: TypeAlias = tuple[Floats, Floats, Floats]  # levels [y, x], the edges in y and those in x


def extremes(values: Floats, stretches: int) -> NDArray[np.intp]:
    """The indices of both ends, and of the lowest and the highest value in each stretch."""
    size = -(-len(values) // stretches)
    if size <= 2:
        return np.arange(len(values))
    rows = np.pad(values, (0, -len(values) % size), mode="edge").reshape(-1, size)
    starts = size * np.arange(len(rows))
    ends = [0, len(values) - 1]
    return np.unique(np.r_[ends, starts + rows.argmin(axis=1), starts + rows.argmax(axis=1)])


def distinct(coordinates: Sequence[Floats], cells: int) -> NDArray[np.intp]:
    """The index of one point in each occupied cell of a grid with `cells` to a side."""
    key = np.zeros(len(coordinates[0]), np.int64)
    for values in coordinates:
        place = (values - values.min()) / (np.ptp(values) or 1)
        key = key * cells + (place * (cells - 1)).astype(np.int64)
    return np.unique(key, return_index=True)[1]


def _grid(edges: Sequence[Floats], pixels: int) -> Floats:
    low, high = min(e[0] for e in edges), max(e[-1] for e in edges)
    is_shared = all(np.array_equal(e, edges[0]) for e in edges)
    is_exact = is_shared and np.allclose(np.diff(edges[0], 2), 0, atol=1e-9 * (high - low))
    return np.linspace(low, high, 1 + (min(pixels, len(edges[0]) - 1) if is_exact else pixels))


def _pool(levels: Floats, edges: Floats, grid: Floats, axis: int) -> tuple[Floats, slice]:
    """Each value goes to the cell of the grid that holds its middle, and to any that it covers."""
    middles, grid_middles = (edges[:-1] + edges[1:]) / 2, (grid[:-1] + grid[1:]) / 2
    homes = np.searchsorted(grid[1:-1], middles)
    first, stop = np.searchsorted(grid_middles, edges[[0, -1]])
    cells = np.arange(min(first, homes[0]), max(stop, homes[-1] + 1))
    owners, starts = np.unique(homes, return_index=True)
    pooled = levels.take(np.searchsorted(edges[1:-1], grid_middles[cells]), axis)
    np.moveaxis(pooled, axis, 0)[owners - cells[0]] = np.moveaxis(
        np.maximum.reduceat(levels, starts, axis), axis, 0
    )
    return pooled, slice(cells[0], cells[-1] + 1)


def mosaic(tiles: Sequence[Tile], height: int, width: int) -> Tile:
    """The highest level in each cell of one even grid, and NaN where no tile lies."""
    ys, xs = _grid([t[1] for t in tiles], height), _grid([t[2] for t in tiles], width)
    image = np.full((len(ys) - 1, len(xs) - 1), np.nan, np.float32)
    for levels, y_edges, x_edges in tiles:
        levels, columns = _pool(levels, x_edges, xs, 1)
        levels, rows = _pool(levels, y_edges, ys, 0)
        image[rows, columns] = np.fmax(image[rows, columns], levels)
    return image, ys, xs
