"""What lies between a clean waveform and the classifier: tuning, echoes, a filter and noise."""

import math

import torch
from torch import Tensor

from .draws import Draws, phasor
from .waveforms import FRAME, LENGTH, MARGIN

MAX_OFFSET = 0.03
# A carrier has no width of its own, so no signal counts as narrower than this share of the rate.
MIN_BANDWIDTH = 1 / 32


def normalise(frames: Tensor) -> Tensor:
    """Each row divided by its rms; a row of zeros stays zero."""
    rms = frames.abs().square().mean(1, keepdim=True).sqrt()
    return frames / torch.where(rms > 0, rms, 1.0)


def occupied_bandwidth(frames: Tensor) -> Tensor:
    """The share of the rate that holds 99 % of each row's power, with 0.5 % left on each side."""
    power = torch.fft.fftshift(torch.fft.fft(frames).abs().square(), 1).cumsum(1)
    total = power[:, -1:]
    bins: Tensor = ((power >= 0.005 * total) & (power < 0.995 * total)).sum(1, keepdim=True) + 1
    return (bins / frames.shape[1]).clamp(min=MIN_BANDWIDTH)


def _mistune(draws: Draws, signal: Tensor) -> Tensor:
    rows = len(signal)
    # The cube keeps half of the offsets under an eighth of the largest.
    offset = draws.mix(0.15, 0.0, MAX_OFFSET * draws.uniform(rows, -1, 1).pow(3))
    time = torch.arange(LENGTH, device=draws.device)
    return signal * phasor(offset * time + draws.uniform(rows, 0, 1))


def _multipath(draws: Draws, rows: int, frequency: Tensor) -> Tensor:
    """The response of a direct path and, in some rows, two weak echoes."""
    present = draws.chance(rows, 0.15)
    response = torch.ones(rows, len(frequency), dtype=torch.complex64, device=draws.device)
    for longest_delay in (3, 8):
        gain = present * draws.uniform(rows, 0, 0.2) * draws.phasors(rows)
        response += gain * phasor(-frequency * draws.uniform(rows, 0.5, longest_delay))
    return response


def _low_pass(draws: Draws, rows: int, frequency: Tensor) -> Tensor:
    """Unity, or in half of the rows the band edge of a decimator: -6 dB or less at 0.5."""
    edge = draws.uniform(rows, 0.34, 0.46)
    transition = (0.5 - edge) * draws.uniform(rows, 0.7, 2)
    depth = ((frequency.abs() - edge) / transition).clamp(0, 1)
    return draws.mix(0.5, 1.0, torch.cos(math.pi / 2 * depth).square())


def receive(draws: Draws, signal: Tensor, snr_db: Tensor) -> tuple[Tensor, Tensor]:
    """The signal at unit power and the noise to add to it, both of shape (rows, FRAME).

    SNR = signal power / (noise density in the pass band * occupied bandwidth).
    """
    rows = len(signal)
    frequency = torch.fft.fftfreq(LENGTH, device=draws.device)
    low_pass = _low_pass(draws, rows, frequency)
    frame = slice(MARGIN, MARGIN + FRAME)

    spectrum = torch.fft.fft(_mistune(draws, signal)) * _multipath(draws, rows, frequency)
    received = normalise(torch.fft.ifft(spectrum * low_pass)[:, frame])

    noise = torch.fft.ifft(draws.noise(rows, LENGTH) * low_pass, norm="ortho")[:, frame]
    density = torch.pow(10, -snr_db / 10) / occupied_bandwidth(received)
    return received, noise * density.sqrt()
