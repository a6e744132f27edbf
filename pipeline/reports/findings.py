"""A finding, and a report read into findings."""

import re
from datetime import date
from typing import Literal, get_args

from pydantic import computed_field

from afterword.pipeline.blocks.kinds import Value

Severity = Literal["Critical", "High", "Medium", "Low"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
"""Highest first."""
Status = Literal["open", "fixed"]
LONGEST_TITLE = 160

_PATH = r"(?<![\w./:@*-])(?P<file>(?:[\w.@+-]+/)*[\w.@+-]*\.[A-Za-z]\w{0,9})"
_NAMED_PLACE = re.compile(rf"{_PATH}(?::|#L)(?P<line>\d{{1,9}})")
_SCANNED_PLACE = re.compile(r"(?P<file>.+?):(?P<line>\d{1,9})")
_NAMED_FILE = re.compile(rf"{_PATH}(?![\w/(*])")


class Location(Value):
    """In the audited code."""

    file: str
    line: int | None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class Finding(Value):
    id: str = ""
    severity: Severity = "Medium"
    rated: bool = True
    """False if the report gave no severity that is known, so that this one is a guess."""
    status: Status = "open"
    title: str
    description: str = ""
    category: str = ""
    subject: str = ""
    line: int | None = None
    """In the report."""
    listed_as: str = ""
    """The report's own name for it, such as `SEC-1` or `#3`. An `id` may be made up."""
    rule: str = ""
    """A scanner's. Findings of different rules are never the same finding."""
    fingerprint: str = ""
    """What a scanner knows it by from run to run, as `name=value` parted by spaces."""
    key: str = ""
    """Passes from run to run with the finding, and starts with the day it was first seen."""
    first_seen: date | None = None
    dismissed: str | None = None
    """The reason, if it has been."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def location(self) -> Location | None:
        """The subject where that is a file, or else the first file and line that it names."""
        found = (
            (_SCANNED_PLACE.fullmatch(self.subject) if self.rule else None)
            or _NAMED_PLACE.search(self.subject)
            or _NAMED_FILE.search(self.subject)
            or _NAMED_PLACE.search(f"{self.title} {self.description}")
        )
        line = found and found.groupdict().get("line")
        return found and Location(file=found["file"], line=int(line) if line else None)

    @property
    def text(self) -> str:
        return joined(self.title, self.description)

    @property
    def is_bare(self) -> bool:
        """Whether it only names an earlier finding, to give its status."""
        return self.title == self.listed_as

    @property
    def is_open(self) -> bool:
        return self.status == "open"

    @property
    def rank(self) -> int:
        """0 for the highest severity."""
        return SEVERITIES.index(self.severity)


def joined(title: str, description: str) -> str:
    """Without saying the title twice, or the part of it that follows a topic."""
    topic, _, rest = title.rpartition(": ")
    if description.startswith(title[:40]):
        return description
    return (
        f"{topic}: {description}"
        if topic and description.startswith(rest[:40])
        else f"{title}. {description}"
    )


class Report(Value):
    findings: list[Finding]
    source: str = ""
    """The name of its file."""
    skill: str = ""
    day: date | None = None
    scope: str = ""
    system: str = ""
    component_count: int | None = None
    summary: str = ""
    metrics: dict[str, str] = {}
    recommendations: list[str] = []
    warnings: list[str] = []
