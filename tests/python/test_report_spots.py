"""The report reads spots as four programs log them, and knows when it was listening."""

import gzip

import numpy as np
import pytest
from conftest import ROOT
from report_logs import START, pd

# isort: split
from iqflow.report import geometry, links, logs, regions, spots
from iqflow.tables.errors import InputError
from iqflow.tables.table import Reading

ALL_TXT = """\
260301_120000    14.074 Rx FT8    -10  0.1  800 CQ K1ABC FN42
260301_120015    14.074 Tx FT8      0  0.0 1500 K1ABC PA9XYZ JO21
260301_120030    14.074 Rx FT8     -9  0.1  800 PA9XYZ K1ABC RR73                     ? a3
260301_120030    14.074 Rx FT8      3 -0.2 1234 CQ DX JA1XYZ PM95
260301_120037     7.048 Rx FT4      5  0.3  900 G4ABC/P <VK2ABC> R QF56
260301_120045     7.074 Rx FT8    -20  0.0  500 TNX BOB 73 GL
"""
FROM_ALL_TXT = [(0, "20 m", "FN42", -10), (30, "20 m", "FN42", -9), (30, "20 m", "PM95", 3)]
FROM_ALL_TXT += [(37, "40 m", "QF56", 5), (45, "40 m", None, -20)]
WSPRNET = """\
1,1772366400,PA9XYZ,JO21aa,-10,14.097100,K1ABC,FN42hn,37,0,5600,50,14,2.6.1,1
2,1772366400,W9XYZ,EN37,-12,14.097100,K1ABC,FN42hn,37,0,1700,290,14,,1
3,1772366520,VK2ABC,QF56,-27,7.040100,PA9XYZ,JO21aa,23,0,16700,70,7,,1
"""
SKIM = "utc,freq_hz,message,snr2500_db,dt_s,audio_hz,call,locator\n"
SPOT = "2026-03-01T12:00:00.000000Z,14074800.5,CQ K1ABC FN42,-10.2,0.1,800,K1ABC,FN42\n"


@pytest.fixture
def read(tmp_path):
    def run(files, station=None, **selected):
        for name, content in files.items():
            (tmp_path / name).write_bytes(
                content if isinstance(content, bytes) else content.encode()
            )
        run.reading, foreign = Reading(), spots.find(tmp_path)
        own = logs.find(tmp_path, [file.path for file in foreign], run.reading)
        return spots.read(own + foreign, logs.Selection(**selected), station, run.reading)

    return run


def assert_spots(found, expected):
    """Each is its seconds after noon, its band, its square and its SNR."""
    noon, names = int(START.timestamp()) + 43_200, [band.name for band in spots.bands.BANDS]
    assert sorted(found.rows[["second", "band", "square", "snr"]].to_numpy().tolist()) == sorted(
        [noon + second, names.index(band), regions.square_of(square or ""), snr]
        for second, band, square, snr in expected
    )


def test_a_square_is_where_its_locator_is():
    for locator in "AA00", "RR99", "JO21", "qf56":
        assert regions.square_degrees(regions.square_of(locator)) == pytest.approx(
            geometry.site(locator)[1:]
        )
    names = [
        list(regions.REGIONS)[regions.region_of_square()[regions.square_of(s)]]
        for s in ("IO91", "KO85", "CM87", "KG44", "RE78")
    ]
    assert names == [
        "Western Europe",
        "Eastern Europe",
        "Western North America",
        "Rest of Africa",
        "New Zealand, Pacific",
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("ALL.TXT", ALL_TXT),
        ("202603_ALL.txt", "\ufeff" + ALL_TXT.replace("\n", "\r\n\r\n")),
        ("ALL.TXT.gz", gzip.compress(ALL_TXT.encode())),
    ],
    ids=["plain", "windows", "packed"],
)
def test_all_txt(read, name, content):
    assert_spots(read({name: content}), FROM_ALL_TXT)
    assert read.reading.notes == []


def test_lines_that_are_no_spots_are_counted(read):
    noted = "2018-03-01 12:00  14.074 MHz  FT8\n"
    assert_spots(read({"ALL.TXT": ALL_TXT + noted + "260301_1201"}), FROM_ALL_TXT)
    (note,) = read.reading.notes
    assert note.startswith("ALL.TXT:7: the line is not a spot") and note.endswith("nor are 1 more")
    with pytest.raises(InputError, match=r"ALL\.TXT:1: no line is a spot"):
        read({"ALL.TXT": noted})


def test_all_wspr_txt_old_and_new(read):
    text = """\
260301 1200   4 -21  0.9  14.097046  K1ABC FN42 37          0     1    0
260301 1202  -9  1.13  14.0970463  <PJ4/K1ABC> FK52UD 37   0  0.68  1  1    0  0   0     1   612
260301 1204 -15  0.07   7.0400604  PJ4/K1ABC 37            0  0.48  1  1    0  0   7     1   500
260301 1206  Transmitting 14.0956 MHz:  PA9XYZ JO21 23
"""
    expected = [(0, "20 m", "FN42", -21), (120, "20 m", "FK52", -9), (240, "40 m", "FK52", -15)]
    assert_spots(read({"ALL_WSPR.TXT": text}), expected)
    assert read.reading.notes == []


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("wsprspots-2026-03.csv.gz", gzip.compress(WSPRNET.encode())),
        ("mine.csv", WSPRNET),
        ("saved.csv", WSPRNET.replace(",", ";").replace(".0", ",0")),
        ("spaced.csv", WSPRNET.replace(",", ", ")),
    ],
    ids=["packed", "plain", "spreadsheet", "spaced"],
)
def test_wsprnet_gives_both_ends_of_one_station(read, name, content):
    found = read({name: content}, "pa9xyz")
    assert_spots(found, [(0, "20 m", "FN42", -10), (120, "40 m", "QF56", -27)])
    assert found.locator == "JO21aa"
    with pytest.raises(InputError, match="give yours with --station"):
        read({})


@pytest.mark.parametrize(
    "text",
    [
        SKIM + SPOT,
        SKIM + SPOT + SKIM + SPOT,
        (SKIM + SPOT).replace(",", ";").replace(".5", ",5"),
        (SKIM + SPOT).replace(",", ", "),
        SKIM.upper() + SPOT,
    ],
    ids=["plain", "joined", "spreadsheet", "spaced", "capitals"],
)
def test_skims_log_and_the_same_spot_in_another(read, text):
    assert_spots(read({"skim-2026-03-01.csv": text}), FROM_ALL_TXT[:1])
    assert_spots(read({"ALL.TXT": ALL_TXT}), FROM_ALL_TXT)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("-10.2", "loud", "snr2500_db 'loud' is not a number"), ("T12", "T25", "utc '2026-03-01T25")],
)
def test_a_bad_cell_is_named(read, old, new, cause):
    with pytest.raises(InputError, match=rf"skim-2026-03-01\.csv:3: {cause}"):
        read({"skim-2026-03-01.csv": SKIM + SPOT + SPOT.replace(old, new) + SPOT})


@pytest.mark.parametrize("length", [5, 30, 50])
def test_a_torn_line_is_left_out(read, length):
    assert_spots(read({"skim-2026-03-01.csv": SKIM + SPOT + SPOT[:length]}), FROM_ALL_TXT[:1])
    assert read.reading.notes == ["skim-2026-03-01.csv:3: a torn line is left out"]


def test_a_closed_band_is_not_a_receiver_that_was_off(read):
    """It listens from 11:00 to 14:00, and hears one station."""
    times = pd.date_range("2026-03-01 11:00", periods=36, freq="5min")
    noise = "utc,freq_hz,n0_dbfs_hz,spots,hurried\n" + "".join(
        f"{t:%FT%TZ},14074000,-120,0,0\n" for t in times
    )

    def opens(found):
        (link,) = (x for x in links.of_spots(found, None) if x.target == "Eastern North America")
        return dict(zip(link.opens.index % 24, link.opens, strict=True))

    assert opens(read({"skim-2026-03-01.csv": SKIM + SPOT})) == {12: 1}
    found = read({"skim-noise-2026-03-01.csv": noise})
    assert opens(found) == {11: 0, 12: 1, 13: 0}
    assert (np.nanmax(found.noise), found.is_inferred) == (-120, False)


@pytest.mark.lengthy
def test_what_skim_writes_is_read(read, batch, tmp_path):
    words = ["-c", ROOT / "configs/skim.yaml", "--set=skim.depth=1", "--device=cpu"]
    batch("run", *words, "--out-dir", tmp_path)
    from_text = read({}).rows
    for path in [*tmp_path.glob("logs/*")]:
        path.rename(tmp_path / path.name)
    assert len(read({}).rows) == len(from_text) > 25
    for path in tmp_path.glob("*.TXT"):
        path.unlink()
    columns = ["second", "call", "square"]
    assert set(read({}).rows[columns].itertuples(False)) == set(
        from_text[columns].itertuples(False)
    )
