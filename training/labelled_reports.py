"""Labelled audit reports: those written for this, and any folder of real ones."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from afterword.pipeline.reports.outline import outline

WRITTEN = Path(__file__).with_name("data") / "reports"
_MARK = re.compile(r" ?⟦([^⟧]*)⟧")


@dataclass
class Label:
    key: str
    """The same in two runs of a series, for the same problem."""
    severity: str | None
    status: str
    first: int
    last: int
    also: list[int] = field(default_factory=list)


@dataclass
class Labelled:
    name: str
    text: str
    labels: list[Label]
    is_real: bool = False

    def at(self, line: int) -> Label | None:
        told = (
            each for each in self.labels if each.first <= line <= each.last or line in each.also
        )
        return next(told, None)


def written() -> Iterator[Labelled]:
    """A line ends in `⟦KEY SEVERITY STATUS⟧` where a finding starts, or in `⟦also KEY…⟧`."""
    for path in sorted(WRITTEN.glob("*.txt")):
        for part in re.split(r"(?m)^%%% ", path.read_text(encoding="utf-8"))[1:]:
            name, _, marked = part.partition("\n")
            text = _MARK.sub("", marked)
            items = reversed(list(outline(text.split("\n")).descendants()))
            ends = {item.start + 1: item.stop for item in items}
            numbered = enumerate(marked.split("\n"), 1)
            marks = [(n, mark.split()) for n, line in numbered for mark in _MARK.findall(line)]
            labels = []
            for line, (key, *said) in (each for each in marks if each[1][0] != "also"):
                also = [n for n, (kind, *keys) in marks if kind == "also" and key in keys]
                severity = None if said[0] == "-" else said[0]
                labels.append(Label(key, severity, said[1], line, ends.get(line, line), also))
            yield Labelled(name.strip(), text, labels)


def real(folder: Path) -> list[Labelled]:
    """`NAME.md` with `NAME.expected.json`, and `SERIES.series.json` for the pairs of runs.

    The first lists `findings`, each with `severity`, `status`, first and last `lines`, and `also`.
    The second lists under `same` each step's `from`, `to` and `pairs` of lines.
    """
    found = {}
    for path in sorted(folder.glob("*.md")):
        given = json.loads(path.with_suffix(".expected.json").read_bytes())["findings"]
        labels = [
            Label(f"{path.stem} {n}", f["severity"], f["status"], *f["lines"], f.get("also", []))
            for n, f in enumerate(given)
        ]
        found[path.name] = Labelled(path.stem, path.read_text(encoding="utf-8"), labels, True)
    for path in sorted(folder.glob("*.series.json")):
        for step in json.loads(path.read_bytes())["same"]:
            for old, new in reversed(step["pairs"]):
                before, after = found[step["from"]].at(old), found[step["to"]].at(new)
                if before and after:
                    after.key = before.key
    return list(found.values())
