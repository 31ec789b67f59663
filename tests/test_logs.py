"""Logs that last: daily files and Grape files, through gaps, restarts and damage."""

import fcntl

import numpy as np
import pytest
from processes import wait_for_size
from recordings import core, write_sigmf
from samples import read_table

from bench.propagation import day, signals
from bench.propagation.program import MIDNIGHT, Program, column

RATE = 400
HEADER = (
    "utc,beacon,freq_hz,offset_hz,drift_hz_min,c_dbfs,n0_dbfs_hz,snr2500_db,w50_hz,detected,"
    "limit_db,valid_fraction,clip_fraction,flags"
)


def carrier(seconds):
    x = signals.noise(np.random.default_rng(0), seconds * RATE, RATE)
    signals.add(x, RATE, 0, np.full(len(x), 0.25), 1.5)
    return x.astype(np.complex64)


def minutes_in(path):
    rows = read_table(path)
    return [(int(row["utc"][14:16]), round(float(row["valid_fraction"]), 2)) for row in rows]


@pytest.fixture
def log(batch, tmp_path):
    """Logs a part of ten minutes from midnight."""
    path = write_sigmf(tmp_path, carrier(600), datatype="cf32_le", sample_rate=RATE)

    def run(*flags, chain="beacon width=20", output="daily:logs", status=0):
        flags = ["--utc", MIDNIGHT, "--freq=10M", "--out-dir", tmp_path, "--device=cpu", *flags]
        return batch("run", path, chain, "-o", output, *flags, status=status)

    run.path = tmp_path / "logs/beacon-2026-03-01.csv"
    return run


@pytest.mark.lengthy
def test_a_day_with_gaps_restarts_and_midnight(program, device, tmp_path):
    found = day.log_a_day(Program(str(program), device), tmp_path)
    expected = day.expected_rows()
    assert [(row["utc"], row["beacon"]) for row in found.rows] == [row[:2] for row in expected]
    assert column(found.rows, "valid_fraction") == pytest.approx([row[2] for row in expected])
    for row, (_, name, share) in zip(found.rows, expected, strict=True):
        assert row["flags"] == ("gap" if share < 1 else "")
        assert row["detected"] == str(int(name == "A" and share > 0))
        assert bool(row["limit_db"]) == (share > 0)
        assert name == "B" or share < 0.3 or abs(float(row["snr2500_db"]) + 5) < 0.4
    assert sorted(path.name for path in (tmp_path / "logs").iterdir()) == [
        "beacon-2026-02-28.csv",
        "beacon-2026-03-01.csv",
    ]
    assert max(found.memory_bytes) - found.memory_bytes[20] < 500_000


def test_parts_in_any_order_give_the_whole(log):
    log("--duration=130")
    log("--skip=450")
    assert log.path.read_text().splitlines()[0] == HEADER
    lost = [(minute, 0) for minute in range(3, 7)]
    assert minutes_in(log.path) == [(0, 1), (1, 1), (2, 0.17), *lost, (7, 0.5), (8, 1), (9, 1)]
    log("--skip=120", "--duration=360")
    assert minutes_in(log.path) == [(minute, 1) for minute in range(10)]
    whole = log.path.read_bytes()
    log("--duration=200")
    assert log.path.read_bytes() == whole


@pytest.mark.parametrize("tail", [b"2026-03-01T00:02:00.000000Z,1000", bytes(300)])
def test_a_line_that_was_cut_off_is_dropped(log, tail):
    log("--duration=120")
    log.path.write_bytes(log.path.read_bytes() + tail)
    log("--skip=120", "--duration=60")
    assert minutes_in(log.path) == [(0, 1), (1, 1), (2, 1)]


@pytest.mark.parametrize(
    ("old", "new"), [(",", ";"), ("2026-03-01T", "01/03/2026 "), ("c_dbfs", "c")]
)
def test_a_file_that_another_program_has_saved_is_left_alone(log, old, new):
    log("--duration=60")
    log.path.write_text(saved := log.path.read_text().replace(old, new))
    log("--skip=60", "--duration=60")
    log("--skip=120", "--duration=60")
    assert log.path.read_text() == saved
    assert minutes_in(log.path.with_name("beacon-2026-03-01-2.csv")) == [(1, 1), (2, 1)]


def test_two_runs_cannot_share_a_file(log):
    log("--duration=60")
    with log.path.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert "another run is writing" in log("--skip=60", status=1)
    assert minutes_in(log.path) == [(0, 1)]


def test_rows_are_on_disk_before_the_run_ends(start, tmp_path):
    flags = ["--format=cf32", "--rate", RATE, "--utc", MIDNIGHT, "--device=cpu", "--block=400"]
    run = start("run", "-", "beacon", *flags, "-o", f"daily:{tmp_path}")
    run.stdin.write(carrier(65).tobytes())
    wait_for_size(tmp_path / "beacon-2026-03-01.csv", len(HEADER) + 2)
    run.kill()
    assert minutes_in(tmp_path / "beacon-2026-03-01.csv") == [(0, 1)]


def test_a_retune_voids_the_rows_of_a_radio_frequency(program, tmp_path):
    captures = [core(sample_start=0, frequency=1e7), core(sample_start=60 * RATE, frequency=2e7)]
    path = write_sigmf(tmp_path, carrier(120), captures, datatype="cf32_le", sample_rate=RATE)
    for where, detected in (("freq=10M", 0), ("offset=0", 1)):
        rows = Program(str(program)).run(path, f"beacon {where}")
        assert [(row["detected"], row["flags"]) for row in rows] == [(1, ""), (detected, "retuned")]


@pytest.mark.parametrize(("at_s", "stamp_s"), [(3.1, 2.85), (3.002, 2.75), (3.5, 1.2)])
def test_a_clock_that_is_set_back_repeats_no_row(program, tmp_path, at_s, stamp_s):
    captures = [
        core(sample_start=0, datetime=MIDNIGHT),
        core(sample_start=round(at_s * RATE), datetime=f"2026-03-01T00:00:0{stamp_s}Z"),
    ]
    path = write_sigmf(tmp_path, carrier(10), captures, datatype="cf32_le", sample_rate=RATE)
    rows = Program(str(program)).run(path, "doppler", "--block=100")
    assert [int(row["utc"][17:19]) for row in rows] == list(range(len(rows)))
    assert column(rows[:-1], "valid_fraction") == pytest.approx(1)


def test_grape_files(log, tmp_path):
    station = ["--set", "output.node=N0000042", "--set", "output.grid=EN91fh"]
    for part in (["--duration=3.7"], ["--skip=3", "--duration=2"]):
        log(*part, *station, chain="doppler name=WWV10", output="grape:logs")
    text = (tmp_path / "logs/2026-03-01T000000Z_N0000042_G1_EN91fh_FRQ_WWV10.csv").read_text()
    header, *rows = [line.split(",") for line in text.splitlines() if not line.startswith("#")]
    assert header == ["UTC", "Freq", "Vpk"]
    assert [row[:2] for row in rows] == [
        [f"2026-03-01T00:00:0{s}Z", "10000001.500"] for s in range(5)
    ]
    assert [float(row[2]) for row in rows] == pytest.approx(5 * [0.25], rel=0.005)


def test_other_events_are_logged_once_however_often_they_are_run(log, tmp_path):
    (tmp_path / "t.txt").write_text("1\n1\n")
    for _ in range(2):
        log("--duration=1", chain=f"correlate template={tmp_path / 't.txt'}")
    header, *rows = (tmp_path / "logs/correlate-2026-03-01.csv").read_text().splitlines()
    assert header == "utc,freq_hz,offset_hz,duration_s,score"
    assert len(rows) > 10
    assert rows == sorted(set(rows))


@pytest.mark.parametrize(
    ("chain", "output", "flags", "cause"),
    [
        ("beacon", "daily:in.sigmf-data", [], "it is not a folder"),
        ("beacon", "grape:logs", [], "Grape files take the rows of doppler"),
        ("doppler", "grape:logs", ["--set", "output.grid=../x"], "only letters and digits"),
        ("spectrum", "daily:logs", [], "cannot write frames to 'daily:logs'"),
    ],
)
def test_refusals(log, chain, output, flags, cause):
    assert cause in log(*flags, chain=chain, output=output, status=2)
