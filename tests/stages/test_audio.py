"""Finished audio: a steady level, no hiss, stereo, and a sound card."""

import os

import numpy as np
import pytest
from conftest import ROOT, shared_folder
from reference_audio import broadcast
from samples import noise, read_samples, rms
from scipy import signal


@pytest.fixture
def hear(batch, device, tmp_path):
    def run(x, rate, chain):
        np.save(tmp_path / "x.npy", x.astype("c8" if np.iscomplexobj(x) else "f4"))
        flags = [f"--rate={rate}", "--device", device, "--overwrite"]
        batch("run", tmp_path / "x.npy", chain, "-o", tmp_path / "y.npy", *flags)
        return read_samples(tmp_path / "y.npy")

    return run


def db(ratio):
    return 20 * np.log10(ratio)


@pytest.fixture(scope="module")
def voice(captures):
    """A real station at 0 Hz and 14 kS/s. It is on the air from 0.92 to 4.52 s."""
    codes = np.fromfile(captures[0] / "nbfm_voice_2m.cu8", "u1")
    x = ((codes - 127.5) / 128).view(complex)
    return signal.resample_poly(x * np.exp(-2j * np.pi * 30_250 / 280e3 * np.arange(len(x))), 1, 20)


@pytest.mark.parametrize("levels", [(-30, -60), (-60, -30)])
def test_two_stations_30_db_apart_leave_the_agc_within_3_db(hear, voice, levels):
    speech = np.diff(np.unwrap(np.angle(voice[25_000:53_000])))
    sideband = signal.hilbert(speech - speech.mean())
    x = np.concatenate([10 ** (level / 20) * sideband for level in levels])
    (y,) = hear(x, 14_000, "demod mode=usb | agc")
    first, second = np.split(y, 2)
    assert abs(db(rms(first) / rms(second))) < 3
    assert abs(y).max() == pytest.approx(10 ** (-6 / 20), rel=1e-5)


@pytest.mark.parametrize(
    ("chain", "speech", "hiss"),
    [
        ("squelch | demod mode=fm deviation=2.5k", (0.96, 4.48), (0.91, 4.53)),
        ("demod mode=fm deviation=2.5k | squelch", (1.85, 2.3), (0.85, 4.85)),
    ],
)
def test_squelch_passes_real_speech_and_mutes_real_hiss(hear, voice, chain, speech, hiss):
    (y,), (plain,) = (hear(voice, 14_000, c) for c in (chain, "demod mode=fm deviation=2.5k"))
    t = np.arange(len(y)) / 14_000
    spoken, quiet = (t > speech[0]) & (t < speech[1]), (t < hiss[0]) | (t > hiss[1])
    np.testing.assert_allclose(y[spoken], plain[spoken], atol=1e-5)
    assert not y[quiet].any()
    assert rms(plain[quiet]) > rms(plain[spoken])


@pytest.mark.parametrize(
    "chain",
    [
        "fir cutoff=3k | squelch",
        "demod mode=usb | squelch",
        "demod mode=am | squelch",
        "demod mode=fm deemphasis=300us | squelch",
    ],
)
def test_a_minute_of_noise_stays_muted(hear, rng, chain):
    assert not hear(noise(rng, 60 * 16_000), 16_000, chain)[:, 3200:].any()


@pytest.mark.parametrize("mode", ["fm", "am"])
def test_a_signal_6_db_over_the_noise_stays_open(hear, rng, mode):
    sound = signal.lfilter(*signal.butter(4, 0.2), rng.normal(size=64_000))
    x = np.exp(1j * np.cumsum(2 * sound)) if mode == "fm" else 1 + 0.7 * sound + 0j
    assert hear(x + 1.77 * noise(rng, len(x)), 16_000, "squelch")[:, 800:-800].all()


def tone_levels(y, rate, *hz):
    """By channel and tone, in the last quarter of a second but for its very end."""
    t = np.arange(y.shape[1])[-round(0.3 * rate) : -round(0.05 * rate)]
    window = signal.get_window("blackmanharris", len(t))
    tones = np.exp(-2j * np.pi * np.outer(t / rate, hz))
    return 2 * abs(y[:, t] * window @ tones) / window.sum()


def sine(hz, amplitude=0.8):
    return lambda t: amplitude * np.sin(2 * np.pi * hz * t)


@pytest.mark.parametrize(("left", "right"), [(1000, 3100), (12_000, 100)])
@pytest.mark.parametrize(("rate", "pilot_hz"), [(240_000, 19_002), (250_000, 18_998)])
def test_stereo_separation_is_30_db(hear, rng, left, right, rate, pilot_hz):
    x = broadcast(sine(left), sine(right, 0.2), 4 * rate, pilot_hz=pilot_hz)
    chain = "ddc decim=4 | demod mode=stereo deemphasis=50us | resample rate=48k | agc"
    (ll, lr, pilot), (rl, rr, _) = tone_levels(
        hear(x + 0.01 * noise(rng, len(x)), 4 * rate, chain), 48_000, left, right, pilot_hz
    )
    assert min(db(ll / rl), db(rr / lr)) > 30
    emphasis = np.hypot(1, 2 * np.pi * np.array([left, right]) * 50e-6)
    assert db(ll / rr) == pytest.approx(db(4 * emphasis[1] / emphasis[0]), abs=0.3)
    assert db(pilot) < -75


def test_without_a_pilot_both_channels_are_the_sum(hear):
    x = broadcast(sine(1000), sine(3100), 240_000, pilot=0)
    y = hear(x, 240_000, "demod mode=stereo")
    np.testing.assert_allclose(y[0, 9600:-9600], y[1, 9600:-9600], atol=1e-6)
    assert tone_levels(y, 240_000, 1000, 3100) == pytest.approx(0.36, rel=0.01)


def test_a_real_broadcasts_pilot_is_found(hear):
    """Its programme is mono, so the difference is the half of the noise that is in phase."""
    x = (np.fromfile(shared_folder("real-air") / "fm_wfm_100m1_a.cs16", "<i2") / 32768).view(
        complex
    )
    multiplex = np.angle(x[1:] * x[:-1].conj()) * 250 / (2 * np.pi * 75)
    mixed = multiplex * np.exp(-2j * np.pi * 38 / 250 * np.arange(len(multiplex)))
    low_pass = signal.butter(6, 3000, fs=250e3, output="sos")
    left, right = hear(x, 250_000, "demod mode=stereo")
    found, whole = (
        signal.sosfilt(low_pass, v)[9000:-9000] for v in ((left - right) / 2, 2 * mixed)
    )
    assert rms(found) * np.sinc(38 / 250) == pytest.approx(rms(whole) / np.sqrt(2), rel=0.05)


@pytest.mark.parametrize(
    ("chain", "cause"),
    [
        ("ddc rate=48k | demod mode=stereo", "put ddc rate=240k before it"),
        ("demod mode=stereo deviation=50k", "deviation has no use"),
        ("ddc rate=2k | squelch", "give level"),
        ("squelch level=-50 threshold=0.5", "either level or threshold"),
        ("agc link=pairs", "has 1 channels"),
        ("agc decay=5", "put a ddc or resample before it"),
    ],
)
def test_refusals(batch, chain, cause):
    scene = f"scene:{ROOT}/configs/demo-scene.yaml"
    assert cause in batch("run", scene, chain, "--device=cpu", status=2)


@pytest.fixture
def card(iqflow, tmp_path):
    """Runs with ALSA's own driver for a file as the only card, and gives what that was sent."""
    played, config = tmp_path / "played.raw", tmp_path / "alsa.conf"
    config.write_text(
        f'pcm.default {{ type file slave.pcm {{ type null }} file "{played}" format raw }}'
    )

    def run(*arguments, status=0):
        environment = os.environ | {"ALSA_CONFIG_PATH": str(config), "JACK_NO_START_SERVER": "1"}
        said = iqflow("run", *arguments, "--device=cpu", "-q", status=status, env=environment)
        return said.stderr if status else (np.fromfile(played, "f4"), said.stderr)

    return run


def without_silence(x):
    return np.trim_zeros(x.ravel())


def test_the_shipped_config_plays_its_station_and_nothing_else(card, tmp_path):
    played, said = card(
        "-c", ROOT / "configs/listen.yaml", "--duration=2", "-o", tmp_path / "y.npy"
    )
    y = np.load(tmp_path / "y.npy")
    np.testing.assert_array_equal(without_silence(played), without_silence(y))
    assert said == ""
    assert abs(y[np.r_[:23_000, 75_000:96_000]]).max() < 1e-5
    assert tone_levels(y[None, :70_000], 48_000, 600) == pytest.approx(0.5, rel=0.1)


def test_two_channels_reach_the_card_interleaved_and_clipped(card, rng, tmp_path):
    x = rng.normal(0, 0.4, (9001, 2)).astype("f4")
    x.tofile(tmp_path / "x.rf32")
    played, said = card(tmp_path / "x.rf32", "--rate=48k", "--channels=2", "-o", "audio:default")
    np.testing.assert_array_equal(without_silence(played), x.clip(-1, 1).ravel())
    assert not played[-9600:].any()  # which pushes the end out of the card's buffer
    assert f"{np.sum(abs(x) > 1)} values were clipped" in said


@pytest.mark.parametrize(
    ("chain", "target", "cause"),
    [
        ("ddc rate=48k", "audio:", "end the chain with demod"),
        ("ddc offset=1k,2k,3k rate=48k | magnitude", "audio:", "one or two channels"),
        ("ddc rate=48k | magnitude", "audio:headphones", "sound card 'headphones'"),
    ],
)
def test_what_a_card_cannot_play_is_refused(card, chain, target, cause):
    assert cause in card(f"scene:{ROOT}/configs/listen-scene.yaml", chain, "-o", target, status=2)
