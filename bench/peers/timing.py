"""Times a formulation as iqflow times itself: passes queued back to back, between CUDA events."""

import statistics
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import torch

from .job import Job

WARM_UP = 2
REPEATS = 30
PATIENCE_S = 0.1

# Enqueues one pass on the default stream, which CuPy and PyTorch share, and gives its result.
Formulation = Callable[[], Any]


class Peers(NamedTuple):
    job: Job
    samples: int
    formulations: dict[str, Formulation]
    expected_start: Any = None  # of every result, from float64; or else iqflow's own on the CPU
    tolerance: float = 1e-5
    cells_a_sample: int = 1
    checked: slice = slice(2**20)  # of that start
    label: str | None = None  # in place of the chain
    fused: tuple[str, Any] | None = None  # for cufftdx.cu: its workload and the coefficients


def _seconds(formulation: Formulation, repeats: int) -> list[float]:
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(repeats + 1)]
    marks[0].record()
    for mark in marks[1:]:
        formulation()
        mark.record()
    torch.cuda.synchronize()
    return [1e-3 * float(a.elapsed_time(b)) for a, b in pairwise(marks)]


def median_seconds(formulation: Formulation) -> float:
    """A slow formulation gets fewer passes."""
    fitting = int(PATIENCE_S / min(_seconds(formulation, WARM_UP)))
    return statistics.median(_seconds(formulation, min(max(fitting, 3), REPEATS)))
