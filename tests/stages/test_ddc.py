"""ddc tuned by radio frequency, and to any rate."""

import json

import numpy as np
import pytest
from recordings import write_sigmf
from samples import noise

RATE, CENTRE = 250_000, 14_100_000


@pytest.fixture
def tuned(batch, device, tmp_path):
    def run(x, options, *flags):
        np.save(tmp_path / "x.npy", x)
        flags = [f"--rate={RATE}", "--device", device, "--overwrite", *flags]
        batch("run", tmp_path / "x.npy", f"ddc {options}", "-o", tmp_path / "y.npy", *flags)
        return np.load(tmp_path / "y.npy")

    return run


def tone(hz, rate, count):
    return np.exp(2j * np.pi * hz / rate * np.arange(count))


def test_freq_and_rate_are_offset_and_decim(tuned):
    x = noise(np.random.default_rng(0), 9000).astype("c8")
    found = tuned(x, "freq=14074k,14.2M rate=12.5k", f"--freq={CENTRE}")
    np.testing.assert_array_equal(found, tuned(x, "offset=-26k,100k decim=20"))


def test_real_samples_start_at_zero_hertz(tuned):
    x = noise(np.random.default_rng(0), 9000).real.astype("f4")
    np.testing.assert_array_equal(tuned(x, "freq=77.5k decim=5"), tuned(x, "offset=77.5k decim=5"))


@pytest.mark.parametrize("rate", [12_000, 375, 96_000, 200_000, 300_000.5])
@pytest.mark.parametrize("flags", [[], ["--block=997"]])
def test_any_rate_gives_the_tone_at_the_outputs_times(tuned, rate, flags):
    """A stronger one lies just outside the band, where the input has room for that."""
    hz, count = 0.31 * min(rate, RATE), 200_000
    x = tone(hz - 26_000, RATE, count) + (rate < RATE / 2) * tone(
        -26_000 - 0.52 * rate, RATE, count
    )
    y = tuned(x.astype("c8"), f"freq=14074k rate={rate}", f"--freq={CENTRE}", *flags).ravel()
    assert 0 <= len(y) - np.ceil(count * rate / RATE) <= 1
    assert np.abs(y - tone(hz, rate, len(y)))[60:-60].max() < 1e-3


@pytest.fixture
def retuned(tmp_path):
    """Two seconds, with a carrier on 14.074 MHz throughout."""
    x = np.r_[tone(-26_000, RATE, RATE), tone(74_000, RATE, RATE)].astype("c8")
    captures = [
        {"core:sample_start": 0, "core:frequency": CENTRE},
        {"core:sample_start": RATE, "core:frequency": 14_000_000},
    ]
    return write_sigmf(tmp_path, x, captures, datatype="cf32_le", sample_rate=RATE)


@pytest.mark.parametrize("part", ["--duration=1s", "--skip=1s"])
def test_freq_is_measured_from_the_centre_of_the_chosen_part(batch, retuned, tmp_path, part):
    batch("run", retuned, "ddc freq=14074k rate=12k", part, "-o", tmp_path / "y.sigmf-meta")
    meta = json.loads((tmp_path / "y.sigmf-meta").read_text())
    assert meta["global"]["core:sample_rate"] == 12_000
    assert [capture["core:frequency"] for capture in meta["captures"]] == [14_074_000]
    y = np.fromfile(tmp_path / "y.sigmf-data", "c8")[60:-60]
    assert abs(y.mean()) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("chain", "flags", "cause"),
    [
        ("ddc freq=14074k", [], "the input is retuned"),
        ("ddc freq=14074k offset=0", [], "either offset or freq"),
        ("ddc rate=12k decim=4", [], "either rate or decim"),
        ("ddc rate=12k save_taps=h.npy", [], "a rate that divides"),
        ("ddc freq=7M", ["--duration=1s"], "band is from 13975000 to 14225000 Hz"),
        ("ddc offset=1k,2k | ddc freq=14.1M", ["--duration=1s"], "the channels have several"),
    ],
)
def test_what_cannot_be_tuned_is_refused(iqflow, retuned, tmp_path, chain, flags, cause):
    result = iqflow("run", retuned, chain, *flags, "-o", tmp_path / "y.npy", status=2)
    assert cause in result.stderr


def test_complex_samples_need_a_centre(iqflow, tmp_path):
    np.save(tmp_path / "x.npy", np.zeros(10, "c8"))
    result = iqflow("run", tmp_path / "x.npy", "--rate=1k", "ddc freq=100", status=2)
    assert "give --freq" in result.stderr


@pytest.mark.parametrize("offsets", ["100k", "100k,-200k,300k,50k"])
@pytest.mark.parametrize("decim", [5, 96])
def test_centred_output_is_the_input_at_the_same_time(batch, device, tmp_path, offsets, decim):
    n = np.arange(100_003)
    envelope = 1 + 0.5 * np.sin(2 * np.pi * 1e-3 * n)
    np.save(tmp_path / "x.npy", (envelope * np.exp(0.2j * np.pi * n)).astype("c8"))
    chain = f"ddc offset={offsets} decim={decim} centred=true | select channels=0"
    batch(
        "run", tmp_path / "x.npy", "--rate=1M", chain, "-o", tmp_path / "y.npy", "--device", device
    )
    y = np.load(tmp_path / "y.npy")
    assert len(y) == len(envelope[::decim])
    np.testing.assert_allclose(y[30:-30], envelope[::decim][30:-30], atol=2e-3)
