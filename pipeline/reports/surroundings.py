"""What a report says besides its findings: its header, summary, metrics and recommendations."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from afterword.pipeline.markdown import frontmatter
from afterword.pipeline.markdown.escaping import unescape
from afterword.pipeline.reports import vocabulary
from afterword.pipeline.reports.outline import Item
from afterword.pipeline.text.dates import day_in, parse_day
from afterword.pipeline.text.decoding import whole_number
from afterword.pipeline.text.words import one_line, shorten

_HEADER_LINES = 40
_LABELLED = re.compile(r"[\s>*-]*([A-Za-z][A-Za-z _]{2,24})\**:\**\s*(\S.*)")
_OVERALL = re.compile(r"(\w+ )?(findings|issues|summary|results?|conclusions?|verdict)")
_DATED = re.compile(
    r"(?i)(?:^|[|·])[\s>_-]*+((?:(?:audit|assessment|review|report|scan|last) )?(?:date|generated"
    r"|consolidated|updated|reviewed|audited|created|datum|fecha|data|дата|日期|日付|날짜)"
    r"(?: on| at)?)_* ?[:：|]\s*+([^|·]+)"
)


def surroundings(root: Item, lines: Sequence[str]) -> dict[str, Any]:
    """Values for a `Report`."""
    header = {
        found[1].lower(): found[2]
        for line in reversed(lines[:_HEADER_LINES])
        if (found := _LABELLED.match(line))
    }
    header |= {
        key: value for key, value in frontmatter.read(lines).items() if isinstance(value, str)
    }

    def said(*labels: str) -> str:
        return next(
            (re.sub(r"[`*]", "", header[label]).strip() for label in labels if label in header), ""
        )

    dated = _dated(lines[:_HEADER_LINES])
    day = parse_day(dated) or day_in(dated)
    count = said("component_count", "component count")
    summary = next(
        (i.text for i in _under(root, "summary|resum|摘要") if i.form in ("paragraph", "lead")), ""
    )
    advice = _under(root, "recommend|next steps|remediation|action (items|list)|建议")
    return {
        "skill": said("skill").removeprefix("skills/"),
        "day": day,
        "scope": said("scope", "source"),
        "system": said("system"),
        "component_count": whole_number(count),
        "summary": shorten(unescape(summary), 1200),
        "metrics": dict(metrics(root)),
        "recommendations": [
            shorten(unescape(i.text), 400)
            for i in advice
            if i.form == "bullet" and i.parent and i.parent.form != "bullet"
        ],
        "warnings": [unread_date(dated)] if dated and not day else [],
    }


def _dated(header: Sequence[str]) -> str:
    """The latest day that the header gives the report, or else whatever it calls its date."""
    given = [found for line in header for found in _DATED.finditer(line.replace("*", ""))]
    days = [day for found in given if (day := day_in(found[2]))]
    named = (found[2].strip() for found in given if "date" in found[1].lower().split())
    return str(max(days)) if days else next(named, "")


def unread_date(written: str) -> str:
    return f"Its date, `{shorten(written, 40)}`, does not read one way. Give it with --date."


def metrics(root: Item) -> Iterator[tuple[str, str]]:
    listed = set(_under(root, r"\bmetrics\b"))
    for item in root.descendants():
        if len(item.cells) == 2 and (
            item in listed or vocabulary.plain(item.cells[0][0]) == "metric"
        ):
            name, value = (
                unescape(content.replace("**", "").replace(r"\|", "|")) for _, content in item.cells
            )
            yield one_line(name), one_line(value)
        elif item.form == "bullet" and item in listed and (found := _LABELLED.match(item.text)):
            yield found[1], found[2]


def states_none_found(root: Item) -> bool:
    """Whether the report as a whole says so, and not just one section of it."""
    for item in root.descendants():
        sections = [each.text for each in item.ancestors() if each.level > 1]
        is_empty_list = sections and vocabulary.is_nothing(item.text) and not item.children
        if all(map(_OVERALL.fullmatch, map(vocabulary.plain, sections))) and (
            is_empty_list or vocabulary.states_none_found(item.text)
        ):
            return True
    return False


def _under(root: Item, heading: str) -> Iterator[Item]:
    for item in root.descendants():
        if (
            item.level in (2, 3)
            and re.search(heading, item.text.lower())
            and not vocabulary.ids_in(item.text)
        ):
            yield from item.descendants()
