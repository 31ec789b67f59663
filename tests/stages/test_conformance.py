"""Every stage of the registry agrees with its float64 formula, on each device and block size.

Each conformance_*.py in this folder has a dictionary STAGES, which maps a stage's name to its check
and its cases. A check takes a Trial and the case's options. A new stage can bring its own file.
"""

import importlib
import json
import re
from pathlib import Path

import pytest
from trials import Trial

MODULES = sorted(path.stem for path in Path(__file__).parent.glob("conformance_*.py"))
pytest.register_assert_rewrite(*MODULES)
STAGES = [entry for name in MODULES for entry in importlib.import_module(name).STAGES.items()]
CASES = [
    pytest.param(
        stage, check, case, id=f"{stage}-{case}", marks=[pytest.mark.lengthy] * case.lengthy
    )
    for stage, (check, cases) in STAGES
    for case in cases
]


def test_every_stage_of_the_registry_has_cases(iqflow):
    registry = json.loads(iqflow("stages", "--json").stdout)
    assert sorted(stage["name"] for stage in registry) == sorted(name for name, _ in STAGES)


@pytest.fixture(params=["cpu", "cuda", "cuda-small"])
def device_flags(request):
    """The last is any GPU held to a Turing card's shared memory and to 2 GiB."""
    if request.param != "cpu":
        request.getfixturevalue("gpu")
    device, _, is_small = request.param.partition("-")
    return ["--device", device, *(["--small-gpu", "--memory", 2**31] if is_small else [])]


@pytest.mark.parametrize(("stage", "check", "case"), CASES)
def test_stage_agrees_with_its_formula(batch, device_flags, tmp_path, stage, check, case):
    def run(*arguments):
        batch("run", *arguments, *device_flags)

    check(Trial(stage, case, run, tmp_path), **case.options)


WITH_VECTORS = "acquire|channelize|classify|correlate|ddc|fft|fir|resample|spectrum"
SHORT_CASES = [c for c in CASES if re.fullmatch(WITH_VECTORS, c.values[0]) and not c.marks]


@pytest.mark.lengthy
@pytest.mark.parametrize(("stage", "check", "case"), SHORT_CASES[::3])
def test_narrower_vectors_agree_too(narrow_batch, tmp_path, stage, check, case):
    def run(*arguments):
        narrow_batch("run", *arguments, "--device=cpu")

    check(Trial(stage, case, run, tmp_path), **case.options)
