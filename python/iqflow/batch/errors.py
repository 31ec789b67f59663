"""The two ways in which a batch goes wrong."""


class UsageError(Exception):
    """Nothing can be run as asked."""


class RecordingError(Exception):
    """One recording failed, and the others go on."""


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error) or type(error).__name__
