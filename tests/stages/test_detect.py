"""`detect` on signals whose truth is known: generated scenes, and hard cases made with NumPy."""

import json

import numpy as np
import pytest
from recordings import core, write_sigmf
from reference_survey import flat_noise
from samples import read_events
from scipy import signal

from bench.survey.scenes import is_found, random_scene, read_truth

RATE = 2_400_000
BIN_HZ = RATE / 1024
TILE = 2**17


@pytest.fixture
def detect_in(batch, device, tmp_path):
    def run(source, options="", *flags):
        flags = ["--device", device, "--guard", "--overwrite", *flags]
        batch("run", source, f"detect {options}", "-o", tmp_path / "e.jsonl", *flags)
        return read_events(tmp_path / "e.jsonl")

    return run


@pytest.fixture
def detect(detect_in, tmp_path):
    def run(x, options="", *flags):
        x.astype(np.complex64).tofile(tmp_path / "x.cf32")
        return detect_in(tmp_path / "x.cf32", options, f"--rate={RATE}", *flags)

    return run


def white(rng, count):
    """Of power 1."""
    return rng.standard_normal(2 * count, np.float32).view(np.complex64) * 0.5**0.5


def tone(count, hz):
    return np.exp(2j * np.pi * hz / RATE * np.arange(count))


def qpsk(rng, count, width):
    """Of power 1, with raised-cosine edges that end at width / 2."""
    symbols = np.exp(0.5j * np.pi * rng.integers(4, size=int(count * width / 1.2)))
    place = np.fft.fftfreq(count, 1 / count).astype(int)
    gain = np.cos(np.pi / 2 * np.clip((np.abs(place) / len(symbols) - 0.4) / 0.2, 0, 1))
    x = np.fft.ifft(np.fft.fft(symbols)[place % len(symbols)] * gain)
    return x / x.std()


def covered(events):
    return sum(e["duration_s"] for e in events) * RATE


@pytest.mark.parametrize("snr_db", [(6, 8), (6, 30)])
@pytest.mark.lengthy
def test_scenes_of_twenty_signals(batch, detect_in, tmp_path, snr_db):
    found, events = [], 0
    for seed in range(3):
        (tmp_path / "s.yaml").write_text(
            json.dumps(random_scene(seed, samples=2**18, snr_db=snr_db))
        )
        batch("generate", tmp_path / "s.yaml", "-o", tmp_path / "s.sigmf-meta", "--overwrite")
        seen = detect_in(tmp_path / "s.sigmf-meta")
        found += [is_found(truth, seen, BIN_HZ) for truth in read_truth(tmp_path / "s.sigmf-meta")]
        events += len(seen)
    assert np.mean(found) >= 0.95
    assert events <= 1.15 * len(found)
    assert [e["sample"] for e in seen] == sorted(e["sample"] for e in seen)
    for flags in (["--block=9973"], ["--block=131072", "--threads=1"]):
        assert detect_in(tmp_path / "s.sigmf-meta", "", *flags) == seen


def test_false_alarms_stay_under_the_stated_rate(detect, rng):
    x = white(rng, 2**21)
    assert detect(x) == []
    assert 0 < len(detect(x, "false_alarms=1e-3")) <= 1e-3 * len(x)
    assert len(detect(x, "false_alarms=1e-5")) <= 1e-5 * len(x)


@pytest.mark.parametrize(
    "taps",
    [[0.2, 0.6, 0.2], signal.firwin(31, 0.8), signal.firwin(255, 0.5)],
    ids=["gentle", "decimator", "channel"],
)
def test_roll_off_and_a_dc_spike_hide_nothing_and_give_nothing(detect, rng, taps):
    x = white(rng, 2 * TILE + 300)
    assert detect(np.convolve(x, taps, "valid") + 3 - 2j) == []
    x[50_000:90_000] += flat_noise(rng, 40_000, 0.003, 0.02, 0.02 * 10)
    x += flat_noise(rng, len(x), -0.2, 0.02, 0.02 * 10)
    steady, burst = detect(np.convolve(x, taps, "valid") + 3 - 2j)
    assert steady["offset_hz"] == pytest.approx(-0.2 * RATE, abs=BIN_HZ)
    assert burst["offset_hz"] == pytest.approx(0.003 * RATE, abs=BIN_HZ)
    assert [steady["snr_db"], burst["snr_db"]] == pytest.approx([10, 10], abs=1.2)


@pytest.mark.parametrize("depth_db", [10, 25])
def test_a_pass_band_over_a_converters_own_noise_is_no_signal(detect, rng, depth_db):
    x = np.convolve(white(rng, 2 * TILE), signal.firwin(63, 0.8), "same")
    x += white(rng, len(x)) * 10 ** (-depth_db / 20)
    assert detect(x) == []
    (event,) = detect(x + flat_noise(rng, len(x), 0.1, 0.02, 0.02 * 5))
    assert event["offset_hz"] == pytest.approx(0.1 * RATE, abs=BIN_HZ)


@pytest.mark.parametrize(("size", "used"), [(64, 52), (128, 72), (2048, 1536)])
def test_steady_ofdm_in_the_centre_is_no_pass_band(detect, rng, size, used):
    cells = np.zeros((2 * TILE // size, size), complex)
    cells[:, np.r_[1 : used // 2 + 1, -used // 2 : 0]] = np.exp(
        0.5j * np.pi * rng.integers(4, size=(len(cells), used))
    )
    bodies = np.fft.ifft(cells, norm="ortho")
    x = np.c_[bodies[:, -size // 8 :], bodies].ravel()[: 2 * TILE]
    (event,) = detect(white(rng, len(x)) + 4 * x)
    assert event["bandwidth_hz"] == pytest.approx(used / size * RATE, rel=0.06)


@pytest.mark.parametrize("width", [0.24, 0.28, 0.45])
def test_a_wide_burst_is_no_step_of_the_gain(detect, rng, width):
    x = white(rng, 2 * TILE)
    x[40_000:-2000] += np.sqrt(1000 * width) * qpsk(rng, len(x), width)[40_000:-2000]
    (event,) = detect(x * tone(len(x), 300e3))
    assert event["snr_db"] == pytest.approx(30.3, abs=1)


def test_two_wide_signals(detect, rng):
    x = white(rng, 2 * TILE)
    for hz, snr_db in (-600e3, 35), (500e3, 10):
        x += qpsk(rng, len(x), 0.36) * tone(len(x), hz) * np.sqrt(0.335 * 10 ** (snr_db / 10))
    events = detect(x)
    assert [e["offset_hz"] for e in events] == pytest.approx([-600e3, 500e3], abs=5e3)
    assert [e["snr_db"] for e in events] == pytest.approx([35, 10], abs=1)


@pytest.mark.parametrize("height", [30, 1000])
def test_an_impulse_leaves_steady_signals_as_they_are(detect, rng, height):
    x = white(rng, 3 * TILE) + 1.5 * qpsk(rng, 3 * TILE, 0.025) * tone(3 * TILE, 300e3)
    x += 0.3 * qpsk(rng, len(x), 0.01) * tone(len(x), -300e3)
    before = detect(x)
    x[200_000:200_004] += height
    for old, new in zip(before, detect(x)[:2], strict=True):
        assert new["duration_s"] == pytest.approx(old["duration_s"], abs=1e-4)
        assert new["bandwidth_hz"] == pytest.approx(old["bandwidth_hz"], rel=0.25)


@pytest.mark.parametrize(
    ("start", "count"), [(20_000, 12_000), (TILE - 60_000, 70_000), (0, 2 * TILE)]
)
def test_neighbours_that_come_and_go_together_stay_apart(detect, rng, start, count):
    x, offsets = white(rng, 2 * TILE), [200e3, 275e3, 350e3, 425e3]
    for hz in offsets:
        x[start : start + count] += qpsk(rng, count, 0.022) * tone(count, hz)
    assert sorted(e["offset_hz"] for e in detect(x)) == pytest.approx(offsets, abs=BIN_HZ)


def test_starts_round_a_tiles_border_keep_their_order(detect, rng):
    x = white(rng, 4 * TILE)
    for i, late in enumerate([60, -30, 200, 0, 90]):
        x[TILE + late :][:30_000] += (
            (0.8 + 3 * (i % 2 == 0)) * qpsk(rng, 30_000, 0.08) * tone(30_000, 400e3 * (i - 2.2))
        )
    events = detect(x, "report=0")
    assert len(events) == 5
    assert [e["sample"] for e in events] == sorted(e["sample"] for e in events)
    assert detect(x, "report=0", "--block=65536") == events


@pytest.mark.parametrize(("symbol", "shift"), [(100, 0.02), (200, 0.03)])
def test_fsk_that_barely_crosses_a_tiles_border_is_one_signal(detect, rng, symbol, shift):
    count, x = 30_000, white(rng, 13 * TILE)
    reaches = [2000, 3000, 4500, 6000, 9000, 11_000]
    starts = [-reach for reach in reaches] + [reach - count for reach in reaches]
    for tile, start in enumerate(starts, 1):
        bits = np.repeat(rng.integers(2, size=count // symbol) - 0.5, symbol)
        x[tile * TILE + start :][:count] += 2 * np.exp(2j * np.pi * np.cumsum(0.2 + shift * bits))
    lengths = [event["duration_s"] * RATE for event in detect(x)]
    assert lengths == pytest.approx([count] * len(starts), abs=1024)


def test_a_higher_margin_only_removes_events(detect, rng):
    x = white(rng, TILE)
    fading = 1 + 0.7 * np.cos(2 * np.pi * np.arange(TILE) / 30_000)
    for i, db in enumerate([7, 14, 24]):
        x += flat_noise(rng, TILE, 0.2 * i - 0.3, 0.03, 0.03 * 10 ** (db / 10)) * fading
    events = detect(x)
    for margin, weakest in (5, 0), (12, 10), (20, 20), (30, 99):
        assert detect(x, f"margin={margin}") == [e for e in events if e["snr_db"] > weakest]
    assert [sum(e["snr_db"] > db for e in events) for db in (10, 20)] == [2, 1]


def test_a_constant_is_no_signal(detect):
    assert detect(np.ones(TILE)) == []


def test_keep_dc_reports_the_spike(detect, rng):
    (event,) = detect(white(rng, TILE) + 1, "keep_dc=true")
    assert event["offset_hz"] == pytest.approx(0, abs=100)
    assert event["level_dbfs"] == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize(
    ("symbol", "shift_hz", "count"),
    [(100, 150e3, 200_000), (3000, 40e3, 200_000), (30_000, 50e3, 390_000), (60, 190e3, 6000)],
)
def test_the_tones_of_fsk_are_one_signal(detect, rng, symbol, shift_hz, count):
    bits = (
        np.resize([0, 1, 1, 0, 1], count // symbol)
        if symbol > 10_000
        else rng.integers(2, size=count // symbol)
    )
    keyed = np.exp(2j * np.pi * np.cumsum(np.repeat(bits - 0.5, symbol) * shift_hz / RATE))
    x = white(rng, 3 * TILE + 10_000)
    x[9000 : 9000 + len(keyed)] += 0.8 * keyed * tone(len(keyed), 500e3)
    (event,) = detect(x)
    assert event["offset_hz"] == pytest.approx(500e3, abs=0.1 * shift_hz)
    assert event["bandwidth_hz"] > shift_hz
    assert event["duration_s"] * RATE == pytest.approx(len(keyed), abs=1024)


@pytest.mark.parametrize("count", [120, 500, 5000])
def test_bursts_from_50_us_are_timed_to_their_bandwidth(detect, rng, count):
    """One lies across a tile's border."""
    starts, x = [20_000, 60_333, TILE - count // 2, 200_256], white(rng, 2 * TILE)
    for start in starts:
        x[start : start + count] += 4 * qpsk(rng, count, 0.3) * tone(count, -400e3)
    events = detect(x)
    assert [e["sample"] for e in events] == pytest.approx(starts, abs=12)
    assert [e["duration_s"] * RATE for e in events] == pytest.approx(4 * [count], abs=20)
    assert [e["offset_hz"] for e in events] == pytest.approx(4 * [-400e3], abs=0.03 * RATE)
    assert [e["level_dbfs"] for e in events] == pytest.approx(4 * [12], abs=2.5)


def test_a_keyed_carrier_is_one_signal_unless_gap_says_otherwise(detect, rng):
    keying = np.repeat([0, 1, 0, 0, 1, 1, 0, 1, 0, 1, 0, 0], 5000)
    x = white(rng, len(keying)) + keying * tone(len(keying), 300e3)
    assert [(e["sample"], covered([e])) for e in detect(x)] == [
        pytest.approx((5000, 45_000), abs=700)
    ]
    assert len(detect(x, "gap=1ms")) == 4


def test_a_carrier_that_never_ends_is_reported_periodically(detect, rng):
    x = white(rng, 7 * TILE + 7777)
    events = detect(x + 0.2 * tone(len(x), 123e3), "report=0.1s")
    assert [e["sample"] for e in events] == [0, 3 * TILE, 6 * TILE]
    assert covered(events) == pytest.approx(len(x))
    assert [e["offset_hz"] for e in events] == pytest.approx(3 * [123e3], abs=BIN_HZ / 4)


@pytest.mark.parametrize("snr_db", [7, 25])
@pytest.mark.parametrize(
    ("kind", "width"), [("qpsk", 0.5), ("qpsk", 0.98), ("flat", 0.5), ("flat", 0.9)]
)
def test_a_steady_signal_that_fills_most_of_the_band(detect, rng, kind, width, snr_db):
    wide = qpsk(rng, 2 * TILE, width) if kind == "qpsk" else flat_noise(rng, 2 * TILE, 0, width, 1)
    (event,) = detect(white(rng, 2 * TILE) + wide * np.sqrt(width * 10 ** (snr_db / 10)))
    assert covered([event]) == pytest.approx(2 * TILE, abs=8)
    assert event["offset_hz"] == pytest.approx(0, abs=0.01 * RATE)
    assert event["bandwidth_hz"] == pytest.approx(0.93 * width * RATE, rel=0.1)


def test_packets_that_fill_the_band_and_hardly_pause(detect, rng):
    is_on = np.arange(TILE) % 5000 > 300
    (event,) = detect(white(rng, TILE) + 20 * white(rng, TILE) * is_on)
    assert event["bandwidth_hz"] > 0.95 * RATE
    assert event["snr_db"] == pytest.approx(26, abs=3)


def test_the_floor_is_kept_under_a_long_burst_and_follows_the_gain(detect, rng):
    x = white(rng, 10 * TILE)
    x[: 2 * TILE] *= 3
    x[4 * TILE - 999 : 7 * TILE] *= 10
    (event,) = detect(x)
    assert (event["sample"], covered([event])) == pytest.approx(
        (4 * TILE - 999, 3 * TILE + 999), abs=512
    )


def test_a_rise_of_the_whole_band_hides_no_signal(detect, rng):
    x = white(rng, 4 * TILE)
    x[50_000:400_000] *= 10
    x[200_000:220_000] += 10 * tone(20_000, 300e3)
    rise, burst = detect(x)
    assert (rise["sample"], covered([rise])) == pytest.approx((50_000, 350_000), abs=512)
    assert [rise["snr_db"], burst["level_dbfs"]] == pytest.approx([20, 20], abs=1)
    assert (burst["sample"], covered([burst])) == pytest.approx((200_000, 20_000), abs=600)


STARTS = range(9000, 250_000, 20_000)  # in eight tiles of size 256


def bursts_in_noise(rng):
    x = white(rng, 2 * TILE)
    for start in STARTS:
        x[start : start + 3000] += 0.8 * tone(3000, 300e3)
    return x


def assert_bursts_alone(events, starts=STARTS):
    """A step's click may be an event too."""
    lasting = [e for e in events if covered([e]) > 1000]
    assert [e["sample"] for e in lasting] == pytest.approx(list(starts), abs=400)
    assert [e["offset_hz"] for e in lasting] == pytest.approx([300e3] * len(lasting), abs=10e3)
    assert len(events) <= len(lasting) + 2


@pytest.mark.parametrize(
    ("db", "start", "end"),
    [
        *((db, 80_000, None) for db in (-60, -6, 6, 20, 60)),
        (20, 65_536, None),
        (20, 97_500, None),
        (-20, 75_000, 78_000),
        (-20, 60_000, 120_000),
        (-80, 40_000, 200_000),
    ],
)
def test_a_step_of_the_gain_hides_nothing_and_is_no_signal(detect, rng, db, start, end):
    x = np.convolve(bursts_in_noise(rng), signal.firwin(63, 0.8), "same") + 0.5
    x[start:end] *= 10 ** (db / 20)
    events = detect(x, "size=256")
    assert_bursts_alone(events)
    ratios = [e["snr_db"] for e in events if covered([e]) > 1000]
    assert max(ratios) - min(ratios) < 3
    assert detect(x, "size=256", "--block=9973") == events


@pytest.mark.parametrize("mute", ["zeros", "constant", "converter's noise"])
def test_a_mute_hides_nothing_beside_it(detect, rng, mute):
    x = np.convolve(bursts_in_noise(rng), signal.firwin(63, 0.8), "same") + 0.5
    x[80_000:140_000] = -30 - 30j if mute == "constant" else 0
    x += 0.003 * white(rng, len(x)) * (mute == "converter's noise")
    assert_bursts_alone(detect(x, "size=256"), [s for s in STARTS if not 80_000 < s < 140_000])


def test_frequent_dropouts_hide_nothing(detect, rng):
    x = bursts_in_noise(rng)
    x[np.arange(len(x)) % 2500 < 330] = 0
    assert_bursts_alone(detect(x, "size=256"))


@pytest.mark.parametrize("height", [1e4, 1e14])
def test_an_outlier_hides_nothing(detect, rng, height):
    x = bursts_in_noise(rng)
    x[[100, 80_000]] = height
    assert_bursts_alone(detect(x, "size=256"))


@pytest.mark.parametrize("codes", [0.42, 1, 200])
def test_coarse_or_clipped_noise_is_no_signal(detect_in, rng, tmp_path, codes):
    x = codes * bursts_in_noise(rng).view(np.float32)
    np.clip(np.round(x + 127.5), 0, 255).astype(np.uint8).tofile(tmp_path / "x.cu8")
    assert_bursts_alone(detect_in(tmp_path / "x.cu8", "size=256", f"--rate={RATE}"))


@pytest.mark.parametrize("release", [1, 10_000])
def test_the_noise_between_bursts_that_drive_an_agc_is_no_signal(detect, rng, release):
    x, starts = white(rng, 2 * TILE), [30_000, 100_000, 170_000]
    dip_db = np.zeros(len(x))
    for start in starts:
        x[start : start + 25_000] += 10 * qpsk(rng, 25_000, 0.1) * tone(25_000, 300e3)
        dip_db[start : start + 25_000 + release] = np.r_[[20] * 25_000, np.linspace(20, 0, release)]
    events = detect(x * 10 ** (-dip_db / 20))
    assert [e["sample"] for e in events] == pytest.approx(starts, abs=1024)
    assert [e["snr_db"] for e in events] == pytest.approx(3 * [30.3], abs=1.5)


def test_an_alias_in_a_stop_band_is_no_signal(detect, rng):
    x = np.convolve(white(rng, TILE), signal.firwin(127, 0.5), "same")
    assert detect(x + flat_noise(rng, TILE, 0.4, 0.05, 0.05 * 0.05)) == []
    assert len(detect(x + flat_noise(rng, TILE, 0.4, 0.05, 0.05))) == 1


@pytest.mark.parametrize("cut", ["ddc offset=0,300k decim=8", "channelize channels=8"])
def test_only_the_receivers_centre_has_dc(batch, device, rng, tmp_path, cut):
    x = white(rng, 4 * TILE) + 1 + tone(4 * TILE, 300e3)
    x.astype(np.complex64).tofile(tmp_path / "x.cf32")
    flags = [f"--rate={RATE}", "--device", device, "--guard", "-o", tmp_path / "e.jsonl"]
    batch("run", tmp_path / "x.cf32", f"{cut} | detect", *flags)
    (event,) = read_events(tmp_path / "e.jsonl")
    assert event["offset_hz"] == pytest.approx(300e3, abs=100)


def test_a_gap_ends_a_signal_and_leaves_the_floor(detect_in, rng, tmp_path):
    x = (white(rng, 4 * TILE) + 0.2 * tone(4 * TILE, 200e3)).astype(np.complex64)
    lost = 40 * TILE + 5
    captures = [core(sample_start=0), core(sample_start=300_000, global_index=300_000 + lost)]
    path = write_sigmf(tmp_path, x, captures, datatype="cf32_le", sample_rate=RATE)
    events = detect_in(path)
    assert [e["sample"] for e in events] == pytest.approx([0, 300_000 + lost], abs=512)
    assert covered(events) == pytest.approx(len(x), abs=1500)
    assert detect_in(path, "", "--block=50001") == events


@pytest.mark.parametrize("level", [0, 1e-20, 9e14])
def test_extreme_levels_without_noise(detect, level):
    events = detect(level * tone(TILE, 300e3))
    assert [e["offset_hz"] for e in events] == pytest.approx([300e3] * (level > 1), abs=100)


def test_a_tile_that_overflows_is_reported(batch, device, rng, tmp_path):
    """Each of two thousand short tones is a signal of its own."""
    x = white(rng, TILE)
    for i in range(2000):
        start = i // 100 * 6400
        x[start : start + 2048] += (
            rng.uniform(0.6, 1) * np.hanning(2048) * tone(2048, (i % 100 - 49.5) * 23e3)
        )
    x.astype(np.complex64).tofile(tmp_path / "x.cf32")
    flags = [f"--rate={RATE}", "--device", device, "--guard", "-o", tmp_path / "e.jsonl"]
    assert "too crowded" in batch("run", tmp_path / "x.cf32", "detect gap=0", *flags)


def lines(rng, count, places, powers):
    """Steady carriers in noise, at these shares of the rate."""
    spectrum = np.zeros(count, np.complex64)
    phases = np.exp(2j * np.pi * rng.random(len(places)))
    spectrum[np.rint(np.asarray(places) * count).astype(int)] = np.sqrt(powers) * phases
    return white(rng, count) + np.fft.ifft(spectrum, norm="forward")


@pytest.mark.parametrize("is_real", [False, True])
@pytest.mark.lengthy
def test_all_of_hf_at_once_keeps_carriers_5_khz_apart(detect_in, rng, tmp_path, is_real):
    truth = [7.2e6, 7.205e6, 7.21e6, 9.5e6, 9.505e6]
    x = lines(rng, 2**22, np.array(truth) / 64.8e6, [0.01, 0.02, 0.005, 0.03, 0.03])
    path = tmp_path / ("x.rf32" if is_real else "x.cf32")
    (x.real.astype(np.float32) if is_real else x.astype(np.complex64)).tofile(path)
    events = detect_in(path, "", "--rate=64.8M")
    assert sorted(e["offset_hz"] for e in events) == pytest.approx(truth, abs=500)
    assert max(e["bandwidth_hz"] for e in events) < 4e3


@pytest.mark.lengthy
def test_a_thousand_signals_at_once_are_all_found(detect_in, rng, tmp_path):
    places = (np.arange(1000) - 499.5 + rng.uniform(-0.2, 0.2, 1000)) * 9e-4
    x = lines(rng, 2**21, places, 10 ** rng.uniform(-2.8, -1.5, 1000))
    x.astype(np.complex64).tofile(tmp_path / "x.cf32")
    found = sorted(
        e["offset_hz"] for e in detect_in(tmp_path / "x.cf32", "size=16384", "--rate=20M")
    )
    assert found == pytest.approx(places * 20e6, abs=20e6 / 16384)


def test_the_declared_rate_changes_no_event(batch, detect_in, tmp_path):
    (tmp_path / "s.yaml").write_text(json.dumps(random_scene(5, samples=2**18)))
    batch("generate", tmp_path / "s.yaml", "-o", tmp_path / "x.cf32")

    def at(rate):
        events = detect_in(tmp_path / "x.cf32", "size=1024", f"--rate={rate}")
        shapes = [(e["duration_s"] * rate, e["bandwidth_hz"] / rate, e["snr_db"]) for e in events]
        return [
            (e["sample"], e["offset_hz"] / rate, *s) for e, s in zip(events, shapes, strict=True)
        ]

    assert len(at(RATE)) >= 20
    for rate in (250e3, 20e6):
        np.testing.assert_allclose(at(rate), at(RATE), rtol=1e-5)


def packets(rng, count, hz):
    keying = np.repeat(rng.integers(2, size=count // 700 + 1), 700)[:count]
    return np.convolve(keying, np.hanning(40) / 19.5, "same") * tone(count, hz)


def test_an_image_is_the_receivers_own_but_a_signal_opposite_is_not(detect, rng):
    x = 20 * packets(rng, 2 * TILE, 400e3)
    (event,) = detect(white(rng, len(x)) + x + 0.03 * x.conj())
    assert event["offset_hz"] == pytest.approx(400e3, abs=BIN_HZ)
    events = detect(white(rng, len(x)) + x + 0.6 * packets(rng, len(x), -400e3))
    assert sorted(e["offset_hz"] for e in events) == pytest.approx([-400e3, 400e3], abs=BIN_HZ)


def test_the_harmonics_of_clipping_are_the_receivers_own(detect_in, rng, tmp_path):
    x = 3 * white(rng, 2 * TILE) + 250 * packets(rng, 2 * TILE, 170e3)
    codes = np.clip(np.round(x.astype(np.complex64).view(np.float32) + 127.5), 0, 255)
    codes.astype(np.uint8).tofile(tmp_path / "x.cu8")
    events = detect_in(tmp_path / "x.cu8", "", f"--rate={RATE}")
    assert [e["offset_hz"] for e in events] == pytest.approx([170e3], abs=BIN_HZ)


@pytest.mark.parametrize(("codes", "count"), [(0.15, 0), (1, 1)])
def test_a_line_far_below_one_code_is_a_spur(detect_in, rng, tmp_path, codes, count):
    x = (0.7 * white(rng, 2 * TILE) + codes * tone(2 * TILE, 333e3)).astype(np.complex64)
    np.round(x.view(np.float32) + 127.5).astype(np.uint8).tofile(tmp_path / "x.cu8")
    assert len(detect_in(tmp_path / "x.cu8", "", f"--rate={RATE}")) == count


@pytest.mark.parametrize(
    ("chain", "cause"),
    [
        ("detect size=1000", "size is 1000, but must be a power of two"),
        ("detect report=1h", "report is 3600 s, but at this rate can be 27.962 s at most"),
        ("detect gap=1s", "gap is 1 s, but at this rate and size can be 0.0273067 s at most"),
        ("clip", "put a stage that gives events before it"),
        ("classify | classify", "the signals that detect finds"),
        ("detect | spectrum", "it reads samples, but detect gives events"),
        ("detect | clip | classify", "it cannot follow clip"),
        ("detect | classify | classify", "have labels already"),
    ],
)
def test_refusals(batch, tmp_path, chain, cause):
    np.zeros(10, np.complex64).tofile(tmp_path / "x.cf32")
    assert cause in batch("run", tmp_path / "x.cf32", chain, f"--rate={RATE}", status=2)
