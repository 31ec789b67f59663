"""Time iqflow's workloads and the same work in CuPy and PyTorch, and print the ratios."""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable

import torch

from . import fir, spectrum
from .timing import Peers, median_seconds

TOLERANCE = 1e-5
WORKLOADS: dict[str, Callable[[int], Peers]] = {
    "spectrum": spectrum.peers,
    "fir63": lambda samples: fir.peers(samples, 63),
    "fir1025": lambda samples: fir.peers(samples, 1025),
}


def _compare(program: str, workload: str) -> None:
    command = [program, "bench", workload, "--device", "cuda", "--json"]
    (ours,) = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    print(f"{workload} on {ours['device_name']}, {ours['samples']} samples resident")
    print(f"  {'iqflow':30}{ours['resident_per_s'] / 1e9:7.1f} GS/s")

    formulations, expected = WORKLOADS[workload](ours["samples"])
    best = 0.0
    for name, formulation in formulations.items():
        found = torch.as_tensor(formulation(), device="cuda").flatten()[: len(expected)]
        if not (found - expected).norm() < TOLERANCE * expected.norm():
            sys.exit(f"{name} does not compute the workload")
        rate = ours["samples"] / median_seconds(formulation)
        print(f"  {name:30}{rate / 1e9:7.1f} GS/s")
        best = max(best, rate)
    print(f"  iqflow is {ours['resident_per_s'] / best:.2f} times the best of these")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.peers", description=__doc__)
    parser.add_argument("--iqflow", default="build/iqflow", help="the program to time")
    parser.add_argument("--only", choices=WORKLOADS, help="one workload in place of all")
    args = parser.parse_args()
    for workload in [args.only] if args.only else WORKLOADS:
        _compare(args.iqflow, workload)


if __name__ == "__main__":
    main()
