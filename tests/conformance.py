"""How each stage is checked against its float64 formula, and the cases that it is tried on.

A check takes a Trial and the case's options. A new stage needs an entry in STAGES.
"""

from dataclasses import dataclass, field

import numpy as np
import reference
from samples import encode, noise, read_events, read_power, read_samples, rms, write_model

RATE = 1_000_000
TOLERANCE = 1e-5
PAST_32_BITS = 2**32 + 12_345


@dataclass
class Case:
    options: dict = field(default_factory=dict)
    length: int = 20_011
    format: str = "cf32"
    channels: int = 1
    first: int = 0
    blocks: tuple = (None, 4099, 61)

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

    def results(self, extension, read, **options):
        case, output = self.case, self.folder / f"output.{extension}"
        chain = " ".join([self.stage, *(f"{key}={value}" for key, value in options.items())])
        flags = [f"--format={case.format}", f"--channels={case.channels}", f"--rate={RATE}"]
        flags += [f"--skip={case.first}us", "--guard", "--overwrite", "--quiet"]
        for block in case.blocks:
            blocking = [f"--block={block}"] if block else []
            self.run(self.folder / "input", chain, "-o", output, *flags, *blocking)
            yield read(output)


def assert_close(found, expected, allowance=0):
    assert found.shape == expected.shape
    assert np.iscomplexobj(found) == np.iscomplexobj(expected)
    assert rms(found - expected) <= TOLERANCE * rms(expected) + allowance


def check_magnitude(trial):
    expected = reference.magnitude(trial.samples())
    for found in trial.results("npy", read_samples):
        assert_close(found, expected)


def check_filter(trial, formula, count=None, complex_taps=False, **options):
    """With `count` the taps are random; without, they are designed and read back."""
    x, saved = trial.samples(), trial.folder / "saved.npy"
    if count:
        taps, options["taps"] = trial.vector(count, complex_taps)
    for found in trial.results("npy", read_samples, save_taps=saved, **options):
        h = taps if count else np.load(saved).astype(float)
        assert_close(found, formula(x, h, options.get("decim", 1)))


def check_fir(trial, **options):
    check_filter(trial, reference.fir, **options)


def check_ddc(trial, offsets, **options):
    def formula(x, taps, decim):
        return reference.ddc(x, RATE, offsets, taps, decim, trial.case.first)

    check_filter(trial, formula, offset=",".join(map(str, offsets)), **options)


def check_spectrum(trial, **options):
    trial.signal += 0.05 * np.exp(0.7j * np.arange(trial.case.length))
    expected = reference.spectrum(trial.samples(), RATE, **options)
    for found in trial.results("npy", read_power, **options):
        assert_close(found, expected)


def assert_events(trial, found, expected, *fields):
    """`expected` holds (index, channel, *fields), of which the last is a number."""
    exact = [
        (e["sample"] - trial.case.first, e.get("channel", 0), *(e[f] for f in fields[:-1]))
        for e in found
    ]
    assert exact == [row[:-1] for row in expected]
    assert_close(np.array([e[fields[-1]] for e in found]), np.array([r[-1] for r in expected]))


def check_correlate(trial, count, threshold, complex_template=True):
    template, path = trial.vector(count, complex_template)
    length = trial.case.length
    trial.signal[:, length // 2 : length // 2 + 2 * count] = 0
    for start in {0, length // 4, length - count} if length >= 4 * count else ():
        trial.signal[-1, start : start + count] += 2 * template
    trial.signal *= 0.4
    expected = reference.correlate(trial.samples(), template, threshold)
    assert expected or length < 4 * count
    for found in trial.results("jsonl", read_events, template=path, threshold=threshold):
        assert_events(trial, found, expected, "score")


def check_classify(trial, shipped=False):
    model = reference.SHIPPED_MODEL
    if not shipped:
        model = write_model(trial.folder / "model.safetensors", trial.rng)
    trial.signal[:, :40] = 0
    trial.signal += 0.3 * np.exp(1e-5j * np.arange(trial.case.length) ** 2) * (trial.signal != 0)
    expected = reference.classify(trial.samples(), model)
    for found in trial.results("jsonl", read_events, model=model, precision="fp32"):
        assert_events(trial, found, expected, "label", "family", "confidence")


def everywhere(options, formats=("ci16", "cu8", "ci8", "rf32", "ri8", "cf64", "cu16_be")):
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


LONG = {"length": 300_007, "format": "ci16", "blocks": (None, 70_001)}

STAGES = {
    "magnitude": (check_magnitude, [*everywhere({}), Case(**LONG)]),
    "fir": (
        check_fir,
        [
            *everywhere({"count": 63}),
            *everywhere({"count": 40, "complex_taps": True, "decim": 3}, ["rf32", "cu8"]),
            *everywhere({"count": 300, "method": "fft"}),
            *everywhere({"count": 7, "complex_taps": True, "decim": 5, "method": "fft"}, ["rf32"]),
            *(Case({"count": n, "method": "direct"}) for n in (63, 1025)),
            *(Case({"count": n, "method": "fft"}, **LONG) for n in (1, 63, 1025, 3585)),
            Case({"count": 99, "decim": 30_000, "method": "fft"}, **LONG),
            *(Case({"count": count}) for count in (1, 2, 8, 9, 257, 1025)),
            *(Case({"count": 129, "decim": d}) for d in (2, 5, 16, 31, 32, 33, 100, 200, 30_000)),
            Case({"count": 70_001, "decim": 50}, **LONG),
            Case({"count": 30_000}, 1500, blocks=(None, 499)),
            Case({"cutoff": "100k", "transition": "20k", "atten": 90, "decim": 4}),
            Case({"decim": 10}, format="rf32"),
        ],
    ),
    "ddc": (
        check_ddc,
        [
            *everywhere({"offsets": [123_456.7, -333_333], "count": 129, "decim": 16}),
            *everywhere(
                {"offsets": [1e5, -77.7], "count": 500, "decim": 3, "method": "fft"}, ["rf32"]
            ),
            Case({"offsets": [-499_999, 0, 500_000]}),
            Case({"offsets": [0.001, -0.001], "decim": 7}, first=PAST_32_BITS, format="ci8"),
            Case({"offsets": [-200_000], "count": 33, "complex_taps": True}),
            Case({"offsets": range(-400_000, 400_000, 21_000), "decim": 12}, 5003),
            Case({"offsets": [-77_777.7], "decim": 250}, **LONG),
        ],
    ),
    "spectrum": (
        check_spectrum,
        [
            *everywhere({"size": 256, "average": 3}),
            *everywhere({"size": 131, "average": 4, "overlap": 0.3}, ["rf32", "ci16"]),
            *(Case({"size": n}) for n in (2, 3, 64, 512, 1000, 1024, 2048, 4096, 8192, 10_007)),
            *(
                Case({"size": size, "average": average, "hold": hold, "overlap": 0.75}, **LONG)
                for size in (256, 1024, 4096, 100)
                for average, hold in [(2, "mean"), (7, "max"), (100, "mean"), ("all", "mean")]
            ),
            Case({"size": 512, "average": "all", "hold": "max"}, channels=2, format="rf32"),
            Case({"size": 2048, "overlap": 0, "scale": "density"}, format="ri16"),
            Case({"size": 2**17, "average": 2, "scale": "density"}, **LONG),
            *(
                Case({"window": window}, blocks=(None,))
                for window in ("hamming", "blackman", "blackmanharris", "flattop", "boxcar")
            ),
        ],
    ),
    "correlate": (
        check_correlate,
        [
            *everywhere({"count": 31, "threshold": 0.4}),
            *everywhere({"count": 16, "threshold": 0.6, "complex_template": False}, ["rf32"]),
            Case({"count": 7, "threshold": 0.1}),
            *(Case({"count": count, "threshold": 0.1}) for count in (252, 253, 1000)),
            Case({"count": 64, "threshold": 0.3}, **LONG),
        ],
    ),
    "classify": (
        check_classify,
        [
            *everywhere({}, ["ci16", "cu8", "ci8", "cf64"]),
            Case({"shipped": True}, 9001, "ci16", channels=2, blocks=(None, 1500)),
        ],
    ),
}
