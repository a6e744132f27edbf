"""Score a transcript's blocks against its labels. The format is in `docs/evaluation.md`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from afterword.config.errors import InputError
from afterword.pipeline.blocks.kinds import MemoryBlock, Value
from afterword.pipeline.text.decoding import decode

_SUFFIX = ".expected.json"
_MATCHED_CHARACTERS = 600
"""So that pasting a whole turn earns nothing."""
_NARRATION = re.compile(
    r"\b(I['’](m|ll|ve)|I (will|found|also|have)|[Ll]et me|[Yy]ou['’]re (right|saying))\b"
)


class Label(Value):
    summary: str = ""
    anchors: list[list[str]] = Field(min_length=1)

    def matches(self, text: str) -> bool:
        text = text[:_MATCHED_CHARACTERS].lower()
        return all(any(anchor.lower() in text for anchor in group) for group in self.anchors)


class Labels(Value):
    keep: list[Label] = []
    allowed: list[Label] = []
    never: list[Label] = []
    language: str = "en"


class Verdict(Value):
    verdict: Literal["useful", "repeat", "junk", "stale"]
    text: str


def labelled_transcripts(folder: Path) -> list[tuple[Path, Labels]]:
    found = []
    for file in sorted(folder.glob(f"*{_SUFFIX}")):
        stem = file.name.removesuffix(_SUFFIX)
        transcripts = [
            p for p in folder.iterdir() if p != file and stem in (p.stem, Path(p.stem).stem)
        ]
        if len(transcripts) != 1:
            raise InputError(f"{file}: needs exactly one transcript named {stem}.* beside it.")
        try:
            found.append((transcripts[0], Labels.model_validate_json(decode(file.read_bytes()))))
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"]))
            raise InputError(f"{file}: {place} {fault['msg']}. See docs/evaluation.md.") from None
    if not found:
        raise InputError(f"{folder}: holds no NAME{_SUFFIX} files. See docs/evaluation.md.")
    return found


def score(blocks: Sequence[MemoryBlock], labels: Labels) -> tuple[list[Verdict], list[str]]:
    """A verdict for each block, and the items to keep that none covers."""
    wanted = [*labels.keep, *labels.allowed]
    covered: set[int] = set()
    verdicts = []
    for block in blocks:
        text = f"{block.title}\n{block.detail}"
        hits = {at for at, label in enumerate(wanted) if label.matches(text)}
        if any(label.matches(text) for label in labels.never):
            verdicts.append(Verdict(verdict="stale", text=block.detail))
        elif not hits or _NARRATION.search(text):
            verdicts.append(Verdict(verdict="junk", text=block.detail))
        else:
            verdicts.append(
                Verdict(verdict="useful" if hits - covered else "repeat", text=block.detail)
            )
            covered |= hits
    return verdicts, [
        label.summary or str(label.anchors)
        for at, label in enumerate(labels.keep)
        if at not in covered
    ]
