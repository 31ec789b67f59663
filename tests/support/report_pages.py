"""Runs the report, and reads its page."""

import pytest
from bs4 import BeautifulSoup

from iqflow.report import cli, page


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


@pytest.fixture
def report(folder, capsys):
    """Gives the page, or with a status the messages."""

    def run(*arguments, status=0):
        out = folder.parent / "out"
        assert cli.main(list(map(str, [folder, "-o", out, *arguments]))) == status
        if status:
            return capsys.readouterr().err
        return BeautifulSoup((out / "index.html").read_text("utf-8"), "html.parser")

    return run


@pytest.fixture
def figures(monkeypatch):
    """Keeps the figures by name in place of printing them, which is most of a run's time."""
    kept = {}
    monkeypatch.setattr(page.Page, "_save", lambda _, name, fig: kept.update({name: fig}) or b"")
    return kept


def rows_of(html, first_title):
    """The rows of the first table that has this title, as dictionaries."""
    table = html.find("th", string=first_title).find_parent("table")
    titles, *rows = ([cell.text for cell in row("th") + row("td")] for row in table("tr"))
    return [dict(zip(titles, row, strict=True)) for row in rows]
