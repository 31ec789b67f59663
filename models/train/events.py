"""Labelled events: a signal through the air and a receiver, cut out as `detect` might cut it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from .channel import Channel
from .draws import Draws, phasor
from .extraction import OCCUPIED_SHARE, extract_rows
from .modulations import ANY_WIDTH_HZ, KINDS, LABELS
from .receiver import Receiver
from .shapes import FRAME, LENGTH, MARGIN, VOTES, normalise, occupied, time_axis

LONGEST = LENGTH - 2 * MARGIN
SPECTRUM_BINS = 2048
BARE_WIDTHS = (0.045, 0.8)  # that `classify` expects without `detect`
MAX_TUNING_ERROR = 0.03
# A radiometer's deflection, SNR times the root of the time-bandwidth product. On real air, what
# has less is more often a spur or a scrap of another signal than a transmission of its own.
DOUBTFUL_DEFLECTION_DB = 19


class Events(NamedTuple):
    frames: Tensor  # (events, VOTES, FRAME) as EventNetwork takes them; the rest are (events,)
    counts: Tensor  # of distinct frames
    width_hz: Tensor  # that was cut out
    duration_s: Tensor
    labels: Tensor
    frame_labels: Tensor  # what a single frame should be called
    is_extracted: Tensor  # The others are as `classify` reads them without `detect`.
    snr_db: Tensor  # in the width that holds 99 % of the signal, if there is one


class Conditions(NamedTuple):
    snr_db: tuple[float, float]
    extracted_share: float = 1.0
    rough_share: float = 0.65  # The others have noise alone.
    is_hard: bool = False  # Some are then very strong, faint or brief, or are only a skirt.


class _Plan(NamedTuple):
    """A column of each."""

    labels: Tensor
    width: Tensor
    resolution: Tensor  # The narrowest that `detect` would cut.
    span: Tensor  # of the event, in samples from MARGIN
    snr_db: Tensor
    is_extracted: Tensor
    is_skirt: Tensor

    def is_one_of(self, *names: str) -> Tensor:
        wanted = torch.tensor([LABELS.index(name) for name in names], device=self.labels.device)
        return torch.isin(self.labels, wanted)


def _table(draws: Draws, values: Sequence[object]) -> Tensor:
    return torch.tensor(values, device=draws.device)


def _waveforms(draws: Draws, count: int, extracted_share: float) -> tuple[Tensor, ...]:
    """The samples, widths and kinds in a random order, and which of them are to be extracted."""
    odds = [k.weight * (not k.is_only_bare or extracted_share < 1) for k in KINDS]
    sizes = draws.apportion(count, odds)
    kinds = torch.repeat_interleave(_table(draws, sizes))[:, None]
    is_extracted = draws.chance(count, extracted_share)
    is_extracted &= ~_table(draws, [k.is_only_bare for k in KINDS])[kinds]
    width = draws.mix(0.3, draws.log_uniform(count, 0.012, 0.1), draws.log_uniform(count, 0.1, 0.8))
    width = torch.where(is_extracted, width, draws.log_uniform(count, *BARE_WIDTHS))
    parts = zip(KINDS, width.split(sizes), strict=True)
    clean = torch.cat([k.waveform(draws, part) for k, part in parts if len(part)])
    order = draws.permutation(count)
    return clean[order], width[order], kinds[order], is_extracted[order]


def _plan(
    draws: Draws, width: Tensor, labels: Tensor, is_extracted: Tensor, conditions: Conditions
) -> _Plan:
    rows = len(width)
    is_line = labels == LABELS.index("carrier")
    is_idle = is_line | (labels == LABELS.index("noise"))
    hard = is_extracted * float(conditions.is_hard)
    is_skirt = draws.chance(rows, 0.05 * hard) & ~is_idle
    snr = draws.uniform(rows, *conditions.snr_db)
    snr += draws.chance(rows, 0.2 * hard + is_skirt) * draws.uniform(rows, 5, 35)
    is_faint = draws.chance(rows, hard * torch.where(is_idle, 0.55, 0.1))
    snr = torch.where(is_faint, draws.uniform(rows, -3, 9), snr)
    is_brief = draws.chance(rows, hard * torch.where(is_idle | is_faint, 0.55, 0.22))
    brief = draws.log_uniform(rows, 1, 80) * torch.where(is_idle, 12, 40) / width
    span = torch.where(is_brief, brief, LONGEST).clamp(max=LONGEST)
    resolution = torch.where(is_line, width, draws.log_uniform(rows, 0.004, 0.03))
    return _Plan(labels, width, resolution, span, snr, is_extracted, is_skirt)


def _spectrum(signal: Tensor, place: Tensor) -> Tensor:
    """The power of the event, from low to high frequency. `place` runs from 0 to 1 within it."""
    window = torch.sin(math.pi * place.clamp(0, 1)).clamp(0, 0.7)
    power = torch.view_as_real(torch.fft.fft(signal * window)).square().sum(2)
    power = torch.fft.fftshift(power, 1).view(len(signal), SPECTRUM_BINS, -1).sum(2)
    scaled: Tensor = power / LENGTH / window.square().sum(1, keepdim=True)
    return scaled


def _band_found(draws: Draws, plan: _Plan, power: Tensor, density: Tensor) -> tuple[Tensor, Tensor]:
    """The centre and width that `detect` might give: it sees what is above half the noise."""
    rows, is_empty = len(power), power.sum(1, keepdim=True) == 0
    level = torch.nn.functional.avg_pool1d(power[:, None], 17, 1, 8)[:, 0] * SPECTRUM_BINS
    seen = power * ((level > density / 2) | (level >= level.amax(1, keepdim=True) / 4))
    low, high = occupied(seen, 0.005)
    centre = torch.where(is_empty, 0, sum(occupied(seen, 0.02)) / 2)
    # A carrier is cut out with its sidebands, however little of the power they have.
    is_whole = is_empty | draws.chance(rows, torch.where(plan.is_one_of("am"), 0.75, 0.1))
    width = torch.maximum(high - low, torch.where(is_whole, plan.width, plan.resolution))
    error = draws.mix(0.2, draws.log_uniform(rows, 0.6, 3), draws.log_uniform(rows, 0.93, 1.1))
    spread = draws.mix(0.35, draws.log_uniform(rows, 0.02, 0.25), torch.full_like(width, 0.015))
    cut = draws.mix(0.02, draws.uniform(rows, 0.5, 1), width * error).clamp(max=1)
    centre = centre + cut * spread * draws.uniform(rows, -1, 1)

    skirt = (width * draws.log_uniform(rows, 0.04, 0.7)).clamp(min=plan.resolution)
    beside = draws.sign(rows) * (width * draws.log_uniform(rows, 0.6, 2) + skirt / 2).clamp(max=0.5)
    return centre + plan.is_skirt * beside, torch.where(plan.is_skirt, skirt, cut)


def _receive(draws: Draws, clean: Tensor, plan: _Plan, rough: Tensor) -> tuple[Tensor, ...]:
    """The receiver's samples, and the centre and width of their event."""
    rows, place = len(clean), (time_axis(draws) - MARGIN) / plan.span
    channel = Channel(draws, plan.width, rough)
    signal = channel.interrupt(channel.transmit(clean), ~plan.is_one_of("carrier", "am", "noise"))
    signal = channel.propagate(signal, plan.is_one_of("ofdm"))
    # An event can start before its signal, and end after it.
    lead, lag = (draws.mix(0.85, 0.0, draws.uniform(rows, 0, 0.35)) * rough for _ in "ab")
    signal = signal * ((place >= lead - 0.01) & (place <= 1.01 - lag) | ~plan.is_extracted)
    power = _spectrum(signal, place)
    total = power.sum(1, keepdim=True).clamp(min=1e-20)
    signal, power = signal * total.rsqrt(), power / total
    low, high = occupied(power, 0.005)
    density = 10 ** (-plan.snr_db / 10) / torch.maximum(high - low, plan.resolution)

    receiver = Receiver(draws, plan.width, rough, signal, plan.is_one_of("ook", "2fsk"))
    has_signal = power.sum(1, keepdim=True) > 0
    x = signal + channel.interference(signal) * has_signal
    x = x + density.sqrt() * draws.noise(rows, LENGTH)
    x = receiver.disturb(torch.fft.ifft(torch.fft.fft(x) * receiver.pass_band()), density.sqrt())
    # The event may or may not take in the harmonics of clipping.
    clipped = _spectrum(receiver.clip(signal), place)
    power = draws.mix(0.6, clipped, power * clipped.sum(1, keepdim=True))
    return receiver.digitise(x, density.sqrt()), *_band_found(draws, plan, power, density)


def _honest_labels(draws: Draws, plan: _Plan, cut: Tensor, product: Tensor) -> Tensor:
    """What each event should be called. `product` is its duration times the width of its cut."""
    deflection_db = plan.snr_db + 5 * product.log10()
    doubt = torch.sigmoid((DOUBTFUL_DEFLECTION_DB - deflection_db) / 1.5)
    is_doubtful = draws.chance(len(cut), doubt) & ~plan.is_one_of("noise", "carrier")
    is_bare = plan.is_one_of("am") & (cut < plan.width / 4)  # The cut has left out its sidebands.
    labels = torch.where(is_bare, LABELS.index("carrier"), plan.labels)
    labels = torch.where(plan.is_skirt | is_doubtful, LABELS.index("unknown"), labels)
    return torch.where(plan.is_extracted, labels, plan.labels)


def _true_width_hz(draws: Draws, kinds: Tensor) -> Tensor:
    table = _table(draws, [(*k.usual_width_hz, k.usual_share) for k in KINDS])
    low, high, share = table[kinds].unbind(2)
    usual = low * (high / low) ** draws.uniform(len(kinds), 0, 1)
    is_usual = draws.chance(len(kinds), share)
    return torch.where(is_usual, usual, draws.log_uniform(len(kinds), *ANY_WIDTH_HZ))


def _take_frames(x: Tensor, step: Tensor, plan: _Plan, order: Tensor) -> tuple[Tensor, Tensor]:
    """As kernels/survey/identify.h does. Gives the frames, and how many of them are distinct."""
    count = (plan.span / step).ceil()
    distinct = ((count + FRAME * 3 // 4) // FRAME).clamp(1, VOTES)
    spare = (count - FRAME).clamp(min=0)
    firsts = torch.where(
        distinct > 1, spare * (order % distinct) / (distinct - 1).clamp(min=1), spare / 2
    )
    outputs = (firsts.floor()[..., None] + torch.arange(FRAME, device=x.device)).flatten(1)
    frames = extract_rows(x, step, MARGIN + outputs * step, plan.is_extracted) * (outputs < count)
    return normalise(frames).view(-1, VOTES, FRAME), distinct.long()


def draw_events(draws: Draws, count: int, conditions: Conditions) -> Events:
    clean, width, kinds, is_extracted = _waveforms(draws, count, conditions.extracted_share)
    true_labels = _table(draws, [LABELS.index(k.label) for k in KINDS])[kinds]
    plan = _plan(draws, width, true_labels, is_extracted, conditions)
    x, centre, cut = _receive(draws, clean, plan, draws.chance(count, conditions.rough_share))

    # The cube keeps half of the tuning errors under an eighth of the largest.
    error = draws.mix(0.15, 0.0, MAX_TUNING_ERROR * draws.uniform(count, -1, 1).pow(3))
    x = x * phasor(-torch.where(plan.is_extracted, centre, error) * time_axis(draws))
    step = torch.where(plan.is_extracted, OCCUPIED_SHARE / cut, 1)
    # The frames of a much longer event do not continue each other.
    is_longer = draws.chance(count, 0.5) & (plan.span / step > VOTES * FRAME)
    order = torch.arange(VOTES, device=draws.device) * (1 + 2 * is_longer) % VOTES
    frames, counts = _take_frames(x, step, plan, order)

    rate_hz = _true_width_hz(draws, kinds) / width
    duration_s = plan.span / rate_hz * torch.where(is_longer, draws.log_uniform(count, 1, 100), 1)
    labels = _honest_labels(draws, plan, cut, cut * rate_hz * duration_s)
    singles = _table(draws, [LABELS.index(k.frame_label or k.label) for k in KINDS])[kinds]
    singles = torch.where(labels == true_labels, singles, labels)
    # Digital silence is `noise` too.
    is_silent = plan.is_one_of("noise") & draws.chance(count, 0.01)
    columns = counts, cut * rate_hz, duration_s, labels, singles, is_extracted, plan.snr_db
    return Events(frames * ~is_silent[..., None], *(column[:, 0] for column in columns))
