"""The command `mcp`."""

from afterword.cli.groups import group

app = group()
