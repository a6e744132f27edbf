"""Read SARIF 2.1.0. A scan that is not whole is refused, since what it missed would look fixed."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from afterword.pipeline.reports.findings import LONGEST_TITLE, Finding, Report
from afterword.pipeline.reports.scanners import common, paths
from afterword.pipeline.reports.scanners.rules import Rule, Tool, message_of
from afterword.pipeline.text.loose_json import Json, as_dict, as_dicts, as_list, as_text
from afterword.pipeline.text.words import shorten

_NO_PROBLEM = ("pass", "informational", "notapplicable")
_PLACEHOLDERS = ("", "requires login")
_FIELDS = re.compile(r"\w[\w ]{0,30}: .*\n\w[\w ]{0,30}: ")


def read(document: Json, text: str, root: str) -> Report:
    """Raises `ValueError`."""
    if not (version := str(document.get("version", "2"))).startswith("2"):
        raise ValueError(f"it is SARIF {common.quoted(version)}; have the tool write 2.1.0")
    if not (runs := [as_dict(run) for run in as_list(document["runs"])]):
        raise ValueError("the SARIF file has no runs, which means that no tool finished")
    if any(each.get("results") for each in as_dicts(document.get("inlineExternalProperties"))):
        raise ValueError("some results are kept outside their run; have the tool write them in it")
    tools = [Tool(run) for run in runs]
    names = sorted({tool.name for tool in tools})
    lines = common.object_lines(text, document)
    findings, warnings, left_out = list[Finding](), list[str](), Counter[str]()
    for run, tool in zip(runs, tools, strict=True):
        warnings += _check_whole(run, tool, root)
        left_out.update(filter(None, map(_why_left_out, run["results"])))
        findings += _findings(run, tool, root, lines, f"{tool.name}:" if names[1:] else "")
    if left_out:
        counts = ", ".join(f"{count} {why}" for why, count in sorted(left_out.items()))
        warnings.append(f"Results left out, as the tool marks them: {counts}.")
    if outside := [each.subject for each in findings if paths.is_outside(each.subject)]:
        warnings.append(
            f"{len(outside)} finding(s) are outside the project, such as {outside[0]}. They keep "
            "their full paths."
        )
    return Report(findings=findings, skill="+".join(names), warnings=warnings)


def _check_whole(run: Json, tool: Tool, root: str) -> list[str]:
    """Raises `ValueError` for a failed or partial run, and gives the warnings of any other."""
    name, calls = common.quoted(tool.name) or "the tool", as_dicts(run.get("invocations"))
    notes = [
        note
        for call in calls
        for key in ("toolExecutionNotifications", "toolConfigurationNotifications")
        for note in as_dicts(call.get(key))
    ]

    def first(found: Sequence[Json]) -> str:
        said = as_text(as_dict(found[0].get("message")).get("text")) or "no reason given"
        return common.quoted(": ".join(filter(None, [*paths.subjects(run, found[:1], root), said])))

    # bandit and semgrep claim success beside an error. To ruff, a file it cannot parse is a result.
    errors = [note for note in notes if as_text(note.get("level")).lower() == "error"]
    if tool.name == "ruff":
        errors += (r for r in as_dicts(run.get("results")) if r.get("ruleId") == "invalid-syntax")
    if errors:
        raise ValueError(
            f"{name} failed, so its results are partial: {first(errors)}; mend that, or exclude "
            "the file from the scan"
        )
    if any(str(call.get("executionSuccessful")).lower() == "false" for call in calls):
        raise ValueError(f"the SARIF file says that {name} failed, so its results are partial")
    if as_dict(run.get("externalPropertyFileReferences")).get("results"):
        raise ValueError("some results are kept in other files; have the tool write one file")
    if not isinstance(run.get("results"), list):
        raise ValueError(f"a SARIF run has no `results`, which means that {name} did not finish")
    for number, result in enumerate(run["results"], 1):
        if not as_dict(result):
            raise ValueError(f"result {number} of {name} is empty, or is not an object")
    warned = [note for note in notes if as_text(note.get("level")).lower() in ("", "warning")]
    return [f"{name} gave {len(warned)} warning(s), such as {first(warned)}."] if warned else []


def _why_left_out(result: Json) -> str | None:
    if (kind := as_text(result.get("kind"))).lower() in _NO_PROBLEM:
        return kind
    states = {
        str(each.get("status") or each.get("state") or "accepted").lower()  # `state` is a draft's.
        for each in as_dicts(result.get("suppressions"))
    }
    return "suppressed" if states == {"accepted"} else None


def _findings(
    run: Json, tool: Tool, root: str, lines: Mapping[int, int], prefix: str
) -> Iterator[Finding]:
    results = [each for each in run["results"] if not _why_left_out(each)]
    subjects, marks = paths.subjects(run, results, root), list(map(_marks, results))
    constant = set.intersection(*marks) if len(set(subjects)) > 1 else set()
    for result, subject, own in zip(results, subjects, marks, strict=True):
        rule = tool.rule_of(result)
        severity = tool.severity_of(result, rule)
        message = message_of(result, rule) or rule.summary or rule.id
        yield Finding(
            severity=severity or "Medium",
            rated=severity is not None,
            status="fixed" if result.get("baselineState") == "absent" else "open",
            title=shorten(_title(message, rule), LONGEST_TITLE) or "Unnamed result",
            description=message,
            category=rule.id,
            rule=rule.id and prefix + rule.id,
            fingerprint=common.fingerprint(dict(own - constant)),
            subject=subject,
            line=lines[id(result)],
        )


def _marks(result: Json) -> set[tuple[str, str]]:
    given = as_dict(result.get("partialFingerprints")) | as_dict(result.get("fingerprints"))
    given |= {"correlationGuid": result.get("correlationGuid")}
    return {(name, value) for name, value in given.items() if as_text(value) not in _PLACEHOLDERS}


def _title(message: str, rule: Rule) -> str:
    """The message, but Trivy's is a list of fields and CodeQL's leans on the name of its rule."""
    name = rule.summary if rule.id not in rule.summary else ""  # semgrep's only repeats the id.
    if _FIELDS.match(message) and rule.id:
        return f"{rule.summary or rule.id} ({message.splitlines()[0]})"
    if message.startswith("This ") and name and name != message and "{" not in name:
        return f"{name.rstrip('.')}: {message}"
    return message
