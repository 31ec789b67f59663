"""The survey on off-air recordings, from the folders that IQFLOW_SHARED names."""

import pytest
from conftest import shared_folder

from bench.survey import real_air
from bench.survey.program import Program, main_event

pytestmark = pytest.mark.lengthy


def test_the_score_is_near_the_documented_one(program, device):
    found = real_air.score(Program(program, device), shared_folder("real-air"))
    assert found["right"] >= 92
    assert found["wrong"] <= 4
    assert found["strays_a_recording"] <= 0.4
    assert found["right_symbol_rates"] >= 28


@pytest.mark.parametrize(
    ("name", "label"), [("cw_contest_40m.sigmf-meta", "cw"), ("wspr_hf.sigmf-meta", "mfsk")]
)
def test_slow_signals_get_their_own_label(program, captures, device, name, label):
    labels = [e["label"] for e in Program(program, device).events(captures[0] / name)]
    named = [found for found in labels if found not in real_air.NO_CLAIM]
    assert named.count(label) >= 0.8 * len(named) > 0


@pytest.mark.parametrize("name", ["cw_contest_40m.sigmf-meta", "wspr_hf.sigmf-meta"])
def test_a_crowd_of_slow_signals_is_no_sideband(program, captures, device, name):
    assert "ssb" not in {e["label"] for e in Program(program, device).events(captures[0] / name)}


def test_one_fm_station_at_low_gain_gives_few_events(program, captures, device):
    """It lasts for three reports, among the receiver's spurs and its own spurious sidebands."""
    events = Program(program, device).events(captures[0] / "nbfm_voice_2m.cu8", "--rate=280k")
    assert len(events) <= 5
    assert main_event(events)["label"] == "fm"


def test_a_repeated_probe_is_not_the_symbol_rate(program, captures, device):
    """HFDL sends 15 known symbols after every 30 of data."""
    event = main_event(Program(program, device).events(captures[0] / "psk_hfdl_13270k.wav"))
    assert event["symbol_rate_hz"] == pytest.approx(1800, rel=0.001)
