"""Listening to a run and retuning it, through the server of `run --view`."""

import json
import signal

import numpy as np
import pytest
from processes import wait_until
from samples import encode
from viewer_client import Server

RATE = 250_000
N = np.arange(RATE)
STATION = 0.03 * np.exp(2j * np.pi * 0.2 * N + 2j * np.sin(2 * np.pi * 1000 / RATE * N))
CODES, _ = encode(STATION[None], "ci16")
SOUND = {"mode": "nfm", "offset_hz": 50e3, "width_hz": 12.5e3, "squelch": True}


@pytest.fixture
def receiver(start, tmp_path):
    def run(*words, habits=""):
        CODES.tofile(tmp_path / "air.cs16")
        radio = (
            f"soapy:driver=iqflowtest,file={tmp_path}/air.cs16,log={tmp_path}/log,buffer=9{habits}"
        )
        flags = [f"--rate={RATE}", "--freq=100M", "--device=cpu", "--view", "--listen=127.0.0.1:0"]
        view = Server(start("run", radio, *words, *flags))
        wait_until(lambda: view.feed()["frames"])
        return view

    return run


def settings(tmp_path, key):
    lines = [line.replace("=", " ").split() for line in (tmp_path / "log").read_text().splitlines()]
    return [float(line[1]) for line in lines if line[0] == key]


def stop(view):
    view.process.send_signal(signal.SIGINT)
    assert view.process.wait(60) == 0


def test_view_alone_shows_signals_and_plays_them(receiver):
    view = receiver()
    with view.stream("/audio", **SOUND) as stream:
        y = np.frombuffer(stream.read(2 * 48_000), "<i2")[-9600:] / 32768
        assert "'ddc offset=50000 rate=48k" in stream.getheader("X-Iqflow-Command")
    stream.connection.close()
    spectrum = 2 * abs(np.fft.rfft(y)) / len(y)
    assert (5 * spectrum.argmax(), spectrum.max()) == (1000, pytest.approx(0.5, rel=0.1))
    wait_until(lambda: any(abs(e["freq_hz"] - 100.05e6) < 3e3 for e in view.feed()["events"]))
    stop(view)
    assert view.process.stdout.read() == b""


def test_listeners_even_stuck_ones_leave_the_outputs_alone(receiver, tmp_path):
    flags = ["select channels=0", "-o", tmp_path / "y.cs16", "--report", tmp_path / "r.json"]
    view = receiver(*flags)
    streams = [view.stream("/audio", **SOUND) for _ in range(2)]
    assert any(streams[0].read(48_000))
    stop(view)
    for stream in streams:
        stream.connection.close()
    y = np.fromfile(tmp_path / "y.cs16", "<i2")
    np.testing.assert_array_equal(y, np.resize(CODES.ravel(), len(y)))
    assert json.loads((tmp_path / "r.json").read_text())["run"]["gaps"] == 0


def test_a_run_that_logs_is_not_retuned_without_its_flag(receiver, tmp_path):
    view = receiver("spectrum", "-o", tmp_path / "y.npy")
    before = (tmp_path / "log").read_text()
    for change in {"freq_hz": 101e6}, {"gain": "10"}:
        assert b"--tunable" in view.post("/tune", 400, **change).body
    assert (tmp_path / "log").read_text() == before


def test_a_retune_reaches_the_radio_the_page_and_the_recording(receiver, tmp_path):
    view = receiver("spectrum", "--record", tmp_path / "raw", "--tunable", habits=",like=pluto")
    for headers in view.strangers():
        view.post("/tune", 403, headers, freq_hz=99e6)
    assert b"cannot tune" in view.post("/tune", 400, freq_hz=5e9).body
    assert b"gain" in view.post("/tune", 400, gain="loud").body
    assert 99e6 not in settings(tmp_path, "frequency")
    view.post("/tune", gain="10")
    assert "--freq 101000000 --gain 10" in view.post("/tune", freq_hz=101e6).body.decode()
    wait_until(lambda: view.feed()["frames"][-1]["freq_hz"] == 101e6)
    stop(view)
    assert settings(tmp_path, "frequency")[-1] == 101e6
    captures = json.loads((tmp_path / "raw.sigmf-meta").read_text())["captures"]
    assert list(dict.fromkeys(c["core:frequency"] for c in captures)) == [100e6, 101e6]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["soapy:driver=iqflowtest", "--sweep=88M:90M", "spectrum"], "cannot be tunable"),
        (["soapy:driver=iqflowtest", "--freq=7M", "ddc freq=7.1M"], "retuned or tunable"),
        (["-", "--format=cu8", "spectrum"], "tunable is for a radio"),
    ],
)
def test_what_cannot_be_tunable(iqflow, words, cause):
    assert cause in iqflow("run", *words, "--rate=1M", "--tunable", status=2, input=b"").stderr
