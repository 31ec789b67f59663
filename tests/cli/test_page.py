"""The page of `iqflow view`, in headless Chromium, against real runs and a mock publisher."""

import base64
import json
import re
import signal
import threading
from urllib.parse import urlsplit

import numpy as np
import pytest
from browser import browser  # noqa: F401
from page_driver import CENTRE_HZ, RATE_HZ, SELECT_ALL, Page, hertz, number

# ruff: noqa: F811
zmq = pytest.importorskip("zmq")
pytestmark = pytest.mark.lengthy

BIN_HZ = RATE_HZ / 4096
TONE_HZ = CENTRE_HZ + 800 * BIN_HZ
TONE = {"type": "carrier", "offset": TONE_HZ - CENTRE_HZ, "level": -20}
HTML = "<img src=x onerror=alert(1)>"

# Draws each of a list of feeds, and gives all the text that was shown.
DRAW_EACH = """
const [feeds, done] = arguments;
const names = ["records", "status", "graph", "roofline"];
Promise.all(names.map((name) => import(`/${name}.js`))).then((modules) => {
  const page = Object.assign({}, ...modules);
  return JSON.parse(feeds).map(page.readFeed).map((feed) => {
    for (const draw of [page.showState, page.drawRun, page.drawGraph, page.drawRoofline])
      draw(feed);
    page.drawInput(feed.graph, feed.graph.centre);
    return document.body.textContent;
  }).join();
}).then(done, reportError);
"""


class Publisher(threading.Thread):
    """Sends `round`, a list of topics and records, again and again once the viewer listens."""

    def __init__(self, endpoint):
        super().__init__()
        self.endpoint, self.round, self.done = endpoint, [], threading.Event()

    def run(self):
        with zmq.Context() as context, context.socket(zmq.XPUB) as socket:
            socket.linger = 0
            socket.bind(self.endpoint)
            wanted = set()
            while not self.done.wait(0.1):
                while socket.poll(0):
                    wanted.add(socket.recv()[1:])
                for topic, record in self.round if {b"frame", b"event"} <= wanted else []:
                    socket.send_multipart([topic.encode(), json.dumps(record).encode()])

    def tell(self, frames=(), events=(), name="mock", run=1, **timings):
        """`timings` replaces whole topics."""
        records = good_timings(name, run) | timings
        records["frame"] = [{"run": run} | frame for frame in frames]
        records["event"] = [{"run": run, "event": event} for event in events]
        self.round = [(t, r | {"schema": 1}) for t, each in records.items() for r in each]


def good_timings(name, run):
    link = {"id": name, "type": name, "from": "input", "gives": "events"}
    source = {"name": name, "rate_hz": RATE_HZ, "freq_hz": CENTRE_HZ, "channels": 1, "live": True}
    stage = {"id": name, "kernel": name, "unit": "cpu", "bound": "memory", "roof_fraction": 0.5}
    stage |= {"time_ms": {"total": 9, "p50": 1, "p99": 2}, "intensity": 1, "gflops": 10}
    figures = {"samples": 9, "expected_samples": 99, "headroom": 1.5, "queue_fill": 0.25, "gaps": 3}
    return {
        "device": [{"name": name, "ceilings": {"memory_gbs": 20, "fp32_gflops": 100}}],
        "graph": [{"run": run, "input": source, "stages": [link]}],
        "stage": [stage],
        "run": [figures | {"bottleneck": name, "elapsed_s": 1, "latency_ms": 5, "error": None}],
    }


def frame(time_s, tone_bin=2848, code=200, **fields):
    """A flat floor at -100 dBFS, and one bin above it."""
    codes = bytearray(4096)
    codes[tone_bin] = code
    band = {"freq_hz": CENTRE_HZ, "first_bin_hz": -RATE_HZ / 2, "bin_hz": BIN_HZ, "bins": 4096}
    levels = {"floor_db": -100, "step_db": 0.25, "levels": base64.b64encode(codes).decode()}
    return {"time_s": time_s, "duration_s": 1, "segment": 0} | band | levels | fields


def event(time_s, label="fm", **fields):
    where = {"time_s": time_s, "duration_s": 1, "offset_hz": -9e3, "bandwidth_hz": 4e3}
    return where | {"stage": "classify", "label": label, "snr_db": 9, "confidence": 1} | fields


def row(minute, name="N0CALL", **fields):
    when = {"time_s": 60 * minute, "duration_s": 60, "utc": f"2026-03-01T12:{minute:02}:00Z"}
    return when | {"beacon": name, "detected": 1, "snr2500_db": -5, "limit_db": -30} | fields


def spoil(record):
    """Copies of a record that each have one field, at any depth, missing or wrong."""
    for key, value in record.items():
        yield {k: v for k, v in record.items() if k != key}
        wrong = [None, "?", [[]], {"toString": 0}, 0, -1e300, 1e300, 1e-300, 9e10]
        if isinstance(value, dict):
            wrong += spoil(value)
        if isinstance(value, list):
            wrong.append([None, 7, *spoil(value[0]), value[0] | {"from": value[0]["id"]}])
        yield from (record | {key: each} for each in wrong)


@pytest.fixture
def page(browser, start, tmp_path_factory):
    """Whatever a test does, the console stays empty and only the viewer is asked for anything."""
    page = Page(browser, start, tmp_path_factory.mktemp("page"))
    yield page
    fetched = page.script("return performance.getEntriesByType('resource').map((e) => e.name)")
    errors = page.errors()  # a request that the page's policy blocks is one
    browser.get("about:blank")
    assert errors == []
    assert {urlsplit(url).netloc for url in fetched} == {urlsplit(page.url).netloc}


@pytest.fixture
def mock(page):
    publisher = Publisher(page.endpoint)
    publisher.start()
    yield publisher
    publisher.done.set()
    publisher.join()


def test_tone_is_at_its_frequency(page):
    page.play("spectrum", TONE, utc="2026-03-01T12:00:00Z")
    page.shows("#readout", "dBFS")
    page.press("p")
    assert hertz(page.text("#readout-frequency")) == pytest.approx(TONE_HZ, abs=BIN_HZ / 2)
    x, y = page.check_tone(TONE_HZ), page.rectangle("#waterfall")["top"] + 1

    page.mouse("Wheel", x, y, deltaX=0, deltaY=-1200)
    page.until(lambda: page.span_hz() == RATE_HZ / 32)
    page.mouse("Moved", page.check_tone(TONE_HZ), y)
    assert page.text("#readout-kind") == "Cursor"
    assert hertz(page.text("#readout-frequency")) == pytest.approx(TONE_HZ, abs=BIN_HZ / 2)
    assert number(page.text("#readout-level")) == pytest.approx(-20, abs=0.5)
    assert re.fullmatch(r"12:0\d:\d\d\.\d\d UTC", page.text("#readout-time"))

    before = page.check_tone(TONE_HZ)
    page.mouse("Pressed", x, y, button="left")
    page.mouse("Moved", x - 200, y, button="left")
    page.mouse("Released", x - 200, y, button="left")
    assert page.check_tone(TONE_HZ) == pytest.approx(before - 200, abs=1.5)
    page.find("#zoom-all").click()
    page.until(lambda: page.span_hz() == RATE_HZ)
    assert page.texts("#signals, #beacons, #notice") == []


def test_detection_has_a_box_and_one_row(page):
    qpsk = {"type": "qpsk", "offset": -60e3, "snr": 25, "symbol_rate": 20e3}
    page.play("detect report=0.3s | classify", qpsk, rate=256e3)

    def rows():
        cells = np.reshape(page.texts("#signal-rows td"), (-1, 9))
        return [each for each in cells if each[0] == "qpsk"]

    page.until(lambda: any(re.fullmatch(r"[\d.]+ s", each[7]) for each in rows()))
    page.shows("#box-labels", "qpsk")
    (found,) = rows()
    assert hertz(found[1]) == pytest.approx(CENTRE_HZ - 60e3, abs=1e3)
    edges = pytest.approx([page.x_of(CENTRE_HZ - 72e3), page.x_of(CENTRE_HZ - 48e3)], abs=12)
    page.until(lambda: [page.rectangle("#boxes > div")[e] for e in ("left", "right")] == edges)
    assert page.texts("#stages b") == []
    page.find("#profile").click()
    page.settle()
    assert {"detect", "classify"} <= set(page.texts("#stages b"))
    page.shows("#roof-points", "classify")
    page.find("#signal-rows button").click()
    page.until(lambda: page.span_hz() < 150e3)


def test_beacon_of_a_real_run_has_traces_and_its_name_stays_text(page):
    carrier = {"type": "beacon", "keying": "carrier", "offset": 1002, "snr": 10}
    page.play("doppler offset=1000 width=10 interval=0.5s name=<img><b>", carrier, rate=4e3)
    page.shows(".trace header", "Doppler shift")
    assert page.texts(".trace header b") == ["<img><b>"] * 2
    assert page.texts("main img") == []
    page.until(lambda: re.fullmatch(r"(1\.9|2\.0)\d+ Hz(9|10)\.\d dB", page.text("header > span")))
    page.until(lambda: len(page.ink(1)["line"]) > 40)


def test_beacon_trace_shows_limits_and_gaps(page, mock):
    missed = {"detected": 0, "snr2500_db": None}
    rows = [row(m, **missed) if 10 <= m < 20 else row(m) for m in range(51) if not 30 <= m < 40]
    mock.tell(events=rows)
    page.until(lambda: page.texts(".trace") and len(page.ink(0)["limit"]) > 0)
    page.until(lambda: max(page.ink(0)["line"]) > 0.95 and min(page.ink(0)["limit"]) < 0.25)
    ink = page.ink(0)
    fifths = [0.1, 0.3, 0.5, 0.7, 0.9]
    has = {kind: [any(abs(at - f) < 0.04) for f in fifths] for kind, at in ink.items()}
    assert has == {"line": [1, 0, 1, 0, 1], "limit": [0, 1, 0, 0, 0]}
    plot = page.rectangle(".trace canvas")
    page.mouse("Moved", plot["left"] + 0.3 * plot["width"], plot["top"] + 9)
    assert page.text(".trace header span") == "< −30.0 dB"
    assert page.texts("#band") == []


def test_notice_when_the_run_stops_and_recovery_when_it_restarts(page):
    page.shows("#notice", "Waiting for a run")
    run = page.play("spectrum", TONE)
    page.shows("#readout", "dBFS")
    run.send_signal(signal.SIGINT)
    page.shows("#notice", "The run has ended")
    run.wait()

    run = page.play("spectrum", TONE, freq=2 * CENTRE_HZ)
    page.shows("#readout-frequency", "14.2125")
    page.until(lambda: page.texts("#notice, #state") == ["running"])
    run.kill()
    page.shows("#notice", "gone silent")
    page.play("spectrum", TONE)
    page.shows("#readout-frequency", "7.1125")
    page.until(lambda: page.texts("#notice, #state") == ["running"])


def test_viewer_that_restarts_brings_no_duplicates(page, mock):
    mock.tell([frame(0)], [event(0), event(2)])
    page.until(lambda: page.texts("#signal-rows td:nth-child(7)") == ["2"])
    page.viewer.kill()
    page.viewer.wait()
    page.shows("#notice", "cannot be reached")
    mock.tell([frame(0)], [event(0), event(2), event(9, "am")])
    page.serve(urlsplit(page.url).port)
    page.shows("#signal-rows", "am")
    assert page.texts("#signal-rows td:nth-child(7)") == ["2", "1"]
    page.until(lambda: not page.texts("#notice"))
    assert [error for error in page.errors() if "/feed?" not in error] == []

    mock.tell([frame(0)], run=2)
    page.until(lambda: not page.texts("#signals"))


def test_spots_on_top_of_each_other_keep_their_own_labels(page, mock):
    texts = ["CQ K1ABC FN42", "<B> W9XYZ -11", "K1ABC G4XYZ IO91"]
    spot = {"stage": "skim", "mode": "FT8", "time_s": 0, "duration_s": 15, "snr2500_db": -7}
    spots = [spot | {"message": text, "offset_hz": 5 * i} for i, text in enumerate(texts)]
    mock.tell([frame(15)], [*spots, spot | {"spots": 3, "offset_hz": -900}])
    page.until(lambda: len(page.texts("#signal-rows tr")) == 3)
    assert all(text in row for text, row in zip(texts, page.texts("#signal-rows tr"), strict=True))
    page.shows("#box-labels", "K1ABC")


def test_html_stays_text(page, mock):
    failure = good_timings(HTML, 1)["run"][0] | {"error": HTML, "final": True}
    mock.tell([frame(0)], [event(0, HTML), row(0, HTML)], name=HTML)
    page.find("#profile").click()
    places = "#box-labels", "#signal-rows", ".trace b", "#stages", "#device", "#input", "#advice"
    for selector in places:
        page.shows(selector, HTML)
    assert page.texts("#figures dd")[:3] == ["1.5 ×", "25 %", "3"]
    mock.round = [("run", failure | {"schema": 1})]
    page.shows("#notice", f"The run failed. {HTML}")
    assert page.script("return document.images.length") == 1  # the logo


def test_one_bin_survives_on_a_phone_and_touch_zooms(page, mock):
    page.resize(390, 844)
    for time_s, tone_bin in enumerate([1, 1001, 4094, 2848]):
        mock.tell([frame(time_s, tone_bin)])
        page.shows("#readout-time", f"{time_s}.00 s")
        page.press("r")
        x = page.check_tone(CENTRE_HZ + (tone_bin - 2048) * BIN_HZ)
    assert page.script("return document.documentElement.scrollWidth <= innerWidth")
    y = page.rectangle("#spectrum")["top"] + 20
    page.touch("Start", y, x - 20, x + 20)
    page.touch("Move", y, x - 80, x + 80)
    page.touch("End", y)
    page.until(lambda: page.span_hz() == RATE_HZ / 4)
    page.check_tone(TONE_HZ)


def test_a_join_is_drawn_under_all_its_inputs_with_a_line_from_each(page, mock):
    inputs = {"low": ["input"], "high": ["input"], "fir": ["high"], "merge": ["low", "fir"]}
    inputs |= {"spectrum": ["merge"], "detect": ["low"], "cancel": ["merge"], "cfar": ["cancel"]}
    links = [{"id": id, "from": ids[0], "inputs": ids} for id, ids in inputs.items()]
    mock.tell(graph=[good_timings("mock", 1)["graph"][0] | {"stages": links}])
    page.shows("#stages", "cfar")
    order = page.texts("#stages b")
    assert all(order.index(each) < order.index(id) for id, ids in inputs.items() for each in ids)
    dots = page.script(
        "return [...document.querySelectorAll('#stages li')].map((e) =>"
        " [parseFloat(getComputedStyle(e, '::before').left) + 5, e.offsetTop + 10])"
    )
    names = dict(zip(map(tuple, dots), order, strict=True))
    path = page.find("#links").get_attribute("d")
    lines = np.array(re.findall(r"M(\S+) (\S+?)V(\S+?)q.*?H([\d.]+)", path), float)
    drawn = {(names[x, y], names[to_x, bend + 5]) for x, y, bend, to_x in lines}
    assert drawn == {(each, id) for id, ids in inputs.items() for each in ids}
    for x, y, bend, _ in lines:  # a line that passes through another stage's dot would mislead
        crossed = [name for at, name in names.items() if at[0] == x and y < at[1] < bend]
        assert crossed == []


def test_the_names_of_close_roofs_do_not_overlap(page, mock):
    for name, peaks in {"hopper": (65e3, 413e3, 764e3), "equal": (9e3, 9e3, 18e3)}.items():
        ceilings = dict(zip(("fp32_gflops", "tf32_gflops", "fp16_gflops"), peaks, strict=True))
        mock.tell(device=[{"name": name, "ceilings": ceilings | {"memory_gbs": 4000}}])
        page.shows("#device", name)
        boxes = page.script(
            "return [...document.querySelectorAll('#roof-words text')]"
            ".filter((e) => e.textContent.includes('TFLOP')).map((e) => e.getBoundingClientRect())"
        )
        tops = np.sort([box["top"] for box in boxes])
        assert len(tops) == 3
        assert np.diff(tops).min() >= boxes[0]["height"]


def test_pause_hold_colours_and_retune(page, mock):
    def picture(name):
        return page.script(f"return document.getElementById('{name}').toDataURL()")

    mock.tell([frame(0, 1000), frame(1)])
    page.shows("#readout-time", "1.00 s")
    page.press(" ")
    mock.tell([frame(5, freq_hz=None)], name="retuned")
    page.shows("#input", "retuned")
    assert page.text("#readout-time") == "1.00 s"
    held = picture("spectrum")
    page.press("r")
    reset = picture("spectrum")
    page.press("h")
    assert len({held, reset, picture("spectrum")}) == 3

    page.find("#high").send_keys(SELECT_ALL, "50")
    page.until(lambda: page.measure()["brightest"] < 200)
    page.press("a ")
    page.shows("#frequency-unit", "Δ kHz")
    page.check_tone(TONE_HZ - CENTRE_HZ)
    assert len(page.texts("#breaks > div")) == 1
    page.press("++")
    assert page.span_hz() == RATE_HZ / 4


def test_malformed_records_leave_the_page_working(page, mock):
    frames = [*spoil(frame(0, utc="2026-03-01T12:00:00Z"))]
    events = [*spoil(event(0, freq_hz=CENTRE_HZ)), *spoil(row(0, shift_hz=1))]
    for i, record in enumerate(frames + events):
        if record.get("time_s") == 0:
            record["time_s"] = i  # so that none is taken for a replay
    mock.tell(frames, events)
    page.shows("#traces", "N0CALL")
    page.shows("#readout", "Hz")
    mock.tell([frame(1e4 - age) for age in range(50, -1, -1)], [event(1e4, "after"), row(9)])
    page.shows("#signal-rows", "after")
    page.shows("#readout-time", "10000.00 s")
    page.check_tone(TONE_HZ)
    page.until(lambda: len(page.ink(1)["line"]) > 40)  # no absurd time has squeezed the trace

    # The viewer passes on only the latest timings, so each of these is drawn here in turn.
    good = {topic: each[0] for topic, each in good_timings("mock", 1).items()}
    good["stages"] = [good.pop("stage")]
    feeds = [*spoil(good)]
    feeds += [good | {"stages": [each]} for each in spoil(good["stages"][0])]
    shown = page.browser.execute_async_script(DRAW_EACH, json.dumps(feeds))
    assert not re.search("NaN|undefined|Infinity|object", shown)
