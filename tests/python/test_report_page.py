"""The command, its page and what its figures hold."""

import importlib.metadata
import re
from pathlib import Path

import numpy as np
import pytest
from report_logs import (
    HOUR,
    START,
    beacon_rows,
    doppler_rows,
    echo_rows,
    load,
    pd,
    times,
    write_days,
)

# isort: split
import tomli
from report_pages import figures, folder, report, rows_of  # noqa: F401

from iqflow.report import beacon_plots, cli, echo_section, style

# ruff: noqa: F811

NAME = "<img src=x>$\\a$/.."


def joined(axes):
    """The hours after START between which lines are drawn."""
    spans = []
    for line in (line for line in axes.lines if line.get_linestyle() == "-"):
        x, y = (line.get_xdata() - style.days(START)) * 24, line.get_ydata()
        drawn = np.isfinite(y[:-1] + y[1:])
        spans += zip(x[:-1][drawn], x[1:][drawn], strict=True)
    return np.array(spans)


def test_a_report_of_every_kind(folder, report):
    snr = np.tile([-10.0, -11, -12, -99], 24 * 8)
    snr[400:424] = 10
    write_days(folder, "b", beacon_rows(snr, NAME, 900, to_dbm=-40))
    write_days(folder, "d", doppler_rows(np.linspace(-1, 1, 101), 60))
    write_days(folder, "e", echo_rows([10, 96], ["underdense", "aircraft"], np.array([0, -8.0]), 8))
    write_days(folder, "s", pd.DataFrame({"utc": times(5, 10), "delay_spread_s": 1.825e-6}))
    (folder / "beacons.csv").write_text(f"call,freq,grid,erp\n{NAME},144.43M,JJ01,10\n")
    (folder / "model.csv").write_text("time,snr\n2026-03-01 00:00,-8.5\n")
    (folder / "track.csv").write_text(
        "time,lat,lon,alt\n2026-03-01 00:01:30,0.5,1,9900\n2026-03-01 00:01:50,0.5,1,10100\n"
    )
    html = report(
        *("--locator", "JJ00", "--transmitter", "JJ00"),
        *("--model", folder / "model.csv", "--track", folder / "track.csv"),
    )

    (beacon,) = rows_of(html, "Distance (km)")
    assert beacon["Beacon"] == NAME
    assert (beacon["Distance (km)"], beacon["Bearing (°)"]) == ("111", "0")  # A degree of latitude.
    assert (beacon["Openings"], beacon["Open (h)"]) == ("1", "6.0")
    assert "116.5 dB of loss, or −74 dBm" in html.text and "only a bound" in html.text
    assert rows_of(html, "Bias (dB)")[0]["Bias (dB)"] == "+3.0"
    assert len(rows_of(html, "Persistence's rms error (dB)")) == 6
    assert rows_of(html, "Shift, 99 % (Hz)")[0]["Shift, 99 % (Hz)"] == "+0.980"
    # Both ranges grow by 10 m/s, which is −9.54 Hz at 143.05 MHz.
    assert rows_of(html, "Mean residual (Hz)")[0]["Mean residual (Hz)"] == "+1.54"
    assert "1.825 µs" in html.text

    assert all(image["src"].startswith("data:image/png;base64,iVBOR") for image in html("img"))
    assert all(html.find(id=link["href"].removeprefix("#")) for link in html("a"))
    assert not html(["script", "link"]) and not re.search(r"url\(|@import", html.style.text)
    names = [figure["id"] for figure in html("figure")]
    assert len(names) == len(html("img")) == 12
    for name in names:
        assert (folder.parent / f"out/figures/{name}.pdf").read_bytes().startswith(b"%PDF")
        assert (folder.parent / f"out/figures/{name}.png").read_bytes().startswith(b"\x89PNG")


def test_an_earlier_report_is_kept_unless_overwritten(folder, report):
    out = folder.parent / "out"
    (out / "figures").mkdir(parents=True)
    (out / "index.html").write_text('<figure id="old">')
    for name in ("old.png", "mine.png"):
        (out / "figures" / name).touch()
    assert "no log of spots" in report("--overwrite", status=2)
    write_days(folder, "b", beacon_rows([1]).assign(valid_fraction=0.1))
    assert "give --overwrite" in report(status=2)
    assert (out / "index.html").read_text() == '<figure id="old">'
    assert "No row is usable" in report("--overwrite").text
    assert [path.name for path in (out / "figures").iterdir()] == ["mine.png"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--beacon", "C"], "is of beacon 'C'"),
        (["--from", "2026-04-01"], "no rows in the chosen period"),
        (["--list", "none.csv"], "'none.csv': No such file"),
        (["--model", "model.csv"], "it has no beacon column"),
        (["--model", "model.csv", "--beacon", "a"], "no usable row of the logs falls in its times"),
    ],
)
def test_refusals(folder, report, monkeypatch, arguments, message):
    monkeypatch.chdir(folder)
    write_days(folder, "b", pd.concat([beacon_rows([1], "A"), beacon_rows([1], "B")]))
    Path("model.csv").write_text("time,snr\n2025-01-01,0\n")
    assert message in report(*arguments, status=2)
    assert not (folder.parent / "out").exists()


def test_a_bad_cell_is_named(folder, report):
    write_days(folder, "b", beacon_rows([1, 2, 3]).assign(c_dbfs=["-90", "loud", "-90"]))
    assert "b-2026-03-01.csv:3: c_dbfs 'loud' is not a number" in report(status=2)


def test_many_beacons_get_an_overview_and_the_most_heard_get_figures(folder, report, figures):
    rows = [beacon_rows([-99, -99, -20 if n == 7 else -99], f"B{n:02}") for n in range(12)]
    write_days(folder, "b", pd.concat(rows))
    html = report("--max-beacons", 1)
    assert len(rows_of(html, "Distance (km)")) == 12
    assert set(figures) == {"b07-levels", "b07-map", "b07-exceedance"}


def test_days_are_chosen(folder, report, figures):
    write_days(folder, "d", doppler_rows(np.zeros(5 * 24), 3600))
    html = report("--from", "2026-03-02", "--to", "2026-03-04", "--max-days", 2)
    assert list(figures) == ["wwv10-doppler-2026-03-03", "wwv10-doppler-2026-03-04"]
    assert [row["Observed (h)"] for row in rows_of(html, "Day (UTC)")] == ["24.0", "24.0"]
    assert "the latest 2 days" in html.text


@pytest.mark.parametrize("hours", [10, 50])  # Single rows, and medians.
def test_no_line_crosses_a_gap_or_damage(tmp_path, hours):
    rows = beacon_rows(np.zeros(60 * hours))
    rows.loc[300:359, ["flags", "clip_fraction"]] = "clipped", 0.01
    level, noise, snr, _ = beacon_plots.levels(load(tmp_path, rows.drop(range(120, 180)))).axes
    for axes in (level, noise, snr):
        start, end = joined(axes).T
        assert (end - start).sum() == pytest.approx(hours - 2, abs=0.3)
        for hour in (2, 5):
            assert not ((end > hour + 1e-6) & (start < hour + 1 - 1e-6)).any()


def test_limits_are_drawn_as_limits(tmp_path):
    snr = beacon_plots.levels(load(tmp_path, beacon_rows([0, 0, -99, 0, 0]))).axes[2]
    (limits,) = (line for line in snr.lines if line.get_marker() == "v")
    assert list(limits.get_ydata()) == [-32]
    np.testing.assert_allclose(joined(snr) * 60, [[0, 1], [3, 4]], atol=1e-4)


def test_an_hour_that_was_not_observed_is_not_a_zero():
    hours = [START + 5 * HOUR, START + 30 * HOUR]
    figure = echo_section.colorgramme(pd.DataFrame({"count": [0, 9], "observed_s": 3600}, hours))
    grid = figure.axes[0].collections[0].get_array()
    assert (grid.shape, grid.count(), grid[5, 0], grid[6, 1]) == ((24, 31), 2, 0, 9)


def test_the_package_names_its_command_and_the_tests_install_what_it_needs():
    root = Path(__file__).parents[2]
    project = tomli.loads((root / "pyproject.toml").read_text())["project"]
    command = importlib.metadata.EntryPoint("", project["scripts"]["iqflow-report"], "")
    assert command.load() is cli.main
    assert set(project["dependencies"]) <= set(
        (root / "tests/requirements.txt").read_text().split()
    )


def test_a_hamsci_station_gives_a_dopplergram_for_each_carrier(
    iqflow, real_files, folder, report, figures
):
    """Its third hour is missing. The shifts are those of the spectrum's median."""
    iqflow("run", real_files / "grape" / "ch0_G4HZX", "doppler", "-o", f"daily:{folder}")
    days = rows_of(report(), "Beacon")
    megahertz = [2.5, 3.33, 5, 7.85, 10, 14.67, 15, 20, 25]
    assert [(day["Beacon"], day["Observed (h)"]) for day in days] == [
        (f"{mhz} MHz", "3.0") for mhz in megahertz
    ]
    shift = figures["7-85-mhz-doppler-2025-03-29"].axes[0]
    _, dots, gaps = shift.collections
    midnight = style.days(pd.Timestamp("2025-03-29"))
    assert 24 * (np.array(shift.get_xlim()) - midnight) == pytest.approx([0, 4], abs=1e-6)
    (gap,) = gaps.get_paths()
    assert 24 * (gap.get_extents().intervalx - midnight) == pytest.approx([2, 3], abs=1e-6)

    times_drawn, shifts = np.asarray(dots.get_offsets()).T
    minutes = np.rint(1440 * (times_drawn - midnight)).astype(int)
    assert sorted(minutes) == [*range(120), *range(180, 240)]
    codes = np.fromfile(real_files / "grape_7850kHz_10sps.cs16", "<i2").astype(float)
    power = np.abs(np.fft.fftshift(np.fft.fft(codes.view(complex).reshape(60, -1)), 1)) ** 2
    shares = power.cumsum(1) / power.sum(1, keepdims=True)
    medians = (shares < 0.5).sum(1) / 60 - 5
    assert shifts[np.argsort(minutes)[:60]] == pytest.approx(medians, abs=0.1)
