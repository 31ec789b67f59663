"""What ships beside the program works as it stands: configs, examples and docs."""

import json
import re
from collections import Counter

import numpy as np
import pytest
from conftest import ROOT
from PIL import Image
from samples import read_events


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


def test_each_stages_example_runs(iqflow, tmp_path):
    for stage in json.loads(iqflow("stages", "--json").stdout):
        is_events = stage["gives"] == "events"
        output = tmp_path / (stage["name"] + (".csv" if is_events else ".npy"))
        scene = ["scene:configs/demo-scene.yaml", "--duration=0.11", "--device=cpu"]
        iqflow("run", *scene, stage["example"], "-o", output, cwd=ROOT)
        assert len(output.read_text().splitlines()[1:] if is_events else np.load(output)) > 0


def test_the_stage_reference_is_current(iqflow):
    """To renew it: build/iqflow stages --markdown > docs/stages.md"""
    assert iqflow("stages", "--markdown").stdout == (ROOT / "docs/stages.md").read_text()


@pytest.mark.parametrize("page", ["README.md", *sorted(p.name for p in ROOT.glob("docs/*.md"))])
def test_links_in_the_docs_lead_somewhere(page):
    path = ROOT / page if page == "README.md" else ROOT / "docs" / page
    targets = re.findall(r"\]\((?!http)([^)#]+)", path.read_text())
    assert [target for target in targets if not (path.parent / target).exists()] == []
