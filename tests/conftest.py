"""Finds the programs under test, and runs them.

IQFLOW_BUILD names the build folder. IQFLOW_SHARED names a folder of real recordings, which is by
default `shared` beside the checkout. With IQFLOW_REQUIRE_GPU set, a missing GPU is a failure and
not a reason to skip.
"""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

pytest.register_assert_rewrite("batch_runs", "page_driver", "processes", "python_runs", "trials")

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("IQFLOW_BUILD", ROOT / "build")).resolve()
SHARED = Path(os.environ.get("IQFLOW_SHARED", ROOT.parent / "shared")).resolve()


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Ceilings measured under a sanitizer, or beside other tests, must not reach the user's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv(
            "LSAN_OPTIONS", f"suppressions={ROOT / 'tests/support/leaks.supp'}:print_suppressions=0"
        )
        patch.setenv("IQFLOW_BUILD", str(BUILD))  # absolute, since tests change folder
        patch.setenv("SOAPY_SDR_PLUGIN_PATH", str(BUILD / "libiqflow_test_radio.so"))
        patch.setenv("OMP_WAIT_POLICY", "passive")  # tests share the cores
        yield


@pytest.fixture(scope="session")
def program():
    return BUILD / "iqflow"


@pytest.fixture(scope="session")
def iqflow(program):
    """Runs the program and checks its exit code."""

    def run(*arguments, status=0, **options):
        command = [program, *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, timeout=300, check=False, **options)
        result.stdout_bytes = result.stdout
        result.stdout = result.stdout.decode(errors="replace")
        result.stderr = result.stderr.decode(errors="replace")
        assert result.returncode == status, result.stderr
        return result

    return run


@pytest.fixture
def start(program):
    """Starts the program, and kills it if the test leaves it running."""
    started = []

    def run(*arguments):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        started.append(subprocess.Popen([program, *map(str, arguments)], bufsize=0, **pipes))
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.wait()


def _batch(tmp_path_factory, **settings):
    log = tmp_path_factory.mktemp("batch") / "stderr"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with log.open("w") as writer, log.open(errors="replace") as reader:
        process = None

        def run(*arguments, status=0):
            nonlocal process
            if process is None or process.poll() is not None:
                process = subprocess.Popen(
                    [BUILD / "iqflow_batch"], stderr=writer, env=os.environ | settings, **pipes
                )
            print(json.dumps([str(a) for a in arguments]), file=process.stdin, flush=True)
            answer, messages = process.stdout.readline(), reader.read()
            if status is None and answer:
                return int(answer.split()[0]), "failed" in answer, messages
            if answer != f"{status}\n":  # a fault can leave the GPU unusable for this process
                process.kill()
                process.communicate()
                process = None
                pytest.fail(f"exit code {answer!r}: {messages}")
            return messages

        yield run
        if process is not None:
            process.communicate()
            assert process.returncode == 0, reader.read()


@pytest.fixture(scope="session")
def batch(tmp_path_factory):
    """Like `iqflow`, but every command runs in one process. It gives the command's messages.

    With status=None it gives the exit code, whether the armed fault came, and the messages.
    """
    yield from _batch(tmp_path_factory)


@pytest.fixture(scope="session", params=["4", "8"])
def narrow_batch(request, tmp_path_factory):
    """The same with the vectors of a lesser processor."""
    yield from _batch(tmp_path_factory, IQFLOW_CPU_LANES=request.param)


@pytest.fixture(scope="session")
def devices(iqflow):
    return json.loads(iqflow("devices", "--json").stdout)


@pytest.fixture(scope="session")
def gpu(devices):
    """The first GPU's telemetry record."""
    if devices[0]["id"] == "cpu":
        assert "IQFLOW_REQUIRE_GPU" not in os.environ, "there is no usable GPU"
        pytest.skip("there is no usable GPU")
    return devices[0]


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    return request.param


@pytest.fixture(scope="session", params=["cpu", "staged", "cuda"])
def any_device(request):
    """For `batch` alone. "staged" is the CPU with a GPU's uploads and downloads."""
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def endpoint(tmp_path_factory):
    return f"ipc://{tmp_path_factory.mktemp('z')}/s"


@pytest.fixture
def read(iqflow, tmp_path):
    """Returns the samples of an input, and what was said about it."""

    def run(*arguments):
        result = iqflow("run", *arguments, "-o", tmp_path / "out.npy", "--overwrite")
        return np.load(tmp_path / "out.npy"), result.stderr

    return run


@pytest.fixture
def info(iqflow):
    return lambda *arguments: json.loads(iqflow("info", *arguments, "--json").stdout)


@pytest.fixture
def refusal(iqflow):
    return lambda *arguments: iqflow("info", *arguments, status=2).stderr


@pytest.fixture
def open_sigmf():
    """Validates a recording, and opens it with the sigmf package."""
    sigmf = pytest.importorskip("sigmf")

    def load(path):
        sigmf.validate.validate(json.loads(path.read_text()))
        return sigmf.fromfile(path)

    return load


def shared_folder(name):
    if not (SHARED / name).is_dir():
        pytest.skip(f"there are no real recordings in {SHARED / name}")
    return SHARED / name


@pytest.fixture(scope="session")
def captures():
    """The folder of real recordings, and its manifest's entries by file name."""
    folder = shared_folder("captures")
    manifest = json.loads((folder / "MANIFEST.json").read_text())
    return folder, {entry["file"]: entry for entry in manifest["files"]}


@pytest.fixture(scope="session")
def real_files():
    """The folder of files that other programs wrote."""
    return shared_folder("cases/files")
