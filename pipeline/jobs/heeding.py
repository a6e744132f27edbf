"""Put a topic on the project's list when the person asks for that in a session."""

import logging
from collections.abc import Iterable

from afterword.pipeline.storage.projects import Project
from afterword.pipeline.stores.memories import ignored
from afterword.pipeline.text.digests import digest
from afterword.pipeline.transcripts.queue import Queue
from afterword.pipeline.transcripts.requests import requested_topics
from afterword.pipeline.workspace import Workspace

log = logging.getLogger(__name__)

_HEARD_UP_TO = "requests heard up to"


def heed(workspace: Workspace, project: Project, session: str, topics: Iterable[str]) -> None:
    """Nothing that is stored goes, since only a pattern has understood the request.

    Each is heeded once, so a topic that was taken off stays off when its session is read again.
    """
    for topic in topics:
        mark, reason = f"heard {digest(session, topic)}", "ignored a topic, as asked in a session"
        if workspace.db.mark(mark):
            continue
        store, files = workspace.store(project, background=True), workspace.files()
        with workspace.journal.batch(project.key, reason, store.root) as batch:
            workspace.prepare(store)
            ignored.add(files, store, topic, session)
            batch.apply(files.edits(), reason)
            workspace.db.set_mark(mark, "1")
        if batch.used:
            log.warning(
                "As you asked in a session, nothing more on “%s” is kept in %s. "
                "`afterword ignore` lists such topics, and `--remove` takes one off.",
                *(topic, project.name),
            )


def heed_queued(workspace: Workspace) -> None:
    """In every session that waits, since the newest is graded first and an older one may ask."""
    queue, db = Queue(workspace.db), workspace.db
    heard, last = int(db.mark(_HEARD_UP_TO) or 0), queue.last_turn()
    if last <= heard:
        return
    asked = [(s, t) for s, turn in queue.turns_after(heard) if (t := requested_topics(turn))]
    projects = {session.id: session.project for session in queue.waiting()} if asked else {}
    for session, topics in asked:
        if session in projects:
            heed(workspace, projects[session], session, topics)
    db.set_mark(_HEARD_UP_TO, str(last))
