"""Joins the shards of event tables and daily logs."""

import json
from fractions import Fraction
from pathlib import Path

from . import tables
from .join_arrays import Parts
from .plan import Output, Plan


def join_jsonl(output: Output, parts: Parts, path: Path) -> None:
    with tables.open_text(path) as to:
        for shard, folder in parts:
            lines = tables.lines(folder / output.path)
            to.writelines(line for line in lines if shard.holds(json.loads(line)["sample"]))


def join_csv(output: Output, parts: Parts, path: Path) -> None:
    with tables.open_text(path) as to:
        for shard, folder in parts:
            records = tables.records(folder / output.path)
            header = next(records)
            if shard.is_first:
                to.write(header)
            to.writelines(row for row in records if shard.holds(int(row.partition(",")[0])))


def join_daily(plan: Plan, logs: Path, parts: Parts, to_folder: Path) -> None:
    """Logs have no `sample`, so a row belongs to the shard that holds its time."""
    assert plan.utc, "the program refuses a log without the time"
    origin_ns, samples_a_ns = tables.nanoseconds(plan.utc), Fraction(plan.rate_hz) / 10**9
    others = {output.path for output in plan.outputs}

    def sample_of(record: str) -> int:
        return round((tables.nanoseconds(record.partition(",")[0]) - origin_ns) * samples_a_ns)

    to_folder.mkdir(parents=True, exist_ok=True)
    for shard, folder in parts:
        for day in tables.daily_files(folder / logs):
            if logs / day.name in others:
                continue
            records = tables.records(day)
            header = next(records)
            own = (record for record in records if shard.holds(sample_of(record)))
            if first := next(own, None):
                with tables.open_text(to_folder / day.name, append=True) as to:
                    to.write(first if to.tell() else header + first)
                    to.writelines(own)
