"""How likely it is that two findings in other words are one. `training/reports.py` fits that."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from afterword.pipeline.fitted.models import weighed
from afterword.pipeline.reports import likeness, vocabulary
from afterword.pipeline.reports.findings import Finding
from afterword.pipeline.search.embedder import Embedder, Vectors
from afterword.pipeline.text import words

_CANDIDATES = 5
_KEEPS_NAMES = 0.5
_STRANGERS, _RELATED = 0.12, 0.16
"""Likeness, from 0 to 1."""
_MIXED = {"text": 0.35, "prose": 0.2, "meaning": 0.3, "title": 0.1, "code": 0.05}
_REFERRED_TO = 20.0
"""In log-odds. A pair that the later report makes itself outweighs any likeness."""
_COUNT = re.compile(
    r"(?i)(?<![\w#.-])(v?\d+(\.\w+){2}[\w.+~-]*|\d[\d,.–-]*%?"
    r"|one|two|three|four|five|six|seven|eight|nine|ten)(?![\w-])"
)
_LINE_NUMBERS = re.compile(r"(?<=\w)[:#]L?\d+([-–:,]\s?\d+)*")
_CODE = re.compile(r"`[^`]*`|(?<![\w./-])[\w./-]+\.[a-z]{1,4}:\d+")
_ADVISORY = re.compile(r"\b(?:CVE-\d+-\d+|GHSA(?:-\w{4}){3}|RUSTSEC-\d+-\d+)")
_FORMERLY = re.compile(
    r"\b(?i:was|formerly|previously|old|prior|earlier):? \W?(#?\d+|[A-Z][\w-]*\d)(?=\W?[:,)]|$)"
)
_NUMBERED = re.compile(r"(?:[#№]|Nº ?|\b([^\W\d]{4,}) )(\d{1,3})\b(?![.,]\d)")


class Edge(NamedTuple):
    old: int
    new: int
    odds: float


def without_lines(text: str) -> str:
    return _LINE_NUMBERS.sub("", text)


def wording(text: str) -> str:
    """Without counts, versions and markup."""
    return words.one_line(re.sub(r"[`*]", "", _COUNT.sub("", without_lines(text))))


def weighed_edges(
    previous: Sequence[Finding],
    current: Sequence[Finding],
    paired: Mapping[int, int],
    embedder: Embedder | None,
) -> list[Edge]:
    edges = []
    for old, new, model, given in cases(previous, current, paired, embedder):
        # In a series that keeps its names, the fix may take the place of the description.
        is_its_fix = given["name_kept"] >= _KEEPS_NAMES and given["now_fixed"]
        is_said = is_its_fix or _refers_to(current[new], previous[old])
        edges.append(Edge(old, new, weighed(model, given) + _REFERRED_TO * bool(is_said)))
    return edges


def cases(
    previous: Sequence[Finding],
    current: Sequence[Finding],
    paired: Mapping[int, int],
    embedder: Embedder | None,
) -> Iterator[tuple[int, int, str, dict[str, float]]]:
    """The pairs worth weighing, each with its model and signs. A scanner's results have none."""
    taken = set(paired.values())
    olds = [at for at, each in enumerate(previous) if at not in taken and not each.rule]
    news = [at for at, each in enumerate(current) if at not in paired and not each.rule]
    if not olds or not news:
        return
    before, after = [previous[at] for at in olds], [current[at] for at in news]
    views = _views([*before, *after], embedder)
    model = "pair" if "meaning" in views else "pair by words"
    scores = np.zeros((len(news), len(olds)), np.float32)
    for name, view in views.items():
        scores += (
            _MIXED[name]
            / sum(map(_MIXED.__getitem__, views))
            * view[len(olds) :]
            @ view[: len(olds)].T
        )
    named = {name: at for at, each in enumerate(before) for name in _names(each)}
    linked = [{named[n] for n in _names(f) | _mentions(f) if n in named} for f in after]
    agreed = [
        scores[new].argmax() in each and scores[new].max() >= _RELATED
        for new, each in enumerate(linked)
        if each
    ]
    agreed += [previous[old].id == current[new].id for new, old in paired.items()]
    keeps_names = sum(agreed) / (len(agreed) + 2)
    for new, later in enumerate(after):
        nearest = [
            n
            for n in (-scores[new]).argsort()[:_CANDIDATES].tolist()
            if scores[new, n] >= _RELATED / 2
        ]
        for old in sorted({*nearest, *linked[new]}):
            if not _are_apart(before[old], later):
                found = _signs(before[old], later, keeps_names)
                # A shared name needs no like words, which must not teach that none do.
                is_linked = found["same_id"] or found["mentioned"]
                found |= {
                    n: v[old] @ v[len(olds) + new] * (not is_linked) for n, v in views.items()
                }
                found |= {
                    "linked": is_linked,
                    "lead_for_new": _lead(scores[new], old),
                    "lead_for_old": _lead(scores[:, old], new),
                    "moved": abs(olds[old] / len(previous) - news[new] / len(current)),
                }
                yield olds[old], news[new], model, {k: float(v) for k, v in found.items()}


def _views(findings: Sequence[Finding], embedder: Embedder | None) -> dict[str, Vectors]:
    """The code that two findings name is kept apart, since two faults may share it all."""
    placed = [f"{each.text} {each.subject}" for each in findings]
    texts = [wording(_CODE.sub(" ", each.text)) or each.title for each in findings]
    titles = [wording(each.title) for each in findings]
    views = {
        "title": likeness.unit_vectors(titles, likeness.fragments),
        "text": likeness.unit_vectors([*map(wording, placed)], likeness.fragments),
        "prose": likeness.unit_vectors(texts, likeness.fragments),
        "code": likeness.unit_vectors(placed, likeness.code_names),
    }
    if embedder and sum(map(embedder.can_read, texts)) > len(texts) / 2:
        views["meaning"] = embedder.embed([text[:500] for text in texts])
    return views


def _lead(scores: Vectors, at: int) -> float:
    """Over the nearest rival, or over what two strangers score if there is none."""
    rival = max(scores[:at].max(initial=_STRANGERS), scores[at + 1 :].max(initial=_STRANGERS))
    return float(np.clip(scores[at] - rival, -0.15, 0.15))


def _signs(old: Finding, new: Finding, keeps_names: float) -> dict[str, float]:
    is_named = bool(old.listed_as) and _bare(old.listed_as) == _bare(new.listed_as)
    is_number = old.listed_as.startswith("#")
    return {
        "same_id": is_named and not is_number,
        "same_number": is_named and is_number,
        "name_kept": bool(_names(old) & _names(new)) * keeps_names,
        "name_changed": bool(old.listed_as and new.listed_as and not is_named) * keeps_names,
        "mentioned": bool(_names(old) & _mentions(new)),
        "now_fixed": old.is_open and not new.is_open,
        "named_as_fixed": is_named and not new.is_open,
        "was_fixed": not old.is_open and new.is_open,
        "severities": abs(old.rank - new.rank) * (old.rated and new.rated),
        "same_place": bool(_places(old) & _places(new)),
        "same_category": bool(old.category) and old.category == new.category,
    }


def _bare(name: str) -> str:
    """`F-01` and `F1` are one name."""
    return re.sub(r"[-_#]|(?<!\d)0+(?=\d)", "", name.upper())


def _names(finding: Finding) -> set[str]:
    return {_bare(finding.listed_as or finding.id)}


def _mentions(finding: Finding) -> set[str]:
    """Of other findings, as in "see F-2", "#3" or "finding 3"."""
    opening = finding.text[:300]
    numbers = [
        n for word, n in _NUMBERED.findall(opening) if not word or vocabulary.names_findings(word)
    ]
    return set(map(_bare, [*vocabulary.ids_in(opening), *numbers, *_FORMERLY.findall(opening)]))


def _refers_to(new: Finding, old: Finding) -> bool:
    """Outright: it says what it was called, or is a name with a status and no more."""
    former = [name for name in _FORMERLY.findall(new.text[:300]) if not name.isdigit()]
    return not _names(old).isdisjoint(map(_bare, [*former, *[new.listed_as] * new.is_bare]))


def _places(finding: Finding) -> set[str]:
    parts = re.split(r"[,;()]", without_lines(finding.subject).lower())
    return {part.strip() for part in parts if part.strip()}


def _are_apart(old: Finding, new: Finding) -> bool:
    """Another advisory, or the same sentence about another thing: "Button is slow", "Modal…"."""
    advisories = [set(_ADVISORY.findall(f"{f.id} {f.category} {f.text}")) for f in (old, new)]
    if all(advisories) and not advisories[0] & advisories[1]:
        return True
    one, other = (
        re.sub(r"\b(Several|Some|Many|Most|All|The|An?)\b", "", wording(each.title)).split()
        for each in (old, new)
    )
    differing = [(a, b) for a, b in zip(one, other, strict=False) if a.lower() != b.lower()]
    if len(one) != len(other) or len(differing) > 1:
        return False
    if not differing:
        here, there = ([set(words.words(p)) for p in _places(each)] for each in (old, new))
        return bool(here and there) and not any(a <= b or b <= a for a in here for b in there)
    is_quoted = all(f"`{w}`" in f.title for w, f in zip(differing[0], (old, new), strict=True))
    return len(one) > 2 and (
        is_quoted or all(w[0].isupper() or words.names(w) for w in differing[0])
    )
