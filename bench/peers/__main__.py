"""Time iqflow's workloads and the same work in other libraries, and print the ratios."""

import argparse
import sys
from importlib.util import find_spec
from pathlib import Path

# Each comparison's device, and the packages that it needs.
NEEDS = {
    "gpu": ("cuda", ["torch", "cupy"]),
    "radio": ("cpu", ["gnuradio"]),
    "network": ("cpu", ["torch", "safetensors"]),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.peers", description=__doc__)
    parser.add_argument("--iqflow", type=Path, default="build/iqflow", help="the program to time")
    parser.add_argument("--only", action="append", help="a workload, or a stage of --neighbours")
    parser.add_argument(
        "--device", choices=["cuda", "cpu"], help="by default each whose peers are installed"
    )
    parser.add_argument(
        "--neighbours", action="store_true", help="every stage across its options, on the GPU"
    )
    parser.add_argument("--samples", type=int, help="of the CPU's input files")
    args = parser.parse_args()
    if not args.iqflow.is_file():
        parser.error(f"there is no program '{args.iqflow}'; run scripts/build, or give --iqflow")

    wanted, possible = args.device or "cuda" * args.neighbours, []
    for name, (device, packages) in NEEDS.items():
        if wanted not in ("", device) or (
            name == "network" and "classify" not in (args.only or ["classify"])
        ):
            continue
        if missing := [package for package in packages if not find_spec(package)]:
            print(f"{device}: {sys.executable} lacks {' and '.join(missing)}", file=sys.stderr)
        else:
            possible.append(name)
    agrees = True
    if "gpu" in possible:
        from . import on_gpu

        agrees = on_gpu.compare(args.iqflow, args.only, args.neighbours)
    if "radio" in possible:
        from . import on_cpu

        on_cpu.compare(args.iqflow.resolve(), args.only, args.samples)
    if "network" in possible:
        from . import on_cpu_network

        on_cpu_network.compare(args.iqflow.resolve())
    sys.exit(2 if not possible else 0 if agrees else 1)


if __name__ == "__main__":
    main()
