"""Cuts a recording into shards."""

import math
import re
from dataclasses import dataclass

from .plan import Plan

_USUAL_SAMPLES = 1 << 28
_USUAL_MARGINS = 16  # at the least, so that an eighth at most is read twice
_SELECTION = re.compile(r"\s*input\.(skip|duration)\s*=", re.I)


@dataclass(frozen=True)
class Shard:
    """It reads from `read_start` to `read_end`, and its results count from `start` to `end`.

    The first also keeps whatever comes before its start, and the last what comes after its end.
    """

    start: int
    end: int
    read_start: int
    read_end: int
    is_first: bool
    is_last: bool

    def holds(self, sample: int) -> bool:
        return (self.is_first or sample >= self.start) and (self.is_last or sample < self.end)


def why_whole(plan: Plan, seconds: float | None) -> str | None:
    """None if it is sharded, or no longer than a shard."""
    length = plan.end - plan.first if plan.end else 0
    if not plan.why_whole and seconds and seconds * plan.rate_hz < length <= plan.align:
        return f"the stages can be cut only every {plan.align / plan.rate_hz:g} s"
    return plan.why_whole


def cut(plan: Plan, seconds: float | None) -> list[Shard]:
    """Gives none if the recording is to be run whole."""
    if plan.why_whole or plan.end is None:
        return []
    first, end = plan.first, plan.end
    usual = max(_USUAL_SAMPLES, _USUAL_MARGINS * plan.margin)
    wanted = round(min(seconds * plan.rate_hz, end)) if seconds else usual
    length = max(math.ceil(wanted / plan.align), 1) * plan.align
    if length >= end - first:
        return []
    return [
        Shard(
            start=start,
            end=min(start + length, end),
            read_start=max(start - plan.margin, first),
            read_end=min(start + length + plan.margin, end),
            is_first=start == first,
            is_last=start + length >= end,
        )
        for start in range(first, end, length)
    ]


def words(plan: Plan, shard: Shard) -> list[str]:
    """Those of `iqflow run`. The user's own selection is already part of the plan."""
    kept: list[str] = []
    for word in plan.words:
        if kept[-1:] == ["--set"] and _SELECTION.match(word):
            kept.pop()
        else:
            kept.append(word)
    skip_s = shard.read_start / plan.rate_hz
    duration_s = (shard.read_end - shard.read_start) / plan.rate_hz
    return [*kept, "--set", f"input.skip={skip_s!r}", "--set", f"input.duration={duration_s!r}"]
