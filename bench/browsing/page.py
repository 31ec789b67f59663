"""Times the page in headless Chromium: its first picture, zooms, and the sound after a click."""

import contextlib
import shutil
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from selenium import webdriver

from .server import Server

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


def _resident_mb(pid: int) -> float:
    """With that of its runs."""
    with contextlib.suppress(OSError):
        folder = Path(f"/proc/{pid}")
        lists = (path.read_text() for path in folder.glob("task/*/children"))
        own = int((folder / "statm").read_text().split()[1]) * 4096 / 1e6
        return own + sum(_resident_mb(int(child)) for child in " ".join(lists).split())
    return 0


class Visit:
    def __init__(self, browser: webdriver.Chrome, server: Server) -> None:
        self.browser, self.server, self.most_mb = browser, server, 0.0
        browser.get(server.address)

    def until(self, element: str, holds: Callable[[str], bool]) -> float:
        """The seconds since the server started."""
        while not holds(self.browser.find_element("id", element).text):
            self.most_mb = max(self.most_mb, _resident_mb(self.server.pid))
            time.sleep(0.03)
        return self.server.age_s

    def time(self, script: str, *arguments: str) -> float:
        return round(float(self.browser.execute_async_script(script, *arguments)), 3)


def chromium() -> webdriver.Chrome:
    options = webdriver.ChromeOptions()
    for flag in "--headless=new", "--no-sandbox", "--disable-gpu", "--window-size=1280,940":
        options.add_argument(flag)
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


def time_browsing(
    browser: webdriver.Chrome, server: Server, duration_s: float
) -> dict[str, object]:
    visit, seconds = Visit(browser, server), np.linspace(0, duration_s - 1, 9).round(2)
    found: dict[str, object] = {
        "first_picture_s": visit.until("span", lambda text: "bins" in text),
        "overview_s": visit.until("state", lambda text: text == "ready"),
        "zooms_s": [visit.time(_ZOOM, f"{s},{s + 1},-1e7,1e7") for s in seconds],
    }
    visit.until("signal-count", lambda text: "surveying, 0" not in text)
    return found | {"server_mb": round(max(visit.most_mb, _resident_mb(server.pid)))}


def time_sound(browser: webdriver.Chrome, server: Server) -> float:
    visit = Visit(browser, server)
    visit.until("signal-count", lambda text: text.isdigit() and text != "0")
    return visit.time(_CLICK)
