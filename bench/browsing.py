"""Times `iqflow view` in headless Chromium: the first picture of a large recording, zooms into it,
the server's memory, and the sound after a click. It needs chromium, chromedriver and Selenium."""

import argparse
import contextlib
import json
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from selenium import webdriver

RATE = 20_000_000
_ZOOM = """
const [hash, done] = arguments, plots = document.getElementById("plots"), began = performance.now();
let wasBusy = false;
new MutationObserver((_, observer) => {
  const isBusy = plots.getAttribute("aria-busy") === "true";
  if (wasBusy && !isBusy) {
    observer.disconnect();
    requestAnimationFrame(() => done((performance.now() - began) / 1000));
  }
  wasBusy ||= isBusy;
}).observe(plots, { attributes: true });
location.hash = hash;
"""
_CLICK = """
const done = arguments[0], began = performance.now(), { start } = AudioBufferSourceNode.prototype;
AudioBufferSourceNode.prototype.start = function (when) {
  done((performance.now() - began) / 1000 + when - this.context.currentTime);
  start.call(this, when);
};
document.querySelector("#signal-rows button").click();
"""


def _write(path: Path, gigabytes: float) -> None:
    """Noise and a carrier, as cs16."""
    count = RATE // 4
    noise = np.random.default_rng(0).normal(0, 100, (count, 2))
    turns = 0.4 * np.pi * np.arange(count)
    codes = (noise + 300 * np.c_[np.cos(turns), np.sin(turns)]).astype("<i2")
    with path.open("wb") as file:
        for _ in range(round(1e9 * gigabytes / codes.nbytes)):
            codes.tofile(file)


def _resident_mb(pid: int) -> float:
    """With that of its runs."""
    with contextlib.suppress(OSError):
        folder = Path(f"/proc/{pid}")
        lists = (path.read_text() for path in folder.glob("task/*/children"))
        own = int((folder / "statm").read_text().split()[1]) * 4096 / 1e6
        return own + sum(_resident_mb(int(child)) for child in " ".join(lists).split())
    return 0


class Visit:
    def __init__(self, browser: webdriver.Chrome, server: "subprocess.Popen[str]") -> None:
        self.browser, self.server, self.began, self.most_mb = browser, server, time.monotonic(), 0.0
        assert server.stderr
        browser.get(next(m[0] for line in server.stderr if (m := re.search(r"http://\S+", line))))

    def until(self, element: str, holds: Callable[[str], bool]) -> float:
        """The seconds since the server started."""
        while not holds(self.browser.find_element("id", element).text):
            self.most_mb = max(self.most_mb, _resident_mb(self.server.pid))
            time.sleep(0.03)
        return round(time.monotonic() - self.began, 2)

    def time(self, script: str, *arguments: str) -> float:
        return round(float(self.browser.execute_async_script(script, *arguments)), 3)


@contextlib.contextmanager
def _visit(browser: webdriver.Chrome, *command: str) -> Iterator[Visit]:
    words = [*command, "--listen=127.0.0.1:0"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield Visit(browser, server)
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iqflow", default="build/iqflow")
    parser.add_argument("--gigabytes", type=float, default=10)
    parser.add_argument("--listen-to", nargs=argparse.REMAINDER, help="A recording and its flags.")
    given = parser.parse_args()
    options = webdriver.ChromeOptions()
    for flag in "--headless=new", "--no-sandbox", "--disable-gpu", "--window-size=1280,940":
        options.add_argument(flag)
    service = webdriver.ChromeService(shutil.which("chromedriver"))
    found: dict[str, object] = {}
    with tempfile.TemporaryDirectory() as folder, webdriver.Chrome(options, service) as browser:
        _write(path := Path(folder, "large.cs16"), given.gigabytes)
        seconds = np.linspace(0, path.stat().st_size / 4 / RATE - 1, 9).round(2)
        with _visit(browser, given.iqflow, "view", str(path), f"--rate={RATE}") as visit:
            found["first_picture_s"] = visit.until("span", lambda text: "bins" in text)
            found["overview_s"] = visit.until("state", lambda text: text == "ready")
            found["zooms_s"] = [visit.time(_ZOOM, f"{s},{s + 1},-1e7,1e7") for s in seconds]
            visit.until("signal-count", lambda text: "surveying, 0" not in text)
            found["server_mb"] = round(max(visit.most_mb, _resident_mb(visit.server.pid)))
        if given.listen_to:
            with _visit(browser, given.iqflow, "view", *given.listen_to) as visit:
                visit.until("signal-count", lambda text: text.isdigit() and text != "0")
                found["sound_s"] = visit.time(_CLICK)
    print(json.dumps(found))


if __name__ == "__main__":
    main()
