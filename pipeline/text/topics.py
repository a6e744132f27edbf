"""Tell whether a text is on one of the topics that the person wants left alone."""

import unicodedata
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from Stemmer import Stemmer

from afterword.config.errors import InputError
from afterword.pipeline.text import words
from afterword.pipeline.text.patterns import lazy

_JOINTS = frozenset("a about an and at for from in my of on our the their to with your".split())
_LABEL = lazy(
    r"(?i)\b(?:project|projekt|projet|proyecto|проект|operation|code ?name|initiative|inc|corp"
    r"|ltd|llc|gmbh)\b|项目|項目|计划|プロジェクト|프로젝트"
)
_SENTENCE_END = lazy(r"\n\s*\n|(?<=\w{3}[.!?])\s+|[。！？]")
_WITH_SIGNS = lazy(r"\w+[+#]+")
_INFLECTION = lazy(r"(?<=\w{3})(?:ings?|ie[ds]|e[ds]|(?<!s)s|e|y)$")
_ACCENT = lazy("[\u0300-\u036f]")
_CYRILLIC = lazy("[а-я]")
_SHORTEST_NAME = 3


class _Wording(NamedTuple):
    """One way to speak of a topic. All of it stands in one sentence, in any order."""

    roots: frozenset[tuple[str, str]]
    literals: tuple[str, ...]
    """Runs of an unspaced script, and names such as C++."""
    capital: str = ""
    """A word that counts only with its capital."""


@dataclass(frozen=True)
class Topics:
    """Call it with a text. It can be pickled, and with no topics it costs nothing."""

    names: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.names)

    def __call__(self, text: str) -> bool:
        return self.found_in(text) is not None

    def refuse(self, text: str) -> None:
        if topic := self.found_in(text):
            raise InputError(
                f"This is on “{topic}”, which is ignored, so nothing was stored. "
                "`afterword ignore --remove TOPIC` allows it again."
            )

    def found_in(self, text: str) -> str | None:
        plain = _unaccented(text) if self.names else ""
        folded = plain.casefold()
        for name in self.names:
            for wording in _wordings(name):
                # Nearly every text fails here, before it is cut into words.
                is_possible = all(start in folded for start, _ in wording.roots)
                if is_possible and any(_says(each, wording) for each in _SENTENCE_END.split(plain)):
                    return name
        return None


def is_topic(name: str) -> bool:
    """Whether it has a word to look for."""
    return bool(_wordings(name))


def key_of(name: str) -> frozenset[object]:
    """The same for two spellings of one topic."""
    return frozenset(part for each in _wordings(name)[:1] for part in (*each.roots, *each.literals))


@cache
def _wordings(topic: str) -> list[_Wording]:
    """People say "Project Falcon" once, and "Falcon" from then on."""
    whole = _unaccented(topic)
    found = [_wording(whole)]
    name = [word for word in _LABEL.sub(" ", whole).split() if word.casefold() not in _JOINTS]
    letters = sum(map(str.isalpha, "".join(name)))
    if _LABEL.search(whole) and (letters >= _SHORTEST_NAME or words.UNSPACED.search(str(name))):
        # In "project budget" the rest is no name, and in "project falcon" it is.
        capital = name[0].capitalize() if name[0].islower() else ""
        found.append(_wording(" ".join(name))._replace(capital=capital))
    return [each for each in found if each.roots or each.literals]


def _wording(text: str) -> _Wording:
    text = text.casefold()
    literals = *words.UNSPACED.findall(text), *_WITH_SIGNS.findall(text)
    spaced = words.words(_WITH_SIGNS.sub(" ", words.UNSPACED.sub(" ", text)))
    return _Wording(frozenset(_root(word) for word in spaced if word not in _JOINTS), literals)


def _says(sentence: str, wording: _Wording) -> bool:
    folded = sentence.casefold()
    if not all(each in folded for each in (*wording.literals, *(r[0] for r in wording.roots))):
        return False
    if wording.capital not in sentence and wording.capital.upper() not in sentence:
        return False
    return wording.roots <= set(map(_root, words.words(sentence)))


def _root(word: str) -> tuple[str, str]:
    """How each inflection of a word starts, and its stem.

    A stem alone would take "falconer" for "falcon", and a start alone "Mary" for "Mars".
    """
    if _CYRILLIC.match(word := word.removesuffix("'s")):
        return (stem := _russian().stemWord(word)), stem
    start = _INFLECTION.sub("", word)
    is_doubled = len(start) > 3 and start[-1] == start[-2] and start.isalpha()
    return start[:-1] if is_doubled else start, words.stem(word)


@cache
def _russian() -> Stemmer:
    return Stemmer("russian")


def _unaccented(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
