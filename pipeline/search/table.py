"""The LanceDB table: written through lancedb, and read through pylance, which imports faster."""

import os
import sqlite3
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from afterword.pipeline.search.embedder import Vectors
from afterword.pipeline.search.rows import Row

# They warn about their own plans on every search and write. Each reads its own variable.
os.environ.setdefault("LANCE_LOG", "error")
os.environ.setdefault("LANCEDB_LOG", "error")

_NAME = "records"
_TEXT_COLUMNS = (
    *("file", "id", "kind", "type", "name", "title", "text", "cues", "terms", "recorded"),
    *("superseded_by", "valid_until", "claim", "content"),
)
KEYWORDS: dict[str, Any] = {
    "base_tokenizer": "whitespace",  # The terms are split already. Stemming is left to the index.
    "max_token_length": 256,
    "remove_stop_words": False,
}
_MOST_FRAGMENTS = 12
_MOST_VERSIONS = 40
_MOST_UNINDEXED_ROWS = 200
_APPROXIMATE_FROM_ROWS = 30_000
_PARTITIONS = 128


class DamageError(Exception):
    """The index's own files could not be used."""


@contextmanager
def as_damage() -> Iterator[None]:
    """Around Lance, which has no error type of its own, and around the manifest."""
    try:
        yield
    except (OSError, ValueError, RuntimeError, KeyError, sqlite3.DatabaseError) as error:
        raise DamageError(error) from error


def quoted(value: str) -> str:
    """A text as an SQL literal. Every value in a filter goes through here."""
    return "'" + value.replace("'", "''") + "'"


def one_of(column: str, values: Iterable[str | int]) -> str:
    listed = ", ".join(quoted(v) if isinstance(v, str) else str(v) for v in values)
    return f"`{column}` IN ({listed})" if listed else "false"


def stem_of(name: str) -> str:
    return Path(name).name.removesuffix(".md") or name


def called(*names: str) -> str:
    """A filter for the first rows of the records with these ids or file names."""
    return f"part = 0 AND ({one_of('id', names)} OR {one_of('name', map(stem_of, names))})"


def all_of(*conditions: str | None) -> str:
    return " AND ".join(filter(None, conditions))


def as_arrow(rows: Sequence[Row], vectors: Vectors) -> Any:
    import pyarrow as pa

    schema = pa.schema(
        [(name, pa.string()) for name in _TEXT_COLUMNS]
        + [("shelf", pa.int32()), ("part", pa.int32())]
        + [("dated", pa.bool_()), ("sensitive", pa.bool_())]
    )
    column = pa.FixedSizeListArray.from_arrays(vectors.reshape(-1), vectors.shape[1])
    return pa.Table.from_pylist(list(rows), schema).append_column("vector", column)


def version_of(table: Path) -> object:
    """Differs after any write. None if there is no table."""
    with suppress(FileNotFoundError):
        versions = table / "_versions"
        return versions.stat().st_mtime_ns, *sorted(os.listdir(versions))
    return None


@lru_cache(maxsize=1)
def _kept(table: Path, version: object) -> Any:
    """A server answers many questions from one version, whose keyword index is then in memory."""
    import lance

    return lance.dataset(str(table))


class Table:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path = folder / f"{_NAME}.lance"

    @property
    def exists(self) -> bool:
        return self._path.is_dir()

    @cached_property
    def _dataset(self) -> Any:
        return self._opened()

    def _opened(self) -> Any:
        return _kept(self._path, version_of(self._path))

    def reopen(self) -> None:
        """See what has been written since the last read."""
        self.__dict__.pop("_dataset", None)

    @as_damage()
    def count(self) -> int:
        return int(self._dataset.count_rows()) if self.exists else 0

    def sample(self, condition: str | None) -> list[str]:
        rows = self._rows(filter=condition, columns=["text", "vector"], limit=500)
        return [row["text"] for row in rows]

    def where(
        self, condition: str, columns: list[str] | None = None, limit: int | None = None
    ) -> list[Row]:
        return self._rows(filter=condition, columns=columns, limit=limit)

    def nearest(self, vector: Vectors, condition: str | None, limit: int) -> list[Row]:
        search = {"column": "vector", "q": vector, "k": limit, "metric": "dot"}
        if self.count() >= _APPROXIMATE_FROM_ROWS:
            # A minimum, since a small project's few rows may lie in any partition.
            search |= {"minimum_nprobes": 24, "maximum_nprobes": _PARTITIONS, "refine_factor": 2}
        return self._rows(nearest=search, filter=condition, prefilter=True)

    def matching(self, terms: Sequence[str], condition: str | None, limit: int) -> list[Row]:
        """Rows by BM25, which each gives as `_score`."""
        from lance.query import MatchQuery

        query = MatchQuery(" ".join(terms), "terms")
        return self._rows(full_text_query=query, filter=condition, prefilter=True, limit=limit)

    @as_damage()
    def _rows(self, **scan: Any) -> list[Row]:
        if not self.exists:
            return []
        found = self._dataset.to_table(**scan)
        # Through Python lists, the vectors would take longer than the search.
        column = found["vector"].combine_chunks()
        vectors: Any = (
            np.from_dlpack(column.flatten()).reshape(-1, column.type.list_size)
            if len(found)
            else []
        )
        rows: list[Row] = found.drop_columns("vector").to_pylist()
        return [row | {"vector": vector} for row, vector in zip(rows, vectors, strict=True)]

    def replace(self, condition: str | None, rows: Sequence[Row], vectors: Vectors) -> None:
        """Delete the rows that meet `condition`, and add these."""
        self.reopen()
        if condition and self.exists:
            self._writable().delete(condition)
        if not rows:
            return
        data = as_arrow(rows, vectors)
        if self.exists:
            self._writable().add(data)
            return
        from lancedb.index import FTS

        self._connection().create_table(_NAME, data).create_index("terms", config=FTS(**KEYWORDS))

    def tidy(self) -> None:
        """Merge small files and index new rows, when due."""
        if not self.exists:
            return
        table = self._writable()
        indexed = {index.columns[0]: index.name for index in table.list_indices()}
        if "vector" not in indexed and table.count_rows() >= _APPROXIMATE_FROM_ROWS:
            from lancedb.index import IvfSq

            table.create_index(
                "vector", config=IvfSq(distance_type="dot", num_partitions=_PARTITIONS)
            )
        due = (
            len(os.listdir(self._path / "data")) > _MOST_FRAGMENTS
            or len(os.listdir(self._path / "_versions")) > _MOST_VERSIONS
            or table.index_stats(indexed["terms"]).num_unindexed_rows > _MOST_UNINDEXED_ROWS
        )
        if due:
            with warnings.catch_warnings():
                # It warns of other writers, which the index's lock keeps out.
                warnings.simplefilter("ignore", UserWarning)
                table.optimize(cleanup_older_than=timedelta(0), delete_unverified=True)
        self.reopen()

    def _connection(self) -> Any:
        import lancedb

        return lancedb.connect(self._folder)

    def _writable(self) -> Any:
        return self._connection().open_table(_NAME)
