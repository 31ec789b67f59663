"""The page of `iqflow view`, in headless Chromium, against real runs and a mock publisher."""

import base64
import json
import os
import re
import shutil
import signal
import threading
import time
from urllib.parse import urlsplit

import numpy as np
import pytest

webdriver = pytest.importorskip("selenium.webdriver")
zmq = pytest.importorskip("zmq")
pytestmark = pytest.mark.lengthy

CENTRE_HZ, RATE_HZ, BIN_HZ = 7.1e6, 64e3, 64e3 / 4096
TONE_HZ = CENTRE_HZ + 800 * BIN_HZ
TONE = {"type": "carrier", "offset": TONE_HZ - CENTRE_HZ, "level": -20}
HTML = "<img src=x onerror=alert(1)>"
UNITS = {"Hz": 1, "kHz": 1e3, "MHz": 1e6}

CHROMIUM_FLAGS = [
    "--headless=new",
    "--no-sandbox",  # it cannot start as root, nor in most containers
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

# Reads a copy, since Chromium warns of a canvas that is read often.
PIXELS = """
const pixels = (canvas) => {
  const { width, height } = canvas, pen = new OffscreenCanvas(width, height).getContext("2d");
  pen.drawImage(canvas, 0, 0);
  const { data } = pen.getImageData(0, 0, width, height);
  return { data, width, left: canvas.getBoundingClientRect().left + 0.5 };
};
"""

# The frequency axis, and the columns in which the waterfall's top row is brightest and the
# spectrum's trace highest. All are in pixels of the window.
MEASURE = """
const middle = (xs) => xs.reduce((a, b) => a + b) / xs.length;
const [trace, fall] = [...document.querySelectorAll("#plots canvas")].map(pixels);
const xs = [...Array(fall.width).keys()];
const light = xs.map((x) => fall.data[4 * x] + fall.data[4 * x + 1]);
const brightest = Math.max(...light);
const top = trace.data.findIndex((v, i) => i % 4 == 2 && v > 200) >> 2;
return {
  waterfall: fall.left + middle(xs.filter((x) => light[x] == brightest)),
  spectrum: trace.left + (top % trace.width),
  brightest,
  unit: document.getElementById("frequency-unit").textContent,
  ticks: [...document.querySelectorAll("#frequency-axis span")].map((label) => {
    const { left, width } = label.getBoundingClientRect();
    return [left + width / 2, label.textContent];
  }),
};
"""

# The shares of a beacon's plot at which a column has the trace's colour, or a limit's grey.
INK = """
const { data, width } = pixels(document.querySelectorAll(".trace canvas")[arguments[0]]);
const ink = { line: new Set(), limit: new Set() };
for (let i = 0; i < data.length; i += 4) {
  const [r, g, b, alpha] = data.subarray(i, i + 4);
  const [most, least] = [Math.max(r, g, b), Math.min(r, g, b)];
  if (alpha > 100 && most > 120)
    ink[most - least > 70 ? "line" : "limit"].add((i / 4) % width / width);
}
return { line: [...ink.line], limit: [...ink.limit] };
"""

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


def number(text):
    return float(re.search(r"-?[\d.]+", text.replace("−", "-"))[0])


def hertz(text):
    return number(text) * UNITS[re.search(r"[kM]?Hz", text)[0]]


class Page:
    """A viewer, and the browser's tab on it."""

    def __init__(self, browser, start, folder):
        self.browser, self.start, self.folder = browser, start, folder
        self.script = browser.execute_script
        self.endpoint = f"ipc://{folder}/t"
        self.serve(0)
        self.resize(1200, 800)
        browser.get_log("browser")
        browser.get(self.url)

    def serve(self, port):
        self.viewer = self.start("view", self.endpoint, "--listen", f"127.0.0.1:{port}")
        self.url = re.search(r"http://\S+", self.viewer.stderr.readline().decode())[0]

    def resize(self, width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def play(self, stages, *signals, **scene):
        path = self.folder / "scene.yaml"
        scene = {"rate": RATE_HZ, "freq": CENTRE_HZ, "duration": 60, "signals": signals} | scene
        path.write_text(json.dumps(scene))
        output = self.folder / ("out.npy" if stages.startswith("spectrum") else "out.csv")
        flags = ["--device", "cpu", "--threads", 1, "--telemetry", self.endpoint]
        flags += ["--realtime", "--loop"]
        return self.start("run", f"scene:{path}", stages, "-o", output, "--overwrite", *flags)

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not (result := condition()):
            assert time.monotonic() < deadline, self.texts("body")
            time.sleep(0.03)
        return result

    def texts(self, selector):
        """Of the elements that are on show."""
        return self.script(
            "return [...document.querySelectorAll(arguments[0])]"
            ".filter((e) => e.getClientRects().length).map((e) => e.textContent)",
            selector,
        )

    def text(self, selector):
        return "".join(self.texts(selector))

    def shows(self, selector, text):
        self.until(lambda: text in self.text(selector))

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def rectangle(self, selector):
        return self.script(
            "return document.querySelector(arguments[0]).getBoundingClientRect()", selector
        )

    def settle(self):
        """Returns once the input so far has been drawn."""
        self.browser.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
        )

    def mouse(self, kind, x, y, **more):
        event = {"type": f"mouse{kind}", "x": x, "y": y, **more}
        self.browser.execute_cdp_cmd("Input.dispatchMouseEvent", event)
        self.settle()

    def touch(self, kind, y, *xs):
        points = [{"x": x, "y": y, "id": i} for i, x in enumerate(xs)]
        event = {"type": f"touch{kind}", "touchPoints": points}
        self.browser.execute_cdp_cmd("Input.dispatchTouchEvent", event)
        self.settle()

    def press(self, keys):
        self.find("#plots").send_keys(keys)
        self.settle()

    def span_hz(self):
        return hertz(self.text("#span"))

    def measure(self):
        return self.script(PIXELS + MEASURE)

    def x_of(self, hz):
        """Where the axis's labels put a frequency."""
        drawn = self.measure()
        (x0, first), *_, (x1, last) = drawn["ticks"]
        hz0, hz1 = (hertz(f"{label} {drawn['unit']}") for label in (first, last))
        return x0 + (hz - hz0) / (hz1 - hz0) * (x1 - x0)

    def check_tone(self, hz):
        """Both plots must have their peak there. Returns that place."""
        drawn, x = self.measure(), self.x_of(hz)
        assert drawn["waterfall"] == pytest.approx(x, abs=1.5)
        assert drawn["spectrum"] == pytest.approx(x, abs=2.5)
        assert drawn["brightest"] > 400
        return drawn["waterfall"]

    def ink(self, index):
        return {kind: np.array(shares) for kind, shares in self.script(PIXELS + INK, index).items()}

    def errors(self):
        return [entry["message"] for entry in self.browser.get_log("browser")]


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


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("chromium or chromedriver is not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in CHROMIUM_FLAGS:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    environment = {k: v for k, v in os.environ.items() if k != "LD_PRELOAD"}
    with webdriver.Chrome(options, webdriver.ChromeService(driver, env=environment)) as chrome:
        yield chrome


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


def test_html_stays_text(page, mock):
    failure = good_timings(HTML, 1)["run"][0] | {"error": HTML, "final": True}
    mock.tell([frame(0)], [event(0, HTML), row(0, HTML)], name=HTML)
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

    page.find("#high").send_keys(webdriver.Keys.CONTROL, "a", webdriver.Keys.NULL, "50")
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
