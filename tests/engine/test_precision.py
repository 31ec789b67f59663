"""The kernels keep FP64 to a few figures of each event, and lose no accuracy by that."""

import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from conftest import ROOT

from bench.propagation import multipath, signals
from bench.propagation.program import Program, column

# One thread calls each of these for an event, and its FP64 is counted.
MAY_USE_FP64 = {
    "pick": set(),
    "meter": {"report_tone"},
    "echoes": {"step_of_hz"},
    "detect": {"place_band"},
    "clip": {"step_of_hz", "plan_extraction"},
    "identify": {"step_of_hz", "plan_extraction"},
    "sound": {"arrival_s_of"},
    "tdoa": {"in_units"},
}


def functions_with_fp64(ptx):
    """The last part of the name of each that does arithmetic in it."""
    found = set()
    for function in re.split(r"\.(?:func|entry)\s", ptx)[1:]:
        if re.search(r"\s(?!ld|st|mov|selp|cvt)\w+[.\w]*\.f64", function):
            command = ["c++filt", "--no-params", re.search(r"_Z\w+", function)[0]]
            found.add(subprocess.check_output(command, text=True).strip().split("::")[-1])
    return found


@pytest.mark.lengthy
@pytest.mark.skipif(not (ROOT / "CMakeLists.txt").exists(), reason="a pack has no sources")
@pytest.mark.parametrize("name", MAY_USE_FP64)
def test_where_the_compiler_emits_fp64(name, tmp_path):
    nvcc = shutil.which("nvcc") or pytest.skip("there is no nvcc")
    includes = [f"-I{ROOT / folder}" for folder in (".", "base/include", "pipeline/include")]
    command = [nvcc, "-std=c++17", "-arch=sm_75", "-ptx", *includes]
    (source,) = (ROOT / "kernels/cuda").rglob(f"{name}.cu")
    subprocess.run([*command, source, "-o", tmp_path / "x"], check=True)
    assert functions_with_fp64((tmp_path / "x").read_text()) == MAY_USE_FP64[name]


def pings(rng, rate):
    x = signals.noise(rng, 60 * rate, rate)
    for start_s in (20, 30, 40):
        signals.add(x, rate, start_s, np.full(rate // 2, signals.amplitude(30)), 100)
    return x


@pytest.mark.parametrize(
    ("chain", "rate"),
    [
        ("beacon interval=20", 2000),
        ("doppler interval=20", 2000),
        ("echoes", 2000),
        ("detect | classify | clip", 2000),
        (f"sound chip_rate={multipath.CHIP_RATE}", 2_000_000),
    ],
)
def test_fp64_is_counted_and_is_a_small_share(program, device, rng, tmp_path, chain, rate):
    """At a 64th of the rate of FP32, it would take under a tenth of the time."""
    x = multipath.receive(1)[0] if chain.startswith("sound") else pings(rng, rate)
    if "interval" in chain:
        x += signals.amplitude(0)
    assert Program(str(program), device).rows(x, rate, chain, "--report", tmp_path / "r.json")
    stages = json.loads((tmp_path / "r.json").read_text())["stages"]
    assert len(stages) == chain.count("|") + 1
    for stage in stages:
        assert 0 < stage["fp64_flops"] < stage["flops"] / 640


def test_only_an_echo_with_a_clip_takes_fp64(program, device, rng, tmp_path):
    """Its phase step is a division, which takes 15 operations, and a product."""
    x = pings(rng, 2000)
    x[50 * 2000] += signals.amplitude(50)
    events = Program(str(program), device).rows(x, 2000, "echoes", "--report", tmp_path / "r.json")
    assert [event["kind"] for event in events] == [*3 * ["underdense"], "interference"]
    (stage,) = json.loads((tmp_path / "r.json").read_text())["stages"]
    assert stage["fp64_flops"] == 3 * 16


@pytest.mark.parametrize("drift_hz_min", [0, 0.3])
def test_a_long_strong_carrier(program, device, rng, drift_hz_min):
    """A phase in single precision would be off by a thousandth of a turn at the row's ends."""
    rate, seconds, shift_hz = 1000, 600, 43.21987
    t = np.arange(seconds * rate) / rate - (seconds - 1 / rate) / 2
    x = 0.5 * np.exp(2j * np.pi * t * (shift_hz + drift_hz_min / 120 * t))
    x += 1e-3 * signals.noise(rng, len(t), rate)
    rows = Program(str(program), device).rows(x, rate, f"doppler interval={seconds} width=100")
    assert column(rows, "shift_hz") == pytest.approx([shift_hz], abs=1e-5)
    assert column(rows, "drift_hz_min") == pytest.approx([drift_hz_min], abs=1e-6)
    assert column(rows, "level_dbfs") == pytest.approx([20 * np.log10(0.5)], abs=0.03)
