"""Time iqflow's workloads and the same work in other libraries, and print the ratios."""

import argparse
import sys
from importlib.util import find_spec
from pathlib import Path

NAMES = ["spectrum", "ddc", "fir63", "fir1025", "channelize", "acquire", "classify"]
NEEDS = {"cuda": ["torch", "cupy"], "cpu": ["gnuradio"]}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.peers", description=__doc__)
    parser.add_argument("--iqflow", type=Path, default="build/iqflow", help="the program to time")
    parser.add_argument("--only", choices=NAMES, action="append", help="in place of all")
    parser.add_argument("--device", choices=NEEDS, help="by default each whose peers are installed")
    parser.add_argument("--neighbours", action="store_true", help="other sizes, on the GPU")
    parser.add_argument("--samples", type=int, help="of the CPU's input files")
    args = parser.parse_args()
    if not args.iqflow.is_file():
        parser.error(f"there is no program '{args.iqflow}'; run scripts/build, or give --iqflow")

    devices = []
    for device in [args.device] if args.device else ["cuda"] if args.neighbours else NEEDS:
        if missing := [name for name in NEEDS[device] if not find_spec(name)]:
            print(f"{device}: {sys.executable} lacks {' and '.join(missing)}", file=sys.stderr)
        else:
            devices.append(device)
    if "cuda" in devices:
        from . import on_gpu

        on_gpu.compare(args.iqflow, args.only or NAMES, args.neighbours)
    if "cpu" in devices:
        from . import on_cpu

        on_cpu.compare(args.iqflow.resolve(), args.only or NAMES, args.samples)
    sys.exit(0 if devices else 2)


if __name__ == "__main__":
    main()
