"""The report's numbers, against published, hand-worked and planted values."""

import numpy as np
import pytest
from report_logs import HOUR, START, beacon_rows, echo_rows, load, pd, times
from scipy.signal import lfilter

# isort: split
from iqflow.report import aircraft, beacon_list, censored, forecast, geometry, model, openings
from iqflow.tables.table import Reading

DAY = 1440  # Rows.


def degrees(whole, minutes, seconds):
    return whole + minutes / 60 + seconds / 3600


def test_locators():
    # W1AW, at 41.7148° N, 72.7272° W, is in FN31pr; a subsquare is 2.5' by 5'.
    w1aw = geometry.site("fn31PR")
    assert w1aw.latitude == pytest.approx(41.7148, abs=1.25 / 60)
    assert w1aw.longitude == pytest.approx(-72.7272, abs=2.5 / 60)
    assert geometry.site("JJ00")[1:] == (0.5, 1.0)
    assert geometry.site("-33.5, 151")[1:] == (-33.5, 151)


def test_the_line_from_flinders_peak_to_buninyong():
    """Australia's standard example of a geodesic: 54 972.271 m on 306° 52' 05.37"."""
    start = geometry.Site("", -degrees(37, 57, 3.7203), degrees(144, 25, 29.5244))
    end = geometry.Site("", -degrees(37, 39, 10.1561), degrees(143, 55, 35.3839))
    assert geometry.course(start, end) == pytest.approx(
        (54.972271, degrees(306, 52, 5.37)), abs=1e-5
    )


def test_horizon_and_free_space():
    assert geometry.horizon_km(100, 25) == pytest.approx(4.12 * (10 + 5), rel=1e-3)
    by_formula = 32.45 + 20 * np.log10(1297) + 20 * np.log10(300)
    assert geometry.free_space_db(300, 1297e6) == pytest.approx(by_formula, abs=0.005)


def test_percentiles_keep_the_undetected_rows(tmp_path):
    beacon = load(tmp_path, beacon_rows([*range(1, 41), *[-99] * 60]))
    assert censored.exceeded(beacon.snr, 10) == (31, 31)  # Dropping the rest would give 37.
    assert str(censored.exceeded(beacon.snr, 50)) == "< -32.0"
    least, most = censored.exceedance(beacon.snr, np.array([-40, 0, 21]))
    assert (list(least), list(most)) == ([40, 40, 20], [100, 40, 20])


def test_a_limit_above_the_measurements_widens_a_percentile(tmp_path):
    beacon = load(tmp_path, beacon_rows([1, 2, 3, 4, -99], limit=np.array([0, 0, 0, 0, 10])))
    assert str(censored.exceeded(beacon.snr, 50)) == "2.0 to 3.0"


def test_a_planted_opening_is_found_and_aircraft_and_quiet_nights_are_not(tmp_path):
    snr = np.random.default_rng(1).normal(-15, 1, 3 * DAY)
    snr[2 * DAY + 120 : 2 * DAY + 240] += 18
    for first in (1603, 1808, 2200):
        snr[first : first + 3] += 35
    noise = np.full(len(snr), -120.0)
    noise[3600:3800] -= 15
    snr[3600:3800] += 15
    rows = beacon_rows(snr, noise=noise).drop(range(2205, 2210))  # The aircraft fills 3 rows of 5.
    (found,) = openings.find(load(tmp_path, rows), 10, START).found
    assert (found.start, found.end, found.open_for) == (
        START + 50 * HOUR,
        START + 52 * HOUR,
        2 * HOUR,
    )
    assert found.peak_db == pytest.approx(18, abs=1)
    assert not found.at_least


def test_an_opening_of_a_path_that_is_usually_not_heard(tmp_path):
    snr = np.full(2 * 480, -99.0)
    snr[700:720] = -12
    (found,) = openings.find(load(tmp_path, beacon_rows(snr, cycle_s=180)), 10, START).found
    assert (found.start, found.open_for, found.at_least) == (START + 35 * HOUR, HOUR, True)
    assert found.peak_db == pytest.approx(20, abs=0.01)


def test_the_median_trails_by_thirty_days_and_reaches_back_before_the_period(tmp_path):
    """After a lasting step, the median follows when half of its 30 days are past the step."""
    rows = beacon_rows(np.repeat([-20, 0], [40 * 48, 20 * 48]), cycle_s=1800)
    start = START + pd.Timedelta(days=45)
    (found,) = openings.find(load(tmp_path, rows, start=start), 10, start).found
    assert found.start == start
    assert abs(found.end - (START + pd.Timedelta(days=55))) <= 3 * HOUR


def hourly(days, seed=0):
    """A daily swing of ±5 dB, and weather that keeps 0.8 of itself and gains 1 dB rms an hour."""
    weather = lfilter([1], [1, -0.8], np.random.default_rng(seed).normal(size=24 * days))
    swing = 5 * np.sin(np.arange(24 * days) * np.pi / 12)
    return pd.Series(swing + weather, times(24 * days, 3600))


def test_the_forecast_cannot_see_the_future():
    past = hourly(12)
    past.iloc[100:110] = np.nan
    whole = forecast.hindcast(past)
    for known in (150, 207):
        assert whole.iloc[known - 1].notna().all()
        pd.testing.assert_frame_equal(forecast.hindcast(past.iloc[:known]), whole.iloc[:known])


def test_the_forecast_comes_near_the_best_possible_and_no_nearer():
    past = hourly(200)
    scores = forecast.score(past, forecast.hindcast(past))
    lead = np.arange(1, 7)
    best = np.sqrt((1 - 0.8 ** (2 * lead)) / (1 - 0.8**2))
    persistence = np.sqrt(2 * (1 - 0.8**lead) / (1 - 0.8**2) + 25 * (1 - np.cos(lead * np.pi / 12)))
    assert (scores.rms > 0.97 * best).all() and (scores.rms < 1.1 * best).all()
    np.testing.assert_allclose(scores.persistence_rms, persistence, rtol=0.05)


def test_the_forecast_continues_a_daily_pattern(tmp_path):
    made = forecast.make(load(tmp_path, beacon_rows(np.arange(24 * 9 + 3) % 24, cycle_s=3600)))
    assert list(made.table.utc.dt.hour) == [3, 4, 5, 6, 7, 8]
    np.testing.assert_allclose(made.table.level, np.arange(3, 9) - 120 + 33.98, atol=1e-4)


@pytest.mark.parametrize("snr", [np.zeros(100), np.full(400, -99)])
def test_too_little_history(tmp_path, snr):
    assert "too little history" in forecast.make(load(tmp_path, beacon_rows(snr, cycle_s=3600)))


def compare(tmp_path, column, values, snr=(0, 10), gain=0, erp_dbm=np.nan, **logged):
    listed = [beacon_list.Listed("GB3VHF", 144.43e6, erp_dbm=erp_dbm)]
    beacon = load(tmp_path, beacon_rows(np.repeat([*snr, 50], 60), **logged), listed=listed)
    path = tmp_path / "model.csv"
    pd.DataFrame({"time": times(len(values), 3600), column: values}).to_csv(path, index=False)
    return model.compare(model.read(path, Reading()), beacon, gain)


@pytest.mark.parametrize(
    ("column", "truth", "options"),
    [
        ("snr_db", [0, 10], {}),
        ("Level (dBm)", [-126.02, -116.02], {"to_dbm": -40}),
        # 40 dBm ERP is 42.15 dBm EIRP, and the receiving antenna adds 10 dB.
        ("Path loss", [178.17, 168.17], {"to_dbm": -40, "erp_dbm": 40, "gain": 10}),
    ],
)
def test_a_models_bias_and_rms_error(tmp_path, column, truth, options):
    made = compare(tmp_path, column, np.add(truth, [1, 7]), **options)
    assert (made.bias, made.rms) == pytest.approx((4, 5), abs=1e-4)


def test_without_a_calibration_a_model_has_no_bias(tmp_path):
    made = compare(tmp_path, "path_loss_db", [201, 197])
    assert np.isnan(made.bias) and "not calibrated" in made.relative
    assert made.rms == pytest.approx(3, abs=1e-4)


def test_a_model_answers_for_the_hours_without_a_detection(tmp_path):
    made = compare(tmp_path, "snr", [0, -20, -38], snr=(0, -99, -99))
    assert (made.bias, made.rms, made.contradicted) == (0, 0, 1)
    assert (made.bias_bound, made.rms_bound) == pytest.approx((6 / 3, (12**2 / 3) ** 0.5))


def climb(name, rate, seconds):
    """Straight up from 0° N, 0° E, passing 4 km at 100 s."""
    seconds = np.asarray(seconds, float)
    position = geometry.cartesian(0 * seconds, 0 * seconds, 4000 + rate * (seconds - 100))
    return aircraft.Track(name, START.timestamp() + seconds, position)


# One end is under the aircraft and the other 3 km aside, so at 4 km the ranges grow by 1 and 4/5 of
# the climb. The wavelength is 2 m.
LINK = aircraft.Link(np.array([6378137, 0, 0]), np.array([6378137, 3000, 0]), 299792458 / 2)


def test_bistatic_doppler():
    track = climb("A", 10, [0, 60, 120, 300, 310])
    shift = aircraft.doppler(track, LINK, START.timestamp() + np.array([100, -1, 200, 311]))
    assert shift[0] == pytest.approx(-10 * (1 + 4 / 5) / 2, abs=1e-3)
    assert np.isnan(shift[1:]).all()


def test_events_go_to_the_nearest_aircraft_at_their_middle():
    tracks = [climb("up", 10, [98, 102]), climb("down", -20, [98, 102])]
    events = echo_rows([96, 96, 500], "aircraft", np.array([-8.5, 17, 0]), duration=8.0)
    matched = aircraft.match(events, tracks, LINK)
    assert list(matched.aircraft) == ["up", "down", ""]
    np.testing.assert_allclose(matched.residual, [0.5, -1, np.nan], atol=1e-3)
