"""Shuffled, balanced batches of labelled frames."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .channel import Channel, noise_density, power_spectrum
from .draws import Draws, phasor
from .extraction import OCCUPIED_SHARE, resample
from .modulations import LABELS, MODULATIONS
from .shapes import FRAME, LENGTH, MARGIN, normalise, occupied, time_axis

# Peaks then stay under full scale if the frames are converted to an integer format.
FILE_RMS = 0.125
ROWS_PER_WRITE = 2048
# What `detect` cannot resolve is cut out this wide, and so fills only part of the frame's band.
NARROWEST_CUT = OCCUPIED_SHARE * FRAME / (LENGTH - 2 * MARGIN)
MAX_TUNING_ERROR = 0.03


class Frames(NamedTuple):
    samples: Tensor  # complex64, (count, FRAME), each row of unit rms or all zero
    labels: Tensor  # indices into the labels, (count,)
    snr_db: Tensor  # in-band, (count,); the level drawn for an empty frame has no effect on it


class Conditions(NamedTuple):
    snr_db: tuple[float, float]
    extracted_share: float = 1.0  # The others are as `classify` reads them without `detect`.
    rough_share: float = 0.65  # The others have noise alone.
    extreme_share: float = 0.0  # So many have up to 40 dB more, and as many 10 dB less.


def _is_one_of(labels: Tensor, *names: str) -> Tensor:
    return torch.isin(labels, torch.tensor([LABELS.index(n) for n in names], device=labels.device))


def _band_found(
    draws: Draws, power: Tensor, density: Tensor, width: Tensor, is_whole: Tensor
) -> tuple[Tensor, Tensor]:
    """The centre and bandwidth that `detect` might give: it sees what is above half the noise."""
    rows, is_empty = len(power), power.sum(1, keepdim=True) == 0
    is_whole = is_whole | is_empty
    level = torch.nn.functional.avg_pool1d(power[:, None], 33, 1, 16)[:, 0] * LENGTH
    seen = power * ((level > density / 2) | (level >= level.amax(1, keepdim=True) / 4))
    low, high = occupied(seen, 0.005)
    centre = torch.where(is_whole, 0, sum(occupied(seen, 0.02)) / 2)
    bandwidth = torch.where(is_whole, torch.maximum(width, high - low), high - low)
    error = draws.mix(0.15, draws.log_uniform(rows, 0.7, 2.5), draws.log_uniform(rows, 0.93, 1.1))
    bandwidth = (bandwidth * error).clamp(NARROWEST_CUT, 1)
    spread = draws.mix(0.35, draws.log_uniform(rows, 0.02, 0.2), torch.full_like(width, 0.015))
    bandwidth = torch.where(is_empty & draws.chance(rows, 0.3), 1, bandwidth)
    return centre + bandwidth * spread * draws.uniform(rows, -1, 1), bandwidth


def _extract(draws: Draws, x: Tensor, centre: Tensor, bandwidth: Tensor) -> Tensor:
    """Some rows are bursts too short to fill the frame."""
    rows = len(x)
    mixed = x * phasor(-centre * time_axis(draws))
    frames = resample(mixed, torch.full_like(centre, MARGIN), OCCUPIED_SHARE / bandwidth, FRAME)
    length = draws.mix(0.15, draws.log_uniform(rows, 80, FRAME), torch.full_like(centre, FRAME))
    return frames * (time_axis(draws)[:FRAME] < length)


def receive(
    draws: Draws, clean: Tensor, labels: Tensor, width: Tensor, snr_db: Tensor, rough: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The samples, the spectrum of their signal alone, and their noise's density against it."""
    channel = Channel(draws, width, rough)
    signal = channel.interrupt(channel.transmit(clean), ~_is_one_of(labels, "carrier", "am"))
    echoes = channel.echoes(_is_one_of(labels, "ofdm"))
    signal = normalise(torch.fft.ifft(torch.fft.fft(signal) * echoes))
    power = power_spectrum(signal)
    density = noise_density(power, snr_db)
    has_signal = power.sum(1, keepdim=True) > 0
    x = (
        signal
        + channel.interference(signal) * has_signal
        + density.sqrt() * draws.noise(len(clean), LENGTH)
    )
    return channel.digitise(torch.fft.ifft(torch.fft.fft(x) * channel.pass_band())), power, density


def draw_frames(draws: Draws, count: int, conditions: Conditions) -> Frames:
    each = math.ceil(count / len(MODULATIONS))
    rows = each * len(MODULATIONS)
    width = draws.mix(0.2, draws.log_uniform(rows, 0.012, 0.1), draws.log_uniform(rows, 0.1, 0.8))
    clean = torch.cat(
        [m.waveform(draws, w) for m, w in zip(MODULATIONS, width.split(each), strict=True)]
    )
    order = draws.permutation(rows)[:count]
    clean, width, labels = clean[order], width[order], (order // each)[:, None]
    snr = draws.uniform(count, *conditions.snr_db)
    snr = snr + draws.chance(count, 2 * conditions.extreme_share) * draws.mix(
        0.5, draws.uniform(count, 0, 40), -torch.full_like(snr, 10)
    )
    x, power, density = receive(
        draws, clean, labels, width, snr, draws.chance(count, conditions.rough_share)
    )

    # The cube keeps half of the tuning errors under an eighth of the largest.
    error = draws.mix(0.15, 0.0, MAX_TUNING_ERROR * draws.uniform(count, -1, 1).pow(3))
    frames = x[:, MARGIN : MARGIN + FRAME] * phasor(error * time_axis(draws)[:FRAME])
    cut = slice(round(conditions.extracted_share * count))
    if cut.stop > 0:
        shares = torch.tensor([m.whole_band_share for m in MODULATIONS], device=draws.device)
        is_whole = draws.chance(count, shares[labels])
        band = _band_found(draws, power[cut], density[cut], width[cut], is_whole[cut])
        frames[cut] = _extract(draws, x[cut], *band)
    # Digital silence is `noise` too.
    is_silent = (power.sum(1, keepdim=True) == 0) & (snr > 50)
    return Frames(normalise(frames * draws.phasors(count) * ~is_silent), labels[:, 0], snr[:, 0])


def write_frames(path: Path, draws: Draws, count: int, snr_db: tuple[float, float]) -> Path:
    """Write frames for `classify` end to end as .npy, and their truth; returns the truth's path."""
    conditions = Conditions(snr_db, extracted_share=0, rough_share=0)
    batches = [
        draw_frames(draws, min(ROWS_PER_WRITE, count - start), conditions)
        for start in range(0, count, ROWS_PER_WRITE)
    ]
    frames = Frames(*(torch.cat(field).cpu() for field in zip(*batches, strict=True)))
    with path.open("wb") as file:
        np.save(file, (frames.samples * FILE_RMS).flatten().numpy())

    lines = ["frame,label,family,snr_db"]
    for number, (index, snr) in enumerate(
        zip(frames.labels.tolist(), frames.snr_db.tolist(), strict=True)
    ):
        level = "" if LABELS[index] == "noise" else f"{snr:.2f}"
        lines.append(f"{number},{LABELS[index]},{MODULATIONS[index].family},{level}")
    truth = path.with_suffix(".csv")
    truth.write_text("\n".join(lines) + "\n")
    return truth
