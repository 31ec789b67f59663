"""What ships beside the program works as it stands: configs, examples and docs."""

import json
import re
from collections import Counter

import numpy as np
import pytest
from conftest import ROOT
from PIL import Image
from samples import read_events, read_table

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_demo(batch, device, tmp_path):
    flags = ["--device", device, "--out-dir", tmp_path, "--duration=0.4"]
    batch("run", "-c", ROOT / "configs/demo.yaml", *flags)
    assert [e["sample"] for e in read_events(tmp_path / "preambles.jsonl")] == [240_000, 840_000]
    labels = Counter(
        (e["freq_hz"], e["label"]) for e in read_events(tmp_path / "modulations.jsonl")
    )
    assert labels == {(433.4e6, "qpsk"): 78, (434.2e6, "gmsk"): 78, (434.7e6, "ofdm"): 78}
    with Image.open(tmp_path / "waterfall.png") as picture:
        assert picture.width > 1000


def test_survey(batch, device, tmp_path):
    batch(
        "run",
        "-c",
        ROOT / "configs/survey.yaml",
        "--device",
        device,
        "--out-dir",
        tmp_path,
        "--duration=0.6",
    )
    signals = re.findall(r"type: (\w+)", (ROOT / "configs/survey-scene.yaml").read_text())
    rows = read_table(tmp_path / "signals.csv")
    assert {row["label"] for row in rows} == set(signals)


@pytest.mark.lengthy
def test_skim(batch, device, tmp_path):
    batch("run", "-c", ROOT / "configs/skim.yaml", "--device", device, "--out-dir", tmp_path)
    calls = Counter(row["call"] for row in read_table(tmp_path / "logs/skim-2026-03-01.csv"))
    assert calls >= Counter(K1ABC=4, G4XYZ=4, VK2ABC=3, DL1ABC=8, JA1XYZ=7, W9XYZ=1, ZL1ABC=1)
    logs = [(tmp_path / name).read_text() for name in ("ALL.TXT", "ALL_WSPR.TXT")]
    assert [log.count("\n") for log in logs] == [calls.total() - 2, 2]


# In kHz, as the widest of the three IARU regions has them.
BANDS = {"2200m": (135.7, 137.8), "630m": (472, 479), "160m": (1800, 2000), "80m": (3500, 4000)}
BANDS |= {"60m": (5250, 5450), "40m": (7000, 7300), "30m": (10_100, 10_150)}
BANDS |= {"20m": (14_000, 14_350), "17m": (18_068, 18_168), "15m": (21_000, 21_450)}
BANDS |= {"12m": (24_890, 24_990), "10m": (28_000, 29_700)}


def test_hf_bands_holds_both_edges_of_every_band(batch, device, tmp_path):
    edges_hz = 1000 * np.array(list(BANDS.values()))
    turns = np.arange(648_000) / 64.8e6  # every edge has whole cycles in these
    x = sum(1000 * np.cos(2 * np.pi * hz * turns) for hz in edges_hz.ravel())
    np.tile(np.rint(x).astype(np.int16), 4).tofile(tmp_path / "x.rs16")
    flags = [
        "--rate=64.8M",
        "--device",
        device,
        "--out-dir",
        tmp_path,
        "--report=" + str(tmp_path / "r.json"),
    ]
    batch("run", tmp_path / "x.rs16", "-c", ROOT / "configs/hf-bands.yaml", *flags)
    stages = json.loads((tmp_path / "r.json").read_text())["stages"]
    assert [stage["kernel"] for stage in stages] == ["bank"] * len(BANDS)
    for name, edges in zip(BANDS, edges_hz, strict=True):
        meta = json.loads((tmp_path / f"{name}.sigmf-meta").read_text())
        rate, centre = meta["global"]["core:sample_rate"], meta["captures"][0]["core:frequency"]
        y = np.fromfile(tmp_path / f"{name}.sigmf-data", np.complex64)[int(0.015 * rate) :]
        y = y[: int(0.02 * rate)]
        tones = np.exp(2j * np.pi * np.outer(np.arange(len(y)) / rate, edges - centre))
        amplitudes, residual = np.linalg.lstsq(tones, y, rcond=None)[:2]
        assert np.abs(amplitudes) == pytest.approx(500 / 32768, rel=1e-3), name
        assert np.sqrt(residual / len(y)) < 1e-5, name


@pytest.fixture
def study(batch, device, tmp_path):
    def run(name, duration, *inputs):
        flags = ["--device", device, "--out-dir", tmp_path, "--duration", duration]
        batch("run", *inputs, "-c", ROOT / f"configs/{name}.yaml", *flags)
        return read_table(next((tmp_path / "logs").glob("[a-z]*.csv")))

    return run


def test_beacons(study):
    heard = {r["beacon"]: r["snr2500_db"] and float(r["snr2500_db"]) for r in study("beacons", 60)}
    assert heard.pop("N0DX") == ""
    assert heard == pytest.approx({"N0CALL": 10, "N0CW": 0, "N0FSK": -5, "N0PI": -10}, abs=0.3)


def test_a_season(study):
    (row,) = study("beacons", 60, f"scene:{ROOT}/configs/season-scene.yaml")
    assert (row["beacon"], float(row["snr2500_db"])) == ("N0DX", pytest.approx(-20, abs=0.5))


def test_doppler(study, tmp_path):
    shifts = [float(row["shift_hz"]) for row in study("doppler", 600)]
    truth = 0.5 * np.sin(2 * np.pi * (np.arange(600) + 0.5) / 10_800)
    assert shifts == pytest.approx(truth, abs=0.012)
    assert len(list(tmp_path.glob("grape/*_FRQ_WWV10.csv"))) == 1
    assert (tmp_path / "dopplergram.png").stat().st_size > 10_000


def test_echoes(study):
    meteors = [row["utc"][14:19] for row in study("echoes", 100) if row["kind"] == "underdense"]
    assert [60 * int(time[:2]) + int(time[3:]) for time in meteors] == pytest.approx(
        [20, 65], abs=1
    )


@pytest.mark.lengthy
def test_each_stages_example_runs(iqflow, tmp_path):
    longer = {"echoes": ("echoes", 30), "skim": ("skim", 15)}
    for stage in json.loads(iqflow("stages", "--json").stdout):
        is_events = stage["gives"] == "events"
        output = tmp_path / (stage["name"] + (".csv" if is_events else ".npy"))
        name, seconds = longer.get(stage["name"], ("demo", 0.11))
        scene = [f"scene:configs/{name}-scene.yaml", f"--duration={seconds}", "--device=cpu"]
        iqflow("run", *scene, stage["example"], "-o", output, cwd=ROOT)
        assert len(output.read_text().splitlines()[1:] if is_events else np.load(output)) > 0


def test_the_stage_reference_is_current(iqflow):
    """To renew it: build/iqflow stages --markdown > docs/stages.md"""
    assert iqflow("stages", "--markdown").stdout == (ROOT / "docs/stages.md").read_text()


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors_of(page):
    """As GitHub derives them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_in_the_docs_lead_somewhere(page):
    broken = []
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(f"{name}#{anchor}")
    assert broken == []


def test_the_readme_leads_to_every_page():
    linked = re.findall(r"\]\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text())
    assert set(linked) == {page.name for page in ROOT.glob("docs/*.md")}


def test_the_readmes_speeds_are_those_of_the_performance_page():
    readme = (ROOT / "README.md").read_text()
    page = (ROOT / "docs/performance.md").read_text()
    rows = re.findall(r"^\| (`\w+`) \|.*\| ([\d.]+) G.*\| ([\d.]+) \|$", readme, re.M)
    assert rows
    for workload, speed, ratio in rows:
        assert re.search(rf"^\| {workload}[^|]*\| {re.escape(speed)} G \|", page, re.M)
        assert re.search(rf"^\| {workload} \|[^|]*\|[^|]*\| {re.escape(ratio)} \|", page, re.M)
