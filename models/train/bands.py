"""One tile of a whole band, through a receiver's faults, with the truth about every part of it."""

import math
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

import torch
from torch import Tensor

from .dice import Dice
from .draws import Draws, phasor
from .stations import BAND_FRAMES, Stations, Stock, Transmission, tone

BARE_SHARE = 0.52
FULL_SCALE_CODES = 127.5
# A steady line of a smaller amplitude is beyond an 8-bit converter's spurious-free dynamic range.
FAINTEST_LINE_CODES = 1 / 3
WIDE = 0.2  # of the band, from which a signal can lift the floor


class Role(Enum):
    SIGNAL = auto()
    SPURIOUS = auto()  # The receiver made it: DC, a spur, an image or a mixing product.


class Source(NamedTuple):
    samples: Tensor  # as they reach the converter, but for the pass band and the gain
    role: Role
    station: int
    is_filtered: bool = True  # so that those two apply
    is_wide: bool = False


class Band(NamedTuple):
    size: int
    samples: Tensor  # real or complex
    sources: list[Source]
    response: Tensor  # the pass band's power gain, at the frequencies of an FFT of `size`
    gain: Tensor  # the amplitude gain of each sample, with its compression
    noise: Tensor  # the density before the gain, like `response`
    later_noise: float  # and that which follows it
    removes_dc: bool
    bin_hz: float = 1
    is_bare: bool = False  # It has a wide signal or none, and little else to learn from.


def _curve(draws: Draws, length: int, knots: int) -> Tensor:
    """Smooth and random, with about unit variance."""
    values = draws.noise(1, knots).real[None] * 2**0.5
    smooth = torch.nn.functional.interpolate(values[None], (1, 8 * knots), mode="bicubic")[0]
    return torch.nn.functional.interpolate(smooth, length, mode="linear")[0, 0]


def _peak(x: Tensor) -> float:
    """Of I or Q."""
    return float(torch.view_as_real(x).abs().max())


class _Receiver:
    def __init__(self, dice: Dice, draws: Draws, stock: Stock, size: int) -> None:
        self._dice, self._draws, self._stock, self._size = dice, draws, stock, size
        self._length = BAND_FRAMES * size // 2
        self.is_real = dice.chance(0.07)
        self.is_ideal = dice.chance(0.18)  # as in a simulation
        self.removes_dc = dice.chance(0.88)
        self.band = (0.0, 0.5) if self.is_real else (-0.5, 0.5)
        self.response, self.noise = self._pass_band()
        # A filter that noise or a coarse converter follows is never as steep as a signal's edge.
        steepest = float((self.response.roll(size // 100) - self.response).abs().max())
        self._is_steep = steepest > 0.5 * float(self.response.max())
        noise_codes = dice.log_uniform(0.3, dice.pick({30: 9, 400: 1}))
        self.code = 1 / noise_codes if self._has(0.6) and not self._is_steep else 0.0

    def _has(self, share: float) -> bool:
        return not self.is_ideal and self._dice.chance(share)

    def _channel_filter(self, half: float, middle: float) -> Tensor:
        """A windowed sinc, a Butterworth filter, or unlike edges. The band is from -1 to 1."""
        dice, size = self._dice, self._size
        place = torch.linspace(-1, 1, size + 1)[:-1] - middle
        if dice.chance(0.5):
            reach = min(round(dice.log_uniform(1, 250)), size // 2 - 1)
            window = torch.kaiser_window(2 * reach + 1, periodic=False, beta=dice.uniform(3, 10))
            taps = torch.sinc(half * torch.arange(-reach, reach + 1)) * window
            response: Tensor = torch.fft.fft(taps / taps.sum(), size).abs().square()
            return response.roll(round((1 + middle) * size / 2))
        if dice.chance(0.4):
            return 1 / (1 + (place / half).abs() ** dice.log_uniform(4, 60))
        low, high = (
            torch.sigmoid((half + side * place) / dice.log_uniform(0.006, 0.1)) for side in (-1, 1)
        )
        return (low * high).square()

    def _pass_band(self) -> tuple[Tensor, Tensor]:
        """A decimator's roll-off or channel filters, with a tilt; and the noise's own humps."""
        dice, draws, size = self._dice, self._draws, self._size
        place = torch.linspace(-1, 1, size + 1)[:-1]
        response, (low, high) = torch.ones(size), self.band
        if self._has(0.45):
            response /= 1 + (place / dice.uniform(0.75, 1.05)).abs() ** dice.log_uniform(3, 50)
        for _ in range(dice.pick({0: 0.48, 1: 0.4, 2: 0.12}) * (not self.is_ideal)):
            half = dice.uniform(0.3, 0.96)
            middle = (1 - half) * dice.pick({0: 0.62, 0.25: 0.3, 1: 0.08}) * dice.uniform(-1, 1)
            response *= self._channel_filter(half, middle)
            edges = (
                self.band[0] + (self.band[1] - self.band[0]) * (1 + middle + side * half) / 2
                for side in (-1, 1)
            )
            low, high = max(low, next(edges)), min(high, next(edges))
        self.band = low, max(high, low + 0.1)
        if self._has(0.4):
            tilt = dice.uniform(-1, 1) * place + dice.uniform(-0.5, 1) * (0.5 - place.square())
            response *= torch.exp(dice.log_uniform(0.1, 2) * tilt)
        if self._has(0.3):
            response *= torch.exp(
                dice.log_uniform(0.03, 0.4) * _curve(draws, size, dice.randint(4, 20))
            )
        noise = response.clone()
        if self._has(0.2):  # flicker noise
            noise *= 1 + dice.log_uniform(0.3, 6) / (
                1 + (place * dice.log_uniform(10, 200)).abs() ** 2
            )
        if self.is_real:  # The band is then the positive frequencies.
            halves = (part[::2] for part in (response, noise))
            response, noise = (torch.cat([part.flip(0), part]) for part in halves)
        return torch.fft.ifftshift(response), torch.fft.ifftshift(noise)

    def _filter(self, spectrum: Tensor, response: Tensor) -> Tensor:
        around = torch.cat([response, response[:1]]).sqrt()[None, None]
        fine = torch.nn.functional.interpolate(
            around, self._length + 1, mode="linear", align_corners=True
        )
        return torch.view_as_complex(torch.view_as_real(spectrum) * fine[0, 0, :-1, None])

    def _tone(self, frequency: float) -> Tensor:
        return tone(frequency, self._length, self._dice.random())

    def _by_products(self, strongest: Transmission, station: int) -> list[Source]:
        """The oscillators' spurious sidebands and noise, and what an overloaded tuner mixes up."""
        dice, x, made = self._dice, strongest.samples, []
        peak = _peak(x)
        for _ in range(dice.randint(1, 3) * (peak > 10 and self._has(0.3))):
            unit = x / peak * self._tone(-strongest.centre)
            product = dice.choice([unit, unit.conj(), unit**2, unit.conj() ** 3])
            made.append(
                product * self._tone(dice.uniform(-0.5, 0.5)) * peak * dice.amplitude(-55, -22)
            )
        sources = [Source(part, Role.SPURIOUS, station) for part in made]
        in_bin_db = 20 * math.log10(peak * math.sqrt(min(1 / strongest.width, self._size)) + 1e-9)
        if in_bin_db > 40 and self._has(0.55):
            spur = self._tone(dice.log_uniform(0.03, 0.4))
            if dice.chance(
                0.65
            ):  # A switching supply's wanders, and comes and goes with the mains.
                knots = round(dice.log_uniform(30, 600))
                spur *= phasor(dice.log_uniform(0.3, 5) * _curve(self._draws, self._length, knots))
                spur *= 1 + dice.random() * self._tone(dice.log_uniform(0.02, 1) / self._size).real
            level = dice.amplitude(8 - in_bin_db, min(30 - in_bin_db, -30))
            sources.append(Source(x * spur.real * level, Role.SIGNAL, station))
        if self._has(0.3):
            offset = torch.fft.fftfreq(self._size) * dice.log_uniform(5, 200)
            spectrum = self._filter(self._stock.noise(self._length), 1 / (1 + offset.square()))
            jitter = torch.fft.ifft(spectrum, norm="ortho")
            sources.append(
                Source(x * 1j * jitter.real * dice.amplitude(-55, -25), Role.SIGNAL, station)
            )
        return sources

    def _lines(self, station: int) -> list[Source]:
        """DC, spurs and clicks. Those that could as well be on the air count as signals."""
        dice, draws, length, sources = self._dice, self._draws, self._length, []
        bin_noise = math.sqrt(1.5 / self._size)
        if self._has(0.7):
            wander = dice.amplitude(-60, -8) * _curve(draws, length, dice.randint(3, 200))
            dc = bin_noise * dice.amplitude(0, 45) * self._tone(0) * (1 + wander * self._tone(0))
            sources.append(
                Source(dc, Role.SPURIOUS if self.removes_dc else Role.SIGNAL, station, False)
            )
        most_db = dice.uniform(4, 30)
        for i in range(
            round(dice.log_uniform(1, 10)) * self._has(0.9 if self.code > 1 / 2 else 0.45)
        ):
            level = bin_noise * dice.amplitude(-1, most_db)
            line = level * self._tone(dice.uniform(0 if self.is_real else -0.5, 0.5))
            if dice.chance(0.3):
                line *= phasor(
                    dice.log_uniform(0.03, 1) * _curve(draws, length, dice.randint(3, 60))
                )
            role = Role.SPURIOUS if level < FAINTEST_LINE_CODES * self.code else Role.SIGNAL
            sources.append(
                Source(line, role, station + 1 + i, dice.chance(0.5) and role is Role.SIGNAL)
            )
        if self._has(0.15):
            clicks, most = torch.zeros(length), dice.amplitude(15, 64)
            for _ in range(round(dice.log_uniform(1, 30))):
                start, count = dice.randrange(length), round(dice.log_uniform(1, self._size / 2))
                clicks[start : start + count] = most * dice.random() / count**0.4
            sources.append(Source(clicks * self._stock.noise(length), Role.SIGNAL, station + 12))
        if not self.code and dice.chance(0.03):  # a corrupt sample
            outlier = torch.zeros(length, dtype=torch.complex64)
            outlier[dice.randrange(length)] = dice.amplitude(50, dice.choice([100, 280]))
            sources.append(Source(outlier, Role.SIGNAL, station + 13, False))
        return sources

    def _gain(self, strongest: Transmission | None) -> Tensor:
        """Steps, an AGC that a strong signal drives, slow pumping, and mutes."""
        dice, length = self._dice, self._length
        gain = torch.ones(length)
        for _ in range(dice.randint(1, 2) * self._has(0.18)):
            gain[dice.randrange(length) :] *= dice.amplitude(-20, 12)
        if strongest is not None and self._has(0.22):
            hold = round(dice.log_uniform(1, 60))
            power = torch.view_as_real(strongest.samples).view(BAND_FRAMES, -1).square().mean(1)
            is_on = (
                (3 * power / (power.max() + 1e-20)).clamp(max=1).roll(dice.choice([0, 0, 1, 2, 8]))
            )
            held = torch.nn.functional.pad(is_on, (hold - 1, 0)).unfold(0, hold, 1)
            release = (held * torch.linspace(1, dice.random(), hold).flip(0)).amax(1)
            gain *= dice.amplitude(-25, -3) ** release.repeat_interleave(self._size // 2)
        if self._has(0.12):
            gain *= torch.exp(
                dice.log_uniform(0.03, 0.5) * _curve(self._draws, length, dice.randint(3, 80))
            )
        if self._has(0.06):
            gain[dice.randrange(length) :][: round(dice.log_uniform(0.003, 0.5) * length)] = 0
        return gain

    def _convert(self, x: Tensor, limit: float) -> tuple[Tensor, Tensor]:
        """The clipped samples, and for each the gain that clipping leaves to what it clips."""
        parts = torch.view_as_real(x) / limit
        parts = parts.tanh() if self._dice.chance(0.2) else parts.clamp(-1, 1)
        clipped = torch.view_as_complex(parts * limit)
        kept, offered = ((y * x.conj()).real.view(-1, self._size // 2).sum(1) for y in (clipped, x))
        return clipped, (kept / offered.clamp(min=1e-20)).repeat_interleave(self._size // 2)

    def receive(self, sent: list[Transmission]) -> Band:
        dice, length = self._dice, self._length
        sources = [
            Source(t.samples, Role.SIGNAL, i, True, t.width > WIDE / (1 + self.is_real))
            for i, t in enumerate(sent)
        ]
        peaks = [_peak(t.samples) for t in sent]
        loudest = peaks.index(max(peaks)) if sent else 0
        if sent:
            sources += self._by_products(sent[loudest], loudest)
        sources += self._lines(len(sent))
        gain = self._gain(sent[loudest] if sent else None)
        silence = torch.zeros(length, dtype=torch.complex64)
        on_air = torch.fft.fft(
            sum((s.samples for s in sources if s.is_filtered), silence), norm="ortho"
        )
        spectrum = self._filter(on_air, self.response) + self._filter(
            self._stock.noise(length), self.noise
        )
        x = gain * torch.fft.ifft(spectrum, norm="ortho")
        is_digital = self._is_steep or dice.chance(0.25)
        later_noise = dice.amplitude(-130, -45) if is_digital else dice.amplitude(-50, -6)
        x += sum(
            (s.samples for s in sources if not s.is_filtered),
            later_noise * self._stock.noise(length),
        )

        if not self.is_real and self._has(0.5):
            image = dice.amplitude(-60, -20)
            x += image * x.conj()
            strong = [
                i
                for i, peak in enumerate(peaks)
                if (peak * image) ** 2 > max(sent[i].width, 1 / self._size) / 2
            ]
            sources += [Source(image * sent[i].samples.conj(), Role.SPURIOUS, i) for i in strong]
        x = 2**0.5 * x.real + 0j if self.is_real else x
        peak = _peak(x)
        limit = FULL_SCALE_CODES * self.code or math.inf
        if self._has(0.3) and 8 < peak < 1e4:
            limit = min(limit, max(peak * dice.log_uniform(0.1, 0.9), 2))
        if peak > limit:
            clipped, compression = self._convert(x, limit)
            sources.append(Source(clipped - compression * x, Role.SPURIOUS, loudest, False))
            x, gain = clipped, gain * compression
        if self.code:
            x = torch.view_as_complex(
                ((torch.view_as_real(x) / self.code).floor() + 0.5) * self.code
            )
        if self._has(0.02):  # Lost buffers are filled with zeros.
            period = round(dice.log_uniform(0.005, 0.2) * length)
            is_there = torch.arange(length) % period > dice.uniform(0.02, 0.2) * period
            x, gain = x * is_there, gain * is_there
        samples = x.real.contiguous() if self.is_real else x
        later = later_noise**2 + self.code**2 / 6
        return Band(
            self._size, samples, sources, self.response, gain, self.noise, later, self.removes_dc
        )


def _draw_bare_band(dice: Dice, receiver: _Receiver, stations: Stations) -> Band:
    sent = stations.wide(steady_share=dice.choice([0.95, 0.95, 0.5])) if dice.chance(0.5) else []
    band = receiver.receive(stations.few(dice.chance(0.15 if sent else 0.4), sent))
    return band._replace(is_bare=True)


def draw_band(dice: Dice, draws: Draws, stock: Stock) -> Band:
    size = dice.pick({256: 0.56, 512: 0.2, 1024: 0.22, 2048: 0.02})
    receiver = _Receiver(dice, draws, stock, size)
    stations = Stations(dice, stock, size, receiver.band)
    if dice.chance(BARE_SHARE):
        return _draw_bare_band(dice, receiver, stations)
    # The hard cases are drawn far more often than they occur.
    styles: dict[Callable[[], list[Transmission]], float] = {
        list: 0.36,
        stations.nearby: 0.13,
        stations.wide: 0.13,
        stations.crowd: 0.13,
        stations.twins: 0.16,
        stations.sensor: 0.09,
        stations.tones: 0.1,
        stations.faint: 0.06,
    }
    sent = dice.pick(styles)()
    more = {0: 0.65, 1: 0.2, 3: 0.15} if sent else {0: 0.1, 1: 0.35, 2: 0.2, 4: 0.23, 8: 0.12}
    band = receiver.receive(stations.few(dice.pick(more), sent))
    return band._replace(bin_hz=stations.bin_hz)
