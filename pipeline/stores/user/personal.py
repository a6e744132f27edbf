"""The preferences that apply in a project: the home's, and those that only its own file has."""

import re
from dataclasses import replace
from datetime import date
from pathlib import Path

from afterword.pipeline.storage.git import would_share
from afterword.pipeline.stores.opened import Opened
from afterword.pipeline.stores.user import preferences
from afterword.pipeline.stores.user.preferences import FILE, Preference
from afterword.pipeline.stores.user.texts import folded

_PLACE = r"(repo|repository|project|codebase|code base|monorepo|package|app|service)"


def in_home(store: Opened) -> tuple[Opened, Opened]:
    """For every project, and for this one alone."""
    places = store.places
    return replace(store, root=places.preferences), replace(store, root=places.own_preferences)


def in_force(store: Opened, is_heeded: bool = True) -> dict[str, tuple[Preference, Path]]:
    """By folded key, each with its file. `is_heeded` is whether the project's own file counts."""
    general, own = in_home(store)
    path = store.root / FILE
    found = {folded(p.key): (p, path) for p in (preferences.current(store) if is_heeded else ())}
    for side in (general, own):
        for each in preferences.current(side):
            line, _ = found.get(key := folded(each.key), (each, path))
            is_later = (line.day or date.min) > (each.day or date.min)
            is_other = folded(line.value) != folded(each.value)
            # In a file that git shares, the later line may be a colleague's.
            if side is own or not (is_later and is_other) or would_share(path):
                found[key] = each, side.root / FILE
    return found


def current(store: Opened) -> list[Preference]:
    return [each for each, _ in in_force(store).values()]


def named(store: Opened, key: str) -> Preference | None:
    return in_force(store).get(folded(key), (None,))[0]


def history(store: Opened) -> list[Preference]:
    """Those in force, then what they replaced or outrank. A copy is not listed again."""
    standing = current(store)
    texts = {folded(each.text) for each in standing}
    past: list[Preference] = []
    for side in (*in_home(store), store):
        seen = {folded(each.text) for each in past}
        for each in preferences.history(side):
            if (text := folded(each.text)) not in seen and (each.superseded or text not in texts):
                past.append(replace(each, superseded=True))
    return [*standing, *past]


def names_project(said: str, name: str) -> bool:
    """Whether these words tie a preference to the project in which they were said."""
    own = rf"(in|for|on) (the )?{re.escape(name)}(?![\w-])"
    return bool(re.search(rf"(?i)\b((this|our) {_PLACE}\b|here\b(?!['’]s| is| are)|{own})", said))
