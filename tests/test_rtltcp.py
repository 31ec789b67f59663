"""rtl_tcp, against a server of the test's own on the loopback interface."""

import socket
import struct
import threading
from contextlib import suppress

import numpy as np
import pytest
from samples import scaled

CODES = np.random.default_rng(1).integers(1, 255, 20_000).astype(np.uint8)
SAMPLES = scaled(CODES).view(complex)
HEADER = b"RTL0" + struct.pack(">II", 5, 29)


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
    assert serve.commands() == [(2, 1_000_000), (5, -3), (1, 132_000_000), (3, 1), (4, 297)]


@pytest.mark.parametrize(("hang_up", "cause"), [(True, "server closed it"), (False, "has stalled")])
def test_a_server_that_stops(iqflow, serve, tmp_path, hang_up, cause):
    source = serve(HEADER + bytes(CODES) + b"\1", hang_up=hang_up)
    assert cause in iqflow("run", source, "--stall=0.5", "-o", tmp_path / "x.npy", status=1).stderr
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
