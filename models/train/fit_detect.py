"""Trains detect's two networks on generated bands, and writes models/detect.safetensors."""

import argparse
import json
import os
import sys
import time
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path

import torch
from safetensors.torch import load, save, save_file
from torch import Tensor, nn
from torch.nn import functional

from .bands import draw_band
from .dice import Dice
from .draws import Draws
from .stations import Stock
from .tile_steps import PAIR_FEATURES, PLATEAU_FEATURES, Lessons, TileSteps
from .training import train

BANDS_A_JOB = 500
HIDDEN = (128, 64, 64)
SHARE_FEATURE = 3  # of a pair: a sixth of the logarithm of its first box's share of the power
HELD_OUT = 0.05  # of the bands
PAIR_BATCH, PLATEAU_BATCH = 2048, 256


def _joined(parts: Iterable[Lessons]) -> Lessons:
    return Lessons(*(torch.cat(column) for column in zip(*parts, strict=True)))


def _gather(library: Path, count: int, seed: int) -> bytes:
    """As a file's bytes, which another process can be sent without shared memory."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    dice, draws = Dice(seed), Draws(seed, torch.device("cpu"))
    stock, steps = Stock(dice, draws), TileSteps(library, dice)
    found = [steps.lessons(draw_band(dice, draws, stock)) for _ in range(count)]
    both = _joined(p for p, _ in found), _joined(part for _, rounds in found for part in rounds)
    return save({str(i): column for i, column in enumerate((*both[0], *both[1]))})


def gather_lessons(library: Path, bands: int, seed: int) -> tuple[Lessons, Lessons]:
    """For the plateau network and for the pair network, on all the cores."""
    jobs = -(-bands // BANDS_A_JOB)
    seeds = range(seed << 20, (seed << 20) + jobs)
    with ProcessPoolExecutor(len(os.sched_getaffinity(0)), get_context("spawn")) as pool:
        files = [load(f) for f in pool.map(partial(_gather, library, bands // jobs), seeds)]
    plateau, pair = (
        _joined(Lessons(*(f[str(first + i)] for i in range(3))) for f in files) for first in (0, 3)
    )
    return plateau, pair


class _Layer(nn.Module):
    """The optimiser knows a hidden matrix by its name."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.hidden(x))


class Perceptron(nn.Module):
    """As the pair network it gives two log odds."""

    def __init__(self, inputs: int, outputs: int = 2) -> None:
        super().__init__()
        self.layers = nn.Sequential(*(_Layer(*shape) for shape in pairwise((inputs, *HIDDEN))))
        self.output = nn.Linear(HIDDEN[-1], outputs)

    def answer(self, views: Tensor) -> Tensor:
        outputs: Tensor = self.output(self.layers(views.float())).float()
        return outputs

    def losses(self, outputs: Tensor, answers: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(outputs, answers, reduction="none")

    def forward(self, views: Tensor, answers: Tensor, weights: Tensor) -> Tensor:
        return (self.losses(self.answer(views), answers.float()) * weights).mean()

    def tensors(self, name: str) -> dict[str, Tensor]:
        dense = [layer for layer in self.modules() if isinstance(layer, nn.Linear)]
        return {
            f"{name}{number}.{part}": values.detach().cpu().half()
            for number, layer in enumerate(dense, 1)
            for part, values in layer.named_parameters()
        }


class PlateauNetwork(Perceptron):
    """The log odds of a wide signal and the noise under it, pooled over the parts of the band as
    kernels/survey/plateau.h pools them."""

    def __init__(self, inputs: int) -> None:
        super().__init__(inputs, 3)

    def answer(self, views: Tensor) -> Tensor:
        odds, weight, offset = super().answer(views).unbind(2)
        level = (weight.softmax(1) * (views[..., 0] + offset)).sum(1)
        return torch.stack([odds.mean(1), level], 1)

    def losses(self, outputs: Tensor, answers: Tensor) -> Tensor:
        # Where no noise is to be seen, the estimate is a guess, whose error must count for little.
        error = torch.log1p(10 * (outputs - answers)[:, 1].abs()) / 3
        return torch.stack([super().losses(outputs[:, 0], answers[:, 0]), error], 1)


def emphasise(pairs: Lessons) -> Lessons:
    """Most boxes are scraps, but those with much of a tile's power are what users see."""
    share = torch.exp(6 * pairs.views[:, SHARE_FEATURE].float()).clamp(max=1)
    return pairs._replace(weights=pairs.weights * (1 + 4 * share.sqrt()).half()[:, None])


def _mistakes(network: Perceptron, lessons: Lessons, column: int) -> dict[str, float]:
    """The shares of the true cases that it misses, and of the others that it takes for true."""
    with torch.no_grad():
        says = network.answer(lessons.views)[:, column] > 0
    is_true, counts = lessons.answers[:, column] > 0.5, lessons.weights[:, column] >= 1
    shares = {"missed": ~says[is_true & counts], "false": says[~is_true & counts]}
    return {name: round(float(wrong.float().mean()), 4) for name, wrong in shares.items()}


def teach(network: Perceptron, lessons: Lessons, batch: int, epochs: int) -> list[dict[str, float]]:
    """Gives its mistakes in each output, on bands that it was not taught."""
    device, count = network.output.weight.device, int(len(lessons.views) * (1 - HELD_OUT))
    taught, held = (
        Lessons(*(column[rows].to(device) for column in lessons))
        for rows in (slice(count), slice(count, None))
    )
    steps = epochs * count // batch + 1
    rows = (torch.randint(count, (batch,), device=device) for _ in range(steps + 1))
    batches = (tuple(column[chosen] for column in taught) for chosen in rows)
    for step, loss in train(network, batches, steps):
        print(f"step {step}/{steps}  loss {loss:.4f}", file=sys.stderr)
    return [_mistakes(network, held, column) for column in range(2)]


def fit_detect(args: argparse.Namespace, device: torch.device) -> None:
    start = time.monotonic()
    plateaus, pairs = gather_lessons(args.library, args.bands, args.seed)
    print(f"{len(pairs.views)} pairs in {time.monotonic() - start:.0f} s", file=sys.stderr)
    plateau = PlateauNetwork(PLATEAU_FEATURES).to(device)
    pair = Perceptron(PAIR_FEATURES).to(device)
    wide, _ = teach(plateau, plateaus, PLATEAU_BATCH, 2 * args.epochs)
    same, spurious = teach(pair, emphasise(pairs), PAIR_BATCH, args.epochs)
    record = {
        "command": f"python -m models.train fit-detect --seed {args.seed} --bands {args.bands} "
        f"--epochs {args.epochs}",
        "seconds": round(time.monotonic() - start),
        "pairs": len(pairs.views),
        "mistakes": {"wide signal": wide, "same": same, "spurious": spurious},
    }
    tensors = plateau.tensors("plateau") | pair.tensors("pair")
    save_file(tensors, args.output, {"training": json.dumps(record)})
    print(json.dumps(record, indent=2))
