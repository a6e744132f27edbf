"""Keep a person's text as text wherever it is put into Markdown."""

import json
import re

from afterword.pipeline.text.words import one_line

# What would open a heading, rule, fence, table row, entry or field at the start of a line.
_STRUCTURE = re.compile(
    r"(?i)^(\s*+)(#{1,6}(?:\s|$)|[-=*_]{3,}\s*$|```|~~~|\||>|<{7}"
    r"|[-*]?\s*[\[*(]*\d{4}[-/.]\d\d?[-/.]\d|\**Recall cues:|\*\*(?=.*\*\* — ))"
)
_HTML = re.compile(r"(`[^`\n]*`)|(?<!\\)(\\*+)<(?=[A-Za-z/!?])")
_ESCAPED_OPENING = re.compile(
    r"(?im)^([^\S\n]*+(?:\d{4}(?=\\++[/.]\d)"
    r"|(?:\d{4}|Recall cues)?(?=\\++(?:[-#=*_`~|>\[(:]|<{7}))))\\"
)
# A successor is named at a line's start or at its end.
_SUCCESSOR = re.compile(r"(?i)(Superseded by)(\\*):")


def _without_html(text: str) -> str:
    """Backslashes that could be taken for ours, or could undo ours, are escaped as well."""
    # Readers look for comments without regard to code spans, so those are escaped everywhere.
    return _HTML.sub(
        lambda found: found[1].replace("<!--", r"\<!--") if found[1] else found[2] * 2 + r"\<",
        _SUCCESSOR.sub(r"\1\2\\:", _ESCAPED_OPENING.sub(r"\1\\\\", text)),
    )


def _with_html(found: re.Match[str]) -> str:
    if found[1]:
        return found[1].replace(r"\<!--", "<!--")
    return "\\" * (len(found[2]) // 2) + "<"


def inline(text: str) -> str:
    """For a heading, a list item or the rest of a line."""
    return _without_html(one_line(text))


def label(text: str) -> str:
    """For a link's text, or between bold markers."""
    return re.sub(r"(`[^`]*`)|([\[\]*])", lambda m: m[1] or "\\" + m[2], inline(text))


def cell(text: str) -> str:
    return inline(text).replace("|", r"\|")


def paragraph(text: str) -> list[str]:
    """For a body, which keeps its line breaks."""
    lines = _without_html(text.strip()).split("\n")
    return [_STRUCTURE.sub(_defuse, line.rstrip()) for line in lines]


def _defuse(match: re.Match[str]) -> str:
    # A backslash escapes punctuation only, so it goes before the first of that.
    return match[1] + re.sub(r"[^\w\s]|_", r"\\\g<0>", match[2], count=1)


def unescape(text: str) -> str:
    """Undo `inline` and `paragraph`. Other backslashes, as in a path or a pattern, are text."""
    if "\\" not in text:
        return text
    text = _SUCCESSOR.sub(lambda found: f"{found[1]}{found[2][1:]}:", _HTML.sub(_with_html, text))
    return _ESCAPED_OPENING.sub(r"\1", text)


def unescape_label(text: str) -> str:
    return re.sub(r"\\([\[\]*])", r"\1", unescape(text))


def comment(name: str, values: dict[str, object]) -> str:
    """A one-line HTML comment that no value can close, and that can stand in a table's cell."""
    payload = json.dumps(values, ensure_ascii=False).replace("--", "-\\u002d")
    payload = payload.replace("|", "\\u007c").replace("`", "\\u0060")
    return f"<!-- {name} {payload} -->"
