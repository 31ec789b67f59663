"""Messages, and a progress line, on standard error."""

import sys
import time
from datetime import timedelta

_LOG_INTERVAL_S = 10


class Progress:
    def __init__(self, quiet: bool) -> None:
        self._quiet = quiet
        self._in_place = sys.stderr.isatty()
        self._is_shown = False
        self._total = self._done = self._resumed = 0
        self._start_s = self._shown_s = 0.0

    def say(self, message: str) -> None:
        self.clear()
        print(f"iqflow-batch: {message}", file=sys.stderr, flush=True)

    def note(self, message: str) -> None:
        if not self._quiet:
            self.say(message)

    def clear(self) -> None:
        if self._is_shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
        self._is_shown = False

    def start(self, done: int, total: int) -> None:
        self._total, self._done, self._resumed = total, done, done
        self._start_s = time.monotonic()
        self._show()

    def advance(self) -> None:
        self._done += 1
        is_due = time.monotonic() - self._shown_s >= _LOG_INTERVAL_S
        if self._in_place or is_due or self._done == self._total:
            self._show()

    def _show(self) -> None:
        self._shown_s = time.monotonic()
        line = f"{self._done} of {self._total} parts done"
        if self._resumed < self._done < self._total:
            each_s = (self._shown_s - self._start_s) / (self._done - self._resumed)
            line += f", about {timedelta(seconds=round(each_s * (self._total - self._done)))} left"
        if self._in_place and not self._quiet:
            print(f"\r\x1b[Kiqflow-batch: {line}", end="", file=sys.stderr, flush=True)
            self._is_shown = True
        else:
            self.note(line)
