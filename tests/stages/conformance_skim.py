"""The check and cases of skim, whose formula is the truth of what was sent."""

import numpy as np
import pytest
from samples import read_events
from trials import Case
from weak_signals import as_iq, known

from bench.skim.signals import MODES, NOISE_RMS, RATE, audio

GAIN = 20  # which suits 8 bits
DIAL_HZ = 7_000_000


def check_skim(trial, mode):
    """Two signals lie on top of each other, in other places in each channel."""
    case, m, sent = trial.case, MODES[mode], []
    weak_db = {"ft8": -15, "ft4": -11, "wspr": -24}[mode]
    for c in range(case.channels):
        hz, drift = 1450.3 + 31 * c, 1.5 * (mode == "wspr")
        pair = [known(mode, 0, hz, 0.1, weak_db + 12, drift_hz_min=drift)]
        pair += [known(mode, 1, hz + 2.3 * RATE / m.symbol, 0.7 - c, weak_db)]
        x = GAIN * audio(mode, [pair], trial.rng)
        trial.signal[c] = x if case.format[0] == "r" else as_iq(x, case.rate, -2000)
        sent += [(c, signal) for signal in pair]
    trial.samples()
    trial.flags = [f"--freq={DIAL_HZ + 2000 * (case.format[0] == 'c')}"]
    dials = ",".join([str(DIAL_HZ)] * case.channels)
    for found in trial.results("jsonl", read_events, mode=mode, dial=dials, depth=1):
        assert [(e.get("channel", 0), e["message"]) for e in found] == [
            (c, signal.message) for c, signal in sent
        ]
        for spot, (_, signal) in zip(found, sent, strict=True):
            assert (spot["sample"], spot["duration_s"]) == (case.first, m.slot_s)
            assert (spot["mode"], spot["assisted"]) == (mode.upper(), False)
            assert spot["snr2500_db"] == pytest.approx(signal.snr_db, abs=1)
            assert spot["dt_s"] == pytest.approx(signal.dt_s, abs=0.1 * m.symbol / RATE)
            assert spot["audio_hz"] == pytest.approx(signal.audio_hz, abs=0.2)
            assert spot["freq_hz"] == pytest.approx(DIAL_HZ + spot["audio_hz"], abs=0.01)
            assert mode != "wspr" or abs(spot["drift_hz_min"] - signal.drift_hz_min) < 0.1
            density = (GAIN * NOISE_RMS) ** 2 / (RATE / 2)
            assert spot["n0_dbfs_hz"] == pytest.approx(10 * np.log10(density), abs=0.7)


def case(mode, sample_format, rate=RATE, blocks=(None,), **more):
    length = round(MODES[mode].slot_s * rate)
    return Case({"mode": mode}, length, sample_format, blocks=blocks, rate=rate, **more)


STAGES = {
    "skim": (
        check_skim,
        [
            case("ft8", "ri16", blocks=(None, 997)),
            case("ft4", "rf32", channels=2),
            case("ft4", "ci8", 50_000, blocks=(None, 4099)),
            case("ft4", "ri8", first=24_000 * 15 * RATE),
            case("ft8", "cf32", 250_000, channels=2, lengthy=True),
            case("wspr", "ri16"),
        ],
    )
}
