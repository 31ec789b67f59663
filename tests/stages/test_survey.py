"""What follows `detect`: the vote on each signal, its symbol rate, and the survey's outputs."""

import json
import subprocess
import tarfile

import numpy as np
import pytest
import reference
import reference_survey
from conftest import ROOT
from PIL import Image
from recordings import core, write_sigmf
from samples import noise, read_clips, read_events, read_table, rms, write_model

from bench.survey.program import Program, main_event
from bench.survey.scenes import random_scene

RATE, LENGTH = 1_000_000, 2**17
SIGNALS = [
    {"type": "qpsk", "offset": -400e3, "symbol_rate": 31e3},
    {"type": "16qam", "offset": -300e3, "symbol_rate": 17e3, "start": 0.01, "duration": 0.06},
    {"type": "2fsk", "offset": -200e3, "symbol_rate": 9600, "index": 2},
    {"type": "gmsk", "offset": -100e3, "symbol_rate": 20e3, "bt": 0.5},
    {"type": "ook", "offset": 100e3, "symbol_rate": 5000, "start": 0.05, "duration": 0.05},
    {"type": "fm", "offset": 200e3, "deviation": 10e3},
    {"type": "carrier", "offset": 270e3},
    {"type": "bpsk", "offset": 380e3, "symbol_rate": 80e3, "start": 0.1, "duration": 0.002},
]


@pytest.fixture(scope="module")
def band(batch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("band")
    scene = {"rate": RATE, "duration": LENGTH / RATE, "freq": 433e6, "utc": "2026-03-01T12:00:00Z"}
    (folder / "s.yaml").write_text(
        json.dumps(scene | {"signals": [s | {"snr": 22, "ramp": 0} for s in SIGNALS]})
    )
    batch("generate", folder / "s.yaml", "-o", folder / "band.sigmf-meta")
    return folder / "band.sigmf-meta"


def test_labels_and_symbol_rates(batch, band, device, tmp_path):
    batch(
        "run", band, "detect | classify", "--device", device, "--guard", "-o", tmp_path / "e.jsonl"
    )
    events = sorted(read_events(tmp_path / "e.jsonl"), key=lambda e: e["offset_hz"])
    assert [e["label"] for e in events] == [s["type"] for s in SIGNALS]
    for event, truth in zip(events, SIGNALS, strict=True):
        rate = truth.get("symbol_rate")
        assert event["symbol_rate_hz"] == (rate and pytest.approx(rate, rel=0.005))


@pytest.mark.parametrize(("kind", "dc"), [("qpsk", 0.1), ("ook", 0), ("am", 0)])
def test_a_signal_at_0_hz_loses_the_receivers_dc_but_not_its_own(batch, device, tmp_path, kind, dc):
    options = {"audio_high": 10e3} if kind == "am" else {"symbol_rate": 20e3}
    scene = {
        "rate": RATE,
        "duration": LENGTH / RATE,
        "signals": [{"type": kind, "snr": 25} | options],
    }
    (tmp_path / "s.yaml").write_text(json.dumps(scene))
    batch("generate", tmp_path / "s.yaml", "-o", tmp_path / "x.cf32")
    (np.fromfile(tmp_path / "x.cf32", np.complex64) + np.complex64(dc)).tofile(tmp_path / "x.cf32")
    flags = [f"--rate={RATE}", "--device", device, "-o", tmp_path / "e.jsonl"]
    batch("run", tmp_path / "x.cf32", "detect | classify", *flags)
    assert main_event(read_events(tmp_path / "e.jsonl"))["label"] == kind


def test_am_whose_sidebands_are_under_the_margin(batch, device, tmp_path):
    scene = {"rate": 48e3, "duration": 1.3, "signals": [{"type": "am", "offset": 9e3, "snr": 10}]}
    (tmp_path / "s.yaml").write_text(json.dumps(scene))
    batch(
        "run",
        f"scene:{tmp_path / 's.yaml'}",
        "detect | classify",
        "--device",
        device,
        "-o",
        tmp_path / "e.jsonl",
    )
    assert [e["label"] for e in read_events(tmp_path / "e.jsonl")] == ["am"]


def check_votes(batch, band, folder, model, flags, tolerance, **options):
    """The clips hold what the network saw, and have a test of their own."""
    chain = " ".join(
        ["detect | classify", *(f"{k}={v}" for k, v in ({"model": model} | options).items())]
    )
    batch("run", band, chain + " | clip longest=1M", "-o", folder / "c.sigmf", "--guard", *flags)
    metadata, clips = reference.model_metadata(model), read_clips(folder / "c.sigmf")
    names = [[entry[key] for entry in metadata["labels"]] for key in ("label", "family")]
    assert len(clips) == len(SIGNALS)
    for meta, clip in clips:
        (note,), votes = meta["annotations"], options.get("votes", 8)
        if "event_layers" in metadata:
            signal = reference_survey.signal_of(meta, clip, votes)
            shares = reference_survey.event_shares(model, *signal)
        else:
            frames = reference_survey.frames_of(clip, metadata["preprocessing"]["frame"], votes)
            frames = frames / np.sqrt(np.mean(np.abs(frames) ** 2, 1, keepdims=True))
            logits = reference.logits(model, frames)
            shares = reference_survey.vote(logits, names[1], note["iqflow:bandwidth_hz"])
        label, confidence = reference_survey.decide(shares, *names, options.get("threshold", 0.5))
        assert note["core:label"] == label
        assert note["iqflow:confidence"] == pytest.approx(confidence, abs=tolerance)


def own_model(folder, frame, widths):
    def name_families(_, metadata):
        for entry, family in zip(metadata["labels"], ["carrier", "psk", "psk"], strict=True):
            entry["family"] = family

    return write_model(folder / "m", np.random.default_rng(frame), frame, widths, name_families)


@pytest.mark.parametrize(
    "options",
    [{"votes": 2}, {"frame": 37}, {"frame": 1500, "threshold": 0.999, "votes": 3}],
    ids=str,
)
def test_the_vote_agrees_with_float64(batch, band, device, tmp_path, options):
    options = options | {"precision": "fp32"}
    model = (
        own_model(tmp_path, options.pop("frame"), (5, 70, 8))
        if "frame" in options
        else reference.SHIPPED_MODEL
    )
    check_votes(
        batch, band, tmp_path, model, ["--device", device, "--block=30011"], 1e-4, **options
    )


@pytest.mark.parametrize("limits", [[], ["--small-gpu", "--memory=2G"]], ids=["whole", "small"])
@pytest.mark.parametrize("precision", ["fp16", "tf32"])
@pytest.mark.parametrize(
    ("frame", "widths"), [(1024, None), (37, (16, 48, 32)), (900, (5, 16, 16))]
)
def test_the_vote_on_cuda_in_lower_precision(
    batch, band, gpu, tmp_path, limits, precision, frame, widths
):
    if precision == "tf32" and gpu["ceilings"]["tf32_gflops"] is None:
        pytest.skip("this GPU has no TF32")
    model = own_model(tmp_path, frame, widths) if widths else reference.SHIPPED_MODEL
    check_votes(batch, band, tmp_path, model, ["--device=cuda", *limits], 1e-2, precision=precision)


def test_signals_beyond_the_room_for_frames_get_the_same_answers(batch, gpu, tmp_path):
    """With so many votes and so little memory, there is room for the frames of 29."""
    (tmp_path / "s.yaml").write_text(json.dumps(random_scene(3, count=50, samples=2**17)))

    def labelled(*flags):
        flags = ["--device=cuda", "--guard", "--overwrite", "-o", tmp_path / "e.jsonl", *flags]
        batch("run", f"scene:{tmp_path / 's.yaml'}", "detect | classify votes=64", *flags)
        return [(e["label"], e["confidence"]) for e in read_events(tmp_path / "e.jsonl")]

    (labels, confidences), cramped = zip(*labelled(), strict=True), labelled("--memory=300M")
    assert len(labels) >= 45
    assert tuple(label for label, _ in cramped) == labels
    assert [confidence for _, confidence in cramped] == pytest.approx(confidences, abs=1e-3)


def test_only_events_leave_the_device(batch, band, any_device, tmp_path):
    flags = ["--device", any_device, "-o", tmp_path / "e.csv", "--report", tmp_path / "r.json"]
    batch("run", band, "detect | classify", *flags)
    report = json.loads((tmp_path / "r.json").read_text())
    assert report["run"]["download_bytes"] < 200 * len(SIGNALS)
    # Each signal has one to eight frames of 39 MFLOP, and an event network of 12.
    assert 51e6 < report["stages"][-1]["flops"] / len(SIGNALS) < 9 * 39e6


def test_clips_are_sigmf_recordings(batch, band, any_device, open_sigmf, read, tmp_path):
    flags = ["--device", any_device, "-o", tmp_path / "c.sigmf", "-o", tmp_path / "e.jsonl"]
    batch("run", band, "detect | clip", *flags)
    with tarfile.open(tmp_path / "c.sigmf") as archive:
        (tmp_path / "last.sigmf-meta").write_bytes(
            archive.extractfile(archive.getmembers()[-2]).read()
        )
        (tmp_path / "last.sigmf-data").write_bytes(
            archive.extractfile(archive.getmembers()[-1]).read()
        )
    last, event = open_sigmf(tmp_path / "last.sigmf-meta"), read_events(tmp_path / "e.jsonl")[-1]
    assert last.get_captures()[0]["core:frequency"] == pytest.approx(433.38e6, abs=4e3)
    assert last.get_captures()[0]["core:datetime"] == event["utc"]
    assert 10 * np.log10(np.var(last.read_samples())) == pytest.approx(event["level_dbfs"], abs=0.5)
    samples, _ = read(tmp_path / "c.sigmf", "--recording=clip-000007")
    np.testing.assert_array_equal(samples, last.read_samples())


def test_a_limit_that_shortens_clips_is_told(batch, band, device, tmp_path):
    flags = ["--device", device, "--guard", "-q", "-o", tmp_path / "c.sigmf"]
    assert "8 clips were shortened" in batch("run", band, "detect | clip longest=100", *flags)
    assert [len(clip) for _, clip in read_clips(tmp_path / "c.sigmf")] == [100] * len(SIGNALS)


def test_clips_do_not_depend_on_their_room(batch, band, device, tmp_path):
    """Behind a filter, whose small blocks are overwritten soon after the writer has done."""
    flags = [
        "--device",
        device,
        "--guard",
        "--block=9001",
        "--overwrite",
        "-o",
        tmp_path / "c.sigmf",
    ]
    found = []
    for room in (4194304, 1):
        batch("run", band, f"dcblock | detect report=0 | clip room={room}", *flags)
        found.append([clip for _, clip in read_clips(tmp_path / "c.sigmf")])
    assert len(found[0]) >= len(SIGNALS)
    for roomy, cramped in zip(*found, strict=True):
        np.testing.assert_allclose(cramped, roomy, atol=1e-6 * np.abs(roomy).max())


def test_a_wide_and_long_signal_is_clipped_whole(batch, device, tmp_path):
    scene = tmp_path / "scene.yaml"
    scene.write_text(
        "rate: 1M\nduration: 1\nsignals:\n - {type: qpsk, offset: 200k, snr: 20, "
        "symbol_rate: 80k, start: 100ms, duration: 800ms}\n"
    )
    batch("run", f"scene:{scene}", "-o", tmp_path / "x.npy")
    flags = ["--device", device, "--guard", "-o", tmp_path / "c.sigmf"]
    assert "warning" not in batch("run", f"scene:{scene}", "detect | clip", *flags)
    ((meta, clip),) = read_clips(tmp_path / "c.sigmf")
    note, step = meta["annotations"][0], 1e6 / meta["global"]["core:sample_rate"]
    assert len(clip) * step == pytest.approx(799_000, abs=1000)  # Its ramps take 1 ms each.
    x, centre = np.load(tmp_path / "x.npy").ravel(), note["iqflow:offset_hz"] / 1e6
    expected = reference_survey.extract(x, note["iqflow:sample"], centre, step, len(clip))
    assert rms(clip - expected) < 1e-3 * rms(expected)


@pytest.mark.parametrize("room", [2097152, 1])
def test_a_long_meteor_is_clipped_whole(batch, device, tmp_path, room):
    scene = tmp_path / "scene.yaml"
    scene.write_text(
        "rate: 2k\nduration: 40\nsignals:\n"
        " - {type: meteor, offset: 100, level: -10, start: 12, plateau: 9}\n"
    )
    flags = ["--device", device, "--guard", "-o", tmp_path / "c.sigmf"]
    assert "warning" not in batch("run", f"scene:{scene}", f"echoes room={room}", *flags)
    ((_, clip),) = read_clips(tmp_path / "c.sigmf")
    assert 20 * np.log10(np.abs(clip[520:18_480]).mean()) == pytest.approx(-10, abs=0.2)
    assert np.abs(clip[-400:]).max() < 0.05


def test_the_survey_config(batch, band, open_sigmf, tmp_path):
    batch("run", band, "-c", ROOT / "configs/survey.yaml", "--out-dir", tmp_path)
    assert sorted(row["label"] for row in read_table(tmp_path / "signals.csv")) == sorted(
        s["type"] for s in SIGNALS
    )
    assert len(open_sigmf(tmp_path / "signals.sigmf-meta").get_annotations()) == len(SIGNALS)

    rows = read_table(tmp_path / "band.occupancy.csv")
    shares = {float(row["low_hz"]) - 433e6: float(row["occupancy"]) for row in rows}
    assert list(shares) == list(range(-500_000, 500_000, 10_000))
    expected = [1, 0.06 * RATE / LENGTH, 0, 0.002 * RATE / LENGTH]
    assert [shares[hz] for hz in (-400e3, -300e3, 0, 380e3)] == pytest.approx(expected, abs=0.003)

    # The panel spans columns 84 to 1172 and rows 72 to 742. This row has the QAM burst's sides.
    is_marked = (
        np.asarray(Image.open(tmp_path / "waterfall.png").convert("RGB")) == [0x7F, 0xF0, 0xFF]
    ).all(2)
    column = 84 + 1088 * 0.2
    sides = np.flatnonzero(is_marked[300, 260:340]) + 260
    assert list(sides) == pytest.approx([column - 13, column + 13], abs=3)
    assert not is_marked[600, 260:340].any()


def test_occupancy_has_rows_for_each_tuning(batch, tmp_path):
    x = noise(np.random.default_rng(1), 90_000)
    x[10_000:20_000] += 0.5 * np.exp(0.5j * np.pi * np.arange(10_000))
    captures = [core(sample_start=30_000 * i, frequency=hz) for i, hz in enumerate([5e6, 6e6, 5e6])]
    path = write_sigmf(
        tmp_path, x.astype(np.complex64), captures, datatype="cf32_le", sample_rate=RATE
    )
    batch("run", path, "detect", "-o", tmp_path / "x.occupancy.csv", "--set=output.step=500k")
    rows = [
        [float(row[key]) for key in ("low_hz", "occupancy", "observed_s")]
        for row in read_table(tmp_path / "x.occupancy.csv")
    ]
    expected = [[4.5e6, 0, 0.06], [5e6, 1 / 6, 0.06], [5.5e6, 0, 0.03], [6e6, 0, 0.03]]
    np.testing.assert_allclose(rows, expected, atol=0.012)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["detect", "-o", "c.sigmf"], "add the stage clip"),
        (["detect", "-o", "x.occupancy.csv", "--set=output.step=1"], "at least 15.2588 Hz"),
        (
            ["spectrum", "-o", "x.png", "--set=output.boxes=spectrum"],
            "only a stage that gives events",
        ),
    ],
)
def test_outputs_that_cannot_be_made(batch, band, tmp_path, flags, cause):
    assert cause in batch("run", band, *flags, "--out-dir", tmp_path, status=2)


def test_real_air(captures, device, program):
    folder, entries = captures
    found = {}
    for name, entry in entries.items():
        if entry.get("family"):
            events = Program(program, device).events(
                folder / entry.get("meta_file", name), "--rate", entry["sample_rate_hz"]
            )
            found[name] = main_event(events) or {"family": "noise"}
            assert entry["family"] != "noise" or events == []
    assert len(found) == 10
    assert sum(e["family"] == entries[name]["family"] for name, e in found.items()) >= 9
    rates = {"gfsk_aausat4.wav": 2400, "4fsk_dmr_control.sigmf-data": 4800, "qpsk_meteor.wav": 72e3}
    assert {name: found[name]["symbol_rate_hz"] for name in rates} == pytest.approx(
        rates, rel=0.002
    )


@pytest.mark.parametrize(
    ("score", "count", "least"),
    [("labels", 4, {"label": 0.95, "family": 0.96}), ("strangers", 6, {"doubted": 0.7})],
)
@pytest.mark.lengthy
def test_other_projects_modulators(program, tmp_path, monkeypatch, score, count, least):
    """A small sample of the benchmark, on Debian's own Python."""
    python = "/usr/bin/python3"
    if subprocess.run([python, "-c", "import gnuradio.digital, scipy"], check=False).returncode:
        pytest.skip("GNU Radio is not installed")
    (tmp_path / ".gr_fftw_wisdom").write_text("cut short")  # GNU Radio complains on stdout
    monkeypatch.setenv("HOME", str(tmp_path))
    command = [python, "-m", "bench.survey", score, "--iqflow", program, f"--count={count}"]
    result = json.loads(subprocess.check_output(command, cwd=ROOT))
    assert all(result[key] >= value for key, value in least.items()), result
