"""A piece of work, as iqflow is told it."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

RATE = 4_096_000
OFFSET = 123_456


class Job(NamedTuple):
    chain: str
    format: str = "cf32"
    taps: Any = None
    rate: Any = RATE
    taps_option: str = "taps"
    channels: int = 1
    timed: str | None = None  # the id of one stage, in place of the whole pass

    def chain_in(self, folder: Path) -> str:
        """With the taps in a file there."""
        if self.taps is None:
            return self.chain
        np.save(folder / "taps.npy", self.taps)
        return f"{self.chain} {self.taps_option}={folder / 'taps.npy'}"


def random_taps(count: int) -> Any:
    return (np.random.default_rng(count).standard_normal(count) / np.sqrt(count)).astype("f4")
