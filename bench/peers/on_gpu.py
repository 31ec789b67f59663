"""Compares iqflow with CuPy and PyTorch, with the data resident on one GPU."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cupy
import torch

from . import acquire, channelize, classify, ddc, fir, inputs, spectrum
from .ours import Iqflow
from .timing import REPEATS, Peers, median_seconds

WORKLOADS: dict[str, Callable[[], Peers]] = {
    "spectrum": partial(spectrum.peers, whole=True),
    "ddc": ddc.peers,
    "fir63": partial(fir.peers, 63, whole=True),
    "fir1025": partial(fir.peers, 1025, whole=True),
    "channelize": channelize.peers,
    "acquire": partial(acquire.peers, whole=True),
    "classify": partial(classify.peers, whole=True),
}

# Sizes, formats and factors next to those, where a cliff could hide.
NEIGHBOURS: dict[str, list[Callable[[], Peers]]] = {
    "spectrum": [
        *(partial(spectrum.peers, n) for n in (16, 64, 256, 1000, 1024, 8192, 10_000, 65_536)),
        partial(spectrum.peers, 2**20),
        *(partial(spectrum.peers, name=name) for name in ("cf32", "cu8")),
        *(partial(spectrum.peers, n) for n in (13 * 80, 2 * 523, 2 * 1009, 23 * 48, 2 * 4093)),
        partial(spectrum.peers, 23 * 48, average=1),
        partial(spectrum.peers, overlap=0.5),
        partial(spectrum.peers, average=1),
    ],
    "ddc": [
        *(partial(ddc.peers, d, n) for d, n in [(2, 33), (5, 41), (7, 301), (25, 201), (99, 801)]),
        partial(ddc.peers, 1000, 8001),
        *(partial(ddc.peers, name=name) for name in ("cf32", "cu8")),
    ],
    "fir63": [partial(fir.peers, length) for length in (7, 32, 255)],
    "fir1025": [partial(fir.peers, length) for length in (2049, 3333, 4097, 16_385, 65_537)],
    "channelize": [
        *(partial(channelize.peers, size) for size in (8, 16, 64, 100, 1000, 1024, 2048, 4096)),
        partial(channelize.peers, depth=13),
        partial(channelize.peers, oversample=2),
        partial(channelize.peers, name="ci16"),
    ],
    "acquire": [partial(acquire.peers, size) for size in (2048, 4000, 4092, 8192, 12_000)],
}


def _time_peers(peers: Peers) -> dict[str, float]:
    """Where the expected values are NaN, results go unchecked."""
    expected, seconds = peers.expected_start, {}
    checked = ~expected.isnan()
    for name, formulation in peers.formulations.items():
        found = torch.as_tensor(formulation(), device="cuda").flatten()[: len(expected)]
        if not (found - expected)[checked].norm() < peers.tolerance * expected[checked].norm():
            sys.exit(f"{name} does not compute '{peers.job.chain}'")
        seconds[name] = median_seconds(formulation)
    return seconds


def _compare(iqflow: Iqflow, peers: Peers, in_full: bool) -> None:
    job = peers.job
    samples = inputs.host_codes(job.format)[: peers.samples]
    ours_s, stage = iqflow.time_resident(job, samples, REPEATS)
    seconds = _time_peers(peers)
    best_s, work = min(seconds.values()), 1e-9 * peers.samples * peers.cells_a_sample
    detail = f"{job.rate // 1000} delays" if peers.cells_a_sample > 1 else job.format
    taps = "" if job.taps is None else f", {len(job.taps)} taps"
    title = f"{job.chain}, {detail}{taps}"
    figures = f"{work / ours_s:7.1f}{work / best_s:7.1f}{best_s / ours_s:7.2f}"
    print(f"{title:56}{figures}  {stage['kernel']}", flush=True)
    for name, peer_s in seconds.items() if in_full else ():
        print(f"    {name:59}{work / peer_s:7.1f}{peer_s / ours_s:7.2f}")


def compare(program: Path, names: list[str], neighbours: bool) -> None:
    iqflow = Iqflow(program)
    title = f"{torch.cuda.get_device_name()}, G samples or cells a second"
    print(f"{title:56} iqflow   peer  ratio")
    for name in names:
        for make in NEIGHBOURS.get(name, []) if neighbours else [WORKLOADS[name]]:
            _compare(iqflow, make(), in_full=not neighbours)
            torch.cuda.empty_cache()
            cupy.get_default_memory_pool().free_all_blocks()
