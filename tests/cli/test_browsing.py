"""The server of `iqflow view RECORDING`. test_browsing_page.py has its page."""

import base64
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from processes import wait_until
from recordings import chunk, core, fmt, riff, write_sigmf
from samples import encode, noise
from scipy import signal
from viewer_client import Server

RATE = 100_000
WHOLE = {"time_s": 0, "duration_s": 2, "offset_hz": 0, "bandwidth_hz": RATE}
PART = {"time_s": 0.5, "duration_s": 1, "offset_hz": 20e3, "bandwidth_hz": 4e3}
SOUND = {"mode": "usb", "offset_hz": 19e3, "width_hz": 2700}
PICTURE = {"rows": 50, "columns": 256, "hold": "max", "sharpness": 0}
N = np.arange(2 * RATE)
X = 0.01 * noise(np.random.default_rng(1), len(N)) + 0.1 * np.exp(2j * np.pi * 0.205 * N)
X[150_000:150_200] += 0.1 * np.exp(-2j * np.pi * 0.25 * N[:200])
CODES, EXACT = encode(X[None], "ci16")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "air").mkdir()
    return tmp_path / "air"


@pytest.fixture
def browse(start):
    return lambda *words: Server(start("view", *words, "--listen=127.0.0.1:0"))


@pytest.fixture
def view(browse, folder):
    CODES.tofile(folder / "it's <b>.cs16")
    return browse(folder / "it's <b>.cs16", f"--rate={RATE}", "--freq=7M")


def spectra(response):
    """The records, and their levels."""
    rows = [json.loads(line) for line in response.splitlines()]
    codes = [np.frombuffer(base64.b64decode(row["levels"]), "u1") for row in rows]
    return rows, np.array(
        [r["floor_db"] + r["step_db"] * c for r, c in zip(rows, codes, strict=True)]
    )


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def repeat(command, program, folder):
    environment = os.environ | {"PATH": f"{program.parent}:{os.environ['PATH']}"}
    subprocess.run(["bash", "-c", command], cwd=folder, env=environment, check=True)


def test_spectra_as_lines_of_json_are_welchs(iqflow, folder):
    path = write_sigmf(folder, CODES, [core(sample_start=0, frequency=7e6)], sample_rate=RATE)
    chain = "spectrum size=100 overlap=0 average=400"
    rows, levels = spectra(iqflow("run", path, chain, "-o", "-").stdout)
    welch = signal.welch(EXACT.reshape(5, -1), 1, "hann", 100, 0, None, False, False, "spectrum")
    expected = 10 * np.log10(np.fft.fftshift(welch[1], 1))
    assert abs(levels - expected).max() <= 0.51 * max(row["step_db"] for row in rows)
    assert [row["sample"] for row in rows] == list(range(0, 200_000, 40_000))
    assert [rows[1][key] for key in ("freq_hz", "first_bin_hz", "bin_hz")] == [7e6, -50e3, 1e3]


def test_the_overview_keeps_a_short_burst_and_a_zoom_has_finer_bins(view, program, tmp_path):
    answer = view.post("/spectra", **WHOLE, **PICTURE)
    rows, levels = spectra(answer.body)
    assert 40 < len(rows) <= 50
    row = rows[levels[:, 64].argmax()]
    assert row["time_s"] <= 1.5 < row["time_s"] + row["duration_s"]
    assert levels[:, 64].max() == pytest.approx(-20, abs=2)

    zoomed = view.post("/spectra", **PART, **PICTURE)
    rows, levels = spectra(zoomed.body)
    assert rows[0]["bin_hz"] < 40
    peak_hz = rows[9]["first_bin_hz"] + rows[9]["bin_hz"] * levels[9].argmax()
    assert peak_hz == pytest.approx(20_500, abs=rows[9]["bin_hz"] / 2)
    repeat(zoomed.command, program, tmp_path)
    assert (tmp_path / "view.png").stat().st_size > 5000


@pytest.mark.parametrize("kind", ["sigmf", "wav", "audio"])
def test_an_export_equals_its_command(view, program, folder, kind):
    before = contents(folder)
    answer = view.post("/save", **PART | SOUND if kind == "audio" else PART, kind=kind, name="a $b")
    saved = {name: data for name, data in contents(folder).items() if name not in before}
    assert len(saved) == 1 + (kind == "sigmf")
    for name in saved:
        (folder / name).unlink()
    repeat(answer.command, program, "/")
    assert contents(folder) == before | saved


def test_an_export_holds_the_selection(view, folder, open_sigmf):
    view.post("/save", **PART, kind="sigmf", name="cut")
    cut = open_sigmf(folder / "cut.sigmf-meta")
    y, rate = cut.read_samples(), cut.get_global_field("core:sample_rate")
    assert (len(y), rate, cut.get_captures()[0]["core:frequency"]) == (5000, 5000, 7_020_000)
    tone = np.mean(y[100:] * np.exp(-2j * np.pi * 500 / rate * np.arange(100, len(y))))
    assert abs(tone) == pytest.approx(0.1, rel=0.01)


def test_a_short_export_keeps_its_time_and_both_its_ends(view, folder):
    """The burst fills the first half of it."""
    part = {"time_s": 1.5, "duration_s": 0.004, "offset_hz": -25e3, "bandwidth_hz": 8e3}
    view.post("/save", **part, kind="sigmf", name="cut")
    y = np.fromfile(folder / "cut.sigmf-data", "c8")
    part["time_s"] = 1.498
    view.post("/save", **part, kind="sigmf", name="earlier")
    earlier = np.fromfile(folder / "earlier.sigmf-data", "c8")
    assert len(y) == len(earlier) == 400
    assert abs(np.r_[y[10:190], earlier[210:390]]) == pytest.approx(0.1, abs=0.015)
    assert abs(np.r_[y[210:390], earlier[10:190]]).max() < 0.015


def test_nothing_is_replaced_unasked_or_written_elsewhere(view, folder, tmp_path):
    (folder / "old.wav").write_text("mine")
    (folder / "half.sigmf-data").write_text("mine")
    (folder / "link.wav").symlink_to(tmp_path / "outside.wav")
    before = contents(tmp_path)
    view.post("/save", 409, **PART, kind="wav", name="old")
    view.post("/save", 409, **PART, kind="sigmf", name="half")
    view.post("/save", 403, **PART, kind="wav", name="link", overwrite=True)
    for name in "../up", str(tmp_path / "x"), "", ".x", "-x", "zmq:x", "{utc}", "a\nb", "x" * 999:
        view.post("/save", 400, **PART, kind="wav", name=name)
    assert contents(tmp_path) == before
    view.post("/save", **PART, kind="wav", name="old", overwrite=True)
    assert (folder / "old.wav").read_bytes().startswith(b"RIFF")


def test_the_recording_itself_is_never_replaced(browse, folder):
    view = browse(write_sigmf(folder, CODES, sample_rate=RATE))
    before = contents(folder)
    for name in "in", "in.labels":
        view.post("/save", 403, **PART, kind="sigmf", name=name, overwrite=True)
    assert contents(folder) == before


def test_a_stranger_reads_and_changes_nothing(view, folder):
    before = contents(folder)
    fields = PART | PICTURE | {"kind": "wav", "name": "x", "changes": [PART | {"label": "x"}]}
    for path in "/info", "/spectra", "/samples", "/audio", "/labels", "/save", "/save-labels":
        for headers in view.strangers():
            view.post(path, 403, headers, **fields)
        assert view.ask(path, **view.credentials).status == 404
    assert contents(folder) == before


def test_requests_are_bounded(view):
    for change in {"rows": 1e6}, {"columns": 0}, {"time_s": -1}, {"hold": "max | fir taps=x"}:
        assert (
            next(iter(change))
            in view.post("/spectra", 400, **PART | PICTURE | change).body.decode()
        )
    assert view.ask("/info", "POST", "[", **view.credentials).status == 400
    too_long = view.credentials | {"Content-Length": str(2**21)}
    assert view.ask("/info", "POST", **too_long).status == 413
    wait_until(lambda: view.ask("/info", "POST", "{}", **view.credentials).status == 429)


def children_of(process):
    tasks = Path(f"/proc/{process.pid}/task").glob("*/children")
    return " ".join(subprocess.getoutput(f"cat {task} 2>/dev/null") for task in tasks).split()


def test_runs_are_bounded_and_end_with_their_readers(browse, folder):
    with (folder / "long.cs16").open("wb") as file:
        file.truncate(10**10)
    view = browse(folder / "long.cs16", f"--rate={RATE}")
    request = WHOLE | SOUND | {"duration_s": 1e5}
    streams = [view.stream("/audio", **request) for _ in range(8)]
    view.post("/audio", 429, **request)
    for stream in streams[1:]:
        stream.close()
        stream.connection.close()
    wait_until(lambda: len(children_of(view.process)) == 1)
    view.process.terminate()
    assert view.process.wait(60) == 0
    streams[0].connection.close()


def labels_of(response):
    found = json.loads(response.body)
    return found, [(n["label"], *(n[key] for key in PART)) for n in found["annotations"]]


def test_labels_are_corrected_and_all_else_is_kept(browse, folder, open_sigmf):
    """The indices count from core:offset, and the second capture follows a gap and a retune."""
    captures = [
        core(sample_start=7, global_index=0, frequency=7e6) | {"my:gain": 0.1},
        core(sample_start=100_007, global_index=150_000, frequency=8e6),
    ]
    edges = core(freq_lower_edge=7_001_000, freq_upper_edge=7_003_000)
    notes = [
        core(sample_start=10_007, sample_count=500, label="fm", comment="née") | edges,
        core(sample_start=20_007, sample_count=500, label="wrong"),
        core(sample_start=190_007, sample_count=1000) | {"my:n": [2**62, 1 / 3]},
    ]
    extensions = [{"name": "my", "version": "1.0.0", "optional": True}]
    path = write_sigmf(
        folder, CODES, captures, notes, sample_rate=RATE, offset=7, extensions=extensions
    )
    original, view = json.loads(path.read_text()), browse(path)
    found, rows = labels_of(view.post("/labels"))
    assert rows == [
        ("fm", 0.1, 0.005, 2000, 2000),
        ("wrong", 0.2, 0.005, None, None),
        (None, 2.4, 0.01, None, None),
    ]
    added = PART | {"label": "<i>ssb", "time_s": 1.6, "duration_s": 0.1}
    changes = [{"index": 0, "label": "am"}, {"index": 1, "label": None}, added]
    request = {"version": found["version"], "changes": changes}
    view.post("/save-labels", 409, **request)
    _, rows = labels_of(view.post("/save-labels", **request, overwrite=True))
    assert rows[1] == ("<i>ssb", 1.6, 0.1, 20e3, 4e3)
    new = core(sample_start=110_007, sample_count=10_000, label="<i>ssb")
    new |= core(freq_lower_edge=8_018_000, freq_upper_edge=8_022_000)
    expected = original | {"annotations": [notes[0] | core(label="am"), new, notes[2]]}
    assert json.loads(path.read_text()) == expected
    assert (folder / "in.sigmf-data").read_bytes() == CODES.tobytes()
    open_sigmf(path)
    assert b"has changed" in view.post("/save-labels", 400, **request, overwrite=True).body
    assert json.loads(path.read_text()) == expected


def test_a_label_keeps_its_channel_and_can_be_moved(browse, folder, open_sigmf):
    notes = [core(sample_start=0, sample_count=9, comment="kept"), core(sample_start=10)]
    path = write_sigmf(
        folder, CODES, [core(sample_start=0)], notes, sample_rate=RATE, num_channels=2
    )
    view, part = browse(path), PART | {"duration_s": 0.1, "label": "x", "channel": 1}
    changes = [part | {"index": 0}, part | {"time_s": 0.25}]
    version = labels_of(view.post("/labels"))[0]["version"]
    found, _ = labels_of(
        view.post("/save-labels", version=version, changes=changes, overwrite=True)
    )
    rows = [(note["time_s"], note["channel"], note["comment"]) for note in found["annotations"]]
    assert rows == [(0.0001, None, None), (0.25, 1, None), (0.5, None, "kept")]
    assert open_sigmf(path).get_global_field("core:extensions")[0]["name"] == "iqflow"


def test_bad_labels_write_nothing(view, folder):
    before = contents(folder)
    good = PART | {"label": "x"}
    for bad in (
        {"index": 0},
        {"channel": 1},
        {"label": ""},
        {"label": 5},
        {"time_s": 2.5},
        {"bandwidth_hz": 0},
    ):
        view.post("/save-labels", 400, version="", changes=[good, good | bad])
    assert contents(folder) == before


@pytest.mark.parametrize("kind", ["bare", "wav", "elsewhere"])
def test_any_recording_gets_labels_that_adapt_can_read(browse, folder, tmp_path, open_sigmf, kind):
    path = folder / ("x.wav" if kind == "wav" else "x.cs16")
    path.write_bytes(riff(fmt(rate=RATE), chunk(b"data", CODES)) if kind == "wav" else CODES)
    out = tmp_path / "out" if kind == "elsewhere" else folder
    words = [path, f"--rate={RATE}", "--freq=7M", *["--out-dir", out] * (kind == "elsewhere")]
    browse(*words).post("/save-labels", version="", changes=[PART | {"label": "mine"}])
    assert labels_of(browse(*words).post("/labels"))[1] == [("mine", *PART.values())]
    labelled = open_sigmf(out / f"{path.name}.labels.sigmf-meta")
    (note,) = labelled.get_annotations()
    assert (note["core:sample_start"], note["core:freq_lower_edge"]) == (50_000, 7_018_000)
    if kind == "bare":
        np.testing.assert_allclose(labelled.read_samples(50_000, 9), EXACT[0, 50_000:50_009])
    else:
        assert labelled.get_global_field("iqflow:source")["input"] == [str(path)]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["x.cs16"], "give --rate"),
        (["none.cs16", "--rate=1M"], "No such file"),
        (["empty.cs16", "--rate=1M"], "empty"),
        (["soapy:driver=iqflowtest"], "iqflow run INPUT --view"),
        (["-"], "iqflow run INPUT --view"),
        (["x.cs16", "--rate=1M", "--loop"], "--loop"),
        (["ipc://x", "--rate=1M"], "--rate is for a recording"),
    ],
)
def test_refusals(iqflow, folder, words, cause):
    CODES.tofile(folder / "x.cs16")
    (folder / "empty.cs16").touch()
    assert cause in iqflow("view", *words, status=2, cwd=folder).stderr
