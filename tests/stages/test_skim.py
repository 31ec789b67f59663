"""The skimmer on WSJT-X's signals: its messages, its sensitivity, and bad conditions."""

import itertools
import json
import re

import numpy as np
import pytest
from conftest import shared_folder
from recordings import core, write_sigmf
from samples import read_events, read_table
from scipy.signal import resample_poly
from weak_signals import as_iq, known, messages, needs_wsjtx

from bench.skim import false_spots, real_air, signals
from bench.skim.program import Program, wsjtx_messages
from bench.skim.signals import MODES, RATE, Signal, audio, write_wav

NOON = "2026-03-01T12:00:00Z"


@pytest.fixture
def skim(batch, device, tmp_path):
    """Takes audio or a path. It leaves the rows of noise, and what was said, as attributes."""

    def run(source, options, *flags):
        if isinstance(source, np.ndarray):
            source = write_wav(tmp_path / "in.wav", source)
        flags += ("-o", "spots.jsonl", "--out-dir", tmp_path, "--overwrite", "--device", device)
        config = {"stages": [{"id": "s", "type": "skim"} | options]}
        config["outputs"] = [{"from": "s.noise", "path": "noise.jsonl"}]
        (tmp_path / "run.yaml").write_text(json.dumps(config))
        run.said = batch("run", source, "-c", tmp_path / "run.yaml", *flags)
        run.noise = read_events(tmp_path / "noise.jsonl")
        return read_events(tmp_path / "spots.jsonl")

    return run


def side_by_side(mode, texts, snr_db):
    low, high = MODES[mode].audio_hz
    places = np.linspace(low, high, len(texts))
    return [Signal(text, hz, 0.2, snr_db) for text, hz in zip(texts, places, strict=True)]


EVERY_TYPE = """
TNX BOB 73 GL, K1ABC RR73; W9XYZ <KH1/KH7Z> -08, K1ABC W9XYZ 6A WI, W9XYZ K1ABC R 17B EMA,
123456789ABCDEF012, CQ K1ABC FN42, W9XYZ K1ABC -11, K1ABC W9XYZ R+09, W9XYZ K1ABC RRR,
K1ABC W9XYZ 73, K1ABC W9XYZ RR73, K1ABC W9XYZ -35, CQ DX K1ABC FN42, CQ 290 K1ABC FN42,
CQ TEST K1ABC/R FN42, W9XYZ K1ABC/R R FN42, QRZ K1ABC FN42, DE K1ABC FN42,
W9XYZ <PJ4/K1ABC> -11, <YW18FIFA> KA1ABC, CQ G4ABC/P IO91, PA9XYZ G4ABC/P RR73,
K1ABC W9XYZ 579 WI, TU; KA0DEF K1ABC R 569 MA, KA1ABC G3AAA 529 0013, CQ KH1/KH7Z,
PJ4/K1ABC <W9XYZ>, <W9XYZ> PJ4/K1ABC RRR, <KA1ABC> YW18FIFA RR73, CQ 3DA0XYZ,
<PA9XYZ> <G3AAA> R 590003 IO91NP, CQ 3XY1T, 1+1-2/3.4?
"""


@needs_wsjtx
@pytest.mark.parametrize("mode", ["ft8", "ft4"])
def test_every_type_of_message_reads_as_it_was_sent(skim, rng, mode):
    """A hash is named from its own slot, or from the one before."""
    texts = [text.strip() for text in EVERY_TYPE.split(",")]
    slots = [texts] if mode == "ft8" else [texts[20:], texts[:20]]
    x = audio(mode, [side_by_side(mode, slot, -5) for slot in slots], rng)
    spots = skim(x, {"mode": mode, "depth": 1})
    assert messages(spots) == sorted(texts)
    senders = {spot["message"]: (spot["call"], spot["locator"]) for spot in spots}
    assert senders["CQ DX K1ABC FN42"] == ("K1ABC", "FN42")
    assert senders["K1ABC W9XYZ RR73"] == ("W9XYZ", None)
    assert senders["W9XYZ <PJ4/K1ABC> -11"] == ("PJ4/K1ABC", None)
    assert senders["<PA9XYZ> <G3AAA> R 590003 IO91NP"] == ("G3AAA", "IO91NP")
    assert senders["TNX BOB 73 GL"] == (None, None)


@needs_wsjtx
def test_compound_calls_of_wspr_name_the_hashes_after_them(skim, rng):
    first = ["PJ4/K1ABC 37", "K1ABC/7 30", "W9XYZ/12 0", "G4ABC IO91 60", "<N0CAL> EM10AA 10"]
    second = ["<PJ4/K1ABC> FK52UD 37", "<G4ABC> IO91WM 23"]
    x = audio("wspr", [side_by_side("wspr", slot, -15) for slot in (first, second)], rng)
    spots = skim(x, {"mode": "wspr", "depth": 1})
    assert [spot["message"] for spot in spots] == [*first[:4], "<...> EM10AA 10", *second]
    assert [(s["call"], s["locator"], s["power_dbm"]) for s in spots[3:6]] == [
        ("G4ABC", "IO91", 60),
        (None, "EM10AA", 10),
        ("PJ4/K1ABC", "FK52UD", 37),
    ]


@needs_wsjtx
@pytest.mark.lengthy
@pytest.mark.parametrize(("mode", "snr_db"), [("ft8", -21.5), ("ft4", -18), ("wspr", -32)])
def test_half_decode_below_the_threshold_of_wsjtx(skim, rng, mode, snr_db):
    sent = [signals.random_signal(mode, rng, snr_db) for _ in range(12)]
    spots = skim(audio(mode, [[signal] for signal in sent], rng), {"mode": mode})
    assert len(spots) >= 6
    assert set(messages(spots)) <= {signal.message for signal in sent}


@needs_wsjtx
@pytest.mark.parametrize("mode", ["ft8", "wspr"])
def test_measures_agree_with_the_simulators_of_wsjtx(skim, rng, mode):
    signal = signals.random_signal(mode, rng, -12)
    (spot,) = skim(signals.simulated(mode, signal, rng), {"mode": mode, "depth": 1})
    assert spot["message"] == signal.message
    assert spot["snr2500_db"] == pytest.approx(-12, abs=1)
    assert spot["audio_hz"] == pytest.approx(signal.audio_hz, abs=0.1)
    assert spot["dt_s"] == pytest.approx(signal.dt_s, abs=0.03)


@pytest.mark.lengthy
@pytest.mark.parametrize(("mode", "share"), [("ft8", 1.3), ("ft4", 1), ("wspr", 1)])
def test_real_slots_give_more_than_wsjtx(program, device, mode, share):
    found = real_air.score(Program(program, device), shared_folder("weak-signals"), mode)
    assert found["iqflow"] >= share * found["wsjtx"]
    assert found["both"] >= 0.99 * found["wsjtx"]
    assert found["confirmed_extras"] >= 3 * len(found["others"])


@pytest.mark.lengthy
@pytest.mark.parametrize("mode", MODES)
def test_noise_and_busy_slots_give_no_false_spot(program, device, tmp_path, rng, mode):
    skimmer = Program(program, device)
    assert false_spots.in_noise(skimmer, tmp_path, mode, 4, rng)["false"] == []
    found = false_spots.in_busy_slots(skimmer, tmp_path, mode, 4, rng)
    assert found["false"] == []
    assert found["decoded"] > found["sent"] / 2


@pytest.mark.parametrize("spread_hz", [0, 1, 3])
def test_doppler_spread_is_the_width_of_half_the_power(skim, rng, spread_hz):
    """A Gaussian spectrum has half its power within 0.674 sigma. A steady signal has the width
    of its own length."""
    slots = [[known("ft8", i, 700 + 900 * i, 0, 0, spread_hz=spread_hz) for i in (0, 1)]] * 4
    spots = skim(audio("ft8", slots, rng), {"mode": "ft8", "depth": 1})
    widths = [spot["w50_hz"] for spot in spots]
    assert len(widths) == 8
    assert np.median(widths) == pytest.approx(0.674 * spread_hz or 0.54 / 12.64, rel=0.25)


def test_an_agc_does_not_move_the_snr(skim, rng):
    x = audio("ft8", [[known("ft8", 0, 800, 1.2, -12), known("ft8", 1, 1800, 0, -12)]], rng)
    x[: round(1.5 * RATE)] *= 30
    spots = skim(x, {"mode": "ft8", "depth": 1})
    assert [spot["snr2500_db"] for spot in spots] == pytest.approx([-12, -12], abs=1)


def test_a_station_heard_before_is_decoded_lower_and_marked(skim, rng):
    slots = [[known("ft8", 1, 1200, 0.3, snr_db)] for snr_db in (-10, -25, -25, -25, -25)]
    x = audio("ft8", slots, rng)
    first, *later = skim(x, {"mode": "ft8", "depth": 2})
    assert {spot["message"] for spot in later} == {first["message"]}
    assert (first["assisted"], sum(spot["assisted"] for spot in later) >= 2) == (False, True)
    assert not any(spot["assisted"] for spot in skim(x, {"mode": "ft8", "depth": 2, "recall": 0}))


def test_stations_are_recalled_across_missing_files(batch, tmp_path, rng):
    paths = [tmp_path / f"260301_12{time}.wav" for time in ("0000", "0030", "0100", "0130")]
    for path, snr_db in zip(paths, (-10, -24.5, -24.5, -24.5), strict=True):
        write_wav(path, audio("ft8", [[known("ft8", 1, 1200, 0.3, snr_db)]], rng))
    batch("run", *paths, "skim mode=ft8 depth=1", "--device=cpu", "-o", tmp_path / "a.jsonl")
    assert sum(spot["assisted"] for spot in read_events(tmp_path / "a.jsonl")) >= 2


def test_the_edge_of_a_receivers_filter_does_not_move_the_snr(skim, rng):
    bins = np.fft.rfft(audio("ft8", [[known("ft8", 0, 320, 0, -10)]], rng))
    bins[: 300 * 15] *= 0.03
    (spot,) = skim(np.fft.irfft(bins), {"mode": "ft8", "depth": 1})
    assert spot["snr2500_db"] == pytest.approx(-10, abs=1)


def test_a_station_that_has_stopped_is_not_heard_again(skim, rng):
    """Nor is it taken for another that comes in its place."""
    slots = [[known("ft8", 0, 1200, 0.3, -10)], [], [known("ft8", 1, 1200, 0.3, -26)], []]
    assert messages(skim(audio("ft8", slots, rng), {"mode": "ft8", "depth": 2})) == [
        "CQ K1ABC FN42"
    ]


def test_a_closed_band_differs_from_a_receiver_that_was_off(skim, rng, tmp_path):
    """The first slot loses two seconds, the second is quiet, and the third is lost."""
    pair = [known("ft8", 0, 900, 0, -14), known("ft8", 1, 2000, 1, -14)]
    x = audio("ft8", [pair, [], [], pair], rng).astype(np.float32)
    kept, captures = [], []
    for start, end in (0, 5), (7, 30), (45, 60):
        where = {"sample_start": sum(map(len, kept)), "global_index": start * RATE}
        captures.append(core(**where))
        kept.append(x[start * RATE : end * RATE])
    data = np.concatenate(kept).tobytes()
    path = write_sigmf(tmp_path, data, captures, datatype="rf32_le", sample_rate=RATE)
    spots = skim(path, {"mode": "ft8", "depth": 1})
    assert [spot["time_s"] for spot in spots] == [0, 0, 45, 45]
    assert [spot["valid_fraction"] for spot in spots] == pytest.approx([0.84, 0.84, 1, 1], abs=0.04)
    assert [spot["snr2500_db"] for spot in spots] == pytest.approx([-14] * 4, abs=1)
    assert [(row["time_s"], row["spots"]) for row in skim.noise] == [(0, 2), (15, 0), (45, 2)]
    density_db = 10 * np.log10(signals.NOISE_RMS**2 / (RATE / 2))
    assert [row["n0_dbfs_hz"] for row in skim.noise] == pytest.approx([density_db] * 3, abs=0.3)


@pytest.mark.parametrize(("mode", "error_s"), [("ft8", -5), ("ft8", 5), ("ft4", 3), ("wspr", -5)])
def test_a_wrong_clock_is_found_from_the_decodes(skim, tmp_path, mode, error_s):
    m = MODES[mode]
    sent = [
        {"type": mode, "offset": hz, "snr": -8, "start": m.slot_s + 0.8 + error_s}
        for hz in np.linspace(*m.audio_hz, 6)
    ]
    scene = {"rate": RATE, "freq": 7e6, "duration": 2 * m.slot_s + 6, "signals": sent}
    (tmp_path / "scene.yaml").write_text(json.dumps(scene))
    spots = skim(f"scene:{tmp_path}/scene.yaml", {"mode": mode, "dial": 7e6, "depth": 1})
    assert [spot["time_s"] for spot in spots] == [m.slot_s] * 6
    told = re.search(r"clock is about (\S+) s (fast|slow)", skim.said)
    assert float(told[1]) * (1 if told[2] == "fast" else -1) == pytest.approx(error_s, abs=0.35)


@pytest.mark.lengthy
def test_a_live_run_searches_less_and_loses_nothing(batch, tmp_path):
    """One core would need over half a minute for the first slot of these 24 bands."""
    places = itertools.product(range(-60_000, 60_000, 5000), range(300, 2900, 100))
    sent = [{"type": "ft4", "offset": dial + hz, "snr": -19, "start": 0.5} for dial, hz in places]
    scene = {"rate": 128e3, "freq": 7e6, "duration": 7.5, "signals": sent}
    (tmp_path / "scene.yaml").write_text(json.dumps(scene))
    batch("generate", tmp_path / "scene.yaml", "-o", tmp_path / "x.sigmf-meta")
    dials = ",".join(map(str, range(6_940_000, 7_060_000, 5000)))
    words = [tmp_path / "x.sigmf-meta", f"skim mode=ft4 depth=3 dial={dials}", "--utc", NOON]
    words += ["--realtime", "--loop", "--duration=21", "--device=cpu", "--threads=1"]
    said = batch("run", *words, "-o", f"daily:{tmp_path}", "--report", tmp_path / "r.json")
    assert "searching some slots less deeply" in said
    assert json.loads((tmp_path / "r.json").read_text())["run"]["lost_samples"] == 0
    first = read_table(tmp_path / "skim-noise-2026-03-01.csv")[:24]
    assert sum(row["hurried"] == "1" for row in first) >= 12
    assert sum(int(row["spots"]) for row in first) > 50


def test_every_mode_is_found_on_its_standard_dial(skim, rng, tmp_path):
    x, rate = 0, 48_000
    for mode, dial_hz in ("ft8", 14_074_000), ("ft4", 14_080_000), ("wspr", 14_095_600):
        slots = [[]] * round(120 / MODES[mode].slot_s - 1) + [[known(mode, 0, 1500, 0, -5)]]
        x += as_iq(audio(mode, slots, rng), rate, dial_hz - 14_085_000)
    x.astype(np.complex64).tofile(tmp_path / "20m.cf32")
    flags = ["--rate", rate, "--freq=14085k", "--utc", NOON]
    spots = skim(tmp_path / "20m.cf32", {"depth": 1}, *flags)
    assert [(s["utc"][11:21], s["mode"], round(s["freq_hz"])) for s in spots] == [
        ("12:00:00.0", "WSPR", 14_097_100),
        ("12:01:45.0", "FT8", 14_075_500),
        ("12:01:52.5", "FT4", 14_081_500),
    ]
    assert len(skim.noise) == 1 + 8 + 16


@pytest.mark.parametrize("rate", [8000, 11_025, 44_100, 48_000])
def test_audio_through_a_pipe_at_a_sound_cards_rate(iqflow, rng, rate):
    x = resample_poly(audio("ft4", [[], [known("ft4", 0, 2500, 0.1, -12)]], rng), rate, RATE)
    words = ["-", "skim mode=ft4 depth=1", "--format=rf32", "--rate", rate, "--freq=7047.5k"]
    result = iqflow("run", *words, "--device=cpu", input=x.astype(np.float32).tobytes())
    (spot,) = map(json.loads, result.stdout.splitlines())
    assert (spot["time_s"], spot["freq_hz"]) == pytest.approx((7.5, 7_050_000), abs=0.1)


def test_slots_follow_the_clock_and_not_the_start(skim, rng):
    x = audio("ft8", [[], [known("ft8", 0, 1000, 0.4, -10)]], rng)[4 * RATE :]
    (spot,) = skim(x, {"mode": "ft8", "depth": 1}, "--utc=2026-03-01T12:00:04Z")
    assert (spot["utc"][11:19], spot["time_s"], round(spot["dt_s"], 2)) == ("12:00:15", 11, 0.4)
    assert [(row["sample"], row["utc"][17:19]) for row in skim.noise] == [
        (0, "00"),
        (132_000, "15"),
    ]


@pytest.mark.parametrize(
    ("name", "mode", "utc"),
    [
        ("260301_120015.wav", "ft8", "2026-03-01T12:00:15.0"),
        ("260301_120037.wav", "ft4", "2026-03-01T12:00:37.5"),
        ("150426_0918.wav", "wspr", "2015-04-26T09:18:00.0"),
    ],
)
def test_a_name_from_wsjtx_gives_the_time(skim, rng, tmp_path, name, mode, utc):
    path = write_wav(tmp_path / name, audio(mode, [[known(mode, 0, 1500, 0.3, -5)]], rng))
    (spot,) = skim(path, {"mode": mode, "depth": 1})
    assert (spot["utc"][:21], round(spot["dt_s"], 1)) == (utc, 0.3)


def test_silence_carriers_and_clipping_give_nothing(skim):
    t = np.arange(15 * RATE) / RATE
    x = np.r_[0 * t, 0.5 * np.sin(2000 * np.pi * t), np.sign(np.sin(1234 * t + t * t)), 1 + 0 * t]
    assert skim(x, {"depth": 1}) == []


@needs_wsjtx
@pytest.mark.parametrize("mode", MODES)
def test_wsjtx_decodes_what_a_scene_sends(batch, tmp_path, mode):
    m = MODES[mode]
    texts = ["K1ABC FN42 37"] if mode == "wspr" else ["CQ DX G4ABC/P IO91", "TNX 73 GL"]
    sent = [{"message": text} for text in texts] + [{"call": "W9XYZ"}, {}]
    for i, signal in enumerate(sent):
        signal |= {"type": mode, "offset": 1450 + i * 15 * RATE / m.symbol * 2, "snr": -5}
        signal["start"] = m.start_s
    scene, meta = tmp_path / "scene.yaml", tmp_path / "scene.sigmf-meta"
    scene.write_text(json.dumps({"rate": RATE, "duration": m.slot_s, "signals": sent}))
    batch("generate", scene, "-o", meta)
    truth = {note["iqflow:message"] for note in json.loads(meta.read_text())["annotations"]}
    x = np.fromfile(meta.with_suffix(".sigmf-data"), np.complex64).real
    assert wsjtx_messages(mode, write_wav(tmp_path / "260301_1200.wav", x)) == truth > set(texts)
    assert any("W9XYZ" in text for text in truth)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["skim mode=js8"], "ft8"),
        (["skim"], "give --freq"),
        (["skim", "--freq=100M"], "no standard dial frequency"),
        (["skim dial=14074", "--freq=14074k"], "as 14074k"),
        (["skim dial=7074k", "--freq=14074k", "--format=rf32"], "whose dial is 14074000"),
        (["skim", "--format=rf32", "--freq=14.074"], "give 14074k"),
        (["skim", "--format=rf32", "--rate=1k"], "cannot hold these modes"),
    ],
)
def test_refusals_name_their_cause(batch, tmp_path, words, cause):
    np.zeros(1000, np.complex64).tofile(tmp_path / "x.cf32")
    rate = [] if "--rate=1k" in words else ["--rate=48k"]
    assert cause in batch("run", tmp_path / "x.cf32", *words, *rate, "--device=cpu", status=2)
