"""The `user` commands."""

from afterword.cli.groups import group

app = group()
