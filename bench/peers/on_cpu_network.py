"""Compares iqflow's network with PyTorch's on the same CPU threads, with the samples in memory."""

import json
import statistics
import subprocess
import timeit
from functools import partial
from pathlib import Path

import torch

from .network import FRAME, network

FRAMES, REPEATS = 512, 5


def compare(program: Path) -> None:
    """PyTorch gets its best size of batch."""
    command = [str(program), "bench", "classify", "--device=cpu", "--json"]
    (ours,) = json.loads(subprocess.check_output(command))
    torch.set_num_threads(ours["threads"])
    run, pairs = network("cpu", torch.float32), torch.randn(FRAMES, FRAME, 2)

    def in_batches(frames: int) -> None:
        with torch.inference_mode():
            for some in pairs.split(frames):
                run(some)

    best_s = min(
        statistics.median(timeit.repeat(partial(in_batches, frames), number=1, repeat=REPEATS))
        for frames in (8, 16, 32, 128, FRAMES)
    )
    rates = ours["resident_per_s"] / 1e6, FRAMES * FRAME / best_s / 1e6
    print(f"{f'PyTorch {torch.__version__}, MS/s':28} iqflow        PyTorch  ratio")
    print(f"{'classify':28}{rates[0]:7.1f}{rates[1]:15.1f}{rates[0] / rates[1]:7.2f}")
