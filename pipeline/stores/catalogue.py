"""The table of a project's own stores. Each is imported only in a project that has it."""

from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from afterword.pipeline.stores.places import Places
from afterword.pipeline.stores.protocol import Store


class Listed(NamedTuple):
    opener: str
    """In `stores`: what makes a `Store` of the project's `Places`, or None."""
    folders: Callable[[Places], Iterable[Path]]
    """Those that it writes in. One that this home starts is trusted from then on."""
    signs: str = ""
    """A pattern for anything else in the project's root that shows it to be there."""
    decides: bool = False
    """Whether it holds decisions, which the gate then compares with every other."""


STORES = (
    Listed("findings.store.unless_misconfigured", lambda _: [], signs=".ds-ops*"),
    Listed("episodes.shelf.EpisodeStore", lambda at: [at.episodes]),
    Listed("state.shelf.StateStore", lambda at: [at.state], decides=True),
    Listed("user.shelf.UserStore", lambda at: [at.user, at.records], "thoughts", decides=True),
    Listed("user.shelf.PreferenceStore", lambda at: [at.preferences], decides=True),
)


def stores_in(places: Places, deciding: bool = False) -> Iterator[Store]:
    for each in (each for each in STORES if each.decides or not deciding):
        signs = places.root.glob(each.signs) if each.signs else ()
        if any(map(Path.is_dir, each.folders(places))) or any(signs):
            module, _, name = f"{__package__}.{each.opener}".rpartition(".")
            if store := getattr(import_module(module), name)(places):
                yield store
