"""The benchmark: its records, the roofline's picture, and a pipeline's bound on another machine."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import ROOT
from PIL import Image
from scipy.ndimage import binary_dilation

NAMED = {
    "spectrum",
    "ddc",
    "fir63",
    "fir1025",
    "channelize",
    "acquire",
    "classify",
    "survey",
    "ft8",
}
LAPTOP = {"memory_gbs": 100, "upload_gbs": 10, "fp32_gflops": 2000, "tf32_gflops": None}


def stage(name, unit, flops, size, ms):
    return {"id": name, "unit": unit, "flops": flops, "bytes": size, "time_ms": {"total": ms}}


@pytest.fixture
def report():
    ceilings = {"memory_gbs": 3000, "upload_gbs": 50, "fp32_gflops": 6e4, "fp16_gflops": 8e5}
    run = {"samples": 10**9, "samples_per_s": 8e9, "realtime_factor": 800, "input_bytes": 4e9}
    return {
        "device": {"name": "Large <card>", "ceilings": ceilings},
        "run": run | {"output_bytes": 1e6},
        "stages": [
            stage("ddc", "fp32", 4e10, 5e9, 3),
            stage("idle", "fp32", 0, 0, 0),
            stage("classify", "tensor-fp16", 3e11, 1e9, 2),
        ],
    }


@pytest.fixture
def study(iqflow, tmp_path):
    def run(report, *flags, ceilings=None, status=0):
        (tmp_path / "r.json").write_text(json.dumps(report))
        (tmp_path / "c.json").write_text(json.dumps(ceilings), "utf-8-sig")
        other = ["--ceilings", tmp_path / "c.json"] if ceilings is not None else []
        return iqflow("bench", "--report", tmp_path / "r.json", *other, *flags, status=status)

    return run


def test_the_list_describes_workloads_without_timing_them(iqflow):
    workloads = json.loads(iqflow("bench", "--list", "--json").stdout)
    assert {w["name"] for w in workloads} >= NAMED
    assert [line.split(maxsplit=2) for line in iqflow("bench", "--list").stdout.splitlines()] == [
        [w["name"], w["format"], w["chain"]] for w in workloads
    ]
    (long_filter,) = json.loads(iqflow("bench", "--list", "fir1025", "--json").stdout)
    assert (long_filter["coefficients"], long_filter["coefficient_option"]) == (1025, "taps")
    assert "takes no --device" in iqflow("bench", "--list", "--device=cpu", status=2).stderr


@pytest.mark.lengthy
def test_every_workload_computes_its_formula(iqflow, device, devices):
    results = json.loads(iqflow("bench", "--json", "--device", device, "--samples=70k").stdout)
    assert {r["workload"] for r in results} >= NAMED
    for result in results:
        assert result["device"].startswith(device)
        assert min(result[k] for k in ("resident_per_s", "end_to_end_per_s", "roof_fraction")) > 0
        assert result["threads"] >= 1
        is_half = result["stage"]["kernel"].endswith("fp16")
        # The survey's error is that of its signals' centres, where a bin is 4e-3 of their spread.
        is_rough = is_half or result["workload"] in ("survey", "ft8")
        assert 0 < result["error"] < (5e-3 if is_rough else 1e-5), result["workload"]

    by_name = {result["workload"]: result for result in results}
    search = by_name["acquire"]
    assert search["end_to_end_per_s"] * search["streaming_s"] == pytest.approx(32 * 41 * 10 * 4096)
    ceilings = devices[-1 if device == "cpu" else 0]["ceilings"]
    precisions = by_name["classify"]["precisions"]
    assert [p["precision"] for p in precisions] == ["fp32", "tf32", "fp16"]
    for p, most_error in zip(precisions, [1e-5, 5e-3, 5e-3], strict=True):
        assert p["supported"] == (ceilings[p["precision"] + "_gflops"] is not None)
        assert 0 < p["error"] < most_error if p["supported"] else p["resident_per_s"] is None


@pytest.mark.lengthy
def test_a_missing_unit_is_named(iqflow):
    table = iqflow("bench", "classify", "--device=cpu", "--samples=70k").stdout
    assert [line.split()[1] for line in table.splitlines() if "not supported" in line] == [
        "tf32",
        "fp16",
    ]


@pytest.mark.lengthy
def test_the_file_benchmark_runs_with_a_subscriber(device):
    command = [sys.executable, "-m", "bench.from_file", f"--device={device}", "--gib=0.1"]
    found = json.loads(subprocess.check_output([*command, "--pairs=5"], cwd=ROOT))
    assert found["range_gbs"][0] <= found["median_gbs"] <= found["range_gbs"][1]
    assert (found["of_upload"] is None) == (device == "cpu")
    assert found["records_a_run"] > 0


@pytest.mark.lengthy
def test_the_radar_benchmark_finds_its_target(program, device):
    command = [sys.executable, "-m", "bench.radar", f"--iqflow={program}", f"--device={device}"]
    found = json.loads(subprocess.check_output([*command, "--seconds=1", "--runs=1"], cwd=ROOT))
    assert found["found_the_target_alone"]
    assert {"cancel", "ambiguity", "cfar"} <= set(found["stage_ms"])


def test_it_compares_one_thread_with_all(iqflow, tmp_path):
    flags = ["--threads=3", "--samples=70k", "--json", "--roofline", tmp_path / "a.svg"]
    (tmp_path / "b.json").write_text(iqflow("bench", "ddc", *flags).stdout)
    results = json.loads((tmp_path / "b.json").read_text())
    assert [r["threads"] for r in results if r["device"] == "cpu"] == [3, 1]
    iqflow("bench", "--report", tmp_path / "b.json", "--roofline", tmp_path / "b.svg")
    paths = [
        [p.get("d") for p in ElementTree.parse(tmp_path / n).iter()] for n in ("a.svg", "b.svg")
    ]
    assert paths[0] == paths[1]


def test_cuda_and_the_cpu_take_equally_long_at_the_crossover(iqflow, gpu):
    card, cpu = json.loads(iqflow("bench", "acquire", "--threads=1", "--json").stdout)
    n = card["crossover_samples"]
    seconds = [r["startup_s"] + n * r["streaming_s"] / r["samples"] for r in (card, cpu)]
    assert seconds[0] == pytest.approx(seconds[1], rel=1e-3)


@pytest.mark.parametrize(
    "saved",
    [LAPTOP, {"device": {"ceilings": LAPTOP}}, [{"name": "Small", "ceilings": LAPTOP}, {}]],
    ids=["cache", "report", "devices"],
)
def test_the_bound_on_another_machine(study, report, saved):
    """ddc needs 50 ms of memory, classify 150 ms of FP32, and the input 400 ms of upload."""
    bound = json.loads(study(report, "--json", ceilings=saved).stdout)
    assert [(s["id"], s["unit"], s["bound"], s["most_per_s"]) for s in bound["stages"]] == [
        ("ddc", "fp32", "memory", pytest.approx(1e9 / 0.05)),
        ("classify", "fp32", "compute", pytest.approx(1e9 / 0.15)),
    ]
    assert bound["most_resident_per_s"] == pytest.approx(5e9)
    assert (bound["most_per_s"], bound["most_realtime_factor"]) == pytest.approx((2.5e9, 250))
    assert bound["bottleneck"] == "upload"


@pytest.mark.parametrize(
    ("fp64_gflops", "bound", "seconds"),
    [(50, "fp64", 0.2), (1000, "memory", 0.05), (None, "memory", 0.05)],
)
def test_fp64_sets_the_roof_where_it_takes_longest(study, report, fp64_gflops, bound, seconds):
    report["stages"][0]["fp64_flops"] = 1e10
    found = json.loads(
        study(report, "--json", ceilings=LAPTOP | {"fp64_gflops": fp64_gflops}).stdout
    )
    ddc = found["stages"][0]
    assert (ddc["bound"], ddc["most_per_s"]) == (bound, pytest.approx(1e9 / seconds))


def test_large_results_wait_for_the_download(study, report):
    report["run"]["output_bytes"] = 2e10
    assert "500 MS/s, 50 times real time, held by download" in study(report, ceilings=LAPTOP).stdout


def test_a_cpu_has_no_upload_to_wait_for(study, report):
    assert "at most 5.00 GS/s, 500 times real time, held by classify" in (
        study(report, ceilings=LAPTOP | {"upload_gbs": None}).stdout
    )


def test_a_real_report_is_bounded_by_its_own_roofs(iqflow, study, tmp_path):
    np.ones(50_000, np.complex64).tofile(tmp_path / "x.cf32")
    flags = [
        "--rate=1M",
        "--device=cpu",
        "-o",
        tmp_path / "y.npy",
        "--report",
        tmp_path / "run.json",
    ]
    iqflow("run", tmp_path / "x.cf32", "ddc decim=64 | fft size=64", *flags)
    report = json.loads((tmp_path / "run.json").read_text())
    assert (report["run"]["input_bytes"], report["run"]["energy_j"]) == (400_000, None)
    assert report["run"]["output_bytes"] == np.load(tmp_path / "y.npy").nbytes
    bound = json.loads(study(report, "--json").stdout)
    assert [s["measured_per_s"] / s["most_per_s"] for s in bound["stages"]] == pytest.approx(
        [s["roof_fraction"] for s in report["stages"]]
    )


def test_a_faster_stage_is_drawn_higher(study, report, tmp_path):
    def dot():
        study(report, "--roofline", tmp_path / "r.png", "--overwrite")
        pixels = np.asarray(Image.open(tmp_path / "r.png").convert("RGB"))
        inked = (pixels == (0xC2, 0x50, 0x0A)).all(2)
        return np.argwhere(
            np.lib.stride_tricks.sliding_window_view(inked, (5, 5)).all((2, 3))
        ).mean(0)

    places = []
    for ms in (8, 4, 2):
        report["stages"][2]["time_ms"]["total"] = ms
        places.append(dot())
    first, second = np.diff(places, axis=0)
    assert first[0] < -20
    assert first == pytest.approx(second, abs=1)  # the axis is logarithmic
    assert first[1] == pytest.approx(0, abs=1)


def test_the_slope_runs_through_no_label(study, report, tmp_path):
    report["stages"] = [stage(f"near the roof {i}", "fp32", 2e9 * i, 2e9, 1) for i in range(1, 9)]
    study(report, "--roofline", tmp_path / "r.png")
    pixels = np.asarray(Image.open(tmp_path / "r.png").convert("RGB"))
    roof, text = (pixels == (0x1F, 0x5F, 0xA8)).all(2), pixels.max(2) < 0x70
    assert roof.any()
    assert text.any()
    assert not (binary_dilation(text) & roof).any()


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda r: r.pop("device"), "the report: it has no ceilings"),
        (lambda r: r.pop("stages"), "no stage that did any work"),
        (lambda r: r.pop("run"), "no run with samples"),
        (lambda r: r["stages"][0].update(unit="fp8"), "stage 'ddc' lacks a valid unit"),
        (lambda r: r["stages"][0].update(flops=-1), "stage 'ddc' lacks"),
        (lambda r: r["stages"].extend(r["stages"] * 200), "over 256 stages"),
    ],
)
def test_a_damaged_report_is_refused(study, report, edit, cause):
    edit(report)
    assert cause in study(report, status=2).stderr


def test_other_refusals(iqflow, study, report, tmp_path):
    assert "the ceilings: it has no" in study(report, ceilings={}, status=2).stderr
    assert "times nothing" in study(report, "ddc", status=2).stderr
    assert "needs --report" in iqflow("bench", "--ceilings=c.json", status=2).stderr
    assert ".svg or .png" in iqflow("bench", "--roofline=r.pdf", status=2).stderr
    (tmp_path / "kept.svg").write_text("kept")
    assert "--overwrite" in iqflow("bench", "--roofline", tmp_path / "kept.svg", status=2).stderr
    assert (
        "line 1 is not JSON" in iqflow("bench", "--report", tmp_path / "kept.svg", status=2).stderr
    )
    assert (tmp_path / "kept.svg").read_text() == "kept"
