"""Times iqflow through its C API, in this process."""

import ctypes
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from .job import Job


def _take_json(text: ctypes.c_char_p) -> Any:
    value = json.loads(text.value or b"")
    ctypes.CDLL(None).free(text)
    return value


class Iqflow:
    def __init__(self, program: Path) -> None:
        self._program = program.resolve()
        self._library = ctypes.CDLL(str(self._program.with_name("libiqflow.so")))
        self._library.iqf_pipeline_create.restype = ctypes.c_void_p
        self._library.iqf_last_error.restype = ctypes.c_char_p

    def _call(self, name: str, *arguments: Any) -> None:
        encoded = (a.encode() if isinstance(a, str) else a for a in arguments)
        if getattr(self._library, f"iqf_pipeline_{name}")(*encoded) != 0:
            raise RuntimeError(self._library.iqf_last_error().decode())

    def workloads(self) -> Any:
        return json.loads(subprocess.check_output([self._program, "bench", "--list", "--json"]))

    def time_resident(self, job: Job, samples: Any, repeats: int) -> tuple[float, Any]:
        """The median seconds of a pass over a NumPy array on the GPU, and the stage's record."""
        with tempfile.TemporaryDirectory() as folder:
            chain = ("add_chain", job.chain_in(Path(folder)))
            seconds, report = self._time(chain, samples, job, repeats)
        if not job.timed:
            return seconds, report["stages"][-1]
        (stage,) = (stage for stage in report["stages"] if stage["id"] == job.timed)
        return 1e-3 * stage["time_ms"]["total"] / repeats, stage

    def results(self, job: Job, samples: Any) -> Any:
        """What the CPU makes of a NumPy array."""
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            samples.tofile(folder / "in")
            command = [str(self._program), "run", "in", job.chain_in(folder)]
            command += [
                f"--format={job.format}",
                f"--rate={job.rate}",
                f"--channels={job.channels}",
            ]
            subprocess.run(
                [*command, "--device=cpu", "--quiet", "-o", "out.npy"], cwd=folder, check=True
            )
            return np.load(folder / "out.npy")

    def time_config(
        self, config: Path, samples: Any, format: str, rate: float, repeats: int
    ) -> tuple[float, Any]:
        """The same for a whole graph, with the whole report."""
        return self._time(("add_config", str(config)), samples, Job("", format, rate=rate), repeats)

    def _time(
        self, stages: tuple[str, str], samples: Any, job: Job, repeats: int
    ) -> tuple[float, Any]:
        pipeline = ctypes.c_void_p(self._library.iqf_pipeline_create())
        seconds, report = ctypes.c_double(), ctypes.c_char_p()
        try:
            self._call(stages[0], pipeline, stages[1])
            memory = ctypes.c_void_p(samples.ctypes.data), ctypes.c_size_t(samples.nbytes)
            self._call("set_input_memory", pipeline, *memory)
            self._call("set", pipeline, "input", "format", job.format)
            self._call("set", pipeline, "input", "rate", str(job.rate))
            self._call("set", pipeline, "input", "channels", str(job.channels))
            self._call("set", pipeline, "run", "device", "cuda")
            self._call("time_resident", pipeline, repeats, ctypes.byref(seconds))
            self._call("report", pipeline, ctypes.byref(report))
            return seconds.value, _take_json(report)
        finally:
            self._library.iqf_pipeline_destroy(pipeline)
