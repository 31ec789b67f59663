"""Openings on HF, the chances of the next ones, and their scores."""

import numpy as np
import pytest
from report_logs import START, beacon_rows, load, pd, write_days

# isort: split
from report_pages import figures, folder, report, rows_of  # noqa: F401

from bench.forecast import sky
from bench.forecast.__main__ import skill
from iqflow.report import chance_section, chances, heard, ncdxf, predictors, scores
from iqflow.tables.table import Reading

# ruff: noqa: F811


def history(opens, model=0.3, outside=None):
    links = opens.shape[1]
    opens = np.r_[opens, np.full((48 - len(opens) % 24, links), np.nan)].astype(np.float32)
    extra = np.zeros((*opens.shape, 0 if outside is None else 1), np.float32)
    if outside is not None:
        extra[: len(outside)] = outside[:, None, None]
    model = np.full_like(opens, model)
    return chances.History(
        opens, opens * np.nan, model, np.zeros(links, int), np.arange(links), extra
    )


def ncdxf_rows(call, band, snr):
    slot = (list(ncdxf.LOCATORS).index(call) + band) % 18
    rows = beacon_rows(snr, call, 180, limit=-18)
    hz = rows["freq_hz"] * 0 + ncdxf.BANDS_HZ[band]
    return rows.assign(utc=rows["utc"] + pd.Timedelta(seconds=10 * slot), freq_hz=hz)


def daily(start_h, end_h, days=3):
    hour = np.arange(480 * days) / 20 % 24
    return np.where((hour >= start_h) & (hour < end_h), 0.0, -99)


def test_fades_and_false_alarms_do_not_change_an_opening(tmp_path):
    snr = daily(6, 21.5)
    snr[[200, 210, 211]], snr[[20, 60, 62]] = -99, 0
    found = heard.find(load(tmp_path, ncdxf_rows("4X6TU", 0, snr))).found
    assert [opening.open_for / pd.Timedelta(hours=1) for opening in found] == pytest.approx(
        [15.5] * 3
    )


def test_ncdxf_beacons_need_no_list_and_their_bands_are_told_apart(folder, report, figures):
    paths = [("OH2B", 0, daily(6, 18)), ("OH2B", 4, daily(11, 13)), ("ZL6B", 2, daily(0, 0))]
    write_days(folder, "b", pd.concat([ncdxf_rows(*path) for path in paths]))
    html = report("--locator", "JO21", "--max-beacons", 1)
    wanted = "Frequency (MHz)", "Distance (km)", "Bearing (°)", "Open (h)"
    assert [[row[key] for key in wanted] for row in rows_of(html, "Distance (km)")] == [
        ["14.100", "1549", "43", "36.0"],
        ["28.200", "1549", "43", "6.0"],
        ["21.150", "18644", "35", "0.0"],
    ]
    assert {"ncdxf-by-hour", "oh2b-14100000-by-hour"} <= set(figures)
    assert "Forecast of the level" not in html.text

    assert html.find("h2").text == "The next 24 hours"
    low, never, high = rows_of(html, "Band and path (%)")
    assert (
        min(int(low["12"]), int(high["12"]))
        > 80
        > 15
        > max(int(low["02"]), int(high["16"]), int(never["08"]))
    )
    saved = pd.read_csv(folder.parent / "out/forecast.csv")
    assert (len(saved), saved["utc"][0]) == (72, "2026-03-04T00:00:00Z")


def test_itm_is_drawn_over_a_calibrated_path(folder, report, figures):
    write_days(folder, "b", beacon_rows(np.linspace(-10, 10, 100), to_dbm=-40))
    (folder / "beacons.csv").write_text("call,freq,grid,erp\nGB3VHF,144.43M,JO01,10\n")
    assert "median loss of 187 dB" in report("--locator", "JO21").text
    lines = {line.get_label(): line for line in figures["gb3vhf-exceedance"].axes[0].lines}
    dbm, percents = lines["Predicted by ITM"].get_data()
    assert np.interp(50, percents, dbm) == pytest.approx(40 + 2.15 - 187.1, abs=0.1)


def test_the_first_day_is_the_model_alone():
    made = next(chances.hindcasts(history(np.ones((24, 2)), model=0.2)))
    assert made[-1] == pytest.approx(0.2)


@pytest.mark.parametrize("known", [100, 119, 120, 121])
def test_a_forecast_cannot_see_the_future(rng, known):
    opens = (rng.random((240, 3)) < 0.5).astype(float)
    whole = history(opens, outside=rng.normal(size=240))
    whole = whole._replace(
        strengths=np.where(whole.opens > 0, rng.normal(size=(288, 3)), np.nan).astype("f4")
    )
    cut = whole._replace(**{k: getattr(whole, k).copy() for k in ("opens", "strengths", "outside")})
    cut.opens[known:] = cut.strengths[known:] = np.nan
    cut.outside[known:] = 9
    every = np.concatenate(list(chances.hindcasts(whole)), 1)
    assert scores.score(cut).ahead == pytest.approx(
        every[np.arange(24), known + np.arange(24)], abs=1e-5
    )


def test_the_simple_forecasts_score_as_they_must():
    """It is open for 12 hours of each day. Persistence is wrong if the lead spans a change."""
    made = scores.score(history((np.arange(240) % 24 < 12)[:, None] * 1.0, model=0.5))
    assert made.brier[1:] == pytest.approx([0.5, 0, 0, 0.25])
    assert "no skill" in chance_section.verdict(made)


def test_an_outside_predictor_helps_only_if_it_knows_something(rng):
    days = rng.normal(size=41)
    opens = np.repeat(days[:40, None] + 0.5 * rng.normal(size=(40, 4)), 24, 0) > 0
    without = scores.score(history(opens))
    helped = [
        chance_section.has_helped(
            scores.score(history(opens, outside=np.repeat(told, 24))), without
        )
        for told in (days[1:], rng.normal(size=40))
    ]
    assert helped == ["Yes", "No"]


def test_remarks_beside_a_predictor_are_left_out(tmp_path):
    (tmp_path / "kp.csv").write_text(
        "time_tag,Kp,Remarks\n2026-03-01,2o,quiet\n2026-03-02,7-,storm\n"
    )
    reading = Reading()
    assert predictors.read(tmp_path / "kp.csv", reading).to_dict("list") == {"Kp": [2, 6.67]}
    assert reading.notes == ["kp.csv: 'Remarks' has no numbers, and is left out"]


def test_a_predictor_counts_from_its_time_until_it_is_stale():
    values = pd.Series([1.0, 1, 1, 5], pd.date_range(START, periods=4, freq="3h"))
    found = predictors.departures(values, int(START.timestamp()) // 3600 + np.arange(24))
    assert list(found) == [0] * 9 + [1.5] * 9 + [0] * 6


@pytest.mark.lengthy
def test_it_beats_the_simple_forecasts_under_an_invented_sky(tmp_path):
    found = skill(tmp_path, 0)
    assert min(found["gain_percent"].values()) > 10
    assert found["worst_bin_points"] < 10


@pytest.mark.lengthy
def test_a_report_of_spots(folder, report, rng):
    sky.write(folder, 6, 20_000, rng)
    html = report("--locator", sky.HOME, "--predictors", folder / "kp.csv", "--from=2026-01-02")
    names = "spots-map spots-by-band spots-by-path noise-by-band observed-muf forecast-scores"
    assert [figure["id"] for figure in html("figure")] == names.split()
    written = pd.concat(map(pd.read_csv, sorted(folder.glob("skim-2*"))[1:]))
    counts = written.drop_duplicates(["utc", "dial_hz", "call"]).groupby("dial_hz").size()
    assert [row["Spots"] for row in rows_of(html, "Squares")] == [f"{n:,}" for n in counts]
    assert [row["Predictor"] for row in rows_of(html, "Did it help?")] == ["kp", "dice"]
    assert not html(["script", "link"])


def afternoons(folder, last_minute, more=""):
    """Ten days on which 20 m is heard from 12 UTC until 18, or on the last until that minute."""
    times = pd.date_range("2026-03-01", periods=10 * 288, freq="5min")
    times = times[(times.hour >= 12) & (times.hour < 18) & (times <= f"2026-03-10 {last_minute}")]
    senders = ["EA1ABC IN73"] * 3 + ["K1ABC FN42"]
    lines = [
        f"{t:%y%m%d_%H%M%S} 14.074 Rx FT8 -9 0 900 CQ {senders[t.minute // 15]}" for t in times
    ]
    (folder / "ALL.TXT").write_text("\n".join(lines) + "\n" + more)


@pytest.mark.lengthy
def test_an_unfinished_hour_and_a_wrong_year_change_no_chance(folder, report, tmp_path):
    found = []
    for ending in ["14:59"], ["15:02", "620310_150300 14.074 Rx FT8 -9 0 900 CQ K1ABC FN42\n"]:
        afternoons(folder, *ending)
        html = report("--locator", "JO21", "--overwrite")
        found.append(pd.read_csv(next(tmp_path.rglob("forecast.csv"))))
    assert found[0].equals(found[1])
    assert "as on 2062-03-10" in html.text
    row = next(
        r
        for r in rows_of(html, "Band and path (%)")
        if "east" in str(r).lower() and "North America" in str(r)
    )
    assert int(row["17"]) > 80
    assert row["18"].endswith("*")
    assert int(row["18"][:-1]) > 80  # The band does not close because the listener went to bed.
