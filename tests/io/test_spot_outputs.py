"""Spots in the daily logs, in WSJT-X's logs, and as its UDP messages."""

import json
import re
import socket
import struct
import subprocess
from pathlib import Path

import pytest
from processes import wait_until
from samples import read_events, read_table
from weak_signals import known, needs_wsjtx

from bench.skim.signals import audio, write_wav


@pytest.fixture
def run(batch, tmp_path, rng):
    def with_outputs(mode, *outputs, flags=("--freq=14074k",), name="260301_2358.wav", status=0):
        sent = [known(mode, 0, 1480.2, 0.3, 3), known(mode, 1, 1560.4, -0.2, -9)]
        words = [write_wav(tmp_path / name, audio(mode, [sent], rng)), f"skim mode={mode} depth=1"]
        words += [f"--output={output}" for output in outputs]
        return batch("run", *words, *flags, "--device=cpu", "--out-dir", tmp_path, status=status)

    return with_outputs


def test_all_txt_has_wsjtx_s_columns_and_grows(run, tmp_path):
    run("ft8", "ALL.TXT", "ALL_WSPR.TXT")
    run("ft4", "ALL.TXT", name="260302_000007.wav", flags=["--freq=7047.5k"])
    assert (tmp_path / "ALL.TXT").read_text().splitlines() == [
        "260301_235800    14.074 Rx FT8      3  0.3 1480 CQ K1ABC FN42",
        "260301_235800    14.074 Rx FT8     -9 -0.2 1560 G4XYZ DL1ABC R-09",
        "260302_000007     7.048 Rx FT4      3  0.3 1480 CQ K1ABC FN42",
        "260302_000007     7.048 Rx FT4     -9 -0.2 1560 G4XYZ DL1ABC R-09",
    ]
    assert (tmp_path / "ALL_WSPR.TXT").read_text() == ""


@needs_wsjtx
def test_all_wspr_txt_agrees_with_wsprd_s_own(run, tmp_path):
    run("wspr", "ALL_WSPR.TXT", flags=["--freq=14095.6k"])
    subprocess.check_output(["wsprd", "-f", "14.0956", "260301_2358.wav"], cwd=tmp_path)
    lines = (tmp_path / "ALL_WSPR.TXT").read_text().splitlines()
    for ours, theirs in zip(lines[:2], lines[2:], strict=True):
        a, b = ours.split(), theirs.split()
        assert (len(ours), len(a), a[:2], a[5:9]) == (len(theirs), len(b), b[:2], b[5:9])
        for i, tolerance in (2, 2), (3, 0.15), (4, 2e-7):
            assert float(a[i]) == pytest.approx(float(b[i]), abs=tolerance)


def test_the_daily_log_has_the_noise_beside_it_and_no_row_twice(run, tmp_path):
    run("ft8", "daily:logs")
    run("ft8", "daily:logs")
    run("ft8", "daily:logs", name="260301_235815.wav")
    spots = read_table(tmp_path / "logs/skim-2026-03-01.csv")
    assert [(row["utc"][11:19], row["call"]) for row in spots] == [
        (time, call) for time in ("23:58:00", "23:58:15") for call in ("K1ABC", "DL1ABC")
    ]
    noise = read_table(tmp_path / "logs/skim-noise-2026-03-01.csv")
    assert [(row["freq_hz"], row["spots"]) for row in noise] == [("14074000", "2")] * 2


def test_the_bands_of_one_slot_can_be_logged_in_turn(run, tmp_path):
    for dial in "14074k", "7074k", "7074k":
        assert "earlier run" not in run("ft8", "daily:logs", flags=["--freq", dial, "--overwrite"])
    assert len(read_table(tmp_path / "logs/skim-2026-03-01.csv")) == 4
    assert len(read_table(tmp_path / "logs/skim-noise-2026-03-01.csv")) == 2


def test_decoded_text_stays_text(batch, tmp_path):
    texts = ["+1+1", "-1/0", "73", "1E5", "NAN"]
    sent = [
        {"type": "ft4", "message": text, "offset": 500 + 300 * i, "snr": 0, "start": 0.5}
        for i, text in enumerate(texts)
    ]
    (tmp_path / "s.yaml").write_text(json.dumps({"rate": 12e3, "duration": 7.5, "signals": sent}))
    words = [f"scene:{tmp_path}/s.yaml", "skim mode=ft4 depth=1", "--freq=14080k", "--device=cpu"]
    batch("run", *words, "-o", "a.csv", "-o", "a.jsonl", "--out-dir", tmp_path)
    assert [spot["message"] for spot in read_events(tmp_path / "a.jsonl")] == texts
    in_table = [row["message"] for row in read_table(tmp_path / "a.csv")]
    assert in_table == ["'+1+1", "'-1/0", *texts[2:]]


@pytest.fixture
def listener():
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.settimeout(30)
        yield udp


def fields_of(datagram, layout):
    """`s` is one of Qt's strings, and the rest are as in struct."""
    for code in "IIIs" + layout:
        (value,) = struct.unpack_from(">" + code.replace("s", "I"), datagram)
        datagram = datagram[struct.calcsize(code.replace("s", "I")) :]
        if code == "s":
            value, datagram = datagram[:value].decode(), datagram[value:]
        yield value
    assert datagram == b""


def test_udp_messages_of_wspr(run, listener):
    run("wspr", f"wsjtx:127.0.0.1:{listener.getsockname()[1]}", flags=["--freq=14095.6k"])
    heartbeat, status, first, second, close = (listener.recv(2000) for _ in range(5))
    head = [0xADBCCBDA, 2, 0, "iqflow WSPR 14095600"]
    assert list(fields_of(heartbeat, "Iss"))[:4] == head
    assert list(fields_of(status, "Qssss???IIsss?s?BIIss"))[4:6] == [14_095_600, "WSPR"]
    spot = [True, 1000 * (86400 - 120), 3, pytest.approx(0.3, abs=0.02), 14_097_080, 0]
    assert list(fields_of(first, "?IidQissi?"))[4:] == [*spot, "K1ABC", "FN42", 37, True]
    assert [d[11] for d in (heartbeat, status, first, second, close)] == [0, 1, 10, 10, 6]


@needs_wsjtx
def test_wsjtx_s_own_server_reads_the_udp_messages(run, listener):
    port = listener.getsockname()[1]
    listener.close()
    command = ["stdbuf", "-oL", "udp_daemon", "-p", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as server:
        try:
            wait_until(
                lambda: any(
                    f":{port:04X} " in t.read_text() for t in Path("/proc/net").glob("udp*")
                )
            )
            run("ft8", f"wsjtx:127.0.0.1:{port}")
            said = ""
            while "Removed" not in said:
                said += server.stdout.readline().decode() or "Removed, since it ended"
        finally:
            server.kill()
    assert "Dial frequency changed to 14074000" in said
    assert re.findall(r'QTime\("(.*)"\) snr: (\S+) Dt: \S+ Df: (\d+)', said) == [
        ("23:58:00.000", "3", "1480"),
        ("23:58:00.000", "-9", "1560"),
    ]
    assert re.findall("Decoded (.*)", said) == ["CQ K1ABC FN42", "G4XYZ DL1ABC R-09"]


@pytest.mark.parametrize(
    ("output", "name", "cause"),
    [
        ("ALL.TXT", "slot.wav", "--utc"),
        ("wsjtx:127.0.0.1:0", "260301_2358.wav", "must be like wsjtx:127.0.0.1:2237"),
        ("wsjtx:", "260301_2358.wav", "must be like"),
    ],
)
def test_refusals(run, output, name, cause):
    assert cause in run("ft4", output, name=name, status=2)
