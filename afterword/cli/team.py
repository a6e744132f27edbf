"""The `team` commands."""

from afterword.cli.groups import group

app = group()
