"""Plans every recording, runs what is not yet done, and merges the results."""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import cluster, plan
from .combine import combine
from .errors import RecordingError, UsageError, describe
from .options import Options
from .plan import Form, Plan
from .progress import Progress
from .recordings import Part, Recording, folder_of, name_all, results_of
from .results import Results
from .shards import why_whole
from .task import Task
from .workspace import Workspace, claim, remove

_PLANNERS = 4


class Batch:
    def __init__(self, options: Options, progress: Progress) -> None:
        self._options, self._progress = options, progress
        inputs = name_all(options.inputs)
        self._inputs = inputs if len(inputs) > 1 else {"": next(iter(inputs.values()), "")}
        self._reads: set[Path] = set()
        self._failures: dict[str, str] = {}
        self._kept: dict[str, str] = {}  # the keys of unreadable recordings that were merged before

    def run(self) -> list[str]:
        """Gives a line for each recording that failed."""
        plans = self._plan_all()
        self._reads = {path for planned in plans.values() for path in planned.reads}
        with claim(self._options.out_dir) as space:
            recordings = [Recording(*named, self._options, space) for named in plans.items()]
            pending = [each for each in recordings if not each.results.are_current()]
            self._kept = self._find_kept(recordings, space)
            self._check_free(recordings, pending, space)
            self._explain(len(recordings), pending)
            self._run_all(pending, space)
            done = [each for each in recordings if each.name not in self._failures]
            if len(self._inputs) > 1 and done:
                self._combine(done, space)
        return [f"{self._title(name)}: {cause}" for name, cause in self._failures.items()]

    def _title(self, name: str) -> str:
        return self._inputs[name] or "the config's input"

    def _fail(self, name: str, error: Exception) -> None:
        if name not in self._failures:
            self._failures[name] = describe(error)
            self._progress.note(f"{self._title(name)} failed: {describe(error)}")

    def _plan(self, word: str) -> Plan | Exception:
        try:
            if os.path.exists(word) and not (os.path.isfile(word) or os.path.isdir(word)):
                raise RecordingError("it is not a regular file or a folder")
            return plan.make([word, *self._options.pipeline] if word else self._options.pipeline)
        except (RecordingError, OSError) as error:
            return error

    def _plan_all(self) -> dict[str, Plan]:
        with ThreadPoolExecutor(_PLANNERS) as pool:
            outcomes = dict(
                zip(self._inputs, pool.map(self._plan, self._inputs.values()), strict=True)
            )
        errors = {name: each for name, each in outcomes.items() if isinstance(each, Exception)}
        if len(errors) == len(outcomes):
            causes = {describe(error): name for name, error in reversed(errors.items())}
            lines = [f"{self._title(name)}: {cause}" for cause, name in reversed(causes.items())]
            raise UsageError("\n  ".join(["no recording can be run:", *lines]))
        for name, error in errors.items():
            self._fail(name, error)
        return {name: each for name, each in outcomes.items() if isinstance(each, Plan)}

    def _find_kept(self, recordings: list[Recording], space: Workspace) -> dict[str, str]:
        """A recording that is still up to date shows that the config is the same."""
        earlier = dict(
            text.split(" ", 1)[::-1] for text in self._merged([], space).earlier_keys if " " in text
        )
        if not any(earlier.get(each.name) == each.plan.key for each in recordings):
            return {}
        return {
            name: key
            for name, key in earlier.items()
            if name in self._failures and results_of(name, key, self._options, space).are_current()
        }

    def _merged(self, recordings: list[Recording], space: Workspace) -> Results:
        named = {each.name: each.plan.key for each in recordings} | self._kept
        keys = [f"{key} {name}" for name, key in named.items()]
        return Results(self._options.out_dir, space.receipt(""), keys, self._options.overwrite)

    def _check_free(
        self, every: list[Recording], pending: list[Recording], space: Workspace
    ) -> None:
        try:
            for recording in pending:
                recording.results.check(recording.plan.writes, self._reads)
            if len(self._inputs) > 1:
                outputs = every[0].plan.outputs
                tables = [out.path for out in outputs if out.form in (Form.JSONL, Form.CSV)]
                self._merged(every, space).check(tables, self._reads)
        except RecordingError as error:
            raise UsageError(str(error)) from None

    def _explain(self, count: int, pending: list[Recording]) -> None:
        if len(pending) < count:
            self._progress.note(f"{count - len(pending)} of {count} recordings are up to date")
        reasons = Counter(
            filter(None, (why_whole(each.plan, self._options.shard_s) for each in pending))
        )
        for why, times in reasons.items():
            self._progress.say(f"running file by file ({times} of {count}), since {why}")

    def _finish(self, recording: Recording) -> None:
        try:
            recording.finish(self._reads)
        except (RecordingError, OSError, ValueError) as error:
            self._fail(recording.name, error)

    def _run_all(self, pending: list[Recording], space: Workspace) -> None:
        if stale := sum(recording.prepare() for recording in pending):
            self._progress.note(f"the config or input has changed, so {stale} start afresh")
        todo = [(each, part) for each in pending for part in each.parts if not part.folder.exists()]
        left = Counter(recording.name for recording, _ in todo)
        for recording in pending:
            if not left[recording.name]:
                self._finish(recording)
        if not todo:
            return
        total = sum(len(recording.parts) for recording in pending)
        warned = set()
        with cluster.connect(self._options, len(todo)) as workers:
            self._progress.note(workers.description)
            self._progress.start(total - len(todo), total)
            running = space.scratch / "running"
            running.mkdir()
            try:
                tasks = [self._task(part, running, workers.threads) for _, part in todo]
                for index, outcome in workers.run(tasks):
                    recording = todo[index][0]
                    if isinstance(outcome, Exception):
                        self._fail(recording.name, outcome)
                    else:
                        for line in (f"{self._title(recording.name)}: {text}" for text in outcome):
                            if line not in warned:
                                warned.add(line)
                                self._progress.say(line)
                    left[recording.name] -= 1
                    if not left[recording.name] and recording.name not in self._failures:
                        self._finish(recording)
                    self._progress.advance()
            finally:
                remove(running.rename(space.scratch / "called-off"))

    def _task(self, part: Part, scratch: Path, threads: int | None) -> Task:
        zone, device = os.environ.get("TZ"), self._options.device
        return Task(part.words, part.folder, scratch, Path.cwd(), zone, device, threads)

    def _combine(self, done: list[Recording], space: Workspace) -> None:
        merged = self._merged(done, space)
        if not merged.are_current():
            ready = space.scratch / "combined"
            names = {each.name for each in done} | set(self._kept)
            folders = {n: folder_of(n, self._options) for n in self._inputs if n in names}
            combine(done[0].plan.outputs, folders, ready)
            merged.publish(ready, space.scratch, self._reads)
