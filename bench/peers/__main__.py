"""Time `iqflow bench spectrum` and the same work in CuPy and PyTorch, and print the ratios."""

import argparse
import json
import subprocess
import sys

import torch

from . import spectrum
from .timing import median_seconds

TOLERANCE_DB = 1e-3


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.peers", description=__doc__)
    parser.add_argument("--iqflow", default="build/iqflow", help="the program to time")
    command = [parser.parse_args().iqflow, "bench", "spectrum", "--device", "cuda", "--json"]
    (ours,) = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    print(f"spectrum on {ours['device_name']}, {ours['samples']} samples resident")
    print(f"  {'iqflow':28}{ours['resident_per_s'] / 1e9:7.1f} GS/s")

    codes = spectrum.make_input(ours["samples"])
    expected = spectrum.expected_start(codes)
    best = 0.0
    for name, formulation in spectrum.formulations(codes).items():
        found = torch.as_tensor(formulation(), device="cuda").flatten()[: len(expected)]
        if not (found - expected).abs().max() < TOLERANCE_DB:
            sys.exit(f"{name} does not compute the workload")
        rate = ours["samples"] / median_seconds(formulation)
        print(f"  {name:28}{rate / 1e9:7.1f} GS/s")
        best = max(best, rate)
    print(f"  iqflow is {ours['resident_per_s'] / best:.2f} times the best of these")


if __name__ == "__main__":
    main()
