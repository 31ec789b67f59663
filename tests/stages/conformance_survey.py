"""The checks and cases of detect, clip and classify."""

import numpy as np
import pytest
import reference
import reference_survey
from samples import read_clips, read_events, write_model
from trials import COMPLEX, LONG, RATE, Case, assert_close, assert_events, everywhere


def plant_bursts(trial, widths):
    """Flat noise 20 dB above the rest, side by side on the last channel. Gives their truth."""
    trial.signal *= 0.05
    length, bursts, noise_power = trial.case.length, [], np.var(trial.signal)
    for i, width in enumerate(widths if length >= 5000 else ()):
        start, count = length * (9 + i) // 20, length * 2 // 5
        centre = 0.05 + 0.4 * (i + 0.5) / len(widths)
        power = 100 * noise_power * width
        burst = reference_survey.flat_noise(trial.rng, count, centre, width, power)
        trial.signal[-1, start : start + count] += burst
        bursts.append((start, count, centre * RATE, width * RATE))
    return bursts


def check_detect(trial, widths, size):
    bursts = plant_bursts(trial, widths)
    trial.samples()
    snr_db = 17 if trial.case.format[0] == "r" else 20  # The real part has half in a mirror image.
    first, *others = trial.results("jsonl", read_events, size=size)
    assert len(first) == len(bursts)
    for event, (start, count, centre_hz, width_hz) in zip(first, bursts, strict=True):
        assert event.get("channel", 0) == trial.case.channels - 1
        assert event["sample"] - trial.case.first == pytest.approx(start, abs=size * 0.6)
        assert event["duration_s"] * RATE == pytest.approx(count, abs=size * 1.2)
        assert event["offset_hz"] == pytest.approx(centre_hz, abs=RATE / size)
        assert event["bandwidth_hz"] == pytest.approx(0.99 * width_hz, abs=3 * RATE / size)
        assert event["snr_db"] == pytest.approx(
            snr_db + 10 * np.log10(width_hz / event["bandwidth_hz"]), abs=1
        )
    assert all(events == first for events in others)


def check_clip(trial, widths, size, **options):
    bursts = plant_bursts(trial, widths)
    x = trial.samples()[-1]
    for clips in trial.results(
        "sigmf", read_clips, f"detect size={size} keep_dc=true | ", **options
    ):
        assert sum(meta["captures"][0]["core:frequency"] > 20_000 for meta, _ in clips) == len(
            bursts
        )
        for meta, found in clips:
            note, step = meta["annotations"][0], RATE / meta["global"]["core:sample_rate"]
            assert step <= 0.400001 * RATE / note["iqflow:bandwidth_hz"]
            count = int(np.ceil(round(note["iqflow:duration_s"] * RATE) / step))
            count = min(count, options.get("longest", count))
            start = note["iqflow:sample"] - trial.case.first
            assert_close(
                found,
                reference_survey.extract(x, start, note["iqflow:offset_hz"] / RATE, step, count),
            )


def check_classify(trial, shipped=False):
    model = reference.SHIPPED_MODEL
    if not shipped:
        model = write_model(trial.folder / "model.safetensors", trial.rng)
    trial.signal[:, :40] = 0
    trial.signal += 0.3 * np.exp(1e-5j * np.arange(trial.case.length) ** 2) * (trial.signal != 0)
    expected = reference.classify(trial.samples(), model)
    for found in trial.results("jsonl", read_events, model=model, precision="fp32"):
        assert_events(trial, found, expected, "label", "family", "confidence")


STAGES = {
    "detect": (
        check_detect,
        [
            *everywhere({"widths": [0.1], "size": 256}),
            *(
                Case({"widths": [0.08, 0.01, 0.03], "size": n}, **LONG)
                for n in (512, 1024, 2048, 4096, 8192)
            ),
        ],
    ),
    "clip": (
        check_clip,
        [
            *everywhere({"widths": [0.08], "size": 256}),
            Case({"widths": [0.2], "size": 256, "longest": 300}),
            Case({"widths": [0.12, 0.101, 0.003], "size": 1024}, **LONG),
            Case({"widths": [0.0004, 0.0015], "size": 4096}, **LONG),
            Case({"widths": [0.0001], "size": 16384}, **LONG),
        ],
    ),
    "classify": (
        check_classify,
        [
            *everywhere({}, COMPLEX),
            Case({"shipped": True}, 9001, "ci16", channels=2, blocks=(None, 1500)),
        ],
    ),
}
