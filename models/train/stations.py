"""The transmissions in one tile of a band. Frequencies are in cycles a sample, and the noise has a
power of 1."""

import math
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from . import analogue, keyed, pulses, spread
from .channel import Channel
from .dice import Dice
from .draws import Draws, phasor
from .shapes import LENGTH, MARGIN, Waveform, time_axis

BAND_FRAMES = 270  # A tile's 256, and some to spare at the ends, where filters wrap round.
SEAM = 16  # samples, over which a waveform's end fades into its start
STOCK_ROWS = 24
STOCK_USES = 240
MOST_STATIONS = 100
NOISE_STOCK = 2**23
NARROWEST, WIDEST = 0.012, 0.8  # of a waveform at its own rate


def tone(frequency: float, length: int, phase: float = 0) -> Tensor:
    """As the product of a slow and a fast one, which takes far fewer sines."""
    slow, fast = torch.arange(0, length, 128), torch.arange(128)
    turns = phase + frequency * slow.double()[:, None], frequency * fast.double()
    return torch.mul(*(phasor((part % 1).float()) for part in turns)).flatten()


def _noise_packets(draws: Draws, width: Tensor) -> Tensor:
    """As a busy wireless network looks."""
    rows = len(width)
    place = time_axis(draws) * width / draws.log_uniform(rows, 500, 8000)
    return _flat_noise(draws, width) * (place % 1 > draws.log_uniform(rows, 0.03, 0.5))


def _flat_noise(draws: Draws, width: Tensor) -> Tensor:
    """As OFDM with thousands of carriers looks."""
    is_inside = torch.fft.fftfreq(LENGTH, device=draws.device).abs() < width / 2
    noise: Tensor = torch.fft.ifft(draws.noise(len(width), LENGTH) * is_inside)
    return noise


class Kind(NamedTuple):
    waveform: Waveform
    odds: float  # alone,
    crowd_odds: float  # in a crowd,
    wide_odds: float  # and as a signal that fills much of the band
    least_bins: float = 1.5  # Narrower ones are keyed more slowly than the frames come.


MULTITONE = Kind(partial(analogue.ssb, tone_share=1), 0.8, 0, 0, 6)
TONES_ON_FM = Kind(partial(analogue.fm, tone_share=1), 0, 0, 0, 6)
PURE_CARRIER = Kind(lambda _, width: torch.ones(len(width), LENGTH) + 0j, 0.3, 2.2, 0, 0.1)
KINDS = (
    Kind(keyed.ook, 1.2, 0.5, 0.3, 0.5),
    Kind(pulses.packets, 2.5, 0.7, 0.7),
    Kind(pulses.morse, 0.6, 2.5, 0, 0.15),
    Kind(keyed.fsk2, 3, 0.7, 1),
    Kind(keyed.wide_fsk, 1.5, 0.2, 0.2, 6),
    Kind(keyed.fsk4, 0.7, 0.3, 0.4),
    Kind(keyed.gmsk, 0.7, 0.5, 0.8),
    Kind(keyed.mfsk, 0.8, 1.5, 0.6),
    Kind(partial(keyed.psk, order=2), 1.2, 0.5, 1.5),
    Kind(partial(keyed.psk, order=4), 0.8, 1.5, 1.5),
    Kind(partial(keyed.qam, side=4), 0.4, 0.3, 0.5),
    Kind(spread.ofdm, 1, 0.4, 6, 3),
    Kind(_flat_noise, 0.5, 0.4, 2.2),
    Kind(_noise_packets, 0.1, 0, 1.2),
    Kind(spread.chirp, 0.6, 0.1, 0.4, 3),
    Kind(spread.lora, 0.3, 0.1, 0.2, 3),
    Kind(analogue.am, 1, 0.6, 0.1),
    Kind(partial(analogue.ssb, tone_share=0), 1, 1, 0.3),
    MULTITONE,
    PURE_CARRIER,
    Kind(analogue.fm, 1.5, 0.7, 0.5),
    Kind(analogue.wfm, 0.5, 0.2, 0.5, 6),
    Kind(analogue.carrier, 0.8, 0.8, 0, 0.1),
)


class Transmission(NamedTuple):
    samples: Tensor
    centre: float
    width: float


class Stock:
    """Waveforms are made many at a time, and each serves several bands, at other rates."""

    def __init__(self, dice: Dice, draws: Draws) -> None:
        self._dice, self._draws = dice, draws
        self._widths = torch.logspace(math.log10(NARROWEST), math.log10(WIDEST), STOCK_ROWS)
        self._rows: dict[Kind, Tensor] = {}
        self._noise = draws.noise(1, NOISE_STOCK)[0]

    def noise(self, length: int) -> Tensor:
        return self._noise[self._dice.randrange(NOISE_STOCK - length) :][:length]

    def take(self, kind: Kind, least: float, most: float) -> tuple[Tensor, float]:
        """A waveform whose width lies in that range if one does, and that width."""
        if kind not in self._rows or self._dice.chance(1 / STOCK_USES):
            width = self._widths[:, None]
            channel = Channel(self._draws, width, self._draws.chance(STOCK_ROWS, 0.6))
            sent = channel.transmit(kind.waveform(self._draws, width))
            sent = channel.interrupt(sent, torch.tensor(kind.wide_odds > 0.1))
            self._rows[kind] = channel.propagate(sent, torch.tensor(kind.waveform is spread.ofdm))
        first = min(int(torch.searchsorted(self._widths, least)), STOCK_ROWS - 1)
        row = self._dice.randint(first, max(first, int(torch.searchsorted(self._widths, most)) - 1))
        return self._rows[kind][row, MARGIN:-MARGIN], float(self._widths[row])


class Stations:
    def __init__(self, dice: Dice, stock: Stock, size: int, band: tuple[float, float]) -> None:
        """`band` is the receiver's pass band, in which most of them lie."""
        self._dice, self._stock, self._size, self._band = dice, stock, size, band
        self._length = BAND_FRAMES * size // 2
        self.bin_hz = dice.log_uniform(1, 2e4)  # unless a station needs another
        self._time = torch.arange(self._length, dtype=torch.float32)

    def _waveform(self, kind: Kind, centre: float, width: float) -> Tensor:
        """Of unit power. It is resampled and shifted in the frequency domain."""
        dice, length = self._dice, self._length
        most_slowing = self._size / 4 if dice.chance(0.6) else 4  # The latter keeps wide skirts.
        row, own_width = self._stock.take(kind, width, width * most_slowing)
        count = max(round(length * width / own_width / 64), 4) * 64
        row = row.repeat((count + SEAM) // len(row) + 2)[dice.randrange(len(row)) :][: count + SEAM]
        fade = torch.linspace(0, 1, SEAM)
        seamless = torch.cat([row[:SEAM] * fade + row[count:] * (1 - fade), row[SEAM:count]])
        spectrum = torch.fft.fftshift(torch.fft.fft(seamless))
        if own_width < 0.5 and count < length / 2:  # or its skirts would end in a cliff
            spectrum *= torch.hann_window(count).clamp(max=0.7).square()
        spectrum = torch.nn.functional.pad(spectrum, [(length - count) // 2] * 2)
        spectrum *= (length / torch.view_as_real(spectrum).square().sum().clamp(min=1e-20)).sqrt()
        shifted = spectrum.roll(round(centre * length) - length // 2)
        waveform: Tensor = torch.fft.ifft(shifted, norm="ortho")
        return waveform

    def _schedule(self, width: float, steady_share: float) -> tuple[float, float, float]:
        """When it first comes on, for how long, and how often, in samples."""
        dice, length = self._dice, self._length
        if dice.chance(steady_share):
            return -length, 3 * length, math.inf
        frames = dice.log_uniform(0.15, 16) if dice.chance(0.3) else dice.log_uniform(12, 400)
        duration = max(frames * self._size / 2, min(12 / width, length / 4))
        if dice.chance(0.35):
            period = max(duration * (1 + dice.log_uniform(0.03, 8)), length / 24)
            return dice.uniform(-period, length / 3), duration, period
        return dice.uniform(-0.95 * duration, 0.97 * length), duration, math.inf

    def send(
        self,
        kind: Kind,
        centre: float,
        width: float,
        snr_db: float,
        schedule: tuple[float, float, float],
        lead_share: float | None = None,
    ) -> Transmission:
        dice, (start, duration, period) = self._dice, schedule
        x = self._waveform(kind, centre, width)
        if kind is MULTITONE:
            self.bin_hz = dice.uniform(1e3, 3e3) / (width * self._size)
        x *= math.sqrt(10 ** (snr_db / 10) * max(width, 1.5 / self._size))
        since = self._time - start
        since = torch.where(since > 0, since % period, since) if period < math.inf else since
        is_shifted = kind.waveform in (keyed.fsk2, keyed.wide_fsk)
        if dice.chance((0.25 if is_shifted else 0.07) if lead_share is None else lead_share):
            # A plain carrier leads in, and an oscillator can start before its amplifier.
            place = dice.uniform(0.35, 0.48) if is_shifted else dice.choice([0, dice.random() / 2])
            lead = tone(centre + dice.choice([-1, 1]) * place * width, self._length)
            lead *= float(torch.view_as_real(x).std()) * 2**0.5
            end = duration * dice.uniform(0.1, 0.7)
            is_faint = since < end * dice.choice([0, 1, dice.random()])
            x = torch.where(
                since < end, torch.where(is_faint, dice.amplitude(-45, -8), 1) * lead, x
            )
        if dice.chance(0.12):  # Doppler, or an oscillator that warms up.
            drift = dice.choice([-1, 1]) * min(dice.log_uniform(0.5, 40) / self._size, 3 * width)
            x = x * phasor(drift / self._length / 2 * self._time.square())
        if duration <= 2 * self._length:
            ramp = 1 if dice.chance(0.4) else min(dice.log_uniform(0.3, 10) / width, duration / 4)
            rise = (since.minimum(duration - since) / ramp).clamp_(0, 1)
            torch.view_as_real(x).mul_((rise.square() * (3 - 2 * rise))[:, None])
        return Transmission(x, centre, width)

    def _place(self, width: float, taken: list[Transmission], may_overlap: bool) -> float | None:
        dice, (low, high) = self._dice, self._band
        for _ in range(8):
            centre = dice.uniform(low + width / 2, high - width / 2)
            if taken and dice.chance(0.3):  # A near neighbour, or opposite one, as on a raster.
                other = dice.choice(taken)
                apart = (width + other.width) / 2 * dice.uniform(1.1, 1.8) + 3 / self._size
                centre = dice.choice([other.centre + apart, other.centre - apart, -other.centre])
            elif not taken and low < 0 and dice.chance(0.3):  # as a user tunes it
                centre = dice.gauss(0, 0.2) * width * dice.chance(0.7)
            gaps = (abs(centre - t.centre) - 0.55 * (width + t.width) for t in taken)
            if low < centre < high and (may_overlap or all(gap > 2 / self._size for gap in gaps)):
                return centre
        return None

    def few(self, count: int, taken: list[Transmission]) -> list[Transmission]:
        dice, sent = self._dice, list(taken)
        for _ in range(count):
            kind = dice.pick({k: k.odds for k in KINDS})
            span = self._band[1] - self._band[0]
            least = kind.least_bins if dice.chance(0.4) else max(kind.least_bins, self._size / 80)
            most = 0.02 if kind.least_bins <= PURE_CARRIER.least_bins else 0.3 * span
            width = dice.log_uniform(least / self._size, most)
            snr_db = (
                dice.uniform(30, 74) if dice.chance(0.35 / (1 + len(sent))) else dice.uniform(2, 34)
            )
            if (centre := self._place(width, sent, dice.chance(0.12))) is not None:
                sent.append(self.send(kind, centre, width, snr_db, self._schedule(width, 0.35)))
        return sent

    def nearby(self) -> list[Transmission]:
        """A sensor, a remote control or a hand-held radio, which can overload the receiver."""
        dice, span = self._dice, self._band[1] - self._band[0]
        odds: dict[Waveform, float] = {
            pulses.packets: 3,
            keyed.wide_fsk: 3.5,
            keyed.fsk2: 1,
            analogue.fm: 2.5,
            analogue.am: 1.5,
        }
        kind = dice.pick({k: odds.get(k.waveform, 0) for k in KINDS})
        is_shifted = kind.waveform is keyed.wide_fsk
        width = span * (dice.log_uniform(0.04, 0.55) if is_shifted else dice.log_uniform(0.01, 0.2))
        is_tuned = self._band[0] < 0 and dice.chance(0.7 if kind.waveform is analogue.am else 0.1)
        centre = 0 if is_tuned else self._place(width, [], may_overlap=True)
        schedule = self._schedule(
            width, 0.6 if kind.waveform in (analogue.fm, analogue.am) else 0.15
        )
        snr_db = dice.uniform(12, 40 if is_tuned else 76)
        return [self.send(kind, centre or 0, width, snr_db, schedule)]

    def sensor(self) -> list[Transmission]:
        """A brief packet of wide-shift FSK, most often after a plain carrier."""
        dice, span = self._dice, self._band[1] - self._band[0]
        (kind,) = (k for k in KINDS if k.waveform is keyed.wide_fsk)
        width, duration = span * dice.log_uniform(0.05, 0.4), dice.log_uniform(0.03, 0.6)
        schedule = dice.uniform(0.05, 0.6) * self._length, duration * self._length, math.inf
        centre = self._place(width, [], may_overlap=True) or 0
        return [self.send(kind, centre, width, dice.uniform(20, 55), schedule, lead_share=0.7)]

    def tones(self) -> list[Transmission]:
        """A sideband or FM transmitter that sends a few steady tones."""
        dice, span = self._dice, self._band[1] - self._band[0]
        kind = dice.pick({MULTITONE: 2, TONES_ON_FM: 1})
        width = span * dice.log_uniform(max(10 / self._size, 0.015), 0.45)
        centre = self._place(width, [], may_overlap=True) or 0
        return [self.send(kind, centre, width, dice.uniform(4, 40), self._schedule(width, 0.7), 0)]

    def faint(self) -> list[Transmission]:
        """Stations that only just reach the margin, and so fall into pieces."""
        dice, sent = self._dice, list[Transmission]()
        for _ in range(dice.randint(1, 5)):
            kind, width = (
                dice.pick({k: k.odds for k in KINDS}),
                dice.log_uniform(5, 60) / self._size,
            )
            if (centre := self._place(width, sent, may_overlap=False)) is not None:
                schedule = self._schedule(width, 0.5)
                sent.append(self.send(kind, centre, width, dice.uniform(0, 5), schedule))
        return sent

    def twins(self) -> list[Transmission]:
        """A few like stations that come and go together, as the parts of one signal do."""
        dice, (low, high) = self._dice, self._band
        kind, count = (
            dice.pick({k: k.crowd_odds * (k.least_bins != 0.15) for k in KINDS}),
            dice.randint(2, 6),
        )
        width = min(dice.log_uniform(max(kind.least_bins, 2), 100) / self._size, 0.3 / count)
        spacing = min(width * dice.log_uniform(1.25, 4) + 3 / self._size, (high - low) / count)
        if kind is PURE_CARRIER:
            self.bin_hz = dice.log_uniform(3e3, 2e5) / (spacing * self._size)
        first, schedule = dice.uniform(low, high - count * spacing), self._schedule(width, 0.15)
        snr_db, spread_db = dice.uniform(8, 30), dice.choice([0, 0, 2, 7])
        return [
            self.send(
                kind,
                first + (i + 0.5) * spacing,
                width,
                snr_db + dice.gauss(0, spread_db),
                schedule,
                lead_share=0,
            )
            for i in range(count)
        ]

    def crowd(self) -> list[Transmission]:
        """Stations of one kind or of many, perhaps on a raster, or all in one time slot."""
        dice, (low, high) = self._dice, self._band
        odds = {k: k.crowd_odds for k in KINDS}
        shared, is_mixed = dice.pick(odds), dice.chance(0.45)
        most_bins = 3 if shared.least_bins < 0.2 and not is_mixed else max(self._size / 24, 12)
        usual = dice.log_uniform(shared.least_bins, most_bins) / self._size
        spacing = usual * dice.log_uniform(1.15, 3) + dice.uniform(1.5, 6) / self._size
        count = MOST_STATIONS if dice.chance(0.2) else round(dice.log_uniform(2, 24))
        if shared is PURE_CARRIER:
            spacing += dice.log_uniform(0.1, 20) / self._size
            self.bin_hz = dice.log_uniform(3e3, 2e5) / (spacing * self._size)
        first = dice.uniform(low, max(high - count * spacing, low))
        slot = self._schedule(usual, 0.15) if dice.chance(0.4) else None
        lateness = dice.choice([0, dice.log_uniform(0.5, 20)]) * self._size / 2
        steady_share, stagger = dice.choice([0.1, 0.5, 1, 1]), dice.choice([0, 0.25, 0.6])
        usual_db, spread_db = dice.uniform(6, 30), dice.choice([0, 0, 3, 8, 14])
        sent = []
        for i in range(min(count, int((high - first) / spacing))):
            kind = dice.pick(odds) if is_mixed else shared
            width = usual * dice.log_uniform(0.15, 1) if is_mixed else usual
            start, duration, period = slot or self._schedule(width, steady_share)
            schedule = start + dice.gauss(0, lateness), duration, period
            centre = first + (i + 0.5 + stagger * dice.uniform(-1, 1)) * spacing
            snr_db = usual_db + spread_db * dice.uniform(-1, 1.3)
            sent.append(self.send(kind, centre, width, snr_db, schedule))
        return sent

    def wide(self, steady_share: float = 0.5) -> list[Transmission]:
        """One or two that are so wide that the floor takes them for noise."""
        dice, (low, high) = self._dice, self._band
        count, sent = dice.pick({1: 0.88, 2: 0.12}), []
        room = (high - low) / count
        for i in range(count):
            width = min(room * dice.uniform(0.3, 1.25), 1)
            spare = max(room - width, 0) / 2 * dice.pick({0: 0.3, 0.2: 0.3, 1: 0.4})
            centre = low + (i + 0.5) * room + spare * dice.uniform(-1, 1)
            kind = dice.pick({k: k.wide_odds for k in KINDS})
            schedule = self._schedule(width, steady_share)
            sent.append(
                self.send(kind, centre, width, dice.uniform(2, dice.choice([16, 42])), schedule)
            )
        return sent
