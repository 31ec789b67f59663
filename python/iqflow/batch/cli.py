"""Runs a batch, and turns its outcome into messages and an exit code."""

import signal
from collections.abc import Sequence

from .batch import Batch
from .errors import RecordingError, UsageError, describe
from .options import parse
from .progress import Progress


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse(arguments)
    progress = Progress(options.quiet)
    earlier_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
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
        signal.signal(signal.SIGTERM, earlier_handler)
    if failures:
        progress.say("\n  ".join([f"{len(failures)} failed:", *failures]))
        return 1
    progress.note(f"the results are in {options.out_dir}")
    return 0
