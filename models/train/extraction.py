"""Cuts a signal out as `detect | classify` does: kernels/survey/extraction.h has the formula."""

import math

import torch
from torch import Tensor

from .draws import phasor

OCCUPIED_SHARE = 0.4
SINC_ZEROS = 6
ROWS_AT_ONCE = 1024


def _interpolate(u: Tensor, places: Tensor, ratio: Tensor) -> Tensor:
    cutoff = (0.6 / ratio).clamp(max=1)
    reach = math.ceil(SINC_ZEROS / float(cutoff.min()))
    whole = places.floor()
    padded = torch.nn.functional.pad(torch.view_as_real(u), (0, 0, reach - 1, reach + 1))
    rows = torch.arange(len(u), device=u.device)[:, None]
    windows = padded.unfold(1, 2 * reach, 1)[rows, whole.long().clamp(0, u.shape[1])]
    taps = cutoff[..., None] * torch.arange(1 - reach, reach + 1, device=u.device)
    zeros = (taps - (cutoff * (places - whole).float())[..., None]).clamp_(-SINC_ZEROS, SINC_ZEROS)
    weights = torch.sinc(zeros)
    weights.addcmul_(weights, zeros.mul_(math.pi / SINC_ZEROS).cos_())
    return torch.view_as_complex(windows.mul_(weights[:, :, None]).sum(3)) * cutoff / 2


def resample(u: Tensor, start: Tensor, ratio: Tensor, count: int) -> Tensor:
    """The second step: `count` outputs of each row, from `start` and `ratio` apart."""
    places = start + ratio.double() * torch.arange(count, device=u.device)
    out = u.new_empty(len(u), count)
    # Rows with like ratios go together, since the largest sets the taps for all.
    for rows in ratio[:, 0].argsort().split(ROWS_AT_ONCE):
        out[rows] = _interpolate(u[rows], places[rows], ratio[rows].float())
    return out


def _decimate(x: Tensor, decim: int) -> Tensor:
    distance = (torch.arange(-2 * decim, 2 * decim + 1, device=x.device) / decim).abs()
    spline = ((2 - distance) ** 3 - 4 * (1 - distance).clamp(min=0) ** 3) / (6 * decim)
    parts = torch.view_as_real(x).T[:, None]
    coarse = torch.nn.functional.conv1d(parts, spline[None, None], stride=decim, padding=2 * decim)
    return torch.complex(coarse[0, 0], coarse[1, 0])


def extract(x: Tensor, start: int, centre: float, bandwidth: float, count: int) -> Tensor:
    """`count` outputs of the signal that begins at x[start]. Frequencies are in cycles a sample."""
    step = OCCUPIED_SHARE / bandwidth
    decim = max(int(step / 2), 1)
    lead = -start % decim  # Puts the start on the coarse grid.
    time = torch.arange(-start - lead, len(x) - start, dtype=torch.float64, device=x.device)
    mixed = torch.cat([x.new_zeros(lead), x]) * phasor((-centre * time % 1).float())
    coarse = _decimate(mixed, decim) if decim > 1 else mixed
    ratio = torch.tensor([[step / decim]], dtype=torch.float64, device=x.device)
    return resample(coarse[None], torch.full_like(ratio, (start + lead) // decim), ratio, count)[0]
