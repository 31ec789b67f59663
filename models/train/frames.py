"""Single labelled frames, for scoring the frame network and for tests."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .draws import Draws
from .events import Conditions, draw_events
from .modulations import LABELS, MODULATIONS
from .shapes import normalise

# Peaks then stay under full scale if the frames are converted to an integer format.
FILE_RMS = 0.125
ROWS_PER_WRITE = 512


class Frames(NamedTuple):
    samples: Tensor  # complex64, (count, FRAME), each row of unit rms or all zero
    labels: Tensor  # indices into the labels, (count,)
    snr_db: Tensor  # in-band, (count,); the level drawn for an empty frame has no effect on it


def draw_frames(draws: Draws, count: int, conditions: Conditions) -> Frames:
    events = draw_events(draws, count, conditions)
    return Frames(normalise(events.frames[:, 0]), events.frame_labels, events.snr_db)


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
