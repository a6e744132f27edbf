"""The command `ui`."""

from afterword.cli.groups import group

app = group()
