"""Group the open findings of different audits under the subjects that they share."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Literal

from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.markdown.escaping import inline, label
from afterword.pipeline.reports.findings import Finding
from afterword.pipeline.search.embedder import Vectors
from afterword.pipeline.text import words

_ALIKE = {"declared": -1.0, "exact": 0.42, "phrase": 0.35, "name": 0.2, "word": 0.3}
"""For each way of naming a subject, strongest first: how alike two findings must be besides."""
_GENERIC = words.stems(
    """token component issue problem finding value file code system design missing lack use exist
    hardcoded raw new no not none only one two three several many test error name default tier
    semantic primitive colour color style css src json js ts tsx py md module var px app page"""
)
_EXACT = re.compile(
    r"#[0-9a-fA-F]{6}\b|CVE-\d+-\d+|(?<![\w/.])(?:--)?[A-Za-z][A-Za-z0-9]+(?:[-._][A-Za-z][A-Za-z0-9]*)+(?![\w/])"
)
_ADVISORY = re.compile(r"\b(?:GHSA(?:-\w{4}){3}|(?:CVE|PYSEC|RUSTSEC|GO)-\d{4}-\d+)")
_PACKAGE = re.compile(r"\b[Pp]ackage(?:: | ')(@?[^\s@',;]+)")
_OPENING = 220
_HEADINGS = {
    "confirmed": "Confirmed systemic issues (4+ skills)",
    "probable": "Probable correlations (3 skills)",
    "possible": "Possible correlations (2 skills)",
}


class Member(Value):
    skill: str
    day: date
    finding: Finding


class Group(Value):
    subject: str
    level: Literal["confirmed", "probable", "possible"]
    members: list[Member]


class Correlation(Value):
    skills: list[str]
    first_date: date
    last_date: date
    groups: list[Group]


def correlate(members: Sequence[Member], vectors: Mapping[int, Vectors]) -> list[Group]:
    """`vectors` is by place in `members`. A finding joins one group, by its strongest subject."""
    groups, taken = _of_scanners(members)
    naming: dict[tuple[str, ...], dict[int, str]] = defaultdict(dict)
    wording: dict[tuple[str, ...], str] = {}
    for at, member in enumerate(members):
        # A scanner's message is a template, so its words say nothing of what is affected.
        for way, text in () if member.finding.rule else _subjects(member.finding):
            stems = tuple(words.stem(word) for word in words.words(text))
            if set(stems) - _GENERIC:
                naming[stems].setdefault(at, way)
                wording.setdefault(stems, text)
    ranks = list(_ALIKE)

    def skills(places: Iterable[int]) -> int:
        return len({members[at].skill for at in places})

    def alike(one: int, other: int) -> float:
        return float(vectors[one] @ vectors[other]) if one in vectors and other in vectors else 0.4

    titles = [words.stems(f"{m.finding.title} {m.finding.subject}") for m in members]

    def titled(stems: tuple[str, ...]) -> int:
        """How many findings are about it, and do not merely mention it."""
        return sum(titles[at].issuperset(stems) for at in naming[stems])

    def strength(stems: tuple[str, ...]) -> tuple[object, ...]:
        return (
            min(map(ranks.index, naming[stems].values())),
            -skills(naming[stems]),
            -titled(stems),
            stems,
        )

    shared = [stems for stems, named in naming.items() if skills(named) > 1]
    shared = sorted(
        (s for s in shared if titled(s) or "phrase" in naming[s].values()), key=strength
    )
    for stems in shared:
        named = {at: way for at, way in naming[stems].items() if at not in taken}
        needed = _ALIKE[min(named.values(), key=ranks.index)] if named else 1
        kept = [
            a
            for a in named
            if any(members[a].skill != members[b].skill and alike(a, b) >= needed for b in named)
        ]
        if kept:
            taken.update(kept)
            groups.append(_group(wording[stems], [members[at] for at in kept]))
    return sorted(
        groups, key=lambda g: (list(_HEADINGS).index(g.level), g.members[0].finding.rank, g.subject)
    )


def _group(subject: str, members: Sequence[Member]) -> Group:
    count = len({member.skill for member in members})
    return Group(
        subject=subject,
        level="confirmed" if count >= 4 else "probable" if count == 3 else "possible",
        members=sorted(members, key=lambda m: (m.finding.rank, m.skill)),
    )


def _of_scanners(members: Sequence[Member]) -> tuple[list[Group], set[int]]:
    """The groups that have a scanner's finding in them, and the places of their members."""
    naming = defaultdict(list)
    for at, member in enumerate(members):
        for anchor in _anchors(member.finding):
            naming[anchor].append(at)

    def skills(places: Iterable[int]) -> int:
        return len({members[at].skill for at in places})

    groups, taken = [], set[int]()
    for anchor in sorted(naming, key=lambda a: (-skills(naming[a]), -len(naming[a]), a)):
        free = [at for at in naming[anchor] if at not in taken]
        if skills(free) > 1 and any(members[at].finding.rule for at in free):
            taken.update(free)
            groups.append(_group(anchor, [members[at] for at in free]))
    return groups, taken


def _anchors(finding: Finding) -> set[str]:
    """The advisories, packages and lines of code that it is about, each in one spelling."""
    text = f"{finding.rule} {finding.title} {finding.description}"
    advisories = set(_ADVISORY.findall(text))
    place = {str(at)} if (at := finding.location) and at.line else set()
    if not finding.rule:
        named = [finding.subject.strip("`"), *re.findall(r"`([^`]+)`", finding.title)]
        return {*advisories, *place, *named} - {""}
    if _ADVISORY.search(finding.rule) or _PACKAGE.match(finding.description):
        # Not its place: some scanners put every advisory on the lock file's first line.
        return {*advisories, *_PACKAGE.findall(finding.description)}
    return place


def _subjects(finding: Finding) -> Iterator[tuple[str, str]]:
    """Each thing that the finding names, strongest first."""
    path = PurePosixPath(re.sub(r"[:#(].*", "", finding.subject).strip())
    is_file = "/" in finding.subject or bool(
        re.fullmatch(r"\.(py|[jt]sx?|s?css|go|rs|java|c(pp)?|rb|md|json|ya?ml)", path.suffix)
    )
    if finding.subject and not is_file:
        yield "declared", re.sub(r"(?i) (component|page|module|area|team)s?$", "", finding.subject)
    opening = f"{finding.title}. {finding.description[:_OPENING]}"
    opening = re.sub(
        r"(?<!\S)\S*/\S*|(?<![\w.-])[\w.-]+\.(css|json|[jt]sx?|py|md|go)\b\S*", " ", opening
    )  # A file is weak evidence.
    for name in _EXACT.findall(opening):
        if name[0] in "#-" or re.search(r"[._\d]", name) or f"`{name}" in opening:
            yield "exact", name
    for clause in re.split(r"[,.;:()]\s", opening):
        for one, other in pairwise(re.findall(r"[^\W\d_]+", clause)):
            if (
                not {one.lower(), other.lower()} & words.STOP_WORDS
                and not words.stems(f"{one} {other}") & _GENERIC
            ):
                yield "phrase", f"{one} {other}".lower()
    title = re.sub(r"(?<!\S)\S*/\S*", " ", finding.title)
    yield from (
        ("name", name)
        for name in re.findall(r"(?<=[a-z] )[A-Z][a-z]\w+|\b[A-Z][a-z]+[A-Z]\w+", title)
    )
    yield from (
        ("word", w) for w in re.findall(r"[^\W\d_]{3,}", title) if w.lower() not in words.STOP_WORDS
    )
    yield from (("word", name) for name in [path.name.partition(".")[0]] if is_file and name)


def as_markdown(correlation: Correlation) -> Iterator[str]:
    yield from ("## Cross-skill correlation report", "")
    yield (
        f"**Sessions analysed:** {len(correlation.skills)} "
        f"({inline(', '.join(correlation.skills))})"
    )
    yield f"**Date range:** {correlation.first_date} to {correlation.last_date}"
    for level, heading in _HEADINGS.items():
        groups = [group for group in correlation.groups if group.level == level]
        yield from ("", f"### {heading}") if groups else ()
        for group in groups:
            yield from ("", f"**{label(group.subject)}**")
            yield from (
                f"- {m.skill}: {inline(m.finding.title)} ({m.finding.id}, {m.finding.severity})"
                for m in group.members
            )
            if level == "confirmed":
                count, worst = (
                    len({member.skill for member in group.members}),
                    group.members[0].finding.severity,
                )
                yield (
                    f"- Impact: {len(group.members)} open findings in {count} audits, the "
                    f"worst {worst}."
                )
    yield from (
        () if correlation.groups else ("", "No findings of different audits share a subject.")
    )
