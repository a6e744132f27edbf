"""Cut a list of rules into its rules, each with the words that it hangs on."""

import re

from afterword.pipeline.markdown.sections import block_tokens
from afterword.pipeline.text.patterns import lazy

_ITEM = lazy(r"(?m)^ {0,3}(?:[-*+]|\d{1,9}[.)])[ \t]+")
_REASONS = lazy(r"(?im)^\W*(why|how to apply)\W*:")
_PROCEDURE = lazy(r"(?i)\b(steps?|procedure|how to|checklist|in (this )?order)\b|^\W*to \w+")
_NEXT_STEP = lazy(r"(?im)^\s*\d+[.)]\s+(then|next|finally)\b")
_NAMES_THE_LIST = lazy(
    r"(?i)((my|our|the|these|are|house|team|project|general|standing)[ _-])*"
    r"(rules?|lessons?( learned)?|notes|playbooks?|conventions|guidelines|feedback|corrections)?:?"
)


def statements(text: str, title: str = "") -> list[str]:
    """A text that is no list is one statement, and so are the steps of a procedure."""
    if len(_ITEM.findall(text)) < 2 or _REASONS.search(text):
        return [_under([title], text)]
    lines = text.split("\n")
    tokens = [each for each in block_tokens(lines) if each.map and each.level < 2]
    found: list[str] = []
    heading, lead_in, is_split = "", "", False
    for token in tokens:
        assert token.map
        block = "\n".join(lines[slice(*token.map)]).strip()
        if token.type == "list_item_open" and is_split:
            found.append(_under([title, heading, lead_in], _ITEM.sub("", block, count=1)))
        elif token.level or token.type == "hr":
            continue
        elif token.type == "heading_open":
            heading, lead_in = block.strip("# "), ""
        elif token.type.endswith("_list_open"):
            has_steps = any(map(_PROCEDURE.search, [title, heading, lead_in]))
            is_split = token.tag == "ul" or not (has_steps or _NEXT_STEP.search(block))
            found += [] if is_split else [_under([title, heading, lead_in], block)]
        elif block.rstrip("*_").endswith(":"):
            lead_in = block.strip("*_")
        else:
            found.append(_under([title, heading, lead_in], block))
            lead_in = ""
    return list(filter(str.strip, found))


def _under(headings: list[str], text: str) -> str:
    """A heading such as "Never" or "When releasing" is part of each rule below it."""
    parts = (part.strip() for heading in headings for part in re.split(r": (?=\S)", heading))
    kept = [part.rstrip(":") for part in parts if not _NAMES_THE_LIST.fullmatch(part)]
    return ": ".join([*kept, text])
