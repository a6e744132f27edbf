"""Which findings fail a build, and how that is told to a terminal, GitHub or a pull request."""

import re
from collections.abc import Iterator

from afterword.pipeline.markdown import tables
from afterword.pipeline.reports.findings import SEVERITIES, Finding, Severity
from afterword.pipeline.stores.findings.comparison import Comparison
from afterword.pipeline.text.words import one_line, shorten

_MOST_ROWS = 50
"""A comment on GitHub holds 65,536 characters."""
_ACTIVE = re.compile(r"((?<![`\\])`[^`]+`(?!`))|([\\`*_\[\]~$!&])|([@#](?=\w)|:(?=//)|www(?=\.))")


def failing(compared: Comparison, severity: Severity) -> list[Finding]:
    """Worst first. One without a rating fails at any threshold, since it may be anything."""
    least = SEVERITIES.index(severity)
    found = [f for f in _changed(compared) if not f.dismissed and (f.rank <= least or not f.rated)]
    return sorted(found, key=lambda finding: finding.rank)


def as_lines(compared: Comparison) -> Iterator[str]:
    for finding, cause in _with_causes(compared):
        named = f"{finding.id} [{_rating(finding)}]"
        yield f"{_place(compared, finding)}: {named} {cause}: {finding.title}"


def as_annotations(compared: Comparison) -> Iterator[str]:
    """GitHub's workflow commands."""
    for finding, cause in _with_causes(compared):
        given = finding.location.model_dump(exclude_none=True) if finding.location else {}
        given["title"] = (
            f"{compared.skill} {finding.rule or finding.id} ({_rating(finding)}) {cause}"
        )
        properties = ",".join(f"{key}={_encoded(str(value), ':,')}" for key, value in given.items())
        where = "" if finding.location else f" ({_place(compared, finding)})"
        yield f"::error {properties}::{_encoded(shorten(finding.text, 1000) + where)}"
    yield _outcome(compared)


def as_comment(compared: Comparison) -> Iterator[str]:
    yield from (f"### {_inert(_outcome(compared))}", "")
    rows = [
        (_rating(finding), cause, _inert(finding.title), _inert(_place(compared, finding)))
        for finding, cause in _with_causes(compared)
    ]
    if rows:
        yield from (*tables.written(("Severity", "Why", "Finding", "Where"), rows[:_MOST_ROWS]), "")
    if rows[_MOST_ROWS:]:
        yield from (f"And {len(rows) - _MOST_ROWS} more.", "")
    waived = sum(bool(finding.dismissed) for finding in _changed(compared))
    yield (
        f"{len(compared.new)} new, {len(compared.resolved)} resolved and "
        f"{len(compared.persistent)} still open, against "
        f"{_inert(compared.baseline or 'no earlier run')}."
        + f" {waived} of the new or worse are dismissed."
        * bool(waived)
    )


def _changed(compared: Comparison) -> list[Finding]:
    worse = [p.current for p in compared.changed_severity if p.current.rank < p.previous.rank]
    return [*compared.new, *worse, *compared.unchecked]


def _with_causes(compared: Comparison) -> Iterator[tuple[Finding, str]]:
    causes = {f.key: "is outside the baseline's scope" for f in compared.unchecked}
    causes |= {p.current.key: f"was {p.previous.severity}" for p in compared.changed_severity}
    return ((finding, causes.get(finding.key, "is new")) for finding in compared.failing)


def _outcome(compared: Comparison) -> str:
    count = len(compared.failing)
    said = f"{count} finding{' fails' if count == 1 else 's fail'}" if count else "no finding fails"
    return f"{compared.skill}: {said} the gate"


def _rating(finding: Finding) -> str:
    return finding.severity if finding.rated else "unrated"


def _place(compared: Comparison, finding: Finding) -> str:
    """In the code where that is known, and else in the report."""
    in_report = f"{compared.source or 'report'}{f':{finding.line}' if finding.line else ''}"
    return one_line(str(finding.location or in_report))


def _encoded(text: str, more: str = "") -> str:
    return re.sub(f"[%\r\n{more}]", lambda found: f"%{ord(found[0]):02X}", text)


def _inert(text: str) -> str:
    """It may make no link, image or mention. Its code spans stay."""
    return _ACTIVE.sub(lambda m: m[1] or (f"\\{m[2]}" if m[2] else f"{m[3]}&#8288;"), text)
