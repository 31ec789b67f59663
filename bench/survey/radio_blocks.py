"""Signals from GNU Radio's blocks, which the training never uses."""

from functools import partial
from typing import Any

import numpy as np
from gnuradio import analog, blocks, digital, gr
from gnuradio import filter as filters

from .audio import audio
from .liquid import Modulator


def _through(values: Any, count: int, *chain: Any) -> Any:
    sources = {
        "u": blocks.vector_source_b,
        "f": blocks.vector_source_f,
        "c": blocks.vector_source_c,
    }
    graph, sink = gr.top_block(), blocks.vector_sink_c()
    graph.connect(sources[values.dtype.kind](values.tolist()), *chain, sink)
    graph.run()
    return np.resize(np.array(sink.data(), np.complex64), count)


def _bytes(rng: np.random.Generator, count: int) -> Any:
    return rng.integers(256, size=count + 64, dtype=np.uint8)


def _linear(points: Any, rng: np.random.Generator, count: int) -> Any:
    constellation = digital.constellation_calcdist(list(points), [], 1, 1)
    modulator = digital.generic_mod(constellation, False, 4, False, rng.uniform(0.2, 0.5))
    return _through(_bytes(rng, count * constellation.bits_per_symbol() // 32), count, modulator)


def _square(side: int) -> Any:
    levels = np.arange(1 - side, side, 2)
    return (levels[:, None] + 1j * levels).ravel()


def _ook(rng: np.random.Generator, count: int) -> Any:
    return _through(rng.integers(2, size=count // 16 + 1) + 0j, count, blocks.repeat(8, 16))


def _gmsk(rng: np.random.Generator, count: int) -> Any:
    return _through(_bytes(rng, count // 32), count, digital.gmsk_mod(4, rng.uniform(0.25, 0.5)))


def _fsk2(rng: np.random.Generator, count: int) -> Any:
    index = float(rng.choice([0.7, 1, 2, 3]))
    if rng.random() < 0.5:
        return _through(_bytes(rng, count // 16) & 1, count, analog.cpfsk_bc(index, 1, 16))
    return _through(_bytes(rng, count // 128), count, digital.gfsk_mod(16, np.pi * index / 16, 0.5))


def _fsk4(rng: np.random.Generator, count: int) -> Any:
    """As digital voice radios send it: root raised cosine pulses into a frequency modulator."""
    pulses = filters.interp_fir_filter_fff(
        10, filters.firdes.root_raised_cosine(10, 10, 1, 0.2, 161)
    )
    modulator = analog.frequency_modulator_fc(np.pi * rng.uniform(0.25, 0.4) / 10)
    return _through(2.0 * rng.integers(4, size=count // 10 + 20) - 3, count, pulses, modulator)


def _fm(rng: np.random.Generator, count: int) -> Any:
    if rng.random() < 0.5:
        return _through(
            audio(rng, count // 4, 0.25), count, analog.nbfm_tx(12_000, 48_000, max_dev=5e3)
        )
    return _through(audio(rng, count // 16, 0.2) / 2, count, analog.wfm_tx(48_000, 768_000))


def _am(rng: np.random.Generator, count: int) -> Any:
    sound = rng.uniform(0.5, 0.95) * audio(rng, count, 0.1)
    return _through(sound, count, blocks.add_const_ff(1), blocks.float_to_complex())


def _ssb(rng: np.random.Generator, count: int) -> Any:
    return _through(audio(rng, count, 0.25, 2), count, filters.hilbert_fc(255))


def _ofdm(rng: np.random.Generator, count: int) -> Any:
    packets = blocks.stream_to_tagged_stream(1, 1, 200, "length")
    modulator = digital.ofdm_tx(packet_length_tag_key="length", bps_payload=int(rng.integers(1, 3)))
    return _through(_bytes(rng, count // 6), count, packets, modulator)


def _swept(frequency: Any, count: int) -> Any:
    return _through(np.resize(frequency, count), count, analog.frequency_modulator_fc(2 * np.pi))


def _chirp(rng: np.random.Generator, count: int) -> Any:
    return _swept(
        np.linspace(-0.1, 0.1, int(10 ** rng.uniform(2.3, 3.7))) * rng.choice([-1, 1]), count
    )


def _costas(rng: np.random.Generator, count: int) -> Any:
    hops = np.array([pow(2, k, 13) for k in range(12)]) - 6.5
    return _swept(np.repeat(hops, rng.integers(64, 128)) / 64, count)


def _frank(rng: np.random.Generator, count: int) -> Any:
    steps = np.arange(rng.integers(4, 9))
    code = np.exp(2j * np.pi * np.outer(steps, steps) / len(steps)).ravel()
    return _through(np.resize(code, count // 8 + 1), count, blocks.repeat(8, 8))


def _carrier(rng: np.random.Generator, count: int) -> Any:
    return _swept(np.zeros(1), count)


KNOWN: dict[str, Modulator] = {
    "carrier": _carrier,
    "ook": _ook,
    "am": _am,
    "ssb": _ssb,
    "fm": _fm,
    "2fsk": _fsk2,
    "4fsk": _fsk4,
    "gmsk": _gmsk,
    "bpsk": partial(_linear, [-1, 1]),
    "qpsk": partial(_linear, _square(2)),
    "8psk": partial(_linear, np.exp(2j * np.pi * np.arange(8) / 8)),
    "16qam": partial(_linear, _square(4)),
    "64qam": partial(_linear, _square(8)),
    "ofdm": _ofdm,
    "chirp": _chirp,
}
STRANGERS: dict[str, Modulator] = {"costas": _costas, "frank": _frank}
