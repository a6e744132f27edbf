"""Read and write a session file: one run of one audit."""

import json
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path

from afterword.pipeline.markdown import escaping, frontmatter, sections, tables
from afterword.pipeline.reports import vocabulary
from afterword.pipeline.reports.findings import Finding, Report
from afterword.pipeline.text.bounded import lines_of
from afterword.pipeline.text.dates import parse_day, parse_time
from afterword.pipeline.text.decoding import whole_number
from afterword.pipeline.text.digests import digest
from afterword.pipeline.text.words import one_line

_HEADING = re.compile(r"([A-Za-z][\w-]*\d[a-z]?)\s*\[([^\]]+)\]\s*[—–:-]?\s*(.*)")
_FIELD = re.compile(
    r"(?i)[-*] +\**(status|rated|listed as|category|subject|rule|fingerprint|line|key)"
    r"\**:\**\s*(.*)"
)


@dataclass(frozen=True)
class Run:
    path: Path
    skill: str
    day: date
    scope: str
    saved_at: datetime
    findings: list[Finding]
    metrics: dict[str, str]
    source: str = ""
    """The name of the report's file."""
    follows: str = ""
    """The file of the run that this one was paired with. Their keys hold that pairing."""

    @property
    def order(self) -> tuple[date, datetime, str]:
        return self.day, self.saved_at, self.path.name

    @property
    def open(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.is_open]


def new_key(day: date, *identity: object) -> str:
    return f"{day}-{digest(*identity, length=8)}"


def parse_head(path: Path, content: bytes) -> Run:
    """The run without its findings. Raises `ValueError`."""
    return _head(path, lines_of(content))


def _head(path: Path, lines: Sequence[str]) -> Run:
    head = frontmatter.read(lines)
    skill, day = head.get("skill"), parse_day(head.get("date"))
    if not isinstance(skill, str) or not skill or not day:
        raise ValueError("its front matter needs a `skill` and a `date` written as YYYY-MM-DD")
    saved_at = parse_time(head.get("saved_at")) or datetime.min.replace(tzinfo=UTC)
    scope, source, follows = (str(head.get(name, "")) for name in ("scope", "source", "follows"))
    return Run(path, skill.lower(), day, scope, saved_at, [], {}, source, follows)


def parse(path: Path, content: bytes) -> Run:
    """Raises `ValueError`."""
    lines = lines_of(content)
    run, found = _head(path, lines), sections.sections(lines)
    for section, whole in zip(found, sections.outline(lines), strict=True):
        if section.level >= 3 and (heading := _HEADING.match(section.title)):
            run.findings.append(_finding(run, heading, lines[whole.start + 1 : whole.stop]))
        elif section.title.lower() == "key metrics":
            rows = (
                tables.cells(line)
                for line in lines[section.start : section.stop]
                if line[:1] == "|"
            )
            pairs = (map(tables.cell_text, row) for row in list(rows)[2:] if len(row) >= 2)
            run.metrics.update((name, value) for name, value, *_ in pairs)
    if not run.findings and not any(section.title.lower() == "findings" for section in found):
        raise ValueError("it has no Findings section")
    return run


def _finding(run: Run, heading: re.Match[str], body: Sequence[str]) -> Finding:
    fields: dict[str, str] = {}
    text = deque(line for line in body if line.strip())
    while text and (field := _FIELD.match(text[0])):
        fields[field[1].lower()] = escaping.unescape(field[2].strip())
        text.popleft()
    title = escaping.unescape(heading[3])
    key = fields.get("key") or new_key(run.day, run.path.name, heading[1], title)
    severity = vocabulary.severity_of(heading[2])
    return Finding(
        id=heading[1],
        severity=severity or "Medium",
        rated=bool(severity) and fields.get("rated", "").lower() != "no",
        status=vocabulary.status_of(fields.get("status", "")) or "open",
        title=title,
        description=one_line(escaping.unescape("\n".join(text))),
        category=fields.get("category", ""),
        subject=fields.get("subject", ""),
        line=whole_number(fields.get("line", "").partition(" ")[0]),
        listed_as=fields.get("listed as", ""),
        rule=fields.get("rule", ""),
        fingerprint=fields.get("fingerprint", ""),
        key=key,
        first_seen=parse_day(key[:10]) or run.day,
    )


def render(run: Run, report: Report, trend: Sequence[str], references: Sequence[str]) -> bytes:
    known = {
        "scope": run.scope,
        "system": report.system,
        "source": run.source,
        "follows": run.follows,
    }
    parts = {
        "Summary": escaping.paragraph(
            one_line(report.summary) or f"{len(run.open)} open finding(s)."
        ),
        "Key metrics": tables.written(("Metric", "Value"), run.metrics.items()),
        "Findings": [line for finding in run.findings for line in finding_lines(finding)][:-1]
        or ["No findings."],
        "Recommendations": [
            f"{n}. {escaping.inline(text)}" for n, text in enumerate(report.recommendations, 1)
        ]
        or ["None given."],
        "Trend": [f"- {escaping.inline(line)}" for line in trend],
        "Cross-references": [f"- {escaping.inline(line)}" for line in references],
    }
    lines = [
        "---",
        frontmatter.line("skill", run.skill),
        f"date: {run.day}",
        *(
            f"{key}: {json.dumps(one_line(value), ensure_ascii=False)}"
            for key, value in known.items()
            if value
        ),
        *([f"component_count: {report.component_count}"] if report.component_count else []),
        f"saved_at: {run.saved_at:%FT%T.%fZ}",
        f"report: {json.dumps(fingerprint(report))}",
        "---",
        "",
        f"# Session: {run.skill} — {run.day}",
        *(line for title, body in parts.items() if body for line in ("", f"## {title}", *body)),
    ]
    return ("\n".join(lines) + "\n").encode()


def fingerprint(report: Report) -> str:
    """Tells the same report, saved again, from a different one."""
    return digest(report.model_dump_json(exclude={"warnings", "source"}))


def finding_lines(finding: Finding) -> Iterator[str]:
    yield f"### {finding.id} [{finding.severity}] — {escaping.inline(finding.title)}"
    fields = {
        "Status": "" if finding.is_open else "fixed",
        "Rated": "" if finding.rated else "no",
        "Listed as": finding.listed_as,
        "Category": finding.category,
        "Subject": finding.subject,
        "Rule": finding.rule,
        "Fingerprint": finding.fingerprint,
        "Line": f"{finding.line} of the report" if finding.line else "",
        "Key": finding.key,
    }
    yield from (f"- {name}: {escaping.inline(value)}" for name, value in fields.items() if value)
    text = escaping.paragraph(one_line(finding.description or finding.title))[0]
    yield from ("", "\\" + text if _FIELD.match(text) else text, "")
