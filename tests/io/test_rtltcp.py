"""rtl_tcp, against a server of the test's own on the loopback interface."""

import socket
import struct
import threading
from contextlib import suppress

import numpy as np
import pytest
from processes import wait_until
from samples import scaled
from viewer_client import Server

CODES = np.random.default_rng(1).integers(1, 255, 20_000).astype(np.uint8)
SAMPLES = scaled(CODES).view(complex)


def greeting(tuner=5, gains=29):
    return b"RTL0" + struct.pack(">II", tuner, gains)


HEADER = greeting()


@pytest.fixture
def serve():
    """Serves each client one of the streams, in odd pieces, and collects the commands."""
    commands, threads = [], []

    def answer(server, streams, hang_up):
        for stream in streams:
            with server.accept()[0] as client, suppress(ConnectionError):
                for start in range(0, len(stream), 777):
                    client.sendall(stream[start : start + 777])
                if hang_up:
                    client.shutdown(socket.SHUT_WR)
                while command := client.recv(5, socket.MSG_WAITALL):
                    commands.append(struct.unpack(">Bi", command))

    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)

        def start(*streams, hang_up=False):
            threads.append(threading.Thread(target=answer, args=(server, streams, hang_up)))
            threads[-1].start()
            return f"rtltcp:127.0.0.1:{server.getsockname()[1]}"

        start.commands = lambda: threads[-1].join() or commands
        yield start
        for thread in threads:
            thread.join()


def test_samples_and_commands(read, serve):
    flags = ["--rate=1M", "--freq=7M", "--shift=125M", "--gain=29.7", "--ppm=-3", "--duration=10ms"]
    np.testing.assert_array_equal(read(serve(HEADER + bytes(CODES)), *flags)[0], SAMPLES)
    rate = (2, 1_000_000)
    assert serve.commands() == [rate, (9, 0), rate, (5, -3), (1, 132_000_000), (3, 1), (4, 297)]


def test_the_page_retunes_the_server(serve, start):
    radio = serve(HEADER + bytes(CODES))
    view = Server(start("run", radio, "--freq=100M", "--stall=0", "--view", "--listen=127.0.0.1:0"))
    wait_until(lambda: view.feed()["state"] == "running")
    assert b"this radio takes" in view.post("/tune", 400, gain="90").body
    view.post("/tune", gain="29.7")
    view.post("/tune", freq_hz=101e6)
    view.process.terminate()
    assert serve.commands()[-3:] == [(3, 1), (4, 297), (1, 101_000_000)]


def test_settings_and_what_is_turned_off_at_the_end(read, serve):
    flags = ["--rate=1M", "--freq=7M", "--settings=biastee=on,direct_samp=2,digital_agc=false"]
    read(serve(HEADER + bytes(CODES)), *flags, "--duration=10ms")
    assert serve.commands() == [(2, 1_000_000), (9, 2), (14, 1), (8, 0), (1, 7_000_000), (9, 0)]


def test_an_e4000_is_given_one_of_its_gains(read, serve):
    source = serve(greeting(1, 14) + bytes(CODES))
    assert "30 dB becomes 34 dB" in read(source, "--rate=1M", "--gain=30", "--duration=10ms")[1]
    assert serve.commands()[-1] == (4, 340)


@pytest.mark.parametrize(
    ("tuner", "flag", "cause"),
    [
        (1, "--freq=50M", "52M to 2200M"),
        (2, "--gain=30", "-9.9 to 19.2 dB"),
        (4, "--sweep=200M:500M", "146M to 308M or 438M to 924M"),
    ],
)
def test_the_greeting_names_the_tuner(iqflow, serve, tmp_path, tuner, flag, cause):
    source = serve(greeting(tuner))
    assert cause in iqflow("run", source, flag, "-o", tmp_path / "x.npy", status=2).stderr
    assert serve.commands() == []


def test_another_radio_has_other_rates_and_bands(read, serve):
    source = serve(greeting(0, 0) + 10_000 * b"\x80")
    samples, _ = read(source, "--rate=50k", "--freq=1M", "--duration=0.1")
    np.testing.assert_array_equal(samples, np.full(5000, (1 + 1j) / 256))


@pytest.mark.parametrize(("hang_up", "cause"), [(True, "server closed it"), (False, "has stalled")])
def test_a_server_that_stops(iqflow, serve, tmp_path, hang_up, cause):
    source = serve(HEADER + bytes(CODES) + b"\1", hang_up=hang_up)
    flags = ["--rate=1M", "--stall=0.5", "-o", tmp_path / "x.npy"]
    assert cause in iqflow("run", source, *flags, status=1).stderr
    np.testing.assert_array_equal(np.load(tmp_path / "x.npy"), SAMPLES)


def test_reconnecting_drops_half_a_sample(read, serve):
    source = serve(HEADER + bytes(CODES) + b"\1", HEADER + bytes(CODES), hang_up=True)
    samples, messages = read(source, "--rate=1M", "--reconnect", "--duration=20ms")
    np.testing.assert_array_equal(samples, np.tile(SAMPLES, 2))
    assert "a gap of unknown length at sample 10000" in messages


def test_another_kind_of_server(iqflow, serve, tmp_path):
    result = iqflow(
        "run", serve(b"HTTP/1.1 400 Bad Request\r\n"), "-o", tmp_path / "x.npy", status=2
    )
    assert "does not speak rtl_tcp" in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_no_server(iqflow, tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        source = f"rtltcp:127.0.0.1:{unused.getsockname()[1]}"
        assert "refused" in iqflow("run", source, "-o", tmp_path / "x.npy", status=1).stderr
