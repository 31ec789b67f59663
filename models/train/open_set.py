"""Signals of no known kind, from which the network learns to answer `unknown`."""

import math

import torch
from torch import Tensor

from . import analogue, keyed, spread
from .draws import Draws, phasor
from .shapes import LENGTH, interpolate, normalise, time_axis, wander


def _scattered_points(draws: Draws, width: Tensor) -> Tensor:
    """A few points anywhere, or on one line."""
    rows = len(width)
    points = draws.noise(rows, 12)
    points = draws.mix(0.3, points.real + 0j, points - points.mean(1, keepdim=True))
    choice = draws.integers(rows, 0, 840, keyed.SYMBOLS) % draws.integers(rows, 3, 11)
    return keyed.linear(draws, width, points.gather(1, choice))


def _rings(draws: Draws, width: Tensor) -> Tensor:
    """Two rings, each with its own number of points."""
    rows = len(width)
    is_inner = draws.uniform(rows, 0, 1, keyed.SYMBOLS) < draws.uniform(rows, 0.2, 0.6)
    count = torch.where(is_inner, draws.integers(rows, 2, 9), draws.integers(rows, 2, 15))
    turns = draws.integers(rows, 0, 5040, keyed.SYMBOLS) % count / count
    turns = turns + is_inner * draws.uniform(rows, 0, 1)
    return keyed.linear(
        draws, width, phasor(turns) * torch.where(is_inner, draws.uniform(rows, 0.25, 0.55), 1)
    )


def _hops(draws: Draws, width: Tensor) -> Tensor:
    """A tone that jumps to any frequency and phase, or goes round a short list of frequencies."""
    rows = len(width)
    hop = (time_axis(draws) * width / draws.log_uniform(rows, 4, 60)).floor()
    is_listed = draws.chance(rows, 0.5)
    hop = torch.where(is_listed, hop % draws.integers(rows, 5, 20), hop)
    frequency = interpolate(draws.uniform(rows, -0.5, 0.5, 512), hop) * width
    jumps = interpolate(draws.uniform(rows, 0, 1, 512), hop) * ~is_listed
    return phasor(frequency.cumsum(1) + jumps)


def _repeated_code(draws: Draws, width: Tensor) -> Tensor:
    """Random phases on a unit circle, over and over."""
    rows = len(width)
    place = torch.arange(keyed.SYMBOLS, device=draws.device) % draws.integers(rows, 9, 80)
    return keyed.linear(draws, width, draws.phasors(rows, 80).gather(1, place))


def _known(draws: Draws, width: Tensor) -> Tensor:
    choices = (keyed.fsk2, keyed.gmsk, analogue.fm, spread.chirp, keyed.ook)
    parts = width.split(math.ceil(len(width) / (len(choices) + 1)))
    signal = [make(draws, part) for make, part in zip(choices, parts[1:], strict=False)]
    signal.insert(0, keyed.psk(draws, parts[0], 2))
    return normalise(torch.cat(signal))


def _collision(draws: Draws, width: Tensor) -> Tensor:
    """Two unlike signals at once: added, or one modulating the other."""
    rows = len(width)
    second = _known(draws, width.roll(rows // 3)).roll(-(rows // 3), 0)
    shift = phasor(width * draws.uniform(rows, -0.4, 0.4) * time_axis(draws))
    first = _known(draws, width)
    return draws.mix(
        0.25, first * (0.2 + second.real), first + second * shift * draws.uniform(rows, 0.6, 1)
    )


def _crackle(draws: Draws, width: Tensor) -> Tensor:
    """Sparse impulses, or a random phase under a random envelope."""
    rows = len(width)
    is_hit = draws.uniform(rows, 0, 1, keyed.SYMBOLS) < draws.log_uniform(rows, 0.01, 0.15)
    impulses = keyed.linear(draws, width, draws.noise(rows, keyed.SYMBOLS) * is_hit)
    frequency = wander(draws, width * draws.log_uniform(rows, 0.02, 0.2)) * width / 5
    envelope = wander(draws, width * draws.log_uniform(rows, 0.05, 0.3)).abs()
    return draws.mix(0.6, impulses, envelope * phasor(frequency.cumsum(1)))


KINDS = (_scattered_points, _rings, _hops, _repeated_code, _collision, _crackle, analogue.dsb)


def unknown(draws: Draws, width: Tensor) -> Tensor:
    signal = torch.empty(len(width), LENGTH, dtype=torch.complex64, device=draws.device)
    for first, kind in enumerate(draws.permutation(len(KINDS)).tolist()[: len(width)]):
        signal[first :: len(KINDS)] = KINDS[kind](draws, width[first :: len(KINDS)])
    return signal
