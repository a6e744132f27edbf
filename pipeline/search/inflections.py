"""Stems for languages other than English, which the index stems by itself.

A script names its language. In Latin script a text shows its language by its commonest words and
its letters. A question is too short for that, so it is stemmed as each of those languages would.
"""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cache
from typing import Any

import Stemmer

from afterword.pipeline.text.patterns import lazy
from afterword.pipeline.text.words import STOP_WORDS

MARK = "~"
"""Ends each stem, so that it meets only other stems, and the English stemmer leaves it alone."""

_SCRIPTS = {
    "greek": "\u0386-\u03ff\u1f00-\u1fff",
    "russian": "\u0400-\u04ff",
    "armenian": "\u0531-\u0556\u0561-\u0587",
    "yiddish": "\u05b0-\u05bd\u05bf\u05c1\u05c2\u05d0-\u05f2",
    "arabic": "\u0621-\u065f\u0671-\u06d3",
    "hindi": "\u0900-\u0963",
    "tamil": "\u0b82-\u0bd7",
}
# Vowel signs are no letters to `\w`, so these words are found apart from the others.
_IN_A_SCRIPT = lazy("|".join(f"(?P<{name}>[{letters}]+)" for name, letters in _SCRIPTS.items()))
_CLUES = {
    "german": "der die das den dem und ist sind wird werden nicht mit für von auf ein eine im nur "
    "nach bei zu wir immer ä ö ü ß",
    "spanish": "el la los las de del que y en es se por para con una un al cada solo está ñ á í ó",
    "french": "le la les des de du et est sont une un pas pour dans sur avec que qui en au aux par "
    "ne chaque è ê ç é à",
    "portuguese": "os da das dos de que em é são não para com uma um na nas nos por cada ã õ ç",
    "italian": "il lo la le gli di del della dei che è sono non per con una un nel ogni alla ò ù",
    "dutch": "de het een en van niet zijn wordt worden met voor op dat naar bij elke alleen te",
    "swedish": "och att är inte för med på av som det en ett till varje ska å ä ö",
    "danish": "og er ikke med på af som det en et til hver skal bliver efter æ ø å",
    "norwegian": "og er ikke med på av som det en et til hver skal blir etter æ ø å",
    "finnish": "ja ei ovat että kun joka vain kanssa jälkeen aina ennen tai mutta ä ö",
    "turkish": "ve bir bu için ile değil her sonra sadece olarak ı ğ ş ç ü ö",
    "hungarian": "az és nem egy hogy van csak minden után kell ő ű á é ö ü",
    "romanian": "și este sunt nu cu pentru din în la pe de se ă ș ț î â",
    "catalan": "els les amb és són per una de del que cada es als à ò ç",
    "polish": "się nie jest są na w z oraz dla po że tylko przez ą ę ł ż ś ć ń",
    "czech": "se je jsou na v pro po že jen není ze ř ě ů č š ž ý",
    "serbian": "se je su na u za od da samo nije sa đ ć č š ž",
    "lithuanian": "ir yra su kad tik po iš į ė ų ū ą č š ž",
    "estonian": "ja ei et kui ainult pärast iga ning või õ ä ü",
    "indonesian": "yang dan di ke dari untuk dengan tidak ini itu setiap pada harus",
    "irish": "agus ní tá bhfuil ar na sa gach leis",
    "basque": "eta ez da dira dute bat baina bakarrik ondoren behar",
    "esperanto": "kaj estas ne la por kun ĉ ĝ ŝ ŭ",
}
_LATIN = {name: frozenset(clues.split()) for name, clues in _CLUES.items()}
_ANY_CLUE = frozenset().union(*_LATIN.values())
_CLUE_WORDS = frozenset(clue for clue in _ANY_CLUE if len(clue) > 1)
_SHORTEST = 3


def of_text(text: str, words: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each word of a text that is not English, with its stem. `words` are the text's."""
    if text.isascii() and _CLUE_WORDS.isdisjoint(words):
        return
    yield from _by_script(text)
    if language := _latin_language(text, words):
        yield from _in_latin(language, words)


def of_question(text: str, words: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each word with every stem that it may have in such a text."""
    yield from _by_script(text)
    is_english = len(STOP_WORDS.intersection(words)) > 1 + len(_ANY_CLUE.intersection(words))
    for language in () if is_english and text.isascii() else _LATIN:
        yield from _in_latin(language, words)


def _latin_language(text: str, words: Collection[str]) -> str | None:
    present = set(words)
    letters = set() if text.isascii() else {each for each in set(text.lower()) if each > "\x7f"}
    clues = _ANY_CLUE & (present | letters)
    if len(clues) <= max(len(STOP_WORDS & present), not letters & clues):
        return None
    return Counter({name: len(own & clues) for name, own in _LATIN.items()}).most_common(1)[0][0]


def _by_script(text: str) -> Iterator[tuple[str, str]]:
    if not text.isascii():
        for found in _IN_A_SCRIPT.finditer(unicodedata.normalize("NFKC", text).casefold()):
            if len(word := found[0]) >= _SHORTEST and (stemmer := _stemmer(found.lastgroup)):
                yield word, stemmer.stemWord(word) + MARK


def _in_latin(language: str, words: Collection[str]) -> Iterator[tuple[str, str]]:
    for word in words if (stemmer := _stemmer(language)) else ():
        is_latin = len(word) >= _SHORTEST and word.isalpha() and word[0] < "\u0250"
        if is_latin and word not in _ANY_CLUE and word not in STOP_WORDS:
            yield word, stemmer.stemWord(word) + MARK


@cache
def _stemmer(language: str) -> Any:
    """None for one that this version of PyStemmer lacks."""
    return Stemmer.Stemmer(language, 0) if language in Stemmer.algorithms() else None
