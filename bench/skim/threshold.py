"""The share of lone signals that decode at an SNR, and the errors of their measurements."""

from pathlib import Path
from typing import Any

import numpy as np

from . import signals
from .program import Program, wsjtx_messages

SNRS_DB = {
    "ft8": (-21.5, -22.5, -23, -23.5),
    "ft4": (-18, -18.5, -19, -19.5),
    "wspr": (-32, -33, -34),
}


def score(program: Program, folder: Path, mode: str, sent: list[signals.Signal], rng: Any) -> Any:
    errors, theirs, false = [], 0, 0
    for signal in sent:
        wav = signals.write_wav(folder / "260101_0000.wav", signals.simulated(mode, signal, rng))
        theirs += signal.message in wsjtx_messages(mode, wav)
        for spot in program.spots(wav, f"mode={mode}"):
            if spot["message"] == signal.message:
                errors.append(
                    (spot["snr2500_db"] - signal.snr_db, spot["audio_hz"] - signal.audio_hz)
                )
            else:
                false += 1
    snr_db, hz = np.array(errors or [(0, 0)]).T
    return {
        "sent": len(sent),
        "iqflow": len(errors),
        "wsjtx": theirs,
        "false": false,
        "snr_bias_db": round(snr_db.mean(), 2),
        "snr_rms_db": round(np.sqrt(np.mean(snr_db**2)), 2),
        "worst_hz": round(abs(hz).max(), 2),
    }
