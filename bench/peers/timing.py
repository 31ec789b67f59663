"""Times a formulation as iqflow times itself: passes queued back to back, between CUDA events."""

import statistics
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import torch

WARM_UP = 3
REPEATS = 30

# Enqueues one pass on the default stream, which CuPy and PyTorch share, and gives its result.
Formulation = Callable[[], Any]


class Peers(NamedTuple):
    formulations: dict[str, Formulation]
    expected_start: Any  # of every result, from float64


def median_seconds(formulation: Formulation) -> float:
    for _ in range(WARM_UP):
        formulation()
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(REPEATS + 1)]
    marks[0].record()
    for mark in marks[1:]:
        formulation()
        mark.record()
    torch.cuda.synchronize()
    return statistics.median(1e-3 * float(a.elapsed_time(b)) for a, b in pairwise(marks))
