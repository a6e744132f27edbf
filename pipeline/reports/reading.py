"""Read a report of any shape into findings."""

import json
import re
from collections.abc import Sequence
from itertools import count

from pydantic import ValidationError

from afterword.config.errors import InputError
from afterword.config.limits import LONGEST_TEXT
from afterword.pipeline.reports import prose, structured
from afterword.pipeline.reports.findings import Finding, Report
from afterword.pipeline.reports.judging import Judge
from afterword.pipeline.text import bounded, words
from afterword.pipeline.text.decoding import tidied, unix_lines, well_formed
from afterword.pipeline.text.loose_json import each_text
from afterword.pipeline.text.secrets import redact

_JSON = re.compile(r"\s*+(\{|\[\s*+[{\]])")


def read_report(text: str, name: str, judge: Judge | None = None, root: str = "") -> Report:
    """Raises `InputError` if nothing is recognised, and whatever `judge` raises."""
    if "\0" in text or not text.strip():
        raise InputError(
            f"{name}: {'is empty' if not text.strip() else 'is binary'}. Give an audit "
            "report as text."
        )
    if _is_json(text := _out_of_fence(unix_lines(text))):
        return _screened(_from_json(text, name, root))
    try:
        bounded.check_lines(text.split("\n"))
    except ValueError as error:
        raise InputError(f"{name}: {error}. Shorten it.") from None
    text = redact(well_formed(tidied(text)))
    if (rows := structured.csv_rows(text)) is not None:
        return prose.from_rows(rows, name)
    return prose.from_text(text.split("\n"), name, judge)


def with_ids(findings: Sequence[Finding], skill: str) -> list[Finding]:
    """Give each finding an ID of its own. A missing one is made from the skill's initials."""
    initials = "".join(word[0] for word in re.findall(r"[A-Za-z]+", skill)).upper() or "F"
    taken = {finding.id for finding in findings}
    free = (name for number in count(1) if (name := f"{initials}-{number:02}") not in taken)
    seen: set[str] = set()
    named = []
    for finding in findings:
        is_usable = finding.id not in seen and re.fullmatch(r"[A-Z][\w-]*\d[a-z]?", finding.id)
        seen.add(finding.id)
        named.append(finding if is_usable else finding.model_copy(update={"id": next(free)}))
    return named


def _out_of_fence(text: str) -> str:
    """A chat wraps a whole report in a code fence. Its lines keep their numbers."""
    wrapped = re.fullmatch(
        r"(?is)(\s*+)(`{3,}+)(?:json|sarif|csv|markdown|md)?(\n.*\n)\2\s*+", text
    )
    is_one_fence = wrapped and f"\n{wrapped[2]}" not in wrapped[3]
    return wrapped[1] + wrapped[3] if wrapped and is_one_fence else text


def _is_json(text: str) -> bool:
    """Markdown may open with a bracket too, but soon stops reading as JSON."""
    if _JSON.match(text) or not text.lstrip().startswith("["):
        return bool(_JSON.match(text))
    try:
        bounded.load_json(text)
    except ValueError as error:
        return not isinstance(error, json.JSONDecodeError)
    return True


def _from_json(text: str, name: str, root: str) -> Report:
    try:
        return structured.from_json(text, root)
    except ValidationError as error:
        cause = f"{'.'.join(map(str, error.errors()[0]['loc']))}: {error.errors()[0]['msg']}"
    except ValueError as error:
        cause = str(error)
    raise InputError(f"{name}: cannot be read ({cause}). Produce the report again.")


def _screened(report: Report) -> Report:
    def clean(_: str, text: str) -> str:
        return words.shorten(redact(well_formed(text)), LONGEST_TEXT)

    return Report.model_validate(each_text(report.model_dump(), clean))
