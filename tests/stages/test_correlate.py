"""Long templates are screened by FFT. These inputs would show that, if anything could."""

import numpy as np
import pytest
from samples import noise, read_events


def scores_of(x, template):
    """Each window is summed by itself, in float64."""
    x, energy = x.astype(complex), np.abs(x.astype(complex)) ** 2
    norms = np.sqrt(np.convolve(energy, np.ones(len(template)), "valid")) * np.linalg.norm(template)
    return np.abs(np.correlate(x, template)) / np.where(norms > 0, norms, 1)


def matches_of(x, template, threshold):
    scores, reach = scores_of(x, template), len(template) - 1
    padded = np.pad(scores, reach, constant_values=-1)
    return {
        int(i): scores[i]
        for i in np.flatnonzero(scores >= threshold)
        if padded[i : i + 2 * reach + 1].argmax() == reach
    }


@pytest.fixture
def search(batch, device, tmp_path):
    def run(x, template, threshold, *flags):
        x.astype(np.complex64).tofile(tmp_path / "x.cf32")
        np.save(tmp_path / "t.npy", template)
        chain = f"correlate template={tmp_path / 't.npy'} threshold={threshold}"
        flags += ("--rate=1M", "--device", device, "--guard", "--overwrite", "--quiet")
        batch("run", tmp_path / "x.cf32", chain, "-o", tmp_path / "e.jsonl", *flags)
        return {event["sample"]: event["score"] for event in read_events(tmp_path / "e.jsonl")}

    return run


@pytest.mark.parametrize("level_db", [30, 60, 120, 240, 330])
@pytest.mark.parametrize("length", [64, 777, 4500])
def test_a_loud_stretch_does_not_spoil_a_quiet_one(search, rng, length, level_db):
    template, x = noise(rng, length), noise(rng, 8 * length + 5000)
    places = [length // 2, 3 * length + 2000, 6 * length + 3000]
    for place in places:
        x[place : place + length] += template
    x *= 1e-4
    x[2 * length + 1000 : 3 * length + 1000] *= 10 ** (level_db / 20)
    x[5 * length + 2003 :][: length // 2] = 0
    x = x.astype(np.complex64)
    expected = matches_of(x, template, 0.5)
    assert len(expected) == len(places)
    assert search(x, template, 0.5) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("blocking", [[], ["--block=1009"]])
@pytest.mark.parametrize("length", [64, 300, 2500])
def test_of_equal_scores_the_earliest_wins(search, rng, length, blocking):
    """Every window a period on holds the very same samples."""
    period = noise(rng, length // 3)
    x = np.concatenate([np.zeros(5000), np.tile(period, 40), np.zeros(5000)])
    template = np.tile(period, 4)[:length] + 0.3 * noise(rng, length)
    assert list(search(x, template, 0.9, *blocking)) == [5000]
    assert list(search(np.full(9000, 0.3 + 0.1j), np.ones(length), 0.9, *blocking)) == [0]


@pytest.mark.parametrize("length", [63, 64, 65, 127, 2048, 2049, 4097, 6200])
def test_without_a_threshold_every_peak_is_found(search, rng, length):
    x, template = noise(rng, 30_000).astype(np.complex64), noise(rng, length)
    expected = matches_of(x, template, 0)
    for blocking in ([], ["--block=7001"]):
        assert search(x, template, 0, *blocking) == pytest.approx(expected, abs=1e-6)


def test_silence_scores_zero(search, rng):
    assert search(np.zeros(5000), noise(rng, 100), 0) == {0: 0}


def test_an_envelope_whose_scores_all_reach_the_threshold(search, rng):
    x, template = np.abs(noise(rng, 40_000)).astype(np.float32), rng.integers(2, size=500) * 1.0
    assert search(x, template, 0.5) == pytest.approx(matches_of(x, template, 0.5), abs=1e-6)


@pytest.mark.lengthy
def test_the_longest_template(search, rng):
    template, x = noise(rng, 2**20), noise(rng, 3 * 2**20)
    x[1_234_567:][: 2**20] += 0.1 * template
    window = x[1_234_567:][: 2**20]
    score = abs(np.vdot(template, window)) / np.linalg.norm(template) / np.linalg.norm(window)
    assert search(x, template, 0.05) == pytest.approx({1_234_567: score}, rel=1e-5)


def test_a_template_from_a_recording_must_have_the_stages_rate(iqflow, rng, tmp_path):
    noise(rng, 100_000).astype(np.complex64).tofile(tmp_path / "x.cf32")
    run, cut = ["run", tmp_path / "x.cf32", "--rate=1M"], tmp_path / "cut.sigmf-meta"
    iqflow(*run, "--skip=30ms", "--duration=20ms", "ddc rate=100k centred=true", "-o", cut)
    iqflow(*run, f"ddc rate=100k | correlate template={cut}", "-o", tmp_path / "e.jsonl")
    (event,) = read_events(tmp_path / "e.jsonl")
    assert event["sample"] == pytest.approx(30_000, abs=5) and event["score"] > 0.9
    refusal = iqflow(*run, f"ddc rate=200k | correlate template={cut}", status=2).stderr
    assert "has a rate of 100000 Hz, but the stage's input has 200000" in refusal
