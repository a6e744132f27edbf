"""A copy of the queue that is thrown away, on which to find what a run would grade."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from afterword.pipeline.storage.database import Database, copy_in_memory
from afterword.pipeline.workspace import Workspace


@contextmanager
def scratch_copy(workspace: Workspace, folder: Path | None) -> Iterator[Workspace]:
    """The same home with a database of its own. Only the queue may be changed through it."""
    with TemporaryDirectory(prefix="afterword-") as scratch:
        path = Path(scratch, workspace.db.path.name)
        with (
            closing(copy_in_memory(workspace.db.path)) as own,
            closing(sqlite3.connect(path)) as to,
        ):
            own.backup(to)
        with closing(Database(path)) as db:
            db.run("PRAGMA synchronous = OFF")
            yield Workspace(workspace.home, db, folder, workspace.progress)
