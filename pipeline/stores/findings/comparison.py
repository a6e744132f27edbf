"""Set two runs against each other, and word the result."""

from collections.abc import Callable, Iterator
from datetime import date

from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.markdown import tables
from afterword.pipeline.markdown.escaping import inline
from afterword.pipeline.reports.findings import Finding
from afterword.pipeline.search.embedder import Embedder
from afterword.pipeline.stores.findings import trends
from afterword.pipeline.stores.findings.pairing import by_key, pair
from afterword.pipeline.stores.findings.sessions import Run
from afterword.pipeline.stores.findings.trends import Delta, Verdict

_MOST_TITLED = 30


class Pair(Value):
    previous: Finding
    current: Finding


class Comparison(Value):
    skill: str
    previous_date: date | None
    current_date: date
    verdict: Verdict
    overlap: list[str] = []
    """Where the scopes differ: the part that was compared."""
    deltas: list[Delta] = []
    pairs: list[Pair] = []
    """Every finding that is in both runs, whatever its status."""
    resolved: list[Finding] = []
    persistent: list[Finding] = []
    new: list[Finding] = []
    changed_severity: list[Pair] = []
    not_comparable: list[Finding] = []
    categories_appeared: list[str] = []
    categories_vanished: list[str] = []
    reason: str = ""
    """What decided the verdict."""
    baseline: str = ""
    """The name of the previous run's file, after its git ref if it came from one."""
    source: str = ""
    """The name of the current report's file."""
    unchecked: list[Finding] = []
    """Those of `not_comparable` that are of the current run."""
    failing: list[Finding] = []
    """With a threshold: those that fail it."""


def first(run: Run) -> Comparison:
    """All of a first run is new."""
    return Comparison(
        skill=run.skill,
        previous_date=None,
        current_date=run.day,
        verdict="New baseline",
        new=run.open,
        source=run.source,
    )


def compare(previous: Run, current: Run, embedder: Callable[[], Embedder | None]) -> Comparison:
    """Runs that were paired when the later one was saved need no embedder."""
    verdict = trends.verdict(previous, current)
    places = trends.overlap(previous, current) if verdict == "Not comparable" else []

    def split(run: Run) -> tuple[list[Finding], list[Finding]]:
        inside = [verdict != "Not comparable" or trends.lies_in(f, places) for f in run.findings]
        marked = list(zip(run.findings, inside, strict=True))
        return [f for f, within in marked if within], [
            f for f, within in marked if not within and f.is_open
        ]

    (before, apart_before), (after, apart_after) = split(previous), split(current)
    is_settled = current.follows == previous.path.name
    paired = by_key(before, after) if is_settled else pair(before, after, embedder())
    for new, old in paired.items():  # For runs written by hand, whose keys do not carry over.
        after[new] = after[new].model_copy(
            update={"dismissed": after[new].dismissed or before[old].dismissed}
        )
    was = {new: before[old] for new, old in paired.items()}
    pairs = [Pair(previous=was[at], current=after[at]) for at in was]
    lasting = [each for each in pairs if each.previous.is_open and each.current.is_open]
    taken = set(paired.values())
    kinds = [
        {finding.category for finding in side if finding.is_open} - {""} for side in (before, after)
    ]
    return Comparison(
        skill=current.skill,
        previous_date=previous.day,
        current_date=current.day,
        verdict=verdict,
        overlap=places,
        deltas=[] if verdict == "Not comparable" else list(trends.deltas(previous, current)),
        pairs=pairs,
        resolved=[f for at, f in enumerate(before) if f.is_open and at not in taken]
        + [f for at, f in enumerate(after) if not f.is_open and (at not in was or was[at].is_open)],
        persistent=[each.current for each in lasting],
        new=[
            f for at, f in enumerate(after) if f.is_open and (at not in was or not was[at].is_open)
        ],
        changed_severity=[
            each for each in lasting if each.previous.severity != each.current.severity
        ],
        not_comparable=apart_before + apart_after,
        categories_appeared=sorted(kinds[1] - kinds[0]),
        categories_vanished=sorted(kinds[0] - kinds[1]),
        reason=trends.reason(previous, current),
        baseline=previous.path.name,
        source=current.source,
        unchecked=apart_after,
    )


def names(comparison: Comparison) -> dict[str, list[str]]:
    """The findings of each class, as the report lists them."""
    former = {each.current.id: each.previous.id for each in comparison.pairs}

    def named(finding: Finding) -> str:
        was = former.get(finding.id, finding.id)
        return (
            finding.id
            + (f" (was {was})" if was != finding.id else "")
            + (" (dismissed)" if finding.dismissed else "")
        )

    def resolved(finding: Finding) -> str:
        if finding.is_open:
            return f"{finding.id} of {comparison.previous_date}"
        return f"{named(finding)} ({'fixed' if finding.id in former else 'fixed on arrival'})"

    return {
        "Resolved": list(map(resolved, comparison.resolved)),
        "Persistent": list(map(named, comparison.persistent)),
        "New": list(map(named, comparison.new)),
        "Changed severity": [
            f"{p.current.id} ({p.previous.severity} → {p.current.severity})"
            for p in comparison.changed_severity
        ],
        "Not comparable": [finding.id for finding in comparison.not_comparable],
    }


def _titled(comparison: Comparison) -> Iterator[str]:
    classes = {
        "New": comparison.new,
        "Resolved": comparison.resolved,
        "Persistent": comparison.persistent,
    }
    for name, findings in classes.items():
        yield from ("", f"**{name}**") if findings else ()
        for each in sorted(findings, key=lambda finding: finding.rank)[:_MOST_TITLED]:
            place = f" ({each.location})" if each.location and each.subject else ""
            yield f"- {each.id} [{each.severity}] — {inline(each.title + place)}"
        yield from [f"- And {len(findings) - _MOST_TITLED} more."] * (len(findings) > _MOST_TITLED)


def as_markdown(comparison: Comparison) -> Iterator[str]:
    yield from (f"## Comparison: {inline(comparison.skill)}", "")
    if comparison.previous_date is None:
        yield f"New baseline: {comparison.current_date} is the first run."
        return
    days = (comparison.current_date - comparison.previous_date).days
    yield f"**Period:** {comparison.previous_date} → {comparison.current_date} ({days} days)"
    if comparison.overlap:
        yield f"**Scope overlap:** {inline(', '.join(comparison.overlap))}"
    if comparison.deltas:
        rows = (delta.model_dump().values() for delta in comparison.deltas)
        yield from ("", "### Metric deltas")
        yield from tables.written(("Metric", "Previous", "Current", "Delta"), rows)
    for change, kinds in (
        ("appeared", comparison.categories_appeared),
        ("vanished", comparison.categories_vanished),
    ):
        yield from ("", f"Categories that {change}: {inline(', '.join(kinds))}") if kinds else ()
    classes = ((name, len(ids), ", ".join(ids) or "—") for name, ids in names(comparison).items())
    yield from ("", "### Finding status", *tables.written(("Status", "Count", "Findings"), classes))
    yield from _titled(comparison)
    still_open = (f for f in (*comparison.persistent, *comparison.new) if not f.dismissed)
    critical = sum(f.severity == "Critical" for f in still_open)
    counts = (
        f"{len(comparison.resolved)} resolved, {len(comparison.new)} new, {critical} "
        "Critical still open"
    )
    cause = "" if comparison.reason.startswith("violations") else f"{comparison.reason}; "
    yield from ("", "### Interpretation", f"{comparison.verdict}: {cause}{counts}.")
