"""The report reads files as iqflow and spreadsheets write them, and names what it cannot read."""

import numpy as np
import pytest
from beacon_lists import SPELLINGS
from report_logs import BEACON_HEADER, START, beacon_rows, load, pd, write_days, write_file

# isort: split
from iqflow.report import aircraft, beacon_list, logs, model, rmob
from iqflow.tables.errors import InputError
from iqflow.tables.table import Reading

LIST = "call,frequency (MHz),locator,power\nSKØEN,144.412,JO99JX,10\nGB3VHF,1296.5,JO01EH,0.5\n"
MODEL = "time,beacon,snr\n2026-03-01 00:00,SKØEN – 2,-1.5\n2026-03-02 00:00,NA,2\n"
GERMAN = LIST.replace(",", ";").replace(".", ",")


@pytest.fixture
def save(tmp_path):
    def write(content, name="in.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "content",
    [
        LIST,
        LIST.encode("utf-8-sig"),
        LIST.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        LIST.replace(" (MHz)", "").replace("power\n", "power\n,MHz,,W\n"),
        GERMAN.encode("cp1252"),
        LIST.replace("\n", "\r").rstrip(),
        "sep=;\n" + GERMAN,
        LIST.replace("power\n", "power\n,-,,-\n"),
        "Beacons, heard in 2026;;;\n;;;\n" + GERMAN.replace("\n", "\n;;;\n"),
        "# mine\n" + LIST.replace(",", ", ").replace("\n", ",\n"),
        '"Name","QRG\n[kHz]","Grid","ERP (dBW)"\n"SKØEN","144,412.0","jo99jx","10"\n'
        '"GB3VHF","1,296,500","JO01eh","−3.0103"\n',
        "QTH,Power,FREQ,Callsign\nJO99JX,40 dBm,144.412M,SKØEN\nJO01EH,500mW,1296500 kHz,GB3VHF\n",
        "beacon;freq_hz;loc;erp\nSKØEN;144.412.000;JO99JX;10\nGB3VHF;1,2965E+09;JO01EH;0,5\n",
    ],
)
def test_spellings_of_a_beacon_list(save, content):
    first, second = beacon_list.read(save(content), Reading())
    assert (first.call, first.site.name, second.site.name) == ("SKØEN", "JO99jx", "JO01eh")
    assert [first.hz, second.hz] == pytest.approx([144_412_000, 1_296_500_000], abs=1e-3)
    assert [first.erp_dbm, second.erp_dbm] == pytest.approx([40, 26.9897], abs=1e-4)


@pytest.mark.parametrize("content", SPELLINGS)
def test_the_report_reads_the_lists_that_the_logger_reads(save, content):
    listed = beacon_list.read(save(content), Reading())
    for call, hz in [("N0CALL", 144_411_000), ("N1CALL", 144_413_000)]:
        assert beacon_list.look_up(listed, call, hz + 60).hz == hz


def test_a_bad_list_is_refused_by_line(save):
    with pytest.raises(InputError, match=r"in\.csv:4: the frequency is 'two'"):
        beacon_list.read(save("call,freq\nA,1e8\n\nB,two\n"), Reading())


@pytest.mark.parametrize(
    "content",
    [
        MODEL.encode("utf-8-sig"),
        MODEL.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        MODEL.replace(",", ";").replace(".", ",").encode("cp1252"),
        "My model\n\n" + MODEL.upper().replace(",", " , ").replace("\n", ",,\n  \n"),
        MODEL.replace("snr\n", "snr\nUTC,,dB\n# run 2, with rain, a, b\n"),
        MODEL + MODEL,
    ],
)
def test_spellings_of_a_table(save, content):
    rows = model.read(save(content), Reading()).rows
    assert rows.to_numpy().tolist() == [[START, "SKØEN – 2", -1.5], [START + logs.DAY, "NA", 2]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "1: the file is empty"),
        (b"PK\x03\x04", "1: this is a workbook"),
        ("time,snr\n2026-03-01,1\n\n2026-03-02,two\n", "4: snr 'two' is not a number"),
        ('time,snr,note\n2026-03-01,1,"a\nb"\n2026-03-02,#REF!\n', "4: snr '#REF!' is not a"),
        ("time,snr\n2026-03-01,1,5\n", "2: there are 3 cells under a header of 2"),
        ('time,snr\n\n"2026-03-01,1\n2026-03-02,2\n', "3: the quotes do not pair up"),
    ],
)
def test_a_bad_table_is_refused_by_line(save, content, message):
    with pytest.raises(InputError, match=f"in.csv:{message}"):
        model.read(save(content), Reading())


@pytest.mark.parametrize(
    ("cells", "note"),
    [
        ("JO01ZZ,1", "2: grid 'JO01ZZ' is not a Maidenhead locator"),
        ("JO01,-5", "2: power '-5' is out of range"),
        ("JO01,QRP", "2: power 'QRP' is not a number"),
        ("JO01,1\nC,", "3: C has no frequency"),
    ],
)
def test_what_the_logger_passes_over_gets_a_note(save, cells, note):
    reading = Reading()
    text = f"call,freq,grid,power\nA,1e8,{cells}\nB,2e8,JO02,10\n"
    first, second = beacon_list.read(save(text), reading)
    assert (first.hz, second.site.name, second.erp_dbm) == (1e8, "JO02", 40)
    assert [note in found for found in reading.notes] == [True]


@pytest.mark.parametrize("text", ["call,freq\nA,10.368\n", "call;freq (MHz)\nA;10.368\n"])
@pytest.mark.parametrize("hz", [10.368e6, 10368e6])
def test_the_log_settles_a_frequency_in_doubt(save, text, hz):
    listed = beacon_list.read(save(text), Reading())
    assert np.isnan(listed[0].hz)
    assert beacon_list.look_up(listed, "A#1", hz + 50).hz == pytest.approx(hz)


@pytest.mark.parametrize(("mark", "hz"), [(".", 10.368e6), (",", 10368e6)])
def test_the_decimal_mark_can_be_given(save, mark, hz):
    (entry,) = beacon_list.read(save("call;freq (MHz)\nA;10.368\n"), Reading(decimal=mark))
    assert entry.hz == pytest.approx(hz)


def test_a_call_at_two_frequencies(save):
    listed = beacon_list.read(save("call,freq,grid\nA,144.412M,JO01\nA,432.4M,JO02\n"), Reading())
    assert beacon_list.look_up(listed, "A@144412000", np.nan).site.name == "JO01"
    assert beacon_list.look_up(listed, "A@432400000", np.nan).site.name == "JO02"
    assert beacon_list.look_up(listed, "B", 144.412e6) is None


@pytest.mark.parametrize(
    "cell",
    [
        "2026-03-14T18:00:00.000000Z",
        "2026-03-14 18:00",
        "2026-03-14T23:30:00+05:30",
        "2026/03/14 18:00:00 UTC",
        "14.03.2026 18:00",
        "14.3.2026 18.00.00",
        "14/03/26 18:00:00",
        "3/14/2026 6:00 PM",
        "14-Mar-2026 18:00",
        "14-Mar-26 18:00",
        "March 14, 2026 6:00:00 pm",
        "46095,75",
        "1773511200",
        "1773511200000",
        "202603141800",
    ],
)
def test_spellings_of_a_time(save, cell):
    rows = model.read(save(f"Time (UTC);SNR [dB]\n{cell};1\n"), Reading()).rows
    assert list(rows.utc) == [pd.Timestamp(2026, 3, 14, 18)]


def test_date_and_time_in_two_columns(save):
    rows = model.read(
        save("Date,Time,dBm\n14/03/2026,6:30,-99\n01/04/2026,7,-98\n"), Reading()
    ).rows
    assert list(rows.utc) == [pd.Timestamp(2026, 3, 14, 6, 30), pd.Timestamp(2026, 4, 1, 7)]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("01/02/2026 12:00", "could have the day or the month first; give --date-order"),
        ("01 02 2026 12:00", "could have the day or the month first"),
        ("2026-13-03 12:00", "is not a time"),
        ("Sun 01/02/2026 12:00", "could have the day or the month first"),
        ("12:00:00", "is not a whole date"),
        ("March 2026", "is not a whole date"),
        ("14 March 12:00", "is not a"),
        ("now", "is not a whole date"),
        ("2026-02-30 12:00", "is not a time"),
        ("2026-03-01 12:00 CET", "ends in 'CET'"),
        ("2026-03-01 12:00 UTC+1", "ends in 'UTC\\+1'"),
        ("12.5", "is neither"),
    ],
)
def test_a_doubtful_time_is_refused(save, cell, message):
    with pytest.raises(InputError, match=f"in.csv:2: time '.*' {message}"):
        model.read(save(f"time,snr\n{cell},1\n"), Reading())


@pytest.mark.parametrize(("order", "month"), [("dmy", 2), ("mdy", 1)])
def test_the_date_order_can_be_given(save, order, month):
    rows = model.read(save("time,snr\n01/02/2026 12:00,1\n"), Reading(date_order=order)).rows
    assert rows.utc.iloc[0].month == month


def test_a_track_in_feet_and_hemispheres(save):
    text = "Time;Lat;Lon;Alt (ft)\n1773511200;0;90° W;10000\n1773511210;0,001;90° W;10000\n"
    (track,) = aircraft.read(save(text), Reading())
    assert track.position[0] == pytest.approx([0, -(6378137 + 3048), 0], abs=1e-3)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["12:00:00,50,4,35000"], "2: alt '35000' is too high for metres"),
        (["12:00:00,95,4,9000"], "2: lat '95' is not between -90 and 90"),
        (["12:00:00,50,4,9000", "12:00:01,51,4,9000"], "3: .* several aircraft need a column"),
        (["12:00,50,4,9000"] * 3, "3: .* save the times with their seconds"),
    ],
)
def test_a_bad_track_is_refused(save, rows, message):
    text = "time,lat,lon,alt\n" + "".join(f"2026-03-01 {row}\n" for row in rows)
    with pytest.raises(InputError, match=message):
        aircraft.read(save(text), Reading())


def test_a_log_cut_anywhere_gives_no_wrong_value(tmp_path):
    path = write_file(tmp_path / "b-2026-03-01.csv", beacon_rows([1, 2, 3], to_dbm=-45.0))
    whole = path.read_bytes()
    for lost in (1, 3, 7, 20, 60, len(whole.splitlines()[-1]) - 4):
        path.write_bytes(whole[:-lost])
        reading = Reading()
        rows = logs.read(*logs.find(tmp_path, [], reading), logs.Selection(), reading)
        assert list(rows.snr2500_db) in ([1, 2], [1, 2, 3])
        assert set(rows.n0_dbm_hz.dropna()) == {-165}
        assert "b-2026-03-01.csv:4: " in reading.notes[0]


def test_the_more_valid_of_two_rows_is_kept(tmp_path):
    first = beacon_rows([1, 2, 3]).assign(valid_fraction=[1, 0.95, 0.99])
    second = beacon_rows([0, 20, 30, 40]).assign(valid_fraction=[1, 1, 0.96, 1]).iloc[1:]
    write_file(tmp_path / "b-2026-03-01.csv", first)
    write_file(tmp_path / "b-2026-03-01-2.csv", second)
    assert list(load(tmp_path).snr.high) == [1, 20, 3, 40]


def test_gaps_and_damage_are_not_non_detections(tmp_path):
    rows = beacon_rows([5, -99, -99, 5, 5])
    rows.loc[2, ["valid_fraction", "limit_db", "n0_dbfs_hz"]] = 0, np.nan, np.nan
    rows.loc[3, ["flags", "clip_fraction"]] = "ungated clipped", 0.01
    rows.loc[4, "valid_fraction"] = 0.5
    beacon = load(tmp_path, rows)
    np.testing.assert_array_equal(beacon.snr.low, [5, -np.inf, np.nan, np.nan, np.nan])
    assert beacon.level.high.iloc[1] == pytest.approx(-32 - 120 + 33.98, abs=1e-3)
    assert list(beacon.rows.damaged) == [False, False, False, True, True]


def test_a_resaved_log_takes_its_date_order_from_its_name(save, tmp_path):
    header = BEACON_HEADER.upper().replace(",", ";")
    row = "03/01/2026 12:00;'=A;1,44E+08;0;0;-90,125;-120;-4,105;1;1;;1;0"
    save(f"{header}\r\n{row}\r\n".encode("utf-16"), "b-2026-03-01.CSV")
    beacon = load(tmp_path)
    assert (beacon.name, beacon.rows.index[0]) == ("=A", pd.Timestamp(2026, 3, 1, 12))
    assert beacon.level.high.iloc[0] == -90.125


def test_kinds_are_told_by_their_headers(save, tmp_path):
    write_days(tmp_path, "doppler", beacon_rows([1]))
    save("sample,time_s,utc,duration_s,stage,flaw,kind,doppler_hz\n", "events.csv")
    save("utc,delay_spread_s\n", "x-2026-03-01.csv")
    save("2026-03-01, 12:00:00, 433408000, 434432000, 1000.00\n", "power.csv")
    save(b"\x89PNG\xff\x00", "picture.csv")
    save(LIST, "beacons.csv")
    found = logs.find(tmp_path, [], Reading())
    assert [file.kind for file in found] == ["beacon", "echoes", "sound"]


def test_a_log_that_lacks_a_column_is_not_taken_for_another_file(tmp_path):
    write_days(tmp_path, "b", beacon_rows([1]).drop(columns="n0_dbfs_hz"))
    with pytest.raises(InputError, match="csv:1: the header has no column named n0_dbfs_hz"):
        load(tmp_path)


def test_two_stages_that_hear_one_call_are_kept_apart(tmp_path):
    write_days(tmp_path, "20m", beacon_rows([1]))
    write_days(tmp_path, "10m", beacon_rows([2]))
    frames = logs.read_all(
        logs.find(tmp_path, [], Reading()), "beacon", logs.Selection(), Reading()
    )
    found = {name: rows.snr2500_db.iloc[0] for name, _, rows in logs.series(frames, "beacon")}
    assert found == {"GB3VHF (10m)": 2, "GB3VHF (20m)": 1}


def test_rmob_hours(save, tmp_path):
    save(
        "2026030100 , 00 , 12\r\n2026030101 , 01 , 0\r\n2026030205 , 05 , 7\r\n", "RMOB-202603.dat"
    )
    counts = rmob.read(tmp_path, logs.Selection(), Reading())
    assert list(counts["count"]) == [12, 0, 7]
    assert counts.index[2] == pd.Timestamp(2026, 3, 2, 5)
    save("utc,observed_s,count\n2026-03-01T01:00:00.000000Z,600,0\n", "RMOB-202603.hours.csv")
    counts = rmob.read(tmp_path, logs.Selection(end=START + logs.DAY), Reading())
    np.testing.assert_array_equal(counts.observed_s, [np.nan, 600])
    save("2026030100 , 00 , 12\r\n2026033201 , 01 , 0\r\n", "RMOB-202603.dat")
    with pytest.raises(InputError, match=r"dat:2: stamp '2026033201' is not an hour"):
        rmob.read(tmp_path, logs.Selection(), Reading())
