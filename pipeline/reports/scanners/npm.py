"""Read `npm audit --json`: one finding for each advisory and package."""

import re
from collections.abc import Iterator

from afterword.pipeline.reports.findings import LONGEST_TITLE, Finding, Report, Severity
from afterword.pipeline.reports.scanners import common
from afterword.pipeline.text.loose_json import Json, as_dict, as_dicts, as_list, as_text
from afterword.pipeline.text.words import shorten

_SEVERITIES: dict[str, Severity] = {
    "critical": "Critical",
    "high": "High",
    "moderate": "Medium",
    "low": "Low",
    "info": "Low",
}


def wrote(document: Json) -> bool:
    return "findings" not in document and (
        "auditReportVersion" in document
        or isinstance(document.get("advisories"), dict)
        or bool(as_dict(document.get("error")).keys() & {"summary", "code"})
    )


def read(document: Json, text: str) -> Report:
    """Raises `ValueError`."""
    if error := as_dict(document.get("error")):
        said = (document.get("message"), *map(error.get, ("summary", "detail", "message")))
        cause = common.quoted(" ".join(map(as_text, said))) or "no reason given"
        raise ValueError(f"it is the error of an audit that failed: {cause}")
    lines = common.object_lines(text, document)
    found = [_finding(name, each, lines.get(id(each))) for name, each in _advisories(document)]
    counted = as_dict(as_dict(document.get("metadata")).get("vulnerabilities"))
    total = sum(count for name in _SEVERITIES if isinstance(count := counted.get(name), int))
    is_filtered = total > len(found) if "advisories" in document else total and not found
    warning = "The audit counts more than it lists: a level or an ignore list hides advisories."
    worst: dict[tuple[str, str], Finding] = {}
    for each in sorted(found, key=lambda each: each.rank):  # It recurs for each range of versions.
        worst.setdefault((each.rule, each.subject), each)
    return Report(
        findings=list(worst.values()), skill="npm-audit", warnings=[warning] if is_filtered else []
    )


def _advisories(document: Json) -> Iterator[tuple[str, Json]]:
    if isinstance(older := document.get("advisories"), dict):
        yield from (
            (as_text(each.get("module_name")), each) for each in map(as_dict, older.values())
        )
        return
    packages = document.get("vulnerabilities")
    if document["auditReportVersion"] != 2 or not isinstance(packages, dict):
        raise ValueError("it is not version 2 of npm's audit report; use npm 7 or later")
    for name, package in packages.items():
        # A name under `via` is that of a dependency, whose own entry has the advisory.
        via = as_list(as_dict(package).get("via"))
        if not via or not all(as_dict(each) or as_text(each) in packages for each in via):
            raise ValueError(f"the audit gives no advisory for {common.quoted(name)}")
        yield from ((name, each) for each in as_dicts(via))


def _finding(package: str, advisory: Json, line: int | None) -> Finding:
    url = as_text(advisory.get("url"))
    named = re.search(r"GHSA(-\w{4}){3}", url)  # npm's number changes when an advisory is edited.
    rule = named[0] if named else str(advisory.get("source") or advisory.get("id") or "")
    if not package or not rule:
        raise ValueError("an advisory of the audit has no package or no id")
    title = as_text(advisory.get("title")) or rule
    severity = _SEVERITIES.get(as_text(advisory.get("severity")).lower())
    facts = {
        "Package": package,
        "Affected": advisory.get("range") or advisory.get("vulnerable_versions"),
        "Patched": advisory.get("patched_versions"),
        "Advisory": url or rule,
    }
    return Finding(
        severity=severity or "Medium",
        rated=severity is not None,
        title=shorten(title if package in title else f"{package}: {title}", LONGEST_TITLE),
        description="; ".join(f"{name}: {fact}" for name, fact in facts.items() if fact),
        category=rule,
        rule=rule,
        fingerprint=common.fingerprint({"package": package}),
        subject=f"package.json ({package})",
        line=line,
    )
