"""Waveforms that carry audio. Each has shape (rows, LENGTH) and about its row's `width`."""

import torch
from torch import Tensor

from .draws import Draws, phasor
from .shapes import LENGTH, interpolate, normalise, time_axis, wander

MAX_TONES = 5
FORMANTS = ((0.08, 0.25), (0.25, 0.7), (0.65, 1.0))  # As shares of the audio's top frequency.


def _tones(draws: Draws, top: Tensor, fewest: int) -> Tensor:
    rows = len(top)
    count = draws.integers(rows, fewest, MAX_TONES + 1)
    time = time_axis(draws)
    total = torch.zeros(rows, LENGTH, dtype=torch.complex64, device=draws.device)
    for tone in range(MAX_TONES):
        # A slot of the band for each tone, so that two never merge into one.
        place = (tone + draws.uniform(rows, 0.25, 1)) / count
        amplitude = draws.uniform(rows, 0.3, 1) * (tone < count) * draws.phasors(rows)
        total += amplitude * phasor(top * place * time)
    return total


def _voicing(draws: Draws, top: Tensor) -> Tensor:
    """Pulses at a wandering pitch, with every harmonic up to about `top`, and some breath."""
    rows = len(top)
    pitch = draws.log_uniform(rows, 0.022, 0.09)
    turns = (top * pitch * (1 + draws.uniform(rows, 0, 0.12) * wander(draws, top / 400))).cumsum(1)
    near = (turns + draws.uniform(rows, 0, 1)) % 1 - 0.5
    pulses = torch.sinc((2 * (1 / pitch).ceil() + 1) * near) / torch.sinc(near)
    breath = draws.log_uniform(rows, 0.03, 1) / (2 * top).sqrt() * draws.noise(rows, LENGTH)
    return normalise(pulses) + breath


def _audio(draws: Draws, top: Tensor, fewest_tones: int) -> Tensor:
    """Analytic speech, noise or tones below `top`. Its real part is the audio, with a peak of 1."""
    rows = len(top)
    is_speech = draws.chance(rows, 0.55)
    place = torch.fft.fftfreq(LENGTH, device=draws.device) / top
    order = draws.log_uniform(rows, 3, 60)
    low = draws.mix(0.3, 0.01, draws.uniform(rows, 0.03, 0.15))
    gain = (place > 0) / ((1 + place.abs() ** order) * (1 + (low / place.abs()) ** order))
    gain = gain * torch.exp(-place.clamp(0, 3) * draws.mix(0.35, 0.0, draws.uniform(rows, 0, 3)))
    resonances = torch.full_like(place, 0.05) + 0j
    for least, most in FORMANTS:
        detuning = (place - draws.uniform(rows, least, most)) / draws.uniform(rows, 0.015, 0.08)
        resonances += draws.log_uniform(rows, 0.1, 1) / (1 + 1j * detuning)
    gain = gain * torch.where(is_speech | draws.chance(rows, 0.2), resonances, 1)
    source = torch.where(is_speech, _voicing(draws, top), draws.noise(rows, LENGTH))
    audio = draws.mix(
        0.25, _tones(draws, top, fewest_tones), torch.fft.ifft(torch.fft.fft(source) * gain)
    )
    depth = draws.uniform(rows, 0.2, 1.2) * draws.chance(rows, 0.35 + 0.5 * is_speech)
    audio = audio * torch.exp(depth * wander(draws, top * draws.log_uniform(rows, 0.002, 0.02)))
    return audio / audio.real.abs().amax(1, keepdim=True).clamp(min=1e-20)


def _processed_audio(draws: Draws, top: Tensor) -> Tensor:
    """Real audio, in some rows through a transmitter's limiter."""
    drive = draws.mix(0.3, draws.uniform(len(top), 1, 3), torch.full_like(top, 0.1))
    return torch.tanh(drive * _audio(draws, top, 1).real) / torch.tanh(drive)


def am(draws: Draws, width: Tensor) -> Tensor:
    audio = _processed_audio(draws, width / 2)
    return (1 + draws.uniform(len(width), 0.25, 1) * audio).to(torch.complex64)


def dsb(draws: Draws, width: Tensor) -> Tensor:
    """Two sidebands with no carrier."""
    return _audio(draws, width / 2, 2).real.to(torch.complex64)


def ssb(draws: Draws, width: Tensor) -> Tensor:
    top = width.clamp(max=0.4)
    # A receiver tunes either to the suppressed carrier or to the middle of the sideband.
    upper = _audio(draws, top, 2) * phasor(-draws.mix(0.4, 0.0, top / 2) * time_axis(draws))
    return torch.complex(upper.real, upper.imag * draws.sign(len(width)))


def _modem_tones(draws: Draws, top: Tensor) -> Tensor:
    """Audio that is itself keyed between two tones, as packet radio sends it."""
    bits = interpolate(draws.sign(len(top), 512), (time_axis(draws) * top * 0.4).floor())
    return phasor((top * (0.57 + 0.17 * bits)).cumsum(1)).real


def fm(draws: Draws, width: Tensor) -> Tensor:
    rows, time = len(width), time_axis(draws)
    index = draws.mix(0.06, draws.log_uniform(rows, 12, 200), draws.log_uniform(rows, 0.6, 12))
    top = (width / 2 / (1 + 0.7 * index)).clamp(min=2 / LENGTH)
    audio = draws.mix(0.04, _modem_tones(draws, top), _processed_audio(draws, top))
    # Either a squelch tone under the audio, or broadcast stereo's pilot and subcarrier above it.
    squelch = 0.15 * phasor(top * draws.uniform(rows, 0.02, 0.08) * time).real
    pilot = phasor(top * 1.27 * time)
    stereo = (
        0.1 * pilot.real + draws.uniform(rows, 0, 0.5) * audio.roll(999, 1) * pilot.square().real
    )
    audio = audio + draws.mix(0.15, squelch, draws.mix(0.3, stereo * (index > 3), 0 * stereo))
    return phasor((index * top * audio).cumsum(1))


def carrier(draws: Draws, width: Tensor) -> Tensor:
    return phasor(draws.mix(0.6, 0.0, draws.uniform(len(width), -0.25, 0.25)) * time_axis(draws))


def noise(draws: Draws, width: Tensor) -> Tensor:
    """Nothing at all in most rows, and else a hump of noise such as interference makes."""
    rows = len(width)
    place = torch.fft.fftfreq(LENGTH, device=draws.device) * 2.5 / width
    gain = 1 / (1 + place.abs() ** draws.log_uniform(rows, 1.5, 30))
    hump: Tensor = torch.fft.ifft(draws.noise(rows, LENGTH) * gain)
    return hump * draws.chance(rows, 0.35)
