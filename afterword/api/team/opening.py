"""Open a project's team records, for reading or for one batch of changes."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from afterword.pipeline.stores.team.pages import Team
from afterword.pipeline.workspace import open_workspace

if TYPE_CHECKING:
    from afterword.pipeline.maestro import Client

Folder = str | Path | None


@contextmanager
def opened(project: Folder, memory_root: Folder, writing: str = "") -> Iterator[Team]:
    """`writing` is the batch's reason. The clock is read under the lock, so logs stay in order."""
    with open_workspace(project) as workspace:
        named = [Path(memory_root).expanduser().resolve()] if memory_root else []
        root = named[0] if named else workspace.places().state
        if not writing:
            yield Team(workspace.files(*named), root, _now())
            return
        with workspace.editing(writing, *named) as files:
            yield Team(files, root, _now())


def maestro(project: Folder) -> "Client":
    from afterword.pipeline.maestro import Client

    with open_workspace(project) as workspace:
        return Client(workspace.settings.maestro_api)


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
