"""Runs a batch, and turns its outcome into messages and an exit code."""

import signal
from collections.abc import Sequence
from types import FrameType

from .batch import Batch
from .errors import RecordingError, UsageError, describe
from .options import parse
from .progress import Progress


def _interrupt(number: int, frame: FrameType | None) -> None:
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # one hangup often comes twice
    raise KeyboardInterrupt


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse(arguments)
    progress = Progress(options.quiet)
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    stops = [signal.SIGTERM] if under_nohup else [signal.SIGTERM, signal.SIGHUP]
    earlier_handlers = {stop: signal.signal(stop, _interrupt) for stop in stops}
    try:
        failures = Batch(options, progress).run()
    except UsageError as error:
        progress.say(str(error))
        return 2
    except (RecordingError, OSError) as error:
        progress.say(describe(error))
        return 1
    except KeyboardInterrupt:
        progress.say("interrupted; the same command goes on from here")
        return 130
    finally:
        for stop, handler in earlier_handlers.items():
            signal.signal(stop, handler)
    if failures:
        progress.say("\n  ".join([f"{len(failures)} failed:", *failures]))
        return 1
    progress.note(f"the results are in {options.out_dir}")
    return 0
