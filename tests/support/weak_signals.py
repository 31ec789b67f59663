"""Messages with the tones that WSJT-X 2.6.1's encoders give them, and slots that hold them."""

import shutil

import numpy as np
import pytest

from bench.skim.signals import RATE, Signal

needs_wsjtx = pytest.mark.skipif(not shutil.which("ft8code"), reason="WSJT-X is not installed")

TONES = {
    "ft8": {
        "CQ K1ABC FN42": "3140652000000001005476704606021533433140652736011047517007334745455133543"
        "140652",
        "G4XYZ DL1ABC R-09": "314065203310134554531130522746353570314065272712224423652323575100721"
        "0623140652",
    },
    "ft4": {
        "CQ K1ABC FN42": "0013210331123303131102221131113022102312233123312102031212002330321231012"
        "12323023000120100233321133032010",
        "G4XYZ DL1ABC R-09": "001321002102321220312221020001330210233330110331011303112233331033323"
        "102003331120010131021220032231132010",
    },
    "wspr": {
        "K1ABC FN42 37": "3300200010201312221003231332202000320123220022321102332102213212220330303"
        "01210212032132003323032203020201023021112330231212221332000010320132222202332323320031222",
        "G4XYZ IO91 23": "3120000210001132223201231332022200100321022222101102130100033032220330303"
        "03210232032312221321010223002003203223312132211232201132020012120112220222330321320231020",
    },
}


def known(mode, number, *place, **more):
    """`place` is its audio frequency, DT and SNR."""
    message, tones = list(TONES[mode].items())[number]
    return Signal(message, *place, tones=tones, **more)


def as_iq(audio, rate, offset_hz):
    """The same power as I/Q samples, with the dial `offset_hz` from their centre."""
    seconds, bins = len(audio) / RATE, np.fft.rfft(audio, norm="forward")
    wide = np.zeros(round(rate * seconds), complex)
    wide[: len(bins)] = np.sqrt(2) * bins
    return np.fft.ifft(np.roll(wide, round(offset_hz * seconds)), norm="forward")


def messages(spots):
    return sorted(spot["message"] for spot in spots)
