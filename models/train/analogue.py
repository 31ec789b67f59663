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
    """Pulses at a wandering pitch, with every harmonic up to about `top`, and changing breath."""
    rows = len(top)
    pitch = draws.log_uniform(rows, 0.022, 0.09)
    turns = (top * pitch * (1 + draws.uniform(rows, 0, 0.2) * wander(draws, top / 500))).cumsum(1)
    near = (turns + draws.uniform(rows, 0, 1)) % 1 - 0.5
    pulses = torch.sinc((2 * (1 / pitch).ceil() + 1) * near) / torch.sinc(near)
    breath = draws.log_uniform(rows, 0.03, 0.7) * torch.exp(wander(draws, top / 300))
    return normalise(pulses) + breath / (2 * top).sqrt() * draws.noise(rows, LENGTH)


def _vowel(draws: Draws, place: Tensor) -> Tensor:
    rows = len(place)
    resonances = torch.full_like(place, 0.05) + 0j
    for least, most in FORMANTS:
        detuning = (place - draws.uniform(rows, least, most)) / draws.uniform(rows, 0.015, 0.08)
        resonances += draws.log_uniform(rows, 0.1, 1) / (1 + 1j * detuning)
    return resonances


def _syllables(draws: Draws, top: Tensor) -> Tensor:
    """A loudness that changes a few times a second, in some rows with pauses."""
    rows = len(top)
    swell = wander(draws, top * draws.log_uniform(rows, 0.0015, 0.008))
    pauses = torch.sigmoid(8 * (wander(draws, top / 900) + 0.6))
    return torch.exp(draws.uniform(rows, 0.3, 0.9) * swell) * draws.mix(0.6, 1.0, pauses)


def _audio(
    draws: Draws, top: Tensor, fewest_tones: int, steady_share: float, tone_share: float = 0.2
) -> Tensor:
    """Analytic speech, noise or tones below `top`. Its real part is the audio, peaking near 1."""
    rows = len(top)
    is_speech = draws.chance(rows, 0.7)
    place = torch.fft.fftfreq(LENGTH, device=draws.device) / top
    order = draws.log_uniform(rows, 3, 60)
    low = draws.mix(0.3, 0.01, draws.uniform(rows, 0.03, 0.15))
    gain = (place > 0) / ((1 + place.abs() ** order) * (1 + (low / place.abs()) ** order))
    gain = gain * torch.exp(-place.clamp(0, 3) * draws.mix(0.35, 0.0, draws.uniform(rows, 0, 3)))
    source = torch.where(is_speech, _voicing(draws, top), draws.noise(rows, LENGTH))
    spectrum, has_vowels = torch.fft.fft(source) * gain, is_speech | draws.chance(rows, 0.2)
    one, other = (
        torch.fft.ifft(spectrum * torch.where(has_vowels, _vowel(draws, place), 1)) for _ in "ab"
    )
    audio = other + (one - other) * torch.sigmoid(3 * wander(draws, top / 400))
    audio = draws.mix(steady_share, audio, audio * _syllables(draws, top))
    audio = normalise(draws.mix(tone_share, _tones(draws, top, fewest_tones), audio))
    return audio / draws.uniform(rows, 1.5, 3)


def _processed_audio(draws: Draws, top: Tensor, tone_share: float = 0.2) -> Tensor:
    """Real audio, through a transmitter's limiter."""
    drive = draws.mix(0.4, draws.uniform(len(top), 1, 3), torch.full_like(top, 0.5))
    return (
        torch.tanh(drive * _audio(draws, top, 1, 0.25, tone_share).real) / torch.tanh(drive)
    ).clamp(-1, 1)


def am(draws: Draws, width: Tensor) -> Tensor:
    audio = _processed_audio(draws, width / 2)
    return (1 + draws.uniform(len(width), 0.25, 1) * audio).to(torch.complex64)


def dsb(draws: Draws, width: Tensor) -> Tensor:
    """Two sidebands with no carrier."""
    return _audio(draws, width / 2, 2, 0.25).real.to(torch.complex64)


def ssb(draws: Draws, width: Tensor, tone_share: float = 0.2) -> Tensor:
    top = width.clamp(max=0.4)
    # A receiver tunes either to the suppressed carrier or to the middle of the sideband.
    audio = _audio(draws, top, 2, 0, tone_share)
    audio = (
        audio / (1 + draws.mix(0.6, 0.0, draws.uniform(len(top), 0, 6)) * audio.abs() ** 2) ** 0.5
    )
    upper = audio * phasor(-draws.mix(0.4, 0.0, top / 2) * time_axis(draws))
    return torch.complex(upper.real, upper.imag * draws.sign(len(width)))


def noise_sideband(draws: Draws, width: Tensor) -> Tensor:
    """Steady noise on one side of 0 Hz, which only that place tells from any other noise."""
    rows, top = len(width), width.clamp(max=0.4)
    place = draws.sign(rows) * torch.fft.fftfreq(LENGTH, device=draws.device) / top
    order, low = draws.log_uniform(rows, 6, 100), draws.uniform(rows, 0.01, 0.15)
    gain = (place > 0) / ((1 + place.abs() ** order) * (1 + (low / place.abs()) ** order))
    sideband: Tensor = torch.fft.ifft(draws.noise(rows, LENGTH) * gain)
    return sideband


def _modem_tones(draws: Draws, top: Tensor) -> Tensor:
    """Audio that is itself keyed between two tones, as packet radio sends it."""
    bits = interpolate(draws.sign(len(top), 2048), (time_axis(draws) * top * 0.4).floor())
    return phasor((top * (0.57 + 0.17 * bits)).cumsum(1)).real


def fm(draws: Draws, width: Tensor, tone_share: float = 0.2) -> Tensor:
    rows, time = len(width), time_axis(draws)
    index = draws.mix(0.06, draws.log_uniform(rows, 12, 200), draws.log_uniform(rows, 0.6, 12))
    top = (width / 2 / (1 + 0.7 * index)).clamp(min=2 / LENGTH)
    audio = draws.mix(0.04, _modem_tones(draws, top), _processed_audio(draws, top, tone_share))
    squelch = phasor(top * draws.uniform(rows, 0.02, 0.08) * time).real
    return phasor((index * top * (audio + 0.15 * squelch * draws.chance(rows, 0.2))).cumsum(1))


def wfm(draws: Draws, width: Tensor) -> Tensor:
    """Broadcast stereo: 15 kHz of audio, a pilot at 19, the difference on 38 and RDS on 57 kHz."""
    rows, kilohertz = len(width), width / 200
    middle, side = (_processed_audio(draws, 15 * kilohertz) for _ in "ms")
    pilot = phasor(19 * kilohertz * time_axis(draws))
    rds = draws.uniform(rows, 0, 0.05) * wander(draws, 4 * kilohertz) * (pilot**3).real
    stereo = 0.09 * pilot.real + draws.uniform(rows, 0, 0.4) * side * pilot.square().real + rds
    return phasor(
        (75 * kilohertz * (draws.log_uniform(rows, 0.2, 0.9) * middle + stereo)).cumsum(1)
    )


def carrier(draws: Draws, width: Tensor) -> Tensor:
    """A steady line, or one that wobbles, flickers and hums as a receiver's spurs do."""
    rows = len(width)
    offset = draws.mix(0.6, 0.0, draws.uniform(rows, -0.25, 0.25))
    wobble, flicker = (
        draws.mix(0.7, 0.0, draws.log_uniform(rows, least, most))
        * wander(draws, width * draws.log_uniform(rows, 0.002, 0.1))
        for least, most in ((0.002, 0.05), (0.03, 0.3))
    )
    hum = phasor(width * draws.log_uniform(rows, 0.02, 0.4) * time_axis(draws)).real
    flicker += hum * draws.mix(0.88, 0.0, draws.log_uniform(rows, 0.02, 0.2))
    return torch.exp(flicker) * phasor(offset * time_axis(draws) + (wobble * width).cumsum(1))


def noise(draws: Draws, width: Tensor) -> Tensor:
    """Nothing at all, or a hump of noise, such as interference or a receiver's pass band makes."""
    rows = len(width)
    place = torch.fft.fftfreq(LENGTH, device=draws.device) * 2.2 / width
    gain = 1 / (1 + place.abs() ** draws.log_uniform(rows, 1.5, 100))
    ripple = interpolate(draws.uniform(rows, -1, 1, 16), place.abs() * 3 + 8 * (place > 0))
    gain = gain * torch.exp(draws.uniform(rows, -1, 1) * (place.clamp(-1, 1) + ripple / 2) / 2)
    hump: Tensor = torch.fft.ifft(draws.noise(rows, LENGTH) * gain)
    return hump * draws.chance(rows, 0.55)
