"""Grade without a capable model: weights choose and judge, and a small model only words."""

import re
from collections.abc import Mapping
from functools import partial
from itertools import islice, takewhile
from typing import NamedTuple

from afterword.config.progress import Progress
from afterword.config.settings import Category
from afterword.pipeline.extraction import cues, encoder, judge
from afterword.pipeline.extraction.crop import Crop, Once
from afterword.pipeline.extraction.encoder import Lasting
from afterword.pipeline.extraction.grader import Grader, Note, Wording
from afterword.pipeline.extraction.grounding import Shown, with_dates
from afterword.pipeline.extraction.passages import Candidate, candidates
from afterword.pipeline.extraction.ranking import Ranking
from afterword.pipeline.extraction.sentences import Passage, Sentence
from afterword.pipeline.extraction.source import Source
from afterword.pipeline.fitted.models import chance
from afterword.pipeline.text import words
from afterword.pipeline.text.digests import digest


class Bar(NamedTuple):
    """The least chances for a passage to be worded, and for its wording to be kept."""

    passage: float
    memory: float


_BAR = Bar(0.67, 0.4)
"""Chosen on held-out owners, for precision before recall."""
_BAR_IF_SHORT, _SHORT_SESSION = Bar(0.4, 0.33), 30
"""In so few sentences nothing is retold, which the ranking counts on, and little is reversed."""
_RULE, _ALONE, _ALONE_IF_ASKED_FOR = 0.8, 0.7, 0.03
_PASSAGES_A_ROUND, _SENTENCES_A_FURTHER_PASSAGE = 3, 150
_CATEGORIES: Mapping[Lasting, Category] = {
    "rule": "playbook",
    "correction": "correction",
    "preference": "correction",
    "decision": "decision",
    "lesson": "fact",
    "fact": "fact",
    "context": "context",
    "capability": "capability",
    "reference": "reference",
}
_REQUEST_TO_KEEP = re.compile(
    r"(?i)^(no[,.!]+ |please |and |also,? |but |[a-e1-6][.)] )*((remember|keep in mind|note)"
    r"( that | this: | to |[:,] | for (the future|next time|later)\W+))?"
)


def worded(
    source: Source, said: Passage, before: Passage, grader: Grader, once: Once, progress: Progress
) -> Crop:
    """The best passages in the model's words, and the person's other rules in their own."""
    ranking = Ranking(before + said)
    most = _PASSAGES_A_ROUND + len(said) // _SENTENCES_A_FURTHER_PASSAGE
    found = candidates(ranking, set(before))
    bar = _BAR_IF_SHORT if not before and len(said) <= _SHORT_SESSION else _BAR
    chosen = [*islice(takewhile(lambda each: chance(each.odds) >= bar.passage, found), most)]
    # A small model can only spoil a rule that reads alone already.
    chosen = [each for each in chosen if not _is_rule(each.heart)]

    def ask(candidate: Candidate) -> Crop:
        return _judged(source, candidate, grader.word(candidate.heart, candidate.passage), bar)

    crop = Crop()
    for done, candidate in enumerate(sorted(chosen, key=lambda each: ranking.place[each.heart])):
        progress("Grading parts of a session", done, len(chosen))
        name = digest(candidate.heart.quote, *(sentence.quote for sentence in candidate.passage))
        crop.add(once(name, partial(ask, candidate)))
    progress("Grading parts of a session", len(chosen), len(chosen))
    used = {evidence.quote for block in crop.memories for evidence in block.evidence}
    crop.add(quoted(source, [each for each in said if each.quote not in used]))
    place = {sentence.quote: at for at, sentence in enumerate(ranking.sentences)}
    crop.memories.sort(key=lambda block: max((place[e.quote] for e in block.evidence), default=0))
    return crop


def quoted(source: Source, said: Passage) -> Crop:
    """The person's own sentences that last and can be understood alone."""
    crop = Crop()
    for sentence in filter(_is_rule, said):
        text = _REQUEST_TO_KEEP.sub("", sentence.text)
        first = text.split(" ")[0]
        text = text[0].upper() + text[1:] if first.isalpha() and first.islower() else text
        title, text = with_dates(text, text, [sentence])
        note = Note(words.shorten(title, 80).rstrip("."), text, [sentence])
        category = _CATEGORIES[sentence.reading.lasting_kind]
        crop.memories.append(source.stopped(note) or source.memory(category, note))
    return crop


def grounded(candidate: Candidate, wording: Wording) -> Note | None:
    """A small model cites nothing, so its quotes are the sentences that it drew on."""
    passage, stems = candidate.passage, words.stems(wording.text)
    if words.looks_english(wording.text) and not words.looks_english(candidate.heart.text):
        return None  # It has translated, and nothing could check the result.
    drawn_on = [each for each in passage if len(each.stems & stems) >= 2]
    # The person's "B" shares no word with what it makes their decision.
    assent = [each for each in passage if each.by_user and _agrees(candidate, each)]
    cited = [each for each in passage if each in drawn_on + assent or each is candidate.heart]
    return Shown(passage).checked(Note(*wording, cited))


def _judged(source: Source, candidate: Candidate, wording: Wording | None, bar: Bar) -> Crop:
    if wording is None:
        return Crop()
    if stopped := source.stopped(Note(*wording, [])):
        return Crop(memories=[stopped])
    if not (note := grounded(candidate, wording)):
        return Crop(ungrounded=1)
    if judge.worth(note.text) < bar.memory:
        return Crop(unworthy=1)
    return Crop(memories=[source.memory(_category(candidate, note), note)])


def _category(candidate: Candidate, note: Note) -> Category:
    """What only the assistant said is a fact. The gate holds it all the same if it gives orders."""
    if not (said := [each for each in note.cited if each.speaker == "user"]):
        kind = encoder.read("memory", note.text).lasting_kind
        return _CATEGORIES[kind] if kind in ("context", "capability", "reference") else "fact"
    if any(_agrees(candidate, each) for each in said):
        return "decision"
    heart = candidate.heart.reading.lasting_kind
    return _CATEGORIES[heart] if candidate.heart in said or heart == "decision" else "fact"


def _agrees(candidate: Candidate, said: Sentence) -> bool:
    return candidate.is_picked or said.reading.kinds["yes"] > 0.5


def _is_rule(sentence: Sentence) -> bool:
    if sentence.speaker != "user" or sentence.is_question or len(sentence.stems) < 2:
        return False
    reading = sentence.reading
    if cues.ASKED_TO_KEEP.search(sentence.text):  # Unless it is "remember to push".
        return chance(reading.alone) >= _ALONE_IF_ASKED_FOR
    return chance(reading.alone) >= _ALONE and chance(reading.key + reading.alone / 7) >= _RULE
