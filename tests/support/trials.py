"""Runs one stage on one seeded input at several block sizes, for the conformance tests."""

from dataclasses import dataclass, field

import numpy as np
from samples import encode, noise, read_samples, rms

RATE = 1_000_000
TOLERANCE = 1e-5
PAST_32_BITS = 2**32 + 12_345
COMPLEX = ("ci16", "cu8", "ci8", "cf64")
LONG = {"length": 300_007, "format": "ci16", "blocks": (None, 70_001)}


@dataclass
class Case:
    options: dict = field(default_factory=dict)
    length: int = 20_011
    format: str = "cf32"
    channels: int = 1
    first: int = 0
    blocks: tuple = (None, 4099, 61)
    rate: int = RATE
    lengthy: bool = False  # gives the test that mark

    def __str__(self):
        options = [f"{key}={value}" for key, value in self.options.items()]
        source = f"{self.format}x{self.channels}x{self.length}" + "-far" * (self.first > 0)
        return "-".join([*options, source]).replace(" ", "")


class Trial:
    """One case's input on disk, and its runs at each block size."""

    def __init__(self, stage, case, run, folder):
        self.stage, self.case, self.run, self.folder = stage, case, run, folder
        self.rng = np.random.default_rng(case.length)
        self.signal = noise(self.rng, case.channels, case.length)
        self.flags = []

    def samples(self):
        """Writes `signal` as the input, and gives its exact values."""
        codes, exact = encode(self.signal, self.case.format)
        with (self.folder / "input").open("wb") as file:
            file.seek(self.case.first * codes[0].nbytes)  # a hole
            file.write(codes.tobytes())
        return exact

    def vector(self, count, is_complex):
        values = noise(self.rng, count)
        values = values if is_complex else values.real
        np.save(self.folder / "vector.npy", values)
        return values, self.folder / "vector.npy"

    def results(self, extension, read, before="", **options):
        case, output = self.case, self.folder / f"output.{extension}"
        chain = " ".join(
            [before + self.stage, *(f"{key}={value}" for key, value in options.items())]
        )
        flags = [f"--format={case.format}", f"--channels={case.channels}", f"--rate={case.rate}"]
        flags += [
            f"--skip={case.first * 10**6 // case.rate}us",
            "--guard",
            "--overwrite",
            "--quiet",
            *self.flags,
        ]
        for block in case.blocks:
            blocking = [f"--block={block}"] if block else []
            self.run(self.folder / "input", chain, "-o", output, *flags, *blocking)
            yield read(output)


def assert_close(found, expected, allowance=0):
    assert found.shape == expected.shape
    assert np.iscomplexobj(found) == np.iscomplexobj(expected)
    assert rms(found - expected) <= TOLERANCE * rms(expected) + allowance


def assert_events(trial, found, expected, *fields):
    """`expected` holds (index, channel, *fields), of which the last is a number."""
    exact = [
        (e["sample"] - trial.case.first, e.get("channel", 0), *(e[f] for f in fields[:-1]))
        for e in found
    ]
    assert exact == [row[:-1] for row in expected]
    assert_close(np.array([e[fields[-1]] for e in found]), np.array([r[-1] for r in expected]))


def check_filter(trial, formula, count=None, complex_taps=False, every=1, **options):
    """With `count` the taps are random; without, they are designed and read back.

    The formula gives one channel in `every`.
    """
    x, saved = trial.samples(), trial.folder / "saved.npy"
    if count:
        taps, options["taps"] = trial.vector(count, complex_taps)
    results = list(trial.results("npy", read_samples, save_taps=saved, **options))
    h = taps if count else np.load(saved) + np.float64(0)
    expected = formula(x, h, options.get("decim", 1))
    for found in results:
        assert_close(found[::every], expected)


def everywhere(options, formats=("ci16", "cu8", "ci8", "rf32", "ri16", "ri8", "cf64", "cu16_be")):
    """The cases that every stage must pass."""
    return [
        Case(options),
        *(Case(options, 5003, name, blocks=(None, 997)) for name in formats),
        Case(options, 5003, "ci16", channels=3),
        Case(options, 5003, "cu8", first=PAST_32_BITS),
        Case(options, 701, blocks=(1, 2, 700)),
        Case(options, 1, blocks=(None,)),
        Case(options, 9, blocks=(None, 4)),
    ]
