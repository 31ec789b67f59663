"""Compares iqflow with GNU Radio on the same cores, from a cached file to a file of results.

iqflow's time is that of its whole process. GNU Radio's is that of running a flow graph that is
already built, in its best formulation: with its own buffers, and with large ones.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import blocks, fft, gr
from gnuradio import filter as filters

from .job import OFFSET, RATE, Job, random_taps

SAMPLES = 2**27
REPEATS = 5
BUFFER_BYTES = (0, 2**20)  # 0 leaves GNU Radio's own size
CHECKED = 5000
TOLERANCE = 2e-3  # its oscillators step in single precision
SIZE, AVERAGE, DECIM = 4096, 64, 16

# Makes the blocks between the samples and the sink.
Formulation = Callable[[], list[Any]]


def _spectrum() -> tuple[Job, dict[str, Formulation]]:
    window = np.hanning(SIZE + 1)[:-1] / (SIZE / 2 * np.sqrt(AVERAGE))
    return Job(f"spectrum size={SIZE} overlap=0 average={AVERAGE}", "ci16"), {
        "fft_vcc and integrate_ff": lambda: [
            blocks.stream_to_vector(8, SIZE),
            fft.fft_vcc(SIZE, True, window, True),
            blocks.complex_to_mag_squared(SIZE),
            blocks.integrate_ff(AVERAGE, SIZE),
            blocks.nlog10_ff(10, SIZE),
        ]
    }


def _ddc() -> tuple[Job, dict[str, Formulation]]:
    taps, turn = random_taps(129), -2 * np.pi * OFFSET / RATE
    return Job(f"ddc offset={OFFSET} decim={DECIM}", "ci16", taps), {
        "freq_xlating_fir_filter_ccf": lambda: [
            filters.freq_xlating_fir_filter_ccf(DECIM, taps, OFFSET, RATE)
        ],
        "rotator_cc, fir_filter_ccf": lambda: [
            blocks.rotator_cc(turn),
            filters.fir_filter_ccf(DECIM, taps),
        ],
    }


def _fir(length: int) -> tuple[Job, dict[str, Formulation]]:
    taps = random_taps(length)
    formulations: dict[str, Formulation] = {
        "fft_filter_ccf": lambda: [filters.fft_filter_ccf(1, taps)]
    }
    if length < 100:
        formulations["fir_filter_ccf"] = lambda: [filters.fir_filter_ccf(1, taps)]
    return Job("fir", taps=taps), formulations


WORKLOADS: dict[str, Callable[[], tuple[Job, dict[str, Formulation]]]] = {
    "spectrum": _spectrum,
    "ddc": _ddc,
    "fir63": partial(_fir, 63),
    "fir1025": partial(_fir, 1025),
}


def _timed(run: Callable[[], Any]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def _run_graph(source: Path, formulation: Formulation, buffer_bytes: int, result: Path) -> float:
    result.unlink(missing_ok=True)
    is_float = source.suffix == ".cf32"
    chain = [blocks.file_source(8 if is_float else 4, str(source))]
    chain += [] if is_float else [blocks.interleaved_short_to_complex(True, False, 32768)]
    chain += formulation()
    sizes = [block.output_signature().sizeof_stream_item(0) for block in chain]
    for block, size in zip(chain, sizes, strict=True) if buffer_bytes else ():
        block.set_min_output_buffer(buffer_bytes // size)
    sink, graph = blocks.file_sink(sizes[-1], str(result)), gr.top_block()
    graph.connect(*chain, sink)
    seconds = _timed(graph.run)
    sink.close()
    return seconds


def _run_ours(command: list[Any], result: Path) -> float:
    result.unlink(missing_ok=True)
    return _timed(lambda: subprocess.run([*command, "-o", result], check=True))


def _compare(program: Path, name: str, samples: int, folder: Path) -> None:
    job, formulations = WORKLOADS[name]()
    source, ours, theirs = folder / f"input.{job.format}", folder / "ours.npy", folder / "theirs"
    if not source.exists():
        codes = np.random.default_rng(0).integers(-16384, 16384, 2 * samples, np.int16)
        (codes if job.format == "ci16" else codes / np.float32(32768)).tofile(source)
    command = [program, "run", source, job.chain_in(folder), "--device=cpu", "--quiet"]
    command += ["--overwrite", f"--format={job.format}", f"--rate={job.rate}"]
    _run_ours(command, ours)
    expected = np.array(np.load(ours, "r").ravel()[:CHECKED])

    fastest = []
    for size in BUFFER_BYTES:
        tried = []
        for label, formulation in formulations.items():
            graph = partial(_run_graph, source, formulation, size, theirs)
            tried.append((graph(), graph))
            stored = np.fromfile(theirs, expected.dtype, len(expected))
            found = stored * np.exp(1j * np.angle(np.vdot(stored, expected)))  # its mixer's start
            if not np.linalg.norm(found - expected) < TOLERANCE * np.linalg.norm(expected):
                sys.exit(f"{label} does not compute '{job.chain}'")
        fastest.append(min(tried, key=lambda pair: pair[0])[1])
    rounds = [[_run_ours(command, ours), *(graph() for graph in fastest)] for _ in range(REPEATS)]
    ours_s, *peers_s = map(statistics.median, zip(*rounds, strict=True))
    figures = "".join(f"{samples / s / 1e6:15.0f}{s / ours_s:7.2f}" for s in peers_s)
    print(f"{name:28}{samples / ours_s / 1e6:7.0f}{figures}", flush=True)


def compare(program: Path, names: list[str] | None, samples: int | None) -> None:
    gr.logging().set_default_level(gr.log_levels.err)
    print(
        f"{f'GNU Radio {gr.version()}, MS/s':28} iqflow    own buffers  ratio  1 MiB buffers  ratio"
    )
    with tempfile.TemporaryDirectory() as folder:
        for name in names or WORKLOADS:
            if name in WORKLOADS:
                _compare(program, name, samples or SAMPLES, Path(folder))
