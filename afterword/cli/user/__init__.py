"""The `user` commands."""

from afterword.cli.groups import group
from afterword.cli.user import choices, issues, session, waiting

app = group()

for _command in (
    *(session.restore, choices.prefer, choices.preferences, choices.decide, choices.decisions),
    *(choices.precedents, choices.route, waiting.availability, waiting.gate, session.handoff),
    *(session.init, session.validate, session.repair, choices.archive),
):
    app.command()(_command)
app.add_typer(waiting.app, name="pending", help="What waits for the user: add, list, resolve.")
app.add_typer(issues.app, name="issue", help="The context kept in a GitHub issue: read, write.")
