"""The `iqflow` command, which becomes the native program."""

import os
import signal
import sys

from .locations import native_folder


def main() -> int:
    program = native_folder() / "iqflow"
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execv(program, [str(program), *sys.argv[1:]])
    except OSError as error:
        print(f"iqflow: cannot start {program}: {error.strerror}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
