"""The keywords of a record or a query. Both pass through here, so a query is only ever text."""

import re
from collections import defaultdict

from afterword.pipeline.search import inflections
from afterword.pipeline.text import words

_HASH = re.compile(r"(?=.*\d)[0-9a-f]{8,64}")
_SHORT_HASH = 7


def query_terms(text: str) -> list[str]:
    stems = inflections.of_question(text, every := words.words(text))
    return [*_as_written(text, every), *dict.fromkeys(stem for _, stem in stems)]


def record_terms(text: str) -> str:
    # Unspaced scripts are indexed in pairs; single characters let a one-character query match.
    singles = "" if text.isascii() else "".join(words.UNSPACED.findall(text))
    stems = inflections.of_text(text, every := words.words(text))
    return " ".join([*_as_written(text, every), *singles, *(stem for _, stem in stems)])


class Asked:
    """What a query is about, to be found in a text in any inflection."""

    def __init__(self, query: str) -> None:
        every = words.words(query)
        self.stems = words.stems(query) or set(_as_written(query, every))
        self._inflected: dict[str, set[str]] = defaultdict(set)
        for word, stem in inflections.of_question(query, every):
            self._inflected[stem] |= words.stems(word)

    def coverage(self, terms: str) -> float:
        """The share of the query's words that are among these `record_terms`."""
        held = set(terms.split())
        inflected = (self._inflected[stem] for stem in held & self._inflected.keys())
        return words.coverage(self.stems, set(map(words.stem, held)).union(*inflected))

    def stems_by_term(self, terms: set[str]) -> dict[str, set[str]]:
        """Those of these `record_terms` that stand for words of the query, each with the words."""
        found = {t: {words.stem(t)} & self.stems | self._inflected.get(t, set()) for t in terms}
        return {term: stems for term, stems in found.items() if stems}

    def inflected_in(self, text: str) -> set[str]:
        """The text's words, in lower case, that are forms of the query's in another language."""
        stems = inflections.of_text(text, words.words(text)) if self._inflected else ()
        return {word for word, stem in stems if stem in self._inflected}


def _as_written(text: str, every: list[str]) -> list[str]:
    kept = [word.removesuffix("'s") for word in every if word not in words.STOP_WORDS] or every
    whole = {name.strip("-./~") for name in words.names(text)} - set(kept)
    # A hash is quoted at many lengths, which agree on the first seven digits.
    short = [word[:_SHORT_HASH] for word in kept if len(word) > 7 and _HASH.fullmatch(word)]
    return [*kept, *sorted(whole), *short]
