"""The files and symbols that a text relies on."""

import re

from afterword.pipeline.text.patterns import lazy

CODE_SUFFIXES = frozenset(
    """c cc cpp cs css go h html java js json jsx kt lock md mjs php py rb rs scss sh sql svelte
    swift toml ts tsx txt vue xml yaml yml""".split()
)
_SUFFIXES = CODE_SUFFIXES | set(
    "cfg cjs conf csv dart ex exs gradle hpp hs ini ipynb lua proto ps1 rst scala tf zig".split()
)
_TOKEN = lazy(r"`?[\w./~$@:\\-]++(?:\(|`)?")
_PATH = lazy(r"[\w.@-]+(?:/[\w.@-]+)*/?")
_BUILD_FILE = lazy(r"(?:Make|Docker|Just|just|Gem|Rake|Proc)file")
_SYMBOL = lazy(r"[A-Za-z_][A-Za-z0-9_]{2,80}")
_COINED = lazy(r"[A-Za-z0-9]_[A-Za-z]|^_*[a-z]+[A-Z]")
_TELLS_OF_REMOVAL = lazy(
    r"(?i)\b((?<!\bare )(?<!\bbe )(removed|deleted|dropped|renamed|replaced|moved|merged into)"
    r"|retired|split into|no longer|any ?more|is gone|are gone|(?<!is )used to|formerly"
    r"|there is no|(does not|doesn['’]t) exist|re-?(introduce|create|add)|(add|bring) \S+ back)\b"
)
_TURNED_DOWN = lazy(
    r"(?i)\b(instead of|rather than|in place of|not|replaces|supersedes"
    r"|(never|not|n['’]t|avoid) (creat|add|commit|restor|generat)\w*)( \w+){0,2} $"
)


def is_path(name: str) -> bool:
    return "/" in name or "." in name or bool(_BUILD_FILE.fullmatch(name))


def refers_to(name: str, path: str) -> bool:
    """A text may give only the end of a path, or a folder above it."""
    return f"/{name.rstrip('/')}/" in f"/{path}/"


def named_in(text: str) -> list[str]:
    """Relative paths, and what is written as an identifier."""
    return list(dict.fromkeys(filter(None, map(_name, _TOKEN.findall(text)))))


def relied_on(text: str) -> list[str]:
    """Without those that it turns down. None if it tells of a removal, and so knows of it."""
    names = named_in(text)
    if not names or _TELLS_OF_REMOVAL.search(text):
        return []
    unwanted = {
        _name(found[0])
        for found in _TOKEN.finditer(text)
        if _name(found[0]) and _TURNED_DOWN.search(text[max(0, found.start() - 60) : found.start()])
    }
    return [name for name in names if name not in unwanted]


def _name(token: str) -> str:
    if token.isalpha() and not token.endswith("file") and not _COINED.search(token):
        return ""
    is_code = token.startswith("`") and token.endswith(("`", "("))
    word = re.sub(r"(:\d+)+$", "", token.strip("`(").rstrip(".:")).removeprefix("./")
    stem, dot, suffix = word.rpartition(".")
    is_file = (dot and stem and suffix in _SUFFIXES) or _BUILD_FILE.fullmatch(word)
    if is_file or word.endswith("/") or (is_code and "/" in word):
        is_product = re.fullmatch(r"[A-Z][a-z]+\.js", word) and not is_code
        is_inside = _PATH.fullmatch(word) and not {"..", "."} & set(word.split("/"))
        return word if is_inside and not is_product else ""
    symbol = re.split(r"\.|::", word)[-1]
    is_marked = _COINED.search(symbol) or (is_code and (token[-1] == "(" or not symbol.islower()))
    is_plain = not re.search(r"[/~$@\\-]", word)
    return symbol if is_marked and is_plain and _SYMBOL.fullmatch(symbol) else ""
