"""What the library can say without a run."""

from typing import Any

from . import library, messages
from .description import Source, describe
from .options import Value
from .telemetry import DeviceRecord


def _ask(name: str, *arguments: object) -> Any:
    try:
        return library.ask(name, *arguments)
    finally:
        messages.deliver()


def version() -> str:
    """The native library's."""
    return library.load().iqf_version().decode()


def info(source: Source, **options: Value | None) -> dict[str, Any]:
    """What is known of an input and where each value came from, as by `iqflow info --json`."""
    with describe(source, options).pipeline() as handle:
        return _ask("iqf_pipeline_describe_input", handle)


def stages() -> dict[str, dict[str, Any]]:
    """Each type of stage with its options, by name."""
    return {stage["name"]: stage for stage in _ask("iqf_describe_stages", None)}


def devices(measure_again: bool = False) -> list[DeviceRecord]:
    """The GPUs and then the CPU, with their ceilings."""
    return _ask("iqf_describe_devices", measure_again)
