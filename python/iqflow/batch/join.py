"""Joins a recording's shards into the files that a single run would have written."""

import shutil
from pathlib import Path

from .join_arrays import Parts, join_axes, join_bare, join_npy
from .join_events import join_csv, join_daily, join_jsonl
from .plan import Form, Plan


def join(plan: Plan, parts: Parts, folder: Path) -> None:
    """`folder` must not exist yet."""
    folder.mkdir()
    for written in plan.writes:
        (folder / written).parent.mkdir(parents=True, exist_ok=True)
    for logs in {output.path for output in plan.outputs if output.form is Form.DAILY}:
        join_daily(plan, logs, parts, folder / logs)
    for output in plan.outputs:
        path = folder / output.path
        if output.form is Form.NPY:
            rows = join_npy(output, parts, path)
            if output.has_axes:
                join_axes(plan, output, parts, path, rows)
        elif output.form is Form.BARE:
            join_bare(output, parts, path)
        elif output.form is Form.JSONL:
            join_jsonl(output, parts, path)
        elif output.form is Form.CSV:
            join_csv(output, parts, path)
    for taps in plan.taps:
        shutil.copyfile(parts[0][1] / taps, folder / taps)
