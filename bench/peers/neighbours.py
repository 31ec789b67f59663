"""Every stage across its formats, channel counts, sizes and factors, where a cliff could hide."""

import re
from collections.abc import Callable
from functools import partial

from . import (
    acquire,
    audio,
    bank,
    channelize,
    classify,
    correlate,
    ddc,
    fft,
    fir,
    inputs,
    moving,
    pointwise,
    radar,
    real,
    resample,
    spectrum,
)
from .job import Job
from .timing import Peers

Neighbour = Callable[[], Peers]


def _in_channels(make: Neighbour, channels: int) -> Neighbour:
    """The peer's work is the same on floats that lie one channel after another."""

    def remake() -> Peers:
        peers = make()
        job = peers.job._replace(channels=channels, timed=peers.job.chain.split()[0])
        return peers._replace(job=job, samples=peers.samples // channels * channels)

    return remake


def _alone(chain: str, rate: int, channels: int = 1) -> Neighbour:
    """For a stage whose work no few lines of a library do. Its last stage is timed, on noise."""
    job = Job(chain, "ci16", rate=rate, channels=channels, timed=chain.split("| ")[-1].split()[0])
    return lambda: Peers(
        job,
        inputs.SAMPLES // 4,
        {},
        label=re.sub(r"[0-9,]{20,}", lambda m: f"({m[0].count(',') + 1})", chain),
    )


def _carriers(count: int) -> str:
    return "offset=" + ",".join(str(1000 + 90_000 * i // count) for i in range(count))


NEIGHBOURS: dict[str, list[Neighbour]] = {
    "spectrum": [
        *(partial(spectrum.peers, n) for n in (16, 64, 256, 1000, 1024, 8192, 10_000, 65_536)),
        partial(spectrum.peers, 2**20),
        *(partial(spectrum.peers, name=name) for name in ("cf32", "cu8")),
        *(partial(spectrum.peers, n) for n in (13 * 80, 2 * 523, 2 * 1009, 23 * 48, 2 * 4093)),
        partial(spectrum.peers, 23 * 48, average=1),
        partial(spectrum.peers, overlap=0.5),
        partial(spectrum.peers, average=1),
        _in_channels(partial(spectrum.peers, name="cf32"), 64),
        *(partial(real.peers, "spectrum", size) for size in (4096, 10_000, 65_536)),
    ],
    "fft": [
        *(partial(fft.peers, size) for size in (16, 1000, 1024, 4096, 16_384, 2**20)),
        partial(fft.peers, 256, "cu8", 0.5),
        *(partial(real.peers, "fft", size) for size in (1024, 16_384)),
        *(_in_channels(partial(fft.peers, size), 16) for size in (1000, 1024)),
    ],
    "fir": [
        *(partial(fir.peers, n) for n in (7, 32, 255, 2049, 3333, 4097, 16_385, 65_537, 262_145)),
        _in_channels(partial(fir.peers, 255), 64),
    ],
    "ddc": [
        *(partial(ddc.peers, d, n) for d, n in [(2, 33), (5, 41), (7, 301), (25, 201), (99, 801)]),
        partial(ddc.peers, 1000, 8001),
        *(partial(ddc.peers, name=name) for name in ("cf32", "cu8")),
        _in_channels(partial(ddc.peers, name="cf32"), 16),
        *(partial(bank.peers, *shape) for shape in [(3, 5400), (4096, 5400), (16, 96), (64, 540)]),
        partial(bank.peers, 64, name="ci16"),
    ],
    "resample": [
        *(partial(resample.peers, *r) for r in [(2, 1), (3, 2), (147, 160), (3, 50), (1000, 999)]),
        *(partial(resample.peers, name=name) for name in ("cf32", "cu8")),
        _in_channels(partial(resample.peers, name="cf32"), 64),
        *(partial(resample.to_any_rate, ratio) for ratio in (0.7654321, 1.4142136)),
    ],
    "channelize": [
        *(partial(channelize.peers, size) for size in (8, 16, 64, 100, 1000, 1024, 2048, 4096)),
        partial(channelize.peers, depth=13),
        partial(channelize.peers, oversample=2),
        partial(channelize.peers, name="ci16"),
    ],
    "select": [
        *(partial(pointwise.peers, "select", name) for name in ("ci16", "cf32")),
        *(partial(pointwise.unpack, channels) for channels in (2, 5, 64)),
        partial(pointwise.unpack, 2, "cu8"),
    ],
    "merge": [pointwise.merge],
    "dcblock": [
        *(partial(moving.peers, "dcblock", length) for length in (5, 100, 8192, 10_000, 2**20)),
        *(partial(moving.peers, "dcblock", 8192, name) for name in ("cf32", "cu8")),
    ],
    "balance": [partial(moving.peers, "balance", length) for length in (1000, 65_536)],
    "blank": [partial(moving.peers, "blank", length) for length in (1000, 8192)],
    "magnitude": [partial(pointwise.peers, "magnitude", name) for name in ("ci16", "cf32", "cu8")],
    "demod": [
        *(partial(pointwise.peers, "demod", name) for name in ("ci16", "cf32")),
        partial(moving.peers, "demod"),
        partial(fir.sideband, "usb"),
        audio.stereo,
    ],
    "agc": [
        partial(audio.agc, rate, name) for rate in (12_000, 48_000) for name in ("rf32", "cf32")
    ],
    "squelch": [
        *(partial(audio.level_squelch, rate) for rate in (16_000, 240_000)),
        *(
            partial(audio.signal_squelch, rate, name)
            for rate in (16_000, 48_000)
            for name in ("rf32", "cf32")
        ),
    ],
    "correlate": [
        *(partial(correlate.peers, n) for n in (16, 63, 64, 300, 3000, 65_536, 2**20)),
        partial(correlate.peers, 1024, "cu8"),
        partial(correlate.peers, 1024, threshold=0),
        _in_channels(partial(correlate.peers, 1024), 64),
    ],
    "acquire": [partial(acquire.peers, size) for size in (2046, 2048, 4000, 4092, 8192, 12_000)],
    "cancel": [partial(radar.cancel, delays) for delays in (32, 128, 1024)],
    "ambiguity": [
        partial(radar.ambiguity, *shape)
        for shape in [(8, 200), (128, 200), (1024, 200), (64, 5000), (128, 10)]
    ],
    "classify": [partial(classify.peers, precision=name) for name in ("tf32", "fp32")],
    "channel": [
        partial(pointwise.peers, "channel"),
        _alone("channel preset=poor noise=-40", 48_000),
    ],
    "cfar": [
        _alone("spectrum size=4096 overlap=0 average=10 | cfar looks=10", 2_400_000),
        _alone("ambiguity | cfar", 2_400_000, 2),
    ],
    "detect": [_alone(f"detect size={size}", 20_000_000) for size in (1024, 16_384)],
    "beacon": [_alone(f"beacon {_carriers(count)}", 200_000) for count in (1, 200)],
    "doppler": [_alone(f"doppler {_carriers(count)}", 200_000) for count in (1, 16)],
    "echoes": [_alone("echoes offset=1k", 200_000)],
    "sound": [_alone(f"sound code=mseq:{n} chip_rate=1M", 2_400_000) for n in (7, 13)],
    "tdoa": [_alone("tdoa", 2_400_000, 2)],
}
