"""A WAV file on a pipe gives what it gives as a file."""

import fcntl
import gzip
import json
import os
import termios
import time

import numpy as np
import pytest
from dateutil.parser import isoparse
from processes import wait_until
from recordings import RAMP, RAMP_SAMPLES, auxi, blue, chunk, ds64, fmt, kiwi, npy, riff, sdriq

DATA = chunk(b"data", RAMP)
LIST = chunk(b"LIST", b"INFOISFT\x05\0\0\0test\0")
PACKED_24 = (RAMP.astype("<i4") << 8).view(np.uint8).reshape(-1, 4)[:, :3].copy()
STREAMS = {
    "sized": riff(fmt(), DATA),
    **{
        f"size-{size:x}": riff(fmt(), chunk(b"data", RAMP, size, pad=False), size=size + 36)
        for size in (0, 400, 401, 0x7FFFF000, 0x7FFFFFFF, 0xFFFFFFFF)
    },
    "rf64": riff(ds64(4000), fmt(), chunk(b"data", RAMP, -1), LIST, magic=b"RF64", size=-1),
    "rf64-unsized": riff(ds64(0), fmt(), chunk(b"data", RAMP, -1), magic=b"RF64", size=-1),
    "24-bit": riff(fmt(24, extensible=True), chunk(b"data", PACKED_24)),
    "float": riff(fmt(32, tag=3), chunk(b"data", RAMP_SAMPLES.astype("<c8"))),
    "long-header": riff(
        chunk(b"JUNK", bytes(100_001)), fmt(), chunk(b"note", b"odd", pad=False), DATA
    ),
    "trailing": riff(fmt(), DATA, chunk(b"iXML", b"odd"), LIST),
    "tagged": riff(fmt(), DATA) + b"TAG".ljust(128),
    "two-in-a-row": b"".join(riff(fmt(), chunk(b"data", half)) for half in np.split(RAMP, 2)),
}


@pytest.mark.parametrize("name", STREAMS)
def test_samples_and_nothing_else(iqflow, tmp_path, name):
    out = tmp_path / "out.npy"
    result = iqflow("run", "-", "--device=cpu", "--block=77", "-o", out, input=STREAMS[name])
    np.testing.assert_array_equal(np.load(out), RAMP_SAMPLES)
    assert "warning" not in result.stderr


def test_a_header_that_trickles_through_a_fifo_is_awaited(start, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    run = start("run", tmp_path / "fifo", "--device=cpu", "-o", tmp_path / "out.sigmf-meta")
    data = riff(fmt(rate=48_000), auxi(7_100_000), DATA)
    with (tmp_path / "fifo").open("wb", buffering=0) as fifo:
        for first, end in [(0, 5), (5, 30), (30, 211), (211, 219), (219, None)]:
            fifo.write(data[first:end])
            time.sleep(0.12)
    assert run.wait(20) == 0
    meta = json.loads((tmp_path / "out.sigmf-meta").read_text())
    assert meta["global"]["core:sample_rate"] == 48_000
    assert meta["captures"][0]["core:frequency"] == 7.1e6
    assert meta["captures"][0]["core:datetime"] == "2026-03-01T12:30:45.250000Z"
    np.testing.assert_array_equal(np.fromfile(tmp_path / "out.sigmf-data", "<c8"), RAMP_SAMPLES)


@pytest.mark.parametrize(
    ("data", "status", "said"),
    [
        (riff(fmt(), auxi(7_100_000), DATA), 0, "its centre and time are not used"),
        (riff(fmt(channels=4), DATA), 2, "leave out --format"),
        (b"fLaC\0\0\0\x22" + bytes(RAMP), 2, "FLAC"),
    ],
    ids=["agrees", "differs", "foreign"],
)
def test_a_header_that_comes_after_the_run_began(start, tmp_path, data, status, said):
    out = tmp_path / "out.cf32"
    run = start("run", "-", "--format=cs16", "--rate=1k", "--device=cpu", "-o", out)
    run.stdin.write(data[:5])
    wait_until(lambda: fcntl.ioctl(run.stdin, termios.FIONREAD, bytes(4)) == bytes(4))
    time.sleep(0.2)  # by when it has stopped waiting
    assert said in run.communicate(data[5:], timeout=20)[1].decode()
    assert run.returncode == status
    written = np.fromfile(out, "<c8") if out.exists() else []
    np.testing.assert_array_equal(written, [] if status else RAMP_SAMPLES)


def test_a_stream_cut_short_says_so(iqflow, tmp_path):
    result = iqflow("run", "-", "-o", tmp_path / "out.npy", input=STREAMS["sized"][:-400])
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), RAMP_SAMPLES[:-100])
    assert "lacks the last 400 bytes" in result.stderr


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (riff(fmt())[:30], "no data chunk"),
        (riff(DATA, fmt()), "no fmt chunk"),
        (kiwi(RAMP, [1, 2]), "KiwiSDR"),
        (npy(RAMP), "a NumPy file"),
        (blue(RAMP), "a MIDAS Blue file"),
        (sdriq(RAMP), "an SDRangel recording"),
        (gzip.compress(bytes(RAMP)), "a compressed file"),
        (bytes(RAMP), "give --format"),
        (b"", "is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(iqflow, data, cause):
    assert cause in iqflow("info", "-", input=data, status=2).stderr


def test_a_live_pipe_takes_this_computers_time(start, iqflow, tmp_path):
    """Its first sample comes a second after the run has started."""
    flags = ["--format=rs16", "--rate=8k", "--utc=now", "-o", tmp_path / "x.sigmf-meta"]
    run = start("run", "-", *flags, "--device=cpu")
    time.sleep(1)
    began = time.time()
    for i in range(50):
        time.sleep(max(began + 0.02 * (i + 1) - time.time(), 0))
        run.stdin.write(np.full(160, i, np.int16).tobytes())
    run.stdin.close()
    assert run.wait(60) == 0
    first = json.loads((tmp_path / "x.sigmf-meta").read_text())["captures"][0]["core:datetime"]
    assert began - 0.1 < isoparse(first).timestamp() < time.time()
    assert (tmp_path / "x.sigmf-data").stat().st_size == 32_000
    assert (
        "needs a pipe"
        in iqflow("run", tmp_path / "x.sigmf-meta", "--utc=now", "magnitude", status=2).stderr
    )
