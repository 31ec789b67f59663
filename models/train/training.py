"""The training loop. Every frame is generated on the training device and used once."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from .draws import Draws
from .frames import draw_frames
from .network import Network
from .optimiser import Optimiser
from .waveforms import FRAME

SNR_DB = (0.0, 40.0)
NOISELESS_SHARE = 0.03
WARM_UP_SHARE = 0.02
REPORTS = 20
# The generator launches the same kernels for any number of frames, so a GPU makes many at once.
GPU_FRAMES_PER_DRAW = 65536


class Progress(NamedTuple):
    step: int
    mean_loss: float  # Since the previous report.
    network: Network


def _batches(draws: Draws, batch: int) -> Iterator[tuple[Tensor, Tensor]]:
    per_draw = max(1, GPU_FRAMES_PER_DRAW // batch) if draws.device.type == "cuda" else 1
    while True:
        frames = draw_frames(draws, per_draw * batch, SNR_DB, NOISELESS_SHARE)
        yield from zip(frames.samples.split(batch), frames.labels.split(batch), strict=True)


def _captured(step: Callable[[], None]) -> Callable[[], None]:
    """The step as a CUDA graph: its few hundred kernels take longer to launch than to run."""
    # cuDNN picks its algorithms and AdamW allocates its state in these calls, outside the capture.
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay


def _rate(progress: float) -> float:
    """A short linear rise, then a linear fall to zero."""
    return min(progress / WARM_UP_SHARE, (1 - progress) / (1 - WARM_UP_SHARE))


def train(seed: int, steps: int, batch: int, device: torch.device) -> Iterator[Progress]:
    """Train a new network, reporting at even intervals and after the last step."""
    on_gpu = device.type == "cuda"
    torch.backends.cudnn.benchmark = True
    torch.manual_seed(seed)
    network = Network().to(device)
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload, unused-ignore]
    optimiser = Optimiser(network, device)

    # A graph reads and writes fixed addresses, so each batch is copied into these.
    samples = torch.zeros(batch, FRAME, dtype=torch.complex64, device=device)
    labels = torch.zeros(batch, dtype=torch.int64, device=device)
    loss_sum = torch.zeros((), device=device)
    batches = _batches(Draws(seed, device), batch)

    def load_batch() -> None:
        for fixed, fresh in zip((samples, labels), next(batches), strict=True):
            fixed.copy_(fresh)

    def learn() -> None:
        network.zero_grad()
        with torch.autocast(device.type, torch.bfloat16, enabled=on_gpu, cache_enabled=False):
            loss = functional.cross_entropy(network(samples).float(), labels)
        torch.autograd.backward(loss)
        optimiser.step()
        loss_sum.add_(loss.detach())

    load_batch()
    run_step = _captured(learn) if on_gpu else learn  # The rate is still zero while capturing.
    loss_sum.zero_()

    reported = 0
    for step in range(1, steps + 1):
        load_batch()
        optimiser.set_rate(_rate((step - 0.5) / steps))
        run_step()
        if step == steps or step - reported >= steps / REPORTS:
            yield Progress(step, float(loss_sum) / (step - reported), network)
            loss_sum.zero_()
            reported = step
