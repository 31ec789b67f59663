"""Every stage of the registry agrees with its float64 formula, on each device and block size."""

import json

import pytest
from conformance import STAGES, Trial

CASES = [
    pytest.param(stage, case, id=f"{stage}-{case}")
    for stage, (_, cases) in STAGES.items()
    for case in cases
]


def test_every_stage_of_the_registry_has_cases(iqflow):
    registry = json.loads(iqflow("stages", "--json").stdout)
    assert sorted(stage["name"] for stage in registry) == sorted(STAGES)


@pytest.mark.parametrize(("stage", "case"), CASES)
def test_stage_agrees_with_its_formula(batch, device, tmp_path, stage, case):
    def run(*arguments):
        batch("run", *arguments, "--device", device)

    check, _ = STAGES[stage]
    check(Trial(stage, case, run, tmp_path), **case.options)
