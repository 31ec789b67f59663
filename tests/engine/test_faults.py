"""Each allocation and each device call is made to fail in turn. Under a sanitizer, the batch
process then finds any leak as it ends."""

import gzip
import itertools
import json
import shutil

import numpy as np
import pytest
from PIL import Image
from recordings import (
    RAMP,
    auxi,
    blue,
    chunk,
    core,
    fmt,
    kiwi,
    npy,
    riff,
    sdriq,
    sigmf_archive,
    write_sigmf,
)
from samples import noise, read_clips, read_events, write_model

GRAPH = """
stages:
  - {type: ddc, offset: [-100, 100], decim: 2, save_taps: taps.npy}
  - {type: spectrum, size: 16, average: 3}
  - {type: classify, from: ddc, model: model.safetensors}
  - {type: magnitude, from: input}
  - {type: correlate, template: template.txt}
outputs:
  - {from: input, path: x.sigmf-meta}
  - {from: ddc, path: x.wav}
  - {from: spectrum, path: s.npy}
  - {from: spectrum, path: s.csv}
  - {from: spectrum, path: s.png, width: 480, height: 240}
  - {from: classify, path: e.jsonl}
  - {from: correlate, path: e.sigmf-meta}
"""
SURVEY = """
stages:
  - {type: spectrum, size: 16}
  - {type: detect, from: input}
  - {type: classify, model: model.safetensors}
  - {type: clip, longest: 50, room: 200}
outputs:
  - {from: spectrum, path: s.png, width: 480, height: 240, boxes: classify}
  - {from: detect, path: e.occupancy.csv}
  - {from: classify, path: e.transmitters.csv}
  - {from: clip, path: c.sigmf}
"""
STUDIES = """
stages:
  - {type: channel, delays: [0, 1ms], spreads: [1, 1], noise: -60}
  - {type: beacon, list: beacons.csv, interval: 1, reference: 1000200}
  - {type: doppler, from: input, offset: 159}
  - {type: echoes, from: input, width: 400, longest: 3, room: 5000}
  - {type: sound, from: input, code: "mseq:4", periods: 64}
outputs:
  - {from: beacon, path: "daily:"}
  - {from: doppler, path: "grape:"}
  - {from: echoes, path: "rmob:", least: 0}
  - {from: sound, path: s.jsonl}
"""
SCENE = """
rate: 100k
duration: 10ms
signals:
  - {type: qpsk, snr: 9}
  - {type: gmsk, snr: 9, period: 4ms, duration: 2ms}
  - {type: ofdm, snr: 9}
  - {type: fm, snr: 9, tones: [300, 700]}
  - {type: ssb, snr: 9}
  - {type: pattern, snr: 9, file: template.txt}
"""
READERS = {
    ".npy": np.load,
    ".json": lambda path: json.loads(path.read_text()),
    ".sigmf-meta": lambda path: json.loads(path.read_text()),
    ".jsonl": read_events,
    ".sigmf": lambda path: path.stat().st_size and read_clips(path),
}


@pytest.fixture
def folder(tmp_path):
    rng = np.random.default_rng(1)
    x = noise(rng, 600).astype(np.complex64)
    x[50] = np.nan
    captures = [core(sample_start=0, frequency=1), core(sample_start=200, global_index=900)]
    captures += [core(sample_start=400, frequency=2)]
    write_sigmf(tmp_path, x, captures, [core(sample_start=1)], datatype="cf32_le")
    write_model(tmp_path / "model.safetensors", rng)
    (tmp_path / "template.txt").write_text("taps\n1\n0,5\n-1\n1\n")
    (tmp_path / "graph.yaml").write_text(GRAPH)
    (tmp_path / "scene.yaml").write_text(SCENE)
    return tmp_path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*") if path.name != "report.json"}


def fail_each_in_turn(batch, kind, out, *arguments):
    """A run either says why it failed and leaves files that open, or gives the whole result."""
    batch(*arguments)
    expected = contents(out)
    for number in itertools.count(1):
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        code, came, messages = batch(f"{kind}:{number}", *arguments, status=None)
        if not came:
            assert code == 0, messages
            return number
        if code == 0:
            assert contents(out) == expected, number
            continue
        assert code == 1, messages
        assert any(word in messages for word in ("memory", "thread", "injected")), (
            number,
            messages,
        )
        for path in out.iterdir():
            if path.suffix in READERS:
                READERS[path.suffix](path)
            elif path.suffix == ".png" and path.stat().st_size:
                Image.open(path).load()


@pytest.mark.parametrize("kind", ["memory", "device"])
def test_a_whole_graph(batch, any_device, folder, kind):
    out = folder / "out"
    flags = [
        "--device",
        any_device,
        "--out-dir",
        out,
        "--report",
        out / "report.json",
        "--threads=1",
    ]
    command = ["run", folder / "in", "-c", folder / "graph.yaml", *flags]
    assert fail_each_in_turn(batch, kind, out, *command) > 100


def test_outputs_that_are_split(batch, folder):
    out = folder / "out"
    flags = ["--device=cpu", "--threads=1", "--out-dir", out, "--utc=2026-03-01T12:00:00.5Z"]
    flags += ["--slot=1", "-o{channel}_{utc}.npy"]
    command = ["run", folder / "in", "select channels=0,0 | magnitude", *flags]
    assert fail_each_in_turn(batch, "memory", out, *command) > 100


@pytest.mark.parametrize("kind", ["memory", "device"])
def test_a_survey(batch, any_device, folder, kind):
    x = noise(np.random.default_rng(1), 3000)
    x[1500:2500] += 2 * np.exp(1j * np.arange(1000))
    write_sigmf(folder, x.astype(np.complex64), datatype="cf32_le")
    (folder / "survey.yaml").write_text(SURVEY)
    flags = ["--device", any_device, "--out-dir", folder / "out", "--threads=1"]
    command = ["run", folder / "in", "-c", folder / "survey.yaml", *flags]
    assert fail_each_in_turn(batch, kind, folder / "out", *command) > 30


@pytest.mark.parametrize("kind", ["memory", "device"])
def test_the_studies(batch, device, folder, kind):
    x = noise(np.random.default_rng(1), 2100) + np.exp(1j * np.arange(2100))
    write_sigmf(folder, x.astype(np.complex64), datatype="cf32_le")
    (folder / "studies.yaml").write_text(STUDIES)
    (folder / "beacons.csv").write_text("call,freq\nA,1000159\n")
    flags = ["--device", device, "--out-dir", folder / "out", "--threads=1", "--freq=1M"]
    command = ["run", folder / "in", "-c", folder / "studies.yaml", *flags]
    assert (
        fail_each_in_turn(batch, kind, folder / "out", *command, "--utc=2026-03-01T12:00:00Z") > 50
    )


@pytest.mark.parametrize(
    "chain",
    [
        "ddc decim=32 save_taps=h.npy | resample up=3 | blank | demod mode=fm deemphasis=0.1",
        "channelize channels=2 save_taps=h.npy | ambiguity delays=2 doppler=20 interval=0.1",
        "resample rate=160k | squelch | demod mode=stereo | agc decay=2000 hang=0",
        "demod mode=cw pitch=200 bandwidth=100 | fft size=8",
        "fir cutoff=100 method=fft | acquire code=mseq:4 doppler=10 step=10 threshold=1",
    ],
    ids=lambda chain: chain.split()[0],
)
def test_the_other_stages(batch, folder, chain):
    out = folder / "out"
    flags = [
        "--device=cpu",
        "--threads=2",
        "--out-dir",
        out,
        "-o",
        "e.jsonl" if "acq" in chain else "y.npy",
    ]
    assert fail_each_in_turn(batch, "memory", out, "run", folder / "in", chain, *flags) > 30


def test_every_kind_of_input(batch, folder):
    files = {
        "a.wav": riff(fmt(), auxi(7), chunk(b"data", RAMP)),
        "b.wav": kiwi(RAMP, 5000 + np.arange(10) / 10 + (np.arange(10) > 4), rate=1000),
        "c.sdriq": sdriq(RAMP),
        "d.tmp": blue(RAMP, keywords=[(b"RF_FREQ", b"A", b"7e6")]),
        "e.npy": npy(RAMP),
        "f.cs16.gz": gzip.compress(bytes(RAMP)),
        "g.sigmf": sigmf_archive(annotations=[core(sample_start=1)]),
        "h.sigmf.gz": gzip.compress(sigmf_archive()),
    }
    for name, data in files.items():
        (folder / name).write_bytes(data)
    command = ["run", *(folder / name for name in files), "--format=cs16", "--skip=0.5", "-q"]
    command += ["--out-dir", folder / "out", "-o", "x.sigmf-meta"]
    assert fail_each_in_turn(batch, "memory", folder / "out", *command) > 50


def test_a_scene(batch, folder):
    (folder / "out").mkdir()
    command = ["generate", folder / "scene.yaml", "-o", folder / "out/x.sigmf-meta", "-q"]
    assert fail_each_in_turn(batch, "memory", folder / "out", *command) > 50


@pytest.mark.parametrize("source", ["radio", "replay"])
def test_a_live_input(batch, folder, tmp_path_factory, source):
    out, endpoint = folder / "out", f"ipc://{tmp_path_factory.mktemp('z')}/s"
    radio = ["soapy:driver=iqflowtest", "--utc=2026-03-01T12:00:00Z", "--rx=0,1", "--duration=1ms"]
    replay = [write_sigmf(folder, name="ramp"), "--loop", "--duration=2.5", "--buffer=1"]
    outputs = ["-o", "x.npy", "-o", f"zmq:{endpoint},wait=0", "--record=raw", "--out-dir", out]
    command = ["run", *(radio if source == "radio" else replay), *outputs, "-q"]
    assert fail_each_in_turn(batch, "memory", out, *command) > 50
