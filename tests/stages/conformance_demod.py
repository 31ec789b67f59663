"""The checks and cases of magnitude and demod."""

import numpy as np
import reference
import reference_audio
from samples import read_samples
from trials import COMPLEX, LONG, PAST_32_BITS, RATE, Case, assert_close, check_filter, everywhere


def check_magnitude(trial):
    expected = reference.magnitude(trial.samples())
    for found in trial.results("npy", read_samples):
        assert_close(found, expected)


def check_stereo(trial):
    """The filter of the audio band is the one that `fir` designs for the same edges."""
    case, taps = trial.case, trial.folder / "band.npy"
    sent = reference_audio.broadcast(
        lambda t: np.sin(9e3 * t), lambda t: np.sin(7e4 * t), case.rate
    )
    trial.signal = sent[: case.length] + 0.02 * trial.signal
    multiplex = reference.demod(trial.samples(), case.rate, "fm", 75e3)
    results = list(trial.results("npy", read_samples, mode="stereo"))
    chain = f"fir cutoff=17k transition=4k save_taps={taps}"
    flags = ["--format=cf32", f"--rate={case.rate}", "--duration=1ms"]
    trial.run(trial.folder / "input", chain, *flags)
    expected = reference_audio.stereo(multiplex, case.rate, case.first, np.load(taps))
    for found in results:
        assert_close(found, expected)


def check_demod(trial, **options):
    if options["mode"] == "stereo":
        return check_stereo(trial)
    if options["mode"] in ("usb", "lsb", "cw"):
        pitch = options.get("pitch", 700) * (options["mode"] == "cw")

        def formula(x, taps, _):
            return reference.ddc(x, RATE, [-pitch], taps, 1, trial.case.first).real

        return check_filter(trial, formula, **options)
    expected = reference.demod(trial.samples(), RATE, **options)
    for found in trial.results("npy", read_samples, **options):
        assert_close(found, expected)
    return None


STAGES = {
    "magnitude": (check_magnitude, [*everywhere({}), Case(**LONG)]),
    "demod": (
        check_demod,
        [
            *everywhere({"mode": "fm", "deviation": 75_000}, COMPLEX),
            Case({"mode": "usb", "bandwidth": 100_000}, 60_001, "cu8", 2, blocks=(None, 4099)),
            Case({"mode": "fm", "deemphasis": 50e-6}),
            Case({"mode": "stereo"}, rate=240_000),
            Case({"mode": "stereo"}, 30_011, "ci16", 2, PAST_32_BITS, rate=250_000),
            Case({"mode": "am"}, **LONG),
            Case({"mode": "am"}, channels=2),
            Case({"mode": "lsb"}, **LONG),
            Case({"mode": "cw", "pitch": 60_000, "bandwidth": 50_000}, first=PAST_32_BITS, **LONG),
        ],
    ),
}
