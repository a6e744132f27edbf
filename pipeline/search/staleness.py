"""Tell a memory that relies on code which its repository no longer has."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from afterword.pipeline.markdown.statements import statements
from afterword.pipeline.search.records import Record
from afterword.pipeline.storage.codebase import Codebase
from afterword.pipeline.text.code_names import relied_on

_SHARE_GONE = 1 / 3
"""A long note that names many things outlives the loss of one."""


class Staleness:
    """Git is asked only about a memory that names code."""

    def __init__(self, checkout_of: Callable[[Path], Path | None]) -> None:
        self._checkout_of = cache(checkout_of)
        self._codebases: dict[Path, Codebase] = {}

    @property
    def files_seen(self) -> list[Path]:
        return [path for codebase in self._codebases.values() for path in codebase.files_seen]

    def look_up(self, records: Iterable[Record]) -> None:
        """Before asking about many."""
        wanted: dict[Codebase, list[str]] = {}
        for record in records:
            if (names := relied_on(record.text)) and (codebase := self._codebase(record)):
                wanted.setdefault(codebase, []).extend(names)
        for codebase, names in wanted.items():
            codebase.look_up(names)

    def is_stale(self, record: Record) -> bool:
        """A list is stale only once each of its rules is."""
        if not relied_on(record.text) or not (codebase := self._codebase(record)):
            return False
        parts = [relied_on(each) for each in statements(record.text)]
        with suppress(OSError):
            said_at = (
                record.recorded.timestamp() if record.recorded else record.path.stat().st_mtime
            )
            return all(parts) and all(
                len(codebase.gone(names, said_at)) >= _SHARE_GONE * len(names) for names in parts
            )
        return False

    def _codebase(self, record: Record) -> Codebase | None:
        root = self._checkout_of(record.path) if record.kind == "memory" else None
        return self._codebases.setdefault(root, Codebase(root)) if root else None
