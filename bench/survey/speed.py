"""The speed of configs/survey.yaml: resident on a GPU, or from a file on a CPU."""

import json
import tempfile
import time
from pathlib import Path

import numpy as np

from ..peers.ours import Iqflow
from .program import Program
from .scenes import Record, random_scene

CONFIG = Path(__file__).parents[2] / "configs/survey.yaml"
SCENE_SAMPLES = 2**22


def _scene(program: Program, folder: Path, signals: int, rate: float, samples: int) -> Path:
    """Signals that never stop. The scene repeats, which its generator would take long over."""
    scene = random_scene(1, signals, rate, SCENE_SAMPLES, (10, 25), steady_share=1)
    (folder / "scene.yaml").write_text(json.dumps(scene))
    program.output("generate", folder / "scene.yaml", "-o", folder / "scene.cs16")
    np.tile(np.fromfile(folder / "scene.cs16", "i2"), samples // SCENE_SAMPLES).tofile(
        folder / "band.cs16"
    )
    return folder / "band.cs16"


def speed(program: Program, signals: int, rate: float, samples: int) -> Record:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        band, report = _scene(program, folder, signals, rate, samples), folder / "report.json"
        flags = ["--rate", rate, "--device", program.device, "--out-dir", folder, "--overwrite"]
        for _ in range(2):  # The first may have to measure the ceilings.
            start = time.monotonic()
            program.output("run", band, "-c", CONFIG, *flags, "--report", report)
            seconds = time.monotonic() - start
        events = len((folder / "signals.csv").read_text().splitlines()) - 1
        result = {"signals": signals, "rate": rate, "samples": samples, "events": events}
        result["whole_process_per_s"] = samples / seconds
        records = json.loads(report.read_text())
        result["end_to_end_per_s"] = records["run"]["samples_per_s"]
        if program.device != "cpu":
            seconds, records = Iqflow(program.path).time_config(
                CONFIG, np.fromfile(band, "i2"), "ci16", rate, 10
            )
            result["resident_per_s"] = samples / seconds
        stages = {s["id"]: round(s["time_ms"]["p50"], 2) for s in records["stages"]}
        return result | {"stage_ms": stages}
