"""What a laptop's or a Jetson's GPU lacks is planned for, and no launch is too long for it."""

import json
import os
from collections import Counter

import numpy as np
import pytest
from samples import noise, read_events, read_samples
from scipy import signal
from trials import assert_close


@pytest.fixture
def run_as(iqflow, gpu, tmp_path):
    """Runs on the samples as that card would. It gives the report, messages and launches."""

    def run(card, x, *arguments, status=0):
        x.astype(np.complex64).tofile(tmp_path / "x.cf32")
        log, report = tmp_path / "launches", tmp_path / "r.json"
        env = os.environ | {"IQFLOW_GPU_LIMITS": card, "IQFLOW_LAUNCH_LOG": str(log)}
        flags = ["--rate=1M", "--device=cuda", "--overwrite", "--guard", "--report", report]
        result = iqflow("run", "x.cf32", *arguments, *flags, status=status, env=env, cwd=tmp_path)
        result.report = json.loads(report.read_text()) if status == 0 else None
        result.launches = Counter(line.split()[0] for line in log.read_text().splitlines())
        return result

    return run


def test_cuda_finds_the_tensor_cores_that_ampere_and_later_have(run_as, gpu, rng):
    if gpu["capability"] < 80:
        pytest.skip("a Turing card may lack them")
    assert run_as("", noise(rng, 4096), "classify").report["stages"][-1]["unit"] == "tensor-fp16"


def test_cuda_without_tensor_cores(run_as, rng):
    report = run_as("t2000", noise(rng, 4096), "classify").report
    assert report["stages"][-1]["unit"] == "fp32"
    assert report["device"]["memory_bytes"] <= 4 << 30
    assert report["device"]["ceilings"]["fp16_gflops"] is None
    for chain in ("classify precision=tf32", "detect | classify precision=tf32"):
        assert "tf32 is not supported" in run_as("t2000", noise(rng, 9), chain, status=2).stderr


def test_cuda_runs_tf32_or_refuses_it(iqflow, gpu, rng, tmp_path):
    """Which of them depends on the code that the card was given, as well as on the card."""
    noise(rng, 100_000).astype(np.complex64).tofile(tmp_path / "x.cf32")
    flags = ["detect | classify precision=tf32", "--rate=1M", "--device=cuda"]
    iqflow("run", tmp_path / "x.cf32", *flags, status=2 * (gpu["ceilings"]["tf32_gflops"] is None))


@pytest.mark.parametrize("card", ["t2000-wsl2", "orin"])
def test_cuda_with_other_host_memory(run_as, rng, tmp_path, card):
    x = noise(rng, 300_000)
    result = run_as(card, x, "magnitude", "-o", "y.npy")
    assert_close(read_samples(tmp_path / "y.npy")[0], abs(x))
    assert ("could not be pinned" in result.stderr) == (card == "t2000-wsl2")
    assert (result.report["run"]["upload_bytes"] == 0) == (card == "orin")
    assert result.report["device"]["ceilings"]["upload_gbs"] > 0


def test_cuda_takes_a_long_filter_in_parts(run_as, rng, tmp_path):
    x, taps = noise(rng, 3_000_001), rng.standard_normal(1 << 16)
    np.save(tmp_path / "h.npy", taps)
    result = run_as("t2000", x, "fir taps=h.npy method=direct", "-o", "y.npy")
    assert sum(result.launches.values()) > 1
    assert_close(read_samples(tmp_path / "y.npy")[0], signal.oaconvolve(x, taps)[: len(x)])


def test_cuda_takes_a_long_template_in_parts(run_as, rng, tmp_path):
    x, template, places = noise(rng, 2_000_000), noise(rng, 1 << 16), [7, 900_001, 1_900_000]
    for place in places:
        x[place : place + len(template)] += template
    np.save(tmp_path / "t.npy", template)
    result = run_as("t2000", x, "correlate template=t.npy threshold=0.3", "-o", "e.jsonl")
    assert result.launches["correlate_screened"] > 3
    assert [event["sample"] for event in read_events(tmp_path / "e.jsonl")] == places
