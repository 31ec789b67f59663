"""What lies between a clean waveform and its samples: a transmitter, the air and a receiver.

Each flaw comes in a share of the `rough` rows. Times scale with 1 / `width`, of which a frame shows
about 400.
"""

import torch
from torch import Tensor

from .draws import Draws, phasor
from .shapes import LENGTH, normalise, occupied, time_axis, wander

# A carrier has no width of its own, so no signal counts as narrower than this share of the rate.
MIN_BANDWIDTH = 1 / 64


class Channel:
    def __init__(self, draws: Draws, width: Tensor, rough: Tensor) -> None:
        self._draws, self._width, self._rough = draws, width, rough
        self._rows = len(width)
        self._frequency = torch.fft.fftfreq(LENGTH, device=draws.device)
        self._time = time_axis(draws)

    def _happens(self, share: float) -> Tensor:
        return self._rough & self._draws.chance(self._rows, share)

    def _amount(self, share: float, low: float, high: float) -> Tensor:
        """Zero, or where the flaw happens a value that is uniform in its logarithm."""
        return self._happens(share) * self._draws.log_uniform(self._rows, low, high)

    def transmit(self, signal: Tensor) -> Tensor:
        """An amplifier's compression, an oscillator's noise and drift, and fading."""
        draws, width, rows = self._draws, self._width, self._rows
        signal = normalise(signal)
        signal = signal / (1 + self._amount(0.2, 0.01, 0.5) * signal.abs() ** 4) ** 0.25
        jitter = (width * self._amount(0.4, 1e-7, 1e-4)).sqrt() * draws.noise(rows, LENGTH).real
        drift = self._amount(0.25, 1e-4, 0.02) * width * wander(draws, width / 400)
        fading = self._amount(0.25, 0.05, 0.6) * wander(
            draws, width * draws.log_uniform(rows, 5e-4, 0.01)
        )
        return signal * torch.exp(fading) * phasor((jitter + drift).cumsum(1))

    def interrupt(self, signal: Tensor, can_pause: Tensor) -> Tensor:
        """Pauses between packets, or packets from a weaker station."""
        draws, rows = self._draws, self._rows
        place = self._time * self._width / draws.log_uniform(rows, 150, 1500) + draws.uniform(
            rows, 0, 1
        )
        is_paused = (place % 1) * (can_pause & self._happens(0.15)) > draws.uniform(rows, 0.6, 0.95)
        return signal * torch.where(is_paused, draws.mix(0.7, 0.0, draws.uniform(rows, 0, 0.5)), 1)

    def echoes(self, is_wide: Tensor) -> Tensor:
        """The response of a direct path and two others, which are stronger for a wide signal."""
        draws, rows = self._draws, self._rows
        strength = torch.where(is_wide, self._amount(0.7, 0.1, 1), self._amount(0.4, 0.03, 0.7))
        response = torch.ones(rows, LENGTH, dtype=torch.complex64, device=draws.device)
        for longest in (2, 6):
            delay = draws.uniform(rows, 0.1, longest) / self._width
            gain = strength * draws.uniform(rows, 0.2, 1)
            response += gain * phasor(draws.uniform(rows, 0, 1) - self._frequency * delay)
        return response

    def pass_band(self) -> Tensor:
        """A decimator's band edge, or a channel filter close round the signal, and a tilt."""
        draws, rows = self._draws, self._rows
        edge = draws.mix(0.5, 10.0, draws.uniform(rows, 0.38, 0.5))
        edge = torch.where(
            self._happens(0.25), self._width * draws.log_uniform(rows, 0.45, 1.2), edge
        )
        place = self._frequency / edge + draws.uniform(rows, -0.15, 0.15) * self._rough
        tilt = (
            self._amount(0.2, 0.1, 0.8)
            * draws.sign(rows)
            * (self._frequency / self._width).clamp(-1, 1)
        )
        # Analogue filters also delay their edges.
        delay = self._amount(0.2, 0.01, 0.2) * place.clamp(-1.2, 1.2) ** 3
        return torch.exp(tilt) / (1 + place.abs() ** draws.log_uniform(rows, 4, 40)) * phasor(delay)

    def interference(self, signal: Tensor) -> Tensor:
        """A neighbour, which is another row's signal, and a spur or a DC offset."""
        draws, rows, width = self._draws, self._rows, self._width
        other_width = width.roll(1)
        distance = (width + other_width) / 2 * draws.uniform(rows, 1, 1.6)
        fits = distance + other_width / 2 < 1 - width / 2
        level = self._amount(0.3, 0.1, 5) * fits * (other_width / width).sqrt().clamp(max=1)
        neighbour = level * signal.roll(1, 0) * phasor(draws.sign(rows) * distance * self._time)
        place = width * draws.mix(
            0.5, draws.uniform(rows, -0.06, 0.06), draws.uniform(rows, -0.7, 0.7)
        )
        return neighbour + self._amount(0.15, 0.02, 0.4) * phasor(
            place * self._time + draws.uniform(rows, 0, 1)
        )

    def digitise(self, x: Tensor) -> Tensor:
        """I/Q imbalance, clipping, and the steps of a converter of 8 bits or fewer in use."""
        x = normalise(x)
        x = x + self._amount(0.15, 0.005, 0.08) * self._draws.phasors(self._rows) * x.conj()
        limit = torch.where(self._happens(0.08), self._draws.uniform(self._rows, 0.6, 1.8), 100)
        step = self._amount(0.2, 0.01, 0.4).clamp(min=1e-5)
        parts = torch.view_as_real(x).flatten(1).clamp(-limit, limit)
        return torch.view_as_complex((((parts / step).floor() + 0.5) * step).unflatten(1, (-1, 2)))


def power_spectrum(signal: Tensor) -> Tensor:
    """Through a Hann window, from low to high frequency, with a sum of 1 or 0."""
    window = torch.hann_window(signal.shape[1], device=signal.device)
    power: Tensor = torch.fft.fftshift(normalise(torch.fft.fft(signal * window)).abs().square(), 1)
    return power / signal.shape[1]


def noise_density(power: Tensor, snr_db: Tensor) -> Tensor:
    """For a signal of unit power with this spectrum: SNR = 1 / (density * its 99 % bandwidth)."""
    low, high = occupied(power, 0.005)
    return torch.pow(10, -snr_db / 10) / (high - low).clamp(min=MIN_BANDWIDTH)
