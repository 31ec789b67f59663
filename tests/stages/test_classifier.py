"""The shipped model on signals from another generator than its own, and the model file's checks."""

import json

import numpy as np
import pytest
import reference
from samples import noise, read_events, rms, write_model

FRAME, FRAMES_EACH, RATE = 1024, 2, 100_000
LABELS = ["noise", "carrier", "ook", "am", "ssb", "fm", "2fsk", "4fsk", "gmsk"]
LABELS += ["bpsk", "qpsk", "8psk", "16qam", "64qam", "ofdm", "chirp"]


def draw_signal(rng, label):
    options = {"symbol_rate": RATE / rng.uniform(3.5 if label != "4fsk" else 5, 10)}
    if label == "carrier":
        options = {"bandwidth": RATE / 32}
    elif label in ("am", "ssb"):
        options = {"audio_high": rng.uniform(3000, 12_000)}
    elif label == "fm":
        options = {"deviation": rng.uniform(5000, 20_000)}
    elif label in ("ofdm", "chirp"):
        options = {"bandwidth": rng.uniform(30_000, 70_000)}
    return {"type": label, "snr": rng.uniform(10, 30), "offset": rng.uniform(-500, 500), **options}


@pytest.fixture(scope="module")
def labelled(batch, tmp_path_factory):
    """A recording of one signal after another at 10 to 30 dB SNR, and each frame's label."""
    folder, rng = tmp_path_factory.mktemp("labelled"), np.random.default_rng(1)
    labels, each_s = 16 * LABELS, FRAME * FRAMES_EACH / RATE
    signals = [
        draw_signal(rng, label) | {"start": i * each_s, "duration": each_s, "ramp": 0}
        for i, label in enumerate(labels)
        if label != "noise"
    ]
    scene = {"rate": RATE, "duration": len(labels) * each_s, "seed": 5, "signals": signals}
    (folder / "scene.yaml").write_text(json.dumps(scene))
    batch("generate", folder / "scene.yaml", "-o", folder / "frames.sigmf-meta")
    return folder / "frames.sigmf-meta", np.repeat(labels, FRAMES_EACH)


@pytest.fixture
def classify(batch, labelled, tmp_path):
    def run(device, precision):
        flags = ["--device", device, "-o", tmp_path / "e.jsonl", "--overwrite", "--guard"]
        batch("run", labelled[0], f"classify precision={precision}", *flags)
        return np.array([event["label"] for event in read_events(tmp_path / "e.jsonl")])

    return run


def test_accuracy(classify, labelled, device):
    assert np.mean(classify(device, "auto") == labelled[1]) >= 0.93


@pytest.mark.parametrize("precision", ["fp16", "tf32"])
def test_lower_precision_gives_the_same_labels(classify, gpu, precision):
    if precision == "tf32" and gpu["ceilings"]["tf32_gflops"] is None:
        pytest.skip("this GPU has no TF32")
    assert np.mean(classify("cuda", precision) == classify("cuda", "fp32")) >= 0.995


BOTH_GPUS = pytest.mark.parametrize(
    "limits", [[], ["--small-gpu", "--memory=2G"]], ids=["whole", "small"]
)


def check_precisions(batch, gpu, tmp_path, limits, rng, model, frame, count=41):
    """The layers in FP32 and TF32 take the same path on a small card, so there FP16 is enough."""
    n = np.arange(count * frame)
    x = (noise(rng, len(n)) + n / len(n) * np.exp(1e-5j * n**2)).astype(np.complex64)
    x.tofile(tmp_path / "x.cf32")
    flags = ["--rate=1k", "--device=cuda", "--guard", "-o", tmp_path / "e.jsonl", *limits]
    expected = [row[-1] for row in reference.classify(x[None].astype(complex), model)]
    errors = {"fp16": 5e-3} if limits else {"fp16": 5e-3, "tf32": 5e-3, "fp32": 1e-5}
    if gpu["ceilings"]["tf32_gflops"] is None:
        errors.pop("tf32", None)
    for precision, error in errors.items():
        chain = f"classify model={model} precision={precision}"
        batch("run", tmp_path / "x.cf32", chain, *flags, "--overwrite")
        found = [event["confidence"] for event in read_events(tmp_path / "e.jsonl")]
        assert rms(np.subtract(found, expected)) < error * rms(expected), precision


@BOTH_GPUS
@pytest.mark.parametrize(
    ("frame", "widths"),
    [
        (1024, None),
        (37, (16, 48, 32)),
        (333, (80, 16, 5)),
        (200, (12, 20, 100)),
        (900, (5, 16, 16)),
        (9000, (64, 32, 16)),
    ],
)
def test_any_widths_on_cuda_agree_with_float64(batch, gpu, tmp_path, limits, frame, widths):
    """These fuse all of the convolutions, some, or none for their widths or their length."""
    rng = np.random.default_rng(frame)
    model = write_model(tmp_path / "m", rng, frame, widths) if widths else reference.SHIPPED_MODEL
    check_precisions(batch, gpu, tmp_path, limits, rng, model, frame)


@BOTH_GPUS
@pytest.mark.parametrize(("frame", "widths"), [(250, (32, 96, 16)), (1100, (48, 64, 48))])
@pytest.mark.parametrize(
    ("taps", "stride", "dilation"),
    [
        *[(2, 1, 1), (7, 1, 1), (9, 1, 1), (5, 2, 1), (8, 3, 1), (2, 5, 1)],
        *[(7, 1, 2), (9, 3, 2), (5, 2, 2), (6, 4, 2), (3, 2, 4)],
    ],
)
def test_any_geometry_on_cuda_agrees_with_float64(
    batch, gpu, tmp_path, limits, frame, widths, taps, stride, dilation
):
    """The kernel links taps into chains, whose lengths depend on all three."""
    rng = np.random.default_rng([taps, stride, dilation])

    def reshape(tensors, metadata):
        weight = 2 * rng.standard_normal((widths[1], widths[0], taps)) / np.sqrt(widths[0] * taps)
        tensors["b.weight"] = weight.astype(np.float32)
        metadata["layers"][1] |= {"stride": stride, "dilation": dilation}

    model = write_model(tmp_path / "m", rng, frame, widths, reshape)
    check_precisions(batch, gpu, tmp_path, limits, rng, model, frame)


@BOTH_GPUS
@pytest.mark.parametrize(("hidden", "labels"), [(32, 32), (290, 45), (3000, 2)])
def test_many_frames_and_any_head_on_cuda_agree_with_float64(
    batch, gpu, tmp_path, limits, rng, hidden, labels
):
    """Each block takes several turns. The widest dense layers are too wide to be fused."""

    def widen(tensors, metadata):
        for name, shape in {"d": (hidden, 96), "e": (labels, hidden)}.items():
            weight = 2 * rng.standard_normal(shape) / np.sqrt(shape[1])
            tensors[f"{name}.weight"] = weight.astype(np.float32)
            tensors[f"{name}.bias"] = rng.uniform(-0.3, 0.3, shape[0]).astype(np.float32)
        metadata["labels"] = [{"label": f"kind{i}", "family": "unknown"} for i in range(labels)]

    model = write_model(tmp_path / "m", rng, 90, (16, 32, 48), widen)
    check_precisions(batch, gpu, tmp_path, limits, rng, model, 90, 2111)


@pytest.mark.parametrize("precision", ["fp16", "tf32"])
def test_the_cpu_refuses_a_precision_that_it_lacks(iqflow, labelled, precision):
    result = iqflow("run", labelled[0], f"classify precision={precision}", "--device=cpu", status=2)
    assert f"precision {precision} is not supported on cpu" in result.stderr


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda t, m: m.update(format="other"), "iqflow-classifier-1"),
        (lambda t, m: m.pop("labels"), "needs 'labels'"),
        (lambda t, m: m["labels"].pop(), "there are 2, but the last layer has 3"),
        (lambda t, m: m["preprocessing"].update(frame=8), "layer 2: it spans 10 steps"),
        (lambda t, m: m["preprocessing"].update(normalise="peak"), "rms"),
        (lambda t, m: m["layers"][0].update(padding=1), "padding"),
        (lambda t, m: m["layers"][0].update(activation="gelu"), "gelu"),
        (lambda t, m: m["layers"].pop(3), "needs a pool"),
        (lambda t, m: t.pop("b.bias"), "b.bias"),
        (lambda t, m: t.update({"b.weight": np.ones((6, 4, 4), np.float32)}), "[outputs, 5, taps]"),
        (lambda t, m: t.update({"e.bias": np.ones(3, np.int32)}), "I32"),
        (lambda t, m: t["a.weight"].fill(np.nan), "a.weight"),
    ],
)
def test_a_model_that_cannot_be_run_is_refused(batch, tmp_path, edit, cause):
    rng = np.random.default_rng(1)
    noise(rng, 100).astype(np.complex64).tofile(tmp_path / "x.cf32")
    model = write_model(tmp_path / "m.safetensors", rng, edit=edit)
    message = batch("run", tmp_path / "x.cf32", f"classify model={model}", "--rate=1k", status=2)
    assert "m.safetensors" in message
    assert cause in message
