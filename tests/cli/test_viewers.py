"""What a run publishes for viewers, `top`, and the page's server. test_page.py has the page."""

import base64
import contextlib
import fcntl
import json
import os
import re
import select
import signal
import socket
import struct
import subprocess
import termios

import numpy as np
import pytest
from processes import wait_until
from recordings import core, write_sigmf
from samples import noise
from viewer_client import Server

zmq = pytest.importorskip("zmq")

RADIO = ["soapy:driver=iqflowtest", "--rate=1M", "--device=cpu", "-q"]
MALFORMED = [
    [b"run"],
    [b"run", b"{"],
    [b"run", b"\xff\xfe"],
    [b"run", b"[1]"],
    [b"run", b'{"schema": 1}', b"more"],
    [b"run" * 100, b'{"schema": 1}'],
    [b"stage", b"[" * 100_000],
    [b"graph", b'{"schema": 1, "run": 1, "input": 7, "stages": "x"}'],
    [b"device", b'{"schema": 1, "name": "\\u001b]0;x\\u0007\\u00e9%s%n", "ceilings": []}'],
    [b"stage", b'{"schema": 1, "id": 5, "time_ms": {"total": -1e308}, "samples": 1e308}'],
    [b"stage", b'{"schema": 1, "id": "%s", "time_ms": {"total": 1e308}}' % (b"\\u00e9" * 900)],
    [b"frame", b'{"schema": 1, "run": 1, "levels": 3}'],
    [b"frame", b'{"schema": 1, "run": 1, "levels": "%s"}' % (b"A" * 50_000)],
    [b"event", b'{"schema": 1, "run": 1, "event": null}'],
    [b"run", b'{"schema": 1, "samples": 1e308, "headroom": -1e308, "queue_fill": 1e99}'],
    [b"run", b'{"schema": 1, "samples": 1, "error": "x%s"}' % (b"\\u00e9" * 900)],
]


@pytest.fixture
def context():
    made = zmq.Context()
    made.rcvtimeo, made.linger = 60_000, 0
    yield made
    made.destroy()


@pytest.fixture
def subscribe(context, endpoint):
    def make(*topics):
        made = context.socket(zmq.SUB)
        for topic in topics:
            made.subscribe(topic)
        made.connect(endpoint)
        return made

    return make


def next_record(subscriber):
    topic, text = subscriber.recv_multipart()
    return topic.decode(), json.loads(text)


def next_of(subscriber, wanted):
    while (found := next_record(subscriber))[0] != wanted:
        pass
    return found[1]


@pytest.fixture
def serve(start, endpoint):
    return lambda *flags: Server(start("view", endpoint, "--listen=127.0.0.1:0", *flags))


@pytest.mark.parametrize(("sample_format", "rate"), [("cf32", 1e6), ("rf32", 1e6), ("cf64", 8e3)])
def test_frames_are_the_inputs_spectrum(start, device, subscribe, endpoint, sample_format, rate):
    """Each is the float64 mean spectrum of just the samples that it names, whatever the blocks."""
    count = round(0.4 * rate)
    x = 0.01 * noise(np.random.default_rng(1), count) + 0.5 * np.exp(0.7j * np.arange(count))
    x = (
        x.real.astype("f4")
        if sample_format == "rf32"
        else x.astype(f"c{int(sample_format[2:]) // 4}")
    )
    flags = [f"--format={sample_format}", f"--rate={rate}", "--freq=7M", f"--block={count // 37}"]
    subscriber = subscribe("frame", "graph")
    run = start("run", "-", "magnitude", *flags, "--device", device, "--telemetry", endpoint)
    next_of(subscriber, "graph")
    run.communicate(x.tobytes())
    end = 0
    for _ in range(3):
        frame = next_of(subscriber, "frame")
        size, first = round(rate / frame["bin_hz"]), round(frame["time_s"] * rate)
        hop = min(size // 2, int(rate / 25))
        assert first == end
        part = x[first : first + round(frame["duration_s"] * rate)]
        end = first + len(part) - size + hop
        window = np.hanning(size + 1)[:-1]
        frames = np.lib.stride_tricks.sliding_window_view(part, size)[::hop] * window / window.sum()
        power = np.mean(np.abs(np.fft.fft(frames)) ** 2, axis=0)
        if sample_format == "rf32":
            power = power[: size // 2 + 1] * np.r_[1, np.full(size // 2 - 1, 2), 1]
        else:
            power = np.fft.fftshift(power)
        codes = np.frombuffer(base64.b64decode(frame["levels"], validate=True), np.uint8)
        levels = frame["floor_db"] + frame["step_db"] * codes
        assert np.abs(levels - 10 * np.log10(power)).max() < frame["step_db"] / 2 + 0.05
        peak_hz = frame["first_bin_hz"] + frame["bin_hz"] * codes.argmax()
        assert peak_hz == pytest.approx(0.7 / 2 / np.pi * rate, abs=frame["bin_hz"])
        assert (frame["freq_hz"], frame["bins"]) == (7e6, len(codes))


def test_no_frame_spans_a_gap_and_each_has_its_own_centre(start, tmp_path):
    captures = [
        core(sample_start=0, global_index=0, frequency=1e6),
        core(sample_start=400, global_index=700, frequency=1e6),
        core(sample_start=800, frequency=2e6),
    ]
    path = write_sigmf(tmp_path, np.ones(2400, "<i2"), captures)
    view = Server(
        start(
            "run",
            path,
            "magnitude",
            "-q",
            "--view",
            "--listen=127.0.0.1:0",
            "-o",
            tmp_path / "y.npy",
            "--realtime",
        )
    )
    wait_until(lambda: view.feed()["state"] == "ended" or view.process.poll() is not None)
    frames = view.feed()["frames"]
    spans = [
        (round(1000 * f["time_s"]), round(1000 * f["duration_s"]), f["freq_hz"]) for f in frames
    ]
    assert spans == [
        (first + 40 * n, 256, hz)
        for first, hz in [(0, 1e6), (700, 1e6), (1100, 2e6)]
        for n in range(4)
    ]
    assert view.process.wait(60) == 0


def test_each_hop_of_a_quick_sweep_is_seen(start, device, subscribe, endpoint, tmp_path):
    """A hop is shorter than a row. Those before the subscription has come are missed."""
    subscriber = subscribe("frame")
    flags = ["--sweep=88M:98M", "--dwell=30ms", "--telemetry", endpoint, "--device", device]
    start("run", *RADIO, "spectrum", *flags)
    frames = [next_of(subscriber, "frame") for _ in range(6)]
    assert len({frame["freq_hz"] for frame in frames}) > 3
    assert max(frame["duration_s"] for frame in frames) == 0.028672  # 13 frames


def test_a_run_with_no_memory_to_spare_goes_without_frames(iqflow, endpoint, tmp_path):
    flags = ["--rate=1M", "--memory=1M", "--device=cpu", "--threads=2", "--telemetry", endpoint]
    result = iqflow("run", write_sigmf(tmp_path), "magnitude", *flags)
    assert "viewers will see no spectrum" in result.stderr


def test_a_late_subscriber_gets_the_graph_and_ceilings_in_its_first_rounds(
    start, subscribe, endpoint, tmp_path
):
    """A round is 0.2 s. One that takes everything is sent only the topics that it always was."""
    start(
        "run", *RADIO, "ddc decim=4 | detect", "-o", tmp_path / "e.jsonl", "--telemetry", endpoint
    )
    everything = subscribe("")
    assert {next_record(everything)[0] for _ in range(15)} == {"device", "stage", "run"}
    late, seen, rounds = subscribe("graph", "device", "run"), {}, 0
    while rounds < 3:
        topic, seen[topic] = next_record(late)
        rounds += topic == "run"
    assert seen["device"]["ceilings"]["memory_gbs"] > 0
    assert [(s["id"], s["from"], s["gives"]) for s in seen["graph"]["stages"]] == [
        ("unpack", "input", "samples"),
        ("ddc", "unpack", "samples"),
        ("detect", "ddc", "events"),
    ]


@pytest.mark.lengthy
def test_twenty_viewers_with_one_stalled_lose_no_sample(start, serve, endpoint, tmp_path):
    viewers = [serve() for _ in range(20)]
    report = tmp_path / "report.json"
    flags = ["--telemetry", endpoint, "--report", report, "-o", tmp_path / "s.npy", "--buffer=4"]
    run = start("run", *RADIO, "spectrum average=all", *flags)
    for viewer in viewers:
        wait_until(lambda viewer=viewer: viewer.feed()["frames"])
    viewers[0].process.send_signal(signal.SIGSTOP)
    with socket.create_connection(("127.0.0.1", viewers[1].port)) as stalled_page:
        stalled_page.sendall(b"GET /feed HTTP/1.1\r\nHost: localhost\r\n\r\n" * 200)
        so_far = viewers[1].feed()["run"]["samples"]
        wait_until(lambda: viewers[1].feed(1e9)["run"]["samples"] > so_far + 5e6)
    run.send_signal(signal.SIGINT)
    assert run.wait(60) == 0
    found = json.loads(report.read_text())["run"]
    assert (found["gaps"], found["lost_samples"]) == (0, 0)
    for viewer in viewers[1:]:
        wait_until(lambda viewer=viewer: viewer.feed()["state"] == "ended")


def test_the_feed_follows_runs_as_they_come_and_go(start, serve, endpoint):
    view = serve()
    assert view.feed()["state"] == "waiting"
    numbers = []
    for ending, state in [(signal.SIGKILL, "silent"), (signal.SIGTERM, "ended")]:
        run = start("run", *RADIO, "doppler interval=0.1", "--telemetry", endpoint)
        wait_until(lambda: (feed := view.feed())["state"] == "running" and feed["rows"])
        feed = view.feed()
        numbers.append(feed["graph"]["run"])
        assert {frame["run"] for frame in feed["frames"]} == {numbers[-1]}
        newer = view.feed(feed["next"])["frames"]
        assert all(frame["time_s"] > feed["frames"][-1]["time_s"] for frame in newer)
        run.send_signal(ending)
        wait_until(lambda state=state: view.feed()["state"] == state)
    assert numbers[0] != numbers[1]
    start(
        "run",
        "soapy:driver=iqflowtest,fault=error,at=500000",
        *RADIO[1:],
        "doppler",
        "--telemetry",
        endpoint,
    )
    wait_until(lambda: view.feed()["advice"].startswith("The run failed: 'soapy:"))


def test_malformed_telemetry_stops_neither_viewer(start, serve, context, endpoint):
    publisher = context.socket(zmq.XPUB)
    publisher.xpub_verbose = True
    publisher.bind(endpoint)
    view, top = serve(), start("top", endpoint)
    assert sum(publisher.recv() == b"\x01run" for _ in range(10)) == 2
    for message in MALFORMED:
        publisher.send_multipart(message)
        view.feed()
    wait_until(lambda: view.feed()["advice"].startswith("The run failed: x??"))
    assert view.feed()["dropped"] == 9
    publisher.send_multipart([b"run", bytes(1 << 20)])  # for which ZeroMQ drops the connection

    def has_ended():
        publisher.send_multipart([b"run", b'{"schema": 1, "final": true}'])
        return top.poll() is not None and view.feed()["state"] == "ended"

    wait_until(has_ended)
    assert top.returncode == 0
    assert re.fullmatch(rb"[ -~\n]+", top.stdout.read())


@pytest.mark.parametrize(
    ("flags", "allowed", "refused"),
    [
        (
            [],
            ["localhost:1", "127.0.0.1", "[::1]:80"],
            ["a.test", "192.0.2.1", "localhost.a.test", ""],
        ),
        (["--allow-host=Shack.test"], ["shack.test:8080"], ["shack.test.a.test", "127.0.0.1:x"]),
    ],
)
def test_the_host_header_is_checked(serve, flags, allowed, refused):
    view = serve(*flags)
    assert {view.ask(Host=host).status for host in allowed} == {200}
    assert {view.ask(path, Host=host).status for host in refused for path in ("/", "/feed")} == {
        403
    }


def test_the_server_is_read_only_and_serves_nothing_from_disk(serve, tmp_path, monkeypatch):
    (tmp_path / "beside.js").write_text("secret")
    monkeypatch.chdir(tmp_path)
    view = serve()
    page = view.ask("/")
    assert page.body.lower().startswith(b"<!doctype html>")
    assert page.headers["Content-Security-Policy"].startswith("default-src 'self'")
    for path in ("/beside.js", f"/..{tmp_path}/beside.js", "/%2e%2e/index.html", "/web/index.html"):
        assert view.ask(path).status == 404
    assert {view.ask(method=method).status for method in ("POST", "PUT", "DELETE")} == {405}
    assert view.ask("/feed?from=x").status == 400
    view.process.terminate()
    assert view.process.wait(60) == 0


def test_clients_are_bounded(serve):
    view = serve()

    def is_served(client):
        with contextlib.suppress(ConnectionError):
            client.sendall(b"GET /feed HTTP/1.1\r\nHost: localhost\r\n\r\n")
            return client.recv(8) == b"HTTP/1.1"
        return False

    idle = [socket.create_connection(("127.0.0.1", view.port), 60) for _ in range(100)]
    assert sum(map(is_served, idle)) == 64
    for client in idle:
        client.close()

    def has_room():
        with socket.create_connection(("127.0.0.1", view.port), 60) as client:
            return is_served(client)

    wait_until(has_room)


def test_the_viewer_of_a_run_dies_with_it(start):
    view = Server(start("run", *RADIO, "doppler", "--view", "--listen=127.0.0.1:0"))
    wait_until(lambda: view.feed()["frames"])
    view.process.kill()
    view.process.stderr.read()  # which ends once the viewer has gone too
    with pytest.raises(ConnectionRefusedError):
        view.feed()


def test_refusals(iqflow, serve, endpoint, tmp_path):
    taken = f"--listen=127.0.0.1:{serve().port}"
    output = ["-o", tmp_path / "y.npy"]
    for arguments, cause in [
        (["top"], "top takes one endpoint"),
        (["top", "5556"], "cannot connect to '5556'"),
        (["view", "no://where", "--listen=127.0.0.1:0"], "cannot connect to 'no://where'"),
        (["view", endpoint, "--listen=8080"], "must be HOST:PORT"),
        (["view", endpoint, taken], "Address already in use"),
        (["run", *RADIO, *output, "--view", taken], "Address already in use"),
        (["run", *RADIO, *output, taken], "need --view"),
    ]:
        assert cause in iqflow(*arguments, status=2).stderr
    assert not (tmp_path / "y.npy").exists()


def test_top_prints_plain_lines_when_piped(start, endpoint):
    top = start("top", endpoint)
    start("run", *RADIO, "ddc decim=4 | doppler", "--duration=0.6", "--telemetry", endpoint)
    text = top.communicate(timeout=60)[0].decode()
    assert re.fullmatch(r"[ -~\n]+", text)
    last = text.split("\n\n")[-2]
    assert last.startswith("ended")
    shares = re.findall(
        r"^(\w+) +[#.]{10} +(\d+) % +[\d.]+ .?S/s +cpu +\d+ % +(?:memory|compute)$", last, re.M
    )
    assert [name for name, _ in shares] == ["unpack", "ddc", "doppler"]
    assert sum(int(share) for _, share in shares) == pytest.approx(100, abs=2)
    assert re.search(r"^headroom +[\d.]+ x real time.*\nqueue .*\ngaps +0,.*\n[A-Z]", last, re.M)


@pytest.mark.lengthy
def test_piped_top_ends_when_its_run_is_killed_or_its_reader_goes(start, endpoint):
    top, unread = start("top", endpoint), start("top", endpoint + "x", "--follow")
    run = start("run", *RADIO, "doppler", "--telemetry", endpoint)
    assert top.stdout.readline().startswith(b"running")
    run.kill()
    unread.stdout.close()
    assert b"gone silent" in top.stdout.read()
    assert (top.wait(60), unread.wait(60)) == (1, 0)


def test_a_page_that_stays_lets_the_output_end(program, tmp_path):
    ours, theirs = os.openpty()
    command = [program, "run", write_sigmf(tmp_path), "-o", "-", "--view", "--listen=127.0.0.1:0"]
    with subprocess.Popen(command, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE) as run:
        try:
            assert len(run.stdout.read()) == 8000
            said = b""
            while b"stays until Ctrl-C" not in said:
                said += os.read(ours, 4096)
            assert run.poll() is None
        finally:
            run.send_signal(signal.SIGINT)
    os.close(ours)
    os.close(theirs)
    assert run.returncode == 0


def test_top_fits_a_terminal_and_survives_a_resize(program, start, endpoint):
    pyte = pytest.importorskip("pyte")
    ours, theirs = os.openpty()
    screen = pyte.Screen(80, 24)
    stream = pyte.ByteStream(screen)

    def resize(columns, rows):
        screen.resize(rows, columns)
        fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def shows(*patterns):
        while select.select([ours], [], [], 0)[0]:
            stream.feed(os.read(ours, 65536))
        return all(re.search(pattern, "\n".join(screen.display)) for pattern in patterns)

    resize(80, 24)
    before = termios.tcgetattr(theirs)
    environment = {k: v for k, v in os.environ.items() if k not in ("LINES", "COLUMNS")}
    command = [program, "top", endpoint]
    top = subprocess.Popen(
        command, stdin=theirs, stdout=theirs, env=environment | {"TERM": "linux"}
    )
    try:
        wait_until(lambda: shows("waiting for ipc:"))
        chain = "ddc decim=100 | " + 28 * "dcblock | " + "doppler"
        start("run", *RADIO, chain, "--telemetry", endpoint)
        whole = "^running", r"of roof +bound", r"\nqueue ", r"\ngaps ", r"limit[^.]*\."
        wait_until(lambda: shows(*whole, r"and \d+ quicker stages"))
        for size, patterns in [((7, 2), ["^running"]), ((120, 50), [*whole, "dcblock28"])]:
            resize(*size)
            top.send_signal(signal.SIGWINCH)
            wait_until(lambda patterns=patterns: shows(*patterns))
        assert not shows("quicker")
        os.write(ours, b"q")
        assert top.wait(60) == 0
        assert termios.tcgetattr(theirs) == before
    finally:
        top.kill()
        os.close(ours)
        os.close(theirs)
