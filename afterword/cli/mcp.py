"""The command `mcp`."""

import typer

from afterword.cli.groups import group

app = group()


@app.command()
def mcp(context: typer.Context) -> None:
    """Serve the project's memory to an agent over MCP, on stdin and stdout."""
    from afterword.mcp.server import build

    build(context.obj).run()
