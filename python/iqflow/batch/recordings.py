"""Names the recordings of a batch, and lays out the work on each."""

import hashlib
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import plan, shards
from .errors import RecordingError
from .join import join
from .options import Options
from .results import Results
from .workspace import Workspace, remove


def _as_pair(path: str) -> str:
    return path.removesuffix(".sigmf-data").removesuffix(".sigmf-meta")


def name_all(inputs: Sequence[str]) -> dict[str, str]:
    """Each recording once, by the name of its folder of results."""
    unique: dict[str, str] = {}
    for word in inputs:
        unique.setdefault(_as_pair(os.path.realpath(word)), word)
    names = {path: Path(_as_pair(word)).name or "recording" for path, word in unique.items()}
    uses = Counter(names.values())
    for path, name in names.items():
        if uses[name] > 1:
            names[path] += "-" + hashlib.sha256(os.fsencode(path)).hexdigest()[:8]
    return {names[path]: word for path, word in unique.items()}


def folder_of(name: str, options: Options) -> Path:
    """`name` is empty for a batch's only recording, whose results need no folder of their own."""
    return options.out_dir / "recordings" / name if name else options.out_dir


def results_of(name: str, key: str, options: Options, space: Workspace) -> Results:
    return Results(folder_of(name, options), space.receipt(name), [key], options.overwrite)


@dataclass(frozen=True)
class Part:
    words: list[str]
    folder: Path


class Recording:
    def __init__(self, name: str, planned: plan.Plan, options: Options, space: Workspace) -> None:
        self.name, self.plan, self._space = name, planned, space
        self.results = results_of(name, planned.key, options, space)
        self.shards = shards.cut(planned, options.shard_s)
        self._work = space.parts(name) / planned.key
        self.parts = [
            Part(shards.words(planned, shard), self._work / f"{shard.read_start}-{shard.read_end}")
            for shard in self.shards
        ] or [Part(planned.words, self._work / "whole")]

    def prepare(self) -> bool:
        """Drops the parts of another config or input, and says whether there were any."""
        self._work.mkdir(parents=True, exist_ok=True)
        stale = [path for path in self._work.parent.iterdir() if path != self._work]
        had_parts = any(any(path.iterdir()) for path in stale)
        for path in stale:
            self._discard(path)
        return had_parts

    def _discard(self, folder: Path) -> None:
        """Half a part must never be left under the name of a whole one."""
        remove(folder.rename(self._space.scratch / "discarded"))

    def finish(self, reads: set[Path]) -> None:
        if plan.make(self.plan.words).key != self.plan.key:
            self._discard(self._work.parent)
            raise RecordingError("it or the config changed during the run")
        ready = self.parts[0].folder
        if self.shards:
            ready = self._space.scratch / "joined"
            remove(ready)
            folders = [part.folder for part in self.parts]
            join(self.plan, list(zip(self.shards, folders, strict=True)), ready)
        self.results.publish(ready, self._space.scratch, reads)
        self._discard(self._work.parent)
