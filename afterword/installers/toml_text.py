"""Edit one table of a TOML settings file, leaving every other line as it is."""

import re
import tomllib
from collections.abc import Mapping
from typing import Any

from afterword.installers.plan import Draft


def parsed(draft: Draft) -> dict[str, Any]:
    try:
        return tomllib.loads(draft.text)
    except tomllib.TOMLDecodeError as error:
        raise draft.fault(f"not valid TOML: {error}", "Correct it") from None


def set_table(draft: Draft, parent: str, name: str, values: Mapping[str, object] | None) -> None:
    """Give `[parent.name]` these values, or remove it for None."""
    # Given the whole file, tomlkit would drop the comments that follow a removed table.
    expected = _with_table(parsed(draft), parent, name, values)
    is_unended = bool(draft.text.strip()) and not draft.text.endswith("\n")
    lines = re.findall(r".*\n", draft.text + draft.newline * is_unended)
    ours = _table_lines(lines, parent, name)
    at = min(ours, default=len(lines))
    old = "".join(lines[number] for number in ours)
    kept = [line for number, line in enumerate(lines) if number not in ours]
    if values is not None:
        table = _updated(old or f"[{parent}.{name}]\n", parent, name, values)
        gap = draft.newline if kept and not ours else ""
        kept.insert(at, gap + re.sub(r"\r?\n", draft.newline, table))
    elif at and not kept[at - 1].strip():
        del kept[at - 1]
    text = "".join(kept).removesuffix(draft.newline * is_unended)
    try:
        found = tomllib.loads(text)
        is_right = _with_table(found, parent, name, found.get(parent, {}).get(name)) == expected
    except tomllib.TOMLDecodeError:
        is_right = False
    if not is_right:
        raise draft.fault(
            f"`{parent}` is written inline, which afterword cannot edit safely",
            f"Give each entry a `[{parent}.NAME]` heading",
        )
    draft.text = text


def _with_table(document: dict[str, Any], parent: str, name: str, table: object) -> dict[str, Any]:
    return document | {parent: document.get(parent, {}) | {name: table}}


def _table_lines(lines: list[str], parent: str, name: str) -> list[int]:
    """The table and its subtables, without the comments that lead into the next one."""
    heading = re.compile(rf"""\s*\[+\s*["']?{parent}["']?\s*\.\s*["']?{name}["']?\s*[.\]]""")
    numbers: list[int] = []
    is_inside = False
    for number, line in enumerate(lines):
        was_inside = is_inside
        if line.lstrip().startswith("["):
            is_inside = bool(heading.match(line))
        if is_inside and line.strip() and not line.lstrip().startswith("#"):
            numbers += range(numbers[-1] + 1 if was_inside else number, number + 1)
    return numbers


def _updated(text: str, parent: str, name: str, values: Mapping[str, object]) -> str:
    import tomlkit

    document: Any = tomlkit.parse(text)
    table = document[parent][name]
    for key in table.keys() - values.keys():
        del table[key]
    for key, value in values.items():
        if table.get(key) != value:
            table[key] = value
    return tomlkit.dumps(document).rstrip() + "\n"
