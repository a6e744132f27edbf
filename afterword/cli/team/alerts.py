"""The `team alert` commands."""

from typing import TYPE_CHECKING, Annotated

import typer

import afterword
from afterword.cli import output
from afterword.cli.groups import group
from afterword.cli.output import Json
from afterword.cli.state.common import where
from afterword.cli.team.options import text_option

if TYPE_CHECKING:
    from afterword.pipeline.stores.team.alerts import Alert

app = group()

_STEPS = {
    "acknowledge": ("acknowledged", "Mark an alert as seen."),
    "resolving": ("resolving", "Mark an alert as being worked on."),
    "resolve": ("resolved", "Move an alert to the resolved table, with its duration."),
}


@app.command("raise")
def raise_alert(
    context: typer.Context,
    kind: Annotated[str, typer.Argument(metavar="TYPE", help="Such as memory or unresponsive.")],
    severity: Annotated[str, text_option("critical, or by default warning.", "WORD")] = "warning",
    resource: Annotated[str, text_option("What is affected.")] = "",
    value: Annotated[str, text_option("What was measured.")] = "",
    threshold: Annotated[str, text_option("The limit that it passed.")] = "",
    as_json: Json = False,
) -> None:
    """Raise an alert."""
    alert = afterword.team.raise_alert(
        kind,
        severity=severity,
        resource=resource,
        value=value,
        threshold=threshold,
        **where(context),
    )
    output.show(alert, as_json, lambda _: [_line(alert)])


def _advance(
    context: typer.Context,
    alert_id: Annotated[str, typer.Argument(metavar="ID", help="Such as ALERT-001.")],
    action: Annotated[str, text_option("What was done.")] = "",
    as_json: Json = False,
) -> None:
    status = _STEPS[str(context.command.name)][0]
    alert = afterword.team.advance_alert(alert_id, status, action=action, **where(context))
    output.show(alert, as_json, lambda _: [_line(alert)])


for _name, (_, _help) in _STEPS.items():
    app.command(_name, help=_help)(_advance)


@app.command("list")
def list_alerts(
    context: typer.Context,
    everything: Annotated[bool, typer.Option("--all", help="The resolved ones too.")] = False,
    as_json: Json = False,
) -> None:
    """List the open alerts, the critical ones first."""
    found = afterword.team.alerts(include_resolved=everything, **where(context))
    output.show({"alerts": found}, as_json, lambda _: [*map(_line, found)] or ["No open alerts."])


def _line(alert: "Alert") -> str:
    state = f"resolved after {alert.duration}" if alert.duration else alert.status
    limit = alert.threshold and f"limit {alert.threshold}"
    facts = ", ".join(filter(None, [alert.type, alert.resource, alert.value, limit]))
    return f"{alert.id} [{', '.join(filter(None, [alert.severity, state]))}] {facts}"
