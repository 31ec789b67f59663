"""`agc`, `squelch` and `demod mode=stereo`. PyTorch measures each cell, and a kernel scales it."""

import math
from collections.abc import Callable
from typing import Any

import cupy
import torch
from scipy import signal
from torch.nn.functional import max_pool1d, pad

from . import fir, inputs, pointwise
from .job import Job
from .timing import Peers

SCALE = r"""
__global__ void scale(const float4 *in, const float *gains, float4 *out) {
    if (THREAD >= QUADS)
        return;
    const unsigned cell = THREAD / (CELL * WIDTH / 4), place = THREAD % (CELL * WIDTH / 4) * 4;
    const float from = gains[cell], slope = (gains[cell + 1] - from) / CELL;
    const auto gain = [=](unsigned i) { return from + slope * ((place + i) / WIDTH); };
    const float4 x = in[THREAD];
    out[THREAD] = make_float4(x.x * gain(0), x.y * gain(1), x.z * gain(2), x.w * gain(3));
}
"""

HOLD = r"""
__global__ void hold(const float *peaks, const float *weights, float *gains) {
    if (THREAD >= BORDERS)
        return;
    float level = 0;
    for (unsigned age = 0; age <= min(PAST, THREAD); age++)
        level = fmaxf(level, peaks[THREAD - age] * weights[age]);
    gains[THREAD] = fminf(0.50118723f / level, 1e4f);
}
"""

RAYLEIGH_RATIO = math.pi / 4
ONE_FLIP = 0.1  # the error if a score rounds to the other side of a squelch's threshold


def _scaled(job: Job, cell_s: float, gains_of: Callable[[Any], Any], tolerance: float) -> Peers:
    """`gains_of` takes a row for each cell, and gives a gain for each border."""
    x, cell = inputs.values(job.format), round(cell_s * job.rate)
    cells = x[: len(x) // cell * cell].view(-1, cell)
    shape = {"CELL": cell, "WIDTH": x.element_size() // 4, "QUADS": cells.nbytes // 16}
    scale = inputs.kernels(SCALE, "cf32", **shape)("scale")
    samples = cupy.asarray(cells)
    out = cupy.empty_like(samples)

    def run() -> Any:
        return inputs.launch(scale, shape["QUADS"], samples, cupy.asarray(gains_of(cells)), out)

    label = f"{job.chain} at {job.rate // 1000}k"
    return Peers(
        job, cells.numel(), {"PyTorch and a CuPy kernel": run}, tolerance=tolerance, label=label
    )


def agc(rate: int, name: str) -> Peers:
    hang, past, decay_db = 60, 347, 0.3
    weights = 10 ** (-decay_db / 20 * (cupy.arange(past + 1, dtype="f4") - hang).clip(0))
    borders = inputs.SAMPLES // (rate // 200) + 1
    hold = inputs.kernels(HOLD, "cf32", PAST=past, BORDERS=borders)("hold")
    gains = cupy.empty(borders, "f4")

    def gains_of(cells: Any) -> Any:
        peaks = max_pool1d(torch.linalg.vector_norm(cells, math.inf, 1)[None], 2, 1, 1)
        return inputs.launch(hold, borders, cupy.asarray(peaks), weights, gains)

    return _scaled(Job("agc", name, rate=rate), 0.005, gains_of, 1e-5)


def _frame_means(sums: Any, cell: int) -> Any:
    """Over the two cells on each side of each border."""
    return pad(sums, (2, 2)).unfold(0, 4, 1).sum(1) / (4 * cell)


def _is_open(scores: Any, threshold: float) -> Any:
    return pad(scores > threshold, (1, 1)).unfold(0, 3, 1).all(1).float()


def _power(cells: Any) -> Any:
    floats = torch.view_as_real(cells).flatten(1)
    return _frame_means(torch.linalg.vector_norm(floats, dim=1) ** 2, cells.shape[1])


def level_squelch(rate: int) -> Peers:
    """The level is a little under the noise's own, so that it opens and closes."""
    job = Job("squelch level=-7.85 hang=0", rate=rate)
    return _scaled(job, 0.01, lambda cells: _is_open(_power(cells), 10**-0.785), ONE_FLIP)


def signal_squelch(rate: int, name: str) -> Peers:
    """The autocorrelations come from transforms. Noise passes these thresholds now and then."""
    stride, points, lags = rate // 8000, 320, slice(20, 121)
    span, threshold = points + lags.stop - 1, 0.44 if name == "cf32" else 0.128
    forward, inverse = (
        (torch.fft.fft, torch.fft.ifft) if name == "cf32" else (torch.fft.rfft, torch.fft.irfft)
    )

    def gains_of(cells: Any) -> Any:
        cell = cells.shape[1]
        frames = pad(cells.flatten()[::stride], (span // 2, span // 2)).unfold(0, span, points // 4)
        if cells.is_complex():
            limited = frames.sgn()
        else:
            limited = (frames - _frame_means(cells.sum(1), cell)[:, None]).sgn() * (frames != 0)
        lagged = inverse(forward(limited, 512) * forward(limited[:, :points], 512).conj())[:, lags]
        if not cells.is_complex():
            return _is_open(lagged.amax(1) / points, threshold)
        ratio = _frame_means(torch.linalg.vector_norm(cells, 1, 1), cell) ** 2 / _power(cells)
        constancy = (ratio - RAYLEIGH_RATIO) / (1 - RAYLEIGH_RATIO)
        return _is_open(torch.maximum(lagged.abs().amax(1) / points, constancy), threshold)

    return _scaled(
        Job(f"squelch threshold={threshold} hang=0", name, rate=rate), 0.01, gains_of, ONE_FLIP
    )


def stereo() -> Peers:
    """A cell holds whole cycles of the pilot, so one table serves all."""
    rate, cell = 240_000, 1200
    count = inputs.SAMPLES // cell * cell
    discriminate = pointwise.peers("demod", "cf32").formulations["CuPy kernel"]
    gain = rate / 2 / 75e3
    n = torch.arange(cell, device="cuda", dtype=torch.float64)
    pilot, rise = torch.exp(-2j * math.pi * 19e3 / rate * n), 1 - torch.cos(math.pi / cell * n)
    halves = torch.stack([rise * pilot, (2 - rise) * pilot], 1) * gain / cell
    halves = torch.view_as_real(halves).flatten(1).float()
    ramps = torch.stack([1 - n / cell, n / cell]) / pilot**2
    switches = -torch.stack([ramps.imag, ramps.real], 1).flatten(0, 1).float()
    droop = 2 * math.pi * 19e3 / rate
    taps = signal.firwin(277, 17e3, window=("kaiser", signal.kaiser_beta(74)), fs=rate)
    taps = torch.as_tensor(gain * taps, dtype=torch.float32, device="cuda")
    frames, low_pass = fir.overlap_save(
        torch.empty(count, dtype=torch.cfloat, device="cuda"), taps, 4096
    )
    both = torch.view_as_real(frames.as_strided((count,), (1,), len(taps) - 1)).view(-1, cell, 2)
    signs = torch.tensor([1.0, -1.0], device="cuda")

    def run() -> Any:
        cells = torch.as_tensor(discriminate(), device="cuda")[:count].view(-1, cell)
        rising, falling = torch.view_as_complex((cells @ halves).view(-1, 2, 2)).T
        pilots = pad(pad(rising, (1, 0)) + pad(falling, (0, 1)), (1, 1)).unfold(0, 3, 1).mean(1)
        blend = (pilots.abs() / 0.02 - 1).clamp(0, 1)
        subcarriers = 2 * droop / math.sin(droop) * blend * pilots.sgn() ** 2
        switch = torch.view_as_real(subcarriers).flatten().unfold(0, 4, 2) @ switches
        torch.addcmul(cells[..., None], switch.mul_(cells)[..., None], signs, out=both)
        return torch.view_as_real(low_pass())

    job = Job("demod mode=stereo", rate=rate)
    return Peers(job, count, {"PyTorch after a CuPy kernel": run})
