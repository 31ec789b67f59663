"""The moving sums of dcblock, balance and blank, on inputs that would show their rounding."""

import json

import numpy as np
import pytest
import reference
from samples import noise, rms

STAGES = ["dcblock", "balance", "blank"]
# Beside each size at which a device changes how it puts a window together.
LENGTHS = [3, 8, 9, 16, 17, 256, 257, 600, 2048, 2049, 4097, 6200, 8193, 12_289]


@pytest.fixture
def correct(batch, device, tmp_path):
    def run(stage, x, length, *flags):
        x.tofile(tmp_path / "x.cf32")
        chain = f"{stage} length={length}" + " threshold=3" * (stage == "blank")
        flags += ("--rate=1M", "--device", device, "--guard", "--overwrite")
        batch("run", tmp_path / "x.cf32", chain, *flags, "-o", tmp_path / "y.cf32")
        return np.fromfile(tmp_path / "y.cf32", np.complex64)

    return run


def unbalanced(rng, count):
    x = noise(rng, count)
    return (x.real + 1j * (0.9 * x.imag + 0.1 * x.real)).astype(np.complex64)


def expected(stage, x, length):
    options = {"threshold": 3} if stage == "blank" else {}
    return getattr(reference, stage)(x.astype(complex)[None], length=length, **options)[0]


def assert_rounded(found, exact):
    """Every sample is within a few roundings of a float."""
    assert np.abs(found - exact).max() <= 2e-6 * rms(exact)


@pytest.mark.parametrize("length", LENGTHS)
@pytest.mark.parametrize("stage", STAGES)
def test_a_loud_stretch_leaves_no_trace(correct, rng, stage, length):
    """It is 160 dB above what follows, first a quiet signal and then silence."""
    loud, quiet = 1e4 * (unbalanced(rng, 3001) + 1), 1e-4 * unbalanced(rng, length + 5000)
    silence = np.zeros(length + 5000, np.complex64)
    y = correct(stage, np.concatenate([loud, quiet, loud, silence]), length)
    after = y[len(loud) :][: len(quiet)]
    assert_rounded(after[length - 1 :], expected(stage, quiet, length)[length - 1 :])
    assert not y[-5001:].any()


@pytest.mark.parametrize("length", [2, 100, 8192, 2**20 + 777])
def test_an_offset_far_above_the_signal_cancels(correct, rng, length):
    x = (1e-5 * noise(rng, length + 50_000) + (0.7 - 0.3j)).astype(np.complex64)
    assert_rounded(correct("dcblock", x, length), expected("dcblock", x - x[0], length))


@pytest.mark.parametrize("length", [5, 600, 8192, 2**15, 2**15 + 1])
@pytest.mark.parametrize(
    ("name", "dtype", "zero"),
    [("ci16", "i2", 0), ("ri16", "i2", 0), ("ci8", "i1", 0), ("cu8", "u1", 127.5)],
)
def test_integers_are_summed_exactly_at_full_scale(
    batch, device, tmp_path, rng, length, name, dtype, zero
):
    """A window of one extreme meets the other, and then an offset with a code or two of noise."""
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    steps = np.repeat([low, high, low], 2 * length + 100)
    codes = np.r_[steps, high - rng.integers(0, 3, 4 * length + 9000)].astype(dtype)
    codes.tofile(tmp_path / "x")
    flags = ["--format", name, "--rate=1M", "--device", device, "--guard", "-o", tmp_path / "y.npy"]
    batch("run", tmp_path / "x", f"dcblock length={length}", *flags)
    x = (codes.astype(float) - zero) / ((high - low + 1) / 2)
    exact = expected("dcblock", x if name == "ri16" else x.view(complex), length)
    np.testing.assert_allclose(np.load(tmp_path / "y.npy").ravel(), exact, rtol=5e-7, atol=1e-11)


@pytest.mark.parametrize("stage", ["balance", "blank"])
def test_a_long_window_is_as_exact_as_a_short_one(correct, rng, stage):
    length = 2**20 + 777
    x = unbalanced(rng, length + 50_000)
    assert_rounded(correct(stage, x, length)[length:], expected(stage, x, length)[length:])


@pytest.mark.parametrize(("length", "reads"), [(100, 1), (12_289, 2)])
def test_only_a_long_window_reports_a_second_read(correct, rng, tmp_path, length, reads):
    x = unbalanced(rng, 2**20)
    correct("blank", x, length, "--report", tmp_path / "r.json")
    (stage,) = json.loads((tmp_path / "r.json").read_text())["stages"]
    assert stage["bytes"] == pytest.approx((reads + 1) * x.nbytes, rel=0.1)


def test_an_impulse_whose_power_no_float_holds_is_blanked(correct):
    x = np.ones(1000, np.complex64)
    x[500] = 1e30
    np.testing.assert_array_equal(correct("blank", x, 100), np.arange(1000) != 500)


@pytest.mark.parametrize("length", [5, 600, 6200])
@pytest.mark.parametrize("stage", STAGES)
def test_the_block_size_does_not_change_the_rounding(correct, device, rng, stage, length):
    """The CPU's doubles leave a difference only where one rounds the other way to a float."""
    x = unbalanced(rng, 20_011)
    whole, cut = (correct(stage, x, length, f"--block={block}") for block in (len(x), 997))
    np.testing.assert_allclose(cut, whole, rtol=0, atol=0 if device == "cuda" else 1e-7)
