"""Turns a caller's arguments into the description of a native pipeline."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeAlias

from . import library
from .arrays import GpuArray, HostArray, Memory, locate
from .errors import InvalidError
from .options import PathName, Value, as_text, place_keyword, place_setting

Source: TypeAlias = PathName | Sequence[PathName] | HostArray | GpuArray


@dataclass(frozen=True)
class Description:
    memory: Memory | None
    inputs: list[str]
    config: str | None
    chain: str | None
    outputs: list[str]
    settings: list[tuple[str, str, str]]  # id, key and value; a later one wins

    @contextmanager
    def pipeline(self) -> Iterator[int]:
        """A native pipeline that lasts for the `with`."""
        handle = library.load().iqf_pipeline_create()
        if not handle:
            raise MemoryError
        try:
            self._fill(handle)
            yield handle
        finally:
            library.load().iqf_pipeline_destroy(handle)

    def check_not_written(self, paths: Sequence[str]) -> None:
        """The library cannot tell that memory is a file's."""
        for path in paths:
            if self.memory and self.memory.is_mapped_from(path):
                raise InvalidError(f"'{path}' is an input of this run, and is never overwritten")

    def _fill(self, handle: int) -> None:
        def call(name: str, *arguments: object) -> None:
            library.call(f"iqf_pipeline_{name}", handle, *arguments)

        if self.config is not None:
            call("add_config", self.config)
        if self.chain:
            call("add_chain", self.chain)
        if (memory := self.memory) and memory.read_by is None:
            call("set_input_memory", memory.address, memory.bytes)
        elif memory:
            call("set_input_device", memory.address, memory.bytes, memory.read_by)
        for index, name in enumerate(self.inputs):
            call("add_input" if index else "set_input", name)
        for target in self.outputs:
            call("add_output", None, None, target)
        for setting in self.settings:
            call("set", *setting)


def _paths(what: str, given: object) -> list[str]:
    paths = []
    for item in given if isinstance(given, list | tuple) else [given]:
        if not isinstance(item, str | os.PathLike):
            raise TypeError(f"{what}, and not {type(item).__name__}")
        paths.append(os.fsdecode(item))
    return paths


def describe(
    source: Source | None,
    options: Mapping[str, Value | None],
    *,
    chain: str | None = None,
    config: PathName | None = None,
    output: PathName | Sequence[PathName] = (),
    settings: Mapping[str, Value] | None = None,
    in_place: bool = False,
) -> Description:
    texts = {place_keyword(k): as_text(k, v) for k, v in options.items() if v is not None}
    texts |= {place_setting(k): as_text(k, v) for k, v in (settings or {}).items()}
    inputs = []
    if memory := locate(source, texts.get(("input", "format")), in_place):
        for key, text in memory.options.items():
            if key == "channels" and texts.get(("input", key), text) != text:
                raise InvalidError(f"channels is {texts['input', key]}, but the array has {text}")
            texts["input", key] = text
    elif in_place:
        raise InvalidError("in_place is for an array")
    elif source is not None:
        inputs = _paths("the source must be an array, a path or a list of paths", source)
        if not inputs:
            raise InvalidError("the list of recordings is empty")
    if not isinstance(chain, str | None):
        raise TypeError(f"chain must be text, and not {type(chain).__name__}; is config= meant?")
    return Description(
        memory,
        inputs,
        None if config is None else os.fsdecode(config),
        chain,
        _paths("output must be a path or a list of paths", output),
        [(owner, key, text) for (owner, key), text in texts.items()],
    )
