"""Plots put each peak at its true place, however much is left out."""

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from python_runs import NOISE, RATE, SPECTRUM, X, build, python  # noqa: F401
from recordings import core, write_sigmf

import iqflow as iq

pytestmark = pytest.mark.lengthy  # the sanitized library cannot load into Python


@pytest.fixture
def ax():
    return FigureCanvasAgg(Figure()).figure.subplots()


def tone(hz, count):
    return np.exp(2j * np.pi * hz / RATE * np.arange(count))


def brightest(ax):
    """The place and the level."""
    (image,) = ax.images
    levels, (left, right, low, high) = image.get_array(), image.get_extent()
    y, x = (np.array(np.unravel_index(levels.argmax(), levels.shape)) + 0.5) / levels.shape
    return left + x * (right - left), low + y * (high - low), levels.max()


def test_matplotlib_waits_for_a_plot():
    code = "import iqflow, sys, numpy; r = iqflow.run(numpy.ones(9), rate=1, device='cpu');"
    code += "print('matplotlib' in sys.modules, r.plot().get_xlabel())"
    assert python("-c", code).stdout == "False Time (s)\n"


def test_long_samples_keep_their_peaks(ax):
    x = np.zeros(1_000_003, np.complex64)
    x[123_457], x[-2] = 3, -2j
    assert iq.run(x, rate=RATE, utc="2026-03-01T12:00:00Z", skip=1).plot(ax) is ax
    i, q = (line.get_xydata() for line in ax.lines)
    assert len(i) < 10_000 and i[i[:, 1].argmax()] == pytest.approx([1.23457, 3])
    assert q[q[:, 1].argmin()] == pytest.approx([10.00001, -2])
    assert ax.get_xlabel() == "Time from 2026-03-01 12:00:00 UTC (s)"


def test_one_spectrum_is_a_line_for_each_channel(ax):
    iq.run(tone(20e3, 9000), f"ddc offset=20k,25k decim=5 | {SPECTRUM}", rate=RATE, freq=7e6).plot(
        ax
    )
    assert [line.get_xdata()[line.get_ydata().argmax()] for line in ax.lines] == [7.02e6] * 2
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Frequency (Hz)", "Level (dBFS)")


@pytest.mark.parametrize("chain", ["spectrum size=1024 average=1 overlap=0", "fft size=1024"])
def test_a_waterfall_shows_one_bright_cell(ax, chain):
    x = np.tile(X, 52) / 1000
    x[700 * 1024 : 701 * 1024] += tone(12.5e3, 1024)
    frames = iq.run(x, chain, rate=RATE).frames
    hz, time_s, level = brightest(frames.plot(ax))
    peak = 20 * np.log10(abs(frames.data).max()) if "fft" in chain else frames.data.max()
    assert (hz, time_s) == (pytest.approx(12.5e3, abs=200), pytest.approx(7.173, abs=0.03))
    assert level == pytest.approx(peak) and ax.get_xlabel() == "Offset from the centre (Hz)"
    ax.figure.canvas.draw()
    box = ax.get_window_extent()
    assert all(np.less_equal(ax.images[0].get_array().shape, (box.height, box.width)))


def test_each_segment_has_its_own_band(ax, tmp_path):
    x = np.r_[X[:4096] / 100, tone(25e3, 4096)].astype(np.complex64)
    captures = [core(sample_start=0, frequency=7e6), core(sample_start=4096, frequency=7.2e6)]
    path = write_sigmf(tmp_path, x.tobytes(), captures, datatype="cf32_le", sample_rate=RATE)
    hz, time_s, _ = brightest(iq.run(path, "spectrum size=256 average=4").plot(ax))
    assert hz == pytest.approx(7.225e6, abs=1e3) and time_s > 0.04
    assert ax.images[0].get_array().mask.mean() > 0.6


def test_a_map_with_its_events(ax):
    x = np.stack([X, np.roll(X, 9) * tone(50, len(X))], axis=1)
    chain = "ambiguity delays=32 interval=0.1 | cfar"
    result = iq.run(x, chain, rate=RATE, take=["ambiguity", "cfar"])
    result.events.plot(result.frames.plot(ax))
    assert brightest(ax)[:2] == pytest.approx((50, 9e-5), rel=0.01)
    assert ax.lines[0].get_xydata()[0] == pytest.approx([50, 9e-5], rel=0.05)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Doppler (Hz)", "Delay (s)")
    ax.figure.canvas.draw()
    (ranges,) = ax.child_axes
    assert ranges.get_ylim() == pytest.approx(np.array(ax.get_ylim()) * 299_792.458)


def test_many_events_keep_an_outlier(ax):
    count = 200_000
    columns = {"sample": np.arange(count), "time_s": np.arange(count) / 10, "score": np.ones(count)}
    columns["score"][54_321] = 5
    (marks,) = iq.Events("correlate", columns, 0, ()).plot(ax).lines
    assert len(marks.get_xdata()) < 1000 and [5432.1, 5] in marks.get_xydata().tolist()


def test_signals_are_boxes(ax):
    columns = {"sample": 0, "time_s": 2, "duration_s": 1, "freq_hz": 7e6, "bandwidth_hz": 200}
    iq.Events("detect", {k: np.array([v]) for k, v in columns.items()}, 0, ()).plot(ax)
    assert ax.dataLim.extents.tolist() == [7e6 - 100, 2, 7e6 + 100, 3]


def test_what_cannot_be_plotted(ax):
    result = iq.run(NOISE, "detect", rate=RATE, take=["input", "detect"])
    assert result.events.plot(ax).get_title() == "detect, 0 events"
    for plot, cause in [
        (lambda: result.plot(ax), "choose by id"),
        (lambda: result.samples.plot(ax, channel=3), "from 0 to 2"),
        (lambda: result.samples[:0].plot(ax), "nothing to plot"),
        (lambda: result.events.plot(ax, y="snr_bd"), "did you mean 'snr_db'"),
        (lambda: result.events.plot(ax, y="stage"), "does not hold numbers"),
    ]:
        with pytest.raises(iq.InvalidError, match=cause):
            plot()
