"""The commands `install` and `uninstall`."""

from afterword.cli.groups import group

app = group()
