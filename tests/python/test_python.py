"""The Python package gives what the program and its manual do, and names its errors."""

import ctypes
import json
import logging
import os
import re
import warnings
from datetime import datetime, timedelta

import numpy as np
import pytest
from conftest import ROOT
from python_runs import (
    CODES,
    NOISE,
    PAIRS,
    RATE,
    SPECTRUM,
    X,
    as_complex,
    build,  # noqa: F401
    python,
)
from recordings import core, write_sigmf
from samples import noise, read_clips, read_events

import iqflow as iq
from iqflow import abi

pytestmark = pytest.mark.lengthy  # the sanitized library cannot load into Python


# ---- The program's own results ----


def assert_same_events(events, path):
    written = read_events(path)
    assert len(events) == len(written) > 0 and list(events.columns) == list(written[0])
    for name, column in events.columns.items():
        values = [event[name] for event in written]
        if name == "utc":
            values = [value.removesuffix("Z") for value in values]
        np.testing.assert_array_equal(column, np.array(values, column.dtype))


def test_any_stage_of_a_config(tmp_path):
    take = ["spectrum", "channels", "classify", "correlate"]
    config = iq.config_path("demo")
    result = iq.run(config=config, take=take, duration=0.11, out_dir=tmp_path)
    assert list(result) == take and result["channels"].data.shape == (22_000, 3)
    assert_same_events(result["classify"], tmp_path / "modulations.jsonl")
    assert_same_events(result["correlate"], tmp_path / "preambles.jsonl")
    assert {stage["id"] for stage in result.report["stages"]} >= set(take)
    with pytest.raises(iq.InvalidError, match=r"2 stages gave events.*correlate \(1 events\)"):
        _ = result.events
    pd = pytest.importorskip("pandas")
    assert list(result["correlate"].table["utc"]) == [pd.Timestamp("2026-03-01T12:00:00.1Z")]


def test_clips(tmp_path):
    x = 0.01 * noise(np.random.default_rng(1), 200_000)
    for start, cycles in [(50_000, 0.1), (120_000, -0.3)]:
        x[start : start + 20_000] += 0.1 * np.exp(2j * np.pi * cycles * np.arange(20_000))
    outputs = [tmp_path / "clips.sigmf", tmp_path / "events.jsonl"]
    options = {"rate": RATE, "utc": np.datetime64("2026-03-01"), "block": 30_000}
    events = iq.run(x, "detect | clip", output=outputs, **options).events
    assert_same_events(events, outputs[1])
    assert len(events) >= 2
    for clip, (meta, data) in zip(events.clips, read_clips(outputs[0]), strict=True):
        assert len(data) > 0 and np.array_equal(clip.data, data)
        assert clip.rate_hz == pytest.approx(meta["global"]["core:sample_rate"])
        seconds = float(meta["captures"][0]["core:datetime"][17:-1])
        assert clip.start_s == pytest.approx(seconds, abs=1e-6)


@pytest.mark.parametrize(
    "chain",
    [
        "fft size=64",
        "ambiguity delays=8 earliest=-2 doppler=100 interval=0.05",
        "sound code=mseq:5 periods=16 give=profile",
    ],
)
def test_other_frames(tmp_path, chain):
    x = NOISE[:, :2] if chain.startswith("ambiguity") else X
    frames = iq.run(x, chain, rate=RATE, output=tmp_path / "o.npy", block=7000).frames
    assert np.array_equal(frames.data, np.load(tmp_path / "o.npy"))
    axes = json.loads((tmp_path / "o.npy.json").read_text())
    assert frames.unit == axes["unit"]
    for name, found in [
        ("time", frames.time_s),
        ("frequency", frames.offset_hz),
        ("delay", frames.delay_s),
    ]:
        axis = axes.get(name, {"start": 0, "step": 0, "count": 0})
        assert found == pytest.approx(axis["start"] + axis["step"] * np.arange(axis["count"]))


def test_gaps_and_segments(tmp_path):
    captures = [
        core(sample_start=0, global_index=0, frequency=1e6, datetime="2026-03-01T00:00:00Z"),
        core(sample_start=5000, global_index=105_000, frequency=1e6),
        core(sample_start=10_000, frequency=2e6, datetime="2026-03-01T01:00:00Z"),
    ]
    path = write_sigmf(tmp_path, CODES.tobytes(), captures, num_channels=3)
    chain, output = "spectrum size=100 overlap=0 average=10", tmp_path / "o.npy"
    with pytest.warns(iq.PipelineWarning, match="gap"):
        result = iq.run(path, chain, take=["input", "spectrum"], output=output, block=4096)
    filled = np.insert(as_complex(CODES), 5000, np.zeros((100_000, 3)), axis=0)
    assert np.array_equal(result.samples.data, filled)
    assert result.flaws[0] == {"kind": "gap", "sample": 5000, "samples": 100_000}

    frames = result.frames
    assert np.array_equal(frames.data, np.load(output))
    breaks = json.loads((tmp_path / "o.npy.json").read_text())["breaks"]
    (border,) = [b for b in breaks if b["kind"] == "segment"]
    assert frames.time_s[border["row"]] == border["time_s"]
    assert frames.utc[border["row"]] == np.datetime64("2026-03-01T01:00:00")
    parts = [(part.first, len(part), part.freq_hz[0, 50]) for part in frames.split()]
    assert parts == [(0, 110, 1e6), (110, 10, 2e6)]
    with pytest.raises(iq.InvalidError, match="retuned"):
        _ = frames.freq_hz


def test_every_flaw_is_listed(tmp_path):
    captures = [core(sample_start=10 * i, global_index=15 * i) for i in range(101)]
    with pytest.warns(iq.PipelineWarning):
        result = iq.run(write_sigmf(tmp_path, PAIRS.tobytes(), captures))
    gaps = [{"kind": "gap", "sample": 15 * i + 10, "samples": 5} for i in range(100)]
    assert result.flaws == gaps


def test_a_duration_and_a_list_of_names_as_settings():
    settings = {"spectrum.average": timedelta(milliseconds=40)}
    assert len(iq.run(X, "spectrum size=100 overlap=0", rate=RATE, settings=settings).frames) == 5
    settings = {"doppler.offset": [0, 100], "doppler.name": ["A", "B"]}
    rows = iq.run(X, "doppler", rate=1000, settings=settings).events
    assert set(rows.columns["beacon"]) == {"A", "B"}


def test_a_mapped_input_is_never_overwritten(tmp_path):
    np.save(tmp_path / "x y.npy", X)
    mapped = np.load(tmp_path / "x y.npy", mmap_mode="r")[5:]
    with pytest.raises(iq.InvalidError, match="never overwritten"):
        iq.run(mapped, "dcblock", rate=RATE, output=tmp_path / "x y.npy", overwrite=True)
    for _ in range(2):
        iq.run(mapped, rate=RATE, output=tmp_path / "other.npy", overwrite=True)
    assert np.array_equal(np.load(tmp_path / "other.npy"), X[5:])


def test_a_stream_keeps_its_folder(tmp_path, monkeypatch):
    if python("-c", "import ctypes; exit(ctypes.CDLL(None).unshare(0x200))").returncode:
        pytest.skip("unshare is forbidden here")
    (tmp_path / "later").mkdir()
    (tmp_path / "later/o.npy").write_text("mine")
    monkeypatch.chdir(tmp_path)
    os.mkfifo("in.cf32")
    with iq.stream("in.cf32", rate=RATE, output="o.npy") as blocks:
        monkeypatch.chdir("later")
        (tmp_path / "in.cf32").write_bytes(X[:1000].tobytes())
        assert sum(map(len, blocks)) == 1000
    assert (tmp_path / "later/o.npy").read_text() == "mine"
    assert np.array_equal(np.load(tmp_path / "o.npy"), X[:1000])


def test_an_array_that_will_not_lend_its_samples():
    class Tracked:
        def __array__(self, *_, **__):
            raise RuntimeError("use detach()")

    with pytest.raises(iq.InvalidError, match="detach"):
        iq.run(Tracked(), rate=RATE)
    with pytest.raises(TypeError, match="list of ids"):
        iq.run(X, SPECTRUM, rate=RATE, take=[None, "spectrum"])


def test_several_recordings(tmp_path):
    paths = [tmp_path / "a.cf32", tmp_path / "b.cf32"]
    for path, part in zip(paths, np.split(X, 2), strict=True):
        part.tofile(path)
    assert np.array_equal(iq.run(paths, rate=RATE).samples.data, X)


def test_stages_that_give_nothing():
    columns = iq.run(X, "detect", rate=RATE).events.columns
    assert columns["sample"].shape == columns["bandwidth_hz"].shape == (0,)
    with pytest.warns(iq.PipelineWarning, match="gave nothing"):
        frames = iq.run(X[:100], SPECTRUM, rate=RATE, freq=RATE).frames
    assert (frames.data.shape, len(frames.time_s), frames.freq_hz[0]) == ((0, 256), 0, RATE / 2)


def test_queries(iqflow, tmp_path):
    path = write_sigmf(tmp_path)
    assert iq.info(path) == json.loads(iqflow("info", path, "--json").stdout)
    assert iq.info(CODES, rate=RATE)["channels"] == 3
    assert list(iq.stages().values()) == json.loads(iqflow("stages", "--json").stdout)
    assert iq.devices()[-1]["id"] == "cpu"


def test_the_records_have_the_declared_fields():
    from iqflow import telemetry

    records = []
    report = iq.run(X, SPECTRUM, rate=RATE, progress=records.append).report
    assert records[-1]["final"] and records[-1]["samples"] == len(X)
    assert set(report["run"]) == set(telemetry.RunRecord.__annotations__)
    assert set(report["device"]) == set(telemetry.DeviceRecord.__annotations__)
    assert set(report["stages"][0]) == set(telemetry.StageRecord.__annotations__)


@pytest.mark.parametrize("name", ["stream", "block"])
def test_the_structures_follow_the_header(name):
    header = ROOT / "base/include/iqflow_types.h"
    if not header.exists():
        pytest.skip("the header is not here")
    text = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.S)
    body = re.search(rf"struct iqf_{name} {{(.*?)}}", text, re.S)[1]
    sizes = {"bool": 1, "int": 4, "iqf_kind": 4}
    declared = [
        (n, 8 if p else sizes.get(t, 8)) for t, p, n in re.findall(r"(\w+) (\*?)(\w+);", body)
    ]
    assert [(n, ctypes.sizeof(t)) for n, t in getattr(abi, name.title())._fields_] == declared


# ---- Errors ----


@pytest.mark.parametrize(
    ("source", "arguments", "words"),
    [
        (X, {"chain": "spectrum sise=4"}, "sise.*size"),
        (X, {"treads": 2}, "treads.*threads"),
        (X, {"arrays": "jax"}, "numpy.*cupy.*torch"),
        (X, {"chain": SPECTRUM, "take": "spectrun"}, "spectrun.*spectrum"),
        (X, {"settings": {"size": 4}}, "ID.KEY"),
        (X, {"chain": "fir\0"}, "NUL"),
        (X, {"utc": datetime(2026, 3, 1)}, "time zone"),
        (X, {"format": "cs16"}, "holds complex64"),
        (X, {"channels": 2}, "the array has 1"),
        (X[:0], {}, "no samples"),
        (X[::2], {"in_place": True}, "C-contiguous"),
        (np.ma.masked_less(X.real, 0), {}, "mask"),
        (np.arange(9), {}, "holds int64"),
        (NOISE[:, :, None], {}, "shape"),
        (NOISE.real, {"format": "cf32"}, "not pairs"),
        ("absent.cf32", {}, "absent.cf32"),
        ([], {}, "empty"),
    ],
)
def test_refusals(source, arguments, words):
    with pytest.raises(iq.InvalidError, match=words):
        iq.stream(source, rate=RATE, **arguments)


def test_a_failed_run(tmp_path):
    (tmp_path / "full.cf32").symlink_to("/dev/full")
    with pytest.raises(iq.RunError, match="No space"):
        iq.run(X, rate=RATE, output=tmp_path / "full.cf32", overwrite=True)


def test_a_failure_that_was_not_reached_is_warned_of(tmp_path):
    (tmp_path / "full.cf32").symlink_to("/dev/full")
    blocks = iq.stream(X, rate=RATE, output=tmp_path / "full.cf32", overwrite=True)
    blocks._worker._thread.join(10)
    with pytest.warns(iq.PipelineWarning, match="No space"):
        blocks.close()


def test_a_warning_can_be_an_error_and_leaves_none_behind(caplog):
    with warnings.catch_warnings(), caplog.at_level(logging.INFO, "iqflow"):
        warnings.simplefilter("error", iq.PipelineWarning)
        with pytest.raises(iq.PipelineWarning, match="NaN"):
            iq.run(np.full(9, np.nan), rate=RATE)
        assert len(iq.run(X, rate=RATE).samples) == len(X)
    assert "device: cpu" in caplog.text


# ---- In a process of its own ----


def test_the_command_is_the_program():
    assert iq.version() in python("-m", "iqflow", "--version").stdout
    assert python("-m", "iqflow", "info", "absent.cf32").returncode == 2


def test_without_the_native_files(monkeypatch, tmp_path):
    monkeypatch.setenv("IQFLOW_BUILD", str(tmp_path))
    assert "cannot start" in python("-m", "iqflow").stderr
    failure = python("-c", "import iqflow.report; iqflow.version()").stderr
    assert "RunError: cannot load the native library" in failure


# ---- The manual ----


def run_manual(skipping):
    text, names = (ROOT / "docs/python.md").read_text(), {"iqflow": iq}
    for code in re.findall(r"```python\n(.*?)```", text, re.S):
        if not (skipping and skipping in code):
            exec(code, names)
    return names


def test_the_manual(monkeypatch, tmp_path, capsys):
    pytest.importorskip("pandas")
    monkeypatch.chdir(tmp_path)
    assert run_manual(skipping="cupy")["block"].time_s[-1] > 0.1
    assert "2026-03-01 12:00:00.100" in capsys.readouterr().out


def test_the_manual_on_a_gpu(gpu, monkeypatch, tmp_path):
    pytest.importorskip("cupy")
    pytest.importorskip("pandas")
    monkeypatch.chdir(tmp_path)
    assert run_manual(skipping=None)["result"].report["device"]["id"] == "cuda:0"


def test_spots_are_a_table_whose_text_stays_text(tmp_path):
    sent = {"type": "ft4", "message": "73", "offset": 900, "snr": 0, "start": 0.5}
    (tmp_path / "s.yaml").write_text(json.dumps({"rate": 12e3, "duration": 7.5, "signals": [sent]}))
    source = f"scene:{tmp_path}/s.yaml"
    spots = iq.run(source, "skim mode=ft4 depth=1", freq=14.08e6, device="cpu").events.table
    assert (list(spots["message"]), spots["assisted"].dtype) == (["73"], bool)
