"""Check what iqflow reports of each workload against Nsight Compute's hardware counters."""

import argparse
import csv
import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from .peers.job import RATE, Job, random_taps
from .peers.ours import Iqflow

PASSES = 3  # two to warm up, and the one that is reported
METRICS = {
    "dram": "dram__bytes.sum",
    "fp16": "sm__ops_path_tensor_src_fp16.sum",
    "tf32": "sm__ops_path_tensor_src_tf32_dst_fp32.sum",
    "warps": "sm__warps_active.avg.pct_of_peak_sustained_active",
    "issue": "smsp__issue_active.avg.pct_of_peak_sustained_active",
    "time": "gpu__time_duration.sum",
}


def run_workload(program: Path, workload: Any) -> None:
    codes = np.random.default_rng(0).integers(-16384, 16384, (2**20, 2), np.int16)
    samples = codes if workload["format"] == "ci16" else codes / np.float32(32768)
    taps = random_taps(workload["coefficients"]) if workload["coefficients"] else None
    job = Job(
        workload["chain"], workload["format"], taps, taps_option=workload["coefficient_option"]
    )
    whole = np.tile(samples, (workload["gpu_samples"] // len(samples), 1))
    print(json.dumps(Iqflow(program).time_resident(job, whole, 1)[1]))


def profile(program: Path, workload: Any) -> tuple[Any, list[Any]]:
    """The stage's record, and a row of counters for each launch within the stage's NVTX range."""
    stage = workload["chain"].split()[0]
    command = ["ncu", "--clock-control=none", "--csv", "--print-units=base", "--page=raw", "--nvtx"]
    command += [f"--nvtx-include={stage}/", f"--metrics={','.join(METRICS.values())}"]
    command += [sys.executable, "-m", "bench.counters", f"--iqflow={program}"]
    command += [f"--child={json.dumps(workload)}"]
    lines = subprocess.run(
        command, stdout=subprocess.PIPE, text=True, check=True
    ).stdout.splitlines()
    rows = list(csv.DictReader(line for line in lines if line.startswith('"')))[1:]  # the units
    launches = [
        {"kernel": row["Kernel Name"]}
        | {k: float(row[m].replace(",", "")) for k, m in METRICS.items()}
        for row in rows
    ]
    return json.loads(next(line for line in lines if line.startswith("{"))), launches


def describe(name: str, stage: Any, launches: list[Any]) -> str:
    by_kernel = defaultdict(list)
    for launch in launches:
        by_kernel[launch["kernel"]].append(launch)
    main = max(by_kernel.values(), key=lambda some: sum(launch["time"] for launch in some))
    dram, fp16, tf32 = (
        sum(run[key] for run in launches) / PASSES for key in ("dram", "fp16", "tf32")
    )
    warps, issue = (
        np.average([launch[key] for launch in main], weights=[launch["time"] for launch in main])
        for key in ("warps", "issue")
    )
    traffic = f"{stage['bytes'] / 1e6:9.0f}{dram / 1e6:9.0f}{stage['bytes'] / dram:7.2f}"
    units = f"{stage['unit']:>13}{fp16 / stage['flops']:6.2f}{tf32 / stage['flops']:6.2f}"
    return f"{name:14}{traffic}{units}{warps:9.0f} %{issue:5.0f} %  {stage['kernel']}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.counters", description=__doc__)
    parser.add_argument("--iqflow", type=Path, default="build/iqflow", help="the program to check")
    parser.add_argument("--only", action="append", help="a workload, in place of all")
    parser.add_argument("--child", type=json.loads, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:
        run_workload(args.iqflow, args.child)
        return
    # The survey and the banks need inputs of their own.
    workloads = [w for w in Iqflow(args.iqflow).workloads() if w["rate_hz"] == RATE]
    (network,) = (w for w in workloads if w["name"] == "classify")
    for precision in ("tf32", "fp32"):
        chain = f"classify precision={precision}"
        workloads.append(
            network | {"name": f"classify-{precision}", "chain": chain, "gpu_samples": 2**20}
        )
    print("workload    reported MB  DRAM MB  ratio         unit  fp16  tf32  occupancy  issue")
    for workload in workloads:
        if not args.only or workload["name"] in args.only:
            print(describe(workload["name"], *profile(args.iqflow, workload)), flush=True)
    print("fp16 and tf32 are tensor operations over reported FLOPs.")


if __name__ == "__main__":
    main()
