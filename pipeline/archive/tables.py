"""One project's two Lance tables: its excerpts, and the vectors that follow them.

They are apart so that keywords never wait for the embedder, and a session that grows is embedded
only where it is new.
"""

from collections.abc import Collection, Sequence
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from afterword.pipeline.search.embedder import Vectors
from afterword.pipeline.search.rows import Row
from afterword.pipeline.search.table import KEYWORDS, one_of

Numbers = NDArray[np.int64]

_REWRITTEN_UP_TO_ROWS = 5000
_MOST_FRAGMENTS = 12
_ROWS_AT_ONCE = 2048


def _opened(path: Path) -> Any:
    import lance

    return lance.dataset(str(path)) if path.is_dir() else None


def _numbers(column: Any) -> NDArray[Any]:
    return np.from_dlpack(column.combine_chunks())  # `to_numpy` would import pandas.


def _overwritten(path: Path | None, rows: Any) -> Any:
    import lance

    return lance.write_dataset(rows, str(path or "memory://"), mode="overwrite")


def _drop_old_versions(dataset: Any) -> None:
    dataset.cleanup_old_versions(timedelta(0), delete_unverified=True)


class Excerpts:
    """One version of the table, which may be kept for as long as that is the newest."""

    def __init__(self, dataset: Any) -> None:
        self.dataset = dataset

    @classmethod
    def at(cls, path: Path) -> "Excerpts":
        return cls(_opened(path))

    @cached_property
    def keys_and_times(self) -> tuple[Numbers, Numbers]:
        if not self.dataset:
            return np.zeros(0, np.int64), np.zeros(0, np.int64)
        found = self.dataset.to_table(columns=["key", "at"])
        return _numbers(found["key"]), _numbers(found["at"])

    @property
    def is_untidy(self) -> bool:
        return self.dataset is not None and len(self.dataset.get_fragments()) > _MOST_FRAGMENTS

    @property
    def has_remains(self) -> bool:
        """Whether rows that were deleted may still be in its files."""
        return self.dataset is not None and len(self.dataset.versions()) > 1

    def matching(self, terms: Sequence[str], condition: str | None, limit: int) -> dict[int, float]:
        """The BM25 scores of the best keys, best first."""
        from lance.query import MatchQuery

        query = MatchQuery(" ".join(terms), "terms")
        # A command may have been run in every session, so many rows can have one key.
        scan = {"filter": condition, "prefilter": True, "limit": 4 * limit}
        found = self.dataset.to_table(["key", "_score"], full_text_query=query, **scan)
        scores = dict(zip(found["key"].to_pylist(), found["_score"].to_pylist(), strict=True))
        return dict(list(scores.items())[:limit])

    def take(self, places: Sequence[int], columns: list[str] | None = None) -> list[Row]:
        return list(self.dataset.take(places, columns).to_pylist()) if len(places) else []

    def where(self, condition: str, columns: list[str] | None = None) -> list[Row]:
        return list(self.dataset.to_table(columns, filter=condition).to_pylist())

    def opening_of(self, page: str, turn: int) -> list[Row]:
        return self.where(f"{one_of('page', [page])} AND turn = {turn} AND part = 0")

    def changed(
        self, path: Path | None, kept: Collection[str], rows: Any, thoroughly: bool
    ) -> "Excerpts":
        """With only the `kept` pages, and these rows. Without a path, it is a copy in memory."""
        import lance
        import pyarrow as pa

        old, staying = self.dataset if kept else None, one_of("page", kept)
        is_large = old and old.count_rows() > max(_REWRITTEN_UP_TO_ROWS, 10 * len(rows))
        if path and old and is_large and not thoroughly:
            (dataset := _opened(path)).delete(f"NOT ({staying})")
            return Excerpts(lance.write_dataset(rows, dataset, mode="append") if rows else dataset)
        whole = pa.concat_tables([old.to_table(filter=staying), rows]) if old else rows
        dataset = _overwritten(path, whole)
        dataset.create_scalar_index("terms", "INVERTED", **KEYWORDS)
        _drop_old_versions(dataset)
        return Excerpts(dataset)


class Meanings:
    """A vector for each key, in a byte a dimension, so that an exact search is quick."""

    def __init__(self, path: Path) -> None:
        self._path, self._dataset = path, _opened(path)

    @cached_property
    def keys(self) -> Numbers:
        if not self._dataset:
            return np.zeros(0, np.int64)
        return _numbers(self._dataset.to_table(["key"])["key"])

    @cached_property
    def _blocks(self) -> list[tuple[NDArray[Any], NDArray[Any]]]:
        batches = self._dataset.to_batches(["vector", "scale"], batch_size=_ROWS_AT_ONCE)
        return [
            (np.from_dlpack(b["vector"].flatten()).reshape(len(b), -1), np.from_dlpack(b["scale"]))
            for b in batches
            if len(b)
        ]

    def similarities(self, query: Vectors) -> Vectors:
        """In the order of `keys`, of which there must be some."""
        return np.concatenate([scale * (v.astype(np.float32) @ query) for v, scale in self._blocks])

    def check(self) -> None:
        """Raises what Lance raises of a damaged table."""
        if self._dataset is not None:
            self._dataset.to_table()

    def add(self, keys: Numbers, vectors: Vectors) -> None:
        import lance
        import pyarrow as pa

        scales = np.abs(vectors).max(axis=1) / 127
        small = np.rint(vectors / scales[:, None]).astype(np.int8)
        column = pa.FixedSizeListArray.from_arrays(small.reshape(-1), small.shape[1])
        rows = pa.table({"key": keys, "scale": scales, "vector": column})
        lance.write_dataset(
            rows, str(self._path), mode="create" if self._dataset is None else "append"
        )

    def tidy(self, excerpts: Excerpts, thoroughly: bool) -> None:
        """Merge small files when due, without the vectors of text that has gone."""
        import pyarrow as pa

        is_due = self._dataset is not None and len(self._dataset.get_fragments()) > _MOST_FRAGMENTS
        if is_due or (self._dataset is not None and thoroughly):
            is_wanted = np.isin(self.keys, excerpts.keys_and_times[0])
            if is_due or not is_wanted.all():
                rows = self._dataset.to_table().filter(pa.array(is_wanted))
                _drop_old_versions(_overwritten(self._path, rows))
