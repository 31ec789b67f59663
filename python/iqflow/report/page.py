"""Collects text, tables and figures, and writes them as one page and a folder of figures."""

import base64
import math
import re
import shutil
import warnings
from collections.abc import Iterable, Sequence
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple, SupportsFloat

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from ..tables.errors import InputError

PAGE, FIGURES = "index.html", "figures"
_OPEN_ROWS = 25  # A longer table scrolls.


class Link(NamedTuple):
    text: str
    anchor: str


class Shaded(NamedTuple):
    text: str
    shade: float  # From 0 to 1.


def number(value: SupportsFloat, spec: str = ".1f", unit: str = "") -> str:
    return "–" if math.isnan(value) else f"{float(value):{spec}} {unit}".strip()


def check_free(folder: Path, overwrite: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: the output is a folder, and this is a file")
    if not overwrite and ((folder / PAGE).exists() or (folder / FIGURES).exists()):
        raise InputError(f"{folder}: it holds a report already; give --overwrite to replace that")


class Page:
    """Figures wait in `scratch`, so a run that fails leaves an earlier report as it was."""

    def __init__(self, title: str, scratch: Path) -> None:
        self.title, self._scratch = title, scratch
        self.blocks: list[dict[str, Any]] = []
        self._tables: dict[str, pd.DataFrame] = {}
        self._names: set[str] = set()

    def unique(self, name: str) -> str:
        """A new name for a file or an anchor, whatever characters `name` holds."""
        stem = "-".join(re.findall(r"[a-z0-9]+", name.lower()))[-80:].strip("-") or "unnamed"
        names = (f"{stem}-{n}" if n > 1 else stem for n in range(1, len(self._names) + 2))
        chosen = next(name for name in names if name not in self._names)
        self._names.add(chosen)
        return chosen

    def section(self, title: str, anchor: str = "") -> None:
        self.blocks.append({"sort": "section", "text": title, "id": anchor or self.unique(title)})

    def heading(self, title: str) -> None:
        self.blocks.append({"sort": "heading", "text": title})

    def text(self, text: str) -> None:
        self.blocks.append({"sort": "text", "text": text})

    def facts(self, facts: dict[str, str]) -> None:
        self.blocks.append({"sort": "facts", "facts": facts})

    def table(
        self,
        titles: Sequence[str],
        rows: Iterable[Sequence[str | Link | Shaded]],
        is_grid: bool = False,
    ) -> None:
        rows = list(rows)
        long = len(rows) > _OPEN_ROWS
        self.blocks.append(
            {
                "sort": "table",
                "titles": titles,
                "rows": rows,
                "long": long and not is_grid,
                "grid": is_grid,
            }
        )

    def attach(self, name: str, rows: pd.DataFrame) -> None:
        """A table for other programs. Text that a spreadsheet would evaluate gets an apostrophe."""
        self._tables[name] = rows.replace(r"^(?=[=+@-])", "'", regex=True)

    def figure(self, name: str, figure: Figure, caption: str) -> None:
        name = self.unique(name)
        png = self._save(name, figure)
        data = base64.b64encode(png).decode()
        self.blocks.append({"sort": "figure", "name": name, "png": data, "text": caption})

    def _save(self, name: str, figure: Figure) -> bytes:
        png = self._scratch / f"{name}.png"
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # It is drawn as a box.
            if engine := figure.get_layout_engine():  # Once serves both files.
                engine.execute(figure)
                figure.set_layout_engine(None)
            figure.savefig(png)
            figure.savefig(png.with_suffix(".pdf"), dpi=300, metadata={"CreationDate": None})
        return png.read_bytes()

    def html(self, notes: Sequence[str]) -> str:
        source = resources.files(__package__).joinpath("page.html").read_text("utf-8")
        environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        environment.filters["minus"] = lambda text: re.sub(r"(?<![^ (])-(?=\d)", "−", text)
        template = environment.from_string(source)
        return template.render(title=self.title, blocks=self.blocks, notes=notes)

    def write(self, folder: Path, notes: Sequence[str]) -> Path:
        """Removes the figures of the page that it replaces, and no other file."""
        page, figures, html = folder / PAGE, folder / FIGURES, self.html(notes)
        figures.mkdir(parents=True, exist_ok=True)
        if page.exists():
            for name in re.findall(rb'<figure id="([a-z0-9-]+)">', page.read_bytes()):
                for suffix in ("png", "pdf"):
                    (figures / f"{name.decode()}.{suffix}").unlink(missing_ok=True)
        for file in self._scratch.iterdir():
            shutil.copyfile(file, figures / file.name)
        for name, rows in self._tables.items():
            rows.to_csv(folder / name, index=False, errors="replace")
        page.write_text(html, "utf-8", "replace")
        return page
