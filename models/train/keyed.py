"""Keyed waveforms. Each has shape (rows, LENGTH), any power, and about its row's `width`."""

import math

import torch
from torch import Tensor

from .draws import Draws, phasor
from .shapes import interpolate, time_axis

# Signals are shaped at FINE samples a symbol and then interpolated, which lets one batched FFT
# serve rows of different, fractional symbol rates. The interpolation error is at most
# (2 pi f / FINE)^2 / 8, which is -46 dB at half the symbol rate.
FINE = 16
SYMBOLS = 2048  # Several frames' worth; the waveform then repeats.
PULSE_SYMBOLS = 8  # A pulse's reach on each side of its centre.
RECTANGULAR_BT = 100.0


def _pulse_time(draws: Draws) -> Tensor:
    """Time in symbols, half a step off the grid so that no tap lies on a rectangle's edge."""
    reach = PULSE_SYMBOLS * FINE
    return (torch.arange(-reach, reach, device=draws.device) + 0.5) / FINE


def _nyquist_pulse(draws: Draws, rolloff: Tensor) -> Tensor:
    """A root raised cosine, or in some rows a raised cosine, cut off at a random length."""
    # In float64 because the quotients are 0/0 at one time each, which random rows come close to.
    t, beta = _pulse_time(draws).double(), rolloff.double()
    top = torch.sin(math.pi * t * (1 - beta)) + 4 * beta * t * torch.cos(math.pi * t * (1 + beta))
    root = top / (math.pi * t * (1 - (4 * beta * t).square()))
    whole = torch.sinc(t) * torch.cos(math.pi * beta * t) / (1 - (2 * beta * t).square())
    is_kept = t.abs() < draws.integers(len(beta), 3, PULSE_SYMBOLS + 1)
    return (draws.mix(0.12, whole, root) * is_kept).float()


def _rolloff(draws: Draws, rows: int) -> Tensor:
    return draws.mix(0.2, draws.uniform(rows, 0.1, 1), draws.uniform(rows, 0.2, 0.5))


def _smoothed_rectangle(draws: Draws, bt: Tensor) -> Tensor:
    """A one-symbol rectangle through a Gaussian filter of bandwidth-time product `bt`."""
    t = _pulse_time(draws)
    slope = math.pi * math.sqrt(2 / math.log(2)) * bt
    return 0.5 * (torch.erf(slope * (t + 0.5)) - torch.erf(slope * (t - 0.5)))


def _keying_pulse(draws: Draws, rows: int, lowest_bt: float) -> Tensor:
    bt = draws.mix(0.45, RECTANGULAR_BT, draws.log_uniform(rows, lowest_bt, 2))
    return _smoothed_rectangle(draws, bt)


def _shape(symbols: Tensor, pulse: Tensor) -> Tensor:
    """The pulse train at FINE samples a symbol. Circular, so it has no start-up transient."""
    # Putting zeros between the symbols repeats their spectrum.
    spectrum = torch.fft.fft(symbols).repeat(1, FINE) * torch.fft.fft(pulse, SYMBOLS * FINE)
    train: Tensor = torch.fft.ifft(spectrum)
    return train


def _symbol_time(draws: Draws, rate: Tensor) -> Tensor:
    """Places in a pulse train. Many radios and simulators give whole samples to a symbol."""
    sps = (1 / rate).clamp(min=1.5)
    sps = draws.mix(0.3, sps.round(), sps)
    return (time_axis(draws) / sps + draws.uniform(len(rate), 0, 1)) * FINE


def data(draws: Draws, rows: int, order: int, preamble_share: float = 0.2) -> Tensor:
    """Symbols below `order`: random or repeating, perhaps with a preamble or an idle stretch."""
    place = torch.arange(SYMBOLS, device=draws.device)
    symbols = draws.integers(rows, 0, order, SYMBOLS)
    period = draws.log_uniform(rows, 8 * math.log2(order), 200).long()
    symbols = draws.mix(0.1, symbols.gather(1, place % period), symbols)
    if order <= 4:
        is_zero = draws.uniform(rows, 0, 1, SYMBOLS) < draws.uniform(rows, 0, 0.7)
        symbols = draws.mix(0.08, symbols * ~is_zero, symbols)
    if order == 2:
        symbols = draws.mix(0.12, symbols[:, place // 2] ^ place % 2, symbols)  # Manchester
    start = draws.uniform(rows, -100, 250)
    length = draws.log_uniform(rows, 16, 300 if order <= 4 else 100) * draws.chance(
        rows, preamble_share
    )
    beat = draws.mix(0.25, SYMBOLS, draws.mix(0.2, 2, torch.ones_like(period)))
    preamble = place // beat % 2 * draws.mix(0.5, order - 1, torch.full_like(period, order // 2))
    packet = length + draws.log_uniform(rows, 150, SYMBOLS)
    return torch.where((place - start) % packet < length, preamble, symbols)


def linear(draws: Draws, width: Tensor, symbols: Tensor, staggered_share: float = 0) -> Tensor:
    """Pulse amplitude modulation. In staggered rows Q changes half a symbol after I."""
    rows = len(width)
    rolloff, is_keyed = _rolloff(draws, rows), draws.chance(rows, 0.17)
    pulse = torch.where(is_keyed, _keying_pulse(draws, rows, 0.4), _nyquist_pulse(draws, rolloff))
    spread = torch.where(is_keyed, draws.log_uniform(rows, 1.2, 6), 1 + 0.55 * rolloff)
    train = _shape(symbols, pulse)
    if staggered_share:
        staggered = torch.complex(train.real, train.imag.roll(FINE // 2, 1))
        train = draws.mix(staggered_share, staggered, train)
    return interpolate(train, _symbol_time(draws, width / spread))


def psk(draws: Draws, width: Tensor, order: int) -> Tensor:
    turns = (data(draws, len(width), order) + 0.5) / order
    if order == 2:  # Phase modulation by less than a right angle leaves a carrier.
        residue = draws.mix(0.88, 0.0, draws.uniform(len(width), 0.1, 0.8))
        return linear(draws, width, phasor(turns) + residue)
    if order != 4:
        return linear(draws, width, phasor(turns))
    turned = turns + torch.arange(SYMBOLS, device=draws.device) / 8  # pi/4-QPSK
    return linear(draws, width, phasor(draws.mix(0.08, turned, turns)), staggered_share=0.1)


def qam(draws: Draws, width: Tensor, side: int) -> Tensor:
    symbols = data(draws, len(width), side * side)
    return linear(
        draws,
        width,
        torch.complex(*(2.0 * i - (side - 1) for i in (symbols // side, symbols % side))),
    )


def ook(draws: Draws, width: Tensor) -> Tensor:
    rows, place = len(width), torch.arange(SYMBOLS, device=draws.device)
    bits = data(draws, rows, 2)
    slots = draws.integers(rows, 3, 6)
    pulse_widths = place % slots < 1 + (slots - 2) * bits.gather(1, place // slots)
    is_on = draws.mix(0.15, pulse_widths, bits > 0)
    is_on = draws.mix(0.08, is_on & (place % draws.integers(rows, 2, 8) == 0), is_on)
    is_on = draws.mix(
        0.1, is_on & (bits.gather(1, place // draws.integers(rows, 4, 24)) > 0), is_on
    )
    # A cheap oscillator starts each pulse at a new phase.
    pulse_number = (is_on & ~is_on.roll(1, 1)).cumsum(1)
    phases = draws.mix(
        0.12, draws.phasors(rows, SYMBOLS).gather(1, pulse_number), torch.ones_like(width) + 0j
    )
    symbols = torch.where(is_on, phases, draws.mix(0.8, 0.0, draws.uniform(rows, 0, 0.3)))
    is_shaped = draws.chance(rows, 0.25)
    pulse = torch.where(
        is_shaped, _nyquist_pulse(draws, _rolloff(draws, rows)), _keying_pulse(draws, rows, 0.4)
    )
    rate = width / torch.where(is_shaped, 1.1, draws.log_uniform(rows, 1.3, 12))
    signal = interpolate(_shape(symbols, pulse), _symbol_time(draws, rate))
    pulling = draws.mix(0.8, 0.0, draws.uniform(rows, -0.15, 0.15))
    return signal * phasor(pulling * signal.abs())


def shift_keyed(draws: Draws, rate: Tensor, levels: Tensor, index: Tensor, pulse: Tensor) -> Tensor:
    """The phase in turns, which a symbol at level a moves by index a / 2."""
    frequency = _shape(levels, pulse / pulse.sum(1, keepdim=True)).real
    mean, position = frequency.mean(1, keepdim=True), _symbol_time(draws, rate)
    return (interpolate((frequency - mean).cumsum(1), position) + mean * position) * index / 2


def _fsk(draws: Draws, width: Tensor, order: int, index: Tensor, nyquist_share: float) -> Tensor:
    rows = len(width)
    rate = width / ((order - 1) * index + 0.3 + 0.7 * index.sqrt())
    pulse = draws.mix(
        nyquist_share, _nyquist_pulse(draws, _rolloff(draws, rows)), _keying_pulse(draws, rows, 0.3)
    )
    levels = 2.0 * data(draws, rows, order, 0.5 if order == 2 else 0.2) - (order - 1)
    return phasor(shift_keyed(draws, rate, levels, index, pulse))


def fsk2(draws: Draws, width: Tensor) -> Tensor:
    rows = len(width)
    index = draws.mix(0.35, draws.log_uniform(rows, 2, 20), draws.log_uniform(rows, 0.6, 2))
    # A whole index is a common choice and looks different: it puts lines in the spectrum.
    index = draws.mix(0.25, index.round(), index)
    index = draws.mix(0.05, draws.uniform(rows, 0.25, 0.42), index)
    return _fsk(draws, width, 2, draws.mix(0.05, draws.log_uniform(rows, 20, 500), index), 0.1)


def wide_fsk(draws: Draws, width: Tensor) -> Tensor:
    """Two tones with noise between them, as cheap sensors send, often in a Manchester code."""
    rows, place = len(width), torch.arange(SYMBOLS, device=draws.device)
    index = draws.mix(0.15, draws.log_uniform(rows, 40, 400), draws.log_uniform(rows, 3, 40))
    bits = data(draws, rows, 2, 0.5)
    bits = draws.mix(0.3, bits[:, place // 2] ^ place % 2, bits)
    rate = width / (index + 0.3 + 0.7 * index.sqrt())
    return phasor(shift_keyed(draws, rate, 2.0 * bits - 1, index, _keying_pulse(draws, rows, 0.7)))


def fsk4(draws: Draws, width: Tensor) -> Tensor:
    rows = len(width)
    index = draws.mix(0.4, draws.integers(rows, 1, 5) / 2, draws.log_uniform(rows, 0.25, 4))
    return _fsk(draws, width, 4, draws.mix(0.2, draws.uniform(rows, 0.2, 0.35), index), 0.3)


def gmsk(draws: Draws, width: Tensor) -> Tensor:
    rows = len(width)
    bt = draws.mix(0.12, draws.log_uniform(rows, 0.6, 10), draws.uniform(rows, 0.22, 0.55))
    index = draws.mix(0.25, draws.uniform(rows, 0.46, 0.54), torch.full_like(width, 0.5))
    levels = 2.0 * data(draws, rows, 2) - 1
    return phasor(shift_keyed(draws, width, levels, index, _smoothed_rectangle(draws, bt)))


def mfsk(
    draws: Draws, width: Tensor, orders: tuple[int, ...] = (8, 8, 8, 8, 9, 16, 16, 32, 65)
) -> Tensor:
    """Evenly spaced tones, as in ALE, FT8, JT9, Olivia and JT65, perhaps with a sync tone."""
    rows, place = len(width), torch.arange(SYMBOLS, device=draws.device)
    choices = torch.tensor(orders, device=draws.device)
    order = choices[draws.integers(rows, 0, len(choices))]
    index = draws.mix(0.35, 2.0 ** draws.integers(rows, 1, 3), torch.ones_like(width))
    index = draws.mix(0.2, 0.5, index)
    tones = (draws.uniform(rows, 0, 1, SYMBOLS) * order).floor()
    tones = draws.mix(0.2, tones.gather(1, place % draws.integers(rows, 40, 100)), tones)
    tones = tones * (draws.uniform(rows, 0, 1, SYMBOLS) > 0.4 * draws.chance(rows, 0.2))
    rate, pulse = width / (order * index), _keying_pulse(draws, rows, 0.4)
    return phasor(shift_keyed(draws, rate, 2 * tones - (order - 1), index, pulse))
