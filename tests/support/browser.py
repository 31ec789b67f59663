"""Headless Chromium, as a fixture for the tests of the pages."""

import os
import shutil

import pytest

CHROMIUM_FLAGS = [
    "--headless=new",
    "--no-sandbox",  # it cannot start as root, nor in most containers
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

# Keeps each piece of sound that a page queues, with the time from the last click until it sounds.
EAVESDROP = """
window.heard = [];
addEventListener("pointerup", (event) => (window.clicked = event.timeStamp), true);
const { start } = AudioBufferSourceNode.prototype;
AudioBufferSourceNode.prototype.start = function (when) {
  const seconds = (performance.now() - window.clicked) / 1000 + when - this.context.currentTime;
  heard.push({ seconds, samples: this.buffer.getChannelData(0).slice() });
  start.call(this, when);
};
"""


def open_chromium():
    webdriver = pytest.importorskip("selenium.webdriver")
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("chromium or chromedriver is not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in CHROMIUM_FLAGS:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    options.unhandled_prompt_behavior = "ignore"
    environment = {k: v for k, v in os.environ.items() if k != "LD_PRELOAD"}
    chrome = webdriver.Chrome(options, webdriver.ChromeService(driver, env=environment))
    chrome.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": EAVESDROP})
    return chrome


@pytest.fixture(scope="module")
def browser():
    with open_chromium() as chrome:
        yield chrome
