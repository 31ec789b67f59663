"""A recording cut into shards, run and joined, against the single run."""

import json
from pathlib import Path

import numpy as np
import pytest
from batch_runs import BEFORE_MIDNIGHT, assert_same_files, make_signal, work_in
from weak_signals import known

from bench.skim.signals import audio, write_wav
from iqflow.batch import join, plan, shards

pytestmark = pytest.mark.lengthy

MSEQ5 = "1111100110100100001010111011000"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    work_in(tmp_path, monkeypatch)


def compare_shards(iqflow, words, seconds):
    planned = plan.make(words)
    cuts = shards.cut(planned, seconds)
    assert planned.why_whole is None
    assert any(planned.first < cut.read_start and cut.read_end < planned.end for cut in cuts)
    parts = [(cut, Path(f"part{cut.start}")) for cut in cuts]
    for cut, folder in parts:
        iqflow("run", *shards.words(planned, cut), "--device", "cpu", "--out-dir", folder)
    join.join(planned, parts, Path("joined"))
    iqflow("run", *words, "--device", "cpu", "--out-dir", "single")
    assert_same_files("joined", "single")


@pytest.mark.parametrize(
    ("chain", "outputs"),
    [
        ("spectrum size=100 overlap=0.3 average=13", "a.npy"),
        ("fft size=64 overlap=0.75", "a.npy"),
        ("fir decim=32", "a.npy a.cs16"),
        ("ddc offset=-333.3,100 decim=5 | resample up=3 down=7", "a.npy a.cf32"),
        ("resample up=3 down=2 | ddc offset=123 decim=4", "a.npy"),
        ("channelize channels=6 oversample=2 | spectrum size=16 average=3", "a.npy"),
        ("dcblock length=500 | balance length=700 | blank length=300", "a.npy"),
        ("ddc offset=100 decim=2 | demod mode=fm deemphasis=2ms", "a.npy a.rs16"),
        ("demod mode=am", "a.npy"),
        ("demod mode=cw bandwidth=200 pitch=300 | magnitude", "a.npy"),
        ("fir decim=3 | channel preset=poor doppler=3 drift=0.1 noise=-40", "a.npy"),
        ("ddc offset=0,5 | ambiguity delays=8 earliest=-3 doppler=10", "a.npy"),
        ("ddc offset=0,5 | cancel delays=8 earliest=-3 interval=0.3", "a.npy"),
        ("spectrum size=128 average=2 | cfar false_alarms=1e-3", "a.csv"),
        ("fir cutoff=800 | correlate template=code.npy threshold=0.4", "a.jsonl a.csv daily:logs"),
        ("classify", "a.jsonl"),
        ("beacon offset=100,-400 interval=3 width=50", "a.jsonl daily:logs"),
        ("doppler offset=100", "a.csv daily:logs"),
        ("doppler offset=100 interval=2.5 width=20", "a.csv daily:."),
    ],
)
def test_shards_equal_the_single_run(iqflow, chain, outputs):
    words = ["long.cf32", chain, "--rate", "2k", "--utc", BEFORE_MIDNIGHT, "--skip", "0.6185"]
    compare_shards(iqflow, words + [f"--output={name}" for name in outputs.split()], 17)


@pytest.mark.parametrize(
    ("chain", "output"),
    [
        ("fir cutoff=900 | acquire code=mseq:5 chip_rate=999 doppler=30 step=15", "a.csv"),
        ("sound code=mseq:5 periods=16", "a.csv"),
        ("sound code=mseq:5 periods=16 give=paths", "a.csv"),
        ("sound code=mseq:5 periods=16 give=scattering span=8ms", "a.npy"),
        ("ddc offset=0,5 | sound code=mseq:5 periods=16 give=scattering span=8ms", "a.npy"),
    ],
)
def test_shards_of_a_spreading_code(iqflow, chain, output):
    chips = np.repeat([1 - 2 * int(bit) for bit in MSEQ5], 2)
    x = make_signal(12)
    (x + np.resize(0.3 * chips, x.size)).astype(np.complex64).tofile("long.cf32")
    compare_shards(
        iqflow, ["long.cf32", chain, "--rate", "2k", "--skip", "0.0185", "-o", output], 4
    )


@pytest.mark.parametrize("rate", ["1.9k", "250"])
def test_shards_of_a_rate_that_is_no_small_ratio(iqflow, rate):
    make_signal(700).tofile("long.cf32")
    words = ["long.cf32", f"resample rate={rate}", "--rate", "2000.025", "--skip", "0.6185"]
    compare_shards(iqflow, [*words, "-o", "a.npy"], 17)


def test_shards_of_echoes(iqflow):
    make_signal(200).tofile("long.cf32")
    words = ["long.cf32", "echoes longest=3", "--rate", "2k", "--utc", BEFORE_MIDNIGHT]
    compare_shards(iqflow, [*words, "-o", "a.csv", "-o", "daily:logs"], 45)


def test_shards_of_rows_without_a_clock(iqflow):
    words = ["long.cf32", "doppler offset=100", "--rate", "2k", "--set", "input.skip=0.3"]
    compare_shards(iqflow, [*words, "-o", "a.csv"], 17)


def test_shards_of_a_conversion_in_another_format(iqflow):
    words = ["long.cf32", "--rate", "2k", "--channels", "3", "-o", "a.cu8"]
    compare_shards(iqflow, [*words, "--set", "output.format=cs16"], 7)


def test_invalid_samples_across_a_cut_are_one_break(iqflow):
    x = make_signal(30)
    x[15_000:25_000] = x[40_100:40_110] = np.nan
    x.tofile("long.cf32")
    compare_shards(iqflow, ["long.cf32", "spectrum size=200", "--rate", "2k", "-o", "a.npy"], 10)
    assert len(json.loads(Path("joined/a.npy.json").read_text())["breaks"]) == 2


@pytest.mark.parametrize(
    ("chain", "output", "why"),
    [
        ("detect", "a.csv", "stage detect remembers"),
        ("spectrum average=all", "a.npy", "span the whole input"),
        ("doppler width=100 interval=7.0001", "a.csv", "do not divide into its samples"),
        ("spectrum", "a.png", "'a.png' cannot be joined"),
        ("spectrum", "a.csv", "'a.csv' cannot be joined"),
        ("echoes", "a.occupancy.csv", "cannot be joined"),
        ("fir decim=2", "a.wav", "cannot be joined"),
    ],
)
def test_what_cannot_be_sharded_has_a_reason(chain, output, why):
    planned = plan.make(["long.cf32", chain, "--rate", "2k", "-o", output])
    assert why in planned.why_whole
    assert shards.cut(planned, 1) == []


def test_shards_of_skim_remember_what_the_single_run_does(iqflow):
    """The weak station is decoded only with the help of its earlier slots."""
    slots = [[known("ft8", 0, 900, 0.2, -25 if i % 3 else -10)] for i in range(20)]
    write_wav(Path("260301_235800.wav"), audio("ft8", slots, np.random.default_rng(1)))
    words = ["260301_235800.wav", "skim mode=ft8,ft4 depth=1 recall=30", "--freq=14074k"]
    words += [f"--output={name}" for name in ("a.jsonl", "daily:logs")]
    compare_shards(iqflow, words, 80)
    assert '"assisted": true' in Path("joined/a.jsonl").read_text()
