"""The training code: the generator, the extraction, the file and a user's own model."""

import json
import sys
import tarfile

import numpy as np
import pytest
import reference
import reference_survey
from conftest import BUILD, ROOT
from recordings import chunk, core, fmt, riff, write_sigmf
from safetensors.numpy import load_file
from samples import noise, read_clips, read_events, read_table
from viewer_client import Server

torch = pytest.importorskip("torch", reason="the training code needs models/train/requirements.txt")
pytest.importorskip("sigmf", reason="the training code needs models/train/requirements.txt")

from models.train import cli, recordings, views  # noqa: E402
from models.train.__main__ import main  # noqa: E402
from models.train.draws import Draws  # noqa: E402
from models.train.event_network import EventNetwork  # noqa: E402
from models.train.events import Conditions, draw_events  # noqa: E402
from models.train.export import export  # noqa: E402
from models.train.extraction import extract, extract_rows  # noqa: E402
from models.train.families import choose_families  # noqa: E402
from models.train.fit_detect import gather_lessons  # noqa: E402
from models.train.frames import draw_frames  # noqa: E402
from models.train.lessons import EventLesson, generated_batches  # noqa: E402
from models.train.model_file import ModelFile  # noqa: E402
from models.train.modulations import FAMILIES, LABELS, MODULATIONS  # noqa: E402
from models.train.network import Network  # noqa: E402
from models.train.recordings import cut, read_examples  # noqa: E402
from models.train.shapes import FRAME, VOTES, normalise  # noqa: E402
from models.train.training import train  # noqa: E402

CPU = torch.device("cpu")


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.float16, 3e-3)])
def test_exported_file_reproduces_the_network(tmp_path, dtype, tolerance):
    frames = draw_frames(Draws(1, CPU), 16, Conditions((10, 30))).samples
    torch.manual_seed(1)
    network = Network(len(LABELS)).requires_grad_(False)
    # A new batch norm is the identity, which would hide a wrong fold.
    for block in network.blocks:
        block.norm.weight.uniform_(0.5, 1.5)
        block.norm.bias.uniform_(-0.5, 0.5)
        block.norm.momentum = 1.0
    network(frames)
    expected = network.eval()(frames).numpy()

    path = tmp_path / "model.safetensors"
    export(network, FAMILIES, path, {}, dtype)
    limit = tolerance * np.abs(expected).max()
    assert np.abs(reference.logits(path, frames.numpy()) - expected).max() < limit
    loaded = ModelFile(path, CPU, torch.float32).logits(0.01 * frames)
    assert np.abs(loaded.numpy() - expected).max() < limit


def test_the_stage_runs_the_event_network_as_pytorch_does(batch, device, tmp_path):
    torch.manual_seed(2)
    network, event_network = Network(len(LABELS)), EventNetwork(len(LABELS))
    for module in (network, event_network):
        module.eval().requires_grad_(False)
        module.output.weight *= 10  # so that the shares are far from equal
    for block in event_network.spectrogram.blocks + event_network.traces.blocks:
        block.norm.weight.uniform_(1, 3)
        block.norm.running_mean.uniform_(-0.2, 0.2)
    model = tmp_path / "m"
    export(network, {k: k for k in LABELS}, model, {}, torch.float32, event_network)
    signals = [
        {"type": "qpsk", "offset": -2e5, "symbol_rate": 50e3, "snr": 20},
        {"type": "ook", "offset": 1e5, "symbol_rate": 4e3, "snr": 25},
        {"type": "2fsk", "offset": 3e5, "symbol_rate": 9e3, "snr": 20, "duration": 0.01},
    ]
    scene = tmp_path / "s.yaml"
    scene.write_text(json.dumps({"rate": 1e6, "duration": 0.13, "signals": signals}))
    chain = f"detect | classify model={model} precision=fp32 threshold=0 | clip longest=1M"
    batch("run", f"scene:{scene}", chain, "--device", device, "-o", tmp_path / "c.sigmf")

    loaded, clips = ModelFile(model, CPU, torch.float32), read_clips(tmp_path / "c.sigmf")
    assert len(clips) >= len(signals)
    for meta, clip in clips:
        frames, *extent = reference_survey.signal_of(meta, clip)
        counts, extent = torch.tensor([len(frames)]), torch.tensor(extent)[:, None]
        frames = torch.from_numpy(reference_survey.in_places(frames).astype(np.complex64))
        votes = views.votes(network(normalise(frames))[None], counts)
        together = normalise(frames.view(1, -1)).view(1, VOTES, FRAME)
        logits = event_network(together, votes, views.extent(*extent))
        assert (loaded.event_logits(frames[None], counts, *extent) - logits).abs().max() < 1e-3
        shares, (note,) = logits[0].softmax(0), meta["annotations"]
        shares[LABELS.index("unknown")] = 0
        assert note["core:label"] == LABELS[int(shares.argmax())]
        assert note["iqflow:confidence"] == pytest.approx(float(shares.max()), rel=1e-3)


@pytest.mark.parametrize("modulation", MODULATIONS[2:], ids=LABELS[2:])
def test_a_waveform_is_about_as_wide_as_asked(modulation):
    clean = modulation.waveform(Draws(2, CPU), torch.full((30, 1), 0.2))
    power = np.abs(np.fft.fftshift(np.fft.fft(clean.numpy() * np.hanning(clean.shape[1])), 1)) ** 2
    share = power.cumsum(1) / power.sum(1, keepdims=True)
    width = ((share >= 0.995).argmax(1) - (share >= 0.005).argmax(1) + 1) / clean.shape[1]
    assert 0.05 < np.median(width) < 0.35


def test_snr_is_measured_in_the_occupied_band():
    """A narrow signal leaves the band's edges to the noise, whose density they give."""
    events = draw_events(Draws(2, CPU), 300, Conditions((10, 10), 0, rough_share=0))
    frames = events.frames[np.isin(events.labels, [LABELS.index(k) for k in ("ofdm", "gmsk")])]
    power = np.abs(np.fft.fftshift(np.fft.fft(frames.numpy() * np.hanning(FRAME)), 2)) ** 2
    power = power.mean(1)
    density = np.minimum(power[:, 170:220].mean(1), power[:, -220:-170].mean(1))[:, None]
    is_narrow = power.max(1) > 6 * density[:, 0]
    signal, density = ((power - density) * (power > 3 * density))[is_narrow], density[is_narrow]
    share = signal.cumsum(1) / signal.sum(1, keepdims=True)
    bins = (share >= 0.995).argmax(1) - (share >= 0.005).argmax(1) + 1
    snr_db = 10 * np.log10(signal.sum(1) / (density[:, 0] * bins))
    assert np.median(snr_db[bins < 400]) == pytest.approx(10, abs=1)


@pytest.mark.parametrize("bandwidth", [1, 0.3, 0.101, 0.07, 0.0031])
def test_training_extracts_as_the_stages_do(bandwidth):
    """The conformance test holds both devices to the same formula."""
    x = noise(np.random.default_rng(1), 50_000)
    found = extract(torch.from_numpy(x.astype(np.complex64)), 777, -0.123, bandwidth, 300).numpy()
    expected = reference_survey.extract(x, 777, -0.123, 0.4 / bandwidth, 300)
    assert np.abs(found - expected).max() < 2e-5 * np.abs(expected).max()


@pytest.mark.parametrize("bandwidth", [0.4, 0.3, 0.101, 0.07, 0.02])
def test_the_generator_extracts_nearly_so(bandwidth):
    x, step = noise(np.random.default_rng(1), 16384), torch.tensor([[0.4 / bandwidth]])
    row, places = torch.from_numpy(x.astype(np.complex64))[None], 777 + step * torch.arange(300)
    found = extract_rows(row, step, places, torch.tensor(True))[0].numpy()
    expected = reference_survey.extract(x, 777, 0, 0.4 / bandwidth, 300)
    assert np.linalg.norm(found - expected) < 0.01 * np.linalg.norm(expected)


def test_frames_command_is_seeded(tmp_path):
    def write(name, seed):
        path = tmp_path / f"{name}.npy"
        main(["frames", "-o", str(path), "--seed", str(seed), "--count", "34", "--snr", "12", "14"])
        return np.load(path)

    first = write("first", 7)
    assert (first.dtype, first.shape) == (np.complex64, (34 * FRAME,))
    np.testing.assert_allclose(write("again", 7), first, atol=1e-4)
    assert np.abs(write("other", 8) - first).mean() > 0.1

    rows = read_table(tmp_path / "first.csv")
    assert {row["label"] for row in rows} >= {"noise", "ook", "2fsk", "ofdm"}
    assert all(12 <= float(row["snr_db"]) <= 14 for row in rows if row["label"] != "noise")


def test_a_training_step_moves_every_parameter():
    network = EventLesson(Network(len(LABELS)), EventNetwork(len(LABELS)))
    initial = {name: value.clone() for name, value in network.named_parameters()}
    assert len(list(train(network, generated_batches(Draws(4, CPU), 17), steps=1))) == 1
    for name, parameter in network.named_parameters():
        assert 0 < (parameter - initial[name]).abs().max() < 0.01, name


@pytest.mark.parametrize(("extracted_share", "least"), [(1, 0.85), (0, 0.8)])
def test_shipped_weights_suit_the_generator(extracted_share, least):
    """Of many frames, 92 % are right after extraction and 85 % without. Each limit is two to four
    standard errors of this sample lower."""
    model = ModelFile(reference.SHIPPED_MODEL, CPU, torch.float32)
    frames = draw_frames(Draws(5, CPU), 170, Conditions((10, 30), extracted_share, rough_share=0))
    assert model.labels == LABELS
    assert (model.logits(frames.samples).argmax(1) == frames.labels).float().mean() >= least
    assert LABELS[int(model.logits(torch.zeros_like(frames.samples[:1])).argmax())] == "noise"


def test_detects_networks_train(tmp_path):
    library, path = BUILD / "libiqflow_tile_steps.so", tmp_path / "d.safetensors"
    main(["fit-detect", "--bands=30", "--epochs=1", f"--library={library}", "-o", str(path)])
    trained, shipped = load_file(path), load_file(ROOT / "models/detect.safetensors")
    assert {k: v.shape for k, v in trained.items()} == {k: v.shape for k, v in shipped.items()}
    assert all(np.isfinite(values).all() and values.any() for values in trained.values())


def test_detects_shipped_weights_suit_the_generator():
    """It fails if what the networks read has changed since they were trained. Of many pairs, 6 %
    are joined or parted wrongly, and of many boxes 8 % are wrongly kept or dropped."""
    _, pairs = gather_lessons(BUILD / "libiqflow_tile_steps.so", 200, seed=99)
    weights, x = load_file(ROOT / "models/detect.safetensors"), pairs.views.double().numpy()
    for n in range(1, 5):
        x = x @ weights[f"pair{n}.weight"].T + weights[f"pair{n}.bias"]
        x = np.maximum(x, 0) if n < 4 else x
    is_wrong, counts = (x > 0) != (pairs.answers > 0.5).numpy(), (pairs.weights >= 1).numpy()
    assert max((is_wrong & counts).sum(0) / counts.sum(0)) < 0.12


def write_band(path, seed):
    """The shipped model calls both of the signals below the centre 2fsk."""
    bursts = {"type": "2fsk", "snr": 20, "duration": 0.03, "period": 0.05}
    signals = [
        bursts | {"offset": -1e5, "index": 1, "symbol_rate": 20e3},
        bursts | {"offset": -3e5, "index": 2, "symbol_rate": 5e3, "start": 0.01},
        bursts | {"offset": 2e5, "type": "qpsk", "symbol_rate": 50e3},
    ]
    scene = {"rate": 1e6, "duration": 0.5, "freq": 433e6, "seed": seed, "signals": signals}
    path.write_text(json.dumps(scene))
    return path


def correct_labels(folder):
    for path in folder.rglob("*.sigmf-meta"):
        meta = json.loads(path.read_text())
        for note in meta["annotations"]:
            offset = note["iqflow:offset_hz"]
            note["core:label"] = "" if offset > 0 else "meter" if offset > -2e5 else "pager"
        path.write_text(json.dumps(meta))


def clips_of_band(batch, folder):
    scene = write_band(folder / "s.yaml", 0)
    batch("run", f"scene:{scene}", "detect | classify | clip", "-o", folder / "c.sigmf")
    with tarfile.open(folder / "c.sigmf") as archive:
        archive.extractall(folder / "own", filter="data")
    return folder / "own"


def survey_of_another_band(batch, folder):
    scene, events = write_band(folder / "new.yaml", 1), folder / "e.jsonl"
    batch("run", f"scene:{scene}", f"detect | classify model={folder / 'm'}", "-o", events)
    return sorted(
        (round(e["offset_hz"] / 1e5), e["label"], e["family"]) for e in read_events(events)
    )


def test_examples_are_cut_as_the_stage_cuts_them(batch, tmp_path):
    """A clip, and its annotation on the whole recording, both give the stage's confidence."""
    examples = read_examples(clips_of_band(batch, tmp_path))
    notes = [json.loads(e.path.read_text())["annotations"][0] for e in examples]
    whole = tmp_path / "whole/a.sigmf-meta"
    whole.parent.mkdir()
    batch("generate", tmp_path / "s.yaml", "-o", whole)
    model, draws = ModelFile(reference.SHIPPED_MODEL, CPU, torch.float32), Draws(1, CPU)
    for example, note in list(zip(examples, notes, strict=True))[:3]:
        signal = cut(example, draws)
        shares = model.event_logits(*signal)[0].softmax(0)
        assert LABELS[int(shares.argmax())] == note["core:label"]
        assert float(shares.max()) == pytest.approx(note["iqflow:confidence"], abs=1e-3)

        span = core(
            sample_start=note["iqflow:sample"], sample_count=round(1e6 * note["iqflow:duration_s"])
        )
        whole.write_text(json.dumps(json.loads(whole.read_text()) | {"annotations": [note | span]}))
        again = cut(*read_examples(whole.parent), draws)
        for found, expected in zip(again[1:], signal[1:], strict=True):
            assert float(found) == pytest.approx(float(expected), rel=1e-3)
        first, expected = again.frames[0, 0], signal.frames[0, 0]
        assert torch.vdot(first, expected).abs() > 0.99 * first.norm() * expected.norm()


def test_corrected_clips_add_labels_to_the_shipped_ones(batch, capsys, tmp_path):
    correct_labels(own := clips_of_band(batch, tmp_path))
    flags = ["--family=meter=fsk", "--rehearse=256", "--steps=150"]
    main(["adapt", str(own), "-o", str(tmp_path / "m"), *flags])
    printed = capsys.readouterr()
    assert json.loads(printed.out) == {
        "held_out_accuracy": {"meter": 1, "pager": 1},
        "held_out_examples": {"meter": 2, "pager": 2},
        "training_examples": {"meter": 8, "pager": 8},
    }
    assert "meter fsk 8 2 2 100 %" in " ".join(printed.err.split())
    assert "--family pager=FAMILY" in printed.err
    expected = [(-3, "pager", "pager"), (-1, "meter", "fsk"), (2, "qpsk", "psk")]
    assert survey_of_another_band(batch, tmp_path) == sorted(10 * expected)

    signals = draw_events(Draws(9, CPU), 150, Conditions((10, 30)))[:4]
    old, new = (ModelFile(p, CPU, torch.float32) for p in (reference.SHIPPED_MODEL, tmp_path / "m"))
    assert new.labels == (*LABELS, "meter", "pager")
    is_kept = new.event_logits(*signals).argmax(1) == old.event_logits(*signals).argmax(1)
    assert is_kept.float().mean() > 0.95


def test_annotated_recordings_give_a_model_of_their_labels_alone(batch, tmp_path):
    (own := tmp_path / "own").mkdir()
    batch("generate", write_band(tmp_path / "s.yaml", 0), "-o", own / "a.sigmf-meta")
    correct_labels(own)
    main(["adapt", str(own), "-o", str(tmp_path / "m"), "--replace-labels", "--steps=100"])
    assert ModelFile(tmp_path / "m", CPU, torch.float32).labels == ("meter", "pager")
    expected = [(-3, "pager", "fsk"), (-1, "meter", "fsk")]
    assert survey_of_another_band(batch, tmp_path)[:20] == sorted(10 * expected)


def note_of(label, family, is_classified=True):
    guess = {"iqflow:confidence": 0.9} if is_classified else {}
    return core(sample_start=0, label=label) | {"iqflow:family": family} | guess


@pytest.mark.parametrize(
    ("note", "given", "family", "is_told"),
    [
        (note_of("2fsk", "ook"), {}, "fsk", False),
        (note_of("2fsk", "ook", is_classified=False), {}, "fsk", False),
        (note_of("bell", "psk"), {}, "bell", True),
        (note_of("bell", "unknown"), {}, "bell", True),
        (note_of("bell", "psk"), {"bell": "ook"}, "ook", False),
        (note_of("bell", "sensor"), {}, "sensor", True),
        (note_of("bell", "ook", is_classified=False), {}, "ook", True),
    ],
)
def test_a_stale_family_never_wins_in_silence(tmp_path, note, given, family, is_told):
    write_sigmf(tmp_path, annotations=[note])
    told = []
    assert choose_families(read_examples(tmp_path), given, told.append) == {
        note["core:label"]: family
    }
    assert bool(told) == is_told


def test_without_pytorch_the_command_says_what_to_install(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(SystemExit, match="2"):
        cli.main(["folder", "-o", "m"])
    assert "no torch. Install iqflow[train]" in capsys.readouterr().err


ONE = core(sample_start=0, label="a")


@pytest.mark.parametrize(
    ("notes", "flags", "cause"),
    [
        ([ONE], ["--replace-labels"], "two core:label values or more"),
        ([ONE], ["--family=b=ook"], "the folder's labels are ['a']"),
        ([ONE], ["--family=ook"], "is not LABEL=FAMILY"),
        ([ONE], ["-o", "absent/m"], "a folder that exists"),
        ([note_of("cw", "ook")], ["--family=cw=fsk"], "keeps its family, ook"),
        ([note_of("a", "x"), note_of("a", "y")], [], "the families ['x', 'y']"),
        ([core(sample_start=0)], [], "none of its annotations has a core:label"),
        ([core(sample_start=0, label=7)], [], "must be text"),
        ([core(sample_start=5000, label="a")], [], "annotation 1: it has no samples"),
        ([ONE | core(freq_lower_edge=9e6, freq_upper_edge=1e7)], [], "its edges"),
        ([ONE | core(freq_lower_edge="n/a", freq_upper_edge=1)], [], "must be a number"),
        (None, [], "holds no .sigmf-meta file"),
    ],
)
def test_a_folder_that_cannot_be_learnt_from(capsys, tmp_path, notes, flags, cause):
    if notes:
        write_sigmf(tmp_path, annotations=notes)
    with pytest.raises(SystemExit, match="2"):
        main(["adapt", str(tmp_path), "-o", str(tmp_path / "m"), *flags])
    assert cause in capsys.readouterr().err


def test_labels_from_the_viewer_lead_to_the_same_samples_in_a_wav_file(start, tmp_path, rng):
    codes = rng.integers(-9000, 9000, (40_000, 2), "<i2")
    change = {"time_s": 0.3, "duration_s": 0.2, "offset_hz": 5e3, "bandwidth_hz": 8e3, "label": "x"}
    found = []
    for name, data in ("x.cs16", codes), ("x.wav", riff(fmt(rate=48_000), chunk(b"data", codes))):
        folder = tmp_path / name
        folder.mkdir()
        (folder / name).write_bytes(data)
        view = Server(start("view", folder / name, "--rate=48k", "--listen=127.0.0.1:0"))
        view.post("/save-labels", version="", changes=[change])
        (example,) = recordings.read_examples(folder)
        assert (example.start, example.length) == (14_400, 9600)
        found.append(recordings._open(example.path).read_samples(example.start, example.length))
    np.testing.assert_array_equal(found, [(codes[14_400:24_000] / 32768).view(complex)[:, 0]] * 2)
