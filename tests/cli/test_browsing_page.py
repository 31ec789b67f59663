"""Browsing a recording and listening to a run, in headless Chromium."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from browser import browser  # noqa: F401
from page_driver import ENTER, SELECT_ALL, Tab, hertz, number
from recordings import core, write_sigmf
from samples import encode, noise, rms
from scipy import signal
from viewer_client import Server

# ruff: noqa: F811
pytestmark = pytest.mark.lengthy

HTML = "<img src=x onerror=alert(1)>"
RATE = 100_000


@pytest.fixture
def visit(browser, start):
    tab = Tab(browser)

    def open_page(*words, size=(1280, 800)):
        tab.resize(*size)
        browser.get_log("browser")
        browser.get(Server(start(*words, "--listen=127.0.0.1:0")).url)
        return tab

    yield open_page
    errors = tab.errors()
    browser.get("about:blank")
    assert [error for error in errors if "Failed to load resource" not in error] == []


@pytest.fixture
def keyed(tmp_path):
    """Ten seconds with a carrier at 7.02 MHz that is keyed at 50 Bd from 4 to 6 s, and a burst."""
    n = np.arange(10 * RATE)
    x = 0.003 * noise(np.random.default_rng(1), len(n))
    x += 0.1 * np.exp(0.4j * np.pi * n) * (n // 2000 % 2 == 0) * (abs(n / RATE - 5) < 1)
    x[800_000:800_300] += 0.1 * np.exp(-0.5j * np.pi * n[:300])
    note = core(sample_start=100_000, sample_count=50_000, label=HTML, comment="kept")
    note |= core(freq_lower_edge=6.97e6, freq_upper_edge=6.98e6)
    captures = [core(sample_start=0, frequency=7e6)]
    return write_sigmf(tmp_path, encode(x[None], "ci16")[0], captures, [note], sample_rate=RATE)


def wait_for_survey(tab):
    tab.shows("#state", "ready")
    tab.until(lambda: tab.text("#signal-count").isdigit() and "dB" in tab.text("#signal-rows"))


def type_into(tab, selector, text):
    tab.find(selector).send_keys(SELECT_ALL, text, ENTER)
    tab.settle()


def test_a_click_on_the_nbfm_capture_gives_its_speech_and_no_hiss(visit, captures):
    path = captures[0] / "nbfm_voice_2m.cu8"
    tab = visit("view", path, "--rate=280k")
    wait_for_survey(tab)
    tab.click(0.5 + 30.25 / 280, 1.7 / 6.17)
    tab.shows("#play", "Stop")
    tab.shows("#play", "Listen")
    start = number(tab.text("#command").partition("--skip")[2])
    y = tab.heard()
    t = start + np.arange(len(y)) / 48_000
    assert t[-1] == pytest.approx(6.171, abs=0.002)

    x = ((np.fromfile(path, "u1") - 127.5) / 128).view(complex)
    x = signal.resample_poly(x * np.exp(-2j * np.pi * 30.25 / 280 * np.arange(len(x))), 1, 20)
    speech = signal.resample_poly(np.angle(x[1:] * x[:-1].conj()), 24, 7)[round(start * 48_000) :]
    band = signal.butter(4, [300, 3000], "band", fs=48_000, output="sos")
    ours, theirs = (signal.sosfilt(band, v[:110_000]) for v in (y, speech))
    assert signal.correlate(ours, theirs).max() > 0.95 * len(ours) * rms(ours) * rms(theirs)
    words = [abs(y[(t > a) & (t < a + 0.5)]).max() for a in (1.8, 2.6, 3.1)]
    assert 20 * np.log10(words) == pytest.approx(-6, abs=1)
    assert not y[t > 4.56].any()


def test_zooming_resolves_the_keying_and_the_cursors_give_its_rate(visit, keyed):
    tab = visit("view", keyed)
    wait_for_survey(tab)
    fall = tab.rectangle("#waterfall")
    assert fall["width"] * fall["height"] > 0.5 * 1280 * 800
    assert tab.brightness(0.25)[round(0.8 * fall["height"]) - 2 :][:5].max() > 400  # the burst

    for _ in range(5):
        tab.press("+")
    tab.shows("#command", "--skip 4.8")
    tab.until(lambda: tab.find("#plots").get_attribute("aria-busy") == "false")
    is_on = tab.brightness(0.7) > 400
    assert np.sum(is_on[1:] & ~is_on[:-1]) == pytest.approx(10 / 32 * 25, abs=1)

    tab.drag((0.68, 0.2), (0.72, 0.2 + 0.2 * 32 / 10), shift=True)
    type_into(tab, "#periods", "10")
    assert number(tab.text("#rate")) == pytest.approx(50, rel=0.01)
    assert tab.find("#middle").get_attribute("value") == "7.02M"
    tab.shows("#envelope-scale", "peak −19")
    tab.find("#name").click()
    tab.shows("#named", "SNR")


def test_the_saved_selection_equals_the_command_on_the_page(visit, keyed, program, tmp_path):
    tab = visit("view", keyed, "--out-dir", tmp_path / "out")
    wait_for_survey(tab)
    tab.drag((0.65, 0.4), (0.75, 0.6), shift=True)
    type_into(tab, "#file-name", "keyed")
    tab.shows("#message", "Saved")
    saved = (tmp_path / "out/keyed.sigmf-data").read_bytes()
    rate = json.loads((tmp_path / "out/keyed.sigmf-meta").read_text())["global"]["core:sample_rate"]
    assert len(saved) / 8 / rate == pytest.approx(2, rel=0.01)
    shutil.rmtree(tmp_path / "out")
    environment = os.environ | {"PATH": f"{program.parent}:{os.environ['PATH']}"}
    subprocess.run(["bash", "-c", tab.text("#command")], env=environment, check=True)
    assert (tmp_path / "out/keyed.sigmf-data").read_bytes() == saved

    type_into(tab, "#length", "1s")
    tab.find("#saving button").click()
    tab.answer(False)
    tab.shows("#message", "exists")
    assert (tmp_path / "out/keyed.sigmf-data").read_bytes() == saved


def test_labels_stay_text_and_are_corrected_and_saved(visit, keyed):
    tab = visit("view", keyed)
    wait_for_survey(tab)
    assert HTML in tab.text("#box-labels") and HTML in tab.text("#signal-rows")
    assert tab.script("return document.images.length") == 1  # the logo
    strengths = [number(text) for text in tab.texts("#signal-rows td:nth-child(3)")[:-1]]
    assert strengths == sorted(strengths, reverse=True)
    for place, label in ((0.25, 0.125), "nothing"), ((0.7, 0.5), "telegraph"):
        tab.click(*place)
        type_into(tab, "#label", label)
    tab.find("#save-labels").click()
    tab.answer(True)
    tab.shows("#message", "saved")
    first, second = json.loads(keyed.read_text())["annotations"]
    assert (first["core:label"], first["core:comment"]) == ("nothing", "kept")
    assert second["core:label"] == "telegraph"
    assert second["core:freq_lower_edge"] < 7.02e6 < second["core:freq_upper_edge"]
    assert (
        second["core:sample_start"]
        < 5 * RATE
        < second["core:sample_start"] + second["core:sample_count"]
    )


def test_a_phone_pinches_and_taps(visit, keyed):
    tab = visit("view", keyed, size=(390, 800))
    wait_for_survey(tab)
    assert tab.script("return document.documentElement.scrollWidth") <= 390
    x, y = tab.place(0.7, 0.5)
    tab.touch("Start", y, x - 35, x + 35)
    tab.touch("Move", y, x - 70, x + 70)
    tab.touch("End", y)
    tab.shows("#span", "10 s · 50 kHz")
    tab.touch("Start", y, x)
    tab.touch("End", y)
    tab.until(lambda: tab.heard().any())


def test_without_the_token_the_page_says_what_to_open(visit, keyed):
    tab = visit("view", keyed)
    tab.browser.get(tab.browser.current_url.partition("?")[0])
    tab.shows("#message", "whole address")


def test_the_live_page_plays_what_is_chosen_and_retunes(visit, tmp_path):
    n = np.arange(250_000)
    x = 0.02 * np.exp(0.4j * np.pi * n + 2j * np.sin(2 * np.pi * n / 250))
    x += 0.001 * noise(np.random.default_rng(1), len(n))
    encode(x[None], "ci16")[0].tofile(tmp_path / "air.cs16")
    radio = f"soapy:driver=iqflowtest,file={tmp_path}/air.cs16,buffer=9"
    tab = visit("run", radio, "--rate=250k", "--freq=145M", "--device=cpu", "--view")
    tab.until(lambda: tab.texts("#signal-rows button"))
    tab.press(ENTER)
    tab.until(lambda: len(tab.heard()) > 24_000)
    assert tab.find("#mode").get_attribute("value") == "nfm"
    assert 10 * abs(np.fft.rfft(tab.heard()[-4800:])).argmax() == 1000

    type_into(tab, "#radio-freq", "145.02 MHz")
    tab.until(lambda: hertz(tab.text("#input-facts")) == pytest.approx(145.02e6))
    tab.shows("#command", "--freq 145020000 'ddc offset=")
    assert number(tab.text("#command").partition("offset=")[2]) == pytest.approx(30e3, abs=2100)
    type_into(tab, "#radio-gain", "loud")
    tab.shows("#message", "gain")
