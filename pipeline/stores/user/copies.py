"""Keep the home's preferences and their copies in projects in step.

The home notes how each copy last read, which tells a hand edit there from a change made elsewhere.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from afterword.config.errors import InputError
from afterword.pipeline.markdown.damage import examine
from afterword.pipeline.storage.git import would_share
from afterword.pipeline.stores.opened import Opened
from afterword.pipeline.stores.places import Copy
from afterword.pipeline.stores.user import handoff, preferences, views
from afterword.pipeline.stores.user.preferences import FILE, Preference
from afterword.pipeline.stores.user.texts import folded
from afterword.pipeline.text.digests import digest
from afterword.pipeline.text.secrets import redact


def note(original: Opened, store: Opened, key: str) -> None:
    """From now on, the project's line for this key is a copy of the one in `original`."""
    reading = _reading(preferences.named(store, key))
    new = Copy(_scope(original), _name(key), str(store.root), reading)
    # The line can stand for only one of the home's files.
    noted = [c._replace(reading="") if c.place == new.place else c for c in _noted(store)]
    _keep(store, [*(c for c in noted if (c.scope, c.place) != (new.scope, new.place)), new])


def remove(store: Opened, gone: Preference) -> None:
    """From every project that has had a copy, and from this one unless the file is others' too."""
    original = _scope(store), _name(gone.key)
    folders = {Path(each.folder) for each in _noted(store) if (each.scope, each.key) == original}
    for folder in sorted({*folders, store.places.user}):
        there = replace(store, root=folder)
        if _is_sound(there) and (folder in folders or not would_share(folder / FILE)):
            with _listing(there):
                preferences.remove(there, preferences.id_of(gone))
    settle(store)


def settle(store: Opened, moved: Callable[[Path], Path] = Path) -> None:
    """Take hand edits of copies into the home, then take outdated copies out of the projects."""
    noted = [each._replace(folder=str(moved(Path(each.folder)))) for each in _noted(store)]
    read: dict[Path, dict[str, Preference] | None] = {}

    def sides(copy: Copy) -> tuple[Opened, Opened]:
        original = store.places.preferences / copy.scope
        return replace(store, root=original), replace(store, root=Path(copy.folder))

    def lines(side: Opened) -> dict[str, Preference] | None:
        if side.root not in read:
            found = preferences.current(side) if _is_sound(side) else None
            read[side.root] = None if found is None else {_name(p.key): p for p in found}
        return read[side.root]

    def take_in(copy: Copy) -> None:
        home, there = sides(copy)
        if (ours := lines(home)) is None or (theirs := lines(there)) is None:
            return
        old, new = ours.get(copy.key), theirs.get(copy.key)
        is_edited = copy.reading and not copy.was_lost and copy.reading != _reading(new)
        # In a file that git shares, the edit may be a colleague's.
        if old and is_edited and not would_share(there.root / FILE):
            is_safe = new and redact(text := f"{new.text} {new.quote}") == text
            preferences.overwrite(home, old.key, new if is_safe else None)
            del read[home.root]

    def follow(copy: Copy) -> Copy:
        home, there = sides(copy)
        if (ours := lines(home)) is None or (theirs := lines(there)) is None:
            return copy._replace(was_lost=True)  # What a repair leaves out was not deleted.
        original, line = ours.get(copy.key), theirs.get(copy.key)
        if original and line and folded(original.text) == folded(line.text):
            is_copy = copy.reading or not any(c.reading and c.place == copy.place for c in noted)
            return copy._replace(reading=_reading(line) if is_copy else "", was_lost=False)
        if line and _reading(line) == copy.reading:
            with _listing(there):
                if original:
                    preferences.retire(there, preferences.id_of(line), store.now.date())
                else:
                    preferences.overwrite(there, line.key, None)
            del read[there.root]
        return copy._replace(reading="", was_lost=False)

    for copy in noted:
        take_in(copy)
    _keep(store, [*map(follow, noted)])


@contextmanager
def _listing(store: Opened) -> Iterator[None]:
    """`folder.changing` for a project that is not being worked in, where nothing is repaired."""
    view = views.COMMUNICATION
    before = view.wanted(store)
    yield
    if before != (after := view.wanted(store)) and _is_sound(store, handoff.FILE):
        view.refresh(store.open(handoff.FILE), after, before)


def _is_sound(store: Opened, name: str = FILE) -> bool:
    try:
        content = store.read(name)
    except InputError:
        return False  # Work in that project reports it.
    return bool(content) and not examine(content or b"")[1]


def _scope(original: Opened) -> str:
    return original.root.relative_to(original.places.preferences).as_posix()


def _name(key: str) -> str:
    return digest(folded(key), length=12)


def _reading(line: Preference | None) -> str:
    return digest(line.text, line.origin, line.quote, line.group, length=12) if line else ""


def _noted(store: Opened) -> list[Copy]:
    return Copy.all_in(store.files.read(store.places.copies) or b"")


def _keep(store: Opened, noted: list[Copy]) -> None:
    if noted != _noted(store):
        page = store.files.page(store.places.copies, is_listing=True)
        page.replace(0, len(page.lines), [each.line for each in noted])
