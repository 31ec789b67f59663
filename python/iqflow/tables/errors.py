"""The one error that is the user's to correct."""

from pathlib import Path


class InputError(Exception):
    """Bad input or options. The program prints the message and exits with status 2."""


def fault(path: Path, line: int, cause: str) -> InputError:
    return InputError(f"{path}:{line}: {cause}")
