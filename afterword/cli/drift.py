"""The `state config` commands."""

from afterword.cli.groups import group

app = group()
