"""Save a report as a run, set against the earlier ones and the other audits."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime
from itertools import count, islice
from pathlib import Path

from afterword.config.errors import InputError
from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.markdown import frontmatter
from afterword.pipeline.reports.findings import SEVERITIES, Finding, Report
from afterword.pipeline.reports.reading import with_ids
from afterword.pipeline.search.embedder import Embedder, Vectors
from afterword.pipeline.search.records import Shelf
from afterword.pipeline.search.table import one_of
from afterword.pipeline.storage.files import Edit
from afterword.pipeline.storage.projects import Project
from afterword.pipeline.stores.findings import comparison, sessions, timeline, trends
from afterword.pipeline.stores.findings.correlation import Group, Member, correlate
from afterword.pipeline.stores.findings.pairing import pair
from afterword.pipeline.stores.findings.sessions import Run
from afterword.pipeline.stores.findings.store import FindingsStore, open_store
from afterword.pipeline.text.decoding import decode, well_formed
from afterword.pipeline.text.digests import digest
from afterword.pipeline.text.secrets import redact
from afterword.pipeline.text.words import one_line, shorten
from afterword.pipeline.workspace import Workspace

_MOST_REFERENCES = 50


class SavedRun(Value):
    path: Path
    created: bool
    """False if this report had been saved before."""
    batch: str | None
    confirmation: list[str]
    prune_candidates: list[Path]
    warnings: list[str]


def today() -> date:
    return datetime.now().astimezone().date()


def skill_name(text: str) -> str:
    return re.sub(r"[\W_]+", "-", text.lower().removeprefix("skills/")).strip("-")[:60]


def save_run(workspace: Workspace, project: Project, report: Report) -> SavedRun:
    store = open_store(project.root)
    report = _completed(report, store)
    with workspace.journal.locked():
        if not store.paths():  # A first run is compared with nothing.
            return _save(workspace, project, store, report, None)
    # Loading it, or downloading it, would hold up every other writer if the lock were held.
    return _save(workspace, project, store, report, workspace.index.embedder)


def _save(
    workspace: Workspace,
    project: Project,
    store: FindingsStore,
    report: Report,
    embedder: Embedder | None,
) -> SavedRun:
    findings = [
        f.model_copy(update={"id": re.sub(r"^([A-Z]+)(\d+)$", r"\1-\2", f.id)})
        for f in report.findings
    ]
    with workspace.journal.batch(
        project.key, f"saved a run of {report.skill}", store.root
    ) as batch:
        runs = store.runs()
        path, created = _place(store, report)
        run = Run(
            path,
            report.skill,
            report.day or today(),
            report.scope,
            datetime.now(UTC),
            with_ids(findings, report.skill),
            report.metrics,
            report.source,
        )
        run = (
            _with_keys(run, runs, store, embedder)
            if created
            else next((r for r in runs if r.path == path), run)
        )
        others = [each for each in runs if each.path != path]
        references = _references(workspace, project, run, others)
        trend = timeline.trend_of(run, others)
        if created:
            alone = ["None — first run" if not others else "None"]
            lines = [
                *(f"Correlates with: {text}" for text in [t for t, _ in references] or alone),
                f"Trend: {trend}",
            ]
            content = sessions.render(
                run, report, list(_trend_lines(run, others, store, embedder)), lines
            )
            workspace.trust(project).claim_if_new(store.folder)
            batch.apply([Edit(path, None, content)], f"saved {path.name}")
    return SavedRun(
        path=path,
        created=created,
        batch=batch.id if batch.used else None,
        confirmation=_confirmation(run, others, store, [skill for _, skill in references], created),
        prune_candidates=store.surplus(
            sorted([*others, run], key=lambda each: each.order), today()
        ),
        warnings=report.warnings,
    )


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


def _with_keys(
    run: Run, runs: Sequence[Run], store: FindingsStore, embedder: Embedder | None
) -> Run:
    """A finding keeps its key, and so its age. A dismissed one does even after runs without it."""
    earlier = [other for other in runs if other.skill == run.skill and other.order < run.order]
    elsewhere = {f.key for other in runs if other.skill != run.skill for f in other.findings}
    keys: dict[int, Finding] = {}
    pools = [each.findings for each in [*timeline.comparable_before(run, runs)[-1:], *earlier[-1:]]]
    for pool in [*pools, [f for f in store.dismissed() if f.key not in elsewhere]]:
        used = {finding.key for finding in keys.values()}
        old, left = (
            [f for f in pool if f.key not in used],
            [at for at in range(len(run.findings)) if at not in keys],
        )
        keys |= {
            left[new]: old[at]
            for new, at in pair(old, [run.findings[n] for n in left], embedder).items()
        }
    findings = [
        finding.model_copy(
            update={
                "key": keys[at].key
                if at in keys
                else sessions.new_key(run.day, run.path.name, finding.id, finding.title),
                "dismissed": keys[at].dismissed if at in keys else None,
            }
        )
        for at, finding in enumerate(run.findings)
    ]
    return replace(run, findings=findings)


def _references(
    workspace: Workspace, project: Project, run: Run, others: Sequence[Run]
) -> list[tuple[str, str]]:
    """Each cross-reference's text and the other skill."""
    rivals = newest_of_each([other for other in others if other.skill != run.skill])
    found = (
        (
            f"{mine.finding.id} ({shorten(mine.finding.title, 50)}) correlates with "
            f"{theirs.finding.id} "
            f"({shorten(theirs.finding.title, 50)}) from {theirs.skill} run on {theirs.day}",
            theirs.skill,
        )
        for group in (groups_of(workspace, project, [run, *rivals]) if rivals else [])
        for mine in group.members
        for theirs in group.members
        if mine.skill == run.skill != theirs.skill
    )
    return list(islice(found, _MOST_REFERENCES))


def _trend_lines(
    run: Run, others: Sequence[Run], store: FindingsStore, embedder: Embedder | None
) -> Iterator[str]:
    if not (earlier := timeline.comparable_before(run, others)):
        yield from ["Not comparable: earlier runs have another scope"] * (
            timeline.trend_of(run, others) == "Not comparable"
        )
        return
    compared = comparison.compare(earlier[-1], run, embedder)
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
    yield "Earlier runs: " + ", ".join(
        f"{trends.headline(each):g} on {each.day}" for each in earlier[-store.comparison_window :]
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
        before, after = trends.headline(earlier[-1], run), trends.headline(run, earlier[-1])
        moved = (
            f"{'down' if after < before else 'up'} from {before:g} to {after:g}"
            if before != after
            else f"unchanged at {after:g}"
        )
        trend += f" — violations {moved} since {earlier[-1].day}"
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
