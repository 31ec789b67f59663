"""Builds and runs cufftdx.cu, which needs nvcc and PyPI's nvidia-mathdx."""

import argparse
import subprocess
import tempfile
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np

SOURCE = Path(__file__).with_suffix(".cu")
KEPT_FLOATS = 4096


def time_variants(program: Path, kind: str, coefficients: Any, samples: Any) -> Any:
    """Gives the name, the seconds and the start of the result of each."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("coefficients", "samples", "results")]
        coefficients.astype("f4").tofile(paths[0])
        samples.tofile(paths[1])
        lines = subprocess.check_output([program, kind, *paths], text=True).splitlines()
        starts = np.fromfile(paths[2], "f4").reshape(-1, KEPT_FLOATS)
    return [
        (name, float(seconds), start.view("c8") if kind == "fir" else start)
        for (name, seconds), start in zip((line.split("\t") for line in lines), starts, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.peers.cufftdx", description=__doc__)
    parser.add_argument("capability", type=int, help="of the card, such as 75 or 90")
    parser.add_argument("-o", type=Path, default="build/cufftdx", help="the program to write")
    args = parser.parse_args()
    root = Path(str(distribution("nvidia-mathdx").locate_file("nvidia/mathdx")))
    command = ["nvcc", "-std=c++17", "-O3", f"-arch=sm_{args.capability}", str(SOURCE)]
    command += [f"-DARCHITECTURE={10 * args.capability}", "-DCUFFTDX_DISABLE_CUTLASS_DEPENDENCY"]
    subprocess.run([*command, f"-I{root / 'include'}", "-o", args.o], check=True)


if __name__ == "__main__":
    main()
