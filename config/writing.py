"""Change settings in a TOML file, keeping its comments and layout."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from afterword.config.loading import read_text


def with_settings(path: Path, changes: Mapping[tuple[str, ...], object]) -> bytes:
    """The file's new content. Each key is the path to a setting; a value of None removes it."""
    import tomlkit

    document = tomlkit.parse(read_text(path))
    for (*tables, name), value in changes.items():
        table: Any = document
        for key in tables:
            table = table.setdefault(key, {})
        if value is None:
            table.pop(name, None)
        else:
            table[name] = value
    return tomlkit.dumps(document).encode()
