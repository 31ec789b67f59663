"""Reads a config that is a dict, with the structure of a YAML pipeline.

It does not go through a YAML file, whose folder would capture its relative paths.
"""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any, TypeAlias

from .errors import InvalidError
from .options import PathName, as_text, check_name
from .result import Result
from .scratch import Scratch
from .vectors import option_text

Config: TypeAlias = PathName | Mapping[str, Any]


@dataclass
class Sections:
    source: Any = None
    chain: str = ""
    outputs: list[tuple[str, str | None, str]] = field(default_factory=list)  # id, from and path
    settings: dict[tuple[str, str], str] = field(default_factory=dict)  # by id and key


def _entry(what: str, given: object, essential: str | None = None) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise InvalidError(f"{what} must be a dict, and not {type(given).__name__}")
    entry = {str(key).lower(): value for key, value in given.items() if value is not None}
    if essential and essential not in entry:
        raise InvalidError(f"{what} needs the key '{essential}'")
    return entry


def _entries(config: Mapping[str, Any], section: str, essential: str) -> list[dict[str, Any]]:
    given = config.get(section, [])
    if not isinstance(given, list | tuple):
        raise InvalidError(f"the config's {section} must be a list, and not {type(given).__name__}")
    return [_entry(f"the config's {section}[{i}]", e, essential) for i, e in enumerate(given)]


def _stage(entry: dict[str, Any], scratch: Scratch) -> str:
    """As in a chain, whose quotes are a shell's."""
    kind = as_text("type", entry.pop("type"))
    name = entry.get("id", kind)
    words = (f"{key}={option_text(f'{name}.{key}', v, scratch)}" for key, v in entry.items())
    return shlex.join([kind, *words])


def read_sections(given: Mapping[str, Any], scratch: Scratch) -> Sections:
    config, found = _entry("the config", given), Sections()
    for section in config:
        check_name("section", section, ["input", "run", "stages", "outputs"])
    source = config.get("input")
    has_options = isinstance(source, Mapping) and not isinstance(source, Result)
    described = _entry("the config's input", source) if has_options else {"path": source}
    found.source = described.pop("path", None)
    options = {"input": described, "run": _entry("the config's run", config.get("run", {}))}

    found.chain = " | ".join(_stage(e, scratch) for e in _entries(config, "stages", "type"))
    for entry in _entries(config, "outputs", "path"):
        names = (f"output{n if n > 1 else ''}" for n in count(1))
        name = str(entry.pop("id", next(name for name in names if name not in options)))
        stage = as_text("from", entry.pop("from")) if "from" in entry else None
        found.outputs.append((name, stage, as_text("path", entry.pop("path"))))
        options[name] = entry
    for owner, entry in options.items():
        found.settings |= {(owner, k): as_text(f"{owner}.{k}", v) for k, v in entry.items()}
    return found
