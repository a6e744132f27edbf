"""Command groups that are imported only when they are used, so that start-up stays quick."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup


def group(**options: Any) -> typer.Typer:
    # Rich help would double the start-up time.
    return typer.Typer(no_args_is_help=True, rich_markup_mode=None, add_completion=False, **options)


def with_lazy(groups: Mapping[str, tuple[str, str]]) -> type[TyperGroup]:
    """A `cls` for a group with these subgroups: each name's module in `cli`, and its help."""

    class Lazy(TyperGroup):
        _is_listing = False

        def list_commands(self, ctx: Any) -> list[str]:
            return [*super().list_commands(ctx), *groups]

        def get_command(self, ctx: Any, cmd_name: str) -> Any:
            if cmd_name not in groups:
                return super().get_command(ctx, cmd_name)
            module, summary = groups[cmd_name]
            if self._is_listing:
                return TyperGroup(name=cmd_name, help=summary)
            loaded = typer.main.get_group(import_module(f"afterword.cli.{module}").app)
            loaded.name, loaded.help = cmd_name, loaded.help or summary
            return loaded

        def format_commands(self, ctx: Any, formatter: Any) -> None:
            self._is_listing = True
            try:
                super().format_commands(ctx, formatter)
            finally:
                self._is_listing = False

    return Lazy
