"""The classifier's training code: the exported file, and the generator's SNR and seeding."""

import csv
import sys
from pathlib import Path

import numpy as np
import pytest
import reference
from numpy.typing import NDArray

pytest.importorskip("torch", reason="the training code needs models/train/requirements.txt")
ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

import torch  # noqa: E402

from models.train.__main__ import main  # noqa: E402
from models.train.channel import receive  # noqa: E402
from models.train.draws import Draws  # noqa: E402
from models.train.export import export  # noqa: E402
from models.train.frames import draw_frames  # noqa: E402
from models.train.model_file import ModelFile  # noqa: E402
from models.train.network import Network  # noqa: E402
from models.train.training import train  # noqa: E402
from models.train.waveforms import FRAME, LABELS, MODULATIONS, Modulation  # noqa: E402

CPU = torch.device("cpu")


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.float16, 3e-3)])
def test_exported_file_reproduces_the_network(
    tmp_path: Path, dtype: torch.dtype, tolerance: float
) -> None:
    frames = draw_frames(Draws(1, CPU), 16, (10, 30)).samples
    torch.manual_seed(1)
    network = Network().requires_grad_(False)
    # A new batch norm is the identity, which would hide a wrong fold.
    for block in network.blocks:
        block.norm.weight.uniform_(0.5, 1.5)
        block.norm.bias.uniform_(-0.5, 0.5)
        block.norm.momentum = 1.0
    network(frames)
    expected = network.eval()(frames).numpy()

    path = tmp_path / "model.safetensors"
    export(network, path, {}, dtype)
    limit = tolerance * np.abs(expected).max()
    assert np.abs(reference.logits(path, frames.numpy()) - expected).max() < limit
    loaded = ModelFile(path, CPU, torch.float32).logits(0.01 * frames)
    assert np.abs(loaded.numpy() - expected).max() < limit


@pytest.mark.parametrize("modulation", MODULATIONS[1:], ids=LABELS[1:])
@pytest.mark.parametrize("snr_db", [0.0, 25.0])
def test_snr_is_measured_in_the_occupied_band(modulation: Modulation, snr_db: float) -> None:
    rows = 32
    draws = Draws(2, CPU)
    parts = receive(draws, modulation.waveform(draws, rows), torch.full((rows, 1), snr_db))
    signal, noise = (np.abs(np.fft.fftshift(np.fft.fft(p.numpy()), 1)) ** 2 for p in parts)

    share = signal.cumsum(1) / signal.sum(1, keepdims=True)
    bins = np.maximum((share >= 0.995).argmax(1) - (share >= 0.005).argmax(1) + 1, FRAME / 32)
    pass_band = np.abs(np.arange(FRAME) / FRAME - 0.5) < 1 / 3
    error_db = 10 * np.log10(signal.sum(1) / (noise[:, pass_band].mean(1) * bins)) - snr_db
    # A density from 683 bins has a standard deviation of 0.17 dB.
    assert np.abs(error_db).max() < 0.8
    assert abs(error_db.mean()) < 0.15


def test_noiseless_frames_have_unit_rms_except_noise() -> None:
    frames = draw_frames(Draws(3, CPU), 64, (10, 30), noiseless_share=1)
    power = np.mean(np.abs(frames.samples.numpy()) ** 2, 1)
    np.testing.assert_allclose(power, frames.labels.numpy() != LABELS.index("noise"), rtol=1e-5)


def test_frames_command_is_seeded_and_balanced(tmp_path: Path) -> None:
    def write(name: str, seed: int) -> NDArray[np.complex64]:
        path = tmp_path / f"{name}.npy"
        main(["frames", "-o", str(path), "--seed", str(seed), "--count", "32", "--snr", "12", "14"])
        samples: NDArray[np.complex64] = np.load(path)
        return samples

    first = write("first", 7)
    assert (first.dtype, first.shape) == (np.complex64, (32 * FRAME,))
    np.testing.assert_allclose(write("again", 7), first, atol=1e-4)
    assert np.abs(write("other", 8) - first).mean() > 0.1

    rows = list(csv.DictReader((tmp_path / "first.csv").read_text().splitlines()))
    assert sorted(row["label"] for row in rows) == sorted(2 * LABELS)
    assert all(12 <= float(row["snr_db"]) <= 14 for row in rows if row["label"] != "noise")


def test_a_training_step_moves_every_parameter() -> None:
    torch.manual_seed(4)
    initial = dict(Network().named_parameters())
    (progress,) = train(seed=4, steps=1, batch=16, device=CPU)
    for name, parameter in progress.network.named_parameters():
        assert 0 < (parameter - initial[name]).abs().max() < 0.01, name


def test_shipped_weights_suit_the_generator() -> None:
    model = ModelFile(reference.SHIPPED_MODEL, CPU, torch.float32)
    frames = draw_frames(Draws(5, CPU), 256, (10, 30))
    assert model.labels == LABELS
    assert (model.logits(frames.samples).argmax(1) == frames.labels).float().mean() >= 0.85
    assert LABELS[int(model.logits(torch.zeros_like(frames.samples[:1])).argmax())] == "noise"
