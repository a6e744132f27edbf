"""Save a report as a run, set against the earlier ones and the other audits."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime
from itertools import count, islice
from pathlib import Path

from afterword.config.errors import InputError
from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.jobs.lasting_findings import offer
from afterword.pipeline.markdown import frontmatter
from afterword.pipeline.reports.findings import SEVERITIES, Report
from afterword.pipeline.reports.judging import Judge
from afterword.pipeline.reports.reading import with_ids
from afterword.pipeline.search.embedder import Vectors
from afterword.pipeline.search.records import Shelf
from afterword.pipeline.search.table import one_of
from afterword.pipeline.storage.files import Edit
from afterword.pipeline.storage.projects import Project
from afterword.pipeline.stores.findings import comparison, sessions, timeline, trends
from afterword.pipeline.stores.findings.correlation import Group, Member, correlate
from afterword.pipeline.stores.findings.keys import with_keys
from afterword.pipeline.stores.findings.sessions import Run
from afterword.pipeline.stores.findings.store import FindingsStore, open_store
from afterword.pipeline.text.decoding import decode, well_formed
from afterword.pipeline.text.digests import digest
from afterword.pipeline.text.secrets import redact
from afterword.pipeline.text.words import one_line, shorten
from afterword.pipeline.workspace import Workspace

DAY_IN_NAME = re.compile(r"(?<!\d)\d{4}-\d\d-\d\d(?!\d)")
_MOST_REFERENCES = 50


class SavedRun(Value):
    path: Path
    created: bool
    """False if this report had been saved before."""
    batch: str | None
    confirmation: list[str]
    prune_candidates: list[Path]
    warnings: list[str]
    offered: list[str]
    """The ids of memories that now wait in `review`."""


def today() -> date:
    return datetime.now().astimezone().date()


def skill_name(text: str) -> str:
    return re.sub(r"[\W_]+", "-", text.lower().removeprefix("skills/")).strip("-")[:60]


def save_run(
    workspace: Workspace, project: Project, report: Report, judge: Judge | None = None
) -> SavedRun:
    store = open_store(project.root)
    report = _completed(report, store)
    # The embedder and the model would hold up every other writer if the lock were held.
    while True:
        before, runs = store.paths(), store.runs()
        path, created = _place(store, report)
        others = [each for each in runs if each.path != path]
        saved = next((each for each in runs if each.path == path), None)
        run = saved or with_keys(
            as_run(path, report), others, store, lambda: workspace.index.embedder, judge
        )
        rivals = newest_of_each([other for other in others if other.skill != run.skill])
        groups = groups_of(workspace, project, [run, *rivals]) if rivals else []
        references = _references(run, groups)
        with workspace.journal.batch(
            project.key, f"saved a run of {run.skill}", store.root
        ) as batch:
            if store.paths() != before:
                continue
            if created:
                workspace.trust(project).claim_if_new(store.folder)
                content = _rendered(run, report, others, store, [text for text, _ in references])
                batch.apply([Edit(path, None, content)], f"saved {path.name}")
        break
    return SavedRun(
        path=path,
        created=created,
        batch=batch.id if batch.used else None,
        confirmation=_confirmation(run, others, store, [skill for _, skill in references], created),
        prune_candidates=store.surplus(
            sorted([*others, run], key=lambda each: each.order), today()
        ),
        warnings=report.warnings,
        offered=offer(workspace, project, run, others, groups) if created else [],
    )


def as_run(path: Path, report: Report) -> Run:
    findings = [
        f.model_copy(update={"id": re.sub(r"^([A-Z]+)(\d+)$", r"\1-\2", f.id)})
        for f in report.findings
    ]
    return Run(
        path,
        skill_name(report.skill),
        report.day or today(),
        report.scope,
        datetime.now(UTC),
        with_ids(findings, report.skill),
        report.metrics,
        report.source,
    )


def _rendered(
    run: Run, report: Report, others: Sequence[Run], store: FindingsStore, references: list[str]
) -> bytes:
    alone = ["None" if others else "None — first run"]
    lines = [
        *(f"Correlates with: {text}" for text in references or alone),
        f"Trend: {timeline.trend_of(run, others)}",
    ]
    return sessions.render(run, report, list(_trend_lines(run, others, store)), lines)


def newest_of_each(runs: Sequence[Run]) -> list[Run]:
    return sorted({run.skill: run for run in runs}.values(), key=lambda run: run.skill)


def groups_of(workspace: Workspace, project: Project, runs: Sequence[Run]) -> list[Group]:
    """The stored runs' vectors come from the index; those of a run not yet stored are made."""
    members = [
        Member(skill=run.skill, day=run.day, finding=f)
        for run in runs
        for f in run.open
        if not f.dismissed
    ]
    index = workspace.index
    if not index.embedder:
        return correlate(members, {})

    def stored(numbered: dict[int, Shelf], _: str | None) -> dict[str, Vectors]:
        wanted = f"part = 0 AND {one_of('shelf', numbered)}"
        return {r["id"]: r["vector"] for r in index.table.where(wanted, ["id", "vector"])}

    known = index.search(open_store(project.root, project.key).shelves(), stored)
    missing = {
        m.finding.key: f"{m.finding.title}. {m.finding.description}"
        for m in members
        if m.finding.key not in known
    }
    known |= zip(missing, index.embedder.embed(list(missing.values())), strict=True)
    return correlate(
        members,
        {
            at: known[m.finding.key]
            for at, m in enumerate(members)
            if index.embedder.can_read(m.finding.title)
        },
    )


def skill_of(file: Path) -> str:
    """From a name such as `security-2026-05-04.md` or `security-run2.md`."""
    return re.sub(r"(?i)[-_ ]?(run|v)?[-_ ]?\d+$", "", DAY_IN_NAME.sub("", file.stem).strip("-_ "))


def _completed(report: Report, store: FindingsStore) -> Report:
    if not (skill := skill_name(report.skill)):
        raise InputError("The report does not say which audit made it. Name it with --skill.")
    scope, system = (
        one_line(redact(well_formed(text)))
        for text in (report.scope, report.system or store.system)
    )
    known = {"skill": skill, "scope": scope, "system": system, "day": report.day or today()}
    return report.model_copy(
        update=known | {"component_count": report.component_count or store.component_count}
    )


def _place(store: FindingsStore, report: Report) -> tuple[Path, bool]:
    """The report's file, and whether it has yet to be written."""
    wanted = sessions.fingerprint(report)
    for path in store.paths():
        is_of_day = path.name.startswith(f"{report.day}-{report.skill}-")
        if (
            is_of_day
            and frontmatter.read(decode(path.read_bytes()).split("\n")).get("report") == wanted
        ):
            return path, False
    hashes = (
        digest(report.skill, report.scope, report.system, number or "", length=4)
        for number in count()
    )
    paths = (store.folder / f"{report.day}-{report.skill}-{each}.md" for each in hashes)
    return next(path for path in paths if not path.exists() and not path.is_symlink()), True


def _references(run: Run, groups: Sequence[Group]) -> list[tuple[str, str]]:
    """Each cross-reference's text and the other skill."""
    found = (
        (
            f"{mine.finding.id} ({shorten(mine.finding.title, 50)}) correlates with "
            f"{theirs.finding.id} "
            f"({shorten(theirs.finding.title, 50)}) from {theirs.skill} run on {theirs.day}",
            theirs.skill,
        )
        for group in groups
        for mine in group.members
        for theirs in group.members
        if mine.skill == run.skill != theirs.skill
    )
    return list(islice(found, _MOST_REFERENCES))


def _trend_lines(run: Run, others: Sequence[Run], store: FindingsStore) -> Iterator[str]:
    if not (earlier := timeline.comparable_before(run, others)):
        yield from ["Not comparable: earlier runs have another scope"] * (
            timeline.trend_of(run, others) == "Not comparable"
        )
        return
    compared = comparison.compare(earlier[-1], run, lambda: None)
    shared = list(trends.metric_deltas(earlier[-1], run))
    has_headline = any(each.metric.lower().endswith("violations") for each in shared)
    for each in (
        shared
        if has_headline
        else [compared.deltas[0].model_copy(update={"metric": "Violations"}), *shared]
    ):
        change = re.sub(r"^([↓↑]) \S+ \([−+](\d+%)\)$", r"\1 \2", each.delta)
        yield f"{each.metric}: {each.previous} → {each.current}" + (
            f" ({change})" if change != "—" else ""
        )
    listed = comparison.names(compared)
    yield from (f"{name}: {', '.join(listed[name]) or 'none'}" for name in ("New", "Resolved"))
    shown = earlier[-store.comparison_window :]
    plainest = min([*shown, run], key=lambda each: trends.stated_violations(each) is not None)
    yield "Earlier runs: " + ", ".join(
        f"{trends.headline(e, plainest):g} on {e.day}" for e in shown
    )


def _confirmation(
    run: Run, others: Sequence[Run], store: FindingsStore, skills: list[str], created: bool
) -> list[str]:
    tally = Counter(finding.severity for finding in run.open)
    severities = ", ".join(
        f"{tally[severity]} {severity}" for severity in SEVERITIES if tally[severity]
    )
    trend: str = timeline.trend_of(run, others)
    if earlier := timeline.comparable_before(run, others):
        trend += f" — {trends.reason(earlier[-1], run)} since {earlier[-1].day}"
    named = list(dict.fromkeys(skills))
    found = (
        f"{len(skills)} correlation{'s' * (len(skills) != 1)} found with previous "
        f"{', '.join(named)} run{'s' * (len(named) != 1)}"
    )
    return [
        f"Session {'saved' if created else 'already saved'}: {run.path.name}",
        f"Location: {store.folder.relative_to(store.root.resolve()).as_posix()}/",
        f"Findings: {len(run.open)}" + (f" ({severities})" if severities else ""),
        f"Trend: {trend}",
        f"Cross-references: {found if skills else 'none'}",
    ]
