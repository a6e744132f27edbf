"""Split text into the words, names and numbers that comparisons and keyword search work on."""

import re
import unicodedata

from Stemmer import Stemmer

from afterword.pipeline.text.patterns import lazy

_IDEOGRAPHS = "\u0e00-\u0e7f\u1100-\u11ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
UNSPACED = lazy(f"[{_IDEOGRAPHS}]+")
_WORD = lazy(rf"[{_IDEOGRAPHS}]+|[^\W_{_IDEOGRAPHS}]+(?:['’][a-z]+)?")
_CAMEL_JOINT = lazy("[a-z][A-Z]")
_CAMEL_PARTS = lazy(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_COMPOUND = lazy(r"(?:--?|(?<![.~/])[.~/]++)?[A-Za-z0-9_]+(?:(?:[-./:@]|::)+[A-Za-z0-9_]+)*")
_NAME_SHAPE = lazy(r"\d|_|[a-z][A-Z]|^--?\w|^[.~/]|\w\w\.[A-Za-z]|/.*/")
_ENGLISH = Stemmer("english", maxCacheSize=0)  # Its cache is slower than none.

STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both
    but by can could did do does doing done each for from get got had has have he her
    here his how i i'd i'll i'm i've if in into is it it's its just let let's like may
    me might more much my now of ok okay on or other our please shall she should so some
    such than that that's the their them then there there's these they this those
    through to too us very was we we'll we're we've were what what's when where which
    while who why will with would yes you you're your""".split()
)


def words(text: str) -> list[str]:
    """Lower-case words. Identifiers add their parts; unspaced scripts give character pairs."""
    found: list[str] = []
    for word in _WORD.findall(unicodedata.normalize("NFKC", text)):
        if word.isascii():
            found.append(lower := word.lower())
            if word != lower and _CAMEL_JOINT.search(word):
                found += [part.lower() for part in _CAMEL_PARTS.findall(word)]
        elif UNSPACED.match(word):
            found += [word[at : at + 2] for at in range(max(1, len(word) - 1))]
        else:
            found.append(word.casefold().replace("’", "'"))
    return found


def stem(word: str) -> str:
    """Enough to see that two forms are one word. It is never shown, and never stored."""
    return str(_ENGLISH.stemWord(word))


def stems(text: str) -> set[str]:
    """What a text is about: the stems of its words, without the commonest."""
    return {stem(word) for word in words(text) if word not in STOP_WORDS}


def names(text: str) -> set[str]:
    """The numbers, identifiers, flags and paths of a text, which only an exact match confirms."""
    unusual = " ".join([each for each in text.split() if not (each.isalpha() and each.islower())])
    return {name.lower() for name in _COMPOUND.findall(unusual) if _NAME_SHAPE.search(name)}


def coverage(part: set[str], whole: set[str]) -> float:
    """The share of `part` that `whole` contains."""
    return len(part & whole) / len(part) if part else 0.0


def likeness(one: set[str], other: set[str]) -> float:
    """Dice's coefficient, which stands in for the embedder where that cannot read a text."""
    return 2 * len(one & other) / max(1, len(one) + len(other))


def adds_little(title: str, text: str, most: int = 1) -> bool:
    """A title stands alone on the index page, so it may add only `most` words to its text."""
    return len(stems(title) - stems(text)) <= most


def is_latin(text: str) -> bool:
    letters = [character for character in text if character.isalpha()]
    return sum(character < "\u0250" for character in letters) >= 0.8 * len(letters)


def looks_english(text: str) -> bool:
    """Any sentence of English has one of its commonest words."""
    found = words(text)
    return is_latin(text) and (
        len(found) < 8
        or any(w in STOP_WORDS for w in found if len(w) > 2 or w in ("is", "of", "to"))
    )


def one_line(text: str) -> str:
    return " ".join(text.split())


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters, cut between words where there are any."""
    text = one_line(text)
    if len(text) <= limit:
        return text
    cut = text[: limit - 1]
    return (cut.rpartition(" ")[0] if " " in cut[limit // 2 :] else cut).rstrip(" ,;:") + "…"


def slug(text: str, most_words: int = 6) -> str:
    """Lower case with underscores, safe as a file name everywhere."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if c not in _ACCENTS)
    parts = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", plain).lower())
    kept = [part for part in parts if part not in STOP_WORDS] or parts
    return "_".join(kept[:most_words])[:48].strip("_")


_ACCENTS = frozenset(map(chr, range(0x300, 0x370)))
