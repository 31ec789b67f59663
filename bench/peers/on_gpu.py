"""Compares iqflow with CuPy, PyTorch and cuFFTDx, with the data resident on one GPU."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cupy
import torch

from . import (
    acquire,
    bank,
    channelize,
    classify,
    correlate,
    cufftdx,
    ddc,
    fir,
    inputs,
    moving,
    resample,
    spectrum,
)
from .neighbours import NEIGHBOURS
from .ours import Iqflow
from .timing import REPEATS, Peers, median_seconds

WORKLOADS: dict[str, Callable[[], Peers]] = {
    "spectrum": partial(spectrum.peers, whole=True),
    "ddc": ddc.peers,
    "fir63": partial(fir.peers, 63, whole=True),
    "fir1025": partial(fir.peers, 1025, whole=True),
    "channelize": channelize.peers,
    **{f"bank{count}": partial(bank.peers, count) for count in (16, 64, 512)},
    "resample": resample.peers,
    "dcblock": partial(moving.peers, "dcblock", 8192),
    "acquire": partial(acquire.peers, whole=True),
    "correlate": correlate.peers,
    **{f"correlate{length}": partial(correlate.peers, length) for length in (1024, 8192)},
    "classify": partial(classify.peers, whole=True),
}


class Comparison:
    def __init__(self, program: Path) -> None:
        self._iqflow, self._cufftdx = Iqflow(program), program.resolve().with_name("cufftdx")
        self.has_failed = False

    def _expected(self, peers: Peers) -> Any:
        if peers.expected_start is not None:
            return peers.expected_start
        count = peers.job.channels * max(2**20, 3 * peers.checked.stop, 2 * peers.job.rate)
        found = self._iqflow.results(peers.job, inputs.host_codes(peers.job.format)[:count])
        return torch.as_tensor(found.ravel()[: peers.checked.stop], device="cuda")

    def _check(self, peers: Peers, name: str, result: Any, expected: Any) -> None:
        """Where the expected values are NaN, results go unchecked."""
        found = torch.as_tensor(result, device="cuda").flatten()[: len(expected)]
        found, expected = found[peers.checked], expected[: len(found)][peers.checked]
        known = ~expected.isnan()
        error = (found - expected)[known].norm() / expected[known].norm()
        if not error < peers.tolerance:
            print(f"{name} is {error:.1e} off '{peers.job.chain[:60]}'", file=sys.stderr)
            self.has_failed = True

    def _time_peers(self, peers: Peers) -> dict[str, float]:
        seconds: dict[str, float] = {}
        expected = self._expected(peers) if peers.formulations else None
        for name, formulation in peers.formulations.items():
            self._check(peers, name, formulation(), expected)
            seconds[name] = median_seconds(formulation)
        if peers.fused and self._cufftdx.exists():
            start = inputs.host_codes(peers.job.format)[: 2**22]
            for name, time, result in cufftdx.time_variants(self._cufftdx, *peers.fused, start):
                self._check(peers, name, result, expected)
                seconds[name] = time
        elif peers.fused:
            print(f"There is no {self._cufftdx}, so the fastest peer is missing", file=sys.stderr)
        return seconds

    def compare(self, peers: Peers, in_full: bool) -> None:
        job = peers.job
        samples = inputs.host_codes(job.format)[: peers.samples]
        ours_s, stage = self._iqflow.time_resident(job, samples, REPEATS)
        seconds, work = self._time_peers(peers), 1e-9 * peers.samples * peers.cells_a_sample
        details = [peers.label or job.chain]
        details += [f"{job.rate // 1000} delays" if peers.cells_a_sample > 1 else job.format]
        details += [f"{job.channels} channels"] * (job.channels > 1)
        details += [] if job.taps is None else [f"{len(job.taps)} taps"]
        figures = f"{work / ours_s:8.2f}{100 * (stage['roof_fraction'] or 0):6.0f} %"
        if seconds:
            best_s = min(seconds.values())
            figures += f"{work / best_s:8.2f}{best_s / ours_s:7.2f}"
        print(f"{', '.join(details):64}{figures:31}  {stage['kernel']}", flush=True)
        for name, peer_s in seconds.items() if in_full else ():
            print(f"    {name:76}{work / peer_s:8.2f}{peer_s / ours_s:7.2f}")


def compare(program: Path, names: list[str] | None, neighbours: bool) -> bool:
    """Whether every peer did iqflow's work."""
    cases = NEIGHBOURS if neighbours else {name: [make] for name, make in WORKLOADS.items()}
    if unknown := set(names or ()) - set(cases):
        sys.exit(f"there is no {min(unknown)}; the names are {', '.join(cases)}")
    comparison = Comparison(program)
    title = f"{torch.cuda.get_device_name()}, G samples or cells a second"
    print(f"{title:64}  iqflow of roof    peer  ratio")
    for name in names or cases:
        for make in cases[name]:
            comparison.compare(make(), in_full=not neighbours)
            torch.cuda.empty_cache()
            cupy.get_default_memory_pool().free_all_blocks()
    return not comparison.has_failed
