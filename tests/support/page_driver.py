"""Works the page of `iqflow view` in a browser, and reads back what it draws."""

import json
import re
import time

import numpy as np
import pytest

CENTRE_HZ, RATE_HZ = 7.1e6, 64e3
ENTER, SELECT_ALL = "\ue007", "\ue009a\ue000"  # as WebDriver spells keys
UNITS = {"Hz": 1, "kHz": 1e3, "MHz": 1e6}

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

COLUMN = """
const { data, width } = pixels(document.getElementById("waterfall"));
const at = (y) => 4 * (y * width + Math.floor(arguments[0] * width));
return Array.from({ length: data.length / 4 / width }, (_, y) => data[at(y)] + data[at(y) + 1]);
"""


def number(text):
    return float(re.search(r"-?[\d.]+", text.replace("−", "-"))[0])


def hertz(text):
    return number(text) * UNITS[re.search(r"[kM]?Hz", text)[0]]


class Tab:
    """The browser's tab, on either page."""

    def __init__(self, browser):
        self.browser, self.script = browser, browser.execute_script

    def resize(self, width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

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

    def errors(self):
        return [entry["message"] for entry in self.browser.get_log("browser")]

    def place(self, x, y):
        """In the window, of shares of the waterfall."""
        fall = self.rectangle("#waterfall")
        return fall["left"] + x * fall["width"], fall["top"] + y * fall["height"]

    def drag(self, start, end, shift=False):
        keys = {"button": "left", "modifiers": 8 * shift}
        self.mouse("Pressed", *self.place(*start), **keys)
        self.mouse("Moved", *self.place(*end), **keys)
        self.mouse("Released", *self.place(*end), **keys)

    def click(self, x, y):
        self.drag((x, y), (x, y))

    def answer(self, agrees):
        from selenium.webdriver.support import expected_conditions, wait

        question = wait.WebDriverWait(self.browser, 60).until(
            expected_conditions.alert_is_present()
        )
        (question.accept if agrees else question.dismiss)()

    def brightness(self, x):
        """Of each pixel down the waterfall, at that share of its width."""
        return np.array(self.script(PIXELS + COLUMN, x))

    def heard(self):
        """The first channel of all the sound that the page has queued."""
        return np.array(self.script("return heard.flatMap(({ samples }) => [...samples])"))


class Page(Tab):
    """A viewer of runs, and the browser's tab on it."""

    def __init__(self, browser, start, folder):
        super().__init__(browser)
        self.start, self.folder = start, folder
        self.endpoint = f"ipc://{folder}/t"
        self.serve(0)
        self.resize(1200, 800)
        browser.get_log("browser")
        browser.get(self.url)

    def serve(self, port):
        self.viewer = self.start("view", self.endpoint, "--listen", f"127.0.0.1:{port}")
        self.url = re.search(r"http://\S+", self.viewer.stderr.readline().decode())[0]

    def play(self, stages, *signals, **scene):
        path = self.folder / "scene.yaml"
        scene = {"rate": RATE_HZ, "freq": CENTRE_HZ, "duration": 60, "signals": signals} | scene
        path.write_text(json.dumps(scene))
        output = self.folder / ("out.npy" if stages.startswith("spectrum") else "out.csv")
        flags = ["--device", "cpu", "--threads", 1, "--telemetry", self.endpoint]
        flags += ["--realtime", "--loop"]
        return self.start("run", f"scene:{path}", stages, "-o", output, "--overwrite", *flags)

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
