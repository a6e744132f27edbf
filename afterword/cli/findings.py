"""The `findings` commands."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

import afterword
from afterword.cli import output
from afterword.cli.arguments import day_of, read_text
from afterword.cli.groups import group
from afterword.cli.output import Json

app = group()

Source = Annotated[
    str, typer.Argument(metavar="FILE", help="Markdown, text, SARIF, CSV or JSON; - is stdin.")
]
Skill = Annotated[str | None, typer.Option(metavar="NAME", help="The audit.")]


@app.command()
def parse(context: typer.Context, source: Source, as_json: Json = False) -> None:
    """Show a report's findings, saving nothing."""
    report = afterword.parse_findings(_report(source), project=context.obj)
    for warning in report.warnings:
        output.warn(warning)
    output.show(report, as_json, _finding_lines)


@app.command()
def save(
    context: typer.Context,
    source: Source,
    skill: Skill = None,
    scope: Annotated[str | None, typer.Option(metavar="TEXT", help="What was audited.")] = None,
    date: Annotated[
        str | None, typer.Option("--date", metavar="DATE", help="Default: the report's, or today.")
    ] = None,
    system: Annotated[str | None, typer.Option(metavar="NAME", help="The audited system.")] = None,
    component_count: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Its size.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Keep a report as a run of its audit."""
    saved = afterword.save_findings(
        _report(source),
        skill=skill,
        scope=scope,
        day=day_of(date),
        system=system,
        component_count=component_count,
        project=context.obj,
    )
    for warning in saved.warnings:
        output.warn(warning)
    output.show(saved, as_json, lambda _: saved.confirmation)
    if saved.prune_candidates:
        output.warn(
            "`afterword findings prune` would remove "
            f"{', '.join(p.name for p in saved.prune_candidates)}"
        )


@app.command()
def history(
    context: typer.Context,
    skill: Skill = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="From this day.")] = None,
    until: Annotated[
        str | None, typer.Option(metavar="DATE", help="Up to and with this day.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show each audit's runs and its newest findings."""
    from afterword.pipeline.stores.findings.timeline import as_markdown

    found = afterword.findings_history(
        skill, since=day_of(since), until=day_of(until), project=context.obj
    )
    output.show(
        {"skills": found}, as_json, lambda _: (line for each in found for line in as_markdown(each))
    )


@app.command()
def compare(
    context: typer.Context,
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE FILE]", help="Two session files.")
    ] = None,
    skill: Skill = None,
    fail_on: Annotated[
        str | None,
        typer.Option(metavar="SEVERITY", help="Exit 1 on new or worsened findings this severe."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Say what is new, resolved and still open since the run before."""
    from afterword.pipeline.reports.vocabulary import severity_of
    from afterword.pipeline.stores.findings.comparison import as_markdown

    threshold = severity_of(fail_on) if fail_on else None
    if fail_on is not None and not threshold:
        raise afterword.InputError(
            f"`{fail_on}` is not a severity. Use Critical, High, Medium or Low."
        )
    compared = afterword.compare_findings(*files or [], skill=skill, project=context.obj)
    if compared.verdict == "New baseline" and not threshold:
        raise afterword.AfterwordError(
            f"{compared.skill} has only one run. Run the audit again to compare."
        )
    output.show(compared, as_json, as_markdown)
    if threshold and compared.not_comparable:
        output.warn(
            f"The scopes differ, so {len(compared.not_comparable)} finding(s) were not checked."
        )
    failing = compared.regressions(threshold) if threshold else []
    for finding in failing:
        output.warn(f"{finding.id} [{finding.severity}] is new or worse: {finding.title}")
    raise typer.Exit(1 if failing else 0)


@app.command()
def correlate(
    context: typer.Context,
    area: Annotated[
        str | None, typer.Argument(metavar="[AREA]", help="Only findings that mention this.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show what several audits agree on."""
    from afterword.pipeline.stores.findings.correlation import as_markdown

    output.show(afterword.correlate_findings(area, project=context.obj), as_json, as_markdown)


@app.command()
def dismiss(
    context: typer.Context,
    finding: Annotated[
        str, typer.Argument(metavar="ID", help="Its ID in the newest run, or its key.")
    ],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why it needs no fix.")],
    skill: Skill = None,
    as_json: Json = False,
) -> None:
    """Dismiss a finding, in later runs too."""
    done = afterword.dismiss_finding(finding, reason=reason, skill=skill, project=context.obj)
    output.show(done, as_json, lambda _: [f"Dismissed {done.id}: {done.title}"])


@app.command()
def prune(
    context: typer.Context,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Remove without asking.")] = False,
    as_json: Json = False,
) -> None:
    """Remove the oldest runs past the limit."""

    def approve(paths: Sequence[Path]) -> bool:
        output.print_lines([path.name for path in paths], to_stderr=as_json)
        return yes or output.confirm("Remove these?")

    pruned = afterword.prune_findings(approve=approve, project=context.obj)
    removed = f"Removed {len(pruned.candidates)}. `afterword undo {pruned.batch}` brings them back."
    output.show(pruned, as_json, lambda _: [removed if pruned.batch else "Nothing was removed."])


def _report(source: str) -> Path | str:
    return read_text(source) if source == "-" else Path(source)


def _finding_lines(report: "afterword.Report") -> Iterator[str]:
    """In a form that `findings save -` reads again."""
    yield from (
        f"**{name}:** {value}"
        for name, value in (("Skill", report.skill), ("Scope", report.scope))
        if value
    )
    for finding in report.findings:
        yield f"### {finding.id} [{finding.severity}] — {finding.title}"
        fields = {
            "Status": "" if finding.is_open else "fixed",
            "Category": finding.category,
            "Subject": finding.subject,
        }
        yield from (f"- {name}: {value}" for name, value in fields.items() if value)
        yield from (finding.description, "")
    yield from () if report.findings else ("No findings.",)
