"""The shipped model's labels, and the generator of each."""

from functools import partial
from typing import NamedTuple

from . import analogue, keyed, open_set, pulses, spread
from .shapes import Waveform, crowd, either

ANY_WIDTH_HZ = (300.0, 3e7)


class Modulation(NamedTuple):
    label: str
    family: str
    waveform: Waveform
    usual_width_hz: tuple[float, float] = ANY_WIDTH_HZ
    usual_share: float = 1  # The others have any width, so that a width alone decides little.
    weight: float = 1  # How often it is drawn. What fills most real bands is drawn more.
    frame_label: str | None = None  # If one frame cannot tell it from that other label.
    is_only_bare: bool = False  # Extraction would take away what tells it.


_OOK = either((0.35, keyed.ook), (0.65, pulses.packets))
_FSK = either((0.85, keyed.fsk2), (0.15, keyed.wide_fsk))
_SSB = either((0.7, analogue.ssb), (0.3, crowd(analogue.ssb, 5)))
_CW = either((0.75, pulses.morse), (0.25, crowd(pulses.morse, 4)))
_MFSK = either((0.7, keyed.mfsk), (0.3, crowd(keyed.mfsk, 8)))
_FOUR_TONES = partial(keyed.mfsk, orders=(4,))
_WSPR = either((0.7, _FOUR_TONES), (0.3, crowd(_FOUR_TONES, 6)))

# In logit order.
MODULATIONS = (
    Modulation("noise", "noise", analogue.noise, (10, 1e4), 0.45, weight=2.5),
    Modulation("carrier", "carrier", analogue.carrier, (5, 3e4), 0.85, weight=2.5),
    Modulation("ook", "ook", _OOK, (2e3, 1e6), 0.85, weight=2.5),
    Modulation("am", "am", analogue.am, (3e3, 2e4), 0.8),
    Modulation("ssb", "ssb", _SSB, (1500, 1.2e4), 0.95, weight=1.2),
    Modulation("fm", "fm", analogue.fm, (4e3, 5e5), 0.85, weight=1.4),
    Modulation("2fsk", "fsk", _FSK, (100, 5e5), 0.8, weight=1.8),
    Modulation("4fsk", "fsk", keyed.fsk4, (500, 1e6), weight=1.2),
    Modulation("gmsk", "fsk", keyed.gmsk, (500, 2e6), 0.8),
    Modulation("bpsk", "psk", partial(keyed.psk, order=2), (30, 1e6), 0.7, weight=1.2),
    Modulation("qpsk", "psk", partial(keyed.psk, order=4)),
    Modulation("8psk", "psk", partial(keyed.psk, order=8)),
    Modulation("16qam", "qam", partial(keyed.qam, side=4), (1e3, 3e7)),
    Modulation("64qam", "qam", partial(keyed.qam, side=8), (1e3, 3e7)),
    Modulation("ofdm", "ofdm", spread.ofdm, (800, 5e7), weight=1.8),
    Modulation("chirp", "chirp", spread.chirp),
    Modulation("unknown", "unknown", open_set.unknown, weight=1.2),
    Modulation("cw", "ook", _CW, (15, 1000), weight=0.8, frame_label="ook"),
    Modulation("mfsk", "fsk", _MFSK, (10, 3000), 0.7, weight=1.5),
    Modulation("lora", "chirp", spread.lora, (7e3, 5e5), 0.8, weight=0.5),
    Modulation("wfm", "fm", analogue.wfm, (1.5e5, 2.5e5), weight=0.35, frame_label="fm"),
)
# And further kinds of signal that take those labels.
KINDS = (
    *MODULATIONS,
    Modulation("mfsk", "fsk", _WSPR, (4, 150), weight=0.3, frame_label="4fsk"),
    Modulation("ssb", "ssb", analogue.noise_sideband, weight=0.15, is_only_bare=True),
)
LABELS = tuple(modulation.label for modulation in MODULATIONS)
FAMILIES = {modulation.label: modulation.family for modulation in MODULATIONS}
