"""A file that has a table row and a section for each of its subjects, changed together."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from afterword.config.errors import InputError
from afterword.pipeline.markdown import escaping, fields, tables
from afterword.pipeline.markdown.document import Document
from afterword.pipeline.stores.user import entries
from afterword.pipeline.stores.user.records import logs
from afterword.pipeline.stores.user.texts import folded


@dataclass
class Subject:
    name: str
    row: dict[str, str] = field(default_factory=dict)
    entry: entries.Entry | None = None

    def get(self, column: str = "", name: str = "") -> str:
        """The row's cell, or else the section's field."""
        cell = self.row.get(column.casefold(), "").strip("`")
        return cell if not fields.is_nothing(cell) else self.entry[name] if self.entry else ""


@dataclass(frozen=True)
class Change:
    name: str
    cells: Mapping[str, str]
    fields: Mapping[str, str]


@dataclass(frozen=True)
class Register:
    noun: str
    """As in `## Project: lantern`."""
    columns: Sequence[str]
    """The first holds the name."""
    names: Sequence[str]
    """A section's fields."""

    def subjects(self, lines: Sequence[str]) -> dict[str, Subject]:
        """By folded name. A hand-written one may have only its row, or only its section."""
        found: dict[str, Subject] = {}
        table = self._table(lines)
        for row in table.rows.values() if table else ():
            if not fields.is_nothing(name := row[self.columns[0].casefold()]):
                found.setdefault(folded(name), Subject(name, row))
        for entry in entries.find(lines, re.compile(rf"(?i){self.noun}\s*:\s*(.+)"), self.names):
            name = escaping.unescape(entry.heading[1])
            subject = found.setdefault(folded(name), Subject(name))
            subject.entry = subject.entry or entry
        return found

    def put(self, document: Document, changes: Sequence[Change]) -> None:
        """A missing row or section is added."""
        if not self._table(document.lines):
            first = next(iter(self.subjects(document.lines).values()), None)
            at = first.entry.start if first and first.entry else len(document.lines)
            document.insert_block(at, tables.heading(self.columns))
        known = self.subjects(document.lines)
        sections = [(known.get(folded(c.name), Subject(c.name)).entry, c) for c in changes]
        # From the bottom up, so that one reading of the file serves every change.
        for entry, change in sorted(sections, key=lambda pair: -pair[0].start if pair[0] else 1):
            if entry:
                entries.put(document, entry, change.fields, logs.SHAPE)
            else:
                values = dict.fromkeys(self.names, "") | dict(change.fields)
                document.append_block([self._heading(change.name), "", *logs.field_lines(values)])
        if table := self._table(document.lines):
            rows = {
                folded(row[self.columns[0].casefold()]): at
                for at, row in reversed(table.rows.items())
            }
            for change in changes:
                if folded(change.name) in rows:
                    tables.change_row(document, table, rows[folded(change.name)], change.cells)
                else:
                    tables.add_row(document, table, {self.columns[0]: change.name, **change.cells})

    def _heading(self, name: str) -> str:
        if re.search(r"(^|\s)#+$", name) or fields.is_nothing(name):
            raise InputError(f"`{name}` would not read back as a name. Choose another.")
        return f"## {self.noun}: {escaping.inline(name)}"

    def _table(self, lines: Sequence[str]) -> tables.Table | None:
        table = tables.find(lines, 0, len(lines))
        while table and self.columns[0].casefold() not in map(str.casefold, table.columns):
            table = tables.find(lines, table.stop, len(lines))
        return table
