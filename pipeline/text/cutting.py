"""Cut a long text where a reader would: between sections, paragraphs, lines, sentences, words."""

import re

_BREAKS = (r"\n(?=#{1,6} )", r"\n\s*\n", r"\n", r"(?<=[.!?。！？])", r"(?<=\s)")


def sections(text: str, most_bytes: int, level: int = 0) -> list[str]:
    if len(text.encode()) <= most_bytes:
        return [text.strip()] if text.strip() else []
    if level == len(_BREAKS):
        step = most_bytes // 3
        return [text[at : at + step] for at in range(0, len(text), step)]
    found, joiner = [""], "\n" if level < 3 else ""
    for piece in re.split(_BREAKS[level], text):
        if len((found[-1] + piece).encode()) >= most_bytes:
            found.append("")
        found[-1] += piece + joiner
    return [part for section in found for part in sections(section, most_bytes, level + 1)]
