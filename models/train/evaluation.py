"""Scores a model file on freshly generated events."""

from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from .draws import Draws
from .events import Conditions, draw_events
from .model_file import ModelFile
from .modulations import LABELS, MODULATIONS

HEADLINE_SNR_DB = (10.0, 30.0)
CURVE_SNR_DB = range(0, 45, 10)
BATCH = 2048


class Scores(NamedTuple):
    """Shares of events at HEADLINE_SNR_DB, except in the two curves."""

    events: int
    accuracy: float
    family_accuracy: float
    frame_accuracy: float  # of the frame network, on one frame of each
    fp16_agreement: float
    peak_activation: float
    accuracy_by_snr_db: dict[int, float]
    family_accuracy_by_snr_db: dict[int, float]
    confusion: dict[str, dict[str, float]]  # truth, then answer; answers never given are left out


def _answers(
    models: list[ModelFile], draws: Draws, count: int, snr_db: tuple[float, float]
) -> list[Tensor]:
    """The labels of the events and of their first frames: the true ones, then each model's."""
    batches = []
    for start in range(0, count, BATCH):
        e = draw_events(draws, min(BATCH, count - start), Conditions(snr_db))
        answers = [e.labels, e.frame_labels]
        for model in models:
            answers.append(
                model.event_logits(e.frames, e.counts, e.width_hz, e.duration_s).argmax(1)
            )
            answers.append(model.logits(e.frames[:, 0]).argmax(1))
        batches.append(torch.stack(answers))
    return list(torch.cat(batches, 1).cpu())


def _agreement(first: Tensor, second: Tensor) -> float:
    return round(float((first == second).double().mean()), 5)


def _family_agreement(first: Tensor, second: Tensor) -> float:
    families = [modulation.family for modulation in MODULATIONS]
    family = torch.tensor([families.index(name) for name in families])
    return _agreement(family[first], family[second])


def _confusion(truth: Tensor, answer: Tensor) -> dict[str, dict[str, float]]:
    table = {}
    for index, label in enumerate(LABELS):
        counts = torch.bincount(answer[truth == index], minlength=len(LABELS)).tolist()
        table[label] = {LABELS[i]: round(n / sum(counts), 4) for i, n in enumerate(counts) if n}
    return table


def evaluate(path: Path, draws: Draws, count: int) -> Scores:
    """Scores from `count` events for the headline figures and as many for each SNR."""
    fp32 = ModelFile(path, draws.device, torch.float32)
    fp16 = ModelFile(path, draws.device, torch.float16)
    if fp32.labels != LABELS:
        raise ValueError(f"{path}: labels are {fp32.labels}, but the generator makes {LABELS}")

    # cuDNN would otherwise run the FP32 convolutions in TF32.
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        truth, frame_truth, answer, of_frame, fp16_answer, _ = _answers(
            [fp32, fp16], draws, count, HEADLINE_SNR_DB
        )
        curve = {snr: _answers([fp32], draws, count, (snr, snr))[::2] for snr in CURVE_SNR_DB}
    return Scores(
        events=count,
        accuracy=_agreement(truth, answer),
        family_accuracy=_family_agreement(truth, answer),
        frame_accuracy=_agreement(frame_truth, of_frame),
        fp16_agreement=_agreement(answer, fp16_answer),
        peak_activation=round(fp32.peak_activation, 1),
        accuracy_by_snr_db={snr: _agreement(*pair) for snr, pair in curve.items()},
        family_accuracy_by_snr_db={snr: _family_agreement(*pair) for snr, pair in curve.items()},
        confusion=_confusion(truth, answer),
    )
