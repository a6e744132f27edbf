"""What recall finds in this store."""

from afterword.pipeline.search.records import Shelf
from afterword.pipeline.stores.places import Places


def shelves(places: Places, project: str) -> list[Shelf]:
    return []
