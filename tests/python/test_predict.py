"""The models of HF and of VHF, and the command iqflow-predict."""

import io
import itertools

import numpy as np
import pytest
from conftest import shared_folder
from report_logs import pd

# isort: split
from pyproj import Geod

from bench import hf_paths
from iqflow.predict import cli
from iqflow.propagation import hf, ionosphere, itm, sphere

pytestmark = pytest.mark.lengthy

HOURS = np.arange(24)
TABLE = "tx_lat,tx_lon,rx_lat,rx_lon,long_path,mhz,year,month,ssn,utc_hour,note\n"
ROW = "51.5,5.25,42.5,-71,0,14.1,2026,3,70,24,007\n"


def sky(start, end, hour=HOURS, ssn=70, long_way=False):
    return hf.sky(sphere.paths(sphere.point(*start), sphere.point(*end), long_way), 3, hour, ssn)


@pytest.fixture
def predict(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        try:
            code = cli.main(list(map(str, arguments)))
        except SystemExit as refusal:
            code = refusal.code
        assert code == status
        return capsys.readouterr()[status > 0]

    return run


def test_great_circles_agree_with_proj(rng):
    a, b = (rng.uniform([-90, -180], [90, 180], (50, 2)).T for _ in range(2))
    bearing, _, metres = Geod(a=6371e3, f=0).inv(*a[::-1], *b[::-1])
    for long_way in False, True:
        paths = sphere.paths(sphere.point(*a), sphere.point(*b), long_way)
        assert paths.km == pytest.approx(abs(long_way * 2 * np.pi * 6371 - metres / 1e3))
        assert paths.bearing == pytest.approx((bearing + 180 * long_way) % 360)
        assert paths.at(paths.km[:, None])[:, 0] == pytest.approx(sphere.point(*b))


@pytest.mark.parametrize(
    ("day", "place"), [(42, (-14, 3.55)), (172, (23.44, 0.4)), (307, (-15.1, -4.1))]
)
def test_the_sun_at_noon_is_where_the_almanac_has_it(day, place):
    assert sphere.degrees(sphere.sun(day, 12)) == pytest.approx(place, abs=0.5)


def test_the_grid_follows_pyiri_between_its_points(rng):
    import PyIRI

    north, east = rng.uniform([-85, -180], [85, 180], (200, 2)).T
    f2, *_ = PyIRI.main_library.IRI_monthly_mean_par(1980, 3, [23.5], east, north, PyIRI.coeff_dir)
    found = ionosphere.layers(sphere.point(north, east), 3, np.array(23.5), np.array(50))
    assert np.sqrt(np.mean((found.fo_f2 / f2["fo"][0].mean(1) - 1) ** 2)) < 0.02


@pytest.mark.parametrize(
    ("year", "ssn"), [(1989.9, 213), (2001.9, 180), (2008.9, 2), (2014.3, 116), (2024.8, 161)]
)
def test_the_usual_sunspots_follow_the_cycles(year, ssn):
    assert ionosphere.usual_ssn(year) == pytest.approx(ssn, abs=30)


def test_measured_paths_left_out_of_the_fit_are_predicted_better_than_by_p533():
    data = hf_paths.Measurements(pd.read_csv(shared_folder("hf-paths") / "d1.csv"))
    for errors in data.held_out_errors(), data.errors(hf.FITTED):
        assert abs(errors.mean()) < 1
        assert np.sqrt(np.mean(errors**2)) < 8.7  # P.533 has 9.29.


PLACES = [(90, 0), (-90, 0), (0, 180), (0, 0), (51.5, 5), (-51.5, -175), (51.5, 5.001)]


@pytest.mark.parametrize("long_way", [False, True])
@pytest.mark.parametrize("ssn", [0, 280])
def test_it_is_sane_where_there_are_no_data(long_way, ssn):
    mhz = np.array([1.6, 1.8, 7, 30])[:, None]
    for start, end in itertools.product(PLACES, repeat=2):
        own = sky(start, end, ssn=ssn, long_way=long_way)
        free_dbuv = 104.8 - 20 * np.log10(max(own.km, 200))
        assert (hf.field_dbuv(own, mhz) < free_dbuv + 3).all()
        assert ((own.muf > 1.5) & (own.muf < 70)).all()
        assert (abs(hf.chance(own, mhz, hf.Link()) - 0.5) <= 0.5).all()


def test_a_path_is_the_same_from_either_end():
    there, back = (
        hf.field_dbuv(sky(*ends), 14) for ends in itertools.permutations([(51, 5), (-34, 151)])
    )
    assert there == pytest.approx(back, abs=0.01)


def test_the_bands_behave_as_every_operator_knows():
    def chance(mhz, hour, ssn=70, end=(42, -71)):
        return hf.chance(sky((51, 5), end, hour, ssn), mhz, hf.Link())

    assert chance(3.6, 3) > 0.7 > 0.01 > chance(3.6, 14)
    assert chance(1.8, 0, end=(48, 16)) > 0.9 > 0.05 > chance(1.8, 11, end=(48, 16))
    assert chance(28, 16, ssn=150) > 0.6 > 0.05 > max(chance(28, 16, ssn=0), chance(28, 4, ssn=150))
    assert chance(21, 12, end=(52, 0)) < 0.05  # Within the skip distance.


def test_a_path_gives_ten_bands_for_24_hours(predict, tmp_path):
    said = predict("-33.9,18.4", "jo21", "--date=2026-03", "--ssn=100", "--power=1000", "-o", "p")
    assert "9586 km on a bearing of 352°" in said
    rows = pd.read_csv(tmp_path / "p/prediction.csv")
    assert len(rows) == 240
    expected = hf.field_dbuv(sky((-33.9, 18.4), (51.5, 5), ssn=70), 14.08)
    assert rows["field_dbuv"][rows["mhz"] == 14.08].to_numpy() == pytest.approx(expected, abs=0.06)
    assert (tmp_path / "p/figures/path.pdf").read_bytes().startswith(b"%PDF")
    assert "--overwrite" in predict("JO21", "JO22", "-o", "p", status=2)


def test_what_the_table_leaves_out_is_said(predict):
    assert "give --long-path" in predict("IO91", "RF73", "--date=2027-02", "--freq=20m")
    assert "sky wave alone" in predict("IO91wm", "IO91wn", "--freq=10m")


def test_a_map_agrees_with_the_path(predict, tmp_path):
    predict("52,4", "--date=2026-03-01T15:00", "--ssn=100", "--freq=20m")
    rows = pd.read_csv(tmp_path / "prediction/prediction.csv").set_index(["latitude", "longitude"])
    own = sky((52, 4), (42, -72), 15)
    assert rows["chance"][42, -72] == pytest.approx(hf.chance(own, 14.08, hf.Link()), abs=1e-3)
    assert len(list(tmp_path.glob("prediction/figures/*.png"))) == 3


@pytest.mark.parametrize("style", ["plain", "german"])
def test_a_table_comes_back_with_its_fields(predict, tmp_path, style):
    text, reading = TABLE + ROW + ROW.replace(",0,", ",1,"), {}
    if style == "german":
        text, reading = (
            "Paths\n" + text.replace(",", ";").replace(".", ","),
            {"sep": ";", "decimal": ","},
        )
    (tmp_path / "t.csv").write_text(text, "utf-8-sig")
    rows = pd.read_csv(io.StringIO(predict("--table", "t.csv")), dtype={"note": str}, **reading)
    assert list(rows["note"]) == ["007"] * 2
    expected = [hf.field_dbuv(sky((51.5, 5.25), (42.5, -71), 0, 70, way), 14.1) for way in (0, 1)]
    assert list(rows["predicted_dbuv"]) == pytest.approx(expected, abs=0.006)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("14.1", "144", "t.csv:3: mhz '144' is not between 1.6 and 30"),
        (",3,", ",,", "t.csv:3: month is empty"),
        (",3,", ",3.5,", "t.csv:3: month '3.5' is not a whole number"),
        (",0,", ",2,", "t.csv:3: long_path '2' is neither 0 nor 1"),
    ],
)
def test_a_bad_cell_is_named(predict, tmp_path, old, new, cause):
    (tmp_path / "t.csv").write_text(TABLE + ROW + ROW.replace(old, new))
    assert cause in predict("--table", "t.csv", status=2)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "either a place or --table"),
        ("JO21 ZZ99", "'ZZ99' is not a Maidenhead locator"),
        ("JO21 FN42 --freq 14", "'14' is not a frequency with its unit"),
        ("JO21 FN42 --freq 11m", "or a band: 160m, 80m"),
        ("JO21 FN42 --freq 20M", "20m for the band, or 20MHz for the frequency"),
        ("JO21 139.7,35.7", "or a LATITUDE,LONGITUDE"),
        ("JO21 FN42 --power 5W", "5W is not a plain number"),
        ("JO21 --freq 2m", "need both ends"),
        ("JO21 FN42 --freq 2m", "from 1 to 2000 km"),
    ],
)
def test_refusals(predict, words, cause):
    assert cause in predict(*words.split(), status=2)


def test_itm_gives_free_space_in_sight_and_the_known_loss_beyond_the_horizon():
    """NTIA's own program gives 208 dB for 300 flat kilometres at 1297 MHz."""
    flat = itm.Profile(np.array([0.0, 300]), np.zeros(2))
    rare, median, usual = itm.loss_db(itm.Path(300, 1297, (30, 10), flat), [1, 50, 99])
    assert rare + 8 < median < usual - 8
    assert median == pytest.approx(208, abs=3)
    assert itm.loss_db(itm.Path(10, 1297, (200, 100)), [50]) == pytest.approx(114.7, abs=0.5)


def test_a_ridge_costs_nearly_what_a_knife_edge_does(predict, tmp_path):
    """It stands 150 m into the middle of 20 km, for a Fresnel parameter of 6.4 and 29 dB. ITM
    blends that with the lesser loss of its line-of-sight range."""
    (tmp_path / "ridge.csv").write_text("km,height\n0,0\n9.9,0\n10,250\n10.1,0\n20,0\n")
    words = ["0,0", "0,0.18", "--freq=1296M", "--heights", 100, 100, "--terrain=ridge.csv"]
    predict(*words, "-o", "p")
    loss = pd.read_csv(tmp_path / "p/prediction.csv").set_index("time_percent")["path_loss_db"]
    assert 120.7 + 20 < loss[50] < 120.7 + 29
    assert "ridge.csv:6: the profile is 20 km long, but the path is 111.3 km" in predict(
        "0,0", "0,1", *words[2:], status=2
    )
