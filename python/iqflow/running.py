"""Runs a chain or a config, for all of its results or block by block."""

import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from typing_extensions import Self

from . import messages
from .array_adapters import ArrayAdapter, ArrayLibrary, find_adapter
from .configs import Config
from .description import Description, Source, describe
from .errors import InvalidError, PipelineWarning
from .options import PathName, Value
from .result import Block, Result
from .series import Samples
from .telemetry import Flaw, Report, RunRecord
from .worker import Worker


def _close(worker: Worker) -> None:
    worker.close()
    messages.deliver()
    if error := worker.take_error():
        messages.warn(f"the run failed after the last block that was read: {error}")


def _abandon(worker: Worker, creator: int) -> None:
    """The garbage collector can run on one of the run's own threads, which cannot wait for it."""
    if threading.get_ident() == creator:
        with suppress(PipelineWarning):
            _close(worker)
    else:
        worker.cancel()


class Stream:
    """An iterator over the blocks of a run that is under way. `stream` makes one.

    The run waits while a few blocks are unread. It ends when the stream is closed or dropped.
    """

    def __init__(
        self,
        description: Description,
        take: str | Sequence[str] | None,
        adapter: ArrayAdapter,
        progress: Callable[[RunRecord], object] | None,
    ) -> None:
        if not isinstance(take, str | None) and not all(isinstance(id, str) for id in take):
            raise TypeError(f"take must be an id or a list of ids, and not {take!r}")
        stages = [take] if take is None or isinstance(take, str) else list(dict.fromkeys(take))
        self._worker = Worker(description, stages, adapter)
        self._progress = progress
        self._is_closed = False
        self._finalizer = weakref.finalize(self, _abandon, self._worker, threading.get_ident())
        try:
            self._worker.start()
        except BaseException:
            self._give_up()
            raise

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Block:
        try:
            while not self._is_closed:
                item = self._worker.next()
                if item is None:
                    self.close()
                elif not isinstance(item, dict):
                    return item
                elif self._progress:
                    self._progress(item)
        except BaseException:
            self._give_up()
            raise
        raise StopIteration

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def kinds(self) -> Mapping[str, str]:
        """What each stage that is taken gives: "samples", "frames" or "events"."""
        return self._worker.kinds

    @property
    def flaws(self) -> list[Flaw]:
        """The input's gaps and invalid samples so far."""
        return self._worker.flaws()

    @property
    def report(self) -> Report:
        """The final telemetry, once the last block has been read."""
        if self._worker.report is None:
            raise InvalidError("there is a report only once the stream has been read to its end")
        return self._worker.report

    def stop(self) -> None:
        """Ends the input here, from any thread. The remaining blocks and the report still come."""
        self._worker.stop()

    def close(self) -> None:
        """Ends the run and drops the unread blocks. Its output files are complete on return."""
        self._is_closed = True
        self._finalizer.detach()
        _close(self._worker)

    def _give_up(self) -> None:
        with suppress(PipelineWarning):  # which must not hide the exception that is under way
            self.close()


def stream(
    source: Source | None = None,
    chain: str | None = None,
    *,
    config: Config | None = None,
    take: str | Sequence[str] | None = None,
    output: PathName | Sequence[PathName] = (),
    settings: Mapping[str, Value] | None = None,
    in_place: bool = False,
    arrays: ArrayLibrary | None = None,
    progress: Callable[[RunRecord], object] | None = None,
    **options: Value | None,
) -> Stream:
    """Like `run`, but gives the results block by block, each with the `stage` that it is from.

    An array must stay as it is until the stream ends.
    """
    description = describe(
        source,
        options,
        chain=chain,
        config=config,
        output=output,
        settings=settings,
        in_place=in_place,
    )
    return Stream(description, take, find_adapter(arrays, description.array), progress)


def run(
    source: Source | None = None,
    chain: str | None = None,
    *,
    config: Config | None = None,
    take: str | Sequence[str] | None = None,
    output: PathName | Sequence[PathName] = (),
    settings: Mapping[str, Value] | None = None,
    in_place: bool = False,
    arrays: ArrayLibrary | None = None,
    progress: Callable[[RunRecord], object] | None = None,
    **options: Value | None,
) -> Result:
    """Passes a source through stages, to its end.

    Args:
        source: Any INPUT of `iqflow run`, a list of recordings, a NumPy array, an array on a
            GPU, which is read where it lies, or the samples of an earlier run, which keep their
            rate, centres and times. With None it is the config's own.
        chain: Stages such as "ddc offset=250k decim=16 | classify". They follow the config's.
        config: A YAML pipeline, or a dict of the same structure. Its outputs are written too.
        take: The ids of the stages to return, or "input". By default it is the last stage.
        output: Files or endpoints that also get the last stage's results.
        settings: Options by ID.KEY, as for `--set`. Taps, templates and codes can be arrays.
        in_place: Has the CPU read a NumPy array where it lies, without looking for NaN.
        arrays: Whose arrays hold the samples and frames: "numpy", "cupy" or "torch". By default it
            is the source's own library. With the last two they stay on the GPU.
        progress: Is given the telemetry's `run` record a few times a second, and at the end.
        options: The flags of `iqflow run`, such as rate=2.4e6, skip="1s" or out_dir="results".
    """
    with stream(
        source,
        chain,
        config=config,
        take=take,
        output=output,
        settings=settings,
        in_place=in_place,
        arrays=arrays,
        progress=progress,
        **options,
    ) as blocks:
        gathered: dict[str, list[Any]] = {stage: [] for stage in blocks.kinds}
        for block in blocks:
            gathered[block.stage].append(block)
    taken = {}
    for stage in blocks.kinds:
        parts = gathered.pop(stage)
        whole = parts[0].join(parts) if parts else blocks._worker.silent[stage]
        taken[stage] = whole.with_gaps(blocks.flaws) if isinstance(whole, Samples) else whole
    return Result(taken, blocks.report, blocks.flaws)
