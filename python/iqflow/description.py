"""Turns a caller's arguments into the description of a native pipeline."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeAlias

from . import library, messages
from .arrays import GpuArray, HostArray, Memory, locate
from .configs import Config, Sections, read_sections
from .errors import InvalidError
from .feedback import as_input, unwrap
from .options import PathName, Value, as_text, place_keyword, place_setting
from .result import Result
from .scratch import Scratch
from .series import Samples
from .vectors import VECTOR_OPTIONS, option_text

Source: TypeAlias = PathName | Sequence[PathName] | HostArray | GpuArray | Samples | Result
Texts: TypeAlias = dict[tuple[str, str], str]  # by id and key


@dataclass(frozen=True)
class Description:
    array: object  # the source, or its data: results are in the same library by default
    memory: Memory | None
    inputs: list[str]
    config: str | None
    sections: Sections  # of a config that is a dict
    chain: str | None
    outputs: list[str]
    settings: list[tuple[str, str, str]]  # id, key and value; a later one wins
    scratch: Scratch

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
            self.scratch.clear()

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
        if self.sections.chain:
            call("add_chain", self.sections.chain)
        for output in self.sections.outputs:
            call("add_output", *output)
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


def _given(
    options: Mapping[str, Value | None], settings: Mapping[str, Value], scratch: Scratch
) -> Texts:
    for key in VECTOR_OPTIONS:
        if key in options:
            raise InvalidError(
                f"{key} is a stage's option; give it as settings={{'ID.{key}': ...}}"
            )
    texts = {place_keyword(k): as_text(k, v) for k, v in options.items() if v is not None}
    return texts | {place_setting(k): option_text(k, v, scratch) for k, v in settings.items()}


def _describe_array(array: object, texts: Texts, in_place: bool) -> Memory | None:
    """Adds the array's format and channels to `texts`."""
    if memory := locate(array, texts.get(("input", "format")), in_place):
        for key, text in memory.options.items():
            if key == "channels" and texts.get(("input", key), text) != text:
                raise InvalidError(f"channels is {texts['input', key]}, but the array has {text}")
            texts["input", key] = text
    return memory


def _feed_back(samples: Samples, texts: Texts, scratch: Scratch) -> object:
    """Gives an array or a path, and adds to `texts` whatever the caller has not said."""
    own, recording = as_input(samples, [key for id, key in texts if id == "input"], scratch)
    for key, text in own.items():
        texts.setdefault(("input", key), text)
    return recording or samples.data


def _warn_of_inherited(names: Collection[tuple[str, str]]) -> None:
    """As the library does when a YAML file's input is replaced."""
    for key in ("format", "rate", "freq", "utc", "channels"):
        if ("input", key) in names:
            messages.warn(f"{key} was given for the config's input, and now describes another")


def describe(
    source: Source | None,
    options: Mapping[str, Value | None],
    *,
    chain: str | None = None,
    config: Config | None = None,
    output: PathName | Sequence[PathName] = (),
    settings: Mapping[str, Value] | None = None,
    in_place: bool = False,
) -> Description:
    if not isinstance(chain, str | None):
        raise TypeError(f"chain must be text, and not {type(chain).__name__}; is config= meant?")
    scratch = Scratch()
    sections = read_sections(config, scratch) if isinstance(config, Mapping) else Sections()
    texts = _given(options, settings or {}, scratch)
    origin = unwrap(sections.source if source is None else source)
    # What a config says of its own recording ranks below what a result knows of itself.
    if source is None or sections.source is None:
        texts = sections.settings | texts
    array = origin.data if isinstance(origin, Samples) else origin
    if isinstance(origin, Samples):
        origin = _feed_back(origin, texts, scratch)
    if source is not None and sections.source is not None:
        _warn_of_inherited(sections.settings.keys() - texts.keys())
        texts = sections.settings | texts

    inputs = []
    memory = _describe_array(origin, texts, in_place)
    if not memory and in_place and origin is array:
        raise InvalidError("in_place is for an array")
    if not memory and origin is not None:
        inputs = _paths("the source must be an array, a result, a path or a list of paths", origin)
        if not inputs:
            raise InvalidError("the list of recordings is empty")
    return Description(
        array,
        memory,
        inputs,
        None if config is None or isinstance(config, Mapping) else os.fsdecode(config),
        sections,
        chain,
        _paths("output must be a path or a list of paths", output),
        [(owner, key, text) for (owner, key), text in texts.items()],
        scratch,
    )
