"""Command groups that are imported only when they are used, so that start-up stays quick."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup


def group(**options: Any) -> typer.Typer:
    # Rich help would double the start-up time.
    return typer.Typer(no_args_is_help=True, rich_markup_mode=None, add_completion=False, **options)


def with_lazy(
    groups: Mapping[str, tuple[str, str]], headings: Mapping[str, str] | None = None
) -> type[TyperGroup]:
    """A `cls` for a group with these subgroups: each name's module in `cli`, and its help.

    `headings` gives the names that the help lists under each. The rest come last.
    """

    class Lazy(TyperGroup):
        def list_commands(self, ctx: Any) -> list[str]:
            return [*super().list_commands(ctx), *groups]

        def get_command(self, ctx: Any, cmd_name: str) -> Any:
            if cmd_name not in groups:
                return super().get_command(ctx, cmd_name)
            module, summary = groups[cmd_name]
            loaded = typer.main.get_group(import_module(f"afterword.cli.{module}").app)
            loaded.name, loaded.help = cmd_name, loaded.help or summary
            return loaded

        def format_commands(self, ctx: Any, formatter: Any) -> None:
            shown = {name: each for name, each in self.commands.items() if not each.hidden}
            left = {name: each.get_short_help_str(200) for name, each in shown.items()}
            left |= {name: summary for name, (_, summary) in groups.items()}
            width = max(map(len, left))
            for heading, names in [*(headings or {}).items(), ("Commands", "")]:
                rows = [(name.ljust(width), left.pop(name)) for name in names.split() or [*left]]
                if rows:
                    with formatter.section(heading):
                        formatter.write_dl(rows)

    return Lazy
