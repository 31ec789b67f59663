"""Results as inputs, arrays as taps, and configs that are dicts."""

import tempfile
from dataclasses import replace

import numpy as np
import pytest
import yaml
from python_runs import NOISE, RATE, SPECTRUM, X, assert_is_welch, build  # noqa: F401
from recordings import core, write_sigmf
from scipy import signal as dsp
from trials import assert_close

import iqflow as iq

pytestmark = [
    pytest.mark.lengthy,  # the sanitized library cannot load into Python
    pytest.mark.filterwarnings("ignore:.*(gap|lost|missing|clock|retun):iqflow.PipelineWarning"),
]

UTC = np.datetime64("2026-03-01T12:00:00.123456789")
TONE = np.exp(2j * np.pi * 21e3 / RATE * np.arange(20_000))
TAPS = dsp.firwin(31, 0.2) * np.exp(0.3j * np.arange(31))


@pytest.fixture(autouse=True)
def no_files_are_left(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("scratch")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield
    assert not list(folder.iterdir())


def assert_kept(samples):
    again = iq.run(samples).samples
    expected = samples.data.copy()
    for first, count in samples.gaps:  # into which a filter has rung
        expected[first : first + count] = 0
    np.testing.assert_array_equal(again.data, expected)
    assert (again.rate_hz, again.gaps) == (samples.rate_hz, samples.gaps)
    assert again.was_real == samples.was_real
    assert abs(again.utc - samples.utc).max() <= np.timedelta64(3, "ns")
    assert again.time_s == pytest.approx(samples.time_s - samples.time_s[0], abs=1e-8)
    for ours, theirs in zip(again.split(), samples.split(), strict=True):
        np.testing.assert_array_equal(ours.freq_hz, theirs.freq_hz)


def broken(folder, *later):
    """A recording of 3 s whose later captures start at 1 s and 2 s."""
    first = core(sample_start=0, frequency=7e6, datetime="2026-03-01T12:00:00Z", global_index=0)
    captures = [first, *(core(sample_start=1000 * i, **c) for i, c in enumerate(later, 1))]
    return write_sigmf(folder, X[:3000].tobytes(), captures, datatype="cf32_le")


# ---- Results as inputs ----


@pytest.mark.parametrize("x", [X, X.real, NOISE[:, :2].real], ids=["complex", "real", "two"])
@pytest.mark.parametrize(
    "chain", [None, "ddc offset=20k decim=7", "ddc offset=10k,30k decim=4 | demod mode=fm"]
)
def test_samples_keep_their_axes(x, chain):
    samples = iq.run(x, chain, rate=RATE, freq=145e6, utc=UTC, skip="10ms").samples
    for part in samples, samples[100:-7], samples.channel(len(samples.offset_hz) - 1)[5:]:
        assert_kept(part)
    assert samples[100:-7].time_s == pytest.approx(samples.time_s[100:-7], abs=1e-12)


@pytest.mark.parametrize("freq", [None, 145e6])
@pytest.mark.parametrize("offsets", ["20k", "20k,23k"])
def test_a_tone_stays_at_its_frequency(freq, offsets):
    narrow = iq.run(TONE, f"ddc offset={offsets} decim=10", rate=RATE, freq=freq)
    frames = iq.run(narrow, "spectrum size=100 average=all").frames
    hz = np.atleast_2d(frames.freq_hz - freq if freq else frames.offset_hz)
    peaks = np.atleast_2d(frames.data[0]).argmax(axis=1)
    assert set(hz[np.arange(len(hz)), peaks]) == {21e3}


def test_every_entry_point_and_the_callers_own_arguments():
    result = iq.run(X, rate=RATE, freq=1e6, utc=UTC)
    assert_is_welch(iq.run(result, SPECTRUM).frames, X)
    assert iq.info(result)["freq_hz"] == 1e6
    with iq.stream(result, block=4096) as blocks:
        second = list(blocks)[1]
    assert iq.run(second).samples.utc[0] == UTC + np.timedelta64(40_960, "us")
    later = UTC + np.timedelta64(1, "h")
    for source in result, iq.run(X.real, "ddc offset=20k", rate=RATE):
        own = iq.run(source, rate=5e3, utc=later, settings={"input.freq": 2e6}).samples
        assert (own.rate_hz, own.freq_hz[0], own.utc[0]) == (5e3, 2e6, later)
    assert iq.run(config={"input": {"path": result, "rate": 7}}).samples.rate_hz == 7
    assert iq.run(config={"input": result}).samples.rate_hz == RATE
    assert iq.run(result, config={"input": {"path": "a.cu8", "rate": 7}}).samples.rate_hz == RATE


@pytest.mark.parametrize("chain", [None, "ddc offset=100 decim=3"])
@pytest.mark.parametrize(
    "later",
    [
        [{"frequency": 8e6}, {"frequency": 7e6}],
        [{"datetime": "2026-03-01T12:00:11Z"}, {"datetime": "2026-03-01T12:00:05Z"}],
        [{"datetime": "2026-03-01T12:00:01.004500Z"}, {"datetime": "2026-03-01T12:00:02.005200Z"}],
        [{"datetime": "2026-03-01T12:00:01.004500Z"}, {"global_index": 2300}],
    ],
    ids=["retunes", "steps", "corrections", "gap"],
)
def test_breaks_are_kept(tmp_path, chain, later):
    samples = iq.run(broken(tmp_path, *later), chain).samples
    assert_kept(samples)
    assert_kept(samples[len(samples) // 2 :])


@pytest.mark.parametrize("offsets", ["20k", "20k,23k"])
def test_a_result_outranks_a_configs_description(tmp_path, offsets):
    (config := tmp_path / "c.yaml").write_text(
        "input: {format: cu8, rate: 7, freq: 5, channels: 4}"
    )
    samples = iq.run(X, f"ddc offset={offsets}", rate=RATE, freq=1e6).samples
    again = iq.run(samples, config=config).samples
    np.testing.assert_array_equal(again.data, samples.data)
    assert again.rate_hz == RATE and (again.freq_hz == samples.freq_hz).all()


def test_a_gap_is_still_a_flaw(tmp_path):
    samples = iq.run(broken(tmp_path, {"global_index": 1300})).samples
    assert iq.run(samples[100:1200]).flaws == [{"kind": "gap", "sample": 900, "samples": 200}]


def test_what_cannot_be_an_input(tmp_path):
    samples = iq.run(NOISE, rate=RATE).samples
    captures = [core(sample_start=0, frequency=1e6), core(sample_start=500, frequency=2e6)]
    timeless = write_sigmf(tmp_path, X.tobytes(), captures, datatype="cf32_le")
    for source, cause in [
        (iq.run(samples, SPECTRUM), "must be samples, but 'spectrum' gave frames"),
        (iq.run(X, "detect", rate=RATE).events, "'detect' gave events"),
        (iq.run(samples, "magnitude", take=["input", "magnitude"]), "2 stages gave samples"),
        (replace(samples, data=samples.data[10:]), "slice the result itself"),
        (replace(samples, data=samples.data[:, 1]), "centres for 3 channels"),
        (samples[5:5], "no samples"),
        (iq.run(timeless), "2 segments and no UTC"),
    ]:
        with pytest.raises(iq.InvalidError, match=cause):
            iq.run(source)
    with pytest.raises(iq.InvalidError, match="with a step"):
        samples[::2]


@pytest.mark.parametrize("offsets", ["20k", "20k,23k"])
def test_results_on_a_gpu(gpu, offsets):
    cupy = pytest.importorskip("cupy")
    samples = iq.run(cupy.asarray(X), f"ddc offset={offsets}", rate=RATE, freq=1e6).samples
    for part in samples, samples.channel(0)[10:]:
        again = iq.run(part).samples
        assert cupy.array_equal(again.data, part.data) and (again.freq_hz == part.freq_hz).all()


# ---- Arrays as options ----


@pytest.mark.parametrize("stage", ["fir", "ddc", "resample up=3 down=2"])
@pytest.mark.parametrize("taps", [TAPS, TAPS.tolist(), TAPS.real[::-2], (1, 2, 1)])
def test_taps_equal_their_file(tmp_path, stage, taps):
    np.save(tmp_path / "h.npy", taps)
    name = stage.split()[0]
    ours = iq.run(X, stage, rate=RATE, settings={f"{name}.taps": taps}).samples.data
    filed = iq.run(X, f"{stage} taps={tmp_path}/h.npy", rate=RATE).samples.data
    np.testing.assert_array_equal(ours, filed)
    assert_close(ours, dsp.upfirdn(taps, X, *((3, 2) if name == "resample" else ()))[: len(ours)])


def test_a_template():
    events = iq.run(X, "correlate", rate=RATE, settings={"correlate.template": X[700:800]}).events
    assert events.columns["sample"].tolist() == [700]


@pytest.mark.parametrize(
    ("taps", "cause"),
    [
        ([], "shape"),
        (np.ones((2, 3)), r"shape \(2, 3\)"),
        ([1, np.nan], "NaN"),
        (["a"], "list of numbers"),
        (31, "list of numbers"),
        ([[1], [1, 2]], "cannot be read"),
    ],
)
def test_bad_taps(taps, cause):
    with pytest.raises(iq.InvalidError, match=f"fir.taps .*{cause}"):
        iq.run(X, "fir", rate=RATE, settings={"fir.taps": taps})


# ---- Configs ----


def test_a_dict_does_what_its_yaml_does(tmp_path, monkeypatch):
    monkeypatch.chdir(iq.config_path("demo").parent)
    config = yaml.safe_load(iq.config_path("demo").read_text())
    for name, given in ("yaml", iq.config_path("demo")), ("dict", config):
        iq.run(config=given, duration=0.11, out_dir=tmp_path / name, take=())
    ours, theirs = (
        {p.name: p.read_bytes() for p in (tmp_path / name).iterdir() if p.suffix != ".png"}
        for name in ("dict", "yaml")
    )
    assert ours == theirs and len(ours) == 2


def test_a_dict_with_arrays(tmp_path):
    saved = tmp_path / 'it\'s a | "b".npy'
    config = {
        "input": {"path": X / 8, "rate": RATE},
        "run": {"out-dir": tmp_path},
        "stages": [
            {"type": "fir", "taps": TAPS, "save_taps": saved},
            {"type": "fir", "from": "input", "taps": [1, -1], "decim": 5},
            {"type": "merge", "from": ["fir", "fir2"]},
        ],
        "outputs": [
            {"path": "both.npy"},
            {"from": "fir", "path": "wide.sigmf-meta", "format": "cs16"},
        ],
    }
    result = iq.run(config=config, chain="magnitude", settings={"fir2.decim": 1})
    assert_close(result.samples.data[:, 0], abs(dsp.lfilter(TAPS, 1, X / 8)))
    assert (tmp_path / "wide.sigmf-data").stat().st_size == 4 * len(X)
    assert np.load(tmp_path / "both.npy").dtype == np.complex64
    assert_close(np.load(saved), TAPS)


def test_a_dicts_description_of_another_input_gives_a_warning():
    with pytest.warns(iq.PipelineWarning, match="rate was given for the config's input"):
        assert iq.run(X, config={"input": {"path": "a.cu8", "rate": 7}}).samples.rate_hz == 7


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"stage": []}, "did you mean 'stages'"),
        ({"stages": {"type": "fir"}}, "stages must be a list"),
        ({"stages": ["fir"]}, r"stages\[0\] must be a dict"),
        ({"stages": [{"size": 4}]}, "needs the key 'type'"),
        ({"stages": [{"type": "fir", "tap": [1, 2]}]}, "did you mean 'taps'"),
        ({"outputs": [{"from": "input"}]}, "needs the key 'path'"),
    ],
)
def test_bad_dicts(config, cause):
    with pytest.raises(iq.InvalidError, match=cause):
        iq.run(X, config=config, rate=RATE)
