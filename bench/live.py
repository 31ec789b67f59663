"""Play the test radio through a pipeline, and print what was lost, the latency and the memory.

The radio is tests/soapy/test_radio.cpp, which `scripts/build -DIQFLOW_TESTS=ON` builds. It holds
100 ms, like a real one, and overflows if it is not read in time.
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

CONFIGS = Path(__file__).resolve().parents[1] / "configs"
SPECTRUM_AND_DDC = """
stages:
  - {type: spectrum, size: 2048, average: 4ms}
  - {type: ddc, from: input, offset: 200k, decim: 12}
outputs:
  - {from: spectrum, path: waterfall.png}
  - {from: ddc, path: channel.cs16}
"""
MEMORY_READINGS = 4


def _resident_mb(pid: int) -> int:
    found = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) // 1024 if found else 0


def _play(args: argparse.Namespace, folder: Path, flags: list[str]) -> None:
    samples, config, report = folder / "scene.cs16", CONFIGS / "demo.yaml", folder / "report.json"
    subprocess.run(
        [args.iqflow, "generate", CONFIGS / "demo-scene.yaml", "-o", samples, "-q"], check=True
    )
    if args.graph == "light":
        config = folder / "light.yaml"
        config.write_text(SPECTRUM_AND_DDC)
    radio = f"soapy:driver=iqflowtest,file={samples},stamps=counted,buffer=0.1"
    command = [args.iqflow, "run", radio, "-c", config, "--out-dir", folder, "--report", report]
    plugin = {"SOAPY_SDR_PLUGIN_PATH": str(args.iqflow.with_name("libiqflow_test_radio.so"))}
    memory_mb = []
    with subprocess.Popen(
        [*command, f"--duration={args.seconds}", *flags], env=os.environ | plugin
    ) as process:
        for _ in range(MEMORY_READINGS):
            time.sleep(args.seconds / (MEMORY_READINGS + 0.5))
            memory_mb.append(_resident_mb(process.pid))
    if process.returncode:
        raise SystemExit(process.returncode)
    run = json.loads(report.read_text())["run"]
    keys = ("samples", "lost_samples", "gaps", "latency_ms", "upload_bytes", "bottleneck")
    print(json.dumps({key: run[key] for key in keys} | {"resident_mb": memory_mb}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to iqflow run.")
    parser.add_argument("graph", choices=("demo", "light"), help="light is spectrum and ddc")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--iqflow", type=Path, default=Path("build/iqflow"))
    args, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        _play(args, Path(folder), flags)


if __name__ == "__main__":
    main()
