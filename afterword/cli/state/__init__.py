"""The `state` commands."""

from afterword.cli.groups import group, with_lazy

app = group(cls=with_lazy({"config": ("drift", "Snapshot the configuration, and detect drift.")}))
