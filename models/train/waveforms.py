"""Clean baseband waveforms, one function a kind of modulation.

Each returns complex64 of shape (rows, LENGTH) at any power, with fresh parameters in every row.
Frequencies are in cycles a sample.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from .draws import Draws, phasor

FRAME = 1024
MARGIN = 64  # Cut from both ends after the channel's filters, which are circular.
LENGTH = FRAME + 2 * MARGIN

# Keyed signals are shaped at FINE samples a symbol and then interpolated, which lets one batched
# FFT serve rows of different, fractional symbol rates. The interpolation error is at most
# (2 pi f / FINE)^2 / 8, which is -46 dB at half the symbol rate.
FINE = 16
SYMBOLS = 640  # Fills LENGTH at 2 samples a symbol.
PULSE_SYMBOLS = 8  # A pulse's reach on each side of its centre.
RECTANGULAR_BT = 100.0

OFDM_SIZES = (16, 32, 64, 128, 256)
OFDM_FINE = 8
MAX_TONES = 5


def _time(draws: Draws) -> Tensor:
    return torch.arange(LENGTH, dtype=torch.float32, device=draws.device)


def _interpolate(table: Tensor, position: Tensor) -> Tensor:
    index = position.long()
    left, right = table.gather(1, index), table.gather(1, index + 1)
    return left + (right - left) * (position - index)


def _pulse_time(draws: Draws) -> Tensor:
    """Time in symbols, half a step off the grid so that no tap lies on a rectangle's edge."""
    reach = PULSE_SYMBOLS * FINE
    return (torch.arange(-reach, reach, device=draws.device) + 0.5) / FINE


def _root_raised_cosine(draws: Draws, rows: int) -> Tensor:
    # In float64 because the quotient is 0/0 at t = 1/(4 beta), which random rows come close to.
    t = _pulse_time(draws).double()
    beta = draws.uniform(rows, 0.2, 0.5).double()
    top = torch.sin(math.pi * t * (1 - beta)) + 4 * beta * t * torch.cos(math.pi * t * (1 + beta))
    pulse = top / (math.pi * t * (1 - (4 * beta * t).square()))
    return (pulse * (t.abs() < draws.integers(rows, 3, PULSE_SYMBOLS + 1))).float()


def _smoothed_rectangle(draws: Draws, bt: Tensor) -> Tensor:
    """A one-symbol rectangle through a Gaussian filter of bandwidth-time product `bt`."""
    t = _pulse_time(draws)
    slope = math.pi * math.sqrt(2 / math.log(2)) * bt
    return 0.5 * (torch.erf(slope * (t + 0.5)) - torch.erf(slope * (t - 0.5)))


def _keying_pulse(draws: Draws, rows: int, lowest_bt: float) -> Tensor:
    bt = draws.mix(0.55, RECTANGULAR_BT, draws.log_uniform(rows, lowest_bt, 1.5))
    return _smoothed_rectangle(draws, bt)


def _shape(symbols: Tensor, pulse: Tensor) -> Tensor:
    """The pulse train at FINE samples a symbol. Circular, so it has no start-up transient."""
    # Putting zeros between the symbols repeats their spectrum.
    spectrum = torch.fft.fft(symbols).repeat(1, FINE) * torch.fft.fft(pulse, SYMBOLS * FINE)
    train: Tensor = torch.fft.ifft(spectrum)
    return train


def _samples_per_symbol(draws: Draws, rows: int, slow_share: float = 0.0) -> Tensor:
    sps = draws.mix(0.12, draws.uniform(rows, 10, 16), draws.uniform(rows, 2, 10))
    sps = draws.mix(slow_share, draws.log_uniform(rows, 16, 48), sps)
    return draws.mix(0.4, sps.round(), sps)


def _sample(draws: Draws, fine: Tensor, sps: Tensor) -> Tensor:
    timing = draws.uniform(len(fine), 0, 1)
    return _interpolate(fine, (_time(draws) / sps + timing) * FINE)


def _levels(draws: Draws, rows: int, count: int | Tensor, columns: int = SYMBOLS) -> Tensor:
    """Equally likely values of -(count - 1), ..., -1, 1, ..., count - 1, for a count up to 8."""
    return 2.0 * (draws.integers(rows, 0, 8, columns) % count) - (count - 1)


def psk(draws: Draws, rows: int, order: int) -> Tensor:
    symbols = phasor(draws.integers(rows, 0, order, SYMBOLS) / order)
    pulse = draws.mix(0.12, _keying_pulse(draws, rows, 0.5), _root_raised_cosine(draws, rows))
    return _sample(draws, _shape(symbols, pulse), _samples_per_symbol(draws, rows))


def qam(draws: Draws, rows: int, side: int) -> Tensor:
    symbols = torch.complex(_levels(draws, rows, side), _levels(draws, rows, side))
    train = _shape(symbols, _root_raised_cosine(draws, rows))
    return _sample(draws, train, _samples_per_symbol(draws, rows))


def ook(draws: Draws, rows: int) -> Tensor:
    symbols = draws.integers(rows, 0, 2, SYMBOLS).float()
    pulse = draws.mix(0.35, _root_raised_cosine(draws, rows), _keying_pulse(draws, rows, 0.5))
    return _sample(draws, _shape(symbols, pulse), _samples_per_symbol(draws, rows, 0.15))


def _continuous_phase(
    draws: Draws, order: int, index: Tensor, pulse: Tensor, sps: Tensor
) -> Tensor:
    """Neighbouring tones lie `index` symbol rates apart: level a turns the phase by pi index a."""
    frequency = _shape(_levels(draws, len(sps), order), pulse).real
    return phasor(_sample(draws, frequency.cumsum(1), sps) * index / (2 * FINE))


def _fsk(draws: Draws, order: int, index: Tensor) -> Tensor:
    rows = len(index)
    sps = _samples_per_symbol(draws, rows, 0.1)
    # The outer tones, at (order - 1) index / (2 sps), must stay within 0.4 of the rate.
    index = torch.minimum(index, 0.8 * sps / (order - 1))
    return _continuous_phase(draws, order, index, _keying_pulse(draws, rows, 0.3), sps)


def fsk2(draws: Draws, rows: int) -> Tensor:
    index = draws.mix(0.2, draws.uniform(rows, 2, 5), draws.uniform(rows, 0.7, 2))
    # A whole index is a common choice and looks different: it puts lines in the spectrum.
    return _fsk(draws, 2, draws.mix(0.25, index.round(), index))


def fsk4(draws: Draws, rows: int) -> Tensor:
    round_index = draws.integers(rows, 1, 3) / 2
    return _fsk(draws, 4, draws.mix(0.25, round_index, draws.log_uniform(rows, 0.25, 2)))


def gmsk(draws: Draws, rows: int) -> Tensor:
    pulse = _smoothed_rectangle(draws, draws.uniform(rows, 0.25, 0.55))
    sps = _samples_per_symbol(draws, rows)
    return _continuous_phase(draws, 2, torch.full_like(sps, 0.5), pulse, sps)


def _tones(draws: Draws, top: Tensor, fewest: int) -> Tensor:
    rows = len(top)
    count = draws.integers(rows, fewest, MAX_TONES + 1)
    time = _time(draws)
    total = torch.zeros(rows, LENGTH, dtype=torch.complex64, device=draws.device)
    for tone in range(MAX_TONES):
        # A slot of the band for each tone, so that two never merge into one.
        place = (tone + draws.uniform(rows, 0.25, 1)) / count
        amplitude = draws.uniform(rows, 0.3, 1) * (tone < count) * draws.phasors(rows)
        total += amplitude * phasor(top * place * time)
    return total


def _band_noise(draws: Draws, top: Tensor) -> Tensor:
    rows = len(top)
    size = 4096  # Longer than a frame, so that the noise does not repeat within one.
    place = torch.arange(size, device=draws.device) / (size * top)
    band = (place > draws.uniform(rows, 0, 0.2)) & (place <= 1)
    tilt = torch.exp(-place * draws.mix(0.5, 0.0, draws.uniform(rows, 0, 2.5)))
    noise: Tensor = torch.fft.ifft(draws.noise(rows, size) * (band * tilt))
    return noise[:, :LENGTH]


def _analytic_audio(draws: Draws, top: Tensor, fewest_tones: int) -> Tensor:
    """Tones or noise between 0 and `top`. The real part is the audio, and its peak is 1."""
    audio = draws.mix(0.5, _tones(draws, top, fewest_tones), _band_noise(draws, top))
    return audio / audio.real.abs().amax(1, keepdim=True)


def am(draws: Draws, rows: int) -> Tensor:
    audio = _analytic_audio(draws, draws.log_uniform(rows, 0.006, 0.3), 1).real
    return (1 + draws.uniform(rows, 0.3, 1) * audio).to(torch.complex64)


def ssb(draws: Draws, rows: int) -> Tensor:
    top = draws.log_uniform(rows, 0.01, 0.35)
    # A receiver tunes either to the suppressed carrier or to the middle of the sideband.
    upper = _analytic_audio(draws, top, 2) * phasor(-draws.mix(0.6, 0.0, top / 2) * _time(draws))
    return torch.complex(upper.real, upper.imag * draws.sign(rows))


def fm(draws: Draws, rows: int) -> Tensor:
    deviation = draws.log_uniform(rows, 0.008, 0.3)
    top = (deviation / draws.log_uniform(rows, 0.7, 12)).clamp(0.003, 0.15)
    return phasor((deviation * _analytic_audio(draws, top, 1).real).cumsum(1))


def _ofdm_of_size(draws: Draws, rows: int, size: int) -> Tensor:
    count = LENGTH // size + 3
    bins = torch.arange(size, device=draws.device) - size // 2
    used = bins.abs() <= draws.uniform(rows, 0.4, 0.9) * size / 2
    used &= (bins != 0) | draws.chance(rows, 0.3)

    side = 2 ** draws.integers(rows, 1, 4)
    cells = torch.complex(*(_levels(draws, rows, side, count * size) for _ in "iq"))
    # Levels up to side - 1 have a mean square of (side^2 - 1) / 3 on each axis.
    cells = (cells * torch.rsqrt(2 * (side.square() - 1) / 3)).view(rows, count, size)
    spacing = draws.integers(rows, 4, 15)
    pilots = (bins % spacing == spacing // 2) & draws.chance(rows, 0.5)
    cells = torch.where(pilots[:, None], cells[..., :1].real.sign(), cells) * used[:, None]

    fine_size = size * OFDM_FINE
    spectrum = cells.new_zeros(rows, count, fine_size)
    spectrum[..., bins % fine_size] = cells
    bodies = torch.fft.ifft(spectrum)
    # Each body is followed by its first sample, so that interpolation wraps within the symbol.
    table = torch.cat([bodies, bodies[..., :1]], 2).flatten(1)

    prefix = size / 2 ** draws.integers(rows, 2, 5)
    period = size + prefix
    oversampling = draws.mix(0.45, 1.0, draws.log_uniform(rows, 1, 4))
    time = _time(draws) / oversampling + draws.uniform(rows, 0, 1) * period
    symbol = (time / period).floor()
    within = (time - symbol * period - prefix) % size
    return _interpolate(table, symbol * (fine_size + 1) + within * OFDM_FINE)


def ofdm(draws: Draws, rows: int) -> Tensor:
    each = math.ceil(rows / len(OFDM_SIZES))
    signal = torch.cat([_ofdm_of_size(draws, each, size) for size in OFDM_SIZES])
    return signal[draws.permutation(len(signal))[:rows]]


def chirp(draws: Draws, rows: int) -> Tensor:
    """Repeated linear sweeps; in some rows each starts at a random frequency, as in LoRa."""
    shortest = 32
    sweeps = _time(draws) / draws.log_uniform(rows, shortest, 8192) + draws.uniform(rows, 0, 1)
    shifts = draws.uniform(rows, 0, 1, LENGTH // shortest + 2) * draws.chance(rows, 0.3)
    place = (sweeps + shifts.gather(1, sweeps.long())) % 1 - 0.5
    width = draws.mix(0.5, draws.uniform(rows, 0.2, 1), draws.log_uniform(rows, 0.05, 0.5))
    return phasor((draws.sign(rows) * width * place).cumsum(1))


def carrier(draws: Draws, rows: int) -> Tensor:
    return phasor(draws.mix(0.5, 0.0, draws.uniform(rows, -0.25, 0.25)) * _time(draws))


def silence(draws: Draws, rows: int) -> Tensor:
    return torch.zeros(rows, LENGTH, dtype=torch.complex64, device=draws.device)


class Modulation(NamedTuple):
    label: str
    family: str
    waveform: Callable[[Draws, int], Tensor]


# In logit order.
MODULATIONS = (
    Modulation("noise", "noise", silence),
    Modulation("carrier", "carrier", carrier),
    Modulation("ook", "ook", ook),
    Modulation("am", "am", am),
    Modulation("ssb", "ssb", ssb),
    Modulation("fm", "fm", fm),
    Modulation("2fsk", "fsk", fsk2),
    Modulation("4fsk", "fsk", fsk4),
    Modulation("gmsk", "fsk", gmsk),
    Modulation("bpsk", "psk", partial(psk, order=2)),
    Modulation("qpsk", "psk", partial(psk, order=4)),
    Modulation("8psk", "psk", partial(psk, order=8)),
    Modulation("16qam", "qam", partial(qam, side=4)),
    Modulation("64qam", "qam", partial(qam, side=8)),
    Modulation("ofdm", "ofdm", ofdm),
    Modulation("chirp", "chirp", chirp),
)
LABELS = tuple(modulation.label for modulation in MODULATIONS)
