"""Takes a generated band through detect's own code, and gives each question that it would ask its
networks, with the true answer. kernels/training/tile_steps.c is the other side."""

import ctypes
import math
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from .bands import Band, Role
from .dice import Dice

# As in kernels/ops/detect.h and kernels/survey.
PLATEAU_FEATURES, PAIR_FEATURES = 64, 160
FLOOR_PARTS = 32
TILE_FRAMES, MOST_PAIRS, GROUPING_ROUNDS = 256, 6 * 1024, 4
NEG_LOG_PFA = math.log(4 / 1e-9)

LEAD_FRAMES = 10  # of a band, before its tile
LIFTED = 1.8  # over the noise, from which a floor hides a signal
LIFTED_SHARE = 0.12  # of the band
DEEPEST_GUESS = 0.01  # for the noise under a signal that fills the pass band
SIDE_ISSUE = 0.1  # the weight of an answer that changes little
EXPLAINED = 1 / 3  # A box whose sources have less of its excess than this is the floor's error.
MOST_LESSONS = 80  # of one round, so that crowds do not outweigh all else


class Lessons(NamedTuple):
    views: Tensor
    answers: Tensor  # two columns, as the network has outputs
    weights: Tensor  # of each answer


def _address(values: Tensor) -> ctypes.c_void_p:
    return ctypes.c_void_p(values.data_ptr())


def _window(size: int) -> Tensor:
    return torch.hann_window(size) * 2 / math.sqrt(1.5 * size)


class _Truth:
    """What each of a band's sources puts in the tile's cells."""

    def __init__(self, band: Band, frames: int, gains: Tensor) -> None:
        self._band, self._frames, self._gains = band, frames, gains
        hop = band.size // 2
        squares = band.gain[LEAD_FRAMES * hop :][: frames * hop].square()
        self._true_gains = squares.view(frames, hop).mean(1)
        self._shape = (self._true_gains / gains)[:, None] * self._bins(band.response)
        self._window = _window(band.size)
        self._sources = [s for s in band.sources if s.is_wide or not band.is_bare]
        self._powers = [self._power(s.samples, s.is_filtered) for s in self._sources]

    def _bins(self, spectra: Tensor) -> Tensor:
        is_complex = self._band.samples.is_complex()
        return (
            torch.fft.fftshift(spectra, -1) if is_complex else spectra[..., : self._band.size // 2]
        )

    def _power(self, x: Tensor, is_filtered: bool) -> Tensor:
        size = self._band.size
        x = x if self._band.samples.is_complex() or not x.is_complex() else 2**0.5 * x.real
        frames = x[LEAD_FRAMES * size // 2 - size // 4 :].unfold(0, size, size // 2)[: self._frames]
        spectra = torch.fft.fft(frames * self._window.to(frames.dtype))
        power = self._bins(torch.addcmul(spectra.real.square(), spectra.imag, spectra.imag))
        return power * self._shape if is_filtered else power / self._gains[:, None]

    def wide_signal(self, floor: Tensor) -> tuple[float, float]:
        """The noise under one over the floor's top, or 0 if none has lifted the floor; and how much
        it matters. It hardly does if the signal stands out anyway, or if skirts have lifted it."""
        band = self._band
        is_low = (self._gains < 1.5) & (self._true_gains > 0)
        noise = self._bins(band.noise) * self._true_gains[is_low].mean() + band.later_noise
        is_lifted = floor > LIFTED * noise
        wide = [p for p, s in zip(self._powers, self._sources, strict=True) if s.is_wide]
        power = sum(wide, torch.zeros_like(self._shape))
        is_under = is_lifted & (power.mean(0) > floor / 2)
        if is_under.float().mean() < LIFTED_SHARE:
            return 0, SIDE_ISSUE if is_lifted.float().mean() > LIFTED_SHARE else 1
        strips = torch.stack([strip.mean(0) for strip in power.split(16)])
        is_hidden = strips[strips < 2 * LIFTED * floor].sum() > strips.sum() / 3
        # Too low an estimate makes a signal of the noise, so it is never below what is to be seen.
        response = self._bins(band.response / band.response.max())
        flattened = (floor / response)[response > 1 / 4]
        beside = float(flattened.quantile(0.04) / flattened.max())
        least = beside if beside < 0.4 else DEEPEST_GUESS
        level = max(float(noise[is_under].median() / floor.max()), least)
        return level, 1.5 if is_hidden else SIDE_ISSUE

    def energies(self, boxes: Tensor, floor: Tensor) -> Tensor:
        """(boxes, roles, stations), in units of the floor. A cell belongs to its first box."""
        sources, whole = self._sources, self._power(self._band.samples, False)
        owner = torch.full(whole.shape, len(boxes))
        for i, (t0, t1, k0, k1, _) in reversed(list(enumerate(boxes.tolist()))):
            owner[t0:t1, k0:k1] = i
        taken = (owner.flatten() < len(boxes)).nonzero()[:, 0]
        owners, scale = owner.flatten()[taken], 1 / floor[taken % len(floor)]

        def in_boxes(levels: Tensor) -> Tensor:
            return torch.bincount(owners, levels, len(boxes))

        found = torch.zeros(len(boxes), len(Role), 1 + max((s.station for s in sources), default=0))
        for power, source in zip(self._powers, sources, strict=True):
            found[:, source.role.value - 1, source.station] += in_boxes(
                power.flatten()[taken] * scale
            )
        excess = in_boxes(whole.flatten()[taken] * scale - 1)
        found[:, Role.SPURIOUS.value - 1, 0] += (EXPLAINED * excess - found.sum((1, 2))).clamp(
            min=1e-6
        )
        return found


def _answers(energies: Tensor, weak: Tensor, strong: Tensor) -> tuple[Tensor, Tensor]:
    """Whether each pair is one transmission and whether its first is spurious, with weights."""
    totals = energies.sum((1, 2))
    signal = energies[:, Role.SIGNAL.value - 1] / totals[:, None]
    same = (signal[weak] * (2 * signal[strong]).clamp(max=1)).sum(1)
    spurious = 1 - signal.sum(1)
    # A mistake about two boxes of like power changes an event, and one about a scrap only adds one.
    matters = 1 + 3 * (totals[weak] / totals[strong]).clamp(max=1).sqrt()
    matters *= (weak != strong) * (1 - spurious[weak] * spurious[strong])
    weights = torch.stack([matters, torch.ones_like(same)], 1)
    return torch.stack([same, spurious[weak]], 1).clamp(0, 1), weights


class TileSteps:
    def __init__(self, library: Path, dice: Dice) -> None:
        self._library, self._dice = ctypes.CDLL(str(library.resolve())), dice
        self._library.tile_steps_open.restype = ctypes.c_void_p
        self._opened: dict[tuple[int, bool], tuple[ctypes.c_void_p, Tensor]] = {}
        self._views = torch.empty(MOST_PAIRS, PAIR_FEATURES)

    def _open(self, size: int, is_complex: bool) -> ctypes.c_void_p:
        if (size, is_complex) not in self._opened:
            window, threshold = _window(size), ctypes.c_float(NEG_LOG_PFA)
            steps = self._library.tile_steps_open(size, is_complex, _address(window), threshold)
            if not steps:
                raise MemoryError("there is no room for a tile")
            self._opened[size, is_complex] = ctypes.c_void_p(steps), window
        return self._opened[size, is_complex][0]

    def _group(self, steps: ctypes.c_void_p, energies: Tensor) -> list[Lessons]:
        """The true answers join the boxes, but for some mistakes, which later rounds must meet."""
        lessons, pairs = [], torch.empty(MOST_PAIRS, 4, dtype=torch.int32)
        for _ in range(GROUPING_ROUNDS):
            count = self._library.tile_steps_pairs(steps, _address(pairs), _address(self._views))
            if count == 0:
                break
            answers, weights = _answers(energies, *pairs[:count, :2].long().unbind(1))
            kept = torch.randperm(count)[:MOST_LESSONS]
            lessons.append(
                Lessons(self._views[kept].half(), answers[kept].half(), weights[kept].half())
            )
            luck = torch.rand(count)
            joins = 1e4 * torch.where(answers[:, 0] > 0.5, luck - 0.25, luck - 0.996)
            joins = torch.where(weights[:, 0] < 0.3, 1e4 * (luck - 0.9), joins)  # It is free to.
            pairs[:count, 2:] = torch.stack([joins, joins], 1).view(torch.int32)
            groups = torch.zeros(len(energies), dtype=torch.int32)
            left = self._library.tile_steps_merge(steps, _address(pairs), count, _address(groups))
            energies = torch.zeros_like(energies).index_add_(0, groups, energies)[:left]
        return lessons

    def lessons(self, band: Band) -> tuple[Lessons, list[Lessons]]:
        """For the plateau network, and for the pair network."""
        dice, library, size, hop = self._dice, self._library, band.size, band.size // 2
        steps = self._open(size, band.samples.is_complex())
        # An input's last tile is short, and so is the only one of many recordings.
        frames = TILE_FRAMES if dice.chance(0.75) else round(dice.log_uniform(6, TILE_FRAMES))
        x = band.samples[LEAD_FRAMES * hop - size :][
            : size + (frames + (frames == TILE_FRAMES)) * hop
        ]
        view, gains = torch.empty(1, FLOOR_PARTS, PLATEAU_FEATURES), torch.empty(frames)
        floor = torch.empty(size if x.is_complex() else size // 2)
        results = _address(view), _address(floor), _address(gains)
        library.tile_steps_open_floor(steps, _address(x), len(x), band.removes_dc, *results)
        truth = _Truth(band, frames, gains)
        noise, weight = truth.wide_signal(floor)
        answer = torch.tensor([[noise > 0, math.log(max(noise, 1e-5)) / 3]])
        plateau = Lessons(
            view.half(), answer.half(), torch.tensor([[weight, weight * (noise > 0)]]).half()
        )
        if band.is_bare:
            return plateau, []

        cap = ctypes.c_float(noise * dice.amplitude(-4, 4) * dice.chance(0.9))
        margin = ctypes.c_float(2 if dice.chance(0.9) else dice.uniform(1.3, 2))
        gap = -1 if dice.chance(0.9) else round(dice.log_uniform(0.3, 128))
        bin_hz = ctypes.c_float(band.bin_hz)
        count = library.tile_steps_segment(steps, cap, margin, gap, bin_hz, _address(floor))
        boxes = torch.empty(count, 5, dtype=torch.int32)
        library.tile_steps_boxes(steps, _address(boxes))
        return plateau, self._group(steps, truth.energies(boxes, floor)) if count else []
