"""The labelled data: written examples, and the sentences of real sessions."""

import csv
import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from afterword.pipeline.extraction.sentences import Sentence, split
from afterword.pipeline.jobs.scoring import Labels
from afterword.pipeline.text.digests import digest
from afterword.pipeline.transcripts.listing import Transcript
from afterword.pipeline.transcripts.reading import read
from afterword.pipeline.transcripts.turns import Cursor, Turn

DATA = Path(__file__).with_name("data")
FOLDS = 3
WORTH = {"0": 0.0, "1": 0.2, "2": 0.7, "3": 1.0}


@dataclass(frozen=True)
class Example:
    """A quality that is None is not known."""

    voice: str
    text: str
    key: float | None = None
    lasts: float | None = None
    alone: float | None = None
    everywhere: float | None = None
    kind: str | None = None


@dataclass
class Session:
    name: str
    owner: str
    labels: Labels
    sentences: list[Sentence]
    marks: list[set[str]]
    """For each sentence: its worth, `reversed`, `alone`, `request` or `failed`."""
    points: list[list[Sentence]]
    """The evidence of each item that is to be kept, or may be."""
    fold: int = 0

    def worth(self, at: int) -> float:
        return max((WORTH.get(mark, 0.0) for mark in self.marks[at]), default=0.0)

    def examples(self) -> list[Example]:
        found = []
        for at, (sentence, marks) in enumerate(zip(self.sentences, self.marks, strict=True)):
            # Nothing in a sentence shows that it will be reversed.
            key = 0.3 if "reversed" in marks else self.worth(at)
            alone = float("alone" in marks) if sentence.by_user else None
            kind = next((each for each in ("failed", "request") if each in marks), None)
            found.append(Example(sentence.turn.role, sentence.text, key, None, alone, None, kind))
        return found


def rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def written(pattern: str) -> list[Example]:
    found = []
    for row in (row for path in sorted(DATA.glob(pattern)) for row in rows(path)):
        flags = [
            float(flag in row["flags"]) if row["voice"] == "user" else None
            for flag in ("alone", "everywhere")
        ]
        worth = WORTH[row["worth"]]
        found.append(Example(row["voice"], row["text"], None, worth, *flags, row["kind"]))
    return found


def cited(item: dict[str, Any], said: list[Sentence]) -> list[Sentence]:
    return [
        sentence
        for sentence in said
        if any(
            each["line"] == sentence.line
            and (sentence.quote in each["quote"] or each["quote"] in sentence.quote)
            for each in item["evidence"]
        )
    ]


def sessions(folder: Path) -> list[Session]:
    """Each in a fold, with all others of its owner."""
    marks = defaultdict[tuple[str, str], set[str]](set)
    for row in rows(DATA / "sentences.tsv"):
        marks[row["session"], row["digest"]] |= set(row["marks"].split(","))
    found = []
    for path in sorted(folder.glob("*.jsonl")):
        labels = json.loads(path.with_suffix(".expected.json").read_bytes())
        events = read(Transcript(str(path), 0, ""), Cursor())
        said = [each for turn in events if isinstance(turn, Turn) for each in split(turn)]
        own = [marks[path.stem, digest(each.quote, length=8)] for each in said]
        about = labels["owner"], Labels.model_validate(labels)
        points = [cited(item, said) for item in labels["keep"] + labels["allowed"]]
        found.append(Session(path.stem, *about, said, own, points))
    loads = [0] * FOLDS
    for owner, count in Counter(session.owner for session in found).most_common():
        loads[fold := loads.index(min(loads))] += count
        for session in (each for each in found if each.owner == owner):
            session.fold = fold
    return found
