"""Rate a scanner's findings as the project's `[severities]` say."""

import re
from fnmatch import fnmatchcase

from afterword.config.settings import Severities
from afterword.pipeline.reports.findings import SEVERITIES, Finding, Report, Severity


def rate(report: Report, *tables: Severities) -> Report:
    """Of two tables that are equally specific about a rule, the later one wins."""
    findings = []
    for finding in report.findings:
        severity = _mapped(*_named(report, finding), tables) if finding.rule else None
        rating = {"severity": severity, "rated": True}
        findings.append(finding.model_copy(update=rating) if severity else finding)
    warnings = list(report.warnings)
    if unrated := [each for each in findings if each.rule and not each.rated]:
        tool = _words(_named(report, unrated[0])[0]) or "TOOL"
        warnings.append(
            f"{len(unrated)} finding(s) have no severity from the scanner: they show as Medium, "
            f"and a new one fails any gate. Rate them under `[severities.{tool}]` in "
            ".afterword.toml."
        )
    return report.model_copy(update={"findings": findings, "warnings": [*dict.fromkeys(warnings)]})


def _named(report: Report, finding: Finding) -> tuple[str, str]:
    """The tool and its rule. In a file of several tools, each rule starts with its tool."""
    tool, _, rule = finding.rule.partition(":")
    return (
        (tool, rule) if rule and tool in report.skill.split("+") else (report.skill, finding.rule)
    )


def _words(name: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", name.lower()))


def _mapped(tool: str, rule: str, tables: tuple[Severities, ...]) -> Severity | None:
    rule = rule.lower()
    matches = [
        ((key.lower() == rule, _spelled(key), order, -SEVERITIES.index(severity)), severity)
        for order, table in enumerate(tables)
        for name, rules in table.items()
        if f"{_words(tool)}-".startswith(f"{_words(name)}-")  # `semgrep` names "Semgrep OSS".
        for key, severity in rules.items()
        if _covers(key.lower(), rule)
    ]
    return max(matches)[1] if matches else None


def _spelled(key: str) -> int:
    return len(re.sub(r"[*?]", "", re.sub(r"\[[^\]]*\]", "x", key)))


def _covers(key: str, rule: str) -> bool:
    """A bare prefix ends where a family's name does: `S` has S101 and not SIM102."""
    is_family = key == rule.rstrip("0123456789") or rule.startswith((f"{key}/", f"{key}."))
    return key == rule or is_family or fnmatchcase(rule, key)
