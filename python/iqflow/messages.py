"""Passes the library's warnings to `warnings`, and its notes to the logger "iqflow".

The library speaks from threads of its own, where a warning that is filtered into an exception would
be lost. So messages wait here for the next thread that is inside the package. The library does not
say which pipeline a message is from, so with several runs at once it can surface in any of them.
"""

import inspect
import logging
import warnings
from collections import deque

from . import abi
from .errors import PipelineWarning

_waiting: deque[tuple[int, bytes]] = deque()

HANDLER = abi.LogHandler(lambda _, level, message: _waiting.append((level, message)))


def warn(message: str) -> None:
    """Warns in the name of the package's caller."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, PipelineWarning, stacklevel=level)


def deliver() -> None:
    """If a warning is raised as an exception, the rest are logged and not left for a later call."""
    raised: Warning | None = None
    logger = logging.getLogger("iqflow")
    while True:
        try:
            level, encoded = _waiting.popleft()
        except IndexError:
            break
        message = encoded.decode(errors="replace")
        if level == abi.LOG_NOTE:
            logger.info("%s", message)
        elif raised:
            logger.warning("%s", message)
        else:
            try:
                warn(message)
            except PipelineWarning as warning:
                raised = warning
    if raised:
        raise raised
