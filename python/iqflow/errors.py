"""What the package raises and warns with."""


class Error(Exception):
    """The base of the package's exceptions."""


class InvalidError(Error, ValueError):
    """Bad usage, configuration or input: the program's exit code 2."""


class RunError(Error, RuntimeError):
    """I/O, memory or the device failed: the program's exit code 1."""


class PipelineWarning(UserWarning):
    """Something that the program would print as a warning."""
