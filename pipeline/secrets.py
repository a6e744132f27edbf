"""Find and redact credentials (S13)."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

REDACTED = "[REDACTED]"

_START = r"(?<![A-Za-z0-9])"
_TOKEN = r"[A-Za-z0-9_\-.~+/=]"
_CREDENTIAL_WORDS = {"key", "apikey", "token", "secret", "password", "passwd", "passphrase"}
_CREDENTIAL_LABEL = re.compile(
    r"(?i)(?<![a-z])(api_?key|key|token|secret|password|credential)s?(?![a-z])[^\n.,;]{0,20}$"
)
_HASH_LABEL = re.compile(
    r"(?i)(?<![a-z])(hash|commit|sha-?\d*|md5|digest|checksum|etag|revision)(?![a-z])[^\n]{0,20}$"
)
_PLACEHOLDER = re.compile(
    r"(?i)^[$%<{\[(]|^(x+|\*+|\.+)$|x{6}|\.\.\.|…|redacted|placeholder|change-?me|^your[-_]|[-_]here$"
)
_PATH = re.compile(r"^(~|\.{1,2})?/[\w.@-]+(/|$)|^[A-Za-z]:\\|^[a-z_.-]+(/[\w.-]+)+\.\w{2,5}$")
_CODE = re.compile(r"^[A-Z]+(_[A-Z0-9]+)+$|^[A-Za-z_]+(\.[A-Za-z_]+)+$|^[A-Za-z_][\w.]*[(\[]")
_WORD_PARTS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


def _entropy(text: str) -> float:
    shares = (count / len(text) for count in Counter(text).values())
    return -sum(share * math.log2(share) for share in shares)


def _made_of_words(text: str) -> bool:
    parts = _WORD_PARTS.findall(text)
    words = [part for part in parts if len(part) >= 3 and re.search(r"(?i)[aeiouy]", part)]
    return len(words) >= 2 and sum(map(len, words)) >= 0.75 * sum(map(len, parts))


def _prefixed_token(match: re.Match[str]) -> bool:
    tail = match["tail"]
    hyphenated_words = re.fullmatch(
        r"[A-Za-z][a-z]{0,13}([-_]([A-Za-z][a-z]{0,13}|\d{1,4}))+\.?", tail
    )
    return _entropy(tail) >= 3.0 and not hyphenated_words


def _real_value(value: str) -> bool:
    harmless = _PLACEHOLDER.search(value) or _PATH.match(value) or _CODE.match(value)
    return not harmless and not re.fullmatch(r"[\d._]+", value)


def _assignment(match: re.Match[str]) -> bool:
    words = [part.lower() for part in _WORD_PARTS.findall(match["name"])]
    named = _CREDENTIAL_WORDS.intersection(words) or (words and words[-1].endswith("password"))
    if not named or not _real_value(match["secret"]):
        return False
    # After a colon this may be prose ("the key: consistency"), so the value must look made up.
    return match["sign"] == "=" or _looks_generated(match["secret"])


def _looks_generated(value: str) -> bool:
    return bool(re.search(r"\d", value) and re.search(r"[A-Za-z]", value)) and _real_value(value)


def _hex_run(match: re.Match[str]) -> bool:
    run, before = match["secret"], match.string[max(0, match.start() - 40) : match.start()]
    if _entropy(run) < 3.0:
        return False
    credential, digest = _CREDENTIAL_LABEL.search(before), _HASH_LABEL.search(before)
    if credential and (not digest or credential.start() > digest.start()):
        return True
    return not digest and len(run) not in (40, 64)


def _base64_run(match: re.Match[str]) -> bool:
    run = match["secret"]
    mixed = all(re.search(kind, run) for kind in ("[a-z]", "[A-Z]", "[0-9]"))
    if not mixed or _entropy(run) < 4.0 or _made_of_words(run):
        return False
    segments = re.split(r"[/_-]", run)
    is_path = len(segments) > 2 and all(
        re.fullmatch(r"[a-z0-9]*|[A-Z0-9]*|[A-Z][a-z0-9]*", part) or _made_of_words(part)
        for part in segments
    )
    return not is_path


def _always(_: re.Match[str]) -> bool:
    return True


class _Rule(NamedTuple):
    hints: str
    """Lower-case texts of which a match has one. Looking for them is far quicker than searching."""
    pattern: str
    confirms: Callable[[re.Match[str]], bool]


_RULES = (
    _Rule(
        "-----begin",
        r"(?s)(?P<secret>-----BEGIN [A-Z ]{0,40}PRIVATE KEY[A-Z ]{0,40}-----"
        r".*?(-----END [A-Z ]*-----|\Z))",
        _always,
    ),
    _Rule(
        "sk- k_live_ k_test_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xox hf_ npm_ aiza",
        rf"{_START}(?P<secret>(sk-|[sr]k_(live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-"
        r"|hf_|npm_(?=[A-Za-z0-9]{30})|AIza)(?P<tail>[\w\-]{16,}))",
        _prefixed_token,
    ),
    _Rule(
        "bearer", rf"{_START}(?i:bearer) +(?P<secret>(?P<tail>{_TOKEN}{{16,}}))", _prefixed_token
    ),
    _Rule("akia asia", rf"{_START}(?P<secret>A[KS]IA[A-Z0-9]{{16,}})", _always),
    _Rule("eyj", r"(?<![\w-])(?P<secret>eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})", _always),
    _Rule(
        "://",
        r"://[^\s:/@]{0,64}:(?P<secret>[^\s/@]{4,256})@",
        lambda match: _real_value(match["secret"]),
    ),
    _Rule(
        "key token secret pass",
        # A lookahead, so that a harmless `env=` does not swallow a `TOKEN=` inside its value.
        r"(?<![\w.-])(?P<name>[\w.-]{3,80}+)[\"'`*]{0,2} ?(?P<sign>[=:]) ?[\"'`]?"
        r"(?=(?P<secret>[^\s\"'`,;=][^\s\"'`,;]{7,511}))",
        _assignment,
    ),
    _Rule(
        "password passphrase",
        r"(?i)\bpass(word|phrase)\b[^\n.]{0,30}? is:? [\"'`]?(?P<secret>[^\s\"'`,;]{8,})",
        lambda match: _looks_generated(match["secret"]),
    ),
    _Rule("", rf"{_START}(?P<secret>[0-9a-fA-F]{{32,}})(?![A-Za-z0-9])", _hex_run),
    _Rule("", r"(?P<secret>[A-Za-z0-9+/_-]{32,}={0,2})", _base64_run),
)


def _spans(text: str) -> Iterator[tuple[int, int]]:
    lowered = text.lower()
    has_long_run = max(map(len, text.split()), default=0) >= 32
    for hints, pattern, confirms in _RULES:
        if any(hint in lowered for hint in hints.split()) if hints else has_long_run:
            yield from (m.span("secret") for m in re.finditer(pattern, text) if confirms(m))


def has_secret(text: str) -> bool:
    return next(_spans(text), None) is not None


def redact(text: str) -> str:
    """Replace each credential with a marker. The number of lines stays the same."""
    pieces, done = [], 0
    for start, end in sorted(_spans(text)):
        if start >= done:
            pieces += [text[done:start], REDACTED]
        pieces.append("\n" * text.count("\n", max(start, done), end))
        done = max(done, end)
    return "".join(pieces) + text[done:]
