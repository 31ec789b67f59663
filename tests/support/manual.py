"""Finds the commands in the README and the docs, and runs them on files made for them.

The test radio stands in for an RTL-SDR, local sockets for addresses, and short runs for long ones.
"""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from conftest import BUILD, ROOT, SHARED
from drf_folders import FIRST, ramp, write_channel
from processes import wait_until
from recordings import core, kiwi, write_sigmf
from samples import encode, noise, write_model
from scipy.io import wavfile
from scipy.signal import resample

logs = pytest.importorskip("report_logs")

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

# The first that matches. test_manual.py runs those that are "quick", and whole_manual.py the
# "slow" and, on a new system, the "installing".
GROUPS = {
    "gpu": r"\./test |compute-sanitizer|--device cuda|--iqflow bin/|--neighbours|counters|in_place",
    "tests": r"^scripts/(test|portable)\b",
    "slow": r"bench[./]\w|models[./]train",
    "installing": r"^(scripts/|cmake |pip |python3 -m venv|sudo |man |\w+ctl )|/usr/share/iqflow",
    "quick": "",
}
STAND_INS = {
    r"\b(INPUT|FILE|RECORDING)\b": "capture.sigmf-meta",
    r"tdoa A B": "tdoa north.wav south.wav",
    r"\[NAME\]": "fir",
    r"\bSCORE\b": "labels",
    "--captures FOLDER": f"--captures {SHARED}/real-air",
    "--slots FOLDER": f"--slots {SHARED}/weak-signals",
    "wsjtx:127.0.0.1:2237": "wsjtx:127.0.0.1:9",  # which discards, where 2237 may feed a logger
    r"hf_paths TABLE": f"hf_paths {SHARED}/hf-paths/d1.csv",
    "--listen-to": "--gigabytes=1 --listen-to",
    r"--device D": "--device cpu",
    r"run \.\.\.": "run capture.sigmf-meta spectrum -o planned.npy",
    r"info --json": "info capture.sigmf-meta --json",
    "…": "-o joined.cf32",
    r"^arecord [^|]*": "head -c 9600 /dev/zero ",
    "--radios": "--radios driver=iqflowtest",
    "driver=rtlsdr": "driver=iqflowtest",
    "--duration 24h": "",
    "--steps 27000 --batch 512": "--steps 2 --batch 16",
    r"--bands \d+ --epochs \d+": "--bands 20 --epochs 1",
    r"tcp://[\w.*]+:(\d+)": r"ipc://@iqflow-manual-PID-\1",
    r"(?<=\| )iqflow ": f"{BUILD}/iqflow ",
    r"^(build/)?iqflow ": f"{BUILD}/iqflow ",
    r"^iqflow-(\w+)": rf"{sys.executable} -m iqflow.\1",
    r"^python3? (?=-m models|bench/)": f"{sys.executable} ",
    r"^python3? (?=-m bench\.(skim|hf_paths|forecast|browsing))": f"{sys.executable} ",
    r"^pip ": f"{sys.executable} -m pip ",
    r"^python3 ": "/usr/bin/python3 ",  # which has GNU Radio
}
ADDED = {
    r"iqflow run (-c configs/(beacons|doppler|echoes)\.yaml)": "--duration=120",
    r"iqflow (run|generate) (?!.*--duration)(?!.*(zmq:|sounding))": "--duration=0.25",
    r"--view|iqflow view": "--listen=127.0.0.1:0",
    r"iqflow bench survey": "--samples=65536",
    r"iqflow bench --roofline": "--samples=65536 fir63",
    r"iqflow\.report": "--max-beacons=1",
    r"bench\.propagation": "--count=20",
    r"bench\.skim": "--count=1",
    r"bench\.survey": "--count=1",
    r"bench\.peers": "--samples=4194304",
    r"bench/live": "--seconds=2",
    r"models\.train (fit|score)": "--count=170",
    r"models\.train adapt": "--steps=2",
}
DECODER = r"\| (dump1090-mutability|multimon-ng) .*"
ENDLESS = r"iqflow (top|view) |zmq:"
COMMAND = r"iqflow \w+ |python3? |sudo |man |scripts/[\w-]+( |$)"


def commands_in(page, group):
    """Those of the code blocks, and then those within sentences."""
    text = page.read_text().replace("\\\n", "").replace("|\n    ", "| ")
    lines = []
    for language, block in re.findall(r"^```(sh|console)\n(.*?)^```", text, re.M | re.S):
        lines += block.splitlines() if language == "sh" else re.findall(r"^\$ (.*)", block, re.M)
    spans = re.findall(r"`([^`]+)`", re.sub(r"^```.*?^```", "", text, flags=re.M | re.S))
    lines += dict.fromkeys(" ".join(span.split()) for span in spans if re.match(COMMAND, span))
    commands = [re.sub(r" +#.*", "", line) for line in lines if line.strip()]
    return [c for c in commands if group == next(g for g in GROUPS if re.search(GROUPS[g], c))]


def pages_with(group):
    pages = [page for page in PAGES if commands_in(page, group)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def prepare(folder, page):
    for name in ("configs", "examples", "pipeline", "base", "bench"):
        (folder / name).symlink_to(ROOT / name)
    (folder / "build").symlink_to(BUILD)
    text, rng = page.read_text(), np.random.default_rng(1)
    x = 0.1 * noise(rng, 1, 600_000) + 0.3 * np.exp(0.5j * np.arange(600_000))
    for name in set(re.findall(r"\w+\.(?:cu8|cs8|cs16|rs16)\b", text)):
        encode(x, name.split(".")[1].replace("s", "i"))[0].tofile(folder / name)
    capture = core(sample_start=0, frequency=144.45e6, datetime="2026-03-01T12:00:00Z")
    for name in ("capture", "2m", "speech", "north", "south", "NAME_1"):
        fields = {"datatype": "cf32_le", "sample_rate": 2e6}
        write_sigmf(folder, x.astype("c8"), [capture], name=name, **fields)
    np.save(folder / "in.npy", x[0])
    (folder / "alsa.conf").write_text("pcm.default { type null }")
    write_model(folder / "mine.safetensors", rng, frame=256)
    (folder / "beacons.csv").write_text((ROOT / "configs/beacons.csv").read_text())
    running = (ROOT / "docs/running.md").read_text()
    (folder / "pipeline.yaml").write_text(re.search(r"```yaml\n(.*?)```", running, re.S)[1])
    encode(x, "cu8")[0].tofile(folder / "capture.cu8")
    PREPARATIONS.get(page.name, lambda *_: None)(folder, rng)


def prepare_report(folder, rng):
    (folder / "logs").mkdir()
    logs.write_days(folder / "logs", "beacon", logs.beacon_rows(rng.normal(size=90)))
    logs.write_days(folder / "logs", "echoes", logs.echo_rows([10, 18], "aircraft", 5.0, 8.0))
    (folder / "logs/beacons.csv").write_text("call,freq,locator\nGB3VHF,143.05M,JO01EH\n")
    (folder / "itm.csv").write_text("time,snr\n2026-03-01 00:00,1\n2026-03-01 01:00,2\n")
    track = [f"2026-03-01 00:00:{s:02},51.2,{2 + s / 500},9000\n" for s in range(0, 60, 5)]
    (folder / "flights.csv").write_text("time,lat,lon,altitude\n" + "".join(track))


def prepare_tdoa(folder, rng):
    """One band of noise, as receivers with other rates and starts hear it."""
    sent = 0.1 * noise(rng, 12_000)
    stamps = 5000 + np.arange(20) / 20
    for name in ("north.wav", "south.wav"):
        (folder / name).write_bytes(kiwi(encode(sent[None], "ci16")[0].tobytes(), stamps))
    encode(resample(sent, 1_440_000)[None], "cu8")[0].tofile(folder / "a.cu8")
    encode(resample(sent, 1_200_000)[None, 1_000_000:], "ci16")[0].tofile(folder / "b.cs16")


def prepare_formats(folder, rng):
    for name in ("part1.wav", "part2.wav", "kiwi.wav"):
        wavfile.write(folder / name, 48_000, rng.integers(-9000, 9000, (9000, 2), np.int16))


def prepare_skimming(folder, rng):
    wavfile.write(folder / "260301_120015.wav", 12_000, rng.integers(-900, 900, 9000, np.int16))
    (folder / "save").symlink_to(".")


def prepare_doppler(folder, rng):
    write_channel(folder / "ch0_G4HZX", [([(FIRST, 0)], ramp(200))])


def prepare_classifier(folder, rng):
    """The model is a copy, since a command replaces it."""
    shutil.copytree(ROOT / "models", folder / "models")
    (folder / "recordings").mkdir()
    edges = {"freq_lower_edge": 0.99e6, "freq_upper_edge": 1.01e6, "sample_count": 20_000}
    notes = [core(sample_start=20_000 * i, label="ab"[i % 2], **edges) for i in range(20)]
    x, capture = noise(rng, 400_000).astype("c8"), core(sample_start=0, frequency=1e6)
    fields = {"datatype": "cf32_le", "sample_rate": 1e5, "annotations": notes}
    write_sigmf(folder / "recordings", x, [capture], **fields)


PREPARATIONS = {
    "report.md": prepare_report,
    "doppler.md": prepare_doppler,
    "tdoa.md": prepare_tdoa,
    "running.md": prepare_tdoa,
    "skimming.md": prepare_skimming,
    "formats.md": prepare_formats,
    "classifier.md": prepare_classifier,
}


def as_run(command):
    for pattern, stand_in in STAND_INS.items():
        command = re.sub(pattern, stand_in, command)
    command = re.sub(DECODER, lambda pipe: pipe[0] if shutil.which(pipe[1]) else "| wc -c", command)
    first, rest = re.fullmatch(r"((?:'[^']*'|[^|])*)(.*)", command).groups()
    for pattern, flags in ADDED.items():
        first += f" {flags} " if re.search(pattern, first) else ""
    return (first + rest).replace("PID", str(os.getpid()))


def catches_interrupts(process):
    with open(f"/proc/{process.pid}/status") as status:
        caught = re.search(r"SigCgt:\s*(\w+)", status.read())[1]
    return int(caught, 16) >> (signal.SIGINT - 1) & 1


def run_commands(folder, page, group):
    prepare(folder, page)
    environment = os.environ | {"PYTHONPATH": str(ROOT / "python")}
    environment["ALSA_CONFIG_PATH"] = str(folder / "alsa.conf")  # a card that nobody hears
    for typed in commands_in(page, group):
        command = as_run(typed)
        is_endless = re.search(ENDLESS, command)
        with subprocess.Popen(
            shlex.split(command) if is_endless else ["bash", "-eo", "pipefail", "-c", command],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            if is_endless:
                wait_until(lambda p=process: p.poll() is not None or catches_interrupts(p))
                process.send_signal(signal.SIGINT)
            messages = process.communicate(timeout=900)[1]
        assert process.returncode == 0, f"{typed}\n{messages}"
