"""`cancel` and `ambiguity` in PyTorch, with every interval in one batch."""

from typing import Any

import torch
from torch.fft import fft, ifft
from torch.nn.functional import pad

from . import inputs
from .job import Job
from .timing import Peers

RATE, INTERVAL, INTERVALS, MARGIN = 2_400_000, 1_200_000, 24, 16
SAMPLES = 2 * INTERVAL * INTERVALS


def _channels() -> Any:
    return inputs.values("cf32")[:SAMPLES].view(-1, 2).T.contiguous()


def _size_from(least: int) -> int:
    return 1 << (least - 1).bit_length()


def ambiguity(delays: int = 128, doppler: int = 200) -> Peers:
    batch, side = RATE // (8 * doppler), doppler * INTERVAL // RATE
    size, batches = _size_from(batch + delays - 1), INTERVAL // batch
    reference, echo = _channels()
    pieces = reference.view(-1, batch), pad(echo, (0, size - batch)).unfold(0, size, batch)
    window = torch.hann_window(batches, device="cuda")[:, None] / (INTERVAL / 2 * size)
    shifts = torch.arange(-side, side + 1, device="cuda")

    def run() -> Any:
        sums = ifft(fft(pieces[1]).mul_(fft(pieces[0], size).conj()), norm="forward")[:, :delays]
        maps = fft((sums.reshape(-1, batches, delays) * window).transpose(1, 2))
        return maps[..., shifts].abs().log10_().mul_(20)

    chain = f"ambiguity delays={delays} doppler={doppler}"
    job = Job(chain, rate=RATE, channels=2, timed="ambiguity")
    checked = slice(delays * len(shifts))
    return Peers(job, SAMPLES, {"PyTorch": run}, tolerance=1e-4, checked=checked)


def cancel(delays: int = 128) -> Peers:
    """The first and the last interval are not iqflow's, which shortens its taper there."""
    taps = delays + 2 * MARGIN
    size = max(4096, _size_from(4 * taps))
    step = size - taps + 1
    channels = _channels()
    t = (torch.arange(2 * INTERVAL, device="cuda") + 0.5) / (2 * INTERVAL)
    windows = pad(channels, (INTERVAL, INTERVAL)).unfold(1, 2 * INTERVAL, INTERVAL)
    taper, rise = t * (1 - t), torch.arange(INTERVAL, device="cuda") / INTERVAL
    lags = torch.arange(taps, device="cuda")
    apart = lags[:, None] - lags
    whole = -(-INTERVAL // step) * step
    under = pad(channels[0], (taps - 1 - MARGIN, size)).unfold(0, whole + taps - 1, INTERVAL)
    segments = under[:INTERVALS].unfold(1, size, step)

    def fit() -> Any:
        r, s = pad(windows * taper, (MARGIN, size + step))
        count = -(-2 * INTERVAL // step)
        r_long, s_long = (y.unfold(1, size, step)[:, :count] for y in (r[:, MARGIN:], s))
        short = fft(r_long[..., :step], size).conj()
        rho, cross = (
            ifft(fft(y).mul_(short).sum(1).to(torch.complex128))[:, :taps] for y in (r_long, s_long)
        )
        matrices = torch.where(apart >= 0, rho[:, apart.abs()], rho[:, apart.abs()].conj())
        return torch.linalg.solve_ex(matrices, cross).result.to(torch.complex64)

    def run() -> Any:
        responses, spectra = fft(fit(), size)[:, None] / size, fft(segments)
        earlier, later = (
            ifft(spectra * some, norm="forward")[..., taps - 1 :].flatten(1)[:, :INTERVAL]
            for some in (responses[:-1], responses[1:])
        )
        return channels[1] - torch.addcmul(earlier, later - earlier, rise).flatten()

    job = Job(f"cancel delays={delays} | select channels=1", rate=RATE, channels=2, timed="cancel")
    checked = slice(INTERVAL, INTERVAL + 100_000)
    return Peers(job, SAMPLES, {"PyTorch": run}, checked=checked, label=f"cancel delays={delays}")
