"""Forget what is kept on a topic and keep nothing more on it, or allow it again."""

from pathlib import Path

from afterword.config.errors import InputError
from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.jobs import forgetting
from afterword.pipeline.jobs.browsing import records_in
from afterword.pipeline.jobs.forgetting import WAITING, Gone, Loss
from afterword.pipeline.storage import projects
from afterword.pipeline.storage.journal import Batch
from afterword.pipeline.stores.memories import ignored
from afterword.pipeline.stores.memories.parsing import Memory
from afterword.pipeline.stores.memories.store import IGNORED, is_shared
from afterword.pipeline.stores.protocol import Located
from afterword.pipeline.text import inputs
from afterword.pipeline.text.topics import Topics, is_topic, key_of
from afterword.pipeline.workspace import Workspace

_LONGEST_TOPIC = 200


class Topic(Value):
    topic: str
    is_global: bool
    path: Path
    """The list that holds it."""


class Ignored(Topic):
    batch: str | None
    """For `undo`. None if nothing changed."""
    records: list[Gone] = []
    """What was forgotten."""
    left: list[str] = []
    """Why a record could not be removed, for each."""


def listed(workspace: Workspace) -> list[Topic]:
    return [
        Topic(topic=topic, is_global=not store.project, path=store.root / IGNORED)
        for store in workspace.trusted_stores(workspace.project)
        for topic in ignored.read(store)
    ]


def ignore(workspace: Workspace, topic: str, is_global: bool) -> Ignored:
    """What the project sees goes, and that includes the global store."""
    if not is_topic(topic := inputs.required_line(topic, "The topic", _LONGEST_TOPIC)):
        raise InputError(
            f"`{topic}` has no word to look for. Name the topic, as in Project Falcon."
        )
    project, is_on = workspace.project, Topics((topic,))
    # Not the repository's store, where the topic's name would be published.
    store = workspace.global_store if is_global else workspace.store(project, background=True)
    visibility = workspace.visibility(project, is_global)
    on_it = [
        found
        for found in records_in(workspace.stores(is_global))
        if is_on(_all_text(found)) and not visibility.is_forgotten(found.record)
    ]
    records, left = forgetting.removable(workspace, (f for f in on_it if not is_shared(f.store)))
    left += [
        f"{found.record.id} is the team's, so it only leaves your brief. `forget` deletes it."
        for found in on_it
        if is_shared(found.store)
    ]
    keys = None if is_global else projects.all_keys(workspace.db, project)
    entries = (entry for state in WAITING for entry in workspace.backlog.entries(state, keys))
    stored = {found.record.id for found in records}
    blocks = [e for e in entries if is_on(e.block.all_text) and e.block.id not in stored]

    def first(batch: Batch) -> None:
        workspace.prepare(store)
        ignored.add(files := workspace.files(), store, topic)
        batch.apply(files.edits(), batch.reason)

    loss = Loss(
        "ignored a topic", project, records, blocks, topic=is_on, everywhere=is_global, first=first
    )
    gone = forgetting.described(workspace, loss)
    batch, path = forgetting.carry_out(workspace, loss), store.root / IGNORED
    return Ignored(
        topic=topic, is_global=is_global, path=path, batch=batch, records=gone, left=left
    )


def allow(workspace: Workspace, topic: str, is_global: bool) -> Ignored:
    """From every list that counts here, or only from the global one."""
    project, reason = workspace.project, "allowed a topic again"
    stores = [workspace.global_store] if is_global else workspace.trusted_stores(project)
    stores = [store for store in stores if key_of(topic) in map(key_of, ignored.read(store))]
    if not stores:
        raise InputError(f"`{topic}` is not ignored. `afterword ignore` lists what is.")
    with workspace.journal.batch(project.key, reason, stores[0].root) as batch:
        files = workspace.files()
        for store in stores:
            ignored.remove(files, store, topic)
        batch.apply(files.edits(), reason)
    last = stores[-1]
    return Ignored(
        topic=topic, is_global=not last.project, path=last.root / IGNORED, batch=batch.id
    )


def _all_text(found: Located) -> str:
    record = found.record
    quotes = forgetting.quotes_of(record.sources if isinstance(record, Memory) else ())
    return "\n\n".join([record.title, record.text, record.cues, *quotes])
