"""Shuffled, balanced batches of labelled frames."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .channel import normalise, receive
from .draws import Draws
from .waveforms import LABELS, MODULATIONS

# Peaks then stay under full scale if the frames are converted to an integer format.
FILE_RMS = 0.125
ROWS_PER_WRITE = 2048


class Frames(NamedTuple):
    samples: Tensor  # complex64, (count, FRAME), each row of unit rms or all zero
    labels: Tensor  # indices into LABELS, (count,)
    snr_db: Tensor  # in-band, (count,); the level drawn for a noise frame has no effect on it


def draw_frames(
    draws: Draws, count: int, snr_db: tuple[float, float], noiseless_share: float = 0.0
) -> Frames:
    """Frames at an SNR uniform over the range. A noiseless `noise` frame is all zero."""
    each = math.ceil(count / len(MODULATIONS))
    clean = torch.cat([modulation.waveform(draws, each) for modulation in MODULATIONS])
    order = draws.permutation(len(clean))[:count]
    snr = draws.mix(noiseless_share, math.inf, draws.uniform(count, *snr_db))
    signal, noise = receive(draws, clean[order], snr)
    return Frames(normalise(signal + noise), order // each, snr[:, 0])


def write_frames(path: Path, draws: Draws, count: int, snr_db: tuple[float, float]) -> Path:
    """Write the frames end to end as .npy and their truth beside it; returns the truth's path."""
    batches = [
        draw_frames(draws, min(ROWS_PER_WRITE, count - start), snr_db)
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
