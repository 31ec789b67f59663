"""Many channels of ddc from one transform of the input."""

import json

import numpy as np
import pytest
import reference
from samples import encode, noise, read_samples, rms
from trials import PAST_32_BITS, RATE, assert_close

OFFSETS = [-499_000.25, -123_456.7, 0, 77.7, 250_000, 500_000]


def listed(offsets):
    return ",".join(map(str, offsets))


@pytest.fixture
def cut(batch, device, tmp_path):
    """Runs a chain on codes [time, ...], and gives the channels and the stages' records."""

    def run(codes, name, chain, *flags, rate=RATE, first=0):
        with (tmp_path / "x").open("wb") as file:
            file.seek(first * codes[0].nbytes)
            file.write(codes.tobytes())
        flags += (f"--format={name}", f"--rate={rate}", f"--skip={first}us", "--device", device)
        flags += ("--guard", "--overwrite", "--quiet", "--report", tmp_path / "r.json")
        batch("run", tmp_path / "x", chain, "-o", tmp_path / "y.npy", *flags)
        stages = json.loads((tmp_path / "r.json").read_text())["stages"]
        return read_samples(tmp_path / "y.npy"), {stage["id"]: stage for stage in stages}

    return run


@pytest.mark.parametrize(
    ("name", "decim", "channels", "first"),
    [
        *((name, 48, 1, 0) for name in ("cf32", "ci16", "cu8", "ci8", "ri16", "rf32", "cf64")),
        *(("ri16", decim, 1, 0) for decim in (16, 2 * 37, 250, 1000)),
        ("cf32", 1000, 1, 0),
        ("ci16", 100, 3, 0),
        ("ri16", 100, 2, PAST_32_BITS),
        ("cu8", 100, 1, PAST_32_BITS),
    ],
)
def test_the_channels_are_those_of_the_designed_taps(
    cut, rng, tmp_path, name, decim, channels, first
):
    """At this attenuation their ripple is too small to show."""
    codes, x = encode(noise(rng, channels, 300 * decim + 20_011), name)
    chain, flags = f"ddc offset={listed(OFFSETS)} decim={decim} atten=110", f"--channels={channels}"
    cut(codes[:9], name, f"{chain} save_taps={tmp_path / 'h.npy'}", flags)
    taps = np.load(tmp_path / "h.npy").astype(float)
    expected = reference.ddc(x, RATE, OFFSETS, taps, decim, first)
    for blocking in ([], ["--block=4099"], [f"--block={50 * decim + 1}"]):
        found, stages = cut(codes, name, chain, flags, *blocking, first=first)
        assert stages["ddc"]["kernel"] == "bank"
        assert_close(found, expected)


@pytest.mark.parametrize(("name", "decim"), [("ri16", 32), ("cf32", 2 * 37)])
def test_channels_that_have_more_samples_than_the_input(cut, rng, tmp_path, name, decim):
    offsets = np.linspace(-499_000, 499_000, 2 * decim + 1).round(1)
    codes, x = encode(noise(rng, 1, 60_011), name)
    chain = f"ddc offset={listed(offsets)} decim={decim} atten=110"
    cut(codes[:9], name, f"{chain} save_taps={tmp_path / 'h.npy'}")
    expected = reference.ddc(x, RATE, offsets, np.load(tmp_path / "h.npy").astype(float), decim, 0)
    for blocking in ([], ["--block=25001"]):
        found, stages = cut(codes, name, chain, *blocking)
        assert stages["ddc"]["kernel"] == "bank"
        assert_close(found, expected)


@pytest.mark.parametrize("atten", [50, 70, 100])
@pytest.mark.parametrize("rate", [10_000, 9876.5])
def test_the_passband_and_the_attenuation_are_as_stated(cut, rate, atten):
    """One tone lies a different distance from each channel's centre."""
    passed = np.linspace(-0.4, 0.4, 21) * rate
    stopped = np.outer([-1, 1], np.r_[np.linspace(0.5, 4.6, 83), 7.3, 15.9, 32.1]).ravel() * rate
    x = 0.5 * np.exp(2j * np.pi * 12_345.6 / RATE * np.arange(60_000))
    chain = f"ddc offset={listed(12_345.6 - np.r_[passed, stopped])} rate={rate} atten={atten}"
    found, stages = cut(x.astype(np.complex64), "cf32", chain)
    assert stages["ddc"]["kernel"] == "bank"
    gains = 2 * np.abs(found[:, 150:-150])
    assert np.abs(gains[: len(passed)] - 1).max() < 10 ** (-atten / 20)
    assert gains[len(passed) :].max() < 10 ** (-atten / 20)


@pytest.mark.parametrize("blocking", [[], ["--block=30011"]])
def test_siblings_share_their_transforms(cut, rng, blocking):
    codes, _ = encode(noise(rng, 1, 400_000), "ri16")
    plans = {"a": (1e5, 96), "b": (2.2e5, 160), "c": (3.3e5, 240), "d": (4.4e5, 96)}
    stages = {k: f"ddc id={k} offset={f} decim={d} atten=110" for k, (f, d) in plans.items()}
    family = " | ".join(f"{stage} from=input" for stage in stages.values())
    for name, stage in stages.items():
        alone, records = cut(codes, "ri16", stage)
        assert records[name]["kernel"] != "bank"
        found, records = cut(codes, "ri16", f"{family} | select from={name} channels=0", *blocking)
        assert_close(found, alone)


def test_given_taps_keep_their_formula(cut, rng, tmp_path):
    codes, x = encode(noise(rng, 1, 20_011), "ri16")
    np.save(tmp_path / "h.npy", taps := rng.standard_normal(301))
    found, _ = cut(codes, "ri16", f"ddc offset={listed(OFFSETS)} decim=100 taps={tmp_path}/h.npy")
    assert_close(found, reference.ddc(x, RATE, OFFSETS, taps, 100, 0))


@pytest.mark.parametrize("blocking", [[], ["--block=4099"]])
def test_silence_beside_a_signal_is_exactly_silent(cut, rng, blocking):
    x = noise(rng, 2, 100_000)
    x[1, 20_000:70_000] = 0
    chain = f"ddc offset={listed(OFFSETS)} decim=50"
    found, _ = cut(encode(x, "ci16")[0], "ci16", chain, "--channels=2", *blocking)
    assert not found[len(OFFSETS) :, 470:1390].any()
    assert found[:, 1450:].all()
    assert found[: len(OFFSETS), 50:].all()


def test_a_weak_channel_beside_a_strong_one(cut):
    """At an RX888's rate, 100 dB apart, and 60 kHz."""
    turns = np.arange(3_000_000) / 64.8e6
    x = 0.9 * np.cos(2 * np.pi * 14.014e6 * turns) + 9e-6 * np.cos(2 * np.pi * 14.075e6 * turns)
    chain = "ddc freq=3573k,7074k,14074k,28074k rate=12k"
    found, _ = cut(x.astype(np.float32), "rf32", chain, rate=64.8e6)
    weak = found[2, 150:-50]
    assert np.abs(weak) == pytest.approx(4.5e-6, rel=0.01)
    assert np.angle(np.vdot(weak[:-1], weak[1:])) == pytest.approx(2 * np.pi / 12, rel=1e-3)
    assert rms(found[[0, 1, 3], 150:-50]) < 2e-8


def test_a_saved_band_keeps_the_level_of_real_samples(iqflow, rng, tmp_path):
    x = 0.1 * np.cos(2 * np.pi * 0.21 * np.arange(200_000)) + 1e-3 * rng.standard_normal(200_000)
    x.astype(np.float32).tofile(tmp_path / "x.rf32")
    band = tmp_path / "band.sigmf-meta"
    iqflow("run", tmp_path / "x.rf32", "--rate=100k", "ddc freq=20k rate=10k", "-o", band)
    rows = iqflow("run", band, "beacon freq=21k interval=2").stdout.splitlines()
    row = max(map(json.loads, rows), key=lambda row: row["valid_fraction"])
    assert row["c_dbfs"] == pytest.approx(10 * np.log10(0.1**2 / 2), abs=0.1)
